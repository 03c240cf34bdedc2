from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice
from napari_trusseg.probe import sights
from napari_trusseg.probe.locate import locate
from napari_trusseg.probe.looks import Square, turned_back, turned_pictures
from napari_trusseg.shapes.regions import box_of

angles = st.floats(0, 2 * np.pi)


def box_round(mask, slack=0):
    return np.array([[side.start - slack, side.stop + slack] for side in box_of(mask)]).T


@given(angles, st.floats(0.5, 2), st.integers(0, 99))
def test_a_square_holds_its_points_and_converts_both_ways(angle, width, seed):
    points = np.random.default_rng(seed).uniform(0, 500, (5, 2))
    square = Square.holding(points, np.array([np.cos(angle), np.sin(angle)]), np.array([1, width]))
    inside = square.from_scan(points)
    assert 0 < inside.min() < 4
    assert sights.SIDE - 5 < inside.max() < sights.SIDE - 1
    np.testing.assert_allclose(square.to_scan(inside), points, atol=1e-6)


@given(st.integers(0, 3), st.booleans())
def test_answers_for_a_turned_picture_are_turned_back_with_their_directions(quarters, is_mirrored):
    def answer(pictures):
        outputs = np.zeros((*pictures.shape, sights.OUTPUTS))
        outputs[..., sights.GLAND] = pictures
        outputs[..., sights.BEAM] = np.stack(np.gradient(pictures, axis=(1, 2)), axis=-1)
        return outputs

    pictures, turn = np.random.default_rng(0).random((2, 24, 24)), (quarters, is_mirrored)
    back = turned_back(answer(turned_pictures(pictures, turn)), turn)
    np.testing.assert_allclose(back, answer(pictures), atol=1e-9)


@given(angles)
def test_a_probe_faces_any_way_with_a_tilt_from_its_nearest_side(angle):
    axis = np.array([np.cos(angle), np.sin(angle)])
    probe = ts.Probe.facing(axis, np.zeros(2), 5, is_linear=False)
    np.testing.assert_allclose(probe.axis, axis, atol=0.002)


@pytest.mark.parametrize("degrees", [-40, 25, 120])
def test_a_tilted_scan_gives_the_same_gland_and_the_same_calipers(phantom, degrees):
    def turned(image):
        return ndimage.rotate(image.astype(float), degrees, order=1)

    upright = ts.segment(phantom.scan)
    result = ts.segment(ts.Scan(turned(phantom.scan.pixels), phantom.scan.spacing))
    assert result.view.probe.tilt == pytest.approx((degrees + 45) % 90 - 45, abs=7)
    assert dice(result.mask, turned(upright.mask) > 0.5) > 0.96
    for name in "width_mm", "height_mm":
        expected = getattr(upright.measures, name)
        assert getattr(result.measures, name) == pytest.approx(expected, rel=0.05)


def test_a_small_view_on_a_large_screen_with_a_banner_is_found(phantom):
    room = ((300, 200), (500, 250))
    pixels = np.pad(phantom.scan.pixels, room)
    pixels[:40] = 120
    assert dice(ts.segment(ts.Scan(pixels)).mask, np.pad(phantom.mask, room)) > 0.93


def test_a_gland_is_found_with_the_probe_off_the_screen(phantom):
    last_row = box_of(phantom.mask)[0].stop + 2
    result = ts.segment(ts.Scan(phantom.scan.pixels[:last_row], phantom.scan.spacing))
    assert result.view.probe.side == "bottom"
    assert dice(result.mask, phantom.mask[:last_row]) > 0.93


@pytest.fixture(scope="module")
def past_the_gland(volume):
    last = np.flatnonzero(volume.mask.any(axis=(1, 2)))[-1]
    return ts.Scan(volume.scan.pixels[last + 8], volume.scan.spacing[1:])


def test_a_frame_past_the_gland_has_no_outline_and_no_measures(past_the_gland):
    result = ts.segment(past_the_gland)
    assert (result.found, result.status, result.mask.any()) == (False, "review", False)
    assert result.measures == ts.Measures()
    assert "draw a box" in result.message


def test_a_pin_or_a_box_says_that_there_is_a_gland_after_all(past_the_gland):
    pinned = ts.segment(past_the_gland).refit([[40, 30]])
    assert (pinned.found, pinned.status) == (True, "review")
    assert not pinned.refit([]).found
    assert ts.segment(past_the_gland, box=[(25, 25), (60, 70)]).found


@pytest.mark.parametrize("side", [0, 1])
def test_a_box_chooses_between_two_glands(phantoms, side):
    pixels = np.hstack([case.scan.pixels for case in phantoms[:2]])
    mask = np.hstack([case.mask & (number == side) for number, case in enumerate(phantoms[:2])])
    result = ts.segment(ts.Scan(pixels), box=box_round(mask, slack=5))
    assert dice(result.mask, mask) > 0.92
    assert result.provenance.is_guided


def test_a_volumes_box_may_name_its_slice_or_not(volume):
    widest = int(volume.mask.sum(axis=(1, 2)).argmax())
    corners = box_round(volume.mask[widest], slack=2)
    for box in corners, np.insert(corners, 0, widest, axis=1):
        assert dice(ts.segment(volume.scan, box=box).mask, volume.mask) > 0.93


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"box": [1, 2, 3, 4]}, "two opposite corners"),
        ({"box": [(5, 5), (np.nan, 90)]}, "two opposite corners"),
        ({"box": [(5, 5), (6, 90)]}, "too little"),
        ({"box": [(900, 900), (990, 990)]}, "too little"),
        ({"plane": "coronal"}, "transverse or sagittal"),
    ],
)
def test_a_bad_box_or_plane_is_explained(phantom, options, cause):
    with pytest.raises(ts.TrussegError, match=cause):
        ts.segment(phantom.scan, **options)


def test_one_outline_teaches_the_finder_a_scanner_on_which_it_misses(phantoms):
    def as_negative(case):
        pixels = np.where(case.scan.pixels > 0, 255 - case.scan.pixels.clip(60, 200), 0)
        stripes = np.sin(np.arange(pixels.shape[1]) / 5) > 0
        return replace(case, scan=ts.Scan(np.uint8(pixels * (0.35 + 0.65 * stripes))))

    def finders_dice(model, case):
        gland = locate(case.scan, model.finder_for("frame")).gland
        return gland.is_there * dice(ts.Contour(gland.outline).to_mask(case.mask.shape), case.mask)

    base, (first, *others) = ts.built_in_model(), map(as_negative, phantoms)
    adapted = ts.train([first], base=base)
    before, after = (np.mean([finders_dice(m, case) for case in others]) for m in (base, adapted))
    assert after > max(before + 0.15, 0.75)
    assert np.mean([finders_dice(adapted, case) for case in phantoms]) > 0.85
    noise = ndimage.gaussian_filter(np.random.default_rng(0).random((200, 260)), 2)
    assert not ts.segment(ts.Scan(noise), adapted).found


def test_adapting_leaves_a_finder_that_finds_the_gland_as_it_is(model):
    own, built_in = (each.finder_for("frame").network for each in (model, ts.built_in_model()))
    np.testing.assert_array_equal(own.weights, built_in.weights)
