"""The order in which the cases of an output folder are reviewed."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.record import Record, Review
from napari_trusseg.cohort.reopening import reopen_latest
from napari_trusseg.data.cases import Case
from napari_trusseg.data.geometry import Kind
from napari_trusseg.document.scan_document import ScanDocument
from napari_trusseg.errors import TrussegError
from napari_trusseg.progress import Progress, Work

_LARGEST_READ_AHEAD_BYTES = 2**27  # of a scan's files; two such cases fit a laptop's memory


class ReviewQueue:
    """A folder's `records` from the least confident, and the `place` of the one in hand."""

    def __init__(self, path: Path) -> None:
        self.folder = Folder(path.absolute())
        self.records = self.folder.records()
        self.place = -1
        self._reader = ThreadPoolExecutor(max_workers=1)
        self._ahead: dict[str, Future[ScanDocument | None]] = {}
        if not self.records:
            raise TrussegError(f"{path}: This has no results. Run `trusseg segment --out` into it.")

    @property
    def accepted(self) -> list[Record]:
        """The cases that the user has accepted."""
        return [record for record in self.records if record.review is Review.ACCEPTED]

    def next_undecided(self) -> int | None:
        """Return the place of the next other case that is undecided, going round at the end."""
        for place in (*range(self.place + 1, len(self.records)), *range(self.place)):
            if not self.records[place].review.is_decided:
                return place
        return None

    def previous(self) -> int:
        """Return the place of the case before the one in hand, whatever its state."""
        if self.place < 1:
            raise TrussegError("This is the first case.")
        return self.place - 1

    def read_ahead(self) -> None:
        """Begin to read the next undecided case, while the user looks at the one in hand."""
        place = self.next_undecided()
        if place is not None:
            stem = self.records[place].stem
            self._ahead = {stem: self._reader.submit(self._read_if_harmless, stem)}

    def open(self, place: int) -> ScanDocument:
        """Return a case as it is in the folder now."""
        listed = self.records[place]
        ahead, self._ahead = self._ahead.get(listed.stem), {}
        if ahead and not ahead.exception() and (document := ahead.result()):
            read = document.filing_in(self.folder.path).record
            if read and self._is_as_it_was(read):
                return document
        return ScanDocument.of_case(self.folder, listed)

    def _is_as_it_was(self, record: Record) -> bool:
        folder = self.folder
        is_latest = record == folder.record(record.stem)
        return is_latest and folder.is_intact(record) and folder.has_scan(record)

    def _read_if_harmless(self, stem: str) -> ScanDocument | None:
        """Leave a case that may be large, and one whose edited files opening it would save."""
        record = self.folder.record(stem)
        if record is None or not self.folder.is_intact(record):
            return None
        is_loop = not (record.row.get("area_px") or record.row.get("volume_voxels"))
        size = sum(file.stat().st_size for file in self.folder.source_of(record).files)
        if is_loop or size > _LARGEST_READ_AHEAD_BYTES:
            return None
        document = ScanDocument.of_case(self.folder, record)
        _ = document.result.measures  # so that the window need not work them out
        return document

    def __str__(self) -> str:
        excluded = sum(record.review is Review.EXCLUDED for record in self.records)
        text = f"{len(self.accepted)} of {len(self.records)} accepted"
        return f"{text}, and {excluded} excluded" if excluded else text

    def update(self, record: Record) -> bool:
        """List a case as it is now, or a new one at the end. Tell whether the list changed."""
        stems = [each.stem for each in self.records]
        if record.stem not in stems:
            self.records.append(record)
            return True
        place = stems.index(record.stem)
        is_changed = self.records[place] != record
        self.records[place] = record
        return is_changed

    def reading_accepted(self) -> Work[list[Case]]:
        """Read the accepted frames and volumes that show a gland, as training cases."""
        accepted = self.accepted
        cases = []
        for number, listed in enumerate(accepted):
            yield Progress(f"Reading {listed.name}", number / len(accepted))
            record, findings = reopen_latest(self.folder, listed)
            result = findings.result
            is_still_accepted = record.review is Review.ACCEPTED
            if is_still_accepted and result.mask.any() and result.scan.kind is not Kind.CINE:
                cases.append(Case(result.scan, result.mask, record.stem))
        return cases
