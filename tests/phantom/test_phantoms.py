import numpy as np
import pytest
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.models.model import BUILT_IN
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.phantom.gland import Gland
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.training_samples import training_sample


def area_mm2(phantom):
    return phantom.mask.sum() * np.prod(phantom.scan.spacing)


def test_a_seed_gives_one_frame_and_another_seed_another():
    first = ts.simulate(seed=1, shape=(96, 128)).scan.pixels
    again = ts.simulate(seed=1, shape=(96, 128)).scan.pixels
    other = ts.simulate(seed=2, shape=(96, 128)).scan.pixels
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_negative_opening_is_refused():
    with pytest.raises(ts.TrussegError, match="opening"):
        ts.simulate(shape=(64, 64), opening=-20)


def test_the_gland_keeps_its_size_in_mm_at_any_resolution_and_side():
    coarse = ts.simulate(seed=3, shape=(120, 160), side="top")
    fine = ts.simulate(seed=3, shape=(300, 300), side="left")
    assert area_mm2(coarse) == pytest.approx(area_mm2(fine), rel=0.02)
    assert 500 < area_mm2(fine) < 2500


def test_the_true_outline_is_where_the_echo_changes(phantoms):
    for phantom in phantoms:
        just_outside = ndimage.binary_dilation(phantom.mask, iterations=2) & ~phantom.mask
        just_inside = phantom.mask & ~ndimage.binary_erosion(phantom.mask, iterations=2)
        pixels = phantom.scan.pixels
        assert pixels[just_outside].mean() > pixels[just_inside].mean() + 3


def test_glands_span_small_to_very_large():
    step_mm = 4
    voxel_ml = step_mm**3 / 1000
    indices = grid_points((28, 28, 28))
    points = np.float32(step_mm * (indices - indices.mean()))
    volumes_ml = []
    for seed in range(200):
        gland = Gland(Sampler(np.random.default_rng(seed), difficulty=1))
        volumes_ml.append(np.count_nonzero(gland.distance(points) < 0) * voxel_ml)
    assert 13 < min(volumes_ml) < 22
    assert 120 < max(volumes_ml) < 190


def test_hard_scans_have_glands_both_darker_and_brighter_than_their_surroundings():
    is_brighter = []
    empty_count = 0
    for picture, truth, _ in map(training_sample, range(60)):
        gland = truth > 127
        if gland.any():
            rim = ndimage.binary_dilation(gland, iterations=4) & ~gland & (picture > 0)
            is_brighter.append(picture[gland].mean() > picture[rim].mean())
        else:
            empty_count += 1
    assert 0.1 < np.mean(is_brighter) < 0.8
    assert 3 < empty_count < 20


def test_the_built_in_model_stays_small():
    assert BUILT_IN.stat().st_size < 10e6
