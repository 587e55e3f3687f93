"""Keeps Python's garbage collector from slowing down work that makes many objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEW_OBJECTS = 100_000


@contextmanager
def rare_collections() -> Iterator[None]:
    """Lets more new objects gather before each collection, until the block ends.

    A simulation is one large cycle. If it dies young, one small collection frees it. Otherwise it is walked
    in each generation, and in the end causes a full collection, which walks every imported module too.
    """
    before = gc.get_threshold()
    if not 0 < before[0] < _NEW_OBJECTS:
        yield
        return
    gc.set_threshold(_NEW_OBJECTS, *before[1:])
    try:
        yield
    finally:
        gc.set_threshold(*before)
