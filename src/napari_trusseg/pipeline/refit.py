"""From what a method found and what the user said to a result, quickly enough to follow a drag."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.spatial.distance import cdist

from napari_trusseg.data.edits import Edits
from napari_trusseg.data.scan import Scan
from napari_trusseg.deform.correction import Anchors, bend, pose_anew
from napari_trusseg.deform.loop import deform
from napari_trusseg.deform.priors import ShapePrior
from napari_trusseg.deform.search import NormalSearch
from napari_trusseg.deform.tissue_map import TissueMap
from napari_trusseg.methods.base import Fit, PoseModel
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.pipeline.anchoring import anchor_surface
from napari_trusseg.probe.volume import ProbeStack
from napari_trusseg.results.result import Result
from napari_trusseg.results.verdict import Verdict, judge
from napari_trusseg.shapes.outline import outline_of

_REACH_MM, _DOUBT_REACH_MM = 8.0, 10.0
_SETTLED_MM = 10.0  # how far round it a pin settles doubt
_WIDE_MISS_MM = 8.0
_CLEARLY = 3.0  # log-odds by which a new pose must win
_GUESSES = 500


@dataclass(frozen=True, eq=False)
class Refitter:
    """Keeps a scan's evidence. Whatever the method, the network's `tissue` map is the judge."""

    scan: Scan
    model: PoseModel
    fit: Fit
    tissue: TissueMap

    def __call__(self, edits: Edits) -> Result:
        """Return the result with all of `edits`, and no earlier ones."""
        edits = edits.checked(self.scan)
        frame, history, doubt = self.fit.frame, self.fit.history, self._doubt
        if isinstance(frame, ProbeStack):
            anchors, kept = anchor_surface(edits, frame, history[-1])
        else:
            anchors = Anchors(frame.from_scan(edits.pins), edits.pins[:0])
        if len(anchors.points) or anchors.ends:
            history = (*history, self._corrected(anchors))
            doubt = self._doubt_of(history[-1]) * anchors.freedom(history[-1], _SETTLED_MM)

        on_scan = tuple(map(frame.to_scan, history))
        mask = outline_of(on_scan[-1]).to_mask(self.scan.pixels.shape)
        if isinstance(frame, ProbeStack):
            edits.fix_slices(mask)
            slices = np.moveaxis(mask, frame.slice_axis, 0)
            slices[: kept.start] = slices[kept.stop :] = False
        edits.paint(mask)
        verdict, seen = self._verdict(history[-1], doubt, mask), frame.seen(history[-1])
        return Result(self.scan, mask, on_scan, self.fit.view, verdict, doubt, seen, edits, self)

    @cached_property
    def _doubt(self) -> Array:
        return self._doubt_of(self.fit.history[-1])

    @cached_property
    def _prior(self) -> ShapePrior:
        return ShapePrior.around(self.fit.history[-1], self.model.shapes)

    @cached_property
    def _guesses(self) -> Array:
        guesses = self.model.guesses(_GUESSES)
        if isinstance(self.fit.frame, ProbeStack):
            guesses[..., 0] += np.linspace(-0.6, 0.6, _GUESSES)[:, None] * self.fit.frame.reach
        return guesses

    def _doubt_of(self, vertices: Array) -> Array:
        return NormalSearch(self.tissue, self.fit.frame, _DOUBT_REACH_MM).doubt(vertices)

    def _corrected(self, anchors: Anchors) -> Array:
        """Bend the outline. After a wide miss, try a new pose too, and keep the likelier."""
        search = NormalSearch(self.fit.evidence, self.fit.frame, _REACH_MM)
        bent = bend(self._prior, anchors, search)
        if cdist(anchors.points, self._prior.start).min(axis=1).max(initial=0) < _WIDE_MISS_MM:
            return bent
        anew = pose_anew(self._guesses, anchors, search.evidence)
        for reach in (1.5 * _REACH_MM, _REACH_MM):
            prior, looking = (
                ShapePrior.around(anew, self.model.shapes),
                replace(search, reach=reach),
            )
            *_, (_, anew) = deform(anew, partial(anchors.beside, looking), prior.refit, 2)
        anew = bend(replace(prior, start=anew), anchors, search)
        gain = self.model.plausibility(anew, search) - self.model.plausibility(bent, search)
        return anew if gain > _CLEARLY else bent

    def _verdict(self, vertices: Array, doubt: Array, mask: Mask) -> Verdict:
        if not mask.any():
            return Verdict(0.0, ("The mask is empty.",))
        frame, cut_off = self.fit.frame, False
        if isinstance(frame, ProbeStack):
            slices, stack = np.moveaxis(mask, frame.slice_axis, 0), frame.stack
            edges = slices[[stack.first, stack.last]], slices[:, [0, -1]], slices[:, :, [0, -1]]
            cut_off = any(edge.any() for edge in edges)
        return judge(self.fit.view, frame, self.tissue, vertices, doubt, cut_off)
