"""A small copy of a frame that does not depend on its zoom, padding, gain or bit depth."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Image, IndexPoints
from napari_trusseg.numerics.sampling import percentile_of, resample
from napari_trusseg.shapes.regions import box_of

SIDE = 128
"""The geometric mean of the height and the width of an overview's content, in pixels."""

_LONGEST_SIDE_PIXELS = 4 * SIDE  # This limits the overview of a very long and narrow frame.
_MARGIN_PIXELS = 4  # Overview pixels that are added on each side of the content.
# For speed, the grey range and content are measured on a subsampled frame. Its shorter
# side keeps at least this many pixels.
_SUBSAMPLED_SIDE_PIXELS = 96

# Black is a percentile of all the pixels. White is a percentile of the lit pixels only, so that
# padding does not change it.
_BLACK_PERCENTILE = 1
_WHITE_PERCENTILE = 99
_BRIGHTEST_PERCENTILE = 99.9
_LIT_SHARE = 0.02  # A lit pixel lies more than this share of the way from black to the brightest.
_CONTENT_SHARE = 0.1  # Content lies more than this share of the way from black to white.


class BlankImageError(TrussegError):
    """The image shows nothing that could be an ultrasound scan."""


@dataclass(frozen=True, eq=False)
class Overview:
    """A part of a frame, on square pixels.

    Attributes
    ----------
    pixels : (rows, columns) array
        Grey levels from black at 0 to white at 1.
    origin : (2,) array
        Where the first pixel lies in the scan's index coordinates.
    step : (2,) array
        The height and the width of one pixel, in the scan's pixels.
    """

    pixels: Image
    origin: IndexPoints
    step: Array

    def to_scan(self, points: IndexPoints) -> IndexPoints:
        """Convert the overview's index coordinates (..., 2) to the scan's."""
        return self.origin + points * self.step

    def from_scan(self, points: IndexPoints) -> IndexPoints:
        """Convert the scan's index coordinates (..., 2) to the overview's."""
        return (points - self.origin) / self.step


def content_of(pixels: Image) -> tuple[IndexPoints, float]:
    """Return two opposite corners (2, 2) of all in a frame that is not padding, and its black."""
    stride = _stride(pixels)
    subsampled = pixels[::stride, ::stride].astype(np.float32)
    black, grey_range = _grey_range(subsampled)
    rows, columns = box_of(subsampled > black + _CONTENT_SHARE * grey_range)
    return stride * np.array([[rows.start, columns.start], [rows.stop, columns.stop]]) - 0.5, black


def make_overview(scan: Scan, points: IndexPoints) -> Overview:
    """Crop a frame to the box round `points` (n, 2), shrink it and stretch its grey range."""
    shape = np.array(scan.pixels.shape)
    start = np.floor(points.min(axis=0)).astype(int).clip(0, shape - 1)
    stop = np.ceil(points.max(axis=0) + 1).astype(int).clip(start + 1, shape)
    cropped = scan.pixels[start[0] : stop[0], start[1] : stop[1]]
    stride = _stride(cropped)
    black, grey_range = _grey_range(cropped[::stride, ::stride].astype(np.float32))

    # The extent of the box and the size of an overview pixel are in the scan's pixel heights.
    extent = (stop - start) * scan.aspect
    pixel_size = max(np.sqrt(extent.prod()) / SIDE, extent.max() / _LONGEST_SIDE_PIXELS)
    step = pixel_size / scan.aspect
    size = tuple(np.ceil(extent / pixel_size).astype(int) + 2 * _MARGIN_PIXELS)
    # The two halves convert between the corner and the centre of a pixel, one on each grid.
    origin = (0.5 - _MARGIN_PIXELS) * step - 0.5
    pixels = resample(cropped, origin, np.diag(step), size, black)
    return Overview(np.clip(pixels / grey_range, 0, 1), start + origin, step)


def _stride(pixels: Image) -> int:
    return max(1, min(pixels.shape) // _SUBSAMPLED_SIDE_PIXELS)


def _grey_range(pixels: Image) -> tuple[float, Array]:
    """Return the value of black, and how far white lies above it."""
    ordered = np.sort(pixels, axis=None)
    black = float(percentile_of(ordered, _BLACK_PERCENTILE))
    brightest = percentile_of(ordered, _BRIGHTEST_PERCENTILE)
    lit = ordered[ordered > black + _LIT_SHARE * (brightest - black)]
    if lit.size == 0:
        raise BlankImageError("The image is blank.")
    return black, percentile_of(lit, _WHITE_PERCENTILE) - black
