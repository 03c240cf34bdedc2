"""The training cases: removing some, and opening and saving them as a dataset."""

from dataclasses import replace

from qtpy.QtWidgets import (
    QFormLayout,
    QLineEdit,
    QListWidget,
    QMessageBox,
    QVBoxLayout,
    QWidget,
)

from napari_trusseg.data.cases import Case, by_patient
from napari_trusseg.data.geometry import Given
from napari_trusseg.gui.widgets.calibration import LengthBox
from napari_trusseg.gui.widgets.dialogs import ask_for_folder
from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.gui.widgets.fold import Fold
from napari_trusseg.gui.widgets.job import plain_label
from napari_trusseg.io.dataset import free_name, holds_dataset, reading_cases, writing_cases
from napari_trusseg.io.masks import parse_label


class CaseList(QWidget):
    """Shows the session's cases inside `dock`, whose job bar does the reading and writing."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._session = dock, dock.session
        self.summary = plain_label()
        self.items = QListWidget(selectionMode=QListWidget.SelectionMode.ExtendedSelection)
        self.items.setToolTip("The cases that Train and Adapt learn from.")
        self.items.setFixedHeight(130)
        self.spacing = LengthBox("It takes the place of every file's own.")
        self.step = LengthBox("The step between the slices of every stack.")
        self.label = QLineEdit(placeholderText="the only one, or Prostate")
        self.label.setToolTip("The gland's value in a mask, or its name in an RTSTRUCT or a SEG.")
        form = QFormLayout(options := QWidget())
        form.addRow("pixel size", self.spacing)
        form.addRow("slice step", self.step)
        form.addRow("label", self.label)

        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.summary)
        layout.addWidget(self.items)
        layout.addLayout(
            dock.buttons(
                ("Remove", "Take the selected cases off the list.", self._remove),
                ("Open...", "Add a dataset: a folder with images/ and labels/.", self._open),
                ("Save...", "Save the list as a dataset.", self._save),
            )
        )
        layout.addWidget(Fold("When opening a dataset", options))
        self._session.cases_changed.connect(self._refresh)
        self._refresh()

    def _remove(self) -> None:
        for row in sorted((index.row() for index in self.items.selectedIndexes()), reverse=True):
            del self._session.cases[row]
            self._session.cases_saved = False
        self._refresh()

    def _open(self) -> None:
        if folder := ask_for_folder(self, "Open a dataset"):
            given = Given(self.spacing.value() or None, self.step.value() or None)
            label = parse_label(self.label.text())
            self._dock.job.start(reading_cases(folder, given, label), self._extend)

    def _extend(self, opened: list[Case]) -> None:
        session, was_empty = self._session, not self._session.cases
        new = [case for case in opened if session.place_of(case) is None]
        for case in new:
            name = free_name(case.name, (each.name for each in session.cases))
            session.cases.append(replace(case, name=name))
        self._refresh(saved=was_empty or (session.cases_saved and not new))
        known = f" {len(opened) - len(new)} were already listed." * (len(new) < len(opened))
        filled = sum(case.filled_slices for case in new)
        between = f" In {filled}, the slices between drawn ones are filled in." if filled else ""
        self._dock.job.say(f"Added {len(new)} cases.{known}{between}")

    def _save(self) -> None:
        if not (folder := ask_for_folder(self, "Save the dataset in")):
            return
        question = "This folder holds a dataset. Move it into a subfolder, and save in its place?"
        if (
            holds_dataset(folder)
            and QMessageBox.question(self, "Save dataset", question)
            != QMessageBox.StandardButton.Yes
        ):
            return

        def finish(_: None) -> None:
            self._refresh(saved=True)
            self._dock.job.say(f"Saved the dataset in {folder}")

        self._dock.job.start(writing_cases(folder, list(self._session.cases), True), finish)

    def _refresh(self, saved: bool | None = None) -> None:
        session = self._session
        session.cases_saved = session.cases_saved if saved is None else saved
        self.items.clear()
        self.items.addItems([f"{case.name}  (patient {case.patient})" for case in session.cases])
        unsaved = ", not saved" if session.cases and not session.cases_saved else ""
        self.summary.setText(
            f"Cases: {len(session.cases)}, patients: {len(by_patient(session.cases))}{unsaved}"
        )
