"""Reads what the user drew: polygons, boundary points or painted labels, on any slices."""

import numpy as np
from napari.layers import Image, Labels, Layer, Points, Shapes
from scipy import ndimage
from skimage.morphology import convex_hull_image

from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.gui.images.scans import between, convert, shape_of
from napari_trusseg.gui.layers.board import role_of
from napari_trusseg.gui.layers.drawings import MASK
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.shapes.contour import Contour

_LEAST_SOLIDITY = 0.6  # of its convex hull; a gland fills more, an open stroke far less


def polygons_in(layer: Shapes | Points, image: Image) -> list[Array]:
    """Return a layer's outlines in the coordinates of `image`: one for a frame, or one a slice."""
    with naming(layer.name):
        _require_same_axes(layer, image)
        if isinstance(layer, Points):
            return _splines(convert(layer.data, layer, image))
        if not layer.nshapes:
            raise TrussegError("Draw an outline first.")
        chosen = list(range(layer.nshapes))
        if image.ndim == 2:
            chosen = list(layer.selected_data) or chosen
            if len(chosen) > 1:
                raise TrussegError("Select the one shape to use.")
        return [_polygon(layer, number, image) for number in chosen]


def labels_on(layer: Labels, image: Image) -> Array:
    """Return a layer's labels on the pixels of `image`, as they lie in the viewer."""
    with naming(layer.name):
        _require_same_axes(layer, image)
    labels, matrix = np.asarray(layer.data), between(image, layer)
    if labels.shape == shape_of(image) and np.allclose(matrix, np.eye(len(matrix))):
        return labels
    return ndimage.affine_transform(
        labels, matrix, 0, shape_of(image), order=0, mode="grid-constant"
    )


def pixels_in(layer: Layer, image: Image) -> Mask:
    """Return the pixels of `image` that a layer's labels cover or its outlines enclose."""
    shape = shape_of(image)
    if isinstance(layer, Labels):
        labels = labels_on(layer, image)
        several = len(np.unique(labels[labels != 0])) > 1
        gland = 1 if role_of(layer) == MASK else layer.selected_label
        return labels == gland if several else labels != 0

    mask = np.zeros(shape, bool)
    for polygon in polygons_in(layer, image):
        if image.ndim == 2:
            return Contour(polygon).to_mask(shape)
        axis = int(np.ptp(polygon, axis=0).argmin())
        slices = np.moveaxis(mask, axis, 0)
        index = round(polygon[0, axis])
        if 0 <= index < len(slices):
            slices[index] |= Contour(np.delete(polygon, axis, axis=1)).to_mask(slices.shape[1:])
    return mask


def enclosed_by(contour: Shapes | Labels, image: Image) -> Mask:
    """Return the pixels within a result's contour layer, whatever the user has added to it."""
    if isinstance(contour, Labels):
        return labels_on(contour, image) != 0
    mask = np.zeros(shape_of(image), bool)
    for number in range(contour.nshapes):
        mask |= Contour(_polygon(contour, number, image)).to_mask(mask.shape)
    return mask


def outline_in(layer: Layer, image: Image) -> Mask:
    """Return the gland that a layer outlines. Painting may cover it, or only go round it."""
    mask = pixels_in(layer, image)
    if not isinstance(layer, Labels) or not mask.any():
        return mask
    if mask.ndim == 2:
        slices = mask[None]
    else:
        slices = np.moveaxis(mask, _sparsest_axis(np.argwhere(mask)), 0)
    for index in np.flatnonzero(slices.any(axis=(1, 2))):
        slices[index] = ndimage.binary_fill_holes(slices[index])
    largest = slices[slices.sum(axis=(1, 2)).argmax()]
    if largest.sum() < _LEAST_SOLIDITY * convex_hull_image(largest).sum():
        raise TrussegError(
            f"{layer.name}: The painting is not one closed region. Close it, and erase strays."
        )
    return mask


def _require_same_axes(layer: Layer, image: Image) -> None:
    if layer.ndim != image.ndim:
        raise TrussegError(f"The layer has {layer.ndim} axes, but {image.name} has {image.ndim}.")


def _polygon(layer: Shapes, number: int, image: Image) -> Array:
    """Return one of a layer's shapes as a polygon on the image."""
    vertices = convert(layer.data[number], layer, image)
    if layer.shape_type[number] != "ellipse":
        return vertices
    turns = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    half_axes = (vertices[[1, 3]] - vertices[0]) / 2  # an ellipse is stored as its box
    return vertices.mean(axis=0) + np.column_stack([np.cos(turns), np.sin(turns)]) @ half_axes


def _splines(points: Array) -> list[Array]:
    if points.shape[1] == 2 or len(points) == 0:
        return [Contour.through_points(points).vertices]
    axis = _sparsest_axis(points)
    indices = np.rint(points[:, axis])
    in_plane = np.delete(points, axis, axis=1)
    splines = []
    for index in np.unique(indices):
        spline = Contour.through_points(in_plane[indices == index])
        splines.append(np.insert(spline.vertices, axis, index, axis=1))
    return splines


def _sparsest_axis(points: Array) -> int:
    """Return the axis on which `points` take the fewest slices: the one that was being sliced."""
    return int(np.argmin([len(np.unique(np.round(column, 3))) for column in points.T]))
