"""The user's corrections to a result, held in one immutable value."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from napari_trusseg.data.geometry import Kind, shape_text
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import IndexPoints, Mask
from napari_trusseg.shapes.slices import fill_between_drawn

MOST_PINS = 64
"""The largest number of pins that a result may have."""

MOST_SLICES = 256
"""The largest number of fixed slices that a result may have."""

DIAMETERS = ("width", "height", "length")
"""The names of the calipers."""


@dataclass(frozen=True, eq=False)
class FixedSlice:
    """One slice of a volume on which the user has drawn the gland.

    Parameters
    ----------
    axis : int
        The array axis that the slice is taken from: 0, 1 or 2.
    index : int
        The slice's index on that axis.
    mask : 2D array of bool
        True on the gland. Its shape is that of the scan without `axis`.
    pulls : bool, optional
        Whether the surface bends towards it. If not, it changes no other slice.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> import numpy as np
    >>> mask = np.zeros((64, 72), bool)
    >>> mask[20:40, 25:50] = True
    >>> edits = ts.Edits(slices=(ts.FixedSlice(axis=0, index=7, mask=mask),))
    >>> edits.slices[0].index
    7
    """

    axis: int
    index: int
    mask: Mask
    pulls: bool = True


@dataclass(frozen=True, eq=False)
class Edits:
    """Corrections to an automatic result, in the scan's array indices.

    Pass them to `Result.edited`. Edits cannot be modified, so a list of them is an undo history.

    Parameters
    ----------
    pins : (n, ndim) array, optional
        Points on the boundary that the outline must pass through. There may be up to 64.
    slices : tuple of FixedSlice, optional
        Slices of a volume that the user has drawn. The result's mask has them exactly, and its
        surface bends towards them. Where two cross, the earlier stays as it is. There may be up
        to 256.
    apex, base : int, optional
        In a volume, the gland's last slice at each end, on the axis along the probe.
    painted, erased : (n, ndim) arrays of int, optional
        Pixels that are added to the mask, and pixels that are removed from it, wherever the
        outline goes. `with_painting` finds them from a painted mask.
    calipers : mapping of str to (2, ndim) array, optional
        The ends of the ``"width"``, the ``"height"`` or the ``"length"``, in place of the longest
        chord.
    outline : array of bool, optional
        A mask of a frame's or a volume's gland, in place of the automatic one. The other edits
        apply to it as they do after `from_mask`.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> edits = ts.Edits(apex=10, base=1)
    >>> edits.ends
    [10, 1]
    >>> edits.are_made, ts.Edits().are_made
    (True, False)
    """

    pins: IndexPoints = field(default_factory=lambda: np.empty(0))
    slices: tuple[FixedSlice, ...] = ()
    apex: int | None = None
    base: int | None = None
    painted: IndexPoints = field(default_factory=lambda: np.empty(0))
    erased: IndexPoints = field(default_factory=lambda: np.empty(0))
    calipers: Mapping[str, IndexPoints] = field(default_factory=dict)
    outline: Mask | None = None

    @property
    def ends(self) -> list[int]:
        """The slices of the apex and the base, in that order, without any that is not set."""
        return [end for end in (self.apex, self.base) if end is not None]

    @property
    def pulling_slices(self) -> list[FixedSlice]:
        """The fixed slices that the surface bends towards."""
        return [fixed for fixed in self.slices if fixed.pulls]

    @property
    def has_painting(self) -> bool:
        """Whether any pixel was painted or erased."""
        return len(self.painted) + len(self.erased) > 0

    @property
    def are_made(self) -> bool:
        """Whether there is any edit at all."""
        moves_outline = len(self.pins) or self.slices or self.ends or self.has_painting
        return bool(moves_outline or self.calipers or self.outline is not None)

    def with_slice(self, fixed: FixedSlice) -> "Edits":
        """Return a copy with one more fixed slice.

        Parameters
        ----------
        fixed : FixedSlice
            The slice. It replaces any earlier one with the same axis and index.

        Returns
        -------
        Edits
            The copy.
        """
        return replace(self, slices=(*other_slices(self.slices, fixed.axis, fixed.index), fixed))

    def with_painting(self, before: Mask, after: Mask) -> "Edits":
        """Return a copy that includes the brush strokes which turned one mask into another.

        Parameters
        ----------
        before, after : arrays of bool
            The mask before and after the strokes. Both have the scan's shape.

        Returns
        -------
        Edits
            The copy. Every pixel that these strokes or earlier ones touched is `painted` if it
            is true in `after`, and `erased` if it is not.

        Raises
        ------
        TrussegError
            If the two masks differ in shape.
        """
        before = np.asarray(before) != 0
        after = np.asarray(after) != 0
        if before.shape != after.shape:
            raise TrussegError(f"The painted mask must be {shape_text(before.shape)} too.")
        earlier = [
            np.reshape(pixels, (-1, after.ndim)).astype(int)
            for pixels in (self.painted, self.erased)
        ]
        changed = np.column_stack(np.unravel_index(np.flatnonzero(before != after), after.shape))
        touched = np.unique(np.vstack([*earlier, changed]), axis=0)
        inside = after[tuple(touched.T)]
        return replace(self, painted=touched[inside], erased=touched[~inside])

    def checked(self, scan: Scan) -> "Edits":
        """Validate the edits against a scan.

        Parameters
        ----------
        scan : Scan
            The scan that the edits are meant for.

        Returns
        -------
        Edits
            The same edits, with points as (n, ndim) arrays and masks as boolean arrays.

        Raises
        ------
        TrussegError
            If an edit does not fit the scan. The message says why.
        """
        pins = as_pins(self.pins, scan)
        painted = _as_pixels(self.painted, scan)
        erased = _as_pixels(self.erased, scan)
        if (self.ends or self.slices) and scan.kind is not Kind.VOLUME:
            raise TrussegError("Only a volume has slices to fix, an apex and a base.")
        are_whole_numbers = all(isinstance(end, Integral) for end in self.ends)
        if not are_whole_numbers or len(set(self.ends)) < len(self.ends):
            raise TrussegError("The apex and the base are two slices, given as whole numbers.")
        if len(self.slices) > MOST_SLICES:
            raise TrussegError(f"Fix at most {MOST_SLICES} slices.")
        slices = tuple(_checked_slice(fixed, scan.pixels.shape) for fixed in self.slices)
        calipers = {name: _as_caliper(name, ends, scan) for name, ends in self.calipers.items()}
        outline = None if self.outline is None else _as_outline(self.outline, scan)
        return Edits(pins, slices, self.apex, self.base, painted, erased, calipers, outline)

    def between_slices(self, shape: tuple[int, ...]) -> Mask:
        """Return a mask of the fixed slices, and of what is interpolated between them.

        Parameters
        ----------
        shape : tuple of int
            The scan's.

        Returns
        -------
        array of bool
        """
        mask = np.zeros(shape, bool)
        for axis in {fixed.axis for fixed in self.slices}:
            outlines = {each.index: each.mask for each in self.slices if each.axis == axis}
            fill_between_drawn(np.moveaxis(mask, axis, 0), outlines)
        return mask

    def fix_slices(self, mask: Mask) -> None:
        """Overwrite the fixed slices in a mask.

        Parameters
        ----------
        mask : array of bool
            A mask with the scan's shape. It is changed in place.
        """
        for fixed in reversed(self.slices):
            np.moveaxis(mask, fixed.axis, 0)[fixed.index] = fixed.mask

    def paint(self, mask: Mask) -> None:
        """Set the painted pixels in a mask, and clear the erased ones. Call `checked` first.

        Parameters
        ----------
        mask : array of bool
            A mask with the scan's shape. It is changed in place.
        """
        mask[tuple(self.painted.T)] = True
        mask[tuple(self.erased.T)] = False


def other_slices(slices: tuple[FixedSlice, ...], axis: int, index: int) -> tuple[FixedSlice, ...]:
    """Return all of `slices` but the one at this `index` of this `axis`."""
    return tuple(fixed for fixed in slices if (fixed.axis, fixed.index) != (axis, index))


def as_pins(given: ArrayLike, scan: Scan) -> IndexPoints:
    """Return `given` as pins (n, ndim) of `scan`, or raise an error that says what is wrong."""
    shape = scan.pixels.shape
    pins = as_points(given, "pins", len(shape), fewest=0, most=MOST_PINS)
    # A pin may lie outside the scan, by up to half of the scan's size.
    from_centre = np.abs(pins - np.divide(shape, 2))
    if (from_centre > shape).any():
        raise TrussegError("A pin lies far outside the scan. Give pins as array indices.")
    return pins


def as_points(given: ArrayLike, what: str, ndim: int, fewest: int, most: int) -> IndexPoints:
    """Return a copy of `given` as (n, ndim) floats, or raise an error that calls it `what`."""
    malformed = f"Give the {what} as an (n, {ndim}) array of finite array indices."
    try:
        points = np.array(given, dtype=float)
    except (TypeError, ValueError):
        raise TrussegError(malformed) from None
    if points.size == 0:
        points = points.reshape(0, ndim)
    if points.ndim != 2 or points.shape[1] != ndim or not np.isfinite(points).all():
        raise TrussegError(malformed)
    if not fewest <= len(points) <= most:
        raise TrussegError(f"Give the {what} as {fewest} to {most} points, not {len(points)}.")
    return points


def _as_outline(given: ArrayLike, scan: Scan) -> Mask:
    if scan.kind is Kind.CINE:
        raise TrussegError("A cine loop takes no whole outline. Take a frame out of it.")
    outline = np.asarray(given, bool)
    if outline.shape != scan.pixels.shape or not outline.any():
        raise TrussegError(f"An outline is a mask of {shape_text(scan.pixels.shape)}, not empty.")
    if outline.all():
        raise TrussegError("The outline fills the whole scan, so it has no boundary.")
    return outline


def _as_caliper(name: str, ends: ArrayLike, scan: Scan) -> IndexPoints:
    if name not in DIAMETERS:
        raise TrussegError(f"A caliper is one of {', '.join(DIAMETERS)}, and not {name!r}.")
    return as_points(ends, f"ends of the {name}", scan.pixels.ndim, fewest=2, most=2)


def _as_pixels(given: ArrayLike, scan: Scan) -> IndexPoints:
    """Return painted or erased pixels as (n, ndim) integers, all of which lie in the scan."""
    points = as_points(given, "painting", scan.pixels.ndim, fewest=0, most=scan.pixels.size)
    pixels = points.astype(int)
    if ((pixels < 0) | (pixels >= scan.pixels.shape)).any():
        raise TrussegError("Some of the painting lies outside the scan.")
    return pixels


def _checked_slice(fixed: FixedSlice, shape: tuple[int, ...]) -> FixedSlice:
    """Return `fixed` with a boolean mask, if it is a slice of a volume of this `shape`."""
    is_whole = isinstance(fixed.axis, Integral) and isinstance(fixed.index, Integral)
    if not (is_whole and 0 <= fixed.axis < 3 and 0 <= fixed.index < shape[fixed.axis]):
        raise TrussegError(f"There is no slice {fixed.index} on axis {fixed.axis}.")
    slice_shape = tuple(np.delete(shape, fixed.axis))
    if np.shape(fixed.mask) != slice_shape:
        raise TrussegError(f"A slice of axis {fixed.axis} is {shape_text(slice_shape)}.")
    return replace(fixed, mask=np.asarray(fixed.mask) != 0)
