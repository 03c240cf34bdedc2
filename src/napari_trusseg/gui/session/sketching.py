"""Gives the user a layer to draw a training outline on."""

import numpy as np
from napari.layers import Layer, Points

from napari_trusseg import colours
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.images.scans import scan_of
from napari_trusseg.gui.layers.board import Board
from napari_trusseg.gui.layers.drawings import LISTED, Drawing, line_width, polygons, regions
from napari_trusseg.gui.layers.outlines import polygons_in
from napari_trusseg.gui.session.session import Session

POLYGON = "drawn polygon"
POINTS = "drawn points"
PAINT = "painted outline"
SPLINE = "spline"
OUTLINE_ROLES = (None, POLYGON, POINTS, PAINT, SPLINE, LISTED)  # None is the user's own layer
_MODES = {POLYGON: "add_polygon", POINTS: "add", PAINT: "paint"}


def start_sketch(session: Session, role: str) -> Layer:
    """Select the selected image's layer for one way of drawing, with its tool in hand."""
    board = session.board()
    scan = scan_of(board.image)
    layer = board.layer(role)
    if layer is None:
        if role == POINTS:  # made now, as adding a layer would take the tool from the user's hand
            board.show(polygons(SPLINE, [], colours.TRUTH, scan))
        layer = board.show(_empty(role, scan))
        assert layer is not None
        if role == PAINT:
            layer.brush_size = round(6 * line_width(scan))
        if role == POINTS:
            layer.events.data.connect(lambda _: _preview_spline(board, layer, scan))
    layer.visible = True
    session.layers.selection.active = layer
    layer.mode = _MODES[role]
    return layer


def _empty(role: str, scan: Scan) -> Drawing:
    if role == POLYGON:
        return polygons(role, [], colours.TRUTH, scan)
    if role == POINTS:
        options = {"size": 4 * line_width(scan), "face_color": colours.TRUTH}
        return Drawing(role, "points", np.empty((0, scan.pixels.ndim)), options)
    return regions(role, np.zeros(scan.pixels.shape), [colours.TRUTH], 0.4)


def _preview_spline(board: Board, points: Points, scan: Scan) -> None:
    try:
        splines = polygons_in(points, board.image)
    except TrussegError:  # too few points so far
        if scan.kind is not Kind.FRAME and len(points.data):
            return  # the other slices' splines stay
        splines = []
    board.show(polygons(SPLINE, splines, colours.TRUTH, scan))
