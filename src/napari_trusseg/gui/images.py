"""Scans as image layers and back, and points between layers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Layer
from skimage.color import rgb2gray

from napari_trusseg.arrays import Array
from napari_trusseg.errors import naming
from napari_trusseg.io.files import stem_of
from napari_trusseg.scan import Grid, Scan

LayerData = tuple[Any, dict[str, Any], str]

_KEY = "trusseg"


@dataclass(frozen=True)
class Geometry:
    """What a layer's scale cannot hold. It lives in the layer's metadata."""

    spacing: tuple[float, ...] | None = None
    source: str = "unknown"
    grid: Grid | None = None

    def metadata(self) -> dict[str, Any]:
        """Return the metadata of a layer that has this geometry."""
        return {_KEY: self}

    def scan(self, pixels: Array, name: str = "") -> Scan:
        """Give `pixels` this geometry, or as much of it as still fits them."""
        fits = self.grid and [n for n in self.grid.size[::-1] if n > 1] == list(pixels.shape)
        spacing = self.spacing if len(self.spacing or ()) == pixels.ndim else None
        with naming(name):
            grid = self.grid if fits else None
            return Scan(pixels, spacing, spacing_source=self.source, grid=grid, name=name)


def layer_data(scan: Scan) -> LayerData:
    """Describe a scan as an image layer."""
    geometry = Geometry(scan.spacing, scan.spacing_source, scan.grid)
    options = {"name": stem_of(Path(scan.name)), "rgb": False, "metadata": geometry.metadata()}
    if scan.spacing:
        options |= {"scale": scan.spacing, "units": "mm"}
    return scan.pixels, options, "image"


def geometry_of(metadata: dict[str, Any], scale: Any, units: Any) -> Geometry:
    """Return the geometry that this plugin recorded, or else what a layer's own units imply.

    A scale with no unit of length is no calibration: other readers leave it at 1.
    """
    recorded: Geometry = metadata.get(_KEY, Geometry())
    if recorded.source == "given" or not all(unit.is_compatible_with("mm") for unit in units):
        return recorded
    steps = zip(np.abs(scale).tolist(), units, strict=True)
    spacing = tuple(float((step * unit).m_as("mm")) for step, unit in steps)
    if (
        recorded.spacing
        and len(spacing) == len(recorded.spacing)
        and np.allclose(spacing, recorded.spacing)
    ):
        return recorded
    return Geometry(spacing, "layer scale", recorded.grid)


def layer_geometry(layer: Layer) -> Geometry:
    """Return the geometry of a layer."""
    return geometry_of(layer.metadata, layer.scale, layer.units)


def calibrate(layer: Image, spacing: float) -> None:
    """Record the pixel size that the user typed, or with 0 forget it. The view does not move."""
    grid = layer_geometry(layer).grid
    geometry = Geometry((spacing,) * layer.ndim, "given", grid) if spacing else Geometry(grid=grid)
    layer.metadata.update(geometry.metadata())


def scan_of(layer: Image) -> Scan:
    """Return the scan that an image layer shows."""
    pixels = np.asarray(layer.data[0] if layer.multiscale else layer.data)
    pixels = rgb2gray(pixels[..., :3]) if layer.rgb else pixels
    return layer_geometry(layer).scan(pixels, layer.name)


def placement(image: Image) -> dict[str, Any]:
    """Return the options that lay another layer exactly over `image`."""
    options = {
        name: getattr(image, name) for name in ("scale", "translate", "rotate", "shear", "units")
    }
    return options | {"affine": image.affine.affine_matrix}


def convert(points: Array, source: Layer, target: Layer) -> Array:
    """Take `points` (..., 2) from one 2D layer's coordinates to another's, through the world."""
    basis = ((0, 0), (1, 0), (0, 1))
    origin, *ends = (np.array(target.world_to_data(source.data_to_world(p))) for p in basis)
    return origin + np.asarray(points, dtype=float) @ (np.array(ends) - origin)
