"""The Segment dock: the whole pipeline in one press, and the corrections after it."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from napari.layers import Labels, Points, Shapes
from qtpy.QtWidgets import QVBoxLayout, QWidget
from scipy import ndimage

from napari_trusseg.data.cases import Case
from napari_trusseg.data.edits import Edits, FixedSlice
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.images.scans import scan_of
from napari_trusseg.gui.layers.board import role_of
from napari_trusseg.gui.layers.outlines import outline_in
from napari_trusseg.gui.session.final import final_mask
from napari_trusseg.gui.session.runs import Run
from napari_trusseg.gui.session.sketching import OUTLINE_ROLES, POLYGON, start_sketch
from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.gui.widgets.pin_tool import start_pinning
from napari_trusseg.gui.widgets.saving import export, save_mask
from napari_trusseg.methods.steps import ResultStep
from napari_trusseg.numerics.arrays import Array

_ELSEWHERE = 0.3  # share of the gland's size, within which a place counts as seen


class SegmentDock(Dock):
    """Outlines the selected image, shows only the result, and lets the user correct it."""

    KEYS: ClassVar = {
        "Segment": "G", "Pin": "K", "Most doubtful": "N", "Undo": "U", "Redo": "Shift+U",
        "Fix slice": "H", "Apex here": "Q", "Base here": "W", "Add to training": "J",
    }  # fmt: skip

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._camera = napari_viewer.scene.camera
        self._visited: tuple[object, list[Array]] = None, []
        self._for_volumes = QWidget()
        slices = QVBoxLayout(self._for_volumes)
        slices.setContentsMargins(0, 0, 0, 0)
        rows = (
            (self.body, [("Segment", "Outline the prostate in the selected image.", self.segment)]),
            (self.body, [
                ("Pin", "Click or drag to the true boundary.", partial(start_pinning, self)),
                ("Most doubtful", "Go to the next place to check.", self._go_to_doubt),
            ]),
            (slices, [
                ("Draw slice", "Draw this slice's outline, and then fix it.", self._draw_slice),
                ("Fix slice", "Keep this slice as drawn or shown, and refit.", self._fix_slice),
            ]),
            (slices, [
                ("Apex here", "End the gland on this slice.", partial(self._set_end, "apex")),
                ("Base here", "End the gland on this slice.", partial(self._set_end, "base")),
            ]),
            (self.body, [
                ("Undo", "Take back the last correction.", partial(self._step, -1)),
                ("Redo", "Make it again.", partial(self._step, 1)),
                ("Clear", "Take back all corrections. Undo restores them.", self._clear),
            ]),
            (self.body, [
                ("Export...", "Write the formats ticked under Measure.", partial(export, self)),
                ("Save mask...", "Save the mask, with your edits.", partial(save_mask, self)),
            ]),
            (self.body, [
                ("Add to training", "Accept this outline as a training case.", self._accept),
            ]),
        )  # fmt: skip
        for layout, actions in rows:
            layout.addLayout(self.buttons(*actions))
        self.body.insertWidget(2, self._for_volumes)
        self.session.corrected.connect(self.job.say)
        self.session.changed.connect(self._suit_scan)
        self._suit_scan()

    def segment(self) -> None:
        """Start the work."""
        run = Run(self.session)

        def finish(_: object) -> None:
            if run.result and self.session.image is run.board.image:
                self.session.show_gland(run.result)
            self.report(run.result, run.board)

        self.job.start(run.advance((ResultStep,), ()), finish, run.show)

    def _suit_scan(self) -> None:
        self._for_volumes.setVisible(self.session.shows_volume)

    def _go_to_doubt(self) -> None:
        corrections, dims = self.session.corrections(), self.session.dims
        result, image = corrections.result, corrections.board.image
        if not len(places := result.doubtful_places):
            raise TrussegError("No prostate was found, so there is no outline to check.")
        world = np.array([image.data_to_world(place) for place in places])
        visited = self._visited[1] if self._visited[0] is result else []
        apart = _ELSEWHERE * np.ptp(world[:, -2:], axis=0).max()
        unseen = (at for at in world if all(np.linalg.norm(at - seen) > apart for seen in visited))
        if (place := next(unseen, None)) is None:
            place, visited = world[0], []
        self._visited = result, [*visited, place]

        place = np.r_[dims.point[: dims.ndim - image.ndim], place]
        dims.set_point(dims.not_displayed, place[list(dims.not_displayed)])
        self._camera.center = tuple(place[list(dims.displayed)])
        self.job.say(f"Doubtful place {len(visited) + 1} is at the centre of the view.")

    def _draw_slice(self) -> None:
        start_sketch(self.session, POLYGON)
        self.job.say("Click round the gland, double-click to close, and press Fix slice.")

    def _fix_slice(self) -> None:
        corrections, layer = self.session.corrections(), self.session.layers.selection.active
        axis, index, mask = corrections.axis, corrections.position, corrections.current().mask
        if not 0 <= index < mask.shape[axis]:
            raise TrussegError("This slice lies outside the scan.")
        fixed = FixedSlice(axis, index, np.moveaxis(mask, axis, 0)[index].copy())
        if (
            isinstance(layer, Shapes | Points | Labels)
            and role_of(layer) in OUTLINE_ROLES
            and len(layer.data)
        ):
            drawn = np.moveaxis(outline_in(layer, corrections.board.image), axis, 0)[index].copy()
            if ndimage.binary_erosion(drawn).any():  # not just the trace of another direction's
                fixed = replace(fixed, mask=drawn)
        corrections.change(lambda edits: edits.with_slice(fixed))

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

    def _accept(self) -> None:
        _, mask = final_mask(self.session)
        message = self.session.add_case(Case(scan_of(self.session.board().image), mask))
        self.job.say(f"{message} Press Adapt in the Training dock to learn from it.")
