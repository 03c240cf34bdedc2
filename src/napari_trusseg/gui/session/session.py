"""What the docks of one viewer share: the selected image, the model, the settings, the cases."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
from napari.components import Dims, LayerList
from napari.layers import Image, Labels, Layer, Shapes
from qtpy.QtCore import QEvent, QObject, QTimer, Signal
from qtpy.QtWidgets import QMessageBox

from napari_trusseg.data.cases import Case
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.images.scans import TRANSFORMS, layer_data, layer_geometry
from napari_trusseg.gui.layers.board import Board, image_id, role_of
from napari_trusseg.gui.layers.drawings import CONTOUR, MASK, STRUCTURE
from napari_trusseg.gui.session import preferences
from napari_trusseg.gui.session.corrections import Corrections
from napari_trusseg.gui.session.warming import start_warming
from napari_trusseg.io.dataset import free_name
from napari_trusseg.models.model import Model, built_in_model
from napari_trusseg.results.findings import Details
from napari_trusseg.results.result import Result
from napari_trusseg.settings import Settings

_SESSIONS: "WeakKeyDictionary[Any, Session]" = WeakKeyDictionary()
_PAUSE_MS = 150


class Session(QObject):
    """State that outlives a dock, so that closing one loses nothing."""

    changed = Signal()
    cases_changed = Signal()
    corrected = Signal(str, bool)
    """A result changed, or could not: what to tell the user, and whether it is a warning."""
    touched = Signal()
    """Anything that a measure depends on may have changed, and the user has paused."""

    def __init__(self, layers: LayerList, dims: Dims) -> None:
        super().__init__()
        self.layers, self.dims = layers, dims
        self.trained, self.model_name = preferences.last_model()
        self.settings, self.papers = self.trained.settings, False
        self.base = built_in_model()  # the last model may have seen the patients to be held out
        self.used_models: dict[str, Model] = {}
        self.saved_as: dict[tuple[Board, Path], str] = {}
        """The stem under which an output folder holds the very work that a board shows."""
        self.cases: list[Case] = []
        self.cases_saved = True
        self._boards: dict[Image, Board] = {}
        self._corrections: dict[Board, Corrections] = {}
        self._last: Image | None = None
        layers.selection.events.active.connect(self._follow_layers)
        layers.events.removed.connect(self._follow_layers)
        layers.events.inserted.connect(self._follow_layers)
        layers.events.inserted.connect(self._watch)
        self._details: dict[Board, Details] = {}
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self.touched)
        self._alone: Image | None = None
        self._hidden: WeakSet[Layer] = WeakSet()
        self._pause.timeout.connect(self._show_alone)
        for layer in layers:
            self._watch_layer(layer)
        self.changed.connect(self._pause.start)
        self.corrected.connect(lambda *_: self._pause.start())
        start_warming()

    @classmethod
    def of(cls, viewer: Any) -> "Session":
        """Return the session of a viewer, or of the proxy that napari gives a plugin for it."""
        viewer = getattr(viewer, "__wrapped__", viewer)
        if viewer not in _SESSIONS:
            _SESSIONS[viewer] = cls(viewer.layers, viewer.dims)
        return _SESSIONS[viewer]

    @staticmethod
    def open_layer_lists() -> list[LayerList]:
        """Return the layers of every viewer that has a session."""
        return [session.layers for session in _SESSIONS.values()]

    @staticmethod
    def holding(image: str | None) -> "tuple[Session, Board] | None":
        """Find the image that has this identity, in any viewer."""
        boards = ((session, board) for session in _SESSIONS.values() for board in session.boards)
        return next(((session, board) for session, board in boards if board.id == image), None)

    @property
    def model(self) -> Model:
        """The model, with the pose and deformation settings that the docks show."""
        return self.trained.with_settings(self.settings.as_trained_with(self.trained.settings))

    def settings_to_train(self, base: Model | None) -> Settings:
        """Return the docks' settings, but for those that a `base` has fixed."""
        if base is None:
            return self.settings
        return replace(self.settings.as_trained_with(base.settings), network=self.settings.network)

    def use_model(self, model: Model, file: Path | None = None) -> None:
        """Make `model`, which may have a `file`, the one to segment with, now and next time."""
        self.trained, self.settings = model, model.settings
        self.model_name = preferences.remember_model(model, file)
        self.changed.emit()

    @property
    def methods(self) -> list[str]:
        """The model's methods for the selected image, with the default first."""
        return list(self.trained.methods_for(Kind.VOLUME if self.shows_volume else Kind.FRAME))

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
        if case.scan.kind is Kind.CINE:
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
        return self.image is not None and layer_geometry(self.image).kind is Kind.VOLUME

    def open(self, scan: Scan) -> Board:
        """Show a scan, and select it."""
        self.layers.append(image := Layer.create(*layer_data(scan)))
        self.layers.selection.active = image
        return self.board()

    def show_gland(self, result: Result) -> None:
        """Turn to a volume's transverse slices, and to the gland's middle if none of it shows."""
        if result.scan.kind is not Kind.VOLUME or not result.view or self.image is None:
            return
        axis, dims, extra = result.view.probe.slice_axis, self.dims, self.dims.ndim - 3
        if not self.corrections().edits.are_made:
            dims.order = (*range(extra), *(extra + n for n in (axis, *np.delete(range(3), axis))))
        vertices = result.outline.vertices
        shown = self.image.world_to_data(dims.point)[axis]
        if not vertices[:, axis].min() < shown < vertices[:, axis].max():
            dims.set_point(extra + axis, self.image.data_to_world(vertices.mean(axis=0))[axis])

    def board(self) -> Board:
        """Return the layers of the selected image."""
        if (image := self.image) is None:
            if image_id(active := self.layers.selection.active):
                raise TrussegError(f"{active.name}: The scan that this was made for is closed.")
            raise TrussegError("Open a scan first, or one from File > Open Sample.")
        if image not in self._boards:
            self._boards[image] = Board(self.layers, self.dims, image)
        return self._boards[image]

    @property
    def boards(self) -> list[Board]:
        """The layers of every image that has any."""
        return list(self._boards.values())

    def details(self, board: Board) -> Details:
        """Return an image's PSA, margins and sides."""
        return self._details.get(board, Details())

    def use_details(self, board: Board, details: Details) -> None:
        """Change them."""
        self._details[board] = details
        self._pause.start()

    def corrections(self, board: Board | None = None) -> Corrections:
        """Return an image's result and the user's edits of it, by default the selected one's."""
        if (board := board or self.board()) not in self._corrections:
            self._corrections[board] = Corrections(board, self.dims, partial(self._tell, board))
        return self._corrections[board]

    def result(self) -> Result | None:
        """Return the selected image's result, if it has one that still fits it."""
        board = None if self.image is None else self._boards.get(self.image)
        if board not in self._corrections:
            return None
        try:
            self._corrections[board].require_same_geometry()
        except TrussegError:
            return None
        return self._corrections[board].result

    def about(self, board: Board, message: str) -> str:
        """Return a message about a scan, with its name in front if another is selected."""
        return message if board.image is self.image else f"{board.image.name}: {message}"

    def hide_others(self) -> None:
        """Hide the other scans' layers again, as one of them has just been drawn."""
        self._alone = None
        self._show_alone()

    def eventFilter(self, window: Any, event: QEvent) -> bool:  # noqa: N802
        """Ask before the user closes the window on training outlines that are not saved."""
        if event.type() != QEvent.Type.Close or not (event.spontaneous() or len(self.layers)):
            return False  # a program's `viewer.close()` removes the layers first
        self.touched.emit()
        question = "The training cases are not saved. Close, and lose them?"
        if (
            self.cases_saved
            or not self.cases
            or QMessageBox.question(window, "TRUS prostate", question)
            == QMessageBox.StandardButton.Yes
        ):
            return False
        event.ignore()
        return True

    def _tell(self, board: Board, message: str, is_warning: bool) -> None:
        self.corrected.emit(self.about(board, message), is_warning)

    def _watch(self, event: Any) -> None:
        self._watch_layer(event.value)

    def _watch_layer(self, layer: Layer) -> None:
        if isinstance(layer, Image):
            for name in ("data", "name", *TRANSFORMS):
                getattr(layer.events, name).connect(self._follow_scan)
        elif isinstance(layer, Labels):
            layer.events.paint.connect(self._notice)
            layer.events.set_data.connect(self._notice)  # which is all that its undo sends
        elif isinstance(layer, Shapes):
            layer.events.data.connect(self._notice)

    def _follow_scan(self, event: Any) -> None:
        if event.source is self.image:
            self.changed.emit()

    def _notice(self, event: Any) -> None:
        role = role_of(event.source) or ""
        if role in (MASK, CONTOUR) or role.startswith(STRUCTURE):
            self._pause.start()

    def _show_alone(self) -> None:
        """Hide the other scans and their layers, or the user would outline the one on top."""
        if (image := self.image) is self._alone:
            return
        self._alone = image
        if image is None:
            return
        for layer in self.layers:
            if layer is image or image_id(layer) == str(image.unique_id):
                if layer in self._hidden:
                    self._hidden.remove(layer)
                    layer.visible = True
            elif layer.visible and (image_id(layer) or _is_opaque(layer)):
                self._hidden.add(layer)
                layer.visible = False

    def _follow_layers(self, _: object = None) -> None:
        for image in [image for image in self._boards if image not in self.layers]:
            board = self._boards.pop(image)
            for held in (self._details, self._corrections):
                held.pop(board, None)
            self.saved_as = {
                key: stem for key, stem in self.saved_as.items() if key[0] is not board
            }
        self._last = self.image
        self.changed.emit()


def _is_opaque(layer: Layer) -> bool:
    return isinstance(layer, Image) and layer.opacity == 1 and layer.blending != "additive"
