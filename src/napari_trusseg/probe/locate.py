"""Finding a scan's gland, probe and field of view. Segmenting and training both start here."""

from dataclasses import dataclass, replace

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import SMALLEST_SIDE, Box, Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Image
from napari_trusseg.probe.finder import Finder, Gland, Sighting
from napari_trusseg.probe.frame import Ball, Workspace, make_probe_frame
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.probe.hints import Hints
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.probe.stack import Stack, lit_slices
from napari_trusseg.probe.strokes import without_strokes
from napari_trusseg.probe.sweep_limits import SweepLimits, swept_probe
from napari_trusseg.probe.view import Scale, View, view_of
from napari_trusseg.probe.volume import make_probe_stack
from napari_trusseg.shapes.contour import Contour

_SLICES_SEEN = 9  # of a stack, by the finder
# An end-fire probe looks alike in two planes, so the merit of the file's own slice axis is raised.
_LIKELY_AXIS_FAVOUR = 1.3
_CLEARLY_TRANSVERSE = 0.8  # once the likely axis has this merit, no other is tried
_SAGITTAL_MERIT = 0.3  # of a view that is otherwise perfect


@dataclass(frozen=True, eq=False)
class Location:
    """What `locate` found.

    Attributes
    ----------
    scan : Scan
        The scan, black but for the chosen view if its screen shows several.
    view : View
    gland : Gland
        Where the user says that it is, or else the finder.
    sighting : Sighting
        What the finder saw, whatever the user says.
    stack : Stack or None
        The slices of a volume, or the frames of a loop.
    plain : array or None
        A frame's pixels, without the strokes that are drawn over them.
    """

    scan: Scan
    view: View
    gland: Gland
    sighting: Sighting
    stack: Stack | None = None
    plain: Image | None = None

    @property
    def picture(self) -> Scan:
        """The one image in which the view was found."""
        return self.stack.mean if self.stack else self.scan

    @property
    def gland_radius(self) -> float:
        """In the pixel heights of the `picture`."""
        return self.gland.radius(self.picture.aspect)

    def workspace(self, scale: Scale) -> Workspace:
        """Put the scan in the probe frame, at the size that a model's `scale` gives it."""
        mm_per_row = scale.mm_per_row(self.picture, self.view, self.gland_radius)
        if self.stack:
            return make_probe_stack(self.stack, mm_per_row)
        return make_probe_frame(self.scan, self.view, mm_per_row, self.plain)

    def ball(self, frame: Workspace) -> Ball:
        """Return the gland's place and size in its `workspace`."""
        outline = self.gland.outline
        if self.stack:
            axis = self.view.probe.slice_axis
            outline = np.insert(outline, axis, self.gland.slice_number, axis=1)
        points = frame.from_scan(outline)
        contour = Contour(points[:, -2:])
        centre = np.append(points[0, :-2], contour.centroid)
        return Ball(centre, float(np.sqrt(abs(contour.signed_area) / np.pi)))

    @property
    def merit(self) -> float:
        """From 0 to 1, how surely this is a transverse view of a prostate."""
        sighting = self.sighting
        is_transverse = sighting.plane is ScanPlane.TRANSVERSE and not sighting.probe.is_linear
        merit = sighting.probe_score * sighting.gland.presence
        return merit if is_transverse else _SAGITTAL_MERIT * merit


def locate(scan: Scan, finder: Finder, hints: Hints | None = None) -> Location:
    """Find what the `hints` do not say.

    Of views side by side, as a biplane probe gives, this takes the one that the hints point to,
    or else the most transverse one.

    Raises
    ------
    BlankImageError
        If the scan shows no echo.
    """
    hints = hints or Hints()
    if not scan.header.views:
        return _locate_in_view(scan, finder, hints)
    around, _ = hints.around()
    point = hints.probe.centre if hints.probe else None
    if around is not None:
        point = tuple(around.mean(axis=0))
    if point:
        nearest = min(scan.header.views, key=lambda box: _distance(box, point))
        return _locate_in_view(scan.only(nearest), finder, hints)

    locations = []
    for box in scan.header.views:
        try:
            locations.append(_locate_in_view(scan.only(box), finder, hints))
        except BlankImageError:
            continue
    if not locations:
        raise BlankImageError("None of its views shows any ultrasound.")
    if hints.plane is ScanPlane.SAGITTAL:
        return max(locations, key=lambda each: each.sighting.gland.presence - each.merit)
    return max(locations, key=lambda each: each.merit)


def find_view(scan: Scan, finder: Finder, hints: Hints | None = None) -> View | None:
    """Return the probe and the field of view alone, if the scan shows any."""
    try:
        return locate(scan, finder, hints).view
    except BlankImageError:
        return None


def _distance(box: Box, point: tuple[float, ...]) -> float:
    top, bottom, left, right = box
    return float(np.linalg.norm(np.array([top + bottom, left + right]) / 2 - point))


def _locate_in_view(scan: Scan, finder: Finder, hints: Hints) -> Location:
    if scan.kind is Kind.VOLUME:
        return _locate_in_volume(scan, finder, hints)
    if scan.kind is Kind.CINE:
        return _locate_along(scan, 0, finder, hints)
    around, _ = hints.around()
    plain = without_strokes(scan.pixels)
    sighting = finder.sight([plain], scan.aspect, hints.probe, around)
    gland = _gland(sighting.gland, hints, axis=0)
    return Location(scan, _view(scan, sighting, hints), gland, sighting, plain=plain)


def _locate_in_volume(scan: Scan, finder: Finder, hints: Hints) -> Location:
    """Find along which array axis the probe lies."""
    if hints.probe is None and hints.slice_axis in (None, 0):
        hints = replace(hints, probe=swept_probe(scan))
    shape = scan.pixels.shape
    axes = [axis for axis in range(3) if min(np.delete(shape, axis)) >= SMALLEST_SIDE]
    if hints.slice_axis is not None:
        if hints.slice_axis not in axes:
            raise TrussegError(
                f"The probe cannot lie along axis {hints.slice_axis} of this volume."
            )
        axes = [hints.slice_axis]

    likely = scan.geometry.step_axis
    failure = BlankImageError()
    merits: dict[Location, float] = {}
    for axis in sorted(axes, key=lambda axis: axis != likely):
        try:
            location = _locate_along(scan, axis, finder, hints)
        except BlankImageError as error:
            failure = error
            continue
        merits[location] = location.merit * (_LIKELY_AXIS_FAVOUR if axis == likely else 1)
        if axis == likely and location.merit > _CLEARLY_TRANSVERSE:
            break
    if not merits:
        raise failure
    return max(merits, key=merits.__getitem__)


def _locate_along(scan: Scan, axis: int, finder: Finder, hints: Hints) -> Location:
    """Take `axis` for the probe's, or for that of a loop's frames, and look across it."""
    slices = np.moveaxis(scan.pixels, axis, 0)
    lit = lit_slices(slices)
    count = min(_SLICES_SEEN, len(lit))
    seen = lit[((np.arange(count) + 0.5) * len(lit) / count).astype(int)]
    mean = Stack.mean_of(scan, axis, lit)
    around, _ = hints.around(axis)
    may_tilt = scan.kind is Kind.CINE  # a volume's slices are cut square to its array
    plain = [without_strokes(slices[number]) for number in seen]
    sighting = finder.sight(plain, mean.aspect, hints.probe, around, may_tilt)

    found_at = float(np.interp(sighting.gland.slice_number, np.arange(count), seen))
    sighting = replace(sighting, gland=replace(sighting.gland, slice_number=found_at))
    gland = _gland(sighting.gland, hints, axis)
    view = _view(mean, sighting, hints)
    view = replace(view, probe=replace(view.probe, slice_axis=axis))
    step = None
    if scan.kind is Kind.VOLUME:
        step = scan.geometry.lengths[axis].mm
        view = replace(view, plane=ScanPlane.TRANSVERSE)
    stack = Stack(slices, mean, view, lit, step, SweepLimits.of(scan))
    return Location(scan, view, gland, sighting, stack)


def _gland(found: Gland, hints: Hints, axis: int) -> Gland:
    """Take the user's word for where the gland is. A start only chooses it, if it meets `found`."""
    around, number = hints.around(axis)
    if around is None:
        return found
    lows = np.maximum(around.min(axis=0), found.outline.min(axis=0))
    highs = np.minimum(around.max(axis=0), found.outline.max(axis=0))
    if hints.box is None and found.is_there and (lows < highs).all():
        return found
    return Gland(around, 1.0, found.slice_number if number is None else number)


def _view(picture: Scan, sighting: Sighting, hints: Hints) -> View:
    view = view_of(picture, sighting, is_probe_given=hints.probe is not None)
    return replace(view, plane=hints.plane or view.plane)
