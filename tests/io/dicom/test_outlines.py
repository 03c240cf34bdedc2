import highdicom
import numpy as np
import pydicom
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pydicom.sr.codedict import codes

import napari_trusseg as ts
from napari_trusseg.exporting.dicom.identity import item
from napari_trusseg.io.masks import list_structures
from napari_trusseg.shapes.tracing import trace_keyholed

SHAPE, SPACING, ORIGIN = (10, 19, 21), (4, 0.5, 0.5), (-31.5, 20.25, 7)
SHARING_FIXTURES = settings(
    max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@pytest.fixture
def scan(series):
    return ts.read_scan(series("s", np.zeros(SHAPE, np.uint8), SPACING))


def square(level, first=3.5, last=12.5, kind="CLOSED_PLANAR"):
    """A contour round the pixels from `first` to `last`, at a `level` counted in slices."""
    corners = [(first, first), (first, last), (last, last), (last, first)]
    points = [np.add(ORIGIN, np.multiply((*xy, level), SPACING[::-1])) for xy in corners]
    return item(ContourGeometricType=kind, ContourData=np.ravel(points).tolist())


@pytest.fixture
def rtstruct(tmp_path):
    def write(*contours, frames=("1.2.3.9",)):
        dataset = item(
            SOPClassUID=pydicom.uid.RTStructureSetStorage,
            SOPInstanceUID="1.2.3.77",
            StructureSetROISequence=[
                item(ROINumber=n, ROIName=f"R{n}", ReferencedFrameOfReferenceUID=frame)
                for n, frame in enumerate(frames, 1)
            ],
            ROIContourSequence=[
                item(ReferencedROINumber=n + 1, ContourSequence=list(contours))
                for n in range(len(frames))
            ],
        )
        dataset.save_as(tmp_path / "rt.dcm", implicit_vr=True, enforce_file_format=True)
        return tmp_path / "rt.dcm"

    return write


def areas(path, scan):
    return ts.read_mask(path, scan=scan).sum(axis=(1, 2)).tolist()


@pytest.mark.parametrize(
    ("levels", "slices"),
    [
        ([2.5, 3.5, 4.5, 5.5], [3, 4, 5, 6]),
        ([2, 2.25, 2.5, 2.75, 3], [2, 3]),
        ([1.25, 2.5, 3.75, 5, 6.25], [1, 2, 3, 4, 5, 6]),
        ([1, 4, 7], [1, 2, 3, 4, 5, 6, 7]),
    ],
)
def test_contours_at_any_levels_leave_no_slice_out(scan, rtstruct, levels, slices):
    assert areas(rtstruct(*map(square, levels)), scan) == [81 * (n in slices) for n in range(10)]


@pytest.mark.parametrize(
    ("second", "kind", "area"),
    [
        ((3.5, 12.5), "CLOSED_PLANAR", 81),
        ((9.5, 14.5), "CLOSED_PLANAR", 81 + 25 - 9),
        ((5.5, 8.5), "CLOSED_PLANAR", 81 - 9),
        ((9.5, 14.5), "CLOSEDPLANAR_XOR", 81 + 25 - 18),
    ],
)
def test_contours_cancel_only_as_a_hole_or_by_xor(scan, rtstruct, second, kind, area):
    assert sum(areas(rtstruct(square(2, kind=kind), square(2, *second, kind)), scan)) == area


@pytest.mark.parametrize(
    ("other", "cause"),
    [(square(11), "1 of the outline's 2 planes"), (square(3, kind="OPEN_PLANAR"), "open contour")],
)
def test_no_contour_is_dropped_silently(scan, rtstruct, other, cause):
    with pytest.raises(ts.TrussegError, match=cause):
        ts.read_mask(rtstruct(square(2), other), scan=scan)


def test_each_structure_has_its_own_frame_of_reference(scan, rtstruct):
    path = rtstruct(square(2), frames=("1.2.3.9", "1.2.3.10"))
    assert ts.read_mask(path, "R1", scan).sum() == 81
    with pytest.raises(ts.TrussegError, match="another scan"):
        ts.read_mask(path, "R2", scan)


def test_contours_that_name_the_very_images_need_not_share_their_frame(scan, rtstruct):
    contour = square(2)
    named = item(ReferencedSOPInstanceUID=scan.header.planes[2].header.SOPInstanceUID)
    contour.ContourImageSequence = [named]
    assert areas(rtstruct(contour, frames=("1.2.3.10",)), scan)[2] == 81


def test_a_given_spacing_does_not_move_what_was_drawn_at_the_headers(scan, rtstruct, tmp_path):
    path = rtstruct(square(2), square(3))
    respaced = ts.read_scan(tmp_path / "s", (5, 0.8, 0.8))
    np.testing.assert_array_equal(ts.read_mask(path, scan=respaced), ts.read_mask(path, scan=scan))


@given(arrays(bool, (1, 9, 9)))
def test_keyholed_contours_enclose_just_the_mask_and_none_lies_in_another(mask):
    filled = [ts.Contour(ring).to_mask((9, 9)) for _, ring in trace_keyholed(mask)]
    np.testing.assert_array_equal(np.sum([np.zeros((9, 9)), *filled], axis=0), mask[0])


@pytest.mark.parametrize("kind", ["rtstruct", "seg"])
@SHARING_FIXTURES
@given(mask=arrays(bool, SHAPE, fill=st.booleans()).filter(np.any))
def test_any_mask_comes_back_from_its_export(scan, tmp_path, kind, mask):
    (path,) = ts.export(ts.segment(scan).with_mask(mask), tmp_path / "out", [kind], overwrite=True)
    np.testing.assert_array_equal(ts.read_mask(path, scan=scan), mask)


@pytest.mark.parametrize("kind", ["rtstruct", "seg"])
@pytest.mark.parametrize(
    ("order", "sides"),
    [((0, 1, 2), ts.Sides("left", "first")), ((2, 0, 1), ts.Sides("top", "last"))],
)
def test_an_export_on_a_derived_series_comes_back_onto_its_source(
    volume, tmp_path, kind, order, sides
):
    spacing = tuple(np.take(volume.scan.spacing, order))
    result = ts.segment(ts.Scan(volume.scan.pixels.transpose(order), spacing))
    _, path = ts.export(ts.Findings(result, ts.Details(sides=sides)), tmp_path, [kind])
    np.testing.assert_array_equal(ts.read_mask(path, scan=result.scan), result.mask)
    with pytest.raises(ts.TrussegError, match="derived from another scan"):
        ts.read_mask(path, scan=ts.Scan(result.scan.pixels[::-1], spacing))


def test_a_seg_states_the_step_that_the_positions_have(series, tmp_path):
    stale = {"SliceThickness": 1, "SpacingBetweenSlices": 1}
    scan = ts.read_scan(series("s", np.zeros(SHAPE, np.uint8), SPACING, **stale))
    (path,) = ts.export(ts.segment(scan).with_mask(np.ones(SHAPE)), tmp_path / "out", ["seg"])
    assert highdicom.seg.segread(path).get_volume().spacing == pytest.approx(SPACING)


def test_a_derived_series_keeps_the_sources_flags_and_its_doubt(dicom, volume, tmp_path):
    flags = {"BurnedInAnnotation": "YES", "LossyImageCompression": "01"}
    flags |= {"PatientIdentityRemoved": "YES", "DeidentificationMethod": "By hand"}
    source = dicom("a", volume.scan.pixels, PatientOrientation=["L", "P"], **flags)
    result = ts.segment(ts.read_scan(source, (1.4, 1, 1)))
    details = ts.Details(sides=ts.Sides(base="last"))
    folder, seg = ts.export(ts.Findings(result, details), tmp_path / "out", ["seg"])
    derived = pydicom.dcmread(folder / "0001.dcm")
    assert {keyword: derived.get(keyword) for keyword in flags} == flags
    assert pydicom.dcmread(seg).LossyImageCompression == "01"

    doubtful = ts.segment(ts.Scan(volume.scan.pixels, 1.2))
    details = ts.Details(sides=ts.Sides("right", "last"))
    folder, _ = ts.export(ts.Findings(doubtful, details), tmp_path / "doubtful", ["seg"])
    assert ts.read_scan(folder).doubts


def test_a_wide_gap_is_filled_and_told_unless_it_parts_two_pieces(scan, rtstruct):
    with pytest.warns(ts.TrussegWarning, match="3 slices after slice 4 have no contour"):
        assert areas(rtstruct(*map(square, [1, 2, 3, 7, 8])), scan) == [0, *[81] * 8, 0]
    aside = [square(level, 13.5, 17.5) for level in (7, 8)]
    pieces = rtstruct(*map(square, [1, 2, 3]), *aside)
    assert areas(pieces, scan) == [0, 81, 81, 81, 0, 0, 0, 16, 16, 0]


def test_contours_a_hair_apart_lie_in_one_plane(scan, rtstruct):
    assert sum(areas(rtstruct(square(2), square(2.01, 13.5, 17.5)), scan)) == 81 + 16


def test_a_contour_may_have_no_points_or_too_many_for_a_decimal_string(scan, rtstruct):
    long = square(2)
    long.ContourData = np.repeat(np.reshape(long.ContourData, (4, 3)), 1500, 0).ravel().tolist()
    path = rtstruct(long, item(ContourGeometricType="CLOSED_PLANAR", ContourData=None))
    dataset = pydicom.dcmread(path)
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    with pytest.warns(UserWarning, match="64 kByte"):
        dataset.save_as(path)
    assert sum(areas(path, scan)) == 81


@pytest.mark.parametrize(
    ("contours", "cause"), [([], "no contour"), ([square(2, kind="OPEN_PLANAR")], "an open")]
)
def test_an_empty_or_open_prostate_is_not_replaced_by_another(scan, rtstruct, contours, cause):
    dataset = pydicom.dcmread(path := rtstruct(square(2), frames=["1.2.3.9"] * 3))
    dataset.StructureSetROISequence[0].ROIName = "Prostate"
    dataset.ROIContourSequence[0].ContourSequence = contours
    dataset.ROIContourSequence[2].ContourSequence = [square(2, kind="OPEN_NONPLANAR")]
    dataset.save_as(path)
    assert list_structures(path) == {1: "Prostate", 2: "R2"}
    with pytest.raises(ts.TrussegError, match=f"Prostate has {cause}"):
        ts.read_mask(path, scan=scan)


def seg_on(folder, mask):
    """Write a SEG on the images of a series, as another program would."""
    sources = [plane.header for plane in ts.read_scan(folder).header.planes]
    for source in sources:
        source.update(item(PatientBirthDate="", PatientSex="", StudyDate="", StudyTime=""))
        source.update(item(AccessionNumber="", StudyID="", SliceThickness=4))
    segment = highdicom.seg.SegmentDescription(
        1, "Prostate", codes.SCT.Organ, codes.SCT.Prostate, "MANUAL"
    )
    made_by = ("1.2.3.5", 2, "1.2.3.6", 1, "maker", "model", "1", "1")
    seg = highdicom.seg.Segmentation(sources, mask, "BINARY", [segment], *made_by)
    seg.save_as(folder.with_name("seg.dcm"))
    return folder.with_name("seg.dcm")


@pytest.mark.parametrize("kind", ["rtstruct", "seg"])
@pytest.mark.parametrize(
    ("levels", "step", "drawn"),
    [
        ([0, 1, 2, 4, 5, 6], None, [0, 1, 1, 1, 1, 1, 0]),
        ([0, 1, 2, 2.5, 3, 4], None, [0, 0, 1, 1, 1, 1, 1, 1, 0]),
        ([0, 1, 2, 4, 5, 6], 5, [0, 1, 1, 1, 1, 0]),
    ],
)
def test_an_outline_on_uneven_images_loses_no_slice(series, rtstruct, kind, levels, step, drawn):
    mask = np.zeros((6, *SHAPE[1:]), np.uint8)
    mask[1:5, 4:13, 4:13] = 1
    folder = series("s", mask, SPACING, heights=np.multiply(levels, SPACING[0]))
    path = seg_on(folder, mask) if kind == "seg" else rtstruct(*map(square, levels[1:5]))
    assert areas(path, ts.read_scan(folder, step=step)) == [81 * each for each in drawn]


def test_a_multi_frame_volume_lies_at_its_position_and_its_exports_come_back(
    dicom, rtstruct, volume, tmp_path
):
    placed = {"ImagePositionPatient": list(ORIGIN), "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
    placed |= {"PixelSpacing": [0.5, 0.5], "SpacingBetweenSlices": 4}
    path = dicom("a", volume.scan.pixels, FrameOfReferenceUID="1.2.3.9", **placed)
    scan = ts.read_scan(path)
    mask = ts.read_mask(rtstruct(square(2), square(3)), scan=scan)
    assert mask[2:4, 4:13, 4:13].sum() == mask.sum() == 2 * 81

    result = ts.segment(scan).with_mask(mask)
    derived, *outlines = ts.export(result, tmp_path / "out", ["rtstruct", "seg"])
    assert derived.name.endswith("_images")
    for outline in outlines:
        np.testing.assert_array_equal(ts.read_mask(outline, scan=scan), mask)
