"""The user's own models: using, naming and deleting them."""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtWidgets import QInputDialog, QListWidget, QMessageBox, QVBoxLayout, QWidget

from napari_trusseg.document.model_library import Entry
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.controls import preferences
from napari_trusseg.gui.widgets.dock import Dock


class ModelList(QWidget):
    """Shows the library inside `dock`. `load` takes the file of the model that is to be used."""

    def __init__(self, dock: Dock, load: Callable[[Path], object]) -> None:
        super().__init__()
        self._session = dock.session
        self._library = preferences.model_library()
        self._entries: list[Entry] = []
        self.items = QListWidget(wordWrap=True, toolTip="Every model that you have trained here.")
        self.items.setFixedHeight(110)

        def use() -> None:
            load(self._selected.file)

        self.items.itemActivated.connect(lambda _: dock.attempt(use))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.items)
        layout.addLayout(
            dock.buttons(
                ("Use", "Use the selected model in every dock, and adapt from it.", use),
                ("Rename...", "Give the selected model a name.", self._rename),
                ("Delete...", "Delete the selected model's file.", self._delete),
            )
        )
        self._session.model_changed.connect(self._refresh)
        self._refresh()

    @property
    def _selected(self) -> Entry:
        if self.items.currentRow() < 0:
            raise TrussegError("Select one of your models first.")
        return self._entries[self.items.currentRow()]

    def _is_in_use(self, entry: Entry) -> bool:
        return entry.file == preferences.model_file()

    def _refresh(self) -> None:
        self._entries = self._library.entries()
        self.items.clear()
        for row, entry in enumerate(self._entries):
            self.items.addItem(f"{entry.name}: {entry.about}")
            if self._is_in_use(entry):
                self.items.setCurrentRow(row)

    def _rename(self) -> None:
        entry = self._selected
        name, answered = QInputDialog.getText(self, "Rename the model", "Name", text=entry.name)
        if not answered:
            return
        file = self._library.rename(entry, name.strip())
        choice = self._session.choice
        if choice.base.fingerprint == entry.fingerprint:
            choice.base_name = file.stem
        if self._is_in_use(entry):
            self._session.name_model(file)
        self._session.model_changed.emit()

    def _delete(self) -> None:
        entry = self._selected
        if self._is_in_use(entry):
            raise TrussegError("This model is in use. Choose another first.")
        answer = QMessageBox.question(self, "Delete the model", f"Delete {entry.name} for good?")
        if answer == QMessageBox.StandardButton.Yes:
            entry.file.unlink()
            self._refresh()
