"""A margin around the gland, with its own width in each anatomical direction.

`expand` is a distance transform that is computed one axis at a time. Each distance is divided by
the margin in its direction, so a pixel lies within the margins if the sum of its squared, scaled
distances is at most 1.
"""

import math
from collections.abc import Iterator
from dataclasses import astuple, dataclass, fields

import numpy as np
from scipy import ndimage

from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Image, Mask
from napari_trusseg.numerics.jit import allocating_kernel, as_input
from napari_trusseg.results.sides import Anatomy
from napari_trusseg.shapes.regions import box_of
from napari_trusseg.shapes.slices import interpolate_slices, signed_distance

WIDEST_MM = 50.0
"""The widest margin that is accepted."""

# Slices that lie more than this many pixel widths apart are too coarse for a margin to be measured
# between voxel centres. The gland is then interpolated between them, at steps of `_FINE_STEP_MM`.
_COARSE_STEP_PIXELS = 1.5
_FINE_STEP_MM = 0.5

_BOX_PADDING = 2  # pixels around the margin in the box that is computed, to cover rounding
_OUT_OF_REACH = np.float32(2)  # a squared, scaled distance over 1, which is outside the margin
_EDGE = np.float32(1 + 1e-5)  # over 1, to keep a pixel that lies exactly on the margin's edge


@dataclass(frozen=True)
class Margins:
    """The width of a margin around the gland in each anatomical direction.

    Every width is in mm, from 0 to 50, and is 0 by default. Margins that are all 0 count as false.

    Parameters
    ----------
    left, right : float, optional
        Towards the patient's left and right. If they differ, the patient's `Sides` must be known.
    anterior, posterior : float, optional
        Away from the probe, and towards it.
    base, apex : float, optional
        Along the probe, in a volume. If they differ, the patient's `Sides` must be known.

    Raises
    ------
    TrussegError
        If a width is out of range.

    See Also
    --------
    Details : Holds the margins for `Findings`, which adds them to a result.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> print(ts.Margins(left=3, right=3, anterior=2))
    left 3, right 3, anterior 2, posterior 0, base 0, apex 0 mm
    """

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
        """Read margins from text, as it is typed on the command line.

        Parameters
        ----------
        text : str
            Entries of the form ``side=mm``, separated by commas. The first entry may be a number
            alone, which applies to every side that is not named after it.

        Returns
        -------
        Margins
            The margins. A side that the text gives no width has 0.

        Raises
        ------
        TrussegError
            If the text cannot be read, or a width is out of range.

        Examples
        --------
        >>> import napari_trusseg as ts
        >>> print(ts.Margins.parse("3,posterior=0"))
        left 3, right 3, anterior 3, posterior 0, base 3, apex 3 mm
        """
        sides = [field.name for field in fields(cls)]
        widths: dict[str, float] = {}
        try:
            for position, entry in enumerate(text.lower().split(",")):
                side, _, mm = entry.rpartition("=")
                if position == 0 and not side:
                    widths = dict.fromkeys(sides, float(mm))
                else:
                    widths[side.strip()] = float(mm)
            return cls(**widths)  # raises TypeError for an unknown side
        except (TypeError, ValueError) as error:
            raise TrussegError(
                f"Give the margins in mm, such as 3 or 2.5,posterior=0, not {text}. The sides are "
                f"{', '.join(sides)}."
            ) from error

    def __bool__(self) -> bool:
        return any(astuple(self))

    def __str__(self) -> str:
        return ", ".join(f"{side} {mm:g}" for side, mm in vars(self).items()) + " mm"


def expand(mask: Mask, spacing: tuple[float, ...], margins: Margins, anatomy: Anatomy) -> Mask:
    """Return `mask` with the pixels added whose centres lie within the margins of the gland.

    Between two directions, the margin follows an ellipse. It ends at the edge of the scan. Where
    slices lie far apart, it is also measured from the gland's surface between and beyond them.
    """
    expanded = mask.copy()
    if not mask.any():
        return expanded
    widths_pixels = _widths_by_axis(margins, anatomy, mask.ndim) / np.array(spacing)[:, None]
    box = tuple(
        slice(max(extent.start - int(down) - _BOX_PADDING, 0), extent.stop + int(up) + _BOX_PADDING)
        for extent, (down, up) in zip(box_of(mask), widths_pixels, strict=True)
    )

    # The axis with the largest spacing comes first, because it needs the gland's own outlines.
    slice_axis = int(np.argmax(spacing))
    slice_step = spacing[slice_axis]
    is_coarse = mask.ndim == 3 and slice_step > _COARSE_STEP_PIXELS * np.median(spacing)
    substeps = math.ceil(slice_step / _FINE_STEP_MM) if is_coarse else 1
    slices = np.moveaxis(mask[box], slice_axis, 0)
    widths_in_slice = np.delete(widths_pixels, slice_axis, axis=0)
    if mask.ndim == 2:  # Each slice of a frame is a single row.
        slices = slices[:, None]
        widths_in_slice = np.vstack([np.zeros(2), widths_in_slice])
    squared_distances = _distances_across_slices(slices, widths_pixels[slice_axis], substeps)

    row_costs, column_costs = map(_costs, widths_in_slice)
    sections = np.moveaxis(expanded[box], slice_axis, 0)
    for plane, section in zip(squared_distances, sections, strict=True):
        section[:] = _reached_along_rows(_across_rows(plane, *row_costs), *column_costs)
    return expanded


def shortfalls(
    mask: Mask, expanded: Mask, spacing: tuple[float, ...], margins: Margins, anatomy: Anatomy
) -> list[str]:
    """Return a note for the user on each place where the `expanded` mask lacks its full margin."""
    notes = []
    if any(expanded.take([0, -1], axis).any() for axis in range(mask.ndim)):
        notes.append("The margin ends at the edge of the scan.")

    # A margin that is narrower than the spacing may add nothing at an end of the gland.
    widths = _widths_by_axis(margins, anatomy, mask.ndim)
    for axis, (before, after) in enumerate(zip(box_of(mask), box_of(expanded), strict=True)):
        down, up = widths[axis]
        lost_widths = []
        if down > 0 and before.start > 0 and after.start == before.start:
            lost_widths.append(down)
        if up > 0 and before.stop < mask.shape[axis] and after.stop == before.stop:
            lost_widths.append(up)
        if lost_widths:
            where = "both ends" if len(lost_widths) == 2 else "one end"
            unit = "slice" if mask.ndim == 3 else "pixel"
            notes.append(
                f"At {where} of the gland, a margin of {max(lost_widths):g} mm does not reach the "
                f"next {unit}, {spacing[axis]:g} mm on, and adds none."
            )
    return notes


def _widths_by_axis(margins: Margins, anatomy: Anatomy, ndim: int) -> Array:
    """Return the mm (ndim, 2) to add along each array axis, towards lower and higher indices."""
    # Each entry holds a direction, the margin in that direction, and the opposite margin.
    opposites = [(anatomy.posterior, margins.posterior, margins.anterior)]
    unknowns = {"left": (margins.left, margins.right), "base": (margins.base, margins.apex)}
    for name in anatomy.directions:
        towards, away = unknowns[name]
        opposites.append((anatomy.direction(name, matters=towards != away), towards, away))

    widths = np.zeros((ndim, 2))
    for direction, towards, away in opposites:
        axis = int(np.abs(direction).argmax())
        widths[axis] = (away, towards) if direction[axis] > 0 else (towards, away)
    return widths


def _distances_across_slices(slices: Mask, widths: Array, substeps: int) -> Image:
    """Return each pixel's squared, scaled distance to the gland along the first axis.

    `widths` (2,) are the margins in slices, towards lower and higher indices. The gland is
    interpolated at `substeps` places in each step between slices. Values over 1 are not exact.
    """
    squared_distances = np.full(slices.shape, _OUT_OF_REACH)
    _to_nearest_slice(as_input(slices, bool), squared_distances, *_costs(widths))
    if substeps == 1 or not widths.any():
        return squared_distances

    down, up = widths
    for position, section in _sections_between_slices(slices, substeps):
        first = max(math.ceil(position - down), 0)
        last = min(math.floor(position + up), len(slices) - 1)
        for index in range(first, last + 1):
            width = up if index > position else down
            squared_distance = ((index - position) / width) ** 2
            plane = squared_distances[index]
            np.minimum(plane, squared_distance, out=plane, where=section)
    return squared_distances


def _sections_between_slices(slices: Mask, substeps: int) -> Iterator[tuple[float, Mask]]:
    """Yield the gland's cross-sections between its slices, and beyond them out to its two tips.

    Each comes after its position, which is a fractional index on the first axis.
    """
    fractions = np.arange(1, substeps) / substeps
    # Each run of neighbouring slices that show the gland is treated as a body of its own.
    runs, _ = ndimage.label(slices.any(axis=(1, 2)))
    for (run,) in ndimage.find_objects(runs):
        indices = np.arange(run.start, run.stop)
        if len(indices) > 1:
            positions = (indices[:-1, None] + fractions).ravel()
            yield from zip(positions, interpolate_slices(slices, indices, positions), strict=True)

        first = indices[0]
        second = min(first + 1, indices[-1])
        for fraction, section in _sections_of_tip(slices[first], slices[second], fractions):
            yield first - fraction, section
        last = indices[-1]
        second_last = max(last - 1, first)
        for fraction, section in _sections_of_tip(slices[last], slices[second_last], fractions):
            yield last + fraction, section


def _sections_of_tip(end: Mask, neighbour: Mask, fractions: Array) -> Iterator[tuple[float, Mask]]:
    """Yield the gland's cross-sections at `fractions` of a step beyond its `end` slice.

    Near the tip of an ellipsoid, the area of a section falls linearly. So the area goes on falling
    as it did from the `neighbour` slice, but at least fast enough to reach 0 at the next slice.
    """
    area = np.count_nonzero(end)
    loss_per_step = max(np.count_nonzero(neighbour) - area, area)
    distances = signed_distance(end)
    for fraction in fractions:
        remaining_share = 1 - fraction * loss_per_step / area
        if remaining_share > 0:
            # Keep that share of the end slice's pixels, starting with the innermost.
            yield fraction, distances <= np.quantile(distances[end], remaining_share)


def _costs(widths: Array) -> list[Array]:
    """Tabulate the squared, scaled length of 0, 1, 2... steps each way, up to one out of reach."""
    tables = []
    for width in widths:
        steps = np.arange(1, int(width + 1e-6) + 1)
        tables.append(np.array([0, *(steps / width) ** 2, _OUT_OF_REACH], np.float32))
    return tables


@allocating_kernel
def _to_nearest_slice(slices: Mask, squared_distances: Image, down: Array, up: Array) -> None:
    """Lower `squared_distances` to the cost of the steps from the gland, along the first axis."""
    count, rows, columns = slices.shape
    for costs, first, stop, way in ((up, 0, count, 1), (down, count - 1, -1, -1)):
        farthest = len(costs) - 1
        steps = np.full((rows, columns), farthest)
        for index in range(first, stop, way):
            for row in range(rows):
                line = squared_distances[index, row]
                for column in range(columns):
                    step = min(steps[row, column] + 1, farthest)
                    if slices[index, row, column]:
                        step = 0
                    steps[row, column] = step
                    line[column] = min(line[column], costs[step])


@allocating_kernel
def _across_rows(plane: Image, down: Array, up: Array) -> Image:
    """Return each pixel's least squared distance by way of any pixel of its column."""
    rows, columns = plane.shape
    least = np.full_like(plane, _OUT_OF_REACH)
    for row in range(rows):
        target = least[row]
        for other in range(max(row - len(up) + 2, 0), min(row + len(down) - 1, rows)):
            cost = up[row - other] if other < row else down[other - row]
            source = plane[other]
            for column in range(columns):
                target[column] = min(target[column], source[column] + cost)
    return least


@allocating_kernel
def _reached_along_rows(plane: Image, down: Array, up: Array) -> Mask:
    """Mark the pixels whose squared distance is at most 1 by way of any pixel of their row."""
    reached = np.zeros(plane.shape, np.bool_)
    for row in range(len(plane)):
        for costs, way in ((up, 1), (down, -1)):
            line = plane[row, ::way]
            marks = reached[row, ::way]
            front = 0  # the first pixel that none so far has reached
            for column in range(len(line)):
                front = max(front, column)
                while front < len(line) and line[column] + costs[front - column] <= _EDGE:
                    marks[front] = True
                    front += 1
    return reached
