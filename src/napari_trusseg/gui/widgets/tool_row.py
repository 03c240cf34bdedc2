"""The buttons that put a tool in the user's hand, and those that undo and redo."""

from functools import partial

from qtpy.QtWidgets import QHBoxLayout, QPushButton

from napari_trusseg.document.history import REDO, UNDO
from napari_trusseg.gui.controls.labels import TOOL_BUTTON
from napari_trusseg.gui.session.desk import Tool
from napari_trusseg.gui.views.tools import HINTS
from napari_trusseg.gui.widgets.dock import Dock, Need, row_of


def tool_row(dock: Dock) -> QHBoxLayout:
    """Make the tools for the gland."""
    needs = {
        Tool.LOOK: dock.has_scan,
        Tool.PIN: dock.has_result,
        Tool.DRAW: dock.has_result,
        Tool.BOX: dock.has_scan,
    }
    buttons = []
    for tool, need in needs.items():
        button = dock.button((tool, HINTS[tool], partial(take_tool, dock, tool)), need)
        buttons.append(light_with(dock, button, partial(_holds_for_gland, dock, tool)))
    return row_of(*buttons)


def take_tool(dock: Dock, tool: Tool, target: str | None = None) -> None:
    """Take a tool for the gland, or for a `target` structure, and say how it works."""
    dock.session.corrections().target = target
    dock.session.desk.take(tool)
    dock.session.said.emit(HINTS[tool], False)


def light_with(dock: Dock, button: QPushButton, is_in_hand: Need) -> QPushButton:
    """Keep a button lit while its tool is in the user's hand."""
    button.setCheckable(True)
    button.setStyleSheet(TOOL_BUTTON)
    dock.follow(lambda: button.setChecked(bool(is_in_hand())))
    button.clicked.connect(dock.suit_controls)
    return button


def undo_buttons(dock: Dock) -> list[QPushButton]:
    """Make Undo and Redo."""

    def can_step(way: int) -> bool:
        work = dock.session.work
        return bool(work and work.scene.result and work.last_document.history.can_step(way))

    def step(way: int) -> None:
        dock.session.corrections().step(way)

    actions = {UNDO: ("Undo", "Take back the last change."), REDO: ("Redo", "Make it again.")}
    return [
        dock.button((*words, partial(step, way)), partial(can_step, way))
        for way, words in actions.items()
    ]


def _holds_for_gland(dock: Dock, tool: Tool) -> bool:
    work = dock.session.work
    is_for_structure = tool is Tool.DRAW and work is not None and work.target is not None
    return dock.session.desk.tool is tool and not is_for_structure
