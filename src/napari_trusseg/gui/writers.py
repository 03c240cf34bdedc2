"""The writers behind napari's File > Save Selected Layers."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.gui.board import MADE_FOR, ROLE
from napari_trusseg.gui.drawings import CONTOUR, MASK
from napari_trusseg.gui.final import final_findings
from napari_trusseg.gui.images import geometry_of
from napari_trusseg.gui.session import Session
from napari_trusseg.io.exports import export_as
from napari_trusseg.io.masks import write_pixels


def write_labels(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """Save a labels layer, with all its values, on the grid of the scan that it was made for."""
    labels = np.asarray(data)
    geometry = geometry_of(attributes["metadata"], attributes["scale"], attributes["units"])
    with naming(path):
        write_pixels(Path(path), labels, geometry.scan(labels))
    return [path]


def _write(kind: str, path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    metadata = attributes["metadata"]
    found = Session.holding(metadata.get(MADE_FOR))
    if found is None or metadata.get(ROLE) not in (MASK, CONTOUR):
        raise TrussegError("This format saves a result. Select the mask of a scan that is open.")
    findings = final_findings(*found, mask=np.asarray(data) == 1)
    return [str(written) for written in export_as(Path(path), findings, kind)]


write_stl, write_rtstruct, write_seg, write_csv, write_html = (
    partial(_write, kind) for kind in ("stl", "rtstruct", "seg", "csv", "html")
)
