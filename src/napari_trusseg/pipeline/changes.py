"""Noticing, in a run of frames, that the scanner's depth or plane was changed.

A change of depth enlarges or shrinks the same anatomy. Where the anatomy is not the same, the probe
tells: its size on the screen changes with the depth, and its kind with the plane.
"""

import math
from dataclasses import dataclass

from napari_trusseg.data.scan import Scan
from napari_trusseg.pipeline.likeness import Patch
from napari_trusseg.probe.finder import Finder
from napari_trusseg.probe.locate import locate
from napari_trusseg.probe.overview import BlankImageError, content_of
from napari_trusseg.probe.view import View

CLEAR_GLAND = 0.9
"""The finder's probability of a gland from which its probe and its plane are believed."""

# Speckle alone keeps frames from being quite alike, so falls are counted from the usual likeness.
_SUDDEN_FALL = 0.04  # from one frame to the next
_SLOW_FALL = 0.15  # from the key frame
_FORGETTING = 0.25  # the newest frame's weight in the usual likeness
_SAME_ANATOMY = 0.6  # the least likeness, at the best zoom
# A gland that tapers looks a little like one that shrinks, so a zoom must explain much of the fall.
_LEAST_EXPLAINED = 0.35
_CLEAR_GAIN = 0.12  # in likeness, which is always enough; real sweeps reach 0.1 by chance
_SAME_PROBE = 0.08  # the most by which the logarithm of a probe's radius varies


@dataclass(frozen=True)
class Change:
    """A change of view, after which things look `zoom` times as large. None means unknown."""

    zoom: float | None


class Watcher:
    """Compares each frame with the one before, and with a key frame for slow changes."""

    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._key: Patch | None = None
        self._last: Patch | None = None
        self._usual = 1.0
        self._view: View | None = None
        self._is_lost = True  # until the finder has next seen a gland clearly

    def change_in(self, frame: Scan) -> Change | None:
        """Take the next frame, and return how its view differs from the earlier ones'."""
        try:
            change = self._change_of_zoom(frame)
            if change:
                self._view = None
                self._is_lost = True
            if self._is_lost and self._is_new_view(frame):
                return Change(zoom=None)
        except BlankImageError:
            return None
        return change

    def _change_of_zoom(self, frame: Scan) -> Change | None:
        key, last = self._key, self._last
        if key is None or last is None:
            self._take_as_key(frame)
            return None
        patch = key.in_frame(frame)
        if patch.is_blank:
            return None
        likeness = last.likeness(patch)
        is_sudden = likeness < self._usual - _SUDDEN_FALL
        is_stale = key.likeness(patch) < self._usual - _SLOW_FALL
        self._usual += _FORGETTING * (max(likeness, _SAME_ANATOMY) - self._usual)
        self._last = patch

        change = self._zoom_between(last, patch) if is_sudden else None
        if is_stale and not change and not (is_sudden and key is last):
            change = self._zoom_between(key, patch)
        if change or is_stale:
            self._take_as_key(frame)
        return change

    def _zoom_between(self, earlier: Patch, later: Patch) -> Change | None:
        zoom, zoomed, unzoomed = earlier.zoom_to(later)
        gain = zoomed - unzoomed
        if zoomed < _SAME_ANATOMY:
            self._is_lost = True
            return Change(zoom=None) if gain > _CLEAR_GAIN else None
        is_zoomed = gain > min(_LEAST_EXPLAINED * (1 - unzoomed), _CLEAR_GAIN)
        return Change(zoom) if is_zoomed else None

    def _take_as_key(self, frame: Scan) -> None:
        corners, _ = content_of(frame.pixels)
        self._key = self._last = Patch.within(frame, corners)

    def _is_new_view(self, frame: Scan) -> bool:
        location = locate(frame, self._finder)
        if location.gland.presence < CLEAR_GLAND:
            return False
        before = self._view
        self._view = location.view
        self._is_lost = False
        return before is not None and _differ(before, location.view)


def _differ(one: View, other: View) -> bool:
    kinds = {(view.plane, view.probe.side, view.probe.is_linear) for view in (one, other)}
    return len(kinds) > 1 or abs(math.log(one.probe.radius / other.probe.radius)) > _SAME_PROBE
