"""Score `learned` on the real scans: its parts, pins, changed scans, reviews and the built-in."""

from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product

import numpy as np
from real_sets import SETS, one_thread, read, row, score
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice
from napari_trusseg.models.training import training
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.phantom.screen import lettering
from napari_trusseg.progress import finish
from napari_trusseg.validation.cross_validation import FOLDS, split
from napari_trusseg.validation.pinning import pin_worst_misses

Scores = dict[str, list[float]]
SCREEN = (768, 1024)


def moved(case: ts.Case, change: Callable[[np.ndarray], np.ndarray]) -> ts.Case:
    """Apply one change to a scan and to its mask."""
    return ts.Case(ts.Scan(change(case.scan.pixels), case.scan.spacing), change(case.mask))


def regraded(case: ts.Case) -> ts.Case:
    """Store a scan in 16 bits, at another gain and black level."""
    pixels = case.scan.pixels / case.scan.pixels.max()
    return replace(case, scan=ts.Scan((300 + 2500 * pixels).astype(np.uint16), case.scan.spacing))


def screenshot(case: ts.Case) -> ts.Case:
    """Enlarge each image into a screen with text, ticks and a grey bar."""
    lead, zoom = case.mask.ndim - 2, 0.85 * np.divide(SCREEN, case.mask.shape[-2:]).min()

    def enlarged(array: np.ndarray) -> np.ndarray:
        large = ndimage.zoom(array.astype(np.float32), [1] * lead + [zoom] * 2, order=1)
        spare = np.subtract(SCREEN, large.shape[-2:])
        return np.pad(large, [(0, 0)] * lead + [(n // 2, n - n // 2) for n in spare])

    spacing = case.scan.spacing and tuple(np.divide(case.scan.spacing, [1] * lead + [zoom] * 2))
    text = lettering(SCREEN, spacing[-1] if spacing else 0.1)
    pixels = np.maximum(enlarged(case.scan.pixels).astype(np.uint8), text)
    return ts.Case(ts.Scan(pixels, spacing), enlarged(case.mask) > 0.5)


CHANGES: dict[str, Callable[[ts.Case], ts.Case]] = {
    "Flipped on every axis": lambda case: moved(case, np.flip),
    "Padded by 30 and 70 pixels": lambda case: moved(case, lambda array: np.pad(array, (30, 70))),
    "16 bits, at another gain": regraded,
    "In a 1024 x 768 screenshot": screenshot,
}
SEGMENTING = {"No mirror image": {"mirror": False}, "One start": {"starts": 1}}
TRAINING = {
    "No augmentation": {"augmentation": 0},
    "Random first filters": {"first_filters": "random"},
}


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
        for (source, each), method in product(
            {"trained": model, "built-in": ts.built_in_model()}.items(),
            model.methods_for(case.scan.kind),
        ):
            result = ts.segment(case.scan, each, method)
            title = f"{source}, {'`learned`' if method == 'learned' else 'the papers'}"
            scores[title].append(dice(result.mask, case.mask))
            scores[f"{title}, with pins"].append(pinned(result, case))
            scores[f"review {title}"].append(result.status == "review")
        pose = ts.segment(case.scan, model).initial.to_mask(case.mask.shape)
        scores["The network alone"].append(network_alone(case, model))
        scores["The pose alone"].append(dice(pose, case.mask))
        for title, other in others.items():
            scores[title].append(score(case, other))
        for title, change in CHANGES.items():
            scores[title].append(score(change(case), model))
    return scores


def main() -> None:
    """Print Markdown rows of mean Dice, and then the counts of reviews."""
    table: dict[str, Scores] = defaultdict(lambda: defaultdict(list))
    jobs = list(product(SETS, range(FOLDS)))
    with ProcessPoolExecutor(initializer=one_thread) as processes:
        for (name, _), scores in zip(jobs, processes.map(fold_scores, jobs), strict=True):
            for title, values in scores.items():
                table[title][name] += values
    row("", SETS)
    for title, by_set in table.items():
        if not title.startswith("review"):
            row(title, by_set.values())

    row("Marked for review", ["Under 0.80", "Over 0.90"])
    for title in [title for title in table if f"review {title}" in table]:
        overlaps, marked = (
            np.concatenate(list(table[key].values())) for key in (title, f"review {title}")
        )
        groups = marked[overlaps < 0.8], marked[overlaps > 0.9]
        row(title, [f"{int(group.sum())} of {len(group)}" for group in groups])

    (brachy,) = read("brachy-3d")
    row("`brachy-3d`", ["Automatic", "With pins"])
    for title, model in ("built-in", None), ("trained on `sidefire-3d`", ts.train(read(SETS[2]))):
        result = ts.segment(brachy.scan, model)
        row(title, [dice(result.mask, brachy.mask), pinned(result, brachy)])


if __name__ == "__main__":
    main()
