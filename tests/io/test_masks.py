import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice

DISC = np.hypot(*(np.indices((60, 80)) - [[[28]], [[44]]])) < 19
BLOB = np.zeros((12, 20, 24), bool)
BLOB[3:9, 5:14, 4:12] = BLOB[4:6, 6:9, 12:19] = True
SIDES = st.tuples(st.sampled_from("LR"), st.sampled_from("PA"), st.sampled_from("SI"))
ORIENTATIONS = SIDES.flatmap(st.permutations).map("".join)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("masks")


def placed(values):
    image = sitk.GetImageFromArray(values.astype(np.uint8))
    image.SetSpacing((0.5, 0.6, 2))
    image.SetOrigin((10, -20, 30))
    image.SetDirection(Rotation.from_rotvec([0.1, 0.2, -0.3]).as_matrix().ravel())
    return image


@pytest.fixture(scope="module")
def scan_file(folder):
    sitk.WriteImage(placed(0 * BLOB), folder / "scan.nrrd")
    return folder / "scan.nrrd"


def paletted(values, colours):
    picture = Image.fromarray(values.astype(np.uint8))
    picture.putpalette(np.ravel(colours).tolist())
    return picture


INVERTING = np.repeat(np.arange(256)[::-1], 3)
WRITERS = {
    "booleans.tif": lambda path: tifffile.imwrite(path, DISC),
    "white-is-0.tif": lambda path: tifffile.imwrite(path, DISC * np.uint8(255), photometric=0),
    "fax.tif": lambda path: tifffile.imwrite(path, ~DISC, photometric=0),
    "inverting.png": lambda path: paletted(DISC * 255, INVERTING).save(path),
    "inverting.tif": lambda path: paletted(DISC * 255, INVERTING).save(path),
    "white-first.png": lambda path: paletted(~DISC, [(255,) * 3, (0,) * 3]).save(path),
    "purple-yellow.png": lambda path: paletted(DISC, [(68, 1, 84), (253, 231, 36)]).save(path),
    "black-on-clear.png": lambda path: Image.fromarray(
        DISC[..., None] * np.uint8([0, 0, 0, 255])
    ).save(path),
    "bilevel.bmp": lambda path: Image.fromarray(DISC).save(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_mask_is_never_read_as_its_complement(tmp_path, name):
    WRITERS[name](tmp_path / name)
    np.testing.assert_array_equal(ts.read_mask(tmp_path / name), DISC)


@pytest.mark.parametrize("label", [None, 255])
@pytest.mark.parametrize("colour", [(1, 1, 1), (0, 1, 0)])
@pytest.mark.parametrize(
    ("name", "blur"), [("a.png", 0.6), ("a.png", 2), ("a.jpg", 0), ("a.jpg", 1)]
)
def test_a_smoothed_or_jpeg_mask_is_cut_at_half(tmp_path, name, blur, colour, label):
    soft = np.rint(ndimage.gaussian_filter(DISC * 255.0, blur)).astype(np.uint8)
    Image.fromarray(soft[..., None] * np.uint8(colour)).save(tmp_path / name, quality=80)
    assert dice(ts.read_mask(tmp_path / name, label), DISC) > 0.985


def test_several_regions_are_not_merged_by_cutting_at_half(tmp_path):
    regions = np.repeat(np.uint8([0, 50, 100, 150, 200, 250]), 24)[None].repeat(60, 0)
    Image.fromarray(regions).save(tmp_path / "a.png")
    with pytest.raises(ts.TrussegError, match="several values"):
        ts.read_mask(tmp_path / "a.png")
    np.testing.assert_array_equal(ts.read_mask(tmp_path / "a.png", 200), regions == 200)
    two = np.where(DISC, 255, 140 * np.roll(DISC, -22, axis=1)).astype(np.uint8)
    Image.fromarray(two).save(tmp_path / "a.jpg", quality=90)
    with pytest.raises(ts.TrussegError, match="several"):
        ts.read_mask(tmp_path / "a.jpg")


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.nii.gz", "a.nrrd", "a.mha"])
@pytest.mark.parametrize("highest", [2, 300])
def test_labels_keep_their_values(tmp_path, name, highest):
    labels = np.where(DISC, highest, np.roll(DISC, 20, axis=1))
    ts.write_mask(tmp_path / name, labels, ts.Scan(DISC))
    np.testing.assert_array_equal(ts.read_scan(tmp_path / name).pixels, labels)


@pytest.mark.parametrize("name", ["m.nrrd", "m.nii.gz", "m.mha"])
@given(ORIENTATIONS, st.integers(0, 3), st.sampled_from([None, (3, 0.7, 0.7)]))
def test_a_cropped_and_turned_mask_is_placed_by_its_header(
    folder, scan_file, name, orientation, cut, spacing
):
    cropped = sitk.Crop(placed(BLOB), (cut,) * 3, (cut, 1, 0))
    sitk.WriteImage(sitk.DICOMOrient(cropped, orientation), folder / name)
    scan = ts.read_scan(scan_file, spacing)
    np.testing.assert_array_equal(ts.read_mask(folder / name, scan=scan), BLOB)


def test_a_finer_mask_is_resampled(folder, scan_file):
    sitk.WriteImage(
        sitk.Expand(placed(BLOB), (3, 3, 3), sitk.sitkNearestNeighbor), folder / "f.nrrd"
    )
    np.testing.assert_array_equal(
        ts.read_mask(folder / "f.nrrd", scan=ts.read_scan(scan_file)), BLOB
    )


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.5, 0.6, 2)])
def test_a_mask_that_was_saved_without_a_position_pairs_by_index(folder, scan_file, spacing):
    bare = sitk.GetImageFromArray(BLOB.astype(np.uint8))
    bare.SetSpacing(spacing)
    sitk.WriteImage(bare, folder / "b.nii")
    np.testing.assert_array_equal(
        ts.read_mask(folder / "b.nii", scan=ts.read_scan(scan_file)), BLOB
    )


@pytest.mark.parametrize("name", ["own.nrrd", "own.stl"])
def test_our_export_at_a_given_spacing_fits_its_scan_at_any(folder, scan_file, name):
    result = ts.segment(ts.read_scan(scan_file, (4, 0.7, 0.7))).with_mask(BLOB)
    (path,) = ts.export(result, folder, ["stl" if "stl" in name else "mask"], overwrite=True)
    for scan in result.scan, ts.read_scan(scan_file):
        np.testing.assert_array_equal(ts.read_mask(path, scan=scan), BLOB)


def test_what_lies_outside_the_scan_is_told_or_refused(folder, scan_file):
    scan = ts.read_scan(scan_file)
    for rows, expectation in (
        (7, pytest.warns(ts.TrussegWarning, match=r"s\.nrrd: 10% of the outline")),
        (12, pytest.raises(ts.TrussegError, match="outside the scan")),
    ):
        image = placed(BLOB)
        image.SetOrigin(image.TransformIndexToPhysicalPoint((0, rows, 0)))
        sitk.WriteImage(image, folder / "s.nrrd")
        with expectation:
            ts.read_mask(folder / "s.nrrd", scan=scan)


def test_slicers_segments_are_found_by_name_in_any_layer(tmp_path):
    urethra, zone = np.roll(BLOB, 2, axis=1), np.zeros_like(BLOB)
    zone[0] = True
    fields = {"kinds": ["list", "domain", "domain", "domain"]}
    for number, (name, layer, value) in enumerate([("U", 1, 1), ("Prostate", 0, 2), ("Z", 0, 1)]):
        fields |= {f"Segment{number}_Name": name, f"Segment{number}_Layer": layer}
        fields[f"Segment{number}_LabelValue"] = value
    layers = np.stack([2 * BLOB + zone, urethra], axis=-1).astype(np.uint8)
    nrrd.write(str(path := tmp_path / "p.seg.nrrd"), layers, fields, index_order="C")
    path.write_bytes(path.read_bytes().replace(b":=U\n", ":=Urètre\n".encode()))
    np.testing.assert_array_equal(ts.read_mask(path), BLOB)
    np.testing.assert_array_equal(ts.read_mask(path, "urètre"), urethra)
    with pytest.raises(ts.TrussegError, match=r"1 \(Urètre\), 2 \(Prostate\), 3 \(Z\)"):
        ts.read_mask(path, "rectum")


def test_the_real_files_of_slicer(real_data):
    scan = ts.read_scan(real_data / "formats" / "CTChest4.nrrd")
    plain, layered = (
        real_data / "formats" / f"Segmentation{n}.seg.nrrd" for n in ("", "Overlapping")
    )
    assert ts.read_mask(layered, "overlapping sphere", scan).sum() == 19_139
    assert ts.read_mask(layered, "ribs", scan).sum() == 8_487
    np.testing.assert_array_equal(ts.read_mask(plain, "ribs", scan), ts.read_mask(layered, "ribs"))


def at_origin(values, spacing=(0.5, 0.6, 2)):
    image = sitk.GetImageFromArray(values.astype(np.uint8))
    image.SetSpacing(spacing)
    return image


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.5, 0.6, 2)])
@pytest.mark.parametrize("turned", ["scan", "mask"])
@given(ORIENTATIONS)
def test_a_reoriented_mask_or_scan_at_the_origin_does_not_pair_by_index(
    folder, spacing, turned, orientation
):
    images = dict.fromkeys(["scan", "mask"], at_origin(np.pad(BLOB, 2), spacing))
    images[turned] = sitk.DICOMOrient(images[turned], orientation)
    for name, image in images.items():
        sitk.WriteImage(image, folder / f"{name}.nii")
    scan = ts.read_scan(folder / "scan.nii")
    np.testing.assert_array_equal(ts.read_mask(folder / "mask.nii", scan=scan), scan.pixels)


def test_a_diagonal_affine_in_ras_says_nothing_of_the_axes(tmp_path):
    sitk.WriteImage(at_origin(BLOB), tmp_path / "scan.nrrd")
    affine = np.diag([0.5, 0.6, 2, 1])
    nibabel.save(nibabel.Nifti1Image(BLOB.T.astype(np.uint8), affine), tmp_path / "m.nii")
    scan = ts.read_scan(tmp_path / "scan.nrrd")
    np.testing.assert_array_equal(ts.read_mask(tmp_path / "m.nii", scan=scan), BLOB)


def test_a_cropped_mask_on_a_scan_of_1_mm_needs_the_spacing_that_it_was_drawn_at(tmp_path):
    sitk.WriteImage(at_origin(BLOB, (1, 1, 1)), tmp_path / "scan.nrrd")
    sitk.WriteImage(at_origin(BLOB, (0.7, 0.7, 0.8))[2:, 3:, 1:], path := tmp_path / "m.nrrd")
    with pytest.raises(ts.TrussegError, match="converter's default"):
        ts.read_mask(path, scan=ts.read_scan(tmp_path / "scan.nrrd"))
    scan = ts.read_scan(tmp_path / "scan.nrrd", (0.8, 0.7, 0.7))
    np.testing.assert_array_equal(ts.read_mask(path, scan=scan), BLOB)


def test_on_a_scan_with_no_position_only_a_box_of_its_own_pixels_is_placed(tmp_path):
    scan = ts.Scan(BLOB, (2, 0.6, 0.5))
    for image in at_origin(BLOB)[2:, 3:, 1:], sitk.DICOMOrient(at_origin(BLOB), "RAS"):
        sitk.WriteImage(image, path := tmp_path / "m.nrrd")
        np.testing.assert_array_equal(ts.read_mask(path, scan=scan), BLOB)
    for image in placed(BLOB)[2:, 3:, 1:], at_origin(BLOB[::2, ::2, ::2], (1, 1, 1)):
        sitk.WriteImage(image, path)
        with pytest.raises(ts.TrussegError, match="no position by which to place it"):
            ts.read_mask(path, scan=scan)


@pytest.mark.parametrize("name", ["a.seg.nrrd", "a.mha", "a.nii.gz"])
def test_layers_that_itk_saved_as_a_vector_are_not_grey_and_opacity(tmp_path, name):
    urethra = np.roll(BLOB, 2, axis=1)
    image = sitk.Compose(at_origin(BLOB), at_origin(urethra))
    image.SetMetaData("Segment0_Name", "Prostate")
    image.SetMetaData("Segment1_Name", "Urethra")
    sitk.WriteImage(image, tmp_path / name)
    if name == "a.nii.gz":  # which has no room for the names
        with pytest.raises(ts.TrussegError, match="2 layers with no names"):
            ts.read_mask(tmp_path / name)
    else:
        np.testing.assert_array_equal(ts.read_mask(tmp_path / name), BLOB)
        np.testing.assert_array_equal(ts.read_mask(tmp_path / name, "urethra"), urethra)


def test_a_vector_of_equal_layers_is_one_mask(tmp_path):
    sitk.WriteImage(sitk.Compose([at_origin(255 * BLOB)] * 3), tmp_path / "a.mha")
    np.testing.assert_array_equal(ts.read_mask(tmp_path / "a.mha"), BLOB)


def test_labels_that_nibabel_scaled_to_8_bits_keep_their_numbers(tmp_path):
    image = nibabel.Nifti1Image(np.where(BLOB, 1.0, 2 * np.roll(BLOB, 3)).T, np.eye(4))
    image.set_data_dtype(np.uint8)
    nibabel.save(image, tmp_path / "a.nii")
    np.testing.assert_array_equal(ts.read_mask(tmp_path / "a.nii", 1), BLOB)


@pytest.mark.parametrize(
    "smooth",
    [
        lambda values: ndimage.gaussian_filter(values, 0.5),
        lambda values: ndimage.gaussian_filter(values, 1.5),
        lambda values: ndimage.zoom(values, (2, 1, 1), order=1),
    ],
)
def test_a_mask_that_was_smoothed_across_thick_slices_is_cut_at_half(tmp_path, volume, smooth):
    soft = np.rint(smooth(volume.mask[::4] * 255.0))
    sitk.WriteImage(at_origin(soft), tmp_path / "a.nii")
    assert dice(ts.read_mask(tmp_path / "a.nii"), soft > 127) > 0.995


def test_a_jpeg_mask_with_hardly_any_noise_is_cut_at_half(tmp_path):
    Image.fromarray(DISC * np.uint8(255)).save(tmp_path / "a.jpg", quality=100)
    np.testing.assert_array_equal(ts.read_mask(tmp_path / "a.jpg"), DISC)


def test_a_scan_and_nested_labels_are_not_taken_for_a_smoothed_mask(tmp_path, volume):
    gland = volume.mask[::4]
    shells = sum(ndimage.binary_erosion(gland, np.ones((1, n, n))) for n in (1, 7, 13, 19))
    pixels = volume.scan.pixels
    scans = [pixels, pixels[30], pixels * volume.mask, 240 + pixels[30] // 16]
    for values in *scans, 63 * shells, 63 * shells[7]:
        sitk.WriteImage(sitk.GetImageFromArray(values.astype(np.uint8)), tmp_path / "a.nii")
        with pytest.raises(ts.TrussegError, match="several values"):
            ts.read_mask(tmp_path / "a.nii")
