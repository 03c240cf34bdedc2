"""Following the gland from frame to frame, in a loop or in a live stream.

The finder looks only now and then. Between its looks, the last outline says where the gland is.
"""

from collections import deque
from dataclasses import dataclass, replace
from statistics import mode

import numpy as np

from napari_trusseg.data.edits import Edits
from napari_trusseg.data.scan import Scan
from napari_trusseg.numerics.arrays import Array, IndexPoints
from napari_trusseg.numerics.distances import distances_between
from napari_trusseg.pipeline.changes import CLEAR_GLAND
from napari_trusseg.pipeline.job import Job, WrongPlaneError
from napari_trusseg.pipeline.likeness import Motion, Patch
from napari_trusseg.pipeline.refit import Refitter
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.probe.hints import Hints
from napari_trusseg.probe.locate import Location, locate
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.probe.strokes import without_strokes
from napari_trusseg.progress import finish
from napari_trusseg.results.result import Refit, Result
from napari_trusseg.shapes.alignment import fit_pose
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.sectors import VERTICES

_MOST_FRAMES_UNSEEN = 30  # by the finder
_STALE_FALL = 0.1  # by which the frame that the finder saw may be less alike than the last one
_PLANE_VOTES = 5  # of the finder's latest looks, the plane is that of most

# The weight of the earlier outlines grows from 0 to its most between these likenesses.
_UNLIKE, _ALIKE = 0.55, 0.85
_MOST_MEMORY = 0.7
# Noise seldom changes a whole outline's radius by this share, if its map is no vaguer than this.
_REAL_GROWTH, _SHARP = 0.08, 0.13
_DRIFT_GAIN = 0.08  # how quickly the filter learns that a part of the outline keeps moving one way


@dataclass(frozen=True, eq=False)
class _Last:
    """The last frame's `result`, the `patch` round its outline, and each vertex's `drift`."""

    result: Result
    patch: Patch
    drift: Array


class Follower:
    """Outlines frames of one view, each with the help of those before. It keeps only the last.

    The `hints` hold for every frame, but their start only for the first. The `usual_plane` holds
    until the finder has seen another several times.
    """

    def __init__(self, hints: Hints, usual_plane: ScanPlane | None = None) -> None:
        self._hints = hints
        self._planes = deque([usual_plane] * _PLANE_VOTES if usual_plane else [], _PLANE_VOTES)
        self._last: _Last | None = None
        self._seen: tuple[Location, Patch] | None = None
        self._frames_unseen = 0

    def follow(self, job: Job, frame: Scan) -> Result:
        """Outline the next frame."""
        last = self._last
        self._last = None
        try:
            if last:
                refitter, drift = self._after(last, job, frame)
            else:
                refitter = finish(job.run(frame, self._look(job, frame), self._hints.start))
                drift = np.zeros(VERTICES)
        except (BlankImageError, WrongPlaneError) as error:
            refitter = job.nothing_in(frame, error)
        self._hints = replace(self._hints, start=None)
        result = refitter(Edits())
        if result.found:
            self._last = _Last(result, Patch.around(frame, result.outline.vertices), drift)
        return result

    def _after(self, last: _Last, job: Job, frame: Scan) -> tuple[Refit, Array]:
        """Outline a frame that comes after one with a gland."""
        motion = last.patch.motion_to(last.patch.in_frame(frame))
        is_sure = motion.likeness > _UNLIKE and not last.result.verdict.doubts
        location = self._carried(frame, last, motion) if is_sure else None
        if location and motion.likeness > _ALIKE:
            job = job.without_centring()
        start = _start_after(last.result) if is_sure else None
        refitter = finish(job.run(frame, location or self._look(job, frame), start))
        if isinstance(refitter, Refitter):
            return _steadied(refitter, last, motion)
        return refitter, last.drift

    def _carried(self, frame: Scan, last: _Last, motion: Motion) -> Location | None:
        """Bring what the finder last saw to this frame, unless it is out of date."""
        assert self._seen
        location, patch = self._seen
        self._frames_unseen += 1
        fall = motion.likeness - patch.likeness(patch.in_frame(frame))
        if self._frames_unseen > _MOST_FRAMES_UNSEEN or fall > _STALE_FALL:
            return None
        gland = replace(location.gland, outline=motion.apply(last.result.outline.vertices))
        return replace(location, scan=frame, gland=gland, plain=without_strokes(frame.pixels))

    def _look(self, job: Job, frame: Scan) -> Location:
        location = locate(frame, job.finder, self._hints)
        if location.gland.presence > CLEAR_GLAND:
            self._planes.append(location.view.plane)
        if self._planes:
            location = replace(location, view=replace(location.view, plane=mode(self._planes)))
        self._seen = location, Patch.around(frame, location.gland.outline)
        self._frames_unseen = 0
        return location


def radius_of(vertices: Array) -> float:
    """Return the mean distance of an outline's vertices (n, 2) from their middle."""
    return float(np.linalg.norm(vertices - vertices.mean(axis=0), axis=1).mean())


def _start_after(result: Result) -> IndexPoints:
    """Put a frame's initial outline in its final pose. Errors of shape then do not pile up."""
    aspect = result.scan.aspect
    initial = result.initial.vertices * aspect
    final = result.outline.vertices * aspect
    return fit_pose(initial, final).apply(initial) / aspect


def _steadied(refitter: Refitter, last: _Last, motion: Motion) -> tuple[Refitter, Array]:
    """Blend an outline with the last one, moved as the tissue did, by an alpha-beta filter."""
    measured = refitter.fit.history[-1]
    moved = refitter.frame.from_scan(motion.apply(last.result.outline.vertices))
    nearest = distances_between(measured, moved).argmin(axis=1)
    normals = Contour(moved).normals[nearest]
    drift = last.drift[nearest]
    surprise = np.einsum("nd,nd->n", measured - moved[nearest], normals) - drift

    noisiness = max(refitter.tissue.vagueness / _SHARP, 1) ** 3
    growth = surprise.mean() / radius_of(measured) / noisiness
    trust = np.interp(motion.likeness, (_UNLIKE, _ALIKE), (0, 1))
    trust *= np.exp(-((growth / _REAL_GROWTH) ** 2))
    steady = measured - (trust * _MOST_MEMORY * surprise)[:, None] * normals
    fit = replace(refitter.fit, history=(*refitter.fit.history, steady))
    return replace(refitter, fit=fit), trust * (drift + _DRIFT_GAIN * surprise)
