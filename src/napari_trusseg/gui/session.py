"""What the docks of one viewer share: the selected image, the model, the settings, the cases."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from napari.components import LayerList
from napari.layers import Image, Layer
from qtpy.QtCore import QObject, Signal

from napari_trusseg.cases import Case
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.board import Board
from napari_trusseg.model import Model, built_in_model
from napari_trusseg.settings import Settings

_SESSIONS: "WeakKeyDictionary[Any, Session]" = WeakKeyDictionary()


class Session(QObject):
    """State that outlives a dock, so that closing one loses nothing."""

    changed = Signal()
    model_changed = Signal()

    def __init__(self, layers: LayerList) -> None:
        super().__init__()
        self.layers = layers
        self.trained, self.model_name = built_in_model(), "built-in, from phantoms"
        self.settings = self.trained.settings
        self.cases: list[Case] = []
        self.cases_saved = True
        self._boards: list[Board] = []
        self._last: Image | None = None
        layers.selection.events.active.connect(self._follow_layers)
        layers.events.removed.connect(self._follow_layers)
        layers.events.inserted.connect(self._follow_layers)

    @classmethod
    def of(cls, viewer: Any) -> "Session":
        """Return the session of a viewer, or of the proxy that napari gives a plugin for it."""
        viewer = getattr(viewer, "__wrapped__", viewer)
        if viewer not in _SESSIONS:
            _SESSIONS[viewer] = cls(viewer.layers)
        return _SESSIONS[viewer]

    @property
    def model(self) -> Model:
        """The model, with the pose and deformation settings that the docks show."""
        patterns = self.trained.settings.patterns
        return self.trained.with_settings(replace(self.settings, patterns=patterns))

    def use_model(self, model: Model, name: str) -> None:
        """Make `model` the one that every dock segments with."""
        self.trained, self.model_name, self.settings = model, name, model.settings
        self.model_changed.emit()
        self.changed.emit()

    def use_settings(self, settings: Settings) -> None:
        """Change the settings in every dock."""
        self.settings = settings
        self.changed.emit()

    @property
    def image(self) -> Image | None:
        """The selected scan, the one that the selected layer was made for, or else the last."""
        active = self.layers.selection.active
        owners = [board.image for board in self._boards if board.owns(active)]
        candidates = (*owners, active, self._last, *reversed(self.layers))
        return next(filter(self._is_scan, candidates), None)

    def board(self) -> Board:
        """Return the layers of the selected image."""
        if (image := self.image) is None:
            raise TrussegError("Open a scan first, or File > Open Sample > Simulated TRUS frame.")
        for board in self._boards:
            if board.image is image:
                return board
        self._boards.append(Board(self.layers, image))
        return self._boards[-1]

    def _is_scan(self, layer: Layer | None) -> bool:
        is_open = isinstance(layer, Image) and layer in self.layers
        return is_open and not any(board.owns(layer) for board in self._boards)

    def _follow_layers(self, _: object = None) -> None:
        self._boards = [
            board
            for board in self._boards
            if board.image in self.layers or any(map(board.owns, self.layers))
        ]
        self._last = self.image
        self.changed.emit()
