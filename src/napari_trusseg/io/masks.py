"""Reading outlines as masks, and writing masks on their scan's grid."""

from os import PathLike
from pathlib import Path

import numpy as np

from napari_trusseg.data.geometry import Kind, shape_text
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError, naming, reading
from napari_trusseg.io.dicom.outlines import dicom_structures, read_outline
from napari_trusseg.io.files import require_content, suffix_of, writing
from napari_trusseg.io.images import read_image
from napari_trusseg.io.images.picture import write_picture
from napari_trusseg.io.labels import gland_in, numbered_segments
from napari_trusseg.io.placing import Label, place_mask
from napari_trusseg.io.scans import is_dicom
from napari_trusseg.io.stamp import Stamp
from napari_trusseg.io.stl import read_stl
from napari_trusseg.numerics.arrays import Array, Mask

_PICTURE_SUFFIXES = (".png", ".tif", ".tiff")
_HEADED_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".mha")
MASK_SUFFIXES = (*_PICTURE_SUFFIXES, *_HEADED_SUFFIXES)

_WHITE = 255


def read_mask(path: str | PathLike[str], label: Label = None, scan: Scan | None = None) -> Mask:
    """Read a mask, a Slicer segmentation, an RTSTRUCT, a DICOM SEG or a closed STL surface.

    `label` picks the gland by its value in a mask, or by its name or number in a segmentation.
    Given its `scan`, an outline that has a geometry of its own is placed on the scan's grid.
    """
    path = Path(path)
    with reading(path):
        require_content(path)
        if needs_scan(path):
            if scan is None:
                raise TrussegError("This outline has no grid of its own. Read it with its scan.")
            return read_outline(path, label, scan) if is_dicom(path) else read_stl(path, scan)
        image = read_image(path)
        mask = gland_in(image, label)
        grid = image.layer().grid()
        if scan is None or grid is None or mask.size != np.prod(grid.size):
            return mask
        stamp = Stamp.parse(image.comment, mask.ndim)
        is_ours = stamp is not None and stamp.describes(grid.array_spacing)
        return place_mask(mask, grid, is_ours, scan)


def list_structures(path: Path) -> dict[int, str]:
    """Return the names in an RTSTRUCT, a SEG or a Slicer segmentation. Other files have none."""
    with naming(path):
        if path.is_file() and is_dicom(path):
            return dicom_structures(path)
        if path.name.lower().endswith(".seg.nrrd"):
            segments = numbered_segments(read_image(path))
            return {number: segment.name for number, segment in segments.items()}
    return {}


def needs_scan(path: Path) -> bool:
    """Tell whether a file is of a kind that holds outlines, and has no grid of its own."""
    return suffix_of(path) == ".stl" or is_dicom(path)


def parse_label(text: str | None) -> Label:
    """Read a label as the user typed it."""
    text = (text or "").strip()
    return int(text) if text.removeprefix("-").isdecimal() else text or None


def write_mask(path: str | PathLike[str], mask: Array, scan: Scan, overwrite: bool = True) -> None:
    """Write a mask on the grid of `scan`.

    Whole numbers keep their values. True is 255 in a picture, and 1 in NIfTI, NRRD and MetaImage.
    Probabilities are cut at half.
    """
    path = Path(path)
    with naming(path):
        if np.shape(mask) != scan.pixels.shape:
            raise TrussegError(f"A {shape_text(np.shape(mask))} mask does not fit this scan.")
        labels = _as_labels(np.asarray(mask), suffix_of(path))
        write_pixels(path, labels, scan, overwrite)


def write_pixels(path: Path, pixels: Array, scan: Scan, overwrite: bool = True) -> None:
    """Write any array on the grid of `scan`, without loss."""
    suffix = suffix_of(path)
    allowed = MASK_SUFFIXES if pixels.ndim == 2 else _HEADED_SUFFIXES
    if suffix not in allowed:
        raise TrussegError(f"The name must end in one of {', '.join(allowed)}.")
    with writing(path, overwrite) as draft:
        if suffix in _PICTURE_SUFFIXES:
            write_picture(draft, pixels)
        else:
            from napari_trusseg.io.images.itk import write_itk  # SimpleITK is slow to import

            write_itk(draft, pixels, scan)


def mask_suffix(scan: Scan) -> str:
    """Choose the extension for a scan's mask."""
    files = scan.header.files
    if len(files) == 1 and (suffix := suffix_of(files[0])) in (".png", ".nii", ".nii.gz", ".nrrd"):
        return suffix
    return ".png" if scan.kind is Kind.FRAME else ".nii.gz"


def _as_labels(mask: Array, suffix: str) -> Array:
    """Return a mask's values in the smallest type that holds them."""
    if mask.dtype.kind == "f":
        mask = np.nan_to_num(mask)
        mask = mask if np.array_equal(mask, np.rint(mask)) else mask > mask.max().clip(1) / 2
    if mask.dtype == bool:
        return mask.astype(np.uint8) * np.uint8(_WHITE if suffix in _PICTURE_SUFFIXES else 1)
    lowest, highest = int(mask.min()), int(mask.max())
    dtype = np.result_type(np.min_scalar_type(lowest), np.min_scalar_type(highest))
    if suffix in _PICTURE_SUFFIXES and dtype not in (np.uint8, np.uint16):
        raise TrussegError("A picture holds labels from 0 to 65,535. Save these as NRRD or NIfTI.")
    return mask.astype(dtype)
