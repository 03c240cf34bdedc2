"""Reading one structure of an RTSTRUCT or a DICOM SEG as a mask."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from pydicom import Dataset
from scipy import ndimage

from napari_trusseg.data.plane import Plane
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.dicom.canvas import FLAT, Canvas, level_of, references_in
from napari_trusseg.io.dicom.derived import MAKER
from napari_trusseg.io.dicom.files import decoding, planes_of, read_header
from napari_trusseg.io.dicom.pixels import stored_images
from napari_trusseg.io.limits import check_outline_size
from napari_trusseg.io.placing import Label, check_share_outside, choose_structure, share_outside
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.regions import box_of
from napari_trusseg.shapes.slices import fill_slices

_XOR = "CLOSEDPLANAR_XOR"
_CLOSED = ("CLOSED_PLANAR", _XOR)
_LARGEST_HOLE = 0.9  # share of the area round it; a larger contour is the same one drawn again
_SKIPPING = 1.05  # slices between contours, over which some slices get none
_BREAK = 1.5  # usual gaps, over which contours are of two separate parts
_FAR = 1e6  # pixels; the rasteriser takes no larger numbers


def dicom_structures(path: Path) -> dict[int, str]:
    """Return the name of each structure by its number. Other kinds of DICOM file have none."""
    with decoding():
        return _structures_in(read_header(path))


def read_outline(path: Path, label: Label, scan: Scan) -> Mask:
    """Read the structure of this name or number, or else the only one, or the prostate."""
    check_outline_size(path)
    with decoding():
        header = read_header(path)
        if not (names := _structures_in(header)):
            raise TrussegError("This DICOM file is no RTSTRUCT or SEG, or has no closed outline.")
        number = choose_structure(names, label)
        if "SegmentSequence" in header:
            mask = _read_segment(path, header, number, scan)
        else:
            mask = _read_contours(header, number, scan)
    if not mask.any():
        raise TrussegError("The structure lies outside this scan. Pair it with its own images.")
    return mask


def _structures_in(header: Dataset) -> dict[int, str]:
    names = {}
    for roi in header.get("StructureSetROISequence", []):
        contours = _contours_of(header, roi.ROINumber)
        if any(contour.ContourGeometricType in _CLOSED for contour in contours):
            names[int(roi.ROINumber)] = str(roi.get("ROIName", ""))
    for segment in header.get("SegmentSequence", []):
        if segment.SegmentNumber:  # 0 is a label map's background
            names[int(segment.SegmentNumber)] = str(segment.get("SegmentLabel", ""))
    return names


def _contours_of(header: Dataset, number: int) -> list[Dataset]:
    rois = (r for r in header.get("ROIContourSequence", []) if r.ReferencedROINumber == number)
    return [contour for roi in rois for contour in roi.get("ContourSequence", [])]


def _read_contours(header: Dataset, number: int, scan: Scan) -> Mask:
    contours = [c for c in _contours_of(header, number) if c.ContourGeometricType != "POINT"]
    canvas = _canvas_of_roi(header, number, contours, scan)
    rings = [canvas.to_index(_points_of(contour)) for contour in contours]
    spans = np.max([np.ptp(ring, axis=0) for ring in rings], axis=0)
    if spans.min() > FLAT:
        raise TrussegError("The contours do not lie in the scan's slices. Export them as a mask.")
    axis = int(spans.argmin())
    shape = tuple(np.delete(canvas.shape, axis))

    by_level = defaultdict(list)
    for ring in rings:
        by_level[level_of(ring[:, axis])].append(
            Contour(np.delete(ring, axis, 1).clip(-_FAR, _FAR))
        )
    is_xor = any(contour.ContourGeometricType == _XOR for contour in contours)
    planes = {level: _enclosed(own, shape, is_xor) for level, own in by_level.items()}
    stack = canvas.lay(planes, axis, thickness=1)
    check_share_outside(_area_outside([c for own in by_level.values() for c in own], shape))
    if header.get("Manufacturer") != MAKER:  # ours has a contour on every slice of its mask
        _fill_skipped(np.moveaxis(stack, axis, 0), sorted(planes))
    return canvas.to_scan(stack)


def _canvas_of_roi(header: Dataset, number: int, contours: Sequence[Dataset], scan: Scan) -> Canvas:
    """Go by the structure's own frame of reference, which need not be that of the others."""
    (roi,) = (roi for roi in header.StructureSetROISequence if roi.ROINumber == number)
    frame = str(roi.get("ReferencedFrameOfReferenceUID") or header.get("FrameOfReferenceUID") or "")
    listed = header.get("ReferencedFrameOfReferenceSequence", [])
    naming_images = [
        *contours,
        *(each for each in listed if each.get("FrameOfReferenceUID") == frame),
    ]
    return Canvas.of(header, frame, set().union(*map(references_in, naming_images)), scan)


def _points_of(contour: Dataset) -> Array:
    points = np.reshape(np.array(contour.ContourData, float), (-1, 3))
    if contour.ContourGeometricType not in _CLOSED and not np.allclose(points[0], points[-1]):
        raise TrussegError("The structure has an open contour, which has no inside. Close it.")
    return points


def _enclosed(contours: Sequence[Contour], shape: tuple[int, ...], is_xor: bool) -> Mask:
    """Fill the contours of one plane (PS3.3 C.8.8.6.3).

    The standard's holes are keyholes, or contours to combine by XOR. Many programs also draw one as
    a plain contour wholly inside another. Plain contours that repeat or overlap are joined.
    """
    filled = [contour.to_mask(shape) for contour in contours]
    if is_xor:
        return np.logical_xor.reduce(filled)
    enclosed = np.zeros(shape, bool)
    done: list[Mask] = []
    for inside in sorted(filled, key=np.count_nonzero, reverse=True):
        around = [outer for outer in done if outer[inside].all()]
        if around and inside.sum() > _LARGEST_HOLE * around[-1].sum():
            continue
        is_hole = bool(around) and enclosed[ndimage.binary_dilation(inside)].all()
        enclosed[inside] = not is_hole
        done.append(inside)
    return enclosed


def _area_outside(contours: Sequence[Contour], shape: tuple[int, ...]) -> float:
    """Return the share of the contours' area that lies beyond the edges of the slices."""
    limits = -0.5, np.subtract(shape, 0.5)
    whole = sum(abs(contour.signed_area) for contour in contours)
    within = sum(abs(Contour(contour.vertices.clip(*limits)).signed_area) for contour in contours)
    return 1 - within / whole if whole else 0.0


def _fill_skipped(slices: Mask, levels: Sequence[float]) -> None:
    """Interpolate, in place, between contours that lie farther apart than the slices do."""
    known = np.flatnonzero(slices.any(axis=(1, 2)))
    if len(known) < 2 or (usual := np.median(np.diff(levels))) <= _SKIPPING:
        return
    box = box_of(slices)[1:]
    for part in np.split(known, np.flatnonzero(np.diff(known) > np.ceil(_BREAK * usual)) + 1):
        if len(part) > 1:
            fill_slices(slices[:, *box], part, np.arange(part[0], part[-1]))


def _read_segment(path: Path, header: Dataset, number: int, scan: Scan) -> Mask:
    frames = list(_frames_of_segment(path, header, number))
    frame = str(header.get("FrameOfReferenceUID") or "")
    is_placed = all(plane.in_patient for plane, _ in frames)
    if not frames or not is_placed or (scan.grid is None and _names_images(header, scan)):
        return _on_source_images(frames, scan)

    canvas = Canvas.of(header, frame, references_in(header), scan)
    planes: dict[float, Mask] = {}
    points = []
    for plane, inside in frames:
        corner, *ends = canvas.to_index(plane.to_mm(np.eye(3, 2, -1)))
        steps = np.transpose(ends - corner)
        axis = int(np.abs(steps).sum(axis=1).argmin())
        if np.abs(steps[axis]) @ inside.shape > FLAT:
            raise TrussegError("The segmentation is tilted against the scan. Resample it onto it.")
        shape = tuple(np.delete(canvas.shape, axis))
        offset, steps = np.delete(corner, axis), np.delete(steps, axis, axis=0)
        back = np.linalg.inv(steps)
        placed = ndimage.affine_transform(
            inside, back, -back @ offset, shape, order=0, mode="grid-constant"
        )
        level = level_of(corner[axis])
        planes[level] = planes.get(level, placed) | placed
        points.append(np.argwhere(inside) @ steps.T + offset)

    step = np.linalg.norm(canvas.matrix[:3, axis])
    stack = canvas.lay(planes, axis, _thickness(frames[0][0], sorted(planes), float(step)))
    check_share_outside(share_outside(np.vstack(points), shape))
    return canvas.to_scan(stack)


def _frames_of_segment(path: Path, header: Dataset, number: int) -> Iterator[tuple[Plane, Mask]]:
    half = (header.get("MaximumFractionalValue") or 1) / 2
    for plane, image in zip(planes_of(header), stored_images(path, header), strict=True):
        if header.SegmentationType == "LABELMAP":
            inside = image == number
        elif plane.get("SegmentIdentificationSequence", "ReferencedSegmentNumber") == number:
            inside = image > half
        else:
            continue
        if inside.any():
            yield plane, inside


def _thickness(plane: Plane, levels: Sequence[float], step: float) -> float:
    """Return how many slices a frame stands for. Empty frames are left out, so gaps may mislead."""
    stated = plane.get("PixelMeasuresSequence", "SpacingBetweenSlices") or plane.get(
        "PixelMeasuresSequence", "SliceThickness"
    )
    at_most = max(abs(float(stated or 0)) / step, 1)
    return round(float(np.diff(levels).min(initial=at_most)), 2)


def _names_images(header: Dataset, scan: Scan) -> bool:
    own = {plane.header.get("SOPInstanceUID") for plane in scan.header.planes}
    return bool(own & references_in(header))


def _on_source_images(frames: Sequence[tuple[Plane, Mask]], scan: Scan) -> Mask:
    """Put frames that have no position on the images that they name."""
    indices = {
        (plane.header.get("SOPInstanceUID"), plane.number): index
        for index, plane in enumerate(scan.header.planes)
    }
    stack = np.zeros((1, *scan.pixels.shape)[-3:], bool)
    for plane, inside in frames:
        sources = plane.get("DerivationImageSequence", "SourceImageSequence") or []
        named = [
            (source.ReferencedSOPInstanceUID, int(source.get("ReferencedFrameNumber") or 1) - 1)
            for source in sources
        ]
        index = next((indices[image] for image in named if image in indices), None)
        if index is None or inside.shape != stack.shape[1:] or scan.header.is_resampled:
            raise TrussegError("The segmentation refers to other images than this scan's.")
        stack[index] |= inside
    return stack.reshape(scan.pixels.shape)
