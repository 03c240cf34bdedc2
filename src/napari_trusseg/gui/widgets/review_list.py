"""The Review dock's list of cases."""

from collections.abc import Sequence

from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QListWidget

from napari_trusseg.cohort.record import Record


class ReviewList(QListWidget):
    """A row for each case. It scrolls only when asked, or a second click could fall on another.

    Only the user's own choice of a row sends a signal.
    """

    def __init__(self) -> None:
        super().__init__(toolTip="Confidence, name and state. Click one to open it.")
        self.setAutoScroll(False)

    def show_records(self, records: Sequence[Record]) -> None:
        """Rewrite the rows in place, since new ones would scroll to the top."""
        with QSignalBlocker(self):
            if self.count() != len(records):
                self.clear()
                self.addItems([""] * len(records))
            for row, record in enumerate(records):
                state = record.review or record.row["status"]
                self.item(row).setText(f"{record.confidence:.2f}  {record.stem}  ({state})")

    def light(self, row: int) -> None:
        """Mark the row of the case in hand."""
        with QSignalBlocker(self):
            self.setCurrentRow(row)

    def scroll_to_lit(self) -> None:
        """Bring that row into view, unless most of it shows already."""
        lit = self.currentItem()
        if not self.viewport().rect().contains(self.visualItemRect(lit).center()):
            self.scrollToItem(lit)
