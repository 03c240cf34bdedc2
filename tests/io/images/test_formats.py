"""Geometry through each format. Another library writes each file than reads it."""

import gzip

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import napari_trusseg as ts

STACK = np.random.default_rng(0).integers(0, 256, (5, 18, 20), dtype=np.uint8)
MM = st.floats(0.1, 6).filter(lambda mm: abs(mm - 1) > 0.01).map(lambda mm: round(mm, 3))
SPACINGS = st.tuples(MM, MM, MM)
ORIGINS = st.tuples(*[st.floats(-200, 200, width=16)] * 3)
TURNS = st.tuples(*[st.floats(-3, 3, width=16)] * 3).map(
    lambda vector: Rotation.from_rotvec(vector).as_matrix()
)
HEADED = ["a.nii", "a.nii.gz", "a.nrrd", "a.mha"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("formats")


def itk_image(pixels, spacing, origin=(0, 0, 0), axes=None):
    image = sitk.GetImageFromArray(pixels)
    image.SetSpacing(spacing[::-1])
    image.SetOrigin(origin)
    image.SetDirection((np.eye(3) if axes is None else axes).ravel())
    return image


def write_nrrd(path, pixels, fields):
    sizes = " ".join(map(str, pixels.shape[::-1]))
    head = f"NRRD0004\ntype: uint8\ndimension: {pixels.ndim}\nsizes: {sizes}\nencoding: raw\n"
    path.write_bytes(f"{head}{fields}\n\n".encode() + pixels.tobytes())
    return path


def write_meta(path, pixels, fields):
    sizes = " ".join(map(str, pixels.shape[::-1]))
    head = f"ObjectType = Image\nNDims = {pixels.ndim}\nBinaryData = True\nDimSize = {sizes}\n"
    tail = "ElementType = MET_UCHAR\nElementDataFile = LOCAL\n"
    path.write_bytes(f"{head}{fields}\n{tail}".encode() + pixels.tobytes())
    return path


@pytest.mark.parametrize("name", [*HEADED, "a.nhdr", "a.mhd"])
@given(SPACINGS, ORIGINS, TURNS, st.sampled_from([1, -1]))
def test_a_voxel_lies_where_itk_put_it_and_its_mask_too(
    folder, name, spacing, origin, turn, mirror
):
    image = itk_image(STACK, spacing, origin, turn * [1, mirror, 1])
    sitk.WriteImage(image, folder / name)
    scan = ts.read_scan(folder / name)
    np.testing.assert_array_equal(scan.pixels, STACK)
    assert (scan.spacing, scan.doubts) == (pytest.approx(spacing, rel=1e-5), ())
    corner = image.TransformIndexToPhysicalPoint((19, 17, 4))
    np.testing.assert_allclose(scan.affine @ [4, 17, 19, 1], corner, atol=1e-3)

    written = folder / f"mask{name if name in HEADED else '.nrrd'}"
    ts.write_mask(written, STACK > 99, scan)
    back = sitk.ReadImage(written).TransformIndexToPhysicalPoint((19, 17, 4))
    np.testing.assert_allclose(back, corner, atol=1e-3)
    np.testing.assert_array_equal(ts.read_mask(written, scan=scan), STACK > 99)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@given(SPACINGS, ORIGINS, TURNS)
def test_the_sform_places_a_nifti_whatever_its_pixdim(folder, kind, spacing, origin, turn):
    affine = nibabel.affines.from_matvec(turn * spacing[::-1], origin)
    image = kind(STACK.T, affine)
    image.header["pixdim"][1:4] = 1
    (folder / "s.nii.gz").write_bytes(gzip.compress(image.to_bytes()))
    scan = ts.read_scan(folder / "s.nii.gz")
    np.testing.assert_array_equal(scan.pixels, STACK)
    in_ras = scan.affine @ [4, 17, 19, 1] * [-1, -1, 1]
    np.testing.assert_allclose(in_ras, (affine @ [19, 17, 4, 1])[:3], atol=1e-3)
    assert scan.doubts == ()


def test_a_nifti_that_contradicts_itself_is_in_doubt(tmp_path):
    scaled = nibabel.Nifti1Image(STACK.T, np.diag([0.5, 0.5, 2, 1]))
    scaled.set_qform(np.diag([0.5, 0.5, 3, 1]), 1, update_affine=False)
    zoomed = nibabel.Nifti1Image(STACK.T, np.eye(4))
    zoomed.header.set_zooms((0.5, 0.5, 2))
    for image in scaled, zoomed:
        (tmp_path / "a.nii").write_bytes(image.to_bytes())
        scan = ts.read_scan(tmp_path / "a.nii")
        assert scan.spacing == (2, 0.5, 0.5)
        assert "different spacings" in scan.doubts[0]


@pytest.mark.parametrize("space", ["left-posterior-superior", "RAS", "left-anterior-superior"])
def test_a_nrrd_in_any_space_lies_where_itk_reads_it(tmp_path, space):
    fields = {
        "space": space,
        "space directions": np.diag([0.5, -0.6, 2]),
        "space origin": [1, 2, 3],
    }
    nrrd.write(str(path := tmp_path / "a.nrrd"), STACK, fields, index_order="C")
    expected = sitk.ReadImage(path).TransformIndexToPhysicalPoint((19, 17, 4))
    np.testing.assert_allclose(ts.read_scan(path).affine @ [4, 17, 19, 1], expected)


@pytest.mark.parametrize("name", HEADED)
@given(st.tuples(*[st.sampled_from([1.0, 0.5, 5.0])] * 3), st.sampled_from(["volume", "cine"]))
def test_our_own_files_keep_a_confirmed_spacing_and_a_loop(folder, name, spacing, kind):
    scan = ts.Scan(STACK, spacing if kind == "volume" else spacing[1:], kind)
    ts.write_mask(folder / name, STACK, scan)
    again = ts.read_scan(folder / name)
    assert (again.kind, again.spacing, again.doubts) == (kind, scan.spacing, ())


@pytest.mark.parametrize("name", HEADED)
@pytest.mark.parametrize("spacing", [None, 0.5, (0.5, 0.4)])
def test_our_own_files_do_not_make_a_doubtful_spacing_sure(tmp_path, name, spacing):
    scan = ts.Scan(STACK, spacing)
    ts.write_mask(tmp_path / name, STACK, scan)
    again = ts.read_scan(tmp_path / name)
    assert (again.spacing, bool(again.doubts)) == (scan.spacing, bool(scan.doubts))
    assert again.geometry.pixel_size == scan.geometry.pixel_size


def test_a_one_that_another_program_put_in_our_file_is_in_doubt(tmp_path):
    ts.write_mask(path := tmp_path / "a.nrrd", STACK, ts.Scan(STACK, (2, 0.5, 0.5)))
    image = sitk.ReadImage(path)
    image.SetSpacing((0.5, 0.5, 1))
    sitk.WriteImage(image, path)
    assert b"trusseg" in path.read_bytes()
    assert "exactly 1 mm" in ts.read_scan(path).doubts[0]


def timed_nifti(path):
    image = nibabel.Nifti1Image(STACK.T[:, :, None], np.diag([0.5, 0.4, 1, 1]))
    nibabel.save(image, path := path / "a.nii")
    return path


def imagej_loop(path):
    described = {"axes": "TYX", "unit": "mm"}
    tifffile.imwrite(path / "a.tif", STACK, imagej=True, resolution=(2, 2.5), metadata=described)
    return path / "a.tif"


LPS = "space: left-posterior-superior\n"
LOOPS = {
    "nifti": timed_nifti,
    "imagej": imagej_loop,
    "nrrd time": lambda p: write_nrrd(
        p / "a.nrrd", STACK, "kinds: space space time\nspacings: 0.5 0.4 0.04"
    ),
    "nrrd seconds": lambda p: write_nrrd(
        p / "a.nrrd", STACK, 'spacings: 0.5 0.4 0.04\nunits: "mm" "mm" "s"'
    ),
    "slicer sequence": lambda p: write_nrrd(
        p / "a.seq.nrrd",
        np.moveaxis(STACK, 0, -1)[None],
        f"kinds: list domain domain domain\n{LPS}space directions: none (.5,0,0) (0,.4,0) (0,0,1)",
    ),
    "plus": lambda p: write_meta(
        p / "a.igs.mha", STACK, "ElementSpacing = 0.5 0.4 2\nSeq_Frame0001_Timestamp = 1"
    ),
}


@pytest.mark.parametrize("write", LOOPS.values(), ids=LOOPS)
def test_a_time_axis_is_a_loop_until_the_user_gives_a_step(tmp_path, write):
    scan = ts.read_scan(path := write(tmp_path))
    np.testing.assert_array_equal(scan.pixels, STACK)
    assert (scan.kind, scan.spacing) == ("cine", (0.4, 0.5))
    assert ts.read_scan(path, spacing=0.3).kind == "cine"
    volume = ts.read_scan(path, step=5)
    assert abs(np.linalg.det(volume.affine[:, :3])) == pytest.approx(5 * 0.4 * 0.5)


def test_the_mask_of_a_timed_nifti_has_its_shape(tmp_path):
    scan = ts.read_scan(path := timed_nifti(tmp_path))
    ts.write_mask(tmp_path / "m.nii.gz", STACK > 9, scan)
    assert nibabel.load(tmp_path / "m.nii.gz").shape == nibabel.load(path).shape
    np.testing.assert_array_equal(ts.read_mask(tmp_path / "m.nii.gz", scan=scan), STACK > 9)


@pytest.mark.parametrize(("kind", "shape"), [("list", (3, 18, 20)), ("RGB-color", (18, 20))])
def test_a_list_of_three_is_frames_and_not_colours(tmp_path, kind, shape):
    path = write_nrrd(tmp_path / "a.nrrd", np.dstack(STACK[:3]), f"kinds: {kind} domain domain")
    assert ts.read_scan(path).pixels.shape == shape


def test_a_sequence_of_volumes_is_named(tmp_path):
    path = write_nrrd(tmp_path / "a.nrrd", np.stack([STACK] * 2), "kinds: space space space list")
    with pytest.raises(ts.TrussegError, match="sequence of 2 volumes"):
        ts.read_scan(path)


def test_a_missing_step_stays_unknown_beside_a_known_pixel_size(tmp_path):
    scan = ts.read_scan(write_nrrd(tmp_path / "a.nrrd", STACK, "spacings: 0.5 0.4 nan"))
    assert (scan.spacing, scan.geometry.pixel_size) == (None, (0.4, 0.5))


def test_the_unit_of_a_metaimage_is_honoured(tmp_path):
    fields = "ElementSpacing = 0.05 0.04 0.1\nDistanceUnits = cm"
    scan = ts.read_scan(write_meta(tmp_path / "a.mha", STACK, fields))
    assert (scan.spacing, scan.doubts) == ((1, 0.4, 0.5), ())


@pytest.mark.parametrize("name", ["a.nhdr", "a.mhd"])
def test_a_header_without_its_pixels_names_them(tmp_path, name):
    sitk.WriteImage(itk_image(STACK, (2, 0.5, 0.5)), tmp_path / name)
    (tmp_path / "a.raw").unlink()
    with pytest.raises(ts.TrussegError, match=r"a\.raw, which is missing"):
        ts.read_scan(tmp_path / name)


@given(SPACINGS, st.sampled_from([("mm", 1), ("micron", 1000), ("cm", 0.1)]), st.booleans())
def test_imagej_and_ome_calibrate_a_tiff(folder, spacing, unit, is_ome):
    step, height, width = np.multiply(spacing, unit[1]).tolist()
    if is_ome:
        sizes = {f"PhysicalSize{n}": 1000 * mm for n, mm in zip("ZYX", spacing, strict=True)}
        options = {"ome": True, "metadata": {"axes": "ZYX", **sizes}}
    else:
        described = {"axes": "ZYX", "unit": unit[0], "spacing": step}
        options = {"imagej": True, "resolution": (1 / width, 1 / height), "metadata": described}
    tifffile.imwrite(folder / "a.tif", STACK, **options)
    assert ts.read_scan(folder / "a.tif").spacing == pytest.approx(spacing, rel=1e-5)


@pytest.mark.parametrize("dtype", ["i1", "i2", ">u2", "u4", "i8", "f2", "f4", "f8"])
def test_a_tiff_of_any_number_type_keeps_its_values(tmp_path, dtype):
    pixels = (STACK // 2).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", pixels, compression="lzw", photometric="minisblack")
    np.testing.assert_array_equal(ts.read_scan(tmp_path / "a.tif").pixels, STACK // 2)


def test_imagej_channels_are_not_slices(tmp_path):
    path, options = tmp_path / "a.tif", {"imagej": True, "metadata": {"axes": "ZCYX"}}
    tifffile.imwrite(path, np.stack([STACK] * 2, axis=1), **options)
    np.testing.assert_array_equal(ts.read_scan(path).pixels, STACK)
    tifffile.imwrite(path, np.stack([STACK, ~STACK], axis=1), **options)
    with pytest.raises(ts.TrussegError, match="2 channels that differ"):
        ts.read_scan(path)


@pytest.mark.parametrize("options", [{"imagej": True}, {}, {"metadata": None}])
def test_a_tiff_stack_that_was_cut_short_is_refused(tmp_path, options):
    tifffile.imwrite(path := tmp_path / "a.tif", np.tile(STACK, (4, 3, 3)), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ts.TrussegError, match="truncated"):
        ts.read_scan(path)


@pytest.mark.parametrize(
    ("name", "kind", "shape", "spacing"),
    [
        ("Prostate10_video.igs.mhd", "cine", (10, 480, 640), (0.3, 0.3)),
        ("NwirePhantomFreehand.igs.mha", "cine", (97, 616, 820), None),
        ("NwirePhantomFreehand.igs.nrrd", "cine", (97, 616, 820), None),
        ("NwirePhantomFreehandReconstructed.mha", "volume", (74, 104, 101), (0.5, 0.5, 0.5)),
    ],
)
def test_the_real_files_of_plus(real_data, name, kind, shape, spacing):
    scan = ts.read_scan(real_data / "formats" / name)
    assert (scan.kind, scan.pixels.shape, scan.spacing) == (kind, shape, spacing)


@pytest.mark.parametrize(
    ("described", "kind", "doubt"),
    [
        ({"spacing": 2}, "volume", ""),
        ({"spacing": 0.5}, "volume", "equals the pixel width"),
        ({"spacing": 2, "finterval": 0.04}, "volume", "frame rate"),
        ({"finterval": 0.04}, "cine", ""),
        ({"fps": 25}, "cine", ""),
    ],
)
def test_a_step_that_imagej_may_have_made_up_is_not_trusted(tmp_path, described, kind, doubt):
    metadata = {"axes": "ZYX", "unit": "mm", **described}
    tifffile.imwrite(tmp_path / "a.tif", STACK, imagej=True, resolution=(2, 2), metadata=metadata)
    scan = ts.read_scan(tmp_path / "a.tif")
    assert (scan.kind, bool(scan.doubts)) == (kind, bool(doubt))
    assert doubt in "".join(scan.doubts)
    confirmed = ts.read_scan(tmp_path / "a.tif", step=0.5)
    assert (confirmed.spacing, confirmed.doubts) == ((0.5, 0.5, 0.5), ())


def test_imagejs_signed_values_lose_their_offset(tmp_path):
    signed = STACK.astype(int) - 100
    metadata = {"axes": "ZYX", "cf": 0, "c0": -32768.0, "c1": 1.0}
    stored = (signed + 32768).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", stored, imagej=True, metadata=metadata)
    np.testing.assert_array_equal(ts.read_scan(tmp_path / "a.tif").pixels, signed)


@pytest.mark.parametrize("inks", [(1, 1, 1, 0), (0, 0, 0, 1)])
def test_a_cmyk_tiff_is_darker_where_it_has_more_ink(tmp_path, inks):
    cmyk = ~STACK[0, ..., None] * np.uint8(inks)
    tifffile.imwrite(tmp_path / "a.tif", cmyk, photometric="separated")
    np.testing.assert_array_equal(ts.read_scan(tmp_path / "a.tif").pixels, STACK[0])


@pytest.mark.parametrize(
    "fields",
    [
        f"{LPS}space directions: (0.5, 0, 0) (0, 0.4, 0) ( 0, 0, 2 )\nspace origin: (1, 2, 3)",
        "spacings: 0.5 0.4 2\nnote:=a\nnote:=b",
    ],
)
def test_a_nrrd_header_may_have_spaces_and_repeated_keys(tmp_path, fields):
    assert ts.read_scan(write_nrrd(tmp_path / "a.nrrd", STACK, fields)).spacing == (2, 0.4, 0.5)


def test_a_nrrd_axis_that_is_labelled_time_is_no_length(tmp_path):
    fields = {"spacings": [0.5, 0.5, 0.04], "labels": ["x", "y", "Time"]}
    nrrd.write(str(tmp_path / "loop.nrrd"), np.zeros((20, 20, 9), np.uint8), fields)
    scan = ts.read_scan(tmp_path / "loop.nrrd")
    assert (scan.kind, scan.spacing) == ("cine", (0.5, 0.5))
