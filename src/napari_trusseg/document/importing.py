"""Bringing the outlines in a file onto an open scan."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from napari_trusseg.data.cases import Case
from napari_trusseg.data.edits import Edits
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.document import changes
from napari_trusseg.document.history import State
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.dataset import case_name
from napari_trusseg.io.files import suffix_of
from napari_trusseg.io.images import SUFFIXES, read_image
from napari_trusseg.io.masks import list_structures, read_mask
from napari_trusseg.io.placing import Label, names_gland
from napari_trusseg.io.smoothed import white_of_smoothed
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.results.findings import MOST_STRUCTURES, Findings
from napari_trusseg.results.structures import Structure

_LONGEST_NAME = 52  # bytes, which leaves room for a number after it


class Role(StrEnum):
    """What to do with an outline."""

    GLAND = "Edit as the gland"
    REFERENCE = "Compare with, as a reference"
    STRUCTURE = "Add as a structure"
    NONE = "Leave out"


@dataclass(frozen=True)
class Offered:
    """One outline in a file: its `name`, the `label` that reads it, and whether it is the gland."""

    name: str
    label: Label
    is_gland: bool


def outlines_in(path: Path) -> list[Offered]:
    """List the outlines in a file. A scan has none."""
    if not path.is_file():
        return []
    if names := list_structures(path):
        return [
            Offered(name or f"Structure {number}", number, len(names) == 1 or names_gland(name))
            for number, name in names.items()
        ]
    whole = [Offered(case_name(path), None, is_gland=True)]
    if suffix_of(path) not in SUFFIXES:
        return whole if suffix_of(path) == ".stl" else []
    with naming(path):
        image = read_image(path)
        values = image.labels()
        present = np.unique(values[values != 0]).tolist()
        if white_of_smoothed(values, present, image.is_lossy):
            return whole
    if not 0 < len(present) <= MOST_STRUCTURES:
        return []
    if len(present) == 1:
        return whole
    return [Offered(f"Label {value:g}", round(value), value == present[0]) for value in present]


def read_outlines(
    path: Path, roles: Mapping[Offered, Role], scan: Scan
) -> list[tuple[str, Role, Mask]]:
    """Read each outline that has a role onto a scan. A gland's missing slices are filled in."""
    if list(roles.values()).count(Role.GLAND) > 1:
        raise TrussegError("Only one outline can be the gland.")
    if Role.GLAND in roles.values() and scan.kind is Kind.CINE:
        raise TrussegError("A cine loop can only be compared with an outline, and not given one.")
    outlines: list[tuple[str, Role, Mask]] = []
    for offered, role in roles.items():
        if role is not Role.NONE:
            mask = read_mask(path, offered.label, scan)
            with naming(path):
                case = Case(scan, mask)  # which refuses an empty mask, and one of another shape
            mask = case.mask if role is Role.STRUCTURE else case.whole_mask
            outlines.append((offered.name, role, mask))
    return outlines


def imported(state: State, findings: Findings, outlines: list[tuple[str, Role, Mask]]) -> State:
    """Add outlines to a state. The gland's takes the place of the result's, and of its edits."""
    for wanted, role, mask in outlines:
        wanted = "".join(c if c.isprintable() and c != "\\" else " " for c in wanted).strip()
        wanted = wanted.encode()[:_LONGEST_NAME].decode(errors="ignore") or "Structure"
        if role is Role.GLAND:
            state = replace(state, edits=Edits(outline=mask))
        elif role is Role.REFERENCE:
            name = changes.unused_name(f"{wanted} (ref.)", findings, state)
            state = changes.with_reference(state, name, mask)
        else:
            name = changes.unused_name(wanted, findings, state)
            state = changes.with_structure(state, name, Structure(mask=mask))
    return state
