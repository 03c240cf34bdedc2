import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import numpy as np
import pytest
import skimage.data
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice

both_methods = pytest.mark.parametrize("method", ["learned", "mrf"])


@both_methods
def test_the_built_in_model_outlines_phantoms_that_it_never_saw(phantoms, method):
    assert np.mean([dice(ts.segment(p.scan, None, method).mask, p.mask) for p in phantoms]) > 0.94


def test_patterns_from_six_cases_outline_a_seventh(model, phantom):
    result = ts.segment(phantom.scan, model, "mrf")
    assert dice(result.mask, phantom.mask) > 0.92
    assert (result.status, result.message) == ("ok", "")


def test_the_published_settings_run_through_the_same_steps(phantoms, phantom):
    steps = list(ts.steps(phantom.scan, ts.train(phantoms, ts.PUBLISHED)))
    assert steps[1].strips.degrees.tolist() == list(range(-75, 76))
    assert len(steps[1].response) == 2
    assert steps[3].pose.degrees == 0
    assert len(steps[-2].windows) == 20


def test_the_steps_come_in_the_order_of_the_thesis(phantom):
    names = [
        name for name, _ in groupby(step.name for step in ts.steps(phantom.scan, method="mrf"))
    ]
    expected = ["probe", "strips", "boundary map", "pose", "threshold", "MRF labels", "iteration"]
    assert names == [*expected, "result"]


def test_mask_outline_and_measures_agree(phantom):
    result = ts.segment(phantom.scan)
    np.testing.assert_array_equal(result.mask, result.outline.to_mask(phantom.mask.shape))
    area = abs(result.outline.signed_area) * np.prod(phantom.scan.spacing)
    assert result.measures.area_mm2 == pytest.approx(area, rel=0.01)
    assert result.measures.volume_ml is None


def test_an_uncalibrated_scan_is_measured_in_pixels_only(phantom):
    result = ts.segment(ts.Scan(phantom.scan.pixels))
    assert dice(result.mask, phantom.mask) > 0.92
    assert (result.measures.area_px, result.measures.area_mm2) == (result.mask.sum(), None)
    assert result.status == "ok"
    assert "not calibrated" in result.message


@pytest.mark.parametrize(
    "change",
    [np.flipud, np.fliplr, np.rot90, np.transpose, lambda a: np.pad(a, ((70, 5), (9, 120)))],
)
@both_methods
def test_turning_or_padding_a_scan_turns_or_pads_its_mask(phantom, change, method):
    moved = ts.segment(ts.Scan(change(phantom.scan.pixels), phantom.scan.spacing), method=method)
    assert dice(moved.mask, change(ts.segment(phantom.scan, method=method).mask)) > 0.98


@pytest.mark.parametrize(
    "change", [lambda a: a.astype(np.uint16) * 200 + 99, lambda a: a / 255e3 - 5, np.int16]
)
def test_gain_and_bit_depth_do_not_matter(phantom, change):
    other = ts.segment(ts.Scan(change(phantom.scan.pixels), phantom.scan.spacing))
    assert dice(other.mask, ts.segment(phantom.scan).mask) > 0.99


@pytest.mark.parametrize("turns", [0, 1])
def test_pixels_that_are_not_square_give_the_same_area(phantom, turns):
    step = phantom.scan.spacing[0]
    wide = ts.Scan(np.rot90(phantom.scan.pixels, turns).repeat(2, axis=1), (step, step / 2))
    area = ts.segment(phantom.scan).measures.area_mm2
    assert ts.segment(wide).measures.area_mm2 == pytest.approx(area, rel=0.02)


@both_methods
def test_threads_give_the_outlines_of_one_thread(phantoms, method):
    def outline(case):
        return ts.segment(case.scan, method=method).outline.vertices

    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(outline, phantoms))
    np.testing.assert_array_equal(threaded, [outline(case) for case in phantoms])


def test_a_result_says_what_made_it(phantom):
    built_in = ts.built_in_model()
    result = ts.segment(phantom.scan)
    assert result.provenance == ts.Provenance(
        "learned", built_in.fingerprint, phantom.scan.spacing_source, version=ts.__version__
    )
    guided = ts.segment(phantom.scan, probe=result.view.probe).refit(result.outline.vertices[:1])
    assert guided.provenance.is_guided


def test_a_model_with_no_network_names_the_one_that_judged_for_it(phantoms, phantom):
    model = ts.train(phantoms[:2], ts.Settings().changed({"training_steps": 0}))
    provenance = ts.segment(phantom.scan, model).provenance
    assert (provenance.model, provenance.judge_model) == (
        model.fingerprint,
        ts.built_in_model().fingerprint,
    )


@both_methods
def test_deformation_brings_a_displaced_start_back(phantom, method):
    start = ts.Contour.from_mask(phantom.mask).vertices + [-7, 10]
    result = ts.segment(phantom.scan, method=method, start=start)
    assert dice(ts.Contour(result.history[0]).to_mask(phantom.mask.shape), phantom.mask) < 0.9
    assert dice(result.mask, phantom.mask) > 0.94


def test_the_mrf_labels_alone_bring_a_displaced_start_nearer(model, phantom):
    labels_only = model.with_settings(model.settings.changed({"pattern_weight": 0}))
    start = ts.Contour.from_mask(phantom.mask).vertices + [-6, 8]
    before = dice(ts.Contour(start).to_mask(phantom.mask.shape), phantom.mask)
    assert (
        dice(ts.segment(phantom.scan, labels_only, "mrf", start=start).mask, phantom.mask)
        > before + 0.02
    )


def test_a_given_probe_is_used(phantom):
    assert ts.segment(phantom.scan, probe=phantom.probe).view.probe == phantom.probe


@pytest.mark.parametrize("grey", [0, 200])
def test_a_blank_image_gives_an_empty_mask_and_says_so(grey):
    result = ts.segment(ts.Scan(np.full((64, 80), grey, np.uint8), 0.5))
    assert (result.status, result.confidence, result.mask.any()) == ("review", 0, False)
    assert "No prostate" in result.message


@pytest.mark.parametrize("blur", [0, 1, 4])
def test_noise_is_never_ok(blur):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).random((200, 260)), blur)
    result = ts.segment(ts.Scan(noise))
    assert result.status == "review"
    assert result.confidence < 0.5


@pytest.mark.parametrize("name", ["camera", "coins", "moon", "page", "shepp_logan_phantom"])
def test_a_picture_of_something_else_is_never_ok(name, model):
    scan = ts.Scan(getattr(skimage.data, name)())
    for options in {}, {"model": model}, {"method": "mrf", "plane": "transverse"}:
        assert ts.segment(scan, **options).status == "review"


def test_a_fan_with_no_gland_is_not_ok(phantom):
    fan = ts.Contour(ts.segment(phantom.scan).view.fan).to_mask(phantom.mask.shape)
    speckle = fan * np.random.default_rng(0).rayleigh(size=fan.shape)
    assert ts.segment(ts.Scan(speckle, phantom.scan.spacing)).status == "review"


@pytest.mark.parametrize("seed", range(12))
def test_odd_images_never_crash(seed):
    rng = np.random.default_rng(seed)
    pixels = rng.random(rng.integers(16, 90, 2)) > rng.choice([0.5, 0.9, 0.999])
    pixels = ndimage.binary_dilation(pixels, iterations=1 + seed % 5)
    assert ts.segment(ts.Scan(pixels)).mask.shape == pixels.shape


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"method": "magic"}, "no method 'magic'"), ({"pins": [1, 2, 3]}, r"\(n, 2\)")],
)
def test_bad_arguments_are_explained(phantom, options, cause):
    with pytest.raises(ts.TrussegError, match=cause):
        ts.segment(phantom.scan, **options)


def test_a_volume_given_to_a_method_for_frames_is_refused_by_name():
    stack = ts.Scan(np.zeros((6, 32, 32)), name="stack.nii")
    with pytest.raises(ts.TrussegError, match=r"stack.nii: .* 6 x 32 x 32, .* a method for frames"):
        ts.segment(stack, method="mrf")


def test_a_start_outside_the_view_is_refused(phantom):
    with pytest.raises(ts.TrussegError, match="outside the view"):
        ts.segment(phantom.scan, start=ts.Contour.from_mask(phantom.mask).vertices + 900)


def test_a_spacing_in_the_wrong_unit_is_refused(phantom):
    with pytest.raises(ts.TrussegError, match="Check the spacing"):
        ts.segment(ts.Scan(phantom.scan.pixels, phantom.scan.spacing[0] / 10))


def test_the_public_names_import_neither_napari_nor_qt():
    code = "from napari_trusseg import *; import sys; print({'napari', 'qtpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
