import numpy as np
import pytest
from skimage.measure import find_contours

from napari_trusseg.shapes.rings import zero_rings


@pytest.mark.parametrize("share_inside", [0.2, 0.5, 0.8])
def test_rings_are_scikit_images_with_holes_and_touching_corners(share_inside):
    noise = np.random.default_rng(0).random((30, 41))
    level_set = np.pad(share_inside - noise, 1, constant_values=-1)
    for ours, theirs in zip(zero_rings(level_set), find_contours(level_set, 0), strict=True):
        np.testing.assert_allclose(ours, theirs[:-1])
