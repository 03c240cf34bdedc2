"""An output folder: the exported files, and beside them what it takes to resume and to review."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from pathlib import Path

from pydantic import TypeAdapter

from napari_trusseg.arrays import Mask
from napari_trusseg.cohort.progress import read_progress, write_progress
from napari_trusseg.cohort.record import FORMAT, Recipe, Record
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.findings import Findings
from napari_trusseg.io import exports
from napari_trusseg.io.archive import SUFFIX
from napari_trusseg.io.files import (
    digest,
    put_in_place,
    refuse_to_replace,
    scratch_in,
    unused,
    writing,
)
from napari_trusseg.io.masks import mask_suffix, read_mask
from napari_trusseg.io.scans import read_source
from napari_trusseg.io.sources import Source
from napari_trusseg.model import Model, built_in_model
from napari_trusseg.pipeline import segment

REPLACED = "replaced"

_RECORD = TypeAdapter(Record)
_SUFFIXES = (".png", ".nii", ".nii.gz", ".nrrd", ".csv", ".stl", ".html", ".dcm")
_load_model = lru_cache(maxsize=2)(Model.load)  # a file's name is its fingerprint


@dataclass(frozen=True)
class Folder:
    """Each scan has a record of its own in ``.trusseg``, so that any number can work at once."""

    path: Path

    @property
    def table(self) -> Path:
        """Where ``results.csv`` lies."""
        return self.path / "results.csv"

    def new_record(self, source: Source, stem: str, recipe: Recipe) -> Record:
        """Describe a scan that has no files yet."""
        return Record(stem, source.name, self.paths_to(source), source.content(), recipe)

    def paths_to(self, source: Source) -> tuple[str, ...]:
        """Return the way from here to each file of a scan."""
        here, files = self.path.resolve(), [file.absolute() for file in source.files]
        paths = (
            os.path.relpath(f.parent.resolve() / f.name, here) if f.drive == here.drive else f
            for f in files
        )
        return tuple(Path(path).as_posix() for path in paths)

    def record(self, stem: str) -> Record | None:
        """Read what an earlier run left under this stem."""
        path = self._own(stem, ".json")
        return _read_record(path) if path.exists() else None

    def records(self) -> list[Record]:
        """Read every record, from the least confident result to the most."""
        return sorted(map(_read_record, self._record_files()), key=lambda each: each.confidence)

    def sound_records(self) -> list[Record]:
        """Read every record but the damaged ones, each of which fails with its own scan."""
        records = []
        for path in self._record_files():
            with suppress(TrussegError):
                records.append(_read_record(path))
        return records

    def formats_of(self, stem: str) -> set[str]:
        """Return the formats in which files of this stem exist."""
        return {
            kind
            for kind, endings in exports.FORMATS.items()
            if any((self.path / f"{stem}{e}{s}").exists() for e, s in product(endings, _SUFFIXES))
        }

    def untouched(self, record: Record) -> set[str]:
        """Return those of a record's files that are still as they were written."""
        paths = ((self.path / name, written) for name, written in record.files.items())
        return {path.name for path, written in paths if path.exists() and digest([path]) == written}

    def keep_model(self, model: Model) -> None:
        """Copy a model in, for the workers of a cluster and for a later review."""
        path = self._own(model.fingerprint, SUFFIX)
        if model.fingerprint != built_in_model().fingerprint and not path.exists():
            model.save(path)

    def model(self, fingerprint: str) -> Model:
        """Return a model that was kept, or else the built-in one."""
        path = self._own(fingerprint, SUFFIX)
        return _load_model(path) if path.exists() else built_in_model()

    def save(
        self, record: Record, findings: Findings, overwrite: bool = False, keep: bool = True
    ) -> Record:
        """Write a scan's files, which always belong to one result. Return their record.

        Untouched files of the same scan give way, and with `keep` move to a subfolder. Any others
        need `overwrite`. Nothing moves until all is written, and a kill loses nothing.
        """
        old, left_out = self.record(record.stem), []
        ours = self.untouched(old) if old and old.content == record.content else set()
        with naming(record.stem), scratch_in(self.path) as drafts:
            for kind in record.recipe.formats:
                try:
                    exports.write_format(kind, findings, drafts, record.stem)
                except exports.UnsuitableError as error:
                    left_out.append(str(error))
            files = {draft.name: digest([draft]) for draft in sorted(drafts.iterdir())}
            earlier = [self.path / name for name in {**(old.files if old else {}), **files}]
            earlier = [p for p in earlier if p.exists() and digest([p]) != files.get(p.name)]
            for path in [] if overwrite else (p for p in earlier if p.name not in ours):
                with naming(path.name):
                    refuse_to_replace(path, drafts / path.name)

            row = findings.row() | {
                "scan": record.name,
                "review": record.review,
                "stem": record.stem,
            }
            row["message"] = " ".join([findings.message, *left_out]).strip()
            record = replace(record, files=files, row=row, left_out=tuple(left_out))
            (draft := drafts / "record").write_bytes(_as_bytes(record))
            aside = self.path / REPLACED if keep and not overwrite else drafts / REPLACED
            self._own(record.stem, "").parent.mkdir(exist_ok=True)
            if record.review:
                write_progress(drafts / "progress.npz", findings)
            if (progress := self._own(record.stem, ".npz")).exists() and (
                keep or not record.review
            ):
                earlier.append(progress)
            for path in earlier:
                aside.mkdir(exist_ok=True)
                path.rename(unused(aside / path.name))
            if record.review:
                (drafts / "progress.npz").replace(progress)
            draft.replace(self._own(record.stem, ".json"))
            for name in files:
                put_in_place(drafts / name, self.path)
        return record

    def note(self, record: Record, findings: Findings) -> Record:
        """Save the user's work on a scan, which is quick, and leave its files for later."""
        recipe = replace(record.recipe, details=findings.details)
        record = replace(record, recipe=recipe, review="corrected")
        write_progress(self._own(record.stem, ".npz"), findings)
        self._write(record)
        return record

    def reopen(self, record: Record) -> tuple[Record, Findings]:
        """Segment a scan again, and bring back all that the user did to it, here or elsewhere."""
        files = tuple((self.path / source).resolve() for source in record.sources)
        source = Source(files, record.name)
        if not (files and all(map(Path.exists, files)) and source.content() == record.content):
            raise TrussegError(
                f"{record.name}: The scan has moved or changed since it was segmented. Put it "
                "back, or segment it into this folder again."
            )
        recipe = record.recipe
        scan = read_source(source, recipe.given)
        result = segment(scan, self.model(recipe.model), recipe.method)
        others: dict[str, Mask] = {}
        if (progress := self._own(record.stem, ".npz")).exists():
            result, others = read_progress(progress, result)
        mask = self.path / f"{record.stem}_mask{mask_suffix(scan)}"
        if mask.name in record.files and mask.exists() and mask.name not in self.untouched(record):
            result = result.with_mask(read_mask(mask, scan=scan))
            record = replace(record, files=record.files | {mask.name: digest([mask])})
            record = self.note(record, Findings(result, recipe.details, others))
        return record, Findings(result, recipe.details, others)

    def _write(self, record: Record) -> None:
        with naming(self.path), writing(self._own(record.stem, ".json")) as draft:
            draft.write_bytes(_as_bytes(record))

    def _record_files(self) -> list[Path]:
        return sorted((self.path / ".trusseg").glob("[!.]*.json"))

    def _own(self, name: str, suffix: str) -> Path:
        return self.path / ".trusseg" / f"{name}{suffix}"


def _as_bytes(record: Record) -> bytes:
    return json.dumps(_RECORD.dump_python(record), indent=1).encode()


def _read_record(path: Path) -> Record:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise TrussegError(
                f"{path}: This has a newer format. Update napari-trusseg to open it."
            )
        record = _RECORD.validate_python(stored)
        if any(
            Path(name).name != name for name in (record.stem, record.recipe.model, *record.files)
        ):
            raise ValueError
    except (ValueError, KeyError, TypeError) as error:
        raise TrussegError(
            f"{path}: The record is damaged. Delete it, and segment again."
        ) from error
    return record
