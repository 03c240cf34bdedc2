"""The view of a volume: along which array axis the probe lies, and which slices show anything."""

import math
from dataclasses import dataclass, replace

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import SMALLEST_SIDE, Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Image
from napari_trusseg.numerics.sampling import percentile_of
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.probe.view import View, find_view

# An end-fire probe looks alike in two planes, so the score of the file's own slice axis is raised.
_LIKELY_AXIS_FAVOUR = 1.5
_BEST_PROBE = 0.9  # hardly any scores more, so once the likely axis does, no other is tried
_SAMPLES = 48  # along each side of a slice, to tell whether it is blank
_FAINTEST_ECHO = 0.03  # share of the volume's range of grey, above a slice's background
_BLANK = 0.3  # share of the typical slice's area of echo; text covers less
_MOST_AVERAGED = 24  # slices in the mean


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

    slices: Image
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

    likely = scan.geometry.step_axis
    tried = [probe.slice_axis] if probe else sorted(axes, key=lambda axis: axis != likely)
    failure = BlankImageError()
    scores: dict[Stack, float] = {}
    for axis in tried:
        try:
            stack = stack_along(scan, axis, probe)
        except BlankImageError as error:
            failure = error
            continue
        scores[stack] = stack.view.probe_score * (_LIKELY_AXIS_FAVOUR if axis == likely else 1)
        if axis == likely and scores[stack] > _BEST_PROBE:
            break
    if not scores:
        raise failure
    return max(scores, key=scores.__getitem__)


def stack_along(scan: Scan, axis: int, probe: Probe | None = None) -> Stack:
    """Take `axis` for the probe's, and find the view across it."""
    slices = np.moveaxis(scan.pixels, axis, 0)
    lit = _lit_slices(slices)
    third = len(lit) // 3
    middle = lit[third : len(lit) - third]
    averaged = middle[:: 1 + len(middle) // _MOST_AVERAGED]
    mean = Scan(
        slices[averaged].mean(axis=0, dtype=np.float32), geometry=scan.geometry.across(axis)
    )

    view = find_view(mean, probe)
    view = replace(view, probe=replace(view.probe, slice_axis=axis))
    step = scan.geometry.lengths[axis].mm if scan.kind is Kind.VOLUME else None
    return Stack(slices, mean, view, lit, step)


def _lit_slices(slices: Image) -> Array:
    """Return the indices of the slices that have about as much echo as most do."""
    down, across = (math.ceil(side / _SAMPLES) for side in slices.shape[1:])
    samples = np.sort(slices[:, ::down, ::across].reshape(len(slices), -1).astype(np.float32))
    span = percentile_of(samples, 99.9).max() - samples[:, 0].min()
    backgrounds = percentile_of(samples, 5)[:, None]
    echo_shares = (samples > backgrounds + _FAINTEST_ECHO * span).mean(axis=1)
    lit = np.flatnonzero(echo_shares > _BLANK * np.percentile(echo_shares, 90))
    if len(lit) == 0:
        raise BlankImageError("The volume is blank.")
    return lit
