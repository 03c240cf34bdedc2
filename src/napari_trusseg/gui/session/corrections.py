"""Keeps one image's document and its layers in step, both ways."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
from napari.components import Dims
from napari.layers import Layer, Shapes
from scipy import ndimage

from napari_trusseg.data.edits import Edits
from napari_trusseg.data.geometry import Kind
from napari_trusseg.document.scan_document import ScanDocument
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.images.scans import convert, scan_of
from napari_trusseg.gui.layers.board import Board
from napari_trusseg.gui.layers.drawings import CONTOUR, MASK, PINS, UNCERTAINTY
from napari_trusseg.gui.layers.outlines import enclosed_by, labels_on
from napari_trusseg.gui.layers.result_drawings import (
    draw_box,
    draw_contour,
    draw_mask,
    draw_pins,
    draw_surface,
    draw_uncertainty,
)
from napari_trusseg.gui.layers.structures import (
    keep_labels_as_structures,
    structure_layer,
    structures_on,
)
from napari_trusseg.models.model import Model
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.result import Result
from napari_trusseg.results.verdict import Status
from napari_trusseg.shapes.regions import largest_region

Tell = Callable[[str, bool], object]
"""Takes a message for the user, and whether it is a warning."""

_GLAND = 1  # in the mask layer; higher labels mark other things


class Corrections:
    """Each command reads the user's strokes into the document, changes it, and draws it again."""

    def __init__(self, board: Board, dims: Dims, document: ScanDocument, tell: Tell) -> None:
        self.board = board
        self._dims = dims
        self._document = document
        self._tell = tell
        self._is_drawing_pins = False
        self._gland_in: dict[str, Mask] = {}
        """What the mask and the contour each showed, when that layer was last drawn or read."""
        self._was_moved: set[str] = set()
        dims.events.order.connect(self._follow_slicing)

    @property
    def document(self) -> ScanDocument:
        """The document, with the image as it is now and any strokes that were just made."""
        self._document.scan = scan_of(self.board.image)
        if self._document.has_result:
            self._read_strokes()
        return self._document

    @property
    def result(self) -> Result:
        """The document's result."""
        return self.document.result

    @property
    def findings(self) -> Findings:
        """The document's findings, with the structures as they are drawn now."""
        document = self.document
        document.structures = structures_on(self.board)
        return document.findings

    @property
    def plane(self) -> ScanPlane | None:
        """The document's plane. Asking reads nothing from the layers."""
        return self._document.plane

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

    def show_all(self) -> None:
        """Draw a document that came with a result and structures of its own."""
        self._draw()
        result = self._document.last_result
        if (box := result.provenance.box) and len(box[0]) == result.mask.ndim:
            self.board.show(draw_box(np.array(box), result.scan))
        for name, mask in self._document.structures.items():
            structure_layer(self.board, name, mask)

    def take(self, result: Result, model: Model | None = None) -> Result:
        """Show the result of a new run with all the present edits, and return it."""
        self.document.take(result, model)
        self._draw()
        return self._document.last_result

    def drop(self) -> None:
        """Let go of the result. The edits wait for the next, and other labels get a layer each."""
        self.document.drop()
        keep_labels_as_structures(self.board)

    def change(self, change: Callable[[Edits], Edits]) -> None:
        """Refit with changed edits, as one step to undo."""
        self.document.change(change)
        self._draw()

    def step(self, way: int) -> None:
        """Undo or redo."""
        self.document.step(way)
        self._draw()

    def preview(self, pins: IndexPoints) -> None:
        """Show only the outline that `pins` would give, during a drag."""
        result = self._document.preview(replace(self._document.edits, pins=pins))
        self.board.show(draw_uncertainty(result, self.axis))
        self.show_pins(pins)

    def show_pins(self, pins: IndexPoints | None = None, create: bool = False) -> Layer | None:
        """Update the layer of pins, if there is one or is to be one."""
        if pins is None:
            pins = self._document.edits.pins
        old = self.board.layer(PINS)
        if old is None and not (create or len(pins)):
            return None
        self.board.accept(PINS)
        self._is_drawing_pins = True
        try:
            layer = self.board.show(draw_pins(pins, self._document.last_result.scan))
        finally:
            self._is_drawing_pins = False
        if layer is not None and layer is not old:
            layer.events.data.connect(self._read_pins)
        return layer

    def _draw(self) -> None:
        result = self._document.last_result
        self._draw_mask()
        self._draw_contour()
        if surface := draw_surface(result):
            self.board.show(surface)
        self.board.show(draw_uncertainty(result, self.axis))
        self.show_pins(result.edits.pins)
        self._tell_result()

    def _tell_result(self) -> None:
        with suppress(TrussegError):  # one that no longer fits the scan has no measures to show
            result = self._document.result
            self._tell(f"Result: {result}", result.status is not Status.OK)

    def _draw_contour(self) -> None:
        result = self._document.last_result
        if (contour := self.board.show(draw_contour(result))) is not None:
            is_polygon = isinstance(contour, Shapes)
            shown = enclosed_by(contour, self.board.image) if is_polygon else result.mask
            self._gland_in[CONTOUR] = shown

    def _draw_mask(self) -> None:
        result = self._document.last_result
        drawing = draw_mask(result)
        others = self._other_labels()
        if others is not None and others.shape == result.mask.shape:
            np.copyto(drawing.data, others, where=others > _GLAND, casting="unsafe")
        elif others is not None:
            self.board.set_aside(MASK)
        self.board.show(drawing)
        self._gland_in[MASK] = result.mask

    def _other_labels(self) -> Array | None:
        """Return the mask layer's values if it has any but the gland's, and is in its place."""
        layer = self.board.layer(MASK)
        if layer is None or self.board.is_moved(MASK) or layer.data.max() <= _GLAND:
            return None
        return np.asarray(layer.data)

    def _read_strokes(self) -> None:
        """Record changes to the mask and the contour as painting, and let each follow the other."""
        mask_before = self._document.last_result.mask
        is_painted = self._read_mask()
        is_reshaped = self._read_contour(mask_before)
        if is_reshaped:
            self._draw_mask()
        if is_painted:
            self._draw_contour()
        if is_painted or is_reshaped:
            self._tell_result()

    def _read_mask(self) -> bool:
        """Record strokes on the mask, or a move of its layer. Other labels leave the gland be."""
        if (layer := self._changed_layer(MASK)) is None:
            return False
        labels = labels_on(layer, self.board.image)
        before = self._gland_in[MASK]
        return self._record(MASK, before, (labels == _GLAND) | (before & (labels > _GLAND)))

    def _read_contour(self, mask: Mask) -> bool:
        """Record a reshaped contour of `mask`. One that was erased says nothing of the gland."""
        if (layer := self._changed_layer(CONTOUR)) is None:
            return False
        before = self._gland_in[CONTOUR]
        after = enclosed_by(layer, self.board.image)
        if np.array_equal(before, after) or not after.any():
            return False
        if isinstance(layer, Shapes) and mask.any():
            # A polygon only comes near a painted edge. It stands for all but islands and holes.
            body = ndimage.binary_fill_holes(largest_region(mask))
            before = body | (before & ~after)
        return self._record(CONTOUR, before, after)

    def _changed_layer(self, role: str) -> Layer | None:
        """Return a layer if the user has changed it, and the image still has the result's shape."""
        layer = self.board.layer(role)
        gland = self._gland_in.get(role)
        if layer is None or gland is None or gland.shape != self._document.scan.pixels.shape:
            return None
        is_changed = self.board.is_edited(role) or role in self._was_moved  # and may be back
        self._was_moved.discard(role)
        if self.board.is_moved(role):
            self._was_moved.add(role)
        return layer if is_changed else None

    def _record(self, role: str, before: Mask, after: Mask) -> bool:
        """Paint the document as a layer was painted, and tell whether that changed it."""
        result = self._document.last_result
        self._document.paint(before, after)
        self._gland_in[role] = after
        self.board.accept(role)
        return self._document.last_result is not result

    def _read_pins(self, event: object) -> None:
        """Follow napari's own tools, and scripts, on the layer of pins."""
        layer = self.board.layer(PINS)
        is_under_way = str(getattr(event, "action", "")) in ("adding", "changing", "removing")
        if self._is_drawing_pins or layer is None or is_under_way:
            return
        pins = convert(layer.data, layer, self.board.image)
        try:
            if not np.array_equal(pins.ravel(), self._document.edits.pins.ravel()):
                self.change(lambda edits: replace(edits, pins=pins))
        except TrussegError as error:
            self._tell(str(error), True)
            if self._document.has_result:
                self.show_pins()

    def _follow_slicing(self, _: object) -> None:
        if not self._document.has_result or self.board.layer(UNCERTAINTY) is None:
            return
        result = self._document.last_result
        if result.scan.kind is Kind.VOLUME:
            self.board.show(draw_uncertainty(result, self.axis))
