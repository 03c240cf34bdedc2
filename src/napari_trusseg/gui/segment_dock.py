"""The Segment dock: the whole pipeline in one press."""

from functools import partial
from typing import Any

from napari_trusseg.gui.dock import Dock
from napari_trusseg.gui.runs import Run
from napari_trusseg.gui.saving import save_mask
from napari_trusseg.stages import ResultStep


class SegmentDock(Dock):
    """Outlines the selected image, and shows only the result."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.body.addLayout(
            self.buttons(
                ("Segment", "Outline the prostate in the selected image.", self.segment),
                ("Save mask...", "Save the mask, with your edits.", partial(save_mask, self)),
            )
        )

    def segment(self) -> None:
        """Start the work."""
        run = Run(self.session)
        self.job.start(run.advance((ResultStep,), ()), self.report, run.show)
