"""The gland, its margin, the other structures and the references, with their colours and sizes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QSignalBlocker, Qt, QTimer
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import (
    QColorDialog,
    QDoubleSpinBox,
    QHeaderView,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from napari_trusseg import colours
from napari_trusseg.document import changes
from napari_trusseg.document.history import State
from napari_trusseg.document.scene import Outlined, Scene
from napari_trusseg.gui.controls.dialogs import ask_for_files
from napari_trusseg.gui.session.desk import Tool
from napari_trusseg.gui.views.opening import offer_outlines
from napari_trusseg.gui.views.tools import HINTS
from napari_trusseg.gui.widgets.dock import Dock, row_of
from napari_trusseg.gui.widgets.tool_row import light_with, take_tool
from napari_trusseg.measure.agreement import compare
from napari_trusseg.measure.size import size_in_words
from napari_trusseg.results.structures import SIZES_MM, RectalWall, Structure, Tube

_NAME = Qt.ItemDataRole.UserRole
_SIZE_FIELDS = {Tube: ("diameter_mm", "⌀ "), RectalWall: ("thickness_mm", "↕ ")}


class StructureList(QWidget):
    """Works inside `dock`. A tick shows a structure, and a double click renames it."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock = dock
        self._session = dock.session
        self._listed: Scene | None = None
        self.items = QTreeWidget(rootIsDecorated=False, headerHidden=True, columnCount=2)
        self.items.setToolTip("Untick one to hide it in the views. Double-click to rename it.")
        self.items.setFixedHeight(130)
        self.items.header().setStretchLastSection(False)
        self.items.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.items.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.items.itemChanged.connect(self._follow_item)
        self.items.currentItemChanged.connect(self._follow_choice)
        least, most = SIZES_MM
        self.size = QDoubleSpinBox(decimals=1, minimum=least, maximum=most, suffix=" mm")
        self.size.setToolTip("The tube's diameter, or the wall's thickness.")
        self.size.setKeyboardTracking(False)
        self.size.valueChanged.connect(lambda mm: dock.attempt(partial(self._resize, mm)))
        dock.require(self.size, lambda: type(self._structure) in _SIZE_FIELDS)

        urethra = dock.button(("Urethra", HINTS[Tool.TUBE], self._add_urethra), dock.has_gland)
        wall = "Rectal wall", "Propose its front, from the probe and the gland.", self._add_wall
        other = "Other", "Add a structure, and draw it on some slices.", self._add_other
        draw = dock.button(("Draw", HINTS[Tool.DRAW], self._draw), lambda: self._structure)
        colour = "Colour...", "Change the structure's colour.", self._recolour
        remove = "Remove", "Remove the structure or the reference.", self._remove
        bring = "Import...", "Bring in a mask, an RTSTRUCT, a SEG or a .seg.nrrd.", self._import
        light_with(dock, urethra, lambda: self._session.desk.tool is Tool.TUBE)
        light_with(dock, draw, self._is_drawing)

        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        adding = urethra, dock.button(wall, dock.has_gland), dock.button(other, dock.has_result)
        layout.addLayout(row_of(*adding))
        layout.addWidget(self.items)
        layout.addLayout(row_of(draw, self.size, dock.button(colour, lambda: self._structure)))
        removing = dock.button(remove, self._is_removable)
        layout.addLayout(row_of(dock.button(bring, dock.has_scan), removing))

    def refresh(self) -> None:
        """List the selected scan's structures, unless a name is being typed."""
        scene, work = self._session.scene, self._session.work
        if scene is self._listed or self.items.state() == QTreeWidget.State.EditingState:
            return
        self._listed = scene
        chosen = (work and work.target) or self._chosen
        with QSignalBlocker(self.items):
            self.items.clear()
            for each, size in _rows(scene) if scene else ():
                item = QTreeWidgetItem(self.items, [each.name, size])
                item.setData(0, _NAME, each.name)
                item.setIcon(0, _swatch(each.colour))
                item.setTextAlignment(
                    1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                )
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                is_hidden = work and each.name in work.hidden
                item.setCheckState(
                    0, Qt.CheckState.Unchecked if is_hidden else Qt.CheckState.Checked
                )
                if each.name == chosen:
                    self.items.setCurrentItem(item)
        self._show_size()

    @property
    def _chosen(self) -> str:
        item = self.items.currentItem()
        return item.data(0, _NAME) if item else ""

    @property
    def _structure(self) -> Structure | None:
        scene = self._session.scene
        return scene.state.structures.get(self._chosen) if scene and scene.result else None

    def _is_removable(self) -> bool:
        scene = self._session.scene
        return bool(self._structure or (scene and self._chosen in scene.state.references))

    def _is_drawing(self) -> bool:
        work = self._session.work
        return bool(work and work.target and self._session.desk.tool is Tool.DRAW)

    def _change(self, change: Callable[[State], State]) -> None:
        self._session.corrections().change_state(change)

    def _add(self, wanted: str, structure: Structure) -> str:
        work = self._session.corrections()
        state = work.document.state
        name = changes.unused_name(wanted, work.findings, state)
        self._change(lambda state: changes.with_structure(state, name, structure))
        return name

    def _add_urethra(self) -> None:
        work = self._session.corrections()
        structures = work.document.state.structures
        tubes = [name for name, each in structures.items() if isinstance(each, Tube)]
        empty = Tube(np.empty((0, len(work.cursor))))
        self._take(Tool.TUBE, tubes[0] if tubes else self._add("Urethra", empty))

    def _add_wall(self) -> None:
        structures = self._session.corrections().document.state.structures
        walls = [name for name, each in structures.items() if isinstance(each, RectalWall)]
        self._take(Tool.LOOK, walls[0] if walls else self._add("Rectal wall", RectalWall()))
        self._dock.job.say("The wall is a proposal. Check it, and press Draw to change a slice.")

    def _add_other(self) -> None:
        self._take(Tool.DRAW, self._add("Structure", Structure()))

    def _draw(self) -> None:
        self._take(Tool.DRAW, self._chosen)

    def _take(self, tool: Tool, name: str) -> None:
        take_tool(self._dock, tool, name)
        self._listed = None
        self.refresh()

    def _import(self) -> None:
        for path in ask_for_files(self, "Bring in outlines of this scan"):
            offer_outlines(self, self._session, path)

    def _remove(self) -> None:
        name = self._chosen
        self._session.desk.take(Tool.LOOK)
        self._change(lambda state: changes.without(state, name))

    def _recolour(self) -> None:
        present = self._session.corrections().findings.colours[self._chosen]
        colour = QColorDialog.getColor(QColor(present), self)
        if colour.isValid():
            self._replace(colour=colour.name())

    def _resize(self, mm: float) -> None:
        if self._structure and type(self._structure) in _SIZE_FIELDS:
            self._replace(**{_SIZE_FIELDS[type(self._structure)][0]: mm})

    def _replace(self, **fields: Any) -> None:
        assert self._structure
        changed = replace(self._structure, **fields)
        self._change(lambda state: changes.with_structure(state, self._chosen, changed))

    def _show_size(self) -> None:
        field, prefix = _SIZE_FIELDS.get(type(self._structure), ("", ""))
        with QSignalBlocker(self.size):
            self.size.setPrefix(prefix)
            self.size.setSpecialValueText("" if field else " ")
            self.size.setValue(getattr(self._structure, field, 0))
        self._dock.suit_controls()

    def _follow_choice(self) -> None:
        """Let the tool in hand go on with the structure that is chosen now, if it can."""
        work, desk = self._session.work, self._session.desk
        if work and desk.tool in (Tool.DRAW, Tool.TUBE):
            can_go_on = isinstance(self._structure, Tube if desk.tool is Tool.TUBE else Structure)
            desk.take(desk.tool if can_go_on else Tool.LOOK)
        if work:
            work.target = self._chosen if self._structure and desk.tool is not Tool.PIN else None
            self._session.shown.emit()
        self._show_size()

    def _follow_item(self, item: QTreeWidgetItem) -> None:
        work = self._session.corrections()
        old, new = item.data(0, _NAME), item.text(0).strip()
        if item.checkState(0) == Qt.CheckState.Checked:
            work.hidden.discard(old)
        else:
            work.hidden.add(old)
        self._session.shown.emit()
        if item.text(0) != old:
            QTimer.singleShot(0, partial(self._rename, old, new))  # once the editor has closed

    def _rename(self, old: str, new: str) -> None:
        work = self._session.corrections()
        details = work.document.details
        fields: dict[str, Any] = {
            field: new for field in ("gland_name", "margin_name") if getattr(details, field) == old
        }
        was_target = work.target == old
        if fields:
            self._dock.attempt(lambda: work.use_details(replace(details, **fields)))
        elif new != old:
            self._dock.attempt(lambda: self._change(lambda s: changes.renamed(s, old, new)))
        if was_target and new in work.document.state.structures:
            work.target = new
        self._listed = None
        self.refresh()


def _rows(scene: Scene) -> list[tuple[Outlined, str]]:
    result = scene.result
    if result is None:
        return []
    gland = Outlined(scene.details.gland_name, result.mask, colours.CONTOUR)
    return [
        (
            each,
            _agreement(scene, each) if each.is_reference else size_in_words(each.mask, scene.scan),
        )
        for each in (gland, *scene.outlined)
    ]


def _agreement(scene: Scene, reference: Outlined) -> str:
    assert scene.result
    scan = scene.scan
    agreement = compare(scene.result.mask, reference.mask, scan.spacing if scan.is_metric else None)
    words = f"Dice {agreement.dice:.3f}"
    if agreement.hd95 is None:
        return words
    distances = f"mean {agreement.mean_surface_distance:.1f}, HD95 {agreement.hd95:.1f}"
    return f"{words}\n{distances} {agreement.unit}"


def _swatch(colour: str) -> QIcon:
    pixmap = QPixmap(12, 12)
    pixmap.fill(QColor(colour))
    return QIcon(pixmap)
