"""Outline the fan, leaving out the scanner's text, ticks and grey bar."""

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.numerics.sampling import sample
from napari_trusseg.probe.geometry import Probe, across, ray_directions
from napari_trusseg.probe.overview import BlankImageError, Overview
from napari_trusseg.shapes.regions import largest_region

_FAINTEST_ECHO = 0.025  # share of white above the background; JPEG ringing stays below it
_THICKEST_TEXT = 5  # overview pixels
_INSIDE_RIM = np.array([[4], [6]])  # overview pixels, clear of the rim's glow


def outline_field_of_view(overview: Overview, probe: Probe) -> Array:
    """Return the fan as a polygon (n, 2) in the scan's index coordinates.

    A fan is convex but for the notch at the probe. The hull of the echo therefore takes in a
    bladder, a shadow or a standoff, which are as black as the background.
    """
    centre = overview.from_scan(np.array(probe.centre))
    radius = probe.radius / overview.step[0]
    echo = _largest_echo(overview.pixels, centre, radius, probe.axis)
    basis = np.stack([probe.axis, across(probe.axis)])
    points = (np.argwhere(echo & ~ndimage.binary_erosion(echo)) - centre) @ basis.T
    points = points[np.hypot(*points.T) > radius]
    if np.count_nonzero(points[:, 0] > radius) < 3:
        raise BlankImageError("The image shows no echo ahead of the probe.")

    points = np.vstack([points, [[0, -0.1], [0, 0.1]]])  # the fan's apex, wide enough for a hull
    outer = points[ConvexHull(points).vertices]
    outer = outer[np.hypot(*outer.T) > radius]
    degrees = np.degrees(np.arctan2(outer[:, 1], outer[:, 0]))
    inner = radius * ray_directions(probe.axis, np.linspace(degrees.max(), degrees.min(), 24))
    return overview.to_scan(centre + np.vstack([outer[np.argsort(degrees)] @ basis, inner]))


def _largest_echo(pixels: Array, centre: Array, radius: float, axis: Array) -> Mask:
    # The inside of the probe shows the background, which need not be as black as the padding.
    rays = ray_directions(axis, np.linspace(-40, 40, 9))[:, None]
    background = np.median(sample(pixels, centre + rays * (radius - _INSIDE_RIM)))
    threshold = min(float(background), 0.15) + _FAINTEST_ECHO
    echo = ~_eroded(~_eroded(pixels > threshold))  # an opening, which removes the text
    if not echo.any():
        raise BlankImageError("The image shows no area of echo.")
    return largest_region(echo)


def _eroded(mask: Mask) -> Mask:
    """Erode by a square as wide as the thickest text, several times faster than SciPy does."""
    for _ in range(_THICKEST_TEXT - 1):  # by one pixel each time, along each axis in turn
        before, mask = mask, mask.copy("K")
        mask[1:] &= before[:-1]
        mask[:-1] &= before[1:]
        mask = mask.T
    return mask
