"""The buttons' icons, by label. Each is the strokes of an SVG path in a square of 24."""

from qtpy.QtGui import QIcon, QPixmap

_INK = "#9aa4b2"  # which shows in either theme
_FAINT = "#5d6570"
_ON_BLUE = "#ffffff"
_SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="48" height="48" viewBox="0 0 24 24">'
    '<path d="{path}" fill="none" stroke="{ink}" stroke-width="2" stroke-linecap="round" '
    'stroke-linejoin="round"/></svg>'
)
_GLAND = "M12 5C6 5 3 10 3 14c0 6 5 4 9 4s9 2 9-4c0-4-3-9-9-9z"
_FOLDER = "M3 19V5h6l2 3h10v11z"
_PIN = "M12 22v-9M12 3a5 5 0 1 0 0 10a5 5 0 0 0 0-10"
_TICK = "M4 13l5 5L20 6"
_CROSS = "M6 6l12 12M18 6L6 18"
_LEFT = "M15 5l-7 7l7 7"
_RIGHT = "M9 5l7 7l-7 7"
_BIN = "M4 7h16M9 7V4h6v3M6 7l1 14h10l1-14"
_PATHS = {
    "Segment": _GLAND,
    "Look": "M12 2v7M12 15v7M2 12h7M15 12h7",
    "Pin": _PIN,
    "Fix": _PIN,
    "Draw": "M3 21l2-6L17 3l4 4L9 19zM14 6l4 4",
    "Box": "M3 8V4h5M16 4h5v4M21 16v4h-5M8 20H3v-4",
    "Ruler": "M2 8h20v8H2zM7 8v4M12 8v4M17 8v4",
    "Undo": "M8 4L3 9l5 5M3 9h12a5 5 0 0 1 0 11h-4",
    "Redo": "M16 4l5 5l-5 5M21 9H9a5 5 0 0 0 0 11h4",
    "Clear": _BIN,
    "Remove": _BIN,
    "Forget...": _BIN,
    "Most doubtful": "M8 8a4 4 0 1 1 6 3.5c-1.5 1-2 1.5-2 3.5M12 20v.1",
    "Accept": _TICK,
    "Accept slice": _TICK,
    "Urethra": "M3 8c5 5 13 5 18 0M3 14c5 5 13 5 18 0",
    "Rectal wall": "M3 16a10 10 0 0 1 18 0M7 19a6 6 0 0 1 10 0",
    "Other": "M12 5v14M5 12h14",
    "Import...": "M12 3v12M7 10l5 5l5-5M4 20h16",
    "Export...": "M12 16V4M7 9l5-5l5 5M4 20h16",
    "Open...": _FOLDER,
    "Open folder...": _FOLDER,
    "Open scans": _FOLDER,
    "Close this case": _CROSS,
    "Previous case": _LEFT,
    "Previous": _LEFT,
    "Back": _LEFT,
    "Next case": _RIGHT,
    "Next": _RIGHT,
    "Step": _RIGHT,
    "Run": "M7 4l13 8l-13 8z",
}


def icon(label: str, is_on_blue: bool = False) -> QIcon:
    """Return a button's icon, which is empty if it has none. It is white on a checked button."""
    made = QIcon()
    if label in _PATHS:
        inks = {
            (QIcon.Mode.Normal, QIcon.State.Off): _ON_BLUE if is_on_blue else _INK,
            (QIcon.Mode.Normal, QIcon.State.On): _ON_BLUE,
            (QIcon.Mode.Disabled, QIcon.State.Off): _FAINT,
        }
        for (mode, state), ink in inks.items():
            pixmap = QPixmap()
            pixmap.loadFromData(_SVG.format(path=_PATHS[label], ink=ink).encode(), "SVG")
            made.addPixmap(pixmap, mode, state)
    return made
