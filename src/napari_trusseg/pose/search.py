"""The pose with the largest sliding inner product (Vafaie, 3.1.4, with the constraint of 5.4).

A pose's parameters are, in this order: the logarithm of the scale on each axis, the tilt about
the probe in degrees, and the depth and lateral position of the mid-posterior point in mm. That
depth is the gland's distance from the probe. In a volume the shape also slides along the probe,
where the middle of the scan is mildly preferred, because operators centre the gland.
"""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.jit import as_input, kernel
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.numerics.threads import in_parallel
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.settings import PoseSettings
from napari_trusseg.shapes.alignment import Pose, fit_pose, plane_rotation

_TYPICAL_SIZE = 0.14  # deviation of the log scales together
_TYPICAL_PROPORTION = 0.14  # and of each alone
_TYPICAL_PLACEMENT = (6.0, 4.0, 3.0)  # of the tilt, the depth and the lateral position
_TYPICAL_CASES = 6  # the typical spread counts as this many cases, so that two patients suffice
_INDEPENDENT_VERTICES = {2: 32, 3: 12}  # neighbours share much of their evidence
_SCALE_STEPS = {2: np.linspace(-2.8, 2.8, 15), 3: np.linspace(-2.4, 2.4, 9)}  # in deviations
_TILT_STEP = {2: 10.0, 3: np.inf}  # a surface leaves its tilt to the deformation
_OFF_CENTRE = 0.3  # deviation of the gland's middle from the scan's, in half scan lengths
_NEGLIGIBLE = 6.0  # log-odds below the best pose
_SIDEWAYS_MM = 16.0
_MOST_VERTICES = 160
_PARTS = 4  # of the poses, for threads
_AT_ONCE = 4  # vertices that the kernel adds in one pass


@dataclass(frozen=True, eq=False)
class PosePrior:
    """A Gaussian over the pose parameters of the training cases."""

    mean: Array
    covariance: Array

    def negative_log_prior(self, pose: Pose) -> float:
        """Return minus the log probability of a pose, up to a constant."""
        offset = _parameters(pose) - self.mean
        return float(offset @ np.linalg.solve(self.covariance, offset) / 2)


def learn_pose_prior(mean_shape: Array, shapes: Array) -> PosePrior:
    """Fit `mean_shape` to each of `shapes` (case, vertex, ndim), and describe the poses."""
    ndim = mean_shape.shape[1]
    samples = np.array([_parameters(fit_pose(mean_shape, shape)) for shape in shapes])
    typical = np.diag(np.square([*[_TYPICAL_PROPORTION] * ndim, *_TYPICAL_PLACEMENT]))
    typical[:ndim, :ndim] += _TYPICAL_SIZE**2
    centred = samples - samples.mean(axis=0)
    scatter = centred.T @ centred + _TYPICAL_CASES * typical
    return PosePrior(samples.mean(axis=0), scatter / (len(samples) + _TYPICAL_CASES))


def search_pose(
    evidence: BoundaryMap, mean_shape: Array, prior: PosePrior, settings: PoseSettings
) -> Pose:
    """Try every pose on a grid, and return their mean by probability, or the best."""
    ndim = mean_shape.shape[1]
    forms = _forms(prior, settings, ndim)
    linear = plane_rotation(forms[:, -1], ndim) * np.exp(forms[:, None, :-1])
    outlines = linear @ mean_shape[:_MOST_VERTICES].T
    first = np.array([*evidence.corner[:-2], 0, -_SIDEWAYS_MM])
    spans = np.array([settings.probe_distance_mm, 2 * _SIDEWAYS_MM]) / evidence.step
    shifts = (*evidence.planes.shape[1:-2], *(spans.astype(int) + 1))
    places = first + evidence.step * grid_points(shifts).reshape(-1, ndim)

    sizes = np.exp(forms[:, :-1].mean(axis=1) * (0 if settings.normalise else ndim - 1))
    weights = _INDEPENDENT_VERTICES[ndim] / outlines.shape[2] * sizes / sizes.mean()
    of_forms, of_places = _surprise(prior, forms, places, settings.prior_weight)

    # There are a million poses, so their scores are written once, and the weights applied last.
    sums = (of_forms / -weights[:, None]).astype(np.float32) @ of_places.T.astype(np.float32)
    _add_inner_products(evidence, outlines + first[:, None], shifts, sums)
    highest = (sums.max(axis=1) * weights).max()
    least = ((highest - _NEGLIGIBLE) / weights).astype(np.float32)
    likely = np.unravel_index(np.flatnonzero(sums > least[:, None]), sums.shape)
    chances = np.exp(sums[likely] * weights[likely[0]] - highest)
    if settings.estimate == "best":
        chances = np.arange(len(chances)) == chances.argmax()
    form, place = (
        np.average(values[which], axis=0, weights=chances)
        for values, which in zip((forms, places), likely, strict=True)
    )
    return Pose(np.exp(form[:-1]), plane_rotation(form[-1], ndim), place)


def _parameters(pose: Pose) -> Array:
    return np.array([*np.log(pose.scales), pose.degrees, *pose.translation[-2:]])


def _forms(prior: PosePrior, settings: PoseSettings, ndim: int) -> Array:
    """List the scales and tilts (n, ndim + 1) to try."""
    deviations = np.sqrt(np.diag(prior.covariance))
    scales = [prior.mean[axis] + deviations[axis] * _SCALE_STEPS[ndim] for axis in range(ndim)]
    count = int(np.ceil(settings.tilt_degrees / _TILT_STEP[ndim]))
    tilts = np.arange(-count, count + 1) * settings.tilt_degrees / max(count, 1)
    return np.stack(np.meshgrid(*scales, tilts), axis=-1).reshape(-1, ndim + 1)


def _surprise(prior: PosePrior, forms: Array, places: Array, weight: float) -> tuple[Array, Array]:
    """Return the two factors of minus the log prior (form, place), times `weight`."""
    whitening = np.linalg.cholesky(np.linalg.inv(prior.covariance)) * np.sqrt(weight / 2)
    a = (forms - prior.mean[:-2]) @ whitening[:-2]
    b = (places[:, -2:] - prior.mean[-2:]) @ whitening[-2:]
    off_centre = places[:, :-2] / (_OFF_CENTRE * places[0, :-2])
    alone = (b**2).sum(axis=1) + weight / 2 * (off_centre**2).sum(axis=1)
    # Their product gives |a + b|^2 for every pair.
    left = np.column_stack([2 * a, (a**2).sum(axis=1), np.ones(len(a))])
    return left, np.column_stack([b, np.ones(len(b)), alone])


def _add_inner_products(
    evidence: BoundaryMap, outlines: Array, shifts: tuple[int, ...], sums: Array
) -> None:
    """Add the evidence under `outlines` (n, ndim, vertex), at each of `shifts` whole pixels on."""
    corners = np.rint((outlines - evidence.corner[:, None]) / evidence.step).astype(np.int64)
    before = np.maximum(-corners.min(axis=0).min(axis=1), 0)
    after = np.maximum(corners.max(axis=0).max(axis=1) + shifts - evidence.planes.shape[1:], 0)
    planes = np.pad(evidence.planes, [(0, 0), *zip(before, after, strict=True)], "edge")
    strides = np.cumprod((*planes.shape[1:], 1)[::-1])[::-1]
    starts = np.einsum("ndv,d->nv", corners, strides[1:]) + before @ strides[1:]
    starts += evidence.sector_of[: outlines.shape[2]] * strides[0]
    lines = grid_points(shifts[:-1]).astype(np.int64) @ strides[1:-1]
    flat = as_input(planes.ravel(), np.float32)
    sums = sums.reshape(len(starts), lines.size, shifts[-1])
    parts = list(zip(*(np.array_split(a, _PARTS) for a in (starts, sums)), strict=True))
    in_parallel(lambda part: _sliding_sums(flat, lines.ravel(), *part), parts)


@kernel
def _sliding_sums(evidence: Array, lines: Array, starts: Array, sums: Array) -> None:
    """Unsigned indices let the compiler vectorise the inner loop."""
    for n in range(len(starts)):
        for v in range(0, starts.shape[1], _AT_ONCE):
            for i in range(len(lines)):
                a, b = np.uint64(starts[n, v] + lines[i]), np.uint64(starts[n, v + 1] + lines[i])
                c, d = (
                    np.uint64(starts[n, v + 2] + lines[i]),
                    np.uint64(starts[n, v + 3] + lines[i]),
                )
                for j in range(np.uint64(sums.shape[2])):
                    sums[n, i, j] += (
                        evidence[a + j] + evidence[b + j] + evidence[c + j] + evidence[d + j]
                    )
