"""The Pose dock: from the probe to the initial contour."""

from functools import partial
from typing import Any, ClassVar

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.controls.labels import plain_label
from napari_trusseg.gui.layers.drawings import PROBE
from napari_trusseg.gui.session.desk import Page
from napari_trusseg.gui.session.runs import Run
from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.gui.widgets.settings_panel import MethodSettings
from napari_trusseg.gui.widgets.strips_view import StripsView
from napari_trusseg.methods.figures import Unrolled
from napari_trusseg.methods.steps import PoseStep, ProbeStep, Stage, Step
from napari_trusseg.probe.view import View


class PoseDock(Dock):
    """Shows each step of the pose as a layer, and the pose's parameters."""

    PAGE: ClassVar = Page.LAYERS

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.parameters = plain_label()
        self.settings = MethodSettings(self.session, Stage.POSE)
        self.add_buttons(
            ("Run", "Place the mean shape, from the probe as you left it.", self.run),
            ("Find probe again", "Set aside a probe that you moved, and run.", self.find_probe),
            needs=self.has_scan,
        )
        self.strips = StripsView()
        self.body.addWidget(self.strips)
        self.strips.hide()
        self._run: Run | None = None
        napari_viewer.cursor.events.position.connect(self._follow_pointer)
        self.body.addWidget(self.parameters)
        self.body.addWidget(self.settings)

    def run(self) -> None:
        """Estimate the pose."""
        run = Run(self.session, use_start=False)
        if run.scan.kind is Kind.CINE:
            raise TrussegError("Each frame of a cine loop has its own pose. Press Segment.")
        self.turn_to_scan()
        self.session.desk.show(Page.LAYERS)
        self._run = run
        work = run.advance(
            is_shown=lambda step: step.stage is Stage.POSE,
            is_last=lambda step: isinstance(step, PoseStep),
        )
        self.job.start(work, partial(self._finish, run), partial(self._show, run))

    def find_probe(self) -> None:
        """Estimate the pose from the probe that the pixels show."""
        self.session.board().clear(PROBE)
        self.run()

    def turn_to_scan(self) -> None:
        """Clear the parameters and the strips too."""
        super().turn_to_scan()
        self.parameters.clear()
        self.strips.hide()
        self._run = None

    def _show(self, run: Run, item: object) -> None:
        run.show(item)
        if isinstance(item, Unrolled) and run is self._run:
            self.strips.show_strips(item)

    def _follow_pointer(self, event: Any) -> None:
        """Show the profile of the strip that the pointer is on in napari's canvas."""
        run = self._run
        if run and run.seen and isinstance(run.seen[0], ProbeStep) and self.strips.isVisible():
            frame = run.seen[0].frame
            point = frame.from_scan(np.array(run.board.image.world_to_data(event.value)))
            ((depth, lateral),) = frame.beams(point[None])
            self.strips.point_at(np.degrees(np.arctan2(lateral, depth)))

    def _finish(self, run: Run, last: Step) -> None:
        first = run.seen[0]
        if not (isinstance(last, PoseStep) and isinstance(first, ProbeStep)):
            self.report(run.result, run.board)
            return
        if self.session.image is not run.board.image:
            self.job.say(self.session.about(run.board, "The pose is placed."))
            return
        self.parameters.setText(_describe(last, first.view, run.scan))
        probe = run.board.layer(PROBE)
        if run.scan.kind is Kind.VOLUME and probe is not None and len(probe.data):
            self.session.corrections().move_to(np.rint(probe.data[-1]))
            self.session.desk.changed.emit()
        self.job.say(
            "To correct the probe or the initial contour, select its layer, and drag it with "
            "napari's select or transform tool."
        )


def _describe(step: PoseStep, view: View, scan: Scan) -> str:
    """List the pose's parameters, under the names that Vafaie gives them."""
    pose, frame = step.pose, step.frame
    if scan.spacing:
        unit = "mm"
        offsets = pose.translation * np.abs(frame.steps * scan.spacing).max(axis=1)
    else:  # the probe frame's mm are then a guess
        unit = "pixels"
        offsets = pose.translation * np.abs(frame.steps[-2:]).max()
    lines = [
        f"Probe: {view}\n",
        f"Scale across (sx): {pose.scales[-1]:.2f}",
        f"Scale in depth (sy): {pose.scales[-2]:.2f}",
        f"Offset from the probe's axis (tx): {offsets[-1]:.1f} {unit}",
        f"Distance from the probe (ty): {offsets[-2]:.1f} {unit}",
        f"Tilt: {pose.degrees:.0f}°",
    ]
    if scan.kind is Kind.VOLUME:
        axis = view.probe.slice_axis
        along = frame.to_scan(step.vertices)[:, axis]
        lines.append(f"Scale along the probe: {pose.scales[0]:.2f}")
        lines.append(f"From slice {along.min():.0f} to {along.max():.0f} of axis {axis}")
    return "\n".join(lines)
