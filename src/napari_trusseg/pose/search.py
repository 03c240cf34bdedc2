"""The pose with the largest sliding inner product (Vafaie, 3.1.4, with the constraint of 5.4).

A pose has five parameters, in this order: the logarithms of the depth and lateral scales, the
tilt in degrees, and the depth and lateral position of the mid-posterior point in mm. That depth
is the gland's distance from the probe.
"""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.arrays import Array
from napari_trusseg.jit import as_input, kernel
from napari_trusseg.pose.matching import MAP_PIXEL_MM, BoundaryMap
from napari_trusseg.probe.frame import CORNER_MM
from napari_trusseg.sampling import grid_points
from napari_trusseg.settings import PoseSettings
from napari_trusseg.shapes.alignment import Pose, fit_pose, plane_rotation
from napari_trusseg.shapes.sectors import sector_of_vertices

_TYPICAL_DEVIATIONS = np.array([0.2, 0.2, 6.0, 4.0, 3.0])
_TYPICAL_CASES = 6  # the typical spread counts as this many cases, so that two patients suffice
_INDEPENDENT_VERTICES = 32  # neighbours share most of their patch, and so of their evidence
_SCALE_STEPS = np.linspace(-2.8, 2.8, 15)  # in deviations
_TILT_STEP = 10.0
_COLUMNS = 33  # lateral positions tried, a map pixel apart


@dataclass(frozen=True, eq=False)
class PosePrior:
    """A Gaussian over the five pose parameters of the training cases."""

    mean: Array
    covariance: Array


def learn_pose_prior(mean_shape: Array, shapes: Array) -> PosePrior:
    """Fit `mean_shape` to each of `shapes` (case, vertex, 2), and describe the poses."""
    poses = [fit_pose(mean_shape, shape) for shape in shapes]
    samples = np.array([[*np.log(p.scales), p.degrees, *p.translation] for p in poses])
    centred = samples - samples.mean(axis=0)
    scatter = centred.T @ centred + _TYPICAL_CASES * np.diag(_TYPICAL_DEVIATIONS**2)
    return PosePrior(samples.mean(axis=0), scatter / (len(samples) + _TYPICAL_CASES))


def search_pose(
    boundary_map: BoundaryMap, mean_shape: Array, prior: PosePrior, settings: PoseSettings
) -> Pose:
    """Try every pose on a grid, and return the most probable."""
    forms = _forms(prior, settings)
    linear = plane_rotation(forms[:, 2]) * np.exp(forms[:, None, :2])
    outlines = mean_shape @ linear.transpose(0, 2, 1)
    first = np.array([0.0, -(_COLUMNS // 2) * MAP_PIXEL_MM])
    shifts = (int(settings.probe_distance_mm / MAP_PIXEL_MM) + 1, _COLUMNS)
    places = first + MAP_PIXEL_MM * grid_points(shifts).reshape(-1, 2)

    corners = np.rint((outlines + first - CORNER_MM) / MAP_PIXEL_MM).astype(np.int64)
    margin = max(0, -corners.min(), (corners + shifts - boundary_map.planes.shape[1:]).max())
    planes = np.pad(boundary_map.planes, [(0, 0), (margin, margin), (margin, margin)], "edge")
    sectors, (rows, columns) = sector_of_vertices(len(planes)), np.moveaxis(corners + margin, -1, 0)
    starts = as_input(np.ravel_multi_index((sectors, rows, columns), planes.shape), np.int64)
    scores = _sliding_sums(as_input(planes.ravel(), np.float32), starts, shifts[0], planes.shape[2])
    # Each vertex stands for its share of the perimeter, as in an inner product of images.
    perimeters = np.linalg.norm(outlines - np.roll(outlines, 1, axis=1), axis=2).sum(axis=1)
    weights = _INDEPENDENT_VERTICES / len(mean_shape) * perimeters / perimeters.mean()
    scores = scores.reshape(len(forms), -1) * weights[:, None].astype(np.float32)
    scores -= np.float32(settings.prior_weight) * _surprise(prior, forms, places)

    form, place = np.unravel_index(np.argmax(scores), scores.shape)
    return Pose(np.exp(forms[form, :2]), plane_rotation(forms[form, 2]), places[place])


def _forms(prior: PosePrior, settings: PoseSettings) -> Array:
    """List the scales and tilts (n, 3) to try."""
    deviations = np.sqrt(np.diag(prior.covariance))
    scales = [prior.mean[axis] + deviations[axis] * _SCALE_STEPS for axis in (0, 1)]
    count = 2 * int(np.ceil(settings.tilt_degrees / _TILT_STEP)) + 1
    tilts = np.linspace(-settings.tilt_degrees, settings.tilt_degrees, count)
    return np.stack(np.meshgrid(*scales, tilts), axis=-1).reshape(-1, 3)


def _surprise(prior: PosePrior, forms: Array, places: Array) -> Array:
    """Minus the log prior (form, place), up to a constant."""
    whitening = np.linalg.cholesky(np.linalg.inv(prior.covariance) / 2)
    a = ((forms - prior.mean[:3]) @ whitening[:3]).astype(np.float32)
    b = ((places - prior.mean[3:]) @ whitening[3:]).astype(np.float32)
    return 2 * a @ b.T + (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1)


@kernel
def _sliding_sums(evidence: Array, starts: Array, rows: int, stride: int) -> Array:
    """Sum flat `evidence` under the vertices `starts` of each outline, for every shift of it.

    Unsigned indices and a fixed count of columns let the compiler vectorise the inner loop.
    """
    sums = np.zeros((len(starts), rows, _COLUMNS), np.float32)
    for n in range(len(starts)):
        for i in range(rows):
            total = sums[n, i]
            for vertex in range(starts.shape[1]):
                first = np.uint64(starts[n, vertex] + i * stride)
                for j in range(_COLUMNS):
                    total[j] += evidence[first + np.uint64(j)]
    return sums
