"""Cross-validates the listed cases, and shows the worst, which are often wrongly outlined."""

from dataclasses import dataclass, replace
from statistics import fmean

from qtpy.QtWidgets import QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from napari_trusseg import colours
from napari_trusseg.data.cases import Case, by_patient
from napari_trusseg.document.scan_document import ScanDocument
from napari_trusseg.gui.controls.labels import plain_label
from napari_trusseg.gui.layers.drawings import LISTED, regions
from napari_trusseg.gui.session.desk import Page
from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.models.model import Model
from napari_trusseg.validation.cross_validation import (
    FOLDS,
    SEEN_PATIENTS,
    Score,
    cross_validation,
    may_have_seen_patients,
)


@dataclass(frozen=True, eq=False)
class LastTraining:
    """The cases, and any base, that a model was trained from."""

    cases: list[Case]
    base: Model | None
    model: Model

    def gave(self, model: Model, cases: list[Case]) -> bool:
        """Tell whether `model` has the arrays that were learned, and from just these cases."""
        return cases == self.cases and model.weights_hash == self.model.weights_hash


class ScoreView(QWidget):
    """Works inside `dock`. Its `last_training` says whether the folds adapt."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock = dock
        self._session = dock.session
        self.last_training: LastTraining | None = None
        self._scores: list[Score] = []
        self.summary = plain_label()
        self.worst = QListWidget(toolTip="Double-click a case to see your outline and the result.")
        self.worst.itemActivated.connect(self._open)
        dock.job.busy_changed.connect(self.worst.setDisabled)
        layout = QVBoxLayout(self)
        tip = "Score the method on each patient, after training on the others."
        layout.addLayout(
            dock.buttons(
                ("Cross-validate", tip, self._cross_validate),
                needs=lambda: self._session.training.cases,
            )
        )
        layout.addWidget(self.summary)
        layout.addWidget(self.worst, stretch=1)

    def _cross_validate(self) -> None:
        session = self._session
        cases = list(session.training.cases)
        is_other = session.choice.other_than_default is not None
        method = session.choice.method_for(cases[0].scan.kind) if is_other and cases else None
        last = None if method else self.last_training
        base = last.base if last else None
        settings = session.choice.settings_to_train(base)
        folds = min(FOLDS, max(len(by_patient(cases)), 2))

        def finish(scores: list[Score]) -> None:
            dice = self._show(scores, folds)
            if may_have_seen_patients(base):
                self._dock.job.say(f"{SEEN_PATIENTS} It is not recorded in the model.", error=True)
                return
            model = session.choice.model
            if last and last.gave(model, cases) and model.settings == settings:
                session.use_model(model.with_score(dice))
            self._dock.job.say("A poor case often has a wrong outline. Double-click it to look.")

        self._dock.job.start(cross_validation(cases, folds, method, settings, base), finish)

    def _show(self, scores: list[Score], folds: int) -> float:
        self._scores = sorted(scores, key=lambda score: score.agreement.dice)
        dice = fmean(score.agreement.dice for score in scores)
        blind = fmean(score.blind_dice for score in scores)
        self.summary.setText(
            f"Mean Dice {dice:.3f} in {folds} folds. Guessing without looking gives {blind:.3f}. "
            "Worst cases first:"
        )
        self.worst.clear()
        self.worst.addItems(
            [f"{s.agreement.dice:.3f}  {s.case.name}  ({s.result.status})" for s in self._scores]
        )
        return dice

    def _open(self, item: QListWidgetItem) -> None:
        score = self._scores[self.worst.row(item)]
        session = self._session

        def show() -> None:
            document = ScanDocument(score.case.scan)
            document.take(score.result)
            session.open_document(document)
            session.desk.show(Page.LAYERS)
            truth = regions(LISTED, score.case.whole_mask, [colours.TRUTH], 1)
            session.board().show(replace(truth, hollow=True))
            self._dock.job.say(f"{score.case.name}: your outline is green, and the result yellow.")

        self._dock.attempt(lambda: self._dock.job.when_ready(show))
