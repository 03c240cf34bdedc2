"""Reading the scans that the user chose or dropped."""

from collections.abc import Sequence
from pathlib import Path

from qtpy.QtWidgets import QApplication, QInputDialog

from napari_trusseg.data.given import Given
from napari_trusseg.data.scan import Scan
from napari_trusseg.io.finding import find_sources, group_files, holds_scans
from napari_trusseg.io.scans import read_source
from napari_trusseg.io.sources import Source, choose_source

_MOST_LAYERS = 50


def read_scans(paths: Sequence[Path]) -> list[Scan]:
    """Read files and folders. Of a folder that holds several scans, the user is asked which."""
    files = [path for path in paths if not holds_scans(path)]
    sources = group_files(files, stack=False) if len(files) > 1 else []
    if len(files) == 1 or (files and not sources):
        sources = [Source.of_file(files[0])]
    for folder in filter(holds_scans, paths):
        sources += _chosen_in(folder)
    return [read_source(source, Given()) for source in sources]


def read_stack(files: Sequence[Path]) -> Scan:
    """Read files as the slices of one scan."""
    return read_source(choose_source(group_files(files, stack=True), None), Given())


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
