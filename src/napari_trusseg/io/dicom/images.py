"""Reading ultrasound DICOM: a frame, a cine loop, a multi-frame volume or a series of slices."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydicom import Dataset
from pydicom.tag import Tag

from napari_trusseg.data.geometry import (
    CONVERTERS_ONE,
    Geometry,
    Kind,
    Length,
    SpacingSource,
    is_one,
)
from napari_trusseg.data.given import Given
from napari_trusseg.data.plane import Plane, fan_out, number_in, numbers_in
from napari_trusseg.data.scan import Header, Scan
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.dicom.calibration import Calibration, calibration_of
from napari_trusseg.io.dicom.files import (
    DicomFile,
    decoding,
    frames_in,
    is_image,
    planes_of,
    read_header,
)
from napari_trusseg.io.dicom.gaps import gaps_in
from napari_trusseg.io.dicom.pixels import grey_images
from napari_trusseg.io.dicom.stacking import SAME_MM, Spread, grid_of, have_places, heights_of
from napari_trusseg.io.frames import gathered
from napari_trusseg.io.limits import check_size
from napari_trusseg.io.stamp import Stamp
from napari_trusseg.numerics.arrays import Image

_LOOP_KEYWORDS = ("FrameTime", "FrameTimeVector", "CineRate", "RecommendedDisplayFrameRate")
_SAME_PIXEL_SIZE = 0.001  # relative difference between the images of one stack
_OTHER_SIZE = (
    "The picture has another size than its header says, so its pixels may have too. Confirm the "
    "spacing."
)


@dataclass(frozen=True, eq=False)
class _Decoded:
    """One image: its header, and the grey values and the name of its whole file."""

    plane: Plane
    of_file: Image
    file_name: str

    @property
    def pixels(self) -> Image:
        return self.of_file[self.plane.number]


def read_dicom(files: Sequence[DicomFile], name: str, given: Given) -> Scan:
    """Read one file, or several as a stack. Images that are no parallel slices are a loop."""
    with decoding():
        images = _read_images(files)
        calibration = _shared_calibration(images)
        planes = tuple(image.plane for image in images)
        if fan_out(planes):
            scan = _swept_frames(images, calibration)
            given = replace(given, cine=True)  # they are no slices, whatever step is given
        elif have_places(planes):
            scan = _placed_stack(images, calibration, given)
        elif len(files) > 1:
            scan = _stills(images, calibration)
        elif len(images) > 1:
            scan = _multi_frame(images, calibration)
        else:
            scan = _frame(images[0], calibration)
        geometry = _with_stamp(scan.geometry, images[0].plane.header)
    header = replace(scan.header, views=calibration.views)
    return replace(scan, geometry=given.applied_to(geometry), name=name, header=header)


def _read_images(files: Sequence[DicomFile]) -> list[_Decoded]:
    """Decode every image, once all the headers have shown that they are within the limits."""
    subjects = [file.name if len(files) > 1 else "" for file in files]
    planes_by_file = []
    for file, subject in zip(files, subjects, strict=True):
        with naming(subject):
            planes_by_file.append(_echo_planes(file))
    header = planes_by_file[0][0].header
    check_size((sum(map(len, planes_by_file)), header.Rows, header.Columns))

    images = []
    for file, subject, planes in zip(files, subjects, planes_by_file, strict=True):
        with naming(subject), decoding():
            header = planes[0].header
            of_file = gathered(grey_images(file, header), frames_in(header))
            if len(of_file) < frames_in(header):
                raise EOFError
            images += [_Decoded(plane, of_file, file.name) for plane in planes]
        if images[-1].pixels.shape != images[0].pixels.shape:
            raise TrussegError("The images differ in size, so they are no stack.")
    return images


def _echo_planes(file: DicomFile) -> list[Plane]:
    """List a file's images, without the flow or elasticity that an Enhanced US file may add."""
    header = read_header(file)
    if not is_image(header):
        raise TrussegError("This DICOM file holds no scan. It may be an outline, or a report.")
    planes = planes_of(header)
    echo_planes = [
        plane
        for plane in planes
        if plane.get("ImageDataTypeSequence", "DataType") == "TISSUE_INTENSITY"
    ]
    return echo_planes or planes


def _shared_calibration(images: Sequence[_Decoded]) -> Calibration:
    """Return the images' one pixel size, with any doubt that one of them has."""
    shared, *others = (calibration_of(image.plane) for image in images)
    for other in others:
        if not np.allclose(shared.size or 0, other.size or 0, rtol=_SAME_PIXEL_SIZE):
            raise TrussegError(
                "The images differ in pixel size, as after a change of depth, so they are no stack."
            )
        shared = replace(shared, doubt=shared.doubt or other.doubt)
    header = images[0].plane.header
    if shared.size and images[0].pixels.shape != (header.Rows, header.Columns):
        return replace(shared, doubt=_OTHER_SIZE, views=())
    return shared


def _stacked(images: Sequence[_Decoded]) -> Image:
    """Return the pixels of images in the order in which they were read, if possible uncopied."""
    of_file = images[0].of_file
    is_whole_file = len(images) == len(of_file) and images[-1].of_file is of_file
    return of_file if is_whole_file else np.stack([image.pixels for image in images])


def _frame(image: _Decoded, calibration: Calibration) -> Scan:
    geometry = Geometry(Kind.FRAME, calibration.lengths, header_aspect=calibration.aspect)
    spacing = (None, *(length.mm for length in geometry.pixel))
    grid = grid_of(image.plane, (1, *image.pixels.shape), spacing)
    return Scan(image.pixels, geometry=geometry, grid=grid, header=Header(planes=(image.plane,)))


def _multi_frame(images: Sequence[_Decoded], calibration: Calibration) -> Scan:
    """Make a loop, or a volume if the file gives a step. Its images have no positions each."""
    first = images[0].plane
    pixels = _stacked(images)
    header = Header(planes=tuple(image.plane for image in images))
    step = _stated_step(first, calibration)
    kind = Kind.CINE if step.mm is None else Kind.VOLUME
    geometry = Geometry(kind, calibration.lengths, step, header_aspect=calibration.aspect)

    # The file's one position is that of the first slice, and the others follow along the normal.
    # A negative spacing says that they do not, and programs disagree on where they lie then.
    grid = None
    if kind is Kind.VOLUME and _spacing_between_slices(first) >= 0:
        grid = grid_of(first, pixels.shape, [length.mm for length in geometry.lengths])
    # The slices then lie elsewhere than their planes say, so no DICOM export may refer to those.
    header = replace(header, is_resampled=grid is not None)
    return Scan(pixels, geometry=geometry, grid=grid, header=header)


def _stated_step(plane: Plane, calibration: Calibration) -> Length:
    """Return the step between a file's images. Those of a loop have none, and 1 mm is a default."""
    if calibration.source is SpacingSource.ARTEMIS:
        return calibration.lengths[0]  # its voxels are cubic
    step_mm = abs(_spacing_between_slices(plane))
    if step_mm == 0 or is_one(step_mm) or _is_timed(plane.header):
        return Length()
    return Length(step_mm, SpacingSource.SLICE_SPACING)


def _spacing_between_slices(plane: Plane) -> float:
    return number_in(plane.get("PixelMeasuresSequence", "SpacingBetweenSlices"))


def _is_timed(header: Dataset) -> bool:
    """Tell whether a file has a frame time or a frame rate, or says that its frames go by one."""
    pointers = numbers_in(header.get("FrameIncrementPointer")).tolist()
    return any(keyword in header or int(Tag(keyword)) in pointers for keyword in _LOOP_KEYWORDS)


def _stills(images: Sequence[_Decoded], calibration: Calibration) -> Scan:
    """Make a loop of files with no positions, in the order given. A step makes it a volume."""
    kept = _without_copies(images)
    notes = _copies_note(images, kept)
    if len(kept) == 1:
        scan = _frame(kept[0], calibration)
        return replace(scan, header=replace(scan.header, notes=notes))

    planes = tuple(image.plane for image in kept)
    step = _stated_step(planes[0], calibration)  # kept for a user who says that they are slices
    geometry = Geometry(Kind.CINE, calibration.lengths, step, header_aspect=calibration.aspect)
    gaps = gaps_in(planes, [image.file_name for image in kept])
    header = Header(planes=planes, gaps=gaps, notes=notes)
    return Scan(np.stack([image.pixels for image in kept]), geometry=geometry, header=header)


def _without_copies(stills: Sequence[_Decoded]) -> list[_Decoded]:
    """Keep the first of stills that have the same pixels, and the same number or else UID."""
    kept = []
    by_identity: dict[object, list[_Decoded]] = defaultdict(list)
    for image in stills:
        identity = image.plane.instance or image.plane.header.get("SOPInstanceUID")
        earlier = by_identity[identity]
        if not any(np.array_equal(image.pixels, other.pixels) for other in earlier):
            earlier.append(image)
            kept.append(image)
    return kept


def _swept_frames(images: Sequence[_Decoded], calibration: Calibration) -> Scan:
    geometry = Geometry(Kind.CINE, calibration.lengths, header_aspect=calibration.aspect)
    header = Header(planes=tuple(image.plane for image in images))
    return Scan(_stacked(images), geometry=geometry, header=header)


def _placed_stack(images: Sequence[_Decoded], calibration: Calibration, given: Given) -> Scan:
    """Sort slices along their normal, leave out copies, and put them on an even grid."""
    kept, spread = _sorted_without_copies(images)
    pixels = np.stack([image.pixels for image in kept])
    doubt = CONVERTERS_ONE if is_one(spread.step) else ""
    step = Length(spread.step, SpacingSource.POSITIONS, doubt)
    geometry = Geometry(Kind.VOLUME, calibration.lengths, step, header_aspect=calibration.aspect)
    header = Header(planes=tuple(image.plane for image in kept), notes=_copies_note(images, kept))

    if not spread.is_even and given.applied_to(geometry).step.overrides_header:
        header = replace(header, gaps=f"{spread} Your step was used for all of them. Check it.")
    elif not spread.is_even and not (given.cine or given.sweep):
        pixels = spread.resampled(pixels)
        header = _noting_resampling(header, spread, len(pixels))
    grid = grid_of(kept[0].plane, pixels.shape, [length.mm for length in geometry.lengths])
    return Scan(pixels, geometry=geometry, grid=grid, header=header)


def _noting_resampling(header: Header, spread: Spread, count: int) -> Header:
    note = f"{spread} They were interpolated to {count} slices, {spread.step:.3g} mm apart."
    if spread.has_wide_gap:
        gaps = f"{note} Slices are missing: export the series again."
        return replace(header, is_resampled=True, gaps=gaps)
    return replace(header, is_resampled=True, notes=(*header.notes, note))


def _sorted_without_copies(images: Sequence[_Decoded]) -> tuple[list[_Decoded], Spread]:
    heights = heights_of([image.plane for image in images])
    first, *others = np.argsort(heights, kind="stable")
    kept = [first]
    for number in others:
        image = images[number]
        previous = images[kept[-1]]
        if heights[number] - heights[kept[-1]] >= SAME_MM:
            kept.append(number)
        elif not np.array_equal(image.pixels, previous.pixels):
            names = " and ".join(dict.fromkeys([previous.file_name, image.file_name]))
            raise TrussegError(
                f"Two different images, in {names}, have one position. Remove one, or export one "
                "volume at a time."
            )
    return [images[number] for number in kept], Spread(heights[kept])


def _copies_note(images: Sequence[_Decoded], kept: Sequence[_Decoded]) -> tuple[str, ...]:
    copies = len(images) - len(kept)
    return (f"Exact copies of slices were left out: {copies}.",) if copies else ()


def _with_stamp(geometry: Geometry, header: Dataset) -> Geometry:
    """Trust the lengths of a series that we derived as far as we did when we wrote it."""
    lengths = geometry.lengths
    stamp = Stamp.parse(str(header.get("ImageComments", "")), len(lengths))
    if stamp is None:
        return geometry
    stamped = stamp.applied_to(lengths, [length.mm for length in lengths])
    step = stamped[0] if geometry.kind is Kind.VOLUME else geometry.step
    return replace(geometry, pixel=(stamped[-2], stamped[-1]), step=step)
