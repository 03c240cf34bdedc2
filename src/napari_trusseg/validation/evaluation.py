"""`evaluate`: scoring a folder of predicted masks against a folder of true ones."""

from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path

from PIL.Image import Image

from napari_trusseg.data.geometry import Spacing
from napari_trusseg.data.given import Given
from napari_trusseg.errors import TrussegError, warn
from napari_trusseg.io.dataset import listed_key
from napari_trusseg.io.placing import Label
from napari_trusseg.progress import Progress, Work, as_part, finish
from napari_trusseg.validation.comparison import compare_files
from napari_trusseg.validation.pairing import Pairing, find_patients, find_scans, pair_files
from napari_trusseg.validation.pictures import draw_files
from napari_trusseg.validation.study import Study


@dataclass(frozen=True, kw_only=True)
class Reference:
    """The true masks, and how to read them. The fields are as `evaluate` describes them."""

    labels: Path
    dataset: Path | None
    given: Given
    label: Label
    axis: int | None
    fill: bool


def evaluate(
    predictions: str | PathLike[str],
    labels: str | PathLike[str],
    *,
    against: str | PathLike[str] | None = None,
    dataset: str | PathLike[str] | None = None,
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
        `segment_folder` serves as either, without the cases that its review excluded.
    against : path, optional
        Other predictions of the same cases, for a paired comparison.
    dataset : path, optional
        The folder with any ``patients.csv``, and any ``images`` for the report's pictures. By
        default it is the one that holds the folder `labels`.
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
        If no case can be scored, or none in both sets of predictions.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> ts.write_cases("site", [ts.simulate(seed, (192, 256)) for seed in range(2)])
    >>> _ = ts.segment_folder("site/images", "masks")
    >>> study = ts.evaluate("masks", "site/labels")
    >>> len(study.rows), study.summary["dice_mean"] > 0.9
    (2, True)
    """
    reference = Reference(
        labels=Path(labels),
        dataset=Path(dataset) if dataset else None,
        given=Given(spacing, step, force_spacing),
        label=label,
        axis=axis,
        fill=fill,
    )
    study = finish(evaluation(Path(predictions), reference, Path(against) if against else None))
    if not study.comparisons:
        raise TrussegError(study.problems[0])
    for message in (*problems_of(study), *omissions_of(study)):
        warn(message)
    return study


def evaluation(predictions: Path, reference: Reference, against: Path | None) -> Work[Study]:
    """Do the work of `evaluate`, reporting progress."""
    reference = replace(reference, dataset=_dataset_of(reference))
    ours = _pairing(predictions, reference)
    if against is None:
        patients = find_patients(reference.dataset, ours.truths)
        return (yield from _scoring(ours, reference, patients))

    theirs = _pairing(against, reference).named_as(ours)
    patients = find_patients(reference.dataset, ours.truths | theirs.truths)
    study = yield from as_part(_scoring(ours, reference, patients), "", 0, 0.5)
    other = yield from as_part(_scoring(theirs, reference, patients), "", 0.5, 1)
    shared = study.comparisons.keys() & other.comparisons.keys()
    if not shared:
        cause = next(iter(study.problems + other.problems), "")
        raise TrussegError(f"No case is scored in both sets of predictions. {cause}".strip())
    others = {name: theirs.predictions[name] for name in shared}
    return replace(study, against=other, draw=partial(_draw, reference, ours, others))


def problems_of(study: Study) -> tuple[str, ...]:
    """Say why predictions of either set could not be scored."""
    return study.problems + (study.against.problems if study.against else ())


def omissions_of(study: Study) -> list[str]:
    """Name the cases of either set that were not to be scored."""
    of_other = study.against.omissions if study.against else []
    return study.omissions + [f"The other predictions: {sentence}" for sentence in of_other]


def _dataset_of(reference: Reference) -> Path | None:
    if reference.dataset is None:
        return reference.labels.absolute().parent if reference.labels.is_dir() else None
    if not reference.dataset.is_dir():
        raise TrussegError(f"{reference.dataset}: No such folder.")
    return reference.dataset


def _pairing(predictions: Path, reference: Reference) -> Pairing:
    pairing = pair_files(predictions, reference.labels)
    if not pairing.predictions:
        raise TrussegError(f"{predictions}: Every case was excluded in review.")
    return pairing


def _scoring(pairing: Pairing, reference: Reference, patients: dict[str, str]) -> Work[Study]:
    comparisons = {}
    failures = {}
    scans = find_scans(reference.dataset)
    for number, (name, predicted) in enumerate(pairing.predictions.items()):
        yield Progress(f"Comparing {name}", number / len(pairing.predictions))
        truth = pairing.truths.get(name)
        if truth is None:
            failures[name] = f"{predicted}: No file in {reference.labels} has a matching name."
            continue
        try:
            comparisons[name] = compare_files(
                predicted,
                truth,
                reference.given,
                reference.label,
                reference.axis,
                reference.fill,
                scans.get(listed_key(name)),
            )
        except TrussegError as error:
            failures[name] = str(error)
    return Study(
        comparisons=comparisons,
        patients=patients,
        draw=partial(_draw, reference, pairing, {}),
        failures=failures,
        unpredicted=tuple(pairing.unpredicted),
        excluded=tuple(pairing.excluded),
    )


def _draw(reference: Reference, pairing: Pairing, others: dict[str, Path], name: str) -> Image:
    predictions = [pairing.predictions[name]]
    if name in others:
        predictions.append(others[name])
    truth = pairing.truths[name]
    scan = find_scans(reference.dataset).get(listed_key(name))
    return draw_files(predictions, truth, scan, reference.given, reference.label, reference.fill)
