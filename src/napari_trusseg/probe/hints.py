"""What a user may say about a scan before it is segmented."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from napari_trusseg.data.edits import as_points
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import IndexPoints, Mask
from napari_trusseg.probe.geometry import Probe, ScanPlane
from napari_trusseg.shapes.outline import UNIT
from napari_trusseg.shapes.regions import box_of

SMALLEST_BOX_PIXELS = 4
"""The least that a box round a gland measures, each way on its slice."""

_FEWEST_START_POINTS = 3
_MOST_START_POINTS = 100_000
_ON_ONE_SLICE = 1.0  # the most that a box's corners differ along the probe, in slices


@dataclass(frozen=True, eq=False)
class Hints:
    """Each is found from the pixels if it is None. `segment` says what they mean."""

    probe: Probe | None = None
    start: IndexPoints | None = None
    plane: ScanPlane | None = None
    box: IndexPoints | None = None

    @classmethod
    def checked(
        cls,
        scan: Scan,
        probe: Probe | None,
        start: ArrayLike | None,
        plane: str | None,
        box: ArrayLike | None,
    ) -> "Hints":
        """Take hints as a user gives them, or refuse them."""
        if start is not None:
            ndim = len(scan.geometry.lengths)
            counts = _FEWEST_START_POINTS, _MOST_START_POINTS
            start = as_points(start, "initial outline", ndim, *counts)
        return cls(probe, start, _checked_plane(plane, scan), _checked_box(box, scan))

    @classmethod
    def of_mask(cls, mask: Mask) -> "Hints":
        """Say where a known gland is, and leave the rest to be found."""
        if not mask.any():
            return cls()
        return cls(box=np.array([[side.start, side.stop] for side in box_of(mask)]).T - 0.5)

    @property
    def slice_axis(self) -> int | None:
        """The array axis along a volume's probe, if the hints give it away."""
        if self.probe:
            return self.probe.slice_axis
        if self.box is None or self.box.shape[1] == 2:
            return None
        extent = np.ptp(self.box, axis=0)
        return int(extent.argmin()) if extent.min() <= _ON_ONE_SLICE else None

    def around(self, axis: int = 0) -> tuple[IndexPoints | None, float | None]:
        """Return the user's rough outline (n, 2) across `axis`, and its slice, where they gave any.

        That is the ellipse within the box, or else within the bounds of the initial outline.
        """
        points = self.start if self.box is None else self.box
        if points is None:
            return None, None
        low, high = points.min(axis=0), points.max(axis=0)
        middle, radii = (low + high) / 2, (high - low) / 2
        if len(middle) == 2:
            return middle + radii * UNIT[2], None
        return np.delete(middle, axis) + np.delete(radii, axis) * UNIT[2], float(middle[axis])


def plane_named(name: str | None) -> ScanPlane | None:
    """Return the plane of this name, or None for none."""
    if name is not None and name not in list(ScanPlane):
        raise TrussegError(f"The plane is {' or '.join(ScanPlane)}, and not {name!r}.")
    return None if name is None else ScanPlane(name)


def _checked_plane(name: str | None, scan: Scan) -> ScanPlane | None:
    plane = plane_named(name)
    if plane is ScanPlane.SAGITTAL and scan.kind is Kind.VOLUME:
        raise TrussegError("A volume is outlined in its transverse slices. Leave the plane out.")
    return plane


def _checked_box(box: ArrayLike | None, scan: Scan) -> IndexPoints | None:
    if box is None:
        return None
    try:
        corners = np.array(box, float)
    except (TypeError, ValueError):
        corners = np.empty(0)
    if corners.shape not in ((2, 2), (2, scan.pixels.ndim)) or not np.isfinite(corners).all():
        raise TrussegError("A box is two opposite corners, such as [(120, 200), (380, 560)].")
    if scan.kind is Kind.CINE:
        corners = corners[:, -2:]
    is_in_plane = corners.shape[1] < scan.pixels.ndim and scan.kind is Kind.VOLUME
    shape = scan.pixels.shape[-corners.shape[1] :]
    last = max(scan.pixels.shape) - 1 if is_in_plane else np.subtract(shape, 1)
    if np.sort(np.ptp(corners.clip(0, last), axis=0))[-2] < SMALLEST_BOX_PIXELS:
        raise TrussegError("The box holds too little of the image. Draw it round the whole gland.")
    return np.sort(corners, axis=0).clip(np.negative(last), np.multiply(last, 2))
