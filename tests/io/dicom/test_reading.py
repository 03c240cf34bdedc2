import io

import imagecodecs
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom.encaps import encapsulate
from pydicom.uid import JPEGLosslessSV1, RLELossless

import napari_trusseg as ts
from napari_trusseg.exporting.dicom.identity import item
from napari_trusseg.measure.agreement import dice

STACK = np.random.default_rng(0).integers(0, 256, (6, 40, 56), dtype=np.uint8)
GREY = STACK[0]
TILTED = (0.6, 0.8, 0, 0, 0, -1)


def region(box=(0, 39, 0, 55), cm=(0.03, 0.02), kind=1, form=1, units=3):
    names = [f"RegionLocation{end}" for end in ("MinY0", "MaxY1", "MinX0", "MaxX1")]
    return item(
        **dict(zip(names, box, strict=True)),
        RegionSpatialFormat=form,
        RegionDataType=kind,
        PhysicalUnitsXDirection=units,
        PhysicalUnitsYDirection=3,
        PhysicalDeltaY=cm[0],
        PhysicalDeltaX=cm[1],
    )


@pytest.mark.parametrize(
    ("name", "shape", "spacing", "doubted"),
    [
        ("JPGLosslessP14SV1_1s_1f_8b", (768, 1024), 0.254767, False),
        ("OBXXXX1A", (600, 800), 0.262288, False),
        ("OBXXXX1A_rle_2frame", (2, 600, 800), 0.262288, False),
        ("examples_palette", (350, 800), 0.262288, True),
        ("gdcm-US-ALOKA-16", (480, 640), 0.382653, False),
        ("examples_ybr_color", (30, 240, 320), None, True),
        ("US1_J2KR", (480, 640), None, False),
        ("color-pl", (120, 256), None, False),
        ("ExplVR_BigEnd", (60, 80), None, False),
    ],
)
def test_real_files_read_with_their_calibration(real_data, name, shape, spacing, doubted):
    scan = ts.read_scan(real_data / "dicom" / f"{name}.dcm")
    assert (scan.pixels.shape, scan.kind) == (shape, "frame" if len(shape) == 2 else "cine")
    assert scan.spacing == (spacing and pytest.approx((spacing, spacing), abs=1e-6))
    assert ("overruns" in "".join(scan.geometry.doubts)) == doubted


@pytest.mark.parametrize(
    "names",
    [("US1_UNCR", "US1_J2KR"), ("color-px", "color-pl"), ("OBXXXX1A", "OBXXXX1A_rle_2frame")],
)
def test_real_encodings_of_one_picture_read_alike(real_data, names):
    first, second = (ts.read_scan(real_data / "dicom" / f"{name}.dcm").pixels for name in names)
    np.testing.assert_array_equal(first, second.reshape(-1, *first.shape)[0])


@pytest.mark.parametrize("name", ["a.dcm", "A.DCM", "IM0001", "1.2.840.55"])
def test_grey_is_the_same_in_every_encoding_and_under_any_name(dicom, name):
    np.testing.assert_array_equal(ts.read_scan(dicom(name, 255 - GREY, "MONOCHROME1")).pixels, GREY)
    path = dicom(name, np.dstack([GREY] * 3), "RGB")
    dataset = pydicom.dcmread(path)
    dataset.compress(RLELossless)
    dataset.save_as(path)
    np.testing.assert_array_equal(ts.read_scan(path).pixels, GREY)


@pytest.mark.parametrize(
    "pixels", [GREY, GREY.astype(np.uint16) * 257, np.moveaxis(STACK[:3], 0, -1)]
)
def test_lossless_jpeg_reads_as_raw_does_unless_it_is_cut_short(dicom, pixels):
    path = dicom("a", pixels, "RGB" if pixels.ndim == 3 else "MONOCHROME2")
    raw, dataset = ts.read_scan(path).pixels, pydicom.dcmread(path)
    space = "RGB" if pixels.ndim == 3 else None
    frame = imagecodecs.jpeg8_encode(
        pixels.copy(),
        lossless=True,
        bitspersample=8 * pixels.itemsize,
        colorspace=space,
        outcolorspace=space,
    )
    dataset.file_meta.TransferSyntaxUID, dataset.PixelData = JPEGLosslessSV1, encapsulate([frame])
    dataset.save_as(path)
    np.testing.assert_array_equal(ts.read_scan(path).pixels, raw)
    dataset.PixelData = encapsulate([frame[:999]])
    dataset.save_as(path)
    with pytest.raises(ts.TrussegError, match="truncated"):
        ts.read_scan(path)


def test_the_tissue_region_calibrates_though_others_come_first(dicom):
    regions = [region(cm=(9, 9), kind=3, form=3, units=4), region(cm=(1, 1), kind=2), region()]
    scan = ts.read_scan(dicom("a", GREY, SequenceOfUltrasoundRegions=regions))
    assert scan.spacing == pytest.approx((0.3, 0.2))
    assert scan.spacing_source == "DICOM ultrasound region"


@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"PixelSpacing": [1, 1]},
        {"SequenceOfUltrasoundRegions": [region((0, 79, 0, 111))]},
        {"SequenceOfUltrasoundRegions": [region((0, 45, 0, 50))]},
        {"SequenceOfUltrasoundRegions": [region((0, 39, 0, 27)), region((0, 39, 28, 55), (1, 1))]},
    ],
)
def test_a_missing_default_resized_or_ambiguous_spacing_is_unknown(dicom, attributes):
    assert ts.read_scan(dicom("a", GREY, **attributes)).spacing is None


def test_a_cropped_picture_is_for_review_until_its_spacing_is_confirmed(dicom, phantom):
    cm = np.divide(phantom.scan.spacing, 10)
    regions = [region((0, 400, 0, 319), cm)]
    path = dicom("a", phantom.scan.pixels, SequenceOfUltrasoundRegions=regions)
    result = ts.segment(ts.read_scan(path))
    assert result.status == "review"
    assert "Confirm the spacing" in result.message
    assert ts.segment(ts.read_scan(path, spacing=phantom.scan.spacing)).status == "ok"


@pytest.mark.parametrize("spacing", [0.4, (0.4, 0.4)])
def test_confirming_the_pixel_size_keeps_the_step_between_slices(series, spacing):
    folder = series("s", STACK, (5, 0.4, 0.4), SequenceOfUltrasoundRegions=[region()])
    assert ts.read_scan(folder).doubts
    confirmed = ts.read_scan(folder, spacing)
    assert (confirmed.spacing, confirmed.doubts) == ((5, 0.4, 0.4), ())


@pytest.mark.parametrize(
    "regions",
    [
        [region((0, 79, 0, 111))],
        [region((0, 39, 0, 27)), region((0, 39, 28, 55), (1, 1))],
    ],
)
def test_a_pixel_spacing_does_not_silence_the_regions_doubt(dicom, regions):
    path = dicom("a", GREY, PixelSpacing=[0.3, 0.2], SequenceOfUltrasoundRegions=regions)
    assert ts.read_scan(path).doubts


def test_a_modality_table_is_applied(dicom):
    data = np.arange(256)[::-1].astype("<u2").tobytes()
    table = item(LUTDescriptor=[256, 0, 16], ModalityLUTType="US", LUTData=data)
    path = dicom("a", 255 - GREY, ModalityLUTSequence=[table])
    np.testing.assert_array_equal(ts.read_scan(path).pixels, GREY)


def jpeg_of(grey, mode, markers=True, **options):
    Image.fromarray(grey).convert(mode).save(packed := io.BytesIO(), "JPEG", quality=98, **options)
    stream = packed.getvalue()
    return stream if markers else stream[:2] + stream[4 + int.from_bytes(stream[4:6]) :]


SMOOTH = np.clip(np.add.outer(np.arange(40), np.arange(56)) * 4 - 100, 0, 255).astype(np.uint8)


@pytest.mark.parametrize("said", ["RGB", "YBR_FULL_422", "MONOCHROME2"])
@pytest.mark.parametrize(
    "stream",
    [
        jpeg_of(SMOOTH, "L"),
        jpeg_of(SMOOTH, "RGB", subsampling=0),
        jpeg_of(SMOOTH, "RGB", keep_rgb=True),
        jpeg_of(SMOOTH, "RGB", markers=False, subsampling=1),
        jpeg_of(SMOOTH, "RGB", markers=False, subsampling=0),
        jpeg_of(SMOOTH, "L") + 40 * b"\xff",
    ],
    ids=["grey", "jfif", "rgb", "bare-subsampled", "bare", "padded"],
)
def test_a_jpeg_is_read_as_its_stream_is_whatever_the_header_says(dicom, said, stream):
    path = dicom("a", GREY) if said == "MONOCHROME2" else dicom("a", np.dstack([GREY] * 3), "RGB")
    dataset = pydicom.dcmread(path)
    dataset.PhotometricInterpretation, dataset.PlanarConfiguration = said, 1
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEGBaseline8Bit
    dataset.PixelData = encapsulate([stream])
    dataset.save_as(path)
    np.testing.assert_allclose(ts.read_scan(path).pixels, SMOOTH.astype(int), atol=3)


def test_a_file_with_no_preamble_and_no_extension_is_dicom(dicom):
    dataset = pydicom.dcmread(path := dicom("IM1", GREY))
    dataset.preamble = None
    dataset.save_as(path)
    assert b"DICM" not in path.read_bytes()[:132]
    np.testing.assert_array_equal(ts.read_scan(path).pixels, GREY)


def test_oblong_pixels_need_two_lengths(dicom):
    path = dicom("a", GREY, PixelAspectRatio=[4, 3])
    assert ts.read_scan(path).aspect.tolist() == [1, 0.75]
    with pytest.raises(ts.TrussegError, match="height and their width"):
        ts.read_scan(path, spacing=0.4)


def test_of_two_views_the_transverse_one_is_outlined(dicom, phantom):
    sagittal = np.tile(phantom.scan.pixels[60:140, 120:200], (3, 4))
    cm = np.divide(phantom.scan.spacing, 10)
    regions = [region((0, 239, 0, 319), cm), region((0, 239, 320, 639), cm)]
    pixels = np.hstack([sagittal, phantom.scan.pixels])
    result = ts.segment(ts.read_scan(dicom("a", pixels, SequenceOfUltrasoundRegions=regions)))
    assert dice(result.mask, np.hstack([0 * phantom.mask, phantom.mask]) > 0) > 0.94
    assert "several views" in result.message


def test_frames_are_a_loop_until_a_step_is_given(dicom):
    path = dicom("a", STACK, SequenceOfUltrasoundRegions=[region()], SliceThickness=1)
    assert ts.read_scan(path).kind == "cine"
    for scan in ts.read_scan(path, step=5), ts.read_scan(path, spacing=(5, 0.3, 0.2)):
        assert (scan.kind, scan.spacing) == ("volume", pytest.approx((5, 0.3, 0.2)))


@pytest.mark.parametrize(
    ("step", "more", "spacing"),
    [
        (5, {}, (5, 0.3, 0.2)),
        (5, {"FrameIncrementPointer": 0x00182005}, (5, 0.3, 0.2)),
        (1, {}, (0.3, 0.2)),
        (5, {"FrameTime": 33}, (0.3, 0.2)),
        (5, {"CineRate": 25}, (0.3, 0.2)),
        (5, {"RecommendedDisplayFrameRate": 25}, (0.3, 0.2)),
        (5, {"FrameIncrementPointer": 0x00181063}, (0.3, 0.2)),
    ],
)
def test_frames_that_state_their_step_are_a_volume(dicom, step, more, spacing):
    path = dicom("a", STACK, PixelSpacing=[0.3, 0.2], SpacingBetweenSlices=step, **more)
    assert ts.read_scan(path).spacing == spacing


def test_files_with_no_positions_stack_as_they_were_taken(dicom):
    for number, name in enumerate("fedcba"):
        path = dicom(f"s/{name}", STACK[number], InstanceNumber=number, PixelSpacing=[0.3, 0.2])
    assert ts.read_scan(path.parent).kind == "cine"
    np.testing.assert_array_equal(ts.read_scan(path.parent, step=5).pixels, STACK)


def test_slices_are_sorted_by_position_and_a_mask_lies_on_their_grid(series, tmp_path):
    import SimpleITK as sitk

    folder = series("s", STACK, (2.5, 0.3, 0.2), TILTED)
    scan = ts.read_scan(folder)
    np.testing.assert_array_equal(scan.pixels, STACK)
    assert scan.spacing == (2.5, 0.3, 0.2)
    ts.write_mask(tmp_path / "m.nrrd", STACK > 99, scan)
    corner = sitk.ReadImage(tmp_path / "m.nrrd").TransformIndexToPhysicalPoint((10, 20, 4))
    steps = np.array([TILTED[:3], TILTED[3:], np.cross(TILTED[:3], TILTED[3:])])
    np.testing.assert_allclose(corner, np.add((-31.5, 20.25, 7), [2, 6, 10] @ steps), atol=1e-4)


def test_a_folder_of_several_series_gives_a_choice(series):
    series("s", STACK, (5, 0.3, 0.3))
    folder = series("s", STACK[:4], (5, 0.3, 0.3), SeriesNumber=7, SeriesInstanceUID="1.2.3.7")
    with pytest.raises(ts.TrussegError, match=r"series 1, 6 images.*series 7, 4 images"):
        ts.read_scan(folder)
    np.testing.assert_array_equal(ts.read_scan(folder, series=7).pixels, STACK[:4])


def test_an_enhanced_volume_is_sorted_and_loses_its_flow(dicom):
    frames = [
        item(
            PlanePositionVolumeSequence=[item(ImagePositionVolume=[0, 0, 0.5 * (2 - n // 2)])],
            ImageDataTypeSequence=[item(DataType=("TISSUE_INTENSITY", "FLOW_VELOCITY")[n % 2])],
        )
        for n in range(6)
    ]
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=[0.3, 0.2])],
        PlaneOrientationVolumeSequence=[item(ImageOrientationVolume=[1, 0, 0, 0, 1, 0])],
    )
    groups = {
        "PerFrameFunctionalGroupsSequence": frames,
        "SharedFunctionalGroupsSequence": [shared],
    }
    scan = ts.read_scan(dicom("a", STACK, **groups))
    assert (scan.kind, scan.spacing) == ("volume", (0.5, 0.3, 0.2))
    np.testing.assert_array_equal(scan.pixels, STACK[[4, 2, 0]])


@pytest.mark.parametrize("creator", [None, "Eigen, Inc", "Eigen Artemis"])
def test_an_artemis_volume_has_cubic_voxels(dicom, creator):
    path = dicom("a", STACK, Manufacturer="Eigen", PixelAspectRatio=[1 if creator else 306] * 2)
    if creator:
        dataset = pydicom.dcmread(path)
        dataset.private_block(0x1129, creator, create=True).add_new(0x16, "DS", "0.306")
        dataset.save_as(path)
    assert ts.read_scan(path).spacing == (0.306,) * 3


@pytest.mark.parametrize("kept", [0.02, 0.15, 0.9])
def test_a_cut_off_file_is_refused_by_name(dicom, kept):
    path = dicom("a.dcm", GREY)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ts.TrussegError, match=r"a\.dcm: .*truncated"):
        ts.read_scan(path)


def test_a_series_whose_last_slice_is_damaged_is_not_read_without_it(series):
    folder = series("s", STACK, (5, 0.3, 0.3))
    last = max(folder.iterdir(), key=lambda path: pydicom.dcmread(path).ImagePositionPatient[2])
    for size in 900, 560, 200, 0:
        last.write_bytes(last.read_bytes()[:size])
        with pytest.raises(ts.TrussegError, match=last.name):
            ts.read_scan(folder)


def test_an_oversized_file_is_refused_from_its_header(dicom):
    with pytest.raises(ts.TrussegError, match="too large"):
        ts.read_scan(dicom("a", GREY, NumberOfFrames=2_000_000_000))


def test_printing_a_scan_names_no_patient(dicom):
    assert "secret" not in repr(vars(ts.read_scan(dicom("a", GREY)))).lower()


def jpeg_2000(pixels, **options):
    stream = imagecodecs.jpeg2k_encode(pixels, 0, **{"codecformat": "j2k"} | options)
    return pydicom.uid.JPEG2000Lossless, bytes(stream)


def jpeg_ls(pixels):
    return pydicom.uid.JPEGLSLossless, bytes(imagecodecs.jpegls_encode(pixels))


AS_RGB = np.dstack([GREY] * 3)
AS_YCBCR = np.dstack([GREY, *np.full((2, *GREY.shape), 128, np.uint8)])
STREAMS = {
    "2000 grey": jpeg_2000(GREY),
    "2000 rgb": jpeg_2000(AS_RGB),
    "2000 jp2": jpeg_2000(AS_RGB, codecformat="jp2"),
    "2000 ycbcr": jpeg_2000(AS_YCBCR, mct=False),
    "ls grey": jpeg_ls(GREY),
    "ls rgb": jpeg_ls(AS_RGB),
}


@pytest.mark.parametrize("said", ["RGB", "YBR_FULL", "MONOCHROME2"])
@pytest.mark.parametrize(("syntax", "stream"), STREAMS.values(), ids=STREAMS)
def test_jpeg_2000_and_jpeg_ls_go_by_the_stream_unless_it_is_cut_short(dicom, said, syntax, stream):
    path = dicom("a", GREY) if said == "MONOCHROME2" else dicom("a", AS_RGB, "RGB")
    dataset = pydicom.dcmread(path)
    dataset.PhotometricInterpretation = said
    dataset.PlanarConfiguration = 1
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate([stream])
    dataset.save_as(path)
    np.testing.assert_array_equal(ts.read_scan(path).pixels, GREY)
    dataset.PixelData = encapsulate([stream[:999]])
    dataset.save_as(path)
    with pytest.raises(ts.TrussegError, match="truncated"):
        ts.read_scan(path)


@pytest.mark.parametrize(
    ("attributes", "old", "new"),
    [
        ({"PixelSpacing": [0.7, 0.7]}, b"0.7\\0.7", b"0,7\\0,7"),
        ({"ImagePositionPatient": [7.5] * 3}, b"7.5\\7.5\\7.5", b"\\\\         "),
        ({"InstanceNumber": 987654}, b"987654", b"ANON  "),
        ({"PixelAspectRatio": [987, 654]}, b"987\\654", b"1      "),
    ],
)
def test_a_malformed_number_is_unknown_and_no_damage(dicom, attributes, old, new):
    path = dicom("s/a", GREY, ImageOrientationPatient=list(TILTED), **attributes)
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))
    scan = ts.read_scan(path.parent)
    np.testing.assert_array_equal(scan.pixels, GREY)
    assert (scan.spacing, scan.grid) == (None, None)


def test_an_image_needs_no_sop_class(dicom):
    dataset = pydicom.dcmread(path := dicom("a", GREY))
    del dataset.SOPClassUID
    dataset.save_as(path)
    np.testing.assert_array_equal(ts.read_scan(path).pixels, GREY)
