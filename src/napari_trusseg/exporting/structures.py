"""All the structures in one file: a multi-label mask, or a 3D Slicer segmentation."""

from pathlib import Path

import numpy as np
from PIL import ImageColor

from napari_trusseg.io.images.nrrd_writer import words, write_nrrd_layers
from napari_trusseg.io.masks import write_mask
from napari_trusseg.io.placing import written_grid
from napari_trusseg.io.table import write_table
from napari_trusseg.numerics.arrays import Image, Mask
from napari_trusseg.results.findings import Findings
from napari_trusseg.shapes.regions import box_of

_SLICER_FIELDS = {
    "Segmentation_ContainedRepresentationNames": "Binary labelmap|",
    "Segmentation_MasterRepresentation": "Binary labelmap",
    "Segmentation_ReferenceImageExtentOffset": "0 0 0",
}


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
    fields: dict[str, object] = dict(_SLICER_FIELDS)
    for number, (name, mask) in enumerate(findings.structures.items()):
        free = (index for index, layer in enumerate(layers) if not layer[mask].any())
        layer = next(free, len(layers))
        if layer == len(layers):
            layers.append(_empty_labels(findings))
        layers[layer][mask] = values[name]
        segment = {
            "ID": f"Segment_{values[name]}",
            "Name": name,
            "Color": words(np.divide(ImageColor.getrgb(colours[name]), 255).round(4)),
            "Layer": layer,
            "LabelValue": values[name],
            "Extent": _extent(mask.reshape(shape)),
        }
        fields |= {f"Segment{number}_{key}": value for key, value in segment.items()}
    write_nrrd_layers(path, layers, findings.result.scan, fields)


def _label_values(findings: Findings) -> dict[str, int]:
    """Count the structures from 1, the empty ones too, so that a cohort's values agree."""
    return {name: value for value, name in enumerate(findings.names, 1)}


def _empty_labels(findings: Findings) -> Image:
    dtype = np.min_scalar_type(len(_label_values(findings)))
    return np.zeros(findings.result.mask.shape, dtype)


def _extent(mask: Mask) -> str:
    """Give the first and the last column, row and slice of a structure."""
    return words(f"{side.start} {side.stop - 1}" for side in box_of(mask)[::-1])
