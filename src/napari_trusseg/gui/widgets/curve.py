"""A loop's area and confidence, frame by frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from qtpy.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QPainter, QPen
from qtpy.QtWidgets import QWidget

from napari_trusseg import colours
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.results.frames import FrameSummary, best_of

_HEIGHT = 76
_LEGEND = 16  # pixels at the top
_BOTH = {"area": colours.CONTOUR, "confidence": colours.CALIPERS}


class Curve(QWidget):
    """It has a gap where there is no gland, and a ring on the best frame. A click chooses one."""

    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__(toolTip="Each frame's area and confidence. Click to go to a frame.")
        self.setFixedHeight(_HEIGHT)
        self.frames: Sequence[FrameSummary] = ()
        self._number = 0
        self._best: int | None = None
        self._shares: dict[str, Array] = {}

    def show_frames(self, frames: Sequence[FrameSummary], number: int) -> None:
        """Plot the frames, and mark the one that is showing."""
        if frames is not self.frames:
            self.frames = frames
            self._best = best_of(frames)
            areas = np.array([frame.measures.area_px or np.nan for frame in frames])
            confidences = [frame.confidence if frame.found else np.nan for frame in frames]
            largest = np.nan_to_num(areas).max(initial=1)
            self._shares = {"area": areas / largest, "confidence": np.array(confidences)}
        self._number = number
        self.update()

    def paintEvent(self, event: Any) -> None:  # noqa: N802
        """Paint both curves, each from 0 to its most."""
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            if not self.frames:
                return
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            sides = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
            for (name, colour), side in zip(_BOTH.items(), sides, strict=True):
                points = self._places(np.arange(len(self.frames)), self._shares[name])
                lines = np.hstack([points[:-1], points[1:]])
                painter.setPen(QPen(QColor(colour), 1.5))
                for line in lines[np.isfinite(lines).all(axis=1)].tolist():
                    painter.drawLine(QLineF(*line))
                painter.drawText(QRectF(4, 0, self.width() - 8, _LEGEND), side, name)
            painter.setPen(QPen(QColor("white"), 1))
            top, bottom = self._places(np.full(2, self._number), np.array([1, 0]))
            painter.drawLine(QPointF(*top), QPointF(*bottom))
            if self._best is not None:
                (best,) = self._places(np.array([self._best]), self._shares["area"][[self._best]])
                painter.drawEllipse(QPointF(*best), 4.0, 4.0)

    def mousePressEvent(self, event: Any) -> None:  # noqa: N802
        """Choose the frame under the pointer."""
        if self.frames:
            number = int(event.position().x() / self.width() * len(self.frames))
            self.chosen.emit(int(np.clip(number, 0, len(self.frames) - 1)))

    mouseMoveEvent = mousePressEvent  # noqa: N815

    def _places(self, numbers: Array, shares: Array) -> Array:
        across = (numbers + 0.5) * self.width() / len(self.frames)
        return np.column_stack([across, _HEIGHT - 3 - shares * (_HEIGHT - _LEGEND - 6)])
