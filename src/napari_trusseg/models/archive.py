"""The model file: a zip of JSON and plain arrays. Nothing in it is ever executed.

A model is a dataclass whose field `card` becomes ``card.json``. Every other field is None, or a
tree of dataclasses whose leaves become members such as ``mrf/shapes/mean.npy``.
"""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np
from pydantic import TypeAdapter

from napari_trusseg.errors import TrussegError
from napari_trusseg.io.files import require_content, writing
from napari_trusseg.numerics.arrays import read_only

SUFFIX = ".trusseg"
FORMAT = 2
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
            present = {name.partition("/")[0] for name in archive.namelist()}
            learned = {
                part: _read_tree(archive, part, get_args(hint)[0])
                for part, hint in parts.items()
                if part in present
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
    for part, tree in parts.items():
        for name, leaf in _leaves(part, tree) if tree else ():
            np.save(buffer := io.BytesIO(), np.array(leaf, order="C"), allow_pickle=False)
            members[f"{name}.npy"] = buffer.getvalue()
    return members


def _leaves(name: str, tree: Any) -> Iterator[tuple[str, Any]]:
    if not is_dataclass(tree):
        yield name, tree
        return
    for field in fields(tree):
        yield from _leaves(f"{name}/{field.name}", getattr(tree, field.name))


def _read_tree(archive: zipfile.ZipFile, name: str, kind: Any) -> Any:
    if isinstance(kind, type) and is_dataclass(kind):
        branches = get_type_hints(kind).items()
        return kind(**{key: _read_tree(archive, f"{name}/{key}", of) for key, of in branches})
    array = np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds values that are not finite")
    return kind(array.item()) if kind in (bool, float) else read_only(array)
