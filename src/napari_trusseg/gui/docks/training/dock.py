"""The Training dock: draw outlines, train, and look at the model."""

from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from napari.layers import Image, Labels, Points, Shapes
from qtpy.QtWidgets import QComboBox, QTabWidget, QVBoxLayout, QWidget

from napari_trusseg.data.cases import Case
from napari_trusseg.data.geometry import Kind
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.gui.controls.dialogs import ask_for_file, ask_where_to_save
from napari_trusseg.gui.controls.labels import plain_label
from napari_trusseg.gui.docks.training.case_list import CaseList
from napari_trusseg.gui.docks.training.model_list import ModelList
from napari_trusseg.gui.docks.training.model_view import ModelView
from napari_trusseg.gui.docks.training.score_view import LastTraining, ScoreView
from napari_trusseg.gui.images.scans import scan_of
from napari_trusseg.gui.layers.board import role_of
from napari_trusseg.gui.layers.drawings import CONTOUR, MASK
from napari_trusseg.gui.layers.outlines import outline_in
from napari_trusseg.gui.session.sketching import OUTLINE_ROLES, PAINT, POINTS, POLYGON, start_sketch
from napari_trusseg.gui.widgets.dock import Dock, row_of
from napari_trusseg.gui.widgets.settings_panel import SettingsPanel, settings_groups
from napari_trusseg.methods.figures import INITIAL
from napari_trusseg.methods.registry import all_methods, title_of
from napari_trusseg.methods.steps import Stage
from napari_trusseg.models.archive import SUFFIX
from napari_trusseg.models.model import Model, built_in_model
from napari_trusseg.models.training import training

_WAYS = {
    POLYGON: ("Polygon", "Click round the gland in order, and double-click to close."),
    POINTS: ("Points", "Click 6 or more points on the boundary, in any order."),
    PAINT: ("Paint", "Paint over the gland, or all the way round it."),
}
_OUTLINE_ROLES = (*OUTLINE_ROLES, INITIAL, CONTOUR, MASK)


class TrainingDock(Dock):
    """Collects cases and makes the model that the other docks use."""

    FILLS: ClassVar = True
    PAGE: ClassVar = None

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._way = POLYGON
        self.cases = CaseList(self)
        self.base_name = plain_label()
        self.models = ModelList(self, self._load)
        self.model_view = ModelView(self.session)
        self.scores = ScoreView(self)
        self.trained = QComboBox(toolTip="A paper's method is selected once it is trained.")
        self.trained.addItem("every method", None)
        for name, method in all_methods().items():
            if getattr(method, "paper", ""):
                self.trained.addItem(title_of(name), name)
        self.pages = QTabWidget()
        self.pages.addTab(self._cases_page(), "Cases")
        self._model_tab = self.pages.addTab(self._model_page(), "Model")
        self.pages.addTab(self.scores, "Score")
        self.body.addWidget(self.pages)
        self.session.model_changed.connect(self._name_base)
        self.session.cases_changed.connect(self._name_base)
        self.session.cases_changed.connect(self.suit_controls)
        self._name_base()

    def turn_to_scan(self) -> None:
        """Leave the message, which is about the cases or the model."""

    def _cases_page(self) -> QWidget:
        ways = [(label, tip, partial(self._sketch, way)) for way, (label, tip) in _WAYS.items()]
        add = ("Add outline", "List the selected layer's outline as a case.", self._add_outline)
        train = ("Train", "Train what is chosen beside this on the listed cases.", self._train)
        adapt = ("Adapt", "Adapt the built-in or loaded model. One case is enough.", self._adapt)

        page = QWidget()
        layout = QVBoxLayout(page)
        layout.addLayout(self.buttons(*ways, needs=self.has_scan))
        layout.addLayout(self.buttons(add, needs=self.has_scan))
        layout.addWidget(self.cases)
        layout.addWidget(self.button(adapt, self.cases.has_any, is_main=True))
        layout.addWidget(self.base_name)
        layout.addLayout(row_of(self.button(train, self.cases.has_any), self.trained))
        for group, method in settings_groups(Stage.TRAINING).items():
            layout.addWidget(SettingsPanel(self.session, group, f"Settings for training {method}"))
        layout.addStretch(1)
        return page

    def _model_page(self) -> QWidget:
        page = QWidget()
        layout = QVBoxLayout(page)
        layout.addLayout(
            self.buttons(
                ("Save model...", "Save the model with the docks' settings.", self._save_model),
                ("Load model...", "Use a saved model in every dock.", self._load_model),
                ("Built-in", "Go back to the built-in model.", self._use_built_in),
            )
        )
        layout.addWidget(self.models)
        layout.addWidget(self.model_view)
        layout.addStretch(1)
        return page

    def _sketch(self, way: str) -> None:
        def begin() -> None:
            start_sketch(self.session, way)
            self._way = way
            is_volume = self.session.kind is Kind.VOLUME
            repeat = " Do so on several slices, from end to end." if is_volume else ""
            self.job.say(f"{_WAYS[way][1]}{repeat} Then press Add outline.")

        self.job.when_ready(lambda: self.attempt(begin))

    def _add_outline(self) -> None:
        board = self.session.board()
        layer = self.session.layers.selection.active
        if layer is None or isinstance(layer, Image):
            layer = board.layer(self._way)
        if not isinstance(layer, Shapes | Points | Labels) or role_of(layer) not in _OUTLINE_ROLES:
            raise TrussegError("Draw an outline, or select a layer that holds one.")
        scan = scan_of(board.image)
        with naming(scan.name):
            self.job.say(self.session.add_case(Case(scan, outline_in(layer, board.image))))

    def _train(self) -> None:
        self._learn(None, "Trained.", only=self.trained.currentData())

    def _adapt(self) -> None:
        choice, cases = self.session.choice, self.session.training.cases
        self._learn(choice.base_for(cases), f"Adapted {choice.base_name_for(cases)}.")

    def _name_base(self) -> None:
        name = self.session.choice.base_name_for(self.session.training.cases)
        self.base_name.setText(f"Adapt starts from {name}.")

    def _learn(self, base: Model | None, done: str, only: str | None = None) -> None:
        session = self.session
        cases = list(session.training.cases)

        def finish(model: Model) -> None:
            session.use_model(model)
            if base or only:
                session.use_method(only)  # the default is the method that has just adapted
            self.scores.last_training = LastTraining(cases, base, model)
            self.pages.setCurrentIndex(self._model_tab)
            self.job.say(f"{done} Every dock uses this model, now and the next time.")

        self.job.start(training(cases, session.choice.settings_to_train(base), base, only), finish)

    def _save_model(self) -> None:
        if path := ask_where_to_save(self, "Save the model", f"model{SUFFIX}", (SUFFIX,)):
            model = self.session.choice.model
            model.save(path)
            self.session.use_model(model, path)
            self.job.say(f"Saved {path}")

    def _use_built_in(self) -> None:
        self.session.choice.use_base(built_in_model())
        self.session.use_model(built_in_model())

    def _load_model(self) -> None:
        if chosen := ask_for_file(self, "Load a model", f"Models (*{SUFFIX})"):
            self._load(chosen)

    def _load(self, file: Path) -> None:
        model = Model.load(file)
        self.session.choice.use_base(model, file.stem)
        self.session.use_model(model, file)
        self.job.say(f"Loaded a model of {model.card}.")
