"""The Deformation dock: from the initial outline to the result, at once or step by step."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QComboBox

from napari_trusseg.document.convergence import Convergence
from napari_trusseg.gui.session.desk import Page
from napari_trusseg.gui.session.runs import Run
from napari_trusseg.gui.widgets.dock import Dock, row_of
from napari_trusseg.gui.widgets.plots import Plot
from napari_trusseg.gui.widgets.saving import save_mask
from napari_trusseg.gui.widgets.settings_panel import MethodSettings
from napari_trusseg.methods.figures import Histogram
from napari_trusseg.methods.steps import MethodStep, PoseStep, Stage, Step


class DeformationDock(Dock):
    """Shows each step of the deformation as a layer, with any histogram or choice that it has."""

    PAGE: ClassVar = Page.LAYERS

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

        self.convergence = Plot(150, "How far the outline moves at each step.", (0.26, 0.16))
        back = "Back", "Go back one step.", self._back
        step = "Step", "Do the next step, and show it.", partial(self._advance, one_step=True)
        run = "Run", "Do all the steps that are left.", partial(self._advance, one_step=False)
        forward = (self.button(action, self.has_scan) for action in (step, run))
        self.body.addLayout(row_of(self.button(back, self._steps_shown), *forward))
        reset = "Reset", "Go back to the initial outline.", self.reset
        save = "Save mask...", "Save the mask, with your edits.", partial(save_mask, self)
        self.body.addLayout(
            row_of(self.button(reset, self.has_scan), self.button(save, self.has_result))
        )
        for widget in (self.convergence, self.histogram, self.choices, self.settings):
            self.body.addWidget(widget)
        self._hide_figures()

    def reset(self, then: Callable[[], object] | None = None) -> None:
        """Remove this dock's layers, but for any that the user edited, and `then` go on."""
        board = self.session.board()
        self._run = None
        self._hide_figures()
        self.session.corrections().drop()
        roles = [role for role in board.roles if board.drawing(role).stage is Stage.DEFORMATION]
        done = then or partial(self.job.say, "Back at the initial outline.")
        # One at a time, since napari takes a while to remove each.
        self.job.start((role for role in roles), done=lambda _: done(), show=board.clear)

    def turn_to_scan(self) -> None:
        """Take away the histogram and the choices too."""
        super().turn_to_scan()
        if self._run and self._run.board.image is not self.session.image:
            self._run = None
        self._hide_figures()

    def _hide_figures(self) -> None:
        self._with_choices = None
        self.convergence.hide()
        self.histogram.hide()
        self.choices.hide()

    def _steps_shown(self) -> int:
        """Count the steps of the deformation so far, the result too."""
        return sum(map(_is_deformation, self._run.seen)) if self._run else 0

    def _back(self) -> None:
        """Run again as far as the step before. Every run gives the same steps."""
        count = self._steps_shown() - 1
        self.reset(partial(self._advance, one_step=True, until=count) if count else None)

    def _advance(self, one_step: bool, until: int = 0) -> None:
        """Do all the steps or one, or with `until` as many as make that count."""

        def is_last(step: Step) -> bool:
            return (
                one_step and _is_deformation(step) and sum(map(_is_deformation, run.seen)) >= until
            )

        self.session.desk.show(Page.LAYERS)
        run = Run(self.session)
        if self._run and self._run.stands_for(run):
            run = self._run
        else:
            self._hide_figures()
        self._run = run
        run.choice = max(self.choices.currentIndex(), 0)
        work = run.advance(_is_shown, is_last)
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
        work = self.session.work_on(run.board.image)
        references = work.scene.state.references if work else {}
        convergence = Convergence.of(run.seen, next(iter(references.values()), None))
        if convergence.movements and run is self._run:
            self.convergence.show_convergence(convergence)
            self.convergence.show()
        if isinstance(last, MethodStep):
            count = sum(type(step) is type(last) for step in run.seen)
            dice = f", at Dice {convergence.dices[-1]:.3f}" if convergence.dices else ""
            self.job.say(f"Showing: {last.title(count)}{dice}")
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
