"""Two Gaussians fitted to a histogram by EM, and the threshold between them (Vafaie, 3.2.2)."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.jit import kernel

_BINS = 256
_ITERATIONS = 200
_TOLERANCE = 1e-3  # in bins


@dataclass(frozen=True, eq=False)
class Mixture:
    """A histogram and its two classes. Class 0 has the lower mean, and is the gland.

    `levels` and `counts` are (bin,) arrays, and the others (2,).
    """

    levels: Array
    counts: Array
    weights: Array
    means: Array
    deviations: Array

    def log_densities(self, values: Array) -> Array:
        """Return the log (2, n) of each class's weighted density at `values` (n,)."""
        distances = (values - self.means[:, None]) / self.deviations[:, None]
        peaks = self.weights / (self.deviations * np.sqrt(2 * np.pi))
        return np.log(peaks)[:, None] - distances**2 / 2

    def log_odds(self, values: Array) -> Array:
        """Return how much likelier class 1 is than class 0 at `values` (n,).

        The wider Gaussian wins in both tails, so values are clipped to lie between the means:
        a very dark pixel must not count as bright.
        """
        gland, other = self.log_densities(np.clip(values, *self.means))
        return other - gland

    @property
    def threshold(self) -> float:
        """Where the weighted densities cross, or come nearest to it, between the means."""
        between = np.linspace(self.means[0], self.means[1], _BINS)
        return float(np.interp(0, self.log_odds(between), between))


def fit_mixture(values: Array, tied: bool = False) -> Mixture:
    """Bin `values` (n,), whatever their type or range, and fit the classes to the bins.

    `tied` classes have one weight and one variance. That suits a band centred on the boundary,
    where free ones split the histogram into a peak and its tail.
    """
    counts, edges = np.histogram(values.astype(float), _BINS)
    width = edges[1] - edges[0]
    weights, means, variances = _expectation_maximisation(counts.astype(np.float64), tied)
    order = np.argsort(means)
    levels = edges[:-1] + width / 2
    means, deviations = levels[0] + width * means, width * np.sqrt(variances)
    return Mixture(levels, counts, weights[order], means[order], deviations[order])


@kernel
def _expectation_maximisation(counts: Array, tied: bool) -> tuple[Array, Array, Array]:
    """Iterate Eq. 3.17, 3.19 and 3.20, in bins, from a split at the mean."""
    total = mean = 0.0
    for k in range(len(counts)):
        total += counts[k]
        mean += k * counts[k]
    weights, means, variances = np.zeros(2), np.zeros(2), np.zeros(2)
    for iteration in range(_ITERATIONS):
        moments = np.zeros((2, 3))
        for k in range(len(counts)):
            if iteration == 0:
                upper = 1.0 if k > mean / total else 0.0
            else:
                ratio = weights[0] / weights[1] * np.sqrt(variances[1] / variances[0])
                excess = (k - means[1]) ** 2 / variances[1] - (k - means[0]) ** 2 / variances[0]
                upper = 1 / (1 + ratio * np.exp(excess / 2))
            for power in range(3):
                moments[0, power] += counts[k] * (1 - upper) * float(k) ** power
                moments[1, power] += counts[k] * upper * float(k) ** power
        change = 0.0
        for c in range(2):
            size = max(moments[c, 0], 1e-9)
            change += abs(moments[c, 1] / size - means[c])
            weights[c], means[c] = size / total, moments[c, 1] / size
            variances[c] = max(moments[c, 2] / size - means[c] ** 2, 1.0)
        if tied:
            variances[:] = weights[0] * variances[0] + weights[1] * variances[1]
            weights[:] = 0.5
        if change < _TOLERANCE:
            break
    return weights, means, variances
