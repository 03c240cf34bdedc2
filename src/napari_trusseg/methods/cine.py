"""A cine loop: a run of frames, each of which starts from the one before."""

from collections.abc import Callable, Generator

import numpy as np

from napari_trusseg.arrays import Array
from napari_trusseg.methods.base import Outcome, Request
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.probe.stack import stack_along
from napari_trusseg.result import Result
from napari_trusseg.scan import Scan
from napari_trusseg.shapes.alignment import fit_pose
from napari_trusseg.stages import FrameStep, Step
from napari_trusseg.verdict import judge_loop

SegmentFrame = Callable[[Scan, Probe, Array, Array | None], Result]


def follow(request: Request, segment: SegmentFrame) -> Generator[Step, None, Outcome]:
    """Segment each frame with ``segment(frame, probe, pins, start)``.

    A frame starts from the first contour, in the pose of the last. Starting from the last contour
    itself would let errors of shape pile up. After a doubtful frame the pose is searched anew.
    """
    loop, pins = request.scan, request.pins
    view = stack_along(loop, 0, request.probe).view
    results, start = [], request.start
    for number, pixels in enumerate(loop.pixels):
        own_pins = pins[np.rint(pins[:, 0]) == number, 1:]
        results.append(result := segment(Scan(pixels, loop.spacing), view.probe, own_pins, start))
        yield FrameStep(number, result)
        start = None
        if result.status == "ok":
            first, last = (result.history[end] * loop.aspect for end in (0, -1))
            start = fit_pose(first, last).apply(first) / loop.aspect

    vertices = np.vstack(
        [np.insert(r.outline.vertices, 0, n, axis=1) for n, r in enumerate(results)]
    )
    mask = np.stack([result.mask for result in results])
    return Outcome(mask, (vertices,), view, judge_loop([result.verdict for result in results]))
