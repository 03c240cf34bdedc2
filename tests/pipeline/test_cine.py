from itertools import pairwise

import numpy as np
import pytest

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
