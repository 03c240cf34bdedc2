import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.pipeline.likeness import Patch
from napari_trusseg.shapes.alignment import plane_rotation

TISSUE = np.exp(10 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(200, 200)), 5))
CORNERS = np.array([[40.0, 50.0], [150.0, 160.0]])


def moved(linear, shift):
    """The tissue, with each point p brought to ``shift + p @ linear``."""
    back = np.linalg.inv(linear).T
    return ndimage.affine_transform(TISSUE, back, -back @ shift, order=1, mode="nearest")


@given(st.floats(-3, 3), st.floats(-3, 3), st.floats(-3, 3), st.sampled_from([1, 1.4]))
def test_a_motion_is_found_on_pixels_of_any_shape(down, across, degrees, width):
    aspect = np.array([1, width])
    linear = plane_rotation(degrees) * aspect[:, None] / aspect
    shift = np.array([down, across]) + 100 - np.array([100, 100]) @ linear
    patch = Patch.within(ts.Scan(TISSUE, (1, width)), CORNERS)
    motion = patch.motion_to(patch.in_frame(ts.Scan(moved(linear, shift), (1, width))))
    np.testing.assert_allclose(motion.apply(CORNERS), shift + CORNERS @ linear, atol=0.6)


@given(st.floats(0.7, 1.4))
def test_a_zoom_is_found_about_any_centre(zoom):
    later = ts.Scan(moved(zoom * np.eye(2), (1 - zoom) * np.array([150, 100])))
    patch = Patch.within(ts.Scan(TISSUE), CORNERS)
    assert patch.zoom_to(patch.in_frame(later))[0] == pytest.approx(zoom, rel=0.02)
