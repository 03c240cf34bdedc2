"""Putting DICOM images in order, on one grid."""

from collections.abc import Sequence

import numpy as np

from napari_trusseg.errors import TrussegError
from napari_trusseg.io.dicom.planes import Plane
from napari_trusseg.scan import Grid

_PARALLEL = 0.005  # difference between direction cosines, about 0.3 degrees
_SAME_MM = 0.01
_OFF_GRID, _OFF_GRID_MM = 0.05, 0.02  # of a step, or what rounding a position can do


def have_places(planes: Sequence[Plane]) -> bool:
    """Tell whether images lie in distinct places, and so are meant as a volume."""
    places = [plane.place for plane in planes]
    known = np.array([place for place in places if place is not None])
    return len(known) > 1 and bool(np.ptp(known, axis=0).max() > _SAME_MM)


def in_order(planes: Sequence[Plane]) -> tuple[list[Plane], float]:
    """Sort slices along their normal, and return them with their step in mm."""
    if any(plane.place is None for plane in planes):
        raise TrussegError("Some slices have no position. Export the series again.")
    places = np.array([plane.place for plane in planes])
    if np.ptp(places[:, 1:], axis=0).max() > _PARALLEL:
        raise TrussegError(
            "The slices are not parallel, as in a rotational sweep. Reconstruct the volume on the "
            "scanner, and export that."
        )
    along_row, down = places[0, 1:]
    offsets = (places[:, 0] - places[0, 0]) @ np.array(
        [np.cross(along_row, down), down, along_row]
    ).T
    order = np.argsort(offsets[:, 0], kind="stable")
    heights = offsets[order, 0]
    gaps, even = np.diff(heights), np.linspace(heights[0], heights[-1], len(heights))
    if gaps.min() < _SAME_MM:
        raise TrussegError(
            "Two slices have one position. Remove any copies, or export one volume at a time."
        )
    slack = max(_OFF_GRID * gaps.mean(), _OFF_GRID_MM)
    if np.abs(heights - even).max() > slack:
        raise TrussegError(
            f"The steps between slices are uneven, from {gaps.min():.3g} to {gaps.max():.3g} mm. "
            "A slice may be missing: export the series again."
        )
    if np.abs(offsets[:, 1:]).max() > slack:
        raise TrussegError("The slices are shifted sideways. Resample them onto a square grid.")
    return [planes[number] for number in order], float(f"{gaps.mean():.7g}")


def grid_of(planes: Sequence[Plane], spacing: tuple[float, ...]) -> Grid | None:
    """Return the grid of sorted slices, or of one image, if they have a place."""
    if (place := planes[0].place) is None:
        return None
    axes = np.array([*place[1:], np.cross(*place[1:])])
    if not np.allclose(axes @ axes.T, np.eye(3), atol=0.01):
        raise TrussegError("The image's axes are not at right angles. Export it again.")
    size = planes[0].header.Columns, planes[0].header.Rows, len(planes)
    return Grid(
        size, (*spacing[::-1], 1.0)[:3], tuple(place[0].tolist()), tuple(axes.T.ravel().tolist())
    )
