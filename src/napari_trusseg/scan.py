"""A scan: grey pixels and their geometry."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from napari_trusseg.arrays import Array
from napari_trusseg.errors import TrussegError

Kind = Literal["frame", "cine", "volume"]

SMALLEST_SIDE = 16
"""Fewest rows or columns in which a probe and a gland could both be seen."""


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
    """

    pixels: Array
    spacing: tuple[float, ...] | None
    kind: Kind
    spacing_source: str
    grid: "Grid | None"
    name: str

    def __init__(
        self,
        pixels: Array,
        spacing: float | tuple[float, ...] | None = None,
        kind: Kind | None = None,
        *,
        spacing_source: str = "given",
        grid: "Grid | None" = None,
        name: str = "",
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
        )

    def with_spacing(self, spacing: float | tuple[float, ...]) -> "Scan":
        """Return the same scan with a spacing that the user gave."""
        return replace(self, spacing=spacing, spacing_source="given")  # type: ignore[arg-type]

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
        """Height and width of a pixel, in pixel heights. Uncalibrated pixels count as square."""
        height, width = self.spacing[-2:] if self.spacing else (1.0, 1.0)
        return np.array([1.0, width / height])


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
