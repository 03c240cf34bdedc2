import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice
from napari_trusseg.shapes.regions import box_of


@pytest.fixture(scope="module")
def linear():
    frames = (ts.simulate(seed, (192, 256), "bottom", plane="sagittal") for seed in range(12))
    return [frame for frame in frames if frame.probe.is_linear][:5]


def test_a_linear_view_is_found_sagittal_with_a_length_and_a_height(linear):
    for case in linear:
        result = ts.segment(case.scan)
        probe, measures = result.view.probe, result.measures
        assert (result.plane, probe.is_linear, probe.side) == ("sagittal", True, "bottom")
        assert dice(result.mask, case.mask) > 0.9
        height, length = (side.stop - side.start for side in box_of(result.mask))
        expected = np.multiply([height, length], case.scan.spacing)
        np.testing.assert_allclose([measures.height_mm, measures.length_mm], expected, rtol=0.1)
        assert (measures.width_mm, measures.volume_ml) == (None, None)


def test_the_users_plane_beats_the_finders(phantom):
    result = ts.segment(phantom.scan, plane="sagittal")
    assert (result.plane, sorted(result.calipers)) == ("sagittal", ["height", "length"])
    assert "sagittal" in str(result)


def test_the_papers_methods_say_that_they_are_for_transverse_views(linear, volume):
    with pytest.raises(ts.TrussegError, match="mrf is a method for transverse views"):
        ts.segment(linear[0].scan, method="mrf")
    with pytest.raises(ts.TrussegError, match="mrf is a method for transverse views"):
        ts.train(linear, ts.PUBLISHED)
    with pytest.raises(ts.TrussegError, match="transverse slices"):
        ts.segment(volume.scan, plane="sagittal")


def test_training_on_sagittal_frames_learns_the_users_convention(linear, widened):
    *first, last = map(widened, linear)
    model = ts.train(first, ts.Settings().changed({"training_steps": 120}))
    assert list(model.methods_for("frame")) == ["learned"]
    before, after = (dice(ts.segment(last.scan, each).mask, last.mask) for each in (None, model))
    assert after > before + 0.02


def test_margins_on_a_sagittal_frame_go_to_the_base_and_the_apex(linear):
    result = ts.segment(linear[0].scan)
    details = ts.Details(margins=ts.Margins(left=9, base=4), sides=ts.Sides(base="first"))
    before, after = box_of(result.mask)[1], box_of(ts.Findings(result, details).expanded)[1]
    grown = np.array([before.start - after.start, after.stop - before.stop])
    np.testing.assert_allclose(grown * result.scan.spacing[1], [4, 0], atol=0.5)


def test_a_folder_remembers_the_plane_that_it_was_told(tmp_path, phantoms, trusseg):
    ts.write_cases(tmp_path / "site", phantoms[:1])
    trusseg("segment site/images --out masks --plane sagittal")
    (row,) = ts.segment_folder("site/images", "masks", formats=("mask", "png"))
    assert (row["plane"], row["width_mm"]) == ("sagittal", None)
    assert row["length_mm"] > 20
