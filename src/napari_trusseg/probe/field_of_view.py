"""Outline the fan, leaving out the scanner's text, ticks and grey bar.

Lengths are in overview pixels, and grey levels run from black at 0 to white at 1.
"""

import statistics

import numpy as np

from napari_trusseg.numerics.arrays import Array, Image, IndexPoints, Mask
from napari_trusseg.numerics.sampling import sample
from napari_trusseg.probe.geometry import Probe, basis_of, ray_directions
from napari_trusseg.probe.overview import BlankImageError, Overview
from napari_trusseg.shapes.hull import convex_hull
from napari_trusseg.shapes.regions import grown, largest_region, pixels_of

# The background is read inside the probe, at these angles from its axis and these distances from
# its rim. The distances keep clear of the rim's glow.
_BACKGROUND_DEGREES = np.linspace(-40, 40, 9)
_INSIDE_RIM_PIXELS = np.array([4, 6])
_MAX_BACKGROUND_GREY = 0.15  # A brighter reading is limited to this level.
_FAINTEST_ECHO_GREY = 0.025  # Above the background. JPEG ringing stays below it.
_THICKEST_TEXT_PIXELS = 5  # Bright structures that are thinner than this are removed.
_MAYBE_IN_VIEW, _SURELY_IN_VIEW = 0.05, 0.95

_MIN_POINTS_AHEAD = 3  # A fan needs so many points on its edge ahead of the probe.
# Two points beside the probe's centre, as (ahead, sideways). They stand for the fan's apex, and
# give it enough width for a convex hull.
_APEX_PIXELS = np.array([[0, -0.1], [0, 0.1]])
_NOTCH_VERTICES = 24  # The polygon follows the probe's surface with this many vertices.


def outline_field_of_view(overview: Overview, probe: Probe, in_view: Image) -> IndexPoints:
    """Return the fan as a polygon (n, 2) in the scan's index coordinates.

    A fan is convex, apart from the notch at the probe. We therefore take the convex hull of the
    echo, where the finder's probability `in_view` of each of the overview's pixels allows it, and
    of all that the finder is sure of. It includes a bladder, a shadow or a standoff, which are as
    black as the background.
    """
    centre = overview.from_scan(np.array(probe.centre))
    radius = 0.0 if probe.is_linear else probe.radius / overview.step[0]
    echo = _largest_echo(overview.pixels, in_view > _MAYBE_IN_VIEW, centre, radius, probe.axis)
    echo |= in_view > _SURELY_IN_VIEW
    edge_pixels = _edge_of(echo)

    # The hull is found in coordinates (ahead, sideways) from the probe's centre.
    basis = basis_of(probe.axis)
    points = _outside_probe((edge_pixels - centre) @ basis.T, radius)
    if np.count_nonzero(points[:, 0] > radius) < _MIN_POINTS_AHEAD:
        raise BlankImageError("The image shows no echo ahead of the probe.")
    if probe.is_linear:
        face = [[0, points[:, 1].min()], [0, points[:, 1].max()]]
        points = np.vstack([points[points[:, 0] > 0], face])
        return overview.to_scan(centre + convex_hull(points) @ basis)
    points = np.vstack([points, _APEX_PIXELS])
    hull = _outside_probe(convex_hull(points), radius)

    # The polygon runs along the hull in order of angle, and returns along the probe's surface.
    degrees = np.degrees(np.arctan2(hull[:, 1], hull[:, 0]))
    outer_edge = hull[np.argsort(degrees)] @ basis
    notch_degrees = np.linspace(degrees.max(), degrees.min(), _NOTCH_VERTICES)
    notch = radius * ray_directions(probe.axis, notch_degrees)
    return overview.to_scan(centre + np.vstack([outer_edge, notch]))


def _outside_probe(points: Array, radius: float) -> Array:
    """Keep those of `points` (n, 2) that lie farther than `radius` from the origin."""
    return points[np.hypot(*points.T) > radius]


def _largest_echo(
    pixels: Image, within: Mask, centre: IndexPoints, radius: float, axis: Array
) -> Mask:
    """Return the largest region that is brighter than the background and thicker than text."""
    # The inside of the probe shows the background, which need not be as black as the padding.
    directions = ray_directions(axis, _BACKGROUND_DEGREES)
    inside_probe = centre + directions[:, None] * (radius - _INSIDE_RIM_PIXELS[:, None])
    background = statistics.median(sample(pixels, inside_probe).ravel().tolist())
    threshold = min(background, _MAX_BACKGROUND_GREY) + _FAINTEST_ECHO_GREY

    # A morphological opening removes the text.
    reach = _THICKEST_TEXT_PIXELS // 2
    echo = grown(~grown(~within | (pixels <= threshold), reach), reach)
    return largest_region(echo) if echo.any() else echo


def _edge_of(region: Mask) -> IndexPoints:
    """Return a region's pixels (n, 2) that have a side on the outside, or on the image's edge."""
    edge = region.copy()
    is_inner = region[:-2, 1:-1] & region[2:, 1:-1] & region[1:-1, :-2] & region[1:-1, 2:]
    edge[1:-1, 1:-1] &= ~is_inner
    return pixels_of(edge)
