"""A volume's three planes, which one crosshair links, or the one view of a frame or a loop."""

from dataclasses import replace
from functools import partial

import numpy as np
from qtpy.QtCore import QPointF, QRectF, QSignalBlocker, Qt, Signal
from qtpy.QtWidgets import QGridLayout, QSlider, QVBoxLayout, QWidget

from napari_trusseg.data.geometry import Kind
from napari_trusseg.gui.session.corrections import Corrections
from napari_trusseg.gui.session.session import Session
from napari_trusseg.gui.views.canvas import Canvas
from napari_trusseg.gui.views.painting import SlicePainter
from napari_trusseg.gui.views.viewport import Viewport, whole_picture
from napari_trusseg.numerics.arrays import IndexPoints
from napari_trusseg.results.cuts import Cut

_ZOOMS = (1.0, 30.0)  # times the size that fits
_STRETCHES = (3, 2)  # of the transverse view and of the other two


class Pane(Canvas):
    """One slice, of the cut that has this `number` among a scene's."""

    double_clicked = Signal()

    def __init__(self, session: Session, number: int = 0) -> None:
        super().__init__(session)
        self._number = number
        self._zoom = 1.0
        self._shift = np.zeros(2)
        """From the middle of what fits to the middle of the pane, in the picture's pixels."""

    @property
    def cut(self) -> Cut:
        """The cut that it shows."""
        assert self.work
        cuts = self.work.scene.cuts
        return cuts[min(self._number, len(cuts) - 1)]

    def fitted(self) -> IndexPoints:
        """Return two corners of the part of the picture that shows without any zoom."""
        return whole_picture(self.cut)

    def title(self) -> str:
        """Name the plane."""
        assert self.work
        result = self.work.scene.result
        plane = result.plane if result and result.found else None
        return self.cut.name or (plane or "").capitalize()

    def viewports(self) -> list[Viewport]:
        """Fill the pane with the slice at the crosshair."""
        assert self.work
        index = self.cut.index_of(self.work.cursor)
        fitting = Viewport.fitting(self.cut, index, QRectF(self.rect()), self.fitted())
        return [
            replace(fitting, centre=fitting.centre + self._shift, zoom=fitting.zoom * self._zoom)
        ]

    def letter(self, painter: SlicePainter, viewport: Viewport) -> None:
        """Add the crosshair, the user's box, the orientation and the scale."""
        assert self.work
        scene = self.work.scene
        if scene.scan.kind is Kind.VOLUME:
            painter.crosshair(self.work.cursor)
        if scene.box is not None and scene.box.shape[1] == len(self.work.cursor):
            is_for_all_frames = scene.scan.kind is Kind.CINE
            if is_for_all_frames or viewport.holds(scene.box).all():
                painter.box(scene.box)
        if self.work.marked is not None:
            painter.ring(self.work.marked)
        painter.orientation(self.title())
        painter.place(self.work.target)

    def show_work(self, work: Corrections | None) -> None:
        """Show another scan whole."""
        if work is not self.work:
            self._zoom, self._shift = 1.0, np.zeros(2)
        super().show_work(work)

    def zoom(self, factor: float, position: QPointF) -> None:
        """Zoom, and keep what is under the pointer there."""
        before = self.viewports()[0].to_picture(position)
        self._zoom = float(np.clip(self._zoom * factor, *_ZOOMS))
        self._shift += before - self.viewports()[0].to_picture(position)
        if self._zoom == 1:
            self._shift[:] = 0
        self.update()

    def pan(self, offset: QPointF) -> None:
        """Move the picture."""
        self._shift -= np.array([offset.y(), offset.x()]) / self.viewports()[0].scale
        self.update()

    def double_click(self, viewport: Viewport) -> None:
        """Ask for the whole page, or give it back."""
        self.double_clicked.emit()


class Planes(QWidget):
    """The transverse `panes` first and largest. A double click shows one of them alone."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.panes = [Pane(session, number) for number in range(3)]
        self._sliders = [QSlider(Qt.Orientation.Horizontal, toolTip="The slice.") for _ in range(3)]
        self._holders = []
        self._alone: int | None = None
        self._work: Corrections | None = None
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(4)
        places = (0, 0, 2, 1), (0, 1, 1, 1), (1, 1, 1, 1)
        for number, (pane, slider) in enumerate(zip(self.panes, self._sliders, strict=True)):
            column = QVBoxLayout(holder := QWidget())
            column.setContentsMargins(0, 0, 0, 0)
            column.setSpacing(2)
            column.addWidget(pane)
            column.addWidget(slider)
            self._holders.append(holder)
            self._grid.addWidget(holder, *places[number])
            slider.valueChanged.connect(partial(self._slide, pane))
            pane.double_clicked.connect(partial(self._toggle_alone, number))

    def show_work(self, work: Corrections | None) -> None:
        """Show the slices at some work's crosshair."""
        self._work = work
        count = len(work.scene.cuts) if work else 1
        shown = [self._alone] if self._alone is not None and count > 1 else range(count)
        self._grid.setColumnStretch(0, _STRETCHES[0] if 0 in shown else 0)
        self._grid.setColumnStretch(1, _STRETCHES[1] if any(shown) else 0)
        for number, (pane, slider) in enumerate(zip(self.panes, self._sliders, strict=True)):
            self._holders[number].setVisible(number in shown)
            pane.show_work(work if number in shown else None)
            slider.setVisible(pane.work is not None and pane.cut.count > 1)
            if work and pane.work:
                with QSignalBlocker(slider):
                    slider.setMaximum(pane.cut.count - 1)
                    slider.setValue(pane.cut.index_of(work.cursor))

    def _slide(self, pane: Pane, index: int) -> None:
        if pane.work:
            pane.step(index - pane.cut.index_of(pane.work.cursor))

    def _toggle_alone(self, number: int) -> None:
        self._alone = number if self._alone is None else None
        self.show_work(self._work)
