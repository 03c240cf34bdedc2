"""What a segmentation returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from napari_trusseg.data.edits import Edits, as_pins
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.measure.calipers import place_calipers
from napari_trusseg.measure.size import Measures, measure
from napari_trusseg.numerics.arrays import Array, Mask, read_only
from napari_trusseg.probe.view import View
from napari_trusseg.results.verdict import Verdict
from napari_trusseg.shapes.contour import Contour, Contours
from napari_trusseg.shapes.surface import Surface

OUTLINES: dict[Kind, type[Contour | Contours | Surface]] = {
    Kind.FRAME: Contour,
    Kind.CINE: Contours,
    Kind.VOLUME: Surface,
}

_UNCONFIRMED = 0.45  # the most confidence in a scan whose geometry is in doubt
_SPLIT_SCREEN = "The screen shows several views, and the most transverse one was outlined."


@dataclass(frozen=True, eq=False)
class Result:
    """An outline of the prostate, on the grid of its scan.

    Attributes
    ----------
    mask : bool array
        Has the shape of ``scan.pixels``. It is read-only, and empty if the image showed nothing.
    history : tuple of (n, ndim) arrays
        The vertices of the initial outline, then those after each iteration or level.
    view : View or None
        The probe and the field of view, if they were found.
    uncertainty : (n,) array
        How far the boundary may lie from each of the outline's vertices, in the probe frame's mm.
    seen : (n,) mask
        The vertices that the scan shows.
    edits : Edits
        The corrections that this result has.
    model : str
        The fingerprint of the model that made it.
    method : str
        The name of the method that made it.
    """

    scan: Scan
    mask: Mask
    history: tuple[Array, ...]
    view: View | None
    verdict: Verdict
    uncertainty: Array
    seen: Mask
    edits: Edits
    _refit: Callable[[Edits], "Result"] = field(repr=False)
    model: str = ""
    method: str = ""

    def __post_init__(self) -> None:
        vars(self).update(
            mask=read_only(self.mask),
            history=tuple(map(read_only, self.history)),
            uncertainty=read_only(self.uncertainty),
            seen=read_only(self.seen),
        )

    @property
    def outline(self) -> Contour | Contours | Surface:
        """The last of the history. Its `vertices` are array index coordinates."""
        return self._outline_at(-1)

    @property
    def initial(self) -> Contour | Contours | Surface:
        """The outline that the deformation started from."""
        return self._outline_at(0)

    @property
    def confidence(self) -> float:
        """From 0 to 1."""
        if self.scan.doubts:
            return min(self.verdict.confidence, _UNCONFIRMED)
        return self.verdict.confidence

    @property
    def status(self) -> Literal["ok", "review"]:
        """Whether the outline needs a look before it is used."""
        return "review" if self.verdict.doubts or self.scan.doubts else "ok"

    @property
    def message(self) -> str:
        """The reasons for a review, and anything else to know."""
        sentences = [*self.verdict.doubts, *self.scan.doubts, *self.verdict.notes, *self.scan.notes]
        if self.scan.header.views:
            sentences.append(_SPLIT_SCREEN)
        return " ".join(sentences)

    @cached_property
    def calipers(self) -> dict[str, Array]:
        """The two ends (2, ndim) of the mask's width, its height and a volume's length."""
        if self.view is None or self.scan.kind is Kind.CINE:
            return {}
        return place_calipers(self.mask, self.view.probe)

    @cached_property
    def measures(self) -> Measures:
        """The size of the mask."""
        return measure(self.mask, self.scan, self.calipers)

    @property
    def doubtful_places(self) -> Array:
        """The vertices (n, ndim) that the scan shows, from the most uncertain to the least."""
        order = np.argsort(-self.uncertainty[self.seen], kind="stable")
        return self.outline.vertices[self.seen][order]

    def __str__(self) -> str:
        parts = (self.status, f"confidence {self.confidence:.2f}", str(self.measures))
        return f"{', '.join(filter(None, parts))}. {self.message}".strip()

    def refit(self, pins: ArrayLike) -> "Result":
        """Bend the outline through all `pins` (n, ndim), as array indices. Other edits stay."""
        return self.edited(replace(self.edits, pins=as_pins(pins, self.scan)))

    def edited(self, edits: Edits) -> "Result":
        """Return the automatic result with `edits`, in place of any that this one has."""
        result = self._refit(edits)
        return replace(
            result, model=result.model or self.model, method=result.method or self.method
        )

    def with_mask(self, mask: Mask) -> "Result":
        """Return the result with whatever painting turns its mask into `mask`."""
        same = np.array_equal(mask, self.mask)
        return self if same else self.edited(self.edits.with_painting(self.mask, mask))

    def _outline_at(self, index: int) -> Contour | Contours | Surface:
        vertices = self.history[index] if self.history else np.empty((0, self.mask.ndim))
        return OUTLINES[self.scan.kind](vertices)
