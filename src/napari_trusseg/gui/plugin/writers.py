"""The writers behind napari's File > Save Selected Layers."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.layers import Image, Labels

from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.exporting.saving import export_as
from napari_trusseg.gui.images.scans import (
    SCAN_RECORD,
    TRANSFORMS,
    convert,
    scan_of,
    shape_of,
    to_world,
)
from napari_trusseg.gui.layers.board import MADE_FOR, ROLE, image_id
from napari_trusseg.gui.layers.drawings import CONTOUR, MASK
from napari_trusseg.gui.layers.outlines import labels_on
from napari_trusseg.gui.session.session import Session
from napari_trusseg.io.masks import write_mask
from napari_trusseg.io.placing import check_share_outside, share_outside


def write_labels(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """Save a labels layer, with all its values, on the grid of the scan that it lies on."""
    options = {name: attributes[name] for name in (*TRANSFORMS, "metadata", "name")}
    labels = np.asarray(data)
    layer = Labels(labels, **options)
    with naming(path):
        image = _scan_under(layer, data)
        # Other readers give a mask no transform, and then only its shape ties it to its scan.
        is_untransformed = np.allclose(to_world(layer), np.eye(layer.ndim + 1))
        if image is not None and not (is_untransformed and _fits(layer, image)):
            points = convert(np.argwhere(labels), layer, image)
            check_share_outside(share_outside(points, shape_of(image)))
            labels = labels_on(layer, image)
    write_mask(path, labels, scan_of(layer if image is None else image))
    return [path]


def _scan_under(layer: Labels, data: Any) -> Image | None:
    """Find the open scan that a copy of a `layer` with this very `data` was drawn on."""
    viewer = napari.current_viewer()
    lists = [*Session.open_layer_lists(), *([viewer.layers] if viewer else [])]
    layers: Iterable[Any] = next(
        (each for each in lists if any(other.data is data for other in each)), []
    )
    scans = [
        image
        for image in layers
        if isinstance(image, Image) and not image_id(image) and image.ndim == layer.ndim
    ]
    if SCAN_RECORD in layer.metadata:  # ours, or one that napari converted from a scan
        return next((image for image in scans if str(image.unique_id) == image_id(layer)), None)

    clues: tuple[Callable[[Image], bool], ...] = (
        lambda image: _fits(layer, image),
        lambda image: np.allclose(to_world(image), to_world(layer)),
        lambda image: image.visible,
        lambda image: layer.name.startswith(f"{image.name} - "),  # as napari names new labels
    )
    for clue in clues:
        scans = list(filter(clue, scans)) or scans
    if len({(scan.grid, scan.geometry) for scan in map(scan_of, scans)}) > 1:
        raise TrussegError("These labels fit several open scans. Hide all but their own.")
    return scans[0] if scans else None


def _fits(layer: Labels, image: Image) -> bool:
    return shape_of(layer) == shape_of(image)


def _write(format_name: str, path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """Export the findings that a layer belongs to. One that was set aside gives its own mask."""
    metadata = attributes["metadata"]
    role = metadata.get(ROLE)
    corrections = Session.corrections_of(metadata.get(MADE_FOR))
    if corrections is None or role not in (MASK, CONTOUR):
        raise TrussegError("This format saves a result. Select the mask of a scan that is open.")
    findings = corrections.findings
    current = corrections.board.layer(role)
    if current is None or current.data is not data:
        findings = replace(findings, result=findings.result.with_mask(np.asarray(data) == 1))
    return [str(written) for written in export_as(Path(path), findings, format_name)]


# napari's manifest needs a function for each format that its Save dialog offers.
write_stl = partial(_write, "stl")
write_rtstruct = partial(_write, "rtstruct")
write_seg = partial(_write, "seg")
write_csv = partial(_write, "csv")
write_html = partial(_write, "html")
