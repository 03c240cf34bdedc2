"""The cases that the user has collected to train on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from napari_trusseg.data.cases import Case
from napari_trusseg.io.dataset import free_name
from napari_trusseg.models.training import check_trainable


@dataclass
class TrainingList:
    """Holds each scan once, under a name of its own. `is_saved` says that a dataset has all."""

    cases: list[Case] = field(default_factory=list)
    is_saved: bool = True

    @property
    def has_unsaved_work(self) -> bool:
        """Whether closing the window would lose an outline."""
        return bool(self.cases) and not self.is_saved

    def add(self, case: Case) -> bool:
        """List a case, in place of any other outline of its scan. Tell whether the scan is new."""
        check_trainable(case)
        place = self._place_of(case)
        if place is None:
            self._append(case)
        else:
            twin = self.cases[place]
            self.cases[place] = replace(case, name=twin.name, patient=twin.patient)
        self.is_saved = False
        return place is None

    def add_dataset(self, opened: Sequence[Case]) -> list[Case]:
        """List those of a dataset's cases whose scans are not listed yet, and return them."""
        new = [case for case in opened if self._place_of(case) is None]
        self.is_saved = not self.cases or (self.is_saved and not new)
        for case in new:
            self._append(case)
        return new

    def remove(self, places: Iterable[int]) -> None:
        """Take the cases at some places off the list."""
        for place in sorted(places, reverse=True):
            del self.cases[place]
            self.is_saved = False

    def _append(self, case: Case) -> None:
        name = free_name(case.name, (other.name for other in self.cases))
        self.cases.append(replace(case, name=name))

    def _place_of(self, case: Case) -> int | None:
        for place, other in enumerate(self.cases):
            if np.array_equal(case.scan.pixels, other.scan.pixels):
                return place
        return None
