"""Template matching by normalised cross-correlation (NCC): Vafaie (2012), section 3.1.3.

`correlate` slides the representative patterns along the strips (Eq. 3.5). `threshold_peaks`
keeps the best matches (Eq. 3.6 and 3.7). `thresholded_map` turns them into the boundary map,
which the thesis calls the boundary highlighted image (Fig. 3-6).

There are two departures from the thesis:

- Eq. 3.5 is undefined on a patch of constant grey, so a floor is put under each patch's contrast.
- The default is `graded_map`, which keeps the weak matches that the threshold would discard.
"""

import numpy as np

from napari_trusseg.methods.mrf.strips import Strips
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.numerics.jit import allocating_kernel, as_input
from napari_trusseg.numerics.sampling import blur
from napari_trusseg.pose.boundary_map import UNSEEN, BoundaryMap
from napari_trusseg.pose.patterns import CONTRAST_FLOOR, Patterns
from napari_trusseg.probe.frame import CORNER_MM, GRID_MM, PIXEL_MM, ProbeFrame
from napari_trusseg.shapes.sectors import sector_of_vertices

# Working pixels in one pixel of the boundary map. The map then has about the resolution at which
# the thesis searches for the pose, which is one eighth of its full image size.
_MAP_STRIDE = 2
_MAP_PIXEL_MM = _MAP_STRIDE * PIXEL_MM
_MAP_GRID_MM = GRID_MM[::_MAP_STRIDE, ::_MAP_STRIDE].copy()

# Even in its best pose, the mean shape misses the boundary by about this much. The graded map is
# blurred, so that such a near miss still scores.
_MAP_BLUR_MM = 1.0

# A patch is flat if its variance is below this share of its mean square. The rest is rounding.
_FLAT_VARIANCE_SHARE = 1e-6


def correlate(strips: Array, patterns: Array, floor: float = CONTRAST_FLOOR) -> Array:
    """Slide `patterns` (pattern, across, m) along `strips` (strip, across, n), by Eq. 3.5.

    Returns the NCC (pattern, strip, n - m + 1), from -1 to 1. The `floor` is added in quadrature
    to each patch's standard deviation. A floor of 0 gives the equation as printed, except that
    flat patches score 0.
    """
    centred = patterns - patterns.mean(axis=(1, 2), keepdims=True)
    pattern_norms = np.linalg.norm(centred, axis=(1, 2), keepdims=True)
    unit_patterns = as_input(centred / (pattern_norms + 1e-12), np.float32)
    strips = as_input(strips, np.float32)
    # The patterns have zero mean, so the numerator need not subtract the mean of each patch.
    numerators = _cross_correlate(strips, unit_patterns)
    return numerators / _patch_norms(strips, unit_patterns.shape[2], float(floor))


@allocating_kernel
def _cross_correlate(strips: Array, patterns: Array) -> Array:
    """Return the plain cross-correlation (pattern, strip, position) of Eq. 3.4."""
    count, width, length = patterns.shape
    products = np.zeros((count, len(strips), strips.shape[2] - length + 1), np.float32)
    for strip in range(len(strips)):
        for pattern in range(count):
            product = products[pattern, strip]
            for i in range(width):
                for j in range(length):
                    weight = patterns[pattern, i, j]
                    line = strips[strip, i, j:]
                    for position in range(len(product)):
                        product[position] += weight * line[position]
    return products


@allocating_kernel
def _patch_norms(strips: Array, length: int, floor: float) -> Array:
    """Return the norm (strip, position) of each patch of `length` samples, about its mean.

    A flat patch gets an infinite norm, which makes its NCC 0.
    """
    size = strips.shape[1] * length
    norms = np.empty((len(strips), strips.shape[2] - length + 1), np.float32)
    for strip in range(len(strips)):
        # Row 0 sums the values across the strip, and row 1 sums their squares.
        sums_across = np.zeros((2, strips.shape[2]))
        for i in range(strips.shape[1]):
            for j in range(strips.shape[2]):
                value = np.float64(strips[strip, i, j])
                sums_across[0, j] += value
                sums_across[1, j] += value * value
        for position in range(norms.shape[1]):
            total = 0.0
            total_of_squares = 0.0
            # Unsigned indices spare numba its check for negative ones.
            for k in range(np.uint64(position), np.uint64(position + length)):
                total += sums_across[0, k]
                total_of_squares += sums_across[1, k]
            squared_norm = total_of_squares - total * total / size + size * floor * floor
            has_contrast = squared_norm > _FLAT_VARIANCE_SHARE * total_of_squares
            norms[strip, position] = np.sqrt(squared_norm) if has_contrast else np.inf
    return norms


def threshold_peaks(response: Array, sensitivity: float) -> Mask:
    """Mark where the NCC `response` (..., along) reaches its strip's threshold (Eq. 3.6).

    `sensitivity` is k of that equation. A strip with a constant response has no peaks.
    """
    highest = response.max(axis=-1, keepdims=True)
    mean = response.mean(axis=-1, keepdims=True)
    threshold = sensitivity * highest + (1 - sensitivity) * mean
    return (response >= threshold) & (highest > mean)


def thresholded_map(strips: Strips, response: Array, sensitivity: float) -> BoundaryMap:
    """Make the published boundary map, which adds up the peaks of all patterns (Fig. 3-6d).

    `response` (pattern, strip, along) is the result of `correlate`.
    """
    peaks = threshold_peaks(response, sensitivity).sum(axis=0, keepdims=True)
    highlighted = strips.put_back(peaks, _MAP_GRID_MM)
    # Every sector of the outline is scored on the same image.
    return _as_boundary_map(highlighted.repeat(len(response), axis=0))


def graded_map(
    frame: ProbeFrame, strips: Strips, response: Array, patterns: Patterns
) -> BoundaryMap:
    """Make a boundary map with one plane for each pattern, which holds its NCC as log-odds.

    `response` (pattern, strip, along) is the result of `correlate`.
    """
    log_odds = patterns.gains[:, None, None] * response - patterns.offsets[:, None, None]
    in_view = np.flatnonzero(frame.in_view[::_MAP_STRIDE, ::_MAP_STRIDE])
    points = _MAP_GRID_MM.reshape(-1, 2)

    # UNSEEN is subtracted first and added last, so that pixels outside the view get that value.
    planes = np.zeros((len(response), len(points)), np.float32)
    planes[:, in_view] = strips.put_back(log_odds - UNSEEN, points.take(in_view, axis=0))
    blurred = blur(planes.reshape(-1, *_MAP_GRID_MM.shape[:2]), _MAP_BLUR_MM / _MAP_PIXEL_MM)
    return _as_boundary_map(blurred + UNSEEN)


def _as_boundary_map(planes: Array) -> BoundaryMap:
    """Place `planes` (sector, row, column) in the probe frame."""
    return BoundaryMap(planes, sector_of_vertices(len(planes)), CORNER_MM, _MAP_PIXEL_MM)
