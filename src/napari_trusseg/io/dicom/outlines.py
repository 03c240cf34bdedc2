"""Reading one structure of an RTSTRUCT or a DICOM SEG as a mask."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from pydicom import Dataset
from scipy import ndimage

from napari_trusseg.arrays import Array, Mask
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.dicom.pixels import stored_images
from napari_trusseg.io.dicom.planes import Plane, decoding, planes_of, read_header
from napari_trusseg.io.limits import check_outline_size
from napari_trusseg.scan import Scan
from napari_trusseg.shapes.contour import Contour

_GLAND = re.compile(r"(whole)?prostat[ea](gland)?|(whole)?gland")
_FLAT = 0.25  # slices that a contour may span


def list_structures(path: Path) -> dict[int, str]:
    """Return the name of each structure by its number. Other kinds of DICOM file have none."""
    with naming(path), decoding():
        return _structures_in(read_header(path))


def _structures_in(header: Dataset) -> dict[int, str]:
    closed = {
        roi.ReferencedROINumber for roi in header.get("ROIContourSequence", []) if _rings(roi)
    }
    rois = (roi for roi in header.get("StructureSetROISequence", []) if roi.ROINumber in closed)
    return {int(roi.ROINumber): str(roi.get("ROIName", "")) for roi in rois} | {
        int(segment.SegmentNumber): str(segment.get("SegmentLabel", ""))
        for segment in header.get("SegmentSequence", [])
        if segment.SegmentNumber  # 0 is a label map's background
    }


def read_outline(path: Path, label: int | str | None, scan: Scan) -> Mask:
    """Read the structure of this name or number, or else the only one, or the prostate."""
    check_outline_size(path)
    with decoding():
        header = read_header(path)
        number = _choose(_structures_in(header), label)
        _require_same_frame(header, scan)
        fill = _fill_segment if "SegmentSequence" in header else _fill_contours
        mask = fill(header, number, scan)
    if not mask.any():
        raise TrussegError("The structure lies outside this scan. Pair it with its own images.")
    return mask


def _choose(names: Mapping[int, str], label: int | str | None) -> int:
    if not names:
        raise TrussegError("This DICOM file is no RTSTRUCT or SEG, or has no closed outline.")
    if label is None:
        plain = {number: re.sub(r"[\W_]", "", name.casefold()) for number, name in names.items()}
        chosen = [number for number in names if len(names) == 1 or _GLAND.fullmatch(plain[number])]
    else:
        named = [n for n, name in names.items() if name.casefold() == str(label).casefold()]
        chosen = named or [number for number in names if number == label]
    if len(chosen) != 1:
        listed = ", ".join(f"{number} ({name})" for number, name in names.items())
        raise TrussegError(f"Choose the prostate by its name or number (--label): {listed}.")
    return chosen[0]


def _require_same_frame(header: Dataset, scan: Scan) -> None:
    items = (header, *header.get("StructureSetROISequence", []))
    ours = {
        i.get(k) for i in items for k in ("FrameOfReferenceUID", "ReferencedFrameOfReferenceUID")
    }
    theirs = scan.header.planes and scan.header.planes[0].header.get("FrameOfReferenceUID")
    if theirs and any(ours) and theirs not in ours:
        raise TrussegError("The outline was drawn on another scan: its frame of reference differs.")


def _rings(roi: Dataset) -> list[Dataset]:
    contours = roi.get("ContourSequence", [])
    return [c for c in contours if c.ContourGeometricType in ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")]


def _to_index(scan: Scan) -> Array:
    """Return the matrix (3, 4) from mm to (slice, row, column). A frame is a slice of 1 mm."""
    if scan.grid is None:
        raise TrussegError("The outline is placed in mm, but its scan has no position.")
    affine = scan.affine
    if scan.kind == "frame":
        normal = np.cross(affine[:, 1], affine[:, 0])
        affine = np.column_stack([normal / np.linalg.norm(normal), affine])
    return np.linalg.inv(np.vstack([affine, [0, 0, 0, 1]]))[:3]


def _fill_contours(header: Dataset, number: int, scan: Scan) -> Mask:
    """Give each slice the nearest plane of contours. One contour inside another is a hole."""
    matrix, mask = _to_index(scan), np.zeros((1, *scan.pixels.shape)[-3:], bool)
    rings = [
        np.reshape(np.array(ring.ContourData, float), (-1, 3)) @ matrix[:, :3].T + matrix[:, 3]
        for roi in header.ROIContourSequence
        if roi.ReferencedROINumber == number
        for ring in _rings(roi)
    ]
    spans = np.max([np.ptp(ring, axis=0) for ring in rings], axis=0)
    if spans.min() > _FLAT:
        raise TrussegError("The contours do not lie in the scan's slices. Export them as a mask.")
    axis = int(spans.argmin())
    planes, slices = defaultdict(list), np.moveaxis(mask, axis, 0)
    for ring in rings:
        planes[round(ring[:, axis].mean(), 2)].append(np.delete(ring, axis, axis=1))
    for level in sorted(planes, key=lambda level: -abs(level - round(level))):
        if 0 <= round(level) < len(slices):
            filled = (
                Contour(ring.clip(-1e6, 1e6)).to_mask(slices.shape[1:]) for ring in planes[level]
            )
            slices[round(level)] = np.logical_xor.reduce(list(filled))
    return mask.reshape(scan.pixels.shape)


def _fill_segment(header: Dataset, number: int, scan: Scan) -> Mask:
    mask = np.zeros((1, *scan.pixels.shape)[-3:], bool)
    half = (header.get("MaximumFractionalValue") or 1) / 2
    for plane, image in zip(planes_of(header), stored_images(header), strict=True):
        if header.SegmentationType == "LABELMAP":
            inside = image == number
        elif plane.get("SegmentIdentificationSequence", "ReferencedSegmentNumber") == number:
            inside = image > half
        else:
            continue
        if plane.in_patient and scan.grid:
            _put_by_position(inside, plane, _to_index(scan), mask)
        else:
            mask[_source_slice(plane, scan)] |= inside
    return mask.reshape(scan.pixels.shape)


def _put_by_position(inside: Mask, plane: Plane, to_index: Array, mask: Mask) -> None:
    corner, *ends = plane.to_mm(np.eye(3, 2, -1)) @ to_index[:, :3].T + to_index[:, 3]
    steps = np.transpose(ends - corner)
    axis = int(np.abs(steps).sum(axis=1).argmin())
    if np.abs(steps[axis]) @ inside.shape > _FLAT:
        raise TrussegError(
            "The segmentation is tilted against the scan. Resample it onto the scan."
        )
    slices, back = np.moveaxis(mask, axis, 0), np.linalg.inv(np.delete(steps, axis, axis=0))
    if 0 <= (index := round(corner[axis])) < len(slices):
        slices[index] |= ndimage.affine_transform(
            inside,
            back,
            -back @ np.delete(corner, axis),
            slices.shape[1:],
            order=0,
            mode="grid-constant",
        )


def _source_slice(plane: Plane, scan: Scan) -> int:
    """Find the image that one with no position was drawn on."""
    for source in plane.get("DerivationImageSequence", "SourceImageSequence") or []:
        wanted = source.ReferencedSOPInstanceUID, int(source.get("ReferencedFrameNumber") or 1) - 1
        for index, own in enumerate(scan.header.planes):
            if (own.header.get("SOPInstanceUID"), own.number) == wanted:
                return index
    raise TrussegError("The segmentation refers to other images than this scan's.")
