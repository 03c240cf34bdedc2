"""Fit a circle to the probe's rim, starting from the rough one that the finder gave.

Lengths are in overview pixels. A circle is an array of (row, column, radius).
"""

import numpy as np

from napari_trusseg.numerics.arrays import Array, Image, IndexPoints
from napari_trusseg.numerics.jit import kernel
from napari_trusseg.numerics.sampling import gradient_matrix, percentile_of, sample_lines
from napari_trusseg.probe.geometry import ray_directions

_RAY_DEGREES = np.linspace(-75, 75, 41)  # From the direction in which the probe faces.
_SAMPLE_PLACES = np.linspace(-1, 1, 25)  # Along each ray, in shares of the reach of the search.
# The rim is sought within this share of the radius on each side of the circle, and within at
# least this many pixels.
_SEARCH_SHARE = 0.45
_MIN_SEARCH_PIXELS = 3
# Share of its strength that a rise loses after the ray's brightest sample. It favours the first
# strong rise, which is the probe's surface, over later ones.
_LATE_RISE_LOSS = 0.7
_FULL_WEIGHT_PERCENTILE = 70  # Rays whose rise is above this percentile get the full weight.

_SEARCHES = 3  # How often the rim is sought again, round the improved circle.
_STEPS_PER_SEARCH = 3  # Gauss-Newton steps after each search.
_OUTLIER_PIXELS = 0.7  # A point this far from the circle has half its weight (a Cauchy loss).
# Weight of the squared change of the circle, in units of its first radius. It holds the circle in
# place where a short arc does not determine it.
_STIFFNESS = 2
_MIN_RADIUS_PIXELS = 1.0


def fit_rim(
    pixels: Image, centre: IndexPoints, radius: float, axis: Array
) -> tuple[IndexPoints, float]:
    """Refine the `centre` (2,) and the `radius` of a probe that faces along `axis` (2,).

    The circle is fitted to the first strong rise in brightness along each ray, by iteratively
    reweighted least squares.
    """
    directions = ray_directions(axis, _RAY_DEGREES)
    initial = np.array([*centre, radius])
    circle = initial.copy()
    for _ in range(_SEARCHES):
        rim, weights = _find_rim_points(pixels, circle, directions)
        _improve_circle(rim, weights, initial, np.empty((3, 4)), circle)
    return circle[:2], float(max(circle[2], _MIN_RADIUS_PIXELS))


def _find_rim_points(pixels: Image, circle: Array, directions: Array) -> tuple[IndexPoints, Array]:
    """Return the rim's point (ray, 2) on each ray, and a weight (ray,) from 0 to 1 for it."""
    centre, radius = circle[:2], circle[2]
    distances = radius + _SAMPLE_PLACES * max(_MIN_SEARCH_PIXELS, _SEARCH_SHARE * radius)
    profiles = sample_lines(pixels, centre, directions, distances)

    brightest_so_far = np.maximum.accumulate(profiles, axis=1)
    share_of_brightest = brightest_so_far / (brightest_so_far[:, -1:] + 1e-3)
    slopes = profiles @ gradient_matrix(len(distances))
    rises = slopes * (1 - _LATE_RISE_LOSS * share_of_brightest)
    points = centre + directions * distances[rises.argmax(axis=1), None]

    strengths = rises.max(axis=1, initial=0)
    full_strength = percentile_of(np.sort(strengths), _FULL_WEIGHT_PERCENTILE)
    weights = np.minimum(strengths / (full_strength + 1e-6), 1) ** 2
    return points, weights


@kernel
def _improve_circle(
    rim: IndexPoints, weights: Array, initial: Array, system: Array, circle: Array
) -> None:
    """Take Gauss-Newton steps towards `rim` (n, 2). `system` (3, 4) is room for their equations."""
    stiffness = _STIFFNESS / (initial[2] * initial[2])
    for _ in range(_STEPS_PER_SEARCH):
        for i in range(3):
            for j in range(3):
                system[i, j] = stiffness if i == j else 0.0
            system[i, 3] = stiffness * (initial[i] - circle[i])
        for n in range(len(rim)):
            dy, dx = rim[n, 0] - circle[0], rim[n, 1] - circle[1]
            distance = np.sqrt(dy * dy + dx * dx) + 1e-9
            residual = distance - circle[2]
            equation = (dy / distance, dx / distance, 1.0, residual)
            outlying = residual / _OUTLIER_PIXELS
            weight = weights[n] / (1 + outlying * outlying)
            for i in range(3):
                for j in range(4):
                    system[i, j] += weight * equation[i] * equation[j]
        # Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting.
        for pivot in range(3):
            for i in range(3):
                factor = 0.0 if i == pivot else system[i, pivot] / system[pivot, pivot]
                for j in range(4):
                    system[i, j] -= factor * system[pivot, j]
        for i in range(3):
            circle[i] += system[i, 3] / system[i, i]
