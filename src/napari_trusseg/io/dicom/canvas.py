"""The slices that an RTSTRUCT or a SEG was drawn on, and the way from them to the scan's array.

A *level* is a position across the slices, counted in slices. It need not be a whole number.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy
from pydicom import Dataset

from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError, warn
from napari_trusseg.io.dicom.derived import MAKER, is_derived_frame, turn_of_frame
from napari_trusseg.io.dicom.stacking import Spread, have_places, heights_of
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask
from napari_trusseg.shapes.regions import box_of
from napari_trusseg.shapes.slices import fill_slices

FLAT = 0.25
"""How many slices one contour or one frame may span."""

_SAME_PLANE = 0.03  # slices; contours whose levels differ by less lie in one plane
_LEVEL_DECIMALS = 2  # levels are rounded to these, so that a tie between two planes is exact
_WIDE_GAP = 1.5  # usual gaps between contours; a wider one may part two separate pieces


@dataclass(frozen=True, eq=False)
class Canvas:
    """An even stack of slices, on which an outline is drawn before it goes onto its scan.

    Attributes
    ----------
    shape : tuple of int
    matrix : (4, 4) array
        Takes an index, and a 1, to DICOM's mm.
    to_scan : callable
        Turns a mask of this `shape` into one of the scan's shape.
    uneven : UnevenImages or None
        The scan's images, if they are unevenly spaced.
    """

    shape: tuple[int, ...]
    matrix: Array
    to_scan: Callable[[Mask], Mask]
    uneven: "UnevenImages | None" = None

    @classmethod
    def of(cls, header: Dataset, frame: str, references: Collection[str], scan: Scan) -> "Canvas":
        """Find where an outline in a `frame` of reference lies, or refuse one of another scan.

        `references` are the UIDs of the images that it names. An outline in mm is placed by the
        scan's header, as the program that drew it saw that, whatever spacing the user has given.
        """
        images = [plane.header for plane in scan.header.planes]
        own_frames = {str(image.get("FrameOfReferenceUID") or "") for image in images} - {""}
        is_named = any(image.get("SOPInstanceUID") in references for image in images)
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
        spacing = scan.geometry.header_spacing
        if spacing is None and images:
            raise TrussegError("The outline is placed in mm, so its scan needs a spacing.")
        return cls(
            shape=scan.grid.shape,
            matrix=scan.grid.matrix(spacing),
            to_scan=lambda stack: stack.reshape(scan.pixels.shape),
            uneven=UnevenImages.of(scan),
        )

    @classmethod
    def _of_derived(cls, frame: str, scan: Scan) -> "Canvas":
        turn = turn_of_frame(frame, scan)
        if turn is None or scan.spacing is None:
            raise TrussegError(
                "The outline lies on a series that was derived from another scan, or at another "
                "spacing. Read it with that series, in the folder whose name ends in _images."
            )
        steps = (1.0, *turn.spacing(scan.spacing))[-3:]  # a frame is a stack of one slice
        matrix = np.eye(4)
        matrix[:3, :3] = np.diag(steps)[::-1]
        return cls(shape=turn.apply(scan.pixels).shape, matrix=matrix, to_scan=turn.undo)

    def to_index(self, points: Array) -> IndexPoints:
        """Convert positions (n, 3) in DICOM's mm to (slice, row, column)."""
        inverse = np.linalg.inv(self.matrix)
        return points @ inverse[:3, :3].T + inverse[:3, 3]

    def lay(
        self, planes: Mapping[float, Mask], axis: int, thickness: float, interpolate: bool = False
    ) -> Mask:
        """Give each slice across `axis` the nearest of `planes` that is `thickness` slices thick.

        `planes` holds an outline for each level. With `interpolate`, slices between them that get
        none are filled in. An outline of unevenly spaced images is laid on those images first.
        """
        if axis == 0 and self.uneven and self.uneven.were_outlined_at(list(planes)):
            return self._lay_on_images(self.uneven, planes, interpolate)

        levels = np.array(sorted(planes))
        _require_within(levels, self.shape[axis], thickness)
        stack = np.zeros(self.shape, bool)
        slices = np.moveaxis(stack, axis, 0)
        for index, target in enumerate(slices):
            offsets = np.round(index - levels, _LEVEL_DECIMALS)
            nearest = np.abs(offsets).argmin()
            # A slice that two planes reach alike takes the lower one, so that none is skipped.
            if -thickness / 2 < offsets[nearest] <= thickness / 2:
                target[:] = planes[levels[nearest]]
        if interpolate:
            _fill_skipped(slices)
        return stack

    def _lay_on_images(
        self, images: "UnevenImages", planes: Mapping[float, Mask], interpolate: bool
    ) -> Mask:
        numbers = images.numbers_at(list(planes)).tolist()
        renumbered = dict(zip(numbers, planes.values(), strict=True))
        canvas = replace(self, shape=(len(images.levels), *self.shape[1:]), uneven=None)
        stack = canvas.lay(renumbered, axis=0, thickness=1, interpolate=interpolate)
        return images.to_slices(stack)


@dataclass(frozen=True, eq=False)
class UnevenImages:
    """The DICOM images of a volume whose positions are uneven, or of which some are missing.

    Attributes
    ----------
    levels : (images,) array
        Where each lies on the even grid that the scan's header describes.
    is_resampled : bool
        Whether the scan's slices are that grid's. Otherwise they are the images themselves.
    """

    levels: Array
    is_resampled: bool

    @classmethod
    def of(cls, scan: Scan) -> "UnevenImages | None":
        """Describe the images of a scan, or return None if they are evenly spaced."""
        if scan.header.missed is not None or not have_places(scan.header.planes):
            return None
        spread = Spread(heights_of(scan.header.planes))
        if spread.is_even:
            return None
        return cls(spread.heights / spread.step, scan.header.is_resampled)

    def numbers_at(self, levels: Sequence[float]) -> Array:
        """Count `levels` in images, so that one half way from image 3 to image 4 is 3.5."""
        numbers = np.arange(len(self.levels))
        to_number = scipy.interpolate.make_interp_spline(self.levels, numbers, k=1)
        return to_number(levels).round(_LEVEL_DECIMALS)

    def were_outlined_at(self, levels: Sequence[float]) -> bool:
        """Tell whether an outline belongs on the images, and not on slices between them."""
        if not self.is_resampled:
            return True
        distances = np.abs(np.subtract.outer(levels, self.levels)).min(axis=1)
        return bool(distances.max() <= FLAT)

    def to_slices(self, stack: Mask) -> Mask:
        """Give each of the scan's slices the outline of the nearest image in `stack`."""
        if not self.is_resampled:
            return stack
        slices = np.arange(round(self.levels[-1]) + 1)
        distances = np.abs(np.subtract.outer(slices, self.levels)).round(_LEVEL_DECIMALS)
        return stack[distances.argmin(axis=1)]


def plane_levels(levels: Sequence[float]) -> list[float]:
    """Round the `levels` of contours or frames, so that those in one plane have just the same."""
    merged = {}
    plane = -np.inf
    for level in sorted(levels):
        if level - plane > _SAME_PLANE:
            plane = level
        merged[level] = round(float(plane), _LEVEL_DECIMALS)
    return [merged[level] for level in levels]


def references_in(dataset: Dataset) -> set[str]:
    """Return the UIDs of all the images that `dataset` names."""
    elements = dataset.iterall()
    return {str(each.value) for each in elements if each.keyword == "ReferencedSOPInstanceUID"}


def _require_within(levels: Array, slice_count: int, thickness: float) -> None:
    reach = max(thickness, 1) / 2
    lost = np.count_nonzero((levels < -reach) | (levels > slice_count - 1 + reach))
    if lost and slice_count > 1:
        raise TrussegError(
            f"{lost} of the outline's {len(levels)} planes lie outside the scan. Slices may be "
            "missing: pair it with all the images that it was drawn on."
        )


def _fill_skipped(slices: Mask) -> None:
    """Interpolate, in place, the empty slices between drawn ones.

    A gap that is unusually wide parts two pieces if the outlines on its two sides do not overlap.
    If they do, it is filled, and the user is told.
    """
    drawn = np.flatnonzero(slices.any(axis=(1, 2)))
    gaps = np.diff(drawn)
    if not (gaps > 1).any():
        return
    is_wide = gaps > np.ceil(_WIDE_GAP * np.median(gaps))
    overlaps = (slices[drawn[:-1]] & slices[drawn[1:]]).any(axis=(1, 2))
    for gap in np.flatnonzero(is_wide & overlaps):
        warn(
            f"The {gaps[gap] - 1} slices after slice {drawn[gap] + 1} have no contour, and were "
            "interpolated."
        )

    in_plane_box = box_of(slices)[1:]
    for piece in np.split(drawn, np.flatnonzero(is_wide & ~overlaps) + 1):
        if len(piece) > 1:
            fill_slices(slices[:, *in_plane_box], piece, np.arange(piece[0], piece[-1]))


def _is_on_unmarked_series(header: Dataset, frame: str) -> bool:
    """Tell whether release 0.2 wrote this on a derived series, whose UID does not say its turn."""
    is_ours = header.get("Manufacturer") == MAKER
    return is_ours and header.get("SoftwareVersions") == "0.2.0" and frame.startswith("2.25.")
