"""Asks where to save the selected image's mask, and saves it as the user left it."""

from pathlib import Path

import numpy as np
from napari.layers import Labels
from qtpy.QtWidgets import QFileDialog, QWidget

from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.dock import Dock
from napari_trusseg.gui.drawings import CONTOUR, MASK
from napari_trusseg.gui.images import scan_of
from napari_trusseg.gui.outlines import mask_in
from napari_trusseg.io.dataset import free_name
from napari_trusseg.io.files import suffix_of
from napari_trusseg.io.scans import MASK_SUFFIXES, write_mask


def save_mask(dock: Dock) -> None:
    """Save the mask layer, or the contour if that is the one that the user corrected."""
    board = dock.session.board()
    scan, mask, contour = scan_of(board.image), board.layer(MASK), board.layer(CONTOUR)
    if board.is_edited(CONTOUR) and board.is_edited(MASK):
        selected = dock.session.layers.selection.active
        if selected is not mask and selected is not contour:
            raise TrussegError("You edited both the contour and the mask. Select the one to save.")
        chosen = selected
    else:
        chosen = contour if mask is None or board.is_edited(CONTOUR) else mask
    if chosen is None:
        raise TrussegError("There is no mask to save. Segment first.")

    pixels = (
        np.asarray(chosen.data)
        if isinstance(chosen, Labels)
        else mask_in(chosen, board.image, scan.pixels.shape)
    )
    name = f"{free_name(scan.name, [])}_mask{'.nii.gz' if scan.spacing else '.png'}"
    if path := ask_where_to_save(dock, "Save the mask", name, MASK_SUFFIXES):
        write_mask(path, pixels, scan)
        dock.job.say(f"Saved {path}")


def ask_where_to_save(
    parent: QWidget, title: str, name: str, suffixes: tuple[str, ...]
) -> Path | None:
    """Ask for a file, offering `name`. The dialog itself asks before replacing one."""
    patterns = " ".join(f"*{suffix}" for suffix in suffixes)
    chosen, _ = QFileDialog.getSaveFileName(parent, title, name, f"Files ({patterns})")
    if not chosen:
        return None
    path = Path(chosen)
    if not path.suffix:
        path = path.with_suffix(suffix_of(Path(name)))
        if path.exists():
            raise TrussegError(
                f"{path}: This exists already. Choose it by its full name to replace it."
            )
    return path
