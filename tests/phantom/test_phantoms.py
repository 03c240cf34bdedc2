import numpy as np
import pytest
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.models.model import BUILT_IN
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.phantom.gland import Gland
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.training_samples import training_sample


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


def test_glands_span_small_to_very_large():
    points = np.float32(4 * grid_points((28, 28, 28)) - 54)
    glands = (Gland(Sampler(np.random.default_rng(seed), 1)) for seed in range(200))
    millilitres = [(gland.distance(points) < 0).sum() * 0.064 for gland in glands]
    assert 13 < min(millilitres) < 22
    assert 120 < max(millilitres) < 190


def test_hard_scans_have_glands_both_darker_and_brighter_than_their_surroundings():
    brighter, empty = [], 0
    for picture, truth, _ in map(training_sample, range(60)):
        gland = truth > 127
        empty += not gland.any()
        if gland.any():
            rim = ndimage.binary_dilation(gland, iterations=4) & ~gland & (picture > 0)
            brighter.append(picture[gland].mean() > picture[rim].mean())
    assert 0.1 < np.mean(brighter) < 0.8
    assert 3 < empty < 20


def test_the_built_in_model_stays_small():
    assert BUILT_IN.stat().st_size < 10e6
