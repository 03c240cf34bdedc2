"""Fields for lengths."""

from typing import Any

from qtpy.QtCore import QSignalBlocker, QTimer
from qtpy.QtGui import QValidator
from qtpy.QtWidgets import QAbstractSpinBox, QApplication, QDoubleSpinBox, QLineEdit


def finish_typing() -> None:
    """Let what is being typed take effect now, while the scan that it is meant for is selected."""
    if isinstance(field := QApplication.focusWidget(), QAbstractSpinBox | QLineEdit):
        field.clearFocus()


class NumberBox(QDoubleSpinBox):
    """A field for mm that takes a decimal point or comma, and changes only when typing ends."""

    def __init__(self, tooltip: str, decimals: int, maximum: float) -> None:
        super().__init__(decimals=decimals, maximum=maximum, suffix=" mm", toolTip=tooltip)
        self.setKeyboardTracking(False)

    def show_value(self, value: float) -> None:
        """Show a value as no change of the user's, and leave alone what they are typing."""
        if value != self.value():
            with QSignalBlocker(self):
                self.setValue(value)

    def focusInEvent(self, event: Any) -> None:  # noqa: N802
        """Select the number, so that typing replaces it."""
        super().focusInEvent(event)
        QTimer.singleShot(0, self.selectAll)

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        """Take either mark for the decimal one. Qt would read 0,5 as 5 in some languages."""
        mark = self.locale().decimalPoint()
        return super().validate(text.replace(",", mark).replace(".", mark), position)


class LengthBox(NumberBox):
    """A field for a pixel size or a step, in which 0 reads as unknown."""

    def __init__(self, tooltip: str) -> None:
        super().__init__(tooltip, decimals=4, maximum=20)
        self.setSpecialValueText("unknown")
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)

    def stepBy(self, steps: int) -> None:  # noqa: N802
        """Ignore the wheel and the arrows: a stray turn must not recalibrate a scan."""
