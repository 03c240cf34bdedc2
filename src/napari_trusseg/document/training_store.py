"""Keeps the user's training outlines from one day to the next, without their scans' pixels."""

from dataclasses import dataclass, replace
from pathlib import Path

from napari_trusseg.cohort.work_arrays import read_arrays, write_arrays
from napari_trusseg.data.cases import Case
from napari_trusseg.data.scan import Scan
from napari_trusseg.document.stored_scans import FORMAT, JsonFile, Whereabouts, key_of, make_private


@dataclass(frozen=True)
class KeptOutline:
    """A training case's `scan`, `name` and `patient`. Its mask lies beside this."""

    scan: Whereabouts
    name: str
    patient: str
    format: int = FORMAT


_KEPT = JsonFile(KeptOutline)


@dataclass(frozen=True)
class TrainingStore:
    """One outline for each scan, in a `folder`."""

    folder: Path

    def outlines(self) -> list[KeptOutline]:
        """List them by name."""
        sound = filter(None, map(_KEPT.read, self.folder.glob("*.json")))
        return sorted(sound, key=lambda kept: kept.name)

    def keep(self, case: Case) -> None:
        """Keep a case's outline, in place of any other of its scan."""
        kept = KeptOutline(Whereabouts.of(case.scan), case.name, case.patient)
        make_private(self.folder)
        write_arrays(self._file(kept.scan.key, ".npz"), {"mask": case.mask})
        _KEPT.write(self._file(kept.scan.key, ".json"), kept)

    def case_of(self, kept: KeptOutline, scan: Scan) -> Case:
        """Put an outline back on its scan, with the lengths that the user had given that."""
        scan = replace(scan, geometry=kept.scan.applied_to(scan.geometry))
        mask = read_arrays(self._file(key_of(scan), ".npz"))["mask"]
        return Case(scan, mask, kept.name, kept.patient)

    def forget(self, key: str) -> None:
        """Delete the outline of the scan that has this `key`, if there is one."""
        for suffix in (".json", ".npz"):
            self._file(key, suffix).unlink(missing_ok=True)

    def _file(self, key: str, suffix: str) -> Path:
        return self.folder / (Path(key).name + suffix)
