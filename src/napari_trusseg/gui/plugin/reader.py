"""The reader and the samples that the manifest offers."""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtWidgets import QApplication, QInputDialog

from napari_trusseg.data.geometry import Given
from napari_trusseg.gui.images.scans import LayerData, layer_data
from napari_trusseg.io.files import suffix_of
from napari_trusseg.io.finding import find_sources, group_files, holds_scans
from napari_trusseg.io.images import SUFFIXES
from napari_trusseg.io.scans import is_dicom, read_source
from napari_trusseg.io.sources import Source, choose_source
from napari_trusseg.phantom.samples import sample_frame, sample_volume

_MOST_LAYERS = 50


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
    first, *others = listed = _listed(paths)
    if others:  # napari passes several only for File > Open Files as Stack
        sources = [choose_source(group_files(listed, stack=True), None)]
    else:
        sources = _chosen_in(first) if holds_scans(first) else [Source.of_file(first)]
    return [layer_data(read_source(source, Given())) for source in sources] or [(None,)]  # type: ignore[list-item]


def _chosen_in(folder: Path) -> list[Source]:
    """Ask which of a folder's scans to open, and whether its images are one stack."""
    apart = find_sources(folder).sources
    if len(apart) == 1:
        return apart
    stacked = find_sources(folder, stack=True).sources
    stacks = [source for source in stacked if source not in apart and not source.problem]
    choices = {f"One stack: {source.about}": [source] for source in stacks}
    if len(apart) <= _MOST_LAYERS and all(len(source.files) == 1 for source in apart):
        choices[f"All {len(apart)}, as separate scans"] = apart
    choices |= {f"{n}. {s.about or s.name}": [s] for n, s in enumerate(apart, 1)}
    if QApplication.instance() is None:
        return [choose_source(stacks or apart, None)]
    chosen, answered = QInputDialog.getItem(
        QApplication.activeWindow(), "TRUS prostate", "Open which?", list(choices), 0, False
    )
    return choices[chosen] if answered else []


def _listed(paths: str | list[str]) -> list[Path]:
    return [Path(path) for path in (paths if isinstance(paths, list) else [paths])]
