"""Score `mrf` on the real frames, with each departure from the thesis put back in turn."""

from dataclasses import asdict

import numpy as np
from real_sets import SETS, read, row

import napari_trusseg as ts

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
    published = {name: v for group in asdict(ts.PUBLISHED).values() for name, v in group.items()}
    variants = {"As shipped": ts.Settings(), "As published": ts.PUBLISHED}
    for title, names in DEPARTURES.items():
        variants[title] = ts.Settings().changed({name: published[name] for name in names})

    row("", [f"{name} pose | result" for name in SETS[:2]])
    for title, settings in variants.items():
        runs = [ts.cross_validate(read(name), method="mrf", settings=settings) for name in SETS[:2]]
        means = [np.mean([(s.pose_dice, s.agreement.dice) for s in run], axis=0) for run in runs]
        row(title, np.ravel(means))
    row("Image-blind baseline", [[score.blind_dice for score in run] for run in runs])


if __name__ == "__main__":
    main()
