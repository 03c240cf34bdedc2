"""Where the probe is, and the rays that leave it."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

import numpy as np

from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, IndexPoints

Side = Literal["top", "bottom", "left", "right"]

AXES: dict[Side, tuple[float, float]] = {
    "top": (1.0, 0.0),
    "bottom": (-1.0, 0.0),
    "left": (0.0, 1.0),
    "right": (0.0, -1.0),
}
"""The (row, column) direction in which a probe faces, for each side of the image."""

_MOST_TILT_DEGREES = 45
_QUARTER_TURN_SIGNS = np.array([-1, 1])


class ScanPlane(StrEnum):
    """Which way a frame cuts the gland. Each member equals its text."""

    TRANSVERSE = "transverse"
    SAGITTAL = "sagittal"


@dataclass(frozen=True)
class Probe:
    """The probe's surface in an image: a circle, or the straight line of a linear array.

    `segment` finds the probe by itself. Give it a `Probe` if the one that it finds is wrong.

    Parameters
    ----------
    centre : (row, column)
        The centre of the circle, as array indices. It may lie outside the image.
    radius : float
        The radius of the circle, in pixel heights.
    side : "top", "bottom", "left" or "right"
        The side of the image at which the probe lies. That side is posterior.
    slice_axis : 0, 1 or 2
        In a volume, the array axis along which the probe lies. The other parameters then refer
        to the transverse slice that the other two axes span.
    tilt : float, optional
        How far it is turned from facing straight across the image, up to 45 degrees either way.
        A positive tilt is anticlockwise on the screen.
    is_linear : bool, optional
        If true, `centre` is the middle of the array, and `radius` is half its length.

    Raises
    ------
    TrussegError
        If the side or the slice axis is unknown, a number is not finite, or the radius is not
        positive.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> import numpy as np
    >>> probe = ts.Probe(centre=(196, 160), radius=17, side="bottom")
    >>> probe.axis.tolist()
    [-1.0, 0.0]
    >>> probe.face(aspect=np.ones(2)).tolist()
    [179.0, 160.0]
    """

    centre: tuple[float, float]
    radius: float
    side: Side
    slice_axis: int = 0
    tilt: float = 0.0
    is_linear: bool = False

    def __post_init__(self) -> None:
        if self.side not in AXES:
            raise TrussegError(f"The probe's side is one of {', '.join(AXES)}, not {self.side!r}.")
        if len(self.centre) != 2 or not all(map(math.isfinite, [*self.centre, self.radius])):
            raise TrussegError("The probe needs a finite (row, column) centre and radius.")
        if self.slice_axis not in (0, 1, 2):
            raise TrussegError("The probe's slice axis is 0, 1 or 2.")
        if self.radius <= 0:
            raise TrussegError("The probe's radius must be above 0.")
        if not abs(self.tilt) <= _MOST_TILT_DEGREES:
            raise TrussegError("The probe's tilt is at most 45 degrees. Choose another side.")

    @classmethod
    def facing(cls, axis: Array, centre: IndexPoints, radius: float, is_linear: bool) -> "Probe":
        """Make a probe that faces any way.

        Parameters
        ----------
        axis : (2,) array
            A vector from the probe into the tissue, as (row, column).
        centre, radius, is_linear
            As for the class.

        Returns
        -------
        Probe
        """
        tilt = round(tilt_of(axis), 1) + 0.0
        row, column = map(float, centre)
        return cls((row, column), float(radius), side_facing(axis), 0, tilt, is_linear)

    @property
    def axis(self) -> Array:
        """The unit vector (2,) from the probe into the tissue, as (row, column)."""
        return turned(AXES[self.side], self.tilt)

    def in_array(self, direction: Array, ndim: int) -> Array:
        """Express a direction in the transverse plane in the axes of the scan's array.

        Parameters
        ----------
        direction : (2,) array
            A direction in a transverse slice, as (row, column).
        ndim : 2 or 3
            The number of axes of the array: 2 for a frame, and 3 for a volume.

        Returns
        -------
        (ndim,) array
            The same direction. In a volume, its component along `slice_axis` is 0.
        """
        if ndim == 3:
            return np.insert(direction, self.slice_axis, values=0)
        return direction

    def face(self, aspect: Array) -> IndexPoints:
        """Return the point at which the probe's axis leaves its surface.

        Parameters
        ----------
        aspect : (2,) array
            The height and the width of a pixel, in pixel heights, as `Scan.aspect` gives them.

        Returns
        -------
        (2,) array
            The point, as the array indices (row, column).
        """
        ahead = 0.0 if self.is_linear else self.radius
        return np.add(self.centre, ahead * self.axis / aspect)


def side_facing(direction: Array) -> Side:
    """Return the side from which a probe faces most nearly in `direction` (2,)."""
    row, column = direction.tolist()
    return max(AXES, key=lambda side: row * AXES[side][0] + column * AXES[side][1])


def tilt_of(direction: Array) -> float:
    """Return the degrees by which `direction` (2,) is turned from that of `side_facing`."""
    ahead, sideways = (basis_of(np.array(AXES[side_facing(direction)])) @ direction).tolist()
    return math.degrees(math.atan2(sideways, ahead))


def turned(axis: tuple[float, float], degrees: float) -> Array:
    """Return one of `AXES` (2,), turned by a tilt."""
    row, column = axis
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([row * cos - column * sin + 0.0, column * cos + row * sin + 0.0])  # no -0.0


def across(axis: Array) -> Array:
    """Rotate `axis` (..., 2) by a quarter turn, from the row axis towards the column axis."""
    return axis[..., ::-1] * _QUARTER_TURN_SIGNS


def basis_of(axis: Array) -> Array:
    """Return the directions (2, 2) along an `axis` (2,) and across it."""
    row, column = axis.tolist()
    return np.array([[row, column], [-column, row]])


def ray_directions(axis: Array, degrees: Array) -> Array:
    """Return unit vectors (..., angle, 2) at each of `degrees` from each `axis` (..., 2)."""
    radians = np.radians(degrees)[:, None]
    ahead = axis[..., None, :]
    sideways = across(axis)[..., None, :]
    return ahead * np.cos(radians) + sideways * np.sin(radians)
