"""All the structures in one file: a multi-label mask, or a 3D Slicer segmentation."""

import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import ImageColor

from napari_trusseg.io.masks import write_mask
from napari_trusseg.io.placing import written_grid
from napari_trusseg.io.stamp import COMMENT_FIELD, Stamp
from napari_trusseg.io.table import write_table
from napari_trusseg.numerics.arrays import Image, Mask
from napari_trusseg.results.findings import Findings
from napari_trusseg.shapes.regions import box_of

_GZIP_LEVEL = 6  # zlib's default; gzip's own is several times slower, and packs masks no better
_GZIP_WINDOW = 16 + zlib.MAX_WBITS  # which asks for gzip's header, with no time in it


def write_labels(mask_path: Path, table_path: Path, findings: Findings) -> None:
    """Write one value a voxel. The gland covers its margin, and other structures cover both."""
    structures = findings.structures
    values = _label_values(findings)
    labels = _empty_labels(findings)
    gland, margin, *others = findings.names
    for name in (margin, gland, *others):
        if name in structures:
            labels[structures[name]] = values[name]
    write_mask(mask_path, labels, findings.result.scan)
    names = {0: "Background"} | {values[name]: name for name in structures}
    write_table(table_path, [{"value": value, "name": name} for value, name in names.items()])


def write_seg_nrrd(path: Path, findings: Findings) -> None:
    """Write each structure whole, by putting those that overlap in different layers."""
    values = _label_values(findings)
    colours = findings.colours
    shape = written_grid(findings.result.scan).shape
    layers: list[Image] = []
    segment_lines = []
    for number, (name, mask) in enumerate(findings.structures.items()):
        free = (index for index, layer in enumerate(layers) if not layer[mask].any())
        layer = next(free, len(layers))
        if layer == len(layers):
            layers.append(_empty_labels(findings))
        layers[layer][mask] = values[name]
        fields = {
            "ID": f"Segment_{values[name]}",
            "Name": name,
            "Color": _words(np.divide(ImageColor.getrgb(colours[name]), 255).round(4)),
            "Layer": layer,
            "LabelValue": values[name],
            "Extent": _extent(mask.reshape(shape)),
        }
        segment_lines += [f"Segment{number}_{key}:={value}" for key, value in fields.items()]

    # pynrrd would refuse names that are not ASCII, and put the time into each file.
    lines = _header_lines(findings, layers) + segment_lines
    packer = zlib.compressobj(_GZIP_LEVEL, wbits=_GZIP_WINDOW)
    planes = zip(*(layer.reshape(shape) for layer in layers), strict=True)
    packed = [packer.compress(np.stack(each, axis=-1).data) for each in planes]
    path.write_bytes(b"".join(["\n".join(lines).encode(), b"\n\n", *packed, packer.flush()]))


def _label_values(findings: Findings) -> dict[str, int]:
    """Count the structures from 1, the empty ones too, so that a cohort's values agree."""
    return {name: value for value, name in enumerate(findings.names, 1)}


def _empty_labels(findings: Findings) -> Image:
    dtype = np.min_scalar_type(len(_label_values(findings)))
    return np.zeros(findings.result.mask.shape, dtype.newbyteorder("<"))


def _header_lines(findings: Findings, layers: list[Image]) -> list[str]:
    scan = findings.result.scan
    grid = written_grid(scan)
    *steps, origin = grid.matrix()[:3].T
    sizes = list(grid.shape[::-1])
    directions = [_vector(step) for step in steps[::-1]]
    kinds = ["domain"] * 3
    if len(layers) > 1:
        sizes.insert(0, len(layers))
        directions.insert(0, "none")
        kinds.insert(0, "list")
    return [
        "NRRD0004",
        f"type: {layers[0].dtype.name}",
        f"dimension: {len(sizes)}",
        "space: left-posterior-superior",
        f"sizes: {_words(sizes)}",
        f"space directions: {_words(directions)}",
        f"kinds: {_words(kinds)}",
        "endian: little",
        "encoding: gzip",
        f"space origin: {_vector(origin)}",
        f"{COMMENT_FIELD}:={Stamp.of(scan)}",
        "Segmentation_ContainedRepresentationNames:=Binary labelmap|",
        "Segmentation_MasterRepresentation:=Binary labelmap",
        "Segmentation_ReferenceImageExtentOffset:=0 0 0",
    ]


def _extent(mask: Mask) -> str:
    """Give the first and the last column, row and slice of a structure."""
    return _words(f"{side.start} {side.stop - 1}" for side in box_of(mask)[::-1])


def _vector(values: Iterable[float]) -> str:
    return f"({','.join(map(str, values))})"


def _words(values: Iterable[object]) -> str:
    return " ".join(map(str, values))
