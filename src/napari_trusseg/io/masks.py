"""Reading outlines as masks, and writing masks on their scan's grid."""

from os import PathLike
from pathlib import Path

import numpy as np

from napari_trusseg.arrays import Array, Mask
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io import itk, picture
from napari_trusseg.io.dicom.outlines import read_outline
from napari_trusseg.io.files import require_content, suffix_of, writing
from napari_trusseg.io.scans import is_dicom, read_array
from napari_trusseg.io.stl import read_stl
from napari_trusseg.scan import Grid, Scan, shape_text

MASK_SUFFIXES = (".png", ".tif", ".tiff", *itk.WRITTEN)

Label = int | str | None


def read_mask(path: str | PathLike[str], label: Label = None, scan: Scan | None = None) -> Mask:
    """Read a mask, or an RTSTRUCT, a DICOM SEG or a closed STL surface on the grid of `scan`.

    `label` picks the gland by its value in a mask, or by its name or number in DICOM. Given its
    `scan`, a mask whose header puts it on another grid is refused.
    """
    with naming(path):
        require_content(path := Path(path))
        if needs_scan(path):
            if scan is None:
                raise TrussegError("This outline has no grid of its own. Read it with its scan.")
            return read_outline(path, label, scan) if is_dicom(path) else read_stl(path, scan)
        if isinstance(label, str):
            raise TrussegError(f"A mask's labels are numbers, so it has none named {label}.")
        values, grid = read_array(path, labels=True)
        require_same_grid(grid, scan.grid if scan else None)
        return select_label(values, label)


def needs_scan(path: Path) -> bool:
    """Tell whether a file is of a kind that holds outlines, and has no grid of its own."""
    return suffix_of(path) == ".stl" or is_dicom(path)


def parse_label(text: str | None) -> Label:
    """Read a label as the user typed it."""
    text = (text or "").strip()
    return int(text) if text.removeprefix("-").isdecimal() else text or None


def require_same_grid(first: Grid | None, second: Grid | None) -> None:
    """Refuse two files whose headers say that their pixels do not pair up by index.

    A spacing of 1 or an origin of 0 says nothing: many tools save masks without a header.
    """
    if first is None or second is None or len(first.size) != len(second.size):
        return
    spacings, origins = (
        (itk.spacing_of(first), itk.spacing_of(second)),
        (first.origin, second.origin),
    )
    differences = {
        "orients": not np.allclose(first.direction, second.direction, atol=0.01),
        "spaces": all(spacings) and not np.allclose(first.spacing, second.spacing, rtol=0.01),
        "places": all(map(any, origins)) and not np.allclose(*origins, atol=min(first.spacing) / 2),
    }
    for how in filter(differences.get, differences):
        raise TrussegError(
            f"The header {how} this mask differently from its partner. Resample it onto the "
            "same grid."
        )


def select_label(values: Array, label: int | None) -> Mask:
    """Pick the gland out of an array of labels."""
    if values.dtype.kind == "f":
        values = np.nan_to_num(values)
        whole = np.rint(values)
        is_share = values.min() > -0.5 and 0.5 < values.max() < 1.5  # a resampled or soft mask
        values = whole if is_share or np.allclose(values, whole, atol=1e-3) else values
    present = np.unique(values[values != 0]).tolist()
    listed = ", ".join(f"{value:.8g}" for value in present[:6]) + (", ..." * (len(present) > 6))
    if label is not None and present and label not in present:
        raise TrussegError(f"The mask has no label {label}. It has {listed}.")
    if label is None and len(present) > 1:
        raise TrussegError(
            f"The mask has several values ({listed}). Choose the prostate's label (--label), or "
            "save the mask without smoothing or JPEG compression."
        )
    return np.asarray(values != 0 if label is None else values == label)


def write_mask(path: str | PathLike[str], mask: Array, scan: Scan, overwrite: bool = True) -> None:
    """Write a mask on the grid of `scan`: 0 and 255 in a picture, 0 and 1 in NIfTI and NRRD."""
    with naming(path):
        if mask.shape != scan.pixels.shape:
            raise TrussegError(f"A {shape_text(mask.shape)} mask does not fit this scan.")
        inside = 255 if suffix_of(Path(path)) in picture.SUFFIXES else 1
        write_pixels(Path(path), (mask != 0).astype(np.uint8) * inside, scan, overwrite)


def write_pixels(path: Path, pixels: Array, scan: Scan, overwrite: bool = True) -> None:
    """Write any array on the grid of `scan`, without loss."""
    suffix = suffix_of(path)
    allowed = MASK_SUFFIXES if pixels.ndim == 2 else itk.WRITTEN
    if suffix not in allowed:
        raise TrussegError(f"The name must end in one of {', '.join(allowed)}.")
    with writing(path, overwrite) as draft:
        if suffix in itk.SUFFIXES:
            spacing = scan.spacing
            if spacing and scan.kind == "cine":  # whose first axis has no length of its own
                spacing = (scan.grid.spacing[-1] if scan.grid else 1.0, *spacing)
            itk.write_itk(draft, pixels, spacing, scan.grid)
        else:
            picture.write_picture(draft, pixels)


def mask_suffix(scan: Scan) -> str:
    """Choose the extension for a scan's mask."""
    files = scan.header.files
    if len(files) == 1 and (suffix := suffix_of(files[0])) in (".png", ".nii", ".nii.gz", ".nrrd"):
        return suffix
    return ".png" if scan.kind == "frame" else ".nii.gz"
