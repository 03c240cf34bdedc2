"""Datasets: a folder with ``images/`` and ``labels/``, and perhaps ``patients.csv``."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from napari_trusseg.data.cases import Case
from napari_trusseg.data.geometry import Given, Kind, Spacing
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.dicom.files import SUFFIXES as DICOM_SUFFIXES
from napari_trusseg.io.files import scratch_in, stem_of, suffix_of, unused, visible_in
from napari_trusseg.io.images import SUFFIXES, TYPES
from napari_trusseg.io.masks import needs_scan, read_mask, write_mask, write_pixels
from napari_trusseg.io.placing import Label
from napari_trusseg.io.scans import read_source, source_at
from napari_trusseg.io.table import WORKBOOK_SUFFIXES, read_table, write_table
from napari_trusseg.progress import Progress, Work, finish

_TABLES = tuple(f"patients{suffix}" for suffix in (".csv", *WORKBOOK_SUFFIXES))
_WRITTEN = ("images", "labels", _TABLES[0])
_EXTENSIONS = (*SUFFIXES, *DICOM_SUFFIXES, ".stl", ".zip")


def read_cases(
    folder: str | PathLike[str],
    spacing: Spacing = None,
    label: Label = None,
    step: float | None = None,
) -> list[Case]:
    """Read a dataset.

    A `spacing` and a `step` override the files' own, as in `read_scan`. `label` picks the gland in
    masks that have several values, and by name or number in a segmentation.
    """
    return finish(reading_cases(Path(folder), Given(spacing, step), label))


def reading_cases(folder: Path, given: Given, label: Label) -> Work[list[Case]]:
    """Do the work of `read_cases`, reporting progress."""
    if not folder.is_dir():
        raise TrussegError(f"{folder}: No such folder.")
    parts = {path.name.lower(): path for path in folder.iterdir()}
    if "imagestr" in parts and "labelstr" in parts and "images" not in parts:  # nnU-Net's
        parts |= {"images": parts["imagestr"], "labels": parts["labelstr"]}
    if "images" not in parts or "labels" not in parts:
        raise TrussegError(
            f"{folder}: A dataset needs the folders images and labels, or imagesTr and labelsTr."
        )
    pairs = _pair_files(parts["images"], parts["labels"])
    tables = [parts[name] for name in _TABLES if name in parts]
    if len(tables) > 1:
        raise TrussegError(f"{tables[0]}: {tables[1].name} lists the patients too. Remove one.")
    patients = _read_patients(tables[0], pairs) if tables else {}

    cases = []
    for number, (name, (image, labels)) in enumerate(pairs.items()):
        yield Progress(f"Reading {image.name}", number / len(pairs))
        scan = read_source(source_at(image), given)
        mask = read_mask(labels, label, scan)
        with naming(labels):
            cases.append(Case(scan, mask, name, patients.get(name, "")))
    return cases


def _pair_files(first: Path, second: Path) -> dict[str, tuple[Path, Path]]:
    """Pair the files of two folders by case name. A file without a partner is an error."""
    ours, theirs = files_by_case(first), files_by_case(second)
    theirs = {key: path for key, path in theirs.items() if not path.is_dir()}
    ours = {key: path for key, path in ours.items() if key in theirs or not path.is_dir()}
    for files, others, folder in ((ours, theirs, second), (theirs, ours, first)):
        for key in sorted(files.keys() - others.keys()):
            raise TrussegError(f"{files[key]}: No file in {folder} has a matching name.")
    return {case_name(path): (path, theirs[key]) for key, path in ours.items()}


def case_name(path: Path) -> str:
    """Return the stem of a file, without a final ``_0000``, ``_mask`` or Slicer's ``.seg``."""
    stem = path.name if path.is_dir() else stem_of(path)
    return re.sub(r"(?<=.)(_0000)?(_mask)?(\.seg)?$", "", stem, count=1, flags=re.IGNORECASE)


def holds_dataset(folder: Path) -> bool:
    """Tell whether saving a dataset in `folder` would replace anything."""
    return bool(_parts_in(folder))


def write_cases(
    folder: str | PathLike[str], cases: Iterable[Case], overwrite: bool = False
) -> None:
    """Save cases as a dataset that `read_cases` opens with the same pixels, spacing and patients.

    With `overwrite`, a dataset that is already there moves into a subfolder named ``replaced``.
    """
    finish(writing_cases(Path(folder), list(cases), overwrite))


def writing_cases(folder: Path, cases: Sequence[Case], overwrite: bool) -> Work[None]:
    """Do the work of `write_cases`, reporting progress. Stopping early leaves no trace."""
    with naming(folder):
        if not cases:
            raise TrussegError("There are no cases to save.")
        if holds_dataset(folder) and not overwrite:
            raise TrussegError("The folder already holds a dataset. Choose another.")
        with scratch_in(folder) as draft:
            names: list[str] = []
            for case in cases:
                yield Progress(f"Saving {case.name}", len(names) / len(cases))
                names.append(free_name(case.name, names))
                _write_case(draft, names[-1], case)
            rows = zip(names, cases, strict=True)
            write_table(
                draft / _TABLES[0], ({"scan": n, "patient": c.patient or n} for n, c in rows)
            )

            replaced = unused(folder / "replaced")
            for old in _parts_in(folder):
                replaced.mkdir(exist_ok=True)
                old.rename(replaced / old.name)
            for part in _WRITTEN:
                (draft / part).rename(folder / part)


def free_name(wanted: str, taken: Iterable[str]) -> str:
    """Turn any text into a case name that is safe in a file name, and differs from `taken`."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "-", wanted)[:80].strip(". ")
    while name != (shorter := _listed_name(name)):
        name = shorter
    used = {_key(other) for other in taken}
    candidates = (f"{name or 'case'}{f' ({n})' * (n > 1)}" for n in range(1, len(used) + 2))
    return next(candidate for candidate in candidates if _key(candidate) not in used)


def _write_case(folder: Path, name: str, case: Case) -> None:
    scan, pixels = case.scan, case.scan.pixels
    plain = (
        scan.kind is Kind.FRAME and scan.spacing is None and pixels.dtype in (np.uint8, np.uint16)
    )
    file = name + (".png" if plain else ".nrrd")
    if pixels.dtype in (np.bool_, np.float16):  # which ITK does not have
        pixels = pixels.astype(np.float32)
    write_pixels(folder / "images" / file, pixels, scan)
    write_mask(folder / "labels" / file, case.mask, scan)


def _parts_in(folder: Path) -> list[Path]:
    paths = folder.iterdir() if folder.is_dir() else ()
    return [path for path in paths if path.name.lower() in (*_WRITTEN, *_TABLES)]


def _key(name: str) -> str:
    """Fold the differences that Windows and macOS do not keep in a file name."""
    return unicodedata.normalize("NFKC", name).casefold()


def files_by_case(folder: Path) -> dict[str, Path]:
    """List a folder's images, outlines and series under keys that are equal for one case."""
    if not folder.is_dir():
        raise TrussegError(f"{folder}: No such folder.")
    files: dict[str, Path] = {}
    for path in filter(_is_case, visible_in(folder)):
        if (first := files.setdefault(_key(case_name(path)), path)) != path:
            raise TrussegError(f"{path}: {first.name} is the same case. Rename or remove one.")
    if not files:
        raise TrussegError(f"{folder}: The folder has no {TYPES} file.")
    return files


def _is_case(path: Path) -> bool:
    return path.is_dir() or suffix_of(path) in _EXTENSIONS or needs_scan(path)


def listed_key(cell: str) -> str:
    """Return what is equal for all the ways in which a table may name one scan."""
    return _key(_listed_name(cell).strip())


def _listed_name(cell: str) -> str:
    """Read a case name from a table, which may give it with its folder and extension."""
    path = Path(cell.replace("\\", "/"))
    return (
        case_name(path if suffix_of(path) in _EXTENSIONS else Path(f"{path.name}.png"))
        if cell
        else ""
    )


def _read_patients(path: Path, names: Iterable[str]) -> dict[str, str]:
    with naming(path):
        listed: dict[str, str] = {}
        spellings: dict[str, str] = {}
        for row in read_table(path, ("scan", "patient")):
            patient = spellings.setdefault(_key(row["patient"]), row["patient"])
            if row["scan"] and listed.setdefault(listed_key(row["scan"]), patient) != patient:
                raise TrussegError(f"{row['scan']} is listed under two patients.")
        for name in names:
            if not listed.get(_key(name)):
                raise TrussegError(f"No patient is given for {name}. Add a row for it.")
        return {name: listed[_key(name)] for name in names}
