"""The model file: a zip of JSON and plain arrays. Nothing in it is ever executed.

A model is a dataclass whose field `card` becomes ``card.json``. Each other field is a dataclass
of arrays, which become ``<field>/<array>.npy``.
"""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import numpy as np
from pydantic import TypeAdapter

from napari_trusseg.arrays import Array
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.files import require_content, writing

SUFFIX = ".trusseg"
FORMAT = 1
LARGEST_BYTES = 256 * 2**20

M = TypeVar("M")


def write_archive(path: Path, model: Any) -> None:
    """Write a model. Members carry no date, so the same model gives the same bytes."""
    with writing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in _members(model).items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def fingerprint(model: Any) -> str:
    """Return a short hash of a model's settings and arrays."""
    return hashlib.sha256(b"".join(_members(model).values())).hexdigest()[:12]


def read_archive(path: Path, kind: type[M]) -> M:
    """Read a model of the dataclass `kind`."""
    require_content(path)
    parts = get_type_hints(kind)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_BYTES:
                raise TrussegError(
                    f"The model unpacks to over {LARGEST_BYTES >> 20} MB, the limit."
                )
            stored = json.loads(archive.read("card.json"))
            if stored["format"] > FORMAT:
                raise TrussegError(
                    "The model has a newer format. Update napari-trusseg to open it."
                )
            card = TypeAdapter(parts.pop("card")).validate_python(stored)
            learned = {
                part: holder(*(_array(archive, f"{part}/{f.name}.npy") for f in fields(holder)))
                for part, holder in parts.items()
            }
    except PermissionError as error:
        raise TrussegError(f"Cannot read the model: {error.strerror}.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        MemoryError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        cause = str(error).partition("\n")[0]
        raise TrussegError(
            f"The model is damaged, or this is no model ({cause}). Copy it again, or train anew."
        ) from error
    return kind(**{"card": card, **learned})


def _members(model: Any) -> dict[str, bytes]:
    parts = {field.name: getattr(model, field.name) for field in fields(model)}
    card = parts.pop("card")
    stored = {"format": FORMAT, **TypeAdapter(type(card)).dump_python(card, mode="json")}
    members = {"card.json": json.dumps(stored, indent=2).encode()}
    for part, arrays in parts.items():
        for name, array in asdict(arrays).items():
            np.save(buffer := io.BytesIO(), array, allow_pickle=False)
            members[f"{part}/{name}.npy"] = buffer.getvalue()
    return members


def _array(archive: zipfile.ZipFile, name: str) -> Array:
    array = np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds values that are not finite")
    return array
