"""The size of a DICOM image's pixels, where it comes from, and whether to believe it."""

from dataclasses import dataclass, replace

import numpy as np
from pydicom import Dataset

from napari_trusseg.data.geometry import CONVERTERS_ONE, Length, SpacingSource, shape_text
from napari_trusseg.data.plane import Plane
from napari_trusseg.data.scan import Box
from napari_trusseg.io.dicom.files import frames_in

_2D, _CM = 1, 3  # a region's spatial format and its units (PS3.3 C.8.5.5)
_TISSUE, _COLOUR_FLOW = 1, 2  # its data types
_SAME = 0.01
_ARTEMIS_CREATORS = ("Eigen, Inc", "Eigen Artemis")
_ARTEMIS_MM = (0.02, 2.0)


@dataclass(frozen=True)
class Calibration:
    """What one image's header says of its pixels.

    Attributes
    ----------
    size : (float, float) or None
        A pixel's height and width in mm.
    source : SpacingSource
    doubt : str
    aspect : float
        A pixel's width over its height, where `size` is unknown.
    views : tuple of Box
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
    if voxel := _artemis_voxel(header):
        return Calibration((voxel, voxel), SpacingSource.ARTEMIS)
    regions = _of_regions(header)
    stated = plane.spacing
    is_default = stated == (1, 1) and (plane.place is None or regions.size is not None)
    if stated is None or is_default:
        height, width = header.get("PixelAspectRatio") or (1, 1)
        return replace(regions, aspect=float(width / height) if height > 0 and width > 0 else 1.0)

    doubt = regions.doubt
    if regions.size and not np.allclose(regions.size, stated, rtol=_SAME):
        doubt = (
            f"The header gives pixels of both {shape_text(stated)} and "
            f"{shape_text(regions.size)} mm. Confirm the spacing."
        )
    elif 1 in stated:
        doubt = doubt or CONVERTERS_ONE
    return Calibration(stated, SpacingSource.PIXEL_SPACING, doubt, views=regions.views)


def _of_regions(header: Dataset) -> Calibration:
    regions = [
        region
        for region in header.get("SequenceOfUltrasoundRegions", [])
        if region.get("RegionSpatialFormat") == _2D
        and region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CM
        and all(0 < abs(region.get(f"PhysicalDelta{axis}") or 0) < np.inf for axis in "XY")
    ]
    tissue, flow = (
        [region for region in regions if region.get("RegionDataType") == kind]
        for kind in (_TISSUE, _COLOUR_FLOW)
    )
    if not (regions := tissue or flow or regions):
        return Calibration()
    spacings = [(10 * abs(r.PhysicalDeltaY), 10 * abs(r.PhysicalDeltaX)) for r in regions]
    boxes = tuple(dict.fromkeys(map(_box, regions)))
    views = boxes if len(boxes) > 1 and _lie_apart(boxes) else ()
    if not np.allclose(spacings, spacings[0], rtol=_SAME):
        listed = " and ".join(map(shape_text, spacings))
        doubt = f"The views have pixels of {listed} mm. Give the spacing of the transverse one."
        return Calibration(doubt=doubt, views=views)

    found = Calibration(spacings[0], SpacingSource.REGION, views=views)
    overrun = np.max(boxes, axis=0)[1::2] - (header.Rows, header.Columns)
    if overrun.max() <= 1:  # many scanners write the row after the last
        return found
    doubt = (
        f"The header gives pixels of {shape_text(spacings[0])} mm, but for a region that overruns "
        "the image. That is right after a crop, and wrong after a resize. Confirm the spacing."
    )
    # A region that still ends at one edge shows that the picture kept its size that way.
    cropped = 0 <= overrun.min() <= 1
    return replace(found, doubt=doubt, views=()) if cropped else Calibration(doubt=doubt)


def _box(region: Dataset) -> Box:
    rows = region.get("RegionLocationMinY0") or 0, (region.get("RegionLocationMaxY1") or 0) + 1
    columns = region.get("RegionLocationMinX0") or 0, (region.get("RegionLocationMaxX1") or 0) + 1
    return (*rows, *columns)


def _lie_apart(boxes: tuple[Box, ...]) -> bool:
    """Tell whether no box holds another's centre, as a zoomed inset's surround does."""
    ranges = np.reshape(boxes, (-1, 1, 2, 2))
    centres = ranges.mean(axis=-1)[:, 0]
    holds = ((ranges[..., 0] < centres) & (centres < ranges[..., 1])).all(axis=-1)
    return bool(holds.sum() == len(boxes))


def _artemis_voxel(header: Dataset) -> float | None:
    """Read the mm of a cubic voxel, which Artemis keeps as µm in the aspect, or privately."""
    creators = [c for c in _ARTEMIS_CREATORS if c in header.private_creators(0x1129)]
    made_by = f"{header.get('Manufacturer')} {header.get('ManufacturerModelName')}".lower()
    is_artemis = creators or "eigen" in made_by or "artemis" in made_by
    if not is_artemis or frames_in(header) < 2:
        return None
    sizes = [size / 1000 for size in set(header.get("PixelAspectRatio") or ())]
    sizes = sizes if len(sizes) == 1 else []
    for block in (header.private_block(0x1129, creator) for creator in creators):
        if 0x16 in block:
            value = block[0x16].value
            sizes.append(float(value.strip(b"\0") if isinstance(value, bytes) else value))
    return next((size for size in sizes if _ARTEMIS_MM[0] <= size <= _ARTEMIS_MM[1]), None)
