"""The size of a DICOM image's pixels, where it comes from, and whether to believe it."""

from dataclasses import dataclass, replace

import numpy as np
from pydicom import Dataset

from napari_trusseg.data.geometry import CONVERTERS_ONE, Length, SpacingSource, is_one, shape_text
from napari_trusseg.data.plane import Plane, number_in, numbers_in
from napari_trusseg.data.scan import Box
from napari_trusseg.io.dicom.files import frames_in

# Codes in an item of the Sequence of Ultrasound Regions (PS3.3 C.8.5.5).
_FORMAT_2D = 1
_UNIT_CM = 3
_TYPE_TISSUE = 1
_TYPE_COLOUR_FLOW = 2

_MM_IN_CM = 10
_SAME_SIZE = 0.01  # relative difference between two pixel sizes that agree
_HARMLESS_OVERRUN = 1  # pixels; many scanners give the row after a region's last

# Eigen's Artemis keeps its voxel size in the private element (1129,xx16).
_ARTEMIS_CREATORS = ("Eigen, Inc", "Eigen Artemis")
_ARTEMIS_GROUP = 0x1129
_ARTEMIS_ELEMENT = 0x16
_SMALLEST_VOXEL_MM = 0.02  # a number outside this range is taken for something else
_LARGEST_VOXEL_MM = 2.0


@dataclass(frozen=True)
class Calibration:
    """What one image's header says of its pixels.

    Attributes
    ----------
    size : (float, float) or None
        A pixel's height and width in mm.
    source : SpacingSource
    doubt : str
        Why the user must confirm or give the size. Empty if it can be trusted.
    aspect : float
        A pixel's width over its height, where `size` is unknown.
    views : tuple of Box
        Where each view lies, if the screen shows several side by side.
    """

    size: tuple[float, float] | None = None
    source: SpacingSource = SpacingSource.UNKNOWN
    doubt: str = ""
    aspect: float = 1.0
    views: tuple[Box, ...] = ()

    @property
    def lengths(self) -> tuple[Length, Length]:
        """The height and the width, each with its source and its doubt."""
        height, width = self.size or (None, None)
        return Length(height, self.source, self.doubt), Length(width, self.source, self.doubt)


def calibration_of(plane: Plane) -> Calibration:
    """Read the tissue regions, the pixel spacing or an Artemis volume's voxel size."""
    header = plane.header
    voxel_mm = _artemis_voxel(header)
    if voxel_mm:
        return Calibration((voxel_mm, voxel_mm), SpacingSource.ARTEMIS)
    regions = _of_regions(header)
    stated = plane.spacing
    is_all_ones = stated is not None and all(map(is_one, stated))
    is_default = is_all_ones and (plane.place is None or regions.size is not None)
    if stated is None or is_default:
        return replace(regions, aspect=_aspect_of(header))

    doubt = regions.doubt
    if regions.size and not np.allclose(regions.size, stated, rtol=_SAME_SIZE):
        doubt = (
            f"The header gives pixels of both {shape_text(stated)} and "
            f"{shape_text(regions.size)} mm. Confirm the spacing."
        )
    elif any(map(is_one, stated)):
        doubt = doubt or CONVERTERS_ONE
    return Calibration(stated, SpacingSource.PIXEL_SPACING, doubt, views=regions.views)


def _aspect_of(header: Dataset) -> float:
    """Return a pixel's width over its height, which is 1 unless the header gives both."""
    ratio = numbers_in(header.get("PixelAspectRatio"))
    if len(ratio) != 2 or not (ratio > 0).all():
        return 1.0
    height, width = ratio
    return float(width / height)


def _of_regions(header: Dataset) -> Calibration:
    regions = _image_regions(header)
    if not regions:
        return Calibration()
    spacings = [
        (_MM_IN_CM * abs(region.PhysicalDeltaY), _MM_IN_CM * abs(region.PhysicalDeltaX))
        for region in regions
    ]
    boxes = tuple(dict.fromkeys(map(_box, regions)))
    views = boxes if len(boxes) > 1 and _lie_apart(boxes) else ()
    if not np.allclose(spacings, spacings[0], rtol=_SAME_SIZE):
        listed = " and ".join(map(shape_text, spacings))
        doubt = f"The views have pixels of {listed} mm. Give the spacing of the transverse one."
        return Calibration(doubt=doubt, views=views)

    _, bottom, _, right = np.max(boxes, axis=0)
    overruns = (bottom - header.Rows, right - header.Columns)
    if max(overruns) <= _HARMLESS_OVERRUN:
        return Calibration(spacings[0], SpacingSource.REGION, views=views)
    doubt = (
        f"The header gives pixels of {shape_text(spacings[0])} mm, but for a region that overruns "
        "the image. That is right after a crop, and wrong after a resize. Confirm the spacing."
    )
    # A region that still ends at one edge shows that the picture kept its size that way.
    was_cropped = 0 <= min(overruns) <= _HARMLESS_OVERRUN
    if was_cropped:
        return Calibration(spacings[0], SpacingSource.REGION, doubt)
    return Calibration(doubt=doubt)


def _image_regions(header: Dataset) -> list[Dataset]:
    """List the calibrated 2D regions that show tissue, or else colour flow, or else anything."""
    regions = list(filter(_is_calibrated_2d, header.get("SequenceOfUltrasoundRegions", [])))
    for data_type in (_TYPE_TISSUE, _TYPE_COLOUR_FLOW):
        of_type = [region for region in regions if region.get("RegionDataType") == data_type]
        if of_type:
            return of_type
    return regions


def _is_calibrated_2d(region: Dataset) -> bool:
    return region.get("RegionSpatialFormat") == _FORMAT_2D and all(
        region.get(f"PhysicalUnits{axis}Direction") == _UNIT_CM
        and number_in(region.get(f"PhysicalDelta{axis}")) != 0
        for axis in "XY"
    )


def _box(region: Dataset) -> Box:
    top = region.get("RegionLocationMinY0") or 0
    last_row = region.get("RegionLocationMaxY1") or 0
    left = region.get("RegionLocationMinX0") or 0
    last_column = region.get("RegionLocationMaxX1") or 0
    return top, last_row + 1, left, last_column + 1


def _lie_apart(boxes: tuple[Box, ...]) -> bool:
    """Tell whether no box holds another's centre, as a zoomed inset's surround does."""
    ranges = np.reshape(boxes, (-1, 1, 2, 2))
    centres = ranges.mean(axis=-1)[:, 0]
    holds = ((ranges[..., 0] < centres) & (centres < ranges[..., 1])).all(axis=-1)
    return bool(holds.sum() == len(boxes))  # each holds its own


def _artemis_voxel(header: Dataset) -> float | None:
    """Read the mm of a cubic voxel, which Artemis keeps as µm in the aspect, or privately."""
    present = header.private_creators(_ARTEMIS_GROUP)
    creators = [creator for creator in _ARTEMIS_CREATORS if creator in present]
    made_by = f"{header.get('Manufacturer')} {header.get('ManufacturerModelName')}".lower()
    is_artemis = creators or "eigen" in made_by or "artemis" in made_by
    if not is_artemis or frames_in(header) < 2:
        return None

    candidates_mm = []
    micrometres = set(numbers_in(header.get("PixelAspectRatio")).tolist())
    if len(micrometres) == 1:
        candidates_mm.append(micrometres.pop() / 1000)
    for creator in creators:
        block = header.private_block(_ARTEMIS_GROUP, creator)
        if _ARTEMIS_ELEMENT in block:
            candidates_mm.append(number_in(block[_ARTEMIS_ELEMENT].value))
    plausible = [mm for mm in candidates_mm if _SMALLEST_VOXEL_MM <= mm <= _LARGEST_VOXEL_MM]
    return plausible[0] if plausible else None
