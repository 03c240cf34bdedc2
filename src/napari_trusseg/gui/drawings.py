"""How each step of the pipeline looks as layers. Nothing here touches a viewer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap

from napari_trusseg import colours
from napari_trusseg.arrays import Array
from napari_trusseg.probe.frame import GRID_MM, ProbeFrame, sample_mm
from napari_trusseg.result import Result
from napari_trusseg.sampling import grid_points
from napari_trusseg.scan import Scan
from napari_trusseg.stages import (
    BoundaryStep,
    IterationStep,
    LabelsStep,
    PoseStep,
    ProbeStep,
    Step,
    StripsStep,
    ThresholdStep,
)

PROBE, INITIAL, CONTOUR, MASK = "probe", "initial contour", "contour", "mask"
DEFORMATION_ROLES = ("thresholded", "MRF labels", "search windows", "iterations", CONTOUR, MASK)

_STRIPS_SHOWN = 15  # one in so many; all of them would hide the scan
_WINDOWS_SHOWN = 20  # about as many as the thesis has


@dataclass(frozen=True, eq=False)
class Drawing:
    """The content of one layer, in the scan's index coordinates.

    A layer's `role` is its name and its identity. Those of one `stage` are visible together,
    and hide the other stages. A layer of no stage stays visible.
    """

    role: str
    kind: Literal["image", "labels", "shapes", "points"]
    data: Any
    options: dict[str, Any] = field(default_factory=dict)
    stage: str | None = None


def draw_step(step: Step, scan: Scan) -> Iterator[Drawing]:
    """Draw any step before the iterations."""
    match step:
        case ProbeStep(view=view):
            yield polygons("field of view", [view.fan], colours.GUIDES, scan, stage=step.name)
            corners = view.probe.radius / scan.aspect * [[-1, -1], [-1, 1], [1, 1], [1, -1]]
            yield polygons(PROBE, [corners + view.probe.centre], colours.PROBE, scan, "ellipse")
        case StripsStep(frame=frame, strips=strips):
            shown = frame.to_scan(strips.rectangles()[strips.degrees % _STRIPS_SHOWN == 0])
            yield polygons("strips", shown, colours.GUIDES, scan, stage=step.name)
        case BoundaryStep(frame=frame, strips=strips):
            (best,) = strips.put_back(step.response.max(axis=0, keepdims=True), GRID_MM)
            yield _heat_map("NCC response", best * frame.in_view, frame, scan)
            yield _heat_map("boundary map", step.boundary_map.image(), frame, scan)
        case PoseStep(frame=frame):
            yield polygons(INITIAL, [frame.to_scan(step.vertices)], colours.INITIAL, scan)
        case ThresholdStep(frame=frame):
            yield _classes("thresholded", step.labels, frame, scan)
        case LabelsStep(frame=frame):
            yield _classes("MRF labels", step.labels, frame, scan)


def draw_iterations(steps: Sequence[IterationStep], scan: Scan) -> Iterator[Drawing]:
    """Draw the last search's windows, and the contour after each iteration so far."""
    frame = steps[-1].frame
    windows = frame.to_scan(steps[-1].windows[:: len(steps[-1].windows) // _WINDOWS_SHOWN])
    yield polygons("search windows", windows, colours.GUIDES, scan, stage="search", weight=0.6)
    contours = [frame.to_scan(step.vertices) for step in steps]
    drawing = polygons("iterations", contours, colours.CONTOUR, scan, stage="search", weight=0.6)
    opacities = np.linspace(0, 255, len(steps) + 1)[1:].astype(int)  # the latest is solid
    drawing.options["edge_color"] = [f"{colours.CONTOUR}{alpha:02x}" for alpha in opacities]
    yield drawing


def draw_result(result: Result) -> Iterator[Drawing]:
    """Draw the final mask and contour."""
    yield regions(MASK, result.mask, [colours.CONTOUR], 0.15, stage="result")
    outlines = [result.outline.vertices] if result.history else []
    yield polygons(CONTOUR, outlines, colours.CONTOUR, result.scan, stage="result")


def polygons(
    role: str,
    shapes: Sequence[Array] | Array,
    colour: str,
    scan: Scan,
    shape_type: str = "polygon",
    stage: str | None = None,
    weight: float = 1.0,
) -> Drawing:
    """Draw unfilled shapes, with lines that look alike at any resolution."""
    options = {
        "shape_type": shape_type,
        "edge_color": colour,
        "face_color": "transparent",
        "edge_width": weight * line_width(scan),
    }
    return Drawing(role, "shapes", list(shapes), options, stage)


def regions(
    role: str, labels: Array, palette: list[str], opacity: float, stage: str | None = None
) -> Drawing:
    """Draw labels 1, 2 and so on in the colours of `palette`."""
    # Wider labels, or a colour dictionary, would have napari compile on the window's thread.
    colormap = CyclicLabelColormap(colors=["transparent", *palette])
    options = {"colormap": colormap, "opacity": opacity}
    return Drawing(role, "labels", labels.astype(np.uint8), options, stage)


def line_width(scan: Scan) -> float:
    """Return a width, in the scan's pixels, that is about two on the screen."""
    return max(scan.pixels.shape) / 300


def _heat_map(role: str, image: Array, frame: ProbeFrame, scan: Scan) -> Drawing:
    limits = 0, max(float(image.max()), 1e-6)
    options = {
        "colormap": "inferno",
        "contrast_limits": limits,
        "blending": "additive",
        "opacity": 0.6,
    }
    return Drawing(role, "image", _on_scan(image, frame, scan), options, role)


def _classes(role: str, labels: Array, frame: ProbeFrame, scan: Scan) -> Drawing:
    gland, other = _on_scan(labels < 0, frame, scan), _on_scan(labels > 0, frame, scan)
    classes = (gland + other > 0.5) * (1 + (other > gland))
    return regions(role, classes, [colours.GLAND, colours.OTHER], 0.4, stage=role)


def _on_scan(image: Array, frame: ProbeFrame, scan: Scan) -> Array:
    return sample_mm(image, frame.from_scan(grid_points(scan.pixels.shape)))
