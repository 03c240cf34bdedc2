"""The whole state of one open scan."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.record import Record, Review
from napari_trusseg.data.edits import Edits
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.document.filing import Filing
from napari_trusseg.document.history import History
from napari_trusseg.errors import TrussegError
from napari_trusseg.models.model import Model
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.results.details import Details
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.result import Result


class ScanDocument:
    """A scan, its result and all that the user did to it. All that is saved comes from here.

    Attributes
    ----------
    scan : Scan
        As it is now. Replace it when the user calibrates it or changes its pixels. A result that
        no longer fits is then refused until the scan is segmented again.
    plane : ScanPlane or None
        What the user says of a frame, for the next run. With None it is found.
    details : Details
    structures : dict
        The masks of other structures, by name.
    model : Model or None
        That of the result, if it was made here.
    """

    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.plane: ScanPlane | None = None
        self.details = Details()
        self.structures: dict[str, Mask] = {}
        self.model: Model | None = None
        self._result: Result | None = None
        self._history = History()
        self._edited_scan = scan
        self._filings: dict[Path, Filing] = {}

    @classmethod
    def of_case(cls, folder: Folder, record: Record) -> "ScanDocument":
        """Open a case of an output folder, as it is there now. Its edits are one step to undo."""
        record, findings = folder.reopen_latest(record)
        document = cls(findings.result.scan)
        document.plane = record.recipe.plane
        document.details = findings.details
        document.structures = dict(findings.others)
        document._result = findings.result
        if findings.result.edits.are_made:
            document._history.record(findings.result.edits)
        is_behind = record.review is Review.CORRECTED
        document._filings[folder.path.resolve()] = Filing(folder, record, findings, is_behind)
        return document

    @property
    def has_result(self) -> bool:
        """Whether there is an outline, though the scan may have changed since."""
        return self._result is not None

    @property
    def last_result(self) -> Result:
        """The result with the present edits, whether or not it still fits the scan."""
        if self._result is None:
            raise TrussegError("There is no outline yet. Press Segment first.")
        return self._result

    @property
    def mask(self) -> Mask:
        """The result's mask. It needs the same pixels, but outlasts a new calibration."""
        return self._result_on_same_pixels().mask

    @property
    def result(self) -> Result:
        """The result with the present edits, which must still fit the scan and its geometry."""
        result = self._result_on_same_pixels()
        before, now = result.scan, self.scan
        if (before.spacing, before.kind, before.doubts) != (now.spacing, now.kind, now.doubts):
            raise TrussegError(
                "The scan's geometry has changed. Press Segment, in the Segment dock."
            )
        return result

    @property
    def edits(self) -> Edits:
        """The present edits."""
        return self._history.present

    @property
    def edit_count(self) -> int:
        """How many edits have been made, those that were undone too."""
        return self._history.count

    @property
    def findings(self) -> Findings:
        """All there is to measure and to export."""
        return Findings(self.result, self.details, dict(self.structures))

    def take(self, result: Result, model: Model | None = None) -> None:
        """Use the result of a new run, with all the present edits.

        Edits that were made on other pixels are taken back, as a step to undo.
        """
        if self.edits.are_made and not self._was_edited_on(result.scan):
            self._history.record(result.edits)
        self._edited_scan = result.scan
        self._result = result.edited(_fitting(self.edits, result.scan))
        self.model = model

    def drop(self) -> None:
        """Let go of the result. The edits wait for the next."""
        self._result = None

    def preview(self, edits: Edits) -> Result:
        """Return what other edits would give, and change nothing."""
        return self.result.edited(_fitting(edits, self.scan))

    def change(self, change: Callable[[Edits], Edits]) -> None:
        """Refit with changed edits, as one step to undo. If they are refused, nothing changes."""
        edits = change(self.edits)
        self._result = self.preview(edits)
        self._history.record(replace(edits, pins=self._result.edits.pins))

    def paint(self, before: Mask, after: Mask) -> None:
        """Add and erase the pixels in which two masks differ, as one step to undo.

        The masks may be any picture of the gland that the user changed, such as its filled contour.
        """
        result = self.last_result
        mask = np.where(before == after, result.mask, after)
        if np.array_equal(mask, result.mask):
            return
        edits = _without_strokes_against(self.edits, mask)
        if edits is not self.edits:
            result = result.edited(_fitting(edits, result.scan))
        edits = edits.with_painting(result.mask, mask)
        self._result = result.edited(_fitting(edits, result.scan))
        self._history.record(edits)

    def step(self, way: int) -> None:
        """Undo or redo, for a `way` of `UNDO` or `REDO`."""
        self._result = self.preview(self._history.peek(way))
        self._history.step(way)

    def filing_in(self, path: Path) -> Filing:
        """Return this work's place in an output folder, where it may have no case yet."""
        path = path.resolve()
        return self._filings.setdefault(path, Filing(Folder(path)))

    def _result_on_same_pixels(self) -> Result:
        result = self.last_result
        if not self._was_edited_on(self.scan):
            raise TrussegError(
                "The layer's pixels have changed. Press Segment, in the Segment dock."
            )
        return result

    def _was_edited_on(self, scan: Scan) -> bool:
        """Tell whether the edits were made on these pixels. The same scan is compared only once."""
        if scan is not self._edited_scan and np.array_equal(scan.pixels, self._edited_scan.pixels):
            self._edited_scan = scan
        return scan is self._edited_scan


def _fitting(edits: Edits, scan: Scan) -> Edits:
    """Leave out slices and ends, if a volume has since been called a cine loop."""
    return edits if scan.kind is Kind.VOLUME else replace(edits, slices=(), apex=None, base=None)


def _without_strokes_against(edits: Edits, mask: Mask) -> Edits:
    """Forget the strokes that `mask` takes back, or their pixels could never follow a pin again."""
    if not edits.has_painting:
        return edits
    painted = edits.painted[mask[tuple(edits.painted.T)]]
    erased = edits.erased[~mask[tuple(edits.erased.T)]]
    is_same = len(painted) == len(edits.painted) and len(erased) == len(edits.erased)
    return edits if is_same else replace(edits, painted=painted, erased=erased)
