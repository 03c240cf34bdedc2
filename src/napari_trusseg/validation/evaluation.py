"""`evaluate`: scoring a folder of predicted masks against a folder of true ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from statistics import fmean

import numpy as np

from napari_trusseg.data.geometry import Given, Spacing
from napari_trusseg.errors import TrussegError, warn
from napari_trusseg.exporting.saving import is_output
from napari_trusseg.io.dataset import case_name, files_by_case
from napari_trusseg.io.files import stem_of
from napari_trusseg.io.placing import Label
from napari_trusseg.io.table import Row
from napari_trusseg.measure.agreement import as_columns
from napari_trusseg.progress import Progress, Work, finish
from napari_trusseg.validation.comparison import Comparison, compare_files
from napari_trusseg.validation.volumes import volume_summary


@dataclass(frozen=True, eq=False)
class Study:
    """How some predicted masks agree with the true ones.

    Attributes
    ----------
    comparisons : mapping
        By each case's name: its agreement as a `whole`, that of its `thirds`, and both volumes.
    problems : tuple of str
        Why each prediction that is not among them could not be scored.
    unpredicted : tuple of str
        The cases that have a true mask and no prediction. No figure counts them.

    See Also
    --------
    evaluate : Makes one.
    """

    comparisons: Mapping[str, Comparison]
    problems: tuple[str, ...]
    unpredicted: tuple[str, ...]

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
        volumes = [each for each in self.comparisons.values() if each.volume_ml is not None]
        return {
            "cases": len(dice),
            "dice_mean": fmean(dice) if dice else None,
            "dice_worst": min(dice, default=None),
            **volume_summary(
                np.array([each.volume_ml for each in volumes]),
                np.array([each.true_volume_ml for each in volumes]),
            ),
        }


def evaluate(
    predictions: str | PathLike[str],
    labels: str | PathLike[str],
    *,
    spacing: Spacing = None,
    step: float | None = None,
    force_spacing: bool = True,
    label: Label = None,
    axis: int | None = None,
    fill: bool = False,
) -> Study:
    """Measure how well predicted masks agree with true ones. Any case left out gets a warning.

    Parameters
    ----------
    predictions, labels : path
        Two masks, or two folders whose files pair up by name. An output folder of
        `segment_folder` serves as the first.
    spacing, step, force_spacing : optional
        As for `segment_folder`.
    label : int or str, optional
        The gland's value in a mask, or its name in DICOM.
    axis : int, optional
        The array axis along the probe, for the thirds.
    fill : bool, optional
        Whether to fill in the slices between a true mask's drawn ones.

    Returns
    -------
    Study

    Raises
    ------
    TrussegError
        If no case can be scored.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> ts.write_cases("site", [ts.simulate(seed, (192, 256)) for seed in range(2)])
    >>> _ = ts.segment_folder("site/images", "masks")
    >>> study = ts.evaluate("masks", "site/labels")
    >>> len(study.rows), study.summary["dice_mean"] > 0.9
    (2, True)
    """
    given = Given(spacing, step, force_spacing)
    study = finish(evaluation(Path(predictions), Path(labels), given, label, axis, fill))
    if not study.comparisons:
        raise TrussegError(study.problems[0])
    for problem in study.problems:
        warn(problem)
    if study.unpredicted:
        warn(describe_unpredicted(study))
    return study


def evaluation(
    predictions: Path, labels: Path, given: Given, label: Label, axis: int | None, fill: bool
) -> Work[Study]:
    """Do the work of `evaluate`, reporting progress."""
    pairs, unpredicted = _pairs(predictions, labels)
    comparisons = {}
    problems = []
    for number, (predicted, truth) in enumerate(pairs):
        name = case_name(predicted)
        yield Progress(f"Comparing {name}", number / len(pairs))
        try:
            if truth is None:
                raise TrussegError(f"{predicted}: No file in {labels} has a matching name.")
            comparisons[name] = compare_files(predicted, truth, given, label, axis, fill)
        except TrussegError as error:
            problems.append(str(error))
    return Study(comparisons, tuple(problems), tuple(unpredicted))


def describe_unpredicted(study: Study) -> str:
    """Name the cases that have no prediction."""
    return f"Left out, for want of a prediction: {', '.join(study.unpredicted)}"


def _pairs(predictions: Path, labels: Path) -> tuple[list[tuple[Path, Path | None]], list[str]]:
    """Pair each prediction with its true mask, and name the true masks that are left over."""
    if not (predictions.is_dir() or labels.is_dir()):
        return [(predictions, labels)], []
    if predictions.is_file() or labels.is_file():
        raise TrussegError("Give two files or two folders, not one of each.")

    predicted = files_by_case(predictions)
    true = files_by_case(labels)
    pairs = [(path, true.get(key)) for key, path in predicted.items() if _is_prediction(path)]
    if not pairs:
        raise TrussegError(f"{predictions}: This holds no masks.")
    left_over = [path for key, path in true.items() if key not in predicted and path.is_file()]
    return pairs, [case_name(path) for path in left_over]


def _is_prediction(path: Path) -> bool:
    """Tell a mask of the gland from the other files of an output folder."""
    stem = stem_of(path)
    is_our_mask = stem.endswith("_mask") and not stem.endswith("_margin_mask")
    return path.is_file() and (is_our_mask or not is_output(path))
