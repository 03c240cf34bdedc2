"""The tables of agreement that ``evaluate`` and ``cross-validate`` print."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from napari_trusseg.cli.terminal import show_table

if TYPE_CHECKING:
    from napari_trusseg.io.table import Row
    from napari_trusseg.measure.agreement import Agreement

_OVERLAPS = {
    "dice": "Dice",
    "jaccard": "Jaccard",
    "sensitivity": "Sens.",
    "accuracy": "Acc.",
    "volume_error": "Size err.",
}
_DISTANCES = {
    "mean_signed_distance": "MD",
    "mean_absolute_distance": "MAD",
    "maximum_distance": "MaxD",
    "mean_surface_distance": "MSD",
    "hausdorff": "HD",
    "hd95": "HD95",
}
_OF_THIRDS = {
    "dice": "Dice",
    "mean_surface_distance": "Surface distance",
    "overlap_error": "Overlap error (share)",
    "volume_error": "Volume error (share)",
}


def show_cases(cases: "Mapping[str, Agreement]") -> None:
    """Print every metric of each case, and their means."""
    titles = _OVERLAPS | _DISTANCES
    groups = [*((name, [agreement]) for name, agreement in cases.items())]
    groups.append(("Mean", list(cases.values())))
    rows = (_row(name, agreements, titles) for name, agreements in groups)
    show_table(("Case", *titles.values(), "Unit"), rows)


def show_thirds(cases: "Sequence[tuple[Agreement, Mapping[str, Agreement]]]") -> None:
    """Print the means, over any cases that have thirds, for the whole gland and for each third."""
    groups: dict[str, list[Agreement]] = {}
    for whole, thirds in cases:
        if thirds:
            groups.setdefault("whole gland", []).append(whole)
        for part, agreement in thirds.items():
            groups.setdefault(f"{part} third", []).append(agreement)
    if groups:
        rows = (_row(name, agreements, _OF_THIRDS) for name, agreements in groups.items())
        show_table(("", *_OF_THIRDS.values(), "Unit of distance"), rows)


def show_differences(differences: "Sequence[Row]") -> None:
    """Print the mean paired difference in each metric of the whole gland."""
    columns = ("cases", "mean", "mean_low", "mean_high", "p_value", "unit")
    titles = _OVERLAPS | _DISTANCES | {"absolute_volume_difference_ml": "Abs. volume diff."}
    rows = (
        [titles[str(row["metric"])], *(row[column] for column in columns)]
        for row in differences
        if row["metric"] in titles
    )
    show_table(("Minus the other", "Cases", "Mean", "95% from", "to", "p", "Unit"), rows)


def _row(name: str, agreements: "Sequence[Agreement]", metrics: Mapping[str, str]) -> list[object]:
    """Average each metric, unless a case lacks it or the mean would mix mm with pixels."""
    units = {agreement.unit for agreement in agreements}
    unit = units.pop() if len(units) == 1 else None
    means = []
    for metric in metrics:
        values = [getattr(agreement, metric) for agreement in agreements]
        has_mean = None not in values and (unit or metric not in _DISTANCES)
        means.append(fmean(values) if has_mean else None)
    return [name, *means, unit]
