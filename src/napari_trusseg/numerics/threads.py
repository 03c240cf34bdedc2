"""Work shared between cores. The parts are fixed, so results do not depend on the core count."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock
from typing import Any, TypeVar

from numba import config
from threadpoolctl import ThreadpoolController

from napari_trusseg.numerics.arrays import Array

A = TypeVar("A")
R = TypeVar("R")

_MOST_THREADS = 4


class _OneBlasThread:
    """Keeps BLAS to one thread while any of ours is inside. Its idle ones spin on our cores."""

    def __init__(self) -> None:
        self._lock, self._inside = Lock(), 0
        self._libraries: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._libraries = self._libraries or ThreadpoolController()
                self._limit = self._libraries.limit(limits=1, user_api="blas")
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()


def in_parallel(function: Callable[[A], R], parts: Sequence[A] | Array) -> list[R]:
    """Call `function` on each of `parts`, on at most ``NUMBA_NUM_THREADS`` threads.

    The caller works too, so that short jobs do not wait for a core to wake.
    """
    waiting, results = list(enumerate(parts))[::-1], dict[int, R]()

    def work() -> None:
        while True:
            try:
                number, part = waiting.pop()
            except IndexError:
                return
            results[number] = function(part)

    count = min(config.NUMBA_NUM_THREADS, _MOST_THREADS, len(parts))
    helpers = [_threads(os.getpid()).submit(work) for _ in range(count - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[number] for number in range(len(parts))]


@cache
def _threads(_process: int) -> ThreadPoolExecutor:
    """Start threads once in each process: a forked one has none of its parent's."""
    return ThreadPoolExecutor(min(config.NUMBA_NUM_THREADS, _MOST_THREADS) - 1)
