"""Gives the user a layer to draw a training outline on."""

from collections.abc import Callable

import numpy as np
from napari.layers import Layer, Points, Shapes
from qtpy.QtCore import QTimer

from napari_trusseg import colours
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.images.scans import convert, scan_of
from napari_trusseg.gui.layers.board import Board
from napari_trusseg.gui.layers.drawings import BOX, LISTED, Drawing, line_width, polygons, regions
from napari_trusseg.gui.layers.outlines import polygons_in
from napari_trusseg.gui.layers.result_drawings import draw_box
from napari_trusseg.gui.session.session import Session
from napari_trusseg.numerics.arrays import Array

POLYGON = "drawn polygon"
POINTS = "drawn points"
PAINT = "painted outline"
SPLINE = "spline"
RULER = "ruler"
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


def start_line(session: Session, role: str, drawn: Callable[[Array], object]) -> None:
    """Let the user draw one line, and pass its ends (2, ndim) to `drawn` whenever they change."""
    board = session.board()
    is_new = board.layer(role) is None
    board.accept(role)
    layer = board.show(polygons(role, [], colours.CALIPERS, scan_of(board.image), "line"))
    assert isinstance(layer, Shapes)

    def follow(event: object) -> None:
        ends = line_in(board, role)
        if ends is not None and str(getattr(event, "action", "")) in ("added", "changed"):
            QTimer.singleShot(0, lambda: drawn(ends))  # once the mouse's event is over

    if is_new:
        layer.events.data.connect(follow)
    session.layers.selection.active = layer
    layer.mode = "add_line"


def start_box(session: Session, drawn: Callable[[], object]) -> None:
    """Let the user drag a box in place of any earlier one, and call `drawn` whenever it changes."""
    board = session.board()
    is_new = board.layer(BOX) is None
    board.accept(BOX)
    layer = board.show(draw_box(None, scan_of(board.image)))
    assert isinstance(layer, Shapes)

    def finish() -> None:
        layer.mode = "pan_zoom"
        drawn()

    def follow(event: object) -> None:
        if layer.nshapes and str(getattr(event, "action", "")) in ("added", "changed"):
            QTimer.singleShot(0, finish)  # once the mouse's event is over

    if is_new:
        layer.events.data.connect(follow)
    layer.visible = True
    session.layers.selection.active = layer
    layer.mode = "add_rectangle"


def line_in(board: Board, role: str) -> Array | None:
    """Return the ends, as the image's indices, of the last line on the layer that has `role`."""
    layer = board.layer(role)
    if layer is None or not layer.nshapes:
        return None
    return convert(layer.data[-1][[0, -1]], layer, board.image)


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
