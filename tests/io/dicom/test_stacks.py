import shutil

import numpy as np
import pydicom
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydicom.fileset import FileSet

import napari_trusseg as ts
from napari_trusseg.io.finding import find_sources

STACK = np.random.default_rng(0).integers(0, 256, (8, 18, 20), dtype=np.uint8)
SPACING = (5, 0.3, 0.2)
SHARING_FIXTURES = settings(
    max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def ramp(heights):
    """Slices whose grey value is four times their height."""
    return np.multiply.outer(np.multiply(heights, 4), np.ones((18, 20))).astype(np.uint8)


@SHARING_FIXTURES
@given(
    st.lists(st.sampled_from(["", "a", "b", "a/deep"]), min_size=8, max_size=8), st.integers(0, 3)
)
def test_a_series_is_one_volume_whatever_its_folders_and_copies(series, tmp_path, folders, copies):
    shutil.rmtree(tmp_path / "s", ignore_errors=True)
    root = series("s", STACK, SPACING)
    for number, (file, folder) in enumerate(zip(sorted(root.iterdir()), folders, strict=True)):
        (root / folder).mkdir(parents=True, exist_ok=True)
        if number < copies:
            shutil.copy(file, root / f"copy of {file.name}")
        file.rename(root / folder / file.name)
    scan = ts.read_scan(root)
    np.testing.assert_array_equal(scan.pixels, STACK)
    assert (scan.spacing, scan.doubts, len(scan.notes)) == (SPACING, (), copies > 0)


def test_slices_that_each_have_a_series_of_their_own_are_one_volume(series):
    folder = series("s", STACK, SPACING)
    for number, file in enumerate(folder.iterdir()):
        dataset = pydicom.dcmread(file)
        dataset.SeriesInstanceUID = f"1.2.3.{100 + number}"
        dataset.save_as(file)
    (source,) = find_sources(folder).sources
    assert len(source.files) == 8


def test_two_scans_under_one_anonymisers_uids_stay_apart(series, tmp_path):
    series("in/p1", STACK, SPACING)
    series("in/p2", ~STACK, SPACING)
    sources = find_sources(tmp_path / "in").sources
    assert [(source.name, len(source.files)) for source in sources] == [("p1", 8), ("p2", 8)]


def test_a_sagittal_view_in_a_series_is_a_scan_of_its_own(series, dicom):
    folder = series("s", STACK, SPACING)
    placed = {"ImagePositionPatient": [0, 0, 0], "ImageOrientationPatient": [0, 1, 0, 0, 0, -1]}
    dicom("s/sagittal", STACK[0], **placed)
    assert sorted(len(source.files) for source in find_sources(folder).sources) == [1, 8]


@pytest.mark.parametrize(
    ("heights", "step"),
    [([0, 5, 10, 20, 25], 5), ([0, 2.5, 5, 10, 15, 17.5], 2.5), ([0, 4.5, 10, 15.5, 20], 5)],
)
def test_missing_and_uneven_slices_are_interpolated_at_their_true_places(series, heights, step):
    scan = ts.read_scan(series("s", ramp(heights), SPACING, heights=heights))
    assert (scan.spacing[0], scan.doubts) == (step, ())
    np.testing.assert_allclose(scan.pixels, ramp(np.arange(0, heights[-1] + 1, step)), atol=1)
    assert "were interpolated" in scan.notes[0]


def test_a_wide_gap_is_named_and_for_review(series):
    heights = [0, 5, 20, 25]
    scan = ts.read_scan(series("s", ramp(heights), SPACING, heights=heights))
    assert "from 5 to 15 mm, with the widest after slice 2" in scan.doubts[0]


def test_a_volume_with_a_missing_slice_has_its_size_in_every_export(series, volume, tmp_path):
    kept = np.delete(np.arange(0, 60, 3), 9)
    folder = series("s", volume.scan.pixels[kept], (4.2, 1, 1), heights=1.4 * kept)
    result = ts.segment(ts.read_scan(folder, spacing=1))
    assert result.measures.volume_ml == pytest.approx(1.4e-3 * volume.mask.sum(), rel=0.06)
    _, *outlines = ts.export(result, tmp_path / "out", ["rtstruct", "seg"])
    for path in outlines:
        np.testing.assert_array_equal(ts.read_mask(path, scan=result.scan), result.mask)


def test_two_different_images_in_one_place_are_named(series):
    with pytest.raises(ts.TrussegError, match=r"in IM\d and IM\d, have one position"):
        ts.read_scan(series("s", STACK[:4], SPACING, heights=[0, 5, 5, 10]))


@pytest.mark.parametrize("spacing", [(1, 0.3, 0.3), (5, 1, 1)])
def test_a_converters_one_is_in_doubt_in_dicom_too(series, spacing):
    folder = series("s", STACK, spacing)
    assert ts.read_scan(folder).doubts
    assert not ts.read_scan(folder, spacing).doubts


@pytest.mark.parametrize(
    ("numbers", "named"), [([1, 2, 3, 6], "3 to 6"), ([1, 2, 2, 3], "2 to 2"), ([2, 4, 6, 8], None)]
)
def test_a_gap_in_the_numbers_of_stills_is_named(dicom, numbers, named):
    for index, number in enumerate(numbers):
        path = dicom(f"s/{index}", STACK[index], InstanceNumber=number, PixelSpacing=[0.3, 0.2])
    shutil.copy(path, path.with_name("copy"))
    scan = ts.read_scan(path.parent, step=5)
    np.testing.assert_array_equal(scan.pixels, STACK[:4])
    assert [named in doubt for doubt in scan.doubts] == [True] * bool(named)


def test_a_disc_and_a_zip_open_as_their_series(series, tmp_path):
    dated = {"StudyDate": "20200101", "StudyTime": "1200", "StudyID": "1"}
    disc = FileSet()
    for file in series("s", STACK, SPACING, **dated).iterdir():
        disc.add(file)
    disc.write(tmp_path / "disc")
    zipped = shutil.make_archive(tmp_path / "p1", "zip", tmp_path / "disc")
    for path in tmp_path / "disc" / "DICOMDIR", zipped:
        scan = ts.read_scan(path)
        np.testing.assert_array_equal(scan.pixels, STACK)
        assert scan.spacing == SPACING


def test_a_step_of_one_from_rounded_oblique_positions_is_in_doubt(series):
    heights = 0.99998 * np.arange(len(STACK))
    folder = series("s", STACK, SPACING, axes=(1, 0, 0, 0, 0.6, 0.8), heights=heights)
    assert "exactly 1 mm" in ts.read_scan(folder).doubts[0]


@pytest.mark.parametrize("numbers", [[0, 1, 2, 3], [0, 1, 2, 5]])
@pytest.mark.parametrize("told_by", ["ImagePositionPatient", "SliceLocation", "name"])
def test_a_gap_in_stills_with_no_orientation_is_named(dicom, told_by, numbers):
    for index, number in enumerate(numbers):
        mm = 5 * number + 0.01 * (index % 2)
        name, attributes = {
            "ImagePositionPatient": (index, {told_by: [1, 2, -mm], "InstanceNumber": index}),
            "SliceLocation": (index, {told_by: mm, "InstanceNumber": index}),
            "name": (f"p7_{number}", {"InstanceNumber": 1}),
        }[told_by]
        path = dicom(f"s/{name}", STACK[index], PixelSpacing=[0.3, 0.2], **attributes)
    doubts = ts.read_scan(path.parent, step=5).doubts
    assert ("a slice may be missing" in "".join(doubts)) == (numbers[-1] == 5)


@pytest.mark.parametrize(
    "keywords", [("StudyInstanceUID",), ("SeriesInstanceUID", "FrameOfReferenceUID")]
)
def test_a_patients_lone_images_in_one_folder_stack_whatever_their_uids(series, dicom, keywords):
    folder = series("s", STACK, SPACING)
    for number, file in enumerate(folder.iterdir()):
        dataset = pydicom.dcmread(file)
        dataset.update(dict.fromkeys(keywords, f"1.2.3.{100 + number}"))
        dataset.save_as(file)
    np.testing.assert_array_equal(ts.read_scan(folder).pixels, STACK)
    dicom("s/other", STACK[0], PatientID="another")
    assert sorted(len(each.files) for each in find_sources(folder, stack=True).sources) == [1, 8]
