"""Asks where to save the selected image's mask, and saves it as the user left it."""

from pathlib import Path

from napari.layers import Labels, Layer
from qtpy.QtWidgets import QFileDialog, QWidget

from napari_trusseg.arrays import Mask
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.board import Board, role_of
from napari_trusseg.gui.dock import Dock
from napari_trusseg.gui.drawings import CONTOUR, LISTED, MASK
from napari_trusseg.gui.images import scan_of
from napari_trusseg.gui.outlines import pixels_in
from napari_trusseg.gui.session import Session
from napari_trusseg.io.dataset import free_name
from napari_trusseg.io.files import suffix_of
from napari_trusseg.io.scans import MASK_SUFFIXES, write_mask


def final_mask(session: Session) -> tuple[Layer, Mask]:
    """Return whichever layer of the result the user selected or corrected, and its pixels."""
    board, corrections = session.board(), session.corrections()
    layer = _chosen(board, session.layers.selection.active, corrections.edits.has_painting)
    if layer is board.layer(MASK) and corrections.has_result and not board.is_moved(MASK):
        return layer, corrections.current().mask
    return layer, pixels_in(layer, board.image)


def save_mask(dock: Dock) -> None:
    """Save the final mask."""
    scan, (layer, mask) = scan_of(dock.session.board().image), final_mask(dock.session)
    plain = scan.kind == "frame" and scan.spacing is None
    name = f"{free_name(scan.name, [])}_mask{'.png' if plain else '.nii.gz'}"
    if path := ask_where_to_save(dock, f"Save {layer.name}", name, MASK_SUFFIXES):
        write_mask(path, mask, scan)
        dock.job.say(f"Saved {layer.name} as {path}")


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


def _chosen(board: Board, selected: Layer | None, painted: bool) -> Layer:
    current = [layer for role in (MASK, CONTOUR) if (layer := board.layer(role)) is not None]
    changed = {MASK: painted or board.is_edited(MASK), CONTOUR: board.is_edited(CONTOUR)}
    edited = [layer for layer in current if changed[str(role_of(layer))]]
    if selected is not None and role_of(selected) == LISTED:
        return selected
    is_result = role_of(selected) in (MASK, CONTOUR) or (
        isinstance(selected, Labels) and not role_of(selected)
    )
    if is_result and (selected not in current or selected in edited):
        return selected
    if len(edited) > 1:
        raise TrussegError("You edited both the contour and the mask. Select the one to save.")
    if not current:
        raise TrussegError("There is no mask to save. Segment first, or select one.")
    return (edited or current)[0]
