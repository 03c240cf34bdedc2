import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from napari_trusseg.shapes.alignment import plane_rotation
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.hull import convex_hull


@given(st.integers(0, 999), st.integers(0, 300), st.sampled_from([0, 30, 45, 90]))
def test_the_hull_of_pixels_is_scipys_though_many_repeat_or_lie_in_line(seed, count, degrees):
    pixels = np.random.default_rng(seed).integers(0, 12, (count, 2))
    points = np.vstack([pixels, [[4, 4], [4, 6], [6, 5]]]) @ plane_rotation(degrees)
    expected = ConvexHull(points)
    corners = convex_hull(points)
    assert len(corners) == len(expected.vertices)
    assert Contour(corners).signed_area == pytest.approx(expected.volume)


def test_a_tie_that_rounding_breaks_loses_no_corner():
    points = np.array([[0, 5], [1e-15, 0], [2e-15, 10], [10, 5]])
    assert Contour(convex_hull(points)).signed_area == pytest.approx(50)
