import gc
import weakref

import numpy as np
import pytest
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice
from napari_trusseg.pipeline import following


@pytest.fixture(scope="module")
def depths():
    return [ts.simulate(1, (160, 200), "bottom", spacing=mm).scan for mm in (0.6, 0.5)]


def areas_of(tracker, frames):
    return [tracker.update(frame).measures.area_mm2 for frame in frames]


@pytest.mark.parametrize("method", ["learned", "mrf"])
def test_it_follows_a_gland_and_finds_it_again_after_a_gap(phantom, method):
    tracker = ts.Tracker(spacing=phantom.scan.spacing, method=method)
    for shift in (0, 2, 4, None, 20, 22):
        if shift is None:
            assert not tracker.update(0 * phantom.scan.pixels).found
            continue
        result = tracker.update(np.roll(phantom.scan.pixels, shift, axis=1))
        assert dice(result.mask, np.roll(phantom.mask, shift, axis=1)) > 0.9


def test_a_gland_that_leaves_the_view_is_not_followed_on(volume):
    tracker = ts.Tracker(spacing=1)
    results = [tracker.update(pixels) for pixels in volume.scan.pixels[30:]]
    assert results[0].status == "ok"
    is_empty = ~volume.mask[30:].any(axis=(1, 2))
    assert {results[number].status for number in np.flatnonzero(is_empty)} == {"review"}


def test_the_finder_rests_while_the_picture_stays(phantom, monkeypatch):
    looks = []
    locate = following.locate
    monkeypatch.setattr(following, "locate", lambda *given: looks.append(1) or locate(*given))
    areas_of(ts.Tracker(), [phantom.scan.pixels] * 8)
    assert len(looks) == 1


def test_it_keeps_no_old_frame_and_no_result_shares_the_callers_buffer(phantom):
    tracker = ts.Tracker()
    buffer = phantom.scan.pixels.copy()
    results = [tracker.update(buffer) for _ in range(5)]
    buffer[:] = 0
    assert results[2].scan.pixels.any()
    old = [weakref.ref(result.scan) for result in results[1:-1]]
    del results
    gc.collect()
    assert [scan() for scan in old] == [None] * 3


def test_a_change_of_depth_takes_the_millimetres_until_it_is_undone_or_calibrated(depths):
    deep, shallow = (scan.pixels for scan in depths)
    tracker = ts.Tracker(spacing=0.6)
    first, *changed, back, again = areas_of(tracker, [deep, shallow, shallow, deep, shallow])
    assert (*changed, again) == (None, None, None)
    assert back == pytest.approx(first, rel=0.03)
    assert "has changed" in tracker.update(shallow).message
    tracker.calibrate(0.5)
    assert areas_of(tracker, [shallow]) == [pytest.approx(first, rel=0.06)]


def test_a_slow_zoom_is_noticed_too(depths):
    pixels = depths[0].pixels
    centre = np.divide(pixels.shape, 2)
    zooms = 1.01 ** np.arange(12)
    frames = [ndimage.affine_transform(pixels, np.eye(2) / z, centre * (1 - 1 / z)) for z in zooms]
    assert areas_of(ts.Tracker(spacing=0.6), frames)[-1] is None


def test_frames_that_state_their_new_spacing_keep_their_millimetres(depths):
    before, after = areas_of(ts.Tracker(), depths)
    assert after == pytest.approx(before, rel=0.06)
    assert areas_of(ts.Tracker(spacing=0.6), depths)[1] is None


def test_rounding_in_a_stated_spacing_is_no_new_calibration(depths):
    stale = ts.Scan(depths[1].pixels, 0.60001)
    assert areas_of(ts.Tracker(), [depths[0], stale])[1] is None


def test_frames_of_another_size_have_no_millimetres(depths):
    pixels = depths[0].pixels
    assert areas_of(ts.Tracker(spacing=0.6), [pixels, pixels[::2, ::2]])[1] is None


def test_what_it_cannot_follow_is_refused():
    with pytest.raises(ts.TrussegError, match="one frame at a time"):
        ts.Tracker().update(np.zeros((20, 64, 64)))
    with pytest.raises(ts.TrussegError, match="texture"):
        ts.Tracker(method="texture")
