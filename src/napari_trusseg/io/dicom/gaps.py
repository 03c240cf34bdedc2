"""Signs that a slice is missing from a stack of DICOM images that cannot be placed in space."""

import re
from collections.abc import Sequence

import numpy as np

from napari_trusseg.data.plane import Plane, numbers_in
from napari_trusseg.io.dicom.stacking import SAME_MM, slack_for
from napari_trusseg.numerics.arrays import Array

_MOST_LISTED = 6  # gaps, in a message


def gaps_in(planes: Sequence[Plane], file_names: Sequence[str]) -> str:
    """Say where the images' locations or numbers skip or repeat, or return an empty string.

    The numbers in the files' names count only if the headers have neither. Only the user can tell
    whether a slice is really missing.
    """
    locations = _locations(planes)
    instances = np.array([plane.instance for plane in planes])
    if locations is not None:
        slack = slack_for(float(np.median(np.abs(np.diff(locations)))))
        gaps = _described("The images' positions in mm", locations, slack)
        if gaps:
            return gaps
    if np.ptp(instances):
        return _described("The images' numbers", instances)
    if locations is None:
        return _described("The files' numbers", _numbers_in_names(file_names))
    return ""


def _locations(planes: Sequence[Plane]) -> Array | None:
    """Return each image's mm along the stack, from its position or else its Slice Location."""
    for keyword, size in (("ImagePositionPatient", 3), ("SliceLocation", 1)):
        values = [numbers_in(plane.header.get(keyword)) for plane in planes]
        if any(len(value) != size for value in values):
            continue
        positions = np.array(values)
        offsets = positions - positions[0]
        distances = np.linalg.norm(offsets, axis=1)
        if distances.max() > SAME_MM:
            return offsets @ offsets[distances.argmax()] / distances.max()
    return None


def _numbers_in_names(file_names: Sequence[str]) -> Array:
    """Return the last of the numbers in the names that changes from file to file, if any does."""
    numbers = [[int(digits) for digits in re.findall(r"\d+", name)] for name in file_names]
    changing = [column for column in zip(*numbers, strict=False) if len(set(column)) > 1]
    return np.array(changing[-1] if changing else [], object)  # they may be too large for int64


def _described(subject: str, values: Array, slack: float = 0.0) -> str:
    """Name the steps between `values` that differ from the smallest by more than `slack`."""
    steps = np.diff(values)
    forward = [step for step in steps if step > slack]
    if not forward:
        return ""
    texts = [f"{value:.4g}" if isinstance(value, float) else str(value) for value in values]
    usual = min(forward)
    odd = [
        f"{texts[number]} to {texts[number + 1]}"
        for number, step in enumerate(steps)
        if abs(step - usual) > 2 * slack  # the images at both of its ends may be off
    ]
    if not odd:
        return ""
    return (
        f"{subject} go from {', '.join(odd[:_MOST_LISTED])}, so a slice may be missing or doubled, "
        "and the volume wrong. Check the series."
    )
