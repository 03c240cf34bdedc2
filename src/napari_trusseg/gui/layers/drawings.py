"""The content and the look of a layer, apart from any viewer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap

from napari_trusseg.data.scan import Scan
from napari_trusseg.methods.steps import Stage
from napari_trusseg.numerics.arrays import Array

PROBE = "probe"
CONTOUR = "contour"
MASK = "mask"
SURFACE = "surface"
PINS = "pins"
LISTED = "your outline"
EXTRA = "+ "
"""What the role of a layer starts with, if a result has it only when the user asks."""

RESULT = "result"
"""The group of the result's layers."""


@dataclass(frozen=True, eq=False)
class Drawing:
    """One layer.

    Attributes
    ----------
    role : str
        Its name, and its identity among the layers of one scan.
    kind, data, options
        As napari's ``Layer.create`` takes them.
    group : str or None
        Layers of one group are visible together, and hide the other groups. None stays visible.
    stage : Stage or None
        The part of the pipeline that it shows.
    origin, step : array or float
        The scan's index of its first pixel, and how far on the next ones lie.
    hollow : bool
        Whether it shows only edges in a slice.
    tint : float or None
        Its opacity while it is selected, if it is clear at other times.
    vertices : array or None
        Those of the surface that it stands for.
    slice_axis : int
        That along which a volume's probe lies.
    """

    role: str
    kind: Literal["image", "labels", "shapes", "points", "surface", "vectors"]
    data: Any
    options: dict[str, Any] = field(default_factory=dict)
    group: str | None = None
    stage: Stage | None = None
    origin: Array | float = 0
    step: Array | float = 1
    hollow: bool = False
    tint: float | None = None
    vertices: Array | None = None
    slice_axis: int = 0


def polygons(
    role: str,
    shapes: Sequence[Array] | Array,
    colour: str,
    scan: Scan,
    shape_type: str = "polygon",
    group: str | None = None,
    weight: float = 1.0,
) -> Drawing:
    """Draw unfilled shapes, with lines that look alike at any resolution."""
    options = {
        "shape_type": shape_type,
        "edge_color": colour,
        "face_color": "transparent",
        "edge_width": weight * line_width(scan),
    }
    return Drawing(role, "shapes", list(shapes), options, group)


def regions(
    role: str, labels: Array, palette: Sequence[Any], opacity: float, group: str | None = None
) -> Drawing:
    """Draw labels 1, 2 and so on in the colours of `palette`."""
    # Wider labels, or a colour dictionary, would have napari compile on the window's thread.
    colormap = CyclicLabelColormap(colors=["transparent", *palette])
    options = {"colormap": colormap, "opacity": opacity}
    return Drawing(role, "labels", labels.astype(np.uint8), options, group)


def heat_map(role: str, image: Array) -> Drawing:
    """Draw the positive part of an image as a glow over the scan. It is a group of its own."""
    limits = 0, max(float(image.max()), 1e-6)
    options = {"colormap": "inferno", "contrast_limits": limits, "blending": "additive"}
    return Drawing(role, "image", image, options | {"opacity": 0.6, "rgb": False}, role)


def line_width(scan: Scan) -> float:
    """Return a width, in the scan's pixels, that is about two on the screen."""
    return max(scan.pixels.shape) / 300
