"""Corresponding vertices from a 3D mask, with the ends that a scan cuts off filled in.

The gland is first fitted with an ellipsoid. Each vertex then lies where its own ray, in the
ellipsoid's axes, leaves the gland. A flat end is no boundary, so rays that meet one get their
length from their neighbours.
"""

from collections.abc import Callable

import numpy as np
import scipy
from scipy import ndimage

from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.numerics.sampling import sample
from napari_trusseg.shapes.regions import largest_region
from napari_trusseg.shapes.surface import DIRECTIONS

_FLAT_END = 0.35  # share of the largest slice; no real end is so blunt
_RADII = np.linspace(0.2, 1.8, 161)  # in units of the ellipsoid
_ROUNDNESS = 2.0  # how firmly the length, if both ends are missing, stays near the other sizes
_NEIGHBOURHOOD = 0.4  # radians over which a ray's length informs others


def corresponding_surface(
    mask: Mask, to_mm: Callable[[Array], Array], reach: float
) -> tuple[Array, Mask]:
    """Return the vertices (642, 3) of a mask in the probe frame, and which were observed.

    `to_mm` converts the mask's indices, and the scan shows `reach` mm each way along the probe.
    """
    mask = largest_region(mask)
    origin = to_mm(np.zeros(3))
    steps = to_mm(np.eye(3)) - origin
    low, high = _observed_range(mask, origin, steps, reach)

    skin = to_mm(np.argwhere(mask & ~ndimage.binary_erosion(mask, _in_plane(steps))))
    centre, radii = _fit_ellipsoid(skin[:: 1 + len(skin) // 3000])
    smooth = ndimage.gaussian_filter(
        mask.astype(np.float32), np.minimum(0.6 / np.abs(steps).max(axis=1), 1)
    )
    rays = centre + (DIRECTIONS * radii)[:, None] * _RADII[:, None]
    inside = np.clip(2 * sample(smooth, (rays - origin) @ np.linalg.inv(steps)) - 0.5, 0, 1)
    lengths = _RADII[0] + (inside.sum(axis=1) - 0.5) * (_RADII[1] - _RADII[0])

    along = centre[0] + DIRECTIONS[:, 0] * radii[0] * lengths
    observed = (low < along) & (along < high)
    if observed.mean() < 0.15:
        raise TrussegError("The outline covers too few slices. Draw it from apex to base.")
    nearness = np.exp((DIRECTIONS @ DIRECTIONS[observed].T - 1) / _NEIGHBOURHOOD**2)
    known = nearness[observed] + 0.1 * np.eye(observed.sum())
    guessed = 1 + nearness @ np.linalg.solve(known, lengths[observed] - 1)
    lengths = np.where(observed, lengths, np.maximum(guessed, lengths))
    return centre + DIRECTIONS * radii * lengths[:, None], observed


def _in_plane(steps: Array) -> Mask:
    """Return the structuring element of a slice's four neighbours."""
    element = ndimage.generate_binary_structure(3, 1)
    np.moveaxis(element, int(np.abs(steps[:, 0]).argmax()), 0)[::2] = False
    return element


def _observed_range(mask: Mask, origin: Array, steps: Array, reach: float) -> tuple[float, float]:
    """Return the stretch along the probe in which the mask's boundary is the gland's."""
    axis = int(np.abs(steps[:, 0]).argmax())
    areas, step = np.moveaxis(mask, axis, 0).sum(axis=(1, 2)), abs(steps[axis, 0])
    along = (origin[0] + np.arange(len(areas)) * steps[axis, 0])[areas > 0]
    areas = areas[areas > 0]
    is_cut = (np.abs(along) > reach - step) | (areas > _FLAT_END * areas.max())
    first, last = np.argmin(along), np.argmax(along)
    margin = max(0, 1 - step / 2)  # smoothing rounds the edge of a cut off
    return (
        along[first] + margin if is_cut[first] else -np.inf,
        along[last] - margin if is_cut[last] else np.inf,
    )


def _fit_ellipsoid(points: Array) -> tuple[Array, Array]:
    low, high = points.min(axis=0), points.max(axis=0)
    if (high - low).min() < 3:
        raise TrussegError("The outline is too thin. Draw it on slices from apex to base.")
    weight = 10 / np.sqrt(len(points))

    def misses(x: Array) -> Array:
        centre, sizes = x[:3], x[3:]
        distances = np.linalg.norm((points - centre) / np.exp(sizes), axis=1)
        return np.append(weight * 10 * (distances - 1), _ROUNDNESS * (sizes[0] - sizes[1:].mean()))

    quarter = (high - low) / 4
    sizes = np.log(2 * quarter)
    bounds = [*low + quarter, *sizes - 0.3], [*high - quarter, sizes[0] + 1.5, *sizes[1:] + 0.3]
    fitted = scipy.optimize.least_squares(misses, [*(low + high) / 2, *sizes], bounds=bounds).x
    return fitted[:3], np.exp(fitted[3:])
