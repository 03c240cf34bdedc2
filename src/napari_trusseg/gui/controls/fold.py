"""A panel that folds away what the main path does not need."""

from qtpy.QtGui import QColor, QPalette
from qtpy.QtWidgets import QWidget
from superqt import QCollapsible


class Fold(QCollapsible):
    """Starts folded under its `title`."""

    def __init__(self, title: str, *contents: QWidget) -> None:
        super().__init__(title)
        self.toggleButton().setToolTip(f"Show or hide: {title.lower()}.")
        (palette := QPalette()).setColor(QPalette.ColorRole.WindowText, QColor("darkgrey"))
        self.toggleButton().setPalette(palette)
        self.setCollapsedIcon("▶")  # drawn in that colour, which shows in either theme
        self.setExpandedIcon("▼")
        self.layout().setContentsMargins(0, 0, 0, 0)
        for content in contents:
            self.addWidget(content)
