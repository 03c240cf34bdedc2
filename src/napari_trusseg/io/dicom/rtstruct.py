"""Filling the contours of one region of interest (ROI) of an RTSTRUCT."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from pydicom import Dataset
from scipy import ndimage

from napari_trusseg.data.plane import numbers_in
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.dicom.canvas import FLAT, Canvas, plane_levels, references_in
from napari_trusseg.io.dicom.derived import MAKER
from napari_trusseg.io.placing import check_share_outside, names_gland
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask
from napari_trusseg.shapes.contour import Contour

# Values of Contour Geometric Type. Markers and needles have the last two.
_XOR = "CLOSEDPLANAR_XOR"
_CLOSED = ("CLOSED_PLANAR", _XOR)
_NO_AREA = ("POINT", "OPEN_NONPLANAR")

_LARGEST_HOLE = 0.9  # share of the area round it; a larger contour is the same one drawn again
_FARTHEST_PIXELS = 1e6  # the rasteriser takes no larger coordinates


def rois_in(header: Dataset) -> dict[int, str]:
    """Return the name of each ROI by its number, but for markers and needles.

    An empty or open ROI is listed, so that no other is ever taken in its place.
    """
    names = {}
    for roi in header.get("StructureSetROISequence", []):
        name = str(roi.get("ROIName", ""))
        types = {contour.ContourGeometricType for contour in _contours_of(header, roi.ROINumber)}
        is_marker = bool(types) and types.issubset(_NO_AREA)
        if names_gland(name) or not is_marker:
            names[int(roi.ROINumber)] = name
    return names


def read_roi(header: Dataset, number: int, name: str, scan: Scan) -> Mask:
    """Return the mask on `scan` of the ROI of this `number`, which messages call by its `name`."""
    items = [each for each in _contours_of(header, number) if each.ContourGeometricType != "POINT"]
    if not items:
        raise TrussegError(
            f"The structure {name} has no contour. Outline it, or choose another (--label)."
        )
    canvas = _canvas_of_roi(header, number, items, scan)
    rings = [canvas.to_index(_closed_points(item, name)) for item in items]
    axis = _axis_across(rings)
    slice_shape = tuple(np.delete(canvas.shape, axis))

    levels = plane_levels([float(ring[:, axis].mean()) for ring in rings])
    contours = [
        Contour(np.delete(ring, axis, axis=1).clip(-_FARTHEST_PIXELS, _FARTHEST_PIXELS))
        for ring in rings
    ]
    by_level = defaultdict(list)
    for level, contour in zip(levels, contours, strict=True):
        by_level[level].append(contour)
    is_xor = any(item.ContourGeometricType == _XOR for item in items)
    planes = {level: _enclosed(own, slice_shape, is_xor) for level, own in by_level.items()}

    # Ours has a contour on every slice of its mask, unless its name gives another plane spacing.
    is_whole = header.get("Manufacturer") == MAKER and not header.get("StructureSetName")
    stack = canvas.lay(planes, axis, thickness=1, interpolate=not is_whole)
    check_share_outside(_area_outside(contours, slice_shape))
    return canvas.to_scan(stack)


def _contours_of(header: Dataset, number: int) -> list[Dataset]:
    """List the items of an ROI's Contour Sequence that have any points."""
    return [
        contour
        for roi in header.get("ROIContourSequence", [])
        if roi.ReferencedROINumber == number
        for contour in roi.get("ContourSequence", [])
        if _text_of(contour)
    ]


def _text_of(contour: Dataset) -> bytes:
    """Return a contour's numbers as they are stored, since pydicom is slow to parse them."""
    element = contour.get_item("ContourData")
    return element.value.strip(b"\0 ") if element and element.value else b""


def _canvas_of_roi(header: Dataset, number: int, contours: Sequence[Dataset], scan: Scan) -> Canvas:
    """Go by the ROI's own frame of reference, which need not be that of the others."""
    (roi,) = (roi for roi in header.StructureSetROISequence if roi.ROINumber == number)
    frame = str(roi.get("ReferencedFrameOfReferenceUID") or header.get("FrameOfReferenceUID") or "")
    references: set[str] = set()
    for contour in contours:
        references.update(*map(references_in, contour.get("ContourImageSequence", [])))
    for listed in header.get("ReferencedFrameOfReferenceSequence", []):
        if listed.get("FrameOfReferenceUID") == frame:
            references |= references_in(listed)
    return Canvas.of(header, frame, references, scan)


def _closed_points(contour: Dataset, name: str) -> Array:
    """Return a contour's points (n, 3) in mm. One that ends where it starts counts as closed."""
    numbers = numbers_in(_text_of(contour))
    if len(numbers) == 0 or len(numbers) % 3:
        raise TrussegError(f"A contour of {name} has malformed numbers. Export it again.")
    points = numbers.reshape(-1, 3)
    if contour.ContourGeometricType not in _CLOSED and not np.allclose(points[0], points[-1]):
        raise TrussegError(
            f"The structure {name} has an open contour, which has no inside. Close it."
        )
    return points


def _axis_across(rings: Sequence[IndexPoints]) -> int:
    """Return the array axis along which every contour is flat."""
    spans = np.max([np.ptp(ring, axis=0) for ring in rings], axis=0)
    if spans.min() > FLAT:
        raise TrussegError("The contours do not lie in the scan's slices. Export them as a mask.")
    return int(spans.argmin())


def _enclosed(contours: Sequence[Contour], shape: tuple[int, ...], is_xor: bool) -> Mask:
    """Fill the contours of one plane (PS3.3 C.8.8.6.3).

    The standard's holes are keyholes, or contours to combine by XOR. Many programs also draw one as
    a plain contour wholly inside another. Plain contours that repeat or overlap are joined.
    """
    filled = [contour.to_mask(shape) for contour in contours]
    if is_xor:
        return np.logical_xor.reduce(filled)
    enclosed = np.zeros(shape, bool)
    larger: list[Mask] = []
    for inside in sorted(filled, key=np.count_nonzero, reverse=True):
        around = [outer for outer in larger if outer[inside].all()]
        if around and inside.sum() > _LARGEST_HOLE * around[-1].sum():
            continue
        is_hole = bool(around) and enclosed[ndimage.binary_dilation(inside)].all()
        enclosed[inside] = not is_hole
        larger.append(inside)
    return enclosed


def _area_outside(contours: Sequence[Contour], shape: tuple[int, ...]) -> float:
    """Return the share of the contours' area that lies beyond the edges of the slices."""
    clipped = [Contour(each.vertices.clip(-0.5, np.subtract(shape, 0.5))) for each in contours]
    whole = sum(abs(contour.signed_area) for contour in contours)
    within = sum(abs(contour.signed_area) for contour in clipped)
    return 1 - within / whole if whole else 0.0
