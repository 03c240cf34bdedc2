import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.transform import downscale_local_mean

from napari_trusseg.numerics.sampling import (
    blur,
    grid_points,
    means_of_slices,
    resample,
    sample,
    sample_lines,
    sample_patches,
    shrink,
)


@given(st.integers(0, 1000), st.sampled_from([2, 3]))
def test_sampling_matches_scipy_inside_and_outside_the_image(seed, ndim):
    rng = np.random.default_rng(seed)
    image = rng.random((7, 9, 8)[:ndim])
    points = rng.uniform(-3, 11, size=(200, ndim))
    expected = ndimage.map_coordinates(image, points.T, order=1, mode="grid-constant")
    np.testing.assert_allclose(sample(image, points), expected, atol=1e-6)


@given(st.integers(0, 1000))
def test_lines_read_what_their_points_would(seed):
    rng = np.random.default_rng(seed)
    image = rng.random((7, 9))
    starts = rng.uniform(-3, 11, size=(3, 4, 2))
    directions = rng.random((4, 2))
    distances = np.arange(-2, 3)
    points = starts[:, :, None] + directions[:, None] * distances[:, None]
    found = sample_lines(image, starts, directions, distances)
    np.testing.assert_allclose(found, sample(image, points), atol=1e-6)


@given(st.integers(1, 5), st.integers(1, 5))
def test_shrinking_by_whole_factors_matches_scikit_image(down, across):
    image = np.random.default_rng(0).random((13, 17))
    expected = downscale_local_mean(image, (down, across))
    np.testing.assert_allclose(shrink(image, np.array([down, across])), expected, atol=1e-6)


@given(st.floats(0.5, 4))
def test_resampling_does_not_shift_a_ramp(step):
    ramp = grid_points((60, 60))[..., 1]
    origin = np.array([20.0, 35.5])
    quarter_turn = np.array([[0, -1], [1, 0]])
    values = resample(ramp + 7, origin, steps=step * quarter_turn, shape=(3, 2), black=7)
    np.testing.assert_allclose(values[:, 1], 35.5 - step * np.arange(3), atol=0.1)


@given(st.floats(0.5, 4), st.sampled_from([np.uint8, np.float64]))
def test_a_stack_is_resampled_as_each_of_its_images(step, dtype):
    stack = np.random.default_rng(0).integers(256, size=(3, 30, 40)).astype(dtype)
    grid = np.array([-2.0, 5.5]), step * np.array([[0.8, -0.6], [0.6, 0.8]]), (7, 9), 3
    np.testing.assert_array_equal(resample(stack, *grid), [resample(each, *grid) for each in stack])


@pytest.mark.parametrize("axis", [0, 2])
def test_each_mean_of_slices_is_numpys(axis):
    volume = np.moveaxis(
        np.random.default_rng(0).integers(256, size=(9, 9, 9), dtype="u1"), axis, 0
    )
    numbers = np.array([1, 2, 5, 8])
    weights = np.array([[1, 3, 0, 0], [0, 0.5, 0, 2]])
    expected = [np.average(volume[numbers], axis=0, weights=row) for row in weights]
    np.testing.assert_allclose(means_of_slices(volume, numbers, weights), expected, rtol=1e-6)


@given(st.floats(0.3, 4), st.integers(1, 20))
def test_blurring_matches_scipy(sigma, side):
    images = np.random.default_rng(0).random((2, side, 23))
    expected = ndimage.gaussian_filter(images, sigma, mode="nearest", axes=(1, 2))
    np.testing.assert_allclose(blur(images, sigma), expected, atol=1e-5)


@given(st.floats(0, 6.3))
def test_rotated_patches_match_scipy(angle):
    rng = np.random.default_rng(0)
    volume = rng.random((7, 9, 8))
    centre = np.array([3.0, 4, 4])
    offsets = rng.normal(0, 3, size=(50, 3))
    cos, sin = np.cos(angle), np.sin(angle)
    points = centre + offsets @ [[1, 0, 0], [0, cos, sin], [0, -sin, cos]]
    expected = ndimage.map_coordinates(volume, points.T, order=1, mode="nearest")
    patch = sample_patches(volume, centre[None], np.array([[cos, sin]]), offsets)
    np.testing.assert_allclose(patch[0], expected, atol=0.003)


def test_nothing_is_read_from_behind_the_last_slice():
    memory = np.ones((5, 3, 3), np.float32)
    assert sample(memory[:4], np.array([[np.nextafter(4, 0), 1, 1]])) == pytest.approx(0)
