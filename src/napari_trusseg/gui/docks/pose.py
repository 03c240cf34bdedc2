"""The Pose dock: from the probe to the initial contour."""

from typing import Any

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.layers.drawings import PROBE
from napari_trusseg.gui.session.runs import Run
from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.gui.widgets.job import plain_label
from napari_trusseg.gui.widgets.settings_panel import SettingsPanel
from napari_trusseg.methods.steps import (
    BoundaryStep,
    PoseStep,
    ProbeStep,
    StartsStep,
    Step,
    StripsStep,
    TissueMapStep,
)

_OWN_STEPS = (ProbeStep, StripsStep, TissueMapStep, BoundaryStep, StartsStep, PoseStep)


class PoseDock(Dock):
    """Shows each step of the pose as a layer, and the pose's parameters."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.parameters = plain_label()
        self.settings = SettingsPanel(self.session, "pose", methods=("mrf", "texture"))
        self.learned_settings = SettingsPanel(self.session, "learned", methods=("learned",))
        self.body.addLayout(
            self.buttons(
                ("Run", "Place the mean shape, from the probe as you left it.", self.run),
                ("Find probe again", "Set aside a probe that you moved, and run.", self.find_probe),
            )
        )
        self.body.addWidget(self.parameters)
        self.body.addWidget(self.settings)
        self.body.addWidget(self.learned_settings)

    def run(self) -> None:
        """Estimate the pose."""
        run = Run(self.session, use_start=False)
        if run.scan.kind is Kind.CINE:
            raise TrussegError("Each frame of a cine loop has its own pose. Press Segment.")
        self.parameters.clear()
        self.job.start(
            run.advance(_OWN_STEPS, (PoseStep,)), lambda last: self._finish(run, last), run.show
        )

    def find_probe(self) -> None:
        """Estimate the pose from the probe that the pixels show."""
        self.session.board().clear(PROBE)
        self.run()

    def turn_to_scan(self) -> None:
        """Clear the parameters too."""
        super().turn_to_scan()
        self.parameters.clear()

    def _finish(self, run: Run, last: Step) -> None:
        first = run.seen[0]
        if not (isinstance(last, PoseStep) and isinstance(first, ProbeStep)):
            self.report(run.result, run.board)
            return
        if self.session.image is not run.board.image:
            self.job.say(self.session.about(run.board, "The pose is placed."))
            return
        # Without calibration the probe frame's mm are a guess, so lengths are shown in pixels.
        in_pixels = np.abs(last.frame.steps[-2:]).max()
        lengths, unit = last.pose.translation * in_pixels, "pixels"
        if run.scan.spacing:
            mm = np.abs(last.frame.steps * run.scan.spacing).max(axis=1)
            lengths, unit = last.pose.translation * mm, "mm"
        lines = [
            f"Probe: {first.view}\n",
            f"Scale across (sx): {last.pose.scales[-1]:.2f}",
            f"Scale in depth (sy): {last.pose.scales[-2]:.2f}",
            f"Offset from the probe's axis (tx): {lengths[-1]:.1f} {unit}",
            f"Distance from the probe (ty): {lengths[-2]:.1f} {unit}",
            f"Tilt: {last.pose.degrees:.0f}°",
        ]
        if run.scan.kind is Kind.VOLUME:
            axis = first.view.probe.slice_axis
            self._show_probes_slice(run, axis)
            along = last.frame.to_scan(last.vertices)[:, axis]
            lines += [
                f"Scale along the probe: {last.pose.scales[0]:.2f}",
                f"From slice {along.min():.0f} to {along.max():.0f} of axis {axis}",
            ]
        self.parameters.setText("\n".join(lines))
        self.job.say(
            "To correct the probe or the initial contour, select its layer, and drag it with "
            "napari's select or transform tool."
        )

    def _show_probes_slice(self, run: Run, axis: int) -> None:
        dims, probe = self.session.dims, run.board.layer(PROBE)
        if probe is not None and len(probe.data):
            dims.set_point(dims.ndim - 3 + axis, probe.data_to_world(probe.data[-1])[axis])
