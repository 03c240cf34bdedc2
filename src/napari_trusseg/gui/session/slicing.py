"""Turning the viewer to a slice of an image. The viewer may have more axes than the image."""

import numpy as np
from napari.components import Dims
from napari.layers import Image

from napari_trusseg.data.geometry import Kind
from napari_trusseg.numerics.arrays import IndexPoints
from napari_trusseg.results.result import Result


def slice_across(dims: Dims, axis: int) -> None:
    """Show a volume's slices across one of its axes."""
    extra = dims.ndim - 3
    in_plane = np.delete(range(3), axis)
    dims.order = (*range(extra), extra + axis, *(extra + in_plane).tolist())


def go_to_slice(dims: Dims, image: Image, axis: int, point: IndexPoints) -> None:
    """Move along one of a volume's axes to the slice that holds a point."""
    dims.set_point(dims.ndim - 3 + axis, image.data_to_world(point)[axis])


def show_gland(dims: Dims, image: Image, result: Result) -> None:
    """Turn to a volume's transverse slices, and to the gland's middle if none of it shows."""
    if result.scan.kind is not Kind.VOLUME or not result.view:
        return
    axis = result.view.probe.slice_axis
    if not result.edits.are_made:
        slice_across(dims, axis)
    vertices = result.outline.vertices
    shown = image.world_to_data(dims.point)[axis]
    if not vertices[:, axis].min() < shown < vertices[:, axis].max():
        go_to_slice(dims, image, axis, vertices.mean(axis=0))
