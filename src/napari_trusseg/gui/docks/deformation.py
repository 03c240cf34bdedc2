"""The Deformation dock: from the initial outline to the result, at once or step by step."""

from functools import partial
from typing import Any

from qtpy.QtWidgets import QComboBox

from napari_trusseg.gui.layers import frame_drawings, volume_drawings
from napari_trusseg.gui.layers.result_drawings import RESULT_ROLES
from napari_trusseg.gui.session.runs import Kinds, Run
from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.gui.widgets.plots import Plot
from napari_trusseg.gui.widgets.saving import save_mask
from napari_trusseg.gui.widgets.settings_panel import SettingsPanel
from napari_trusseg.methods.steps import (
    GaborStep,
    IterationStep,
    LabelsStep,
    PoseStep,
    ResultStep,
    SearchStep,
    Step,
    SurfaceStep,
    ThresholdStep,
    TissueStep,
)
from napari_trusseg.methods.texture.gabor import FEATURE_NAMES

_OWN_STEPS = (
    SearchStep,
    ThresholdStep,
    LabelsStep,
    IterationStep,
    GaborStep,
    TissueStep,
    SurfaceStep,
    ResultStep,
)
_QUANTITIES = {
    "learned": "chance of lying outside the gland",
    "intensity": "grey value, in deviations from the mean",
}


class DeformationDock(Dock):
    """Shows each step of the deformation as a layer, with a frame's histogram and its mixture."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._run: Run | None = None
        self.histogram = Plot(
            170, "The histogram, its two classes and the threshold.", (0.24, 0.13)
        )
        self.feature = QComboBox(toolTip="The Gabor response whose size the layer shows.")
        self.feature.addItems(FEATURE_NAMES)
        self.feature.setCurrentIndex(1)
        self.feature.currentTextChanged.connect(self._show_feature)
        self.job.busy_changed.connect(self.feature.setDisabled)
        self.settings = SettingsPanel(self.session, "deformation", methods=("mrf",))
        self.surface_settings = SettingsPanel(self.session, "surface", methods=("texture",))
        self.body.addLayout(
            self.buttons(
                ("Step", "Do the next step, and show it.", partial(self._advance, _OWN_STEPS)),
                ("Run", "Do all the steps that are left.", partial(self._advance, ())),
                ("Reset", "Go back to the initial outline.", self.reset),
                ("Save mask...", "Save the mask, with your edits.", partial(save_mask, self)),
            )
        )
        for widget in (self.histogram, self.feature, self.settings, self.surface_settings):
            self.body.addWidget(widget)
        self.session.changed.connect(self._suit_method)
        self._suit_method()

    def reset(self) -> None:
        """Remove this dock's layers, but for any that the user edited."""
        self._run, board = None, self.session.board()
        self.histogram.clear()
        roles = frame_drawings.DEFORMATION_ROLES + volume_drawings.DEFORMATION_ROLES
        self.session.corrections().drop()
        # One at a time, since napari takes a while to remove each.
        self.job.start(
            (role for role in (*roles, *RESULT_ROLES)),
            lambda _: self.job.say("Back at the initial outline."),
            board.clear,
        )

    def turn_to_scan(self) -> None:
        """Clear the histogram too."""
        super().turn_to_scan()
        self.histogram.clear()

    def _suit_method(self) -> None:
        self.histogram.setVisible(self.session.method == "mrf")
        self.feature.setVisible(self.session.method == "texture")

    def _advance(self, until: Kinds) -> None:
        fresh = Run(self.session)
        run = self._run = self._run if self._run and self._run.stands_for(fresh) else fresh
        run.feature = self.feature.currentText()

        def show(item: object) -> None:
            run.show(item, spotlight=bool(until))
            if isinstance(item, ThresholdStep) and self.session.image is run.board.image:
                quantity = _QUANTITIES[run.model.settings.deformation.tissue]
                self.histogram.show_mixture(item.mixture, quantity)

        def finish(last: Step) -> None:
            count = sum(type(step) is type(last) for step in run.seen)
            level = " " if isinstance(last, IterationStep | SearchStep) else ", level "
            if isinstance(last, ResultStep):
                self.report(run.result, run.board)
            elif isinstance(last, ThresholdStep | LabelsStep):
                self.job.say(f"Showing: {last.name}")
            else:
                self.job.say(f"Showing: {last.name}{level}{count}")

        self.job.start(run.advance((PoseStep, *_OWN_STEPS), until), finish, show)

    def _show_feature(self, name: str) -> None:
        if (run := self._run) and (gabors := [s for s in run.seen if isinstance(s, GaborStep)]):
            run.feature = name
            for drawing in run.draw(gabors[-1]):
                run.show(drawing, spotlight=True)
