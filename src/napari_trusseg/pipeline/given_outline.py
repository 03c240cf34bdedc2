"""An outline that was drawn or brought in, as a result that takes pins like any other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from napari_trusseg.data.edits import Edits
from napari_trusseg.data.scan import Scan
from napari_trusseg.deform.correction import freedom_from
from napari_trusseg.deform.warping import Pliable, Warp
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask, MmPoints
from napari_trusseg.numerics.threads import one_blas_thread
from napari_trusseg.pipeline.anchoring import SETTLED_MM, Ends, cut_at_ends, drawn_points, ends_of
from napari_trusseg.pipeline.judge import Judge
from napari_trusseg.results.provenance import Provenance
from napari_trusseg.results.result import Result
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.correspondence import corresponding_surface
from napari_trusseg.shapes.regions import padded_box
from napari_trusseg.shapes.sectors import VERTICES

_MOST_DRAWN_POINTS = 96  # the warp's time grows with their number


@dataclass(frozen=True, eq=False)
class GivenOutline:
    """Edits a `mask` of a `scan`. An automatic run lends its judge and its map's uncertainty."""

    mask: Mask
    scan: Scan
    judge: Judge
    uncertainty_of: Callable[[MmPoints], Array]
    provenance: Provenance

    def __call__(self, edits: Edits) -> Result:
        """Return the result with all of `edits`, which may bring yet another outline."""
        scan, frame, view = self.scan, self.judge.frame, self.judge.location.view
        edits = edits.checked(scan)
        if edits.outline is not None and edits.outline is not self.mask:
            return replace(replace(self, mask=edits.outline)(edits), refitter=self)
        axis = view.probe.slice_axis
        ends = ends_of(edits, self._pliable.boundary, axis, scan.pixels.shape[axis])
        sources, targets = self._pulls(edits, ends, axis)

        history: tuple[IndexPoints, ...] = (self._vertices,)
        if len(targets):
            pixel_mm = self._pliable.pixel_mm
            with one_blas_thread:
                warp = Warp.taking(sources * pixel_mm, targets * pixel_mm)
                history += (warp.moved(self._vertices * pixel_mm) / pixel_mm,)
            mask = self._pliable.warped(warp)
        else:
            mask = self.mask.copy()
        edits.fix_slices(mask)
        cut_at_ends(mask, ends, axis)
        edits.paint(mask)

        vertices = frame.from_scan(history[-1])
        uncertainty = self.uncertainty_of(vertices)
        unchecked = freedom_from(frame.from_scan(targets), vertices, SETTLED_MM)
        pins = frame.from_scan(edits.pins)
        return Result(
            scan=scan,
            mask=mask,
            history=history,
            view=view,
            verdict=self.judge(vertices, uncertainty, unchecked, pins, mask),
            uncertainty=uncertainty * unchecked,
            seen=frame.seen(vertices),
            edits=edits,
            provenance=self.provenance,
            refitter=self,
        )

    @cached_property
    def _pliable(self) -> Pliable:
        pixel_mm = np.linalg.norm(np.linalg.inv(self.judge.frame.steps), axis=1)
        return Pliable(self.mask, pixel_mm)

    @cached_property
    def _vertices(self) -> IndexPoints:
        """The usual vertices on the mask's boundary, by which it is judged."""
        frame = self.judge.frame
        box = padded_box(self.mask, 4)
        corner = np.array([side.start for side in box])

        def to_mm(points: IndexPoints) -> MmPoints:
            return frame.from_scan(points + corner)

        if self.mask.ndim == 2:
            traced = Contour(to_mm(Contour.from_mask(self.mask[box]).vertices))
            return frame.to_scan(traced.corresponding(VERTICES).vertices)
        vertices, _ = corresponding_surface(self.mask[box], to_mm, frame.half_length)
        return frame.to_scan(vertices)

    def _pulls(self, edits: Edits, ends: Ends, axis: int) -> tuple[IndexPoints, IndexPoints]:
        """Return points of the boundary, and where the edits want each."""
        drawn = drawn_points(edits)
        targets = np.vstack([edits.pins, drawn[:: 1 + len(drawn) // _MOST_DRAWN_POINTS]])
        sources = self._pliable.nearest(targets)
        for way, end in ends.items():
            cap = self._pliable.cap(axis, way)
            shift = (end + way / 2 - cap[0, axis]) * np.eye(3)[axis]
            sources = np.vstack([sources, cap])
            targets = np.vstack([targets, cap + shift])
        return sources, targets
