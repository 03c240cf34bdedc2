"""Picking the gland out of the values of a mask file."""

import numpy as np

from napari_trusseg.errors import TrussegError
from napari_trusseg.io.images.stored import Segment, StoredImage
from napari_trusseg.io.placing import Label, choose_structure
from napari_trusseg.io.smoothed import white_of_smoothed
from napari_trusseg.numerics.arrays import Image, Mask

# How far a label may be from a whole number. nibabel scales floats to fit 8 bits, which makes the
# label 1 of (0, 1, 2) into 1.004.
_LABEL_ROUNDING = 0.1

_MOST_LISTED = 6  # values, in a message


def gland_in(image: StoredImage, label: Label) -> Mask:
    """Return the structure that `label` names, or else the only one, on the file's own grid."""
    layers = image.labels()
    if image.segments:
        return _segment(image, layers, label)
    if isinstance(label, str):
        raise TrussegError(f"This mask's labels are numbers, so it has none named {label}.")
    is_loop = len(layers) > 1 and layers.ndim <= 3 and not image.has_vector_of_layers
    values = layers if is_loop else _only_layer(layers)
    return select_label(values, label, is_lossy=image.is_lossy)


def select_label(values: Image, label: int | None, is_lossy: bool = False) -> Mask:
    """Pick the gland out of an array of labels. A smoothed or lossy one is cut at half."""
    if values.dtype.kind == "f":
        values = _rounded_if_labels(np.nan_to_num(values))
    present = np.unique(values[values != 0]).tolist()

    white = white_of_smoothed(values, present, is_lossy)
    if white:
        # Users name the inside of a mask as 1 or 255, whatever its stored value is.
        if label not in (None, 1, 255) and (label or 0) < white / 2:
            raise TrussegError(f"The mask is smoothed, so its value {label} is no label.")
        return np.asarray(values > white / 2)

    if label is None:
        if len(present) > 1:
            raise TrussegError(
                f"The mask has several values ({_listed(present)}). Choose the prostate's label "
                "(--label)."
            )
        return np.asarray(values != 0)
    if present and label not in present:
        raise TrussegError(f"The mask has no label {label}. It has {_listed(present)}.")
    return np.asarray(values == label)


def numbered_segments(image: StoredImage) -> dict[int, Segment]:
    """Return Slicer's segments by their values, or by their order if values repeat."""
    numbers = [segment.value for segment in image.segments]
    if len(set(numbers)) < len(numbers):
        numbers = list(range(1, len(numbers) + 1))
    return dict(zip(numbers, image.segments, strict=True))


def _segment(image: StoredImage, layers: Image, label: Label) -> Mask:
    segments = numbered_segments(image)
    names = {number: segment.name for number, segment in segments.items()}
    chosen = segments[choose_structure(names, label)]
    if not 0 <= chosen.layer < len(layers):
        raise TrussegError(f"The file lacks the layer of {chosen.name}. Save it again.")
    return np.asarray(layers[chosen.layer] == chosen.value)


def _only_layer(layers: Image) -> Image:
    """Return the one layer that has anything. Equal layers, as of a grey RGB image, are one."""
    used = [layer for layer in layers if layer.any()]
    if any(not np.array_equal(layer, used[0]) for layer in used[1:]):
        raise TrussegError(f"The mask has {len(used)} layers with no names. Save one alone.")
    return used[0] if used else layers[0]


def _rounded_if_labels(values: Image) -> Image:
    """Round floats that stand for labels, and probabilities, which that cuts at half."""
    whole = np.rint(values)
    are_probabilities = values.min() > -0.5 and 0.5 < values.max() < 1.5  # with any overshoot
    if are_probabilities or np.allclose(values, whole, atol=_LABEL_ROUNDING):
        return whole
    return values


def _listed(present: list[float]) -> str:
    listed = [f"{value:.8g}" for value in present[:_MOST_LISTED]]
    if len(present) > _MOST_LISTED:
        listed.append("...")
    return ", ".join(listed)
