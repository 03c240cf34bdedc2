"""What the docks of one viewer share: the selected image, its document, the model and the cases."""

from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from napari.components import Dims, LayerList
from napari.layers import Image, Labels, Layer, Shapes
from qtpy.QtCore import QEvent, QObject, QTimer, Signal
from qtpy.QtWidgets import QMessageBox

from napari_trusseg.data.cases import Case
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.document.model_choice import ModelChoice
from napari_trusseg.document.scan_document import ScanDocument
from napari_trusseg.document.training_list import TrainingList
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.images.scans import TRANSFORMS, layer_data, layer_geometry, scan_of
from napari_trusseg.gui.layers.board import Board, image_id, role_of
from napari_trusseg.gui.layers.drawings import CONTOUR, LISTED, MASK, STRUCTURE
from napari_trusseg.gui.layers.outlines import pixels_in
from napari_trusseg.gui.session import preferences
from napari_trusseg.gui.session.corrections import Corrections
from napari_trusseg.gui.session.solo import Solo
from napari_trusseg.gui.session.warming import start_warming
from napari_trusseg.models.model import Model
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.results.details import Details
from napari_trusseg.results.result import Result
from napari_trusseg.settings import Settings

_SESSIONS: "WeakKeyDictionary[Any, Session]" = WeakKeyDictionary()
_PAUSE_MS = 150


class Session(QObject):
    """State that outlives a dock, so that closing one loses nothing. Its signals tell the docks."""

    changed = Signal()
    cases_changed = Signal()
    model_changed = Signal()
    corrected = Signal(str, bool)
    """A result changed, or could not: what to tell the user, and whether it is a warning."""
    touched = Signal()
    """Anything that a measure depends on may have changed, and the user has paused."""

    def __init__(self, layers: LayerList, dims: Dims) -> None:
        super().__init__()
        self.layers = layers
        self.dims = dims
        model, self.model_name = preferences.last_model()
        self.choice = ModelChoice(model, model.settings)
        self.training = TrainingList()
        self._boards: dict[Image, Board] = {}
        self._corrections: dict[Board, Corrections] = {}
        self._last: Image | None = None
        self._solo = Solo(layers)

        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self.touched)
        self._pause.timeout.connect(self._turn_to_image)
        self.changed.connect(self._pause.start)
        self.corrected.connect(lambda *_: self._pause.start())

        layers.selection.events.active.connect(self._follow_layers)
        layers.events.removed.connect(self._follow_layers)
        layers.events.inserted.connect(self._follow_layers)
        layers.events.inserted.connect(self._watch_inserted)
        for layer in layers:
            self._watch(layer)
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
    def corrections_of(image: str | None) -> Corrections | None:
        """Find the work on the image that has this identity, in any viewer."""
        for session in _SESSIONS.values():
            for board in session.boards:
                if board.id == image:
                    return session.corrections(board)
        return None

    @property
    def image(self) -> Image | None:
        """The image that the selected layer was made for, the selected scan, or else the last."""
        scans = [layer for layer in self.layers if isinstance(layer, Image) and not image_id(layer)]
        active = self.layers.selection.active
        if wanted := image_id(active):
            return next((scan for scan in scans if str(scan.unique_id) == wanted), None)
        return next((layer for layer in (active, self._last, *scans[::-1]) if layer in scans), None)

    @property
    def kind(self) -> Kind:
        """That of the selected image. With none open, the docks are set for a frame."""
        image = self.image
        return Kind.FRAME if image is None else layer_geometry(image).kind

    @property
    def method(self) -> str:
        """The method for the selected image."""
        return self.choice.method_for(self.kind)

    @property
    def plane(self) -> ScanPlane | None:
        """What the user says of the selected image."""
        board = None if self.image is None else self._boards.get(self.image)
        return self._corrections[board].plane if board in self._corrections else None

    @property
    def boards(self) -> list[Board]:
        """The layers of every image that has any."""
        return list(self._boards.values())

    def board(self) -> Board:
        """Return the layers of the selected image."""
        if (image := self.image) is None:
            if image_id(active := self.layers.selection.active):
                raise TrussegError(f"{active.name}: The scan that this was made for is closed.")
            raise TrussegError("Open a scan first, or one from File > Open Sample.")
        if image not in self._boards:
            self._boards[image] = Board(self.layers, self.dims, image)
        return self._boards[image]

    def corrections(self, board: Board | None = None) -> Corrections:
        """Return the work on an image, by default the selected one."""
        board = board or self.board()
        if board not in self._corrections:
            self._attach(ScanDocument(scan_of(board.image)), board)
        return self._corrections[board]

    def result(self) -> Result | None:
        """Return the selected image's result, if it has one that still fits it."""
        board = None if self.image is None else self._boards.get(self.image)
        if board not in self._corrections:
            return None
        try:
            return self._corrections[board].result
        except TrussegError:
            return None

    def selected_mask(self) -> tuple[str, Mask]:
        """Return the name and the pixels of a selected mask of the user's own, or the result's."""
        board = self.board()
        selected = self.layers.selection.active
        role = role_of(selected)
        is_set_aside = role in (MASK, CONTOUR) and selected is not board.layer(role)
        is_users_own = role == LISTED or (role is None and isinstance(selected, Labels))
        if is_set_aside or is_users_own:
            return selected.name, pixels_in(selected, board.image)
        return f"{board.image.name} {MASK}", self.corrections().document.mask

    def details(self, board: Board) -> Details:
        """Return an image's PSA, margins and sides."""
        corrections = self._corrections.get(board)
        return corrections.document.details if corrections else Details()

    def about(self, board: Board, message: str) -> str:
        """Return a message about a scan, with its name in front if another is selected."""
        return message if board.image is self.image else f"{board.image.name}: {message}"

    def open(self, scan: Scan) -> Board:
        """Show a scan, and select it."""
        image = Layer.create(*layer_data(scan))
        self.layers.append(image)
        self.layers.selection.active = image
        return self.board()

    def open_document(self, document: ScanDocument) -> Board:
        """Show a scan with the work that was done on it before, and select it."""
        board = self.open(document.scan)
        self._attach(document, board)
        self._corrections[board].show_all()
        return board

    def use_model(self, model: Model, file: Path | None = None) -> None:
        """Make `model`, which may have a `file`, the one to segment with, now and next time."""
        self.choice.use(model)
        self.name_model(file)

    def name_model(self, file: Path | None) -> None:
        """Remember the model in use by its `file`, or else by a new one in the library."""
        self.model_name = preferences.remember_model(self.choice.trained, file)
        self.model_changed.emit()
        self.changed.emit()

    def use_method(self, method: str | None) -> None:
        """Change the method in every dock. None stands for the default."""
        self.choice.preferred = method
        self.changed.emit()

    def use_settings(self, settings: Settings) -> None:
        """Change the settings in every dock."""
        self.choice.settings = settings
        self.changed.emit()

    def use_details(self, board: Board, details: Details) -> None:
        """Change an image's PSA, margins and sides."""
        self.corrections(board).document.details = details
        self._pause.start()

    def add_case(self, case: Case) -> str:
        """List a case for training, and return what to tell the user."""
        is_new = self.training.add(case)
        self.cases_changed.emit()
        return f"{'Added' if is_new else 'Replaced'} the outline of {case.scan.name}."

    def hide_others(self) -> None:
        """Hide the other scans' layers again, as one of them has just been drawn."""
        self._solo.show_alone(self.image)

    def eventFilter(self, window: Any, event: QEvent) -> bool:  # noqa: N802
        """Ask before the user closes the window on training outlines that are not saved."""
        if event.type() != QEvent.Type.Close or not (event.spontaneous() or len(self.layers)):
            return False  # a program's `viewer.close()` removes the layers first
        self.touched.emit()
        if not self.training.has_unsaved_work:
            return False
        question = "The training cases are not saved. Close, and lose them?"
        if (
            QMessageBox.question(window, "TRUS prostate", question)
            == QMessageBox.StandardButton.Yes
        ):
            return False
        event.ignore()
        return True

    def _attach(self, document: ScanDocument, board: Board) -> None:
        tell = partial(self._tell, board)
        self._corrections[board] = Corrections(board, self.dims, document, tell)

    def _tell(self, board: Board, message: str, is_warning: bool) -> None:
        self.corrected.emit(self.about(board, message), is_warning)

    def _turn_to_image(self) -> None:
        self._solo.turn_to(self.image)
        self.result()  # which reads the strokes, so that the mask follows a reshaped contour

    def _watch_inserted(self, event: Any) -> None:
        self._watch(event.value)

    def _watch(self, layer: Layer) -> None:
        if isinstance(layer, Image):
            for name in ("data", "name", *TRANSFORMS):
                getattr(layer.events, name).connect(self._follow_scan)
        elif isinstance(layer, Labels):
            layer.events.paint.connect(self._follow_strokes)
            layer.events.set_data.connect(self._follow_strokes)  # which is all that its undo sends
        elif isinstance(layer, Shapes):
            layer.events.data.connect(self._follow_strokes)

    def _follow_scan(self, event: Any) -> None:
        if event.source is self.image:
            self.changed.emit()

    def _follow_strokes(self, event: Any) -> None:
        role = role_of(event.source) or ""
        if role in (MASK, CONTOUR) or role.startswith(STRUCTURE):
            self._pause.start()

    def _follow_layers(self, _: object = None) -> None:
        for image in [image for image in self._boards if image not in self.layers]:
            self._corrections.pop(self._boards.pop(image), None)
        self._last = self.image
        self.changed.emit()
