"""What the views show of a document at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from napari_trusseg import colours
from napari_trusseg.data.edits import FixedSlice
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.document.history import State
from napari_trusseg.document.scan_document import ScanDocument
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask
from napari_trusseg.results.cuts import Cut, cuts_of
from napari_trusseg.results.details import Details
from napari_trusseg.results.result import Result
from napari_trusseg.results.sections import Sections, edge_lines
from napari_trusseg.results.sides import Anatomy, Sides

_MOST_REMEMBERED = 64  # slices of one outline, which is more than a gallery shows


@dataclass(frozen=True, eq=False)
class Outlined:
    """A structure, the margin or a reference."""

    name: str
    mask: Mask
    colour: str
    is_reference: bool = False
    _lines: dict[tuple[int | None, int], IndexPoints] = field(default_factory=dict, init=False)

    def lines(self, cut: Cut, index: int) -> IndexPoints:
        """Return its edge (n, 2, ndim) on one slice."""
        if (cut.axis, index) not in self._lines:
            if len(self._lines) > _MOST_REMEMBERED:
                self._lines.clear()
            self._lines[cut.axis, index] = edge_lines(self.mask, cut, index)
        return self._lines[cut.axis, index]


@dataclass(frozen=True, eq=False)
class Scene:
    """A `scan`, and any `result` that fits it.

    Attributes
    ----------
    scan : Scan
    result : Result or None
    state : State
    details : Details
    box : (2, ndim) array or None
    outlined : sequence of Outlined
    problem : str
        Why the margin or a structure is not drawn.
    """

    scan: Scan
    result: Result | None
    state: State
    details: Details
    box: IndexPoints | None
    outlined: Sequence[Outlined] = ()
    problem: str = ""

    @classmethod
    def of(cls, document: ScanDocument) -> "Scene":
        """Show all of a document. A margin takes a moment."""
        scene = cls.of_gland(document, earlier=None)
        if scene.result is None:
            return scene
        outlined = [
            Outlined(name, mask, colours.REFERENCE, is_reference=True)
            for name, mask in document.state.references.items()
        ]
        try:
            findings = document.findings
            for name, mask in findings.other_masks.items():
                outlined.append(Outlined(name, mask, findings.colours[name]))
            if findings.expanded is not None:
                outlined.append(
                    Outlined(scene.details.margin_name, findings.expanded, colours.MARGIN)
                )
        except TrussegError as error:
            listed = {each.name for each in outlined}
            empty = np.zeros_like(scene.result.mask)
            outlined += [  # so that the one which no longer fits can be removed
                Outlined(name, empty, colours.REFERENCE)
                for name in document.state.structures
                if name not in listed
            ]
            return replace(scene, outlined=outlined, problem=str(error))
        return replace(scene, outlined=outlined)

    @classmethod
    def of_gland(cls, document: ScanDocument, earlier: "Scene | None") -> "Scene":
        """Show a document's gland at once, and all else as in an `earlier` scene of its scan."""
        result = document.fitting_result
        outlined = earlier.outlined if earlier and result and earlier.scan is document.scan else ()
        return cls(document.scan, result, document.state, document.details, document.box, outlined)

    @cached_property
    def anatomy(self) -> Anatomy | None:
        """The patient's directions, once the probe is found. Sides that cannot be are left out."""
        if not (self.result and self.result.view):
            return None
        try:
            return Anatomy.of(self.result, self.details.sides)
        except TrussegError:
            return Anatomy.of(self.result, Sides())

    @cached_property
    def cuts(self) -> list[Cut]:
        """The ways in which the scan is shown. The first is the transverse one."""
        return cuts_of(self.scan, self.anatomy)

    @cached_property
    def sections(self) -> Sections | None:
        """What draws the gland, if there is one."""
        return Sections(self.result) if self.result and self.result.found else None

    def fixed_slices(self, target: str | None) -> tuple[FixedSlice, ...]:
        """Return the slices that were drawn or accepted, of a structure or of the gland."""
        structure = None if target is None else self.state.structures.get(target)
        return (structure or self.state.edits).slices

    def place_in_words(self, cut: Cut, index: int) -> str:
        """Say which slice this is, and for a transverse one how far it lies from the base."""
        if cut.axis is None:
            return ""
        if self.scan.kind is Kind.CINE:
            return f"frame {index}"
        spacing, anatomy = self.scan.spacing, self.anatomy
        if not (self.sections and spacing and anatomy and cut.axis == self.cuts[0].axis):
            return f"slice {index}"
        along = self.sections.box[cut.axis]
        base_is_last = anatomy.directions["base"][cut.axis] > 0
        slices = along.stop - 1 - index if base_is_last else index - along.start
        query = "" if "base" in anatomy.sources else "?"
        return f"{slices * spacing[cut.axis]:.1f} mm from the base{query}"

    def centre(self) -> Array:
        """Return the middle of the gland, or else of the scan."""
        if self.sections is None:
            return np.array(self.scan.pixels.shape, float) // 2
        return np.array([(side.start + side.stop) // 2 for side in self.sections.box], float)
