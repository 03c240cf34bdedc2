from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice


@pytest.fixture(scope="module", params=["learned", "texture"])
def method(request):
    return request.param


@pytest.fixture(scope="module")
def volume_result(volume, method):
    return ts.segment(volume.scan, method=method)


def ends_of(mask):
    return np.flatnonzero(mask.any(axis=(1, 2)))[[0, -1]]


def test_the_built_in_model_outlines_a_volume_and_measures_it(volume, volume_result):
    assert dice(volume_result.mask, volume.mask) > 0.95
    assert (volume_result.status, volume_result.message) == ("ok", "")
    measures = volume_result.measures
    assert measures.volume_ml == pytest.approx(volume.mask.sum() * 1.4 / 1000, rel=0.07)
    assert measures.volume_voxels == pytest.approx(
        abs(volume_result.outline.signed_volume), rel=0.01
    )
    assert measures.area_mm2 is None


def test_apex_and_base_are_found_in_tissue_that_runs_well_past_them(volume, volume_result):
    assert min(ends_of(volume.mask)[0], 59 - ends_of(volume.mask)[1]) * 1.4 > 10
    assert np.abs(ends_of(volume_result.mask) - ends_of(volume.mask)).max() * 1.4 < 3


@pytest.mark.parametrize("order", [(0, 2, 1), (1, 0, 2), (2, 1, 0)])
def test_the_probe_may_lie_along_any_axis_and_slices_run_either_way(
    volume, volume_result, order, method
):
    spacing = tuple(np.take(volume.scan.spacing, order))
    result = ts.segment(ts.Scan(volume.scan.pixels[::-1].transpose(order), spacing), method=method)
    assert result.view.probe.slice_axis == order.index(0)
    assert dice(result.mask, volume_result.mask[::-1].transpose(order)) > 0.98


def test_blank_slices_change_nothing(volume, volume_result, method):
    margins = [(25, 3), (0, 0), (0, 0)]
    result = ts.segment(
        ts.Scan(np.pad(volume.scan.pixels, margins), volume.scan.spacing), method=method
    )
    assert dice(result.mask, np.pad(volume_result.mask, margins)) > 0.999


@pytest.mark.parametrize("calibrated", [True, False])
def test_a_stepper_stack(calibrated, method):
    stack = ts.simulate(1, (12, 160, 160), spacing=(5, 0.5, 0.5))
    result = ts.segment(stack.scan if calibrated else ts.Scan(stack.scan.pixels), method=method)
    assert dice(result.mask, stack.mask) > 0.92
    assert (result.measures.volume_ml is not None) == calibrated


def cut(case):
    """Drop the slices beyond three quarters of the way along the gland."""
    last = round(np.interp(0.75, [0, 1], ends_of(case.mask)))
    return ts.Case(ts.Scan(case.scan.pixels[:last], case.scan.spacing), case.mask[:last], case.name)


def test_a_cut_off_gland_is_followed_to_the_cut_and_is_for_review(volume, method):
    result, truth = ts.segment(cut(volume).scan, method=method), cut(volume).mask
    assert dice(result.mask[-1], truth[-1]) > 0.9
    assert result.status == "review"
    assert "cuts the gland off" in result.message


def test_a_gland_that_loses_only_its_tip_is_ok_and_called_a_lower_bound(volume):
    last = ends_of(volume.mask)[1] - 1
    result = ts.segment(ts.Scan(volume.scan.pixels[:last], volume.scan.spacing))
    assert result.status == "ok"
    assert "lower bound" in result.message


def test_training_on_cut_off_glands_does_not_learn_their_flat_ends(volumes, volume_model, volume):
    model = ts.train(map(cut, volumes), volume_model.settings)
    length, whole = (
        np.ptp(each.methods_for("volume")["texture"].poses.shapes.mean[:, 0])
        for each in (model, volume_model)
    )
    assert length == pytest.approx(whole, rel=0.12)
    for method in "learned", "texture":
        assert dice(ts.segment(volume.scan, model, method).mask, volume.mask) > 0.9


def test_outlines_on_every_fourth_slice_train_as_well_as_masks(volumes, volume, quick):
    drawn = (np.arange(40) % 4 == 0)[:, None, None]
    model = ts.train((replace(case, mask=case.mask & drawn) for case in volumes), quick)
    for method in "learned", "texture":
        assert dice(ts.segment(volume.scan, model, method).mask, volume.mask) > 0.92


def test_a_mask_on_one_slice_is_refused_by_name(volumes):
    single = replace(volumes[0], mask=volumes[0].mask & (np.arange(40) == 20)[:, None, None])
    with pytest.raises(ts.TrussegError, match=r"phantom0100: .*apex to base"):
        ts.train([single, *volumes[1:]])


@pytest.mark.parametrize("brightness", [0, 1])
def test_a_black_or_noisy_volume_is_never_ok(brightness):
    noise = brightness * np.random.default_rng(0).random((30, 64, 64))
    assert ts.segment(ts.Scan(noise, 1.2)).status == "review"


def test_the_built_in_model_stands_in_for_a_volume_model_on_a_frame(volume_model, phantom):
    result = ts.segment(phantom.scan, volume_model)
    np.testing.assert_array_equal(result.mask, ts.segment(phantom.scan).mask)
    assert (result.model, result.provenance.in_place_of) == (
        ts.built_in_model().fingerprint,
        volume_model.fingerprint,
    )
    assert "the built-in one was used" in result.message


def test_a_slice_step_in_the_wrong_unit_is_refused(volume):
    with pytest.raises(ts.TrussegError, match="Check the spacing"):
        ts.segment(ts.Scan(volume.scan.pixels, (14, 1, 1)))


def test_text_on_blank_slices_and_a_dropped_slice_are_not_tissue(volume, volume_result, method):
    pixels = np.pad(volume.scan.pixels, [(0, 12), (0, 0), (0, 0)])
    pixels[60:, 38:42, 20:70] = 255
    pixels[30] = 0
    result = ts.segment(ts.Scan(pixels, volume.scan.spacing), method=method)
    assert dice(result.mask[:60], volume_result.mask) > 0.99
    assert result.status == "ok"


def test_a_gland_cut_off_at_the_side_is_a_lower_bound(volume):
    cropped = ts.Scan(volume.scan.pixels[:, :, :66], volume.scan.spacing)
    assert "lower bound" in ts.segment(cropped).message


def test_a_hollow_mask_is_refused_by_name(volumes):
    hollow = volumes[0].mask & ~ndimage.binary_erosion(volumes[0].mask, iterations=2)
    with pytest.raises(ts.TrussegError, match=r"phantom0100: .*solid"):
        ts.train([replace(volumes[0], mask=hollow), *volumes[1:]])
