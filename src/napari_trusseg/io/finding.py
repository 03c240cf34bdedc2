"""Finding every scan in a folder, its subfolders or a zip, and naming all that is left out."""

import os
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import numpy as np

from napari_trusseg.data.plane import Plane
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.dicom.files import DicomFile, decoding, is_dicom_file, is_image, read_header
from napari_trusseg.io.dicom.series import Entry, group_into_scans
from napari_trusseg.io.files import stem_of, suffix_of, visible_in
from napari_trusseg.io.images import PICTURE_SUFFIXES, SUFFIXES, TYPES
from napari_trusseg.io.sources import Source, opening_zip

_INDEX = "DICOMDIR"  # lists the files of a disc
_MAC_FOLDER = "__MACOSX"  # macOS adds it to a zip, and it holds no images
_DATA_SUFFIXES = (".raw", ".zraw", ".raw.gz")  # the pixels of a detached header
_SEGMENTATION = ".seg.nrrd"


@dataclass
class Found:
    """The scans that a search found, and the paths that it `left_out` as no scans."""

    sources: list[Source] = field(default_factory=list)
    left_out: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class _Series:
    """The DICOM `files` of one scan, its series `number`, and a line `about` it for a list."""

    files: Sequence[DicomFile]
    number: int | None = None
    about: str = ""


@dataclass
class _SortedFiles:
    """Files by what their headers show them to be."""

    images: list[Entry] = field(default_factory=list)
    other_dicom: list[DicomFile] = field(default_factory=list)
    not_dicom: list[DicomFile] = field(default_factory=list)
    damaged: list[DicomFile] = field(default_factory=list)


def holds_scans(path: Path) -> bool:
    """Tell whether a path is one that is searched: a folder, a zip or a disc's index."""
    return path.is_dir() or suffix_of(path) == ".zip" or path.name.upper() == _INDEX


def find_sources(
    path: Path, stack: bool = False, skip: Callable[[Path], bool] = lambda _: False
) -> Found:
    """List the scans at a path. Finding none in a folder is an error.

    With `stack`, each folder's pictures are one scan, and so is each DICOM series that has no
    positions. Files and subfolders for which `skip` is true are passed over.
    """
    if not holds_scans(path) or not path.exists():
        return Found([Source.of_file(path)])
    found = Found()
    with naming(path):
        if suffix_of(path) == ".zip" and not path.is_dir():
            _add_zip(path, stack, found)
        else:
            folder = path if path.is_dir() else path.parent
            files = list(_walk(folder, skip, found))
            if not path.is_dir():  # a disc also holds a viewer, with pictures of its own
                files = [file for file in files if suffix_of(file) not in (*SUFFIXES, ".zip")]
            _add_files(files, stack, found)
        if not found.sources:
            types = TYPES if path.is_dir() else "DICOM"
            raise TrussegError(f"There is no {types} image in it.")
    return found


def group_files(files: Sequence[Path], stack: bool) -> list[Source]:
    """List the scans among some files."""
    found = Found()
    _add_files(files, stack, found)
    return found.sources


def _walk(folder: Path, skip: Callable[[Path], bool], found: Found) -> Iterator[Path]:
    """Yield a folder's files, and then its subfolders'. An unreadable folder fails alone."""
    try:
        paths = [path for path in visible_in(folder) if not skip(path)]
    except OSError as error:
        problem = f"{folder}: Cannot read the folder: {error.strerror}."
        found.sources.append(Source.failed(folder, problem))
        return
    yield from (path for path in paths if not path.is_dir())
    for path in paths:
        if not path.is_dir() or path.name == _MAC_FOLDER:
            continue
        if path.is_symlink():
            found.left_out.append(path)
        else:
            yield from _walk(path, skip, found)


def _add_files(files: Sequence[Path], stack: bool, found: Found) -> None:
    pictures: dict[Path, list[Path]] = defaultdict(list)
    others = []
    for file in files:
        name = file.name.lower()
        if name.endswith(_DATA_SUFFIXES) or name == _INDEX.lower():
            continue
        if name.endswith(_SEGMENTATION):
            found.left_out.append(file)
        elif stack and suffix_of(file) in PICTURE_SUFFIXES:
            pictures[file.parent].append(file)
        elif suffix_of(file) in SUFFIXES:
            found.sources.append(Source.of_file(file))
        elif suffix_of(file) == ".zip":
            _add_zip_or_failure(file, stack, found)
        else:
            others.append(file)
    found.sources += [_picture_stack(folder, own) for folder, own in pictures.items()]
    _add_dicom(others, stack, found)


def _add_dicom(files: Sequence[Path], stack: bool, found: Found) -> None:
    all_series, not_scans = _dicom_series(files, stack)
    found.left_out += [Path(str(file)) for file in not_scans]
    sources = []
    for series in all_series:
        paths = tuple(Path(str(file)) for file in series.files)
        name = paths[0].name if len(paths) == 1 else Path(os.path.commonpath(paths)).resolve().name
        sources.append(Source(paths, name, series.number, series.about))

    scans_at_path = Counter(source.path for source in sources)
    for source in sources:
        if scans_at_path[source.path] > 1:
            source = replace(source, name=f"{source.name}_series{source.series or ''}")
        found.sources.append(source)


def _add_zip_or_failure(path: Path, stack: bool, found: Found) -> None:
    count = len(found.sources)
    try:
        with naming(path):
            _add_zip(path, stack, found)
    except TrussegError as error:
        found.sources.append(Source.failed(path, str(error)))
    if len(found.sources) == count:
        found.left_out.append(path)


def _add_zip(path: Path, stack: bool, found: Found) -> None:
    with opening_zip(path) as archive:
        names = [name for name in sorted(archive.namelist()) if _is_visible_file(name)]
        files = [zipfile.Path(archive, name) for name in names]
        all_series, not_scans = _dicom_series(files, stack)
    if not all_series:
        return
    found.left_out += [path / _member(file) for file in not_scans if file.name.upper() != _INDEX]
    for series in all_series:
        members = tuple(map(_member, series.files))
        source = Source((path,), path.name, series.number, series.about, members=members)
        if len(all_series) > 1:
            source = replace(source, name=f"{source.stem}_{_name_in_zip(series)}.zip")
        found.sources.append(source)


def _name_in_zip(series: _Series) -> str:
    if len(series.files) == 1:
        return stem_of(Path(series.files[0].name))
    return f"series{series.number or ''}"


def _member(file: DicomFile) -> str:
    assert isinstance(file, zipfile.Path)
    return file.at


def _is_visible_file(member: str) -> bool:
    parts = PurePosixPath(member).parts
    is_hidden = any(part.startswith((".", _MAC_FOLDER)) for part in parts)
    return not member.endswith("/") and not is_hidden


def _dicom_series(files: Sequence[DicomFile], stack: bool) -> tuple[list[_Series], list[DicomFile]]:
    """Group the DICOM images among `files`, and return the files that are no images too.

    An unreadable file joins any stack whose files lie beside it and are named like it. That stack
    then fails, where it would otherwise lose a slice unnoticed.
    """
    by_type = _sorted_by_header(files)
    unreadable = by_type.damaged + by_type.not_dicom
    all_series = []
    joined: set[str] = set()
    with decoding():
        for group in group_into_scans(by_type.images, stack):
            own = [entry.file for entry in group]
            if len(group) > 1:
                patterns = set(map(_folder_and_pattern, own))
                own += [file for file in unreadable if _folder_and_pattern(file) in patterns]
                joined.update(map(str, own))
            all_series.append(_describe(group, own))
    all_series += [_Series([file]) for file in by_type.damaged if str(file) not in joined]
    not_dicom = [file for file in by_type.not_dicom if str(file) not in joined]
    return all_series, by_type.other_dicom + not_dicom


def _sorted_by_header(files: Sequence[DicomFile]) -> _SortedFiles:
    by_type = _SortedFiles()
    for file in files:
        try:
            with decoding():
                if not is_dicom_file(file):
                    by_type.not_dicom.append(file)
                    continue
                header = read_header(file)
                if not is_image(header):
                    by_type.other_dicom.append(file)
                    continue
                plane = Plane(header)
                # pydicom parses a value when it is first used. A bad one must fail with its file.
                _ = plane.place, plane.instance
                by_type.images.append(Entry(file, plane))
        except TrussegError:
            by_type.damaged.append(file)
    return by_type


def _describe(group: Sequence[Entry], files: Sequence[DicomFile]) -> _Series:
    header = group[0].plane.header
    stated = header.get("SeriesNumber")
    number = int(stated) if isinstance(stated, int) else None
    title = "series with no number" if number is None else f"series {number}"
    if len(group) == 1:
        content = files[0].name
    else:
        content = f"{len(group)} images of {header.Rows} x {header.Columns}"
    return _Series(files, number, about=f"{title}, {content}")


def _folder_and_pattern(file: DicomFile) -> tuple[str, str]:
    return str(file.parent), _pattern(file.name)


def _pattern(name: str) -> str:
    """Return what is equal for names that differ only in their numbers and their letter case."""
    return re.sub(r"\d+", "0", name.casefold())


def _picture_stack(folder: Path, pictures: Sequence[Path]) -> Source:
    if len(pictures) == 1:
        return Source.of_file(pictures[0])
    try:
        ordered = _in_natural_order(pictures)
    except TrussegError as error:
        return Source.failed(folder, f"{folder}: {error}")
    return Source(ordered, folder.resolve().name, about=f"{len(pictures)} pictures")


def _in_natural_order(files: Sequence[Path]) -> tuple[Path, ...]:
    """Sort pictures by the numbers in their names, and refuse a stack with one missing."""
    numbers = {file: [int(n) for n in re.findall(r"\d+", stem_of(file))] for file in files}
    if len({_pattern(stem_of(file)) for file in files}) > 1:
        raise TrussegError("The pictures of a stack need names that differ only in a number.")
    ordered = sorted(files, key=numbers.__getitem__)
    table = np.array([numbers[file] for file in ordered], object)  # they may not fit int64
    steps = np.diff(table, axis=0)
    usual = min(steps.tolist())
    for after, step in zip(ordered[1:], steps, strict=True):
        if not step.any() or step.tolist() != usual:
            raise TrussegError(
                f"The numbers are uneven at {after.name}, so a slice may be missing or doubled. "
                "If none is, number the pictures 1, 2, 3 and so on."
            )
    return tuple(ordered)
