"""The real scans in the folder that TRUSSEG_DATA names, and the tables that benchmarks print."""

import os
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numba
import numpy as np
from threadpoolctl import threadpool_limits

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice

SETS = ("sidefire-2d", "endfire-2d", "sidefire-3d")
"""Those with enough patients to train on."""

FRAME_SETS = ("sidefire-2d", "endfire-2d", "micro-2d", "sagittal-2d")
ALL_SETS = (*SETS, "brachy-3d", "micro-2d", "sagittal-2d")
SPACINGS = {"sidefire-2d": 0.8, "sagittal-2d": 0.4}


def folder() -> Path:
    """Return the folder of the sets, or end the run if the scans are not there."""
    if not os.getenv("TRUSSEG_DATA"):
        sys.exit("Skipped: TRUSSEG_DATA does not name the folder of real scans.")
    return Path(os.environ["TRUSSEG_DATA"])


@cache
def read(name: str) -> list[ts.Case]:
    """Read a set."""
    return ts.read_cases(folder() / name, spacing=SPACINGS.get(name))


def score(case: ts.Case, model: ts.Model | None = None, method: str | None = None) -> float:
    """Segment a case, and return its Dice."""
    return dice(ts.segment(case.scan, model, method).mask, case.mask)


def one_thread() -> None:
    """Keep this process to one core."""
    numba.config.NUMBA_NUM_THREADS = 1
    threadpool_limits(1)


def row(title: str, cells: Iterable[object]) -> None:
    """Print a Markdown row. A cell that is not text is a Dice, or several to average."""
    texts = (cell if isinstance(cell, str) else f"{np.mean(cell):.3f}" for cell in cells)
    print(f"| {title} |", " | ".join(texts), "|", flush=True)
