"""The user's edits, turned into what the outline must do in the probe frame."""

import numpy as np
from skimage.measure import find_contours

from napari_trusseg.data.edits import Edits, FixedSlice
from napari_trusseg.deform.correction import Anchors
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.probe.volume import ProbeStack

_DRAWN_POINTS = 320  # in all, and at most a tenth of them from one slice
_TIP_MM = 0.5  # past an end's slice, so that the surface still encloses some of it


def anchor_surface(edits: Edits, frame: ProbeStack, automatic: Array) -> tuple[Anchors, range]:
    """Return the anchors of an `automatic` surface, and the slices that its mask may use."""
    each = _DRAWN_POINTS // max(len(edits.slices), 10)
    drawn = np.vstack([edits.pins[:0], *(_boundary_of(fixed, each) for fixed in edits.slices)])
    drawn = frame.from_scan(drawn)
    drawn = drawn[frame.spans(drawn * (1 + 1e-6))]  # where blank slices begin is no boundary

    axis = frame.slice_axis
    ends = _end_slices(edits, axis, len(frame.stack.slices), frame.to_scan(automatic)[:, axis])
    tips = tuple(
        (way, (end + way / 2 - frame.face[axis]) / frame.steps[0, axis] + way * _TIP_MM)
        for way, end in ends.items()
    )
    kept = range(ends.get(-1, frame.stack.first), ends.get(1, frame.stack.last) + 1)
    return Anchors(frame.from_scan(edits.pins), drawn, tips), kept


def _end_slices(edits: Edits, axis: int, count: int, along: Array) -> dict[int, int]:
    """Return the gland's last slice in each direction, -1 or +1, in which the user gave one.

    A slice fixed as empty ends a surface that reaches it, unless a pin or a drawing lies beyond.
    """
    if not all(0 <= end < count for end in edits.ends):
        raise TrussegError(f"The apex and the base are slices from 0 to {count - 1}.")
    middle = np.mean(edits.ends if len(edits.ends) == 2 else along)
    transverse = {fixed.index: fixed.mask.any() for fixed in edits.slices if fixed.axis == axis}
    gland = np.array(
        [middle, *edits.pins[:, axis], *(n for n, drawn in transverse.items() if drawn)]
    )
    ends = {}
    for way in (-1, 1):
        inside, reached = (way * gland).max(), (way * along).max()
        empty = [
            way * n for n, drawn in transverse.items() if not drawn and inside < way * n <= reached
        ]
        if empty:
            ends[way] = way * (min(empty) - 1)
    return ends | {1 if end > middle else -1: end for end in edits.ends}


def _boundary_of(fixed: FixedSlice, count: int) -> Array:
    """Return about `count` points of a slice's outline, but none where the image cuts it off."""
    points = np.vstack([np.empty((0, 2)), *find_contours(fixed.mask, 0.5)])
    return np.insert(points[:: 1 + len(points) // count], fixed.axis, fixed.index, axis=1)
