"""Scans as image layers and back, and points between layers."""

from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Layer
from skimage.color import rgb2gray

from napari_trusseg.arrays import Array
from napari_trusseg.errors import naming
from napari_trusseg.io.files import stem_of
from napari_trusseg.scan import Grid, Header, Scan

LayerData = tuple[Any, dict[str, Any], str]

TRANSFORMS = ("scale", "translate", "rotate", "shear", "affine", "units")
_KEY = "trusseg"


@dataclass(frozen=True)
class Geometry:
    """What a layer's scale cannot hold. It lives in the layer's metadata.

    A 0 in `spacing` is a length that the user has yet to type. `grid` and `header` hold only for
    pixels of this `shape`.
    """

    spacing: tuple[float, ...] | None = None
    source: str = "unknown"
    grid: Grid | None = None
    cine: bool = False
    shape: tuple[int, ...] = ()
    header: Header = field(default_factory=Header)

    def metadata(self) -> dict[str, Any]:
        """Return the metadata of a layer that has this geometry."""
        return {_KEY: self}

    def scan(self, pixels: Array, name: str = "") -> Scan:
        """Give `pixels` this geometry, or as much of it as still fits them."""
        fits = pixels.shape == self.shape
        cine, spacing = self.cine and pixels.ndim == 3, self.spacing or ()
        spacing = spacing[cine:] if len(spacing) == pixels.ndim else ()
        with naming(name):
            return Scan(
                pixels,
                spacing if spacing and all(spacing) else None,
                "cine" if cine else None,
                spacing_source=self.source,
                grid=self.grid if fits else None,
                name=name,
                header=self.header if fits else Header(doubt=self.header.doubt),
            )


def layer_data(scan: Scan) -> LayerData:
    """Describe a scan as an image layer."""
    cine = scan.kind == "cine"
    spacing = scan.spacing and (0.0,) * cine + scan.spacing
    geometry = Geometry(
        spacing, scan.spacing_source, scan.grid, cine, scan.pixels.shape, scan.header
    )
    name = stem_of(Path(scan.name)) if len(scan.header.files) < 2 else scan.name
    options = {"name": name, "rgb": False, "metadata": geometry.metadata()}
    if spacing:
        options |= {"scale": [mm or 1 for mm in spacing], "units": "mm"}
    else:
        options["scale"] = (1, *scan.aspect)[-scan.pixels.ndim :]
    return scan.pixels, options, "image"


def geometry_of(metadata: dict[str, Any], scale: Any, units: Any) -> Geometry:
    """Return the geometry that this plugin recorded, or else what a layer's own units imply.

    A scale with no unit of length is no calibration: other readers leave it at 1.
    """
    recorded: Geometry = metadata.get(_KEY, Geometry())
    if recorded.source.endswith("given") or not all(map(_mm_in, units)):
        return recorded
    steps = zip(np.abs(scale).tolist(), units, strict=True)
    spacing = tuple(step * _mm_in(unit) for step, unit in steps)
    if np.shape(recorded.spacing or ()) == np.shape(spacing) and np.allclose(
        spacing, [mm or 1 for mm in recorded.spacing or ()]
    ):
        return recorded
    return replace(recorded, spacing=spacing, source="layer scale")


@cache
def _mm_in(unit: Any) -> float:
    """Return the mm in a unit, or 0 if it is no length. pint is slow, and every dock asks often."""
    return float((1 * unit).m_as("mm")) if unit.is_compatible_with("mm") else 0.0


def layer_geometry(layer: Layer) -> Geometry:
    """Return the geometry of a layer."""
    return geometry_of(layer.metadata, layer.scale, layer.units)


def shape_of(layer: Image) -> tuple[int, ...]:
    """Return the shape of an image's pixels, without any axis of colours."""
    return tuple(layer.data.shape[: layer.ndim])


def scan_of(layer: Image) -> Scan:
    """Return the scan that an image layer shows."""
    pixels = np.asarray(layer.data[0] if layer.multiscale else layer.data)
    pixels = rgb2gray(pixels[..., :3]) if layer.rgb else pixels
    return layer_geometry(layer).scan(pixels, layer.name)


def placement(image: Image, origin: Array | float = 0, step: Array | float = 1) -> dict[str, Any]:
    """Return options that put a layer's pixels `step` apart, from `origin` of `image`."""
    options = {name: getattr(image, name) for name in TRANSFORMS}
    corner = image.affine.inverse(image.data_to_world(np.broadcast_to(origin, image.ndim)))
    return options | {
        "scale": image.scale * step,
        "translate": corner,
        "affine": image.affine.affine_matrix,
    }


def to_world(layer: Layer) -> Array:
    """Return the homogeneous matrix that takes a layer's coordinates to the world's."""
    origin, *ends = (layer.data_to_world(p) for p in np.eye(layer.ndim + 1, layer.ndim, -1))
    return np.vstack(
        [np.column_stack([*np.subtract(ends, origin), origin]), np.eye(layer.ndim + 1)[-1]]
    )


def between(source: Layer, target: Layer) -> Array:
    """Return the homogeneous matrix from one layer's coordinates to another's."""
    return np.linalg.solve(to_world(target), to_world(source))


def convert(points: Array, source: Layer, target: Layer) -> Array:
    """Take `points` (..., ndim) from one layer's coordinates to another's."""
    matrix = between(source, target)
    return np.asarray(points, dtype=float) @ matrix[:-1, :-1].T + matrix[:-1, -1]
