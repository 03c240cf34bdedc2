"""The adaptive threshold, from a mixture of two Gaussians: Vafaie (2012), section 3.2.2.

Expectation maximisation (EM) fits the mixture of Eq. 3.8. It runs on the bins of a histogram,
which is much faster than on the pixels (Eq. 3.14, 3.17, 3.19 and 3.20; Eq. 3.13 is misprinted).
The threshold lies where the two weighted densities cross (Fig. 3-12).

There are three departures from the thesis:

- The bins span whatever range the values have, so the values need not be 8-bit grey levels.
- The two classes may be tied to one weight and one variance. See `fit_mixture`.
- The likelihood ratio is held constant beyond the two means. See `Mixture.log_odds`.
"""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.jit import allocating_kernel

_BINS = 256  # as many as the thesis has grey levels
_MAX_ITERATIONS = 200
_TOLERANCE_BINS = 1e-3  # EM stops when the two means together move less than this
_MIN_VARIANCE = 1.0  # in squared bins; keeps a class from collapsing onto a single bin
_MIN_CLASS_SIZE = 1e-9  # in pixels; avoids dividing by zero for an empty class


@dataclass(frozen=True, eq=False)
class Mixture:
    """A histogram, and the two Gaussian classes that were fitted to it.

    Class 0 has the lower mean, and is the gland.

    Attributes
    ----------
    levels, counts : (bin,) arrays
        The centre of each bin, and the number of values in it.
    weights, means, deviations : (2,) arrays
        The mixing coefficient, mean and standard deviation of each class.
    """

    levels: Array
    counts: Array
    weights: Array
    means: Array
    deviations: Array

    def log_densities(self, values: Array) -> Array:
        """Return the log (2, n) of each class's weighted density at `values` (n,)."""
        z_scores = (values - self.means[:, None]) / self.deviations[:, None]
        peaks = self.weights / (self.deviations * np.sqrt(2 * np.pi))
        return np.log(peaks)[:, None] - z_scores**2 / 2

    def log_odds(self, values: Array) -> Array:
        """Return the log-odds (n,) of class 1 against class 0 at `values` (n,).

        The wider Gaussian is the higher one in both tails, so a very dark pixel could be given
        to the bright class. To prevent that, values are clipped to lie between the means.
        """
        gland, other = self.log_densities(np.clip(values, *self.means))
        return other - gland

    @property
    def threshold(self) -> float:
        """The value between the means at which the weighted densities cross, or come closest."""
        between = np.linspace(self.means[0], self.means[1], _BINS)
        return float(np.interp(0, self.log_odds(between), between))


def fit_mixture(values: Array, tied: bool = False) -> Mixture:
    """Fit two Gaussian classes to the histogram of `values` (n,), of any type and range.

    `tied` classes share one weight and one variance. That suits a band that is centred on the
    boundary, where free classes would split the histogram into a peak and its tail.
    """
    counts, edges = np.histogram(values.astype(float), _BINS)
    weights, bin_means, bin_variances = _expectation_maximisation(counts.astype(np.float64), tied)

    bin_width = edges[1] - edges[0]
    levels = edges[:-1] + bin_width / 2
    means = levels[0] + bin_width * bin_means
    deviations = bin_width * np.sqrt(bin_variances)
    order = np.argsort(bin_means)
    return Mixture(levels, counts, weights[order], means[order], deviations[order])


@allocating_kernel
def _expectation_maximisation(counts: Array, tied: bool) -> tuple[Array, Array, Array]:
    """Return the weights, means and variances (2,) of the classes, in units of bins.

    As in the thesis, k is the number of a bin. EM starts from a split at the histogram's mean.
    """
    total = 0.0
    first_moment = 0.0
    for k in range(len(counts)):
        total += counts[k]
        first_moment += k * counts[k]

    weights = np.zeros(2)
    means = np.zeros(2)
    variances = np.zeros(2)
    for iteration in range(_MAX_ITERATIONS):
        # E-step. `posterior` is the probability of class 1 in bin k (Eq. 3.14). It weights the
        # moments of order 0, 1 and 2 of each class, which are the sums that the M-step needs.
        moments = np.zeros((2, 3))
        for k in range(len(counts)):
            if iteration == 0:
                posterior = 1.0 if k > first_moment / total else 0.0
            else:
                peak_ratio = weights[0] / weights[1] * np.sqrt(variances[1] / variances[0])
                exponent = (k - means[1]) ** 2 / variances[1] - (k - means[0]) ** 2 / variances[0]
                posterior = 1 / (1 + peak_ratio * np.exp(exponent / 2))
            for power in range(3):
                moments[0, power] += counts[k] * (1 - posterior) * float(k) ** power
                moments[1, power] += counts[k] * posterior * float(k) ** power

        # M-step.
        change = 0.0
        for c in range(2):
            size = max(moments[c, 0], _MIN_CLASS_SIZE)
            change += abs(moments[c, 1] / size - means[c])
            weights[c] = size / total  # Eq. 3.20
            means[c] = moments[c, 1] / size  # Eq. 3.17
            variances[c] = max(moments[c, 2] / size - means[c] ** 2, _MIN_VARIANCE)  # Eq. 3.19
        if tied:
            variances[:] = weights[0] * variances[0] + weights[1] * variances[1]
            weights[:] = 0.5
        if change < _TOLERANCE_BINS:
            break
    return weights, means, variances
