"""Changing a slice's mask by one stroke of the pointer."""

import numpy as np
from scipy import ndimage

from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask
from napari_trusseg.numerics.distances import distances_between
from napari_trusseg.shapes.contour import Contour

_CLOSING_GAP = 0.25  # share of a stroke's length, within which its ends count as meeting
_NEAR_OUTLINE = 0.3  # share of a region's radius, within which a stroke starts or ends on it


def redrawn(mask: Mask, stroke: IndexPoints, pixel: Array, keep_others: bool) -> Mask:
    """Return a 2D mask as a `stroke` (n, 2) changes it.

    A closed stroke is a new outline. It replaces all of the mask, or with `keep_others` only the
    regions that it meets. An open one runs from an outline back to it, and replaces that stretch.
    """
    regions, _ = ndimage.label(mask)
    length = np.linalg.norm(np.diff(stroke, axis=0) * pixel, axis=1).sum()
    gap = np.linalg.norm((stroke[-1] - stroke[0]) * pixel)
    if gap > _CLOSING_GAP * length:
        return _spliced(regions, stroke, pixel)
    enclosed = Contour(stroke).to_mask(mask.shape)
    if not enclosed.any():
        raise TrussegError("The stroke encloses nothing. Draw round the boundary.")
    if keep_others:
        return enclosed | (mask & ~np.isin(regions, regions[enclosed]))
    return enclosed


def _spliced(regions: Array, stroke: IndexPoints, pixel: Array) -> Mask:
    for number in range(1, regions.max() + 1):
        region = regions == number
        ring = Contour.from_mask(region).vertices
        distances = distances_between(stroke[[0, -1]] * pixel, ring * pixel)
        radius = np.sqrt(np.count_nonzero(region) * pixel.prod() / np.pi)
        if distances.min(axis=1).max() > _NEAR_OUTLINE * radius:
            continue
        # The stroke is closed by the outline, going either way round. The longer way is kept.
        start, end = distances.argmin(axis=1)
        from_end = np.roll(ring, -end, axis=0)
        at_start = (start - end) % len(ring)
        way_back = max(from_end[: at_start + 1], from_end[at_start:][::-1], key=len)
        spliced = Contour(np.vstack([stroke, way_back])).to_mask(region.shape)
        return spliced | ((regions > 0) & ~region)
    raise TrussegError("Draw all the way round, or start and end on the outline to change a part.")
