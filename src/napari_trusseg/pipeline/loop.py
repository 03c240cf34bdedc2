"""A loop's result with the user's edits. A pin carries to the frames that show the same thing."""

import mmap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np

from napari_trusseg.data.edits import MOST_PINS, Edits
from napari_trusseg.data.scan import Scan
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask
from napari_trusseg.numerics.distances import distances_between
from napari_trusseg.numerics.threads import one_blas_thread
from napari_trusseg.pipeline.following import radius_of
from napari_trusseg.pipeline.job import Job, WrongPlaneError
from napari_trusseg.pipeline.judge import judge_loop
from napari_trusseg.pipeline.likeness import Motion, Patch
from napari_trusseg.probe.hints import Hints
from napari_trusseg.probe.locate import locate
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.probe.view import View
from napari_trusseg.progress import finish
from napari_trusseg.results.frames import frame_numbers
from napari_trusseg.results.result import Refit, Result
from napari_trusseg.results.verdict import Verdict
from napari_trusseg.shapes.contour import Contour

# Speckle keeps even a frame's nearest neighbours from being quite like it. A correction fades out
# as the likeness falls by this much from theirs.
_FALLS = (0.04, 0.14)
_NEAREST = 3  # each way
_LEAST_USUAL = 0.75  # neighbours that are less alike than this show something else
_MOST_DROPPED = 2  # unlike frames in a row that a correction passes over
_MOVED_RADII = 0.02  # where pins moved an outline by much less, its neighbours keep their own
_OVERRULED_RADII = 0.5  # a frame's own pin overrules one that is carried to within this of it
_KEPT_EVIDENCE = 4  # pinned frames, each of which keeps a few copies of its pixels

_CARRIED = "A correction was carried over from a neighbouring frame."


@dataclass(frozen=True, eq=False)
class Traced:
    """What a loop keeps of a frame's result, which is neither its mask nor its evidence."""

    initial: IndexPoints
    vertices: IndexPoints
    view: View | None
    verdict: Verdict
    uncertainty: Array
    seen: Mask

    @classmethod
    def of(cls, result: Result) -> "Traced":
        """Take those parts of a frame's result."""
        outlines = result.initial.vertices, result.outline.vertices
        return cls(*outlines, result.view, result.verdict, result.uncertainty, result.seen)

    @property
    def found(self) -> bool:
        """Whether it has an outline."""
        return len(self.vertices) > 0


@dataclass(frozen=True, eq=False)
class _Carry:
    """The `motion` from a pinned frame, the `source`, and the `share` of its correction to take."""

    source: int
    motion: Motion
    share: float


class Loop:
    """The automatic outline of each of a loop's `frames`, and its `changes` of view in words."""

    def __init__(
        self,
        job: Job,
        scan: Scan,
        view: View,
        frames: Sequence[Traced],
        frame_at: Callable[[int], Scan],
        changes: Sequence[str],
    ) -> None:
        self._job = job
        self._scan = scan
        self._view = view
        self._frames = frames
        self._changes = changes
        # These do not refer to the loop, so that its pixels are freed as soon as it is dropped.
        self._refitter = lru_cache(_KEPT_EVIDENCE)(
            lambda n: _refitter_of(job, frame_at(n), frames[n])
        )
        self._reach = lru_cache(MOST_PINS)(lambda n: _reach_of(n, frames, frame_at))

    def __call__(self, edits: Edits) -> Result:
        """Return the loop's result with all of `edits`, and no earlier ones."""
        edits = edits.checked(self._scan)
        with one_blas_thread:
            frames = self._pinned(edits.pins)
        mask = _mask_of(frames, self._scan.pixels.shape)
        edits.paint(mask)
        return Result(
            scan=self._scan,
            mask=mask,
            history=(
                _numbered([frame.initial for frame in frames]),
                _numbered([frame.vertices for frame in frames]),
            ),
            view=self._view,
            verdict=judge_loop([frame.verdict for frame in frames], self._changes),
            uncertainty=np.concatenate([frame.uncertainty for frame in frames]),
            seen=np.concatenate([frame.seen for frame in frames]),
            edits=edits,
            provenance=self._job.provenance,
            refitter=self,
            frame_views=tuple(frame.view for frame in frames),
        )

    def _pinned(self, pins: IndexPoints) -> list[Traced]:
        """Refit the frames that have pins. Others follow the nearest of those that reaches them."""
        numbers = frame_numbers(pins, self._scan)
        pinned = {number: pins[numbers == number, 1:] for number in np.unique(numbers).tolist()}
        frames = list(self._frames)
        for number in pinned:
            refitted = self._refitter(number)(Edits(self._pins_for(number, pinned)))
            if refitted.found:
                frames[number] = Traced.of(refitted)

        for number, frame in enumerate(self._frames):
            carries = self._carries_to(number, pinned)
            if carries and number not in pinned:
                source = carries[0].source
                frames[number] = _corrected(frame, self._frames[source], frames[source], carries[0])
        return frames

    def _carries_to(self, number: int, pinned: Iterable[int]) -> list[_Carry]:
        """List how the `pinned` frames reach a frame, from the nearest on."""
        sources = sorted(pinned, key=lambda source: abs(source - number))
        return [reach[number] for reach in map(self._reach, sources) if number in reach]

    def _pins_for(self, number: int, pinned: dict[int, IndexPoints]) -> IndexPoints:
        """Join a frame's own pins and those of the frames that show the same thing."""
        pins = pinned[number]
        for carry in self._carries_to(number, pinned):
            if carry.share > 0.5:
                carried = carry.motion.apply(pinned[carry.source])
                radius = radius_of(self._frames[number].vertices)
                apart = distances_between(carried, pins).min(axis=1) / radius
                pins = np.vstack([pins, carried[apart > _OVERRULED_RADII]])
        return pins


def _refitter_of(job: Job, frame: Scan, traced: Traced) -> Refit:
    """Compute a frame's evidence again, and keep the outline that it has in the loop."""
    view = traced.view
    box = np.array(job.provenance.box) if job.provenance.box else None
    hints = Hints(view.probe, plane=view.plane, box=box) if view else Hints()
    try:
        location = locate(frame, job.finder, hints)
        if not traced.found:
            return finish(job.outline(frame, location, None))
        location = replace(location, gland=replace(location.gland, outline=traced.vertices))
        refitter = finish(job.outline(frame, location, traced.initial))
    except (BlankImageError, WrongPlaneError) as error:
        return job.nothing_in(frame, error, view)
    history = tuple(map(refitter.frame.from_scan, (traced.initial, traced.vertices)))
    return replace(refitter, fit=replace(refitter.fit, history=history))


def _reach_of(
    source: int, frames: Sequence[Traced], frame_at: Callable[[int], Scan]
) -> dict[int, _Carry]:
    """Say how a frame's correction carries to each neighbour that shows the same gland."""
    if not frames[source].found:
        return {}
    patch = Patch.around(frame_at(source), frames[source].vertices)

    @cache
    def motion_to(number: int) -> Motion:
        nearer = number - 1 if number > source else number + 1
        expected = None if nearer == source else motion_to(nearer)
        motion = patch.motion_to(patch.in_frame(frame_at(number), expected))
        if expected and motion.likeness < _LEAST_USUAL - _FALLS[1]:  # so its alignment is noise
            return replace(expected, likeness=motion.likeness)
        return motion

    ways = range(source - 1, -1, -1), range(source + 1, len(frames))
    nearest = [motion_to(number).likeness for way in ways for number in way[:_NEAREST]]
    usual = max(float(np.percentile(nearest, 75)), _LEAST_USUAL)
    reach = {}
    for way in ways:
        last_reached = source
        for number in way:
            if abs(number - last_reached) > _MOST_DROPPED + 1:
                break
            share = float(np.interp(usual - motion_to(number).likeness, _FALLS, (1, 0)))
            if share and frames[number].found:
                reach[number] = _Carry(source, motion_to(number), share)
                last_reached = number
    return reach


def _corrected(frame: Traced, automatic: Traced, pinned: Traced, carry: _Carry) -> Traced:
    """Move a frame's outline onto a neighbour's, where pins moved that from the `automatic` one."""
    moved = np.linalg.norm(pinned.vertices - automatic.vertices, axis=1)
    moved_radii = moved / radius_of(automatic.vertices)
    shares = carry.share * (1 - np.exp(-((moved_radii / _MOVED_RADII) ** 2)))
    targets = carry.motion.apply(pinned.vertices)
    return replace(
        frame,
        vertices=frame.vertices + shares[:, None] * (targets - frame.vertices),
        uncertainty=frame.uncertainty + shares * (pinned.uncertainty - frame.uncertainty),
        verdict=replace(frame.verdict, notes=(*frame.verdict.notes, _CARRIED)),
    )


def _mask_of(frames: Sequence[Traced], shape: tuple[int, ...]) -> Mask:
    """Fill the outlines. Only the rows that hold the gland take any memory."""
    # NumPy would ask for huge pages, which one pixel of gland brings into memory whole.
    pages = mmap.mmap(-1, int(np.prod(shape)), access=mmap.ACCESS_COPY)
    mask = np.frombuffer(pages, bool).reshape(shape)
    for own, frame in zip(mask, frames, strict=True):
        np.copyto(own, True, where=Contour(frame.vertices).to_mask(shape[1:]))
    return mask


def _numbered(contours: Sequence[IndexPoints]) -> IndexPoints:
    """Join the frames' vertices as (frame, row, column)."""
    return np.vstack([np.insert(vertices, 0, n, axis=1) for n, vertices in enumerate(contours)])
