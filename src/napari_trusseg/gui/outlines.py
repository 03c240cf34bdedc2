"""Reads what the user drew: a polygon, boundary points or painted labels."""

import numpy as np
from napari.layers import Image, Labels, Layer, Points, Shapes
from scipy import ndimage
from skimage.morphology import convex_hull_image

from napari_trusseg.arrays import Mask
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.gui.images import convert
from napari_trusseg.sampling import grid_points
from napari_trusseg.shapes.contour import Contour

_LEAST_SOLIDITY = 0.6  # of its convex hull; a gland fills more, an open stroke far less


def contour_in(layer: Shapes | Points, image: Image) -> Contour:
    """Return the outline in a shapes or points layer, in the coordinates of `image`."""
    with naming(layer.name):
        if layer.ndim != 2:
            raise TrussegError("The layer is not 2D. Draw on a single frame.")
        if isinstance(layer, Points):
            return Contour.through_points(convert(layer.data, layer, image))
        chosen = list(layer.selected_data) or list(range(layer.nshapes))
        if len(chosen) != 1:
            raise TrussegError(
                "Select the one shape to use." if chosen else "Draw an outline first."
            )
        vertices = convert(layer.data[chosen[0]], layer, image)
        if layer.shape_type[chosen[0]] != "ellipse":
            return Contour(vertices)
        turns = np.linspace(0, 2 * np.pi, 64, endpoint=False)
        half_axes = (vertices[[1, 3]] - vertices[0]) / 2  # an ellipse is stored as its box
        return Contour(
            vertices.mean(axis=0) + np.column_stack([np.cos(turns), np.sin(turns)]) @ half_axes
        )


def mask_in(layer: Layer | None, image: Image, shape: tuple[int, ...]) -> Mask:
    """Return the region that a layer outlines, on the grid of `image`, which has `shape`."""
    if isinstance(layer, Shapes | Points):
        return contour_in(layer, image).to_mask(shape)
    if not isinstance(layer, Labels):
        raise TrussegError("Draw an outline, or select the layer that holds one.")
    with naming(layer.name):
        if layer.ndim != 2:
            raise TrussegError("The layer is not 2D. Paint on a single frame.")
        places = np.moveaxis(convert(grid_points(shape), image, layer), -1, 0)
        labels = ndimage.map_coordinates(
            np.asarray(layer.data), places, order=0, mode="grid-constant"
        )
        several = len(np.unique(labels[labels != 0])) > 1
        mask = ndimage.binary_fill_holes(labels == layer.selected_label if several else labels != 0)
        if mask.any() and mask.sum() < _LEAST_SOLIDITY * convex_hull_image(mask).sum():
            raise TrussegError("The painting is not one closed region. Close it, and erase strays.")
        return mask
