"""Reading ultrasound DICOM: a frame, a cine loop, a multi-frame volume or a series of slices."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from pydicom import Dataset

from napari_trusseg.data.geometry import (
    CONVERTERS_ONE,
    Geometry,
    Given,
    Kind,
    Length,
    SpacingSource,
)
from napari_trusseg.data.plane import Plane
from napari_trusseg.data.scan import Header, Scan
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.dicom.calibration import Calibration, calibration_of
from napari_trusseg.io.dicom.files import DicomFile, decoding, planes_of, read_header
from napari_trusseg.io.dicom.pixels import grey_images
from napari_trusseg.io.dicom.stacking import SAME_MM, Spread, grid_of, have_places, heights_of
from napari_trusseg.io.limits import check_size
from napari_trusseg.io.stamp import Stamp
from napari_trusseg.numerics.arrays import Array

_NOT_SCANS = ("SEG", "RTDOSE", "RTSTRUCT")
_MOST_LISTED = 6
_OTHER_SIZE = (
    "The picture has another size than its header says, so its pixels may have too. Confirm the "
    "spacing."
)


@dataclass(frozen=True, eq=False)
class _Image:
    plane: Plane
    pixels: Array
    file_name: str


def is_image(header: Dataset) -> bool:
    """Tell a scan from an outline, a report or an index of files."""
    return "Rows" in header and header.get("Modality") not in _NOT_SCANS


def read_dicom(files: Sequence[DicomFile], name: str, given: Given) -> Scan:
    """Read one file, or several as a stack. Images with no distinct places are a cine loop."""
    with decoding():
        images = _read_images(files)
        calibration = _shared_calibration(images)
        if have_places([image.plane for image in images]):
            scan = _placed_stack(images, calibration, given)
        elif len(files) > 1:
            scan = _stills(images, calibration)
        else:
            scan = _one_file(images, calibration)
        geometry = _with_stamp(scan.geometry, images[0].plane.header)
    header = replace(scan.header, views=calibration.views)
    return replace(scan, geometry=given.applied_to(geometry), name=name, header=header)


def _read_images(files: Sequence[DicomFile]) -> list[_Image]:
    """Decode every image, once all the headers have shown that they are within the limits."""
    subjects = [file.name if len(files) > 1 else "" for file in files]
    listed = []
    for file, subject in zip(files, subjects, strict=True):
        with naming(subject):
            listed.append(_echo_planes(file))
    header = listed[0][0].header
    check_size((sum(map(len, listed)), header.Rows, header.Columns))

    images = []
    for file, subject, planes in zip(files, subjects, listed, strict=True):
        with naming(subject), decoding():
            pixels = list(grey_images(file, planes[0].header))
            images += [_Image(plane, pixels[plane.number], file.name) for plane in planes]
        if images[-1].pixels.shape != images[0].pixels.shape:
            raise TrussegError("The images differ in size, so they are no stack.")
    return images


def _echo_planes(file: DicomFile) -> list[Plane]:
    """List a file's images, without the flow or elasticity that an Enhanced US file may add."""
    header = read_header(file)
    if not is_image(header):
        raise TrussegError("This DICOM file holds no scan. It may be an outline, or a report.")
    planes = planes_of(header)
    echo = [p for p in planes if p.get("ImageDataTypeSequence", "DataType") == "TISSUE_INTENSITY"]
    return echo or planes


def _shared_calibration(images: Sequence[_Image]) -> Calibration:
    """Return the images' one pixel size, with any doubt that one of them has."""
    first, *others = (calibration_of(image.plane) for image in images)
    for other in others:
        if not np.allclose(first.size or 0, other.size or 0, rtol=0.001):
            raise TrussegError(
                "The images differ in pixel size, as after a change of depth, so they are no stack."
            )
        first = replace(first, doubt=first.doubt or other.doubt)
    header = images[0].plane.header
    if first.size and images[0].pixels.shape != (header.Rows, header.Columns):
        return replace(first, doubt=_OTHER_SIZE, views=())
    return first


def _one_file(images: Sequence[_Image], calibration: Calibration) -> Scan:
    """Make a frame, a loop, or a volume whose header gives a step and no positions."""
    first = images[0]
    geometry = Geometry(Kind.FRAME, calibration.lengths, header_aspect=calibration.aspect)
    header = Header(planes=tuple(image.plane for image in images))
    if len(images) == 1:
        spacing = (None, *(length.mm for length in geometry.pixel))
        grid = grid_of(first.plane, (1, *first.pixels.shape), spacing)
        return Scan(first.pixels, geometry=geometry, grid=grid, header=header)

    if calibration.source is SpacingSource.ARTEMIS:
        geometry = replace(geometry, kind=Kind.VOLUME, step=geometry.pixel[0])
    elif step := _stated_step(first.plane):
        geometry = replace(
            geometry, kind=Kind.VOLUME, step=Length(step, SpacingSource.SLICE_SPACING)
        )
    else:
        geometry = replace(geometry, kind=Kind.CINE)
    return Scan(np.stack([image.pixels for image in images]), geometry=geometry, header=header)


def _stated_step(plane: Plane) -> float:
    """Return the mm between a file's images, or 0 if they are timed or 1, a converter's default."""
    step = abs(float(plane.get("PixelMeasuresSequence", "SpacingBetweenSlices") or 0))
    timed = "FrameTime" in plane.header or "FrameTimeVector" in plane.header
    return 0 if timed or step == 1 else step


def _stills(images: Sequence[_Image], calibration: Calibration) -> Scan:
    """Make a loop of files with no positions, in the order given. A step makes it a volume."""
    kept: list[_Image] = []
    twins: dict[object, list[_Image]] = defaultdict(list)
    for image in images:
        earlier = twins[_identity(image)]
        if not any(np.array_equal(image.pixels, twin.pixels) for twin in earlier):
            earlier.append(image)
            kept.append(image)
    scan = _one_file(kept, calibration)
    geometry = scan.geometry if len(kept) == 1 else scan.geometry.as_cine()
    header = replace(scan.header, gaps=_gaps_in_numbers(kept), notes=_copies_note(images, kept))
    return replace(scan, geometry=geometry, header=header)


def _identity(image: _Image) -> object:
    """Return what a still shares with a copy of itself, even if that got a new UID."""
    return image.plane.instance or image.plane.header.get("SOPInstanceUID")


def _gaps_in_numbers(images: Sequence[_Image]) -> str:
    """Name the stills before which the count skips or repeats. Only a user knows which is meant."""
    numbers = [image.plane.instance for image in images]
    steps = np.diff(numbers)
    if not steps.any():
        return ""
    usual = steps[steps != 0].min()
    odd = [
        f"{a} to {b}"
        for (a, b), step in zip(pairwise(numbers), steps, strict=True)
        if step != usual
    ]
    if not odd:
        return ""
    return (
        f"The images' numbers go from {', '.join(odd[:_MOST_LISTED])}, so a slice may be missing "
        "or doubled, and the volume wrong. Check the series."
    )


def _placed_stack(images: Sequence[_Image], calibration: Calibration, given: Given) -> Scan:
    """Sort slices along their normal, leave out copies, and put them on an even grid."""
    kept, spread = _sorted_without_copies(images)
    pixels = np.stack([image.pixels for image in kept])
    step = Length(spread.step, SpacingSource.POSITIONS, CONVERTERS_ONE if spread.step == 1 else "")
    geometry = Geometry(Kind.VOLUME, calibration.lengths, step, header_aspect=calibration.aspect)
    header = Header(planes=tuple(image.plane for image in kept), notes=_copies_note(images, kept))

    if not spread.is_even and given.applied_to(geometry).step.overrides_header:
        header = replace(header, gaps=f"{spread} Your step was used for all of them. Check it.")
    elif not spread.is_even and not given.cine:
        pixels = spread.resampled(pixels)
        told = (
            f"{spread} They were interpolated to {len(pixels)} slices, {spread.step:.3g} mm apart."
        )
        if spread.has_wide_gap:
            header = replace(header, gaps=f"{told} Slices are missing: export the series again.")
        else:
            header = replace(header, notes=(*header.notes, told))
        header = replace(header, is_resampled=True)
    grid = grid_of(kept[0].plane, pixels.shape, [length.mm for length in geometry.lengths])
    return Scan(pixels, geometry=geometry, grid=grid, header=header)


def _sorted_without_copies(images: Sequence[_Image]) -> tuple[list[_Image], Spread]:
    heights = heights_of([image.plane for image in images])
    first, *others = np.argsort(heights, kind="stable")
    kept = [first]
    for number in others:
        image, before = images[number], images[kept[-1]]
        if heights[number] - heights[kept[-1]] >= SAME_MM:
            kept.append(number)
        elif not np.array_equal(image.pixels, before.pixels):
            names = " and ".join(dict.fromkeys([before.file_name, image.file_name]))
            raise TrussegError(
                f"Two different images, in {names}, have one position. Remove one, or export one "
                "volume at a time."
            )
    return [images[number] for number in kept], Spread(heights[kept])


def _copies_note(images: Sequence[_Image], kept: Sequence[_Image]) -> tuple[str, ...]:
    copies = len(images) - len(kept)
    return (f"Exact copies of slices were left out: {copies}.",) if copies else ()


def _with_stamp(geometry: Geometry, header: Dataset) -> Geometry:
    """Trust the lengths of a series that we derived as far as we did when we wrote it."""
    lengths = geometry.lengths
    stamp = Stamp.parse(str(header.get("ImageComments", "")), len(lengths))
    if stamp is None:
        return geometry
    *step, height, width = stamp.applied_to(lengths, [length.mm for length in lengths])
    return replace(geometry, pixel=(height, width), step=step[0] if step else geometry.step)
