"""Draws a program's random numbers and UUIDs from the seed."""

import _random
import os
import random
import sys
import tempfile
import uuid
from functools import cache
from types import FrameType
from typing import Any

from ringlab.patching.patches import Patches, Replacement, for_the_program
from ringlab.patching.scheduler import Scheduler
from ringlab.patching.stacks import package_of

_SHARED: Any = vars(random)["_inst"]  # The generator behind `random.choice` and the like.


def install(patches: Patches, seed: str) -> None:
    @cache
    def entropy(package: str) -> random.Random:
        """Each package has its own, so that one which draws only when first used does not shift the rest."""
        return random.Random(f"{seed}/entropy/{package}")

    def entropy_for(scheduler: Scheduler, caller: FrameType) -> random.Random:
        return incidental if scheduler.running.incidental_depth else entropy(package_of(caller))

    def urandom(scheduler: Scheduler, real: Any, size: int, /) -> bytes:
        return entropy_for(scheduler, sys._getframe(2)).randbytes(size)

    # The program gets a generator of its own, since threads outside the run may draw from the shared one.
    usual = random.Random(f"{seed}/random")
    incidental = random.Random(f"{seed}/incidental")  # An import draws from this, and so shifts nothing else.

    def own(scheduler: Scheduler) -> random.Random:
        return incidental if scheduler.running.incidental_depth else usual

    def on_own(scheduler: Scheduler, real: Any, generator: Any, /, *arguments: Any) -> Any:
        return real(own(scheduler) if generator is _SHARED else generator, *arguments)

    def reseed(scheduler: Scheduler, real: Any, generator: Any, number: object = None, /) -> None:
        if number is None:
            frame = sys._getframe(2)
            while frame.f_back and package_of(frame) == "random":
                frame = frame.f_back
            number = entropy_for(scheduler, frame).getrandbits(128)
        on_own(scheduler, real, generator, number)

    draws: dict[str, Replacement] = {
        "random": lambda scheduler, real: own(scheduler).random(),
        "getrandbits": lambda scheduler, real, bits: own(scheduler).getrandbits(bits),
    }
    for name, draw in draws.items():
        patches.set(_SHARED, name, for_the_program(getattr(_SHARED, name), draw))
        patches.replace(random, name, draw)
    patches.set(_SHARED, "gauss_next", None)
    patches.replace(_random.Random, "seed", reseed)
    patches.replace(_random.Random, "getstate", on_own)
    patches.replace(_random.Random, "setstate", on_own)
    patches.replace(os, "urandom", urandom)
    patches.set(tempfile, "_name_sequence", None)  # It keeps the generator that it made when first used.
    # `uuid1` would use this machine's network address. The multicast bit marks an address as made up.
    patches.set(uuid, "_node", entropy("uuid.getnode").getrandbits(48) | 1 << 40)
