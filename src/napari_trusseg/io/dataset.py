"""Datasets: a folder with ``images/`` and ``labels/``, and perhaps ``patients.csv``."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from napari_trusseg.data.cases import Case
from napari_trusseg.data.geometry import Kind, Spacing
from napari_trusseg.data.given import Given
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.dicom.files import SUFFIXES as DICOM_SUFFIXES
from napari_trusseg.io.files import numbered, scratch_in, stem_of, suffix_of, unused, visible_in
from napari_trusseg.io.images import SUFFIXES, TYPES
from napari_trusseg.io.masks import needs_scan, read_mask, write_mask, write_pixels
from napari_trusseg.io.placing import Label
from napari_trusseg.io.scans import read_source, source_at
from napari_trusseg.io.table import WORKBOOK_SUFFIXES, read_table, write_table
from napari_trusseg.progress import Progress, Work, finish

PATIENT_TABLES = tuple(f"patients{suffix}" for suffix in (".csv", *WORKBOOK_SUFFIXES))
_WRITTEN = ("images", "labels", PATIENT_TABLES[0])
_EXTENSIONS = (*SUFFIXES, *DICOM_SUFFIXES, ".stl", ".zip")
_LONGEST_NAME = 80  # characters of a case name that are kept
_UNSAFE_IN_NAMES = r'[<>:"/\\|?*\x00-\x1f]'  # on Windows


def read_cases(
    folder: str | PathLike[str],
    spacing: Spacing = None,
    label: Label = None,
    step: float | None = None,
) -> list[Case]:
    """Read a dataset of scans and their outlines.

    Parameters
    ----------
    folder : str or path-like
        It holds ``images`` and ``labels``, or nnU-Net's ``imagesTr`` and ``labelsTr``, whose files
        pair by name. An optional ``patients.csv`` has the columns ``scan`` and ``patient``.
    spacing : float or tuple of float, optional
        The pixel size in mm of every scan, in place of the files' own, as in `read_scan`.
    label : int or str, optional
        The gland's value, name or number in every outline, as in `read_mask`.
    step : float, optional
        The mm between the slices of every stack, as in `read_scan`.

    Returns
    -------
    list of Case
        In the order of the images' file names.

    Raises
    ------
    TrussegError
        If a file has no partner or cannot be read, or if a mask is empty or does not fit its scan.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> import numpy as np
    >>> scan = ts.Scan(np.zeros((32, 32)), spacing=0.5)
    >>> mask = np.pad(np.ones((12, 12)), 10)
    >>> ts.write_cases("study", [ts.Case(scan, mask, "p01_1"), ts.Case(scan, mask, "p01_2")])
    >>> [(case.name, case.patient) for case in ts.read_cases("study")]
    [('p01_1', 'p01'), ('p01_2', 'p01')]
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
    tables = [parts[name] for name in PATIENT_TABLES if name in parts]
    if len(tables) > 1:
        raise TrussegError(f"{tables[0]}: {tables[1].name} lists the patients too. Remove one.")
    patients = read_patients(tables[0], pairs) if tables else {}

    cases = []
    for number, (name, (image, labels)) in enumerate(pairs.items()):
        yield Progress(f"Reading {image.name}", number / len(pairs))
        scan = read_source(source_at(image), given)
        mask = read_mask(labels, label, scan)
        with naming(labels):
            cases.append(Case(scan, mask, name, patients.get(name, "")))
    return cases


def _pair_files(image_folder: Path, label_folder: Path) -> dict[str, tuple[Path, Path]]:
    """Pair the files of two folders by case name. A file without a partner is an error."""
    images = files_by_case(image_folder)
    labels = {key: path for key, path in files_by_case(label_folder).items() if not path.is_dir()}
    # A subfolder is a stack of slices only if it has an outline.
    images = {key: path for key, path in images.items() if key in labels or not path.is_dir()}
    _require_partners(images, labels, label_folder)
    _require_partners(labels, images, image_folder)
    return {case_name(path): (path, labels[key]) for key, path in images.items()}


def _require_partners(files: dict[str, Path], others: dict[str, Path], folder: Path) -> None:
    alone = sorted(files.keys() - others.keys())
    if alone:
        raise TrussegError(f"{files[alone[0]]}: No file in {folder} has a matching name.")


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

    Parameters
    ----------
    folder : str or path-like
        It gets ``images``, ``labels`` and ``patients.csv``, and is made if need be. The images are
        whole copies, with any text that the scanner burned in.
    cases : iterable of Case
        Their names become file names. One that repeats gets a number.
    overwrite : bool, optional
        Whether to save over a dataset. The old one moves into a subfolder named ``replaced``.

    Raises
    ------
    TrussegError
        If there are no cases, if the folder holds a dataset and `overwrite` is false, or if it
        cannot be written to.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> import os
    >>> import numpy as np
    >>> scan = ts.Scan(np.zeros((32, 32)), spacing=0.5)
    >>> mask = np.pad(np.ones((12, 12)), 10)
    >>> ts.write_cases("dataset", [ts.Case(scan, mask, name="p01")])
    >>> sorted(os.listdir("dataset"))
    ['images', 'labels', 'patients.csv']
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
            rows = []
            for case in cases:
                yield Progress(f"Saving {case.name}", len(names) / len(cases))
                name = free_name(case.name, names)
                _write_case(draft, name, case)
                names.append(name)
                rows.append({"scan": name, "patient": case.patient or name})
            write_table(draft / PATIENT_TABLES[0], rows)
            _move_into_place(draft, folder)


def _move_into_place(draft: Path, folder: Path) -> None:
    replaced = unused(folder / "replaced")
    for old in _parts_in(folder):
        replaced.mkdir(exist_ok=True)
        old.rename(replaced / old.name)
    for part in _WRITTEN:
        (draft / part).rename(folder / part)


def free_name(wanted: str, taken: Iterable[str]) -> str:
    """Turn any text into a case name that is safe in a file name, and differs from `taken`."""
    name = re.sub(_UNSAFE_IN_NAMES, "-", wanted)[:_LONGEST_NAME].strip(". ")
    while name != _listed_name(name):  # remove the endings that reading it back would remove
        name = _listed_name(name)
    name = name or "case"

    used = {_key(other) for other in taken}
    return next(each for each in numbered(name, "{} ({})") if _key(each) not in used)


def _write_case(folder: Path, name: str, case: Case) -> None:
    scan = case.scan
    pixels = scan.pixels
    is_bare_frame = scan.kind is Kind.FRAME and scan.spacing is None
    fits_png = is_bare_frame and pixels.dtype in (np.uint8, np.uint16)
    file = f"{name}.png" if fits_png else f"{name}.nrrd"
    write_pixels(folder / "images" / file, pixels, scan)
    write_mask(folder / "labels" / file, case.mask, scan)


def _parts_in(folder: Path) -> list[Path]:
    paths = folder.iterdir() if folder.is_dir() else ()
    return [path for path in paths if path.name.lower() in (*_WRITTEN, *PATIENT_TABLES)]


def _key(name: str) -> str:
    """Fold the differences that Windows and macOS do not keep in a file name."""
    return unicodedata.normalize("NFKC", name).casefold()


def files_by_case(folder: Path) -> dict[str, Path]:
    """List a folder's images, outlines and series under keys that are equal for one case."""
    if not folder.is_dir():
        raise TrussegError(f"{folder}: No such folder.")
    files: dict[str, Path] = {}
    for path in filter(_is_case, visible_in(folder)):
        first = files.setdefault(_key(case_name(path)), path)
        if first != path:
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
    if not cell:
        return ""
    path = Path(cell.replace("\\", "/"))
    if suffix_of(path) not in _EXTENSIONS:
        path = Path(f"{path.name}.png")  # so that a dot in the name is not taken for an extension
    return case_name(path)


def read_patients(path: Path, names: Iterable[str]) -> dict[str, str]:
    """Return the patient of each of the case `names`, as the table first spells that patient."""
    with naming(path):
        listed: dict[str, str] = {}
        spellings: dict[str, str] = {}
        for row in read_table(path, required=("scan", "patient")):
            patient = spellings.setdefault(_key(row["patient"]), row["patient"])
            if not row["scan"]:
                continue
            first_patient = listed.setdefault(listed_key(row["scan"]), patient)
            if first_patient != patient:
                raise TrussegError(f"{row['scan']} is listed under two patients.")
        for name in names:
            if not listed.get(_key(name)):
                raise TrussegError(f"No patient is given for {name}. Add a row for it.")
        return {name: listed[_key(name)] for name in names}
