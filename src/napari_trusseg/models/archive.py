"""The model file: a zip of ``card.json`` and plain arrays. Nothing in it is ever executed."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError

import numpy as np

from napari_trusseg.errors import TrussegError
from napari_trusseg.io.files import require_content, writing
from napari_trusseg.models.schema import Manifest
from napari_trusseg.numerics.arrays import Array, read_only

SUFFIX = ".trusseg"
LARGEST_BYTES = 256 * 2**20

_UNPACKED = ("/weights.npy", "/vectors.npy")
_CARD = "card.json"
_FINGERPRINT_LENGTH = 12
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    MemoryError,
    OSError,
    RuntimeError,
    SyntaxError,  # NumPy parses an array's header as Python
    TokenError,  # likewise
    TypeError,
    ValueError,
)


def write_archive(path: Path, manifest: Manifest, arrays: Mapping[str, Array]) -> None:
    """Write a model. Members carry no date, so the same model gives the same bytes."""
    members = {_CARD: json.dumps(manifest.to_json(), indent=2).encode()}
    members |= {f"{name}.npy": array_bytes(array) for name, array in arrays.items()}
    with writing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in members.items():
            # These would shrink by a fifteenth, and take longer to unpack than a scan to segment.
            packing = zipfile.ZIP_STORED if name.endswith(_UNPACKED) else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), content, packing)


def read_archive(path: Path) -> tuple[Manifest, dict[str, Array]]:
    """Return a model's manifest in today's format, and its read-only arrays by name."""
    require_content(path)
    with explaining_damage(), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_BYTES:
            raise TrussegError(f"The model unpacks to over {LARGEST_BYTES >> 20} MB, the limit.")
        names = archive.namelist()
        manifest = Manifest.from_json(
            json.loads(archive.read(_CARD)),
            folders={name.partition("/")[0] for name in names},
            digest=lambda: short_hash(map(archive.read, names)),
        )
        arrays = {
            name.removesuffix(".npy"): _array_of(name, archive.read(name))
            for name in names
            if name.endswith(".npy")
        }
    return manifest, arrays


@contextmanager
def explaining_damage() -> Iterator[None]:
    """Turn whatever a damaged model makes its reader raise into a message."""
    try:
        yield
    except PermissionError as error:
        raise TrussegError(f"Cannot read the model: {error.strerror}.") from error
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0]
        raise TrussegError(
            f"The model is damaged, or this is no model ({cause}). Copy it again, or train anew."
        ) from error


def array_bytes(array: Array) -> bytes:
    """Return an array as a model file holds it."""
    buffer = io.BytesIO()
    np.save(buffer, np.array(array, order="C"), allow_pickle=False)
    return buffer.getvalue()


def short_hash(contents: Iterable[bytes]) -> str:
    """Return a fingerprint of some bytes."""
    return hashlib.sha256(b"".join(contents)).hexdigest()[:_FINGERPRINT_LENGTH]


def _array_of(name: str, content: bytes) -> Array:
    array = np.load(io.BytesIO(content), allow_pickle=False)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds values that are not finite")
    return read_only(array)
