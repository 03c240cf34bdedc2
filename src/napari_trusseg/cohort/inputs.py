"""From the paths that a run is given to its scans."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from napari_trusseg.cohort.folder import HIDDEN, SUBFOLDERS, Folder
from napari_trusseg.cohort.record import Record
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.exporting.saving import is_output
from napari_trusseg.io.finding import Found, find_sources, holds_scans
from napari_trusseg.io.sources import Source, choose_source


@dataclass
class Search:
    """Finds scans for an output `folder`, and keeps the names of what it passes over.

    Attributes
    ----------
    folder : Folder
    stack : bool
        Whether a folder's pictures, or a series with no positions, are one scan.
    series : int or None
        The one DICOM series to take from each input.
    no_scans, like_exports : list of str
        What was left out, and why.
    """

    folder: Folder
    stack: bool = False
    series: int | None = None
    no_scans: list[str] = field(default_factory=list)
    like_exports: list[str] = field(default_factory=list)

    @cached_property
    def records(self) -> list[Record]:
        """What earlier runs left in the folder."""
        return self.folder.sound_records()

    def scans_in(self, path: Path) -> list[Source]:
        """List the scans of one input. One that gives none stands for them, as a failure."""
        try:
            found = find_sources(path, self.stack, self._is_export)
            sources = self._of_series(found, path)
        except TrussegError as error:
            return [Source.failed(path, str(error))]
        root = path if path.is_dir() else path.parent
        self.no_scans += [each.relative_to(root).as_posix() for each in found.left_out]
        return sources

    def with_earlier_stacks(self, sources: Sequence[Source]) -> list[Source]:
        """Join the images that an earlier run was told to take for one stack."""
        singles = {self.folder.paths_to(each)[0]: each for each in sources if len(each.files) == 1}
        stacks = []
        joined: set[Source] = set()
        for record in self.records:
            if len(record.sources) > 1 and all(path in singles for path in record.sources):
                slices = [singles.pop(path) for path in record.sources]
                stacks.append(Source(tuple(each.path for each in slices), record.name))
                joined.update(slices)
        return [each for each in sources if each not in joined] + stacks

    def vanished(self, inputs: Sequence[Path]) -> list[Record]:
        """Return the records of scans that lay in one of the input folders, and no longer do."""
        roots = [path.resolve() for path in inputs if path.is_dir()]

        def has_vanished(record: Record) -> bool:
            first = self.folder.source_of(record).files[0]
            return any(map(first.is_relative_to, roots)) and not first.exists()

        return [record for record in self.records if record.sources and has_vanished(record)]

    def now_slices_of(self, sources: Iterable[Source]) -> list[Record]:
        """Return the records of single images that are by now slices of one of these scans."""
        stacks = (source for source in sources if len(source.files) > 1)
        slices = {(path,) for stack in stacks for path in self.folder.paths_to(stack)}
        return [record for record in self.records if record.sources in slices]

    def _of_series(self, found: Found, path: Path) -> list[Source]:
        if self.series is None or not holds_scans(path):
            return found.sources
        chosen = [source for source in found.sources if source.series == self.series]
        with naming(path):
            return chosen or [choose_source(found.sources, self.series)]

    def _is_export(self, path: Path) -> bool:
        """Tell whether a path in any output folder is one of the things that we write there."""
        is_ours = path.name in SUBFOLDERS or path.match("results*.csv")
        if not (is_ours or is_output(path)) or not (path.parent / HIDDEN).is_dir():
            return False
        if not is_ours and not self._is_recorded(path):
            self.like_exports.append(path.name)
        return True

    def _is_recorded(self, path: Path) -> bool:
        if path.parent not in self._written:
            records = Folder(path.parent).sound_records()
            self._written[path.parent] = {name for record in records for name in record.files}
        return path.name in self._written[path.parent]

    @cached_property
    def _written(self) -> dict[Path, set[str]]:
        return {}
