import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import grid_points_in_poly

from napari_trusseg import Contour, TrussegError
from napari_trusseg.shapes.contour import shortest_tour
from napari_trusseg.shapes.landmarks import find_landmarks

seeds = st.integers(0, 10_000)


def blob(seed, count=80):
    """The vertices of a circle of radius 14 near (20, 20), with two random ripples."""
    rng = np.random.default_rng(seed)
    turns = np.linspace(0, 2 * np.pi, count, endpoint=False)
    radii = 14 + sum(rng.uniform(0, 1.5) * np.cos(k * turns + rng.uniform(0, 7)) for k in (2, 3))
    centre = rng.uniform(19, 21, size=2)
    return centre + np.column_stack([np.cos(turns), np.sin(turns)]) * radii[:, None]


@given(seeds)
def test_filling_matches_scikit_image_even_past_the_edges(seed):
    vertices = np.random.default_rng(seed).uniform(-10, 40, (7, 2))
    expected = grid_points_in_poly((25, 30), vertices)
    np.testing.assert_array_equal(Contour(vertices).to_mask((25, 30)), expected)


@given(seeds)
def test_a_mask_comes_back_from_its_contour(seed):
    mask = Contour(blob(seed)).to_mask((30, 40))
    np.testing.assert_array_equal(Contour.from_mask(mask).to_mask(mask.shape), mask)


def test_specks_and_holes_are_not_traced():
    clean = Contour(blob(0)).to_mask((45, 45))
    untidy = clean.copy()
    untidy[0, 0] = True  # a speck
    untidy[20, 20] = False  # a hole
    np.testing.assert_array_equal(Contour.from_mask(untidy).to_mask(clean.shape), clean)


@given(st.permutations(range(10)))
def test_points_in_any_order_give_the_circle_that_they_lie_on(order):
    turns = np.array(order) * 2 * np.pi / 10
    contour = Contour.through_points(10 * np.column_stack([np.cos(turns), np.sin(turns)]))
    np.testing.assert_allclose(np.hypot(*contour.vertices.T), 10, atol=0.02)


def test_points_round_a_deep_indentation_are_joined_in_order():
    turns = np.radians(np.linspace(-100, 100, 12))
    arc = np.column_stack([np.cos(turns), np.sin(turns)])
    horseshoe = np.vstack([30 * arc, 12 * arc[::-1]])
    joined = Contour(shortest_tour(np.random.default_rng(0).permutation(horseshoe)))
    assert abs(joined.signed_area) == pytest.approx(abs(Contour(horseshoe).signed_area))


def test_points_on_a_line_are_no_outline():
    with pytest.raises(TrussegError, match="not on one line"):
        Contour.through_points([[0, 0], [1, 1], [2, 2], [2, 2]])


@given(seeds, st.integers(0, 79), st.sampled_from([1, -1]))
def test_correspondence_ignores_where_and_which_way_a_contour_was_drawn(seed, shift, way):
    expected = Contour(blob(seed)).corresponding(64).vertices
    redrawn = Contour(np.roll(blob(seed), shift, axis=0)[::way])
    np.testing.assert_allclose(redrawn.corresponding(64).vertices, expected, atol=1e-8)


def test_vertex_0_is_posterior_and_the_first_half_has_the_higher_columns(circle):
    vertices = Contour(circle(10, count=400)[::-1] + 1e-9).corresponding(4).vertices
    np.testing.assert_allclose(vertices, [[-10, 0], [0, 10], [10, 0], [0, -10]], atol=1e-3)


@pytest.mark.parametrize("way", [1, -1])
def test_normals_point_outwards(circle, way):
    vertices = circle(3)[::way]
    np.testing.assert_allclose(Contour(vertices).normals, vertices / 3, atol=1e-9)


@given(seeds)
def test_there_are_20_landmarks_in_order(seed):
    landmarks = find_landmarks(Contour(blob(seed)).corresponding(64).vertices)
    assert len(landmarks) == 20
    assert (np.diff(landmarks) > 0).all()


def test_the_landmarks_include_the_extremes_of_both_sides(model):
    shape = model.methods_for("frame")["mrf"].poses.shapes.mean
    landmarks = find_landmarks(shape)
    extremes = [0, shape[:32, 0].argmin(), shape[:, 1].argmax(), 32, shape[:, 1].argmin()]
    assert landmarks[[0, 2, 6, 10, 14]].tolist() == extremes
