import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from napari_trusseg.shapes.regions import grown


@given(st.integers(0, 1000), st.integers(1, 30), st.integers(1, 3))
def test_a_mask_grows_as_in_scipy(seed, rows, reach):
    mask = np.random.default_rng(seed).random((rows, 23)) < 0.03
    np.testing.assert_array_equal(grown(mask, reach), ndimage.maximum_filter(mask, 2 * reach + 1))
