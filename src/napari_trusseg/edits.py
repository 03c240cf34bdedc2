"""All that the user said about a result's boundary, as one immutable value."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from napari_trusseg.arrays import Array, Mask
from napari_trusseg.errors import TrussegError
from napari_trusseg.scan import Scan, shape_text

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

    def __bool__(self) -> bool:
        return any(len(part) for part in (self.pins, self.painted, self.erased)) or bool(
            self.slices or self.ends
        )

    @property
    def ends(self) -> list[int]:
        """Those of the apex and the base that are set."""
        return [end for end in (self.apex, self.base) if end is not None]

    def with_slice(self, fixed: FixedSlice) -> "Edits":
        """Add a slice, in place of any earlier one there."""
        others = (s for s in self.slices if (s.axis, s.index) != (fixed.axis, fixed.index))
        return replace(self, slices=(*others, fixed))

    def with_painting(self, before: Mask, after: Mask) -> "Edits":
        """Add the strokes that turned the mask `before` into `after`."""
        touched = [np.reshape(p, (-1, after.ndim)).astype(int) for p in (self.painted, self.erased)]
        changed = np.column_stack(np.unravel_index(np.flatnonzero(before != after), after.shape))
        pixels = np.unique(np.vstack([*touched, changed]), axis=0)
        inside = after[tuple(pixels.T)]
        return replace(self, painted=pixels[inside], erased=pixels[~inside])

    def checked(self, scan: Scan) -> "Edits":
        """Return the same edits as arrays, or say why they do not fit `scan`."""
        shape = scan.pixels.shape
        pins = as_points(self.pins, "pins", len(shape), 0, MOST_PINS)
        if (np.abs(pins - np.divide(shape, 2)) > shape).any():
            raise TrussegError("A pin lies far outside the scan. Give pins as array indices.")
        painted, erased = (
            as_points(pixels, "painting", len(shape), 0, scan.pixels.size).astype(int)
            for pixels in (self.painted, self.erased)
        )
        if any(((pixels < 0) | (pixels >= shape)).any() for pixels in (painted, erased)):
            raise TrussegError("Some of the painting lies outside the scan.")
        if (self.ends or self.slices) and scan.kind != "volume":
            raise TrussegError("Only a volume has slices to fix, an apex and a base.")
        if len(self.slices) > MOST_SLICES:
            raise TrussegError(f"Fix at most {MOST_SLICES} slices.")
        for fixed in self.slices:
            if not (0 <= fixed.axis < 3 and 0 <= fixed.index < shape[fixed.axis]):
                raise TrussegError(f"There is no slice {fixed.index} on axis {fixed.axis}.")
            if np.shape(fixed.mask) != (wanted := tuple(np.delete(shape, fixed.axis))):
                raise TrussegError(f"A slice of axis {fixed.axis} is {shape_text(wanted)}.")
        slices = tuple(replace(fixed, mask=np.asarray(fixed.mask) != 0) for fixed in self.slices)
        return replace(self, pins=pins, slices=slices, painted=painted, erased=erased)

    def apply_to(self, mask: Mask) -> None:
        """Put the fixed slices into `mask`, and then the painting. The edits must be checked."""
        for fixed in self.slices:
            np.moveaxis(mask, fixed.axis, 0)[fixed.index] = fixed.mask
        mask[tuple(self.painted.T)] = True
        mask[tuple(self.erased.T)] = False


def as_points(given: ArrayLike, what: str, ndim: int, fewest: int, most: int) -> Array:
    """Return a copy of `given` as (n, ndim) floats, or say what is wrong with it."""
    points = np.array(given, dtype=float)
    points = points.reshape(0, ndim) if points.size == 0 else points
    if points.ndim != 2 or points.shape[1] != ndim or not np.isfinite(points).all():
        raise TrussegError(f"Give the {what} as an (n, {ndim}) array of finite array indices.")
    if not fewest <= len(points) <= most:
        raise TrussegError(f"Give the {what} as {fewest} to {most} points, not {len(points)}.")
    return points
