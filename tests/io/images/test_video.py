import tracemalloc

import av
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.encaps import encapsulate
from scipy import ndimage

import napari_trusseg as ts

NOISE = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(12, 48, 64)), (0, 3, 3))
FRAMES = np.rint(255 * (NOISE - NOISE.min()) / np.ptp(NOISE)).astype(np.uint8)


def write_video(path, frames=FRAMES, codec="libx264", aspect=1, degrees=0, title="", **options):
    with av.open(path, "w", options=options) as container:
        container.metadata["title"] = title
        video = container.add_stream(
            codec, rate=25, options={"crf": "8", "qmax": "2", "preset": "veryfast"}
        )
        coding = video.codec_context
        coding.height, coding.width = frames.shape[1:]
        coding.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        coding.sample_aspect_ratio = aspect
        if degrees:
            video.set_display_rotation(degrees)
        for pixels in frames:
            container.mux(video.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
        container.mux(video.encode())
    return path


def in_dicom(dicom, video, count, syntax=pydicom.uid.MPEG4HP41):
    path = dicom("clip.dcm", FRAMES, FrameTime=40, PixelSpacing=[0.3, 0.3])
    dataset = pydicom.dcmread(path)
    dataset.update({"PhotometricInterpretation": "YBR_PARTIAL_420", "NumberOfFrames": count})
    dataset.PixelData = encapsulate([video.read_bytes()], fragments_per_frame=3, has_bot=False)
    dataset["PixelData"].VR = "OB"
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(path)
    return path


def error_of(scan, frames=FRAMES):
    return np.abs(scan.pixels.astype(int) - frames).mean()


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.AVI", "mjpeg"), ("a.mkv", "ffv1"), ("a.mpg", "mpeg2video")],
)
def test_a_video_is_an_uncalibrated_loop_of_its_grey_values(tmp_path, name, codec):
    scan = ts.read_scan(write_video(tmp_path / name, codec=codec))
    assert (scan.kind, scan.spacing) == ("cine", None)
    assert error_of(scan) < 2


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.avi", "mjpeg")])
def test_a_title_that_is_not_in_utf_8_does_no_harm(tmp_path, name, codec):
    path = write_video(tmp_path / name, codec=codec, title="Prostata-Vol")
    assert b"Prostata-Vol" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Prostata-Vol", "Próstata-Vól".encode("latin-1")))
    assert error_of(ts.read_scan(path)) < 2


def test_a_video_is_turned_and_stretched_as_a_player_shows_it(tmp_path):
    scan = ts.read_scan(write_video(tmp_path / "a.mp4", aspect=2, degrees=90))
    assert error_of(scan, np.rot90(FRAMES, axes=(1, 2))) < 2
    assert scan.aspect.tolist() == [1, 0.5]


@pytest.mark.parametrize(
    ("name", "codec", "syntax"),
    [("a.mp4", "libx264", "MPEG4HP41"), ("a.m2v", "mpeg2video", "MPEG2MPML")],
)
def test_video_inside_dicom_has_the_headers_calibration(tmp_path, dicom, name, codec, syntax):
    video = write_video(tmp_path / name, codec=codec)
    scan = ts.read_scan(in_dicom(dicom, video, len(FRAMES), getattr(pydicom.uid, syntax)))
    assert (scan.kind, scan.spacing) == ("cine", (0.3, 0.3))
    assert error_of(scan) < 2
    with pytest.raises(ts.TrussegError, match="truncated"):
        ts.read_scan(in_dicom(dicom, video, len(FRAMES) + 1))


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.avi", "mjpeg")])
def test_a_truncated_video_is_refused(tmp_path, name, codec):
    path = write_video(tmp_path / name, codec=codec, movflags="faststart")
    path.write_bytes(path.read_bytes()[:-2500])
    with pytest.raises(ts.TrussegError, match="truncated"):
        ts.read_scan(path)


def test_the_command_outlines_a_video(tmp_path, phantom, trusseg):
    write_video(tmp_path / "clip.mp4", np.stack([phantom.scan.pixels] * 3))
    trusseg(f"segment clip.mp4 --out out --spacing {phantom.scan.spacing[0]}")
    masks = ts.read_mask(tmp_path / "out" / "clip_mask.nii.gz")
    assert ts.compare(masks[1], phantom.mask).dice > 0.9


@pytest.mark.parametrize("colours", ["YBR_FULL", "YBR_FULL_422"])
def test_every_frame_of_a_raw_ybr_loop_is_its_luminance(dicom, colours):
    neutral = np.full_like(FRAMES, 128)
    path = dicom("a.dcm", np.stack([FRAMES, neutral, neutral], axis=-1), colours)
    np.testing.assert_array_equal(ts.read_scan(path).pixels, FRAMES)


def test_a_playlist_is_not_followed_to_another_file(tmp_path):
    write_video(tmp_path / "other.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(ts.TrussegError, match="not what its extension says"):
        ts.read_scan(tmp_path / "list.mp4")


@pytest.mark.parametrize("kind", ["mp4", "grey DICOM", "colour DICOM", "nrrd", "nii.gz", "mha"])
def test_reading_a_loop_holds_little_more_than_its_grey_frames(tmp_path, dicom, kind):
    frames = np.tile(FRAMES, (20, 2, 2))
    if kind == "mp4":
        path = write_video(tmp_path / "a.mp4", frames)
    elif kind == "grey DICOM":
        path = dicom("a.dcm", frames)
    elif kind == "colour DICOM":
        path = dicom("a.dcm", np.stack([frames] * 3, axis=-1), "RGB")
    else:
        path = tmp_path / f"a.{kind}"
        sitk.WriteImage(sitk.GetImageFromArray(frames), path, useCompression=True)
    ts.read_scan(path)  # for its imports
    tracemalloc.start()
    scan = ts.read_scan(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert error_of(scan, frames) < 2
    assert peak < 1.5 * frames.nbytes
