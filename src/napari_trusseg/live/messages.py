"""OpenIGTLink images on a socket. pyigtl packs and unpacks them.

Its own client and server are not used. In version 0.3.4 neither notices that the other end has
closed, they set no limit to a message's size, and the server replaces the signal handlers.
"""

import socket
from dataclasses import dataclass
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from napari_trusseg.data.geometry import Geometry, Kind, SpacingSource, header_lengths
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.colour import to_grey
from napari_trusseg.numerics.arrays import Image, Mask

USUAL_PORT = 18944
MASK_DEVICE = "Prostate"
"""The device name under which masks are sent."""

LARGEST_MESSAGE_BYTES = 64 * 2**20

_HEADER_BYTES = 58
_HEADER_VERSIONS = (1, 2, 3)
_NOT_IGTL = "What arrives is not OpenIGTLink. Check the port."


@dataclass(frozen=True)
class Address:
    """A `host` and a `port`. ``str(address)`` gives them as ``HOST:PORT``."""

    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Read ``HOST:PORT``. An IPv6 host stands in square brackets."""
        refusal = f"Give the address as HOST:PORT, such as 127.0.0.1:{USUAL_PORT}, not {text!r}."
        try:
            parts = urlsplit(f"//{text}")
            host, port = parts.hostname, parts.port
            (host or "").encode("idna")
        except ValueError:
            raise TrussegError(refusal) from None
        if not (host and port) or parts.netloc != text or parts.username is not None:
            raise TrussegError(refusal)
        return cls(host, port)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True, eq=False)
class Packed:
    """A message as it arrived: the fields of its `header`, and its `body`."""

    header: dict[str, Any]
    body: bytes

    @property
    def device(self) -> str:
        """The name of what sent it."""
        return self.header["device_name"]

    @property
    def is_image(self) -> bool:
        """Whether it holds an image, and not a transform, a status or the like."""
        return self.header["message_type"] == "IMAGE"


@dataclass(frozen=True, eq=False)
class Arrival:
    """A frame as a `scan`, and the image `message` that held it."""

    scan: Scan
    message: Any

    @classmethod
    def of(cls, packed: Packed) -> "Arrival":
        """Unpack an image. A spacing of exactly 1 is a sender's default, and no calibration."""
        message = pyigtl().ImageMessage()
        try:
            message.unpack(packed.header, packed.body)
        except Exception as error:  # pyigtl lets those of struct, NumPy and codecs through
            raise TrussegError("An image is damaged, or only a part of it was sent.") from error
        pixels = message.image
        flat_axes = [axis for axis in range(3) if pixels.shape[axis] == 1]
        if len(flat_axes) != 1 or pixels.size == 0:
            raise TrussegError("An image is no single frame. Send frames, and not volumes.")
        pixels = pixels.squeeze(flat_axes[0])
        pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
        if pixels.ndim == 3:
            pixels = to_grey(pixels)

        steps = np.linalg.norm(message.ijk_to_world_matrix[:3, :3], axis=0)[::-1]
        height, width = header_lengths(np.delete(steps, flat_axes).tolist(), SpacingSource.FILE)
        geometry = Geometry(Kind.FRAME, (height, width))
        return cls(Scan(pixels, geometry=geometry, name="live"), message)

    def answer(self, mask: Mask) -> bytes:
        """Pack a mask with the frame's own place and time, so that a viewer lays it over that."""
        message = self.message
        answer = pyigtl().ImageMessage(
            image=mask.astype(np.uint8).reshape(message.image.shape[:3]),
            ijk_to_world_matrix=message.ijk_to_world_matrix,
            world_coordinate_system=message.world_coordinate_system,
            timestamp=message.timestamp,
            device_name=MASK_DEVICE,
        )
        return answer.pack()


def pyigtl() -> ModuleType:
    """Import pyigtl, or say how to get it."""
    try:
        import pyigtl
    except ImportError:
        raise TrussegError(
            'Live scanning needs pyigtl. Run: pip install "napari-trusseg[live]"'
        ) from None
    return pyigtl


def pack_frame(pixels: Image, spacing: tuple[float, ...] | None, device: str) -> bytes:
    """Pack a frame as a scanner would."""
    height, width = spacing or (1, 1)
    matrix = np.diag([width, height, 1, 1])
    return pyigtl().ImageMessage(pixels[None], matrix, device_name=device).pack()


def receive(connection: socket.socket) -> Packed:
    """Wait for the next message.

    Raises
    ------
    OSError
        If the connection is closed or broken, or its timeout passes.
    TrussegError
        If what arrives is no message, or too large.
    """
    try:
        header = pyigtl().MessageBase.parse_header(_read(connection, _HEADER_BYTES))
    except UnicodeDecodeError:
        raise TrussegError(_NOT_IGTL) from None
    if header["header_version"] not in _HEADER_VERSIONS:
        raise TrussegError(_NOT_IGTL)
    if header["body_size"] > LARGEST_MESSAGE_BYTES:
        raise TrussegError(f"A message is over {LARGEST_MESSAGE_BYTES >> 20} MB, the limit.")
    return Packed(header, _read(connection, header["body_size"]))


def _read(connection: socket.socket, count: int) -> bytes:
    chunks = []
    while count:
        chunk = connection.recv(count)
        if not chunk:
            raise ConnectionError("The other end closed it")
        chunks.append(chunk)
        count -= len(chunk)
    return b"".join(chunks)
