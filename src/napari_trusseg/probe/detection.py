"""Find the probe from the pixels alone.

On every scanner, the probe shows as a dark disc with a sharp bright rim. There is tissue ahead of
it and no echo behind it. The search has four steps:

1. Edges vote for circles with dark centres, in a Hough transform.
2. Each circle is scored for its surroundings, once facing away from each side of the image.
3. The best of these candidates are also scored for their rim.
4. The best one overall is fitted to its rim (`rim.py`).

Lengths are in overview pixels, grey levels run from black at 0 to white at 1, and angles are in
degrees from the direction in which the probe faces.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_trusseg.numerics.arrays import Array, Image, IndexPoints, Mask
from napari_trusseg.numerics.jit import as_input, kernel
from napari_trusseg.numerics.sampling import between_pixels, blur
from napari_trusseg.probe.geometry import AXES, Probe, Side, ray_directions
from napari_trusseg.probe.overview import BlankImageError, Overview
from napari_trusseg.probe.rim import fit_rim

_SIDES = list(AXES)
_AXES = np.array(list(AXES.values()))

_GRADIENT_SIGMA_PIXELS = 1  # Of the Gaussian derivative that finds the edges.
_FULL_EDGE = 0.25  # Grey levels per pixel, across a rim that goes from black to white.
_MAX_CANDIDATES = 120  # Steps 1 and 2 each pass on at most this many.

# Step 1, the Hough transform. The radii go in steps of 13%, from the tip of an end-fire probe to a
# probe that fills half the image.
_RADII_PIXELS = 2.5 * 1.13 ** np.arange(23)
_OVERHANG = 36  # Pixels by which a centre may lie outside the image.
_CELL = 2  # Pixels along each side of a cell that collects votes.
_MIN_VOTING_EDGE = 0.08 * _FULL_EDGE  # Grey levels per pixel. Weaker edges do not vote.
_INSIDE_EDGE_PIXELS = 2.5  # How far from an edge its darker side is read.
_MAX_CENTRE_GREY = 0.3  # A brighter pixel cannot be the probe's centre.
_VOTE_SIGMA_CELLS = 0.7  # Of the Gaussian that pools the votes of neighbouring cells.
_MIN_PEAK_SHARE = 0.1  # A peak needs this share of the highest vote.
_PEAK_RADIUS_CELLS = 2  # A peak is the highest cell within this distance.

# Step 2, the surroundings.
_AHEAD_DEGREES = np.linspace(-45, 45, 7)
_AHEAD_PIXELS = np.linspace(3, 45, 8)  # Distances beyond the rim at which tissue is expected.
_FULL_ECHO_AHEAD_GREY = 0.25  # A sample ahead counts fully as echo from this level on.
_BEHIND_DEGREES = np.linspace(125, 235, 9)
_BEHIND_PIXELS = 50  # The rays behind run from the centre to this far beyond the rim.
_BEHIND_SHARES = np.linspace(0, 1, 10)  # Where those rays are read, in shares of their length.
_BACKGROUND_GREY = 0.08  # A sample behind is no echo up to this level,
_ECHO_BEHIND_RAMP_GREY = 0.15  # and it counts fully once it is this much brighter.
_ECHO_BEHIND_POWER = 3  # A higher power penalises echo behind the probe more.
# Radii outside this range are penalised. A short arc is easily matched by chance, and a very long
# one by the edge of the fan.
_SMALL_RADIUS_PIXELS = 8
_LARGE_RADIUS_PIXELS = 28

# Step 3, the rim. Large candidates are coarsely spaced and less round, so distances from the rim
# are counted in a tolerance that grows with the radius.
_RIM_DEGREES = np.linspace(-45, 45, 13)  # Even the narrowest fan shows this arc of its probe.
_RADIUS_PER_TOLERANCE = 14
_MIN_TOLERANCE_PIXELS = 1
_INTERIOR_GAP_TOLERANCES = 2  # The dark interior ends this far inside the circle.
_INTERIOR_SHARES = np.linspace(0.2, 1, 8)  # Where it is read, in shares of its radius.
_BRIGHT_RIM_TOLERANCES = (0.5, 1.5, 2.5)  # Where the bright rim is read, outside the circle.
_EDGE_TOLERANCES = (-1, 0, 1)  # Where the gradient is read, across the circle.
_CONTRAST_OFFSET_GREY = 0.15  # It keeps the contrast between two dark pixels low.
_MIN_CONTRAST = 0.05  # It is added to each ray's contrast, so that a sharp edge alone scores too.
# The power of the cosine between gradient and ray. It is high, to rule out straight edges.
_ALIGNMENT_POWER = 12
_RAYS_PER_END = 3  # So many rays make up each end of the arc.


def detect_probe(overview: Overview) -> tuple[Probe, float]:
    """Find the probe, at any side of a frame.

    Also returns a score, which is about 1 for a clear probe and near 0 for anything else.
    """
    pixels = overview.pixels
    gradient = _gradient(pixels)
    circles = _candidate_circles(pixels, gradient)

    surroundings = _surroundings_score(circles, pixels)
    shortlist = np.argsort(-surroundings, kind="stable")[:_MAX_CANDIDATES]
    circles = circles.select(shortlist)
    scores = _rim_score(circles, pixels, gradient) * surroundings[shortlist]

    best = int(np.argmax(scores))
    side = circles.sides[best]
    centre, radius = fit_rim(pixels, circles.centres[best], circles.radii[best], _AXES[side])
    row, column = overview.to_scan(centre).tolist()
    probe = Probe(centre=(row, column), radius=float(radius * overview.step[0]), side=_SIDES[side])
    return probe, float(scores[best])


def side_facing_echo(pixels: Image, centre: IndexPoints) -> Side:
    """Return the side from which a probe at `centre` (2,) faces most of the echo."""
    brightness = pixels.astype(float) - pixels.min() + 1e-9
    towards_echo = ndimage.center_of_mass(brightness) - centre
    return max(AXES, key=lambda side: towards_echo @ AXES[side])


@dataclass(frozen=True, eq=False)
class _Circles:
    """Candidates for the probe: `centres` (n, 2), `radii` (n,), and indices (n,) into `_SIDES`."""

    centres: IndexPoints
    radii: Array
    sides: Array

    def select(self, indices: Array) -> "_Circles":
        """Return the circles at `indices`."""
        return _Circles(self.centres[indices], self.radii[indices], self.sides[indices])

    def directions(self, degrees: Array) -> Array:
        """Return the unit direction (circle, angle, 2) of each ray."""
        return ray_directions(_AXES, degrees)[self.sides]

    def sample(self, image: Image, degrees: Array, distances: Array) -> Array:
        """Read `image` at `distances` (circle, n) along each ray, as (n, circle, angle)."""
        return _along_rays(
            as_input(image, np.float32),
            as_input(self.centres, np.float64),
            as_input(self.directions(degrees), np.float64),
            as_input(distances, np.float64),
        )


@kernel
def _along_rays(image: Image, centres: IndexPoints, directions: Array, distances: Array) -> Array:
    values = np.empty((distances.shape[1], len(centres), directions.shape[1]), np.float32)
    for circle in range(len(centres)):
        for ray in range(directions.shape[1]):
            for n in range(distances.shape[1]):
                y = centres[circle, 0] + distances[circle, n] * directions[circle, ray, 0]
                x = centres[circle, 1] + distances[circle, n] * directions[circle, ray, 1]
                values[n, circle, ray] = between_pixels(image, y, x)
    return values


def _gradient(pixels: Image) -> Array:
    """Return the smoothed derivatives (2, rows, columns) along the two axes."""
    dy = ndimage.gaussian_filter(pixels, _GRADIENT_SIGMA_PIXELS, order=(1, 0))
    dx = ndimage.gaussian_filter(pixels, _GRADIENT_SIGMA_PIXELS, order=(0, 1))
    return np.stack([dy, dx])


def _candidate_circles(pixels: Image, gradient: Array) -> _Circles:
    """Return the circles with the most votes, each one once for every side of the image."""
    votes = blur(_vote_for_centres(pixels, gradient, _RADII_PIXELS), _VOTE_SIGMA_CELLS)
    peaks = np.flatnonzero(_is_peak(votes, _MIN_PEAK_SHARE * votes.max()))
    if len(peaks) == 0:
        raise BlankImageError("The image has no edge that could be the probe.")
    highest = np.argsort(-votes.ravel()[peaks], kind="stable")[:_MAX_CANDIDATES]
    radius_indices, rows, columns = np.unravel_index(peaks[highest], votes.shape)
    centres = np.column_stack([rows, columns]) * float(_CELL) - _OVERHANG
    return _Circles(
        centres=centres.repeat(len(_SIDES), axis=0),
        radii=_RADII_PIXELS[radius_indices].repeat(len(_SIDES)),
        sides=np.tile(np.arange(len(_SIDES)), len(centres)),
    )


@kernel
def _vote_for_centres(pixels: Image, gradient: Array, radii: Array) -> Array:
    """Return Hough votes (radius, row, column). An edge votes for dark centres on its dark side."""
    rows, columns = pixels.shape
    cell_rows = (rows + 2 * _OVERHANG) // _CELL + 1
    cell_columns = (columns + 2 * _OVERHANG) // _CELL + 1
    votes = np.zeros((len(radii), cell_rows, cell_columns), np.float32)
    for y in range(rows):
        for x in range(columns):
            strength = np.sqrt(gradient[0, y, x] ** 2 + gradient[1, y, x] ** 2)
            if strength < _MIN_VOTING_EDGE:
                continue
            dy, dx = gradient[0, y, x] / strength, gradient[1, y, x] / strength

            # The nearer to black the dark side of an edge is, the more its vote weighs.
            i, j = round(y - _INSIDE_EDGE_PIXELS * dy), round(x - _INSIDE_EDGE_PIXELS * dx)
            dark_side = pixels[i, j] if 0 <= i < rows and 0 <= j < columns else 0.0
            weight = strength * max(0.0, 1 - dark_side / (pixels[y, x] + 1e-3))

            for k in range(len(radii)):
                centre_y, centre_x = y - radii[k] * dy, x - radii[k] * dx
                i, j = round(centre_y), round(centre_x)
                if 0 <= i < rows and 0 <= j < columns and pixels[i, j] > _MAX_CENTRE_GREY:
                    continue
                cell_row = round((centre_y + _OVERHANG) / _CELL)
                cell_column = round((centre_x + _OVERHANG) / _CELL)
                if 0 <= cell_row < cell_rows and 0 <= cell_column < cell_columns:
                    # A larger circle has more edge pixels, so each of them counts for less.
                    votes[k, cell_row, cell_column] += weight / np.sqrt(radii[k])
    return votes


@kernel
def _is_peak(votes: Array, threshold: float) -> Mask:
    """Mark the local maxima above `threshold` in `votes` (radius, row, column), for each radius."""
    radii, rows, columns = votes.shape
    reach = _PEAK_RADIUS_CELLS
    peaks = np.zeros(votes.shape, np.bool_)
    for k in range(radii):
        for i in range(rows):
            for j in range(columns):
                # Two cheap tests rule out most cells before the whole neighbourhood is read.
                vote = votes[k, i, j]
                if vote <= threshold:
                    continue
                if vote >= max(votes[k, i, max(j - 1, 0)], votes[k, i, min(j + 1, columns - 1)]):
                    is_highest = True
                    for y in range(max(i - reach, 0), min(i + reach + 1, rows)):
                        for x in range(max(j - reach, 0), min(j + reach + 1, columns)):
                            is_highest &= votes[k, y, x] <= vote
                    peaks[k, i, j] = is_highest
    return peaks


def _surroundings_score(circles: _Circles, pixels: Image) -> Array:
    """Score (circle,) the echo ahead and the lack of it behind.

    This tells the probe from other dark discs, such as a bladder, a cyst or a letter.
    """
    radii = circles.radii[:, None]
    ahead = circles.sample(pixels, _AHEAD_DEGREES, radii + _AHEAD_PIXELS)
    is_echo_ahead = np.minimum(ahead / _FULL_ECHO_AHEAD_GREY, 1)
    echo_ahead = is_echo_ahead.mean(axis=0).mean(axis=1)

    behind = circles.sample(pixels, _BEHIND_DEGREES, _BEHIND_SHARES * (radii + _BEHIND_PIXELS))
    is_echo_behind = np.clip((behind - _BACKGROUND_GREY) / _ECHO_BEHIND_RAMP_GREY, 0, 1)
    echo_behind = is_echo_behind.mean(axis=0).mean(axis=1)

    if_small = np.sqrt(circles.radii / _SMALL_RADIUS_PIXELS)
    if_large = _LARGE_RADIUS_PIXELS / circles.radii
    size_factor = np.minimum(if_small, if_large).clip(max=1)
    return echo_ahead * (1 - echo_behind) ** _ECHO_BEHIND_POWER * size_factor


def _rim_score(circles: _Circles, pixels: Image, gradient: Array) -> Array:
    """Score (circle,) a sharp edge that faces the centre all along the arc, with a dark inside."""
    tolerances = np.maximum(circles.radii[:, None] / _RADIUS_PER_TOLERANCE, _MIN_TOLERANCE_PIXELS)
    contrast = _rim_contrast(circles, pixels, tolerances)
    edge = _rim_edge_strength(circles, gradient, tolerances)
    ray_scores = np.sqrt(contrast * edge)

    # A straight edge can fit the middle of a small circle's arc, but never both of its ends.
    first_end = ray_scores[:, :_RAYS_PER_END].mean(axis=1)
    last_end = ray_scores[:, -_RAYS_PER_END:].mean(axis=1)
    return ray_scores.mean(axis=1) * np.sqrt(first_end * last_end)


def _rim_contrast(circles: _Circles, pixels: Image, tolerances: Array) -> Array:
    """Return the contrast (circle, angle) between the rim and the interior, along each ray."""
    radii = circles.radii[:, None]
    interior_radii = np.maximum(radii - _INTERIOR_GAP_TOLERANCES * tolerances, 0)
    # We take the brightest pixel inside, or the far wall of a standoff would pass for the probe.
    interior = circles.sample(pixels, _RIM_DEGREES, interior_radii * _INTERIOR_SHARES).max(axis=0)
    rim_distances = radii + tolerances * _BRIGHT_RIM_TOLERANCES
    rim = circles.sample(pixels, _RIM_DEGREES, rim_distances).max(axis=0)
    contrast = (rim - interior) / (rim + interior + _CONTRAST_OFFSET_GREY)
    return np.clip(contrast, 0, 1) + _MIN_CONTRAST


def _rim_edge_strength(circles: _Circles, gradient: Array, tolerances: Array) -> Array:
    """Return the outward gradient (circle, angle) at the rim, which is about 1 for a full edge."""
    distances = circles.radii[:, None] + tolerances * _EDGE_TOLERANCES
    dy = circles.sample(gradient[0], _RIM_DEGREES, distances)
    dx = circles.sample(gradient[1], _RIM_DEGREES, distances)
    strength = np.sqrt(dy**2 + dx**2) + 1e-6
    outward = circles.directions(_RIM_DEGREES).astype(np.float32)
    cosine = np.clip((dy * outward[..., 0] + dx * outward[..., 1]) / strength, 0, 1)
    return (strength * cosine**_ALIGNMENT_POWER).max(axis=0) / _FULL_EDGE
