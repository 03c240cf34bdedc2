import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.reopening import reopen
from napari_trusseg.shapes.regions import boundary_points


@pytest.fixture(scope="module", params=["phantom", "volume"])
def case(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def taken(case):
    return ts.from_mask(case.scan, case.mask)


def miss_mm(result, pin):
    return np.linalg.norm((boundary_points(result.mask) - pin) * result.scan.spacing, axis=1).min()


def test_it_is_unchanged_until_edited_and_again_when_the_edits_go(case, taken):
    np.testing.assert_array_equal(taken.mask, case.mask)
    assert (taken.method, taken.status, taken.edits.are_made) == ("given", "ok", False)
    pinned = taken.refit(taken.outline.vertices[:1] + 4)
    np.testing.assert_array_equal(pinned.edited(ts.Edits()).mask, case.mask)


@given(share=st.floats(0, 1), mm=st.floats(-5, 5))
def test_a_pin_is_met_with_no_shell_and_nothing_far_from_it_moves(case, taken, share, mm):
    vertex = round(share * (len(taken.outline.vertices) - 1))
    spacing = np.array(case.scan.spacing)
    pin = taken.outline.vertices[vertex] + mm * taken.outline.normals[vertex] / spacing
    pinned = taken.refit([pin])
    assert miss_mm(pinned, pin) < spacing.max()
    assert ndimage.label(pinned.mask)[1] == ndimage.label(~pinned.mask)[1] == 1
    changed = np.argwhere(pinned.mask != case.mask)
    assert np.linalg.norm((changed - pin) * spacing, axis=1).max(initial=0) < 25


def test_a_pin_on_a_steppers_slice_moves_that_slices_outline():
    case = ts.simulate(1, (14, 96, 112), spacing=(5, 0.8, 0.8))
    index = np.flatnonzero(case.mask.any(axis=(1, 2)))[0]
    row = round(np.argwhere(case.mask[index])[:, 0].mean())
    column = np.flatnonzero(case.mask[index, row])[-1] + 6.5
    pinned = ts.from_mask(case.scan, case.mask).refit([(index, row, column)])
    assert np.flatnonzero(pinned.mask[index, row])[-1] == pytest.approx(column - 0.5, abs=1)


def test_an_end_tapers_it(volume):
    first = np.flatnonzero(volume.mask.any(axis=(1, 2)))[0]
    shortened = ts.from_mask(volume.scan, volume.mask).edited(ts.Edits(apex=int(first + 3)))
    areas = shortened.mask.sum(axis=(1, 2))
    assert np.flatnonzero(areas)[0] == first + 3
    assert areas[first + 3] < 0.7 * volume.mask[first + 3].sum()


def test_an_outline_that_the_image_does_not_bear_out_is_for_review(phantom):
    assert ts.from_mask(phantom.scan, np.roll(phantom.mask, -55, axis=0)).status == "review"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda mask: mask[1:], "array of 240 x 320"),
        (lambda mask: 0 * mask, "empty"),
        (lambda mask: np.pad(np.ones((4, 30)), [(0, 236), (145, 145)]), "few pixels across"),
        (lambda mask: mask + np.roll(mask, 30, axis=1).astype(int), "several values"),
    ],
)
def test_a_mask_that_is_no_gland_of_the_scan_is_refused(phantom, change, reason):
    with pytest.raises(ts.TrussegError, match=reason):
        ts.from_mask(phantom.scan, change(phantom.mask))


def test_a_cohort_starts_from_outlines_and_reopens_on_them(trusseg, dataset, phantoms, tmp_path):
    (dataset / "labels" / "phantom0105.nrrd").unlink()
    line = "segment dataset/images --outlines dataset/labels --out out"
    assert "No outline is named after this scan" in trusseg(line, status=1)
    with open("out/results.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["method"] for row in rows] == ["given"] * 5 + [""]
    assert [int(row["area_px"]) for row in rows[:5]] == [case.mask.sum() for case in phantoms[:5]]

    folder = Folder(tmp_path / "out")
    result = reopen(folder, folder.record("phantom0100"))[1].result
    pin = result.outline.vertices[:1] + 5
    expected = ts.from_mask(phantoms[0].scan, phantoms[0].mask).refit(pin)
    np.testing.assert_array_equal(result.refit(pin).mask, expected.mask)

    wider = ndimage.binary_dilation(phantoms[0].mask)
    ts.write_mask(dataset / "labels" / "phantom0100.nrrd", wider, phantoms[0].scan)
    assert "1 of 6 were redone, as the outline had changed" in trusseg(line, status=1)
    np.testing.assert_array_equal(ts.read_mask("out/phantom0100_mask.nrrd"), wider)
