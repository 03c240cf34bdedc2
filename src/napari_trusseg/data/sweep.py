"""What the user states of a sweep. With the loop's files, it always gives the same volume."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Image, Mask

VOXEL_MM = 0.4
"""Finer than the grid on which a gland is outlined, and coarse enough to average speckle."""

_FINEST_VOXEL_MM = 0.05
_COARSEST_VOXEL_MM = 5.0
_LARGEST_RADIUS_MM = 100.0


@dataclass(frozen=True)
class FixedTransform:
    """A `matrix` of 16 numbers, row by row, from the coordinates `source` to `target`."""

    source: str
    target: str
    matrix: tuple[float, ...]


@dataclass(frozen=True)
class PlusCalibration:
    """What a PLUS configuration file says of the reconstruction of its sequences.

    Attributes
    ----------
    transforms : tuple of FixedTransform
    clip : tuple of int or None
        The first row that holds the ultrasound, the row after the last, and the same for columns.
    image, reference : str
        The names of the coordinates of a frame and of the volume. The second may be empty.
    """

    transforms: tuple[FixedTransform, ...] = ()
    clip: tuple[int, int, int, int] | None = None
    image: str = "Image"
    reference: str = ""


@dataclass(frozen=True)
class Sweep:
    """How a loop's frames lie in space. `reconstruct` describes each attribute.

    With no `degrees`, the loop's own files give each frame's pose.
    """

    degrees: tuple[float, ...] | None = None
    probe_radius: float | None = None
    calibration: PlusCalibration | None = None
    voxel: float = VOXEL_MM

    def __post_init__(self) -> None:
        if (self.degrees is None) != (self.probe_radius is None):
            raise TrussegError(
                "A rotational sweep needs both its angles (--sweep) and the mm from the frames' "
                "last row to the axis of rotation (--probe-radius)."
            )
        if self.degrees is not None and self.calibration is not None:
            raise TrussegError("Give a sweep either its angles or a PLUS calibration, not both.")
        if self.degrees is not None and not all(map(math.isfinite, self.degrees)):
            raise TrussegError("Every angle of a sweep must be a finite number of degrees.")
        if not 0 <= (self.probe_radius or 0) <= _LARGEST_RADIUS_MM:
            raise TrussegError(f"The probe's radius lies from 0 to {_LARGEST_RADIUS_MM:g} mm.")
        if not _FINEST_VOXEL_MM <= self.voxel <= _COARSEST_VOXEL_MM:
            raise TrussegError(
                f"A sweep's voxels lie from {_FINEST_VOXEL_MM:g} to {_COARSEST_VOXEL_MM:g} mm."
            )

    def angles(self, count: int) -> tuple[float, ...]:
        """Return the degrees of each of `count` frames. They run on past a full turn."""
        assert self.degrees is not None
        if len(self.degrees) == 2:
            first, last = self.degrees
            return tuple(np.linspace(first, last, count).tolist())
        if len(self.degrees) != count:
            raise TrussegError(
                f"There are {len(self.degrees)} angles for {count} frames. Give one for each, or "
                "only the first and the last."
            )
        return tuple(np.unwrap(self.degrees, period=360).tolist())


def checked_degrees(degrees: ArrayLike) -> tuple[float, ...]:
    """Return a sweep's angles as they are stored, or say what is wrong with them."""
    try:
        values = np.array(degrees, float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 1 or len(values) < 2:
        raise TrussegError(
            "A sweep's angles are the degrees of its first and its last frame, such as -60,60, or "
            "those of every frame."
        )
    return tuple(values.tolist())


@dataclass(frozen=True, eq=False)
class SweptScreen:
    """The `mean` of a sweep's frames, in which speckle fades and the scanner's text does not.

    `voxels_of` takes a mask of that image to all the voxels that its pixels went into.
    """

    mean: Image
    voxels_of: Callable[[Mask], Mask]
