"""Score `learned`: its parts and changed scans, and the papers' methods beside it."""

from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product

import numpy as np
from real_sets import SETS, one_thread, read, row, score

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice
from napari_trusseg.models.training import training
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.progress import finish
from napari_trusseg.validation.cross_validation import FOLDS, split
from napari_trusseg.validation.pinning import pin_worst_misses

Scores = dict[str, list[float]]


def moved(case: ts.Case, change: Callable[[np.ndarray], np.ndarray]) -> ts.Case:
    """Apply one change to a scan and to its mask."""
    return ts.Case(ts.Scan(change(case.scan.pixels), case.scan.spacing), change(case.mask))


def regraded(case: ts.Case) -> ts.Case:
    """Store a scan in 16 bits, at another gain and black level."""
    pixels = case.scan.pixels / case.scan.pixels.max()
    return replace(case, scan=ts.Scan((300 + 2500 * pixels).astype(np.uint16), case.scan.spacing))


CHANGES: dict[str, Callable[[ts.Case], ts.Case]] = {
    "Flipped on every axis": lambda case: moved(case, np.flip),
    "Padded by 30 and 70 pixels": lambda case: moved(case, lambda array: np.pad(array, (30, 70))),
    "16 bits, at another gain": regraded,
}
SEGMENTING = {"No mirror image": {"mirror": False}, "Four starts": {"starts": 4}}
TRAINING = {"Random first filters": {"first_filters": "random"}}


def pinned(result: ts.Result, case: ts.Case) -> float:
    """Return the Dice after 3 pins, or 6 in a volume."""
    return dice(pin_worst_misses(result, case.mask, 3 * (case.mask.ndim - 1)).mask, case.mask)


def network_alone(case: ts.Case, model: ts.Model) -> float:
    """Return the Dice of the places that the network takes for gland."""
    step = next(step for step in ts.steps(case.scan, model) if step.name == "tissue map")
    places = step.frame.from_scan(grid_points(case.mask.shape))
    return dice(step.tissue.probability_at(places) > 0.5, case.mask)


def fold_scores(job: tuple[str, int]) -> Scores:
    """Train on the other folds, and score this one in every way."""
    training_cases, held_out = split(read(job[0]), FOLDS)[job[1]]
    model, scores = ts.train(training_cases), defaultdict(list)
    others = {t: model.with_settings(model.settings.changed(s)) for t, s in SEGMENTING.items()}
    for title, settings in TRAINING.items():
        others[title] = finish(
            training(training_cases, ts.Settings().changed(settings), only="learned")
        )
    for case in held_out:
        paper = list(model.methods_for(case.scan.kind))[-1]
        scores["`learned`"].append(score(case, model))
        for title, each in ("The papers'", model), ("The papers', built in", None):
            result = ts.segment(case.scan, each, paper, plane="transverse")
            scores[title].append(dice(result.mask, case.mask))
            scores[f"{title}, with pins"].append(pinned(result, case))
        pose = ts.segment(case.scan, model).initial.to_mask(case.mask.shape)
        scores["The network alone"].append(network_alone(case, model))
        scores["The pose alone"].append(dice(pose, case.mask))
        for title, other in others.items():
            scores[title].append(score(case, other))
        for title, change in CHANGES.items():
            scores[title].append(score(change(case), model))
    return scores


def main() -> None:
    """Print Markdown rows of mean Dice."""
    table: dict[str, Scores] = defaultdict(lambda: defaultdict(list))
    jobs = list(product(SETS, range(FOLDS)))
    with ProcessPoolExecutor(initializer=one_thread) as processes:
        for (name, _), scores in zip(jobs, processes.map(fold_scores, jobs), strict=True):
            for title, values in scores.items():
                table[title][name] += values
    row("", SETS)
    for title, by_set in table.items():
        row(title, by_set.values())


if __name__ == "__main__":
    main()
