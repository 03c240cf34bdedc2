"""The Segment dock: the whole pipeline in one press, and the corrections after it."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from napari.layers import Image, Labels, Points, Shapes
from qtpy.QtWidgets import QComboBox, QVBoxLayout, QWidget
from scipy import ndimage

from napari_trusseg.data.cases import Case
from napari_trusseg.data.edits import Edits, FixedSlice
from napari_trusseg.data.geometry import Kind
from napari_trusseg.document.history import REDO, UNDO
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.images.scans import scan_of
from napari_trusseg.gui.layers.board import role_of
from napari_trusseg.gui.layers.outlines import outline_in
from napari_trusseg.gui.session.runs import Run
from napari_trusseg.gui.session.sketching import OUTLINE_ROLES, POLYGON, start_box, start_sketch
from napari_trusseg.gui.session.slicing import show_gland
from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.gui.widgets.pin_tool import start_pinning
from napari_trusseg.gui.widgets.saving import export, save_mask
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.results.result import Result

_FOUND = "find it"
_ELSEWHERE = 0.3  # share of the gland's size, within which a place counts as seen


class SegmentDock(Dock):
    """Outlines the selected image, shows only the result, and lets the user correct it."""

    KEYS: ClassVar = {
        "Segment": "G",
        "Box": "Shift+G",
        "Pin": "K",
        "Most doubtful": "N",
        "Undo": "U",
        "Redo": "Shift+U",
        "Fix slice": "H",
        "Apex here": "Q",
        "Base here": "W",
        "Add to training": "J",
    }

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._camera = napari_viewer.scene.camera
        self._toured: Result | None = None
        self._visited: list[Array] = []
        """The doubtful places of that result that the user has been shown, in the world."""
        self._for_volumes = self._volume_buttons()

        self.plane = QComboBox(toolTip="Set it if a frame's plane is mistaken.")
        self.plane.addItems([_FOUND, *ScanPlane])
        self.plane.textActivated.connect(lambda name: self.attempt(partial(self._set_plane, name)))
        self._header.addRow("Plane", self.plane)

        self.add_buttons(
            ("Segment", "Outline the prostate in the selected image.", self.segment),
            ("Box", "If the gland is missed, drag a box round it.", self._start_box),
        )
        self.add_buttons(
            ("Pin", "Click or drag to the true boundary.", partial(start_pinning, self)),
            ("Most doubtful", "Go to the next place to check.", self._go_to_doubt),
        )
        self.body.addWidget(self._for_volumes)
        self.add_buttons(
            ("Undo", "Take back the last correction.", partial(self._step, UNDO)),
            ("Redo", "Make it again.", partial(self._step, REDO)),
            ("Clear", "Take back all corrections. Undo restores them.", self._clear),
        )
        self.add_buttons(
            ("Export...", "Write the formats ticked under Measure.", partial(export, self)),
            ("Save mask...", "Save the mask, with your edits.", partial(save_mask, self)),
        )
        self.add_buttons(
            ("Add to training", "Accept this outline as a training case.", self._add_to_training)
        )
        self.session.corrected.connect(self.job.say)
        self.session.changed.connect(self._suit_scan)
        self._suit_scan()

    def segment(self) -> None:
        """Start the work."""
        run = Run(self.session)

        def finish(_: object) -> None:
            if run.result and self.session.image is run.board.image:
                show_gland(self.session.dims, run.board.image, run.result)
            self.report(run.result, run.board)

        self.job.start(run.advance(), finish, run.show)

    def _volume_buttons(self) -> QWidget:
        slices = self.buttons(
            ("Draw slice", "Draw this slice's outline, and then fix it.", self._draw_slice),
            ("Fix slice", "Keep this slice as drawn or shown, and refit.", self._fix_slice),
        )
        ends = self.buttons(
            ("Apex here", "End the gland on this slice.", partial(self._set_end, "apex")),
            ("Base here", "End the gland on this slice.", partial(self._set_end, "base")),
        )
        holder = QWidget()
        layout = QVBoxLayout(holder)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(slices)
        layout.addLayout(ends)
        return holder

    def _suit_scan(self) -> None:
        is_volume = self.session.kind is Kind.VOLUME
        self._for_volumes.setVisible(is_volume)
        self._header.setRowVisible(self.plane, not is_volume)
        self.plane.setCurrentText(self.session.plane or _FOUND)

    def _set_plane(self, name: str) -> None:
        document = self.session.corrections().document
        document.plane = None if name == _FOUND else ScanPlane(name)
        if document.has_result:
            self._segment_if_idle()

    def _start_box(self) -> None:
        start_box(self.session, partial(self.attempt, self._segment_if_idle))
        where = ", on its widest slice" if self.session.kind is Kind.VOLUME else ""
        self.job.say(f"Drag a box round the gland{where}.")

    def _segment_if_idle(self) -> None:
        if not self.job.busy:
            self.segment()

    def _go_to_doubt(self) -> None:
        dims = self.session.dims
        image = self.session.board().image
        place = self._next_doubtful_place(self.session.corrections().result, image)
        place = np.r_[dims.point[: dims.ndim - image.ndim], place]
        dims.set_point(dims.not_displayed, place[list(dims.not_displayed)])
        self._camera.center = tuple(place[list(dims.displayed)])
        self.job.say(f"Doubtful place {len(self._visited)} is at the centre of the view.")

    def _next_doubtful_place(self, result: Result, image: Image) -> Array:
        """Return the most doubtful place that is far from those shown so far, or start again."""
        if not len(result.doubtful_places):
            raise TrussegError("No prostate was found, so there is no outline to check.")
        if result is not self._toured:
            self._toured, self._visited = result, []
        places = np.array([image.data_to_world(place) for place in result.doubtful_places])
        apart = _ELSEWHERE * np.ptp(places[:, -2:], axis=0).max()
        unseen = places
        for seen in self._visited:
            unseen = unseen[np.linalg.norm(unseen - seen, axis=1) > apart]
        if not len(unseen):
            unseen, self._visited = places, []
        self._visited.append(unseen[0])
        return unseen[0]

    def _draw_slice(self) -> None:
        start_sketch(self.session, POLYGON)
        self.job.say("Click round the gland, double-click to close, and press Fix slice.")

    def _fix_slice(self) -> None:
        corrections = self.session.corrections()
        axis, index = corrections.axis, corrections.position
        mask = corrections.result.mask
        if not 0 <= index < mask.shape[axis]:
            raise TrussegError("This slice lies outside the scan.")
        drawn = self._drawn_on_slice(axis, index)
        fixed = FixedSlice(axis, index, _slice_of(mask, axis, index) if drawn is None else drawn)
        corrections.change(lambda edits: edits.with_slice(fixed))

    def _drawn_on_slice(self, axis: int, index: int) -> Mask | None:
        """Return what the selected layer outlines on a slice, if anything."""
        layer = self.session.layers.selection.active
        is_sketch = isinstance(layer, Shapes | Points | Labels) and role_of(layer) in OUTLINE_ROLES
        if not (is_sketch and len(layer.data)):
            return None
        drawn = _slice_of(outline_in(layer, self.session.board().image), axis, index)
        is_more_than_a_trace = ndimage.binary_erosion(drawn).any()  # of another direction's slice
        return drawn if is_more_than_a_trace else None

    def _set_end(self, end: str) -> None:
        corrections = self.session.corrections()
        if (view := corrections.result.view) and view.probe.slice_axis != corrections.axis:
            raise TrussegError(
                f"Set the {end} on a transverse slice, across axis {view.probe.slice_axis}."
            )
        changes: dict[str, Any] = {end: corrections.position}
        corrections.change(lambda edits: replace(edits, **changes))

    def _step(self, way: int) -> None:
        self.session.corrections().step(way)

    def _clear(self) -> None:
        self.session.corrections().change(lambda _: Edits())

    def _add_to_training(self) -> None:
        _, mask = self.session.selected_mask()
        message = self.session.add_case(Case(scan_of(self.session.board().image), mask))
        self.job.say(f"{message} Press Adapt in the Training dock to learn from it.")


def _slice_of(mask: Mask, axis: int, index: int) -> Mask:
    return np.moveaxis(mask, axis, 0)[index].copy()
