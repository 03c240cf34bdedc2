"""The user's edits and structures as plain arrays, and the files that hold those."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from napari_trusseg.data.edits import Edits, FixedSlice
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.files import writing
from napari_trusseg.io.limits import MOST_PIXELS
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.results.structures import RectalWall, Structure, Tube

Arrays = Mapping[str, Array]

_NO_END = -1
_PACKED = " as bits, of shape"  # follows the name of a mask, which is stored eight pixels a byte
_KINDS: dict[str, type[Structure]] = {"drawn": Structure, "tube": Tube, "rectal wall": RectalWall}


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write a file whole, or not at all."""
    stored = dict(arrays)
    for name, array in arrays.items():
        if isinstance(array, np.ndarray) and array.dtype == bool and array.ndim > 1:
            stored |= {name: np.packbits(array), name + _PACKED: array.shape}
    with naming(path), writing(path) as draft:
        np.savez_compressed(draft, **stored)


def read_arrays(path: Path) -> dict[str, Array]:
    """Undo `write_arrays`."""
    try:
        with np.load(path, allow_pickle=False) as stored:
            if sum(member.file_size for member in stored.zip.infolist()) > 8 * MOST_PIXELS:
                raise damaged(path)
            arrays = dict(stored)
        for name in [name.removesuffix(_PACKED) for name in arrays if name.endswith(_PACKED)]:
            shape = arrays.pop(name + _PACKED)
            arrays[name] = np.unpackbits(arrays[name])[: shape.prod()].reshape(shape).view(bool)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(path) from error
    return arrays


def damaged(path: Path) -> TrussegError:
    """Return the error for such a file that cannot be read."""
    return TrussegError(f"{path}: The saved corrections are damaged.")


def arrays_of_edits(edits: Edits) -> dict[str, Any]:
    """Name each part of some edits."""
    arrays = {
        "pins": edits.pins,
        "painted": edits.painted,
        "erased": edits.erased,
        "ends": [_NO_END if end is None else end for end in (edits.apex, edits.base)],
        **_arrays_of_slices(edits.slices),
        **within("caliper", edits.calipers),
    }
    return arrays if edits.outline is None else arrays | {"outline": edits.outline}


def edits_in(stored: Arrays) -> Edits:
    """Undo `arrays_of_edits`."""
    apex, base = (None if end == _NO_END else end for end in stored["ends"].tolist())
    return Edits(
        pins=stored["pins"],
        slices=_slices_in(stored),
        apex=apex,
        base=base,
        painted=stored["painted"],
        erased=stored["erased"],
        calipers=part_of(stored, "caliper"),
        outline=stored.get("outline"),
    )


def arrays_of_structures(structures: Mapping[str, Structure]) -> dict[str, Any]:
    """Name each part of each structure, as the user made it."""
    arrays: dict[str, Any] = {"others": list(structures)}
    for number, structure in enumerate(structures.values()):
        parts = {field.name: getattr(structure, field.name) for field in fields(structure)}
        if (mask := parts.pop("mask")) is not None:
            arrays[f"other{number}"] = np.asarray(mask) != 0
        slices = _arrays_of_slices(parts.pop("slices"))
        kind = next(name for name, kind in _KINDS.items() if kind is type(structure))
        recipe = json.dumps(parts, default=lambda array: array.tolist())
        arrays |= within(f"other{number}", {"kind": kind, "recipe": recipe, **slices})
    return arrays


def structures_in(stored: Arrays) -> dict[str, Structure]:
    """Undo `arrays_of_structures`. Review progress of format 1 has each one's mask alone."""
    structures = {}
    for number, name in enumerate(stored["others"].tolist()):
        mask = stored.get(f"other{number}")
        if own := part_of(stored, f"other{number}"):
            kind = _KINDS[own["kind"].item()]
            structures[name] = kind(
                mask=mask, slices=_slices_in(own), **json.loads(own["recipe"].item())
            )
        else:
            structures[name] = Structure(mask=mask)
    return structures


def within(group: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Put the name of a `group` in front of each array's."""
    return {f"{group}/{name}": array for name, array in arrays.items()}


def part_of(stored: Arrays, group: str) -> dict[str, Array]:
    """Undo `within`."""
    start = f"{group}/"
    return {name.removeprefix(start): stored[name] for name in stored if name.startswith(start)}


def _arrays_of_slices(slices: tuple[FixedSlice, ...]) -> dict[str, Any]:
    masks = {f"slice{number}": fixed.mask for number, fixed in enumerate(slices)}
    places = [(fixed.axis, fixed.index) for fixed in slices]
    idle = [number for number, fixed in enumerate(slices) if not fixed.pulls]
    return {"slices": places, "idle slices": idle, **masks}


def _slices_in(stored: Arrays) -> tuple[FixedSlice, ...]:
    places = enumerate(stored["slices"].tolist())
    idle = stored.get("idle slices", ())
    return tuple(
        FixedSlice(axis, index, stored[f"slice{number}"], pulls=number not in idle)
        for number, (axis, index) in places
    )
