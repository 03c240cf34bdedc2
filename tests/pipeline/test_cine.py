import csv
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice


def loop_of(volume):
    """A slow sweep through the middle of a gland, and back."""
    middle = int(volume.mask.sum(axis=(1, 2)).argmax())
    frames = middle + np.array([-4, -2, 0, 2, 4, 2, 0, -2, -4])
    return ts.Scan(volume.scan.pixels[frames], 1, kind="cine"), volume.mask[frames]


def test_each_frame_starts_from_the_one_before_and_no_volume_is_reported(volume):
    loop, truth = loop_of(volume)
    *frames, last = ts.steps(loop)
    for before, after in pairwise(frames):
        centres = before.result.outline.vertices.mean(0), after.result.initial.vertices.mean(0)
        np.testing.assert_allclose(*centres, atol=0.2)
    result = last.result
    assert min(map(dice, result.mask, truth)) > 0.92
    np.testing.assert_array_equal(result.outline.to_mask(truth.shape), result.mask)
    assert (result.measures.volume_ml, result.measures.volume_voxels) == (None, None)


def test_a_dropped_frame_is_reported_and_the_loop_recovers(volume):
    loop, truth = loop_of(volume)
    pixels = loop.pixels.copy()
    pixels[2] = 0
    result = ts.segment(ts.Scan(pixels, loop.spacing, "cine"))
    assert "1 of 9 frames are doubtful: 2." in result.message
    assert not result.mask[2].any()
    assert dice(result.mask[3], truth[3]) > 0.92


def test_a_loops_initial_outline_is_its_frames_poses(volume):
    loop, _ = loop_of(volume)
    result = ts.segment(loop)
    first = ts.segment(ts.Scan(loop.pixels[0], loop.spacing), probe=result.view.probe)
    np.testing.assert_allclose(result.initial.vertices[:64, 1:], first.initial.vertices)
    assert np.abs(result.initial.vertices - result.outline.vertices).max() > 0.5


def test_comparing_loops_says_what_is_wrong(volume):
    loop, truth = loop_of(volume)
    with pytest.raises(ts.TrussegError, match="one at a time"):
        ts.compare(truth, truth, loop.spacing)


@pytest.fixture(scope="module")
def swaying(phantom):
    """One frame that slides a pixel at a time, with fresh noise, and each frame's true mask."""
    rng = np.random.default_rng(0)
    noise = ndimage.gaussian_filter(rng.normal(size=(12, *phantom.mask.shape)), (0, 1, 1))
    pixels = np.array([np.roll(phantom.scan.pixels, n, axis=1) for n in range(12)])
    truth = np.array([np.roll(phantom.mask, n, axis=1) for n in range(12)])
    return ts.Scan(pixels * np.exp(noise / 2), phantom.scan.spacing, "cine"), truth


@pytest.fixture(scope="module")
def followed(swaying):
    return ts.segment(swaying[0])


def at_depths(*spacings, plane="transverse"):
    return [ts.simulate(1, (160, 200), "bottom", spacing=mm, plane=plane) for mm in spacings]


def test_outlines_are_steadier_than_those_of_single_frames_and_do_not_lag(swaying, followed):
    loop, truth = swaying
    alone = np.array([ts.segment(ts.Scan(pixels, loop.spacing)).mask for pixels in loop.pixels])

    def flicker(masks):
        still = [np.roll(mask, -n, axis=1) for n, mask in enumerate(masks)]
        return np.count_nonzero(np.diff(still, axis=0))

    assert flicker(followed.mask) < 0.6 * flicker(alone)
    assert dice(followed.mask, truth) > dice(alone, truth) - 0.003


def test_each_frame_has_its_measures_and_the_best_is_the_widest(volume, tmp_path):
    middle = int(volume.mask.sum(axis=(1, 2)).argmax())
    pixels = volume.scan.pixels[middle + np.array([-9, -6, 0, 0, 7])]
    pixels[2] = 0
    result = ts.segment(ts.Scan(pixels, 0.9, "cine"))
    assert [frame.found for frame in result.frames] == [True, True, False, True, True]
    assert result.best_frame == 3
    assert result.frames[1].measures.area_mm2 == pytest.approx(0.81 * result.mask[1].sum())
    width = 0.9 * volume.mask[middle].sum(axis=1).max()
    assert result.frames[3].measures.width_mm == pytest.approx(width, rel=0.06)

    ts.export(result, tmp_path, ["csv"], stem="p")
    rows = list(csv.DictReader((tmp_path / "p_frames.csv").read_text().splitlines()))
    assert (rows[2]["status"], rows[2]["area_mm2"]) == ("no gland", "")
    assert [row["best"] for row in rows] == ["no", "no", "no", "yes", "no"]
    assert float(rows[3]["width_mm"]) == pytest.approx(width, rel=0.06)


def test_a_blank_loop_has_no_best_frame():
    result = ts.segment(ts.Scan(np.zeros((3, 64, 64)), kind="cine"))
    assert (result.best_frame, [frame.found for frame in result.frames]) == (None, [False] * 3)


def test_a_frame_that_is_taken_out_is_the_loops_and_takes_edits(followed):
    frame = followed.frame(4)
    assert (frame.scan.kind, frame.scan.spacing) == ("frame", followed.scan.spacing)
    np.testing.assert_array_equal(frame.scan.pixels, followed.scan.pixels[4])
    np.testing.assert_array_equal(frame.mask, followed.mask[4])

    pin = frame.outline.vertices[16] + 8 * frame.outline.normals[16]
    mask = frame.refit([pin]).mask.copy()
    mask[0, 0] = True
    edited = frame.refit([pin]).with_mask(mask)
    assert distance_of(pin, edited) < 1
    np.testing.assert_array_equal(edited.mask, mask)
    np.testing.assert_array_equal(edited.edited(ts.Edits()).mask, frame.mask)


@pytest.mark.parametrize("number", [-1, 12, 1.5, None])
def test_a_frame_that_is_not_there_is_refused(followed, number):
    with pytest.raises(ts.TrussegError, match="0 to 11"):
        followed.frame(number)


def distance_of(point, result):
    return np.linalg.norm(result.outline.at(np.arange(0, 64, 0.05)) - point, axis=1).min()


def test_pins_move_with_the_tissue_and_those_of_two_frames_add_up(followed):
    outline = followed.frame(0).outline
    left, right = outline.vertices[[16, 48]] + 8 * outline.normals[[16, 48]]
    pinned = followed.refit([(2, *(left + (0, 2))), (9, *(right + (0, 9)))])
    for number in range(12):
        assert distance_of(left + (0, number), pinned.frame(number)) < 1.5
        assert distance_of(right + (0, number), pinned.frame(number)) < 1.5


def test_a_pin_does_not_carry_to_frames_that_show_something_else(volume):
    pixels = volume.scan.pixels[[30, 30, 30, 30, 21, 21]]
    result = ts.segment(ts.Scan(pixels, 1, "cine"))
    outline = result.frame(1).outline
    pinned = result.refit([(1, *(outline.vertices[16] + 4 * outline.normals[16]))])
    assert (pinned.mask != result.mask).any(axis=(1, 2)).tolist() == [True] * 4 + [False] * 2


def test_after_a_change_of_depth_no_frame_has_millimetres():
    deep, shallow = at_depths(0.6, 0.5)
    pixels = [deep.scan.pixels] * 3 + [0 * deep.scan.pixels] + [shallow.scan.pixels]
    *steps, last = ts.steps(ts.Scan(np.array(pixels), 0.6, "cine"))
    result = last.result
    assert "The depth changes at frame 4." in result.message
    assert dice(result.mask[4], shallow.mask) > 0.92
    for frame in (*result.frames, result.frame(0), *(step.result for step in steps)):
        assert (frame.measures.area_mm2, frame.measures.height_mm) == (None, None)


def test_a_change_of_plane_is_noticed_and_each_frame_has_its_own():
    views = at_depths(0.6) * 3 + at_depths(0.6, plane="sagittal") * 2
    result = ts.segment(ts.Scan(np.array([view.scan.pixels for view in views]), 0.6, "cine"))
    assert [frame.plane for frame in result.frames] == ["transverse"] * 3 + ["sagittal"] * 2
    assert result.status == "review"
    assert "The plane changes at frame 3." in result.message


def test_a_loop_keeps_little_beside_its_mask(phantom):
    loop = ts.Scan(np.array([phantom.scan.pixels] * 30), phantom.scan.spacing, "cine")
    tracemalloc.start()
    result = ts.segment(loop)
    kept, _ = tracemalloc.get_traced_memory()  # which does not count the mask's own pages
    tracemalloc.stop()
    assert result.found
    assert kept < loop.pixels.nbytes / 2
