"""The cases that the user has collected to train on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from napari_trusseg.data.cases import Case
from napari_trusseg.data.scan import Scan
from napari_trusseg.document.stored_scans import key_of
from napari_trusseg.document.training_store import KeptOutline, TrainingStore
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.dataset import free_name
from napari_trusseg.models.training import check_trainable
from napari_trusseg.progress import Progress, Work


@dataclass
class TrainingList:
    """Holds each scan once, under a name of its own. The `store` keeps what the user adds."""

    store: TrainingStore
    cases: list[Case] = field(default_factory=list)

    @property
    def waiting(self) -> list[KeptOutline]:
        """The outlines from earlier days that are not listed yet."""
        listed = {key_of(case.scan) for case in self.cases}
        return [kept for kept in self.store.outlines() if kept.scan.key not in listed]

    def reading_waiting(self, open_scans: Sequence[Scan]) -> Work[tuple[list[Case], list[str]]]:
        """Return the waiting cases whose scans are open or where they were, and others' names."""
        waiting = self.waiting
        by_key = {key_of(scan): scan for scan in open_scans}
        cases, missing = [], []
        for number, kept in enumerate(waiting):
            yield Progress(f"Reading {kept.name}", number / len(waiting))
            try:
                scan = by_key.get(kept.scan.key) or kept.scan.read()
                cases.append(self.store.case_of(kept, scan))
            except TrussegError:
                missing.append(kept.name)
        return cases, missing

    def add(self, case: Case) -> bool:
        """List a case, in place of any other outline of its scan. Tell whether the scan is new."""
        check_trainable(case)
        place = self._place_of(case)
        if place is None:
            self._append(case)
        else:
            twin = self.cases[place]
            self.cases[place] = replace(case, name=twin.name, patient=twin.patient)
        self.store.keep(self.cases[-1 if place is None else place])
        return place is None

    def add_dataset(self, opened: Sequence[Case]) -> list[Case]:
        """List those of a dataset's cases whose scans are not listed yet, and return them."""
        new = [case for case in opened if self._place_of(case) is None]
        for case in new:
            self._append(case)
        return new

    def remove(self, places: Iterable[int]) -> None:
        """Take the cases at some places off the list, and out of the store."""
        for place in sorted(places, reverse=True):
            self.store.forget(key_of(self.cases.pop(place).scan))

    def _append(self, case: Case) -> None:
        name = free_name(case.name, (other.name for other in self.cases))
        self.cases.append(replace(case, name=name))

    def _place_of(self, case: Case) -> int | None:
        for place, other in enumerate(self.cases):
            if np.array_equal(case.scan.pixels, other.scan.pixels):
                return place
        return None
