"""Where the rectum lies: round the probe, and up to just behind the gland.

The wall is not searched for in the image. Its layers and a balloon's echoes look alike, whereas the
gland's back is known, and only a thin fascia parts the two.
"""

import numpy as np
from scipy import ndimage

from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.probe.geometry import ScanPlane, across
from napari_trusseg.results.result import Result

_FASCIA_MM = 1.0  # between the gland and the wall
_THINNEST_MM = 2.0  # where the gland leaves less room, the wall reaches into the probe's circle
_HALF_ANGLE_DEGREES = 60.0  # each side of the probe's axis
_PAST_THE_GLAND_MM = 5.0  # at each end
_SMOOTHING_MM = 2.0  # along the probe
# The gland curves away from the rectum towards its ends. The wall follows it only so far beyond
# where it lies at the closest quarter of the slices.
_FOLLOWING_MM = 1.0
_CLOSEST_SHARE = 0.25


def anterior_wall(result: Result, spacing: Array, thickness_mm: float) -> Mask:
    """Return an arc round the probe on each of the gland's slices, and a little past its ends."""
    wall = np.zeros(result.mask.shape, bool)
    if not result.found:
        return wall
    rays = _Rays(result, spacing)
    is_ahead = np.abs(rays.degrees) <= _HALF_ANGLE_DEGREES
    outer_radii = rays.outer_radii()
    thinnest_mm = min(_THINNEST_MM, thickness_mm)
    slices = rays.slices_of(wall)
    for index in np.flatnonzero(outer_radii):
        outer = outer_radii[index]
        inner = np.clip(rays.probe_mm, outer - thickness_mm, outer - thinnest_mm)
        slices[index] = is_ahead & (inner <= rays.radii) & (rays.radii < outer)
    wall[result.mask] = False
    return wall


def fill_lumen(result: Result, spacing: Array, wall: Mask) -> None:
    """Add to a rectal `wall`, in place, all that lies between it and the probe's centre."""
    rays = _Rays(result, spacing)
    sectors = np.rint(rays.degrees / rays.sector_degrees).astype(int)
    sectors -= sectors.min()
    for section in rays.slices_of(wall):
        if section.any():
            farthest = np.zeros(sectors.max() + 1)
            np.maximum.at(farthest, sectors[section], rays.radii[section])
            # A ray at the edge of a sector may be shorter than the sector's longest.
            section |= rays.radii < farthest[sectors] - rays.pixel_mm


class _Rays:
    """The `radii` in mm and the `degrees` of a transverse slice's pixels, about the probe."""

    def __init__(self, result: Result, spacing: Array) -> None:
        view = result.view
        if view is None or view.probe.is_linear or result.plane is ScanPlane.SAGITTAL:
            raise TrussegError(
                "The rectum is placed round a curved probe in transverse views, and this scan "
                "shows none."
            )
        probe = view.probe
        self._axis = probe.slice_axis
        self._gland = self.slices_of(result.mask)
        is_volume = len(spacing) == 3
        self._step_mm = spacing[self._axis] if is_volume else np.inf
        pixel = np.delete(spacing, self._axis) if is_volume else spacing
        offsets = (grid_points(self._gland.shape[1:]) - probe.centre) * pixel
        self.radii = np.linalg.norm(offsets, axis=-1)
        self.degrees = np.degrees(np.arctan2(offsets @ across(probe.axis), offsets @ probe.axis))
        self.probe_mm = probe.radius * pixel[0]
        self.pixel_mm = pixel.max()
        self.sector_degrees = np.degrees(2 * self.pixel_mm / self.probe_mm)

    def slices_of(self, mask: Mask) -> Mask:
        """View a mask as transverse slices."""
        return mask[None] if mask.ndim == 2 else np.moveaxis(mask, self._axis, 0)

    def outer_radii(self) -> Array:
        """Return the radius of the wall's outer face on each slice, or 0 where it has none."""
        gland = self._gland
        indices = np.flatnonzero(gland.any(axis=(1, 2)))
        room = np.array([self.radii[gland[index]].min() for index in indices]) - _FASCIA_MM
        room = np.minimum(room, np.quantile(room, _CLOSEST_SHARE) + _FOLLOWING_MM)

        past = round(_PAST_THE_GLAND_MM / self._step_mm)
        walled = np.arange(max(indices[0] - past, 0), min(indices[-1] + past + 1, len(gland)))
        radii = np.interp(walled, indices, room)
        if len(walled) > 1:
            radii = ndimage.gaussian_filter1d(radii, _SMOOTHING_MM / self._step_mm, mode="nearest")
        outer = np.zeros(len(gland))
        outer[walled] = radii
        return outer
