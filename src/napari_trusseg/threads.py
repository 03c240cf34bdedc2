"""Work shared between cores. The parts are fixed, so results do not depend on the core count."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from numba import config

from napari_trusseg.arrays import Array

A = TypeVar("A")
R = TypeVar("R")

_MOST_THREADS = 4


def in_parallel(function: Callable[[A], R], parts: Sequence[A] | Array) -> list[R]:
    """Call `function` on each of `parts`, on at most ``NUMBA_NUM_THREADS`` threads."""
    if len(parts) == 1 or config.NUMBA_NUM_THREADS == 1:
        return [function(part) for part in parts]
    return list(_threads(os.getpid()).map(function, parts))


@cache
def _threads(_process: int) -> ThreadPoolExecutor:
    """Start threads once in each process: a forked one has none of its parent's."""
    return ThreadPoolExecutor(min(config.NUMBA_NUM_THREADS, _MOST_THREADS))
