"""A study's tables: each metric over the cases, the volumes' agreement, and paired differences."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from napari_trusseg.io.table import Row
from napari_trusseg.measure.agreement import DISTANCES, as_columns
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.validation.comparison import Comparison
from napari_trusseg.validation.statistics import bootstrap_intervals, describe, signed_rank_p
from napari_trusseg.validation.volumes import volume_summary

Comparisons = Mapping[str, Comparison]
Patients = Mapping[str, str]
"""The patient of each case, by the case's name."""

_NOT_PAIRED = ("true_volume_ml", "volume_difference_ml")  # they would give 0, and `volume_ml` again


def metric_rows(comparisons: Comparisons, patients: Patients) -> list[Row]:
    """Describe each metric over the cases that have it. Lengths in mm and in pixels stay apart."""
    rows: list[Row] = []
    for (metric, unit), by_case in _by_metric(comparisons).items():
        values = np.array(list(by_case.values()))
        owners = [patients[name] for name in by_case]
        rows.append({"metric": metric, "unit": unit, **describe(values, owners)})
    return rows


def difference_rows(first: Comparisons, second: Comparisons, patients: Patients) -> list[Row]:
    """Describe each metric of `first` minus that of `second`, over the cases that both have."""
    others = _by_metric(second)
    rows: list[Row] = []
    for (metric, unit), ours in _by_metric(first).items():
        theirs = others.get((metric, unit), {})
        shared = [name for name in ours if name in theirs]
        if not shared or metric in _NOT_PAIRED:
            continue
        differences = np.array([ours[name] - theirs[name] for name in shared])
        owners = [patients[name] for name in shared]
        description = describe(differences, owners)
        p_value = signed_rank_p(differences, owners)
        rows.append({"metric": metric, "unit": unit, **description, "p_value": p_value})
    return rows


def volume_rows(comparisons: Comparisons, patients: Patients) -> list[Row]:
    """Give the bias, the limits of agreement and the ICC, each with its interval."""
    owners = [patients[name] for name, each in comparisons.items() if each.volume_ml is not None]
    if not owners:
        return []
    volumes = paired_volumes(comparisons)
    estimates = volume_summary(*volumes.T)
    intervals = bootstrap_intervals(_volume_statistics, volumes, owners)
    return [
        {"statistic": name, "value": value, "low": low, "high": high}
        for (name, value), (low, high) in zip(estimates.items(), intervals, strict=True)
    ]


def paired_volumes(comparisons: Comparisons) -> Array:
    """Return the predicted and the true mL (case, 2) of the calibrated volumes."""
    calibrated = [each for each in comparisons.values() if each.volume_ml is not None]
    return np.array([(each.volume_ml, each.true_volume_ml) for each in calibrated]).reshape(-1, 2)


def _volume_statistics(volumes: Array) -> ArrayLike:
    return np.array(list(volume_summary(*volumes.T).values()), float)


def _by_metric(comparisons: Comparisons) -> dict[tuple[str, str], dict[str, float]]:
    """Gather each case's value under its metric and unit."""
    gathered: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for name, comparison in comparisons.items():
        for metric, value in as_columns(comparison.whole, comparison.thirds).items():
            if isinstance(value, float):
                unit = comparison.whole.unit if metric.endswith(DISTANCES) else ""
                gathered[metric, unit][name] = value
        for metric, millilitres in _volumes_of(comparison).items():
            gathered[metric, "mL"][name] = millilitres
    return gathered


def _volumes_of(comparison: Comparison) -> dict[str, float]:
    if comparison.volume_ml is None or comparison.true_volume_ml is None:
        return {}
    difference = comparison.volume_ml - comparison.true_volume_ml
    return {
        "volume_ml": comparison.volume_ml,
        "true_volume_ml": comparison.true_volume_ml,
        "volume_difference_ml": difference,
        "absolute_volume_difference_ml": abs(difference),
    }
