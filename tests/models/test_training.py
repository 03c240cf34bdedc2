from dataclasses import replace

import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.data.scan import Header
from napari_trusseg.measure.agreement import dice


def test_training_twice_gives_the_same_model(phantoms, model, quick):
    assert ts.train(phantoms, quick).fingerprint == model.fingerprint


@pytest.fixture(scope="module")
def thorough():
    return ts.Settings().changed({"training_steps": 150})


def size_error(model, scan, truth):
    return ts.segment(scan, model).mask.sum() / truth.sum() - 1


def test_two_cases_are_enough_to_learn_a_convention(phantoms, phantom, widened, thorough):
    model = ts.train(map(widened, phantoms[:2]), thorough)
    truth = widened(phantom).mask
    assert size_error(None, phantom.scan, truth) < -0.29
    assert abs(size_error(model, phantom.scan, truth)) < 0.2


def test_volumes_teach_the_network_a_convention_too(volumes, volume, widened, thorough):
    model = ts.train(map(widened, volumes), thorough, ts.built_in_model())
    truth = widened(volume).mask
    assert size_error(None, volume.scan, truth) < -0.35
    assert abs(size_error(model, volume.scan, truth)) < 0.25


def test_a_network_learns_from_random_filters(phantoms, thorough):
    overlaps = []
    for steps in 1, 150:
        settings = thorough.changed({"first_filters": "random", "training_steps": steps})
        model = ts.train(phantoms[:5], settings)
        overlaps.append(dice(ts.segment(phantoms[5].scan, model).mask, phantoms[5].mask))
    assert overlaps[0] < 0.8 < 0.9 < overlaps[1]


def test_one_case_is_too_few(phantoms):
    with pytest.raises(ts.TrussegError, match=r"Too few cases.* 2 cases, and has 1"):
        ts.train(phantoms[:1])


def test_the_mean_shape_has_no_left_or_right(model):
    mirrored = np.roll(model.methods_for("frame")["mrf"].poses.shapes.mean[::-1], 1, axis=0) * [
        1,
        -1,
    ]
    np.testing.assert_allclose(
        model.methods_for("frame")["mrf"].poses.shapes.mean, mirrored, atol=1e-6
    )


def test_an_inverted_mask_is_refused_by_name(phantoms):
    with pytest.raises(ts.TrussegError, match=r"phantom0100: .* not the background"):
        ts.train([replace(phantoms[0], mask=~phantoms[0].mask), *phantoms[1:]])


def test_an_uncalibrated_model_learns_for_a_calibrated_scan(phantoms, phantom, widened, thorough):
    cases = (ts.Case(ts.Scan(each.scan.pixels), widened(each).mask) for each in phantoms)
    model = ts.train(cases, thorough)
    assert not model.network_for("frame").poses.scale.calibrated
    assert abs(size_error(model, phantom.scan, widened(phantom).mask)) < 0.17


def test_pattern_settings_cannot_change_after_training(model):
    with pytest.raises(ts.TrussegError, match="Train again"):
        model.with_settings(ts.PUBLISHED)


def test_other_settings_void_a_recorded_score(model):
    scored = model.with_score(0.9)
    assert scored.with_settings(model.settings).card.dice == 0.9
    assert scored.with_settings(model.settings.changed({"temperature": 2})).card.dice is None


def test_a_higher_limit_on_the_steps_never_trains_less(phantoms):
    base = ts.built_in_model()
    low, high = (
        ts.train(phantoms[:1], base.settings.changed({"training_steps": limit}), base)
        for limit in (125, 20_000)
    )
    weights = [model.network_for("frame").network.weights for model in (base, low, high)]
    np.testing.assert_array_equal(weights[1], weights[2])
    assert not np.array_equal(weights[0], weights[1])


def test_folds_that_start_from_a_users_model_are_warned_of(phantoms, model, quick, recwarn):
    built_in = ts.built_in_model()
    ts.cross_validate(phantoms[:2], folds=2, settings=quick, base=built_in)
    assert not [each for each in recwarn if each.category is ts.TrussegWarning]
    with pytest.warns(ts.TrussegWarning, match="held-out patients"):
        ts.cross_validate(phantoms[:2], folds=2, settings=quick, base=model)


def test_a_split_screen_trains_on_the_view_that_is_outlined(phantom, quick):
    other = np.tile(phantom.scan.pixels[60:140, 120:200], (3, 6))
    header = Header(views=((0, 240, 0, 480), (0, 240, 480, 800)))
    scan = ts.Scan(np.hstack([other, phantom.scan.pixels]), phantom.scan.spacing, header=header)
    mask = np.pad(phantom.mask, [(0, 0), (480, 0)])
    adapted = ts.train([ts.Case(scan, mask)], quick, ts.built_in_model())
    assert dice(ts.segment(scan, adapted).mask, mask) > 0.94
