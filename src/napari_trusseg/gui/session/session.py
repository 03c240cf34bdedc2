"""What the docks and the views of one viewer share: the open scans, the model and the cases."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from napari.components import Dims, LayerList
from napari.layers import Image, Labels, Layer, Shapes
from qtpy.QtCore import QCoreApplication, QEvent, QObject, QTimer, Signal

from napari_trusseg.data.cases import Case
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.document.case_store import CaseStore, Kept
from napari_trusseg.document.model_choice import ModelChoice
from napari_trusseg.document.scan_document import ScanDocument
from napari_trusseg.document.scene import Scene
from napari_trusseg.document.stored_scans import key_of
from napari_trusseg.document.training_list import TrainingList
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.gui.controls import preferences
from napari_trusseg.gui.controls.fields import finish_typing
from napari_trusseg.gui.images.scans import (
    TRANSFORMS,
    layer_data,
    layer_geometry,
    scan_of,
    shape_of,
)
from napari_trusseg.gui.layers.board import Board, image_id, role_of
from napari_trusseg.gui.layers.drawings import CONTOUR, LISTED, MASK
from napari_trusseg.gui.layers.outlines import pixels_in
from napari_trusseg.gui.session.corrections import Corrections
from napari_trusseg.gui.session.desk import Desk, Page, Tool
from napari_trusseg.gui.session.result_layers import Extra
from napari_trusseg.gui.session.slicing import Slicing
from napari_trusseg.gui.session.solo import Solo
from napari_trusseg.gui.session.warming import start_warming
from napari_trusseg.io.limits import check_size
from napari_trusseg.models.model import Model
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.results.result import Result
from napari_trusseg.settings import Settings

_SESSIONS: "WeakKeyDictionary[Any, Session]" = WeakKeyDictionary()
_PAUSE_MS = 150
_MODEL_IS_GONE = "Its model is gone, so a new pin refits the whole outline with the one in use."


class Session(QObject):
    """State that outlives a dock, so that closing one loses nothing. Its signals tell the docks."""

    changed = Signal()
    """The selected scan, its geometry, the layers or the model."""
    shown = Signal()
    """A scan's scene or its crosshair has changed, and the views must follow at once."""
    corrected = Signal()
    """A change to the work on a scan is recorded."""
    touched = Signal()
    """Anything that a measure depends on may have changed, and the user has paused."""
    closing = Signal()
    """The window is about to close, and the last strokes are recorded."""
    said = Signal(str, bool)
    """What to tell the user, and whether it is a warning."""
    cases_changed = Signal()
    model_changed = Signal()

    def __init__(self, layers: LayerList, dims: Dims) -> None:
        super().__init__()
        self.layers = layers
        self.dims = dims
        self.desk = Desk()
        self.store = preferences.case_store()
        model, self.model_name = preferences.last_model()
        self.choice = ModelChoice(model, model.settings)
        self.training = TrainingList(preferences.training_store())
        self._boards: dict[Image, Board] = {}
        self._corrections: dict[Board, Corrections] = {}
        self._last: Image | None = None
        self._solo = Solo(layers)
        self._slicing = Slicing(dims)

        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._catch_up)
        self.changed.connect(self._follow_image)
        self.changed.connect(self._pause.start)
        self.corrected.connect(self._pause.start)
        self.corrected.connect(self._follow_on_canvas)
        self.desk.changed.connect(self._follow_on_canvas)

        layers.selection.events.active.connect(self._follow_selection)
        layers.events.removed.connect(self._follow_removal)
        layers.events.inserted.connect(self._follow_layers)
        layers.events.inserted.connect(self._watch_inserted)
        dims.events.point.connect(self._follow_sliders)
        dims.events.range.connect(self._follow_range)
        dims.events.order.connect(self._follow_display)
        dims.events.ndisplay.connect(self._follow_display)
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
    def scans(self) -> list[Image]:
        """Every image that is no layer of a result."""
        return [layer for layer in self.layers if isinstance(layer, Image) and not image_id(layer)]

    @property
    def image(self) -> Image | None:
        """The image that the selected layer was made for, the selected scan, or else the last."""
        scans = self.scans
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
    def boards(self) -> list[Board]:
        """The layers of every image that has any."""
        return list(self._boards.values())

    @property
    def work(self) -> Corrections | None:
        """The work on the selected image, if any has begun. Asking reads no pixels."""
        return self.work_on(self.image)

    @property
    def scene(self) -> Scene | None:
        """What the views show of that work."""
        work = self.work
        return work.scene if work else None

    def work_on(self, image: Image | None) -> Corrections | None:
        """Return the work on an image, if any has begun."""
        return self._corrections[self._boards[image]] if self._has_work(image) else None

    def board(self, image: Image | None = None) -> Board:
        """Return the layers of an image, by default the selected one."""
        image = self.image if image is None else image
        if image is None:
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
            with naming(board.image.name):
                check_size(shape_of(board.image))
            self._attach(
                Corrections(board, self.dims, ScanDocument(scan_of(board.image)), self.store)
            )
        return self._corrections[board]

    def result(self) -> Result | None:
        """Return the selected image's result, if it has one that still fits it."""
        with suppress(TrussegError):
            return self.work.result if self.work else None
        return None

    def selected_mask(self) -> tuple[str, Mask]:
        """Return the name and the pixels of a selected mask of the user's own, or the result's."""
        board = self.board()
        selected = self.layers.selection.active
        role = role_of(selected)
        is_set_aside = role in (MASK, CONTOUR) and selected is not board.layer(role)
        is_users_own = role == LISTED or (role is None and isinstance(selected, Labels))
        if self.desk.page is Page.LAYERS and (is_set_aside or is_users_own):
            return selected.name, pixels_in(selected, board.image)
        return f"{board.image.name} {MASK}", self.corrections().document.mask

    def about(self, board: Board, message: str) -> str:
        """Return a message about a scan, with its name in front if another is selected."""
        return message if board.image is self.image else f"{board.image.name}: {message}"

    def attempt(self, action: Callable[[], object]) -> bool:
        """Do something for the user, or say why it cannot be done. Tell whether it was."""
        try:
            action()
        except (TrussegError, OSError) as error:
            self.said.emit(str(error), True)
            return False
        return True

    def select(self, board: Board) -> None:
        """Turn to a scan."""
        if board.image is not self.image:
            finish_typing()
            self.layers.selection.active = board.image

    def open(self, scan: Scan) -> Board:
        """Show a scan, and select it."""
        self._show_image(Layer.create(*layer_data(scan)))
        return self.board()

    def open_document(self, document: ScanDocument, store: CaseStore | None = None) -> Board:
        """Show a scan with its work, and select it. Without a `store`, that is kept elsewhere."""
        image = Layer.create(*layer_data(document.scan))
        board = self._boards[image] = Board(self.layers, self.dims, image)
        work = Corrections(board, self.dims, document, store)
        self._attach(work)
        self._show_image(image)
        work.show_all()
        return board

    def close(self, board: Board) -> None:
        """Close a scan. Its work stays in the store."""
        finish_typing()
        if board in self._corrections:
            with suppress(TrussegError):
                self._corrections[board].settle()
        board.close()

    def reopen(self, kept: Kept) -> None:
        """Go on with some work of the store's, on its scan if that is open."""
        works = self._corrections.values()
        work = next((each for each in works if each.is_kept_as(kept)), None)
        if work is None:
            of_scan = [each for each in works if key_of(each.scene.scan) == kept.scan.key]
            work = next((each for each in of_scan if each.offer), None)
            if work is None:
                scan = of_scan[0].scene.scan if of_scan else kept.scan.read()
                work = self.corrections(self.open(scan))
            self.resume(work, kept)
        self.select(work.board)
        self.desk.show_scan()

    def resume(self, work: Corrections, kept: Kept) -> None:
        """Take up earlier work on an open scan."""
        model: Model | None = self.choice.model
        if kept.outline:
            model = preferences.find_model(kept.model, kept.settings, self.choice.trained)
        work.resume(kept, model or self.choice.model)
        self.changed.emit()
        if model is None:
            self._warn(work.board, _MODEL_IS_GONE)

    def forget(self, kept: Kept) -> None:
        """Delete some work from the store. If it is open, it is closed, or it would come back."""
        for board, work in list(self._corrections.items()):
            if work.is_kept_as(kept):
                board.close()
            elif work.offer and work.offer.folder == kept.folder:
                work.offer = None
        self.store.forget(kept)
        self.changed.emit()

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

    def use_extra(self, extra: Extra, is_wanted: bool) -> None:
        """Add or remove some further layers of the results."""
        self.desk.extras = self.desk.extras | {extra} if is_wanted else self.desk.extras - {extra}
        self._follow_on_canvas()

    def add_case(self, case: Case) -> str:
        """List a case for training, and return what to tell the user."""
        is_new = self.training.add(case)
        self.cases_changed.emit()
        return f"{'Added' if is_new else 'Replaced'} the outline of {case.scan.name}."

    def hide_others(self) -> None:
        """Hide the other scans' layers again, as one of them has just been drawn."""
        self._solo.show_alone(self.image)

    def eventFilter(self, window: Any, event: QEvent) -> bool:  # noqa: N802
        """Save the last strokes when the window closes."""
        if event.type() == QEvent.Type.Close and len(self.layers):
            self._catch_up()
            self.closing.emit()
        return False

    def _has_work(self, image: Image | None) -> bool:
        return image in self._boards and self._boards[image] in self._corrections

    def _show_image(self, image: Image) -> None:
        finish_typing()
        self.layers.append(image)
        self.layers.selection.active = image

    def _attach(self, work: Corrections) -> None:
        self._corrections[work.board] = work
        work.shown.connect(self.shown)
        work.awaited.connect(self._paint_views)
        work.done.connect(self.corrected)
        work.refused.connect(partial(self._warn, work.board))

    def _paint_views(self) -> None:
        """Paint now, but never napari's canvas, which can crash while its layers are changing."""
        if self.desk.page is not Page.LAYERS:
            QCoreApplication.sendPostedEvents(None, QEvent.Type.UpdateRequest)

    def _warn(self, board: Board, message: str) -> None:
        self.said.emit(self.about(board, message), True)

    def _catch_up(self) -> None:
        self._solo.turn_to(self.image)
        for work in self._works_in_view():
            with suppress(TrussegError):
                work.settle()  # which reads the strokes too
        self._pause.stop()
        self._follow_on_canvas()
        self.touched.emit()

    def _follow_image(self) -> None:
        for work in self._works_in_view():
            with suppress(TrussegError):
                work.follow_image()

    def _works_in_view(self) -> list[Corrections]:
        return list(filter(None, dict.fromkeys((self.work, *(self.desk.pair or ())))))

    def _follow_on_canvas(self) -> None:
        """Draw what only napari's canvas shows, if that is in front."""
        if self.desk.page is Page.LAYERS and (work := self.work):
            self._slicing.show(work)
            work.layers.finish(work.scene, self.desk.extras)

    def _follow_sliders(self, _: object) -> None:
        if self.desk.page is Page.LAYERS and (work := self.work):
            self._slicing.follow(work)

    def _follow_range(self, _: object) -> None:
        if not self._slicing.is_moving:  # napari has stretched the sliders over every open scan
            self._pause.start()

    def _follow_display(self, _: object) -> None:
        if self.dims.ndisplay == 3:
            self.desk.show(Page.LAYERS)
        self._pause.start()

    def _watch_inserted(self, event: Any) -> None:
        self._watch(event.value)
        if event.value in self.scans and self.desk.page not in (Page.GALLERY, Page.LAYERS):
            self.desk.show_scan()

    def _watch(self, layer: Layer) -> None:
        if isinstance(layer, Image):
            for name in ("data", "name", *TRANSFORMS):
                getattr(layer.events, name).connect(self._follow_scan)
            layer.events.contrast_limits.connect(self._follow_greys)
            layer.events.gamma.connect(self._follow_greys)
        elif isinstance(layer, Labels):
            layer.events.paint.connect(self._follow_strokes)
            layer.events.set_data.connect(self._follow_strokes)  # which is all that its undo sends
        elif isinstance(layer, Shapes):
            layer.events.data.connect(self._follow_strokes)

    def _follow_scan(self, event: Any) -> None:
        if event.source is self.image:
            self.changed.emit()

    def _follow_greys(self, _: object) -> None:
        self.shown.emit()

    def _follow_strokes(self, event: Any) -> None:
        if role_of(event.source) in (MASK, CONTOUR):
            self._pause.start()

    def _follow_selection(self, _: object) -> None:
        """Show napari's canvas for a layer that the user has selected to work on."""
        active = self.layers.selection.active
        is_other = active is not None and active not in self.scans
        if is_other and not any(board.is_busy for board in self.boards):
            self.desk.show(Page.LAYERS)
        self._follow_layers()

    def _follow_layers(self, _: object = None) -> None:
        if any(board.is_busy for board in self.boards) and self.image is self._last:
            return  # a result's own layer came or went
        if self.image is not self._last and self.desk.tool is Tool.TUBE:
            self.desk.take(Tool.LOOK)
        self._last = self.image
        self.changed.emit()

    def _follow_removal(self, event: Any) -> None:
        board = self._boards.pop(event.value, None)
        if board and (work := self._corrections.pop(board, None)):
            self._slicing.forget(work)
            if work in (self.desk.pair or ()):
                self.desk.pair = None
        self._follow_layers()
