"""A scan: grey pixels and their geometry."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from napari_trusseg.data.geometry import Geometry, Kind, Spacing, shape_text
from napari_trusseg.data.plane import Plane
from napari_trusseg.data.sweep import SweptScreen
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Mask, read_only
from napari_trusseg.pictured import Pictured

SMALLEST_SIDE = 16
"""Fewest rows or columns in which a probe and a gland could both be seen."""

WIDEST_GAP_MM = 10.5
"""One slice missing from a 5 mm study. Across a wider gap, too much of a volume is guessed."""

NEEDS_LENGTHS = "This needs lengths in mm. Give the spacing, and a stack's step."

Box = tuple[int, int, int, int]
"""A first row, the row after the last, and the same for columns."""


@dataclass(frozen=True, eq=False)
class Header:
    """What a scan's files say besides its pixels, geometry and grid.

    Attributes
    ----------
    files : tuple of Path
    members : tuple of str
        Its files within a zip, if the one file is that.
    views : tuple of Box
        Where each lies, if the screen shows several side by side.
    planes : tuple of Plane
        The DICOM header of each image. They name the patient, so only DICOM exports use them.
    is_resampled : bool
        Whether the slices are not those of `planes`: they were put on an even grid, or are the
        frames of one file that gives only its first slice's position.
    gaps : str
        Why slices may be missing. A volume with gaps is for review.
    notes : tuple of str
        What reading the files put right.
    tracking : mapping of str to str
        The fields of a PLUS sequence that place its frames.
    missed : array of bool or None
        In a volume that was reconstructed from a sweep, the voxels that the sweep did not reach.
    screen : SweptScreen or None
        In such a volume, what its frames all showed.
    """

    files: tuple[Path, ...] = field(default=(), repr=False)
    members: tuple[str, ...] = field(default=(), repr=False)
    views: tuple[Box, ...] = ()
    planes: tuple[Plane, ...] = field(default=(), repr=False)
    is_resampled: bool = False
    gaps: str = ""
    notes: tuple[str, ...] = ()
    tracking: Mapping[str, str] = field(default_factory=dict, repr=False)
    missed: Mask | None = field(default=None, repr=False)
    screen: SweptScreen | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Grid:
    """Where a file puts its pixels, in ITK's terms: (x, y, z) order and LPS coordinates.

    A frame stored as a volume of one slice keeps its third axis here. A loop has its frames on
    the third axis, though its file may have `time_as_fourth` axis.
    """

    size: tuple[int, ...]
    spacing: tuple[float, ...]
    origin: tuple[float, ...]
    direction: tuple[float, ...]
    time_as_fourth: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        """The sizes as (slice, row, column), with 1 for a frame's missing axis."""
        return (*self.size, 1)[2::-1]

    @property
    def array_spacing(self) -> tuple[float, ...]:
        """The spacing of the axes that are longer than 1, in array order."""
        return tuple(mm for mm, size in zip(self.spacing, self.size, strict=True) if size > 1)[::-1]

    def matrix(self, spacing: tuple[float, ...] | None = None) -> Array:
        """Return the matrix (4, 4) from an index into `shape`, and a 1, to LPS mm.

        A `spacing`, for the axes that are longer than 1 and in array order, replaces the grid's.
        """
        ndim = len(self.size)
        steps = np.array((*self.spacing, 1.0)[2::-1])
        if spacing:
            steps[np.greater(self.shape, 1)] = spacing
        directions = np.eye(3)
        directions[:ndim, :ndim] = np.reshape(self.direction, (ndim, ndim))
        matrix = np.eye(4)
        matrix[:3, :3] = directions[:, ::-1] * steps
        matrix[:ndim, 3] = self.origin
        return matrix

    def affine(self, spacing: tuple[float, ...] | None = None) -> Array:
        """Return the part (3, ndim + 1) of `matrix` for an array with no axis of length 1."""
        return self.matrix(spacing)[:3, np.greater((*self.shape, 2), 1)]


@dataclass(frozen=True, eq=False, init=False)
class Scan(Pictured):
    """An ultrasound frame, cine loop or volume.

    Parameters
    ----------
    pixels : (row, column) or (slice, row, column) array
        Grey values, brighter for a stronger echo. The scan holds a read-only view of them.
    spacing : float or tuple of float, optional
        Size of a pixel in mm, in array order. A cine loop has two values and a volume three. One
        value on a volume means cubic voxels, but its results are for review, since that step was
        not stated. None means unknown, and is never taken for 1 mm.
    kind : "frame", "cine" or "volume", optional
        By default a 2D array is a frame and a 3D array is a volume.
    geometry : Geometry, optional
        In place of `spacing` and `kind`, with the source of each length.
    grid : Grid, optional
        The header of the source file, so that a mask can be written on the same grid.
    name : str, optional
        What messages call the scan.
    header : Header, optional
        The rest of what its files say.

    See Also
    --------
    read_scan : Makes one from a file.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> import numpy as np
    >>> scan = ts.Scan(np.zeros((12, 64, 64)), spacing=(5, 0.5, 0.5))
    >>> print(scan.kind, scan.spacing)
    volume (5.0, 0.5, 0.5)
    """

    pixels: Array
    geometry: Geometry
    grid: Grid | None
    name: str
    header: Header

    def __init__(
        self,
        pixels: Array,
        spacing: Spacing = None,
        kind: str | None = None,
        *,
        geometry: Geometry | None = None,
        grid: Grid | None = None,
        name: str = "",
        header: Header | None = None,
    ) -> None:
        is_itk_image = hasattr(pixels, "GetSpacing")
        is_nibabel_image = hasattr(pixels, "get_fdata")
        if is_nibabel_image or (is_itk_image and spacing is None):
            raise TrussegError(
                "Scan takes an array, and would lose this image's spacing and position. Call "
                "ts.read_scan(image)."
            )
        pixels = _checked_pixels(np.asarray(pixels))
        fitting = [Kind.FRAME] if pixels.ndim == 2 else [Kind.VOLUME, Kind.CINE]
        kind = kind or (geometry.kind if geometry else fitting[0])
        if kind not in fitting:
            raise TrussegError(f"An array of shape {pixels.shape} cannot be a {kind}.")
        if geometry is None or spacing is not None or kind != geometry.kind:
            geometry = Geometry.of_array(pixels.shape, Kind(kind), spacing)
        if kind != geometry.kind:
            raise TrussegError("The spacing has 3 values, but a cine loop needs 1 or 2.")
        vars(self).update(
            pixels=read_only(pixels),
            geometry=geometry,
            grid=grid,
            name=name,
            header=header or Header(),
        )

    def __repr__(self) -> str:
        return f"<Scan: {self.summary}>"

    @property
    def summary(self) -> str:
        """Its kind, shape and spacing in words, without its name, which may be the patient's."""
        doubt = ", in doubt" if self.doubts else ""
        return f"{self.kind} of {shape_text(self.pixels.shape)}, spacing {self.calibration}{doubt}"

    @property
    def kind(self) -> Kind:
        """Whether it is a frame, a cine loop or a volume."""
        return self.geometry.kind

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """The mm along each array axis but time, or None if any is unknown."""
        return self.geometry.spacing

    @property
    def is_metric(self) -> bool:
        """Whether every axis is a known length, so that its pixels have places in mm."""
        return self.spacing is not None and self.kind is not Kind.CINE

    @property
    def spacing_source(self) -> str:
        """Where the spacing came from, in words."""
        return self.geometry.source

    @property
    def calibration(self) -> str:
        """The spacing and where it came from, in words."""
        return str(self.geometry)

    @property
    def doubts(self) -> tuple[str, ...]:
        """Why its measures in mm cannot be trusted until the user has looked."""
        if self.spacing is None:
            return ()
        if self.kind is Kind.VOLUME and self.header.gaps:
            return (*self.geometry.doubts, self.header.gaps)
        return self.geometry.doubts

    @property
    def notes(self) -> tuple[str, ...]:
        """What else to know of its geometry and its files."""
        reasons = self.geometry.doubts if self.spacing is None else ()
        return (*self.geometry.notes, *reasons, *self.header.notes)

    @cached_property
    def aspect(self) -> Array:
        """Height and width of a pixel, in pixel heights. Square, unless the file says not."""
        return read_only(np.array([1.0, self.geometry.across(0).aspect]))

    @property
    def affine(self) -> Array:
        """The matrix (3, ndim + 1) from an array index, and a 1, to the file's LPS mm."""
        return self.affine_at(self.spacing)

    def affine_at(self, spacing: tuple[float, ...] | None) -> Array:
        """Return what `affine` would be at another spacing.

        Parameters
        ----------
        spacing : tuple of float or None
            In mm, in array order.

        Returns
        -------
        (3, ndim + 1) array

        Raises
        ------
        TrussegError
            If the spacing is None, or this is a cine loop.
        """
        if spacing is None or self.kind is Kind.CINE:
            raise TrussegError(NEEDS_LENGTHS)
        if self.grid:
            return self.grid.affine(spacing)
        directions = np.eye(3)[:, : self.pixels.ndim]
        return np.column_stack([directions[:, ::-1] * spacing, np.zeros(3)])

    def only(self, view: Box) -> "Scan":
        """Return the same scan, black but for one of its views.

        Parameters
        ----------
        view : tuple of int
            Its first row, the row after its last, and the same for columns.

        Returns
        -------
        Scan
        """
        top, bottom, left, right = view
        pixels = np.full_like(self.pixels, self.pixels.min())
        pixels[..., top:bottom, left:right] = self.pixels[..., top:bottom, left:right]
        return replace(self, pixels=pixels, header=replace(self.header, views=()))


def _checked_pixels(pixels: Array) -> Array:
    if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "buif":
        raise TrussegError(
            f"A scan is a 2D or 3D array of grey values, not {pixels.dtype} of shape "
            f"{pixels.shape}."
        )
    is_too_small = sorted(pixels.shape)[-2] < SMALLEST_SIDE or min(pixels.shape) < 2
    has_colours = pixels.shape[2:] in ((3,), (4,))
    if is_too_small or has_colours:
        raise TrussegError(
            f"The shape {pixels.shape} does not fit: a scan needs {SMALLEST_SIDE} rows and "
            "columns. A last axis of 3 or 4 is taken for colours: convert those to grey."
        )
    if pixels.dtype.kind == "f" and not (finite := np.isfinite(pixels)).all():
        # Scan converters write NaN outside the fan, where there is no echo.
        return np.where(finite, pixels, pixels[finite].min() if finite.any() else 0)
    return pixels
