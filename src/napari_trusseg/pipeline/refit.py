"""From what a method found and what the user said to a result, quickly enough to follow a drag."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from napari_trusseg.data.edits import Edits
from napari_trusseg.data.scan import Scan
from napari_trusseg.deform.correction import Anchors, bend, follow_pinned_map, pose_anew
from napari_trusseg.deform.loop import converge
from napari_trusseg.deform.priors import ShapePrior
from napari_trusseg.deform.search import NormalSearch
from napari_trusseg.deform.tissue_map import TissueMap
from napari_trusseg.methods.poses import PoseModel
from napari_trusseg.methods.protocol import Fit
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask, MmPoints
from napari_trusseg.numerics.distances import distances_between
from napari_trusseg.numerics.threads import one_blas_thread
from napari_trusseg.pipeline.anchoring import SETTLED_MM, Ends, anchors_of, cut_at_ends, ends_of
from napari_trusseg.pipeline.given_outline import GivenOutline
from napari_trusseg.pipeline.judge import Judge
from napari_trusseg.probe.frame import Workspace
from napari_trusseg.probe.locate import Location
from napari_trusseg.probe.view import View
from napari_trusseg.results.provenance import Provenance
from napari_trusseg.results.result import Refit, Result
from napari_trusseg.results.verdict import Verdict
from napari_trusseg.shapes.outline import outline_of

_REACH_MM = 8.0  # how far a vertex that moved looks for the boundary again
_FIRST_REACH_MM = 12.0  # the same at first, after a new pose
_SEARCHES_A_REACH = 2
_UNCERTAINTY_REACH_MM = 10.0
_MOVED_MM = 1.5  # a correction of less than about this changes little
_WIDE_MISS_MM = 8.0  # a pin that lies farther from the outline suggests a wrong pose
_CLEARLY = 3.0  # log-odds by which a new pose must win
_GUESSES = 500  # outlines from which a new pose is averaged
_GUESS_SPREAD = 0.6  # share of a volume's half length, over which they are spread each way


@dataclass(frozen=True, eq=False, kw_only=True)
class Refitter:
    """Keeps a scan's evidence, so that an edit never goes back to the pixels.

    Attributes
    ----------
    scan : Scan
    location : Location
    frame : Workspace
    poses : PoseModel
    fit : Fit
        What the method found.
    tissue : TissueMap
        What judges the outline, whatever the method.
    provenance : Provenance
    """

    scan: Scan
    location: Location
    frame: Workspace
    poses: PoseModel
    fit: Fit
    tissue: TissueMap
    provenance: Provenance
    _given: list[GivenOutline] = field(default_factory=list, init=False, repr=False)

    def __call__(self, edits: Edits) -> Result:
        """Return the result with all of `edits`, and no earlier ones."""
        edits = edits.checked(self.scan)
        if edits.outline is not None:
            return replace(self.given(edits.outline)(edits), refitter=self)
        view = self.location.view
        axis = view.probe.slice_axis
        ends = ends_of(edits, self._history[-1], axis, self.scan.pixels.shape[axis])
        anchors = anchors_of(edits, ends, self.frame, axis)

        vertices = self.fit.history[-1]
        history = self._history
        uncertainty = self._automatic_uncertainty
        freedom = uncorrected = np.ones(len(vertices))
        if len(anchors.points) or anchors.ends:
            with one_blas_thread:  # or the last digits would depend on the number of threads
                vertices = self._corrected(anchors)
            history = (*history, self.frame.to_scan(vertices))
            freedom = anchors.freedom(vertices, SETTLED_MM)
            # An anchor is news only as far as it moved the outline.
            moved = self._movement_of(vertices)
            uncorrected = 1 - (1 - freedom) * moved
            uncertainty = uncertainty + moved * (self._uncertainty_of(vertices) - uncertainty)

        mask = self._mask_of(history[-1], edits, ends)
        return Result(
            scan=self.scan,
            mask=mask,
            history=history,
            view=view,
            verdict=self._judge(vertices, uncertainty, uncorrected, anchors.pins, mask),
            uncertainty=uncertainty * freedom,
            seen=self.frame.seen(vertices),
            edits=edits,
            provenance=self.provenance,
            refitter=self,
        )

    def given(self, mask: Mask) -> GivenOutline:
        """Return what edits another outline of this scan. The last one is remembered."""
        if not self._given or self._given[0].mask is not mask:
            tools = self.scan, self._judge, self._uncertainty_of, self.provenance
            self._given[:] = [GivenOutline(mask, *tools)]
        return self._given[0]

    @cached_property
    def _judge(self) -> Judge:
        return Judge(self.location, self.frame, self.tissue)

    @cached_property
    def _history(self) -> tuple[IndexPoints, ...]:
        return tuple(map(self.frame.to_scan, self.fit.history))

    @cached_property
    def _automatic_uncertainty(self) -> Array:
        return self._uncertainty_of(self.fit.history[-1])

    @cached_property
    def _normals(self) -> Array:
        return outline_of(self.fit.history[-1]).normals

    @cached_property
    def _prior(self) -> ShapePrior:
        return ShapePrior.around(self.fit.history[-1], self.poses.shapes)

    @cached_property
    def _guesses(self) -> MmPoints:
        """Likely outlines. The pose prior does not say where along the probe a gland lies."""
        guesses = self.poses.guesses(_GUESSES)
        shares = np.linspace(-_GUESS_SPREAD, _GUESS_SPREAD, _GUESSES)
        guesses[..., 0] += shares[:, None] * self.frame.half_length
        return guesses

    def _uncertainty_of(self, vertices: MmPoints) -> Array:
        return NormalSearch(self.tissue, self.frame, _UNCERTAINTY_REACH_MM).doubt(vertices)

    def _movement_of(self, vertices: MmPoints) -> Array:
        """Return how far (n,) each vertex has left the automatic outline, from 0 to 1."""
        outward_mm = np.einsum("nd,nd->n", vertices - self.fit.history[-1], self._normals)
        return 1 - np.exp(-((outward_mm / _MOVED_MM) ** 2))

    def _mask_of(self, vertices: IndexPoints, edits: Edits, ends: Ends) -> Mask:
        """Fill the outline, and then apply the edits that the mask has exactly."""
        mask = outline_of(vertices).to_mask(self.scan.pixels.shape)
        edits.fix_slices(mask)
        self.frame.clear_blank_slices(mask)
        cut_at_ends(mask, ends, self.location.view.probe.slice_axis)
        edits.paint(mask)
        return mask

    def _corrected(self, anchors: Anchors) -> MmPoints:
        """Bend the outline. After a wide miss, try a new pose too, and keep the likelier."""
        search = NormalSearch(self.fit.evidence, self.frame, _REACH_MM)
        bent = bend(self._prior, anchors, search)
        misses = distances_between(anchors.points, self._prior.start).min(axis=1)
        if misses.max(initial=0) >= _WIDE_MISS_MM:
            reposed = self._posed_anew(anchors, search)
            gain = self.poses.plausibility(reposed, search) - self.poses.plausibility(bent, search)
            if gain > _CLEARLY:
                return reposed
        has_pins_alone = not (len(anchors.drawn) or anchors.ends)
        if has_pins_alone and self.fit.evidence is self.tissue and self.tissue.is_exact:
            return follow_pinned_map(bent, anchors, self.tissue, self.frame, self.poses.shapes)
        return bent

    def _posed_anew(self, anchors: Anchors, search: NormalSearch) -> MmPoints:
        vertices = pose_anew(self._guesses, anchors, search.evidence)
        for reach in (_FIRST_REACH_MM, _REACH_MM):
            prior = ShapePrior.around(vertices, self.poses.shapes)
            propose = partial(anchors.beside, replace(search, reach=reach))
            vertices = converge(vertices, propose, prior.refit, _SEARCHES_A_REACH)
        return bend(replace(prior, start=vertices), anchors, search)


@dataclass(frozen=True, eq=False)
class NothingFound:
    """Stands in for a `Refitter` where the scan shows no gland, for this `reason`.

    A pin or an outline says that there is one after all. `anyway` then
    outlines the finder's best guess.
    """

    scan: Scan
    reason: str
    provenance: Provenance
    view: View | None = None
    anyway: Callable[[], Refit] | None = None

    def __call__(self, edits: Edits) -> Result:
        """Return a result whose mask has only what the user pinned, drew or painted."""
        edits = edits.checked(self.scan)
        if self.anyway and (len(edits.pins) or edits.outline is not None):
            return replace(self.anyway()(edits), refitter=self)
        mask = edits.between_slices(self.scan.pixels.shape)
        if edits.outline is not None:
            mask |= edits.outline
        edits.fix_slices(mask)
        edits.paint(mask)
        return Result(
            scan=self.scan,
            mask=mask,
            history=(),
            view=self.view,
            verdict=Verdict(0.0, (self.reason,)),
            uncertainty=np.empty(0),
            seen=np.empty(0, bool),
            edits=edits,
            provenance=self.provenance,
            refitter=self,
        )
