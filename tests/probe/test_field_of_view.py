import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from napari_trusseg.probe.field_of_view import _THICKEST_TEXT_PIXELS, _eroded


@given(st.integers(0, 1000), st.integers(1, 30))
def test_erosion_matches_scipy(seed, rows):
    mask = np.random.default_rng(seed).random((rows, 23)) > 0.03
    np.testing.assert_array_equal(
        _eroded(mask), ndimage.minimum_filter(mask, _THICKEST_TEXT_PIXELS)
    )
