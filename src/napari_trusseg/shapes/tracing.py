"""Smooth contours and meshes round a mask. They enclose its pixels' centres, and no others."""

from collections.abc import Iterator

import numpy as np
import scipy
from scipy import ndimage
from skimage.measure import find_contours, marching_cubes, points_in_poly

from napari_trusseg.numerics.arrays import Array, Image, IndexPoints, Mask
from napari_trusseg.numerics.sampling import blur
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.regions import box_of
from napari_trusseg.shapes.rings import zero_rings

# Sigma of the Gaussian that smooths the mask. It takes 0.2% off a 40 mL sphere on a 0.8 mm grid.
_SMOOTHING_PIXELS = 0.7
_DISPLAY_SMOOTHING_PIXELS = 1.5
# The level set stays this far from zero at every pixel. The boundary then never passes through a
# pixel's centre, where programs would disagree on whether the pixel is inside.
_MIN_LEVEL = 0.1
_PADDING_PIXELS = 3  # Background round the mask, which gives the smoothing room.


def trace_slices(mask: Mask) -> Iterator[tuple[int, IndexPoints]]:
    """Yield the slice index and the vertices (n, 2) of each closed contour of a stack.

    The first vertex is not repeated at the end. A hole has a contour of its own.
    """
    for index, rings, corner in _rings_of_slices(mask):
        for ring in rings:
            yield index, ring + corner


def trace_keyholed(mask: Mask) -> Iterator[tuple[int, IndexPoints]]:
    """Do as `trace_slices`, but join each hole to the contour round it by a cut of no width."""
    for index, rings, corner in _rings_of_slices(mask):
        # Run the other way round, outer rings have a positive area.
        backwards = [Contour(np.vstack([ring[:1], ring[:0:-1]])) for ring in rings]
        for ring in _join_holes(backwards):
            yield index, ring + corner


def trace_for_display(mask: Mask, spacing: Array) -> list[IndexPoints]:
    """Return the rings (n, 2) round a 2D mask, with straight lines between far-apart slices."""
    if not mask.any():
        return []
    inside, corner = _cropped(mask)
    steps = spacing / spacing.min()
    depth = ndimage.distance_transform_edt(inside, steps)
    depth -= ndimage.distance_transform_edt(~inside, steps)
    smooth = ndimage.gaussian_filter(depth, _DISPLAY_SMOOTHING_PIXELS / steps)
    return [ring[:-1] + corner for ring in find_contours(_true_to(inside, smooth), level=0)]


def trace_surface(mask: Mask, spacing: Array) -> tuple[IndexPoints, Array]:
    """Return the vertices (n, 3) and the faces (m, 3) of a closed mesh round a 3D mask."""
    inside, corner = _cropped(mask)
    smooth = inside - np.float32(0.5)
    ndimage.gaussian_filter(smooth, _SMOOTHING_PIXELS * spacing.min() / spacing, output=smooth)
    vertices, faces, _normals, _values = marching_cubes(_true_to(inside, smooth), level=0)
    return vertices + corner, faces


def _rings_of_slices(mask: Mask) -> Iterator[tuple[int, list[IndexPoints], IndexPoints]]:
    """Yield each occupied slice's index, its rings, and the corner that they are counted from."""
    for index in np.flatnonzero(mask.any(axis=(1, 2))).tolist():
        inside, corner = _cropped(mask[index])
        smooth = blur(inside - np.float32(0.5), _SMOOTHING_PIXELS)
        yield index, zero_rings(_true_to(inside, smooth)), corner


def _join_holes(contours: list[Contour]) -> list[IndexPoints]:
    """Join each hole, whose area is negative, to the smallest outer contour that surrounds it."""
    holes = [contour.vertices for contour in contours if contour.signed_area <= 0]
    outers = [contour for contour in contours if contour.signed_area > 0]
    outers.sort(key=lambda contour: contour.signed_area)
    joined = [outer.vertices for outer in outers]
    for hole in holes:
        smallest = next(
            index for index, outer in enumerate(outers) if points_in_poly(hole[:1], outer.vertices)
        )
        joined[smallest] = _with_keyhole(joined[smallest], hole)
    return joined


def _with_keyhole(ring: IndexPoints, hole: IndexPoints) -> IndexPoints:
    """Leave `ring` where it is nearest to `hole`, go once round the hole, and come back."""
    distances, nearest = scipy.spatial.KDTree(ring).query(hole)
    on_hole = int(distances.argmin())
    on_ring = nearest[on_hole]
    return np.vstack([ring[: on_ring + 1], hole[on_hole:], hole[: on_hole + 1], ring[on_ring:]])


def _cropped(mask: Mask) -> tuple[Mask, IndexPoints]:
    """Return a mask's box with some background round it, and the index of its first pixel."""
    box = box_of(mask)
    inside = np.zeros([side.stop - side.start + 2 * _PADDING_PIXELS for side in box], bool)
    inside[(slice(_PADDING_PIXELS, -_PADDING_PIXELS),) * mask.ndim] = mask[box]
    return inside, np.array([side.start - _PADDING_PIXELS for side in box])


def _true_to(inside: Mask, smooth: Image) -> Image:
    """Make a smoothed level set positive on every pixel inside and negative outside, in place."""
    np.maximum(smooth, _MIN_LEVEL, out=smooth, where=inside)
    np.minimum(smooth, -_MIN_LEVEL, out=smooth, where=~inside)
    return smooth
