"""A result's size in large type, with its interval and its status. Its own size never changes."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QGridLayout, QLabel, QWidget

from napari_trusseg.gui.controls.labels import Message
from napari_trusseg.results.result import Result
from napari_trusseg.results.verdict import Status

_LARGE = "font-size: 24pt; font-weight: bold;"
_CHIP = "color: white; background: {}; border-radius: 4px; padding: 2px 8px; font-weight: bold;"
_CHIP_COLOURS = {Status.OK: "#1b7f5c", Status.REVIEW: "#b8500f"}


class Readout(QWidget):
    """Shows a `figure`, a `detail` under it, a `status` beside it, and a `message` of `lines`."""

    def __init__(self, lines: int = 3) -> None:
        super().__init__()
        plain = {"textFormat": Qt.TextFormat.PlainText, "minimumWidth": 1}
        self.figure = QLabel(styleSheet=_LARGE, **plain)
        self.detail = QLabel(styleSheet="font-size: 12pt;", **plain)
        self.status = QLabel()
        self.message = Message(lines)
        self.figure.setFixedHeight(42)
        self.detail.setFixedHeight(22)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(0)
        grid.addWidget(self.figure, 0, 0)
        grid.addWidget(self.status, 0, 1, Qt.AlignmentFlag.AlignVCenter)
        grid.addWidget(self.detail, 1, 0, 1, 2)
        grid.addWidget(self.message, 2, 0, 1, 2)
        grid.setColumnStretch(0, 1)

    def text(self) -> str:
        """Return all that it says."""
        parts = self.status, self.figure, self.detail, self.message
        return " ".join(filter(None, (part.text() for part in parts)))

    def show_figure(self, figure: str, detail: str, status: Status | None, message: str) -> None:
        """Show anything."""
        self.figure.setText(figure)
        self.detail.setText(detail)
        if (status or "") != self.status.text():
            self.status.setText(status or "")
            self.status.setStyleSheet(_CHIP.format(_CHIP_COLOURS[status]) if status else "")
        self.message.say(message, status is Status.REVIEW)

    def show_result(self, result: Result | None, hint: str) -> None:
        """Show the result of a frame or a volume, or else a `hint` on how to get one."""
        if result is None:
            self.show_figure("", "", None, hint)
            return
        words = result.measures.in_words()
        figure = words.get("Volume") or words.get("Area") or "No gland"
        if interval := words.get("90% interval"):
            detail = f"90% interval: {interval}"
        else:
            sides = [
                f"{name.lower()} {words[name]}" for name in words if words[name].endswith("mm")
            ]
            detail = ", ".join(sides)
        self.status.setToolTip(f"Confidence {result.confidence:.2f}. Under 0.5 it is for review.")
        self.show_figure(figure, detail, result.status, result.message)
