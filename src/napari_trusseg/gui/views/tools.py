"""What each tool does with the mouse. A press of the left button starts a gesture."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from napari_trusseg.data.edits import Edits
from napari_trusseg.data.geometry import Kind
from napari_trusseg.document import changes
from napari_trusseg.document.history import State
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.session.corrections import Corrections
from napari_trusseg.gui.session.desk import Desk, Tool
from napari_trusseg.gui.views.painting import SlicePainter
from napari_trusseg.gui.views.viewport import Viewport
from napari_trusseg.numerics.arrays import IndexPoints
from napari_trusseg.results.structures import Tube
from napari_trusseg.shapes.contour import Contour

_GRIP = 9  # pixels of the screen

HINTS = {
    Tool.LOOK: "Click to move the crosshair. The wheel changes the slice, and with Ctrl it zooms.",
    Tool.PIN: "Click the true boundary in any view, or drag the outline. Right-click a pin to "
    "remove it.",
    Tool.DRAW: "Drag all the way round, or from the outline back to it. Or click round it, and "
    "double-click. Right-click to release a drawn slice.",
    Tool.BOX: "Drag a box round the gland, on its widest transverse slice. Right-click to remove "
    "the box.",
    Tool.TUBE: "Click along the urethra, which is quickest in the sagittal view. Right-click a "
    "point to remove it.",
    Tool.RULER: "Drag along something of known length, such as the depth scale.",
}


@dataclass(frozen=True, eq=False)
class Pointer:
    """The mouse, at a `point` of the scan of some `work`, with the `calipers` that show there."""

    work: Corrections
    viewport: Viewport
    point: IndexPoints
    calipers: Mapping[str, IndexPoints]

    def gripped(self, points: IndexPoints) -> int | None:
        """Return the nearest of `points` (n, ndim) on the pointer's slice, if it is in reach."""
        offsets = self.viewport.to_screen(points) - self.viewport.to_screen(self.point)
        distances = np.where(self.viewport.holds(points), np.hypot(*offsets.T), np.inf)
        return int(distances.argmin()) if distances.min(initial=np.inf) < _GRIP else None

    @property
    def slice(self) -> tuple[int, int] | None:
        """The axis and the index of its slice, unless the scan is a frame."""
        axis = self.viewport.cut.axis
        return None if axis is None else (axis, self.viewport.index)


class Hand:
    """A tool in use. This one does nothing, and each of the others overrides what it needs."""

    def __init__(self, desk: Desk) -> None:
        self.desk = desk

    def press(self, pointer: Pointer) -> None:
        """Start a gesture."""

    def drag(self, pointer: Pointer) -> None:
        """Follow the pointer, once it has left the place of the press."""

    def release(self, pointer: Pointer, was_dragged: bool) -> None:
        """End the gesture."""

    def right_click(self, pointer: Pointer) -> None:
        """Take away what lies under the pointer."""

    def finish(self) -> None:
        """Answer a double click or Enter."""

    def paint(self, painter: SlicePainter, viewport: Viewport) -> None:
        """Show the gesture under way."""


class _Look(Hand):
    """Moves the crosshair, or the end of a caliper."""

    _held: tuple[str, IndexPoints] | None = None
    """The name of a caliper, and its end that stays."""

    def press(self, pointer: Pointer) -> None:
        self._held = None
        for name, ends in pointer.calipers.items():
            if (end := pointer.gripped(ends)) is not None:
                self._held = name, ends[1 - end]
        if self._held is None:
            pointer.work.move_to(np.rint(pointer.point))

    def drag(self, pointer: Pointer) -> None:
        if self._held is None:
            pointer.work.move_to(np.rint(pointer.point))
        else:
            pointer.work.preview(self._with_caliper(pointer.work.last_document.edits, pointer))

    def release(self, pointer: Pointer, was_dragged: bool) -> None:
        if self._held and was_dragged:
            pointer.work.change(lambda edits: self._with_caliper(edits, pointer))

    def right_click(self, pointer: Pointer) -> None:
        moved = pointer.work.last_document.edits.calipers
        kept = {name: ends for name, ends in moved.items() if pointer.gripped(ends) is None}
        if len(kept) < len(moved):
            pointer.work.change(lambda edits: replace(edits, calipers=kept))

    def _with_caliper(self, edits: Edits, pointer: Pointer) -> Edits:
        assert self._held
        name, still = self._held
        ends = np.array(sorted([still, pointer.point], key=sum))
        return replace(edits, calipers={**edits.calipers, name: ends})


class _Pin(Hand):
    """Adds a pin or moves one. The outline follows the drag."""

    def press(self, pointer: Pointer) -> None:
        pins = pointer.work.result.edits.pins
        held = pointer.gripped(pins)
        self._others = pins if held is None else np.delete(pins, held, axis=0)

    def drag(self, pointer: Pointer) -> None:
        pointer.work.preview(self._with_pin(pointer.work.last_document.state, pointer).edits)

    def release(self, pointer: Pointer, was_dragged: bool) -> None:
        pointer.work.change_state(lambda state: self._with_pin(state, pointer))

    def right_click(self, pointer: Pointer) -> None:
        pins = pointer.work.result.edits.pins
        if (held := pointer.gripped(pins)) is not None:
            others = np.delete(pins, held, axis=0)
            pointer.work.change_state(lambda state: changes.with_pins(state, others))

    def _with_pin(self, state: State, pointer: Pointer) -> State:
        return changes.with_pins(state, np.vstack([self._others, pointer.point]), pointer.slice)


class _Draw(Hand):
    """Draws the gland or the chosen structure on one slice, freehand or through clicked points."""

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self._start: Pointer | None = None
        self._points: list[IndexPoints] = []
        self._is_clicked = False

    def press(self, pointer: Pointer) -> None:
        start = self._start
        if not (start and (start.work, start.slice) == (pointer.work, pointer.slice)):
            _ = pointer.work.result  # which says so if there is none to draw on
            self._start, self._points, self._is_clicked = pointer, [], False
        self._points.append(pointer.point)

    def drag(self, pointer: Pointer) -> None:
        if not self._is_clicked:
            self._points.append(pointer.point)

    def release(self, pointer: Pointer, was_dragged: bool) -> None:
        self._is_clicked = self._is_clicked or not was_dragged
        if not self._is_clicked:
            self._use(np.array([*self._points, pointer.point]))
        elif len(self._points) > 3 and pointer.gripped(self._points[0][None]) is not None:
            self._points.pop()
            self.finish()

    def right_click(self, pointer: Pointer) -> None:
        work, place = pointer.work, pointer.slice
        if self._start:
            self._start = None
        elif place and work.scene.scan.kind is Kind.VOLUME:
            work.change_state(lambda state: changes.released(state, work.target, *place))

    def finish(self) -> None:
        if self._start is None:
            return
        viewport = self._start.viewport
        cut = viewport.cut
        spline = Contour.through_points(cut.to_picture(np.array(self._points)) * cut.pixel)
        self._use(cut.to_scan(spline.vertices / cut.pixel, viewport.index))

    def paint(self, painter: SlicePainter, viewport: Viewport) -> None:
        start = self._start
        if start and start.viewport.cut.axis == viewport.cut.axis:
            points = np.array(self._points)
            if viewport.holds(points).all():
                painter.stroke(points, with_points=self._is_clicked)

    def _use(self, stroke: IndexPoints) -> None:
        assert self._start
        work, cut = self._start.work, self._start.viewport.cut
        self._start = None
        findings = work.findings
        work.change_state(lambda state: changes.drawn(state, findings, work.target, cut, stroke))


class _Tube(Hand):
    """Places the points of the chosen tube."""

    def press(self, pointer: Pointer) -> None:
        self._without_held = self._without(pointer)

    def release(self, pointer: Pointer, was_dragged: bool) -> None:
        self._use(pointer.work, self._without_held.through(pointer.point, pointer.work.result))

    def right_click(self, pointer: Pointer) -> None:
        tube = self._without(pointer)
        if tube is not self._tube(pointer.work):
            self._use(pointer.work, tube)

    def _without(self, pointer: Pointer) -> Tube:
        """Return the tube without any point that the pointer grips."""
        tube = self._tube(pointer.work)
        points = np.reshape(tube.points, (-1, len(pointer.point)))
        held = pointer.gripped(points)
        return tube if held is None else replace(tube, points=np.delete(points, held, axis=0))

    def _tube(self, work: Corrections) -> Tube:
        tube = work.document.state.structures.get(work.target or "")
        if not isinstance(tube, Tube):
            raise TrussegError("Press Urethra, or choose it in the list of structures.")
        return tube

    def _use(self, work: Corrections, tube: Tube) -> None:
        name = work.target
        assert name
        work.change_state(lambda state: changes.with_structure(state, name, tube))


class _Span(Hand):
    """A tool that is dragged from one point to another, and then put down."""

    _start: Pointer | None = None

    def press(self, pointer: Pointer) -> None:
        self._start = pointer
        self._ends = np.array([pointer.point, pointer.point])

    def drag(self, pointer: Pointer) -> None:
        self._ends[1] = pointer.point

    def release(self, pointer: Pointer, was_dragged: bool) -> None:
        self.drag(pointer)
        self._start = None
        if was_dragged:
            self.desk.take(Tool.LOOK)
            self._use(pointer)

    def paint(self, painter: SlicePainter, viewport: Viewport) -> None:
        if self._start and self._start.viewport.cut.axis == viewport.cut.axis:
            self._paint(painter)

    def _use(self, pointer: Pointer) -> None:
        raise NotImplementedError

    def _paint(self, painter: SlicePainter) -> None:
        raise NotImplementedError


class _Box(_Span):
    def right_click(self, pointer: Pointer) -> None:
        if pointer.work.document.box is not None:
            pointer.work.document.box = None
            self.desk.box_drawn.emit()

    def _use(self, pointer: Pointer) -> None:
        pointer.work.document.box = self._ends
        self.desk.box_drawn.emit()

    def _paint(self, painter: SlicePainter) -> None:
        painter.box(self._ends)


class _Ruler(_Span):
    def _use(self, pointer: Pointer) -> None:
        self.desk.line_drawn.emit(self._ends)

    def _paint(self, painter: SlicePainter) -> None:
        painter.stroke(self._ends, with_points=True)


HANDS: dict[Tool, type[Hand]] = {
    Tool.LOOK: _Look,
    Tool.PIN: _Pin,
    Tool.DRAW: _Draw,
    Tool.TUBE: _Tube,
    Tool.BOX: _Box,
    Tool.RULER: _Ruler,
}
