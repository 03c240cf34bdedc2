"""How the steps of a frame look as layers."""

from collections.abc import Iterator, Sequence

import numpy as np

from napari_trusseg import colours
from napari_trusseg.data.scan import Scan
from napari_trusseg.gui.layers.drawings import (
    INITIAL,
    PROBE,
    Drawing,
    heat_map,
    polygons,
    regions,
)
from napari_trusseg.methods.steps import (
    BoundaryStep,
    IterationStep,
    LabelsStep,
    PoseStep,
    ProbeStep,
    SearchStep,
    StartsStep,
    Step,
    StripsStep,
    ThresholdStep,
    TissueMapStep,
)
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.probe.frame import GRID_MM, ProbeAxes, sample_mm
from napari_trusseg.shapes.outline import UNIT

DEFORMATION_ROLES = ("thresholded", "MRF labels", "search windows", "iterations")

_STRIPS_SHOWN = 15  # one in so many; all of them would hide the scan
_WINDOWS_SHOWN = 20  # about as many as the thesis has


def draw_step(step: Step, scan: Scan) -> Iterator[Drawing]:
    """Draw any step but an iteration and the result."""
    match step:
        case ProbeStep(view=view):
            yield polygons("field of view", [view.fan], colours.GUIDES, scan, stage=step.name)
            rim = view.probe.radius / scan.aspect * UNIT[2]  # a resized ellipse compiles for 20 s
            yield polygons(PROBE, [rim + view.probe.centre], colours.PROBE, scan)
        case StripsStep(frame=frame, strips=strips):
            shown = frame.to_scan(strips.rectangles()[strips.degrees % _STRIPS_SHOWN == 0])
            yield polygons("strips", shown, colours.GUIDES, scan, stage=step.name)
            (best,) = strips.put_back(step.response.max(axis=0, keepdims=True), GRID_MM)
            yield heat_map("NCC response", sample_mm(best * frame.in_view, _places(frame, scan)))
        case TissueMapStep(frame=frame):
            yield heat_map("tissue probability", step.tissue.probability.at(_places(frame, scan)))
        case StartsStep(frame=frame):
            yield polygons(
                "starts",
                frame.to_scan(step.outlines),
                colours.GLAND,
                scan,
                stage=step.name,
                weight=0.6,
            )
            yield polygons(
                "strips",
                frame.to_scan(step.strips[::2]),
                colours.GUIDES,
                scan,
                "line",
                step.name,
                0.6,
            )
        case BoundaryStep(frame=frame):
            yield heat_map("boundary map", step.boundary_map.strongest.at(_places(frame, scan)))
        case PoseStep(frame=frame):
            yield polygons(INITIAL, [frame.to_scan(step.vertices)], colours.INITIAL, scan)
        case ThresholdStep(frame=frame):
            yield _classes("thresholded", step.labels, _places(frame, scan))
        case LabelsStep(frame=frame):
            yield _classes("MRF labels", step.labels, _places(frame, scan))


def draw_iterations(steps: Sequence[IterationStep | SearchStep], scan: Scan) -> Iterator[Drawing]:
    """Draw the last search's windows, and the contour after each iteration so far."""
    last, frame = steps[-1], steps[-1].frame
    windows, kind = (
        (last.strips, "line") if isinstance(last, SearchStep) else (last.windows, "polygon")
    )
    windows = frame.to_scan(windows[:: len(windows) // _WINDOWS_SHOWN])
    yield polygons("search windows", windows, colours.GUIDES, scan, kind, "search", 0.6)
    contours = [frame.to_scan(step.vertices) for step in steps]
    drawing = polygons("iterations", contours, colours.CONTOUR, scan, stage="search", weight=0.6)
    opacities = np.linspace(0, 255, len(steps) + 1)[1:].astype(int)  # the latest is solid
    drawing.options["edge_color"] = [f"{colours.CONTOUR}{alpha:02x}" for alpha in opacities]
    yield drawing


def _classes(role: str, labels: Array, places: Array) -> Drawing:
    gland, other = sample_mm(labels < 0, places), sample_mm(labels > 0, places)
    classes = (gland + other > 0.5) * (1 + (other > gland))
    return regions(role, classes, [colours.GLAND, colours.OTHER], 0.4, stage=role)


def _places(frame: ProbeAxes, scan: Scan) -> Array:
    return frame.from_scan(grid_points(scan.pixels.shape))
