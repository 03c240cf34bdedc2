"""Keeping Python's garbage collector from a quarter of the time that a short command takes."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Import without collections, as modules make many objects and hardly any garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()  # the objects are now in the oldest generation, which is seldom searched
        gc.enable()


def skip_last_collection() -> None:
    """Leave it to the system to free the memory when the process ends."""
    atexit.register(gc.freeze)
