"""A screen with views side by side, as a biplane probe gives."""

from contextlib import suppress

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Box, Scan
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.probe.stack import stack_along
from napari_trusseg.probe.view import find_view


def transverse_view(scan: Scan, probe: Probe | None) -> Scan:
    """Black out all but the view with the roundest probe, or the one nearest to a given probe."""

    def merit(box: Box) -> float:
        if probe:
            return -float(np.hypot(*(np.reshape(box, (2, 2)).mean(axis=1) - probe.centre)))
        with suppress(BlankImageError):
            alone = scan.only(box)
            view = find_view(alone) if scan.kind is Kind.FRAME else stack_along(alone, 0).view
            return view.probe_score
        return 0.0

    return scan.only(max(scan.header.views, key=merit)) if scan.header.views else scan


def outlined_view(scan: Scan, mask: Mask) -> Scan:
    """Black out all but the view that holds most of `mask`."""

    def area_in(box: Box) -> int:
        top, bottom, left, right = box
        return int(np.count_nonzero(mask[..., top:bottom, left:right]))

    return scan.only(max(scan.header.views, key=area_in)) if scan.header.views else scan
