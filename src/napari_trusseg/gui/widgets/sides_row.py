"""Saying which side is the patient's left and which end the base, as the views label them."""

from dataclasses import replace
from functools import partial

from qtpy.QtWidgets import QPushButton, QVBoxLayout, QWidget

from napari_trusseg.gui.controls.labels import WARNING, plain_label
from napari_trusseg.gui.session.session import Session
from napari_trusseg.gui.widgets.dock import row_of
from napari_trusseg.results.sides import Unknown

_SWAPS: dict[Unknown, str] = {"left": "Swap L, R", "base": "Swap ends"}


class SidesRow(QWidget):
    """A swap states one direction, and Confirm states all as the views show them."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.words = plain_label()
        self.words.setWordWrap(False)
        self._swaps = {name: QPushButton(label) for name, label in _SWAPS.items()}
        self._swaps["left"].setToolTip("The patient's left is where the views say R.")
        self._swaps["base"].setToolTip("The base is where the views say Apex.")
        for name, button in self._swaps.items():
            button.clicked.connect(partial(self._state, name))
        self.confirm = QPushButton(
            "Confirm sides", toolTip="The views' L, R, base and apex are right."
        )
        self.confirm.clicked.connect(partial(self._state, None))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.words)
        layout.addLayout(row_of(*self._swaps.values(), self.confirm))
        session.corrected.connect(self._load)
        session.changed.connect(self._load)
        self._load()

    def _load(self) -> None:
        scene = self._session.scene
        anatomy = scene.anatomy if scene else None
        guessed = anatomy.directions.keys() - anatomy.sources.keys() if anatomy else set()
        for name, button in self._swaps.items():
            button.setEnabled(bool(anatomy and name in anatomy.directions))
        self.confirm.setEnabled(bool(guessed))
        if anatomy and not guessed:
            self.words.setText(f"Sides: {' and '.join(dict.fromkeys(anatomy.sources.values()))}")
        else:
            self.words.setText("Sides: a label with a ? in the views is a guess")
        self.words.setStyleSheet(WARNING if guessed else "")

    def _state(self, swapped: Unknown | None, _: object = None) -> None:
        def state() -> None:
            work = self._session.corrections()
            result, details = work.result, work.document.details
            anatomy = work.scene.anatomy
            assert anatomy
            if swapped:
                sides = anatomy.stated(result, swapped, sign=-1, besides=details.sides)
            else:
                sides = details.sides
                for name in anatomy.directions:
                    sides = anatomy.stated(result, name, sign=1, besides=sides)
            work.use_details(replace(details, sides=sides))

        self._session.attempt(state)
