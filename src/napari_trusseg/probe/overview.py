"""A small copy of a frame that does not depend on its zoom, padding, gain or bit depth."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Image, IndexPoints, Mask
from napari_trusseg.numerics.sampling import percentile_of, resample

SIDE = 128
"""The geometric mean of the height and the width of an overview's content, in pixels."""

_LONGEST_SIDE_PIXELS = 4 * SIDE  # This limits the overview of a very long and narrow frame.
_MARGIN_PIXELS = 4  # Overview pixels that are added on each side of the content.
# For speed, the borders, grey range and content are measured on a subsampled frame. Its shorter
# side keeps at least this many pixels.
_SUBSAMPLED_SIDE_PIXELS = 192

# Black is a percentile of all the pixels. White is a percentile of the lit pixels only, so that
# padding does not change it.
_BLACK_PERCENTILE = 1
_WHITE_PERCENTILE = 99
_BRIGHTEST_PERCENTILE = 99.9
_LIT_SHARE = 0.02  # A lit pixel lies more than this share of the way from black to the brightest.
_CONTENT_SHARE = 0.1  # Content lies more than this share of the way from black to white.

# Borders and banners.
_SAME_GREY_SHARE = 0.01  # Greys count as equal within this share of the frame's grey range.
_LIGHT_TOLERANCES = 10  # A light pixel is this many of those tolerances above the darkest one.
_MIN_LIGHT_SHARE = 0.5  # More than this share of a banner's row is light,
_MIN_UNIFORM_SHARE = 0.6  # and more than this share has the row's median grey.
_BANNER_EDGE_ROWS = 2  # This many rows inwards from the last row of a banner,
_MAX_CONTINUING_SHARE = 0.1  # less than this share of the middle columns still has its grey.


class BlankImageError(TrussegError):
    """The image shows nothing that could be an ultrasound scan."""


@dataclass(frozen=True, eq=False)
class Overview:
    """The part of a frame that is not padding, on square pixels.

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


def make_overview(scan: Scan) -> Overview:
    """Crop a frame to its content, shrink it and stretch its grey range."""
    stride = max(1, min(scan.pixels.shape) // _SUBSAMPLED_SIDE_PIXELS)
    subsampled = scan.pixels[::stride, ::stride].astype(np.float32)
    top, bottom = _rows_between_banners(subsampled)
    left, right = _rows_between_banners(subsampled.T)
    subsampled = subsampled[top:bottom, left:right]
    cropped = scan.pixels[top * stride : bottom * stride, left * stride : right * stride]

    black, grey_range = _grey_range(subsampled)
    first, last = _first_and_last_index(subsampled > black + _CONTENT_SHARE * grey_range)
    start = first * stride
    stop = (last + 1) * stride

    # The extent of the content and the size of an overview pixel are in the scan's pixel heights.
    extent = (stop - start) * scan.aspect
    pixel_size = max(np.sqrt(extent.prod()) / SIDE, extent.max() / _LONGEST_SIDE_PIXELS)
    step = pixel_size / scan.aspect
    shape = tuple(np.ceil(extent / pixel_size).astype(int) + 2 * _MARGIN_PIXELS)
    # The two halves convert between the corner and the centre of a pixel, one on each grid.
    origin = start + (0.5 - _MARGIN_PIXELS) * step - 0.5

    pixels = resample(cropped, origin, np.diag(step), shape, black)
    return Overview(
        pixels=np.clip(pixels / grey_range, 0, 1),
        origin=origin + stride * np.array([top, left]),
        step=step,
    )


def _grey_range(pixels: Image) -> tuple[float, Array]:
    """Return the value of black, and how far white lies above it."""
    ordered = np.sort(pixels, axis=None)
    black = float(percentile_of(ordered, _BLACK_PERCENTILE))
    brightest = percentile_of(ordered, _BRIGHTEST_PERCENTILE)
    lit = ordered[ordered > black + _LIT_SHARE * (brightest - black)]
    if lit.size == 0:
        raise BlankImageError("The image is blank.")
    return black, percentile_of(lit, _WHITE_PERCENTILE) - black


def _first_and_last_index(content: Mask) -> tuple[IndexPoints, IndexPoints]:
    """Return the first and the last (row, column) of the bounding box of `content`."""
    rows = np.flatnonzero(content.any(axis=1))
    columns = np.flatnonzero(content.any(axis=0))
    return np.array([rows[0], columns[0]]), np.array([rows[-1], columns[-1]])


def _rows_between_banners(pixels: Image) -> tuple[int, int]:
    """Return the start and the stop of the rows that lie between any banners or borders.

    A banner lies in the top or the bottom quarter. Its rows are mostly of one light grey, and that
    grey ends all at once, which does not happen in a fan.
    """
    rows = len(pixels)
    quarter = rows // 4
    tolerance = _SAME_GREY_SHARE * np.ptp(pixels)

    light_pixels = pixels > pixels.min() + _LIGHT_TOLERANCES * tolerance
    is_light = light_pixels.mean(axis=1) > _MIN_LIGHT_SHARE
    is_light[quarter : rows - quarter] = False

    median_grey = np.zeros((rows, 1), dtype=np.float32)
    median_grey[is_light, 0] = percentile_of(np.sort(pixels[is_light]), 50)
    has_median_grey = np.abs(pixels[is_light] - median_grey[is_light]) <= tolerance
    is_uniform = np.zeros(rows, dtype=bool)
    is_uniform[is_light] = has_median_grey.mean(axis=1) > _MIN_UNIFORM_SHARE

    def banner_ends_at(row: int, inwards: int) -> bool:
        further_in = pixels[row + _BANNER_EDGE_ROWS * inwards]
        continues = np.abs(further_in - median_grey[row]) <= tolerance
        middle_half = continues[len(continues) // 4 : -len(continues) // 4]
        return bool(middle_half.mean() < _MAX_CONTINUING_SHARE)

    # The row next to a banner is left out too.
    start = 0
    stop = rows
    for row in np.flatnonzero(is_uniform).tolist():
        if row < quarter and banner_ends_at(row, inwards=1):
            start = max(start, row + 2)
        elif row >= rows - quarter and banner_ends_at(row, inwards=-1):
            stop = min(stop, row - 1)
    return start, stop
