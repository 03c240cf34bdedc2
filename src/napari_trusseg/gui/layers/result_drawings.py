"""How a result and its pins look as layers, for any kind of scan."""

from dataclasses import replace

import numpy as np
from napari.utils.colormaps import Colormap

from napari_trusseg import colours
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.document.scene import Outlined, Scene
from napari_trusseg.gui.layers.drawings import (
    CONTOUR,
    EXTRA,
    MASK,
    PINS,
    RESULT,
    SURFACE,
    Drawing,
    line_width,
    polygons,
    regions,
)
from napari_trusseg.methods.steps import Stage
from napari_trusseg.numerics.arrays import IndexPoints
from napari_trusseg.results.provenance import GIVEN
from napari_trusseg.results.result import Result
from napari_trusseg.results.sections import DOUBTFUL_MM, SURE_MM
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.sectors import VERTICES
from napari_trusseg.shapes.surface import Surface

_THIN = 0.8  # of the usual line
_DOUBT = Colormap([colours.CONTOUR, colours.DOUBT], name="doubt")


def draw_mask(result: Result) -> Drawing:
    """Draw the gland as labels, which the user may paint. They tint the scan only if selected."""
    labels = regions(MASK, result.mask, [colours.CONTOUR, *colours.STRUCTURES], opacity=0)
    return _of_result(replace(labels, tint=0.3))


def draw_polygon(result: Result) -> Drawing:
    """Draw a frame's outline as a polygon that the user may reshape."""
    outlines = result.history[-1:]
    is_given = result.method == GIVEN or result.edits.outline is not None
    if (is_given or result.edits.has_painting) and result.found:
        outlines = (Contour.from_mask(result.mask).corresponding(VERTICES).vertices,)
    return _of_result(polygons(CONTOUR, outlines, colours.CONTOUR, result.scan, weight=_THIN))


def draw_outlined(outlined: Outlined) -> Drawing:
    """Draw the edge of a structure, a margin or a reference."""
    labels = regions(EXTRA + outlined.name, outlined.mask, [outlined.colour], opacity=1)
    return replace(labels, hollow=True)


def draw_calipers(result: Result) -> Drawing | None:
    """Draw the calipers, if there are any."""
    if not result.calipers:
        return None
    lines = np.array([(start, end - start) for start, end in result.calipers.values()])
    look = {"edge_color": colours.CALIPERS, "edge_width": line_width(result.scan), "opacity": 1}
    return Drawing(f"{EXTRA}calipers", "vectors", lines, look | {"vector_style": "line"})


def draw_surface(result: Result) -> Drawing | None:
    """Draw a volume's surface for the 3D view, coloured by its uncertainty."""
    surface = result.outline
    if not isinstance(surface, Surface) or not result.history:
        return None
    look = {"colormap": _DOUBT, "contrast_limits": (SURE_MM, DOUBTFUL_MM), "shading": "smooth"}
    mesh = (surface.vertices, surface.faces, result.uncertainty)
    return _of_result(Drawing(SURFACE, "surface", mesh, look))


def draw_lines(role: str, scene: Scene, axis: int | None) -> Drawing:
    """Draw the outline as short lines, from yellow where it is sure to red where it is doubtful.

    A volume's is drawn for the slices across `axis`.
    """
    cut = next((cut for cut in scene.cuts if cut.axis == axis), scene.cuts[0])
    slices = [(np.empty((0, 2, len(cut.shape))), np.empty(0))]
    if scene.sections:
        slices += [scene.sections.lines(cut, index) for index in range(cut.count)]
    lines, uncertainty = map(np.concatenate, zip(*slices, strict=True))
    shares = np.interp(uncertainty, (SURE_MM, DOUBTFUL_MM), (0, 1))
    look = {
        "edge_color": _DOUBT.map(shares) if len(shares) else colours.CONTOUR,
        "edge_width": _THIN * line_width(scene.scan),
        "vector_style": "line",
        "opacity": 1,
    }
    vectors = np.stack([lines[:, 0], lines[:, 1] - lines[:, 0]], axis=1)
    is_volume = scene.scan.kind is Kind.VOLUME
    return _of_result(Drawing(role, "vectors", vectors, look, hollow=is_volume))


def draw_pins(pins: IndexPoints, scan: Scan) -> Drawing:
    """Draw the pins."""
    options = {"size": 5 * line_width(scan), "face_color": colours.PINS, "border_color": "black"}
    return Drawing(PINS, "points", pins.reshape(-1, scan.pixels.ndim).copy(), options)


def _of_result(drawing: Drawing) -> Drawing:
    return replace(drawing, group=RESULT, stage=Stage.DEFORMATION)
