"""Normalised cross-correlation along the strips, and the boundary map (Vafaie, 3.1.3)."""

import numpy as np

from napari_trusseg.methods.mrf.strips import Strips
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.jit import as_input, kernel
from napari_trusseg.numerics.sampling import blur
from napari_trusseg.pose.boundary_map import UNSEEN, BoundaryMap
from napari_trusseg.pose.patterns import CONTRAST_FLOOR, Patterns
from napari_trusseg.probe.frame import CORNER_MM, GRID_MM, PIXEL_MM, ProbeFrame
from napari_trusseg.shapes.sectors import sector_of_vertices

_STRIDE = 2
_PIXEL_MM = _STRIDE * PIXEL_MM  # about the thesis's one eighth of full size
_POINTS = GRID_MM[::_STRIDE, ::_STRIDE].copy()
_BLUR_MM = 1.0  # a posed mean shape passes this near to a boundary that it fits


def correlate(strips: Array, patterns: Array, floor: float = CONTRAST_FLOOR) -> Array:
    """Slide `patterns` (k, across, m) along `strips` (strip, across, n) by Eq. 3.5.

    Returns (k, strip, n - m + 1) values from -1 to 1. A `floor` of 0 gives the equation as
    printed, but for flat patches, which score 0.
    """
    centred = patterns - patterns.mean(axis=(1, 2), keepdims=True)
    unit = centred / (np.linalg.norm(centred, axis=(1, 2), keepdims=True) + 1e-12)
    strips, unit = (as_input(array, np.float32) for array in (strips, unit))
    return _slide(strips, unit) / _patch_norms(strips, unit.shape[2], float(floor))


@kernel
def _slide(strips: Array, patterns: Array) -> Array:
    count, width, length = patterns.shape
    products = np.zeros((count, len(strips), strips.shape[2] - length + 1), np.float32)
    for s in range(len(strips)):
        for k in range(count):
            product = products[k, s]
            for i in range(width):
                for j in range(length):
                    weight, line = patterns[k, i, j], strips[s, i, j:]
                    for n in range(len(product)):
                        product[n] += weight * line[n]
    return products


@kernel
def _patch_norms(strips: Array, length: int, floor: float) -> Array:
    size = strips.shape[1] * length
    norms = np.empty((len(strips), strips.shape[2] - length + 1), np.float32)
    for s in range(len(strips)):
        columns = np.zeros((2, strips.shape[2]))  # their sums, and those of their squares
        for i in range(strips.shape[1]):
            for n in range(strips.shape[2]):
                value = np.float64(strips[s, i, n])
                columns[0, n] += value
                columns[1, n] += value * value
        for n in range(norms.shape[1]):
            total = squares = 0.0
            for j in range(np.uint64(n), np.uint64(n + length)):
                total += columns[0, j]
                squares += columns[1, j]
            energy = squares - total * total / size + size * floor * floor
            norms[s, n] = np.sqrt(energy) if energy > 1e-6 * squares else np.inf
    return norms


def threshold_peaks(response: Array, sensitivity: float) -> Array:
    """Mark, in each strip of `response` (..., along), what passes Eq. 3.6."""
    highest, mean = response.max(axis=-1, keepdims=True), response.mean(axis=-1, keepdims=True)
    return (response >= sensitivity * highest + (1 - sensitivity) * mean) & (highest > mean)


def thresholded_map(strips: Strips, response: Array, sensitivity: float) -> BoundaryMap:
    """Add up the peaks of all patterns' responses, as published (Fig. 3-6d)."""
    peaks = threshold_peaks(response, sensitivity).sum(axis=0, keepdims=True)
    return _on_grid(strips.put_back(peaks, _POINTS).repeat(len(response), axis=0))


def graded_map(
    frame: ProbeFrame, strips: Strips, response: Array, patterns: Patterns
) -> BoundaryMap:
    """Keep each pattern's whole response apart, as log-odds. A threshold throws evidence away."""
    log_odds = patterns.gains[:, None, None] * response - patterns.offsets[:, None, None]
    seen = np.flatnonzero(frame.in_view[::_STRIDE, ::_STRIDE])
    planes = np.zeros((len(response), _POINTS[..., 0].size), np.float32)
    planes[:, seen] = strips.put_back(log_odds - UNSEEN, _POINTS.reshape(-1, 2).take(seen, 0))
    blurred = blur(planes.reshape(-1, *_POINTS.shape[:2]), _BLUR_MM / _PIXEL_MM)
    return _on_grid(blurred + UNSEEN)


def _on_grid(planes: Array) -> BoundaryMap:
    return BoundaryMap(planes, sector_of_vertices(len(planes)), CORNER_MM, _PIXEL_MM)
