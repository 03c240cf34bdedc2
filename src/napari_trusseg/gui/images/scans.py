"""Scans as image layers and back, and points between layers."""

import zlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Image, Layer

from napari_trusseg.data.geometry import Geometry, Kind, Length, SpacingSource, header_lengths
from napari_trusseg.data.scan import Grid, Header, Scan
from napari_trusseg.errors import naming
from napari_trusseg.io.colour import to_grey
from napari_trusseg.io.files import stem_of
from napari_trusseg.numerics.arrays import Array

LayerData = tuple[Any, dict[str, Any], str]
Lengths = tuple[float | None, ...]

TRANSFORMS = ("scale", "translate", "rotate", "shear", "affine", "units")
SCAN_RECORD = "trusseg"

_SAMPLES = 2**16  # pixels whose checksum shows that a script wrote into a layer's array
_SQUARE = 0.01  # cosine between two axes that rounding explains
_SHEARED = "The layer is sheared, so its pixels have no one size. Resample it, or type the size."


@dataclass(frozen=True)
class ScanRecord:
    """What a layer's transform cannot hold. It lives in the layer's metadata.

    Attributes
    ----------
    geometry : Geometry
    shown : tuple
        The mm along each axis that the layer had then. One that has changed since is the user's.
    grid : Grid or None
        It holds only for pixels of this `shape`.
    header : Header or None
        Its files and DICOM identity hold only for pixels of this `checksum`.
    """

    geometry: Geometry
    shown: Lengths
    grid: Grid | None = None
    header: Header | None = None
    shape: tuple[int, ...] = ()
    checksum: int = 0


@dataclass(frozen=True, eq=False)
class _Read:
    """A layer's `scan`, as it was made from its `data` when that had this `checksum`."""

    data: Any
    checksum: int
    scan: Scan


_READ: "WeakKeyDictionary[Layer, _Read]" = WeakKeyDictionary()


def layer_name(scan: Scan) -> str:
    """Return what a scan's layer is called, unless another layer has that name."""
    return stem_of(Path(scan.name)) if len(scan.header.files) < 2 else scan.name


def layer_data(scan: Scan) -> LayerData:
    """Describe a scan as an image layer, which gets pixels of its own."""
    ndim = scan.pixels.ndim
    options: dict[str, Any] = {"name": layer_name(scan), "rgb": False}
    if scan.spacing:
        shown: Lengths = (1.0, *scan.spacing)[-ndim:]
        options |= {"scale": shown, "units": "mm"}
    else:
        shown = (None,) * ndim
        options["scale"] = (1, *scan.aspect)[-ndim:]
    checksum = checksum_of(scan.pixels)
    record = ScanRecord(scan.geometry, shown, scan.grid, scan.header, scan.pixels.shape, checksum)
    return np.array(scan.pixels), options | {"metadata": {SCAN_RECORD: record}}, "image"


def layer_geometry(layer: Layer) -> Geometry:
    """Return the geometry that this plugin recorded, with any length that the layer has been given.

    A scale with no unit of length is no calibration: other readers leave it at 1.
    """
    shown = _shown_lengths(layer)
    from_layer = header_lengths(shown, SpacingSource.LAYER)
    if _is_sheared(layer):
        from_layer = (Length(doubt=_SHEARED),) * layer.ndim
    record: ScanRecord | None = layer.metadata.get(SCAN_RECORD)
    if record is None or len(record.shown) != layer.ndim:
        if layer.ndim not in (2, 3):
            return Geometry(Kind.VOLUME)
        geometry = Geometry.of_axes(from_layer, shape_of(layer))
        is_timed = layer.ndim == 3 and layer.units[0].is_compatible_with("s")
        return geometry.as_cine() if is_timed else geometry

    geometry = record.geometry
    lengths = list(geometry.lengths)
    for axis in range(-len(lengths), 0):
        now, before = shown[axis], record.shown[axis]
        if now is not None and not (before and np.isclose(now, before)):
            lengths[axis] = replace(
                from_layer[axis], in_header=lengths[axis].in_header or lengths[axis].mm
            )
    step = lengths.pop(geometry.step_axis) if geometry.kind is Kind.VOLUME else geometry.step
    return replace(geometry, pixel=(lengths[0], lengths[1]), step=step)


def record_of(layer: Layer, geometry: Geometry | None = None) -> ScanRecord:
    """Return what to keep in the metadata of a layer, or of one that is made for it."""
    geometry, shown = geometry or layer_geometry(layer), _shown_lengths(layer)
    record = layer.metadata.get(SCAN_RECORD, ScanRecord(geometry, shown))
    return replace(record, geometry=geometry, shown=shown)


def shape_of(layer: Layer) -> tuple[int, ...]:
    """Return the shape of a layer's pixels, without any axis of colours."""
    return tuple(layer.data.shape[: layer.ndim])


def scan_of(layer: Layer) -> Scan:
    """Return the scan that a layer shows. Its pixels are read once, which matters for lazy ones."""
    data = layer.data[0] if layer.multiscale else layer.data
    checksum = checksum_of(data) if isinstance(data, np.ndarray) else 0
    geometry = layer_geometry(layer)
    read = _READ.get(layer)
    if read is None or read.data is not data or read.checksum != checksum:
        scan = _read_scan(layer, np.asarray(data), geometry)
    elif (read.scan.geometry, read.scan.name) != (geometry, layer.name):
        scan = replace(read.scan, geometry=geometry, name=layer.name)
    else:
        return read.scan
    _READ[layer] = _Read(data, checksum, scan)
    return scan


def checksum_of(pixels: Array) -> int:
    """Return a number that differs, all but surely, for another scan's pixels."""
    stride = (1 + pixels.size // _SAMPLES) | 1  # odd, or it could keep to a few black columns
    return zlib.crc32(pixels.flat[::stride].tobytes())


def _read_scan(layer: Layer, pixels: Array, geometry: Geometry) -> Scan:
    """Make a scan with pixels of its own, which a script that writes into the layer leaves be."""
    pixels = to_grey(pixels[..., :3]) if getattr(layer, "rgb", False) else pixels.copy()
    record = record_of(layer, geometry)
    grid, header = (record.grid, record.header) if record.shape == pixels.shape else (None, None)
    if header and record.checksum != checksum_of(pixels):
        header = replace(header, files=(), members=(), planes=())
    with naming(layer.name):
        return Scan(pixels, geometry=geometry, grid=grid, name=layer.name, header=header)


def _shown_lengths(layer: Layer) -> Lengths:
    """Return the mm that a step along each axis covers, by scale and affine together."""
    steps = to_world(layer)[:-1, :-1]
    unit_mm = np.array([_mm_in(unit) for unit in layer.units])
    lengths = np.linalg.norm(steps * unit_mm[:, None], axis=0)
    in_space = ~steps[unit_mm == 0].any(axis=0)
    return tuple(
        mm if is_length else None for mm, is_length in zip(lengths.tolist(), in_space, strict=True)
    )


def _is_sheared(layer: Layer) -> bool:
    steps = to_world(layer)[:-1, :-1]
    directions = steps / np.linalg.norm(steps, axis=0)
    return not np.allclose(directions.T @ directions, np.eye(layer.ndim), atol=_SQUARE)


@cache
def _mm_in(unit: Any) -> float:
    """Return the mm in a unit, or 0 if it is no length. pint is slow, and every dock asks often."""
    return float((1 * unit).m_as("mm")) if unit.is_compatible_with("mm") else 0.0


def placement(image: Image, origin: Array | float = 0, step: Array | float = 1) -> dict[str, Any]:
    """Return options that put a layer's pixels `step` apart, from `origin` of `image`."""
    options = {name: getattr(image, name) for name in TRANSFORMS}
    corner = image.affine.inverse(image.data_to_world(np.broadcast_to(origin, image.ndim)))
    return options | {
        "scale": image.scale * step,
        "translate": corner,
        "affine": image.affine.affine_matrix,
    }


def to_world(layer: Layer) -> Array:
    """Return the homogeneous matrix that takes a layer's coordinates to the world's."""
    origin = np.array(layer.data_to_world(np.zeros(layer.ndim)))
    matrix = np.eye(layer.ndim + 1)
    matrix[:-1, -1] = origin
    for axis, step in enumerate(np.eye(layer.ndim)):
        matrix[:-1, axis] = layer.data_to_world(step) - origin
    return matrix


def between(source: Layer, target: Layer) -> Array:
    """Return the homogeneous matrix from one layer's coordinates to another's."""
    return np.linalg.solve(to_world(target), to_world(source))


def convert(points: Array, source: Layer, target: Layer) -> Array:
    """Take `points` (..., ndim) from one layer's coordinates to another's."""
    matrix = between(source, target)
    return np.asarray(points, dtype=float) @ matrix[:-1, :-1].T + matrix[:-1, -1]
