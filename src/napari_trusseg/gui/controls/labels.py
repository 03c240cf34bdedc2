"""Labels that never read a user's text as markup, and the few styles that the docks add."""

import re

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFrame, QLabel, QPlainTextEdit

WARNING = "color: #e8722c;"
MAIN_BUTTON = """
    QPushButton { background: #2f6fd0; color: white; font-weight: bold; }
    QPushButton:hover { background: #3d7fe3; }
    QPushButton:disabled { background: rgba(47, 111, 208, 60); color: grey; }
"""
TOOL_BUTTON = "QPushButton:checked { background: #2f6fd0; color: white; }"

# The core's messages say how to do a thing from the command line too.
_FLAGS = re.compile(r" \(--[\w-]+\)|, or pass --[\w-]+")


def plain_label(text: str = "", is_warning: bool = False) -> QLabel:
    """Make a label that wraps."""
    label = QLabel(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setMinimumWidth(1)
    label.setStyleSheet(WARNING if is_warning else "")
    return label


def for_the_window(message: str) -> str:
    """Leave the command line's options out of a message."""
    return _FLAGS.sub("", message)


class Message(QPlainTextEdit):
    """Room for so many `lines` of text, whatever it says, so that nothing round it ever moves."""

    def __init__(self, lines: int) -> None:
        super().__init__(readOnly=True, frameShape=QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.document().setDocumentMargin(0)
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 4)
        self.say("")

    def text(self) -> str:
        """Return what it says."""
        return str(self.toPlainText())

    def say(self, text: str, is_warning: bool = False) -> None:
        """Show a message. A long one scrolls."""
        self.setPlainText(for_the_window(text))
        look = f"QPlainTextEdit {{ background: transparent; padding: 0; {WARNING * is_warning} }}"
        if look != self.styleSheet():
            self.setStyleSheet(look)
