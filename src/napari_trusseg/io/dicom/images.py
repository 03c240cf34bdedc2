"""Reading ultrasound DICOM: a frame, a cine loop, a multi-frame volume or a series of slices."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydicom import Dataset

from napari_trusseg.arrays import Array
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.dicom.calibration import Calibration, calibration_of
from napari_trusseg.io.dicom.geometry import grid_of, have_places, in_order
from napari_trusseg.io.dicom.pixels import grey_images
from napari_trusseg.io.dicom.planes import Plane, decoding, planes_of, read_header
from napari_trusseg.io.limits import check_size
from napari_trusseg.scan import Header, Kind, Scan

_NOT_SCANS = ("SEG", "RTDOSE", "RTSTRUCT")


def is_image(header: Dataset) -> bool:
    """Tell a scan from an outline, a report or an index of files."""
    return "Rows" in header and header.get("Modality") not in _NOT_SCANS


def read_dicom(files: Sequence[Path], name: str) -> Scan:
    """Read one file, or several as a stack. Images with no distinct places are a cine loop."""
    with decoding():
        planes = [plane for file in files for plane in _echo_planes(file, len(files) > 1)]
        shapes = {(plane.header.Rows, plane.header.Columns) for plane in planes}
        if len(shapes) > 1:
            raise TrussegError("The images differ in size, so they are no stack.")
        check_size((len(planes), *shapes.pop()))
        found = _shared_calibration(planes)
        spacing, grid, doubt, step = found.spacing, None, found.doubt, 0.0
        kind: Kind = (
            "frame" if len(planes) == 1 else "volume" if len(spacing or ()) == 3 else "cine"
        )
        if have_places(planes):
            (planes, step), kind = in_order(planes), "volume"
            if spacing is None:
                doubt = f"The slices lie {step:g} mm apart, but have no pixel size."
            else:
                spacing = (step, *spacing[-2:])
                grid = grid_of(planes, spacing)
        elif kind == "frame" and spacing:
            grid = grid_of(planes, spacing)
        elif kind == "cine" and spacing and len(files) == 1 and (step := _stated_step(planes[0])):
            spacing, kind = (step, *spacing), "volume"
        pixels = _pixels(planes, len(files) > 1)
    header = Header(tuple(files), doubt, found.aspect, found.views, tuple(planes), step)
    pixels = pixels[0] if kind == "frame" else pixels
    return Scan(
        pixels, spacing, kind, spacing_source=found.source, grid=grid, name=name, header=header
    )


def _echo_planes(file: Path, named: bool) -> list[Plane]:
    """List a file's images, without the flow or elasticity that an Enhanced US file may add."""
    with naming(file.name * named):
        header = read_header(file)
        if not is_image(header):
            raise TrussegError("This DICOM file holds no scan. It may be an outline, or a report.")
        planes = planes_of(header)
    echo = [p for p in planes if p.get("ImageDataTypeSequence", "DataType") == "TISSUE_INTENSITY"]
    return echo or planes


def _stated_step(plane: Plane) -> float:
    """Return the mm between a file's images, or 0 if they are timed or 1, a converter's default."""
    step = abs(float(plane.get("PixelMeasuresSequence", "SpacingBetweenSlices") or 0))
    timed = "FrameTime" in plane.header or "FrameTimeVector" in plane.header
    return 0 if timed or step == 1 else step


def _shared_calibration(planes: Sequence[Plane]) -> Calibration:
    first, *others = (calibration_of(plane) for plane in planes)
    for other in others:
        ours, theirs = first.spacing or (0,), other.spacing or (0,)
        if len(ours) != len(theirs) or not np.allclose(ours, theirs, rtol=0.001):
            raise TrussegError(
                "The images differ in pixel size, as after a change of depth, so they are no stack."
            )
    return first


def _pixels(planes: Sequence[Plane], named: bool) -> Array:
    images = {}
    for key, header in {id(plane.header): plane.header for plane in planes}.items():
        with naming(Path(header.filename).name * named), decoding():
            images[key] = list(grey_images(header))
    return np.stack([images[id(plane.header)][plane.number] for plane in planes])
