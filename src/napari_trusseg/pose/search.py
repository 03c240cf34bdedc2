"""The pose with the largest sliding inner product (Vafaie, 3.1.4, with the constraint of 5.4).

A pose has these parameters, in this order:

- the logarithm of the scale on each axis;
- the tilt about the probe, in degrees;
- the depth and the lateral position of the mid-posterior point, in mm. That depth is the gland's
  distance from the probe.

The scales and the tilt together are called a transform here, because they make up the linear part
of the pose. The search tries every transform at every translation. In a volume the shape also
slides along the probe. There the middle of the scan is mildly preferred, because operators centre
the gland.
"""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.numerics.jit import as_input, kernel
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.numerics.threads import in_parallel
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.settings import PoseSettings
from napari_trusseg.shapes.alignment import Pose, fit_pose, plane_rotation

# Typical standard deviations of the pose between patients. They are pooled with the training
# cases as if they came from `_TYPICAL_CASES` more cases, so that two patients suffice for training.
_TYPICAL_LOG_SIZE = 0.14  # Of all the log scales together.
_TYPICAL_LOG_PROPORTION = 0.14  # Of each log scale alone.
_TYPICAL_TILT_DEGREES = 6.0
_TYPICAL_DEPTH_MM = 4.0
_TYPICAL_LATERAL_MM = 3.0
_TYPICAL_CASES = 6
# Standard deviation of the gland's middle from the scan's middle, in halves of the scan's length.
_OFF_CENTRE_DEVIATION = 0.3

# The grid of poses. The keys are numbers of dimensions.
_SCALE_STEPS = {2: np.linspace(-2.8, 2.8, 15), 3: np.linspace(-2.4, 2.4, 9)}  # Standard deviations.
_TILT_STEP_DEGREES = {2: 10.0, 3: np.inf}  # A surface is tilted later, by the deformation.
_MAX_LATERAL_MM = 16.0  # How far the shape slides to each side of the probe's axis.

# Neighbouring vertices share much of their evidence, so an outline counts as only this many.
_INDEPENDENT_VERTICES = {2: 32, 3: 12}
_NEGLIGIBLE_LOG_ODDS = 6.0  # A pose that scores this far below the best is left out of the mean.

_VERTICES_PER_PASS = 4  # The kernel adds this many vertices in each pass over the scores.
_MAX_VERTICES = 160  # Only these first vertices are scored. It is a multiple of the number above.
_THREAD_TASKS = 4  # The transforms are divided into this many tasks for the threads.


@dataclass(frozen=True, eq=False)
class PosePrior:
    """A Gaussian over the pose parameters of the training cases.

    Attributes
    ----------
    mean : (ndim + 3,) array
    covariance : (ndim + 3, ndim + 3) array
    """

    mean: Array
    covariance: Array

    def negative_log_prior(self, pose: Pose) -> float:
        """Return minus the log probability of a pose, up to a constant."""
        offset = _parameters(pose) - self.mean
        return float(offset @ np.linalg.solve(self.covariance, offset) / 2)


def learn_pose_prior(mean_shape: MmPoints, shapes: MmPoints) -> PosePrior:
    """Fit `mean_shape` to each of `shapes` (case, vertex, ndim), and a Gaussian to those poses."""
    samples = np.array([_parameters(fit_pose(mean_shape, shape)) for shape in shapes])
    mean = samples.mean(axis=0)
    centred = samples - mean
    scatter = centred.T @ centred + _TYPICAL_CASES * _typical_covariance(mean_shape.shape[1])
    return PosePrior(mean, covariance=scatter / (len(samples) + _TYPICAL_CASES))


def search_pose(
    evidence: BoundaryMap, mean_shape: MmPoints, prior: PosePrior, settings: PoseSettings
) -> Pose:
    """Score every pose on a grid. Return their mean, weighted by probability, or the best one."""
    ndim = mean_shape.shape[1]
    transforms = _list_transforms(prior, settings, ndim)
    log_scales, tilts = transforms[:, :-1], transforms[:, -1]
    matrices = plane_rotation(tilts, ndim) * np.exp(log_scales[:, None])
    outlines = matrices @ mean_shape[:_MAX_VERTICES].T  # (transform, ndim, vertex)
    weights = _evidence_weights(log_scales, outlines.shape[2], settings)

    first_translation, grid_shape = _translation_grid(evidence, settings)
    translations = first_translation + evidence.step * grid_points(grid_shape).reshape(-1, ndim)

    # The log posterior is ``weights * inner product - negative log prior``. There are a million
    # poses, so we avoid a second pass over them: `scores` holds the log posterior divided by the
    # weights. It starts as the prior's part, and the inner products are added in place.
    by_transform, by_translation = _negative_log_prior_factors(
        prior, transforms, translations, settings.prior_weight
    )
    by_transform = by_transform / -weights[:, None]
    scores = by_transform.astype(np.float32) @ by_translation.T.astype(np.float32)
    _add_inner_products(evidence, outlines + first_translation[:, None], grid_shape, scores)

    transform_indices, translation_indices, probabilities = _likely_poses(scores, weights)
    if settings.estimate == "best":
        best = probabilities.argmax()
        transform = transforms[transform_indices[best]]
        translation = translations[translation_indices[best]]
    else:
        transform = np.average(transforms[transform_indices], axis=0, weights=probabilities)
        translation = np.average(translations[translation_indices], axis=0, weights=probabilities)
    return Pose(
        scales=np.exp(transform[:-1]),
        rotation=plane_rotation(transform[-1], ndim),
        translation=translation,
    )


def _parameters(pose: Pose) -> Array:
    """Return the parameters (ndim + 3,) of a pose, in the order of this module's docstring."""
    return np.array([*np.log(pose.scales), pose.degrees, *pose.translation[-2:]])


def _typical_covariance(ndim: int) -> Array:
    """Return the covariance of the pose parameters that we assume before seeing any case."""
    scales = np.full(ndim, _TYPICAL_LOG_PROPORTION)
    deviations = np.array([*scales, _TYPICAL_TILT_DEGREES, _TYPICAL_DEPTH_MM, _TYPICAL_LATERAL_MM])
    covariance = np.diag(np.square(deviations))
    covariance[:ndim, :ndim] += _TYPICAL_LOG_SIZE**2
    return covariance


def _list_transforms(prior: PosePrior, settings: PoseSettings, ndim: int) -> Array:
    """List the combinations (n, ndim + 1) of log scales and a tilt that the search tries."""
    deviations = np.sqrt(np.diag(prior.covariance))
    log_scales = [prior.mean[axis] + deviations[axis] * _SCALE_STEPS[ndim] for axis in range(ndim)]
    steps = int(np.ceil(settings.tilt_degrees / _TILT_STEP_DEGREES[ndim]))
    tilts = np.arange(-steps, steps + 1) * settings.tilt_degrees / max(steps, 1)
    return np.stack(np.meshgrid(*log_scales, tilts), axis=-1).reshape(-1, ndim + 1)


def _translation_grid(
    evidence: BoundaryMap, settings: PoseSettings
) -> tuple[MmPoints, tuple[int, ...]]:
    """Return the first point (ndim,) and the shape of the grid of translations.

    The grid has the spacing of the boundary map. In a volume it spans all of the map's slices.
    """
    first = np.array([*evidence.corner[:-2], 0, -_MAX_LATERAL_MM])
    depths = int(settings.probe_distance_mm / evidence.step) + 1
    laterals = int(2 * _MAX_LATERAL_MM / evidence.step) + 1
    return first, (*evidence.planes.shape[1:-2], depths, laterals)


def _evidence_weights(log_scales: Array, vertex_count: int, settings: PoseSettings) -> Array:
    """Return the factor (transform,) that turns a sum over the vertices into a log likelihood."""
    ndim = log_scales.shape[1]
    if settings.normalise:
        sizes = np.ones(len(log_scales))
    else:
        # The thesis's inner product grows with the length of a contour, or the area of a surface.
        sizes = np.exp(log_scales.mean(axis=1) * (ndim - 1))
    return _INDEPENDENT_VERTICES[ndim] / vertex_count * sizes / sizes.mean()


def _negative_log_prior_factors(
    prior: PosePrior, transforms: Array, translations: MmPoints, weight: float
) -> tuple[Array, Array]:
    """Return two matrices, (transform, k) and (translation, k), that factorise the prior.

    ``first @ second.T`` is `weight` times the negative log prior of every pose. After whitening,
    that is ``|a + b|^2 = 2 a.b + |a|^2 + |b|^2``, where a depends only on the transform and b
    only on the translation.
    """
    whitening = np.linalg.cholesky(np.linalg.inv(prior.covariance)) * np.sqrt(weight / 2)
    a = (transforms - prior.mean[:-2]) @ whitening[:-2]
    b = (translations[:, -2:] - prior.mean[-2:]) @ whitening[-2:]

    # In a frame, `along` has no columns. In a volume, its first row lies at one end of the scan.
    along = translations[:, :-2]
    off_centre = along / (_OFF_CENTRE_DEVIATION * along[0])
    transform_terms = (a**2).sum(axis=1)
    translation_terms = (b**2).sum(axis=1) + weight / 2 * (off_centre**2).sum(axis=1)

    by_transform = np.column_stack([2 * a, transform_terms, np.ones(len(a))])
    by_translation = np.column_stack([b, np.ones(len(b)), translation_terms])
    return by_transform, by_translation


def _likely_poses(scores: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Find the poses in `scores` (transform, translation) that are not negligible.

    Returns the index (n,) of each one's transform, the index (n,) of its translation, and its
    probability (n,) relative to the best pose.
    """
    best_log_posterior = (scores.max(axis=1) * weights).max()
    thresholds = ((best_log_posterior - _NEGLIGIBLE_LOG_ODDS) / weights).astype(np.float32)
    likely = np.flatnonzero(scores > thresholds[:, None])
    rows, columns = np.unravel_index(likely, scores.shape)
    probabilities = np.exp(scores[rows, columns] * weights[rows] - best_log_posterior)
    return rows, columns, probabilities


def _add_inner_products(
    evidence: BoundaryMap, outlines: MmPoints, grid_shape: tuple[int, ...], scores: Array
) -> None:
    """Add the sum of the evidence under each outline to `scores` (transform, translation).

    `outlines` (transform, ndim, vertex) lie at the first translation. From there they slide by
    whole pixels, over a grid of `grid_shape`.
    """
    pixels = np.rint((outlines - evidence.corner[:, None]) / evidence.step).astype(np.int64)

    # Pad the map until no vertex can slide off it, so that the kernel need not check any index.
    lowest = pixels.min(axis=0).min(axis=1)
    highest = pixels.max(axis=0).max(axis=1)
    before = np.maximum(-lowest, 0)
    after = np.maximum(highest + grid_shape - evidence.planes.shape[1:], 0)
    planes = np.pad(evidence.planes, [(0, 0), *zip(before, after, strict=True)], mode="edge")

    # The kernel reads the flattened map, so each pixel becomes a single index.
    flat_map = as_input(planes.ravel(), np.float32)
    strides = np.cumprod((*planes.shape[1:], 1)[::-1])[::-1]
    sector_stride, pixel_strides = strides[0], strides[1:]
    starts = np.einsum("ndv,d->nv", pixels, pixel_strides) + before @ pixel_strides
    starts += evidence.sector_of[: outlines.shape[2]] * sector_stride
    line_offsets = (grid_points(grid_shape[:-1]).astype(np.int64) @ pixel_strides[:-1]).ravel()

    scores_by_line = scores.reshape(len(starts), len(line_offsets), grid_shape[-1])
    task_starts = np.array_split(starts, _THREAD_TASKS)
    task_scores = np.array_split(scores_by_line, _THREAD_TASKS)

    def run_task(task: int) -> None:
        _sliding_sums(flat_map, line_offsets, task_starts[task], task_scores[task])

    in_parallel(run_task, range(_THREAD_TASKS))


@kernel
def _sliding_sums(evidence: Array, line_offsets: Array, starts: Array, sums: Array) -> None:
    """Add the flattened `evidence` under each vertex to `sums` (outline, line, lateral shift).

    `starts` (outline, vertex) is the index of each vertex at the first translation. A line holds
    the translations that differ only laterally, and `line_offsets` (line,) leads to its first one.
    """
    for outline in range(len(starts)):
        for vertex in range(0, starts.shape[1], _VERTICES_PER_PASS):
            for line in range(len(line_offsets)):
                # Unsigned indices let the compiler vectorise the inner loop.
                a = np.uint64(starts[outline, vertex] + line_offsets[line])
                b = np.uint64(starts[outline, vertex + 1] + line_offsets[line])
                c = np.uint64(starts[outline, vertex + 2] + line_offsets[line])
                d = np.uint64(starts[outline, vertex + 3] + line_offsets[line])
                for j in range(np.uint64(sums.shape[2])):
                    sums[outline, line, j] += (
                        evidence[a + j] + evidence[b + j] + evidence[c + j] + evidence[d + j]
                    )
