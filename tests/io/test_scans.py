import struct
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image, ImageOps

import napari_trusseg as ts

GREY = np.random.default_rng(0).integers(0, 256, (40, 56), dtype=np.uint8)
DISC = np.hypot(*(np.indices(GREY.shape) - 20)) < 9


def write_itk(path, pixels=GREY, spacing=(0.3, 0.2)):
    image = sitk.GetImageFromArray(pixels)
    image.SetSpacing(spacing)
    sitk.WriteImage(image, path)
    return path


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "LA", "P"])
@pytest.mark.parametrize("name", ["a.png", "a.TIF", "a.Bmp", "zażółć [1].png"])
def test_a_picture_reads_the_same_however_it_was_saved(tmp_path, mode, name):
    mode = "L" if (mode, name) == ("LA", "a.Bmp") else mode  # which BMP does not have
    Image.fromarray(GREY).convert(mode).save(tmp_path / name, dpi=(300, 300))
    scan = ts.read_scan(tmp_path / name)
    np.testing.assert_array_equal(scan.pixels, GREY)
    assert scan.spacing is None


@pytest.mark.parametrize("name", ["a.png", "a.tiff"])
def test_sixteen_bits_are_kept(tmp_path, name):
    Image.fromarray(GREY.astype(np.uint16) * 257).save(tmp_path / name)
    np.testing.assert_array_equal(ts.read_scan(tmp_path / name).pixels, GREY.astype(int) * 257)


def test_a_jpeg_is_read(tmp_path):
    Image.fromarray(GREY).convert("RGB").save(tmp_path / "a.JPG", quality=100)
    np.testing.assert_allclose(ts.read_scan(tmp_path / "a.JPG").pixels, GREY.astype(int), atol=3)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_is_turned_as_its_exif_tag_says(tmp_path, orientation):
    (exif := Image.Exif())[0x0112] = orientation
    Image.fromarray(GREY).save(path := tmp_path / "a.png", exif=exif)
    with Image.open(path) as picture:
        np.testing.assert_array_equal(ts.read_scan(path).pixels, ImageOps.exif_transpose(picture))


def test_the_pages_of_a_tiff_are_a_volume(tmp_path):
    pages = [Image.fromarray(GREY // n) for n in (1, 2, 3)]
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    np.testing.assert_array_equal(ts.read_scan(tmp_path / "a.tif").pixels, np.array(pages))


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd"])
@pytest.mark.parametrize("rename", [str, str.upper, str.title])
def test_spacing_comes_in_array_order_unless_overridden(tmp_path, name, rename):
    path = write_itk(tmp_path / name).rename(tmp_path / rename(name))
    scan = ts.read_scan(path)
    np.testing.assert_array_equal(scan.pixels, GREY)
    assert (scan.spacing, scan.spacing_source) == ((0.2, 0.3), "file header")
    assert ts.read_scan(path, spacing=0.5).spacing == (0.5, 0.5)


def test_a_default_spacing_of_1_is_unknown(tmp_path):
    assert ts.read_scan(write_itk(tmp_path / "a.nii", spacing=(1, 1))).spacing is None


@pytest.mark.parametrize(("unit", "mm"), [("mm", 0.2), ("cm", 2), ("microns", 0.0002)])
def test_the_unit_of_a_nrrd_is_honoured(tmp_path, unit, mm):
    header = (
        "NRRD0004\ntype: uchar\ndimension: 2\nspace dimension: 2\nsizes: 56 40\nencoding: raw\n"
        f'space directions: (0.2,0) (0,0.2)\nspace units: "{unit}" "{unit}"\n\n'
    )
    (tmp_path / "a.nrrd").write_bytes(header.encode() + GREY.tobytes())
    assert ts.read_scan(tmp_path / "a.nrrd").spacing == pytest.approx((mm, mm))


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd"])
def test_the_mask_of_a_one_slice_volume_gets_its_exact_grid(tmp_path, name):
    image = sitk.GetImageFromArray(GREY[None])
    image.SetSpacing((0.3, 0.2, 5))
    image.SetOrigin((10, -20, 30))
    image.SetDirection((0, 1, 0, -1, 0, 0, 0, 0, 1))
    sitk.WriteImage(image, tmp_path / name)
    scan = ts.read_scan(tmp_path / name)
    assert (scan.kind, scan.spacing) == ("frame", (0.2, 0.3))

    ts.write_mask(tmp_path / f"mask{name}", DISC, scan)
    mask = sitk.ReadImage(tmp_path / f"mask{name}")
    assert mask.IsSameImageGeometryAs(image)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(mask)[0], DISC)


@pytest.mark.parametrize(
    "name", ["a.png", "a.jpg", "a.tif", "a.nii", "a.nii.gz", "a.nrrd", "a.mha"]
)
@pytest.mark.parametrize(("kept", "cause"), [(0, "empty"), (0.01, "truncated"), (0.7, "truncated")])
def test_a_cut_off_file_is_refused_by_name(tmp_path, name, kept, cause):
    path = tmp_path / name
    write_itk(path) if name[2] in "nm" else Image.fromarray(GREY).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ts.TrussegError, match=f"{name}: .*{cause}"):
        ts.read_scan(path)


def test_an_oversized_picture_is_refused_from_its_header(tmp_path):
    Image.fromarray(GREY).save(path := tmp_path / "a.png")
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", 9000, 9000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(ts.TrussegError, match="too large"):
        ts.read_scan(path)


@pytest.mark.parametrize(
    "picture",
    [
        Image.fromarray(DISC),
        Image.fromarray(DISC.astype(np.uint8)),
        Image.fromarray(DISC.astype(np.uint8) * 255).convert("P"),
        Image.fromarray(DISC[..., None] * np.uint8([0, 0, 1])),
        Image.fromarray(np.dstack([np.full((*DISC.shape, 3), 255), DISC * 255]).astype(np.uint8)),
    ],
)
def test_a_mask_reads_the_same_however_it_was_saved(tmp_path, picture):
    picture.save(tmp_path / "mask.png")
    np.testing.assert_array_equal(ts.read_mask(tmp_path / "mask.png"), DISC)


def test_a_mask_of_several_values_needs_its_label(tmp_path):
    Image.fromarray(np.where(DISC, 2, GREY > 250).astype(np.uint8)).save(path := tmp_path / "m.png")
    np.testing.assert_array_equal(ts.read_mask(path, label=2), DISC)
    with pytest.raises(ts.TrussegError, match=r"several values \(1, 2\)"):
        ts.read_mask(path)
    with pytest.raises(ts.TrussegError, match="no label 3"):
        ts.read_mask(path, label=3)


def test_a_failed_write_leaves_the_earlier_file_whole(tmp_path, monkeypatch):
    ts.write_mask(path := tmp_path / "mask.png", DISC, ts.Scan(GREY))

    def fill_the_disk(_, draft):
        draft.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Image.Image, "save", fill_the_disk)
    with pytest.raises(ts.TrussegError, match=r"mask\.png: .*No space"):
        ts.write_mask(path, ~DISC, ts.Scan(GREY))
    np.testing.assert_array_equal(ts.read_mask(path), DISC)
    assert list(tmp_path.iterdir()) == [path]


def test_a_sheared_volume_is_refused(tmp_path):
    image = sitk.GetImageFromArray(np.stack([GREY] * 5))
    image.SetDirection((1, 0, 0, 0, 1, 0.5, 0, 0, 0.866))
    sitk.WriteImage(image, tmp_path / "a.nrrd")
    with pytest.raises(ts.TrussegError, match="sheared"):
        ts.read_scan(tmp_path / "a.nrrd")


@pytest.mark.parametrize("name", ["a.mha", "a.mhd"])
def test_metaimage_is_read_with_its_spacing(tmp_path, name):
    scan = ts.read_scan(write_itk(tmp_path / name))
    np.testing.assert_array_equal(scan.pixels, GREY)
    assert scan.spacing == (0.2, 0.3)


def test_a_trailing_axis_of_one_and_a_resampled_float_mask_are_read(tmp_path):
    soft = np.where(np.stack([DISC] * 5), 0.7 + GREY / 800, GREY / 600).astype(np.float32)
    image = sitk.GetImageFromArray(soft[None], isVector=False)
    image.SetSpacing((0.3, 0.2, 5, 1))
    sitk.WriteImage(image, tmp_path / "a.nii.gz")
    scan = ts.read_scan(tmp_path / "a.nii.gz")
    assert scan.spacing == (5, 0.2, 0.3)
    np.testing.assert_allclose(scan.affine @ [1, 1, 1, 1], [0.3, 0.2, 5])
    np.testing.assert_array_equal(ts.read_mask(tmp_path / "a.nii.gz")[2], DISC)


def test_numbered_pictures_stack_in_natural_order_and_none_may_be_missing(tmp_path):
    for number in range(1, 12):
        Image.fromarray(GREY // number).save(tmp_path / f"p2_slice{number}.png")
    scan = ts.read_scan(tmp_path, spacing=0.2, step=5)
    np.testing.assert_array_equal(scan.pixels, [GREY // number for number in range(1, 12)])
    assert scan.spacing == (5, 0.2, 0.2)
    (tmp_path / "p2_slice4.png").unlink()
    with pytest.raises(ts.TrussegError, match=r"uneven at p2_slice5\.png"):
        ts.read_scan(tmp_path)


DEEP = GREY.astype(np.uint16) * 4
TURNED = [(274, "H", 1, 6)]


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (np.dstack([DEEP] * 3), {}),
        (np.stack([DEEP] * 3), {"photometric": "rgb", "planarconfig": "separate"}),
        (np.rot90(~DEEP), {"photometric": "miniswhite", "extratags": TURNED}),
        (np.rot90(DEEP), {"extratags": TURNED}),
    ],
)
def test_a_deep_tiff_reads_the_same_in_any_layout_and_with_a_thumbnail(tmp_path, stored, options):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(stored, **options)
        tiff.write(GREY[::4, ::4], subfiletype=1)
    np.testing.assert_array_equal(ts.read_scan(tmp_path / "a.tif").pixels, DEEP)


def test_a_png_keeps_sixteen_bits_of_colour(tmp_path):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(np.dstack([DEEP] * 3)))
    np.testing.assert_array_equal(ts.read_scan(tmp_path / "a.png").pixels, DEEP)


def test_a_packed_nifti_is_not_read_from_an_unpacked_one_beside_it(tmp_path):
    write_itk(tmp_path / "a.nii", ~GREY)
    np.testing.assert_array_equal(ts.read_scan(write_itk(tmp_path / "a.nii.gz")).pixels, GREY)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_name_that_is_not_utf_8_is_refused_and_ends_no_process(tmp_path):
    path = write_itk(tmp_path / "a.mha").rename(tmp_path / "\udce9.mha")
    with pytest.raises(ts.TrussegError, match="not UTF-8"):
        ts.read_scan(path)
    with pytest.raises(ts.TrussegError, match="not UTF-8"):
        ts.write_mask(tmp_path / "\udce9" / "a.nii", DISC, ts.Scan(GREY))
