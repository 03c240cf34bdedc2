"""How the steps of a volume look as layers.

A Surface layer shows nothing in a slice, so each outline is also drawn as hollow labels, which
show in any slice direction.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib import colormaps

from napari_trusseg import colours
from napari_trusseg.data.scan import Scan
from napari_trusseg.gui.layers.drawings import INITIAL, PROBE, Drawing, heat_map, regions
from napari_trusseg.methods.steps import (
    BoundaryStep,
    GaborStep,
    PoseStep,
    ProbeStep,
    SearchStep,
    Step,
    SurfaceStep,
    TissueMapStep,
    TissueStep,
)
from napari_trusseg.methods.texture.gabor import FEATURE_NAMES
from napari_trusseg.methods.texture.method import HIERARCHY
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import Raster
from napari_trusseg.probe.frame import ProbeAxes
from napari_trusseg.shapes.surface import Surface

_LEVEL_ROLES = {number: f"surface, level {number}" for number in range(1, len(HIERARCHY) + 1)}
DEFORMATION_ROLES = (
    "Gabor response",
    "patches",
    "tissue probability",
    "level contour",
    *_LEVEL_ROLES.values(),
)

_PATCH_COLOURS = [colormaps["tab20"](number) for number in range(20)]


def draw_step(step: Step, scan: Scan, feature: str = FEATURE_NAMES[1]) -> Iterator[Drawing]:
    """Draw any step but the result. Of the Gabor features, the one named `feature` is shown."""
    shape = scan.pixels.shape
    match step:
        case ProbeStep(frame=frame, view=view):
            axis = view.probe.slice_axis
            centre = np.insert(view.probe.centre, axis, round(frame.face[axis]))
            look = {
                "face_color": "transparent",
                "border_color": colours.PROBE,
                "border_width": 0.02,
            }
            options = look | {"size": 2 * view.probe.radius}
            yield Drawing(PROBE, "points", centre[None], options, slice_axis=axis)
        case TissueMapStep(frame=frame):
            yield _placed(
                partial(heat_map, "tissue probability"), step.tissue.probability, frame, shape
            )
        case SearchStep(frame=frame):
            yield _edge(
                "level contour", frame.to_scan(step.vertices), shape, colours.GLAND, "search"
            )
        case BoundaryStep(frame=frame):
            yield _placed(
                partial(heat_map, "boundary map"), step.boundary_map.strongest, frame, shape
            )
        case PoseStep(frame=frame):
            yield _edge(INITIAL, frame.to_scan(step.vertices), shape, colours.INITIAL, None)
        case GaborStep(frame=frame, shell=shell):
            sizes = shell.raster(np.abs(step.features[:, FEATURE_NAMES.index(feature)]))
            yield _placed(partial(heat_map, "Gabor response"), sizes, frame, shape)
        case TissueStep(frame=frame, shell=shell):
            patches = partial(
                regions, "patches", palette=_PATCH_COLOURS, opacity=0.4, stage="patches"
            )
            yield _placed(patches, shell.raster(step.patches + 1), frame, shape)
            probability = shell.raster(step.probability)
            yield _placed(partial(heat_map, "tissue probability"), probability, frame, shape)
        case SurfaceStep(frame=frame):
            vertices, role = frame.to_scan(step.vertices), _LEVEL_ROLES[step.number]
            yield _mesh(role, Surface(vertices), role)
            yield _edge("level contour", vertices, shape, colours.GLAND, role)


def _edge(
    role: str, vertices: Array, shape: tuple[int, ...], colour: str, stage: str | None
) -> Drawing:
    drawing = regions(role, Surface(vertices).to_mask(shape), [colour], 1, stage)
    return replace(drawing, hollow=True, vertices=vertices)


def _mesh(role: str, surface: Surface, stage: str) -> Drawing:
    options = {"colormap": colours.CONTOUR, "contrast_limits": (0, 1), "shading": "smooth"}
    return Drawing(role, "surface", (surface.vertices, surface.faces), options, stage)


def _placed(
    draw: Callable[[Array], Drawing], raster: Raster, frame: ProbeAxes, shape: tuple[int, ...]
) -> Drawing:
    """Draw a raster at its own resolution, in the scan's axis order and within its bounds."""
    order = np.abs(frame.steps).argmax(axis=0)
    steps = frame.steps[order, np.arange(3)] * raster.step
    voxels = np.flip(raster.pixels.transpose(order), tuple(np.flatnonzero(steps < 0)))
    origin = frame.to_scan(raster.corner) + np.minimum(steps, 0) * (np.array(voxels.shape) - 1)
    steps = np.abs(steps)
    first = np.clip(np.ceil(-origin / steps), 0, np.subtract(voxels.shape, 1)).astype(int)
    stop = np.maximum((np.subtract(shape, 1) - origin) // steps, first).astype(int) + 1
    within = np.ascontiguousarray(voxels[tuple(map(slice, first, stop))])
    return replace(draw(within), origin=origin + first * steps, step=steps)
