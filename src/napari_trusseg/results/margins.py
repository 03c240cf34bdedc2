"""A margin round the gland, with its own width in each anatomical direction."""

import math
from collections.abc import Iterator
from dataclasses import astuple, dataclass, fields

import numpy as np
from scipy import ndimage

from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.results.sides import Anatomy
from napari_trusseg.shapes.regions import box_of
from napari_trusseg.shapes.slices import interpolate_slices, signed_distance

WIDEST_MM = 50.0

_STEPPED = 1.5  # a step over so many pixels is too coarse to measure a margin between centres
_FINE_STEP_MM = 0.5


@dataclass(frozen=True)
class Margins:
    """Widths in mm. Left and right are the patient's."""

    left: float = 0.0
    right: float = 0.0
    anterior: float = 0.0
    posterior: float = 0.0
    base: float = 0.0
    apex: float = 0.0

    def __post_init__(self) -> None:
        if not all(0 <= mm <= WIDEST_MM for mm in astuple(self)):
            raise TrussegError(f"A margin lies from 0 to {WIDEST_MM:g} mm.")

    @classmethod
    def parse(cls, text: str) -> "Margins":
        """Read text such as ``3`` or ``3,posterior=0``. A first bare number is for every side."""
        names = [field.name for field in fields(cls)]
        widths: dict[str, float] = {}
        try:
            for number, part in enumerate(text.lower().split(",")):
                name, _, mm = part.rpartition("=")
                widths |= dict.fromkeys([name.strip()] if name or number else names, float(mm))
            return cls(**widths)
        except (TypeError, ValueError) as error:
            raise TrussegError(
                f"Give the margins in mm, such as 3 or 2.5,posterior=0, not {text}. The sides are "
                f"{', '.join(names)}."
            ) from error

    def __bool__(self) -> bool:
        return any(astuple(self))

    def __str__(self) -> str:
        return ", ".join(f"{name} {mm:g}" for name, mm in vars(self).items()) + " mm"


def expand(mask: Mask, spacing: tuple[float, ...], margins: Margins, anatomy: Anatomy) -> Mask:
    """Add the pixels whose centres lie within the margins of the gland.

    Between two directions the margin follows an ellipse. It ends at the edge of the scan. Where
    slices lie far apart, it is measured from the gland's surface between and beyond them too.
    """
    expanded = mask.copy()
    if not mask.any():
        return expanded
    reach = _widths(margins, anatomy, mask.ndim) / np.array(spacing)[:, None]  # in pixels
    box = tuple(
        slice(max(side.start - int(down) - 2, 0), side.stop + int(up) + 2)
        for side, (down, up) in zip(box_of(mask), reach, strict=True)
    )
    coarsest = int(np.argmax(spacing))
    is_stepped = mask.ndim == 3 and spacing[coarsest] > _STEPPED * np.median(spacing)
    parts = math.ceil(spacing[coarsest] / _FINE_STEP_MM) if is_stepped else 1

    squares = _across_slices(np.moveaxis(mask[box], coarsest, 0), reach[coarsest], parts)
    squares = np.moveaxis(squares, 0, coarsest)
    for axis in np.delete(range(mask.ndim), coarsest):
        _spread(np.moveaxis(squares, axis, 0), reach[axis])
    expanded[box] = squares <= 1 + 1e-5
    return expanded


def shortfalls(
    mask: Mask, expanded: Mask, spacing: tuple[float, ...], margins: Margins, anatomy: Anatomy
) -> list[str]:
    """Say where the `expanded` mask could not hold its margin."""
    notes = []
    if any(expanded.take([0, -1], axis).any() for axis in range(mask.ndim)):
        notes.append("The margin ends at the edge of the scan.")
    widths = _widths(margins, anatomy, mask.ndim)
    for axis, (before, after) in enumerate(zip(box_of(mask), box_of(expanded), strict=True)):
        is_stuck = [0 < before.start == after.start, before.stop == after.stop < mask.shape[axis]]
        ends = [mm for mm, stuck in zip(widths[axis], is_stuck, strict=True) if mm and stuck]
        if ends:
            where = "both ends" if len(ends) == 2 else "one end"
            unit = "slice" if mask.ndim == 3 else "pixel"
            notes.append(
                f"At {where} of the gland, a margin of {max(ends):g} mm does not reach the next "
                f"{unit}, {spacing[axis]:g} mm on, and adds none."
            )
    return notes


def _widths(margins: Margins, anatomy: Anatomy, ndim: int) -> Array:
    """Return the mm (ndim, 2) to add along each array axis, towards lower and higher indices."""
    pairs = [
        (anatomy.posterior, margins.posterior, margins.anterior),
        (anatomy.direction("left", margins.left != margins.right), margins.left, margins.right),
    ]
    if ndim == 3:
        towards_base = anatomy.direction("base", margins.base != margins.apex)
        pairs.append((towards_base, margins.base, margins.apex))
    widths = np.zeros((ndim, 2))
    for direction, towards, away in pairs:
        axis = int(np.abs(direction).argmax())
        widths[axis] = (away, towards) if direction[axis] > 0 else (towards, away)
    return widths


def _across_slices(slices: Mask, reach: Array, parts: int) -> Array:
    """Return each pixel's squared distance along the first axis to the gland, in units of `reach`.

    The gland is looked at in so many `parts` of each step. Values over 1 are not exact.
    """
    squares = np.where(slices, np.float32(0), np.float32(2))
    _spread(squares, reach)
    down, up = reach
    for position, outline in _between_slices(slices, parts) if reach.any() else ():
        first = max(math.ceil(position - down), 0)
        last = min(math.floor(position + up), len(slices) - 1)
        for index in range(first, last + 1):
            square = ((index - position) / (up if index > position else down)) ** 2
            np.minimum(squares[index], square, out=squares[index], where=outline)
    return squares


def _between_slices(slices: Mask, parts: int) -> Iterator[tuple[float, Mask]]:
    """Yield the gland's outline, with its position, between its slices and out to its two tips."""
    if parts == 1:
        return
    shares = np.arange(1, parts) / parts
    runs, _ = ndimage.label(slices.any(axis=(1, 2)))
    for (run,) in ndimage.find_objects(runs):
        known = np.arange(run.start, run.stop)
        if len(known) > 1:
            positions = (known[:-1, None] + shares).ravel()
            yield from zip(positions, interpolate_slices(slices, known, positions), strict=True)
        for ends, way in ((known[:2], -1), (known[::-1][:2], 1)):
            for share, outline in _tip(slices[ends[0]], slices[ends[-1]], shares):
                yield ends[0] + way * share, outline


def _tip(last: Mask, before: Mask, shares: Array) -> Iterator[tuple[float, Mask]]:
    """Yield the outline at `shares` of a step beyond the `last` slice.

    Near an ellipsoid's tip the area falls evenly, so it goes on falling as it did from the slice
    `before`, and is gone by the next slice at the latest.
    """
    area = np.count_nonzero(last)
    loss = max(np.count_nonzero(before) - area, area)
    distances = signed_distance(last)
    for share in shares:
        left = 1 - share * loss / area
        if left > 0:
            yield share, distances <= np.quantile(distances[last], left)


def _spread(squares: Array, reach: Array) -> None:
    """Add, in place, the squared distance along the first axis, in units of `reach` each way."""
    before = squares.copy()
    down, up = reach
    for source, target, pixels in ((before, squares, up), (before[::-1], squares[::-1], down)):
        for shift in range(1, int(pixels + 1e-6) + 1):
            reached = source[:-shift] + np.float32((shift / pixels) ** 2)
            np.minimum(target[shift:], reached, out=target[shift:])
