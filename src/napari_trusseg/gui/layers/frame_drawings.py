"""How each kind of figure looks on a frame."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from napari_trusseg import colours
from napari_trusseg.data.scan import Scan
from napari_trusseg.gui.layers.drawings import PROBE, Drawing, heat_map, polygons, regions
from napari_trusseg.methods import figures
from napari_trusseg.numerics.arrays import Array, IndexPoints, MmPoints
from napari_trusseg.numerics.sampling import Raster, grid_points
from napari_trusseg.probe.frame import ProbeAxes
from napari_trusseg.probe.geometry import Probe, across
from napari_trusseg.shapes.outline import UNIT


def draw_on_frame(figure: figures.Figure, frame: ProbeAxes, scan: Scan) -> Iterator[Drawing]:
    """Draw a figure, if it is one that a frame shows."""
    match figure:
        case figures.ProbeView(view):
            yield polygons("field of view", [view.fan], colours.GUIDES, scan, group=PROBE)
            yield _probe(view.probe, scan)
        case figures.Heat(role, raster):
            yield heat_map(role, raster.at(_places(frame, scan)))
        case figures.Regions(role, raster, palette):
            labels = _labels_at(raster, len(palette), _places(frame, scan))
            yield regions(role, labels, palette, opacity=0.4, group=role)
        case figures.Guides(role, shapes, colour, group, weight):
            shape_type = "line" if shapes.shape[1] == 2 else "polygon"
            yield polygons(role, frame.to_scan(shapes), colour, scan, shape_type, group, weight)
        case figures.Outline(role, vertices, colour, group):
            yield polygons(role, [frame.to_scan(vertices)], colour, scan, group=group)
        case figures.Iterations(outlines, group):
            yield _fading([frame.to_scan(outline) for outline in outlines], group, scan)


def _probe(probe: Probe, scan: Scan) -> Drawing:
    """Draw a curved probe as a circle, and a linear one as a line."""
    if probe.is_linear:
        ends = np.outer([-1, 1], across(probe.axis)) * probe.radius / scan.aspect
        return polygons(PROBE, [ends + probe.centre], colours.PROBE, scan, "line")
    rim = probe.radius / scan.aspect * UNIT[2]  # a resized ellipse compiles for 20 s
    return polygons(PROBE, [rim + probe.centre], colours.PROBE, scan)


def _fading(contours: Sequence[IndexPoints], group: str, scan: Scan) -> Drawing:
    """Draw contours from faint to solid."""
    drawing = polygons(
        "iterations", contours, colours.CONTOUR, scan, group=group, weight=figures.THIN
    )
    opacities = np.linspace(0, 255, len(contours) + 1)[1:].astype(int)
    drawing.options["edge_color"] = [f"{colours.CONTOUR}{opacity:02x}" for opacity in opacities]
    return drawing


def _labels_at(raster: Raster, count: int, places: MmPoints) -> Array:
    """Give each place the label, from 0 to `count`, that has the largest share round it."""
    shares = [
        replace(raster, pixels=(raster.pixels == label).astype(np.float32)).at(places)
        for label in range(count + 1)
    ]
    return np.argmax(shares, axis=0)


def _places(frame: ProbeAxes, scan: Scan) -> MmPoints:
    """Return where each of the scan's pixels lies in the probe frame."""
    return frame.from_scan(grid_points(scan.pixels.shape))
