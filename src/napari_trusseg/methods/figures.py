"""What a step has to show, in terms that know no viewer. Points and rasters are in the probe frame.

A figure's `role` names its layer. Figures of one `group` are visible together, and hide those of
the other groups. One with no group stays visible.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.numerics.sampling import Raster
from napari_trusseg.probe.view import View

INITIAL = "initial contour"
"""The role of the outline that the deformation starts from, which the user may move."""

THIN = 0.6
"""The weight of lines that are many, and would otherwise hide the scan."""


@dataclass(frozen=True, eq=False)
class ProbeView:
    """The probe and the field of view."""

    view: View


@dataclass(frozen=True, eq=False)
class Heat:
    """A glow over the scan where `raster` is positive. It is a group of its own."""

    role: str
    raster: Raster


@dataclass(frozen=True, eq=False)
class Regions:
    """The labels 1, 2 and so on of `raster`, in the colours of `palette`. A group of its own."""

    role: str
    raster: Raster
    palette: Sequence[str]


@dataclass(frozen=True, eq=False)
class Guides:
    """Lines (n, 2, ndim) or polygons (n, k, ndim). A volume does not show them."""

    role: str
    shapes: MmPoints
    colour: str
    group: str
    weight: float = 1.0


@dataclass(frozen=True, eq=False)
class Outline:
    """A contour or a surface, as its edge in every slice."""

    role: str
    vertices: MmPoints
    colour: str
    group: str | None = None


@dataclass(frozen=True, eq=False)
class Mesh:
    """A surface, for the 3D view. It is a group of its own."""

    role: str
    vertices: MmPoints


@dataclass(frozen=True, eq=False)
class Iterations:
    """The `outlines` so far. A frame shows them all, and a volume the latest."""

    outlines: Sequence[MmPoints]
    group: str


@dataclass(frozen=True, eq=False)
class Histogram:
    """A plot of the `density` of a `quantity` at its `levels`, with two classes and a threshold."""

    quantity: str
    levels: Array
    density: Array
    gland: Array
    other: Array
    threshold: float


@dataclass(frozen=True, eq=False)
class Unrolled:
    """Radial strips side by side.

    Attributes
    ----------
    pixels : (strip, along) array
    response : (pattern, strip, along) array
    degrees : (strip,) array
        From the probe's axis.
    distances : (along,) array
        In mm from the probe.
    """

    pixels: Array
    response: Array
    degrees: Array
    distances: Array


Chart = Histogram | Unrolled
"""A figure that a dock shows, and that is no layer."""

Figure = ProbeView | Heat | Regions | Guides | Outline | Mesh | Iterations | Chart
