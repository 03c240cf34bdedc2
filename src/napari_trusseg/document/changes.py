"""What each of the user's gestures makes of a scan's state.

A `target` is the name of a structure, or None for the gland.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from napari_trusseg.data.edits import Edits, FixedSlice, other_slices
from napari_trusseg.data.geometry import Kind
from napari_trusseg.document.history import State
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.files import numbered
from napari_trusseg.numerics.arrays import IndexPoints, Mask
from napari_trusseg.results.cuts import Cut, slice_of
from napari_trusseg.results.details import check_names
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.sides import base_sign
from napari_trusseg.results.structures import Structure
from napari_trusseg.shapes.redrawing import redrawn

T = TypeVar("T")


def with_pins(state: State, pins: IndexPoints, on: tuple[int, int] | None = None) -> State:
    """Use other pins. One that was put `on` a fixed slice, as (axis, index), releases that."""
    edits = replace(_held(state.edits), pins=pins)
    return replace(state, edits=_released(edits, *on) if on else edits)


def with_structure(state: State, name: str, structure: Structure) -> State:
    """Add a structure, or replace the one of that name."""
    return replace(state, structures={**state.structures, name: structure})


def with_reference(state: State, name: str, mask: Mask) -> State:
    """Add a reference."""
    return replace(state, references={**state.references, name: mask})


def without(state: State, name: str) -> State:
    """Remove a structure or a reference."""
    return State(
        state.edits,
        {other: each for other, each in state.structures.items() if other != name},
        {other: each for other, each in state.references.items() if other != name},
    )


def renamed(state: State, old: str, new: str) -> State:
    """Give a structure or a reference another name. It keeps its place in the list."""
    check_names([new if name == old else name for name in (*state.structures, *state.references)])

    def rename(named: Mapping[str, T]) -> dict[str, T]:
        return {new if name == old else name: each for name, each in named.items()}

    return State(state.edits, rename(state.structures), rename(state.references))


def unused_name(wanted: str, findings: Findings, state: State) -> str:
    """Return `wanted`, with a number after it if a structure or a reference has that name."""
    taken = {name.casefold() for name in (*findings.names, *state.structures, *state.references)}
    return next(name for name in numbered(wanted, "{} {}") if name.casefold() not in taken)


def drawn(
    state: State, findings: Findings, target: str | None, cut: Cut, stroke: IndexPoints
) -> State:
    """Redraw one slice by a `stroke` (n, ndim) on it, all round or from the outline back to it."""
    mask = findings.result.mask if target is None else findings.other_masks[target]
    index = cut.index_of(stroke[0])
    in_array_order = np.argsort(cut.axes)
    section = redrawn(
        slice_of(mask, cut.axis, index),
        stroke[:, cut.axes[in_array_order]],
        cut.pixel[in_array_order],
        keep_others=target is not None,
    )
    return _with_section(state, findings, target, cut.axis, index, section)


def _with_section(
    state: State, findings: Findings, target: str | None, axis: int | None, index: int, new: Mask
) -> State:
    """Give the gland or a structure exactly this `new` mask on one slice."""
    kind = findings.result.scan.kind
    if target is not None:
        structure = state.structures[target]
        if kind is Kind.VOLUME:
            assert axis is not None
            slices = (FixedSlice(axis, index, new), *other_slices(structure.slices, axis, index))
            return with_structure(state, target, replace(structure, slices=slices))
        mask = _with_slice(findings.other_masks[target], axis, index, new)
        return with_structure(state, target, Structure(mask=mask, colour=structure.colour))

    edits, mask = state.edits, findings.result.mask
    if axis is None:
        return replace(state, edits=Edits(outline=new, calipers=edits.calipers))
    if kind is Kind.CINE:
        return replace(state, edits=edits.with_painting(mask, _with_slice(mask, axis, index, new)))
    # The new outline takes the place of the pins and the painting on its slice.
    pins, painted, erased = (
        points[np.abs(points[:, axis] - index) >= 0.5]
        for points in (each.reshape(-1, 3) for each in (edits.pins, edits.painted, edits.erased))
    )
    edits = replace(_held(edits), pins=pins, painted=painted, erased=erased)
    return replace(state, edits=edits.with_slice(FixedSlice(axis, index, new)))


def with_end(state: State, findings: Findings, end: str, index: int) -> State:
    """End the gland at a slice, as its "base" or its "apex".

    An end says which way the patient lies, so one that contradicts what is known is refused.
    """
    ends: dict[str, Any] = {end: index}
    edits = replace(state.edits, **ends)
    result, anatomy = findings.result, findings.anatomy
    if known_by := anatomy.sources.get("base"):
        known_sign = anatomy.directions["base"][result.slice_axis]
        if base_sign(replace(result, edits=edits)) != known_sign:
            raise TrussegError(
                f"The {end} is towards the other end (source: {known_by}). If the views' labels "
                "are wrong, press Swap ends in the Measure dock first."
            )
    return replace(state, edits=edits)


def accepted(state: State, mask: Mask, axis: int, index: int) -> State:
    """Keep one slice of the gland's `mask` as it is. For now that changes nothing."""
    if len(other_slices(state.edits.slices, axis, index)) < len(state.edits.slices):
        return state
    fixed = FixedSlice(axis, index, slice_of(mask, axis, index).copy(), pulls=False)
    return replace(state, edits=state.edits.with_slice(fixed))


def released(state: State, target: str | None, axis: int, index: int) -> State:
    """Let a slice that was drawn or accepted follow its neighbours again."""
    owner = state.edits if target is None else state.structures[target]
    slices = other_slices(owner.slices, axis, index)
    if len(slices) == len(owner.slices):
        raise TrussegError("This slice was not drawn or accepted, so there is nothing to release.")
    if target is None:
        return replace(state, edits=replace(state.edits, slices=slices))
    return with_structure(state, target, replace(state.structures[target], slices=slices))


def _held(edits: Edits) -> Edits:
    """Let the accepted slices hold the surface, since it is about to be bent."""
    return replace(edits, slices=tuple(replace(fixed, pulls=True) for fixed in edits.slices))


def _released(edits: Edits, axis: int, index: int) -> Edits:
    return replace(edits, slices=other_slices(edits.slices, axis, index))


def _with_slice(mask: Mask, axis: int | None, index: int, section: Mask) -> Mask:
    changed = mask.copy()
    slice_of(changed, axis, index)[:] = section
    return changed
