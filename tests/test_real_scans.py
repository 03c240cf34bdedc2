import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice
from napari_trusseg.validation.pinning import pin_worst_misses

SETS = {"sidefire-2d": (0.8, "top", 0.9), "endfire-2d": (None, "bottom", 0.87)}


@pytest.fixture(scope="module", params=SETS)
def real_set(request, real_data):
    spacing, side, floor = SETS[request.param]
    return ts.read_cases(real_data / request.param, spacing), side, floor


def test_the_probe_is_found_behind_the_gland_in_every_frame(real_set):
    cases, side, _ = real_set
    for case in cases:
        view = ts.segment(case.scan).view
        columns = np.flatnonzero(case.mask.any(axis=0))
        in_view = ts.Contour(view.fan).to_mask(case.mask.shape)[case.mask].mean()
        assert view.probe.side == side, case.name
        assert columns[0] < view.probe.centre[1] < columns[-1], case.name
        assert in_view > 0.9, case.name


def test_deformation_beats_the_pose_which_beats_a_blind_guess(real_set):
    cases, _, floor = real_set
    scores = [
        (s.blind_dice, s.pose_dice, s.agreement.dice)
        for s in ts.cross_validate(cases, method="mrf")
    ]
    blind, pose, final = np.mean(scores, axis=0)
    assert blind < pose < final
    assert final >= floor


def test_the_probe_is_found_on_a_third_scanner(real_data):
    volume = ts.read_scan(real_data / "brachy-3d" / "images" / "p01.nrrd")
    probes = [ts.segment(ts.Scan(pixels)).view.probe for pixels in volume.pixels[30:130:10]]
    assert {probe.side for probe in probes} == {"bottom"}
    assert np.ptp([probe.centre for probe in probes], axis=0).max() < 2


def test_volumes_cross_validate_above_their_pose_and_a_blind_guess(real_data):
    scores = ts.cross_validate(ts.read_cases(real_data / "sidefire-3d"), method="texture")
    blind, pose, final = np.mean([(s.blind_dice, s.pose_dice, s.agreement.dice) for s in scores], 0)
    assert blind < pose < final
    assert final >= 0.86


def test_a_volume_model_carries_over_to_another_scanner(real_data):
    settings = ts.Settings().changed({"training_steps": 150})
    model = ts.train(ts.read_cases(real_data / "sidefire-3d"), settings)
    (case,) = ts.read_cases(real_data / "brachy-3d")
    for method in "learned", "texture":
        assert dice(ts.segment(case.scan, model, method).mask, case.mask) >= 0.8


def test_learned_beats_the_unet_on_end_fire_frames_in_a_quarter_of_its_steps(real_data):
    settings = ts.Settings().changed({"training_steps": 150})
    scores = ts.cross_validate(ts.read_cases(real_data / "endfire-2d"), settings=settings, pins=3)
    assert np.mean([score.agreement.dice for score in scores]) >= 0.893
    assert np.mean([score.pinned_dice for score in scores]) >= 0.945


FLOORS = {
    "sidefire-2d": 0.915,
    "endfire-2d": 0.885,
    "sidefire-3d": 0.885,
    "brachy-3d": 0.905,
    "micro-2d": 0.88,
    "sagittal-2d": 0.88,
}


@pytest.mark.parametrize("name", FLOORS)
def test_the_built_in_model_works_on_real_scans(real_data, name):
    scores = []
    for case in ts.read_cases(real_data / name, 0.8 if name == "sidefire-2d" else None):
        result = ts.segment(case.scan)
        pinned = pin_worst_misses(result, case.mask, 3 * (case.mask.ndim - 1))
        scores.append([dice(each.mask, case.mask) for each in (result, pinned)])
    assert (np.mean(scores, axis=0) >= [FLOORS[name], 0.93]).all()
