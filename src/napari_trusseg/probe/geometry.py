"""Where the probe is, and the rays that leave it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array

Side = Literal["top", "bottom", "left", "right"]

AXES: dict[Side, tuple[float, float]] = {
    "top": (1.0, 0.0),
    "bottom": (-1.0, 0.0),
    "left": (0.0, 1.0),
    "right": (0.0, -1.0),
}
"""The (row, column) direction in which a probe at each side of the image looks."""


@dataclass(frozen=True)
class Probe:
    """The circle of the probe's surface in a transverse image.

    Attributes
    ----------
    centre : (row, column)
        In array index coordinates. It may lie outside the image.
    radius : float
        In pixel heights.
    side : {"top", "bottom", "left", "right"}
        The side of the image that the probe looks from, which is posterior.
    slice_axis : int
        In a volume, the array axis along which the probe lies. The rest then describes the
        transverse slice that the other two axes span.
    """

    centre: tuple[float, float]
    radius: float
    side: Side
    slice_axis: int = 0

    def __post_init__(self) -> None:
        if self.side not in AXES:
            raise TrussegError(f"The probe's side is one of {', '.join(AXES)}, not {self.side!r}.")
        if len(self.centre) != 2 or not np.isfinite([*self.centre, self.radius]).all():
            raise TrussegError("The probe needs a finite (row, column) centre and radius.")
        if self.slice_axis not in (0, 1, 2):
            raise TrussegError("The probe's slice axis is 0, 1 or 2.")
        if self.radius <= 0:
            raise TrussegError("The probe's radius must be above 0.")

    @property
    def axis(self) -> Array:
        """Unit vector from the probe into the tissue."""
        return np.array(AXES[self.side])

    def in_array(self, direction: Array, ndim: int) -> Array:
        """Turn a `direction` (2,) in a transverse slice into one in a frame or a volume."""
        return np.insert(direction, self.slice_axis, 0) if ndim == 3 else direction

    def face(self, aspect: Array) -> Array:
        """Return the point of the surface that lies on the axis, for pixels of this `aspect`."""
        return np.add(self.centre, self.radius * self.axis / aspect)


def across(axis: Array) -> Array:
    """Turn `axis` (..., 2) a quarter turn, so that rows become columns."""
    return np.stack([-axis[..., 1], axis[..., 0]], axis=-1)


def ray_directions(axis: Array, degrees: Array) -> Array:
    """Return unit vectors (..., angle, 2) at each of `degrees` from each `axis` (..., 2)."""
    radians = np.radians(degrees)[:, None]
    return axis[..., None, :] * np.cos(radians) + across(axis)[..., None, :] * np.sin(radians)
