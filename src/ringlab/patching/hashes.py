"""Gives objects hashes that are the same in every process, so that sets of them keep one order.

Python hashes most objects by their address, and text by a key that each process draws. The driver and the
standard library walk through sets of futures, threads and hosts, and their order decides what is sent first.
"""

from collections.abc import Callable
from itertools import count
from typing import Any

from ringlab.patching.patches import Patches
from ringlab.patching.scheduler import Scheduler


def hash_by_age(patches: Patches, *classes: Any) -> None:
    for each in classes:
        _hash_by_age(patches, each)


def _hash_by_age(patches: Patches, kind: Any) -> None:
    ages = count()
    hash_by(patches, kind, lambda *arguments, **keywords: next(ages))


def keep_hashes(patches: Patches, kind: Any) -> None:
    """Lets objects keep their hashes after the run, since a program may return a dict of them."""
    lasting = type(kind.__name__, (kind,), {"__hash__": kind.__hash__})

    def build(scheduler: Scheduler, real: Any, made: Any, /, *arguments: Any, **keywords: Any) -> None:
        real(made, *arguments, **keywords)
        if type(made) is kind:
            made.__class__ = lasting

    patches.replace(kind, "__init__", build)


def hash_by(patches: Patches, kind: Any, number: Callable[..., int]) -> None:
    """Hashes each object that the program builds by `number`, which gets the constructor's arguments."""
    real_hash = kind.__hash__

    def build(scheduler: Scheduler, real: Any, made: Any, /, *arguments: Any, **keywords: Any) -> None:
        vars(made).setdefault("_ringlab_hash", number(*arguments, **keywords))
        real(made, *arguments, **keywords)

    def hash_of(made: Any) -> Any:
        chosen = getattr(made, "_ringlab_hash", None)
        return real_hash(made) if chosen is None else chosen

    patches.replace(kind, "__init__", build)
    patches.set(kind, "__hash__", hash_of)
