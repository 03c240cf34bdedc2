"""The slices that an RTSTRUCT or a SEG was drawn on, and the way from them to the scan's array."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np
from pydicom import Dataset

from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.dicom.derived import MAKER, is_derived_frame, turn_of_frame
from napari_trusseg.numerics.arrays import Array, Mask

FLAT = 0.25
"""How many slices one contour or one frame may span."""

_DECIMALS = 2  # of a slice, to which planes are told apart


@dataclass(frozen=True, eq=False)
class Canvas:
    """A stack of `shape`, whose `matrix` (4, 4) takes an index to mm, and the way `to_scan`."""

    shape: tuple[int, ...]
    matrix: Array
    to_scan: Callable[[Mask], Mask]

    @classmethod
    def of(cls, header: Dataset, frame: str, references: Collection[str], scan: Scan) -> "Canvas":
        """Find where an outline in a `frame` of reference lies, or refuse one of another scan.

        `references` are the UIDs of the images that it names. An outline in mm is
        placed by the scan's header, as the program that drew it saw that, whatever spacing the
        user has given since.
        """
        own = [plane.header for plane in scan.header.planes]
        own_frames = {str(each.get("FrameOfReferenceUID") or "") for each in own} - {""}
        is_named = any(each.get("SOPInstanceUID") in references for each in own)
        if frame not in own_frames and not is_named:
            if is_derived_frame(frame) or _is_on_unmarked_series(header, frame):
                return cls._of_derived(frame, scan)
            if frame and own_frames:
                raise TrussegError(
                    "The outline was drawn on another scan: its frame of reference differs."
                )
        if scan.grid is None:
            raise TrussegError("The outline is placed in mm, but its scan has no position.")
        # A DICOM header with no pixel size has 1 in its grid, at which no program would draw.
        spacing = scan.geometry.header_spacing if own or scan.spacing else None
        if spacing is None and own:
            raise TrussegError("The outline is placed in mm, so its scan needs a spacing.")
        return cls(
            scan.grid.shape, scan.grid.matrix(spacing), lambda m: m.reshape(scan.pixels.shape)
        )

    @classmethod
    def _of_derived(cls, frame: str, scan: Scan) -> "Canvas":
        turn = turn_of_frame(frame, scan)
        if turn is None or scan.spacing is None:
            raise TrussegError(
                "The outline lies on a series that was derived from another scan, or at another "
                "spacing. Read it with that series, in the folder whose name ends in _images."
            )
        steps = (1.0, *turn.spacing(scan.spacing))[-3:]
        matrix = np.eye(4)
        matrix[:3, :3] = np.diag(steps)[::-1]
        return cls(turn.apply(scan.pixels).shape, matrix, turn.undo)

    def to_index(self, points: Array) -> Array:
        """Convert positions (n, 3) in mm to (slice, row, column)."""
        inverse = np.linalg.inv(self.matrix)
        return points @ inverse[:3, :3].T + inverse[:3, 3]

    def lay(self, planes: Mapping[float, Mask], axis: int, thickness: float) -> Mask:
        """Give each slice across `axis` the nearest of `planes` that is `thickness` slices thick.

        A slice that two planes reach alike takes the lower one, so none is skipped.
        """
        levels = np.array(sorted(planes))
        count = self.shape[axis]
        slack = max(thickness, 1) / 2
        lost = np.count_nonzero((levels < -slack) | (levels > count - 1 + slack))
        if lost and count > 1:
            raise TrussegError(
                f"{lost} of the outline's {len(levels)} planes lie outside the scan. Slices may be "
                "missing: pair it with all the images that it was drawn on."
            )
        stack = np.zeros(self.shape, bool)
        for index, target in enumerate(np.moveaxis(stack, axis, 0)):
            offsets = np.round(index - levels, _DECIMALS)
            nearest = np.abs(offsets).argmin()
            if -thickness / 2 < offsets[nearest] <= thickness / 2:
                target[:] = planes[levels[nearest]]
        return stack


def level_of(indices: Array) -> float:
    """Return the place of a flat contour or frame, from its `indices` across the slices."""
    return round(float(np.mean(indices)), _DECIMALS)


def references_in(dataset: Dataset) -> set[str]:
    """Return the UIDs of all the images that `dataset` names."""
    elements = dataset.iterall()
    return {str(each.value) for each in elements if each.keyword == "ReferencedSOPInstanceUID"}


def _is_on_unmarked_series(header: Dataset, frame: str) -> bool:
    """Tell whether version 0.2 wrote this on a derived series, whose UID does not say its turn."""
    is_old = (header.get("Manufacturer"), header.get("SoftwareVersions")) == (MAKER, "0.2.0")
    return is_old and frame.startswith("2.25.")
