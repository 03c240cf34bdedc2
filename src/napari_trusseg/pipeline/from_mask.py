"""Another's outline as a result."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from napari_trusseg.data.edits import Edits
from napari_trusseg.data.geometry import Kind, shape_text
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.images.objects import ImageSource
from napari_trusseg.io.labels import select_label
from napari_trusseg.io.scans import read_scan
from napari_trusseg.models.model import Model
from napari_trusseg.numerics.arrays import Mask, read_only
from napari_trusseg.pipeline.refit import Refitter
from napari_trusseg.pipeline.segmentation import segment
from napari_trusseg.probe.hints import SMALLEST_BOX_PIXELS, Hints
from napari_trusseg.results.provenance import GIVEN
from napari_trusseg.results.result import Result
from napari_trusseg.shapes.regions import box_of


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
    plane : "transverse" or "sagittal", optional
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
        provenance = replace(automatic.provenance, method=GIVEN, box=None)
        return replace(automatic.refitter.given(gland), provenance=provenance)(Edits())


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
    if gland.all():
        raise TrussegError("The mask fills the whole scan, so it outlines nothing.")
    if sorted(gland[box_of(gland)].shape)[-2] <= SMALLEST_BOX_PIXELS:
        raise TrussegError("The mask is only a few pixels across, so it outlines no gland.")
    return read_only(gland)
