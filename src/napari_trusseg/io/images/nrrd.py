"""NRRD, with the sequences and the segmentations of 3D Slicer and PLUS, through pynrrd."""

import re
from collections.abc import Sequence
from io import BytesIO
from itertools import compress, takewhile
from pathlib import Path
from typing import Any, BinaryIO

import nrrd
import numpy as np

from napari_trusseg.errors import TrussegError
from napari_trusseg.io.frames import PartwiseGzip
from napari_trusseg.io.images.stored import (
    Axis,
    StoredImage,
    require_mm_in,
    slicer_segments,
    unit_vectors,
)
from napari_trusseg.io.limits import check_size
from napari_trusseg.io.stamp import COMMENT_FIELD
from napari_trusseg.numerics.arrays import Array, Image
from napari_trusseg.sweeps.plus import tracking_in

Fields = dict[str, Any]

_SEQUENCE_KINDS = ("list", "time")
_SPACE_KINDS = ("domain", "space")
_COLOUR_KINDS = ("3-color", "4-color", "rgb-color", "rgba-color")
_NO_KINDS = ("", "none", "???")
_TIME_UNITS = ("s", "sec", "second", "seconds", "ms", "msec", "millisecond", "milliseconds")
_TIME_LABELS = ("t", "time", "frame", "frames")
_ENCODINGS = ("raw", "ascii", "text", "txt", "gzip", "gz", "bzip2", "bz2")
_ELSEWHERE_FIELDS = ("datafile", "lineskip", "byteskip")
_WIDEST_TYPE_BYTES = 8
_VECTOR_FIELDS = ("space directions", "space origin", "measurement frame")

# The signs that turn coordinates into LPS, by how the name of their space starts.
_TO_LPS = {"r": (-1, -1, 1), "la": (1, -1, 1), "left-a": (1, -1, 1)}


def read(path: Path) -> StoredImage:
    """Read a NRRD file, or a header that names the file of its pixels."""
    with path.open("rb") as file:
        # Given the file itself, pynrrd would drop the letters of a name that are not ASCII.
        lines = [line.decode(errors="replace") for line in takewhile(bytes.strip, file)]
        fields = nrrd.read_header(_tidied(lines))
        check_size(tuple(fields["sizes"].tolist()))
        _require_known_storage(fields)
        values = _values(fields, file, path)

    steps = _steps(fields)
    axes = _axes(fields, steps)
    in_space = [axis is Axis.SPACE for axis in axes]
    to_lps = _signs_to_lps(fields)
    spacing, directions = unit_vectors((steps[in_space, :3] * to_lps)[::-1])
    origin = np.nan_to_num([*fields.get("space origin", ()), 0, 0, 0][:3]) * to_lps
    return StoredImage(
        values,
        axes=tuple(axes[::-1]),
        spacing=spacing,
        unit_mm=require_mm_in(_units_of_length(fields, in_space)),
        directions=directions,
        origin=origin,
        comment=fields.get(COMMENT_FIELD, ""),
        segments=slicer_segments(fields),
        tracking=tracking_in(fields),
    )


def _values(fields: Fields, file: BinaryIO, path: Path) -> Image:
    """Read what follows the header. Of gzip, which it would hold twice, pynrrd gives the type."""
    is_gzip = fields["encoding"].lower() in ("gzip", "gz")
    if not is_gzip or any(name.replace(" ", "") in _ELSEWHERE_FIELDS for name in fields):
        return nrrd.read_data(fields, file, str(path), index_order="C")
    one_voxel = {**fields, "encoding": "raw", "dimension": 1, "sizes": np.array([1])}
    voxel = nrrd.read_data(one_voxel, BytesIO(bytes(_WIDEST_TYPE_BYTES)))
    values = np.empty(fields["sizes"][::-1], voxel.dtype)
    with PartwiseGzip(fileobj=file, mode="rb") as stream:
        if stream.readinto(values.reshape(-1).view(np.uint8)) < values.nbytes or stream.read(1):
            raise EOFError
    return values


def _tidied(lines: Sequence[str]) -> list[str]:
    """Remove what ITK reads and pynrrd refuses: spaces in a vector, and a key that is repeated."""
    by_key = {}
    for line in lines:
        key = line.partition(":")[0].strip()
        if key in _VECTOR_FIELDS:
            line = re.sub(r"\s+(?=[^(]*\))", "", line)  # only the spaces inside brackets
        by_key[key] = line
    return list(by_key.values())


def _signs_to_lps(fields: Fields) -> tuple[int, int, int]:
    space = fields.get("space", "").lower()
    for start, signs in _TO_LPS.items():
        if space.startswith(start):
            return signs
    return (1, 1, 1)


def _units_of_length(fields: Fields, in_space: Sequence[bool]) -> list[str]:
    of_space = (fields.get("space units") or fields.get("spaceunits") or [])[:3]
    of_axes = compress(fields.get("units", []), in_space)
    return [*of_space, *of_axes]


def _require_known_storage(fields: Fields) -> None:
    data_file = str(fields.get("data file") or fields.get("datafile"))
    is_numbered = re.search(r"%\d*d\S* -?\d", data_file)  # as in "slice%03d.raw 1 20 1"
    if data_file.startswith("LIST") or is_numbered:
        raise TrussegError("Its pixels lie in several files, which is not read. Save it as .nrrd.")
    if fields["encoding"].lower() not in _ENCODINGS:
        raise TrussegError(f"The encoding {fields['encoding']} is not read. Save it raw.")


def _steps(fields: Fields) -> Array:
    """Return each axis's step (axes, 4) in space and in time. It is 0 where the header has none."""
    steps = np.zeros((fields["dimension"], 4))
    if "space directions" in fields:
        for step, direction in zip(steps, fields["space directions"], strict=True):
            if direction is not None:
                step[: len(direction)] = direction
        return np.nan_to_num(steps)

    spacings = np.nan_to_num(fields.get("spacings", np.zeros(len(steps))))
    in_space = [number for number, axis in enumerate(_axes(fields, steps)) if axis is Axis.SPACE]
    for coordinate, number in enumerate(in_space):
        steps[number, coordinate] = spacings[number]
    return steps


def _axes(fields: Fields, steps: Array) -> list[Axis]:
    """Say what each axis runs along, in the file's order."""
    count = fields["dimension"]
    kinds = [kind.lower() for kind in fields.get("kinds", [""] * count)]
    units = [unit.lower() for unit in fields.get("units", [""] * count)]
    labels = [label.lower() for label in fields.get("labels", [""] * count)]
    has_frames = any(field.startswith("Seq_Frame0001") for field in fields)  # as PLUS writes them
    axes: list[Axis] = []
    for number, (kind, unit, step) in enumerate(zip(kinds, units, steps, strict=True)):
        lacks_direction = "space directions" in fields and not step[:3].any()
        is_named_time = unit in _TIME_UNITS or labels[number] in _TIME_LABELS
        is_time = is_named_time or step[3] != 0 or (has_frames and number == count - 1)
        may_be_rgb = number == 0 and count > 2 and fields["sizes"][0] in (3, 4)
        if kind in _SEQUENCE_KINDS or is_time:
            axes.append(Axis.SEQUENCE)
        elif kind in _COLOUR_KINDS:
            axes.append(Axis.COLOUR)
        elif kind not in (*_SPACE_KINDS, *_NO_KINDS) or (kind in _NO_KINDS and may_be_rgb):
            axes.append(Axis.VECTOR)
        elif axes.count(Axis.SPACE) == 3 or (lacks_direction and kind in _NO_KINDS):
            axes.append(Axis.SEQUENCE)
        else:
            axes.append(Axis.SPACE)
    return axes
