"""Putting DICOM images that have positions in order, on one even grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_trusseg.data.plane import Plane, all_have_places, fan_out
from napari_trusseg.data.scan import WIDEST_GAP_MM, Grid
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.limits import check_size
from napari_trusseg.numerics.arrays import Array, Image

SAME_MM = 0.01
"""Positions that differ by less are one."""

_RIGHT_ANGLE = 0.01  # error in the products of an image's axes that rounding explains
_OFF_GRID = 0.05  # share of a step by which a slice may miss its position
_ROUNDING_MM = 0.02  # what writing a position with few digits can do
_JITTER = 0.75  # a gap over this share of the usual one is the usual step, made imprecisely
_FINEST = 0.25  # share of the usual gap, below which the even grid does not go


@dataclass(frozen=True, eq=False)
class Spread:
    """The `heights` of sorted slices along their normal, in mm."""

    heights: Array

    @property
    def gaps(self) -> Array:
        """The distances between neighbours."""
        return np.diff(self.heights)

    @property
    def is_even(self) -> bool:
        """Whether the slices lie on an even grid as they are."""
        even = np.linspace(self.heights[0], self.heights[-1], len(self.heights))
        return bool(np.abs(self.heights - even).max() <= slack_for(self.gaps.mean()))

    @property
    def even_heights(self) -> Array:
        """The heights of an even grid that is as fine as the closest slices are.

        If slices are only missing, it passes through all the others.
        """
        count = len(self.heights)
        if not self.is_even:
            usual = np.quantile(self.gaps, 0.5, method="lower")
            smallest = self.gaps.min()
            step = usual if smallest > _JITTER * usual else max(smallest, _FINEST * usual)
            count = round(np.ptp(self.heights) / step) + 1
            check_size((count,))
        return np.linspace(self.heights[0], self.heights[-1], count)

    @property
    def step(self) -> float:
        """The mm between the slices of the even grid."""
        return float(f"{np.diff(self.even_heights).mean():.7g}")

    @property
    def has_wide_gap(self) -> bool:
        """Whether the even grid would guess too long a stretch of the gland."""
        return not self.is_even and self.gaps.max() > WIDEST_GAP_MM

    def __str__(self) -> str:
        return (
            f"The steps between slices are uneven, from {self.gaps.min():.3g} to "
            f"{self.gaps.max():.3g} mm, with the widest after slice {self.gaps.argmax() + 1}."
        )

    def resampled(self, slices: Image) -> Image:
        """Interpolate `slices` linearly onto the even grid. One that lies on it stays as it is."""
        indices = np.interp(self.even_heights, self.heights, np.arange(len(slices)))
        check_size((len(indices), *slices.shape[1:]))
        even = np.empty((len(indices), *slices.shape[1:]), slices.dtype)
        for number, index in enumerate(indices):
            if abs(index - round(index)) < _OFF_GRID:
                even[number] = slices[round(index)]
                continue
            before = int(index)
            share = np.float32(index % 1)
            mixed = slices[before] * (1 - share) + slices[before + 1] * share
            even[number] = mixed if slices.dtype.kind == "f" else np.rint(mixed)
        return even


def have_places(planes: Sequence[Plane]) -> bool:
    """Tell whether images have distinct positions or axes, and so are meant as a volume."""
    places = [plane.place for plane in planes]
    known = np.array([place for place in places if place is not None])
    return len(known) > 1 and bool(np.ptp(known, axis=0).max() > SAME_MM)


def heights_of(planes: Sequence[Plane]) -> Array:
    """Return where each slice lies along their normal in mm, or say why they are no stack."""
    if not all_have_places(planes):
        raise TrussegError(
            "Some slices have no position, or a malformed one. Export the series again."
        )
    if fan_out(planes):
        raise TrussegError("The slices are not parallel.")
    places = np.array([plane.place for plane in planes])
    along_row, down = places[0, 1:]
    offsets = places[:, 0] - places[0, 0]
    heights = offsets @ np.cross(along_row, down)
    sideways = np.abs(offsets @ np.transpose([down, along_row])).max()
    if sideways > slack_for(np.ptp(heights) / (len(planes) - 1)):
        raise TrussegError("The slices are shifted sideways. Resample them onto a square grid.")
    return heights


def slack_for(step: float) -> float:
    """Return the mm by which a slice may miss its position on a grid of this step."""
    return max(_OFF_GRID * step, _ROUNDING_MM)


def grid_of(first: Plane, shape: tuple[int, ...], spacing: Sequence[float | None]) -> Grid | None:
    """Return the grid of slices of this `shape` that start at `first`, if that has a place."""
    place = first.place
    if place is None:
        return None
    origin, along_row, down = place
    axes = np.array([along_row, down, np.cross(along_row, down)])
    if not np.allclose(axes @ axes.T, np.eye(3), atol=_RIGHT_ANGLE):
        raise TrussegError("The image's axes are not at right angles. Export it again.")
    return Grid(
        size=shape[::-1],
        spacing=tuple(mm or 1.0 for mm in spacing[::-1]),
        origin=tuple(origin.tolist()),
        direction=tuple(axes.T.ravel().tolist()),
    )
