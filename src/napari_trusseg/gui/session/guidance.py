"""Reads the probe and the initial outline, where the user has moved them."""

import numpy as np
from napari.layers import Layer
from scipy import ndimage

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.images.scans import convert
from napari_trusseg.gui.layers.board import Board
from napari_trusseg.gui.layers.drawings import PROBE
from napari_trusseg.gui.layers.outlines import polygons_in
from napari_trusseg.methods.figures import INITIAL
from napari_trusseg.numerics.arrays import IndexPoints
from napari_trusseg.probe.geometry import Probe, side_facing


def moved_start(board: Board, scan: Scan) -> IndexPoints | None:
    """Return a frame's reshaped polygon, or the vertices of a volume's moved surface."""
    if (layer := _moved(board, scan, INITIAL)) is None:
        return None
    drawing = board.drawing(INITIAL)
    if drawing.vertices is None:
        return polygons_in(layer, board.image)[0]
    if not np.array_equal(layer.data, drawing.data):
        raise TrussegError(
            f"{layer.name}: A surface cannot start from painting. Undo it or run the pose "
            "again, and move the layer with the transform tool."
        )
    return convert(drawing.vertices, layer, board.image)


def moved_probe(board: Board, scan: Scan) -> Probe | None:
    """Return the probe of a frame's circle or line, or of a volume's point and its size."""
    if (layer := _moved(board, scan, PROBE)) is None:
        return None
    axis = board.drawing(PROBE).slice_axis
    is_linear = False
    if scan.kind is Kind.FRAME:
        (circle,) = polygons_in(layer, board.image)
        is_linear = len(circle) == 2
        centre = circle.mean(axis=0)
        radius = np.hypot(*((circle - centre) * scan.aspect).T).mean()
        picture = scan.pixels
    else:
        centre = np.delete(convert(layer.data[-1], layer, board.image), axis)
        radius = layer.size[-1] / 2
        picture = scan.pixels.take(scan.pixels.shape[axis] // 2, axis)
    towards_echo = ndimage.center_of_mass(picture.astype(float) - picture.min() + 1e-9) - centre
    side = side_facing(towards_echo)
    return Probe((centre[0], centre[1]), float(radius), side, axis, is_linear=is_linear)


def _moved(board: Board, scan: Scan, role: str) -> Layer | None:
    layer = board.layer(role)
    if layer is None or scan.kind is Kind.CINE:
        return None
    return layer if board.is_edited(role) and len(layer.data) else None
