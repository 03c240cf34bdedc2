"""What a segmentation returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from napari_trusseg.data.edits import Edits, as_pins
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.measure.calipers import place_calipers
from napari_trusseg.measure.size import Measures, measure
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask, read_only
from napari_trusseg.pictured import Pictured
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.probe.view import View
from napari_trusseg.results.frames import (
    FrameSummary,
    best_of,
    edits_in_frame,
    edits_with_frame,
    frame_of,
)
from napari_trusseg.results.provenance import Provenance
from napari_trusseg.results.verdict import RESCALED, UNCONFIRMED, Status, Verdict
from napari_trusseg.shapes.contour import Contour, Contours
from napari_trusseg.shapes.surface import Surface

Outline = Contour | Contours | Surface

Refit = Callable[[Edits], "Result"]
"""Gives a scan's automatic result with some edits."""

_OUTLINES: dict[Kind, type[Outline]] = {
    Kind.FRAME: Contour,
    Kind.CINE: Contours,
    Kind.VOLUME: Surface,
}
_SPLIT_SCREEN = "The screen shows several views, and one of them was outlined."
_STAND_IN = "Your model was trained on no scan of this kind, so the built-in one was used."


@dataclass(frozen=True, eq=False, kw_only=True)
class Result(Pictured):
    """An outline of the prostate, on the grid of its scan. Its arrays are read-only.

    Attributes
    ----------
    scan : Scan
    mask : bool array
        Has the shape of ``scan.pixels``. It is empty if no gland was found.
    history : tuple of (n, ndim) arrays
        The vertices of the initial outline, then those after each iteration or level.
    view : View or None
        The probe and the field of view, if they were found.
    verdict : Verdict
        On the outline alone. `status` and `confidence` count the scan's geometry too.
    uncertainty : (n,) array
        How far the boundary may lie from each of the outline's vertices, in the probe frame's mm.
    seen : (n,) bool array
        The vertices that the scan shows.
    edits : Edits
        The corrections that this result has.
    provenance : Provenance
        What made it.
    frame_views : tuple of View or None
        The view of each frame of a cine loop.

    See Also
    --------
    segment : Makes one.
    """

    scan: Scan
    mask: Mask
    history: tuple[IndexPoints, ...]
    view: View | None
    verdict: Verdict
    uncertainty: Array
    seen: Mask
    edits: Edits
    provenance: Provenance
    refitter: Refit = field(repr=False)
    frame_views: tuple[View | None, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        vars(self).update(
            mask=read_only(self.mask),
            history=tuple(map(read_only, self.history)),
            uncertainty=read_only(self.uncertainty),
            seen=read_only(self.seen),
        )

    @property
    def method(self) -> str:
        """The name of the method that made it."""
        return self.provenance.method

    @property
    def model(self) -> str:
        """The fingerprint of the model that made it."""
        return self.provenance.model

    @property
    def found(self) -> bool:
        """Whether there is a gland. If not, the mask is empty and the status is ``review``."""
        return bool(self.mask.any())

    @property
    def plane(self) -> ScanPlane | None:
        """Either ``"transverse"`` or ``"sagittal"``. It is None if the image showed nothing."""
        return self.view.plane if self.view else None

    @property
    def outline(self) -> Outline:
        """The last of the history. Its `vertices` are array index coordinates."""
        return self._outline_at(-1)

    @property
    def initial(self) -> Outline:
        """The outline that the deformation started from."""
        return self._outline_at(0)

    @property
    def confidence(self) -> float:
        """From 0 to 1. Under 0.5 the status is ``review``."""
        if self.scan.doubts:
            return min(self.verdict.confidence, UNCONFIRMED)
        return self.verdict.confidence

    @property
    def status(self) -> Status:
        """Either ``"ok"``, or ``"review"`` if it needs a look before it is used."""
        return Status.REVIEW if self.verdict.doubts or self.scan.doubts else Status.OK

    @property
    def message(self) -> str:
        """The reasons for a review, and anything else to know."""
        sentences = [*self.verdict.doubts, *self.scan.doubts, *self.verdict.notes, *self.scan.notes]
        if self.scan.header.views:
            sentences.append(_SPLIT_SCREEN)
        if self.provenance.in_place_of:
            sentences.append(_STAND_IN)
        return " ".join(sentences)

    @property
    def slice_axis(self) -> int:
        """The array axis along the probe, or of a loop's frames. It is 0 for a frame."""
        return self.view.probe.slice_axis if self.view else 0

    @cached_property
    def calipers(self) -> dict[str, IndexPoints]:
        """The two ends (2, ndim) of whichever the mask has of a width, a height and a length."""
        if self.view is None or self.scan.kind is Kind.CINE:
            return {}
        chords = place_calipers(self.mask, self.view, self.scan.aspect)
        return {name: self.edits.calipers.get(name, ends) for name, ends in chords.items()}

    @cached_property
    def measures(self) -> Measures:
        """The size of the mask."""
        measures = measure(self.mask, self.scan, self.calipers)
        if not (measures.volume_ml and self.verdict.volume_range):
            return measures
        low, high = (factor * measures.volume_ml for factor in self.verdict.volume_range)
        return replace(measures, volume_low_ml=low, volume_high_ml=high)

    @cached_property
    def frames(self) -> tuple[FrameSummary, ...]:
        """The size and the confidence of each frame of a cine loop. Other scans have none."""
        if self.scan.kind is not Kind.CINE:
            return ()
        summaries = []
        for number in range(len(self.mask)):
            frame = self.frame(number)
            summaries.append(
                FrameSummary(
                    number=number,
                    found=frame.found,
                    plane=frame.plane if frame.found else None,
                    status=frame.status,
                    confidence=frame.confidence,
                    measures=frame.measures,
                    message=frame.message,
                )
            )
        return tuple(summaries)

    @property
    def best_frame(self) -> int | None:
        """The number of a loop's largest section among its surest frames, if any has a gland."""
        return best_of(self.frames)

    @property
    def doubtful_places(self) -> IndexPoints:
        """The vertices (n, ndim) that the scan shows, from the most uncertain to the least."""
        order = np.argsort(-self.uncertainty[self.seen], kind="stable")
        return self.outline.vertices[self.seen][order]

    @property
    def summary(self) -> str:
        """The status, the confidence and the size, in words."""
        plane = self.plane if self.found and self.plane is ScanPlane.SAGITTAL else ""
        parts = (self.status, f"confidence {self.confidence:.2f}", plane, str(self.measures))
        return ", ".join(filter(None, parts))

    def __str__(self) -> str:
        interval = self.measures.in_words().get("90% interval")
        summary = f"{self.summary} (90% interval {interval})" if interval else self.summary
        return f"{summary}. {self.message}".strip()

    def __repr__(self) -> str:
        return f"<Result of {self.method}: {self.summary}>"

    def refit(self, pins: ArrayLike) -> "Result":
        """Bend the outline through some pins. The result's other edits stay.

        Parameters
        ----------
        pins : (n, ndim) array
            All the pins, as array indices, in place of any earlier ones.

        Returns
        -------
        Result

        Examples
        --------
        >>> import napari_trusseg as ts
        >>> result = ts.segment(ts.simulate(0, (192, 256)).scan)
        >>> pinned = result.refit(result.outline.vertices[:2] + 3)
        >>> len(pinned.edits.pins)
        2
        """
        return self.edited(replace(self.edits, pins=as_pins(pins, self.scan)))

    def edited(self, edits: Edits) -> "Result":
        """Apply edits to the automatic result, in place of any that this one has.

        Parameters
        ----------
        edits : Edits

        Returns
        -------
        Result
        """
        return self.refitter(edits)

    def with_mask(self, mask: ArrayLike) -> "Result":
        """Add whatever painting turns this result's mask into another.

        Parameters
        ----------
        mask : array
            Of the scan's shape, and not 0 on the gland.

        Returns
        -------
        Result
        """
        painted = np.asarray(mask) != 0
        if np.array_equal(painted, self.mask):
            return self
        return self.edited(self.edits.with_painting(self.mask, painted))

    def frame(self, number: int) -> "Result":
        """Take one frame out of a cine loop, to measure, correct, export or train on.

        Parameters
        ----------
        number : int
            Counted from 0, such as `best_frame`.

        Returns
        -------
        Result
            Of a scan of that frame alone, with the mask that it has in the loop. Correcting it
            leaves the loop as it is.

        Raises
        ------
        TrussegError
            If the scan is no cine loop, or has no such frame.

        Examples
        --------
        >>> import napari_trusseg as ts
        >>> phantom = ts.simulate(0, (12, 96, 128))
        >>> loop = ts.segment(ts.Scan(phantom.scan.pixels[4:8], phantom.scan.spacing[1:], "cine"))
        >>> best = loop.frame(loop.best_frame)
        >>> best.mask.shape, best.measures == loop.frames[loop.best_frame].measures
        ((96, 128), True)
        """
        if self.scan.kind is not Kind.CINE:
            raise TrussegError(f"Only a cine loop has frames, and this is a {self.scan.kind}.")
        if not (isinstance(number, Integral) and 0 <= number < len(self.mask)):
            raise TrussegError(f"The frames are 0 to {len(self.mask) - 1}, and not {number}.")
        scan = frame_of(self.scan, number, is_rescaled=RESCALED in self.verdict.doubts)

        def refit(edits: Edits) -> Result:
            edits = edits.checked(scan)
            if edits.outline is not None:
                raise TrussegError("Give a frame another outline with from_mask.")
            loop = self.edited(edits_with_frame(self.edits, edits, number, self.scan))
            return replace(loop.frame(number), edits=edits)

        first, stop = np.searchsorted(self._frame_of_vertex, [number, number + 1])
        history = tuple(vertices[first:stop, 1:] for vertices in self.history if stop > first)
        return Result(
            scan=scan,
            mask=self.mask[number].copy(),
            history=history,
            view=self.frame_views[number] if self.frame_views else self.view,
            verdict=self.verdict.frames[number] if self.verdict.frames else self.verdict,
            uncertainty=self.uncertainty[first:stop],
            seen=self.seen[first:stop],
            edits=edits_in_frame(self.edits, number, self.scan),
            provenance=replace(self.provenance, spacing_source=scan.spacing_source),
            refitter=refit,
        )

    @cached_property
    def _frame_of_vertex(self) -> Array:
        return self.outline.vertices[:, 0].astype(int)

    def _outline_at(self, index: int) -> Outline:
        vertices = self.history[index] if self.history else np.empty((0, self.mask.ndim))
        return _OUTLINES[self.scan.kind](vertices)
