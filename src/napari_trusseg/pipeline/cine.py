"""A cine loop: a run of frames, each of which starts from the one before."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

import numpy as np

from napari_trusseg.data.edits import Edits
from napari_trusseg.data.scan import Scan
from napari_trusseg.methods.steps import Step
from napari_trusseg.numerics.arrays import IndexPoints
from napari_trusseg.pipeline.judge import judge_loop
from napari_trusseg.pipeline.steps import FrameStep
from napari_trusseg.probe.view import View
from napari_trusseg.results.provenance import Provenance
from napari_trusseg.results.result import Result
from napari_trusseg.shapes.alignment import fit_pose

SegmentFrame = Callable[[Scan, IndexPoints | None], Result]
"""Segments one frame, perhaps from an initial outline."""


@dataclass(frozen=True, eq=False)
class Loop:
    """The automatic result of each of a loop's `frames`."""

    scan: Scan
    view: View
    frames: Sequence[Result]
    provenance: Provenance

    def __call__(self, edits: Edits) -> Result:
        """Return the loop's result with `edits`. A pin bends its own frame alone."""
        edits = edits.checked(self.scan)
        frames = list(self.frames)
        frame_of_pin = np.rint(edits.pins[:, 0]).clip(0, len(frames) - 1).astype(int)
        for number in np.unique(frame_of_pin):
            frames[number] = frames[number].refit(edits.pins[frame_of_pin == number, 1:])
        mask = np.stack([frame.mask for frame in frames])
        edits.paint(mask)
        return Result(
            scan=self.scan,
            mask=mask,
            history=(
                _numbered([frame.initial.vertices for frame in frames]),
                _numbered([frame.outline.vertices for frame in frames]),
            ),
            view=self.view,
            verdict=judge_loop([frame.verdict for frame in frames]),
            uncertainty=np.concatenate([frame.uncertainty for frame in frames]),
            seen=np.concatenate([frame.seen for frame in frames]),
            edits=edits,
            provenance=self.provenance,
            refitter=self,
        )


def follow(
    loop: Scan, start: IndexPoints | None, segment: SegmentFrame
) -> Generator[Step, None, list[Result]]:
    """Segment each frame, the first from `start`, and return their results.

    A frame starts from the last one's initial contour, in the pose of its final one. Starting from
    the final contour itself would let errors of shape pile up. After a doubtful frame the pose is
    searched anew.
    """
    results = []
    for number, pixels in enumerate(loop.pixels):
        result = segment(Scan(pixels, geometry=loop.geometry.across(0)), start)
        results.append(result)
        yield FrameStep(number, result)
        start = None
        if not result.verdict.doubts:
            initial = result.initial.vertices * loop.aspect
            final = result.outline.vertices * loop.aspect
            start = fit_pose(initial, final).apply(initial) / loop.aspect
    return results


def _numbered(contours: Sequence[IndexPoints]) -> IndexPoints:
    """Join the frames' vertices as (frame, row, column)."""
    return np.vstack([np.insert(vertices, 0, n, axis=1) for n, vertices in enumerate(contours)])
