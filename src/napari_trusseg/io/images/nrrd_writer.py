"""Writing NRRD files.

pynrrd would refuse names that are not ASCII, and put the time into each file. SimpleITK takes
longer to import than a frame takes to read, segment and save.
"""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from napari_trusseg.data.scan import Scan
from napari_trusseg.io.placing import written_grid
from napari_trusseg.io.stamp import COMMENT_FIELD, Stamp
from napari_trusseg.numerics.arrays import Array, Image

_GZIP_LEVEL = 6  # zlib's default; gzip's own is several times slower, and packs masks no better
_GZIP_WINDOW = 16 + zlib.MAX_WBITS  # which asks for gzip's header, with no time in it
_FLOAT_TYPES = {"float32": "float", "float64": "double"}  # NRRD has NumPy's names for the others


def write_nrrd(path: Path, pixels: Image, scan: Scan) -> None:
    """Write `pixels` on the grid of `scan`, with as many axes as that has."""
    grid = written_grid(scan)
    ndim = len(grid.size)
    steps = (np.reshape(grid.direction, (ndim, ndim)) * grid.spacing).T
    _write(path, [pixels.reshape(grid.size[::-1])], steps, grid.origin, scan, {})


def write_nrrd_layers(
    path: Path, layers: Sequence[Image], scan: Scan, fields: Mapping[str, object]
) -> None:
    """Write `layers` on the grid of `scan` in three dimensions, with further `fields`."""
    grid = written_grid(scan)
    *steps, origin = grid.matrix()[:3].T
    volumes = [layer.reshape(grid.shape) for layer in layers]
    _write(path, volumes, np.array(steps[::-1]), origin, scan, fields)


def words(values: Iterable[object]) -> str:
    """Write a field that has several values."""
    return " ".join(map(str, values))


def _write(
    path: Path,
    layers: Sequence[Image],
    steps: Array,
    origin: Iterable[float],
    scan: Scan,
    fields: Mapping[str, object],
) -> None:
    dtype = layers[0].dtype.newbyteorder("<")
    sizes = list(layers[0].shape[::-1])
    directions = [_vector(step) for step in steps]
    kinds = ["domain"] * len(steps)
    if len(layers) > 1:
        sizes.insert(0, len(layers))
        directions.insert(0, "none")
        kinds.insert(0, "list")
    lines = [
        "NRRD0004",
        f"type: {_FLOAT_TYPES.get(dtype.name, dtype.name)}",
        f"dimension: {len(sizes)}",
        "space: left-posterior-superior" if len(steps) == 3 else "space dimension: 2",
        f"sizes: {words(sizes)}",
        f"space directions: {words(directions)}",
        f"kinds: {words(kinds)}",
        "endian: little",
        "encoding: gzip",
        f"space origin: {_vector(origin)}",
        f"{COMMENT_FIELD}:={Stamp.of(scan)}",
        *(f"{key}:={value}" for key, value in fields.items()),
    ]
    packer = zlib.compressobj(_GZIP_LEVEL, wbits=_GZIP_WINDOW)
    with path.open("wb") as file:
        file.write("\n".join(lines).encode() + b"\n\n")
        for planes in zip(*layers, strict=True):
            file.write(packer.compress(np.stack(planes, axis=-1, dtype=dtype).tobytes()))
        file.write(packer.flush())


def _vector(values: Iterable[float]) -> str:
    return f"({','.join(map(str, values))})"
