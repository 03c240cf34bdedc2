"""An image's outline and structures as the user left them. All that is saved comes from here."""

from napari.layers import Labels, Layer

from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.layers.board import Board, role_of
from napari_trusseg.gui.layers.drawings import CONTOUR, LISTED, MASK, STRUCTURE
from napari_trusseg.gui.layers.outlines import pixels_in
from napari_trusseg.gui.session.session import Session
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.results.findings import Findings
from napari_trusseg.shapes.regions import box_of
from napari_trusseg.shapes.slices import fill_between_slices


def final_mask(session: Session) -> tuple[Layer, Mask]:
    """Return whichever layer of the result the user selected or corrected, and its pixels."""
    return _mask_of(session, session.board(), session.layers.selection.active)


def final_findings(
    session: Session, board: Board | None = None, mask: Mask | None = None
) -> Findings:
    """Gather all there is to say of an image, by default the selected one, with its `mask`."""
    board = board or session.board()
    corrections = session.corrections(board)
    corrections.require_same_geometry()
    if mask is None:
        _, mask = _mask_of(session, board, None)
    drawn = (role for role in board.roles if role.startswith(STRUCTURE))
    others = {role.removeprefix(STRUCTURE): _structure(board, role) for role in drawn}
    return Findings(corrections.current().with_mask(mask), session.details(board), others)


def _mask_of(session: Session, board: Board, selected: Layer | None) -> tuple[Layer, Mask]:
    corrections = session.corrections(board)
    layer = _chosen(board, selected, corrections.edits.has_painting)
    if layer is board.layer(MASK) and corrections.has_result and not board.is_moved(MASK):
        return layer, corrections.current().mask
    return layer, pixels_in(layer, board.image)


def _structure(board: Board, role: str) -> Mask:
    """Read a structure, with the slices between drawn ones filled in."""
    drawn = pixels_in(board.layer(role), board.image)
    if drawn.ndim == 2 or not drawn.any():
        return drawn
    filled = fill_between_slices(drawn, strays=True)
    within = filled[box_of(filled)]
    if not all(within.any(axis=others).all() for others in ((1, 2), (0, 2), (0, 1))):
        raise TrussegError(f"The {role} is in several pieces. Join them, or erase the strays.")
    return filled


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
