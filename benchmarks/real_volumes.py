"""Score `texture` on the real volumes, changed in several ways and without each of its parts."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from real_sets import read, row, score

import napari_trusseg as ts
from napari_trusseg.validation.cross_validation import split

Change = Callable[[np.ndarray], np.ndarray]

CHANGES: dict[str, tuple[Change, int]] = {
    "As they are": (lambda array: array, 1),
    "25 blank slices at one end": (lambda array: np.pad(array, [(25, 0), (0, 0), (0, 0)]), 1),
    "Slices reversed": (lambda array: array[::-1], 1),
    "Every sixth slice": (lambda array: array[::6], 6),
    "Slices along the last axis, probe at the left": (lambda array: array.transpose(2, 1, 0), 1),
}
PARTS_LEFT_OUT = {
    "Without the boundary map": {"map_weight": 0},
    "Without T_Sum and T_Dist": {"sum_weight": 0, "distance_weight": 0},
    "Without the internal energy": {"internal_weight": 0},
}


def changed(case: ts.Case, change: Change, stride: int) -> ts.Case:
    """Apply a change, which keeps one slice in `stride`, to a scan and to its mask."""
    spacing = np.multiply(case.scan.spacing, [stride, 1, 1])
    return ts.Case(ts.Scan(change(case.scan.pixels), tuple(spacing)), change(case.mask), case.name)


def main() -> None:
    """Print Markdown rows of mean Dice."""
    cases, (brachy,) = read("sidefire-3d"), read("brachy-3d")
    papers = ts.Settings().changed({"training_steps": 0})

    scores = defaultdict(list)
    for training_cases, held_out in split(cases, 3):
        model = ts.train(training_cases, papers)
        for title, change in CHANGES.items():
            scores[title] += [score(changed(case, *change), model) for case in held_out]
        for title, settings in PARTS_LEFT_OUT.items():
            other = model.with_settings(model.settings.changed(settings))
            scores[title] += [score(case, other) for case in held_out]
    scores["`brachy-3d`, trained on `sidefire-3d`"] = [score(brachy, ts.train(cases, papers))]
    for title, values in scores.items():
        row(title, [values])


if __name__ == "__main__":
    main()
