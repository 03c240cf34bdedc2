import subprocess
import sys

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

import napari_trusseg as ts

LENGTHS = st.tuples(*[st.sampled_from([1.0, 1.0, 0.25, 0.8, 5.0])] * 3)
ORIGINS = st.tuples(*[st.sampled_from([0.0, -12.5, 40.0])] * 3)
ANGLES = st.tuples(*[st.sampled_from([0, 30, 90, 180])] * 3)
SHAPES = st.sampled_from([(18, 20), (1, 18, 20), (18, 1, 20), (5, 18, 20), (5, 1, 18, 20)])
TYPES = st.sampled_from([np.uint8, np.int16, np.float32])
many = settings(max_examples=150, deadline=None, derandomize=True)


def speckle(shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, 200, shape).astype(dtype)


def turned(angles):
    return Rotation.from_euler("xyz", angles, degrees=True).as_matrix()


def assert_same_scan(scan, other):
    np.testing.assert_array_equal(scan.pixels, other.pixels)
    assert scan.geometry == other.geometry
    assert scan.grid.size == other.grid.size
    np.testing.assert_allclose(scan.grid.matrix(), other.grid.matrix(), atol=1e-4)


@many
@given(SHAPES, TYPES, LENGTHS, ORIGINS, ANGLES, st.sampled_from([".mha", ".nrrd", ".nii"]))
def test_a_simpleitk_image_is_read_as_its_file_is_and_its_mask_lies_on_it(
    tmp_path_factory, shape, dtype, spacing, origin, angles, suffix
):
    image = sitk.GetImageFromArray(speckle(shape, dtype), isVector=False)
    image.SetSpacing((*spacing, 1)[: len(shape)])
    image.SetOrigin((*origin, 0)[: len(shape)])
    if len(shape) == 3:
        image.SetDirection(turned(angles).ravel().tolist())
    path = tmp_path_factory.getbasetemp() / f"object{suffix}"
    sitk.WriteImage(image, path)

    scan = ts.read_scan(image)
    assert_same_scan(scan, ts.read_scan(path))
    assert_same_scan(scan, ts.read_scan(sitk.ReadImage(path)))
    mask = ts.to_simpleitk(scan.pixels > 100, scan)
    np.testing.assert_array_equal(ts.read_mask(mask, scan=scan), scan.pixels > 100)
    if len(shape) < 4:  # SimpleITK refuses to compare images that lie on different grids
        assert not sitk.GetArrayFromImage(mask != (image > 100)).any()


@many
@given(
    SHAPES,
    LENGTHS,
    ORIGINS,
    ANGLES,
    st.none() | LENGTHS,
    st.tuples(st.booleans(), st.booleans()),
    st.sampled_from(["unknown", "mm", "meter", "micron"]),
    st.sampled_from([nibabel.Nifti1Image, nibabel.Nifti2Image]),
)
def test_a_nibabel_image_is_read_as_its_file_is_and_its_mask_as_a_written_one(
    tmp_path_factory, shape, spacing, origin, angles, zooms, codes, unit, image_type
):
    affine = nibabel.affines.from_matvec(turned(angles) * spacing, origin)
    image = image_type(speckle(shape).T, affine)
    image.set_sform(affine, int(codes[0]))
    image.set_qform(affine, int(codes[1]))
    image.header.set_xyzt_units(unit)
    if zooms:
        image.header.set_zooms((*zooms, 1)[: len(shape)])
    header = image.header.binaryblock
    scan = ts.read_scan(image)
    assert image.header.binaryblock == header

    path = tmp_path_factory.getbasetemp() / "object.nii"
    nibabel.save(image, path)
    assert_same_scan(scan, ts.read_scan(path))
    ts.write_mask(path, scan.pixels > 100, scan)
    assert_same_scan(ts.read_scan(ts.to_nibabel(scan.pixels > 100, scan)), ts.read_scan(path))


def test_a_path_and_both_kinds_of_image_give_one_result(volume, tmp_path):
    path = tmp_path / "scan.nii.gz"
    image = sitk.GetImageFromArray(volume.scan.pixels)
    image.SetSpacing((1.01, 1.01, 1.4))
    image.SetOrigin((4, -20, 7))
    sitk.WriteImage(image, path)
    expected = ts.segment(ts.Scan(volume.scan.pixels, (1.4, 1.01, 1.01)))
    for source in path, str(path), image, nibabel.load(path):
        result = ts.segment(source)
        assert result.measures.volume_ml == pytest.approx(expected.measures.volume_ml)
        assert result.status == "ok"
    mask = ts.to_nibabel(result.mask, result.scan)
    np.testing.assert_allclose(mask.affine, source.affine, atol=1e-6)
    np.testing.assert_array_equal(mask.get_fdata(), expected.mask.T)


def test_a_default_spacing_is_unknown_until_it_is_given():
    image = sitk.GetImageFromArray(speckle((5, 18, 20)))
    assert ts.read_scan(image).spacing is None
    assert ts.read_scan(image, spacing=1, step=2).spacing == (2, 1, 1)


@pytest.mark.parametrize("name", ["frame.jpg", "frame.tif"])
def test_a_print_resolution_that_simpleitk_took_for_a_spacing_is_in_doubt(name, tmp_path):
    Image.fromarray(speckle((32, 32))).save(tmp_path / name, dpi=(72, 72))
    image = sitk.ReadImage(tmp_path / name)
    assert "print resolution" in ts.read_scan(image).doubts[0]
    assert not ts.read_scan(image, spacing=0.2).doubts


def test_a_png_that_simpleitk_read_is_as_uncalibrated_as_its_file(tmp_path):
    Image.fromarray(speckle((32, 32))).save(tmp_path / "frame.png")
    scan = ts.read_scan(sitk.ReadImage(tmp_path / "frame.png"))
    assert scan.geometry == ts.read_scan(tmp_path / "frame.png").geometry


def test_dicom_that_simpleitk_read_is_in_doubt(dicom):
    path = dicom("frame.dcm", speckle((32, 32)), PixelSpacing=[0.3, 0.3])
    image = sitk.ReadImage(path)
    image.SetSpacing((0.3, 0.3, 1))
    assert "by its path" in ts.read_scan(image).doubts[0]


def test_a_nifti_header_that_contradicts_itself_is_in_doubt_through_simpleitk_too(tmp_path):
    image = nibabel.Nifti1Image(speckle((20, 18, 16)), np.diag([0.5, 0.5, 2, 1]))
    image.set_qform(np.diag([0.8, 0.8, 2, 1]), 1, update_affine=False)
    nibabel.save(image, tmp_path / "scan.nii")
    assert ts.read_scan(sitk.ReadImage(tmp_path / "scan.nii")).doubts


def test_the_time_and_the_units_of_a_nrrd_count_through_simpleitk_too(tmp_path):
    header = (
        "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 20 18 5\nspacings: 0.02 0.02 33\n"
        'kinds: domain domain time\nunits: "cm" "cm" "ms"\nencoding: raw\n\n'
    )
    (tmp_path / "loop.nrrd").write_bytes(header.encode() + speckle((5, 18, 20)).tobytes())
    scan = ts.read_scan(sitk.ReadImage(tmp_path / "loop.nrrd"))
    assert (scan.kind, scan.spacing) == ("cine", (0.2, 0.2))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (speckle((32, 32)), r"ts.Scan\(pixels, spacing\)"),
        (sitk.Image(), "no pixels"),
        (None, "not a NoneType"),
        (nibabel.MGHImage(speckle((32, 32, 5)), np.eye(4)), "from_image"),
        ("missing.nii", "No such file"),
    ],
)
def test_what_is_no_image_is_refused_with_what_to_do(source, message):
    with pytest.raises(ts.TrussegError, match=message):
        ts.segment(source)


def test_a_nibabel_image_whose_file_is_gone_is_refused(tmp_path):
    nibabel.save(nibabel.Nifti1Image(speckle((20, 18)), np.eye(4)), tmp_path / "scan.nii")
    image = nibabel.load(tmp_path / "scan.nii")
    (tmp_path / "scan.nii").unlink()
    with pytest.raises(ts.TrussegError, match="missing"):
        ts.read_scan(image)


@pytest.mark.parametrize(
    "image", [sitk.Image(32, 32, sitk.sitkUInt8), nibabel.Nifti1Image(speckle((32, 32)), None)]
)
def test_scan_refuses_an_image_whose_geometry_it_would_drop(image):
    with pytest.raises(ts.TrussegError, match=r"ts.read_scan\(image\)"):
        ts.Scan(image)


SEGMENTING_A_PICTURE = """
import sys
import napari_trusseg as ts
from napari_trusseg.cli import app

repr(ts.segment(ts.read_scan("frame.png")))
app(["segment", "frame.png", "--out", "out"], standalone_mode=False)
ts.read_mask("out/frame_mask.png")
print({"SimpleITK", "pydicom", "nibabel", "matplotlib", "sklearn", "trimesh"} & set(sys.modules))
"""


@pytest.mark.usefixtures("png")
def test_segmenting_a_picture_loads_no_library_for_other_files(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", SEGMENTING_A_PICTURE], cwd=tmp_path)
    assert printed.splitlines()[-1] == b"set()"
