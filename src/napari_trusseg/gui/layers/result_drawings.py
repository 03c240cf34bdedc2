"""How a result and its pins look as layers, for any kind of scan."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from napari.utils.colormaps import Colormap

from napari_trusseg import colours
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.gui.layers.drawings import (
    CONTOUR,
    MASK,
    PINS,
    SURFACE,
    UNCERTAINTY,
    Drawing,
    line_width,
    polygons,
    regions,
)
from napari_trusseg.methods.steps import ResultStep
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.results.result import Result
from napari_trusseg.shapes.sectors import VERTICES
from napari_trusseg.shapes.surface import Surface

RESULT_ROLES = (MASK, CONTOUR, SURFACE, UNCERTAINTY)

_SURE_MM, _DOUBTFUL_MM = 2.0, 4.5
_DOUBT = Colormap([colours.CONTOUR, colours.DOUBT], name="doubt")
_STAGE = ResultStep.name


def draw_result(result: Result, axis: int) -> Iterator[Drawing]:
    """Draw a result. A surface's coloured outline is drawn for slices across `axis`."""
    yield regions(MASK, result.mask, [colours.CONTOUR], 0.15, _STAGE)
    if result.scan.kind is Kind.FRAME:
        yield polygons(CONTOUR, result.history[-1:], colours.CONTOUR, result.scan, stage=_STAGE)
    else:
        yield replace(regions(CONTOUR, result.mask, [colours.CONTOUR], 1, _STAGE), hollow=True)
    if isinstance(surface := result.outline, Surface) and result.history:
        look = {
            "colormap": _DOUBT,
            "contrast_limits": (_SURE_MM, _DOUBTFUL_MM),
            "shading": "smooth",
        }
        yield Drawing(
            SURFACE, "surface", (surface.vertices, surface.faces, result.uncertainty), look, _STAGE
        )
    yield draw_uncertainty(result, axis)


def draw_uncertainty(result: Result, axis: int) -> Drawing:
    """Draw the outline as short lines, from yellow where it is sure to red where it is doubtful."""
    if isinstance(outline := result.outline, Surface):
        lines, doubt = outline.sections(axis, result.uncertainty)
        within = ((lines > -0.5) & (lines < np.subtract(result.mask.shape, 0.5))).all(axis=(1, 2))
        lines, doubt = lines[within], doubt[within]
    else:
        rings = outline.vertices.reshape(-1, VERTICES, result.mask.ndim)
        lines = np.stack([rings, np.roll(rings, -1, axis=1)], axis=2).reshape(-1, 2, rings.shape[2])
        doubt = result.uncertainty
    shares = np.interp(doubt, (_SURE_MM, _DOUBTFUL_MM), (0, 1))
    options = {
        "edge_color": _DOUBT.map(shares) if len(shares) else colours.CONTOUR,
        "edge_width": 1.5 * line_width(result.scan),
        "vector_style": "line",
        "opacity": 1,
    }
    steps = np.stack([lines[:, 0], lines[:, 1] - lines[:, 0]], axis=1)
    return Drawing(
        UNCERTAINTY, "vectors", steps, options, _STAGE, hollow=isinstance(outline, Surface)
    )


def draw_pins(pins: Array, scan: Scan) -> Drawing:
    """Draw the pins."""
    options = {"size": 5 * line_width(scan), "face_color": colours.PINS, "border_color": "black"}
    return Drawing(PINS, "points", pins.reshape(-1, scan.pixels.ndim).copy(), options)
