"""Score the built-in model after adapting it to one outline of each of a few patients."""

from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
from real_sets import SETS, one_thread, read, row, score

import napari_trusseg as ts
from napari_trusseg.data.cases import by_patient
from napari_trusseg.validation.cross_validation import FOLDS, split

PATIENTS = (1, 2, 5)


def fold_scores(job: tuple[str, int, int]) -> list[float]:
    """Adapt to a fold's first patients, and score those that it holds out."""
    name, count, fold = job
    training_cases, held_out = split(read(name), FOLDS)[fold]
    outlines = [own[len(own) // 2] for own in by_patient(training_cases).values()][:count]
    model = ts.train(outlines, base=ts.built_in_model())
    return [score(case, model) for case in held_out]


def main() -> None:
    """Print the table."""
    row("Patients", ["0", *map(str, PATIENTS)])
    with ProcessPoolExecutor(initializer=one_thread) as processes:
        for name in SETS:
            folds = processes.map(fold_scores, product([name], PATIENTS, range(FOLDS)))
            scores = [np.concatenate([next(folds) for _ in range(FOLDS)]) for _ in PATIENTS]
            row(f"`{name}`", [[score(case) for case in read(name)], *scores])


if __name__ == "__main__":
    main()
