"""A cine loop: a run of frames, each of which starts from the one before."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

import numpy as np

from napari_trusseg.data.edits import Edits
from napari_trusseg.data.scan import Scan
from napari_trusseg.methods.base import Request
from napari_trusseg.methods.steps import FrameStep, Step
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.probe.stack import stack_along
from napari_trusseg.probe.view import View
from napari_trusseg.results.result import Result
from napari_trusseg.results.verdict import judge_loop
from napari_trusseg.shapes.alignment import fit_pose

SegmentFrame = Callable[[Scan, Probe, Array | None], Result]


@dataclass(frozen=True, eq=False)
class Loop:
    """The automatic result of each of a loop's `frames`."""

    scan: Scan
    view: View
    frames: Sequence[Result]

    def __call__(self, edits: Edits) -> Result:
        """Return the loop's result with `edits`. A pin bends its own frame alone."""
        edits, frames = edits.checked(self.scan), list(self.frames)
        numbers = np.rint(edits.pins[:, 0]).clip(0, len(frames) - 1).astype(int)
        for number in np.unique(numbers):
            frames[number] = frames[number].refit(edits.pins[numbers == number, 1:])
        history = (
            _numbered([frame.initial.vertices for frame in frames]),
            _numbered([frame.outline.vertices for frame in frames]),
        )
        edits.paint(mask := np.stack([frame.mask for frame in frames]))
        verdict = judge_loop([frame.verdict for frame in frames])
        uncertainty = np.concatenate([frame.uncertainty for frame in frames])
        seen = np.concatenate([frame.seen for frame in frames])
        return Result(self.scan, mask, history, self.view, verdict, uncertainty, seen, edits, self)


def _numbered(contours: Sequence[Array]) -> Array:
    """Join the frames' vertices as (frame, row, column)."""
    return np.vstack([np.insert(vertices, 0, n, axis=1) for n, vertices in enumerate(contours)])


def follow(request: Request, segment: SegmentFrame) -> Generator[Step, None, Loop]:
    """Segment each frame with ``segment(frame, probe, start)``.

    A frame starts from the first contour, in the pose of the last. Starting from the last contour
    itself would let errors of shape pile up. After a doubtful frame the pose is searched anew.
    """
    loop = request.scan
    view = stack_along(loop, 0, request.probe).view
    results, start = [], request.start
    for number, pixels in enumerate(loop.pixels):
        frame = Scan(pixels, geometry=loop.geometry.across(0), header=loop.header)
        results.append(result := segment(frame, view.probe, start))
        yield FrameStep(number, result)
        start = None
        if not result.verdict.doubts:
            first, last = (result.history[end] * loop.aspect for end in (0, -1))
            start = fit_pose(first, last).apply(first) / loop.aspect
    return Loop(loop, view, results)
