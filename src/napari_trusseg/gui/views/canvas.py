"""What every view has: slices of one scan, and the mouse and the keys on them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, Qt
from qtpy.QtGui import QImage, QPainter
from qtpy.QtWidgets import QSizePolicy, QWidget

from napari_trusseg.gui.session.corrections import Corrections
from napari_trusseg.gui.session.desk import Tool
from napari_trusseg.gui.session.session import Session
from napari_trusseg.gui.views.painting import Greys, SlicePainter
from napari_trusseg.gui.views.tools import HANDS, Pointer
from napari_trusseg.gui.views.viewport import Viewport
from napari_trusseg.numerics.arrays import IndexPoints

_STILL = 4  # pixels of the screen that a click may slip
_WHEEL_NOTCH = 120
_PIXELS_A_RANGE = 500  # of a drag that changes the grey window by its whole range
_BUTTON = Qt.MouseButton
_SLICE_KEYS = {Qt.Key.Key_Up: 1, Qt.Key.Key_Right: 1, Qt.Key.Key_Down: -1, Qt.Key.Key_Left: -1}


@dataclass(eq=False)
class _Press:
    """A mouse button that is down, since it was pressed `at` a place of a `viewport`."""

    button: Any
    at: QPointF
    last: QPointF
    viewport: Viewport
    was_dragged: bool = False


class Canvas(QWidget):
    """Shows some `work`. A subclass lays out the viewports, and adds its lettering."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.work: Corrections | None = None
        self._hand = HANDS[session.desk.tool](session.desk)
        self._press: _Press | None = None
        self._wheel = 0
        self._images: dict[tuple[object, ...], QImage] = {}
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.WheelFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        session.desk.tool_taken.connect(self._take_tool)

    def viewports(self) -> list[Viewport]:
        """Lay out the slices of the work, which there must be."""
        raise NotImplementedError

    def letter(self, painter: SlicePainter, viewport: Viewport) -> None:
        """Add what this view shows besides the outlines."""
        raise NotImplementedError

    def calipers_on(self, viewport: Viewport) -> dict[str, IndexPoints]:
        """Return the calipers that show on a slice."""
        assert self.work
        result = self.work.scene.result
        if not (result and self.session.desk.shows_calipers):
            return {}
        return {name: ends for name, ends in result.calipers.items() if viewport.holds(ends).all()}

    def zoom(self, factor: float, position: QPointF) -> None:
        """Zoom about a point, if this view can."""

    def pan(self, offset: QPointF) -> None:
        """Move the picture, if this view can."""

    def double_click(self, viewport: Viewport) -> None:
        """Answer a double click that the tool had no use for."""

    def show_work(self, work: Corrections | None) -> None:
        """Turn to some work, or show the same again."""
        if work is not self.work:
            self.work = work
            self._images.clear()
            self._take_tool()
        self.update()

    def step(self, slices: int) -> None:
        """Go some slices on."""
        if self.work and (axis := self.viewports()[0].cut.axis) is not None:
            cursor = self.work.cursor
            self.work.move_to(np.rint(cursor) + slices * (np.arange(len(cursor)) == axis))

    def paintEvent(self, event: Any) -> None:  # noqa: N802
        """Paint each slice."""
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            if self.work is None:
                return
            work = self.work
            images: dict[tuple[object, ...], QImage] = {}
            layer = work.board.image
            black, white = layer.contrast_limits
            greys = Greys(black, white, layer.gamma)
            for viewport in self.viewports():
                cut, scan = viewport.cut, work.scene.scan
                key = scan, cut.steps.tobytes(), viewport.index, greys
                known = self._images.get(key)
                images[key] = known or greys.image(cut.picture(scan.pixels, viewport.index))
                on_slice = SlicePainter(painter, viewport, work.scene)
                on_slice.scan(images[key])
                on_slice.outlines(work.hidden)
                self.letter(on_slice, viewport)
                on_slice.calipers(self.calipers_on(viewport))
                on_slice.handles(work.target)
                self._hand.paint(on_slice, viewport)
            self._images = images

    def mousePressEvent(self, event: Any) -> None:  # noqa: N802
        """Start a gesture of the tool, a pan or a change of the grey window."""
        position = event.position()
        viewport = self._viewport_at(position)
        if self.work is None or viewport is None or self._press:
            return
        self.session.select(self.work.board)
        button = event.button()
        if button == _BUTTON.LeftButton and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            button = _BUTTON.MiddleButton  # which a touchpad lacks
        self._press = _Press(button, position, position, viewport)
        if button == _BUTTON.LeftButton and not self._use(self._hand.press, position):
            self._press = None

    def mouseMoveEvent(self, event: Any) -> None:  # noqa: N802
        """Follow a drag. With Shift alone, the crosshair follows the pointer."""
        position, press = event.position(), self._press
        if press is None:
            is_following = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            if self.work and is_following and (viewport := self._viewport_at(position)):
                self.work.move_to(np.rint(viewport.to_scan(position)))
            return
        press.was_dragged |= (position - press.at).manhattanLength() > _STILL
        if not press.was_dragged:
            return
        offset, press.last = position - press.last, position
        if press.button == _BUTTON.LeftButton:
            self._use(self._hand.drag, position)
        elif press.button == _BUTTON.RightButton:
            self._change_greys(offset)
        else:
            self.pan(offset)

    def mouseReleaseEvent(self, event: Any) -> None:  # noqa: N802
        """End the gesture."""
        position, press = event.position(), self._press
        if press is None or event.buttons() != _BUTTON.NoButton:
            return
        was_dragged = press.was_dragged or (position - press.at).manhattanLength() > _STILL
        try:
            if press.button == _BUTTON.LeftButton:
                self._use(lambda pointer: self._hand.release(pointer, was_dragged), position)
            elif press.button == _BUTTON.RightButton and not was_dragged:
                self._use(self._hand.right_click, position)
        finally:
            self._press = None

    def mouseDoubleClickEvent(self, event: Any) -> None:  # noqa: N802
        """Finish a drawing. With a tool that has none, the view answers."""
        viewport = self._viewport_at(event.position())
        tool = self.session.desk.tool
        if event.button() != _BUTTON.LeftButton or viewport is None:
            return
        if tool is Tool.LOOK:
            self.double_click(viewport)
        else:
            self._finish()

    def wheelEvent(self, event: Any) -> None:  # noqa: N802
        """Change the slice, or with Ctrl or on a single frame zoom."""
        if self.work is None or self._press:
            return
        turn = event.angleDelta().y()
        has_slices = self.viewports()[0].cut.axis is not None
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier or not has_slices:
            self.zoom(1.2 ** (turn / _WHEEL_NOTCH), event.position())
            return
        self._wheel += turn  # a touchpad turns by less than a notch
        notches = int(self._wheel / _WHEEL_NOTCH)
        self._wheel -= notches * _WHEEL_NOTCH
        self.step(notches)

    def keyPressEvent(self, event: Any) -> None:  # noqa: N802
        """Step with the arrows, and finish a drawing with Enter."""
        if event.key() in _SLICE_KEYS:
            self.step(_SLICE_KEYS[event.key()])
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._finish()
        else:
            event.ignore()

    def _finish(self) -> None:
        self.session.attempt(self._hand.finish)
        self.update()

    def _take_tool(self) -> None:
        desk = self.session.desk
        if self._press and self.work:
            self.work.cancel_preview()
        self._hand = HANDS[desk.tool](desk)
        self._press = None
        is_looking = desk.tool is Tool.LOOK
        self.setCursor(Qt.CursorShape.ArrowCursor if is_looking else Qt.CursorShape.CrossCursor)
        self.update()

    def _viewport_at(self, position: QPointF) -> Viewport | None:
        viewports = self.viewports() if self.work else []
        return next((each for each in viewports if each.rect.contains(position)), None)

    def _use(self, action: Callable[[Pointer], object], position: QPointF) -> bool:
        assert self.work
        assert self._press
        viewport = self._press.viewport
        point = viewport.to_scan(position)
        pointer = Pointer(self.work, viewport, point, self.calipers_on(viewport))
        is_done = self.session.attempt(lambda: action(pointer))
        self.update()
        return is_done

    def _change_greys(self, offset: QPointF) -> None:
        """Brighten with a drag upwards, and add contrast with one to the right."""
        assert self.work
        layer = self.work.board.image
        black, white = layer.contrast_limits
        width = (white - black) * np.exp(-offset.x() / _PIXELS_A_RANGE)
        middle = (black + white) / 2 + width * offset.y() / _PIXELS_A_RANGE
        layer.contrast_limits = middle - width / 2, middle + width / 2
