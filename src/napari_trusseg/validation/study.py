"""`Study`: how a set of predictions agrees with the true masks, case by case and over all."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from statistics import fmean

from PIL.Image import Image

from napari_trusseg.errors import TrussegError
from napari_trusseg.io.table import Row, printable
from napari_trusseg.measure.agreement import as_columns
from napari_trusseg.validation.comparison import Comparison
from napari_trusseg.validation.tables import (
    difference_rows,
    metric_rows,
    paired_volumes,
    volume_rows,
)
from napari_trusseg.validation.volumes import volume_summary

SET_NAMES = ("Predictions", "Other")
_WORST_DRAWN = 6


@dataclass(frozen=True, eq=False, kw_only=True)
class Study:
    """How some predicted masks agree with the true ones.

    Every interval is a 95% percentile interval from a seeded bootstrap over the patients. It is
    None if there is one patient.

    Attributes
    ----------
    comparisons : mapping
        By each case's name: its agreement as a `whole`, that of its `thirds`, and both volumes.
    patients : mapping
        The patient of each case, by the case's name.
    failures : mapping
        Why a prediction could not be scored, by the case's name.
    unpredicted : tuple of str
        The cases that have a true mask and no prediction. No figure counts them.
    excluded : tuple of str
        The cases that were excluded in a review. No figure counts them either.
    against : Study or None
        That of a second set of predictions, against the same true masks.
    notes : tuple of str
        Anything else that a reader of the report must know.

    See Also
    --------
    evaluate : Makes one.
    """

    comparisons: Mapping[str, Comparison] = field(repr=False)
    patients: Mapping[str, str] = field(repr=False)
    draw: Callable[[str], Image] = field(repr=False)
    failures: Mapping[str, str] = field(default_factory=dict)
    unpredicted: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    against: "Study | None" = None
    notes: tuple[str, ...] = ()

    @property
    def problems(self) -> tuple[str, ...]:
        """Why each prediction that is not among the `comparisons` could not be scored."""
        return tuple(self.failures.values())

    @property
    def omissions(self) -> list[str]:
        """Sentences that name the `unpredicted` and the `excluded` cases."""
        groups = {"for want of a prediction": self.unpredicted, "as excluded": self.excluded}
        return [f"Left out, {why}: {', '.join(names)}." for why, names in groups.items() if names]

    @property
    def rows(self) -> list[Row]:
        """A dict for each case, with the columns of ``trusseg evaluate --out``."""
        return [
            {
                "scan": name,
                **as_columns(each.whole, each.thirds),
                "volume_ml": each.volume_ml,
                "true_volume_ml": each.true_volume_ml,
            }
            for name, each in self.comparisons.items()
        ]

    @property
    def summary(self) -> dict[str, float | None]:
        """Figures over all the cases, by name. One that the cases cannot give is None.

        They are ``cases``, ``dice_mean`` and ``dice_worst``. Over the calibrated volumes, they are
        ``volume_bias_ml``, which is the mean of predicted minus true, its 95% limits of agreement
        ``volume_lower_limit_ml`` and ``volume_upper_limit_ml``, and ``volume_icc``, ICC(2,1).
        """
        dice = [each.whole.dice for each in self.comparisons.values()]
        return {
            "cases": len(dice),
            "dice_mean": fmean(dice) if dice else None,
            "dice_worst": min(dice, default=None),
            **volume_summary(*paired_volumes(self.comparisons).T),
        }

    @cached_property
    def statistics(self) -> list[Row]:
        """A dict for each ``metric`` and ``unit``, over the ``cases`` and ``patients`` with it.

        It has the ``mean``, ``sd``, ``median``, ``minimum`` and ``maximum``, and the intervals
        ``mean_low`` to ``mean_high`` and ``median_low`` to ``median_high``.
        """
        return metric_rows(self.comparisons, self.patients)

    @cached_property
    def volume_agreement(self) -> list[Row]:
        """A dict for each ``statistic`` of the volumes in `summary`: ``value``, ``low``, ``high``.

        The list is empty if no case is a calibrated volume.
        """
        return volume_rows(self.comparisons, self.patients)

    @cached_property
    def differences(self) -> list[Row]:
        """As `statistics`, for this set minus the one it is `against`, in the cases of both.

        Each dict also has the ``p_value`` of Wilcoxon's signed-rank test over the patients.
        """
        if self.against is None:
            return []
        return difference_rows(self.comparisons, self.against.comparisons, self.patients)

    def write_report(
        self, folder: str | PathLike[str], names: Sequence[str] = SET_NAMES, overwrite: bool = False
    ) -> Path:
        """Write ``report.html``, and beside it its tables as CSV and its figures as SVG.

        Parameters
        ----------
        folder : path
            It is made if need be. A path that ends in ``.html`` names the page itself.
        names : sequence of str, optional
            What the report calls these predictions, and any that they are `against`.
        overwrite : bool, optional
            Whether to replace different files of the same names.

        Returns
        -------
        Path
            The page.

        Raises
        ------
        TrussegError
            If a file is in the way, or if two sets do not have two names.

        Examples
        --------
        >>> import napari_trusseg as ts
        >>> ts.write_cases("cohort", [ts.simulate(seed, (192, 256)) for seed in range(2)])
        >>> ts.evaluate("cohort/labels", "cohort/labels").write_report("paper").name
        'report.html'
        """
        from napari_trusseg.validation import report  # matplotlib is slow to import

        studies = [self, self.against] if self.against else [self]
        check_names(names, len(studies))
        sets = [
            report.ReportedSet(
                name=printable(name),
                comparisons=study.comparisons,
                cases=study._rows_with_patients(),
                statistics=study.statistics,
                volumes=study.volume_agreement,
                remarks=study._remarks(),
            )
            for name, study in zip(names, studies, strict=False)
        ]
        ranked = sorted(self.comparisons, key=lambda name: self.comparisons[name].whole.dice)
        pictures = {name: self.draw(name) for name in ranked[:_WORST_DRAWN]}
        contents = report.Report(sets, self.differences, pictures)
        return report.save_report(contents, Path(folder), overwrite)

    def _rows_with_patients(self) -> list[Row]:
        """Give the patients numbers, since a dataset's table may hold their real names."""
        patients = dict.fromkeys(self.patients.values())
        numbers = {patient: number for number, patient in enumerate(patients, start=1)}
        return [
            {"scan": name, "patient_number": numbers[self.patients[name]], **row}
            for name, row in zip(self.comparisons, self.rows, strict=True)
        ]

    def _remarks(self) -> list[str]:
        patients = {self.patients[name] for name in self.comparisons}
        remarks = [f"Cases: {len(self.comparisons)}. Patients: {len(patients)}.", *self.omissions]
        if self.failures:  # whose reasons name folders
            remarks.append(f"Left out, as they could not be scored: {', '.join(self.failures)}.")
        doubts = Counter(doubt for each in self.comparisons.values() for doubt in each.doubts)
        remarks += [f"For {count} of the cases: {doubt}" for doubt, count in doubts.items()]
        return [*remarks, *self.notes]


def check_names(names: Sequence[str], set_count: int) -> None:
    """Refuse names that do not tell the sets of predictions apart."""
    if isinstance(names, str) or len(set(names[:set_count])) < set_count:
        raise TrussegError("Give a list of names, with a different one for each set of masks.")
