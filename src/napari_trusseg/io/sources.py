"""Finding the scans in a folder: single files, DICOM series and stacks of numbered pictures."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io import itk, picture
from napari_trusseg.io.dicom.geometry import have_places
from napari_trusseg.io.dicom.images import is_image
from napari_trusseg.io.dicom.planes import Plane, decoding, frames_in, is_dicom_file, read_header
from napari_trusseg.io.files import digest, require_content, stem_of, suffix_of, visible_in

SUFFIXES = picture.SUFFIXES + itk.SUFFIXES
TYPES = "DICOM, PNG, JPEG, TIFF, NIfTI, NRRD or MetaImage"


@dataclass(frozen=True)
class Source:
    """The `files` of one scan, under the `name` of its file or its folder.

    `series` is its DICOM series number, and `about` helps the user to choose it. A folder that
    gave no scans stands for them, with its `problem`.
    """

    files: tuple[Path, ...]
    name: str
    series: int | None = None
    about: str = ""
    problem: str = ""

    @classmethod
    def of_file(cls, path: Path) -> "Source":
        """Take one file for one scan."""
        return cls((path,), path.name)

    @classmethod
    def failed(cls, folder: Path, problem: str) -> "Source":
        """Stand for the scans of a folder, so that it fails alone."""
        return cls((folder,), folder.resolve().name, problem=problem)

    @property
    def path(self) -> Path:
        """The file, or the folder of several."""
        return self.files[0] if len(self.files) == 1 else self.files[0].parent

    @property
    def stem(self) -> str:
        """What the names of its exports start with."""
        stem = stem_of(Path(self.name)) if len(self.files) == 1 else self.name
        return stem.strip()  # as a table's cells are

    def require_readable(self) -> None:
        """Refuse what can be seen to be no scan without reading it."""
        if self.problem:
            raise TrussegError(self.problem)
        with naming(self.path):
            require_content(self.files[0])

    def content(self) -> str:
        """Return a hash of the scan. An ``.mhd`` is a mere header, which many scans may share."""
        if suffix_of(self.files[0]) != ".mhd":
            return digest(self.files)
        with naming(self.path):
            pixels = itk.read_itk(self.path)[0]
        return hashlib.sha256(digest(self.files).encode() + pixels.tobytes()).hexdigest()[:32]


def find_sources(path: Path, stack: bool = False, skip: Path | None = None) -> list[Source]:
    """List the scans in a folder, and the DICOM in its subfolders but `skip`. None is an error.

    With `stack`, pictures are one scan, and so is each DICOM series that has no positions.
    """
    if not path.is_dir():
        return [Source.of_file(path)]
    with naming(path):
        files = _listed(path)
        sources = [*group_files(files, stack), *_in_subfolders(files, stack, skip)]
    if not sources:
        raise TrussegError(f"{path}: The folder has no {TYPES} image.")
    return sources


def group_files(files: Sequence[Path], stack: bool) -> list[Source]:
    """List the scans among some files of one folder."""
    known = [file for file in files if suffix_of(file) in SUFFIXES and not file.is_dir()]
    pictures = [file for file in known if suffix_of(file) in picture.SUFFIXES]
    if not (stack and len(pictures) > 1):
        return [*map(Source.of_file, known), *_dicom_sources(files, stack)]
    name, about = pictures[0].absolute().parent.resolve().name, f"{len(pictures)} pictures"
    others = group_files([file for file in files if file not in pictures], stack)
    return [Source(in_natural_order(pictures), name, about=about), *others]


def choose_source(sources: Sequence[Source], series: int | None) -> Source:
    """Return the only scan, or the one of a `series` number. Otherwise, list the choices."""
    chosen = [source for source in sources if series in (None, source.series)]
    if len(chosen) == 1:
        return chosen[0]
    listed = "; ".join(source.about or source.name for source in sources[:12])
    raise TrussegError(
        f"There are {len(sources)} scans: {listed}{'; ...' * (len(sources) > 12)}. Choose "
        "one by its file, or by its series number (--series)."
    )


def _dicom_sources(files: Sequence[Path], stack: bool) -> list[Source]:
    """Group the DICOM images among a folder's `files`.

    An unreadable file joins any stack whose files are named like it. That stack then fails, where
    it would otherwise lose a slice unnoticed.
    """
    series: dict[object, dict[Path, Plane]] = defaultdict(dict)
    unread = []
    for file in (f for f in files if not f.is_dir() and suffix_of(f) not in SUFFIXES):
        try:
            with decoding():
                if not is_dicom_file(file):
                    unread.append(file)
                elif is_image(header := read_header(file)):
                    alone = frames_in(header) > 1
                    plane = Plane(header)
                    _ = plane.place, _instance(plane)  # so that a bad one fails with its file
                    series[file if alone else header.get("SeriesInstanceUID")][file] = plane
        except TrussegError:
            unread.append(file)

    stacks, singles = [], []
    for planes in series.values():
        first, header = next((file, plane.header) for file, plane in planes.items())
        with naming(first.name), decoding():
            number = int(n) if isinstance(n := header.get("SeriesNumber"), int) else None
            about = f"series {'with no number' if number is None else number}"
            if len(planes) > 1 and (stack or have_places(list(planes.values()))):
                about += f", {len(planes)} images of {header.Rows} x {header.Columns}"
                patterns = set(map(_pattern, planes))
                own = (*_by_instance(planes), *(f for f in unread if _pattern(f) in patterns))
                stacks.append(Source(own, first.absolute().parent.resolve().name, number, about))
            else:
                singles += [Source((f,), f.name, number, f"{about}, {f.name}") for f in planes]
    if len(stacks) > 1:
        stacks = [replace(each, name=f"{each.name}_series{each.series or ''}") for each in stacks]
    strays = (file for file in unread if not any(file in each.files for each in stacks))
    damaged = [Source.of_file(f) for f in strays if not os.access(f, os.R_OK) or is_dicom_file(f)]
    return stacks + singles + damaged


def _pattern(file: Path) -> str:
    return re.sub(r"\d+", "0", file.name.casefold())


def in_natural_order(files: Sequence[Path]) -> tuple[Path, ...]:
    """Sort pictures by the numbers in their names, and refuse a stack with one missing."""
    numbers = {file: [int(n) for n in re.findall(r"\d+", stem_of(file))] for file in files}
    if len({_pattern(file.with_suffix("")) for file in files}) > 1:
        raise TrussegError("The pictures of a stack need names that differ only in a number.")
    ordered = sorted(files, key=numbers.__getitem__)
    steps = np.diff(np.array([numbers[file] for file in ordered], object), axis=0)
    for after, step in zip(ordered[1:], steps, strict=True):
        if not step.any() or step.tolist() != min(steps.tolist()):
            raise TrussegError(
                f"The numbers are uneven at {after.name}, so a slice may be missing or doubled. "
                "If none is, number the pictures 1, 2, 3 and so on."
            )
    return tuple(ordered)


def _by_instance(planes: dict[Path, Plane]) -> tuple[Path, ...]:
    """Order files as they were taken. Reading sorts them again if they have positions."""

    def key(file: Path) -> tuple[int, list[int]]:
        digits = [int(n) for n in re.findall(r"\d+", file.name)]
        return _instance(planes[file]), digits

    return tuple(sorted(planes, key=key))


def _instance(plane: Plane) -> int:
    return int(plane.header.get("InstanceNumber") or 0)


def _in_subfolders(paths: Sequence[Path], stack: bool, skip: Path | None) -> Iterator[Source]:
    for path in paths:
        if path.is_dir() and not path.is_symlink() and path.resolve() != skip:
            try:
                with naming(path):
                    files = _listed(path)
                    yield from _dicom_sources(files, stack)
            except TrussegError as error:
                yield Source.failed(path, str(error))
            else:
                yield from _in_subfolders(files, stack, skip)


def _listed(folder: Path) -> list[Path]:
    try:
        return visible_in(folder)
    except OSError as error:
        raise TrussegError(f"Cannot read the folder: {error.strerror}.") from error
