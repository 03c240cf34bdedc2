import numpy as np
import pytest
from scipy import ndimage

import napari_trusseg as ts


def test_a_seed_gives_one_frame_and_another_seed_another():
    first, again, other = (ts.simulate(seed, (96, 128)).scan.pixels for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_gland_keeps_its_size_in_mm_at_any_resolution_and_side():
    frames = ts.simulate(3, (120, 160), "top"), ts.simulate(3, (300, 300), "left")
    small, large = (each.mask.sum() * np.prod(each.scan.spacing) for each in frames)
    assert small == pytest.approx(large, rel=0.02)
    assert 500 < large < 2500


def test_the_true_outline_is_where_the_echo_changes(phantoms):
    for phantom in phantoms:
        rim = ndimage.binary_dilation(phantom.mask, iterations=2) & ~phantom.mask
        lining = phantom.mask & ~ndimage.binary_erosion(phantom.mask, iterations=2)
        assert phantom.scan.pixels[rim].mean() > phantom.scan.pixels[lining].mean() + 3
