"""Keeps one document and its result's layers in step, both ways."""

import re
from collections.abc import Callable
from enum import StrEnum

import numpy as np
from napari.components import Dims
from napari.layers import Layer
from scipy import ndimage

from napari_trusseg.data.geometry import Kind
from napari_trusseg.document import changes
from napari_trusseg.document.scan_document import ScanDocument
from napari_trusseg.document.scene import Scene
from napari_trusseg.gui.images.scans import convert
from napari_trusseg.gui.layers import result_drawings
from napari_trusseg.gui.layers.board import Board
from napari_trusseg.gui.layers.drawings import CONTOUR, EXTRA, MASK, PINS, SURFACE, Drawing
from napari_trusseg.gui.layers.outlines import enclosed_by, labels_on
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask
from napari_trusseg.results.structures import Structure
from napari_trusseg.shapes.regions import largest_region

_GLAND = 1  # in the mask layer
_LABEL = re.compile(r"Label ([2-9]|[1-9]\d|1\d\d)")  # a structure that is a higher label in it


class Extra(StrEnum):
    """The layers that a result gets only when the user asks."""

    UNCERTAINTY = "Uncertainty"
    CALIPERS = "Calipers"
    STRUCTURES = "Structures and margin"


class ResultLayers:
    """Draws the `mask`, the `contour` and the `pins`, and reads the user's changes to them.

    `use_pins` is given the pins whenever napari's own tools, or a script, change those.
    """

    def __init__(self, board: Board, dims: Dims, use_pins: Callable[[IndexPoints], object]) -> None:
        self._board = board
        self._dims = dims
        self._use_pins = use_pins
        self._is_drawing_pins = False
        self._gland_in: dict[str, Mask] = {}
        """What the mask and the contour each showed, when that layer was last drawn or read."""
        self._labels: dict[int, Mask] = {}
        """The same for the mask's higher labels."""
        self._was_moved: set[str] = set()
        self._last_finished: object = None

    def draw(self, document: ScanDocument) -> None:
        """Draw all that the user can edit, which must never be out of date."""
        self._draw_mask(document)
        self._draw_polygon(document)
        self.draw_pins(document)

    def finish(self, scene: Scene, extras: set[Extra]) -> None:
        """Draw the layers that are only looked at. They can wait until the canvas shows."""
        board, dims, result = self._board, self._dims, scene.result
        wanted = (scene, dims.order, dims.ndisplay, frozenset(extras))
        if result is None or board.layer(MASK) is None or wanted == self._last_finished:
            return
        self._last_finished = wanted
        drawings: list[Drawing | None] = []
        if result.scan.kind is not Kind.FRAME:
            extra_axes = dims.ndim - 3
            axis = next(axis - extra_axes for axis in dims.order if axis >= extra_axes)
            drawings.append(result_drawings.draw_lines(CONTOUR, scene, axis))
        elif Extra.UNCERTAINTY in extras:
            drawings.append(result_drawings.draw_lines(f"{EXTRA}uncertainty", scene, axis=None))
        if dims.ndisplay == 3:
            drawings.append(result_drawings.draw_surface(result))
        if Extra.CALIPERS in extras:
            drawings.append(result_drawings.draw_calipers(result))
        if Extra.STRUCTURES in extras:
            drawings += map(result_drawings.draw_outlined, scene.outlined)

        by_role = {drawing.role: drawing for drawing in drawings if drawing}
        for role in board.roles:
            if role not in by_role and (role.startswith(EXTRA) or role == SURFACE):
                board.clear(role)
        for drawing in by_role.values():
            board.show(drawing)

    def draw_pins(self, document: ScanDocument) -> None:
        """Update the layer of pins, which is made when there is a first one."""
        result = document.last_result
        old = self._board.layer(PINS)
        if old is None and len(result.edits.pins) == 0:
            return
        self._board.accept(PINS)
        self._is_drawing_pins = True
        try:
            layer = self._board.show(result_drawings.draw_pins(result.edits.pins, result.scan))
        finally:
            self._is_drawing_pins = False
        if layer is not None and layer is not old:
            layer.events.data.connect(self._read_pins)

    def read(self, document: ScanDocument) -> bool:
        """Record strokes on the mask and the contour, and tell whether there were any."""
        before = document.state
        mask_before = document.last_result.mask
        is_painted = self._read_mask(document)
        if self._read_polygon(document, mask_before):
            self._draw_mask(document)
        if is_painted:
            self._draw_polygon(document)
        return document.state is not before

    def _draw_polygon(self, document: ScanDocument) -> None:
        result = document.last_result
        if result.scan.kind is Kind.FRAME:
            contour = self._board.show(result_drawings.draw_polygon(result))
            if contour is not None:
                self._gland_in[CONTOUR] = enclosed_by(contour, self._board.image)

    def _draw_mask(self, document: ScanDocument) -> None:
        result = document.last_result
        drawing = result_drawings.draw_mask(result)
        self._labels = {
            int(match[1]): structure.mask_on(result)
            for name, structure in document.state.structures.items()
            if (match := _LABEL.fullmatch(name))
        }
        for label, mask in self._labels.items():
            drawing.data[mask] = label
        self._board.show(drawing)
        self._gland_in[MASK] = result.mask

    def _read_mask(self, document: ScanDocument) -> bool:
        """Record strokes on the mask, or a move of its layer. Other labels leave the gland be."""
        if (layer := self._changed_layer(MASK, document)) is None:
            return False
        labels = labels_on(layer, self._board.image)
        self._read_labels(labels, document)
        before = self._gland_in[MASK]
        after = (labels == _GLAND) | (before & (labels > _GLAND))
        return self._record(MASK, before, after, document)

    def _read_labels(self, labels: Array, document: ScanDocument) -> None:
        state = document.state
        for label in {*self._labels, *np.unique(labels[labels > _GLAND]).tolist()}:
            painted = labels == label
            if not np.array_equal(painted, self._labels.get(label, False)):
                name = f"Label {label}"
                earlier = state.structures.get(name, Structure())
                structure = Structure(mask=painted, colour=earlier.colour)
                state = changes.with_structure(state, name, structure)
                self._labels[label] = painted
        if state is not document.state:
            document.history.record(state)

    def _read_polygon(self, document: ScanDocument, mask: Mask) -> bool:
        """Record a reshaped contour of `mask`. One that was erased says nothing of the gland."""
        if (layer := self._changed_layer(CONTOUR, document)) is None:
            return False
        before = self._gland_in[CONTOUR]
        after = enclosed_by(layer, self._board.image)
        if np.array_equal(before, after) or not after.any():
            return False
        if mask.any():
            # A polygon only comes near a painted edge. It stands for all but islands and holes.
            body = ndimage.binary_fill_holes(largest_region(mask))
            before = body | (before & ~after)
        return self._record(CONTOUR, before, after, document)

    def _changed_layer(self, role: str, document: ScanDocument) -> Layer | None:
        """Return a layer if the user has changed it, and the image still has the result's shape."""
        layer = self._board.layer(role)
        gland = self._gland_in.get(role)
        if layer is None or gland is None or gland.shape != document.scan.pixels.shape:
            return None
        is_changed = self._board.is_edited(role) or role in self._was_moved  # and may be back
        self._was_moved.discard(role)
        if self._board.is_moved(role):
            self._was_moved.add(role)
        return layer if is_changed else None

    def _record(self, role: str, before: Mask, after: Mask, document: ScanDocument) -> bool:
        """Paint the document as a layer was painted, and tell whether that changed it."""
        result = document.last_result
        document.paint(before, after)
        self._gland_in[role] = after
        self._board.accept(role)
        return document.last_result is not result

    def _read_pins(self, event: object) -> None:
        layer = self._board.layer(PINS)
        is_under_way = str(getattr(event, "action", "")) in ("adding", "changing", "removing")
        if not (self._is_drawing_pins or layer is None or is_under_way):
            self._use_pins(convert(layer.data, layer, self._board.image))
