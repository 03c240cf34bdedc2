"""Reading one structure of an RTSTRUCT or a DICOM SEG as a mask."""

from pathlib import Path

from pydicom import Dataset

from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.dicom.files import decoding, read_header
from napari_trusseg.io.dicom.rtstruct import read_roi, rois_in
from napari_trusseg.io.dicom.seg import read_segment, segments_in
from napari_trusseg.io.limits import check_outline_size
from napari_trusseg.io.placing import Label, choose_structure
from napari_trusseg.numerics.arrays import Mask


def dicom_structures(path: Path) -> dict[int, str]:
    """Return the name of each structure by its number. Other kinds of DICOM file have none."""
    with decoding():
        return _structures_in(read_header(path))


def read_outline(path: Path, label: Label, scan: Scan) -> Mask:
    """Read the structure of this name or number, or else the only one, or the prostate."""
    check_outline_size(path)
    with decoding():
        header = read_header(path)
        names = _structures_in(header)
        if not names:
            raise TrussegError("This DICOM file is no RTSTRUCT or SEG, or has no closed outline.")
        number = choose_structure(names, label)
        name = names[number] or str(number)
        if "SegmentSequence" in header:
            mask = read_segment(path, header, number, name, scan)
        else:
            mask = read_roi(header, number, name, scan)
    if not mask.any():
        raise TrussegError("The structure lies outside this scan. Pair it with its own images.")
    return mask


def _structures_in(header: Dataset) -> dict[int, str]:
    return rois_in(header) | segments_in(header)
