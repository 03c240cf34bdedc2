"""The page that a day starts on: opening scans, and the recent cases."""

from datetime import datetime
from functools import partial
from typing import Any

from qtpy.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from napari_trusseg.document.case_store import Kept
from napari_trusseg.gui.controls.dialogs import ask_for_files, ask_for_folder
from napari_trusseg.gui.controls.icons import icon
from napari_trusseg.gui.session.session import Session
from napari_trusseg.gui.views.opening import open_paths

_INTRODUCTION = (
    "Drop scans here, or open them. Drop a mask, an RTSTRUCT, a SEG or a Slicer segmentation on an "
    "open scan to edit it or to compare with it.\n\nEvery correction is saved as you make it."
)


class CasesPage(QWidget):
    """Lists the store's work, with the latest first."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._kept: list[Kept] = []
        self.recent = QTreeWidget(rootIsDecorated=False, toolTip="Double-click one to go on.")
        self.recent.setHeaderLabels(["Recent case", "Last worked on", "Result"])
        self.recent.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.recent.itemActivated.connect(lambda *_: session.attempt(self._resume))
        self.recent.itemSelectionChanged.connect(self._suit_selection)
        actions = {
            "Open...": ("Open one or more scans.", partial(open_files, self, session)),
            "Open folder...": ("Open a DICOM series, or a stack of pictures.", self._open_folder),
            "Resume": ("Open the selected case, with your work on it.", self._resume),
            "Forget...": ("Delete your saved work on the selected cases.", self._forget),
        }
        self._buttons = {}
        row = QHBoxLayout()
        for label, (tooltip, action) in actions.items():
            button = self._buttons[label] = QPushButton(icon(label), label, toolTip=tooltip)
            button.clicked.connect(lambda _=False, action=action: session.attempt(action))
            row.addWidget(button)
        row.insertStretch(2)
        layout = QVBoxLayout(self)
        layout.addWidget(QLabel(_INTRODUCTION, wordWrap=True))
        layout.addLayout(row)
        layout.addWidget(self.recent)

    def showEvent(self, event: Any) -> None:  # noqa: N802
        """Read the store, which another window may have added to."""
        self._list()

    def _list(self) -> None:
        self._kept = self._session.store.recent()
        self.recent.clear()
        for kept in self._kept:
            steps = f", {kept.place} step{'' if kept.place == 1 else 's'}" if kept.place else ""
            QTreeWidgetItem(self.recent, [kept.scan.name, when(kept), kept.summary + steps])
        for column in range(2):
            self.recent.resizeColumnToContents(column)
        self._suit_selection()

    def _selected(self) -> list[Kept]:
        return [self._kept[self.recent.indexOfTopLevelItem(i)] for i in self.recent.selectedItems()]

    def _suit_selection(self) -> None:
        count = len(self._selected())
        self._buttons["Resume"].setEnabled(count == 1)
        self._buttons["Forget..."].setEnabled(count > 0)

    def _open_folder(self) -> None:
        if folder := ask_for_folder(self, "Open the scan in"):
            open_paths(self, self._session, [folder])

    def _resume(self) -> None:
        self._session.reopen(self._selected()[0])

    def _forget(self) -> None:
        selected = self._selected()
        question = (
            f"Delete your saved work on {len(selected)} of these? The scans and exports stay."
        )
        if QMessageBox.question(self, "Forget", question) == QMessageBox.StandardButton.Yes:
            for kept in selected:
                self._session.forget(kept)
            self._list()


def open_files(parent: QWidget, session: Session) -> None:
    """Ask for scans or outlines, and open them."""
    open_paths(parent, session, ask_for_files(parent, "Open scans, or outlines of the open scan"))


def when(kept: Kept) -> str:
    """Say when some work was last saved."""
    return f"{datetime.fromtimestamp(kept.saved_at):%Y-%m-%d %H:%M}"
