"""An output folder: the exported files, and beside them what it takes to resume and to review."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from filelock import FileLock

from napari_trusseg.cohort.record import Recipe, Record
from napari_trusseg.cohort.saved_outline import saved_mask
from napari_trusseg.errors import TrussegError
from napari_trusseg.exporting.formats import FORMATS
from napari_trusseg.io.files import digest
from napari_trusseg.io.sources import Source
from napari_trusseg.models.archive import SUFFIX
from napari_trusseg.models.model import Model, built_in_model
from napari_trusseg.numerics.arrays import Mask

REPLACED = "replaced"
AUTOMATIC = "automatic"
READERS = "readers"
SUBFOLDERS = (REPLACED, AUTOMATIC, READERS)
HIDDEN = ".trusseg"

_load_model = lru_cache(maxsize=2)(Model.load)  # a file's name is its fingerprint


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

    def _record_files(self) -> list[Path]:
        return sorted(self.hidden("").glob("[!.]*.json"))
