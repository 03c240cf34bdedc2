"""Sharing work between cores.

The caller divides the work into fixed parts, so the results do not depend on the number of cores.
"""

import math
import operator
import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from threading import Lock
from typing import Any, TypeVar

from numba import config
from threadpoolctl import ThreadpoolController

from napari_trusseg.numerics.arrays import Array

A = TypeVar("A")
R = TypeVar("R")

_MAX_THREADS = 4  # that work on one job, including the caller's


class _OneBlasThread:
    """A context that limits BLAS to one thread, because its idle threads keep the cores busy.

    Several threads may be inside at once. The first to enter sets the limit, and the last to leave
    removes it.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._users = 0
        self._controller: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                if self._controller is None:
                    self._controller = ThreadpoolController()
                self._limit = self._controller.limit(limits=1, user_api="blas")
                self._let_other_threads_limit()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.restore_original_limits()
                self._let_other_threads_limit()

    def _let_other_threads_limit(self) -> None:
        """Give up the sole right to set limits, which threadpoolctl 3.8 ends with a ``with``."""
        with self._controller.select(user_api=[]).limit():
            pass


one_blas_thread = _OneBlasThread()


def on_one_blas_thread(work: Generator[A, None, R]) -> Generator[A, None, R]:
    """Hold `one_blas_thread` while a generator runs, and not while it waits for its caller."""
    while True:
        try:
            with one_blas_thread:
                item = next(work)
        except StopIteration as stop:
            return stop.value
        yield item


def equal_parts(count: int, most: int) -> list[slice]:
    """Share out so many items, at `most` so many a part. Two cores get as many parts each."""
    parts = min(2 * math.ceil(count / (2 * most)), count)
    ends = [count * number // parts for number in range(parts + 1)]
    return [slice(start, stop) for start, stop in pairwise(ends)]


def in_parallel(function: Callable[[A], R], parts: Sequence[A] | Array) -> list[R]:
    """Call `function` on each of `parts`, and return the results in the same order.

    At most ``NUMBA_NUM_THREADS`` threads are used. The calling thread is one of them, so that a
    short job does not wait for another core to wake up.
    """
    waiting = deque(enumerate(parts))
    results: dict[int, R] = {}

    def work() -> None:
        while True:
            try:
                number, part = waiting.popleft()  # atomic, so each part is taken once
            except IndexError:
                return
            try:
                results[number] = function(part)
            except BaseException:
                waiting.clear()  # so that the other threads stop too
                raise

    helper_count = min(_thread_limit(), len(parts)) - 1
    helpers = [_thread_pool(os.getpid()).submit(work) for _ in range(helper_count)]
    try:
        work()
    finally:  # even after an error, no helper may go on behind the caller's back
        started = [helper for helper in helpers if not helper.cancel()]
        failures = [helper.exception() for helper in started]
    for failure in failures:
        if failure:
            raise failure
    return [results[number] for number in range(len(parts))]


def side_by_side(first: Callable[[], A], second: Callable[[], R]) -> tuple[A, R]:
    """Make two calls at once. That gains time as far as one of them releases the GIL."""
    calls: list[Callable[[], Any]] = [first, second]
    of_first, of_second = in_parallel(operator.call, calls)
    return of_first, of_second


def _thread_limit() -> int:
    return min(config.NUMBA_NUM_THREADS, _MAX_THREADS)


@cache
def _thread_pool(_process_id: int) -> ThreadPoolExecutor:
    """Return one pool for each process, because a forked process lacks its parent's threads."""
    return ThreadPoolExecutor(max_workers=_thread_limit() - 1)
