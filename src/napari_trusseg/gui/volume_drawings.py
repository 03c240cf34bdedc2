"""How the steps of a volume, and the result of a cine loop, look as layers.

A Surface layer shows nothing in a slice, so each outline is also drawn as hollow labels, which
show in any slice direction.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from matplotlib import colormaps

from napari_trusseg import colours
from napari_trusseg.arrays import Array
from napari_trusseg.deform.texture.gabor import FEATURE_NAMES
from napari_trusseg.gui.drawings import CONTOUR, INITIAL, MASK, PROBE, Drawing, heat_map, regions
from napari_trusseg.methods.texture import HIERARCHY
from napari_trusseg.probe.frame import ProbeAxes
from napari_trusseg.sampling import Raster
from napari_trusseg.scan import Scan
from napari_trusseg.shapes.surface import Surface
from napari_trusseg.stages import (
    BoundaryStep,
    GaborStep,
    PoseStep,
    ProbeStep,
    ResultStep,
    Step,
    SurfaceStep,
    TissueStep,
)

_LEVEL_ROLES = {number: f"surface, level {number}" for number in range(1, len(HIERARCHY) + 1)}
DEFORMATION_ROLES = (
    "Gabor response",
    "patches",
    "tissue probability",
    "level contour",
    *_LEVEL_ROLES.values(),
    "surface",
)

_PATCH_COLOURS = [colormaps["tab20"](number) for number in range(20)]


def draw_step(step: Step, scan: Scan, feature: str = FEATURE_NAMES[1]) -> Iterator[Drawing]:
    """Draw a step. Of the Gabor features, the one named `feature` is shown."""
    shape = scan.pixels.shape
    match step:
        case ProbeStep(frame=frame, view=view):
            centre = frame.to_scan(np.array([[0, -frame.probe_radius, 0]]))
            options = {
                "size": 2 * view.probe.radius,
                "face_color": "transparent",
                "border_color": colours.PROBE,
            }
            yield Drawing(PROBE, "points", centre, options | {"canvas_size_limits": (2, 10_000)})
        case BoundaryStep(frame=frame):
            raster = _turned(step.boundary_map.strongest, frame)
            yield _on(raster, heat_map("boundary map", raster[0]))
        case PoseStep(frame=frame):
            yield _edge(INITIAL, frame.to_scan(step.vertices), shape, colours.INITIAL, None)
        case GaborStep(frame=frame, shell=shell):
            raster = _turned(
                shell.raster(np.abs(step.features[:, FEATURE_NAMES.index(feature)])), frame
            )
            yield _on(raster, heat_map("Gabor response", raster[0]))
        case TissueStep(frame=frame, shell=shell):
            raster = _turned(shell.raster(step.patches + 1), frame)
            yield _on(raster, regions("patches", raster[0], _PATCH_COLOURS, 0.4, stage="patches"))
            raster = _turned(shell.raster(step.probability), frame)
            yield _on(raster, heat_map("tissue probability", raster[0]))
        case SurfaceStep(frame=frame):
            vertices, role = frame.to_scan(step.vertices), _LEVEL_ROLES[step.number]
            yield _mesh(role, Surface(vertices), role)
            yield _edge("level contour", vertices, shape, colours.GLAND, role)
        case ResultStep(result=result):
            yield regions(MASK, result.mask, [colours.CONTOUR], 0.15, stage=step.name)
            yield replace(
                regions(CONTOUR, result.mask, [colours.CONTOUR], 1, step.name), hollow=True
            )
            if isinstance(result.outline, Surface) and result.history:
                yield _mesh("surface", result.outline, step.name)


def _edge(
    role: str, vertices: Array, shape: tuple[int, ...], colour: str, stage: str | None
) -> Drawing:
    drawing = regions(role, Surface(vertices).to_mask(shape), [colour], 1, stage)
    return replace(drawing, hollow=True, vertices=vertices)


def _mesh(role: str, surface: Surface, stage: str) -> Drawing:
    options = {"colormap": colours.CONTOUR, "contrast_limits": (0, 1), "shading": "smooth"}
    return Drawing(role, "surface", (surface.vertices, surface.faces), options, stage)


def _turned(raster: Raster, frame: ProbeAxes) -> tuple[Array, Array, Array]:
    """Return a raster's voxels in the scan's axis order and directions, their origin and step."""
    order = np.abs(frame.steps).argmax(axis=0)
    steps = frame.steps[order, np.arange(3)] * raster.step
    voxels = np.flip(raster.pixels.transpose(order), tuple(np.flatnonzero(steps < 0)))
    origin = frame.to_scan(raster.corner) + np.minimum(steps, 0) * (np.array(voxels.shape) - 1)
    return np.ascontiguousarray(voxels), origin, np.abs(steps)


def _on(raster: tuple[Array, Array, Array], drawing: Drawing) -> Drawing:
    return replace(drawing, origin=raster[1], step=raster[2])
