"""Finding the gland, the probe and the plane in a whole picture, with no spacing to go by.

A first look at the whole screen, each way round, finds the field of view and which way is up. A
second looks at that view alone, with the probe on top. A gland that is small even there gets a
third, closer look.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit
from skimage.measure import find_contours

from napari_trusseg.network.unet import Network
from napari_trusseg.numerics.arrays import Array, Image, IndexPoints, Mask
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.numerics.threads import in_parallel
from napari_trusseg.probe import sights
from napari_trusseg.probe.geometry import (
    AXES,
    Probe,
    ScanPlane,
    side_facing,
    tilt_of,
    turned,
)
from napari_trusseg.probe.looks import Look, Square, Turn, turned_back, turned_pictures
from napari_trusseg.probe.overview import BlankImageError, content_of
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.regions import grown, largest_region

LEAST_PRESENCE = 0.39
"""Under this, a picture is taken to show no prostate."""

_EACH_WAY_ROUND = ((0, False), (1, True), (2, False), (3, True))
_EACH_OTHER_WAY = ((0, True), (1, False), (2, True), (3, False))
_MIRRORED = ((0, False), (0, True))
_SLICES_FIRST_SEEN = 2  # of a stack, to find the view

# Most screens are upright, so the network answers less tilt than there is. Under the first of these
# it is taken for an error.
_ANSWERED_DEGREES, _TRUE_DEGREES = (7, 12, 26, 45), (19, 25, 35, 45)
_SMALL_VIEW = 0.55  # of the screen's side, under which the first look is repeated closer
_CLEAR_VOTE = 0.75  # on which way is up, under which it looks again at the view alone
_ROOM_ROUND_VIEW = 1.25
_SMALL_GLAND_PIXELS = 12  # of radius, under which the gland gets a closer look
_CLOSE_RADII = 5.5  # the side of that look
_FIRST_SIGHT = 0.75  # the first look's weight in whether a frame shows a gland, since it sees four
_NEAR_PROBE_PIXELS = 10  # the probe is placed from the beams within about this of it
_SURELY_SAGITTAL = 0.85  # a curved array looks much alike in both planes, and most are transverse
_SMALLEST_RADIUS_PIXELS = 0.5
_BLOCK_CORNERS = sights.PLACES[:, :, None] + sights.BLOCK * (
    grid_points((2, 2)).reshape(4, 2) - 0.5
)


@dataclass(frozen=True, eq=False)
class Gland:
    """Roughly where the gland is.

    Attributes
    ----------
    outline : (n, 2) array
        In the indices of a frame, or of a volume's widest transverse slice.
    presence : float
        The probability that the picture shows a prostate at all. It is 1 on the user's word.
    slice_number : float
        Where that slice lies along the probe.
    """

    outline: IndexPoints
    presence: float
    slice_number: float = 0.0

    @property
    def is_there(self) -> bool:
        """Whether it is likely enough to be outlined."""
        return self.presence >= LEAST_PRESENCE

    def radius(self, aspect: Array) -> float:
        """Return that of a disc of the same area, in pixel heights."""
        return math.sqrt(abs(Contour(self.outline * aspect).signed_area) / math.pi)


@dataclass(frozen=True, eq=False)
class Sighting:
    """What the finder saw.

    Attributes
    ----------
    look : Look
        At the field of view, with the probe on top.
    view : (rows, columns) mask
        The places of that look that are in view.
    probe : Probe
    probe_score : float
        From 0 to 1, how sure it is of the way that the probe faces.
    plane : ScanPlane
    gland : Gland
        Its `slice_number` counts the slices that were looked at.
    """

    look: Look
    view: Mask
    probe: Probe
    probe_score: float
    plane: ScanPlane
    gland: Gland


@dataclass(frozen=True, eq=False)
class Finder:
    """A `network` with the outputs that `sights` lists."""

    network: Network

    def is_valid(self) -> bool:
        """Tell whether the network takes the finder's pictures, and gives its answers."""
        layout = self.network.layout
        return (
            self.network.is_valid()
            and (layout.inputs, layout.outputs) == (sights.LAYOUT.inputs, sights.OUTPUTS)
            and not layout.dilations
            and len(sights.PLACES) % layout.side_unit == 0
        )

    def sight(
        self,
        slices: Sequence[Image],
        aspect: Array,
        probe: Probe | None = None,
        around: IndexPoints | None = None,
        may_tilt: bool = True,
    ) -> Sighting:
        """Look at a frame, or at some `slices` of a stack, in order.

        The user may have given the `probe`, or an outline that lies `around` the gland.

        Raises
        ------
        BlankImageError
            If there is no field of view.
        """
        middle = len(slices) // 2
        first_seen = slices[middle // 2 :: middle + 1][:_SLICES_FIRST_SEEN]
        corners, black = content_of(slices[middle])
        whole = Square.holding(corners, np.array(AXES["top"]), aspect)
        first, view = self._first_look(first_seen, whole, black, around)
        axis, probe_score = _axis_in(first, view, may_tilt)
        at_first_sight = first.mean(sights.PRESENT, first.in_view * view)

        square = Square.holding(_corners_of(first, view), probe.axis if probe else axis, aspect)
        look = self._look(slices, square, black, _MIRRORED)
        view = _view_in(look, around)
        in_view = look.in_view * view
        log_odds = look.mean(sights.PRESENT, in_view)
        gland = _gland_in(look, view, expit(log_odds))
        if gland.radius(aspect) < _SMALL_GLAND_PIXELS * square.pixel:
            close = self._look(slices, _square_round(gland, square), black, _MIRRORED)
            log_odds = (log_odds + close.mean(sights.PRESENT, close.in_view + 1e-9)) / 2
            gland = _gland_in(close, np.ones_like(view), expit(log_odds))
        elif len(slices) == 1:
            log_odds += _FIRST_SIGHT * (at_first_sight - log_odds)
            gland = replace(gland, presence=float(expit(log_odds[0])))

        shares = expit(log_odds) + 1e-9  # the slices that show a gland decide
        shares /= shares.sum()
        is_linear = probe.is_linear if probe else shares @ look.mean(sights.LINEAR, in_view) > 0
        sagittal = expit(shares @ look.mean(sights.SAGITTAL, in_view))
        is_sagittal = sagittal > (0.5 if is_linear else _SURELY_SAGITTAL)
        return Sighting(
            look=look,
            view=view,
            probe=probe or _probe_in(look, view, bool(is_linear)),
            probe_score=1.0 if probe else probe_score,
            plane=ScanPlane.SAGITTAL if is_sagittal else ScanPlane.TRANSVERSE,
            gland=gland,
        )

    def _first_look(
        self, slices: Sequence[Image], whole: Square, black: float, around: IndexPoints | None
    ) -> tuple[Look, Mask]:
        """Look each way round for the view, and again more closely if it is small or unclear."""
        look = self._look(slices, whole, black, _EACH_WAY_ROUND)
        view = _view_in(look, around)
        closer = Square.holding(_corners_of(look, view), whole.axis, whole.aspect)
        if closer.side < _SMALL_VIEW * whole.side:
            look = self._look(slices, closer.widened(_ROOM_ROUND_VIEW), black, _EACH_WAY_ROUND)
            view = _view_in(look, around)
        _, strength = _axis_in(look, view, may_tilt=False)
        if strength < _CLEAR_VOTE:
            square = Square.holding(_corners_of(look, view), whole.axis, whole.aspect)
            again = self._look(slices, square, black, _EACH_OTHER_WAY, _mask_of(look, view, square))
            its_view = _view_in(again, around)
            if _axis_in(again, its_view, may_tilt=False)[1] > strength:
                return again, its_view
        return look, view

    def _look(
        self,
        slices: Sequence[Image],
        square: Square,
        black: float,
        turns: Sequence[Turn],
        shown: Image | float = 1.0,
    ) -> Look:
        pictures = np.array(in_parallel(lambda pixels: square.picture(pixels, black), slices))
        pictures = np.maximum(pictures, 0) * shown

        seen = np.concatenate([turned_pictures(pictures, turn) for turn in turns])
        outputs = self.network.predict(sights.channels(seen))
        by_turn = outputs.reshape(len(turns), -1, *outputs.shape[1:])
        return Look(square, np.mean([*map(turned_back, by_turn, turns)], axis=0))


def _view_in(look: Look, around: IndexPoints | None) -> Mask:
    """Return the places of the field of view. Of several, it is the one that holds the gland."""
    in_view = look.in_view > 0.5
    merit = look.gland.max(axis=0) + 1e-3
    if around is not None:
        merit = Contour(look.places_of(around)).to_mask(in_view.shape)
        in_view |= merit
    if not in_view.any():
        raise BlankImageError("The image shows no ultrasound.")
    return largest_region(in_view, merit)


def _square_round(gland: Gland, square: Square) -> Square:
    """Move a square onto a gland, and shrink it for a closer look."""
    side = _CLOSE_RADII * gland.radius(square.aspect)
    return replace(square, centre=Contour(gland.outline).centroid, side=side)


def _mask_of(look: Look, view: Mask, square: Square) -> Image:
    """Return a picture of a `square` that is 1 in and near a look's view, and 0 elsewhere."""
    near_view = grown(view)
    return look.read(near_view, square.to_scan(np.zeros(2)), square.steps, (sights.SIDE,) * 2)


def _corners_of(look: Look, view: Mask) -> IndexPoints:
    """Return the corners (n, 2) of the blocks in a view, in the frame's indices."""
    return look.square.to_scan(_BLOCK_CORNERS[view].reshape(-1, 2))


def _axis_in(look: Look, view: Mask, may_tilt: bool) -> tuple[Array, float]:
    """Return the way (2,) that the probe faces, and how well the places agree on it."""
    axis = look.mean(sights.AXIS, look.in_view * view).mean(axis=0) @ look.square.basis
    degrees = tilt_of(axis)
    tilt = np.interp(abs(degrees), _ANSWERED_DEGREES, _TRUE_DEGREES, left=0) if may_tilt else 0
    facing = turned(AXES[side_facing(axis)], math.copysign(tilt, degrees))
    return facing, min(math.hypot(*axis), 1.0)


def _probe_in(look: Look, view: Mask, is_linear: bool) -> Probe:
    """Follow each beam back to the probe's face, and fit a circle or a line to where they end."""
    square = look.square
    outputs = look.outputs.mean(axis=0)[view].astype(float)
    beams = outputs[:, sights.BEAM] / (np.hypot(*outputs[:, sights.BEAM].T)[:, None] + 1e-9)
    ranges = sights.RANGE_UNIT * outputs[:, sights.RANGE] ** 2
    ends = sights.PLACES[view] - ranges[:, None] * beams
    weights = look.in_view[view] / (1 + (ranges / _NEAR_PROBE_PIXELS) ** 2) + 1e-9
    weights /= weights.sum()
    middle = weights @ ends
    if is_linear:
        lateral = sights.PLACES[view][:, 1]
        centre = np.array([middle[0], (lateral.min() + lateral.max()) / 2])
        radius = (np.ptp(lateral) + sights.BLOCK) / 2
    else:  # each end is the centre, plus the radius along its beam
        mean_beam = weights @ beams
        spread = beams - mean_beam
        radius = weights @ (spread * ends).sum(axis=1) / (weights @ (spread**2).sum(axis=1) + 1e-9)
        radius = min(max(radius, _SMALLEST_RADIUS_PIXELS), sights.SIDE)
        centre = middle - radius * mean_beam
    return Probe.facing(square.axis, square.to_scan(centre), radius * square.pixel, is_linear)


def _gland_in(look: Look, view: Mask, presences: Array) -> Gland:
    """Outline the gland in the slices where it is widest and surest."""
    maps = look.gland * grown(view)
    merits = maps.sum(axis=(1, 2)) * presences + 1e-12
    shares = (merits / merits.max()) ** 4
    shares /= shares.sum()
    padded = np.zeros(np.add(view.shape, 2))  # so that every contour is closed
    padded[1:-1, 1:-1] = np.einsum("n,nij->ij", shares, maps)
    level = padded.max() / 2
    contours = find_contours(padded, level)
    if not contours:
        raise BlankImageError("Nothing in the image looks like one.")
    widest = max(contours, key=lambda points: abs(Contour(points).signed_area))
    outline = look.square.to_scan(sights.PLACES[0, 0] + sights.BLOCK * (widest[:-1] - 1))
    number = merits @ np.arange(len(maps)) / merits.sum()
    return Gland(outline, float(shares @ presences), float(number))
