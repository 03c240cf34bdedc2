"""Score `learned` on every real set, and check its verdicts and its intervals against the truth."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import product

import numpy as np
from real_sets import ALL_SETS, SETS, one_thread, read, row

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice
from napari_trusseg.measure.size import millilitres
from napari_trusseg.models.training import training
from napari_trusseg.progress import finish
from napari_trusseg.shapes.regions import box_of
from napari_trusseg.validation.cross_validation import FOLDS, split
from napari_trusseg.validation.pinning import pin_worst_misses

LOOSEST_BOX = 0.12  # share of the gland's size, by which each side of a box may lie outside it


@dataclass(frozen=True)
class Trial:
    """How one case went. The last three are None for a frame."""

    dice: float
    pinned: float
    boxed: float
    is_ok: bool
    volume_error: float | None = None
    is_within_interval: bool | None = None
    end_errors_mm: tuple[float, float] | None = None


def trial(case: ts.Case, model: ts.Model | None) -> Trial:
    """Segment a case by itself, with pins, and with a box."""
    result = ts.segment(case.scan, model)
    pinned = pin_worst_misses(result, case.mask, 3 * (case.mask.ndim - 1))
    low, high = np.array([[side.start, side.stop] for side in box_of(case.mask)[-2:]]).T
    slack = np.random.default_rng(low.sum()).uniform(0, LOOSEST_BOX, (2, 2)) * (high - low)
    boxed = ts.segment(case.scan, model, box=[low - slack[0], high + slack[1]])
    overlaps = [dice(each.mask, case.mask) for each in (result, pinned, boxed)]
    if case.mask.ndim == 2:
        return Trial(*overlaps, result.status == "ok")
    measures, true_ml = result.measures, millilitres(case.mask.sum(), case.scan.spacing)
    found, true = (np.flatnonzero(m.any(axis=(1, 2)))[[0, -1]] for m in (result.mask, case.mask))
    return Trial(
        *overlaps,
        result.status == "ok",
        measures.volume_ml / true_ml - 1,
        measures.volume_low_ml <= true_ml <= measures.volume_high_ml,
        tuple((found - true) * case.scan.spacing[0]),
    )


def fold_trials(job: tuple[str, int]) -> list[Trial]:
    """Train on the other folds, and try this one."""
    name, fold = job
    training_cases, held_out = split(read(name), FOLDS)[fold]
    model = finish(training(training_cases, only="learned"))
    return [trial(case, model) for case in held_out]


def print_dice(title: str, trials: dict[str, list[Trial]]) -> None:
    """Print the mean Dice of each set."""
    for suffix, field in ("", "dice"), (", with pins", "pinned"), (", with a box", "boxed"):
        cells = ([getattr(each, field) for each in trials.get(name, [])] or "" for name in ALL_SETS)
        row(title + suffix, cells)


def print_verdicts(title: str, trials: list[Trial]) -> None:
    """Print how well `ok` and the interval tell the truth."""
    ok = np.array([each.dice for each in trials if each.is_ok])
    good = [each.is_ok for each in trials if each.dice > 0.9]
    held = [each.is_within_interval for each in trials if each.volume_error is not None]
    counts = [f"{sum(flags)} of {len(flags)}" for flags in (ok >= 0.85, good, held)]
    row(title, [counts[0], ok.min(), *counts[1:]])


def main() -> None:
    """Print the three tables."""
    built_in = {name: [trial(case, None) for case in read(name)] for name in ALL_SETS}
    trained: dict[str, list[Trial]] = {name: [] for name in SETS}
    jobs = list(product(SETS, range(FOLDS)))
    with ProcessPoolExecutor(initializer=one_thread) as processes:
        for (name, _), trials in zip(jobs, processes.map(fold_trials, jobs), strict=True):
            trained[name] += trials
    ways = {"Built-in": built_in, "Trained": trained}

    row("Mean Dice", ALL_SETS)
    for title, trials in ways.items():
        print_dice(title, trials)
    row("Volumes of `sidefire-3d`", ["Mean absolute error", "Bias"])
    for title, trials in ways.items():
        errors = np.array([each.volume_error for each in trials["sidefire-3d"]])
        row(title, [f"{np.abs(errors).mean():.1%}", f"{errors.mean():+.1%}"])
    first, last = built_in["brachy-3d"][0].end_errors_mm
    print(f"The first and last slices of `brachy-3d` are off by {first:+.1f} and {last:+.1f} mm.")
    row("", ["`ok` at 0.85 or more", "Worst `ok`", "Over 0.90 and `ok`", "In the interval"])
    for title, trials in ways.items():
        print_verdicts(title, [each for own in trials.values() for each in own])
    true = [ts.from_mask(case.scan, case.mask) for name in ALL_SETS for case in read(name)]
    doubted = sum(result.status != "ok" for result in true)
    print(f"Of {len(true)} true outlines that are brought in, {doubted} are marked `review`.")


if __name__ == "__main__":
    main()
