"""Reading a scan, whatever its format. napari, the commands and Python all come through here."""

import zipfile
from dataclasses import replace
from os import PathLike
from pathlib import Path

from napari_trusseg.data.geometry import Geometry, Kind, Spacing
from napari_trusseg.data.given import Given
from napari_trusseg.data.plane import fan_out
from napari_trusseg.data.scan import Header, Scan
from napari_trusseg.data.sweep import Sweep
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.dicom.files import decoding, is_dicom_file
from napari_trusseg.io.files import suffix_of
from napari_trusseg.io.finding import find_sources
from napari_trusseg.io.frames import gathered
from napari_trusseg.io.images import SUFFIXES, read_image
from napari_trusseg.io.images.objects import ImageSource, read_object
from napari_trusseg.io.images.stored import StoredImage
from napari_trusseg.io.sources import Source, choose_source, opening_zip
from napari_trusseg.numerics.arrays import Image
from napari_trusseg.sweeps.volume import volume_of


def read_scan(
    path: ImageSource,
    spacing: Spacing = None,
    step: float | None = None,
    series: int | None = None,
) -> Scan:
    """Read a file, a folder or a zip of DICOM slices, or a folder of numbered pictures.

    Parameters
    ----------
    path : str, path-like, SimpleITK image or nibabel image
        A DICOM, NIfTI, NRRD, MetaImage, TIFF, PNG, JPEG, BMP or video file, a folder, a zip or a
        DICOMDIR. An image in memory is read as its file would be. DICOM images whose positions
        are not parallel are a sweep, which is made a volume as `reconstruct` does.
    spacing : float or tuple of float, optional
        One or two values are the pixel size in mm. Three have the step between slices too, in
        array order. They are used in place of the file's own, which confirms any that is in doubt.
    step : float, optional
        The mm between slices, in place of the file's own. It makes a volume of a stepper's images.
    series : int, optional
        The DICOM series number, for a folder that has several.

    Returns
    -------
    Scan
        Grey pixels and their geometry. Its `spacing` is None if any length is unknown, and its
        `doubts` say what must be confirmed before a result can be ``ok``.

    Raises
    ------
    TrussegError
        If the files cannot be read, or hold no scan, or hold several. The message names the file.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> import numpy as np
    >>> from PIL import Image
    >>> Image.fromarray(np.zeros((48, 64), np.uint8)).save("frame.png")
    >>> print(ts.read_scan("frame.png").spacing)
    None
    >>> scan = ts.read_scan("frame.png", spacing=0.2)
    >>> print(scan.kind, scan.pixels.shape, scan.calibration)
    frame (48, 64) 0.2 x 0.2 mm (given)
    """
    return read_given(path, Given(spacing, step), series)


def read_given(path: ImageSource, given: Given, series: int | None = None) -> Scan:
    """Do as `read_scan`, with all that the user states."""
    if isinstance(path, str | PathLike):
        return read_source(source_at(Path(path), series), given)
    return _as_scan(read_object(path), given)


def source_at(path: Path, series: int | None = None) -> Source:
    """Return the one scan in a file or a folder.

    A folder's own files and any DICOM series come before masks or pictures in its subfolders.
    """
    sources = find_sources(path, stack=True).sources
    if len(sources) == 1 and not path.is_dir():
        return sources[0]
    preferred = [
        source
        for source in sources
        if path in (source.path, source.files[0].parent) or _is_series(source)
    ]
    with naming(path):
        return choose_source(preferred or sources, series)


def read_source(source: Source, given: Given) -> Scan:
    """Read the files of one scan, and reconstruct it if it is a sweep."""
    source.require_readable()
    with naming(source.path):
        if source.members or is_dicom(source.files[0]):
            scan = _read_dicom(source, given)
        else:
            scan = _read_images(source, given)
        if given.sweep or (fan_out(scan.header.planes) and not given.cine):
            scan = volume_of(scan, given.sweep or Sweep())
    header = replace(scan.header, files=source.files, members=source.members)
    return replace(scan, header=header)


def is_dicom(path: Path) -> bool:
    """Tell whether a file is DICOM, unless its extension says otherwise."""
    with decoding():
        return suffix_of(path) not in SUFFIXES and is_dicom_file(path)


def _is_series(source: Source) -> bool:
    return not source.problem and is_dicom(source.files[0])


def _read_dicom(source: Source, given: Given) -> Scan:
    from napari_trusseg.io.dicom.images import read_dicom  # pydicom is slow to import

    if not source.members:
        return read_dicom(source.files, source.name, given)
    with opening_zip(source.path) as archive:
        files = [zipfile.Path(archive, member) for member in source.members]
        return read_dicom(files, source.name, given)


def _read_images(source: Source, given: Given) -> Scan:
    if len(source.files) > 1:
        pixels, geometry = _read_stack(source)
        return Scan(pixels, geometry=given.applied_to(geometry), name=source.name)
    return _as_scan(read_image(source.path), given, source.name)


def _as_scan(image: StoredImage, given: Given, name: str = "") -> Scan:
    pixels = image.grey()
    geometry = given.applied_to(image.geometry())
    header = Header(tracking=image.tracking)
    return Scan(pixels, geometry=geometry, grid=image.grid(), name=name, header=header)


def _read_stack(source: Source) -> tuple[Image, Geometry]:
    """Read pictures as the slices of a volume whose step is unknown."""
    pixel_sizes = set()
    layouts = set()

    def read_slice(file: Path) -> Image:
        with naming(file.name):
            image = read_image(file)
            pixels = image.grey()
            layouts.add((pixels.shape, pixels.dtype))
            pixel_sizes.add(image.geometry().pixel)
            if pixels.ndim != 2 or len(layouts) > 1:
                raise TrussegError(
                    "The pictures differ in size or bit depth, so they are no stack."
                )
            if len(pixel_sizes) > 1:
                raise TrussegError("The pictures differ in pixel size, so they are no stack.")
        return pixels

    slices = gathered(map(read_slice, source.files), len(source.files))
    return slices, Geometry(Kind.VOLUME, pixel=pixel_sizes.pop())
