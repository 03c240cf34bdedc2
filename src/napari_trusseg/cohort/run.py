"""Segmenting a cohort into an output folder."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from napari_trusseg.cohort import table
from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.inputs import Search
from napari_trusseg.cohort.psa import PsaValues, read_psa
from napari_trusseg.cohort.stems import claim_stems
from napari_trusseg.cohort.tasks import Order, Outcome, Task
from napari_trusseg.cohort.workers import run_tasks
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.files import require_writable
from napari_trusseg.io.sources import Source
from napari_trusseg.io.table import Row
from napari_trusseg.models.model import Model
from napari_trusseg.progress import Progress, Work

_MOST_LISTED = 20
_VANISHED = "The scan is no longer where it was, so this row is from an earlier run."


@dataclass(frozen=True)
class Run:
    """One pass over a cohort.

    Attributes
    ----------
    folder : Folder
    model : Model
    order : Order
        What is asked for every scan.
    psa : float, Path or None
        That of a single scan, or a table of many.
    stack, series
        As `Search` has them.
    jobs : int
        How many scans to work on at once.
    scheduler : str or None
        The address of a Dask cluster to work on.
    tell, complain : callable
        Take each thing that the user should know, and each error, as it comes.
    """

    folder: Folder
    model: Model
    order: Order
    psa: float | Path | None = None
    stack: bool = False
    series: int | None = None
    jobs: int = 1
    scheduler: str | None = None
    tell: Callable[[str], object] = print
    complain: Callable[[str], object] = print

    def over(self, inputs: Sequence[Path]) -> Work[list[Outcome]]:
        """Bring every scan of the `inputs` up to date. If this is stopped, no row is lost."""
        folder = self.folder
        require_writable(folder.path)
        folder.hidden("").mkdir(exist_ok=True)
        table.earlier_rows(
            folder.table
        )  # so that one that cannot be read stops the run at its start
        search = Search(folder, self.stack or self.order.given.step is not None, self.series)
        sources = claim_stems(self._scans(search, inputs), folder)
        tasks = self._tasks(sources)
        folder.keep_model(self.model)

        outcomes: dict[object, Outcome] = {}
        try:
            for outcome in run_tasks(tasks, self.jobs, self.scheduler):
                outcomes[outcome.row["stem"]] = outcome
                for problem in outcome.problems:
                    self.complain(problem)
                count = len(outcomes)
                yield Progress(
                    f"{count} of {len(tasks)}: {outcome.row['scan']}", count / len(tasks)
                )
        finally:
            done = [outcomes[stem] for stem in sources if stem in outcomes]
            vanished = [record for record in search.vanished(inputs) if record.stem not in sources]
            self._tell_list("No longer found, though they have rows", [r.name for r in vanished])
            stale = [table.with_remark(record.row, _VANISHED) for record in vanished]
            self._write_rows([*map(self._row_of, done), *stale])
        for news, count in Counter(each.news for each in done if each.news).items():
            self.tell(f"{count} of {len(done)} were {news}.")
        return done

    def _scans(self, search: Search, inputs: Sequence[Path]) -> list[Source]:
        # A worker on a cluster has a working folder of its own, so the paths must be absolute.
        sources = [source for path in inputs for source in search.scans_in(path.absolute())]
        self._tell_list("Left out, as they are no scans that can be read", search.no_scans)
        self._tell_list("Left out, as they are named like exports", search.like_exports)
        return sources if self.order.overwrite else search.with_earlier_stacks(sources)

    def _tasks(self, sources: Mapping[str, Source]) -> list[Task]:
        psa = self._psa_values(sources)
        tasks = []
        for stem, source in sources.items():
            order = replace(
                self.order, psa=psa.values.get(stem), psa_problem=psa.problems.get(stem, "")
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
            self.tell(f"{self.psa}: {stem} gets no PSA density. {problem}")
        unlisted = [stem for stem in sources if stem not in psa.values | psa.problems]
        self._tell_list(f"{self.psa} has no PSA for", unlisted)
        return psa

    def _row_of(self, outcome: Outcome) -> Row:
        """Return a scan's row as it is now. Someone may have reviewed it during a long run."""
        record = None if outcome.has_failed else self.folder.record(str(outcome.row["stem"]))
        return record.row if record else outcome.row

    def _write_rows(self, rows: Sequence[Row]) -> None:
        if rows and (kept := table.add_rows(self.folder, rows)):
            self.tell(
                f"The table had been edited or was another version's, so it was kept as {kept}"
            )

    def _tell_list(self, title: str, names: Sequence[str]) -> None:
        if not names:
            return
        more = f", and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
        self.tell(f"{title}: {', '.join(names[:_MOST_LISTED])}{more}")
