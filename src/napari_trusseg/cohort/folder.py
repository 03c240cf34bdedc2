"""An output folder: the exported files, and beside them what it takes to resume and to review."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from filelock import FileLock

from napari_trusseg.cohort.record import Recipe, Record, ReviewLog
from napari_trusseg.cohort.saved_outline import (
    Remaker,
    read_saved_outline,
    restored,
    saved_mask,
    write_saved_outline,
)
from napari_trusseg.data.edits import Edits
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.exporting.formats import FORMATS
from napari_trusseg.exporting.saving import write_format
from napari_trusseg.exporting.writers import UnsuitableError
from napari_trusseg.io.files import (
    digest,
    put_in_place,
    refuse_to_replace,
    require_closed,
    scratch_in,
    unused,
    writing,
)
from napari_trusseg.io.masks import mask_suffix, read_mask, write_mask
from napari_trusseg.io.scans import read_source
from napari_trusseg.io.sources import Source
from napari_trusseg.models.archive import SUFFIX
from napari_trusseg.models.model import Model, built_in_model
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.probe.hints import Hints
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.result import Result
from napari_trusseg.results.structures import Structure

REPLACED = "replaced"
AUTOMATIC = "automatic"
READERS = "readers"
SUBFOLDERS = (REPLACED, AUTOMATIC, READERS)
HIDDEN = ".trusseg"

_load_model = lru_cache(maxsize=2)(Model.load)  # a file's name is its fingerprint


class ChangedMeanwhileError(TrussegError):
    """Another window or a run has changed a case since it was opened."""


@dataclass(frozen=True)
class Folder:
    """Each scan has a record of its own in ``.trusseg``, so that any number can work at once."""

    path: Path

    @property
    def table(self) -> Path:
        """Where ``results.csv`` lies."""
        return self.path / "results.csv"

    def hidden(self, name: str) -> Path:
        """Return the path of one of the folder's own files."""
        return self.path / HIDDEN / name

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other threads and programs from changing the folder meanwhile."""
        self.hidden("").mkdir(parents=True, exist_ok=True)
        with FileLock(self.hidden(".lock")):
            yield

    def new_record(self, source: Source, stem: str, recipe: Recipe) -> Record:
        """Describe a scan that has no files yet."""
        content = source.content() if source.files else ""
        paths = self.paths_to(source)
        return Record(stem, source.name, paths, content, recipe, members=source.members)

    def paths_to(self, source: Source) -> tuple[str, ...]:
        """Return the way from here to each file of a scan."""
        here = self.path.resolve()
        paths = []
        for file in map(Path.absolute, source.files):
            file = file.parent.resolve() / file.name
            with suppress(ValueError):  # on Windows no relative path leads to another drive
                file = Path(os.path.relpath(file, here))
            paths.append(file.as_posix())
        return tuple(paths)

    def source_of(self, record: Record) -> Source:
        """Return the files of a record's scan, where they were."""
        here = self.path.resolve()
        files = tuple(Path(os.path.normpath(here / path)) for path in record.sources)
        return Source(files, record.name, members=record.members)

    def record(self, stem: str) -> Record | None:
        """Read what an earlier run left under this stem."""
        path = self.hidden(f"{stem}.json")
        return Record.read(path) if path.exists() else None

    def records(self) -> list[Record]:
        """Read every record, from the least confident result to the most."""
        return sorted(map(Record.read, self._record_files()), key=lambda each: each.confidence)

    def sound_records(self) -> list[Record]:
        """Read every record but the damaged ones, each of which fails with its own scan."""
        records = []
        for path in self._record_files():
            with suppress(TrussegError):
                records.append(Record.read(path))
        return records

    def formats_of(self, stem: str) -> set[str]:
        """Return the formats in which files of this stem exist."""
        return {
            each.name
            for each in FORMATS.values()
            if any((self.path / name).exists() for name in each.file_names(stem))
        }

    def untouched(self, record: Record) -> set[str]:
        """Return those of a record's files that are still as they were written."""
        return {
            name
            for name, written in record.files.items()
            if (self.path / name).exists() and digest([self.path / name]) == written
        }

    def is_intact(self, record: Record) -> bool:
        """Tell whether all of a record's files are still as they were written."""
        return self.untouched(record) == record.files.keys()

    def has_scan(self, record: Record) -> bool:
        """Tell whether a record's scan is where it was, and as it was."""
        source = self.source_of(record)
        is_there = bool(source.files) and all(map(Path.exists, source.files))
        return is_there and source.content() == record.content

    def has_outline(self, stem: str, mask: Mask) -> bool:
        """Tell whether `mask` is the one that is saved under this stem."""
        progress = self.hidden(f"{stem}.npz")
        return progress.exists() and np.array_equal(saved_mask(progress), mask)

    def keep_model(self, model: Model) -> None:
        """Copy a model in, for the workers of a cluster and for a later review."""
        if not self.has_model(model.fingerprint):
            model.save(self.hidden(model.fingerprint + SUFFIX))

    def has_model(self, fingerprint: str) -> bool:
        """Tell whether a model was kept, or is the built-in one."""
        is_kept = self.hidden(fingerprint + SUFFIX).exists()
        return is_kept or fingerprint == built_in_model().fingerprint

    def model(self, fingerprint: str) -> Model:
        """Return a model that was kept, or else the built-in one."""
        path = self.hidden(fingerprint + SUFFIX)
        return _load_model(path) if path.exists() else built_in_model()

    def save(
        self,
        record: Record,
        findings: Findings,
        overwrite: bool = False,
        keep: bool = True,
        last_seen: Record | None = None,
    ) -> Record:
        """Write a scan's files, which always belong to one result.

        Nothing moves until all is written, and a kill loses nothing.

        Parameters
        ----------
        record : Record
        findings : Findings
        overwrite : bool
            Whether to replace a reviewed case by one that is not, files that the user changed,
            and those of another scan. Without it, these are errors.
        keep : bool
            Whether the files of an earlier result move to a subfolder, or are deleted.
        last_seen : Record, optional
            The case as the caller last saw it. It must not have changed since.

        Returns
        -------
        Record
            With the files that were written, and the scan's row.
        """
        with naming(record.stem), scratch_in(self.path) as scratch:
            drafts = scratch / "files"
            record = _draft(record, findings, drafts)
            write_saved_outline(scratch / "progress.npz", findings)
            record = _revised(record, scratch / "progress.npz")
            (scratch / "record.json").write_bytes(record.to_bytes())
            with self.locked():
                old = self._unchanged(last_seen) if last_seen else self.record(record.stem)
                aside = self.path / REPLACED if keep and not overwrite else scratch / REPLACED
                earlier = self._earlier_files(old, record, overwrite)
                require_closed([*earlier, *(self.path / name for name in record.files)])
                if old and (earlier or old.review):
                    self._copy_progress(old, aside)
                self._keep_automatic(old, record, findings.result)
                for path in earlier:
                    aside.mkdir(exist_ok=True)
                    path.rename(unused(aside / path.name))
                (scratch / "progress.npz").replace(self.hidden(f"{record.stem}.npz"))
                (scratch / "record.json").replace(self.hidden(f"{record.stem}.json"))
                for name in record.files:
                    put_in_place(drafts / name, self.path)
        return record

    def autosave(
        self, last_seen: Record, findings: Findings, recipe: Recipe | None = None
    ) -> Record:
        """Save the user's work on a case, which is quick, and leave its files for later.

        The case must not have changed since it was `last_seen`. A `recipe` says that the scan
        was segmented anew, and earlier work is then kept in a subfolder.
        """
        with self.locked():
            record = self._unchanged(last_seen)
            if recipe and record.review:
                self._copy_progress(record, self.path / REPLACED)
            recipe = replace(recipe or record.recipe, details=findings.details)
            return self._autosave(record, replace(record, recipe=recipe), findings)

    def save_log(self, stem: str, log: ReviewLog) -> Record | None:
        """Change a case's log and nothing else of it, if the case is still there."""
        with self.locked():
            if (record := self.record(stem)) is None:
                return None
            record = replace(record, log=log)
            written_review = {"review": record.row.get("review")}  # its files may be behind
            record = replace(record, row=record.row | record.review_cells | written_review)
            self._write_record(record)
        return record

    def reopen(self, record: Record) -> tuple[Record, Findings]:
        """Bring back a scan's result, and all that the user did to it.

        Changes that they made to its mask file in another program are saved as painting.
        """
        scan = self._read_scan(record)
        result, others = self._saved_result(record, scan)
        findings = Findings(result, record.recipe.details, others)

        file = self._mask_file(record, scan)
        if file.name in record.files and file.exists() and file.name not in self.untouched(record):
            findings = replace(findings, result=result.with_mask(read_mask(file, scan=scan)))
            with self.locked():
                if self._unchanged(record).review:  # the file may lack the latest work
                    self._copy_progress(record, self.path / REPLACED)
                record = replace(record, files=record.files | {file.name: digest([file])})
                record = self._autosave(record, record, findings)
        return record, findings

    def reopen_latest(self, listed: Record) -> tuple[Record, Findings]:
        """Do `reopen` on a case as it is now, which may have changed since it was listed."""
        return self.reopen(self.record(listed.stem) or listed)

    def automatic(self, result: Result, recipe: Recipe) -> Result:
        """Return a result as it was before the user gave any edit, probe, box or start."""
        if result.provenance.is_guided:
            return self._remaker(result.scan, recipe).segmented(Hints())
        return result.edited(Edits())

    def _unchanged(self, seen: Record) -> Record:
        """Return the folder's record of a case, which must still hold the work that was `seen`."""
        record = self.record(seen.stem)
        if record is None or record.revision != seen.revision:
            raise ChangedMeanwhileError("The case was changed from elsewhere meanwhile.")
        return record

    def _mask_file(self, record: Record, scan: Scan) -> Path:
        return self.path / f"{record.stem}_mask{mask_suffix(scan)}"

    def _read_scan(self, record: Record) -> Scan:
        source = self.source_of(record)
        if not self.has_scan(record):
            raise TrussegError(
                f"{record.name}: The scan has moved or changed since it was segmented. Put it "
                "back, or segment it into this folder again."
            )
        scan = read_source(source, record.recipe.given)
        self._require_same_sweep(record, scan, source)
        was_volume = record.row.get("volume_voxels")
        if was_volume and scan.kind is Kind.CINE and not record.recipe.given.cine:
            # Format 1 took some loops for volumes, and its outline is a surface.
            return replace(scan, geometry=scan.geometry.as_volume())
        return scan

    def _require_same_sweep(self, record: Record, scan: Scan, source: Source) -> None:
        """Refuse to lay a saved outline on voxels that other angles or another spacing give."""
        saved = self.record(record.stem) or record
        was_sweep = saved.recipe.given.sweep is not None
        if not (was_sweep or scan.geometry.swept) or saved.recipe.given == record.recipe.given:
            return
        if not np.array_equal(read_source(source, saved.recipe.given).pixels, scan.pixels):
            raise TrussegError(
                f"{record.name}: Its outline was made with other options for the sweep, and was "
                "kept. Write somewhere else, or pass --overwrite."
            )

    def _remaker(self, scan: Scan, recipe: Recipe) -> Remaker:
        return Remaker(scan, partial(self.model, recipe.model), recipe.method, recipe.plane)

    def _saved_result(self, record: Record, scan: Scan) -> tuple[Result, dict[str, Structure]]:
        recipe = record.recipe
        remaker = self._remaker(scan, recipe)
        progress = self.hidden(f"{record.stem}.npz")
        if progress.exists():
            return read_saved_outline(progress, remaker, recipe.model)
        result = remaker.segmented(Hints())  # format 1 has such a file only after a review
        file = self._mask_file(record, scan)
        if file.name in self.untouched(record):
            result = restored(result, read_mask(file, scan=scan), recipe.model)
        return result, {}

    def _earlier_files(self, old: Record | None, new: Record, overwrite: bool) -> list[Path]:
        """List the files that `new` replaces or outdates, and refuse to lose the user's work."""
        names = {**(old.files if old else {}), **new.files}
        existing = [self.path / name for name in names if (self.path / name).exists()]
        earlier = [path for path in existing if digest([path]) != new.files.get(path.name)]
        if overwrite:
            return earlier
        continues_review = old and new.review and old.content == new.content
        if old and old.review and not continues_review:
            raise TrussegError(
                "The case under this name was reviewed, and was kept. Write somewhere else, or "
                "pass --overwrite."
            )
        is_same_scan = old and (old.content == new.content or old.location == new.location)
        ours = self.untouched(old) if old and is_same_scan else set()
        for path in earlier:
            if path.name not in ours:
                with naming(path.name):
                    refuse_to_replace(path)
        return earlier

    def _copy_progress(self, record: Record, aside: Path) -> None:
        aside.mkdir(exist_ok=True)
        for suffix in (".json", ".npz"):
            if (path := self.hidden(record.stem + suffix)).exists():
                shutil.copyfile(path, unused(aside / path.name))

    def _autosave(self, old: Record, new: Record, findings: Findings) -> Record:
        new = replace(new, review=old.review.after_an_edit)
        self._keep_automatic(old, new, findings.result)
        saved_outline = self.hidden(f"{new.stem}.npz")
        write_saved_outline(saved_outline, findings)
        new = _revised(new, saved_outline)
        self._write_record(new)
        return new

    def _keep_automatic(self, old: Record | None, new: Record, result: Result) -> None:
        """Keep the mask that a review starts from, for as long as that review lasts."""
        file = self.path / AUTOMATIC / self._mask_file(new, result.scan).name
        if not new.review:
            file.unlink(missing_ok=True)
            return
        scan, recipe = result.scan, new.recipe
        if not (old and old.review and _made_by(old) == _made_by(new)):
            write_mask(file, self.automatic(result, recipe).mask, scan)
        elif old.recipe.given != recipe.given and file.exists():
            write_mask(file, read_mask(file), scan)  # the same pixels, at the new spacing

    def _write_record(self, record: Record) -> None:
        with naming(self.path), writing(self.hidden(f"{record.stem}.json")) as draft:
            draft.write_bytes(record.to_bytes())

    def _record_files(self) -> list[Path]:
        return sorted(self.hidden("").glob("[!.]*.json"))


def _made_by(record: Record) -> tuple[object, ...]:
    return record.content, record.recipe.model, record.recipe.method


def _revised(record: Record, progress: Path) -> Record:
    """Give a record the revision that its file of `progress` makes."""
    said = repr((record.content, record.recipe.given, record.recipe.details))
    return replace(
        record, revision=hashlib.sha256(progress.read_bytes() + said.encode()).hexdigest()
    )


def _draft(record: Record, findings: Findings, drafts: Path) -> Record:
    """Write a scan's files in a new folder, and return their record."""
    drafts.mkdir()
    if record.decision and any(FORMATS[name].is_report for name in record.recipe.formats):
        findings = replace(findings, decision=record.decision)
    left_out = []
    for name in record.recipe.formats:
        try:
            write_format(name, findings, drafts, record.stem)
        except UnsuitableError as error:
            left_out.append(str(error))
    row = findings.row() | {"scan": record.name, **record.review_cells, "stem": record.stem}
    row["message"] = " ".join([findings.message, *left_out]).strip()
    files = {draft.name: digest([draft]) for draft in sorted(drafts.iterdir())}
    return replace(record, files=files, row=row, left_out=tuple(left_out))
