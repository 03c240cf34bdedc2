"""The content and the look of a layer, apart from any viewer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap

from napari_trusseg.data.scan import Scan
from napari_trusseg.numerics.arrays import Array

PROBE, INITIAL, CONTOUR, MASK = "probe", "initial contour", "contour", "mask"
SURFACE, UNCERTAINTY, PINS = "surface", "uncertainty", "pins"
LISTED = "your outline"
STRUCTURE = "structure: "
"""What the role of a structure that the user draws starts with. Its name follows."""


@dataclass(frozen=True, eq=False)
class Drawing:
    """One layer, whose first pixel lies at the scan's index `origin`, and the rest `step` on.

    A layer's `role` is its name and its identity. Those of one `stage` are visible together,
    and hide the other stages. A layer of no stage stays visible. A `hollow` layer shows only edges
    in a slice, and `vertices` are those of the surface that it stands for. A volume's probe lies
    along `slice_axis`.
    """

    role: str
    kind: Literal["image", "labels", "shapes", "points", "surface", "vectors"]
    data: Any
    options: dict[str, Any] = field(default_factory=dict)
    stage: str | None = None
    origin: Array | float = 0
    step: Array | float = 1
    hollow: bool = False
    vertices: Array | None = None
    slice_axis: int = 0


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
    role: str, labels: Array, palette: Sequence[Any], opacity: float, stage: str | None = None
) -> Drawing:
    """Draw labels 1, 2 and so on in the colours of `palette`."""
    # Wider labels, or a colour dictionary, would have napari compile on the window's thread.
    colormap = CyclicLabelColormap(colors=["transparent", *palette])
    options = {"colormap": colormap, "opacity": opacity}
    return Drawing(role, "labels", labels.astype(np.uint8), options, stage)


def heat_map(role: str, image: Array) -> Drawing:
    """Draw the positive part of an image as a glow over the scan. It is a stage of its own."""
    limits = 0, max(float(image.max()), 1e-6)
    options = {"colormap": "inferno", "contrast_limits": limits, "blending": "additive"}
    return Drawing(role, "image", image, options | {"opacity": 0.6, "rgb": False}, role)


def line_width(scan: Scan) -> float:
    """Return a width, in the scan's pixels, that is about two on the screen."""
    return max(scan.pixels.shape) / 300
