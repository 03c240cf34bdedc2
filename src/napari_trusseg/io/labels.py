"""Picking the gland out of the values of a mask file."""

import numpy as np
from scipy import ndimage

from napari_trusseg.errors import TrussegError
from napari_trusseg.io.images.stored import Segment, StoredImage
from napari_trusseg.io.placing import Label, choose_structure
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.shapes.regions import box_of

_DIMMEST_WHITE = 64  # a mask whose values stay under it numbers its labels
_FEWEST_SHADES = 3  # between black and white, for an edge to count as smoothed
_LEVEL = 0.1  # of white; a patch that varies by less is flat
_PLATEAU = 0.5  # share of what is brighter than half that is white, at the least
_PATCH = 5  # pixels
_SECOND_REGION = 0.05  # of the white region's size
_MOST_LISTED = 6


def gland_in(image: StoredImage, label: Label) -> Mask:
    """Return the structure that `label` names, or else the only one, on the file's own grid."""
    layers = image.labels()
    if image.segments:
        return _segment(image, layers, label)
    if isinstance(label, str):
        raise TrussegError(f"This mask's labels are numbers, so it has none named {label}.")
    if len(layers) > 1 and layers.ndim > 3:
        used = layers.any(axis=(1, 2, 3))
        if used.sum() > 1:
            raise TrussegError(f"The mask has {used.sum()} layers with no names. Save one alone.")
        layers = layers[[used.argmax()]]
    return select_label(layers[0] if len(layers) == 1 else layers, label)


def select_label(values: Array, label: int | None) -> Mask:
    """Pick the gland out of an array of labels. A smoothed or lossy one is cut at half."""
    if values.dtype.kind == "f":
        values = np.nan_to_num(values)
        whole = np.rint(values)
        is_share = values.min() > -0.5 and 0.5 < values.max() < 1.5  # a resampled or soft mask
        values = whole if is_share or np.allclose(values, whole, atol=1e-3) else values
    present = np.unique(values[values != 0]).tolist()
    if white := _white_of_smoothed(values, present):
        if label not in (None, 1, 255) and (label or 0) < white / 2:
            raise TrussegError(f"The mask is smoothed, so its value {label} is no label.")
        return np.asarray(values > white / 2)

    listed = [f"{value:.8g}" for value in present[:_MOST_LISTED]]
    if len(present) > _MOST_LISTED:
        listed.append("...")
    if label is not None and present and label not in present:
        raise TrussegError(f"The mask has no label {label}. It has {', '.join(listed)}.")
    if label is None and len(present) > 1:
        raise TrussegError(
            f"The mask has several values ({', '.join(listed)}). Choose the prostate's label "
            "(--label)."
        )
    return np.asarray(values != 0 if label is None else values == label)


def numbered_segments(image: StoredImage) -> dict[int, Segment]:
    """Return Slicer's segments by their values, or by their places if values repeat."""
    numbers = [segment.value for segment in image.segments]
    if len(set(numbers)) < len(numbers):
        numbers = list(range(1, len(numbers) + 1))
    return dict(zip(numbers, image.segments, strict=True))


def _segment(image: StoredImage, layers: Array, label: Label) -> Mask:
    segments = numbered_segments(image)
    chosen = segments[choose_structure({n: each.name for n, each in segments.items()}, label)]
    if not 0 <= chosen.layer < len(layers):
        raise TrussegError(f"The file lacks the layer of {chosen.name}. Save it again.")
    return np.asarray(layers[chosen.layer] == chosen.value)


def _white_of_smoothed(values: Array, present: list[float]) -> float | None:
    """Return the value inside a mask of one region whose other values are only its soft edge."""
    if len(present) <= _FEWEST_SHADES or present[-1] < _DIMMEST_WHITE:
        return None
    values = values[box_of(values != 0)]
    is_bright = values > present[-1] / 2
    white = float(np.quantile(values[is_bright], 0.9, method="higher"))

    if np.mean(values[is_bright] >= (1 - _LEVEL) * white) < _PLATEAU:
        return None  # it has no white region, so it may well be a scan

    is_shade = (values > 0) & (values < (1 - _LEVEL) * white)
    corner = values[..., :-1, :-1]
    is_solid = (corner == values[..., 1:, :-1]) & (corner == values[..., :-1, 1:])
    is_visible = is_shade & (values > _LEVEL * white)
    judged = (is_visible if is_visible.any() else is_shade)[..., :-1, :-1]
    if judged.any() and is_solid[judged].mean() > 0.5:
        return None  # each value covers an area, as labels do

    patch = (1,) * (values.ndim - 2) + (_PATCH, _PATCH)
    is_flat = ndimage.morphological_gradient(values.astype(np.float32), patch) < _LEVEL * white
    is_grey = (values > white / 4) & (values < 3 * white / 4)
    if (is_flat & is_grey).sum() > _SECOND_REGION * is_bright.sum():
        raise TrussegError(
            "The mask has several regions whose values were blurred, as JPEG does. Save it as PNG."
        )
    return white
