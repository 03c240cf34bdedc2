"""Reading a scan, whatever its format. napari, the commands and Python all come through here."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from napari_trusseg.arrays import Array
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io import itk, picture
from napari_trusseg.io.dicom.images import read_dicom
from napari_trusseg.io.dicom.planes import decoding, is_dicom_file
from napari_trusseg.io.files import require_content, suffix_of
from napari_trusseg.io.limits import check_size
from napari_trusseg.io.sources import SUFFIXES, TYPES, Source, choose_source, find_sources
from napari_trusseg.scan import Grid, Header, Scan

Spacing = float | tuple[float, ...] | None


@dataclass(frozen=True)
class Given:
    """What the user says of a scan's geometry.

    `spacing` and `step`, in mm, fill in what a file lacks or doubts, and with `force` replace
    what it has. `cine` takes a stack for frames in time.
    """

    spacing: Spacing = None
    step: float | None = None
    force: bool = False
    cine: bool = False

    @classmethod
    def of(cls, scan: Scan) -> "Given":
        """Return what turns a scan's files into a scan of this geometry again."""
        own = not scan.spacing_source.endswith(("given", "layer scale"))
        return cls(None if own else scan.spacing, force=not own, cine=scan.kind == "cine")

    def applied_to(self, scan: Scan) -> Scan:
        """Return `scan` with this geometry."""
        scan = scan.as_cine() if self.cine else scan
        given = [] if self.spacing is None else np.ravel(self.spacing).tolist()
        step = self.step
        if scan.kind == "cine" and not self.cine and len(given) == 3:
            step, *given = given
        own = None if self.force else scan.spacing
        if given and (own is None or scan.header.doubt):
            if len(given) == 1 and scan.header.aspect != 1:
                raise TrussegError(
                    f"The pixels are {scan.header.aspect:.3g} times as wide as they are high. "
                    "Give their height and their width as the spacing."
                )
            lead = own[0] if own else step or scan.header.step  # no doubt is about the step
            if lead and scan.kind == "volume" and len(given) < 3:
                given = [lead, given[0], given[-1]]
            scan = scan.with_spacing(tuple(given))
        has_own = scan.kind == "frame" or (scan.kind == "volume" and own is not None)
        return scan if step is None or has_own else scan.as_volume(step)


def read_scan(
    path: str | PathLike[str],
    spacing: Spacing = None,
    step: float | None = None,
    series: int | None = None,
) -> Scan:
    """Read a file, or a folder of DICOM slices or of numbered pictures.

    A `spacing`, in mm and in array order, overrides the file's own. A `step` in mm makes a volume
    of a stepper's images. `series` is the DICOM series number, for a folder that has several.
    """
    return read_source(source_at(Path(path), series), Given(spacing, step, force=True))


def source_at(path: Path, series: int | None = None) -> Source:
    """Take a file, or a folder, for one scan."""
    if not path.is_dir():
        return Source.of_file(path)
    sources = find_sources(path, stack=True)
    with naming(path):
        return choose_source(sources, series)


def read_source(source: Source, given: Given) -> Scan:
    """Read the files of one scan."""
    source.require_readable()
    first = source.files[0]
    with naming(source.path):
        if is_dicom(first):
            return given.applied_to(read_dicom(source.files, source.name))
        pixels, grid = read_array(first) if len(source.files) == 1 else (_stack(source), None)
        scan = Scan(
            pixels,
            itk.spacing_of(grid) if grid else None,
            spacing_source="file header",
            grid=grid,
            name=source.name,
            header=Header(source.files),
        )
        return given.applied_to(scan)


def is_dicom(path: Path) -> bool:
    """Tell whether a file is DICOM, unless its extension says otherwise."""
    with decoding():
        return suffix_of(path) not in SUFFIXES and is_dicom_file(path)


def read_array(path: Path, labels: bool = False) -> tuple[Array, Grid | None]:
    """Read a file that is not DICOM. With `labels`, distinct colours stay distinct."""
    require_content(path)
    if suffix_of(path) in itk.SUFFIXES:
        return itk.read_itk(path)
    if suffix_of(path) in picture.SUFFIXES:
        return picture.read_picture(path, labels), None
    raise TrussegError(f"This type of file is not read. Use {TYPES}.")


def _stack(source: Source) -> Array:
    slices: list[Array] = []
    for file in source.files:
        with naming(file.name):
            slices.append(pixels := read_array(file)[0])
            if pixels.ndim != 2 or (pixels.shape, pixels.dtype) != (
                slices[0].shape,
                slices[0].dtype,
            ):
                raise TrussegError(
                    "The pictures differ in size or bit depth, so they are no stack."
                )
        check_size((len(source.files), *pixels.shape))
    return np.stack(slices)
