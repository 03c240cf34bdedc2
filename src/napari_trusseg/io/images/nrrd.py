"""NRRD, with the sequences and the segmentations of 3D Slicer and PLUS, through pynrrd."""

import re
from itertools import takewhile
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from napari_trusseg.errors import TrussegError
from napari_trusseg.io.images.stored import (
    Axis,
    Segment,
    StoredImage,
    require_mm_in,
    unit_vectors,
)
from napari_trusseg.io.limits import check_size
from napari_trusseg.io.stamp import COMMENT_FIELD
from napari_trusseg.numerics.arrays import Array

Fields = dict[str, Any]

_SEQUENCE_KINDS = ("list", "time")
_SPACE_KINDS = ("domain", "space")
_NO_KINDS = ("", "none", "???")
_TIME_UNITS = ("s", "sec", "second", "seconds", "ms", "msec", "millisecond", "milliseconds")
_ENCODINGS = ("raw", "ascii", "text", "txt", "gzip", "gz", "bzip2", "bz2")
_TO_LPS = {"r": (-1, -1, 1), "la": (1, -1, 1), "left-a": (1, -1, 1)}  # by how `space` starts


def read(path: Path) -> StoredImage:
    """Read a NRRD file, or a header that names the file of its pixels."""
    with path.open("rb") as file:
        # Given the file itself, pynrrd would drop the letters of a name that are not ASCII.
        lines = [line.decode(errors="replace") for line in takewhile(bytes.strip, file)]
        fields = nrrd.read_header(lines)
        check_size(tuple(fields["sizes"].tolist()))
        _require_known_storage(fields)
        values = nrrd.read_data(fields, file, str(path), index_order="C")

    steps = _steps(fields)
    axes = _axes(fields, steps)
    in_space = [axis is Axis.SPACE for axis in axes]
    space = fields.get("space", "").lower()
    to_lps = next((signs for start, signs in _TO_LPS.items() if space.startswith(start)), 1)
    spacing, directions = unit_vectors((steps[in_space, :3] * to_lps)[::-1])
    origin = np.nan_to_num([*fields.get("space origin", ()), 0, 0, 0][:3]) * to_lps
    units = fields.get("space units", fields.get("spaceunits", []))[:3]
    units += [
        unit for unit, counts in zip(fields.get("units", []), in_space, strict=False) if counts
    ]
    return StoredImage(
        values,
        tuple(axes[::-1]),
        spacing=spacing,
        unit_mm=require_mm_in(units),
        directions=directions,
        origin=origin,
        comment=fields.get(COMMENT_FIELD, ""),
        segments=_segments(fields),
    )


def _require_known_storage(fields: Fields) -> None:
    data_file = str(fields.get("data file") or fields.get("datafile"))
    if data_file.startswith("LIST") or re.search(r"%\d*d\S* -?\d", data_file):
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
    has_frames = any(field.startswith("Seq_Frame0001") for field in fields)  # as PLUS writes them
    axes: list[Axis] = []
    for number, (kind, unit, step) in enumerate(zip(kinds, units, steps, strict=True)):
        lacks_direction = "space directions" in fields and not step[:3].any()
        is_time = unit in _TIME_UNITS or step[3] != 0 or (has_frames and number == count - 1)
        if kind in _SEQUENCE_KINDS or is_time:
            axes.append(Axis.SEQUENCE)
        elif kind not in (*_SPACE_KINDS, *_NO_KINDS) or (
            kind in _NO_KINDS and number == 0 and count > 2 and fields["sizes"][0] in (3, 4)
        ):
            axes.append(Axis.COLOUR)
        elif axes.count(Axis.SPACE) == 3 or (lacks_direction and kind in _NO_KINDS):
            axes.append(Axis.SEQUENCE)
        else:
            axes.append(Axis.SPACE)
    return axes


def _segments(fields: Fields) -> tuple[Segment, ...]:
    """List a Slicer segmentation's segments. Before version 4.11, each had a layer of its own."""
    numbers = (re.fullmatch(r"Segment(\d+)_Name", field) for field in fields)
    return tuple(
        Segment(
            name=fields[f"Segment{number}_Name"],
            layer=int(fields.get(f"Segment{number}_Layer", number)),
            value=int(fields.get(f"Segment{number}_LabelValue", 1)),
        )
        for number in sorted(int(found[1]) for found in numbers if found)
    )
