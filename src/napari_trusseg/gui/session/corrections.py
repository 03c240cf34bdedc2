"""The work on one open image: its document, and all that must follow a change to that."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from napari.components import Dims
from qtpy.QtCore import QObject, Signal

from napari_trusseg.data.edits import Edits
from napari_trusseg.data.geometry import Kind
from napari_trusseg.document import changes
from napari_trusseg.document.case_store import CaseStore, Keeper, Kept
from napari_trusseg.document.history import State
from napari_trusseg.document.scan_document import ScanDocument
from napari_trusseg.document.scene import Scene
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.images.scans import layer_geometry, scan_of
from napari_trusseg.gui.layers.board import Board
from napari_trusseg.gui.session.result_layers import ResultLayers
from napari_trusseg.models.model import Model
from napari_trusseg.numerics.arrays import IndexPoints
from napari_trusseg.results.details import Details
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.result import Result


class Corrections(QObject):
    """Each command reads the user's strokes into the document, changes it, shows it and keeps it.

    Attributes
    ----------
    board : Board
    layers : ResultLayers
    scene : Scene
        What the views show.
    cursor : (ndim,) array
        Where their crosshair is.
    marked : (ndim,) array or None
        A place that the views ring, until the crosshair moves.
    is_settled : bool
        Whether the scene's margin and structures have caught up with its gland.
    target : str or None
        The structure that the tools draw, or None for the gland.
    hidden : set of str
        The structures that the views leave out.
    offer : Kept or None
        Earlier work on the scan, until the user takes it up or turns it down.
    """

    shown = Signal()
    """The scene or the cursor has changed."""
    awaited = Signal()
    """The user is waiting to see that, and slower work comes next."""
    done = Signal()
    """A change is recorded."""
    refused = Signal(str)

    def __init__(
        self, board: Board, dims: Dims, document: ScanDocument, store: CaseStore | None
    ) -> None:
        super().__init__()
        self.board = board
        self.layers = ResultLayers(board, dims, self._use_layers_pins)
        self._document = document
        self._store = store
        self._keeper = Keeper(store) if store else None
        self.offer = store.earlier_work(document.scan) if store else None
        self.scene = Scene.of(document)
        self.is_settled = True
        self.cursor = self.scene.centre()
        self.marked: IndexPoints | None = None
        self.target: str | None = None
        self.hidden: set[str] = set()

    @property
    def document(self) -> ScanDocument:
        """The document, with the image as it is now and any strokes that were just made."""
        self.follow_image()
        if self._document.has_result and self.layers.read(self._document):
            self._publish(is_drawn=True)
        return self._document

    @property
    def last_document(self) -> ScanDocument:
        """The same without reading any layer, for what is asked often."""
        return self._document

    @property
    def result(self) -> Result:
        """The document's result."""
        return self.document.result

    @property
    def findings(self) -> Findings:
        """The document's findings."""
        return self.document.findings

    def follow_image(self) -> None:
        """Take up a change of the image's pixels, calibration or name."""
        scan = scan_of(self.board.image)
        if scan is not self._document.scan:
            is_same_shape = scan.pixels.shape == self._document.scan.pixels.shape
            self._document.scan = scan
            self.scene = Scene.of(self._document)
            self.move_to(self.cursor if is_same_shape else self.scene.centre())

    def move_to(self, point: IndexPoints) -> None:
        """Move the crosshair."""
        self.cursor = np.clip(point, 0, np.subtract(self.scene.scan.pixels.shape, 1.0))
        self.marked = None
        self.shown.emit()

    def show_all(self) -> None:
        """Draw a document that came with work of its own."""
        self.cursor = Scene.of_gland(self._document, None).centre()
        self._publish()

    def take(self, result: Result, model: Model | None = None) -> Result:
        """Show the result of a new run with all the present edits, and return it."""
        document = self.document
        had_gland = document.has_result and document.last_result.found
        document.take(result, model)
        if not had_gland and result.scan.kind is Kind.VOLUME:
            self.cursor = Scene.of_gland(document, None).centre()
        self._publish()
        return document.last_result

    def drop(self) -> None:
        """Let go of the result. The edits wait for the next."""
        self.document.drop()
        self._publish()

    def change(self, change: Callable[[Edits], Edits]) -> None:
        """Refit with changed edits, as one step to undo."""
        self.change_state(lambda state: replace(state, edits=change(state.edits)))

    def change_state(self, change: Callable[[State], State]) -> None:
        """Change the edits, the structures or the references, as one step to undo."""
        document = self.document
        try:
            document.go_to(change(document.state))
        except TrussegError:
            self.cancel_preview()
            raise
        self.offer = None
        self._publish()

    def step(self, way: int) -> None:
        """Undo or redo."""
        self.document.step(way)
        self._publish()

    def use_details(self, details: Details) -> None:
        """Change the PSA, the margins, the sides or the names."""
        self.document.use_details(details)
        self._publish(is_drawn=True)

    def preview(self, edits: Edits) -> None:
        """Show in the views alone what other edits would give, during a drag."""
        self.scene = replace(self.scene, result=self._document.preview(edits))
        self.shown.emit()

    def cancel_preview(self) -> None:
        """Show the document again."""
        self.scene = Scene.of_gland(self._document, self.scene)
        self.shown.emit()

    def settle(self) -> None:
        """Catch up, once the user pauses, on what takes longer: the margin and the structures."""
        document = self.document
        if not self.is_settled:
            self.is_settled = True
            self.scene = Scene.of(document)
            self.shown.emit()
        self._keep()

    def resume(self, kept: Kept, model: Model) -> None:
        """Take up earlier work, with its `model`. Any that was done since stays in the store."""
        assert self._store
        self.settle()
        self.board.calibrate(kept.scan.applied_to(layer_geometry(self.board.image)))
        keeper = Keeper(self._store)
        self._document = keeper.resume(kept, scan_of(self.board.image), model)
        self._keeper = keeper
        self.offer = None
        self.show_all()

    def is_kept_as(self, kept: Kept) -> bool:
        """Tell whether an entry of the store is this very work."""
        own = self._keeper and self._keeper.kept
        return bool(own and own.folder == kept.folder)

    def _publish(self, is_drawn: bool = False) -> None:
        """Show the gland first, since the user is waiting for that."""
        document = self._document
        if self.target not in document.state.structures:
            self.target = None
        is_whole = document.fitting_result is self.scene.result and self.is_settled
        is_whole |= document.state.structures is not self.scene.state.structures
        self.is_settled = is_whole
        self.scene = Scene.of(document) if is_whole else Scene.of_gland(document, self.scene)
        self.marked = None
        self.shown.emit()
        self.awaited.emit()
        self._keep()
        if document.has_result and not is_drawn:
            self.layers.draw(document)
        self.done.emit()

    def _keep(self) -> None:
        try:
            if self._keeper:
                self._keeper.save(self._document)
        except (TrussegError, OSError) as error:
            self.refused.emit(f"Your work is not being saved, so export it. {error}")

    def _use_layers_pins(self, pins: IndexPoints) -> None:
        try:
            if not np.array_equal(pins.ravel(), self._document.edits.pins.ravel()):
                self.change_state(lambda state: changes.with_pins(state, pins))
        except TrussegError as error:
            self.refused.emit(str(error))
            if self._document.has_result:
                self.layers.draw_pins(self._document)
