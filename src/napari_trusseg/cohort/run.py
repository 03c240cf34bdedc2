"""Segmenting a cohort into an output folder."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from napari_trusseg.cohort import table
from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.inputs import Search
from napari_trusseg.cohort.outlines import outlines_for
from napari_trusseg.cohort.psa import PsaValues, read_psa
from napari_trusseg.cohort.stems import claim_stems
from napari_trusseg.cohort.tasks import Order, Outcome, Task
from napari_trusseg.cohort.workers import run_tasks
from napari_trusseg.errors import TrussegError, warn
from napari_trusseg.io.files import require_writable
from napari_trusseg.io.placing import Label
from napari_trusseg.io.sources import Source
from napari_trusseg.io.table import Row
from napari_trusseg.models.model import Model
from napari_trusseg.progress import Progress, Work
from napari_trusseg.results.provenance import GIVEN

_MOST_LISTED = 20
_VANISHED = "The scan is no longer where it was, so this row is from an earlier run."
_STACKED = "The image is now a slice of a stack, so this row is from an earlier run."


class Listener:
    """Hears of `segment_folder` as it goes. This one turns problems and remarks into warnings."""

    def tell(self, remark: str) -> None:
        """Take something to know of the run as a whole.

        Parameters
        ----------
        remark : str
        """
        warn(remark)

    def finished(self, outcome: Outcome, count: int, total: int) -> None:
        """Take one more scan that is done.

        Parameters
        ----------
        outcome : Outcome
            Has the scan's `row`, its `problems`, and whether it `has_failed` or `needs_review`.
        count, total : int
            How many are done, of how many.
        """
        for problem in outcome.problems:
            warn(problem)


class Tally(Listener):
    """Keeps a run's `remarks` and `problems`, and counts its outcomes."""

    def __init__(self) -> None:
        self.remarks: list[str] = []
        self.problems: list[str] = []
        self._outcomes: list[Outcome] = []

    def tell(self, remark: str) -> None:
        """Keep a remark."""
        self.remarks.append(remark)

    def finished(self, outcome: Outcome, count: int, total: int) -> None:
        """Count a scan, and keep its problems."""
        self._outcomes.append(outcome)
        self.problems += outcome.problems

    def __str__(self) -> str:
        failed = sum(outcome.has_failed for outcome in self._outcomes)
        to_review = sum(outcome.needs_review for outcome in self._outcomes)
        excluded = sum(outcome.is_excluded for outcome in self._outcomes)
        ok = len(self._outcomes) - failed - to_review - excluded
        text = f"{ok} ok, {to_review} to review, {failed} failed"
        return f"{text}, {excluded} excluded" if excluded else text


def progress_of(outcome: Outcome, count: int, total: int) -> Progress:
    """Say how far a run has got when a scan is done."""
    return Progress(f"{count} of {total}: {outcome.row['scan']}", count / total)


@dataclass(frozen=True, kw_only=True)
class Run:
    """One pass over a cohort, with the `order` for every scan. See `segment_folder`."""

    folder: Folder
    model: Model
    order: Order
    listener: Listener
    psa: float | Path | None = None
    outlines: Path | None = None
    label: Label = None
    stack: bool = False
    series: int | None = None
    jobs: int = 1
    scheduler: str | None = None

    def over(self, inputs: Sequence[Path]) -> Work[list[Row]]:
        """Bring every scan of the `inputs` up to date. If this is stopped, no row is lost."""
        self._prepare_folder()
        given = self.order.given
        is_stack = self.stack or given.step is not None or given.sweep is not None
        search = Search(self.folder, is_stack, self.series)
        sources = claim_stems(self._scans(search, inputs), self.folder)
        return (yield from self._update(sources, self._stale_rows(search, inputs, sources)))

    def again(self) -> Work[list[Row]]:
        """Do the same for every scan whose files the folder knows, but for given outlines."""
        self._prepare_folder()
        records = [each for each in self.folder.sound_records() if each.sources]
        records = [each for each in records if each.recipe.method != GIVEN]
        sources = {record.stem: self.folder.source_of(record) for record in records}
        return (yield from self._update(sources, stale_rows=[]))

    def _prepare_folder(self) -> None:
        require_writable(self.folder.path)
        self.folder.hidden("").mkdir(exist_ok=True)
        table.earlier_rows(self.folder.table)  # one that cannot be read must stop the run now

    def _update(self, sources: Mapping[str, Source], stale_rows: list[Row]) -> Work[list[Row]]:
        tasks = self._tasks(sources)
        self.folder.keep_model(self.model)

        outcomes: dict[object, Outcome] = {}
        try:
            for outcome in run_tasks(tasks, self.jobs, self.scheduler):
                outcomes[outcome.row["stem"]] = outcome
                self.listener.finished(outcome, len(outcomes), len(tasks))
                yield progress_of(outcome, len(outcomes), len(tasks))
        finally:
            done = [outcomes[stem] for stem in sources if stem in outcomes]
            rows = [self._row_of(outcome) for outcome in done]
            self._write_rows([*rows, *stale_rows])

        for news, count in Counter(each.news for each in done if each.news).items():
            self.listener.tell(f"{count} of {len(done)} were {news}.")
        return rows

    def _scans(self, search: Search, inputs: Sequence[Path]) -> list[Source]:
        # A worker on a cluster has a working folder of its own, so the paths must be absolute.
        sources = [source for path in inputs for source in search.scans_in(path.absolute())]
        self._tell_list("Left out, as they are no scans that can be read", search.no_scans)
        self._tell_list("Left out, as they are named like exports", search.like_exports)
        return sources if self.order.overwrite else search.with_earlier_stacks(sources)

    def _tasks(self, sources: Mapping[str, Source]) -> list[Task]:
        psa = self._psa_values(sources)
        outlines = outlines_for(sources, self.outlines, self.label) if self.outlines else {}
        tasks = []
        for stem, source in sources.items():
            order = replace(
                self.order,
                psa=psa.values.get(stem),
                psa_problem=psa.problems.get(stem, ""),
                outline=outlines.get(stem),
            )
            tasks.append(Task(self.folder, source, stem, order))
        return tasks

    def _psa_values(self, sources: Mapping[str, Source]) -> PsaValues:
        if self.psa is None:
            return PsaValues()
        if not isinstance(self.psa, Path):
            if len(sources) > 1:
                raise TrussegError(
                    "For several scans, give --psa a table with the columns scan and psa."
                )
            return PsaValues(dict.fromkeys(sources, self.psa))
        psa = read_psa(self.psa, sources)
        for stem, problem in psa.problems.items():
            self.listener.tell(f"{self.psa}: {stem} gets no PSA density. {problem}")
        unlisted = [stem for stem in sources if stem not in psa.values | psa.problems]
        self._tell_list(f"{self.psa} has no PSA for", unlisted)
        return psa

    def _row_of(self, outcome: Outcome) -> Row:
        """Return a scan's row as it is now. Someone may have reviewed it during a long run."""
        record = None if outcome.has_failed else self.folder.record(str(outcome.row["stem"]))
        return record.row if record else outcome.row

    def _stale_rows(
        self, search: Search, inputs: Sequence[Path], sources: Mapping[str, Source]
    ) -> list[Row]:
        """Return, with a remark, the rows of earlier runs that no longer stand for a scan."""
        vanished = [record for record in search.vanished(inputs) if record.stem not in sources]
        self._tell_list("No longer found, though they have rows", [each.name for each in vanished])
        stacked = [
            each for each in search.now_slices_of(sources.values()) if each.stem not in sources
        ]
        return [
            *(table.with_remark(record.row, _VANISHED) for record in vanished),
            *(table.with_remark(record.row, _STACKED) for record in stacked),
        ]

    def _write_rows(self, rows: Sequence[Row]) -> None:
        if rows and (kept := table.add_rows(self.folder, rows)):
            self.listener.tell(
                f"The table had been edited or was another version's, so it was kept as {kept}"
            )

    def _tell_list(self, title: str, names: Sequence[str]) -> None:
        if not names:
            return
        more = f", and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
        self.listener.tell(f"{title}: {', '.join(names[:_MOST_LISTED])}{more}")
