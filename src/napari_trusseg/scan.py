"""A scan: grey pixels and their geometry."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from napari_trusseg.arrays import Array
from napari_trusseg.errors import TrussegError

if TYPE_CHECKING:
    from napari_trusseg.io.dicom.planes import Plane

Kind = Literal["frame", "cine", "volume"]

SMALLEST_SIDE = 16
"""Fewest rows or columns in which a probe and a gland could both be seen."""


Box = tuple[int, int, int, int]
"""A first row, the row after the last, and the same for columns."""


@dataclass(frozen=True, eq=False)
class Header:
    """What a scan's `files` say besides its pixels, spacing and grid.

    Attributes
    ----------
    doubt : str
        Why the user must confirm or give the spacing.
    aspect : float
        A pixel's width over its height, which a file may know without knowing either.
    views : tuple of Box
        Where each lies, if the screen shows several side by side.
    planes : tuple of Plane
        The DICOM header of each image. They name the patient, so only DICOM exports use them.
    step : float
        The mm between DICOM slices, or 0. A series may know it without knowing its pixel size.
    """

    files: tuple[Path, ...] = field(default=(), repr=False)
    doubt: str = ""
    aspect: float = 1.0
    views: tuple[Box, ...] = ()
    planes: "tuple[Plane, ...]" = field(default=(), repr=False)
    step: float = 0.0


@dataclass(frozen=True, eq=False, init=False)
class Scan:
    """An ultrasound frame, cine loop or volume.

    Parameters
    ----------
    pixels : (row, column) or (slice, row, column) array
        Grey values, brighter for a stronger echo.
    spacing : float or tuple of float, optional
        Size of a pixel in mm, in array order. A cine loop has two values. None means unknown,
        and is never taken for 1 mm.
    kind : {"frame", "cine", "volume"}, optional
        By default a 2D array is a frame and a 3D array is a volume.
    spacing_source : str, optional
        Where the spacing came from, for display.
    grid : Grid, optional
        The header of the source file, so that a mask can be written on the same grid.
    name : str, optional
        What messages call the scan.
    header : Header, optional
        The rest of what its files say.
    """

    pixels: Array
    spacing: tuple[float, ...] | None
    kind: Kind
    spacing_source: str
    grid: "Grid | None"
    name: str
    header: Header

    def __init__(
        self,
        pixels: Array,
        spacing: float | tuple[float, ...] | None = None,
        kind: Kind | None = None,
        *,
        spacing_source: str = "given",
        grid: "Grid | None" = None,
        name: str = "",
        header: Header | None = None,
    ) -> None:
        pixels = _checked_pixels(np.asarray(pixels))
        kind = kind or ("frame" if pixels.ndim == 2 else "volume")
        if kind not in (("frame",) if pixels.ndim == 2 else ("cine", "volume")):
            raise TrussegError(f"An array of shape {pixels.shape} cannot be a {kind}.")
        axes = 3 if kind == "volume" else 2
        vars(self).update(
            pixels=pixels,
            spacing=None if spacing is None else _checked_spacing(spacing, axes),
            kind=kind,
            spacing_source="unknown" if spacing is None else spacing_source,
            grid=grid,
            name=name,
            header=header or Header(),
        )

    def with_spacing(self, spacing: float | tuple[float, ...]) -> "Scan":
        """Return the same scan with a spacing that the user gave."""
        header = replace(self.header, doubt="")
        return replace(self, spacing=spacing, spacing_source="given", header=header)  # type: ignore[arg-type]

    def as_volume(self, step: float) -> "Scan":
        """Return the same stack of images, as parallel slices `step` mm apart."""
        if self.kind == "frame":
            raise TrussegError("This is a single frame, so it has no step between slices.")
        if self.spacing is None:
            raise TrussegError("A step between slices needs the pixel size too. Give the spacing.")
        source = self.spacing_source + ", step given" * (self.spacing_source != "given")
        spacing = (step, *self.spacing[-2:])
        return replace(self, kind="volume", spacing=spacing, spacing_source=source)

    def only(self, view: Box) -> "Scan":
        """Return the same scan, black but for one of its views."""
        top, bottom, left, right = view
        pixels = np.full_like(self.pixels, self.pixels.min())
        pixels[..., top:bottom, left:right] = self.pixels[..., top:bottom, left:right]
        return replace(self, pixels=pixels, header=replace(self.header, views=()))

    def as_cine(self) -> "Scan":
        """Return the same stack of images, as frames in time."""
        if self.kind == "frame":
            raise TrussegError("This is a single frame, and no cine loop.")
        return replace(self, kind="cine", spacing=self.spacing and self.spacing[-2:])

    @property
    def calibration(self) -> str:
        """The spacing and where it came from, in words."""
        return (
            f"{shape_text(self.spacing)} mm ({self.spacing_source})" if self.spacing else "unknown"
        )

    @property
    def aspect(self) -> Array:
        """Height and width of a pixel, in pixel heights. Square, unless the file says not."""
        height, width = self.spacing[-2:] if self.spacing else (1.0, self.header.aspect)
        return np.array([1.0, width / height])

    @property
    def affine(self) -> Array:
        """The matrix (3, ndim + 1) from an array index, and a 1, to the file's LPS mm."""
        if self.spacing is None or self.kind == "cine":
            raise TrussegError("This needs lengths in mm. Give the spacing, and a stack's step.")
        ndim = self.pixels.ndim
        directions, origin = np.eye(3)[:, :ndim], np.zeros(3)
        if grid := self.grid:
            directions = np.reshape(grid.direction, (len(grid.size), -1))
            directions = np.pad(directions[:, np.greater(grid.size, 1)], [(0, 1), (0, 0)])[:3]
            origin = np.array([*grid.origin, 0][:3])
        return np.column_stack([directions[:, ::-1] * self.spacing, origin])


@dataclass(frozen=True)
class Grid:
    """Where a file puts its pixels, in ITK's terms: (x, y, z) order and LPS coordinates.

    A frame stored as a volume of one slice keeps its third axis here.
    """

    size: tuple[int, ...]
    spacing: tuple[float, ...]
    origin: tuple[float, ...]
    direction: tuple[float, ...]


def shape_text(sizes: tuple[float, ...]) -> str:
    """Write a shape or a spacing as people do."""
    return " x ".join(f"{size:g}" for size in sizes)


def _checked_pixels(pixels: Array) -> Array:
    if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "buif":
        raise TrussegError(
            f"A scan is a 2D or 3D array of grey values, not {pixels.dtype} of shape "
            f"{pixels.shape}."
        )
    if (
        sorted(pixels.shape)[-2] < SMALLEST_SIDE
        or min(pixels.shape) < 2
        or pixels.shape[2:] in ((3,), (4,))
    ):
        raise TrussegError(
            f"The shape {pixels.shape} does not fit: a scan needs {SMALLEST_SIDE} rows and "
            "columns. A last axis of 3 or 4 is taken for colours: convert those to grey."
        )
    if pixels.dtype.kind == "f" and not (finite := np.isfinite(pixels)).all():
        # Scan converters write NaN outside the fan, where there is no echo.
        return np.where(finite, pixels, pixels[finite].min() if finite.any() else 0)
    return pixels


def _checked_spacing(spacing: float | tuple[float, ...], axes: int) -> tuple[float, ...]:
    values = np.ravel(np.asarray(spacing, dtype=float))
    if len(values) not in (1, axes):
        raise TrussegError(f"The spacing has {len(values)} values, but needs 1 or {axes}.")
    if not np.all(np.isfinite(values) & (values > 0)):
        raise TrussegError(f"The spacing must be above 0 mm, but is {values.tolist()}.")
    return tuple(np.broadcast_to(values, axes).tolist())
