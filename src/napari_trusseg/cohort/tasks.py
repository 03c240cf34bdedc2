"""One scan's work in a cohort, and doing many on threads or on a Dask cluster."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os.path import commonpath
from pathlib import Path

from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.record import Recipe, Record
from napari_trusseg.cohort.table import failed_row
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.findings import Findings
from napari_trusseg.io.dataset import free_name
from napari_trusseg.io.scans import read_source
from napari_trusseg.io.sources import Source
from napari_trusseg.io.table import Row
from napari_trusseg.pipeline import segment


@dataclass(frozen=True)
class Outcome:
    """A scan's `row`, any `problems` to tell, and the `news` of what became of earlier work."""

    row: Row
    problems: tuple[str, ...] = ()
    news: str = ""


@dataclass(frozen=True)
class Task:
    """Brings the files of `source` in `folder` up to date with `recipe`."""

    folder: Folder
    source: Source
    stem: str
    recipe: Recipe
    overwrite: bool

    def __call__(self) -> Outcome:
        """Never raise, so that one bad file fails alone."""
        try:
            record, news = self._update()
        except TrussegError as error:
            return self.failure(str(error))
        except OSError as error:
            return self.failure(f"{self.source.path}: {error.strerror or error}.")
        except Exception as error:  # whose words may quote a DICOM header
            kind = type(error).__name__
            return self.failure(f"{self.source.path}: A fault in napari-trusseg: {kind}.")
        return Outcome(record.row, tuple(f"{record.name}: {why}" for why in record.left_out), news)

    def failure(self, problem: str) -> Outcome:
        """Give the table the reason without any folder, as those are often named after patients."""
        reason = problem.replace(f"{self.source.path}: ", f"{self.source.name}: ")
        reason = reason.replace(str(self.folder.path / "_")[:-1], "")
        return Outcome(
            failed_row(self.source.name, self.stem, reason, self.recipe.model), (problem,)
        )

    def _update(self) -> tuple[Record, str]:
        folder, old = self.folder, self.folder.record(self.stem)
        self.source.require_readable()
        formats = tuple(sorted({*self.recipe.formats, *folder.formats_of(self.stem)}))
        record = folder.new_record(self.source, self.stem, replace(self.recipe, formats=formats))
        if old and old.content == record.content:
            if old.review and not self.overwrite:
                return self._export_reviewed(old, record), "kept as you reviewed them"
            same = (old.recipe, old.sources, old.review) == (record.recipe, record.sources, "")
            if same and folder.untouched(old) == old.files.keys():
                return old, "already done"
        model = folder.model(self.recipe.model)
        if model.fingerprint != self.recipe.model:
            raise TrussegError("This worker lacks the model. Install one version everywhere.")
        result = segment(read_source(self.source, self.recipe.given), model, self.recipe.method)
        with naming(self.source.name):
            findings = Findings(result, self.recipe.details)
            findings.row()  # which refuses margins that the scan cannot have
        changed = old is not None and old.recipe.model != self.recipe.model
        return folder.save(record, findings, self.overwrite), "redone with this model" * changed

    def _export_reviewed(self, old: Record, new: Record) -> Record:
        """Keep the user's outline, and write it in any new formats and with any new details."""
        details = old.recipe.details.updated(new.recipe.details)
        recipe = replace(old.recipe, formats=new.recipe.formats, details=details)
        if new.recipe.given not in (old.recipe.given, Recipe("").given):
            raise TrussegError(
                f"{old.name}: This was reviewed with another spacing, and was kept. Write "
                "somewhere else, or pass --overwrite."
            )
        record, findings = self.folder.reopen(replace(old, sources=new.sources, recipe=recipe))
        if (
            record == old
            and old.row.get("review") == old.review == "accepted"
            and self.folder.untouched(old) == old.files.keys()
        ):
            return old
        return self.folder.save(record, findings, keep=False)


def name_sources(sources: Iterable[Source]) -> dict[str, Source]:
    """Give each scan a stem of its own. Those that share one get their folders' names in front."""
    groups: dict[str, dict[Path, Source]] = defaultdict(dict)
    for source in sources:
        groups[source.stem.casefold()].setdefault(source.files[0].resolve(), source)
    stems = {s.stem: s for group in groups.values() if len(group) == 1 for s in group.values()}
    for group in (group for group in groups.values() if len(group) > 1):
        folders = {s: s.path.absolute().parent for _, s in sorted(group.items())}
        shared = Path(commonpath(list(folders.values())))
        for source, folder in folders.items():
            parts = folder.relative_to(shared).parts
            alone = list(folders.values()).count(folder) == 1
            stem = "_".join([*parts, source.stem if alone else source.name.replace(".", "_")])
            stems[free_name(stem[-80:], stems)] = source
    return stems


def keep_stems(
    sources: dict[str, Source], folder: Folder, records: Sequence[Record]
) -> dict[str, Source]:
    """Give each scan the stem that it has in `folder`, whatever other scans come with it now."""
    earlier: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for record in records:
        earlier[record.sources].append(record.stem)
    kept = {
        stem: stem if stem in own else own[0]
        for stem, source in sources.items()
        if (own := earlier.get(folder.paths_to(source)))
    }
    taken = {stem.casefold() for stem in kept.values()}
    for stem in (stem for stem in sources if stem not in kept):
        kept[stem] = (
            free_name(stem, {*sources, *kept.values()}) if stem.casefold() in taken else stem
        )
    return {kept[stem]: source for stem, source in sources.items()}


def run_tasks(tasks: Sequence[Task], jobs: int, scheduler: str | None) -> Iterator[Outcome]:
    """Yield each outcome as it comes. Closing the iterator cancels the rest."""
    with _executor(jobs, scheduler) as executor:
        futures = {executor.submit(task): task for task in tasks}
        try:
            for future in as_completed(futures):
                error = future.exception()
                yield (
                    futures[future].failure(f"Its worker failed: {error!r}")
                    if error
                    else future.result()
                )
        finally:
            for future in futures:
                future.cancel()


@contextmanager
def _executor(jobs: int, scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        with ThreadPoolExecutor(jobs) as threads:
            yield threads
        return
    try:
        from distributed import Client

        client = Client(scheduler, timeout=10, set_as_default=False)
    except ImportError as error:
        raise TrussegError(
            "--scheduler needs Dask: install the package's cluster extra."
        ) from error
    except (OSError, ValueError) as error:
        raise TrussegError(f"No Dask scheduler answers at {scheduler}.") from error
    with client:
        yield client.get_executor(pure=False)
