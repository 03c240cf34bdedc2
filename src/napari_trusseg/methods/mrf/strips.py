"""Radial strips: the pre-processing of Vafaie (2012), section 3.1.1, Fig. 3-2 and 3-3.

A strip is a narrow rectangle that runs outward from the probe. Echoes lie across the beam, so
a boundary has the same orientation in every strip, and one pattern can be slid along them all.

The thesis is given the probe, and cuts strips from 15 to 165 degrees. Here the probe is detected,
and by default the strips cover the field of view that was found. The thesis gives no strip width
or pattern length, so both are settings, in mm.
"""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array, Image, MmPoints
from napari_trusseg.numerics.sampling import blur, sample
from napari_trusseg.probe.frame import GRID_MM, PIXEL_MM, ProbeFrame, lines_mm
from napari_trusseg.probe.geometry import across, ray_directions
from napari_trusseg.settings import PatternSettings, PoseSettings

# The distances between the samples of a strip. They can be wider across the strip than along it,
# because the beam is wider than the pulse is long.
_STEP_ALONG_MM = 1.0
_STEP_ACROSS_MM = 2.0
_ANTIALIAS_BLUR_MM = 0.7  # smooths the frame before it is sampled at those steps

_PUBLISHED_HALF_ANGLE = 75.0  # degrees each side of the probe's axis: the thesis's 15 to 165
_VIEW_STRIDE = 2  # working pixels between the points from which the view's extent is measured
_PROBE_AXIS = np.array([1.0, 0.0])  # as (depth, lateral)


@dataclass(frozen=True, eq=False)
class Strips:
    """The strips of a frame, one for each degree.

    Attributes
    ----------
    pixels : (strip, across, along) array
        The grey values. Each strip has half a pattern more at both ends, so that a pattern can
        be centred anywhere on its `length`.
    degrees : (strip,) array
        The angle of each strip from the probe's axis. Add 90 to get the angle of the thesis,
        which is measured from the horizontal.
    probe_radius : float
        The distance in mm from the probe's centre to the start of each strip.
    length, width : float
        The size of a strip in mm.
    """

    pixels: Array
    degrees: Array
    probe_radius: float
    length: float
    width: float

    def rectangles(self) -> MmPoints:
        """Return the corners (strip, 4, 2) of the strips."""
        outward = ray_directions(_PROBE_AXIS, self.degrees)[:, None]
        radii = self.probe_radius + self.length * np.array([[0], [1], [1], [0]])
        sides = self.width / 2 * np.array([[-1], [-1], [1], [1]])
        from_centre = outward * radii + across(outward) * sides
        return from_centre - self.probe_radius * _PROBE_AXIS

    def unrolled(self, count: int) -> tuple[Array, Array]:
        """Return each strip's middle line (strip, count), and the mm of those from the probe."""
        _, across_count, along_count = self.pixels.shape
        first = (along_count - count) // 2
        middle = self.pixels[:, across_count // 2, first : first + count]
        return middle, _STEP_ALONG_MM * np.arange(count)

    def put_back(self, values: Array, points: MmPoints) -> Array:
        """Put `values` (k, strip, along) back into the shape of the fan (Fig. 3-6a).

        Returns the values (k, ...) at `points` (..., 2), with 0 where there is no strip.
        """
        depth = points[..., 0] + self.probe_radius  # from the probe's centre
        lateral = points[..., 1]
        strip = np.degrees(np.arctan2(lateral, depth)) - self.degrees[0]
        along = (np.sqrt(depth**2 + lateral**2) - self.probe_radius) / _STEP_ALONG_MM
        positions = np.stack([strip, along], axis=-1)
        return np.stack([sample(plane, positions) for plane in values])


def cut_strips(frame: ProbeFrame, patterns: PatternSettings, settings: PoseSettings) -> Strips:
    """Cut a frame into strips that run from the probe's edge to the end of the field of view."""
    grid = GRID_MM[::_VIEW_STRIDE, ::_VIEW_STRIDE]
    in_view = frame.in_view[::_VIEW_STRIDE, ::_VIEW_STRIDE]
    depth = grid[..., 0][in_view] + frame.probe_radius  # from the probe's centre
    lateral = grid[..., 1][in_view]
    length = float(np.sqrt((depth**2 + lateral**2).max()) - frame.probe_radius)
    if settings.strip_angles == "fan":
        view_degrees = np.degrees(np.arctan2(lateral, depth))
        degrees = np.arange(np.floor(view_degrees.min()), np.ceil(view_degrees.max()) + 1)
    else:
        degrees = np.arange(-_PUBLISHED_HALF_ANGLE, _PUBLISHED_HALF_ANGLE + 1)

    along, sideways = _pattern_offsets(patterns)
    from_edge = np.arange(along[0], length + along[-1] + _STEP_ALONG_MM, _STEP_ALONG_MM)
    radii = frame.probe_radius + from_edge
    probe_centres = np.tile(-frame.probe_radius * _PROBE_AXIS, (len(degrees), 1))
    outward = ray_directions(_PROBE_AXIS, degrees)
    pixels = _sample_rectangles(_smoothed(frame), probe_centres, outward, radii, sideways)
    return Strips(pixels, degrees, frame.probe_radius, length, width=float(np.ptp(sideways)))


def cut_templates(frame: ProbeFrame, patterns: PatternSettings, points: MmPoints) -> Array:
    """Cut the training templates (n, across, along) of section 3.1.2 (Fig. 3-4).

    A template is the piece of a strip that is centred on one of `points` (n, 2).
    """
    along, sideways = _pattern_offsets(patterns)
    return _sample_rectangles(_smoothed(frame), points, frame.beams(points), along, sideways)


def pattern_shape(patterns: PatternSettings) -> tuple[int, int]:
    """Return the number of samples (across, along) in a pattern. Both numbers are odd."""
    return (
        2 * round(patterns.strip_width_mm / _STEP_ACROSS_MM / 2) + 1,
        2 * round(patterns.pattern_length_mm / _STEP_ALONG_MM / 2) + 1,
    )


def _pattern_offsets(patterns: PatternSettings) -> tuple[Array, Array]:
    """Return the mm from a pattern's centre to its samples, along the strip and then across it."""
    count_across, count_along = pattern_shape(patterns)
    along = (np.arange(count_along) - count_along // 2) * _STEP_ALONG_MM
    sideways = (np.arange(count_across) - count_across // 2) * _STEP_ACROSS_MM
    return along, sideways


def _smoothed(frame: ProbeFrame) -> Image:
    """Return the frame's pixels, blurred enough to be sampled at the steps of a strip."""
    return blur(frame.pixels, _ANTIALIAS_BLUR_MM / PIXEL_MM)


def _sample_rectangles(
    image: Image, origins: MmPoints, outward: Array, along: Array, sideways: Array
) -> Array:
    """Read rectangles (n, across, along) that point `outward` (n, 2) from `origins` (n, 2).

    `along` and `sideways` are the offsets of the samples from the origin, in mm.
    """
    line_starts = origins[:, None] + across(outward)[:, None] * sideways[:, None]
    return lines_mm(image, line_starts, outward[:, None], along)
