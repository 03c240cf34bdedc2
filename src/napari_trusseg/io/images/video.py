"""MP4, AVI and other videos, through PyAV. They carry no calibration."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from napari_trusseg.errors import TrussegError
from napari_trusseg.io.frames import gathered
from napari_trusseg.io.images.stored import Axis, StoredImage
from napari_trusseg.io.limits import LONGEST_SIDE, check_size
from napari_trusseg.numerics.arrays import Image

if TYPE_CHECKING:
    from av import VideoStream
    from av.container import InputContainer

# FFmpeg goes by a file's content, and would also follow a playlist to other files or to a server.
_OPTIONS = {"format_whitelist": "mov,avi,matroska,mpeg,mpegts,mpegvideo,h264,hevc"}
_QUARTER_TURN_DEGREES = 90


def read(path: Path) -> StoredImage:
    """Read a video's frames in grey, turned as a player shows them."""
    with path.open("rb") as file:
        with _opening(file) as (container, video):
            count = _count_frames(container, video)
            aspect = float(video.sample_aspect_ratio or 1)
            stored_shape = _shape_of(video)
            check_size((count, *stored_shape))
        file.seek(0)
        values = gathered(grey_frames(file), count)
    if values.shape[1:] != stored_shape:
        aspect = 1 / aspect
    return StoredImage(
        values, (Axis.SEQUENCE, Axis.SPACE, Axis.SPACE), aspect=aspect, is_lossy=True
    )


def grey_frames(file: BinaryIO) -> Iterator[Image]:
    """Decode a video one frame at a time, as 8-bit grey."""
    with _opening(file) as (container, video):
        check_size(_shape_of(video))
        video.codec_context.options = {"err_detect": "explode"}  # and not conceal the damage
        for frame in container.decode(video):
            turns = round(frame.rotation / _QUARTER_TURN_DEGREES)
            yield np.rot90(frame.to_ndarray(format="gray"), turns)


@contextmanager
def _opening(file: BinaryIO) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    try:
        import av
    except ImportError as error:
        raise TrussegError("Video needs PyAV: install the package's video extra.") from error
    with av.open(file, "r", container_options=_OPTIONS) as container:
        if not container.streams.video:
            raise TrussegError("The file holds no video.")
        yield container, container.streams.video[0]


def _shape_of(video: "VideoStream") -> tuple[int, int]:
    return video.codec_context.height, video.codec_context.width


def _count_frames(container: "InputContainer", video: "VideoStream") -> int:
    """Count the packets without decoding them, and refuse a file that ends before it should."""
    check_size((video.frames,))
    packets = islice((packet for packet in container.demux(video) if packet.size), LONGEST_SIDE + 1)
    ends = [(packet.pts or packet.dts or 0) + (packet.duration or 1) for packet in packets]
    if len(ends) < video.frames:  # but trimming an MP4 or repeating an AVI's frames does that too
        is_avi = container.format.name == "avi"  # whose times count in frames
        if max(ends) < (video.frames if is_avi else video.duration or 0):
            raise EOFError
    return len(ends)
