"""The single frames of a cine loop: their scans, their edits, their sizes, and the best of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_trusseg.data.edits import Edits
from napari_trusseg.data.geometry import Geometry, Kind, Length
from napari_trusseg.data.scan import Header, Scan
from napari_trusseg.io.files import stem_of
from napari_trusseg.measure.size import Measures
from napari_trusseg.numerics.arrays import Array, IndexPoints
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.results.verdict import RESCALED, Status

_NEARLY_SUREST = 0.8  # share of the highest confidence that the best frame must have


@dataclass(frozen=True, kw_only=True)
class FrameSummary:
    """What one frame of a cine loop shows. `Result.frames` has one for each.

    Attributes
    ----------
    number : int
        Counted from 0.
    found : bool
        Whether it shows a gland. If not, it has no plane and no measures.
    plane : "transverse", "sagittal" or None
    status : "ok" or "review"
    confidence : float
    measures : Measures
        Its area, its height, and its width or length.
    message : str
    """

    number: int
    found: bool
    plane: ScanPlane | None
    status: Status
    confidence: float
    measures: Measures
    message: str


def best_of(frames: Sequence[FrameSummary]) -> int | None:
    """Choose the widest section, as a sonographer does, among the frames that are surest."""
    found = [frame for frame in frames if frame.found]
    if not found:
        return None
    candidates = [frame for frame in found if frame.status is Status.OK] or found
    least = _NEARLY_SUREST * max(frame.confidence for frame in candidates)
    surest = [frame for frame in candidates if frame.confidence >= least]
    return max(surest, key=lambda frame: frame.measures.area_px or 0).number


def frame_of(loop: Scan, number: int, is_rescaled: bool) -> Scan:
    """Copy a frame out of a loop. If the loop `is_rescaled` anywhere, no frame has a spacing."""
    geometry = loop.geometry.across(0)
    header = loop.header
    planes = () if header.is_resampled else header.planes[number : number + 1]
    return Scan(
        loop.pixels[number].copy(),
        geometry=rescaled(geometry) if is_rescaled else geometry,
        name=f"{stem_of(Path(loop.name)) or 'loop'}_{number:04d}",  # as a patient's scans are
        header=Header(views=header.views, planes=planes),
    )


def rescaled(geometry: Geometry) -> Geometry:
    """Forget a frame's pixel size, which no longer holds, and keep its pixels' shape."""
    unknown = Length(doubt=RESCALED)
    return Geometry(Kind.FRAME, (unknown, unknown), header_aspect=geometry.aspect)


def frame_numbers(points: IndexPoints, loop: Scan) -> Array:
    """Return the frame (n,) that each of a loop's `points` (n, 3) belongs to."""
    return np.rint(points[:, 0]).clip(0, len(loop.pixels) - 1).astype(int)


def edits_in_frame(edits: Edits, number: int, loop: Scan) -> Edits:
    """Return those of a loop's checked `edits` that lie in one frame, in that frame's indices."""

    def own(points: IndexPoints) -> IndexPoints:
        return points[frame_numbers(points, loop) == number, 1:]

    return Edits(own(edits.pins), painted=own(edits.painted), erased=own(edits.erased))


def edits_with_frame(edits: Edits, of_frame: Edits, number: int, loop: Scan) -> Edits:
    """Return a loop's checked `edits`, with those `of_frame` in place of that frame's."""

    def joined(points: IndexPoints, own: IndexPoints) -> IndexPoints:
        others = points[frame_numbers(points, loop) != number]
        return np.vstack([others, np.insert(own, 0, number, axis=1)])

    return replace(
        edits,
        pins=joined(edits.pins, of_frame.pins),
        painted=joined(edits.painted, of_frame.painted),
        erased=joined(edits.erased, of_frame.erased),
    )
