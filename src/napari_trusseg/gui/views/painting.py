"""Painting one slice of a scene: the scan, thin outlines that leave it untinted, and lettering."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from qtpy.QtCore import QLineF, QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPen

from napari_trusseg import colours
from napari_trusseg.document.scene import Scene
from napari_trusseg.gui.views.viewport import Viewport, whole_picture
from napari_trusseg.measure.size import length_mm
from napari_trusseg.numerics.arrays import Array, IndexPoints
from napari_trusseg.results.cuts import scale_bar_mm
from napari_trusseg.results.sections import DOUBTFUL_MM, SURE_MM
from napari_trusseg.results.structures import Tube

_LINE = 1.6  # pixels of the screen
_PIN_RADIUS = 3.5
_NEAR_PIN_PIXELS = 14  # a pin on another slice shows as a ring within this distance
_CROSSHAIR_GAP = 14
_RING = 22
_INSET = 6  # of the lettering from the edge
_DOUBT_SHADES = 5
_DASH = 3  # lines of a reference that are drawn, and then left out
_INK = "#e6e6e6"
_CROSSHAIR = "#7056b4e9"
_ALIGN = Qt.AlignmentFlag


@dataclass(frozen=True)
class Greys:
    """Maps a scan's values from `black` to `white` onto the screen, as its layer does."""

    black: float
    white: float
    gamma: float

    def image(self, picture: Array) -> QImage:
        """Convert a picture."""
        if picture.dtype == np.uint8:
            levels = self._levels(np.arange(256)).take(picture)
        else:
            levels = self._levels(picture)
        levels = np.ascontiguousarray(levels)
        rows, columns = levels.shape
        return QImage(levels.data, columns, rows, columns, QImage.Format.Format_Grayscale8).copy()

    def _levels(self, values: Array) -> Array:
        shares = (values.astype(np.float32) - self.black) / (self.white - self.black or 1)
        return (255 * shares.clip(0, 1) ** self.gamma + 0.5).astype(np.uint8)


class SlicePainter:
    """Paints on one `viewport`. Each method adds one kind of thing."""

    def __init__(self, painter: QPainter, viewport: Viewport, scene: Scene) -> None:
        self._painter = painter
        self._viewport = viewport
        self._scene = scene
        painter.setClipRect(viewport.rect)
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )

    def scan(self, image: QImage) -> None:
        """Paint the slice's picture."""
        first, last = self._viewport.place(whole_picture(self._viewport.cut))
        self._painter.drawImage(QRectF(QPointF(*first), QPointF(*last)), image)

    def outlines(self, hidden: Collection[str]) -> None:
        """Paint every structure but the `hidden` ones, and the gland on top."""
        scene, cut, index = self._scene, self._viewport.cut, self._viewport.index
        for each in scene.outlined:
            if each.name not in hidden:
                lines = each.lines(cut, index)
                if each.is_reference:
                    lines = lines[np.arange(len(lines)) // _DASH % 2 == 0]
                self._lines(lines, each.colour)
        if scene.sections and scene.details.gland_name not in hidden:
            lines, uncertainty = scene.sections.lines(cut, index)
            last = _DOUBT_SHADES - 1
            shades = np.rint(np.interp(uncertainty, (SURE_MM, DOUBTFUL_MM), (0, last)))
            for shade in np.unique(shades):
                self._lines(lines[shades == shade], _doubt_colour(shade / last))

    def handles(self, target: str | None) -> None:
        """Paint the pins, and the points of a tube that is being placed."""
        scene = self._scene
        if scene.result:
            self._points(scene.result.edits.pins, colours.PINS)
        structure = scene.state.structures.get(target or "")
        if isinstance(structure, Tube):
            self._points(
                np.reshape(structure.points, (-1, scene.scan.pixels.ndim)), colours.CALIPERS
            )

    def calipers(self, calipers: Mapping[str, IndexPoints]) -> None:
        """Paint some calipers, each with its length."""
        for name, ends in calipers.items():
            self._lines(ends[None], colours.CALIPERS, width=1)
            self._points(ends, colours.CALIPERS)
            start, end = self._viewport.to_screen(ends)
            mm = length_mm(ends, self._scene.scan)
            label = f"{name} {mm:.1f} mm" if mm else name
            place = start + (end - start) / 8 + (_INSET, -_INSET)
            self._text(QRectF(*place, 0, 0), label, _ALIGN.AlignBottom)

    def box(self, corners: IndexPoints) -> None:
        """Paint the rectangle between two corners."""
        first, last = self._viewport.to_screen(corners)
        self._painter.setPen(QPen(QColor(colours.GUIDES), 1, Qt.PenStyle.DashLine))
        self._painter.setBrush(Qt.BrushStyle.NoBrush)
        self._painter.drawRect(QRectF(QPointF(*first), QPointF(*last)))

    def ring(self, point: IndexPoints) -> None:
        """Paint a ring round a place to look at."""
        self._painter.setPen(QPen(QColor(colours.CALIPERS), 2))
        self._painter.setBrush(Qt.BrushStyle.NoBrush)
        self._painter.drawEllipse(QPointF(*self._viewport.to_screen(point)), _RING, _RING)

    def stroke(self, points: IndexPoints, with_points: bool) -> None:
        """Paint a line that the user is drawing."""
        self._lines(np.stack([points[:-1], points[1:]], axis=1), colours.CALIPERS)
        if with_points:
            self._points(points, colours.CALIPERS)

    def crosshair(self, cursor: IndexPoints) -> None:
        """Paint where the other two planes cut this one, with a gap where they meet."""
        x, y = self._viewport.to_screen(cursor)
        rect, gap = self._viewport.rect, _CROSSHAIR_GAP
        self._painter.setPen(QPen(QColor(_CROSSHAIR), 1))
        self._painter.drawLines(
            [
                QLineF(rect.left(), y, x - gap, y),
                QLineF(x + gap, y, rect.right(), y),
                QLineF(x, rect.top(), x, y - gap),
                QLineF(x, y + gap, x, rect.bottom()),
            ]
        )

    def orientation(self, title: str) -> None:
        """Write a title, what lies at each side, and a scale bar."""
        cut, rect = self._viewport.cut, self._inner
        room = int(rect.width() / 2) - 4 * _INSET
        title = self._painter.fontMetrics().elidedText(title, Qt.TextElideMode.ElideRight, room)
        self._text(rect, title, _ALIGN.AlignTop | _ALIGN.AlignLeft)
        sides = (
            _ALIGN.AlignTop | _ALIGN.AlignHCenter,
            _ALIGN.AlignBottom | _ALIGN.AlignHCenter,
            _ALIGN.AlignLeft | _ALIGN.AlignVCenter,
            _ALIGN.AlignRight | _ALIGN.AlignVCenter,
        )
        for label, side in zip(cut.labels, sides, strict=True):
            self._text(rect, label, side, colours.GLAND if label.endswith("?") else _INK)
        if not cut.is_in_mm:
            self._text(rect, "no scale", _ALIGN.AlignBottom | _ALIGN.AlignLeft, colours.GLAND)
            return
        mm = scale_bar_mm(rect.width() / self._viewport.zoom)
        self._painter.setPen(QPen(QColor(_INK), 2, Qt.PenStyle.SolidLine, Qt.PenCapStyle.FlatCap))
        end = rect.left() + mm * self._viewport.zoom
        self._painter.drawLine(QLineF(rect.left(), rect.bottom(), end, rect.bottom()))
        self._text(rect.adjusted(0, 0, 0, -3), f"{mm} mm", _ALIGN.AlignBottom | _ALIGN.AlignLeft)

    def place(self, target: str | None) -> None:
        """Write which slice this is, and whether the gland or the `target` is fixed on it."""
        cut, index = self._viewport.cut, self._viewport.index
        words = self._scene.place_in_words(cut, index)
        self._text(self._inner, words, _ALIGN.AlignBottom | _ALIGN.AlignRight)
        fixed = self._scene.fixed_slices(target)
        if any((each.axis, each.index) == (cut.axis, index) for each in fixed):
            mark = "✓ accepted" if target is None else "✓ drawn"
            self._text(self._inner, mark, _ALIGN.AlignTop | _ALIGN.AlignRight, colours.ACCEPTED)

    def frame(self) -> None:
        """Mark this viewport as the one in hand."""
        self._painter.setPen(QPen(QColor(colours.CALIPERS), 2))
        self._painter.setBrush(Qt.BrushStyle.NoBrush)
        self._painter.drawRect(self._viewport.rect)

    @property
    def _inner(self) -> QRectF:
        return self._viewport.rect.adjusted(_INSET, _INSET, -_INSET, -_INSET)

    def _lines(self, lines: IndexPoints, colour: str | QColor, width: float = _LINE) -> None:
        if len(lines):
            self._painter.setPen(QPen(QColor(colour), width))
            ends = self._viewport.to_screen(lines).reshape(-1, 4).tolist()
            self._painter.drawLines([QLineF(*line) for line in ends])

    def _points(self, points: IndexPoints, colour: str) -> None:
        viewport, axis = self._viewport, self._viewport.cut.axis
        is_on_slice = viewport.holds(points)
        is_shown = is_on_slice
        if self._scene.scan.is_metric and axis is not None:
            assert self._scene.scan.spacing
            away_mm = np.abs(points[:, axis] - viewport.index) * self._scene.scan.spacing[axis]
            is_shown = is_on_slice | (away_mm * viewport.zoom < _NEAR_PIN_PIXELS)
        places = viewport.to_screen(points[is_shown])
        for place, is_solid in zip(places, is_on_slice[is_shown], strict=True):
            self._painter.setPen(QPen(QColor("black" if is_solid else colour), 1))
            self._painter.setBrush(QColor(colour) if is_solid else Qt.BrushStyle.NoBrush)
            self._painter.drawEllipse(QPointF(*place), _PIN_RADIUS, _PIN_RADIUS)

    def _text(self, rect: QRectF, text: str, align: Qt.AlignmentFlag, colour: str = _INK) -> None:
        """Write on a dark ground, so that it can be read over any tissue."""
        if text:
            place = self._painter.boundingRect(rect, align, text)
            self._painter.fillRect(place.adjusted(-2, 0, 2, 0), QColor(0, 0, 0, 130))
            self._painter.setPen(QColor(colour))
            self._painter.drawText(place, _ALIGN.AlignCenter, text)


def _doubt_colour(share: float) -> QColor:
    sure, doubtful = (np.array(QColor(each).getRgb()) for each in (colours.CONTOUR, colours.DOUBT))
    return QColor(*np.rint(sure + share * (doubtful - sure)).astype(int).tolist())
