"""What the middle of the window shows, and which tool the user holds."""

from enum import StrEnum

from qtpy.QtCore import QObject, Signal

from napari_trusseg.gui.session.corrections import Corrections
from napari_trusseg.gui.session.result_layers import Extra
from napari_trusseg.results.result import Result


class Page(StrEnum):
    """Each is the title of its tab."""

    CASES = "Cases"
    PLANES = "Planes"
    GALLERY = "Gallery"
    TWO_VIEWS = "Two views"
    LIVE = "Live"
    LAYERS = "Layers"


class Tool(StrEnum):
    """What the left mouse button does in the views. Each is the label of its button."""

    LOOK = "Look"
    PIN = "Pin"
    DRAW = "Draw"
    BOX = "Box"
    TUBE = "Urethra"
    RULER = "Ruler"


class Desk(QObject):
    """The `page` and the `tool`, and what else the views show.

    Attributes
    ----------
    pair : tuple of Corrections, or None
        The transverse and the sagittal frame of the two-view volume.
    live : Result or None
        The newest frame of a stream.
    shows_calipers : bool
    extras : set of Extra
        The further layers that the user has asked for.
    """

    changed = Signal()
    tool_taken = Signal()
    frame_arrived = Signal()
    line_drawn = Signal(object)
    """The two ends, as the selected scan's indices, of the ruler's line."""
    box_drawn = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.page = Page.LAYERS
        self.tool = Tool.LOOK
        self.pair: tuple[Corrections, Corrections] | None = None
        self.live: Result | None = None
        self.shows_calipers = False
        self.extras: set[Extra] = set()

    @property
    def shows_views(self) -> bool:
        """Whether the page is one on which the tools work."""
        return self.page not in (Page.CASES, Page.LIVE, Page.LAYERS)

    def show(self, page: Page) -> None:
        """Bring a page to the front."""
        if page is not self.page:
            self.page = page
            self.changed.emit()

    def show_scan(self) -> None:
        """Bring the selected scan's own views to the front, unless they are there."""
        if self.page is not Page.GALLERY:
            self.show(Page.PLANES)

    def take(self, tool: Tool) -> None:
        """Put a tool in the user's hand, and show views to use it in."""
        self.tool = tool
        if tool is not Tool.LOOK and not self.shows_views:
            self.page = Page.PLANES
        self.changed.emit()
        self.tool_taken.emit()
