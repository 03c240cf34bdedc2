"""Scoring the method on patients that it was not trained on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from napari_trusseg.arrays import Array
from napari_trusseg.cases import Case, by_patient
from napari_trusseg.errors import TrussegError
from napari_trusseg.measure.agreement import Agreement, compare, dice
from napari_trusseg.model import check_method
from napari_trusseg.pipeline import segment
from napari_trusseg.progress import Progress, Work, as_part, finish
from napari_trusseg.result import Result
from napari_trusseg.sampling import grid_points, sample
from napari_trusseg.settings import Settings
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.training import FEWEST_CASES, training

FOLDS = 3
_BLIND_SHAPE = (256, 256)


@dataclass(frozen=True, eq=False)
class Score:
    """How one held-out case fared, beside the Dice of its pose alone and of a blind guess."""

    case: Case
    fold: int
    result: Result
    agreement: Agreement
    pose_dice: float
    blind_dice: float


def cross_validate(
    cases: Iterable[Case],
    folds: int = FOLDS,
    method: str | None = None,
    settings: Settings | None = None,
) -> list[Score]:
    """Score every case. Patients are sorted by name, and patient i is in fold i mod `folds`."""
    return finish(cross_validation(list(cases), folds, method, settings or Settings()))


def cross_validation(
    cases: Sequence[Case], folds: int, method: str | None, settings: Settings
) -> Work[list[Score]]:
    """Do the work of `cross_validate`, reporting progress."""
    check_method(method)
    scores = []
    for fold, (taught, held_out) in enumerate(split(cases, folds)):
        title, middle = f"Fold {fold + 1}", (fold + 0.7) / folds
        model = yield from as_part(training(taught, settings), title, fold / folds, middle)
        mean_mask = np.mean([_stretched(case.mask, _BLIND_SHAPE) for case in taught], axis=0)
        for case in held_out:
            yield Progress(f"{title}: Segmenting {case.name}", middle)
            result, truth = segment(case.scan, model, method), case.mask
            posed = (
                Contour(result.history[0]).to_mask(truth.shape) if result.history else result.mask
            )
            blind = _stretched(mean_mask, truth.shape) > 0.5
            agreement = compare(result.mask, truth, case.scan.spacing)
            scores.append(
                Score(case, fold, result, agreement, dice(posed, truth), dice(blind, truth))
            )
    order = {case: number for number, case in enumerate(cases)}
    return sorted(scores, key=lambda score: order[score.case])


def split(cases: Sequence[Case], folds: int) -> list[tuple[list[Case], list[Case]]]:
    """Return the cases to train on and the cases to hold out, for each fold."""
    patients = list(by_patient(cases).values())
    if folds < 2:
        raise TrussegError("Cross-validation needs at least 2 folds.")
    if len(patients) < folds:
        raise TrussegError(
            f"Too few cases: {folds} folds need {folds} patients, and there are {len(patients)}."
        )
    held_out = [[case for own in patients[fold::folds] for case in own] for fold in range(folds)]
    if len(cases) - max(map(len, held_out)) < FEWEST_CASES:
        raise TrussegError(f"Too few cases: each fold needs {FEWEST_CASES} others to train on.")
    return [([case for case in cases if case not in held], held) for held in held_out]


def _stretched(mask: Array, shape: tuple[int, ...]) -> Array:
    return sample(mask, (grid_points(shape) + 0.5) * np.divide(mask.shape, shape) - 0.5)
