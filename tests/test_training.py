from dataclasses import replace

import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice


def test_training_twice_gives_the_same_model(phantoms, model, quick):
    assert ts.train(phantoms, quick).fingerprint == model.fingerprint


def test_two_cases_are_enough(phantoms, phantom, quick):
    assert dice(ts.segment(phantom.scan, ts.train(phantoms[:2], quick)).mask, phantom.mask) > 0.85


def test_one_case_is_too_few(phantoms):
    with pytest.raises(ts.TrussegError, match=r"Too few cases.* 2 cases, and has 1"):
        ts.train(phantoms[:1])


def test_the_mean_shape_has_no_left_or_right(model):
    mirrored = np.roll(model.mrf.shapes.mean[::-1], 1, axis=0) * [1, -1]
    np.testing.assert_allclose(model.mrf.shapes.mean, mirrored, atol=1e-6)


def test_an_inverted_mask_is_refused_by_name(phantoms):
    with pytest.raises(ts.TrussegError, match=r"phantom0100: .* not the background"):
        ts.train([replace(phantoms[0], mask=~phantoms[0].mask), *phantoms[1:]])


def test_an_uncalibrated_model_segments_a_calibrated_scan(phantoms, phantom, quick):
    model = ts.train((ts.Case(ts.Scan(each.scan.pixels), each.mask) for each in phantoms), quick)
    assert not model.mrf.scale.calibrated
    assert dice(ts.segment(phantom.scan, model).mask, phantom.mask) > 0.9


def test_pattern_settings_cannot_change_after_training(model):
    with pytest.raises(ts.TrussegError, match="Train again"):
        model.with_settings(ts.PUBLISHED)


def test_other_settings_void_a_recorded_score(model):
    scored = model.with_score(0.9)
    assert scored.with_settings(model.settings).card.dice == 0.9
    assert scored.with_settings(model.settings.changed({"temperature": 2})).card.dice is None
