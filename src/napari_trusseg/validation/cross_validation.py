"""Scoring the method on patients that it was not trained on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL.Image import Image
from scipy import ndimage

from napari_trusseg.data.cases import Case, by_patient
from napari_trusseg.data.geometry import Kind
from napari_trusseg.errors import TrussegError, naming, warn
from napari_trusseg.measure.agreement import Agreement, compare, compare_thirds, dice
from napari_trusseg.measure.size import millilitres
from napari_trusseg.methods.registry import method_named
from napari_trusseg.models.model import Model, built_in_model, check_method
from napari_trusseg.models.training import check_trainable, fewest_cases, methods_to_train, training
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.pipeline.segmentation import segment
from napari_trusseg.progress import Progress, Work, as_part, finish
from napari_trusseg.results.result import Result
from napari_trusseg.results.verdict import Status
from napari_trusseg.settings import Settings
from napari_trusseg.validation.comparison import Comparison
from napari_trusseg.validation.pictures import draw_masks
from napari_trusseg.validation.pinning import pin_worst_misses
from napari_trusseg.validation.study import Study

FOLDS = 3
SEEN_PATIENTS = (
    "Every fold starts from a model that may have been trained on its held-out patients, so this "
    "score may be too high. For a fair one, start from the built-in model."
)
_BLIND_SHAPES = {2: (256, 256), 3: (64, 128, 128)}  # the grid on which true masks are averaged
_TRAINING_SHARE = 0.85  # of a fold's work
_POOR_DICE = 0.8
_GOOD_DICE = 0.9


@dataclass(frozen=True, eq=False, kw_only=True)
class Score:
    """How one held-out case fared.

    Attributes
    ----------
    case : Case
    fold : int
        From 0.
    result : Result
    agreement : Agreement
        Of the result with the case's mask.
    thirds : dict of str to Agreement
        The same for each third of a volume's gland. A frame has none.
    pose_dice : float
        That of the initial outline.
    blind_dice : float
        That of the mean of the fold's training masks, which never looks at the image.
    pinned_dice : float or None
        That after the pins, if any were asked for.

    See Also
    --------
    cross_validate : Makes them.
    """

    case: Case
    fold: int
    result: Result
    agreement: Agreement
    thirds: dict[str, Agreement]
    pose_dice: float
    blind_dice: float
    pinned_dice: float | None


def cross_validate(
    cases: Iterable[Case],
    folds: int = FOLDS,
    method: str | None = None,
    settings: Settings | None = None,
    base: Model | None = None,
    pins: int = 0,
) -> list[Score]:
    """Score a method on each patient, after training it on the others.

    Parameters
    ----------
    cases : iterable of Case
        Frames or volumes. A `method` for one kind leaves out the other.
    folds : int, optional
        Patients are sorted by name, and patient i is in fold i mod `folds`.
    method : str, optional
        By default the most accurate that the settings train.
    settings : Settings, optional
    base : Model, optional
        A model that each fold adapts.
    pins : int, optional
        Score each result again, once so many pins have been put at its worst misses.

    Returns
    -------
    list of Score
        In the order of the cases.

    Raises
    ------
    TrussegError
        If there are too few patients for the folds.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> cases = [ts.simulate(seed, (192, 256)) for seed in range(4)]
    >>> [score.fold for score in ts.cross_validate(cases, folds=2, method="mrf")]
    [0, 1, 0, 1]
    """
    if may_have_seen_patients(base):
        warn(SEEN_PATIENTS)
    return finish(cross_validation(list(cases), folds, method, settings, base, pins))


def cross_validation(
    cases: Sequence[Case],
    folds: int,
    method: str | None,
    settings: Settings | None,
    base: Model | None = None,
    pins: int = 0,
) -> Work[list[Score]]:
    """Do the work of `cross_validate`, reporting progress."""
    cases = _cases_for(method, cases)
    splits = split(cases, folds, fewest_cases(base))
    settings = settings or (base.settings if base else Settings())
    method = methods_to_train(cases[0].scan.kind, settings, base, only=method)[0].name

    scores = {}
    for fold, (training_cases, held_out) in enumerate(splits):
        title = f"Fold {fold + 1}: "
        trained_at = (fold + _TRAINING_SHARE) / folds
        work = training(training_cases, settings, base, only=method)
        model = yield from as_part(work, title, fold / folds, trained_at)
        mean_mask = _mean_mask(training_cases)
        for case in held_out:
            yield Progress(f"{title}Segmenting {case.name}", trained_at)
            result = segment(case.scan, model, method)
            scores[case] = _score(case, fold, result, mean_mask, pins)
    return [scores[case] for case in cases]


def may_have_seen_patients(base: Model | None) -> bool:
    """Tell whether folds that adapt `base` may leak. A model does not record whom it has seen."""
    return base is not None and base.weights_hash != built_in_model().weights_hash


def describe_reviews(scores: Sequence[Score]) -> str:
    """Say how many of the poor results, and of the good ones, are marked for review."""
    poor = [score.result.status for score in scores if score.agreement.dice < _POOR_DICE]
    good = [score.result.status for score in scores if score.agreement.dice > _GOOD_DICE]
    return (
        f"Marked for review: {poor.count(Status.REVIEW)} of {len(poor)} under {_POOR_DICE:.2f} "
        f"Dice, and {good.count(Status.REVIEW)} of {len(good)} over {_GOOD_DICE:.2f}."
    )


def as_study(scores: Sequence[Score], base: Model | None) -> Study:
    """Gather the scores of cases with different names, for statistics and a report."""
    by_name = {score.case.name: score for score in scores}

    def draw(name: str) -> Image:
        score = by_name[name]
        return draw_masks(score.case.scan, score.case.whole_mask, score.result.mask)

    folds = len({score.fold for score in scores})
    notes = [f"Each was held out in one of {folds} folds, of the method {scores[0].result.method}."]
    if may_have_seen_patients(base):
        notes.append(SEEN_PATIENTS)
    return Study(
        comparisons={name: _as_comparison(score) for name, score in by_name.items()},
        patients={name: score.case.patient for name, score in by_name.items()},
        draw=draw,
        notes=tuple(notes),
    )


def split(
    cases: Sequence[Case], folds: int, fewest: int = 2
) -> list[tuple[list[Case], list[Case]]]:
    """Return the cases to train on and the cases to hold out, for each fold."""
    patients = list(by_patient(cases).values())
    if folds < 2:
        raise TrussegError("Cross-validation needs at least 2 folds.")
    if len(patients) < folds:
        raise TrussegError(
            f"Too few cases: {folds} folds need {folds} patients, and there are {len(patients)}."
        )
    splits = []
    for fold in range(folds):
        held_out = [case for own in patients[fold::folds] for case in own]
        training_cases = [case for case in cases if case not in held_out]
        if len(training_cases) < fewest:
            raise TrussegError(f"Too few cases: each fold needs {fewest} others to train on.")
        splits.append((training_cases, held_out))
    return splits


def _cases_for(method: str | None, cases: Sequence[Case]) -> Sequence[Case]:
    """Keep the cases that a method takes, which must all be of one kind."""
    if method:
        kinds = method_named(method).kinds
        cases = [case for case in cases if case.scan.kind in kinds] or cases
    if len({case.mask.ndim for case in cases}) > 1:
        raise TrussegError(
            "Frames and volumes are scored apart. Give one kind, or the method mrf or texture."
        )
    for case in cases:
        check_trainable(case)
        with naming(case.name):
            check_method(method, case.scan)
    return cases


def _score(case: Case, fold: int, result: Result, mean_mask: Array, pins: int) -> Score:
    truth = case.whole_mask
    spacing = case.scan.spacing
    thirds = {}
    if case.scan.kind is Kind.VOLUME and result.view:
        thirds = compare_thirds(result.mask, truth, spacing, result.view.probe.slice_axis)
    return Score(
        case=case,
        fold=fold,
        result=result,
        agreement=compare(result.mask, truth, spacing),
        thirds=thirds,
        pose_dice=dice(result.initial.to_mask(truth.shape), truth),
        blind_dice=dice(_stretched(mean_mask, truth.shape) > 0.5, truth),
        pinned_dice=dice(pin_worst_misses(result, truth, pins).mask, truth) if pins else None,
    )


def _as_comparison(score: Score) -> Comparison:
    scan = score.case.scan
    spacing = scan.spacing if scan.kind is Kind.VOLUME else None
    return Comparison(
        whole=score.agreement,
        thirds=score.thirds,
        volume_ml=millilitres(int(score.result.mask.sum()), spacing),
        true_volume_ml=millilitres(int(score.case.whole_mask.sum()), spacing),
        doubts=tuple(scan.doubts),
    )


def _mean_mask(cases: Sequence[Case]) -> Array:
    shape = _BLIND_SHAPES[cases[0].mask.ndim]
    return np.mean([_stretched(case.whole_mask, shape) for case in cases], axis=0)


def _stretched(mask: Mask | Array, shape: tuple[int, ...]) -> Array:
    factors = np.divide(shape, mask.shape)
    return ndimage.zoom(mask.astype(np.float32), factors, order=1, mode="nearest", grid_mode=True)
