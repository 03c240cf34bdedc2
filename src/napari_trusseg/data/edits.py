"""All that the user said about a result's boundary, as one immutable value."""

from dataclasses import dataclass, field, replace
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from napari_trusseg.data.geometry import Kind, shape_text
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Mask

MOST_PINS, MOST_SLICES = 64, 64


@dataclass(frozen=True, eq=False)
class FixedSlice:
    """The gland, as a 2D `mask`, on slice `index` of a stack's array `axis`."""

    axis: int
    index: int
    mask: Mask


@dataclass(frozen=True, eq=False)
class Edits:
    """Corrections, in array index coordinates.

    Attributes
    ----------
    pins : (n, ndim) array
        Boundary points that the outline passes through.
    slices : tuple of FixedSlice
        The mask has them exactly, and a surface bends to them.
    apex, base : int or None
        The gland's last slice at each end, on the axis along the probe.
    painted, erased : (n, ndim) int arrays
        Pixels that are in the mask, and that are not, wherever the outline goes.
    """

    pins: Array = field(default_factory=lambda: np.empty(0))
    slices: tuple[FixedSlice, ...] = ()
    apex: int | None = None
    base: int | None = None
    painted: Array = field(default_factory=lambda: np.empty(0))
    erased: Array = field(default_factory=lambda: np.empty(0))

    @property
    def ends(self) -> list[int]:
        """Those of the apex and the base that are set."""
        return [end for end in (self.apex, self.base) if end is not None]

    @property
    def has_painting(self) -> bool:
        """Whether any pixel was painted or erased."""
        return len(self.painted) + len(self.erased) > 0

    @property
    def are_made(self) -> bool:
        """Whether there is any edit at all."""
        return bool(len(self.pins) or self.slices or self.ends or self.has_painting)

    def with_slice(self, fixed: FixedSlice) -> "Edits":
        """Add a slice, in place of any earlier one there."""
        others = (s for s in self.slices if (s.axis, s.index) != (fixed.axis, fixed.index))
        return replace(self, slices=(*others, fixed))

    def with_painting(self, before: Mask, after: Mask) -> "Edits":
        """Add the strokes that turned the mask `before` into `after`."""
        before, after = np.asarray(before) != 0, np.asarray(after) != 0
        if before.shape != after.shape:
            raise TrussegError(f"The painted mask must be {shape_text(before.shape)} too.")
        touched = [np.reshape(p, (-1, after.ndim)).astype(int) for p in (self.painted, self.erased)]
        changed = np.column_stack(np.unravel_index(np.flatnonzero(before != after), after.shape))
        pixels = np.unique(np.vstack([*touched, changed]), axis=0)
        inside = after[tuple(pixels.T)]
        return replace(self, painted=pixels[inside], erased=pixels[~inside])

    def checked(self, scan: Scan) -> "Edits":
        """Return the same edits as arrays, or say why they do not fit `scan`."""
        shape, pins = scan.pixels.shape, as_pins(self.pins, scan)
        painted, erased = (
            as_points(pixels, "painting", len(shape), 0, scan.pixels.size).astype(int)
            for pixels in (self.painted, self.erased)
        )
        if any(((pixels < 0) | (pixels >= shape)).any() for pixels in (painted, erased)):
            raise TrussegError("Some of the painting lies outside the scan.")
        if (self.ends or self.slices) and scan.kind is not Kind.VOLUME:
            raise TrussegError("Only a volume has slices to fix, an apex and a base.")
        if not all(isinstance(end, Integral) for end in self.ends) or len(set(self.ends)) < len(
            self.ends
        ):
            raise TrussegError("The apex and the base are two slices, given as whole numbers.")
        if len(self.slices) > MOST_SLICES:
            raise TrussegError(f"Fix at most {MOST_SLICES} slices.")
        for fixed in self.slices:
            if not (0 <= fixed.axis < 3 and 0 <= fixed.index < shape[fixed.axis]):
                raise TrussegError(f"There is no slice {fixed.index} on axis {fixed.axis}.")
            if np.shape(fixed.mask) != (wanted := tuple(np.delete(shape, fixed.axis))):
                raise TrussegError(f"A slice of axis {fixed.axis} is {shape_text(wanted)}.")
        slices = tuple(replace(fixed, mask=np.asarray(fixed.mask) != 0) for fixed in self.slices)
        return replace(self, pins=pins, slices=slices, painted=painted, erased=erased)

    def fix_slices(self, mask: Mask) -> None:
        """Put the fixed slices into `mask`."""
        for fixed in self.slices:
            np.moveaxis(mask, fixed.axis, 0)[fixed.index] = fixed.mask

    def paint(self, mask: Mask) -> None:
        """Put the painting into `mask`. The edits must be checked."""
        mask[tuple(self.painted.T)] = True
        mask[tuple(self.erased.T)] = False


def as_pins(given: ArrayLike, scan: Scan) -> Array:
    """Return `given` as pins of `scan`, or say what is wrong with it."""
    pins = as_points(given, "pins", scan.pixels.ndim, 0, MOST_PINS)
    if (np.abs(pins - np.divide(scan.pixels.shape, 2)) > scan.pixels.shape).any():
        raise TrussegError("A pin lies far outside the scan. Give pins as array indices.")
    return pins


def as_points(given: ArrayLike, what: str, ndim: int, fewest: int, most: int) -> Array:
    """Return a copy of `given` as (n, ndim) floats, or say what is wrong with it."""
    try:
        points = np.array(given, dtype=float)
    except (TypeError, ValueError):
        points = np.array(np.nan)
    points = points.reshape(0, ndim) if points.size == 0 else points
    if points.ndim != 2 or points.shape[1] != ndim or not np.isfinite(points).all():
        raise TrussegError(f"Give the {what} as an (n, {ndim}) array of finite array indices.")
    if not fewest <= len(points) <= most:
        raise TrussegError(f"Give the {what} as {fewest} to {most} points, not {len(points)}.")
    return points
