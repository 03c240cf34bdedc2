"""An outline that was drawn or brought in, as a result that takes pins like any other."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from napari_trusseg.data.edits import Edits
from napari_trusseg.data.geometry import Kind, shape_text
from napari_trusseg.data.scan import Scan
from napari_trusseg.deform.correction import freedom_from
from napari_trusseg.deform.warping import Pliable, Warp
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.images.objects import ImageSource
from napari_trusseg.io.labels import select_label
from napari_trusseg.io.scans import read_scan
from napari_trusseg.models.model import Model
from napari_trusseg.numerics.arrays import IndexPoints, Mask, MmPoints, read_only
from napari_trusseg.numerics.threads import one_blas_thread
from napari_trusseg.pipeline.anchoring import Ends, cut_at_ends, drawn_points, ends_of
from napari_trusseg.pipeline.refit import SETTLED_MM, Refitter
from napari_trusseg.pipeline.segmentation import segment
from napari_trusseg.probe.hints import Hints
from napari_trusseg.results.provenance import GIVEN
from napari_trusseg.results.result import Result
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.correspondence import corresponding_surface
from napari_trusseg.shapes.regions import padded_box
from napari_trusseg.shapes.sectors import VERTICES

_MOST_DRAWN_POINTS = 96  # the warp's time grows with their number


def from_mask(
    scan: Scan | ImageSource, mask: ArrayLike, model: Model | None = None, plane: str | None = None
) -> Result:
    """Take another's outline of the prostate as a result.

    Its mask is just the one given, until it is edited. A pin then bends it nearby, and leaves the
    rest as it is. Its status says whether the image bears it out.

    Parameters
    ----------
    scan : Scan, path, SimpleITK image or nibabel image
        A frame or a volume.
    mask : array
        Of the scan's shape, and not 0 on the gland. `read_mask` makes one of a file.
    model : Model, optional
        The one that finds the probe and judges the outline. By default the built-in one.
    plane : {"transverse", "sagittal"}, optional
        As for `segment`.

    Returns
    -------
    Result
        Its `method` is ``"given"``.

    Raises
    ------
    TrussegError
        If the mask is empty, has another shape or several labels, or the scan shows no echo.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> phantom = ts.simulate(0, (192, 256))
    >>> result = ts.from_mask(phantom.scan, phantom.mask)
    >>> bool((result.mask == phantom.mask).all()), result.method
    (True, 'given')
    """
    if not isinstance(scan, Scan):
        scan = read_scan(scan)
    with naming(scan.name):
        gland = _checked(mask, scan)
    automatic = segment(scan, model, plane=plane, box=Hints.of_mask(gland).box)
    with naming(scan.name):
        if not isinstance(automatic.refitter, Refitter):
            raise TrussegError("This scan shows no ultrasound, so the outline cannot be its own.")
        return _Given(automatic.refitter, gland)(Edits())


def _checked(mask: ArrayLike, scan: Scan) -> Mask:
    if scan.kind is Kind.CINE:
        raise TrussegError("This is a cine loop. Take a frame out of it, or give its step.")
    values = np.asarray(mask)
    if values.shape != scan.pixels.shape or values.dtype.kind not in "buif":
        raise TrussegError(
            f"The mask must be an array of {shape_text(scan.pixels.shape)}, as its scan is. Read "
            "a file with read_mask(path, scan=scan)."
        )
    gland = select_label(values, label=None)
    if not gland.any():
        raise TrussegError("The mask is empty.")
    return read_only(gland)


@dataclass(frozen=True, eq=False)
class _Given:
    """Edits a `mask`. The `automatic` run lends its probe frame and its judge."""

    automatic: Refitter
    mask: Mask

    def __call__(self, edits: Edits) -> Result:
        automatic = self.automatic
        scan, frame, view = automatic.scan, automatic.frame, automatic.location.view
        edits = edits.checked(scan)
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
        uncertainty = automatic.uncertainty_of(vertices)
        unchecked = freedom_from(frame.from_scan(targets), vertices, SETTLED_MM)
        pins = frame.from_scan(edits.pins)
        return Result(
            scan=scan,
            mask=mask,
            history=history,
            view=view,
            verdict=automatic.judge(vertices, uncertainty, unchecked, pins, mask),
            uncertainty=uncertainty * unchecked,
            seen=frame.seen(vertices),
            edits=edits,
            provenance=replace(automatic.provenance, method=GIVEN, box=None),
            refitter=self,
        )

    @cached_property
    def _pliable(self) -> Pliable:
        pixel_mm = np.linalg.norm(np.linalg.inv(self.automatic.frame.steps), axis=1)
        return Pliable(self.mask, pixel_mm)

    @cached_property
    def _vertices(self) -> IndexPoints:
        """The usual vertices on the mask's boundary, by which it is judged."""
        frame = self.automatic.frame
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
            tip = self._pliable.tip(axis, way)
            sources = np.vstack([sources, tip])
            targets = np.vstack([targets, np.where(np.arange(3) == axis, end + way / 2, tip)])
        return sources, targets
