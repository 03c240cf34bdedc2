"""The training cases: removing some, and opening and saving them as a dataset."""

from qtpy.QtWidgets import (
    QFormLayout,
    QLineEdit,
    QListWidget,
    QMessageBox,
    QVBoxLayout,
    QWidget,
)

from napari_trusseg.data.cases import Case, by_patient
from napari_trusseg.data.given import Given
from napari_trusseg.gui.controls.dialogs import ask_for_folder
from napari_trusseg.gui.controls.fields import LengthBox
from napari_trusseg.gui.controls.fold import Fold
from napari_trusseg.gui.controls.labels import plain_label
from napari_trusseg.gui.widgets.dock import Dock, row_of
from napari_trusseg.io.dataset import holds_dataset, reading_cases, writing_cases
from napari_trusseg.io.masks import parse_label


class CaseList(QWidget):
    """Shows the session's cases inside `dock`, whose job bar does the reading and writing."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock = dock
        self._training = dock.session.training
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
        remove = "Remove", "Take the selected cases off the list, for good.", self._remove
        opening = "Open...", "Add a dataset: a folder with images/ and labels/.", self._open
        save = "Save...", "Save the list as a dataset.", self._save
        removing = dock.button(remove, self.items.selectedIndexes)
        layout.addLayout(row_of(removing, dock.button(opening), dock.button(save, self.has_any)))
        self._waiting = 0
        layout.addLayout(
            dock.buttons(
                ("Restore earlier", "List the outlines that you added before.", self._restore),
                ("Forget earlier...", "Delete those that are not listed.", self._forget),
                needs=lambda: self._waiting,
            )
        )
        self.items.itemSelectionChanged.connect(dock.suit_controls)
        layout.addWidget(Fold("When opening a dataset", options))
        dock.session.cases_changed.connect(self._refresh)
        self._refresh()

    def has_any(self) -> bool:
        """Tell whether any case is listed."""
        return bool(self._training.cases)

    def _restore(self) -> None:
        session = self._dock.session
        open_scans = [
            work.scene.scan for image in session.scans if (work := session.work_on(image))
        ]

        def finish(found: tuple[list[Case], list[str]]) -> None:
            cases, missing = found
            self._extend(cases)
            if missing:
                moved = (
                    f"The scans of {', '.join(missing)} have moved. Open them, and restore again."
                )
                self._dock.job.say(f"Added {len(cases)} cases. {moved}", error=True)

        self._dock.job.start(self._training.reading_waiting(open_scans), finish)

    def _forget(self) -> None:
        waiting = self._training.waiting
        question = f"Delete the {len(waiting)} outlines from earlier that are not listed?"
        if QMessageBox.question(self, "Forget", question) == QMessageBox.StandardButton.Yes:
            for kept in waiting:
                self._training.store.forget(kept.scan.key)
            self._dock.session.cases_changed.emit()

    def _remove(self) -> None:
        self._training.remove(index.row() for index in self.items.selectedIndexes())
        self._dock.session.cases_changed.emit()

    def _open(self) -> None:
        if folder := ask_for_folder(self, "Open a dataset"):
            given = Given(self.spacing.value() or None, self.step.value() or None)
            label = parse_label(self.label.text())
            self._dock.job.start(reading_cases(folder, given, label), self._extend)

    def _extend(self, opened: list[Case]) -> None:
        new = self._training.add_dataset(opened)
        self._dock.session.cases_changed.emit()
        sentences = [f"Added {len(new)} cases."]
        if known := len(opened) - len(new):
            sentences.append(f"{known} were already listed.")
        if filled := sum(case.filled_slices for case in new):
            sentences.append(f"In {filled}, the slices between drawn ones are filled in.")
        self._dock.job.say(" ".join(sentences))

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

        cases = list(self._training.cases)

        def finish(_: None) -> None:
            self._dock.job.say(f"Saved the dataset in {folder}")

        self._dock.job.start(writing_cases(folder, cases, overwrite=True), finish)

    def _refresh(self) -> None:
        cases = self._training.cases
        self.items.clear()
        self.items.addItems([f"{case.name}  (patient {case.patient})" for case in cases])
        self._waiting = len(self._training.waiting)
        earlier = f". From earlier: {self._waiting}" if self._waiting else ""
        self.summary.setText(f"Cases: {len(cases)}, patients: {len(by_patient(cases))}{earlier}")
        self._dock.suit_controls()
