"""Putting the frames of one segment of a DICOM SEG onto its scan."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydicom import Dataset
from scipy import ndimage

from napari_trusseg.data.plane import Plane, number_in
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.dicom.canvas import (
    FLAT,
    Canvas,
    UnevenImages,
    plane_levels,
    references_in,
)
from napari_trusseg.io.dicom.files import planes_of
from napari_trusseg.io.dicom.pixels import stored_images
from napari_trusseg.io.dicom.stacking import have_places
from napari_trusseg.io.placing import check_share_outside, share_outside
from napari_trusseg.numerics.arrays import IndexPoints, Mask

_FIRST_PIXELS = np.array([[0, 0], [1, 0], [0, 1]])  # the first, the one below, the one beside


class _Frame(NamedTuple):
    """One image of a SEG: its header, and the pixels that are inside the segment."""

    plane: Plane
    inside: Mask


class _PlacedFrame(NamedTuple):
    """A frame at a `level` across an `axis` of a canvas.

    `inside` is on the canvas's pixels. `points` (n, 2) also has what lies beyond their edge.
    """

    axis: int
    level: float
    inside: Mask
    points: IndexPoints


def segments_in(header: Dataset) -> dict[int, str]:
    """Return the name of each segment by its number."""
    return {
        int(segment.SegmentNumber): str(segment.get("SegmentLabel", ""))
        for segment in header.get("SegmentSequence", [])
        if segment.SegmentNumber  # 0 is a label map's background
    }


def read_segment(path: Path, header: Dataset, number: int, name: str, scan: Scan) -> Mask:
    """Return the mask on `scan` of the segment of this `number`, called `name` in messages."""
    frames = list(_frames_of(path, header, number))
    if not frames:
        raise TrussegError(f"The segment {name} is empty. Outline it, or choose another (--label).")
    if not _have_positions(frames) or (scan.grid is None and _names_images(header, scan)):
        return _on_source_images(frames, scan)

    frame_of_reference = str(header.get("FrameOfReferenceUID") or "")
    canvas = Canvas.of(header, frame_of_reference, references_in(header), scan)
    placed = [_placed(frame, canvas) for frame in frames]
    axis = placed[0].axis
    planes: dict[float, Mask] = {}
    for level, frame in zip(plane_levels([each.level for each in placed]), placed, strict=True):
        planes[level] = planes.get(level, frame.inside) | frame.inside

    step_mm = float(np.linalg.norm(canvas.matrix[:3, axis]))
    stack = canvas.lay(planes, axis, _thickness(frames[0].plane, sorted(planes), step_mm))
    points = np.vstack([frame.points for frame in placed])
    check_share_outside(share_outside(points, placed[0].inside.shape))
    return canvas.to_scan(stack)


def _frames_of(path: Path, header: Dataset, number: int) -> Iterator[_Frame]:
    """Yield the frames that have any pixel of a segment. Fractions are cut at half."""
    half = (header.get("MaximumFractionalValue") or 1) / 2
    for plane, image in zip(planes_of(header), stored_images(path, header), strict=True):
        if header.SegmentationType == "LABELMAP":
            inside = image == number
        elif plane.get("SegmentIdentificationSequence", "ReferencedSegmentNumber") == number:
            inside = image > half
        else:
            continue
        if inside.any():
            yield _Frame(plane, inside)


def _have_positions(frames: Sequence[_Frame]) -> bool:
    """Tell whether frames have positions of their own, and not all that of one source file."""
    planes = [frame.plane for frame in frames]
    return all(plane.in_patient for plane in planes) and (len(planes) == 1 or have_places(planes))


def _placed(frame: _Frame, canvas: Canvas) -> _PlacedFrame:
    """Resample a frame onto the pixels of the canvas's slices, by the nearest pixel."""
    corner, *neighbours = canvas.to_index(frame.plane.to_mm(_FIRST_PIXELS))
    steps = np.transpose(neighbours - corner)  # (3, 2): of one row and of one column
    axis = int(np.abs(steps).sum(axis=1).argmin())
    if np.abs(steps[axis]) @ frame.inside.shape > FLAT:
        raise TrussegError("The segmentation is tilted against the scan. Resample it onto it.")

    offset = np.delete(corner, axis)
    to_canvas = np.delete(steps, axis, axis=0)
    to_frame = np.linalg.inv(to_canvas)
    inside = ndimage.affine_transform(
        frame.inside,
        to_frame,
        offset=-to_frame @ offset,
        output_shape=tuple(np.delete(canvas.shape, axis)),
        order=0,
        mode="grid-constant",
    )
    points = np.argwhere(frame.inside) @ to_canvas.T + offset
    return _PlacedFrame(axis, float(corner[axis]), inside, points)


def _thickness(plane: Plane, levels: Sequence[float], step_mm: float) -> float:
    """Return how many slices a frame stands for. Empty frames are left out, so gaps may mislead."""
    spacing_mm = number_in(plane.get("PixelMeasuresSequence", "SpacingBetweenSlices"))
    thickness_mm = number_in(plane.get("PixelMeasuresSequence", "SliceThickness"))
    at_most = max(abs(spacing_mm or thickness_mm) / step_mm, 1)
    return round(float(np.diff(levels).min(initial=at_most)), 2)


def _names_images(header: Dataset, scan: Scan) -> bool:
    own = {plane.header.get("SOPInstanceUID") for plane in scan.header.planes}
    return bool(own & references_in(header))


def _on_source_images(frames: Sequence[_Frame], scan: Scan) -> Mask:
    """Put frames that have no position on the images that they name."""
    indices = {
        (plane.header.get("SOPInstanceUID"), plane.number): index
        for index, plane in enumerate(scan.header.planes)
    }
    stack = np.zeros((len(scan.header.planes), *scan.pixels.shape[-2:]), bool)
    for frame in frames:
        named = [indices[image] for image in _sources_of(frame.plane) if image in indices]
        if not named or frame.inside.shape != stack.shape[1:]:
            raise TrussegError("The segmentation refers to other images than this scan's.")
        stack[named[0]] |= frame.inside

    uneven = UnevenImages.of(scan)
    if uneven:
        stack = uneven.to_slices(stack)
    return stack.reshape(scan.pixels.shape)


def _sources_of(plane: Plane) -> Iterator[tuple[str, int]]:
    """Yield the UID, and the frame counted from 0, of each image that a frame was drawn on."""
    for source in plane.get("DerivationImageSequence", "SourceImageSequence") or []:
        yield source.ReferencedSOPInstanceUID, int(source.get("ReferencedFrameNumber") or 1) - 1
