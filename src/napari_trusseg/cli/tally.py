"""What ``trusseg segment`` prints while it runs, and the count that it ends with."""

from collections.abc import Callable

from napari_trusseg.cli.terminal import complain, say
from napari_trusseg.cohort.run import Listener
from napari_trusseg.cohort.tasks import Outcome
from napari_trusseg.progress import Progress


class Tally(Listener):
    """Prints remarks and errors as they come, and counts the outcomes."""

    def __init__(self, show_progress: Callable[[Progress], None]) -> None:
        self._show_progress = show_progress
        self._outcomes: list[Outcome] = []

    def tell(self, remark: str) -> None:
        """Print a remark."""
        say(remark)

    def finished(self, outcome: Outcome, count: int, total: int) -> None:
        """Print a scan's problems, and move the bar."""
        self._outcomes.append(outcome)
        for problem in outcome.problems:
            complain(problem)
        self._show_progress(Progress(f"{count} of {total}: {outcome.row['scan']}", count / total))

    @property
    def has_problems(self) -> bool:
        """Whether any scan failed, or lacks a format that was asked for."""
        return any(outcome.problems for outcome in self._outcomes)

    def __str__(self) -> str:
        failed = sum(outcome.has_failed for outcome in self._outcomes)
        to_review = sum(outcome.needs_review for outcome in self._outcomes)
        ok = len(self._outcomes) - failed - to_review
        return f"{ok} ok, {to_review} to review, {failed} failed"
