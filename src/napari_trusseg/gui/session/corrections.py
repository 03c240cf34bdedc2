"""One image's result, with the history of the user's edits, kept in step with its layers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from napari.components import Dims
from napari.layers import Layer

from napari_trusseg.data.edits import Edits
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.images.scans import checksum_of, convert, scan_of
from napari_trusseg.gui.layers.board import Board
from napari_trusseg.gui.layers.drawings import MASK, PINS, UNCERTAINTY
from napari_trusseg.gui.layers.result_drawings import draw_pins, draw_result, draw_uncertainty
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.results.result import Result


class Corrections:
    """Applies edits, and undoes them. Each outcome goes to ``tell(message, is_warning)``."""

    def __init__(self, board: Board, dims: Dims, tell: Callable[[str, bool], object]) -> None:
        self.board, self._dims, self._tell = board, dims, tell
        self._result: Result | None = None
        self._history, self._place = [Edits()], 0
        self._drawing = False
        self._edited: Scan | None = None
        self._checksum = 0
        dims.events.order.connect(self._follow_slicing)

    @property
    def result(self) -> Result:
        """The result with the present edits."""
        if self._result is None:
            raise TrussegError("There is no outline yet. Press Segment first.")
        return self._result

    @property
    def has_result(self) -> bool:
        """Whether there is an outline to correct."""
        return self._result is not None

    @property
    def edits(self) -> Edits:
        """The present edits."""
        return self._history[self._place]

    @property
    def axis(self) -> int:
        """The image's axis that the viewer slices across, if it is a stack."""
        extra = self._dims.ndim - self.board.image.ndim
        return next(axis - extra for axis in self._dims.order if axis >= extra)

    @property
    def position(self) -> int:
        """The slice that the viewer shows."""
        if self._dims.ndisplay == 3:
            raise TrussegError("The 3D view shows no slice. Go back to the 2D view.")
        return round(self.board.image.world_to_data(self._dims.point)[self.axis])

    def take(self, result: Result) -> Result:
        """Show the result of a new run with all the present edits, and return it.

        Edits of other pixels than the layer now holds are taken back, as a step to undo.
        """
        self._read_painting()
        if self._edited and not self._has_pixels_of(result.scan) and self.edits.are_made:
            self._record(result.edits)
        self._edited = None
        self._show(result := result.edited(_fitting(self.edits, result.scan)))
        return result

    def resume(self, result: Result) -> None:
        """Show a result that comes with edits of its own, as one step to undo."""
        if result.edits.are_made:
            self._record(result.edits)
        self._show(result)

    def drop(self) -> None:
        """Let go of the result. The edits wait for the next, and other labels get a layer."""
        self._read_painting()
        if (labels := self._labels()) is not None and labels.max() > 1:
            self.board.set_aside(MASK)
        elif labels is not None:
            self.board.accept(MASK)
        self._result = None

    def change(self, change: Callable[[Edits], Edits]) -> None:
        """Refit with changed edits, as one step to undo."""
        self._read_painting()
        self._show(result := self._refit(change(self.edits)))
        self._record(result.edits)

    def preview(self, pins: Array) -> None:
        """Show only the outline that `pins` would give, during a drag."""
        result = self._refit(replace(self.edits, pins=pins))
        self.board.show(draw_uncertainty(result, self.axis))
        self.show_pins(pins)

    def step(self, way: int) -> None:
        """Undo, for a `way` of -1, or redo, for +1."""
        self._read_painting()
        if not 0 <= self._place + way < len(self._history):
            raise TrussegError(f"There is nothing to {'redo' if way > 0 else 'undo'}.")
        self._show(self._refit(self._history[self._place + way]))
        self._place += way

    def current(self) -> Result:
        """Return the result, with any strokes that the user has just painted."""
        self._read_painting()
        return self.result

    def show_pins(self, pins: Array | None = None, create: bool = False) -> Layer | None:
        """Update the layer of pins, if there is one or is to be one."""
        pins, old = self.edits.pins if pins is None else pins, self.board.layer(PINS)
        if old is None and not (create or len(pins)):
            return None
        self.board.accept(PINS)
        self._drawing = True
        try:
            layer = self.board.show(draw_pins(pins, self.result.scan))
        finally:
            self._drawing = False
        if layer is not None and layer is not old:
            layer.events.data.connect(self._read_pins)
        return layer

    def require_same_geometry(self) -> None:
        """Refuse to go on with a result whose scan has other pixels or lengths by now."""
        before, now = self.result.scan, scan_of(self.board.image)
        if not self._has_pixels_of(now):
            raise TrussegError("The layer's pixels have changed. Press Segment again.")
        if (before.spacing, before.kind, before.doubts) != (now.spacing, now.kind, now.doubts):
            raise TrussegError("The scan's geometry has changed. Press Segment again.")

    def _has_pixels_of(self, scan: Scan) -> bool:
        """Tell whether the edits were made on these pixels. The same scan is compared only once."""
        if scan is self._edited:
            return True
        is_same = self._edited is not None and np.array_equal(scan.pixels, self._edited.pixels)
        if is_same and checksum_of(scan.pixels) == self._checksum:
            self._edited = scan
        return scan is self._edited

    def _refit(self, edits: Edits) -> Result:
        self.require_same_geometry()
        return self.result.edited(_fitting(edits, self.result.scan))

    def _record(self, edits: Edits) -> None:
        self._place += 1
        self._history[self._place :] = [edits]

    def _show(self, result: Result) -> None:
        if self._edited is None:
            self._edited, self._checksum = result.scan, checksum_of(result.scan.pixels)
        labels, self._result = self._labels(), result
        if labels is not None and labels.shape != result.mask.shape:
            labels = None
        for drawing in draw_result(result, self.axis):
            if drawing.role == MASK and labels is not None:
                np.copyto(drawing.data, labels, where=labels > 1, casting="unsafe")
                self.board.accept(MASK)
            self.board.show(drawing)
        self.show_pins(result.edits.pins)
        self._tell(f"Result: {result}", result.status != "ok")

    def _labels(self) -> Array | None:
        """Return the mask layer's values, if it still lies on the result's grid."""
        layer = self.board.layer(MASK)
        if layer is None or self._result is None or self.board.is_moved(MASK):
            return None
        return np.asarray(layer.data) if layer.data.shape == self._result.mask.shape else None

    def _read_painting(self) -> None:
        """Record strokes on the mask as an edit. Labels over 1 mark other things, and stay."""
        if (labels := self._labels()) is None:
            return
        before = self.result.mask
        if not np.array_equal(after := (labels == 1) | (before & (labels > 1)), before):
            self._record(edits := self.edits.with_painting(before, after))
            self._result = self.result.edited(edits)

    def _read_pins(self, event: object) -> None:
        """Follow napari's own tools, and scripts, on the layer of pins."""
        layer = self.board.layer(PINS)
        if self._drawing or layer is None or str(getattr(event, "action", "")).endswith("ing"):
            return
        pins = convert(layer.data, layer, self.board.image)
        try:
            if not np.array_equal(pins.ravel(), self.edits.pins.ravel()):
                self.change(lambda edits: replace(edits, pins=pins))
        except TrussegError as error:
            self._tell(str(error), True)
            if self.has_result:
                self.show_pins()

    def _follow_slicing(self, _: object) -> None:
        if (
            self._result
            and self._result.scan.kind is Kind.VOLUME
            and self.board.layer(UNCERTAINTY) is not None
        ):
            self.board.show(draw_uncertainty(self._result, self.axis))


def _fitting(edits: Edits, scan: Scan) -> Edits:
    """Leave out slices and ends, if a volume has since been called a cine loop."""
    return edits if scan.kind is Kind.VOLUME else replace(edits, slices=(), apex=None, base=None)
