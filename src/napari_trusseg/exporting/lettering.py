"""Finding lines of text in an image, even where they lie over tissue.

Speckle is as thin and can be as bright as a letter. What it lacks is order: letters have sharp
edges and one brightness, and stand side by side on one line at one height.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy import ndimage

from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.numerics.threads import in_parallel

_LEVELS = np.linspace(0.3, 0.95, 8)  # shares of the brightness at which to look for blobs
_RISES = (0.1, 0.2)  # the same above the local ground, for ink that is no brighter than tissue
_SHORTEST = 6  # a letter's height in pixels
_TALLEST = 48
_WIDEST = 4.0  # heights; letters may touch, and so make one blob
_STROKE = 5  # pixels round a stroke's own, in which the background shows
_SHARP = 0.2  # of the brightness: how far that background lies below a letter
_SOLID = 0.8  # share of its box that a blob fills, over which it has no letter's shape
_SPACE = 1.3  # heights between two letters of one line
_SIMILAR = 0.6  # the lower of two letters is at least this share of the taller
_SAME_INK = 0.04  # of the brightness, between the brightest pixels of two letters
_FEWEST_LETTERS = 3
_REACH = 8.0  # heights beyond a line's ends, where letters may have merged with bright tissue
_LEADING = 0.45  # heights above and below, for accents, ascenders and descenders
_TOUCHING = np.ones((3, 3), bool)


@dataclass(frozen=True, eq=False)
class _Blobs:
    """The first and after-last `rows` and `columns` (n, 2) of blobs, and their brightest `ink`."""

    rows: Array
    columns: Array
    ink: Array
    is_shaped: Mask

    @property
    def heights(self) -> Array:
        return self.rows[:, 1] - self.rows[:, 0]

    def where(self, chosen: Mask) -> "_Blobs":
        return _Blobs(*(values[chosen] for values in vars(self).values()))

    def transposed(self) -> "_Blobs":
        return replace(self, rows=self.columns, columns=self.rows)


def find_lettering(image: Array) -> Mask:
    """Mark boxes round the lines of text, bright or dark, that run along either axis."""
    grey = image.astype(np.float32)
    if not (span := np.ptp(grey)):
        return np.zeros(image.shape, bool)
    grey = (grey - grey.min()) / span
    bright, dark = in_parallel(_bright_lettering, [grey, 1 - grey])
    return bright | dark


def _bright_lettering(ink: Array) -> Mask:
    marked = np.zeros(ink.shape, bool)
    darkest = ndimage.grey_erosion(ink, _STROKE)
    contrast = ink - darkest
    rise = ink - ndimage.grey_dilation(darkest, _STROKE)  # above the opening
    cuts = [ink > level for level in _LEVELS] + [rise > least for least in _RISES]
    for is_inked in cuts:
        blobs = _sharp_blobs(is_inked, ink, contrast)
        for box in _lines(blobs):
            marked[box] = True
        for box in _lines(blobs.transposed()):
            marked.T[box] = True
    return marked


def _sharp_blobs(is_inked: Mask, ink: Array, contrast: Array) -> _Blobs:
    """Find the inked blobs that stand out from what lies round them."""
    labels, count = ndimage.label(is_inked, _TOUCHING)
    inked = np.flatnonzero(is_inked)
    numbers = labels.take(inked).astype(np.intp)
    areas = np.bincount(numbers, minlength=count + 1)
    brightest = np.zeros(count + 1, np.float32)
    np.maximum.at(brightest, numbers, ink.take(inked))
    contrasts = np.bincount(numbers, contrast.take(inked), count + 1)
    is_sharp = (areas >= _SHORTEST) & (contrasts > _SHARP * areas)

    boxes = ndimage.find_objects((np.cumsum(is_sharp) * is_sharp).take(labels))
    ranges = np.array([[(side.start, side.stop) for side in box] for box in boxes], int)
    ranges = ranges.reshape(-1, 2, 2)
    is_shaped = areas[is_sharp] < _SOLID * np.diff(ranges).prod(axis=(1, 2))
    return _Blobs(ranges[:, 0], ranges[:, 1], brightest[is_sharp], is_shaped)


def _lines(blobs: _Blobs) -> Iterator[tuple[slice, slice]]:
    """Yield a generous box round each run of letters that lie side by side on one line."""
    heights = blobs.heights
    widths = blobs.transposed().heights
    blobs = blobs.where(
        (heights >= _SHORTEST) & (heights <= _TALLEST) & (widths <= _WIDEST * heights)
    )
    if len(blobs.ink) < _FEWEST_LETTERS:
        return
    _, runs = scipy.sparse.csgraph.connected_components(_neighbours(blobs), directed=False)
    for run in np.flatnonzero(np.bincount(runs, blobs.is_shaped) >= _FEWEST_LETTERS):
        letters = blobs.where(runs == run)
        if not _has_few_heights(letters):
            continue
        top, bottom = letters.rows.min(), letters.rows.max()
        above = round(_LEADING * (bottom - top))
        beside = round(_REACH * (bottom - top))
        left, right = letters.columns.min() - beside, letters.columns.max() + beside
        yield slice(max(top - above, 0), bottom + above), slice(max(left, 0), right)


def _has_few_heights(letters: _Blobs) -> bool:
    """Tell whether blobs keep to the lines of a font, which letters meet to the pixel."""
    alike = np.unique(letters.rows, axis=0, return_counts=True)[1].max()
    on_one_line = max(np.unique(edge, return_counts=True)[1].max() for edge in letters.rows.T)
    return bool(alike >= _FEWEST_LETTERS or on_one_line > _FEWEST_LETTERS)


def _neighbours(blobs: _Blobs) -> "scipy.sparse.coo_array":
    """Link the blobs that share a baseline or a top line, a height, an ink and a narrow space."""
    centres = np.column_stack([_WIDEST * blobs.rows.mean(axis=1), blobs.columns.mean(axis=1)])
    farthest = (_WIDEST + _SPACE) * blobs.heights.max()
    pairs = scipy.spatial.KDTree(centres).query_pairs(farthest, output_type="ndarray")
    first, second = pairs.T
    lower, taller = np.sort(blobs.heights[pairs], axis=1).T
    misses = np.abs(blobs.rows[first] - blobs.rows[second])
    space = blobs.columns[pairs, 0].max(axis=1) - blobs.columns[pairs, 1].min(axis=1)
    are_linked = (
        (misses.min(axis=1) <= taller // 16)
        & (lower >= _SIMILAR * taller)
        & (space >= 0)
        & (space <= _SPACE * taller)
        & (np.abs(blobs.ink[first] - blobs.ink[second]) <= _SAME_INK)
    )
    links = np.ones(np.count_nonzero(are_linked))
    return scipy.sparse.coo_array((links, pairs[are_linked].T), shape=(len(centres),) * 2)
