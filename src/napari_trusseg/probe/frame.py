"""The probe frame: one working grid, with the probe on top, in which everything is learned.

Points in it are (depth, lateral) in mm from the probe's face. Depth grows towards anterior.
"""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.data.scan import Scan
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.numerics.sampling import grid_points, resample, sample, sample_lines
from napari_trusseg.probe.geometry import across
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.probe.view import View
from napari_trusseg.shapes.contour import Contour

PIXEL_MM = 0.5
"""Finer than any boundary that ultrasound shows, and coarse enough to average speckle."""

SHAPE = (211, 241)
CORNER_MM = np.array([-20.0, -60.0])
"""The grid reaches from 20 mm behind the probe's face to 85 mm ahead, and 60 mm to each side."""

GRID_MM = CORNER_MM + PIXEL_MM * grid_points(SHAPE)

_SMALLEST_VIEW_MM2 = 100.0


@dataclass(frozen=True, eq=False)
class ProbeAxes:
    """Millimetres from the probe's face, and how they map to a scan.

    Attributes
    ----------
    face, steps : (ndim,) and (ndim, ndim) arrays
        ``face + mm @ steps`` is the index in the scan of the point `mm`.
    probe_radius : float
        In mm. The probe's centre lies that far behind its face.
    """

    face: Array
    steps: Array
    probe_radius: float

    def to_scan(self, points: Array) -> Array:
        """Convert points (..., ndim) in mm to the scan's index coordinates."""
        return self.face + points @ self.steps

    def from_scan(self, points: Array) -> Array:
        """Convert the scan's index coordinates (..., ndim) to mm."""
        return (points - self.face) @ np.linalg.inv(self.steps)

    def spans(self, points: Array) -> Mask:
        """Tell which of `points` (..., ndim) lie between the first slice and the last."""
        return np.ones(points.shape[:-1], bool)

    def beams(self, points: Array) -> Array:
        """Return the direction (n, 2), as (depth, lateral), from the probe to each of `points`."""
        outward = points[:, -2:] + [self.probe_radius, 0]
        return outward / np.maximum(np.hypot(*outward.T), 1e-9)[:, None]


@dataclass(frozen=True, eq=False)
class ProbeFrame(ProbeAxes):
    """A frame on the working grid.

    Attributes
    ----------
    pixels : SHAPE array
        Grey values with mean 0 and deviation 1 over the field of view, and black outside it.
    in_view : SHAPE mask
        The field of view.
    """

    pixels: Array
    in_view: Mask

    def seen(self, points: Array) -> Mask:
        """Tell which of `points` (..., 2) the scan shows."""
        return sample_mm(self.in_view, points) > 0.5

    def mirrored(self) -> "ProbeFrame":
        """Swap left and right."""
        pixels, in_view = self.pixels[:, ::-1].copy(), self.in_view[:, ::-1].copy()
        return ProbeFrame(self.face, self.steps * [[1], [-1]], self.probe_radius, pixels, in_view)


def sample_mm(image: Array, points: Array) -> Array:
    """Interpolate an image on the working grid at `points` (..., 2) in mm."""
    return sample(image, (points - CORNER_MM) / PIXEL_MM)


def lines_mm(image: Array, starts: Array, directions: Array, distances: Array) -> Array:
    """Do `sample_lines` on the working grid, in mm."""
    return sample_lines(image, (starts - CORNER_MM) / PIXEL_MM, directions, distances / PIXEL_MM)


def mask_of(vertices: Array) -> Mask:
    """Fill a polygon (n, 2) in mm on the working grid."""
    return Contour((vertices - CORNER_MM) / PIXEL_MM).to_mask(SHAPE)


def make_probe_frame(scan: Scan, view: View, mm_per_row: float) -> ProbeFrame:
    """Resample a frame whose rows are, or are taken to be, `mm_per_row` apart."""
    probe, fan = view.probe, view.fan
    face = probe.face(scan.aspect)
    pixels_per_mm = 1 / (mm_per_row * scan.aspect)
    steps = np.stack([probe.axis, across(probe.axis)]) * pixels_per_mm

    in_view = mask_of((fan - face) @ np.linalg.inv(steps))
    if np.count_nonzero(in_view) * PIXEL_MM**2 < _SMALLEST_VIEW_MM2:
        raise BlankImageError("The view ahead of the probe is too small to hold one.")
    black = float(scan.pixels.min())
    pixels = resample(scan.pixels, face + CORNER_MM @ steps, PIXEL_MM * steps, SHAPE, black)
    seen = pixels[in_view]
    pixels = (np.where(in_view, pixels, seen.min()) - seen.mean()) / (seen.std() or 1)
    return ProbeFrame(face, steps, probe.radius * mm_per_row, pixels, in_view)
