"""Finding where a scan's probe and field of view are. Segmenting and training both start here."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Box, Scan
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.probe.frame import Workspace, make_probe_frame
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.probe.stack import Stack, find_stack, stack_along
from napari_trusseg.probe.view import Scale, View, find_view
from napari_trusseg.probe.volume import make_probe_stack


@dataclass(frozen=True, eq=False)
class Location:
    """What `locate` found.

    Attributes
    ----------
    scan : Scan
        The scan, black but for the chosen view if its screen shows several.
    view : View
    stack : Stack or None
        The slices of a volume, or the frames of a loop.
    """

    scan: Scan
    view: View
    stack: Stack | None = None

    @property
    def picture(self) -> Scan:
        """The one transverse image in which the view was found."""
        return self.stack.mean if self.stack else self.scan

    def workspace(self, scale: Scale) -> Workspace:
        """Put the scan in the probe frame, at the size that a model's `scale` gives it."""
        if self.stack:
            return make_probe_stack(self.stack, scale)
        return make_probe_frame(self.scan, self.view, scale.mm_per_row(self.scan, self.view))


def locate(scan: Scan, probe: Probe | None = None, outline: Mask | None = None) -> Location:
    """Find the field of view of any scan, and its probe unless that is given.

    Of views side by side, as a biplane probe gives, this takes the one that holds the `outline`,
    or the one nearest to the given probe, or else the one with the roundest probe.

    Raises
    ------
    BlankImageError
        If the scan shows no echo.
    """
    if scan.header.views:
        scan = scan.only(max(scan.header.views, key=lambda box: _merit(scan, box, probe, outline)))
    if scan.kind is Kind.FRAME:
        return Location(scan, find_view(scan, probe))
    stack = stack_along(scan, 0, probe) if scan.kind is Kind.CINE else find_stack(scan, probe)
    return Location(scan, stack.view, stack)


def _merit(scan: Scan, box: Box, probe: Probe | None, outline: Mask | None) -> float:
    """Score one of several views as the one to work in."""
    top, bottom, left, right = box
    if outline is not None:
        return float(np.count_nonzero(outline[..., top:bottom, left:right]))
    if probe:
        centre = np.array([top + bottom, left + right]) / 2
        return -float(np.linalg.norm(centre - probe.centre))
    try:
        return locate(scan.only(box)).view.probe_score
    except BlankImageError:
        return 0.0
