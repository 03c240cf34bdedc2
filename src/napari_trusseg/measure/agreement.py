"""How well two masks agree (Vafaie, 4.3), in any number of dimensions."""

from dataclasses import asdict, dataclass, replace
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from napari_trusseg.data.geometry import shape_text
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Mask


@dataclass(frozen=True)
class Agreement:
    """Overlaps from 0 to 1, and distances in `unit`, which are None if nothing was predicted.

    The signed, absolute and maximum distances run from each point of the predicted boundary to
    the true one, and are positive outside the truth. The others take both directions.
    """

    dice: float
    jaccard: float
    sensitivity: float
    accuracy: float
    overlap_error: float
    volume_error: float
    unit: Literal["mm", "px"]
    mean_signed_distance: float | None = None
    mean_absolute_distance: float | None = None
    maximum_distance: float | None = None
    mean_surface_distance: float | None = None
    hausdorff: float | None = None
    hd95: float | None = None


THIRDS = ("first", "middle", "last")


def dice(predicted: Mask, truth: Mask) -> float:
    """Return twice the overlap over the summed sizes (Eq. 4.5)."""
    both = np.count_nonzero(predicted & truth)
    return float(2 * both / (np.count_nonzero(predicted) + np.count_nonzero(truth)))


def compare(predicted: Array, truth: Array, spacing: tuple[float, ...] | None = None) -> Agreement:
    """Compare two masks of one shape, whose pixels measure `spacing` mm in array order."""
    return _compare(predicted, truth, spacing, axis=0, parts=1)[0]


def compare_thirds(
    predicted: Array, truth: Array, spacing: tuple[float, ...] | None = None, axis: int = 0
) -> dict[str, Agreement]:
    """Compare each third of the true gland along the probe's `axis`, in the order of the slices.

    The outer thirds take in whatever is predicted beyond the gland's ends. A gland on fewer than
    three slices has no thirds.
    """
    return dict(zip(THIRDS, _compare(predicted, truth, spacing, axis, parts=3), strict=False))


def as_columns(whole: Agreement, thirds: dict[str, Agreement]) -> dict[str, object]:
    """Return the cells of a table's row."""
    of_thirds = ("dice", "mean_surface_distance", "overlap_error", "volume_error")
    cells = {
        f"{part}_third_{key}": getattr(thirds[part], key) for part in thirds for key in of_thirds
    }
    return asdict(whole) | cells


def _compare(
    predicted: Array, truth: Array, spacing: tuple[float, ...] | None, axis: int, parts: int
) -> list[Agreement]:
    predicted, truth = np.asarray(predicted) != 0, np.asarray(truth) != 0
    if predicted.shape != truth.shape:
        raise TrussegError(
            f"The prediction is {shape_text(predicted.shape)} but the true mask is "
            f"{shape_text(truth.shape)}."
        )
    filled = np.flatnonzero(np.moveaxis(truth, axis, 0).reshape(truth.shape[axis], -1).any(axis=1))
    if len(filled) == 0:
        raise TrussegError("The true mask is empty, so there is nothing to agree with.")
    if len(filled) < parts:
        return []

    if spacing is not None and np.size(spacing) not in (1, truth.ndim):
        raise TrussegError(
            f"The spacing has {np.size(spacing)} values, but the masks have {truth.ndim} axes. "
            "Compare the frames of a cine loop one at a time."
        )
    size = np.asarray(1.0 if spacing is None else spacing)
    ours, theirs = _boundary(predicted), _boundary(truth)
    there = KDTree(theirs * size).query(ours * size)[0]
    back = KDTree(ours * size).query(theirs * size)[0]
    signed = np.where(np.pad(truth, 1)[tuple(np.floor(ours).astype(int).T)], -there, there)

    cuts = [part[0] for part in np.array_split(filled, parts)[1:]]
    slabs = zip(np.split(predicted, cuts, axis), np.split(truth, cuts, axis), strict=True)
    our_part, their_part = (np.digitize(points[:, axis] - 0.75, cuts) for points in (ours, theirs))
    return [
        _agreement(
            *slab, signed[our_part == n], back[their_part == n], "px" if spacing is None else "mm"
        )
        for n, slab in enumerate(slabs)
    ]


def _agreement(
    predicted: Mask, truth: Mask, signed: Array, back: Array, unit: Literal["mm", "px"]
) -> Agreement:
    jaccard = float((predicted & truth).sum() / (predicted | truth).sum())  # Eq. 4.8 omits a TP
    overlaps = Agreement(
        dice=dice(predicted, truth),
        jaccard=jaccard,
        sensitivity=float(predicted[truth].mean()),
        accuracy=float((predicted == truth).mean()),
        overlap_error=1 - jaccard,
        volume_error=float(predicted.sum() / truth.sum() - 1),
        unit=unit,
    )
    if len(signed) == 0 or len(back) == 0:
        return overlaps
    there = np.abs(signed)
    return replace(
        overlaps,
        mean_signed_distance=float(signed.mean()),
        mean_absolute_distance=float(there.mean()),
        maximum_distance=float(there.max()),
        mean_surface_distance=float(np.concatenate([there, back]).mean()),
        hausdorff=float(max(there.max(), back.max())),
        hd95=float(max(np.percentile(there, 95), np.percentile(back, 95))),
    )


def _boundary(mask: Mask) -> Array:
    """Return the midpoints of the faces between inside and outside, in the mask padded by 1."""
    padded = np.pad(mask, 1)
    halves = enumerate(np.eye(mask.ndim) / 2)
    return np.vstack([np.argwhere(np.diff(padded, axis=axis)) + half for axis, half in halves])
