"""Many transverse slices at once: every one of a stepper study, or an even choice of more."""

import math

import numpy as np
from qtpy.QtCore import QRectF

from napari_trusseg.data.geometry import Kind
from napari_trusseg.document.scene import Scene
from napari_trusseg.gui.session.desk import Page
from napari_trusseg.gui.views.canvas import Canvas
from napari_trusseg.gui.views.painting import SlicePainter
from napari_trusseg.gui.views.viewport import Viewport, whole_picture
from napari_trusseg.numerics.arrays import IndexPoints

_MOST_SLICES = 36  # a stack of up to so many is shown whole
_CHOSEN_SLICES = 20
_GAP = 2
_ROUND_THE_GLAND = 0.25  # share of its size that is shown on each side


class Gallery(Canvas):
    """The tools work on each of its slices. A double click opens one in the planes."""

    _corners: IndexPoints | None = None
    _indices: list[int]
    _laid_out_for: object = None

    def viewports(self) -> list[Viewport]:
        """Tile the page, with the base first."""
        assert self.work
        scene = self.work.scene
        cut = scene.cuts[0]
        # The tiles must not move under the pointer as the outline is corrected.
        subject = scene.scan, scene.sections is None, cut.steps.tobytes(), scene.cuts[-1].labels
        if subject != self._laid_out_for or self._corners is None:
            self._laid_out_for = subject
            self._corners = _corners_of(scene)
            self._indices = _indices_of(scene)
        height, width = np.ptp(self._corners, axis=0) * cut.pixel
        count = len(self._indices)
        columns = max(
            range(1, count + 1),
            key=lambda n: min(
                self.width() / n / width, self.height() / math.ceil(count / n) / height
            ),
        )
        across, down = self.width() / columns, self.height() / math.ceil(count / columns)
        viewports = []
        for number, index in enumerate(self._indices):
            row, column = divmod(number, columns)
            rect = QRectF(column * across, row * down, across - _GAP, down - _GAP)
            viewports.append(Viewport.fitting(cut, index, rect, self._corners))
        return viewports

    def letter(self, painter: SlicePainter, viewport: Viewport) -> None:
        """Say where each slice lies, and mark the one at the crosshair."""
        assert self.work
        painter.place(self.work.target)
        if viewport.index == viewport.cut.index_of(self.work.cursor):
            painter.frame()

    def calipers_on(self, viewport: Viewport) -> dict[str, IndexPoints]:
        """Show none, since their lengths would cover a tile."""
        return {}

    def showEvent(self, event: object) -> None:  # noqa: N802
        """Fit the tiles to the gland as it is now."""
        self._laid_out_for = None

    def double_click(self, viewport: Viewport) -> None:
        """Go to the planes, whose crosshair the first click has moved."""
        self.session.desk.show(Page.PLANES)


def _corners_of(scene: Scene) -> IndexPoints:
    cut = scene.cuts[0]
    whole = whole_picture(cut)
    if scene.sections is None:
        return whole
    gland = cut.to_picture(np.array([(side.start, side.stop) for side in scene.sections.box]).T)
    room = _ROUND_THE_GLAND * np.ptp(gland, axis=0)
    return np.clip([gland.min(axis=0) - room, gland.max(axis=0) + room], *whole)


def _indices_of(scene: Scene) -> list[int]:
    cut = scene.cuts[0]
    indices = list(range(cut.count))
    if cut.axis is None:
        return indices
    is_volume = scene.scan.kind is Kind.VOLUME
    if cut.count > _MOST_SLICES:
        if scene.sections and is_volume:
            along = scene.sections.box[cut.axis]
            past = (along.stop - along.start) // _CHOSEN_SLICES + 1
            indices = indices[max(along.start - past, 0) : along.stop + past]
        indices = indices[:: math.ceil(len(indices) / _CHOSEN_SLICES)]
    base_is_last = is_volume and scene.anatomy and scene.anatomy.directions["base"][cut.axis] > 0
    return indices[::-1] if base_is_last else indices
