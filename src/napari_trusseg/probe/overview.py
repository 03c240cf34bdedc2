"""A small copy of a frame in which zoom, padding, gain and bit depth no longer show."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import percentile_of, resample

SIDE = 128
"""Geometric mean of an overview's height and width, in pixels."""

_MARGIN = 4
_ECHO = 0.1  # share of white above which a pixel counts as content


class BlankImageError(TrussegError):
    """The image shows nothing that could be an ultrasound scan."""


@dataclass(frozen=True, eq=False)
class Overview:
    """The part of a frame that is not padding, on square pixels, from black at 0 to white at 1."""

    pixels: Array
    origin: Array
    step: Array

    def to_scan(self, points: Array) -> Array:
        """Convert overview coordinates (..., 2) to the scan's."""
        return self.origin + points * self.step

    def from_scan(self, points: Array) -> Array:
        """Convert the scan's coordinates (..., 2) to the overview's."""
        return (points - self.origin) / self.step


def make_overview(scan: Scan) -> Overview:
    """Crop a frame to its content, shrink it and stretch its grey range."""
    stride = max(1, min(scan.pixels.shape) // 192)
    sparse = scan.pixels[::stride, ::stride].astype(np.float32)
    (top, bottom), (left, right) = _inside_borders(sparse), _inside_borders(sparse.T)
    sparse = sparse[top:bottom, left:right]
    ordered = np.sort(sparse, axis=None)
    black = float(percentile_of(ordered, 1))
    lit = ordered[ordered > black + 0.02 * (percentile_of(ordered, 99.9) - black)]
    if lit.size == 0:
        raise BlankImageError("The image is blank.")
    span = percentile_of(lit, 99) - black

    content = sparse > black + _ECHO * span
    corner, last = (
        np.transpose([np.flatnonzero(content.any(axis))[[0, -1]] for axis in (1, 0)]) * stride
    )
    extent = (last + stride - corner) * scan.aspect
    pixel = max(np.sqrt(extent.prod()) / SIDE, extent.max() / (4 * SIDE))
    step = pixel / scan.aspect
    origin = corner + (0.5 - _MARGIN) * step - 0.5
    shape = tuple(np.ceil(extent / pixel).astype(int) + 2 * _MARGIN)
    inside = scan.pixels[top * stride : bottom * stride, left * stride : right * stride]
    pixels = resample(inside, origin, np.diag(step), shape, black)
    return Overview(np.clip(pixels / span, 0, 1), origin + stride * np.array([top, left]), step)


def _inside_borders(pixels: Array) -> tuple[int, int]:
    """Return the range of rows that lie between any banners or borders.

    Those are rows mostly of one light grey that stop all at once, as no fan does.
    """
    rows, outer, tolerance = len(pixels), len(pixels) // 4, 0.01 * np.ptp(pixels)
    light = (pixels > pixels.min() + 10 * tolerance).mean(axis=1) > 0.5
    light[outer : rows - outer] = False
    grey, flat = np.zeros((rows, 1), np.float32), np.zeros(rows, bool)
    grey[light, 0] = percentile_of(np.sort(pixels[light]), 50)
    flat[light] = (np.abs(pixels[light] - grey[light]) <= tolerance).mean(axis=1) > 0.6

    def ends_at(row: int, inwards: int) -> bool:
        same = np.abs(pixels[row + 2 * inwards] - grey[row]) <= tolerance
        return bool(same[len(same) // 4 : -len(same) // 4].mean() < 0.1)

    top = max((row + 2 for row in range(outer) if flat[row] and ends_at(row, 1)), default=0)
    return top, min(
        (row - 1 for row in range(rows - outer, rows) if flat[row] and ends_at(row, -1)),
        default=rows,
    )
