"""How each kind of figure looks in a volume.

A Surface layer shows nothing in a slice, so each outline is drawn as hollow labels, which show in
any slice direction.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_trusseg import colours
from napari_trusseg.data.scan import Scan
from napari_trusseg.gui.layers.drawings import PROBE, Drawing, heat_map, regions
from napari_trusseg.methods import figures
from napari_trusseg.numerics.arrays import Array, IndexPoints
from napari_trusseg.numerics.sampling import Raster
from napari_trusseg.probe.frame import ProbeAxes
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.shapes.surface import Surface


def draw_in_volume(figure: figures.Figure, frame: ProbeAxes, scan: Scan) -> Iterator[Drawing]:
    """Draw a figure, if it is one that a volume shows."""
    match figure:
        case figures.ProbeView(view):
            yield _probe(view.probe, frame)
        case figures.Heat(role, raster):
            block = _Block.of(raster, frame, scan)
            yield block.placed(heat_map(role, block.voxels))
        case figures.Regions(role, raster, palette):
            block = _Block.of(raster, frame, scan)
            yield block.placed(regions(role, block.voxels, palette, opacity=0.4, group=role))
        case figures.Outline(role, vertices, colour, group):
            yield _edge(role, frame.to_scan(vertices), colour, group, scan)
        case figures.Iterations(outlines, group):
            yield _edge("level contour", frame.to_scan(outlines[-1]), colours.GLAND, group, scan)
        case figures.Mesh(role, vertices):
            surface = Surface(frame.to_scan(vertices))
            look = {"colormap": colours.CONTOUR, "contrast_limits": (0, 1), "shading": "smooth"}
            yield Drawing(role, "surface", (surface.vertices, surface.faces), look, group=role)


@dataclass(frozen=True, eq=False)
class _Block:
    """`voxels` in the scan's axis order, the first at its index `origin` and the rest `step` on."""

    voxels: Array
    origin: Array
    step: Array

    @classmethod
    def of(cls, raster: Raster, frame: ProbeAxes, scan: Scan) -> "_Block":
        """Turn a raster to the scan's axes, at its own resolution, and crop it to the scan."""
        order = np.abs(frame.steps).argmax(axis=0)
        signed_step = frame.steps[order, np.arange(3)] * raster.step
        voxels = np.flip(raster.pixels.transpose(order), tuple(np.flatnonzero(signed_step < 0)))
        last = np.subtract(voxels.shape, 1)
        origin = frame.to_scan(raster.corner) + np.minimum(signed_step, 0) * last
        step = np.abs(signed_step)

        first_within = np.clip(np.ceil(-origin / step), 0, last).astype(int)
        last_within = (np.subtract(scan.pixels.shape, 1) - origin) // step
        stop = np.maximum(last_within, first_within).astype(int) + 1
        within = np.ascontiguousarray(voxels[tuple(map(slice, first_within, stop))])
        return cls(within, origin + first_within * step, step)

    def placed(self, drawing: Drawing) -> Drawing:
        """Put a drawing of these voxels in their place."""
        return replace(drawing, origin=self.origin, step=self.step)


def _probe(probe: Probe, frame: ProbeAxes) -> Drawing:
    axis = probe.slice_axis
    centre = np.insert(probe.centre, axis, round(frame.face[axis]))
    look = {
        "face_color": "transparent",
        "border_color": colours.PROBE,
        "border_width": 0.02,
        "size": 2 * probe.radius,
    }
    return Drawing(PROBE, "points", centre[None], look, slice_axis=axis)


def _edge(role: str, vertices: IndexPoints, colour: str, group: str | None, scan: Scan) -> Drawing:
    mask = Surface(vertices).to_mask(scan.pixels.shape)
    drawing = regions(role, mask, [colour], opacity=1, group=group)
    return replace(drawing, hollow=True, vertices=vertices)
