"""How long a study of 2,000 small frames takes, from the files to the report.

Usage: python benchmarks/evaluating.py

It exits with 1 if that is over 30 s.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from skimage.draw import ellipse

import napari_trusseg as ts

PATIENTS = 400
FRAMES_EACH = 5
SHAPE = (128, 128)
LIMIT_S = 30


def write_masks(folder: Path, seed: int) -> Path:
    """Write an ellipse of about a gland's size for each frame."""
    rng = np.random.default_rng(seed)
    folder.mkdir()
    for patient, frame in np.ndindex(PATIENTS, FRAMES_EACH):
        mask = np.zeros(SHAPE, np.uint8)
        mask[ellipse(*rng.normal((64, 64, 28, 36), 2), shape=SHAPE)] = 255
        Image.fromarray(mask).save(folder / f"p{patient:03}_{frame}.png")
    return folder


def main() -> None:
    """Time the scoring, the statistics and the report."""
    with TemporaryDirectory() as scratch:
        predictions = write_masks(Path(scratch, "predictions"), seed=0)
        labels = write_masks(Path(scratch, "labels"), seed=1)

        start = time.perf_counter()
        study = ts.evaluate(predictions, labels, spacing=0.5)
        print(f"{time.perf_counter() - start:5.1f} s: scored {len(study.rows)} frames")
        metrics = len(study.statistics)
        print(f"{time.perf_counter() - start:5.1f} s: bootstrapped {metrics} metrics")
        study.write_report(Path(scratch, "report"))
        seconds = time.perf_counter() - start
        print(f"{seconds:5.1f} s: wrote the report")
    if seconds > LIMIT_S:
        sys.exit(f"That is over {LIMIT_S} s.")


if __name__ == "__main__":
    main()
