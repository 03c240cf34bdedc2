"""The length of each of a scan's axes, where it came from, and whether it can be trusted.

Every file format, option and field in a dock ends in one `Geometry`, so each rule is written once.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from napari_trusseg.data.sweep import Sweep
from napari_trusseg.errors import TrussegError

Spacing = float | tuple[float, ...] | None
"""One length in mm, or several in array order."""

_ROUNDING = 1e-3  # relative difference between two lengths that rounding in a header explains
_FIRST_AXIS_FAVOUR = 2.0  # another axis must be this much coarser to be taken for the slices'

CONVERTERS_ONE = (
    "The header gives exactly 1 mm on an axis, which converters write when they know no length. "
    "Confirm the spacing, or give the true one."
)
_CUBIC_GUESS = (
    "One length was given for a volume, so its step between slices is not confirmed. Give the "
    "step too."
)


class Kind(StrEnum):
    """What a scan is. Each member equals its name in lower case, such as ``"cine"``."""

    FRAME = "frame"
    CINE = "cine"
    VOLUME = "volume"


class SpacingSource(StrEnum):
    """Where a length came from, in the words of ``results.csv``."""

    UNKNOWN = "unknown"
    GIVEN = "given"
    FILE = "file header"
    LAYER = "layer scale"
    REGION = "DICOM ultrasound region"
    PIXEL_SPACING = "DICOM pixel spacing"
    POSITIONS = "DICOM slice positions"
    SLICE_SPACING = "DICOM slice spacing"
    ARTEMIS = "Artemis header"
    POSES = "tracked poses"


@dataclass(frozen=True)
class Length:
    """The distance between neighbouring pixels along one axis.

    Attributes
    ----------
    mm : float or None
        None if it is unknown.
    source : SpacingSource
    doubt : str
        Why the user must confirm or give it. Empty if it can be trusted.
    in_header : float or None
        What the file said, if the user has since given a length.
    """

    mm: float | None = None
    source: SpacingSource = SpacingSource.UNKNOWN
    doubt: str = ""
    in_header: float | None = None

    @property
    def is_trusted(self) -> bool:
        """Whether it is known and not in doubt."""
        return self.mm is not None and not self.doubt

    @property
    def overrides_header(self) -> bool:
        """Whether the user gave a length that differs from the file's."""
        if self.mm is None or self.in_header is None:
            return False
        return not math.isclose(self.mm, self.in_header, rel_tol=_ROUNDING)

    def given(self, mm: float | None) -> "Length":
        """Return this length as the user states it. None makes it unknown."""
        was_given = self.source is SpacingSource.GIVEN
        in_header = self.in_header if was_given else self.mm
        return Length(mm, SpacingSource.GIVEN, in_header=in_header)


def is_one(length: float | None) -> bool:
    """Tell whether a header's length is exactly 1, but for rounding. Converters default to that."""
    return length is not None and math.isclose(abs(length), 1, rel_tol=_ROUNDING)


def header_lengths(
    values: Sequence[float | None], source: SpacingSource, unit_mm: float = 1.0
) -> tuple[Length, ...]:
    """Judge the lengths that a header gives for an image's axes, in units of `unit_mm`.

    Converters write exactly 1 where they know nothing. If every length is 1, all are unknown.
    Otherwise a 1 may be true, so it is used, but stays in doubt until the user confirms it.
    """
    known = [value if value and math.isfinite(value) else None for value in values]
    if all(value is None or is_one(value) for value in known):
        return (Length(),) * len(known)

    lengths = []
    for value in known:
        if value is None:
            lengths.append(Length())
            continue
        mm = float(f"{abs(value) * unit_mm:.7g}")  # or single precision makes 0.8 into 0.800000012
        lengths.append(Length(mm, source, doubt=CONVERTERS_ONE if is_one(value) else ""))
    return tuple(lengths)


@dataclass(frozen=True)
class Swept:
    """The geometry of the `loop`, and the `sweep`, from which a volume was reconstructed."""

    loop: "Geometry"
    sweep: Sweep


@dataclass(frozen=True)
class Geometry:
    """What each axis of a scan is, and how long.

    Attributes
    ----------
    kind : Kind
    pixel : (Length, Length)
        A pixel's height and width within a frame or a slice.
    step : Length
        Between the slices of a volume. A frame and a cine loop make no use of it.
    step_axis : int
        The array axis that runs across the slices of a volume.
    header_aspect : float
        A pixel's width over its height, which a file may know without knowing either.
    swept : Swept or None
        What it takes to reconstruct a volume again from its files.
    """

    kind: Kind
    pixel: tuple[Length, Length] = (Length(), Length())
    step: Length = Length()
    step_axis: int = 0
    header_aspect: float = 1.0
    swept: Swept | None = None

    @classmethod
    def of_axes(cls, lengths: Sequence[Length], shape: tuple[int, ...]) -> "Geometry":
        """Describe a frame or a volume of this `shape` by a length for each array axis."""
        if len(shape) == 2:
            return cls(Kind.FRAME, (lengths[0], lengths[1]))
        untrusted = [axis for axis, length in enumerate(lengths) if not length.is_trusted]
        if len(untrusted) == 1:  # scanners know their pixels, and it is the step that gets lost
            step_axis = untrusted[0]
        elif untrusted:
            step_axis = likely_slice_axis(shape, spacing=None)
        else:
            step_axis = likely_slice_axis(shape, _mm_of(lengths))
        height, width = (length for axis, length in enumerate(lengths) if axis != step_axis)
        return cls(Kind.VOLUME, (height, width), lengths[step_axis], step_axis)

    @classmethod
    def of_array(cls, shape: tuple[int, ...], kind: Kind, spacing: Spacing) -> "Geometry":
        """Describe an array that has no header, by the `spacing` that the user gave with it."""
        if kind is Kind.VOLUME:
            unknown = cls(kind, step_axis=likely_slice_axis(shape, spacing=None))
        else:
            unknown = cls(kind)
        if spacing is None:
            return unknown
        values = checked_spacing(spacing)
        if kind is Kind.VOLUME and len(values) == 1:
            guess = Length(values[0], SpacingSource.GIVEN, _CUBIC_GUESS)
            return replace(unknown.with_spacing(values), step=guess)
        if kind is Kind.VOLUME and len(values) == 3:
            return cls.of_axes([Length(mm, SpacingSource.GIVEN) for mm in values], shape)
        return unknown.with_spacing(values)

    @property
    def lengths(self) -> tuple[Length, ...]:
        """The length of each axis that lies in space, in array order."""
        lengths = list(self.pixel)
        if self.kind is Kind.VOLUME:
            lengths.insert(self.step_axis, self.step)
        return tuple(lengths)

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """The mm along each axis that lies in space, or None if any is unknown."""
        return _mm_of(self.lengths)

    @property
    def header_spacing(self) -> tuple[float, ...] | None:
        """The spacing at which other programs show the file, or the user's where it has none."""
        if self.spacing is None:
            return None
        pairs = zip(self.lengths, self.spacing, strict=True)
        return tuple(length.in_header or mm for length, mm in pairs)

    @property
    def pixel_size(self) -> tuple[float, ...] | None:
        """A pixel's height and width in mm, which may be known without the step."""
        return _mm_of(self.pixel)

    @property
    def aspect(self) -> float:
        """A pixel's width over its height."""
        if self.pixel_size is None:
            return self.header_aspect
        height, width = self.pixel_size
        return width / height

    @property
    def doubts(self) -> tuple[str, ...]:
        """Why any length must be confirmed or given."""
        return tuple(dict.fromkeys(length.doubt for length in self.lengths if length.doubt))

    @property
    def is_as_swept(self) -> bool:
        """Whether it is a volume that still has the voxels that its sweep gave it."""
        voxel = self.swept.sweep.voxel if self.swept else math.nan
        return bool(np.allclose(self.spacing or 0, voxel, rtol=_ROUNDING))

    @property
    def source(self) -> str:
        """Where the spacing came from, in words."""
        if self.pixel_size is None:
            return SpacingSource.UNKNOWN.value
        pixel = self.pixel[0].source
        if self.kind is not Kind.VOLUME:
            return pixel.value
        if self.step.mm is None:
            return f"{pixel}, step unknown"
        is_pixel_given = pixel is SpacingSource.GIVEN
        is_step_given = self.step.source is SpacingSource.GIVEN
        if is_pixel_given == is_step_given:
            return pixel.value
        if is_pixel_given:
            return f"{pixel}, step from {self.step.source}"
        return f"{pixel}, step given"

    @property
    def notes(self) -> tuple[str, ...]:
        """What a result says of its calibration: what is missing, and what the user overrode."""
        notes = []
        if self.pixel_size is None:
            notes.append("The scan is not calibrated, so sizes are in pixels only.")
        elif self.spacing is None:
            notes.append("The step between slices is unknown, so there is no volume in mL.")
        if self.pixel_size and any(length.overrides_header for length in self.pixel):
            in_header = tuple(length.in_header or 0 for length in self.pixel)
            notes.append(
                f"Your pixel size of {shape_text(self.pixel_size)} mm was used, and not the "
                f"header's {shape_text(in_header)} mm."
            )
        if self.kind is Kind.VOLUME and self.step.overrides_header:
            notes.append(
                f"Your step of {self.step.mm:g} mm was used, and not the header's "
                f"{self.step.in_header:g} mm."
            )
        return tuple(notes)

    def __str__(self) -> str:
        known = self.spacing or self.pixel_size
        return f"{shape_text(known)} mm ({self.source})" if known else self.source

    def with_spacing(self, spacing: float | tuple[float, ...]) -> "Geometry":
        """Use the user's pixel size, and the user's step too if there are three lengths."""
        values = list(checked_spacing(spacing))
        if len(values) == 3 and self.kind is Kind.FRAME:
            raise TrussegError("The spacing has 3 values, but a frame needs 1 or 2.")
        if len(values) == 3:
            step = values.pop(self.step_axis if self.kind is Kind.VOLUME else 0)
            return self.with_step(step).with_pixel_size(*values)
        if len(values) == 2:
            return self.with_pixel_size(*values)
        return self._with_square_pixels(values[0])

    def _with_square_pixels(self, mm: float) -> "Geometry":
        if self.pixel_size is None and self.header_aspect != 1:
            raise TrussegError(
                f"The pixels are {self.header_aspect:.3g} times as wide as they are high. "
                "Give their height and their width as the spacing."
            )
        changed = self.with_pixel_size(mm, mm)
        was_cubic = self.kind is Kind.VOLUME and self.spacing and len(set(self.spacing)) == 1
        if was_cubic and changed.pixel[0].overrides_header:  # so its step is likely wrong too
            return replace(changed, step=replace(self.step, doubt=_CUBIC_GUESS))
        return changed

    def with_pixel_size(self, height: float | None, width: float | None) -> "Geometry":
        """Use the user's pixel size. The step stays as it is."""
        pixel = (self.pixel[0].given(height), self.pixel[1].given(width))
        return replace(self, pixel=pixel)._unless_rescaled()

    def with_step(self, step: float | None) -> "Geometry":
        """Use the user's step between slices, which makes a loop a volume."""
        if self.kind is Kind.FRAME:
            raise TrussegError("This is a single frame, so it has no step between slices.")
        kind = self.kind if step is None else Kind.VOLUME
        return replace(self, kind=kind, step=self.step.given(step))._unless_rescaled()

    def _unless_rescaled(self) -> "Geometry":
        """Refuse new lengths for a sweep's voxels. Another pixel size would change its shape."""
        if self.swept and not self.is_as_swept:
            raise TrussegError(
                "This volume was reconstructed from a sweep. Give the pixel size of its frames, "
                "and reconstruct it again."
            )
        return self

    def confirmed(self) -> "Geometry":
        """Trust the lengths that were in doubt, because the user has confirmed them."""
        height, width = self.pixel
        geometry = self
        if self.pixel_size and (height.doubt or width.doubt):
            geometry = geometry.with_pixel_size(height.mm, width.mm)
        if self.kind is Kind.VOLUME and self.step.mm and self.step.doubt:
            geometry = geometry.with_step(self.step.mm)
        return geometry

    def as_volume(self) -> "Geometry":
        """Treat a loop's frames as slices, whose step may still be unknown."""
        return replace(self, kind=Kind.VOLUME) if self.kind is Kind.CINE else self

    def as_cine(self) -> "Geometry":
        """Treat the first axis as time."""
        if self.kind is Kind.FRAME:
            raise TrussegError("This is a single frame, and no cine loop.")
        if self.kind is Kind.CINE:
            return self
        first, height, width = self.lengths
        return Geometry(Kind.CINE, (height, width), step=first, header_aspect=self.header_aspect)

    def across(self, axis: int) -> "Geometry":
        """Return the geometry of one slice across `axis`, or of one frame of a loop."""
        if self.kind is not Kind.VOLUME:
            return Geometry(Kind.FRAME, self.pixel, header_aspect=self.header_aspect)
        height, width = (length for number, length in enumerate(self.lengths) if number != axis)
        aspect = self.header_aspect if axis == self.step_axis else 1.0
        return Geometry(Kind.FRAME, (height, width), header_aspect=aspect)


def likely_slice_axis(shape: tuple[int, ...], spacing: tuple[float, ...] | None) -> int:
    """Return the axis that is clearly the coarsest or the shortest, and otherwise the first."""
    coarseness = np.array(spacing) if spacing else 1 / np.array(shape)
    return int(np.argmax(coarseness * [_FIRST_AXIS_FAVOUR, 1, 1]))


def checked_spacing(spacing: float | tuple[float, ...]) -> tuple[float, ...]:
    """Return a spacing as one to three lengths, or say what is wrong with it."""
    values = np.ravel(np.asarray(spacing, dtype=float))
    if not 1 <= len(values) <= 3:
        raise TrussegError(f"The spacing has {len(values)} values, but needs 1, 2 or 3.")
    if not np.all(np.isfinite(values) & (values > 0)):
        raise TrussegError(f"The spacing must be above 0 mm, but is {values.tolist()}.")
    return tuple(values.tolist())


def shape_text(sizes: Sequence[float]) -> str:
    """Write a shape or a spacing in the form ``5 x 0.2 x 0.2``."""
    return " x ".join(f"{size:g}" for size in sizes)


def _mm_of(lengths: Sequence[Length]) -> tuple[float, ...] | None:
    known = tuple(length.mm for length in lengths if length.mm is not None)
    return known if len(known) == len(lengths) else None
