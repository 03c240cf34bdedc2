"""Score the method on the real frames in the folder that TRUSSEG_DATA names."""

import os
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

import napari_trusseg as ts

SPACINGS = {"sidefire-2d": 0.8, "endfire-2d": None}

DEPARTURES = {
    "Two patterns, upper and lower": ["sectors"],
    "One atom": ["atoms", "sparsity"],
    "No whitening": ["whiten"],
    "Thresholded boundary map": ["boundary_map"],
    "Unnormalised product": ["normalise"],
    "The best pose alone": ["estimate"],
    "No prior on the pose": ["prior_weight"],
    "No tilt": ["tilt_degrees"],
    "Grey values labelled": ["tissue"],
    "MRF labels alone in the windows": ["pattern_weight"],
    "20 landmarks": ["landmarks"],
    "Affine refit": ["refit"],
}


def main() -> None:
    """Print Markdown rows of mean Dice: the pose, then the result, for each set."""
    if not os.getenv("TRUSSEG_DATA"):
        sys.exit("Skipped: TRUSSEG_DATA does not name the folder of real scans.")
    folder = Path(os.environ["TRUSSEG_DATA"])
    sets = [ts.read_cases(folder / name, spacing) for name, spacing in SPACINGS.items()]
    published = {name: v for group in asdict(ts.PUBLISHED).values() for name, v in group.items()}
    variants = {"As shipped": ts.Settings(), "As published": ts.PUBLISHED}
    for title, names in DEPARTURES.items():
        variants[title] = ts.Settings().changed({name: published[name] for name in names})

    print("| |", " | ".join(f"{name} pose | result" for name in SPACINGS), "|")
    for title, settings in variants.items():
        runs = [ts.cross_validate(cases, settings=settings) for cases in sets]
        means = [np.mean([(s.pose_dice, s.agreement.dice) for s in run], axis=0) for run in runs]
        _row(title, np.ravel(means))
        if title == "As shipped":
            shipped = runs
    _row("Image-blind baseline", [np.mean([s.blind_dice for s in run]) for run in shipped])
    built_in = [[ts.compare(ts.segment(c.scan).mask, c.mask).dice for c in cases] for cases in sets]
    _row("Built-in model", [np.mean(scores) for scores in built_in])

    scores = [score for run in shipped for score in run]
    for title, low, high in (("under 0.80", 0, 0.8), ("over 0.90", 0.9, 1)):
        flags = [s.result.status == "review" for s in scores if low <= s.agreement.dice <= high]
        print(f"Marked for review: {sum(flags)} of the {len(flags)} results {title}")


def _row(title: str, values: np.ndarray | list[float]) -> None:
    print(f"| {title} |", " | ".join(f"{value:.3f}" for value in values), "|", flush=True)


if __name__ == "__main__":
    main()
