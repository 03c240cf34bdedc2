"""Scoring the method on patients that it was not trained on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from napari_trusseg.data.cases import Case, by_patient
from napari_trusseg.data.geometry import Kind
from napari_trusseg.errors import TrussegError, naming, warn
from napari_trusseg.measure.agreement import Agreement, compare, compare_thirds, dice
from napari_trusseg.models.model import METHODS, Model, built_in_model, check_method
from napari_trusseg.models.training import fewest_cases, training
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.pipeline.segmentation import segment
from napari_trusseg.progress import Progress, Work, as_part, finish
from napari_trusseg.results.result import Result
from napari_trusseg.settings import Settings
from napari_trusseg.validation.pinning import pin_worst_misses

FOLDS = 3
SEEN_PATIENTS = (
    "Every fold starts from a model that may have been trained on its held-out patients, so this "
    "score may be too high. For a fair one, start from the built-in model."
)
_BLIND_SHAPES = {2: (256, 256), 3: (64, 128, 128)}


@dataclass(frozen=True, eq=False)
class Score:
    """How one held-out case fared, beside the Dice of its pose alone and of a blind guess.

    A frame has no `thirds`, and `pinned_dice` is None unless pins were asked for.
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
    """Score every case. Patients are sorted by name, and patient i is in fold i mod `folds`.

    With a `base`, each fold adapts it. With `pins`, each result is also scored once so many pins
    have been put at its worst misses.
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
    check_method(method)
    cases = [case for case in cases if method is None or case.scan.kind in METHODS[method]] or cases
    if len({case.mask.ndim for case in cases}) > 1:
        raise TrussegError(
            "Frames and volumes are scored apart. Give one kind, or the method mrf or texture."
        )
    for case in cases:
        with naming(case.name):
            check_method(method, case.scan)
    only = method or ("learned" if not settings or settings.network.training_steps else None)
    scores = []
    for fold, (taught, held_out) in enumerate(split(cases, folds, fewest_cases(base))):
        title, middle = f"Fold {fold + 1}: ", (fold + 0.85) / folds
        work = training(taught, settings, base, only)
        model = yield from as_part(work, title, fold / folds, middle)
        common = _BLIND_SHAPES[taught[0].mask.ndim]
        mean_mask = np.mean([_stretched(case.whole_mask, common) for case in taught], axis=0)
        for case in held_out:
            yield Progress(f"{title}Segmenting {case.name}", middle)
            result = segment(case.scan, model, method)
            scores.append(_score(case, fold, result, mean_mask, pins))
    order = {case: number for number, case in enumerate(cases)}
    return sorted(scores, key=lambda score: order[score.case])


def may_have_seen_patients(base: Model | None) -> bool:
    """Tell whether folds that adapt `base` may leak. A model does not record whom it has seen."""
    return base is not None and replace(base, card=built_in_model().card).fingerprint != (
        built_in_model().fingerprint
    )


def describe_reviews(scores: Sequence[Score]) -> str:
    """Say how many of the poor results, and of the good ones, are marked for review."""
    poor = [score.result.status for score in scores if score.agreement.dice < 0.8]
    good = [score.result.status for score in scores if score.agreement.dice > 0.9]
    return (
        f"Marked for review: {poor.count('review')} of {len(poor)} under 0.80 Dice, "
        f"and {good.count('review')} of {len(good)} over 0.90."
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
    held_out = [[case for own in patients[fold::folds] for case in own] for fold in range(folds)]
    if len(cases) - max(map(len, held_out)) < fewest:
        raise TrussegError(f"Too few cases: each fold needs {fewest} others to train on.")
    return [([case for case in cases if case not in held], held) for held in held_out]


def _score(case: Case, fold: int, result: Result, mean_mask: Array, pins: int) -> Score:
    truth, spacing, thirds = case.whole_mask, case.scan.spacing, {}
    if case.scan.kind is Kind.VOLUME and result.view:
        thirds = compare_thirds(result.mask, truth, spacing, result.view.probe.slice_axis)
    pose, blind = result.initial.to_mask(truth.shape), _stretched(mean_mask, truth.shape) > 0.5
    agreement = compare(result.mask, truth, spacing)
    pinned = dice(pin_worst_misses(result, truth, pins).mask, truth) if pins else None
    return Score(
        case, fold, result, agreement, thirds, dice(pose, truth), dice(blind, truth), pinned
    )


def _stretched(mask: Array, shape: tuple[int, ...]) -> Array:
    factors = np.divide(shape, mask.shape)
    return ndimage.zoom(mask.astype(np.float32), factors, order=1, mode="nearest", grid_mode=True)
