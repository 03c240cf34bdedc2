"""The Deformation dock: from the initial contour to the result, at once or step by step."""

from functools import partial
from typing import Any

from napari_trusseg.gui.dock import Dock
from napari_trusseg.gui.drawings import DEFORMATION_ROLES
from napari_trusseg.gui.plots import Plot
from napari_trusseg.gui.runs import Kinds, Run
from napari_trusseg.gui.saving import save_mask
from napari_trusseg.gui.settings_panel import SettingsPanel
from napari_trusseg.stages import (
    IterationStep,
    LabelsStep,
    PoseStep,
    ResultStep,
    Step,
    ThresholdStep,
)

_OWN_STEPS = (ThresholdStep, LabelsStep, IterationStep, ResultStep)
_QUANTITIES = {
    "learned": "chance of lying outside the gland",
    "intensity": "grey value, in deviations from the mean",
}


class DeformationDock(Dock):
    """Shows each step of the deformation as a layer, and the histogram with its mixture."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._run: Run | None = None
        self.histogram = Plot(
            170, "The histogram, its two classes and the threshold.", (0.24, 0.13)
        )
        self.settings = SettingsPanel(self.session, "deformation")
        self.body.addLayout(
            self.buttons(
                ("Step", "Do the next step, and show it.", partial(self._advance, _OWN_STEPS)),
                ("Run", "Do all the steps that are left.", partial(self._advance, ())),
                ("Reset", "Go back to the initial contour.", self.reset),
                ("Save mask...", "Save the mask, with your edits.", partial(save_mask, self)),
            )
        )
        self.body.addWidget(self.histogram)
        self.body.addWidget(self.settings)

    def reset(self) -> None:
        """Remove this dock's layers, but for any that the user edited."""
        self._run = None
        self.session.board().clear(DEFORMATION_ROLES)
        self.histogram.clear()
        self.job.say("Back at the initial contour.")

    def _advance(self, until: Kinds) -> None:
        fresh = Run(self.session)
        run = self._run = self._run if self._run and self._run.stands_for(fresh) else fresh

        def show(item: object) -> None:
            run.show(item, spotlight=bool(until))
            if isinstance(item, ThresholdStep):
                quantity = _QUANTITIES[run.model.settings.deformation.tissue]
                self.histogram.show_mixture(item.mixture, quantity)

        def finish(last: Step) -> None:
            count = sum(isinstance(step, IterationStep) for step in run.seen)
            if isinstance(last, ResultStep):
                self.report(last)
            else:
                self.job.say(f"Showing: {last.name} {count or ''}")

        self.job.start(run.advance((PoseStep, *_OWN_STEPS), until), finish, show)
