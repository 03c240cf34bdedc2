"""The view of a volume: along which array axis the probe lies, and which slices show anything."""

from dataclasses import dataclass, replace

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import SMALLEST_SIDE, Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import percentile_of
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.probe.view import View, find_view

_LIKELY_AXIS = 1.5  # an end-fire probe looks alike in two planes, and then the file's word counts
_BEST_PROBE = 0.9  # hardly any scores more, so once the likely axis does, no other is tried
_SAMPLES = 48  # along each side of a slice, to tell whether it is blank
_BLANK = 0.3  # share of the typical slice's area of echo; text covers less


@dataclass(frozen=True, eq=False)
class Stack:
    """A volume as transverse slices.

    Attributes
    ----------
    slices : (slice, row, column) array
        The scan's pixels, with the probe's axis first.
    mean : Scan
        The mean of the middle slices. The probe and the fan stand out in it, and speckle fades.
    view : View
        Found in `mean`.
    lit : (n,) array
        The slices that are not blank.
    step : float or None
        Between slices, in mm.
    """

    slices: Array
    mean: Scan
    view: View
    lit: Array
    step: float | None

    @property
    def first(self) -> int:
        """The first slice that is not blank."""
        return int(self.lit[0])

    @property
    def last(self) -> int:
        """The last one."""
        return int(self.lit[-1])


def find_stack(scan: Scan, probe: Probe | None = None) -> Stack:
    """Find the probe along any axis of a volume, unless it is given."""
    shape = scan.pixels.shape
    axes = [axis for axis in range(3) if min(np.delete(shape, axis)) >= SMALLEST_SIDE]
    if probe and probe.slice_axis not in axes:
        raise TrussegError(f"The probe cannot lie along axis {probe.slice_axis} of this volume.")
    likely, failure = scan.geometry.step_axis, BlankImageError()
    scores: dict[Stack, float] = {}
    for axis in [probe.slice_axis] if probe else sorted(axes, key=lambda axis: axis != likely):
        try:
            stack = stack_along(scan, axis, probe)
        except BlankImageError as error:
            failure = error
            continue
        scores[stack] = stack.view.probe_score * (_LIKELY_AXIS if axis == likely else 1)
        if axis == likely and scores[stack] > _BEST_PROBE:
            break
    if not scores:
        raise failure
    return max(scores, key=scores.__getitem__)


def stack_along(scan: Scan, axis: int, probe: Probe | None = None) -> Stack:
    """Take `axis` for the probe's, and find the view across it."""
    slices = np.moveaxis(scan.pixels, axis, 0)
    down, across = (-(-side // _SAMPLES) for side in slices.shape[1:])
    sparse = np.sort(slices[:, ::down, ::across].reshape(len(slices), -1).astype(np.float32))
    span = percentile_of(sparse, 99.9).max() - sparse[:, 0].min()
    echo = (sparse > percentile_of(sparse, 5)[:, None] + 0.03 * span).mean(axis=1)
    lit = np.flatnonzero(echo > _BLANK * np.percentile(echo, 90))
    if len(lit) == 0:
        raise BlankImageError("The volume is blank.")
    middle = lit[len(lit) // 3 : len(lit) - len(lit) // 3]
    pixels = slices[middle[:: 1 + len(middle) // 24]].mean(axis=0, dtype=np.float32)
    mean = Scan(pixels, geometry=scan.geometry.across(axis))
    view = find_view(mean, probe)
    view = replace(view, probe=replace(view.probe, slice_axis=axis))
    step = scan.geometry.lengths[axis].mm if scan.kind is Kind.VOLUME else None
    return Stack(slices, mean, view, lit, step)
