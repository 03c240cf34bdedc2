"""The reader and the samples that the manifest offers."""

from collections.abc import Callable
from pathlib import Path

from napari_trusseg.gui.images.reading import read_scans, read_stack
from napari_trusseg.gui.images.scans import LayerData, layer_data
from napari_trusseg.io.files import suffix_of
from napari_trusseg.io.finding import holds_scans
from napari_trusseg.io.images import SUFFIXES
from napari_trusseg.io.scans import is_dicom
from napari_trusseg.phantom.samples import sample_frame, sample_volume


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[LayerData]] | None:
    """Return the reader, if it knows the type of every file."""
    known = (holds_scans(p) or suffix_of(p) in SUFFIXES or is_dicom(p) for p in _listed(path))
    return _read if all(known) else None


def frame_sample() -> list[LayerData]:
    """Simulate a frame."""
    return [layer_data(sample_frame().scan)]


def volume_sample() -> list[LayerData]:
    """Simulate a volume."""
    return [layer_data(sample_volume().scan)]


def _read(paths: str | list[str]) -> list[LayerData]:
    listed = _listed(paths)
    # napari passes several only for File > Open Files as Stack.
    scans = [read_stack(listed)] if len(listed) > 1 else read_scans(listed)
    return [layer_data(scan) for scan in scans] or [(None,)]  # type: ignore[list-item]


def _listed(paths: str | list[str]) -> list[Path]:
    return [Path(path) for path in (paths if isinstance(paths, list) else [paths])]
