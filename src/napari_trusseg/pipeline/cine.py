"""A cine loop: finding where its view changes, and following the gland between those frames."""

from collections.abc import Callable, Generator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from napari_trusseg.data.scan import Box, Scan
from napari_trusseg.methods.steps import Step
from napari_trusseg.pipeline.changes import Change, Watcher
from napari_trusseg.pipeline.following import Follower
from napari_trusseg.pipeline.job import Job
from napari_trusseg.pipeline.judge import listed
from napari_trusseg.pipeline.loop import Loop, Traced
from napari_trusseg.pipeline.steps import FrameStep
from napari_trusseg.probe.hints import Hints
from napari_trusseg.probe.locate import Location, find_view, locate
from napari_trusseg.results.frames import frame_of
from napari_trusseg.results.verdict import RESCALED

_MOST_SAMPLED = 72  # frames from which a view is found, so that no long loop is ever copied


def follow_loop(job: Job, scan: Scan, hints: Hints) -> Generator[Step, None, Loop]:
    """Outline every frame of a loop.

    Raises
    ------
    BlankImageError
        If the loop shows no echo.
    """
    count = len(scan.pixels)
    location = locate(_sample_of(scan, 0, count), job.finder, hints)
    job.check_plane(location.view.plane)
    box = _chosen_view(scan, location)
    view = location.view
    del location  # which may hold a copy of the sample

    watcher = Watcher(job.finder)
    frame_at = _frames_of(scan, box, is_rescaled=False)
    watched = (watcher.change_in(frame_at(number)) for number in range(count))
    changes = {number: change for number, change in enumerate(watched) if change}
    frame_at = _frames_of(scan, box, is_rescaled=bool(changes))

    frames: list[Traced] = []
    judge_model = ""
    for first, stop in pairwise([0, *changes, count]):
        usual = view
        if changes:
            usual = find_view(_sample_of(scan, first, stop), job.finder, hints) or view
        start = None if first else hints.start
        follower = Follower(replace(hints, probe=usual.probe, start=start), usual.plane)
        for number in range(first, stop):
            result = follower.follow(job, frame_at(number))
            frames.append(Traced.of(result))
            judge_model = judge_model or result.provenance.judge_model
            yield FrameStep(number, result)

    job = replace(job, provenance=replace(job.provenance, judge_model=judge_model))
    return Loop(job, scan, view, frames, frame_at, _changes_in_words(changes, frames))


def _sample_of(loop: Scan, first: int, stop: int) -> Scan:
    """Return some of the frames from `first` up to `stop`, as a loop."""
    pixels = loop.pixels[first : stop : 1 + (stop - first - 1) // _MOST_SAMPLED]
    if len(pixels) == 1:
        pixels = np.repeat(pixels, 2, axis=0)
    return replace(loop, pixels=pixels)


def _chosen_view(loop: Scan, location: Location) -> Box | None:
    """Of views side by side, return the one that `locate` left lit."""

    def contrast(box: Box) -> float:
        top, bottom, left, right = box
        return float(location.picture.pixels[top:bottom, left:right].std())

    return max(loop.header.views, key=contrast, default=None)


def _frames_of(loop: Scan, box: Box | None, is_rescaled: bool) -> Callable[[int], Scan]:
    def frame_at(number: int) -> Scan:
        frame = frame_of(loop, number, is_rescaled)
        return frame.only(box) if box else frame

    return frame_at


def _changes_in_words(changes: dict[int, Change], frames: list[Traced]) -> tuple[str, ...]:
    """Say where the view changes. A probe that is slowly turned changes only the plane."""
    planes = [(n, frame.view.plane) for n, frame in enumerate(frames) if frame.view and frame.found]
    turns = [number for (_, before), (number, plane) in pairwise(planes) if plane is not before]
    zooms = [number for number, change in changes.items() if change.zoom]
    others = [number for number in changes if number not in (*turns, *zooms)]
    sentences = [
        f"The {what} changes at frame {listed(numbers)}."
        for what, numbers in (("plane", turns), ("depth", zooms), ("view", others))
        if numbers
    ]
    if changes:
        sentences.append(RESCALED)
    return tuple(sentences)
