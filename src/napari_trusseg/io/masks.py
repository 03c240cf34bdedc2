"""Reading outlines as masks, and writing masks on their scan's grid."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from napari_trusseg.data.geometry import Kind, shape_text
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError, naming, reading
from napari_trusseg.io.files import require_content, suffix_of, writing
from napari_trusseg.io.images import read_image
from napari_trusseg.io.images.nrrd_writer import write_nrrd
from napari_trusseg.io.images.objects import ImageSource, read_object
from napari_trusseg.io.images.picture import write_picture
from napari_trusseg.io.images.stored import StoredImage
from napari_trusseg.io.labels import gland_in, numbered_segments
from napari_trusseg.io.placing import Label, place_mask
from napari_trusseg.io.scans import is_dicom
from napari_trusseg.io.stamp import Stamp
from napari_trusseg.io.stl import read_stl
from napari_trusseg.numerics.arrays import Image, Mask

_PICTURE_SUFFIXES = (".png", ".tif", ".tiff")
_HEADED_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".mha")
MASK_SUFFIXES = (*_PICTURE_SUFFIXES, *_HEADED_SUFFIXES)

# A scan in one of these formats gets its mask in the same one.
_KEPT_SUFFIXES = (".png", ".nii", ".nii.gz", ".nrrd")

_WHITE = 255


def read_mask(path: ImageSource, label: Label = None, scan: Scan | None = None) -> Mask:
    """Read a mask, a Slicer segmentation, an RTSTRUCT, a DICOM SEG or a closed STL surface.

    Parameters
    ----------
    path : str, path-like, SimpleITK image or nibabel image
        The file. A smoothed, JPEG or probability mask is cut at half.
    label : int or str, optional
        The gland's value in a mask of several labels, or its name or number in a segmentation.
        By default the only structure is read, or the one that is named Prostate.
    scan : Scan, optional
        The scan that was outlined. An outline that has a geometry of its own is then placed on the
        scan's grid. An RTSTRUCT, a SEG and an STL surface cannot be read without it.

    Returns
    -------
    ndarray of bool
        True on the gland. It has the shape of `scan` if it was placed, and otherwise the file's.

    Raises
    ------
    TrussegError
        If the file cannot be read, if it is not clear which structure is the gland, or if the
        outline does not belong to `scan`.

    Warns
    -----
    TrussegWarning
        If a small part of the outline lies outside the scan, or if an unusually wide gap between
        contours was interpolated.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> import numpy as np
    >>> scan = ts.Scan(np.zeros((32, 32)), spacing=0.5)
    >>> labels = np.zeros((32, 32), int)
    >>> labels[4:14, 4:14] = 1
    >>> labels[20:24, 20:24] = 2
    >>> ts.write_mask("labels.nrrd", labels, scan)
    >>> int(ts.read_mask("labels.nrrd", label=2, scan=scan).sum())
    16
    """
    if not isinstance(path, str | PathLike):
        return _mask_in(read_object(path), label, scan)
    path = Path(path)
    with reading(path):
        require_content(path)
        if not needs_scan(path):
            return _mask_in(read_image(path), label, scan)
        if scan is None:
            raise TrussegError("This outline has no grid of its own. Read it with its scan.")
        if is_dicom(path):
            from napari_trusseg.io.dicom.outlines import read_outline  # pydicom is slow to import

            return read_outline(path, label, scan)
        return read_stl(path, scan)


def _mask_in(image: StoredImage, label: Label, scan: Scan | None) -> Mask:
    mask = gland_in(image, label)
    grid = image.layer().grid()
    if scan is None or grid is None:
        return mask
    is_loop = mask.size != np.prod(grid.size)
    if is_loop:
        return mask
    stamp = Stamp.parse(image.comment, mask.ndim)
    is_ours = stamp is not None and stamp.describes(grid.array_spacing)
    return place_mask(mask, grid, is_ours, scan)


def list_structures(path: Path) -> dict[int, str]:
    """Return the names in an RTSTRUCT, a SEG or a Slicer segmentation. Other files have none."""
    with naming(path):
        if path.is_file() and is_dicom(path):
            from napari_trusseg.io.dicom.outlines import dicom_structures  # as in `read_mask`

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
    if text.removeprefix("-").isdecimal():
        return int(text)
    return text or None


def write_mask(path: str | PathLike[str], mask: Image, scan: Scan, overwrite: bool = True) -> None:
    """Write a mask on the grid of `scan`.

    Parameters
    ----------
    path : str or path-like
        Its extension chooses the format: ``.nii``, ``.nii.gz``, ``.nrrd`` or ``.mha``, and for a
        frame also ``.png``, ``.tif`` or ``.tiff``. A picture keeps no spacing.
    mask : array
        Of the scan's shape. Whole numbers keep their values. True is written as 255 in a picture,
        and as 1 in the other formats. Probabilities are cut at half.
    scan : Scan
        Gives the spacing, the origin and the axes of the header.
    overwrite : bool, optional
        Whether to replace a file of this name that has other content.

    Raises
    ------
    TrussegError
        If the mask has another shape than the scan, if the format cannot hold it, or if the file
        cannot be written. An earlier file then stays as it was.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> import numpy as np
    >>> scan = ts.Scan(np.zeros((8, 32, 32)), spacing=(5, 0.5, 0.5))
    >>> mask = np.zeros((8, 32, 32), bool)
    >>> mask[2:6, 8:24, 8:24] = True
    >>> ts.write_mask("mask.nii.gz", mask, scan)
    >>> ts.read_scan("mask.nii.gz").spacing
    (5.0, 0.5, 0.5)
    """
    path = Path(path)
    with naming(path):
        labels = _as_labels(mask, scan, suffix_of(path))
        write_pixels(path, labels, scan, overwrite)


def to_simpleitk(mask: Image, scan: Scan) -> Any:
    """Return a mask as a SimpleITK image on the grid of `scan`.

    Parameters
    ----------
    mask : array
        Of the scan's shape. Its values are kept as `write_mask` keeps them.
    scan : Scan
        Gives the spacing, the origin and the axes.

    Returns
    -------
    SimpleITK.Image

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> phantom = ts.simulate(0, (96, 128), spacing=0.5)
    >>> image = ts.to_simpleitk(phantom.mask, phantom.scan)
    >>> image.GetSize(), image.GetSpacing()
    ((128, 96), (0.5, 0.5))
    """
    from napari_trusseg.io.images.itk import to_itk  # SimpleITK is slow to import

    return to_itk(_as_labels(mask, scan), scan, time_as_fourth=True)


def to_nibabel(mask: Image, scan: Scan) -> Any:
    """Return a mask as a nibabel image on the grid of `scan`.

    Parameters
    ----------
    mask : array
        Of the scan's shape. Its values are kept as `write_mask` keeps them.
    scan : Scan
        Gives the spacing, the origin and the axes.

    Returns
    -------
    nibabel.Nifti1Image
        Its array has NIfTI's order of axes, which is the reverse of the mask's.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> phantom = ts.simulate(0, (96, 128), spacing=0.5)
    >>> image = ts.to_nibabel(phantom.mask, phantom.scan)
    >>> image.shape
    (128, 96)
    """
    from napari_trusseg.io.images.nifti import to_nifti  # nibabel is slow to import

    return to_nifti(_as_labels(mask, scan), scan)


def write_pixels(path: Path, pixels: Image, scan: Scan, overwrite: bool = True) -> None:
    """Write any array on the grid of `scan`, without loss."""
    suffix = suffix_of(path)
    allowed = MASK_SUFFIXES if pixels.ndim == 2 else _HEADED_SUFFIXES
    if suffix not in allowed:
        raise TrussegError(f"The name must end in one of {', '.join(allowed)}.")
    if suffix in _HEADED_SUFFIXES and pixels.dtype.name in ("bool", "float16"):  # which none has
        pixels = pixels.astype(np.float32)
    with writing(path, overwrite) as draft:
        if suffix in _PICTURE_SUFFIXES:
            write_picture(draft, pixels)
        elif suffix == ".nrrd":
            write_nrrd(draft, pixels, scan)
        else:
            from napari_trusseg.io.images.itk import write_itk  # SimpleITK is slow to import

            write_itk(draft, pixels, scan)


def mask_suffix(scan: Scan) -> str:
    """Choose the extension for a scan's mask."""
    files = scan.header.files
    if len(files) == 1 and suffix_of(files[0]) in _KEPT_SUFFIXES:
        return suffix_of(files[0])
    return ".png" if scan.kind is Kind.FRAME else ".nii.gz"


def _as_labels(mask: Image, scan: Scan, suffix: str = "") -> Image:
    """Return a mask's values in the smallest type that holds them."""
    mask = np.asarray(mask)
    if mask.shape != scan.pixels.shape:
        raise TrussegError(f"A {shape_text(mask.shape)} mask does not fit this scan.")
    if mask.dtype.kind == "f":
        mask = np.nan_to_num(mask)
        if not np.array_equal(mask, np.rint(mask)):
            mask = mask > max(mask.max(), 1) / 2
    if mask.dtype == bool:
        inside = _WHITE if suffix in _PICTURE_SUFFIXES else 1
        return mask.astype(np.uint8) * np.uint8(inside)

    lowest = int(mask.min())
    highest = int(mask.max())
    dtype = np.result_type(np.min_scalar_type(lowest), np.min_scalar_type(highest))
    if suffix in _PICTURE_SUFFIXES and dtype not in (np.uint8, np.uint16):
        raise TrussegError("A picture holds labels from 0 to 65,535. Save these as NRRD or NIfTI.")
    return mask.astype(dtype)
