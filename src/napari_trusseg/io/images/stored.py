"""An image as its file stores it, and what that means as grey values, labels and geometry."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

import numpy as np

from napari_trusseg.data.geometry import Geometry, Kind, Length, SpacingSource, header_lengths
from napari_trusseg.data.scan import Grid
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.colour import to_grey
from napari_trusseg.io.stamp import Stamp
from napari_trusseg.numerics.arrays import Array, Image

_MM_IN = {
    **dict.fromkeys(("m", "meter", "metre"), 1e3),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), 10.0),
    **dict.fromkeys(("mm", "millimeter", "millimetre"), 1.0),
    **dict.fromkeys(("um", "µm", "μm", "\\u00b5m", "micron", "micrometer", "micrometre"), 1e-3),
}
SAME_SPACING = 0.01  # relative difference between two spacings that agree
_LARGEST_SKEW = 0.01  # cosine between two axes that rounding explains


class Axis(Enum):
    """What an array axis of a file runs along."""

    SPACE = auto()
    SEQUENCE = auto()
    """Time or a list: the frames of a loop, or the layers of a segmentation."""
    COLOUR = auto()
    VECTOR = auto()
    """Several values a pixel, of no stated meaning: colours in a scan, and layers in a mask."""


@dataclass(frozen=True)
class Segment:
    """A named structure of a 3D Slicer segmentation: the pixels of one `value` in one `layer`."""

    name: str
    layer: int
    value: int


@dataclass(frozen=True, eq=False)
class StoredImage:
    """What a reader found in a file.

    Attributes
    ----------
    values : array
    axes : tuple of Axis
        One for each axis of `values`.
    spacing : tuple
        The header's number, or None, for each axis in space. Empty if the format has none.
    unit_mm : float
        The mm in the unit of `spacing` and `origin`.
    aspect : float
        The width of a frame's pixel over its height, in a format that has no spacing.
    doubt : str
        Why the spacing is in doubt, if the header contradicts itself.
    step_doubt : str
        Why the spacing of the first of three axes in space is in doubt, if only that is.
    directions : (axes in space, 3) array or None
        Where each axis in space points, in LPS. None if the format has no place for it.
    origin : (3,) array
        The position of the first pixel, in LPS.
    comment : str
        The header's field in which our own files have their `Stamp`.
    palette : (n, 4) array or None
        The colour and opacity in which each value is shown.
    is_inverted : bool
        Whether 0 is shown as white.
    is_lossy : bool
        Whether compression has changed the values, as JPEG does.
    time_as_fourth : bool
        Whether the format keeps the fourth axis for time.
    segments : tuple of Segment
        The structures that the header names, if it is a 3D Slicer segmentation's.
    tracking : mapping of str to str
        The fields that place the frames, if it is a PLUS sequence.
    """

    values: Image
    axes: tuple[Axis, ...]
    spacing: tuple[float | None, ...] = ()
    unit_mm: float = 1.0
    aspect: float = 1.0
    doubt: str = ""
    step_doubt: str = ""
    directions: Array | None = None
    origin: Array = field(default_factory=lambda: np.zeros(3))
    comment: str = ""
    palette: Array | None = None
    is_inverted: bool = False
    is_lossy: bool = False
    time_as_fourth: bool = False
    segments: tuple[Segment, ...] = ()
    tracking: Mapping[str, str] = field(default_factory=dict)

    @property
    def space_shape(self) -> tuple[int, ...]:
        """The sizes of the axes in space."""
        return self._sizes_of(Axis.SPACE)

    @property
    def count(self) -> int:
        """How many frames or layers there are."""
        return int(np.prod(self._sizes_of(Axis.SEQUENCE)))

    @property
    def has_vector_of_layers(self) -> bool:
        """Whether, in a mask, each pixel's values are layers. ITK saves Slicer's layers so."""
        if self.segments:
            return Axis.VECTOR in self.axes or Axis.COLOUR in self.axes
        return Axis.VECTOR in self.axes and self.count == 1

    def grey(self) -> Image:
        """Return the pixels as a viewer shows them, in grey and without any axis of length 1."""
        if self.count > 1 and len(self._squeezed_shape) > 2:
            raise TrussegError(
                f"The file holds a sequence of {self.count} volumes. Export the one to segment."
            )
        colours = self._colours()
        if self.palette is not None:
            colours = self.palette[colours[..., 0]]
        grey = to_grey(colours).squeeze()
        if not self.is_inverted:
            return grey
        return grey.max() - grey if grey.dtype.kind == "f" else ~grey

    def labels(self) -> Image:
        """Return the layers or frames (count, ...) of a mask, in which distinct colours differ.

        A mask is its values, however they are shown. Only if those would put the gland all round
        the edge of the image, and their colours would not, do the colours count.
        """
        if self.has_vector_of_layers:
            axes = tuple(axis if axis is Axis.SPACE else Axis.SEQUENCE for axis in self.axes)
            return replace(self, axes=axes).labels()
        colours = self._colours()
        values = self._colour_codes(colours)
        if self.palette is not None and _fills_edge(values):
            shown = self._colour_codes(self.palette[colours[..., 0]])
            values = values if _fills_edge(shown) else shown
        elif self.is_inverted and _fills_edge(values):
            values = ~values if values.dtype == bool else values.max() - values
        return values.reshape(self.count, *self._squeezed_shape)

    def layer(self) -> "StoredImage":
        """Return the first frame or layer as an image of its own."""
        first = tuple(0 if axis is Axis.SEQUENCE else slice(None) for axis in self.axes)
        axes = tuple(axis for axis in self.axes if axis is not Axis.SEQUENCE)
        return replace(self, values=self.values[first], axes=axes)

    def geometry(self) -> Geometry:
        """Return what the axes of `grey` are, and how long."""
        shape = self._squeezed_shape
        if len(shape) not in (2, 3):
            raise TrussegError(f"An image of shape {self.values.shape} is no frame and no volume.")
        stated = self.spacing or (None,) * len(self.space_shape)
        stated = tuple(mm for mm, size in zip(stated, self.space_shape, strict=True) if size > 1)
        lengths = self._with_doubts(header_lengths(stated, SpacingSource.FILE, self.unit_mm))
        if self.count > 1:
            shape = (self.count, *shape)
            stated = (None, *stated)
            lengths = (Length(), *lengths)

        stamp = Stamp.parse(self.comment, len(shape))
        if stamp:
            lengths = stamp.applied_to(lengths, stated)
        if self.count > 1 or (stamp and stamp.is_loop):
            return Geometry(Kind.CINE, pixel=(lengths[1], lengths[2]), header_aspect=self.aspect)
        return replace(Geometry.of_axes(lengths, shape), header_aspect=self.aspect)

    def grid(self) -> Grid | None:
        """Return where the pixels lie, if the format says."""
        if self.directions is None:
            return None
        # A grid lists its axes as ITK does, with the columns first.
        sizes = list(self.space_shape[::-1])
        spacing = [_length_or_one(value) * self.unit_mm for value in self.spacing[::-1]]
        directions = list(self.directions[::-1])
        origin = self.origin * self.unit_mm

        if self.count > 1 and len(sizes) == 3:  # the frames take the place of the axis of length 1
            unused = sizes.index(1)
            del sizes[unused], spacing[unused], directions[unused]
        leaves_xy_plane = origin[2] != 0 or np.array(directions)[:, 2].any()
        if len(sizes) == 2 and (self.count > 1 or leaves_xy_plane):
            sizes.append(self.count)
            spacing.append(1.0)
            directions.append(np.cross(*directions))

        ndim = len(sizes)
        axes = _orthonormal(np.array(directions)[:, :ndim].T)
        return Grid(
            size=tuple(sizes),
            spacing=tuple(spacing),
            origin=tuple(origin[:ndim].tolist()),
            direction=tuple(axes.ravel().tolist()),
            time_as_fourth=self.time_as_fourth and self.count > 1,
        )

    @property
    def _squeezed_shape(self) -> tuple[int, ...]:
        return tuple(size for size in self.space_shape if size > 1)

    def _numbers_of(self, *wanted: Axis) -> list[int]:
        return [number for number, axis in enumerate(self.axes) if axis in wanted]

    def _sizes_of(self, wanted: Axis) -> tuple[int, ...]:
        return tuple(self.values.shape[number] for number in self._numbers_of(wanted))

    def _with_doubts(self, lengths: tuple[Length, ...]) -> tuple[Length, ...]:
        if self.doubt:
            return tuple(replace(length, doubt=self.doubt) for length in lengths)
        if self.step_doubt and len(lengths) == 3 and lengths[0].is_trusted:
            return (replace(lengths[0], doubt=self.step_doubt), *lengths[1:])
        return lengths

    def _colours(self) -> Image:
        """Return the values as (count, *space, channels), in this machine's byte order."""
        if self.values.size == 0:
            raise TrussegError("The image has no pixels.")
        if sum(size > 1 for size in self._sizes_of(Axis.SEQUENCE)) > 1:
            raise TrussegError(
                f"An image of shape {self.values.shape} is more than one loop. Export one."
            )
        order = [
            *self._numbers_of(Axis.SEQUENCE),
            *self._numbers_of(Axis.SPACE),
            *self._numbers_of(Axis.COLOUR, Axis.VECTOR),
        ]
        values = self.values.transpose(order).reshape(self.count, *self.space_shape, -1)
        return np.ascontiguousarray(values, values.dtype.newbyteorder("="))

    def _colour_codes(self, colours: Image) -> Image:
        """Give each colour of (..., channels) a number of its own, and black the number 0."""
        has_opacity = colours.shape[-1] in (2, 4)
        if has_opacity:
            opacity = colours[..., -1:]
            colours = colours[..., :-1] * (opacity > opacity.max() / 2)
            if not colours.any() and np.ptp(opacity):  # drawn in black on a clear ground
                colours = opacity
        if self.is_lossy or (colours == colours[..., :1]).all():
            return colours.max(axis=-1)
        if colours.shape[-1] != 3 or colours.dtype.kind != "u":
            raise TrussegError(
                f"The mask has {colours.shape[-1]} values a pixel. Save it with one."
            )
        levels = np.iinfo(colours.dtype).max + 1
        return colours @ np.array([levels**2, levels, 1])


def slicer_segments(fields: Mapping[str, Any]) -> tuple[Segment, ...]:
    """List the segments in a header's `fields`. Before Slicer 4.11, each had a layer of its own."""
    matches = (re.fullmatch(r"Segment(\d+)_Name", name) for name in fields)
    numbers = sorted(int(match[1]) for match in matches if match)
    return tuple(
        Segment(
            name=fields[f"Segment{number}_Name"],
            layer=int(fields.get(f"Segment{number}_Layer", number)),
            value=int(fields.get(f"Segment{number}_LabelValue", 1)),
        )
        for number in numbers
    )


def mm_in(units: Iterable[str]) -> float | None:
    """Return the mm in a header's unit of length, 1 if it names none, and None for any other."""
    named = {unit.strip().lower().removesuffix("s") for unit in units} - {"", "unknown"}
    sizes = {_MM_IN.get(unit) for unit in named} or {1.0}
    return sizes.pop() if len(sizes) == 1 else None


def require_mm_in(units: Iterable[str]) -> float:
    """Do as `mm_in`, but refuse a unit that is unclear."""
    named = sorted(unit for unit in units if unit.lower() not in ("pixel", "pixels", "px"))
    mm = mm_in(named)
    if mm is None:
        raise TrussegError(f"The header's units ({', '.join(named)}) are unclear. Export it in mm.")
    return mm


def unit_vectors(steps: Array) -> tuple[tuple[float | None, ...], Array]:
    """Split the steps (axes, 3) of axes in array order into their lengths and directions.

    An axis with no length gets the direction that it would have in an image that is not turned.
    """
    lengths = np.linalg.norm(steps, axis=1)
    is_known = np.isfinite(lengths) & (lengths > 0)
    directions = upright(len(steps))
    directions[is_known] = steps[is_known] / lengths[is_known, None]
    if len(steps) == 3 and is_known.sum() == 2:
        directions[~is_known] = np.cross(*directions[is_known][::-1])
    spacing = tuple(
        mm if known else None for mm, known in zip(lengths.tolist(), is_known, strict=True)
    )
    return spacing, directions


def upright(ndim: int) -> Array:
    """Return the directions (ndim, 3), in array order, of an image that is not turned."""
    return np.eye(3)[:ndim][::-1].copy()


def _length_or_one(value: float | None) -> float:
    return abs(value) if value and np.isfinite(value) else 1.0


def _orthonormal(axes: Array) -> Array:
    """Return the nearest axes that are at right angles, which writers insist on."""
    skew = np.abs(axes.T @ axes - np.eye(len(axes))).max()
    if not skew < _LARGEST_SKEW:
        raise TrussegError("The header's axes are sheared. Resample the image onto a square grid.")
    if skew < np.finfo(np.float32).eps:
        return axes
    left, _, right = np.linalg.svd(axes)
    return left @ right


def _fills_edge(values: Image) -> bool:
    """Tell whether most pixels round the edge of images (..., rows, columns) are not 0."""
    outer_rows = values[..., [0, -1], :]
    outer_columns = values[..., [0, -1]]
    filled = np.count_nonzero(outer_rows) + np.count_nonzero(outer_columns)
    return bool(filled > (outer_rows.size + outer_columns.size) / 2)
