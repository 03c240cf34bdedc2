"""Layers for the structures that go into an export beside the gland, such as the urethra."""

import numpy as np
from napari.layers import Layer

from napari_trusseg import colours
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.images.scans import shape_of
from napari_trusseg.gui.layers.board import Board
from napari_trusseg.gui.layers.drawings import MASK, STRUCTURE, regions
from napari_trusseg.gui.layers.outlines import labels_on, pixels_in
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.results.findings import check_structure_name
from napari_trusseg.shapes.regions import box_of
from napari_trusseg.shapes.slices import fill_between_slices

_LABEL = "Label "  # starts the name of a structure that was painted in the mask's own layer


def structure_layer(board: Board, name: str, mask: Mask | None = None) -> Layer:
    """Return the layer of a structure. A new one starts from `mask`, or else empty."""
    check_structure_name(name)
    if (layer := board.layer(STRUCTURE + name)) is None:
        count = sum(role.startswith(STRUCTURE) for role in board.roles)
        colour = colours.STRUCTURES[count % len(colours.STRUCTURES)]
        pixels = np.zeros(shape_of(board.image), bool) if mask is None else mask
        layer = board.show(regions(STRUCTURE + name, pixels, [colour], 0.5))
    return layer


def structures_on(board: Board) -> dict[str, Mask]:
    """Read every structure by its name. Any label over 1 in the mask's own layer is one too."""
    structures = {
        role.removeprefix(STRUCTURE): _filled(pixels_in(board.layer(role), board.image), role)
        for role in board.roles
        if role.startswith(STRUCTURE)
    }
    for name, labelled in _labels_in_mask(board).items():
        structures[name] = labelled | structures.get(name, False)
    return structures


def keep_labels_as_structures(board: Board) -> None:
    """Give each label over 1 a structure's layer, since the mask's layer is about to go."""
    for name, labelled in _labels_in_mask(board).items():
        layer = structure_layer(board, name)
        layer.data = layer.data | labelled


def _labels_in_mask(board: Board) -> dict[str, Mask]:
    mask = board.layer(MASK)
    if mask is None or mask.data.max() <= 1:
        return {}
    labels = labels_on(mask, board.image)
    return {f"{_LABEL}{label}": labels == label for label in np.unique(labels[labels > 1])}


def _filled(drawn: Mask, role: str) -> Mask:
    """Fill in the slices between a structure's drawn ones. A mask's label stays as painted."""
    if drawn.ndim == 2 or not drawn.any() or role.startswith(STRUCTURE + _LABEL):
        return drawn
    filled = fill_between_slices(drawn, strays=True)
    within = filled[box_of(filled)]
    has_no_gap = all(within.any(axis=plane).all() for plane in ((1, 2), (0, 2), (0, 1)))
    if not has_no_gap:
        raise TrussegError(f"The {role} is in several pieces. Join them, or erase the strays.")
    return filled
