"""Plot Dice against the number of the user's patients, adapted and from nothing."""

from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from real_sets import SETS, one_thread, read, row, score

import napari_trusseg as ts
from napari_trusseg import colours
from napari_trusseg.data.cases import by_patient
from napari_trusseg.models.training import training
from napari_trusseg.progress import finish
from napari_trusseg.validation.cross_validation import FOLDS, split

PATIENTS = (1, 2, 3, 5, None)
WAYS = {"adapted": colours.OTHER, "from nothing": colours.PROBE}
PLOT = Path(__file__).parents[1] / "docs" / "pictures" / "adapting.svg"


def fold_scores(job: tuple[str, str, int | None, int]) -> list[float]:
    """Train on one outline of each of a fold's first patients, or on all, and score the rest."""
    name, way, count, fold = job
    training_cases, held_out = split(read(name), FOLDS)[fold]
    if count:
        training_cases = [own[len(own) // 2] for own in by_patient(training_cases).values()][:count]
    if way == "adapted":
        model = ts.train(training_cases, base=ts.built_in_model())
    else:  # a single case is listed twice, as training with no base takes two
        settings = ts.Settings().changed({"first_filters": "random"})
        model = finish(training(training_cases * (1 + (count == 1)), settings, only="learned"))
    return [score(case, model) for case in held_out]


def main() -> None:
    """Print the table, and draw it."""
    labels = ["0", *(str(count or "all") for count in PATIENTS)]
    figure = Figure(figsize=(9, 3), layout="constrained")
    row("Patients", labels)
    with ProcessPoolExecutor(initializer=one_thread) as processes:
        for name, axes in zip(SETS, figure.subplots(1, len(SETS), sharey=True), strict=True):
            for way, colour in WAYS.items():
                folds = processes.map(fold_scores, product([name], [way], PATIENTS, range(FOLDS)))
                means = [
                    np.concatenate([next(folds) for _ in range(FOLDS)]).mean() for _ in PATIENTS
                ]
                untaught = np.mean([score(c) for c in read(name)]) if way == "adapted" else np.nan
                row(f"`{name}`, {way}", ["" if np.isnan(m) else m for m in (untaught, *means)])
                axes.plot(labels, [untaught, *means], "o-", color=colour, label=way)
            axes.set(title=name, xlabel="the user's patients")
            axes.grid(alpha=0.3)
    figure.axes[0].set(ylabel="mean Dice")
    figure.axes[0].legend()
    figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
