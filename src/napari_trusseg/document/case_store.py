"""Keeps the work on each scan as it is done, so that no export is needed and a kill loses nothing.

A scan is known by a hash of its pixels, wherever its files lie. The store holds none of those
pixels, nothing of a DICOM header, and no patient ID that the user typed.

Each piece of work is a folder. Its index is replaced last, and names only files that are whole.
"""

import hashlib
import secrets
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from napari_trusseg.cohort import work_arrays
from napari_trusseg.cohort.saved_outline import Remaker, read_saved_outline, write_saved_outline
from napari_trusseg.data.scan import Scan
from napari_trusseg.document.filing import Filed
from napari_trusseg.document.history import History, State
from napari_trusseg.document.scan_document import ScanDocument
from napari_trusseg.document.stored_scans import FORMAT, JsonFile, Whereabouts, key_of, make_private
from napari_trusseg.models.model import Model
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.results.details import Details
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.result import Result
from napari_trusseg.settings import Settings

_INDEX = "case.json"


@dataclass(frozen=True)
class Kept:
    """The index of one piece of work.

    Attributes
    ----------
    folder : str
        Its name in the store.
    scan : Whereabouts
    saved_at : float
        In seconds since 1970.
    summary : str
        The result's status and size.
    has_users_work : bool
        Whether it has more than pressing Segment would give.
    outline : str
        The file of the result, if there is one.
    model, method : str
        Those that made it.
    settings : Settings or None
        That model's, which the user may have changed.
    plane : ScanPlane or None
    details : Details
    steps : tuple of str
        The file of each state in the undo history.
    place : int
        Which of those is in force.
    filed : dict of str to Filed
        The cases that it was exported as, by their output folder.
    """

    folder: str
    scan: Whereabouts
    saved_at: float
    summary: str
    has_users_work: bool
    outline: str
    model: str
    method: str
    settings: Settings | None
    plane: ScanPlane | None
    details: Details
    steps: tuple[str, ...]
    place: int
    filed: dict[str, Filed] = field(default_factory=dict)
    format: int = FORMAT


_KEPT = JsonFile(Kept)


@dataclass(frozen=True)
class CaseStore:
    """The user's work in a `folder`. Only their word removes any."""

    folder: Path

    def recent(self, key: str = "") -> list[Kept]:
        """List all the work, or that on the scan which has this `key`, with the latest first."""
        indices = self.folder.glob(f"{key}*/{_INDEX}")
        found = [(path.parent.name, _KEPT.read(path)) for path in indices]
        sound = [replace(kept, folder=name) for name, kept in found if kept]
        return sorted(sound, key=lambda kept: kept.saved_at, reverse=True)

    def earlier_work(self, scan: Scan) -> Kept | None:
        """Return the latest work in which the user drew on a scan, or else said anything of it."""
        own = [kept for kept in self.recent(key_of(scan)) if kept.has_users_work]
        return max(own, key=lambda kept: len(kept.steps) > 1, default=None)

    def forget(self, kept: Kept) -> None:
        """Delete one piece of work."""
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder / kept.folder)


class Keeper:
    """Keeps one document in a `store`. It never writes over what another window has saved."""

    def __init__(self, store: CaseStore) -> None:
        self._store = store
        self.kept: Kept | None = None
        self._files: WeakKeyDictionary[State | Result, str] = WeakKeyDictionary()

    def resume(self, kept: Kept, scan: Scan, model: Model) -> ScanDocument:
        """Return the document that was `kept`, with its history, and go on keeping it."""
        folder = self._store.folder / kept.folder
        masks: dict[bytes, Array] = {}
        states = [_read_state(folder / name, masks) for name in kept.steps]
        document = ScanDocument(scan, History(states, kept.place))
        document.plane = kept.plane
        document.details = kept.details
        document.recall(kept.filed)
        files: dict[State | Result, str] = dict(zip(states, kept.steps, strict=True))
        if kept.outline:
            remaker = Remaker(scan, lambda: model, kept.method, kept.plane)
            result, _ = read_saved_outline(folder / kept.outline, remaker, kept.model)
            document.restore(result, model)
            files[document.last_result] = kept.outline
        self.kept = kept
        self._files = WeakKeyDictionary(files)
        return document

    def save(self, document: ScanDocument) -> None:
        """Write whatever is new. A scan that the user has only looked at is not kept."""
        result = document.fitting_result
        if not (result or document.has_users_work or self.kept):
            return
        scan = Whereabouts.of(document.scan)
        if not document.was_edited_on(document.scan):
            return  # the work belongs to the earlier pixels, and stays theirs
        folder = self._own_folder(scan)
        if result and result not in self._files:
            write_saved_outline(self._new_file(folder, result), Findings(result))
        for state in document.history.states:
            if state not in self._files:
                work_arrays.write_arrays(self._new_file(folder, state), _arrays_of(state))

        kept = Kept(
            folder=folder.name,
            scan=scan,
            saved_at=self.kept.saved_at if self.kept else 0,
            summary=result.summary if result else "no outline",
            has_users_work=document.has_users_work or bool(self.kept and self.kept.has_users_work),
            outline=self._files[result] if result else "",
            model=result.model if result else "",
            method=result.method if result else "",
            settings=document.model.settings if document.model else None,
            plane=document.plane,
            details=replace(document.details, patient_id="", operator=""),
            steps=tuple(self._files[state] for state in document.history.states),
            place=document.history.place,
            filed=document.filed,
        )
        if kept != self.kept:
            self._commit(replace(kept, saved_at=time.time()), folder)

    def _own_folder(self, scan: Whereabouts) -> Path:
        """Return this document's folder, or a new one if that has changed from elsewhere."""
        store, kept = self._store, self.kept
        if kept and kept.scan.key == scan.key:
            folder = store.folder / kept.folder
            if _KEPT.read(folder / _INDEX) == kept:
                return folder
        make_private(store.folder)
        self.kept = None
        self._files.clear()
        return store.folder / f"{scan.key}-{secrets.token_hex(4)}"

    def _new_file(self, folder: Path, content: State | Result) -> Path:
        self._files[content] = f"{type(content).__name__.lower()}-{secrets.token_hex(4)}.npz"
        return folder / self._files[content]

    def _commit(self, kept: Kept, folder: Path) -> None:
        is_new = self.kept is None
        _KEPT.write(folder / _INDEX, kept)
        self.kept = kept
        in_use = {kept.outline, *kept.steps}
        self._files = WeakKeyDictionary({k: v for k, v in self._files.items() if v in in_use})
        for path in folder.glob("*.npz"):
            if path.name not in in_use:
                path.unlink()
        for other in self._store.recent(kept.scan.key) if is_new else ():
            if not other.has_users_work and other.folder != kept.folder:
                self._store.forget(other)


def _arrays_of(state: State) -> dict[str, Any]:
    references = {str(number): mask for number, mask in enumerate(state.references.values())}
    return {
        **work_arrays.arrays_of_edits(state.edits),
        **work_arrays.arrays_of_structures(state.structures),
        **work_arrays.within("reference", references),
        "references": list(state.references),
    }


def _read_state(path: Path, masks: dict[bytes, Array]) -> State:
    """Read one step. It shares the `masks` that earlier steps have, as it did when it was made."""
    stored = work_arrays.read_arrays(path)
    for name, array in stored.items():
        if array.dtype == bool:
            content = repr(array.shape).encode() + np.packbits(array).tobytes()
            stored[name] = masks.setdefault(hashlib.sha256(content).digest(), array)
    try:
        names = enumerate(stored["references"].tolist())
        references = {name: stored[f"reference/{number}"] for number, name in names}
        return State(work_arrays.edits_in(stored), work_arrays.structures_in(stored), references)
    except (ValueError, KeyError, TypeError) as error:
        raise work_arrays.damaged(path) from error
