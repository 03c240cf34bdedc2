"""The poses of a PLUS sequence, from the transforms of its frames and of its calibration.

PLUS names a transform for its two ends, as in ``ProbeToTracker``, and chains them in either
direction. Its image coordinates are the pixels of a frame in the orientation MF: the columns run
towards the probe's mark, and the rows away from the probe.
"""

import re
from collections.abc import Mapping

import numpy as np

from napari_trusseg.data.plane import numbers_in
from napari_trusseg.data.sweep import PlusCalibration
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Image

_TRANSFORM = re.compile(r"Seq_Frame(\d{1,9})_([A-Z]\w*?)To([A-Z]\w*)Transform")
_ORIENTATION = re.compile(r"ultrasound ?image ?orientation", re.IGNORECASE)
_REFERENCES = ("Reference", "Tracker")  # what the poses lead to, unless a calibration says
_SINGULAR = 1e-12  # a determinant

Links = dict[tuple[str, str], Array]
"""Matrices (frames, 4, 4) by the names of their two ends. They are NaN where a frame has none."""


def tracking_in(fields: Mapping[str, object]) -> dict[str, str]:
    """Keep those of a header's `fields` that place its frames, if it has any transform."""
    if not any(map(_TRANSFORM.fullmatch, fields)):
        return {}
    return {
        name: str(value).strip()
        for name, value in fields.items()
        if _ORIENTATION.fullmatch(name) or re.fullmatch(r"Seq_Frame.*(Transform|Status)", name)
    }


def tracked_frames(
    loop: Image, tracking: Mapping[str, str], calibration: PlusCalibration
) -> tuple[Image, Array]:
    """Return the clipped frames, and their poses (n, 4, 4), which are NaN for invalid ones."""
    links = _links_of_frames(tracking, len(loop))
    for fixed in calibration.transforms:
        links.setdefault((fixed.source, fixed.target), np.reshape(fixed.matrix, (1, 4, 4)))
    chains = _chains_from(calibration.image, links, len(loop))
    references = [calibration.reference] if calibration.reference else _REFERENCES
    poses = next((chains[name] for name in references if name in chains), None)
    if poses is None:
        raise TrussegError(
            f"No transforms lead from the image to {' or '.join(references)}. Give the PLUS "
            "configuration file that has the probe's calibration (--calibration)."
        )
    for number in range(len(loop)):
        frame = f"Seq_Frame{number:04d}_"
        if not (_is_ok(tracking, f"{frame}ImageStatus") and _is_ok(tracking, f"{frame}Status")):
            poses[number] = np.nan

    loop = _marked_far(loop, tracking)
    if calibration.clip is None:
        return loop, poses
    top, bottom, left, right = calibration.clip
    clipped = loop[:, top:bottom, left:right]
    if clipped.size == 0:
        raise TrussegError("The calibration's clip rectangle lies outside the frames.")
    poses[:, :, 3] = poses @ [left, top, 0, 1]
    return clipped, poses


def _is_ok(tracking: Mapping[str, str], status: str) -> bool:
    return tracking.get(status, "OK").upper() == "OK"


def _links_of_frames(tracking: Mapping[str, str], count: int) -> Links:
    links: Links = {}
    for name, text in tracking.items():
        match = _TRANSFORM.fullmatch(name)
        if match is None or int(match[1]) >= count:
            continue
        ends = (match[2], match[3])
        if ends not in links:
            links[ends] = np.full((count, 4, 4), np.nan)
        numbers = numbers_in(text.split())
        if len(numbers) == 16 and _is_ok(tracking, f"{name}Status"):
            links[ends][int(match[1])] = numbers.reshape(4, 4)
    return links


def _chains_from(start: str, links: Links, count: int) -> dict[str, Array]:
    """Return the transforms from `start` to all that it is linked to, each by its shortest way."""
    chains = {start: np.tile(np.eye(4), (count, 1, 1))}
    reached = [start]
    for name in reached:
        for (source, target), matrices in links.items():
            if source == name and target not in chains:
                chains[target] = matrices @ chains[name]
                reached.append(target)
            elif target == name and source not in chains:
                chains[source] = _inverses(matrices) @ chains[name]
                reached.append(source)
    return chains


def _inverses(matrices: Array) -> Array:
    is_invertible = np.abs(np.linalg.det(np.nan_to_num(matrices))) > _SINGULAR
    inverses = np.full(matrices.shape, np.nan)
    inverses[is_invertible] = np.linalg.inv(matrices[is_invertible])
    return inverses


def _marked_far(loop: Image, tracking: Mapping[str, str]) -> Image:
    """Flip the frames into the orientation MF, as PLUS does when it reads them."""
    stated = (text for name, text in tracking.items() if _ORIENTATION.fullmatch(name))
    orientation = next(stated, "MF").upper()[:2]
    if orientation not in ("MF", "MN", "UF", "UN"):
        raise TrussegError("The frames are no B-mode images of a known orientation, such as MF.")
    if "U" in orientation:
        loop = loop[:, :, ::-1]
    return loop[:, ::-1] if "N" in orientation else loop
