"""How well two masks agree (Vafaie, 4.3), in any number of dimensions."""

from dataclasses import asdict, dataclass, replace
from typing import Literal

import numpy as np
import scipy

from napari_trusseg.data.geometry import shape_text
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Image, IndexPoints, Mask
from napari_trusseg.shapes.regions import boundary_points

THIRDS = ("first", "middle", "last")
"""The names of the gland's thirds, in the order of the slices."""

DISTANCES = (
    "mean_signed_distance", "mean_absolute_distance", "maximum_distance", "mean_surface_distance",
    "hausdorff", "hd95",
)  # fmt: skip
"""The metrics that are in an agreement's `unit`."""

_METRICS_OF_THIRDS = ("dice", "mean_surface_distance", "overlap_error", "volume_error")


@dataclass(frozen=True)
class Agreement:
    """The overlap and the distances between a predicted mask and a true one.

    TP, FP, FN and TN count the pixels that are in both masks, only in the prediction, only in the
    truth, and in neither. *d* is the distance from a point of the predicted boundary to the nearest
    point of the true one, and *e* is the same in the other direction. The distances are None if
    nothing was predicted.

    Attributes
    ----------
    dice : float
        2 TP / (2 TP + FP + FN), from 0 to 1.
    jaccard : float
        TP / (TP + FP + FN), from 0 to 1.
    sensitivity : float
        TP / (TP + FN), from 0 to 1.
    accuracy : float
        TP + TN over the number of pixels. It rises with the amount of background in the image.
    overlap_error : float
        1 - `jaccard`.
    volume_error : float
        (FP - FN) / (TP + FN), which is positive if the prediction is too large.
    unit : "mm" or "px"
        The unit of the distances. It is "px" if no spacing was given.
    mean_signed_distance : float or None
        The mean of *d*, counted as negative where the predicted boundary lies inside the truth.
    mean_absolute_distance : float or None
        The mean of *d*.
    maximum_distance : float or None
        The largest *d*.
    mean_surface_distance : float or None
        The mean of all *d* and *e* together.
    hausdorff : float or None
        The largest *d* or *e*.
    hd95 : float or None
        The larger of the 95th percentiles of *d* and of *e*.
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


def dice(predicted: Mask, truth: Mask) -> float:
    """Return twice the overlap of two masks, over the sum of their sizes (Eq. 4.5)."""
    overlap = np.count_nonzero(predicted & truth)
    return float(2 * overlap / (np.count_nonzero(predicted) + np.count_nonzero(truth)))


def compare(predicted: Image, truth: Image, spacing: tuple[float, ...] | None = None) -> Agreement:
    """Measure how well a predicted mask agrees with the true one.

    Parameters
    ----------
    predicted, truth : array
        Two masks of the same shape. Every value other than 0 counts as gland.
    spacing : tuple of float, optional
        The pixel size in mm along each axis, in array order. Without it, distances are in pixels.

    Returns
    -------
    Agreement
        The overlap of the masks, and the distances between their boundaries.

    Raises
    ------
    TrussegError
        If the shapes differ, if `truth` is empty, or if `spacing` has the wrong number of values.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> import numpy as np
    >>> truth = np.zeros((20, 20), bool)
    >>> truth[5:15, 5:15] = True
    >>> predicted = np.roll(truth, 2, axis=1)
    >>> agreement = ts.compare(predicted, truth, spacing=(0.5, 0.5))
    >>> agreement.dice, agreement.hausdorff, agreement.unit
    (0.8, 1.0, 'mm')
    """
    (whole,) = _compare_parts(predicted, truth, spacing, axis=0, part_count=1)
    return whole


def compare_thirds(
    predicted: Image, truth: Image, spacing: tuple[float, ...] | None = None, axis: int = 0
) -> dict[str, Agreement]:
    """Measure the agreement in each third of the true gland's slices.

    The outer thirds include whatever is predicted beyond the gland's ends. Distances are measured
    to the whole boundary, so the cuts between the thirds add none.

    Parameters
    ----------
    predicted, truth : array
        Two masks of the same shape. Every value other than 0 counts as gland.
    spacing : tuple of float, optional
        The voxel size in mm along each axis, in array order. Without it, distances are in pixels.
    axis : int, optional
        The array axis along which the probe lies.

    Returns
    -------
    dict of str to Agreement
        The "first", "middle" and "last" third, in the order of the slices. It is empty if the true
        gland lies on fewer than three slices.

    Raises
    ------
    TrussegError
        If the shapes differ, if `truth` is empty, or if `spacing` has the wrong number of values.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> import numpy as np
    >>> truth = np.zeros((20, 8, 8), bool)
    >>> truth[3:12, 2:6, 2:6] = True
    >>> predicted = truth.copy()
    >>> predicted[12:14, 2:6, 2:6] = True  # two slices too many at one end
    >>> thirds = ts.compare_thirds(predicted, truth)
    >>> {name: third.dice for name, third in thirds.items()}
    {'first': 1.0, 'middle': 1.0, 'last': 0.75}
    """
    thirds = _compare_parts(predicted, truth, spacing, axis, part_count=len(THIRDS))
    return dict(zip(THIRDS, thirds, strict=False))


def as_columns(whole: Agreement, thirds: dict[str, Agreement]) -> dict[str, object]:
    """Return one row of a table: every metric of the whole gland, and a few of each third."""
    columns = asdict(whole)
    for name, third in thirds.items():
        for metric in _METRICS_OF_THIRDS:
            columns[f"{name}_third_{metric}"] = getattr(third, metric)
    return columns


def _compare_parts(
    predicted: Image, truth: Image, spacing: tuple[float, ...] | None, axis: int, part_count: int
) -> list[Agreement]:
    """Divide the true gland's slices along `axis` into equal parts, and compare each part."""
    predicted = np.asarray(predicted) != 0
    truth = np.asarray(truth) != 0
    _check_masks(predicted, truth)
    flat_slices = np.moveaxis(truth, axis, 0).reshape(truth.shape[axis], -1)
    gland_slices = np.flatnonzero(flat_slices.any(axis=1))
    if len(gland_slices) < part_count:
        return []
    if spacing is not None and np.size(spacing) not in (1, truth.ndim):
        raise TrussegError(
            f"The spacing has {np.size(spacing)} values, but the masks have {truth.ndim} axes. "
            "Compare the frames of a cine loop one at a time."
        )

    unit: Literal["mm", "px"] = "px" if spacing is None else "mm"
    pixel_size = np.asarray(1.0 if spacing is None else spacing)
    predicted_points = _boundary_points(predicted)
    true_points = _boundary_points(truth)
    to_truth = _nearest_distances(predicted_points * pixel_size, true_points * pixel_size)
    to_predicted = _nearest_distances(true_points * pixel_size, predicted_points * pixel_size)
    pixel_indices = np.floor(predicted_points).astype(int)
    is_inside_truth = np.pad(truth, 1)[tuple(pixel_indices.T)]
    signed_to_truth = np.where(is_inside_truth, -to_truth, to_truth)

    # A cut is the first slice of a part other than the first.
    cuts = [slices[0] for slices in np.array_split(gland_slices, part_count)[1:]]
    predicted_parts = np.split(predicted, cuts, axis)
    true_parts = np.split(truth, cuts, axis)
    part_of_predicted = _part_numbers(predicted_points[:, axis], cuts)
    part_of_true = _part_numbers(true_points[:, axis], cuts)
    return [
        _with_distances(
            _overlaps(predicted_parts[part], true_parts[part], unit),
            signed_to_truth[part_of_predicted == part],
            to_predicted[part_of_true == part],
        )
        for part in range(part_count)
    ]


def _check_masks(predicted: Mask, truth: Mask) -> None:
    if predicted.shape != truth.shape:
        raise TrussegError(
            f"The prediction is {shape_text(predicted.shape)} but the true mask is "
            f"{shape_text(truth.shape)}."
        )
    if not truth.any():
        raise TrussegError("The true mask is empty, so there is nothing to agree with.")


def _overlaps(predicted: Mask, truth: Mask, unit: Literal["mm", "px"]) -> Agreement:
    # Vafaie's Eq. 4.8 is misprinted: it omits a TP.
    jaccard = float((predicted & truth).sum() / (predicted | truth).sum())
    return Agreement(
        dice=dice(predicted, truth),
        jaccard=jaccard,
        sensitivity=float(predicted[truth].mean()),
        accuracy=float((predicted == truth).mean()),
        overlap_error=1 - jaccard,
        volume_error=float(predicted.sum() / truth.sum() - 1),
        unit=unit,
    )


def _with_distances(overlaps: Agreement, signed_to_truth: Array, to_predicted: Array) -> Agreement:
    """Add the statistics of the distances in both directions, if both boundaries have points."""
    if len(signed_to_truth) == 0 or len(to_predicted) == 0:
        return overlaps
    to_truth = np.abs(signed_to_truth)
    return replace(
        overlaps,
        mean_signed_distance=float(signed_to_truth.mean()),
        mean_absolute_distance=float(to_truth.mean()),
        maximum_distance=float(to_truth.max()),
        mean_surface_distance=float(np.concatenate([to_truth, to_predicted]).mean()),
        hausdorff=float(max(to_truth.max(), to_predicted.max())),
        hd95=float(max(np.percentile(to_truth, 95), np.percentile(to_predicted, 95))),
    )


def _boundary_points(mask: Mask) -> IndexPoints:
    """Return the midpoints (n, ndim) of the faces between a pixel inside and a pixel outside.

    They are indices of the mask padded by one pixel, so that the image's edges have faces too.
    """
    return boundary_points(np.pad(mask, 1))


def _nearest_distances(points: Array, targets: Array) -> Array:
    """Return the distance from each of `points` (n, ndim) to the nearest of `targets` (m, ndim)."""
    distances, _ = scipy.spatial.KDTree(targets).query(points)
    return distances


def _part_numbers(padded_positions: Array, cuts: list[int]) -> Array:
    """Return the part of each boundary point. A face on a cut belongs to the part before it."""
    # In the padded mask, the face before slice `cut` is at cut + 0.5, and the slice at cut + 1.
    return np.digitize(padded_positions - 0.75, cuts)
