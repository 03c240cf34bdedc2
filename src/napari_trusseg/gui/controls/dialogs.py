"""Asking for files and folders. Each dialog opens where the last one ended."""

from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QWidget

from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.controls import preferences
from napari_trusseg.io.files import suffix_of


def ask_for_folder(parent: QWidget, title: str) -> Path | None:
    """Ask for a folder."""
    if not (
        chosen := QFileDialog.getExistingDirectory(parent, title, preferences.recall("folder"))
    ):
        return None
    preferences.remember("folder", chosen)
    return Path(chosen)


def ask_for_file(parent: QWidget, title: str, types: str) -> Path | None:
    """Ask for a file that exists."""
    chosen, _ = QFileDialog.getOpenFileName(parent, title, preferences.recall("folder"), types)
    if not chosen:
        return None
    preferences.remember("folder", str(Path(chosen).parent))
    return Path(chosen)


def ask_for_files(parent: QWidget, title: str) -> list[Path]:
    """Ask for any number of files, of any type."""
    chosen, _ = QFileDialog.getOpenFileNames(parent, title, preferences.recall("folder"))
    if chosen:
        preferences.remember("folder", str(Path(chosen[0]).parent))
    return [Path(each) for each in chosen]


def ask_where_to_save(
    parent: QWidget, title: str, name: str, suffixes: tuple[str, ...]
) -> Path | None:
    """Ask for a file, offering `name`. The dialog itself asks before replacing one."""
    patterns = " ".join(f"*{suffix}" for suffix in suffixes)
    offered = str(Path(preferences.recall("folder"), name))
    chosen, _ = QFileDialog.getSaveFileName(parent, title, offered, f"Files ({patterns})")
    if not chosen:
        return None
    path = Path(chosen)
    preferences.remember("folder", str(path.parent))
    if not path.suffix:
        path = path.with_suffix(suffix_of(Path(name)))
        if path.exists():
            raise TrussegError(
                f"{path}: This exists already. Choose it by its full name to replace it."
            )
    return path
