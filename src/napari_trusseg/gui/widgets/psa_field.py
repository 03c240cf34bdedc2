"""The field for the serum PSA."""

from collections.abc import Callable
from dataclasses import replace

from qtpy.QtWidgets import QLineEdit

from napari_trusseg.gui.session.corrections import Corrections
from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.measure.size import parse_psa


class PsaField(QLineEdit):
    """Shows and sets the PSA of whichever work `subject` gives, inside `dock`."""

    def __init__(self, dock: Dock, subject: Callable[[], Corrections | None]) -> None:
        super().__init__(placeholderText="ng/mL", toolTip="The serum PSA, for its density.")
        self._subject = subject
        self._shown: Corrections | None = None
        self.editingFinished.connect(lambda: dock.attempt(self._store))
        dock.require(self, subject)
        dock.follow(self._load)

    def _load(self) -> None:
        work = self._subject()
        if work is not self._shown or not (self.hasFocus() and self.isModified()):
            psa = work.scene.details.psa if work else None
            self.setText(f"{psa:g}" if psa else "")
        self._shown = work

    def _store(self) -> None:
        text, work = self.text().strip(), self._shown
        self.setModified(False)
        psa = parse_psa(text) if text else None
        if work and psa != work.scene.details.psa:
            work.use_details(replace(work.document.details, psa=psa))
