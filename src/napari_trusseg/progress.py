"""Long work is a generator that reports as it goes. To cancel it, stop iterating."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Progress:
    """What is being done, and the share of the whole, from 0 to 1, that is finished."""

    doing: str
    share: float


Work = Generator[Progress, None, T]


def finish(work: Work[T], report: Callable[[Progress], object] = lambda _: None) -> T:
    """Run `work` to its end, and return its result."""
    while True:
        try:
            progress = next(work)
        except StopIteration as stop:
            return stop.value
        report(progress)


def as_part(work: Work[T], title: str, start: float, end: float) -> Work[T]:
    """Report `work` as the stretch from `start` to `end` of something larger, after `title`."""
    while True:
        try:
            progress = next(work)
        except StopIteration as stop:
            return stop.value
        yield Progress(title + progress.doing, start + (end - start) * progress.share)
