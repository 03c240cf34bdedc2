"""The newest frame of a live stream, with its outline. It is only looked at."""

from typing import Any

from qtpy.QtCore import QRectF, Qt
from qtpy.QtGui import QPainter
from qtpy.QtWidgets import QWidget

from napari_trusseg.document.history import State
from napari_trusseg.document.scene import Scene
from napari_trusseg.gui.session.desk import Desk
from napari_trusseg.gui.views.painting import Greys, SlicePainter
from napari_trusseg.gui.views.viewport import Viewport, whole_picture
from napari_trusseg.results.details import Details


class LiveView(QWidget):
    """Shows the desk's `live` result."""

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        desk.frame_arrived.connect(self.update)

    def paintEvent(self, event: Any) -> None:  # noqa: N802
        """Paint it with its calipers, or black if there is none."""
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            result = self._desk.live
            if result is None:
                return
            scene = Scene(result.scan, result, State(), Details(), box=None)
            (cut,) = scene.cuts
            viewport = Viewport.fitting(cut, 0, QRectF(self.rect()), whole_picture(cut))
            pixels = result.scan.pixels
            on_slice = SlicePainter(painter, viewport, scene)
            on_slice.scan(Greys(float(pixels.min()), float(pixels.max()), gamma=1).image(pixels))
            on_slice.outlines(hidden=())
            on_slice.calipers(result.calipers)
            on_slice.orientation("Live")
