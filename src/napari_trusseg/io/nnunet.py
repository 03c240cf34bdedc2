"""Writing cases as a raw dataset of nnU-Net v2."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from napari_trusseg.data.cases import Case
from napari_trusseg.data.geometry import Kind
from napari_trusseg.errors import TrussegError, naming, warn
from napari_trusseg.io.dataset import free_name
from napari_trusseg.io.files import scratch_in, visible_in
from napari_trusseg.io.masks import write_mask, write_pixels
from napari_trusseg.io.table import write_table

_SUFFIX = ".nii.gz"


def write_nnunet(folder: str | PathLike[str], cases: Iterable[Case]) -> None:
    """Save cases as a dataset that nnU-Net v2 trains on, and that `read_cases` opens too.

    Parameters
    ----------
    folder : str or path-like
        A new or empty folder, which nnU-Net wants named like ``nnUNet_raw/Dataset001_Prostate``.
        It gets ``imagesTr``, ``labelsTr``, ``dataset.json`` and ``patients.csv``. The images are
        whole copies, with any text that the scanner burned in.
    cases : iterable of Case
        All frames or all volumes. Their names become file names. Slices that a volume's mask
        leaves out between drawn ones are interpolated, or nnU-Net would learn them as background.

    Raises
    ------
    TrussegError
        If there are no cases, if they differ in kind, if only some have a spacing, or if the
        folder is not empty or cannot be written to.

    Warns
    -----
    TrussegWarning
        If a spacing is in doubt, since nnU-Net resamples by it.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> import os
    >>> ts.write_nnunet("Dataset001_Prostate", [ts.simulate(0, (96, 96))])
    >>> os.listdir("Dataset001_Prostate/imagesTr")
    ['phantom0000_0000.nii.gz']
    """
    folder = Path(folder)
    cases = list(cases)
    with naming(folder):
        _check_alike(cases)
        with scratch_in(folder) as draft:
            if visible_in(folder):
                raise TrussegError("The folder is not empty. Choose a new one.")
            _write_dataset(draft, cases)
            for part in visible_in(draft):
                part.rename(folder / part.name)


def _check_alike(cases: Sequence[Case]) -> None:
    if not cases:
        raise TrussegError("There are no cases to save.")
    if {case.scan.kind for case in cases} not in ({Kind.FRAME}, {Kind.VOLUME}):
        raise TrussegError("An nnU-Net dataset holds only frames, or only volumes.")
    uncalibrated = [case for case in cases if case.scan.spacing is None]
    if 0 < len(uncalibrated) < len(cases):
        raise TrussegError(
            f"{uncalibrated[0].name or 'A case'} has no spacing and others have, so nnU-Net would "
            "resample it wrongly. Give its spacing, or leave it out."
        )
    for case in cases:
        if case.scan.doubts:
            warn(f"{case.name}: nnU-Net resamples by the spacing. {' '.join(case.scan.doubts)}")


def _write_dataset(folder: Path, cases: Sequence[Case]) -> None:
    patients: dict[str, str] = {}
    for case in cases:
        name = free_name(case.name, patients)
        patients[name] = case.patient or name
        scan = case.scan
        if scan.kind is Kind.FRAME:  # its grid may have a third axis, and then it would be a volume
            scan = replace(scan, grid=None)
        write_pixels(folder / "imagesTr" / f"{name}_0000{_SUFFIX}", scan.pixels, scan)
        write_mask(folder / "labelsTr" / f"{name}{_SUFFIX}", case.whole_mask, scan)
    rows = [{"scan": name, "patient": patient} for name, patient in patients.items()]
    write_table(folder / "patients.csv", rows)
    description = {
        "channel_names": {"0": "US"},
        "labels": {"background": 0, "prostate": 1},
        "numTraining": len(cases),
        "file_ending": _SUFFIX,
    }
    (folder / "dataset.json").write_text(json.dumps(description, indent=2) + "\n", "utf-8")
