"""The user's edits, turned into what the outline must do in the probe frame."""

import numpy as np
from skimage.measure import find_contours

from napari_trusseg.data.edits import Edits, FixedSlice
from napari_trusseg.deform.correction import Anchors
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask
from napari_trusseg.probe.frame import Workspace

Ends = dict[int, int]
"""The gland's last slice in each direction along the probe, -1 or +1, in which it has one."""

SETTLED_MM = 10.0
"""How far round it a correction lowers the uncertainty."""

_DRAWN_POINTS = 320  # taken from all the fixed slices together
_MOST_POINTS_A_SLICE = 32
_TIP_MM = 0.5  # past an end's slice, so that the surface still encloses some of it


def anchors_of(edits: Edits, ends: Ends, frame: Workspace, axis: int) -> Anchors:
    """Return what the outline must pass through. The probe lies along the array's `axis`."""
    drawn = frame.from_scan(drawn_points(edits))
    drawn = drawn[frame.spans(drawn * (1 + 1e-6))]  # where blank slices begin is no boundary

    tips = []
    for way, end in ends.items():
        far_face_mm = (end + way / 2 - frame.face[axis]) / frame.steps[0, axis]
        tips.append((way, far_face_mm + way * _TIP_MM))
    return Anchors(frame.from_scan(edits.pins), drawn, tuple(tips))


def drawn_points(edits: Edits) -> IndexPoints:
    """Return some points (n, ndim) on the outline of each fixed slice."""
    per_slice = min(_DRAWN_POINTS // max(len(edits.pulling_slices), 1), _MOST_POINTS_A_SLICE)
    boundaries = (_boundary_of(fixed, per_slice) for fixed in edits.pulling_slices)
    return np.vstack([edits.pins[:0], *boundaries])


def cut_at_ends(mask: Mask, ends: Ends, axis: int) -> None:
    """Empty a mask beyond its ends on `axis`, in place."""
    slices = np.moveaxis(mask, axis, 0)
    slices[: ends.get(-1, 0)] = False
    slices[ends.get(1, len(slices)) + 1 :] = False


def ends_of(edits: Edits, automatic: IndexPoints, axis: int, count: int) -> Ends:
    """Return the ends that the user gave a surface, of `count` slices along `axis`.

    A slice fixed as empty ends a surface that reaches it, unless a pin or a drawing lies beyond.
    """
    if not (edits.ends or edits.pulling_slices):
        return {}
    if not all(0 <= end < count for end in edits.ends):
        raise TrussegError(f"The apex and the base are slices from 0 to {count - 1}.")
    along = automatic[:, axis]
    middle = np.mean(edits.ends if len(edits.ends) == 2 else along)
    transverse = [fixed for fixed in edits.pulling_slices if fixed.axis == axis]
    drawn = [fixed.index for fixed in transverse if fixed.mask.any()]
    empty = np.array([fixed.index for fixed in transverse if not fixed.mask.any()], int)
    in_gland = np.array([middle, *edits.pins[:, axis], *drawn])

    ends = {}
    for way in (-1, 1):
        # Times `way`, outward is positive. The end is the slice before the first empty one.
        cutting = _between(way * empty, (way * in_gland).max(), (way * along).max())
        if len(cutting):
            ends[way] = way * (int(cutting.min()) - 1)
    for end in edits.ends:
        ends[1 if end > middle else -1] = end
    return ends


def _between(values: Array, above: float, up_to: float) -> Array:
    return values[(values > above) & (values <= up_to)]


def _boundary_of(fixed: FixedSlice, count: int) -> IndexPoints:
    """Return about `count` points of a slice's outline, but none where the image cuts it off."""
    points = np.vstack([np.empty((0, 2)), *find_contours(fixed.mask, 0.5)])
    kept = points[:: 1 + len(points) // count]
    return np.insert(kept, fixed.axis, fixed.index, axis=1)
