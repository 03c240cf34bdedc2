"""How well two masks agree (Vafaie, 4.3), in any number of dimensions."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from napari_trusseg.arrays import Array, Mask
from napari_trusseg.errors import TrussegError
from napari_trusseg.scan import shape_text


@dataclass(frozen=True)
class Agreement:
    """Overlaps from 0 to 1, and distances in `unit`, which are None if nothing was predicted.

    The first three distances run from each point of the predicted boundary to the true one,
    and the signed one is positive outside the truth. The last two take both directions.
    """

    dice: float
    jaccard: float
    sensitivity: float
    accuracy: float
    unit: Literal["mm", "px"]
    mean_signed_distance: float | None = None
    mean_absolute_distance: float | None = None
    maximum_distance: float | None = None
    hausdorff: float | None = None
    hd95: float | None = None


def dice(predicted: Mask, truth: Mask) -> float:
    """Return twice the overlap over the summed sizes (Eq. 4.5)."""
    both = np.count_nonzero(predicted & truth)
    return float(2 * both / (np.count_nonzero(predicted) + np.count_nonzero(truth)))


def compare(predicted: Array, truth: Array, spacing: tuple[float, ...] | None = None) -> Agreement:
    """Compare two masks of one shape, whose pixels measure `spacing` mm in array order."""
    predicted, truth = np.asarray(predicted) != 0, np.asarray(truth) != 0
    if predicted.shape != truth.shape:
        raise TrussegError(
            f"The prediction is {shape_text(predicted.shape)} but the true mask is "
            f"{shape_text(truth.shape)}."
        )
    if not truth.any():
        raise TrussegError("The true mask is empty, so there is nothing to agree with.")
    overlaps = (
        dice(predicted, truth),
        float((predicted & truth).sum() / (predicted | truth).sum()),  # Eq. 4.8 omits a TP
        float(predicted[truth].mean()),
        float((predicted == truth).mean()),
    )
    unit: Literal["mm", "px"] = "px" if spacing is None else "mm"
    if not predicted.any():
        return Agreement(*overlaps, unit)

    size = np.asarray(1.0 if spacing is None else spacing)
    ours, theirs = _boundary(predicted), _boundary(truth)
    there = KDTree(theirs * size).query(ours * size)[0]
    back = KDTree(ours * size).query(theirs * size)[0]
    inside = np.pad(truth, 1)[tuple(np.floor(ours).astype(int).T)]
    return Agreement(
        *overlaps,
        unit,
        mean_signed_distance=float(np.where(inside, -there, there).mean()),
        mean_absolute_distance=float(there.mean()),
        maximum_distance=float(there.max()),
        hausdorff=float(max(there.max(), back.max())),
        hd95=float(max(np.percentile(there, 95), np.percentile(back, 95))),
    )


def _boundary(mask: Mask) -> Array:
    """Return the midpoints of the faces between inside and outside, in the mask padded by 1."""
    padded = np.pad(mask, 1)
    halves = enumerate(np.eye(mask.ndim) / 2)
    return np.vstack([np.argwhere(np.diff(padded, axis=axis)) + half for axis, half in halves])
