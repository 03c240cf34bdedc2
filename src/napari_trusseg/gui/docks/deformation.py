"""The Deformation dock: from the initial outline to the result, at once or step by step."""

from functools import partial
from typing import Any

from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QComboBox

from napari_trusseg.gui.session.runs import Run, never
from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.gui.widgets.plots import Plot
from napari_trusseg.gui.widgets.saving import save_mask
from napari_trusseg.gui.widgets.settings_panel import MethodSettings
from napari_trusseg.methods.figures import Histogram
from napari_trusseg.methods.steps import MethodStep, PoseStep, Stage, Step


class DeformationDock(Dock):
    """Shows each step of the deformation as a layer, with any histogram or choice that it has."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._run: Run | None = None
        self._with_choices: MethodStep | None = None
        self.histogram = Plot(
            170, "The histogram, its two classes and the threshold.", (0.24, 0.13)
        )
        self.choices = QComboBox(toolTip="What the layer of the step shows.")
        self.choices.currentIndexChanged.connect(self._show_choice)
        self.job.busy_changed.connect(self.choices.setDisabled)
        self.settings = MethodSettings(self.session, Stage.DEFORMATION)

        self.add_buttons(
            ("Step", "Do the next step, and show it.", partial(self._advance, one_step=True)),
            ("Run", "Do all the steps that are left.", partial(self._advance, one_step=False)),
            ("Reset", "Go back to the initial outline.", self.reset),
            ("Save mask...", "Save the mask, with your edits.", partial(save_mask, self)),
        )
        for widget in (self.histogram, self.choices, self.settings):
            self.body.addWidget(widget)
        self._hide_figures()

    def reset(self) -> None:
        """Remove this dock's layers, but for any that the user edited."""
        board = self.session.board()
        self._run = None
        self._hide_figures()
        self.session.corrections().drop()
        roles = [role for role in board.roles if board.drawing(role).stage is Stage.DEFORMATION]
        # One at a time, since napari takes a while to remove each.
        self.job.start(
            (role for role in roles),
            done=lambda _: self.job.say("Back at the initial outline."),
            show=board.clear,
        )

    def turn_to_scan(self) -> None:
        """Take away the histogram and the choices too."""
        super().turn_to_scan()
        self._hide_figures()

    def _hide_figures(self) -> None:
        self._with_choices = None
        self.histogram.hide()
        self.choices.hide()

    def _advance(self, one_step: bool) -> None:
        run = Run(self.session)
        if self._run and self._run.stands_for(run):
            run = self._run
        else:
            self._hide_figures()
        self._run = run
        run.choice = max(self.choices.currentIndex(), 0)
        work = run.advance(_is_shown, _is_deformation if one_step else never)
        self.job.start(work, partial(self._finish, run), partial(self._show, run, one_step))

    def _show(self, run: Run, spotlight: bool, item: object) -> None:
        run.show(item, spotlight)
        if self.session.image is not run.board.image:
            return
        if isinstance(item, Histogram):
            self.histogram.show_histogram(item)
            self.histogram.show()
        elif isinstance(item, MethodStep) and item.choices:
            self._offer_choices(item, run.choice)

    def _finish(self, run: Run, last: Step) -> None:
        if isinstance(last, MethodStep):
            count = sum(type(step) is type(last) for step in run.seen)
            self.job.say(f"Showing: {last.title(count)}")
        else:
            self.report(run.result, run.board)

    def _offer_choices(self, step: MethodStep, chosen: int) -> None:
        self._with_choices = step
        with QSignalBlocker(self.choices):
            self.choices.clear()
            self.choices.addItems(step.choices)
            self.choices.setCurrentIndex(chosen)
        self.choices.show()

    def _show_choice(self, index: int) -> None:
        if self._run and self._with_choices:
            self._run.choice = index
            for drawing in self._run.draw(self._with_choices):
                self._run.show(drawing, spotlight=True)


def _is_deformation(step: Step) -> bool:
    return step.stage is Stage.DEFORMATION


def _is_shown(step: Step) -> bool:
    return isinstance(step, PoseStep) or _is_deformation(step)
