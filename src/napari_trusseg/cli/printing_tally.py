"""What ``trusseg segment`` prints while it runs."""

from collections.abc import Callable

from napari_trusseg.cli.terminal import complain, say
from napari_trusseg.cohort.run import Tally, progress_of
from napari_trusseg.cohort.tasks import Outcome
from napari_trusseg.progress import Progress


class PrintingTally(Tally):
    """Prints remarks and errors as they come, and moves a progress bar."""

    def __init__(self, show_progress: Callable[[Progress], None]) -> None:
        super().__init__()
        self._show_progress = show_progress

    def tell(self, remark: str) -> None:
        """Print a remark."""
        say(remark)

    def finished(self, outcome: Outcome, count: int, total: int) -> None:
        """Count a scan, print its problems, and move the bar."""
        super().finished(outcome, count, total)
        for problem in outcome.problems:
            complain(problem)
        self._show_progress(progress_of(outcome, count, total))
