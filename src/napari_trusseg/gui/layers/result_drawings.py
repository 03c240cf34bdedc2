"""How a result and its pins look as layers, for any kind of scan."""

from dataclasses import replace

import numpy as np
from napari.utils.colormaps import Colormap

from napari_trusseg import colours
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.gui.layers.drawings import (
    BOX,
    CONTOUR,
    MASK,
    PINS,
    RESULT,
    SURFACE,
    UNCERTAINTY,
    Drawing,
    line_width,
    polygons,
    regions,
)
from napari_trusseg.methods.steps import Stage
from napari_trusseg.numerics.arrays import Array, IndexPoints
from napari_trusseg.results.result import Result
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.sectors import VERTICES
from napari_trusseg.shapes.surface import Surface

_SURE_MM = 2.0  # the uncertainty up to which the outline is yellow
_DOUBTFUL_MM = 4.5  # and from which it is red
_DOUBT = Colormap([colours.CONTOUR, colours.DOUBT], name="doubt")


def draw_mask(result: Result) -> Drawing:
    """Draw the gland as faint labels, which the user may paint."""
    return _of_result(regions(MASK, result.mask, [colours.CONTOUR], opacity=0.15))


def draw_contour(result: Result) -> Drawing:
    """Draw a frame's outline as a polygon that the user may reshape, or a stack's mask's edge."""
    if result.scan.kind is not Kind.FRAME:
        edge = regions(CONTOUR, result.mask, [colours.CONTOUR], opacity=1)
        return _of_result(replace(edge, hollow=True))
    outlines = result.history[-1:]
    if result.edits.has_painting and result.mask.any():
        outlines = (Contour.from_mask(result.mask).corresponding(VERTICES).vertices,)
    return _of_result(polygons(CONTOUR, outlines, colours.CONTOUR, result.scan))


def draw_surface(result: Result) -> Drawing | None:
    """Draw a volume's surface for the 3D view, coloured by its uncertainty."""
    surface = result.outline
    if not isinstance(surface, Surface) or not result.history:
        return None
    look = {"colormap": _DOUBT, "contrast_limits": (_SURE_MM, _DOUBTFUL_MM), "shading": "smooth"}
    mesh = (surface.vertices, surface.faces, result.uncertainty)
    return _of_result(Drawing(SURFACE, "surface", mesh, look))


def draw_uncertainty(result: Result, axis: int) -> Drawing:
    """Draw the outline as short lines, from yellow where it is sure to red where it is doubtful.

    A surface is drawn for the slices across `axis`.
    """
    lines, uncertainty = _lines_of(result, axis)
    shares = np.interp(uncertainty, (_SURE_MM, _DOUBTFUL_MM), (0, 1))
    look = {
        "edge_color": _DOUBT.map(shares) if len(shares) else colours.CONTOUR,
        "edge_width": 1.5 * line_width(result.scan),
        "vector_style": "line",
        "opacity": 1,
    }
    vectors = np.stack([lines[:, 0], lines[:, 1] - lines[:, 0]], axis=1)
    is_surface = isinstance(result.outline, Surface)
    return _of_result(Drawing(UNCERTAINTY, "vectors", vectors, look, hollow=is_surface))


def draw_pins(pins: IndexPoints, scan: Scan) -> Drawing:
    """Draw the pins."""
    options = {"size": 5 * line_width(scan), "face_color": colours.PINS, "border_color": "black"}
    return Drawing(PINS, "points", pins.reshape(-1, scan.pixels.ndim).copy(), options)


def draw_box(corners: IndexPoints | None, scan: Scan) -> Drawing:
    """Draw the user's box from two opposite `corners`, or a layer to draw one on."""
    rectangles = []
    if corners is not None:
        low, high = corners
        beside = np.arange(len(low)) == np.ptp(corners, axis=0).argmax()
        rectangles = [
            np.array([low, np.where(beside, high, low), high, np.where(beside, low, high)])
        ]
    return polygons(BOX, rectangles, colours.GUIDES, scan, "rectangle")


def _of_result(drawing: Drawing) -> Drawing:
    return replace(drawing, group=RESULT, stage=Stage.DEFORMATION)


def _lines_of(result: Result, axis: int) -> tuple[IndexPoints, Array]:
    """Return the outline as lines (n, 2, ndim), and the uncertainty of each."""
    outline = result.outline
    if isinstance(outline, Surface):
        lines, uncertainty = outline.sections(axis, result.uncertainty)
        is_within = (lines > -0.5) & (lines < np.subtract(result.mask.shape, 0.5))
        kept = is_within.all(axis=(1, 2))
        return lines[kept], uncertainty[kept]
    ndim = result.mask.ndim
    rings = outline.vertices.reshape(-1, VERTICES, ndim)
    lines = np.stack([rings, np.roll(rings, -1, axis=1)], axis=2)
    return lines.reshape(-1, 2, ndim), result.uncertainty
