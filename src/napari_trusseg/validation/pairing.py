"""Finding what belongs to each case: its prediction, its true mask, its scan and its patient."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from napari_trusseg.data.cases import patient_of
from napari_trusseg.errors import TrussegError, warn
from napari_trusseg.exporting.saving import is_output
from napari_trusseg.io.dataset import (
    PATIENT_TABLES,
    case_name,
    files_by_case,
    listed_key,
    read_patients,
)
from napari_trusseg.io.files import stem_of
from napari_trusseg.io.table import read_table
from napari_trusseg.results.provenance import OUT_OF_DATE

_IMAGE_FOLDERS = ("images", "imagestr", "imagests")


@dataclass(frozen=True)
class Pairing:
    """Files by the case's name, and the names of the cases that are not to be scored."""

    predictions: dict[str, Path]
    truths: dict[str, Path]
    unpredicted: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)

    def named_as(self, other: "Pairing") -> "Pairing":
        """Give each case the name that the same true mask has in `other`."""
        known = {path: name for name, path in other.truths.items()}
        names = {name: known.get(path, name) for name, path in self.truths.items()}
        return replace(
            self,
            predictions={names.get(name, name): path for name, path in self.predictions.items()},
            truths={names[name]: path for name, path in self.truths.items()},
        )


def pair_files(predictions: Path, labels: Path) -> Pairing:
    """Pair two files, or the masks of two folders."""
    if not (predictions.is_dir() or labels.is_dir()):
        name = case_name(predictions)
        return Pairing({name: predictions}, {name: labels})
    if predictions.is_file() or labels.is_file():
        raise TrussegError("Give two files or two folders, not one of each.")

    predicted = {key: path for key, path in files_by_case(predictions).items() if _is_mask(path)}
    true = files_by_case(labels)
    if not predicted:
        raise TrussegError(f"{predictions}: This holds no masks.")
    excluded = _excluded_in(predictions) | _excluded_in(labels)

    pairing = Pairing({}, {})
    for key in predicted | true:
        path = predicted.get(key) or true[key]
        name = case_name(path)
        if key in excluded:
            pairing.excluded.append(name)
        elif key in predicted:
            pairing.predictions[name] = path
            if key in true:
                pairing.truths[name] = true[key]
        elif _is_mask(path):
            pairing.unpredicted.append(name)
    return pairing


def find_patients(dataset: Path | None, names: Collection[str]) -> dict[str, str]:
    """Return each case's patient, from the dataset's table or else from the case's name."""
    for table in _parts_of(dataset, PATIENT_TABLES):
        try:
            return read_patients(table, names)
        except TrussegError as error:
            warn(f"The table of patients is not used, and the cases' names are. {error}")
    return {name: patient_of(name) for name in names}


def find_scans(dataset: Path | None) -> dict[str, Path]:
    """Return the scans that a dataset has, by `listed_key`."""
    scans: dict[str, Path] = {}
    for folder in _parts_of(dataset, _IMAGE_FOLDERS):
        try:
            scans = files_by_case(folder) | scans
        except TrussegError as error:
            warn(f"The scans in {folder.name} are not used. {error}")
    return scans


def _parts_of(dataset: Path | None, names: Collection[str]) -> list[Path]:
    paths = dataset.glob("*") if dataset else ()
    return sorted(path for path in paths if path.name.lower() in names)


def _excluded_in(folder: Path) -> set[str]:
    """Return the keys of the cases that an output folder's review has excluded, or not finished."""
    table = folder / "results.csv"
    if not table.is_file():
        return set()
    try:
        rows = read_table(table, required=("scan",))
    except TrussegError as error:
        warn(f"{table}: This cannot tell which cases were excluded, so none is. {error}")
        return set()
    keys = set()
    for row in rows:
        name = row.get("stem") or row["scan"]
        review = row.get("review", "").lower()
        if row.get("reader") and not review:
            warn(f"{name} is excluded, as {row['reader']} has not read it yet.")
        elif OUT_OF_DATE in row.get("message", ""):
            warn(f"{name} is excluded, as its mask is out of date. Open it in Review, and go on.")
        elif review != "excluded":
            continue
        keys.add(listed_key(name))
    return keys


def _is_mask(path: Path) -> bool:
    """Tell a mask of the gland from the other files of an output folder."""
    stem = stem_of(path)
    of_gland = path.with_name(path.name.replace("_margin_mask.", "_mask."))
    is_margin = of_gland != path and of_gland.exists()
    return path.is_file() and not is_margin and (stem.endswith("_mask") or not is_output(path))
