import numpy as np
import pytest
from scipy.spatial import KDTree

from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.pose.search import PosePrior, learn_pose_prior, search_pose
from napari_trusseg.probe.frame import GRID_MM
from napari_trusseg.settings import PoseSettings
from napari_trusseg.shapes.alignment import Pose, plane_rotation

PRIOR = PosePrior(np.array([0, 0, 0, 6, 0]), np.diag([0.15, 0.15, 10, 5, 5]) ** 2)


@pytest.fixture
def shape(circle):
    return circle(1, centre=(1, 0)) * [14, 22]


def ridge(*outlines):
    """A map that is bright along each of (vertices, brightness)."""
    points = GRID_MM[::2, ::2]
    plane = np.zeros(points.shape[:-1])
    for vertices, brightness in outlines:
        distances, _ = KDTree(vertices).query(points)
        plane += brightness * np.exp(-(distances**2) / 6)
    return BoundaryMap(plane[None], sector_of=np.zeros(64, int), corner=points[0, 0], step=1)


def test_the_pose_of_a_drawn_outline_is_found(shape):
    true = Pose(np.array([0.85, 1.2]), plane_rotation(10), np.array([9, -4]))
    found = search_pose(ridge((true.apply(shape), 3)), shape, PRIOR, PoseSettings())
    assert np.abs(found.apply(shape) - true.apply(shape)).max() < 1.2


@pytest.mark.parametrize(("limit", "depth"), [(25, 5), (60, 42)])
def test_a_brighter_outline_too_far_from_the_probe_is_passed_over(shape, limit, depth):
    evidence = ridge((shape + [5, 0], 2), (shape + [42, 0], 3))
    settings = PoseSettings(prior_weight=0, probe_distance_mm=limit)
    found = search_pose(evidence, shape, PRIOR, settings)
    assert found.translation[0] == pytest.approx(depth, abs=1)


def test_with_no_evidence_the_training_cases_mean_pose_wins(shape):
    prior = learn_pose_prior(shape, np.array([shape + [6, 2], shape + [10, -2]]))
    found = search_pose(ridge((shape, 0)), shape, prior, PoseSettings(estimate="best"))
    np.testing.assert_allclose(found.apply(shape), shape + [8, 0], atol=1e-6)
