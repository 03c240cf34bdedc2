import numpy as np
import pytest
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.models.model import BUILT_IN
from napari_trusseg.network.fitting import Schedule
from napari_trusseg.network.unet import Layout, Network
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.phantom import built_in
from napari_trusseg.phantom.fans import Cut
from napari_trusseg.phantom.gland import Gland
from napari_trusseg.phantom.needles import Needles
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.screens import _show
from napari_trusseg.phantom.training_samples import frame_sample, volume_sample
from napari_trusseg.probe import sights
from napari_trusseg.probe.geometry import across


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


def test_the_true_outline_is_where_the_echo_changes_in_a_textbook_scan():
    for phantom in (ts.simulate(seed, (192, 256), difficulty=0) for seed in range(6)):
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
    assert 7 < min(volumes_ml) < 14
    assert 160 < max(volumes_ml) < 260


@pytest.fixture(scope="module")
def frames():
    return np.array([frame_sample(seed) for seed in range(80)])


def test_hard_scans_have_glands_both_darker_and_brighter_than_their_surroundings(frames):
    is_brighter = []
    for record in frames[frames["presence"] == 1]:
        picture, gland = record["crop"][0, ::2, ::2], record["truth"][0] > 127
        rim = ndimage.binary_dilation(gland, iterations=3) & ~gland & (picture > 0)
        is_brighter.append(picture[gland].mean() > picture[rim].mean())
    assert 0.1 < np.mean(is_brighter) < 0.8


def test_the_frames_to_learn_from_have_each_plane_and_probe_and_some_no_gland(frames):
    with_gland = frames[frames["presence"] == 1]
    kinds = set(zip(with_gland["is_sagittal"], with_gland["is_linear"], strict=True))
    assert kinds == {(False, False), (True, False), (True, True)}
    empty = frames[frames["presence"] == 0]
    assert 5 < len(empty) < 30
    assert empty["gland"].max() < 30


def test_a_volume_to_learn_from_runs_past_both_ends_of_its_gland():
    areas = (volume_sample(0)["truth"] > 127).sum(axis=(1, 2))
    assert areas[0] == areas[-1] == 0
    radius_mm = 1.5 * np.sqrt(areas.max() / np.pi)
    assert radius_mm == pytest.approx(20, rel=0.08)


def test_a_screens_beams_lead_back_to_one_point_ahead_of_which_the_gland_lies(frames):
    curved = frames[(frames["presence"] == 1) & ~frames["is_linear"]]
    for seed, record in enumerate(curved[:12]):
        _, truths, _ = _show(record, np.random.default_rng(seed), log_widest=1)
        in_view = truths[..., sights.VIEW] > 0.9
        places, beams = sights.PLACES[in_view], truths[in_view][:, sights.BEAM]
        normals = across(beams)
        centre, *_ = np.linalg.lstsq(normals, (normals * places).sum(axis=1))
        assert np.abs((normals * (places - centre)).sum(axis=1)).max() < 0.01
        gland = sights.PLACES[truths[..., sights.GLAND] > 0.4].mean(axis=0)
        assert (gland - centre) @ truths[0, 0, sights.AXIS] > 0


def test_implant_needles_are_bright_and_have_tails_away_from_the_probe():
    needles = Needles(np.array([[30.0, 20, 0]]), np.array([-1.0, 0, 0]), 100, 5, shadow_db=3)
    depths = np.arange(0, 40, 0.5)
    beam = Cut.transverse(0).in_patient(np.column_stack([depths, 0 * depths]))
    (power,), _ = needles.echoes(beam[None], sample_mm=0.5)
    assert depths[power.argmax()] == 20
    assert power[depths > 23].sum() > 100 * power[depths < 17].sum() + 10


def test_a_sagittal_phantom_is_a_frame_with_a_linear_or_a_curved_array():
    probes = [ts.simulate(seed, (96, 128), plane="sagittal").probe for seed in range(8)]
    assert {probe.is_linear for probe in probes} == {False, True}
    with pytest.raises(ts.TrussegError, match="transverse slices"):
        ts.simulate(0, (8, 64, 64), plane="sagittal")


def test_a_training_that_was_stopped_goes_on_to_the_same_weights(tmp_path, monkeypatch):
    drawn = []

    def examples(rng):
        if len(drawn) == stop_after:
            raise KeyboardInterrupt
        drawn.append(rng.standard_normal((1, 6, 6, 2), np.float32))
        return drawn[-1], lambda outputs: outputs - 1

    def train(name):
        start = Network.random(Layout(2, (16,)))
        return built_in.train_resumably(tmp_path / name, start, examples, Schedule(9, 0.01, 1))

    monkeypatch.setattr(built_in, "_STEPS_A_SAVE", 4)
    stop_after = 6
    with pytest.raises(KeyboardInterrupt):
        train("stopped.npz")
    stop_after = None
    resumed = train("stopped.npz")
    assert len(drawn) == 6 + 5
    np.testing.assert_array_equal(resumed.weights, train("whole.npz").weights)


def test_the_built_in_model_stays_small():
    assert BUILT_IN.stat().st_size < 10e6
