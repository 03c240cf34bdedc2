import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares
from scipy.stats import special_ortho_group

from napari_trusseg.shapes.alignment import Pose, fit_pose, plane_rotation
from napari_trusseg.shapes.distribution import learn_shape_model


@given(st.integers(0, 10_000), st.sampled_from([2, 3]))
def test_a_pose_is_recovered_in_two_and_three_dimensions(seed, ndim):
    rng = np.random.default_rng(seed)
    rotation = special_ortho_group.rvs(ndim, random_state=seed)
    pose = Pose(rng.uniform(0.5, 2, ndim), rotation, rng.normal(0, 10, ndim))
    source = rng.normal(size=(30, ndim))
    found = fit_pose(source, pose.apply(source))
    np.testing.assert_allclose(found.scales, pose.scales, atol=1e-6)
    np.testing.assert_allclose(found.undo(pose.apply(source)), source, atol=1e-6)


def test_a_noisy_fit_reaches_the_minimum_that_scipy_finds():
    rng = np.random.default_rng(0)
    source = rng.normal(size=(20, 2))
    target = source @ [[1.5, 0.4], [-0.1, 0.7]] + rng.normal(0, 0.2, (20, 2))

    def residuals(x):
        pose = Pose(scales=x[:2], rotation=plane_rotation(x[2]), translation=x[3:])
        return (pose.apply(source) - target).ravel()

    best = least_squares(residuals, x0=[1, 1, 0, 0, 0]).x
    found = fit_pose(source, target)
    np.testing.assert_allclose([*found.scales, found.degrees, *found.translation], best, atol=1e-3)


def test_the_one_way_in_which_shapes_differ_is_their_one_mode(circle):
    rng = np.random.default_rng(0)
    base = circle(20)
    lobes = base / 20 * np.cos(3 * np.arctan2(*base.T))[:, None]
    amounts = np.linspace(-1, 1, 9)
    model = learn_shape_model(np.array([base + a * lobes + rng.normal(0, 5, 2) for a in amounts]))
    assert len(model.modes) == 1
    np.testing.assert_allclose(
        np.abs(model.modes[0]), np.abs(lobes) * amounts.std(ddof=1), atol=0.01
    )
    np.testing.assert_allclose(model.instance(np.zeros(1)), base - base[0], atol=0.01)


def test_shapes_that_differ_only_in_pose_do_not_vary(circle):
    base = circle(1) * [15, 25]
    poses = [Pose(np.array([s, 1 / s]), np.eye(2), np.array([s, 0])) for s in (0.8, 1, 1.3)]
    model = learn_shape_model(np.array([pose.apply(base) for pose in poses]))
    assert np.abs(model.modes).max() == pytest.approx(0, abs=1e-6)
