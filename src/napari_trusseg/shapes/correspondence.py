"""Corresponding vertices from a 3D mask, with the ends that a scan cuts off filled in.

An ellipsoid is first fitted to the gland. Each vertex has its own ray from the ellipsoid's centre,
and lies where that ray leaves the gland. A flat end of the mask is not the gland's true boundary,
so the length of a ray that meets one is extrapolated from the neighbouring rays.
"""

from collections.abc import Callable

import numpy as np
import scipy
from scipy import ndimage

from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask, MmPoints
from napari_trusseg.numerics.sampling import sample
from napari_trusseg.shapes.regions import largest_region
from napari_trusseg.shapes.surface import DIRECTIONS

# An end slice with more than this share of the largest slice's area was cut off, because no real
# apex or base is so blunt.
_FLAT_END_SHARE = 0.35
_ROUNDED_EDGE_MM = 1.0  # Smoothing rounds off the edge of a cut over about this distance.
_MIN_OBSERVED_SHARE = 0.15  # A mask must show at least this share of the vertices.
_MIN_EXTENT_MM = 3.0  # A mask must measure at least this much along every axis.

_POINTS_PER_FIT = 3000  # The boundary voxels are thinned to at most this many, for speed.
_FIT_WEIGHT = 10.0  # Weight of the root mean square distance from the ellipsoid's surface.
_TENTHS_PER_RADIUS = 10.0  # That distance is counted in tenths of the ellipsoid's radius.
# Weight that keeps the ellipsoid's length near its other two sizes. It decides the length when
# the scan cuts off both ends.
_ROUNDNESS_WEIGHT = 2.0
# How far the natural logarithm of a radius may differ from that of half the mask's extent. The
# radius along the probe may grow more, because the scan may cut off both ends.
_LOG_RADIUS_RANGE = 0.3
_LOG_LENGTH_GROWTH = 1.5

_SMOOTHING_MM = 0.6  # Sigma of the Gaussian that smooths the steps between voxels.
_MAX_SMOOTHING_VOXELS = 1
_RAY_SAMPLES = np.linspace(0.2, 1.8, 161)  # Distances along a ray. The ellipsoid lies at 1.

# Missing ray lengths are predicted by Gaussian process regression on the sphere.
_CORRELATION_RADIANS = 0.4  # The angle over which the lengths of rays are correlated.
_NOISE_VARIANCE = 0.1  # Of an observed length, as a share of the variance of the process.


def corresponding_surface(
    mask: Mask, to_mm: Callable[[IndexPoints], MmPoints], reach: float
) -> tuple[MmPoints, Mask]:
    """Return the vertices (642, 3) of a mask in the probe frame, and which ones were observed.

    `to_mm` converts the mask's indices to the probe frame. The scan extends `reach` mm in each
    direction along the probe. A vertex that was not observed lies past a flat end of the mask.
    """
    mask = largest_region(mask)
    origin = to_mm(np.zeros(3))
    steps = to_mm(np.eye(3)) - origin  # Row i is one step along array axis i, in mm.
    low, high = _observed_range(mask, origin, steps, reach)

    interior = ndimage.binary_erosion(mask, structure=_in_plane_neighbours(steps))
    boundary = to_mm(np.argwhere(mask & ~interior))
    stride = 1 + len(boundary) // _POINTS_PER_FIT
    centre, radii = _fit_ellipsoid(boundary[::stride])

    rays = centre + (DIRECTIONS * radii)[:, None] * _RAY_SAMPLES[:, None]
    lengths = _lengths_inside(mask, steps, rays=(rays - origin) @ np.linalg.inv(steps))

    along = centre[0] + DIRECTIONS[:, 0] * radii[0] * lengths
    observed = (low < along) & (along < high)
    if observed.mean() < _MIN_OBSERVED_SHARE:
        raise TrussegError("The outline covers too few slices. Draw it from apex to base.")
    lengths = _extrapolate_lengths(lengths, observed)
    return centre + DIRECTIONS * radii * lengths[:, None], observed


def _slice_axis(steps: Array) -> int:
    """Return the array axis that lies along the probe."""
    return int(np.abs(steps[:, 0]).argmax())


def _in_plane_neighbours(steps: Array) -> Mask:
    """Return the structuring element (3, 3, 3) of a voxel and its 4 neighbours in its slice."""
    element = ndimage.generate_binary_structure(rank=3, connectivity=1)
    slices = np.moveaxis(element, _slice_axis(steps), 0)
    slices[[0, 2]] = False
    return element


def _observed_range(
    mask: Mask, origin: MmPoints, steps: Array, reach: float
) -> tuple[float, float]:
    """Return the range along the probe, in mm, in which the mask's boundary is the gland's."""
    axis = _slice_axis(steps)
    slice_spacing = abs(steps[axis, 0])
    areas = np.moveaxis(mask, axis, 0).sum(axis=(1, 2))
    along = origin[0] + np.arange(len(areas)) * steps[axis, 0]
    along = along[areas > 0]
    areas = areas[areas > 0]

    at_end_of_scan = np.abs(along) > reach - slice_spacing
    is_cut = at_end_of_scan | (areas > _FLAT_END_SHARE * areas.max())
    margin = max(0, _ROUNDED_EDGE_MM - slice_spacing / 2)
    first = np.argmin(along)
    last = np.argmax(along)
    low = along[first] + margin if is_cut[first] else -np.inf
    high = along[last] - margin if is_cut[last] else np.inf
    return low, high


def _fit_ellipsoid(points: MmPoints) -> tuple[MmPoints, Array]:
    """Return the centre (3,) and radii (3,) of an axis-aligned ellipsoid near `points` (n, 3)."""
    low = points.min(axis=0)
    high = points.max(axis=0)
    if (high - low).min() < _MIN_EXTENT_MM:
        raise TrussegError("The outline is too thin. Draw it on slices from apex to base.")
    point_weight = _FIT_WEIGHT / np.sqrt(len(points)) * _TENTHS_PER_RADIUS

    def residuals(parameters: Array) -> Array:
        centre, log_radii = parameters[:3], parameters[3:]
        distances = np.linalg.norm((points - centre) / np.exp(log_radii), axis=1)
        elongation = log_radii[0] - log_radii[1:].mean()
        return np.append(point_weight * (distances - 1), _ROUNDNESS_WEIGHT * elongation)

    # The fit starts from the bounding box, and the centre stays in the middle half of that box.
    quarter = (high - low) / 4
    box_log_radii = np.log(2 * quarter)
    growth = [_LOG_LENGTH_GROWTH, _LOG_RADIUS_RANGE, _LOG_RADIUS_RANGE]
    initial = np.concatenate([(low + high) / 2, box_log_radii])
    lower = np.concatenate([low + quarter, box_log_radii - _LOG_RADIUS_RANGE])
    upper = np.concatenate([high - quarter, box_log_radii + growth])
    fitted = scipy.optimize.least_squares(residuals, initial, bounds=(lower, upper)).x
    return fitted[:3], np.exp(fitted[3:])


def _lengths_inside(mask: Mask, steps: Array, rays: IndexPoints) -> Array:
    """Return how far each of `rays` (n, sample, 3) runs in the mask, in ellipsoid radii (n,)."""
    voxel_mm = np.abs(steps).max(axis=1)
    sigmas = np.minimum(_SMOOTHING_MM / voxel_mm, _MAX_SMOOTHING_VOXELS)
    smooth = ndimage.gaussian_filter(mask.astype(np.float32), sigmas)
    # A soft threshold at 0.5 lets the length fall between two samples.
    inside = np.clip(2 * sample(smooth, rays) - 0.5, 0, 1)
    sample_spacing = _RAY_SAMPLES[1] - _RAY_SAMPLES[0]
    return _RAY_SAMPLES[0] + (inside.sum(axis=1) - 0.5) * sample_spacing


def _extrapolate_lengths(lengths: Array, observed: Mask) -> Array:
    """Predict the ray `lengths` (642,) that were not `observed` from those that were.

    Far from any observed ray, the prediction is 1, which is the ellipsoid. No ray gets shorter,
    because the gland reaches at least as far as the mask.
    """
    cosines = DIRECTIONS @ DIRECTIONS[observed].T
    correlations = np.exp((cosines - 1) / _CORRELATION_RADIANS**2)
    covariance = correlations[observed] + _NOISE_VARIANCE * np.eye(observed.sum())
    predicted = 1 + correlations @ np.linalg.solve(covariance, lengths[observed] - 1)
    return np.where(observed, lengths, np.maximum(predicted, lengths))
