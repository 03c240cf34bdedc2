import shutil
import subprocess
from dataclasses import replace

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

import napari_trusseg as ts
from napari_trusseg.exporting.dicom.identity import item
from napari_trusseg.measure.agreement import dice

SIDES = ts.Details(sides=ts.Sides("right", "last"))
TILTED = (0.96, 0.28, 0, -0.28, 0.96, 0)


def program(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace")
    return done.stdout + done.stderr


def errors_in(path):
    return [line for line in program("dciodvfy", path).splitlines() if line.startswith("Error")]


@pytest.fixture
def findings(series, volume):
    """A tilted series, a gland with a hole and a speck, a margin and a urethra."""
    result = ts.segment(
        ts.read_scan(series("scan", volume.scan.pixels, volume.scan.spacing, TILTED))
    )
    mask, urethra = result.mask.copy(), np.zeros_like(result.mask)
    k, i, j = np.argwhere(mask).mean(axis=0).astype(int)
    urethra[k - 5 : k + 5, i : i + 3, j : j + 4] = mask[k, 2, 2] = True
    details = ts.Details(margins=ts.Margins(left=3, anterior=2))
    return ts.Findings(result.with_mask(mask & ~urethra), details, {"Uréthra": urethra})


@pytest.mark.parametrize("kind", ["rtstruct", "seg"])
def test_every_structure_comes_back_exactly_under_the_sources_identity(findings, tmp_path, kind):
    (path,) = ts.export(findings, tmp_path / "out", [kind])
    scan = findings.result.scan
    for name, mask in findings.structures.items():
        np.testing.assert_array_equal(ts.read_mask(path, name, scan), mask)
    np.testing.assert_array_equal(ts.read_mask(path, scan=scan), findings.result.mask)
    dataset = pydicom.dcmread(path)
    assert (dataset.PatientName, dataset.StudyInstanceUID) == ("Secret^Pätient", "1.2.3.1")
    named = {e.value for e in dataset.iterall() if e.keyword == "ReferencedSOPInstanceUID"}
    assert named - {"1.2.3.1"} == {plane.header.SOPInstanceUID for plane in scan.header.planes}
    assert errors_in(path) == []


def test_contours_have_three_points_short_numbers_and_lie_on_their_images(findings, tmp_path):
    (path,) = ts.export(findings, tmp_path / "out", ["rtstruct"])
    planes = findings.result.scan.header.planes
    heights = {plane.header.SOPInstanceUID: plane.place[0, 2] for plane in planes}
    for roi in pydicom.dcmread(path).ROIContourSequence:
        for contour in roi.ContourSequence:
            assert len(contour.ContourData) == 3 * contour.NumberOfContourPoints >= 9
            assert max(len(str(value)) for value in contour.ContourData) <= 16
            height = heights[contour.ContourImageSequence[0].ReferencedSOPInstanceUID]
            np.testing.assert_allclose(contour.ContourData[2::3], height, atol=1e-3)


def test_a_40_ml_sphere_comes_back_from_its_polygons_and_from_plastimatch(series, tmp_path):
    spacing, radius = (0.8, 0.8, 0.7), (40_000 * 3 / 4 / np.pi) ** (1 / 3)
    offsets = (np.moveaxis(np.indices((64, 80, 96)), 0, -1) - (31.2, 35.4, 52.7)) * spacing
    sphere = np.linalg.norm(offsets, axis=-1) < radius
    folder = series("scan", np.zeros(sphere.shape, np.uint8), spacing)
    result = ts.segment(ts.read_scan(folder)).with_mask(sphere)
    mask, structures = ts.export(result, tmp_path / "out", ["mask", "rtstruct"])

    (roi,) = pydicom.dcmread(structures).ROIContourSequence
    rings = [np.reshape(contour.ContourData, (-1, 3))[:, :2] for contour in roi.ContourSequence]
    area = sum(abs(ts.Contour(ring.astype(float)).signed_area) for ring in rings)
    assert area * spacing[0] == pytest.approx(40_000, rel=0.003)

    program(
        "plastimatch",
        "convert",
        "--input",
        structures,
        "--fixed",
        mask,
        "--output-prefix",
        tmp_path / "back",
    )
    back = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "back" / "Prostate.mha")) > 0
    assert back.sum() * np.prod(spacing) == pytest.approx(40_000, rel=0.003)
    assert dice(back, sphere) > 0.999


@pytest.mark.parametrize("kind", ["rtstruct", "seg"])
def test_a_derived_series_is_axial_whichever_way_the_scan_lies(volume, tmp_path, kind):
    pixels, spacing = volume.scan.pixels, volume.scan.spacing
    turned = ts.segment(ts.Scan(pixels[::-1, ::-1].transpose(2, 1, 0), spacing[::-1]))
    with pytest.raises(ts.TrussegError, match="--patient-left"):
        ts.export(turned, tmp_path, [kind])
    turned = ts.segment(ts.Scan(pixels[::-1].transpose(0, 2, 1), spacing))
    details = ts.Details(sides=ts.Sides("bottom", "first"))
    folder, path = ts.export(ts.Findings(turned, details), tmp_path, [kind])

    derived = ts.read_scan(folder)
    np.testing.assert_array_equal(derived.pixels[volume.mask], pixels[volume.mask])
    assert np.mean(derived.pixels == pixels) > 0.99
    assert (derived.spacing, derived.doubts) == (spacing, ())
    np.testing.assert_array_equal(
        ts.read_mask(path, scan=derived), turned.mask.transpose(0, 2, 1)[::-1]
    )
    assert derived.header.planes[0].header.ImageType[0] == "DERIVED"
    assert errors_in(path) == errors_in(folder / "0001.dcm") == []


def test_a_spacing_that_overrules_the_source_gets_a_derived_series(findings, tmp_path):
    result = ts.segment(ts.read_scan(tmp_path / "scan", step=1.5))
    folder, _ = ts.export(ts.Findings(result, SIDES), tmp_path / "out", ["rtstruct"])
    assert ts.read_scan(folder).spacing == (1.5, 1, 1)
    assert pydicom.dcmread(folder / "0001.dcm").PatientID == "SECRET-17"


@pytest.mark.parametrize("kind", ["rtstruct", "seg"])
def test_an_enhanced_volume_in_the_patient_is_referred_to_by_frame(dicom, volume, tmp_path, kind):
    places = (item(ImagePositionPatient=[0, 0, round(-1.4 * n, 1)]) for n in range(60))
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=[1, 1], SliceThickness=1.4)],
        PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
    )
    source = dicom(
        "a.dcm",
        volume.scan.pixels,
        SOPClassUID=pydicom.uid.EnhancedUSVolumeStorage,
        FrameOfReferenceUID="1.2.3.9",
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=[item(PlanePositionSequence=[at]) for at in places],
    )
    result = ts.segment(ts.read_scan(source))
    (path,) = ts.export(result, tmp_path / "out", [kind])
    np.testing.assert_array_equal(ts.read_mask(path, scan=result.scan), result.mask)
    assert errors_in(path) == []


@pytest.mark.parametrize("kind", ["1.2.840.10008.5.1.4.1.1.6.1", "1.2.840.10008.5.1.4.1.1.6"])
def test_a_plain_frame_gets_a_seg_on_its_own_image(dicom, phantom, tmp_path, kind):
    scan = ts.read_scan(dicom("a.dcm", phantom.scan.pixels, SOPClassUID=kind))
    (path,) = ts.export(result := ts.segment(scan), tmp_path / "out", ["seg"])
    np.testing.assert_array_equal(ts.read_mask(path, scan=scan), result.mask)
    assert errors_in(path) == []


@pytest.mark.parametrize("kind", ["rtstruct", "seg"])
def test_a_calibrated_picture_gets_one_derived_image(phantom, tmp_path, kind):
    result = ts.segment(phantom.scan)
    folder, path = ts.export(ts.Findings(result, SIDES), tmp_path, [kind])
    np.testing.assert_array_equal(ts.read_mask(path, scan=ts.read_scan(folder)), result.mask)


PLACED = {
    "FrameOfReferenceUID": "1.2.3.9",
    "ImagePositionPatient": [1, 2, 3],
    "ImageOrientationPatient": list(TILTED),
    "PixelSpacing": [0.3, 0.3],
}


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("lacking", [None, *PLACED])
def test_others_read_the_seg_of_a_frame_or_a_loop_with_any_part_of_a_place(
    dicom, phantom, tmp_path, count, lacking
):
    attributes = {keyword: value for keyword, value in PLACED.items() if keyword != lacking}
    pixels = np.stack([phantom.scan.pixels] * count).squeeze()
    if count > 1:
        attributes |= {"FrameTime": 30, "SOPClassUID": pydicom.uid.UltrasoundMultiFrameImageStorage}
    result = ts.segment(dicom("scan.dcm", pixels, **attributes))
    (path,) = ts.export(result, tmp_path / "out", ["seg"])
    np.testing.assert_array_equal(highdicom.seg.segread(path).pixel_array, result.mask)
    np.testing.assert_array_equal(ts.read_mask(path, scan=result.scan), result.mask)
    assert errors_in(path) == []


def test_an_unclear_structure_and_another_scans_are_refused(findings, series, volume, tmp_path):
    (path,) = ts.export(replace(findings, details=ts.Details()), tmp_path / "out", ["rtstruct"])
    dataset = pydicom.dcmread(path)
    dataset.StructureSetROISequence[0].ROIName = "CTV"
    dataset.save_as(path)
    with pytest.raises(ts.TrussegError, match=r"1 \(CTV\), 2 \(Uréthra\)"):
        ts.read_mask(path, scan=findings.result.scan)
    other = series("other", volume.scan.pixels, (1, 1, 1), FrameOfReferenceUID="1.2.3.10")
    with pytest.raises(ts.TrussegError, match="another scan"):
        ts.read_mask(path, "ctv", ts.read_scan(other))


@pytest.mark.parametrize("kind", ["rtstruct", "seg", "stl"])
def test_a_dataset_pairs_a_series_with_its_outline(findings, tmp_path, kind):
    (images := tmp_path / "set" / "images").mkdir(parents=True)
    (labels := tmp_path / "set" / "labels").mkdir()
    (tmp_path / "scan").rename(images / "p1")
    path = ts.export(findings, tmp_path / "out", [kind])[-1]
    path.rename(labels / f"p1{path.suffix}")
    (case,) = ts.read_cases(tmp_path / "set")
    np.testing.assert_array_equal(case.mask, findings.result.mask)


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_a_seg_is_written_for_anonymised_slices_whose_axes_were_rounded(series, tmp_path):
    odd = {"PatientBirthDate": "19450000", "PatientSex": "U", "StudyDate": "2020-01-02"}
    folder = series("s", np.zeros((3, 16, 16), np.uint8), (5, 2, 2), **odd)
    dataset = pydicom.dcmread(folder / "IM1")
    dataset.ImageOrientationPatient = [1, 1e-6, 0, -1e-6, 1, 0]
    dataset.save_as(folder / "IM1")
    scan, mask = ts.read_scan(folder), np.ones((3, 16, 16), bool)
    (path,) = ts.export(ts.segment(scan).with_mask(mask), tmp_path / "out", ["seg"])
    np.testing.assert_array_equal(ts.read_mask(path, scan=scan), mask)
    assert {keyword: pydicom.dcmread(path).get(keyword) for keyword in odd} == odd


@pytest.fixture
def frames(volume):
    """Four frames of an odd size, so that a SEG's do not end on whole bytes. The second is dark."""
    pixels = volume.scan.pixels[26:34:2, 1:, 1:].copy()
    pixels[1] = 0
    return pixels


@pytest.fixture(params=["one file", "a file each"])
def loop(request, dicom, frames):
    if request.param == "one file":
        multi_frame = pydicom.uid.UltrasoundMultiFrameImageStorage
        return ts.read_scan(dicom("loop.dcm", frames, FrameTime=30, SOPClassUID=multi_frame), 1)
    paths = [dicom(f"loop/{n}.dcm", frame, InstanceNumber=n) for n, frame in enumerate(frames)]
    return ts.read_scan(paths[0].parent, 1)


def test_a_loops_seg_names_its_frames_and_reads_back(loop, tmp_path):
    result = ts.segment(loop)
    urethra = np.zeros_like(result.mask)
    urethra[2:, 40:44, 40:43] = True
    (path,) = ts.export(ts.Findings(result, others={"Urethra": urethra}), tmp_path / "out", ["seg"])
    assert pydicom.dcmread(path).NumberOfFrames == 5
    np.testing.assert_array_equal(ts.read_mask(path, scan=loop, label="Prostate"), result.mask)
    np.testing.assert_array_equal(ts.read_mask(path, scan=loop, label="Urethra"), urethra)
    assert errors_in(path) == []


def test_a_frame_that_is_taken_out_of_a_loop_has_a_seg_on_that_frame(loop, tmp_path):
    result = ts.segment(loop)
    (path,) = ts.export(result.frame(2), tmp_path / "out", ["seg"])
    mask = ts.read_mask(path, scan=loop)
    assert mask.any(axis=(1, 2)).tolist() == [False, False, True, False]
    np.testing.assert_array_equal(mask[2], result.mask[2])
    assert errors_in(path) == []


def test_a_loop_that_is_not_dicom_gets_images_for_its_seg_to_name(frames, tmp_path):
    result = ts.segment(ts.Scan(frames, 0.9, "cine"))
    images, path = ts.export(result, tmp_path, ["seg"])
    derived = ts.read_scan(images)
    assert (derived.kind, derived.spacing) == ("cine", (0.9, 0.9))
    np.testing.assert_array_equal(ts.read_mask(path, scan=derived), result.mask)
    assert errors_in(path) + errors_in(images / "0001.dcm") == []
    with pytest.raises(ts.TrussegError, match="cine loop"):
        ts.export(result, tmp_path, ["rtstruct"])
