"""Reading scans and masks, and writing them, whatever the format."""

from os import PathLike
from pathlib import Path

import numpy as np

from napari_trusseg.arrays import Array, Mask
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io import itk, picture
from napari_trusseg.io.files import require_content, suffix_of, writing
from napari_trusseg.scan import Grid, Scan, shape_text

SUFFIXES = picture.SUFFIXES + itk.SUFFIXES
MASK_SUFFIXES = (".png", ".tif", ".tiff", *itk.SUFFIXES)

Spacing = float | tuple[float, ...] | None


def read_scan(path: str | PathLike[str], spacing: Spacing = None) -> Scan:
    """Read a PNG, JPEG, TIFF, NIfTI or NRRD file.

    A `spacing`, in mm and in array order, overrides the file's own.
    """
    with naming(path):
        pixels, grid = _read(Path(path), labels=False)
        own = itk.spacing_of(grid) if grid else None
        scan = Scan(pixels, own, spacing_source="file header", grid=grid, name=Path(path).name)
        return scan if spacing is None else scan.with_spacing(spacing)


def read_with_fallback(
    path: Path, spacing: Spacing, force: bool = False, cine: bool = False
) -> Scan:
    """Read a scan, and use `spacing` only if the file has none or `force` is set."""
    scan = read_scan(path)
    with naming(path):
        scan = scan.as_cine() if cine else scan
        return (
            scan if spacing is None or (scan.spacing and not force) else scan.with_spacing(spacing)
        )


def read_mask(
    path: str | PathLike[str], label: int | None = None, scan: Scan | None = None
) -> Mask:
    """Read a mask: what is not zero, or what equals `label` if it has several values.

    Given its `scan`, a mask whose header puts it on another grid is refused.
    """
    with naming(path):
        values, grid = _read(Path(path), labels=True)
        require_same_grid(grid, scan.grid if scan else None)
        return select_label(values, label)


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
    allowed = MASK_SUFFIXES if pixels.ndim == 2 else itk.SUFFIXES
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


def mask_suffix(source: Path, scan: Scan) -> str:
    """Choose the extension for the mask of a scan that was read from `source`."""
    if (suffix := suffix_of(source)) in (".png", *itk.SUFFIXES):
        return suffix
    return ".png" if scan.kind == "frame" else ".nii.gz"


def scan_files(folder: Path) -> list[Path]:
    """List the readable files in a folder by name, without hidden ones. None is an error."""
    files = (path for path in folder.iterdir() if not path.name.startswith("."))
    found = sorted(path for path in files if suffix_of(path) in SUFFIXES and not path.is_dir())
    if not found:
        raise TrussegError(f"{folder}: The folder has no PNG, JPEG, TIFF, NIfTI or NRRD file.")
    return found


def _read(path: Path, labels: bool) -> tuple[Array, Grid | None]:
    require_content(path)
    if suffix_of(path) in itk.SUFFIXES:
        return itk.read_itk(path)
    if suffix_of(path) in picture.SUFFIXES:
        return picture.read_picture(path, labels), None
    raise TrussegError("This type of file is not read. Use PNG, JPEG, TIFF, NIfTI or NRRD.")
