"""Statistics over a study. Patients are independent of each other, and one's scans are not."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from napari_trusseg.numerics.arrays import Array

RESAMPLES = 2000
_SEED = 0
_PERCENTILES_95 = (2.5, 97.5)

Interval = tuple[float, float] | tuple[None, None]


def bootstrap_intervals(
    statistics: Callable[[Array], ArrayLike], values: Array, patients: Sequence[str]
) -> list[Interval]:
    """Return the 95% percentile interval of each of the `statistics` of `values` (case, ...).

    Patients are drawn with replacement, each with all their cases. There is no interval for one
    patient, nor for a statistic that is NaN in some resample.
    """
    names, patient_of_case = np.unique(patients, return_inverse=True)
    count = len(names)
    if count < 2:
        return [(None, None)] * np.size(statistics(values))

    rng = np.random.default_rng(_SEED)
    estimates = []
    for _ in range(RESAMPLES):
        times_drawn = np.bincount(rng.integers(count, size=count), minlength=count)
        resample = np.repeat(values, times_drawn[patient_of_case], axis=0)
        estimates.append(statistics(resample))
    ends = np.percentile(np.array(estimates, float), _PERCENTILES_95, axis=0)
    return [(None, None) if np.isnan(low) else (low, high) for low, high in ends.T.tolist()]


def describe(values: Array, patients: Sequence[str]) -> dict[str, float | None]:
    """Return the mean and the median with their intervals, the sample SD, and the range."""
    of_mean, of_median = bootstrap_intervals(_mean_and_median, values, patients)
    return {
        "cases": len(values),
        "patients": len(set(patients)),
        "mean": float(values.mean()),
        "mean_low": of_mean[0],
        "mean_high": of_mean[1],
        "sd": float(values.std(ddof=1)) if len(values) > 1 else None,
        "median": float(np.median(values)),
        "median_low": of_median[0],
        "median_high": of_median[1],
        "minimum": float(values.min()),
        "maximum": float(values.max()),
    }


def signed_rank_p(differences: Array, patients: Sequence[str]) -> float | None:
    """Return the two-sided p of Wilcoxon's signed-rank test, on each patient's mean difference."""
    from scipy.stats import wilcoxon  # slow to import

    names, patient_of_case = np.unique(patients, return_inverse=True)
    if len(names) < 2:
        return None
    means = np.bincount(patient_of_case, differences) / np.bincount(patient_of_case)
    return float(wilcoxon(means).pvalue) if means.any() else 1.0


def _mean_and_median(values: Array) -> ArrayLike:
    return [values.mean(), np.median(values)]
