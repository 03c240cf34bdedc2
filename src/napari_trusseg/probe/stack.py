"""A volume's transverse slices or a loop's frames, and which of them show anything."""

import math
from dataclasses import dataclass

import numpy as np

from napari_trusseg.data.scan import Scan
from napari_trusseg.numerics.arrays import Array, Image
from napari_trusseg.numerics.sampling import means_of_slices, percentile_of
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.probe.sweep_limits import SweepLimits
from napari_trusseg.probe.view import View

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
    limits : SweepLimits or None
        Where the sweep ends, if the volume was reconstructed from one.
    """

    slices: Image
    mean: Scan
    view: View
    lit: Array
    step: float | None
    limits: SweepLimits | None = None

    @property
    def first(self) -> int:
        """The first slice that is not blank."""
        return int(self.lit[0])

    @property
    def last(self) -> int:
        """The last one."""
        return int(self.lit[-1])

    @staticmethod
    def mean_of(scan: Scan, axis: int, lit: Array) -> Scan:
        """Average the middle third of the `lit` slices along `axis`."""
        third = len(lit) // 3
        middle = lit[third : len(lit) - third]
        averaged = middle[:: 1 + len(middle) // _MOST_AVERAGED]
        slices = np.moveaxis(scan.pixels, axis, 0)
        (mean,) = means_of_slices(slices, averaged, np.ones((1, len(averaged))))
        return Scan(mean, geometry=scan.geometry.across(axis))


def lit_slices(slices: Image) -> Array:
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
