"""The margin: one field for all sides, a field for each, and the user's presets."""

from dataclasses import astuple, fields, replace
from functools import partial

from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QGridLayout,
    QInputDialog,
    QLabel,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from napari_trusseg.document.margin_presets import BUILT_IN, Preset, presets_as_text, presets_in
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.controls import preferences
from napari_trusseg.gui.controls.fields import NumberBox
from napari_trusseg.gui.controls.fold import Fold
from napari_trusseg.gui.widgets.dock import Dock, row_of
from napari_trusseg.results.details import Details
from napari_trusseg.results.margins import WIDEST_MM, Margins

_SIDES = [field.name for field in fields(Margins)]
_REMEMBERED = "margin presets"


class MarginForm(QWidget):
    """Shows and sets the selected scan's margins, inside `dock`."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock = dock
        self.all_sides = self._box("The margin on every side.", _SIDES)
        self.widths = {side: self._box(f"The {side} margin.", [side]) for side in _SIDES}
        self.spare = QCheckBox("Stop at the rectum")
        self.spare.setToolTip("Leave out the rectal wall, and all that lies behind it.")
        self.spare.clicked.connect(partial(dock.attempt, self._use_sparing))
        self.presets = QComboBox(placeholderText="Presets", toolTip="Margins that have a name.")
        self.presets.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.presets.textActivated.connect(lambda name: dock.attempt(partial(self._apply, name)))

        grid = QGridLayout(by_side := QWidget())
        grid.setContentsMargins(0, 0, 0, 0)
        for number, (side, width) in enumerate(self.widths.items()):
            row, column = divmod(number, 2)
            grid.addWidget(QLabel(side.capitalize()), row, 2 * column)
            grid.addWidget(width, row, 2 * column + 1)
        save = "Save preset...", "Give these margins a name.", self._save_preset
        delete = "Delete preset", "Forget the preset that is showing.", self._delete_preset
        is_own = lambda: self.presets.currentText() in self._own_presets()  # noqa: E731
        grid.addLayout(row_of(dock.button(save), dock.button(delete, is_own)), 3, 0, 1, 4)

        first_row = row_of(QLabel("Margin"), self.all_sides, self.presets)
        first_row.setStretchFactor(self.presets, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(first_row)
        layout.addWidget(self.spare)
        layout.addWidget(Fold("Each side, and your presets", by_side))
        dock.require(self, dock.has_gland)

    def load(self, details: Details) -> None:
        """Show a scan's margins."""
        widths = set(astuple(details.margins))
        self.all_sides.setSpecialValueText("varies" if len(widths) > 1 else "")
        self.all_sides.show_value(widths.pop() if len(widths) == 1 else 0)
        for side, width in self.widths.items():
            width.show_value(getattr(details.margins, side))
        self.spare.setChecked(details.spare_rectum)
        presets = BUILT_IN | self._own_presets()
        same = [name for name, preset in presets.items() if preset == Preset.of(details)]
        with QSignalBlocker(self.presets):
            self.presets.clear()
            self.presets.addItems(list(presets))
            self.presets.setCurrentIndex(list(presets).index(same[-1]) if same else -1)

    @property
    def _details(self) -> Details:
        return self._dock.session.corrections().document.details

    def _box(self, tooltip: str, sides: list[str]) -> NumberBox:
        box = NumberBox(tooltip, decimals=1, maximum=WIDEST_MM)
        box.valueChanged.connect(lambda mm: self._dock.attempt(partial(self._widen, sides, mm)))
        return box

    def _use(self, details: Details) -> None:
        self._dock.session.corrections().use_details(details)
        self.load(details)

    def _widen(self, sides: list[str], mm: float) -> None:
        margins = replace(self._details.margins, **dict.fromkeys(sides, mm))
        self._use(replace(self._details, margins=margins))

    def _use_sparing(self) -> None:
        self._use(replace(self._details, spare_rectum=self.spare.isChecked()))

    def _apply(self, name: str) -> None:
        self._use((BUILT_IN | self._own_presets())[name].applied_to(self._details))

    def _own_presets(self) -> dict[str, Preset]:
        return presets_in(preferences.recall(_REMEMBERED))

    def _keep(self, presets: dict[str, Preset]) -> None:
        preferences.remember(_REMEMBERED, presets_as_text(presets))
        self.load(self._details)
        self._dock.suit_controls()

    def _save_preset(self) -> None:
        typed, answered = QInputDialog.getText(self, "Save the margins", "Name")
        name = typed.strip()
        if answered and (not name or name in BUILT_IN | self._own_presets()):
            raise TrussegError("Give the preset a name that no other has.")
        if answered:
            self._keep(self._own_presets() | {name: Preset.of(self._details)})

    def _delete_preset(self) -> None:
        presets = self._own_presets()
        del presets[self.presets.currentText()]
        self._keep(presets)
