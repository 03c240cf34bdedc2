import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import Delaunay

from napari_trusseg import Surface
from napari_trusseg.measure.agreement import dice
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.shapes.correspondence import corresponding_surface
from napari_trusseg.shapes.outline import mirror_order
from napari_trusseg.shapes.slices import fill_between_slices
from napari_trusseg.shapes.surface import DIRECTIONS

RADII = np.array([20, 16, 24])
POINTS = grid_points((51, 45, 55)) - [25, 22, 27]
ELLIPSOID = np.linalg.norm(POINTS / RADII, axis=-1) < 1


@given(st.integers(0, 1000))
def test_filling_matches_scipy_even_past_the_edges(seed):
    rng = np.random.default_rng(seed)
    vertices = DIRECTIONS @ rng.normal(0, 4, (3, 3)) + rng.uniform(2, 10, 3)
    expected = Delaunay(vertices).find_simplex(grid_points((12, 13, 14))) >= 0
    np.testing.assert_array_equal(Surface(vertices).to_mask(expected.shape), expected)


@pytest.mark.parametrize("flip", [1, -1])
def test_a_sphere_has_its_volume_and_outward_normals(flip):
    sphere = Surface(DIRECTIONS * [flip, 1, 1])
    assert sphere.signed_volume == pytest.approx(flip * 4 / 3 * np.pi, rel=0.01)
    np.testing.assert_allclose(sphere.normals, sphere.vertices, atol=0.02)


@pytest.mark.parametrize("axis", [0, 2])
def test_a_mirrored_sphere_corresponds_to_itself(axis):
    mirrored = DIRECTIONS[mirror_order(3, axis)] * np.where(np.arange(3) == axis, -1, 1)
    np.testing.assert_allclose(mirrored, DIRECTIONS, atol=1e-12)


def test_the_vertices_of_an_ellipsoid_lie_along_their_own_directions():
    vertices, observed = corresponding_surface(ELLIPSOID, lambda index: index - [25, 22, 27], 25.5)
    np.testing.assert_allclose(vertices, DIRECTIONS * RADII, atol=0.6)
    assert observed.all()


def test_the_ends_that_a_scan_cuts_off_are_filled_in_and_marked():
    kept = ELLIPSOID[12:39]
    vertices, observed = corresponding_surface(kept, lambda index: index - [13, 22, 27], 13.5)
    np.testing.assert_allclose(vertices, DIRECTIONS * RADII, atol=1.5)
    assert np.abs(vertices[observed, 0]).max() < 13.5 < np.abs(vertices[~observed, 0]).max()


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_slices_between_drawn_ones_are_filled_along_any_axis(axis):
    sparse = ELLIPSOID & (POINTS[..., axis] % 5 == 0)
    drawn = np.abs(POINTS[..., axis]) <= np.abs(POINTS[sparse][:, axis]).max()
    filled = fill_between_slices(sparse)
    assert dice(filled, ELLIPSOID & drawn) > 0.98
    np.testing.assert_array_equal(filled & (POINTS[..., axis] % 5 == 0), sparse)


def test_a_speck_or_an_outline_in_another_direction_does_not_stop_the_filling():
    sparse = ELLIPSOID & ((POINTS[..., 0] % 6 == 0) | (POINTS[..., 2] == 0))
    sparse[27, 20, 35] = True
    assert dice(fill_between_slices(sparse), ELLIPSOID) > 0.97


@pytest.mark.parametrize("axis", range(3))
def test_the_sections_of_a_sphere_are_circles(axis):
    lines, values = Surface(20 * DIRECTIONS + 30.3).sections(axis, DIRECTIONS[:, axis])
    np.testing.assert_allclose(values, (lines[:, 0, axis] - 30.3) / 20, atol=1e-9)
    lengths = np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1)
    for level in 15, 30, 42:
        circumference = 2 * np.pi * np.sqrt(400 - (level - 30.3) ** 2)
        assert lengths[lines[:, 0, axis] == level].sum() == pytest.approx(circumference, rel=0.015)
