"""Radial strips (Vafaie, 3.1.1).

Echoes lie across the beam, so in a window that runs out from the probe every boundary has the
same orientation, and one pattern can be slid along it.
"""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import blur, sample
from napari_trusseg.probe.frame import GRID_MM, PIXEL_MM, ProbeFrame, lines_mm
from napari_trusseg.probe.geometry import across, ray_directions
from napari_trusseg.settings import PatternSettings, PoseSettings

_ALONG_MM = 1.0
_ACROSS_MM = 2.0  # the beam is wider than the pulse is long
_BLUR_MM = 0.7  # against aliasing at those steps
_FORWARD = np.array([1.0, 0.0])


@dataclass(frozen=True, eq=False)
class Strips:
    """One strip a degree.

    Attributes
    ----------
    pixels : (strip, across, along) array
        Each strip overhangs by half a pattern at both ends.
    degrees : (strip,) array
        From the probe's axis. The thesis measures from the horizontal, which adds 90.
    probe_radius, length, width : float
        In mm.
    """

    pixels: Array
    degrees: Array
    probe_radius: float
    length: float
    width: float

    def rectangles(self) -> Array:
        """Return the corners (strip, 4, 2) of the strips in the probe frame."""
        outward = ray_directions(_FORWARD, self.degrees)[:, None]
        radii = self.probe_radius + self.length * np.array([[0], [1], [1], [0]])
        sides = self.width / 2 * np.array([[-1], [-1], [1], [1]])
        return outward * radii + across(outward) * sides - self.probe_radius * _FORWARD

    def put_back(self, values: Array, points: Array) -> Array:
        """Read `values` (k, strip, along) at `points` (..., 2) of the probe frame (Fig. 3-6a)."""
        depth, lateral = points[..., 0] + self.probe_radius, points[..., 1]
        strip = np.degrees(np.arctan2(lateral, depth)) - self.degrees[0]
        along = (np.sqrt(depth**2 + lateral**2) - self.probe_radius) / _ALONG_MM
        positions = np.stack([strip, along], axis=-1)
        return np.stack([sample(plane, positions) for plane in values])


def cut_strips(frame: ProbeFrame, patterns: PatternSettings, settings: PoseSettings) -> Strips:
    """Cut a frame into strips that run from the probe's edge to the end of the view."""
    depth, lateral = (GRID_MM[::2, ::2, axis][frame.in_view[::2, ::2]] for axis in (0, 1))
    depth = depth + frame.probe_radius
    if settings.strip_angles == "fan":
        seen = np.degrees(np.arctan2(lateral, depth))
        degrees = np.arange(np.floor(seen.min()), np.ceil(seen.max()) + 1)
    else:
        degrees = np.arange(-75.0, 76.0)
    length = float(np.sqrt((depth**2 + lateral**2).max()) - frame.probe_radius)

    along, sideways = _pattern_offsets(patterns)
    radii = frame.probe_radius + np.arange(along[0], length + along[-1] + _ALONG_MM, _ALONG_MM)
    centres = np.tile(-frame.probe_radius * _FORWARD, (len(degrees), 1))
    pixels = _cut(_smoothed(frame), centres, ray_directions(_FORWARD, degrees), radii, sideways)
    return Strips(pixels, degrees, frame.probe_radius, length, float(np.ptp(sideways)))


def cut_templates(frame: ProbeFrame, patterns: PatternSettings, points: Array) -> Array:
    """Cut the piece (n, across, along) of strip that is centred on each of `points` (n, 2)."""
    return _cut(_smoothed(frame), points, frame.beams(points), *_pattern_offsets(patterns))


def pattern_shape(patterns: PatternSettings) -> tuple[int, int]:
    """Return the samples (across, along) in a pattern. Both are odd."""
    return (
        2 * round(patterns.strip_width_mm / _ACROSS_MM / 2) + 1,
        2 * round(patterns.pattern_length_mm / _ALONG_MM / 2) + 1,
    )


def _pattern_offsets(patterns: PatternSettings) -> tuple[Array, Array]:
    wide, long = pattern_shape(patterns)
    return (np.arange(long) - long // 2) * _ALONG_MM, (np.arange(wide) - wide // 2) * _ACROSS_MM


def _smoothed(frame: ProbeFrame) -> Array:
    return blur(frame.pixels, _BLUR_MM / PIXEL_MM)


def _cut(image: Array, starts: Array, outward: Array, along: Array, sideways: Array) -> Array:
    lines = starts[:, None] + across(outward)[:, None] * sideways[:, None]
    return lines_mm(image, lines, outward[:, None], along)
