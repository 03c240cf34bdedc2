"""Find the probe from the pixels alone.

Whatever the scanner, the probe shows as a dark disc with a sharp bright rim, with tissue ahead
of it and no echo behind. Edges vote for circles, each circle is tested for those marks facing
each side of the image, and the best one is fitted to its rim. Lengths are in overview pixels.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.jit import as_input, kernel
from napari_trusseg.numerics.sampling import between_pixels, blur, percentile_of, sample_lines
from napari_trusseg.probe.geometry import AXES, Probe, Side, ray_directions
from napari_trusseg.probe.overview import BlankImageError, Overview

_RADII = 2.5 * 1.13 ** np.arange(23)  # from an end-fire tip to a probe that fills half the image
_AXES = np.array(list(AXES.values()))
_OVERHANG = 36  # how far outside the image a centre may lie
_CELL = 2  # side of a voting cell
_CANDIDATES = 120
_RIM_DEGREES = np.linspace(-45, 45, 13)  # what even the narrowest fan shows of its probe
_FULL_EDGE = 0.25  # gradient across a rim that goes from black to white


def detect_probe(overview: Overview) -> tuple[Probe, float]:
    """Find the probe at any side of a frame.

    Also returns how much it looks like one: about 1 at best, and near 0 for anything else.
    """
    pixels = overview.pixels
    gradient = np.stack([ndimage.gaussian_filter(pixels, 1, order) for order in ((1, 0), (0, 1))])
    centres, radii = _candidate_circles(pixels, gradient)
    sides = np.tile(np.arange(len(AXES)), len(radii))
    circles = _Circles(centres.repeat(len(AXES), axis=0), radii.repeat(len(AXES)), sides)
    surroundings = _surroundings_score(circles, pixels)
    likely = np.argsort(-surroundings, kind="stable")[:_CANDIDATES]
    circles = _Circles(circles.centres[likely], circles.radii[likely], sides[likely])
    scores = _rim_score(circles, pixels, gradient) * surroundings[likely]

    best = int(np.argmax(scores))
    side = circles.sides[best]
    centre, radius = _fit_rim(pixels, circles.centres[best], circles.radii[best], _AXES[side])
    row, column = overview.to_scan(centre).tolist()
    probe = Probe((row, column), float(radius * overview.step[0]), list(AXES)[side])
    return probe, float(scores[best])


def side_facing_echo(pixels: Array, centre: Array) -> Side:
    """Return the side of a probe that the user put at `centre`: it faces most of the echo."""
    offset = ndimage.center_of_mass(pixels.astype(float) - pixels.min() + 1e-9) - centre
    return max(AXES, key=lambda side: offset @ AXES[side])


@dataclass(frozen=True, eq=False)
class _Circles:
    """Candidate circles, each facing the one of `AXES` that its entry in `sides` numbers."""

    centres: Array
    radii: Array
    sides: Array

    def rays(self, image: Array, degrees: Array, distances: Array) -> Array:
        """Sample `image` at `distances` (circle, n) from each centre, as (n, circle, angle)."""
        arrays = (self.centres, self.directions(degrees), distances)
        return _along_rays(as_input(image, np.float32), *(as_input(a, np.float64) for a in arrays))

    def directions(self, degrees: Array) -> Array:
        """Return the direction (circle, angle, 2) of each ray."""
        return ray_directions(_AXES, degrees)[self.sides]


@kernel
def _along_rays(image: Array, centres: Array, directions: Array, distances: Array) -> Array:
    values = np.empty((distances.shape[1], len(centres), directions.shape[1]), np.float32)
    for c in range(len(centres)):
        for a in range(directions.shape[1]):
            for n in range(distances.shape[1]):
                y = centres[c, 0] + distances[c, n] * directions[c, a, 0]
                x = centres[c, 1] + distances[c, n] * directions[c, a, 1]
                values[n, c, a] = between_pixels(image, y, x)
    return values


def _candidate_circles(pixels: Array, gradient: Array) -> tuple[Array, Array]:
    votes = blur(_vote_for_centres(pixels, gradient, _RADII), 0.7)
    peaks = np.column_stack(
        np.unravel_index(np.flatnonzero(_is_peak(votes, 0.1 * votes.max())), votes.shape)
    )
    if len(peaks) == 0:
        raise BlankImageError("The image has no edge that could be the probe.")
    peaks = peaks[np.argsort(-votes[tuple(peaks.T)], kind="stable")[:_CANDIDATES]]
    return peaks[:, 1:] * float(_CELL) - _OVERHANG, _RADII[peaks[:, 0]]


@kernel
def _is_peak(votes: Array, least: float) -> Array:
    """Mark the cells over `least` that are the highest within two cells, for their radius."""
    count, rows, columns = votes.shape
    peaks = np.zeros(votes.shape, np.bool_)
    for k in range(count):
        for i in range(rows):
            for j in range(columns):
                if votes[k, i, j] > least and votes[k, i, j] >= max(
                    votes[k, i, max(j - 1, 0)], votes[k, i, min(j + 1, columns - 1)]
                ):
                    highest = True
                    for y in range(max(i - 2, 0), min(i + 3, rows)):
                        for x in range(max(j - 2, 0), min(j + 3, columns)):
                            highest &= votes[k, y, x] <= votes[k, i, j]
                    peaks[k, i, j] = highest
    return peaks


@kernel
def _vote_for_centres(pixels: Array, gradient: Array, radii: Array) -> Array:
    """Hough transform in which each edge votes for dark centres on its darker side."""
    rows, columns = pixels.shape
    cells = ((rows + 2 * _OVERHANG) // _CELL + 1, (columns + 2 * _OVERHANG) // _CELL + 1)
    votes = np.zeros((len(radii), cells[0], cells[1]), np.float32)
    for y in range(rows):
        for x in range(columns):
            strength = np.sqrt(gradient[0, y, x] ** 2 + gradient[1, y, x] ** 2)
            if strength < 0.08 * _FULL_EDGE:
                continue
            dy, dx = gradient[0, y, x] / strength, gradient[1, y, x] / strength
            i, j = round(y - 2.5 * dy), round(x - 2.5 * dx)
            inner = pixels[i, j] if 0 <= i < rows and 0 <= j < columns else 0.0
            weight = strength * max(0.0, 1 - inner / (pixels[y, x] + 1e-3))
            for k in range(len(radii)):
                cy, cx = y - radii[k] * dy, x - radii[k] * dx
                i, j = round(cy), round(cx)
                if 0 <= i < rows and 0 <= j < columns and pixels[i, j] > 0.3:
                    continue
                i, j = round((cy + _OVERHANG) / _CELL), round((cx + _OVERHANG) / _CELL)
                if 0 <= i < cells[0] and 0 <= j < cells[1]:
                    votes[k, i, j] += weight / np.sqrt(radii[k])
    return votes


def _rim_score(circles: _Circles, pixels: Array, gradient: Array) -> Array:
    """High where all along the arc a sharp edge faces the centre, with only darkness inside."""
    radii = circles.radii[:, None]
    slack = np.maximum(radii / 14, 1)  # large candidates are coarsely spaced, and less round
    inside = np.maximum(radii - 2 * slack, 0) * np.linspace(0.2, 1, 8)
    # The brightest pixel inside counts, or a standoff's far wall would pass for the probe.
    inner = circles.rays(pixels, _RIM_DEGREES, inside).max(axis=0)
    rim = circles.rays(pixels, _RIM_DEGREES, radii + slack * [0.5, 1.5, 2.5]).max(axis=0)
    contrast = np.clip((rim - inner) / (rim + inner + 0.15), 0, 1) + 0.05

    dy, dx = (circles.rays(part, _RIM_DEGREES, radii + slack * [-1, 0, 1]) for part in gradient)
    outward = circles.directions(_RIM_DEGREES).astype(np.float32)
    strength = np.sqrt(dy**2 + dx**2) + 1e-6
    cosine = np.clip((dy * outward[..., 0] + dx * outward[..., 1]) / strength, 0, 1)
    edge = (strength * cosine**12).max(axis=0) / _FULL_EDGE  # the power rules out straight edges

    along_arc = np.sqrt(contrast * edge)
    # A straight edge fits the middle of a small circle, but never both ends of its arc.
    ends = along_arc[:, :3].mean(axis=1) * along_arc[:, -3:].mean(axis=1)
    return along_arc.mean(axis=1) * np.sqrt(ends)


def _surroundings_score(circles: _Circles, pixels: Array) -> Array:
    """High with echo ahead and none behind, which a bladder, a cyst or a letter lacks."""
    radii = circles.radii[:, None]
    ahead = circles.rays(pixels, np.linspace(-45, 45, 7), radii + np.linspace(3, 45, 8))
    behind = circles.rays(pixels, np.linspace(125, 235, 9), np.linspace(0, 1, 10) * (radii + 50))
    echo_ahead = np.minimum(ahead / 0.25, 1).mean(axis=0).mean(axis=1)
    echo_behind = np.clip((behind - 0.08) / 0.15, 0, 1).mean(axis=0).mean(axis=1)
    # A short arc is easily matched by chance, and a very long one by the fan's own edge.
    size = np.minimum(np.sqrt(circles.radii / 8), np.minimum(28 / circles.radii, 1))
    return echo_ahead * (1 - echo_behind) ** 3 * size


def _fit_rim(pixels: Array, centre: Array, radius: float, axis: Array) -> tuple[Array, float]:
    """Refine a circle on the first strong rise along each ray, by reweighted least squares."""
    directions = ray_directions(axis, np.linspace(-75, 75, 41))
    start = circle = np.array([*centre, radius])
    stiffness = 2 / radius**2 * np.eye(3)  # holds a circle that its short arc leaves undecided
    for _ in range(3):
        distances = circle[2] + np.linspace(-1, 1, 25) * max(3, 0.3 * circle[2])
        profiles = sample_lines(pixels, circle[:2], directions, distances)
        passed = np.maximum.accumulate(profiles, axis=1) / (profiles.max(axis=1)[:, None] + 1e-3)
        rise = np.gradient(profiles, axis=1) * (1 - 0.7 * passed)
        rim = circle[:2] + directions * distances[rise.argmax(axis=1), None]
        strength = rise.max(axis=1).clip(0)
        trust = np.minimum(strength / (percentile_of(np.sort(strength), 70) + 1e-6), 1) ** 2
        for _ in range(5):
            curvature, pull = _normal_equations(rim, trust, circle)
            pull += stiffness @ (start - circle)
            circle = circle + np.linalg.solve(curvature + stiffness, pull)
    return circle[:2], float(max(circle[2], 1.0))


@kernel
def _normal_equations(rim: Array, trust: Array, circle: Array) -> tuple[Array, Array]:
    """Set up one Gauss-Newton step of a `circle` towards the points of a `rim`."""
    curvature, pull = np.zeros((3, 3)), np.zeros(3)
    for n in range(len(rim)):
        dy, dx = rim[n, 0] - circle[0], rim[n, 1] - circle[1]
        reach = np.sqrt(dy * dy + dx * dx) + 1e-9
        miss, slopes = reach - circle[2], (dy / reach, dx / reach, 1.0)
        weight = trust[n] / (1 + (miss / 0.7) ** 2)
        for i in range(3):
            pull[i] += weight * slopes[i] * miss
            for j in range(3):
                curvature[i, j] += weight * slopes[i] * slopes[j]
    return curvature, pull
