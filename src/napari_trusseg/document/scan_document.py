"""The whole state of one open scan."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.record import Record, Review
from napari_trusseg.cohort.reopening import reopen_latest
from napari_trusseg.data.edits import Edits
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.document.filing import Filed, Filing
from napari_trusseg.document.history import History, State
from napari_trusseg.errors import TrussegError
from napari_trusseg.models.model import Model
from napari_trusseg.numerics.arrays import IndexPoints, Mask
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.results.details import Details, check_names
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.provenance import GIVEN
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
    box : (2, ndim) array or None
        The corners of the box that they drew round the gland, likewise.
    details : Details
    history : History
        The edits, the other structures and the references, now and after each earlier step.
    model : Model or None
        That of the result, if it was made here.
    """

    def __init__(self, scan: Scan, history: History | None = None) -> None:
        self.scan = scan
        self.plane: ScanPlane | None = None
        self.box: IndexPoints | None = None
        self.details = Details()
        self.history = history or History()
        self.model: Model | None = None
        self._result: Result | None = None
        self._findings: Findings | None = None
        self._edited_scan = scan
        self._first_geometry = scan.geometry
        self._filings: dict[Path, Filing] = {}

    @classmethod
    def of_case(cls, folder: Folder, record: Record) -> "ScanDocument":
        """Open a case of an output folder, as it is there now. Its edits are one step to undo."""
        record, findings = reopen_latest(folder, record)
        document = cls(findings.result.scan)
        document.plane = record.recipe.plane
        document.details = findings.details
        state = State(findings.result.edits, findings.other_structures)
        if state.has_work:
            document.history.record(state)
        document.restore(findings.result)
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
    def fitting_result(self) -> Result | None:
        """The same, or None if there is none that fits."""
        try:
            return self.result
        except TrussegError:
            return None

    @property
    def state(self) -> State:
        """The present edits, structures and references."""
        return self.history.present

    @property
    def edits(self) -> Edits:
        """The present edits."""
        return self.state.edits

    @property
    def edit_count(self) -> int:
        """How many edits have been made, those that were undone too."""
        return self.history.count

    @property
    def has_users_work(self) -> bool:
        """Whether the user has drawn or said anything, even if they undid it."""
        is_guided = self._result is not None and self._result.provenance.is_guided
        has_said = self.details != Details() or self.scan.geometry != self._first_geometry
        return len(self.history.states) > 1 or is_guided or has_said

    @property
    def findings(self) -> Findings:
        """All there is to measure and to export. It is made anew only after a change."""
        result, structures, last = self.result, self.state.structures, self._findings
        if not (last and last.result is result and last.others is structures):
            self._findings = Findings(result, self.details, structures)
        elif last.details != self.details:
            self._findings = replace(last, details=self.details)
        assert self._findings
        return self._findings

    def take(self, result: Result, model: Model | None = None) -> None:
        """Use the result of a new run, with all the present edits.

        Work that was done on other pixels is taken back, as a step to undo. If the last result was
        another's outline, that outline is kept, also as a step to undo.
        """
        last = self._result
        if not self.was_edited_on(result.scan):
            if self.state.has_work:
                self.history.record(State(result.edits))
        elif last and last.method == GIVEN and self.edits.outline is None:
            edits = replace(self.edits, outline=last.edited(Edits()).mask)
            self.history.record(replace(self.state, edits=edits))
        self._edited_scan = result.scan
        self._result = result.edited(_fitting(self.edits, result.scan))
        self.model = model

    def restore(self, result: Result, model: Model | None = None) -> None:
        """Use a result that was saved with the present edits."""
        box = result.provenance.box
        self.box = None if box is None else np.array(box)
        self._result = result
        self.model = model

    def drop(self) -> None:
        """Let go of the result. The edits wait for the next."""
        self._result = None

    def preview(self, edits: Edits) -> Result:
        """Return what other edits would give, and change nothing."""
        if edits is self.edits:
            return self.result
        return self.result.edited(_fitting(edits, self.scan))

    def change(self, change: Callable[[Edits], Edits]) -> None:
        """Refit with changed edits, as one step to undo. If they are refused, nothing changes."""
        self.go_to(replace(self.state, edits=change(self.edits)))

    def go_to(self, state: State) -> None:
        """Make another state the present, as one step to undo, unless it is refused."""
        if state is self.state:
            return
        result = self.preview(state.edits)
        findings = Findings(result, self.details, state.structures)
        check_names([*findings.names, *state.references])
        if state.structures is not self.state.structures:
            _ = findings.other_masks  # which refuses a structure that the scan cannot have
        if state.edits is not self.edits:
            state = replace(state, edits=replace(state.edits, pins=result.edits.pins))
        self._result = result
        self._findings = findings
        self.history.record(state)

    def use_details(self, details: Details) -> None:
        """Change the details, unless they give the gland the name of another structure."""
        others = *self.state.structures, *self.state.references
        check_names([details.gland_name, details.margin_name, *others])
        self.details = details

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
        self.history.record(replace(self.state, edits=edits))

    def step(self, way: int) -> None:
        """Undo or redo, for a `way` of `UNDO` or `REDO`."""
        self._result = self.preview(self.history.peek(way).edits)
        self.history.step(way)

    def filing_in(self, path: Path) -> Filing:
        """Return this work's place in an output folder, where it may have no case yet."""
        path = path.resolve()
        return self._filings.setdefault(path, Filing(Folder(path)))

    @property
    def filed(self) -> dict[str, Filed]:
        """The work's own case in each output folder that has one, by the folder's path."""
        return {str(path): each.filed for path, each in self._filings.items() if each.filed}

    def recall(self, filed: Mapping[str, Filed]) -> None:
        """Take the cases that were `filed` for this work's own.

        They alone hold any patient ID and operator, which the next export must not drop unseen.
        """
        for path, earlier in filed.items():
            folder = Folder(Path(path))
            self._filings[folder.path] = Filing(folder, earlier=earlier)
            if record := earlier.record_in(folder):
                exported = record.recipe.details
                self.details = replace(
                    self.details,
                    patient_id=exported.patient_id or self.details.patient_id,
                    operator=exported.operator or self.details.operator,
                )

    def _result_on_same_pixels(self) -> Result:
        result = self.last_result
        if not self.was_edited_on(self.scan):
            raise TrussegError(
                "The layer's pixels have changed. Press Segment, in the Segment dock."
            )
        return result

    def was_edited_on(self, scan: Scan) -> bool:
        """Tell whether the edits were made on these pixels. The same scan is compared only once."""
        if scan is not self._edited_scan and np.array_equal(scan.pixels, self._edited_scan.pixels):
            self._edited_scan = scan
        return scan is self._edited_scan


def _fitting(edits: Edits, scan: Scan) -> Edits:
    """Leave out what a cine loop cannot have, if a volume has since been called one."""
    if scan.kind is Kind.CINE:
        return replace(edits, slices=(), apex=None, base=None, outline=None)
    return edits


def _without_strokes_against(edits: Edits, mask: Mask) -> Edits:
    """Forget the strokes that `mask` takes back, or their pixels could never follow a pin again."""
    if not edits.has_painting:
        return edits
    painted = edits.painted[mask[tuple(edits.painted.T)]]
    erased = edits.erased[~mask[tuple(edits.erased.T)]]
    is_same = len(painted) == len(edits.painted) and len(erased) == len(edits.erased)
    return edits if is_same else replace(edits, painted=painted, erased=erased)
