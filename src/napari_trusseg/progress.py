"""Progress reports for long work.

A long task is a generator that yields `Progress` as it goes, and returns its result at the end.
To cancel the task, stop iterating.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
Y = TypeVar("Y")


@dataclass(frozen=True)
class Progress:
    """How far a task has come.

    Attributes
    ----------
    doing : str
        The current step, in words for the user.
    share : float
        The finished part of the whole task, from 0 to 1.
    """

    doing: str
    share: float


Work = Generator[Progress, None, T]
"""A task that reports its progress, and returns a `T`."""


def finish(work: Generator[Y, None, T], report: Callable[[Y], object] = lambda _: None) -> T:
    """Run `work` to its end and return its result. `report` is called with all that it yields."""
    while True:
        try:
            progress = next(work)
        except StopIteration as stop:
            return stop.value
        report(progress)


def as_part(work: Work[T], title: str, start: float, end: float) -> Work[T]:
    """Run `work` as one part of a larger task, and return its result.

    Its shares from 0 to 1 are reported as shares from `start` to `end`, and `title` is put in
    front of each message.
    """
    while True:
        try:
            progress = next(work)
        except StopIteration as stop:
            return stop.value
        share = start + (end - start) * progress.share
        yield Progress(title + progress.doing, share)
