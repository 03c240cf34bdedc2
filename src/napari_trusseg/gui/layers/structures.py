"""Layers for the structures that go into an export beside the gland, such as the urethra."""

import numpy as np
from napari.layers import Layer

from napari_trusseg import colours
from napari_trusseg.gui.images.scans import shape_of
from napari_trusseg.gui.layers.board import Board
from napari_trusseg.gui.layers.drawings import STRUCTURE, regions
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.results.findings import check_structure_name


def structure_layer(board: Board, name: str, mask: Mask | None = None) -> Layer:
    """Return the layer of a structure. A new one starts from `mask`, or else empty."""
    check_structure_name(name)
    if (layer := board.layer(STRUCTURE + name)) is None:
        count = sum(role.startswith(STRUCTURE) for role in board.roles)
        colour = colours.STRUCTURES[count % len(colours.STRUCTURES)]
        pixels = np.zeros(shape_of(board.image), bool) if mask is None else mask
        layer = board.show(regions(STRUCTURE + name, pixels, [colour], 0.5))
    return layer
