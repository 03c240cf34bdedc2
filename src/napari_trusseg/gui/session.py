"""What the docks of one viewer share: the selected image, the model, the settings, the cases."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.components import Dims, LayerList
from napari.layers import Image
from qtpy.QtCore import QObject, Signal

from napari_trusseg.cases import Case
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.board import Board, image_id
from napari_trusseg.gui.corrections import Corrections
from napari_trusseg.gui.images import layer_geometry
from napari_trusseg.io.dataset import free_name
from napari_trusseg.model import Model, built_in_model
from napari_trusseg.settings import Settings

_SESSIONS: "WeakKeyDictionary[Any, Session]" = WeakKeyDictionary()


class Session(QObject):
    """State that outlives a dock, so that closing one loses nothing."""

    changed = Signal()
    cases_changed = Signal()
    corrected = Signal(str, bool)
    """A result changed, or could not: what to tell the user, and whether it is a warning."""

    def __init__(self, layers: LayerList, dims: Dims) -> None:
        super().__init__()
        self.layers, self.dims = layers, dims
        self.trained, self.model_name = built_in_model(), "built-in, from phantoms"
        self.base, self.settings, self.papers = self.trained, self.trained.settings, False
        self.cases: list[Case] = []
        self.cases_saved = True
        self._boards: dict[Image, Board] = {}
        self._corrections: dict[Board, Corrections] = {}
        self._last: Image | None = None
        layers.selection.events.active.connect(self._follow_layers)
        layers.events.removed.connect(self._follow_layers)
        layers.events.inserted.connect(self._follow_layers)

    @classmethod
    def of(cls, viewer: Any) -> "Session":
        """Return the session of a viewer, or of the proxy that napari gives a plugin for it."""
        viewer = getattr(viewer, "__wrapped__", viewer)
        if viewer not in _SESSIONS:
            _SESSIONS[viewer] = cls(viewer.layers, viewer.dims)
        return _SESSIONS[viewer]

    @property
    def model(self) -> Model:
        """The model, with the pose and deformation settings that the docks show."""
        return self.trained.with_settings(self.settings.as_trained_with(self.trained.settings))

    def settings_to_train(self, base: Model | None) -> Settings:
        """Return the docks' settings, but for those that a `base` has fixed."""
        if base is None:
            return self.settings
        return replace(self.settings.as_trained_with(base.settings), network=self.settings.network)

    def use_model(self, model: Model, name: str) -> None:
        """Make `model` the one that every dock segments with."""
        self.trained, self.model_name, self.settings = model, name, model.settings
        self.changed.emit()

    @property
    def methods(self) -> list[str]:
        """The model's methods for the selected image, with the default first."""
        return list(self.trained.methods_for("volume" if self.shows_volume else "frame"))

    @property
    def method(self) -> str | None:
        """The one in use. A user who chose a paper's method gets one for every kind of scan."""
        return self.methods[-1 if self.papers else 0] if self.methods else None

    def use_method(self, method: str) -> None:
        """Change the method in every dock."""
        self.papers = method != "learned"
        self.changed.emit()

    def place_of(self, case: Case) -> int | None:
        """Return where the list of cases has the same scan, if it has."""
        same = (np.array_equal(case.scan.pixels, other.scan.pixels) for other in self.cases)
        return next((number for number, is_same in enumerate(same) if is_same), None)

    def add_case(self, case: Case) -> str:
        """List a case, in place of any other outline of its scan. Return what to tell the user."""
        if case.scan.kind == "cine":
            raise TrussegError("This is a cine loop. Train on single frames of it.")
        if (place := self.place_of(case)) is None:
            self.cases.append(
                replace(case, name=free_name(case.name, (c.name for c in self.cases)))
            )
        else:
            twin = self.cases[place]
            self.cases[place] = replace(case, name=twin.name, patient=twin.patient)
        self.cases_saved = False
        self.cases_changed.emit()
        return f"{'Added' if place is None else 'Replaced'} the outline of {case.scan.name}."

    def use_settings(self, settings: Settings) -> None:
        """Change the settings in every dock."""
        self.settings = settings
        self.changed.emit()

    @property
    def image(self) -> Image | None:
        """The image that the selected layer was made for, the selected scan, or else the last."""
        scans = [layer for layer in self.layers if isinstance(layer, Image) and not image_id(layer)]
        active = self.layers.selection.active
        if wanted := image_id(active):
            return next((scan for scan in scans if str(scan.unique_id) == wanted), None)
        return next((layer for layer in (active, self._last, *scans[::-1]) if layer in scans), None)

    @property
    def shows_volume(self) -> bool:
        """Whether the selected image is a volume."""
        return (
            self.image is not None and self.image.ndim == 3 and not layer_geometry(self.image).cine
        )

    def board(self) -> Board:
        """Return the layers of the selected image."""
        if (image := self.image) is None:
            if image_id(active := self.layers.selection.active):
                raise TrussegError(f"{active.name}: The scan that this was made for is closed.")
            raise TrussegError("Open a scan first, or one from File > Open Sample.")
        if image not in self._boards:
            self._boards[image] = Board(self.layers, self.dims, image)
        return self._boards[image]

    def corrections(self) -> Corrections:
        """Return the selected image's result, and the user's edits of it."""
        if (board := self.board()) not in self._corrections:
            self._corrections[board] = Corrections(board, self.dims, self.corrected.emit)
        return self._corrections[board]

    def _follow_layers(self, _: object = None) -> None:
        self._boards = {
            image: board for image, board in self._boards.items() if image in self.layers
        }
        self._corrections = {b: c for b, c in self._corrections.items() if b.image in self._boards}
        self._last = self.image
        self.changed.emit()
