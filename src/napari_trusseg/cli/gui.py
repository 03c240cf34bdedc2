"""``trusseg gui``."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from napari_trusseg.errors import TrussegError


def gui(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Scans to open, or an output folder to review.")
    ] = None,
) -> None:
    """Open napari with the docks."""
    from napari_trusseg.cohort.folder import Folder
    from napari_trusseg.io.scans import read_scan

    outputs = [file for file in files or [] if Folder(file).records()]
    scans = [read_scan(file) for file in files or [] if file not in outputs]
    if obstacle := why_no_window():
        raise TrussegError(obstacle)

    from napari_trusseg.gui.plugin.window import run_window

    run_window(scans, review=outputs[0] if outputs else None)


def why_no_window() -> str | None:
    """Return what stops a window from opening, if anything. Qt itself would abort."""
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        return "There is no display to open a window on."
    if not any(map(find_spec, ("PyQt6", "PySide6", "PyQt5"))):
        return "No Qt binding is installed. Install this package with its pyqt6 or pyside6 extra."
    return None
