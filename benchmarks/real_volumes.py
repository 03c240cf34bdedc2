"""Score `texture` on the real volumes in the folder that TRUSSEG_DATA names."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

import napari_trusseg as ts
from napari_trusseg.measure.cross_validation import split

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


def dice(case: ts.Case, model: ts.Model | None) -> float:
    """Segment a case, and score it."""
    return ts.compare(ts.segment(case.scan, model).mask, case.mask).dice


def main() -> None:
    """Print Markdown rows of mean Dice."""
    if not os.getenv("TRUSSEG_DATA"):
        sys.exit("Skipped: TRUSSEG_DATA does not name the folder of real scans.")
    folder = Path(os.environ["TRUSSEG_DATA"])
    cases, (brachy,) = (ts.read_cases(folder / name) for name in ("sidefire-3d", "brachy-3d"))

    scores = defaultdict(list)
    for taught, held_out in split(cases, 3):
        model = ts.train(taught)
        for title, change in CHANGES.items():
            scores[title] += [dice(changed(case, *change), model) for case in held_out]
        for title, settings in PARTS_LEFT_OUT.items():
            other = model.with_settings(model.settings.changed(settings))
            scores[title] += [dice(case, other) for case in held_out]
    for title, change in list(CHANGES.items())[1:4]:
        run = ts.cross_validate(changed(case, *change) for case in cases)
        scores[f"{title}, in training too"] = [score.agreement.dice for score in run]
    scores["brachy-3d, trained on all of sidefire-3d"] = [dice(brachy, ts.train(cases))]
    scores["Built-in model on sidefire-3d"] = [dice(case, None) for case in cases]
    scores["Built-in model on brachy-3d"] = [dice(brachy, None)]
    for title, values in scores.items():
        print(f"| {title} | {np.mean(values):.3f} |")


if __name__ == "__main__":
    main()
