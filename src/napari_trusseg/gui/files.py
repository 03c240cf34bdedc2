"""The reader, the writer and the samples that the manifest offers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from napari_trusseg.errors import naming
from napari_trusseg.gui.images import LayerData, geometry_of, layer_data
from napari_trusseg.io.files import suffix_of
from napari_trusseg.io.scans import SUFFIXES, read_scan, write_pixels
from napari_trusseg.phantom.built_in import sample_frame, sample_volume


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[LayerData]] | None:
    """Return the reader, if it knows the type of every file."""
    return _read if all(suffix_of(each) in SUFFIXES for each in _listed(path)) else None


def write_labels(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """Save a labels layer, with all its values, on the grid of the scan that it was made for."""
    labels = np.asarray(data)
    geometry = geometry_of(attributes["metadata"], attributes["scale"], attributes["units"])
    with naming(path):
        write_pixels(Path(path), labels, geometry.scan(labels))
    return [path]


def frame_sample() -> list[LayerData]:
    """Simulate a frame."""
    return [layer_data(sample_frame().scan)]


def volume_sample() -> list[LayerData]:
    """Simulate a volume."""
    return [layer_data(sample_volume().scan)]


def _read(paths: str | list[str]) -> list[LayerData]:
    return [layer_data(read_scan(path)) for path in _listed(paths)]


def _listed(paths: str | list[str]) -> list[Path]:
    return [Path(path) for path in (paths if isinstance(paths, list) else [paths])]
