"""Simulated pictures for the built-in networks, with all that is true of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from napari_trusseg.methods.learned.pictures import WINDOW
from napari_trusseg.network.pictures import WHITE
from napari_trusseg.numerics.arrays import Array, Image, MmPoints
from napari_trusseg.numerics.sampling import grid_points, resample
from napari_trusseg.phantom.elsewhere import (
    Air,
    Body,
    Heart,
    draw_no_scan,
    draw_other_view,
    draw_sector,
)
from napari_trusseg.phantom.fans import Cut, Fan, Strip
from napari_trusseg.phantom.imaging import Anatomy, Scanner
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.screen import Export
from napari_trusseg.phantom.solids import inside
from napari_trusseg.phantom.study import Study
from napari_trusseg.probe.geometry import ScanPlane

OVERVIEW_SIDE = 128
"""The pixels each way of a whole view. The truth about its gland has half as many."""

SLICES = 33
"""Those of a volume. They reach well past both ends of its gland."""

_CROP = WINDOW.with_margin
_CROP_SHAPE = (_CROP.side, _CROP.side)
_GLAND_MM = WINDOW.gland_mm or 0.0

FRAME = np.dtype(
    [
        ("overview", np.uint8, (OVERVIEW_SIDE,) * 2),
        ("gland", np.uint8, (OVERVIEW_SIDE // 2,) * 2),
        ("corner", float, 2),  # of the overview's first pixel, in mm
        ("pixel_mm", float),
        ("screen", float, (2, 2)),  # the least and the greatest point that the screen shows
        ("fan", float, 3),
        ("is_linear", bool),
        ("is_sagittal", bool),
        ("presence", float),  # 1 with a gland, 0 with none, and 0.5 near its apex or base
        ("centre", float, 2),  # of the gland
        ("radius", float),
        ("crop", np.uint8, (1, *_CROP_SHAPE)),
        ("truth", np.uint8, (1, *_CROP.answers.shape[:2])),
    ]
)
VOLUME = np.dtype(
    [
        ("crop", np.uint8, (SLICES, *_CROP_SHAPE)),
        ("truth", np.uint8, (SLICES, *_CROP.answers.shape[:2])),
    ]
)

_DIFFICULTIES = (0, 3)  # drawn from this range and cut at 1, so most have the whole range
_PIXELS_A_RADIUS = 50  # of the gland, on the simulated screen
_MICRO_PIXEL_MM = 0.22
_MOST_PIXELS = 300  # along its longer side
_DECOYS: dict[str, Callable[[Sampler, Fan], Anatomy]] = {"body": Body, "heart": Heart, "air": Air}
_SECTOR_SHARE = 0.7  # of the hearts
_FRAME_REACH = 0.78  # of a slice from the middle, in half lengths, that a user might take alone
_PAST_MM = (6, 25)  # how far beyond the gland a frame lies that shows none
_SMALLEST_RADIUS_MM = 6  # of a cut through the gland that counts as showing it
_CUT_SHARE = 0.6  # of the screens, which cut the fan
_HIDDEN_PROBE_SHARE = 0.25  # of those
_CUT_GLAND_SHARE = 0.3  # of the linear views, which end about where the gland does
_RINGED_SHARE = 0.2  # of the curved probes, inside which the scanner draws rings


@dataclass(frozen=True)
class Course:
    """The `shares` of each subject among some frames, and the range of their `difficulties`.

    Those are cut at 1, so a wider range has more frames with the whole of it. With `plain_decoys`,
    a scan of something else fills its screen and is not exported.
    """

    shares: dict[str, float]
    difficulties: tuple[float, float]
    plain_decoys: bool


FINDING = Course(
    {"transverse": 0.47, "sagittal": 0.3, "end": 0.03, "past": 0.1, "body": 0.085, "air": 0.015},
    _DIFFICULTIES,
    plain_decoys=True,
)
"""Mostly glands, to learn where one is."""

DOUBTING = Course(
    {"transverse": 0.26, "near end": 0.1, "sagittal": 0.08, "past": 0.22}
    | {"body": 0.17, "heart": 0.1, "air": 0.03, "no scan": 0.04},
    (0, 1.6),
    plain_decoys=False,
)
"""More with no gland than with one, to learn whether there is one."""


def frame_sample(seed: int, course: Course = FINDING) -> Array:
    """Return one record of type `FRAME`. It has a crop only if its presence is 1."""
    rng = np.random.default_rng(seed)
    sampler = Sampler(rng, min(rng.uniform(*course.difficulties), 1))
    subject = rng.choice(list(course.shares), p=list(course.shares.values()))
    record = np.zeros((), FRAME)
    if subject in (*_DECOYS, "no scan"):
        _describe(record, *_decoy(sampler, subject, course.plain_decoys))
        return record

    plane = ScanPlane.SAGITTAL if subject == "sagittal" else ScanPlane.TRANSVERSE
    study = Study.draw(sampler, plane=plane)
    cuts = study.cuts(np.array([_draw_position(rng, study, subject)]))
    gland = _Section.of(study, cuts)
    pixel_mm = _MICRO_PIXEL_MM if study.sampler.is_micro else gland.radius / _PIXELS_A_RADIUS
    screen = _Screen.of(_draw_bounds(rng, study.fan, gland), pixel_mm)
    (pixels,), _ = study.slices(screen.points, cuts)
    pixels = _with_rings(rng, pixels, study.fan, screen)
    _describe(record, study.fan, screen, pixels)
    record["is_sagittal"] = plane is ScanPlane.SAGITTAL

    step = 2 * record["pixel_mm"]
    places = record["corner"] + step * (grid_points(record["gland"].shape) + 0.25)
    (shares,) = inside(study.distances(places, cuts), step / 4) * screen.holds(places)
    record["gland"] = np.rint(WHITE * shares)
    radius = step * np.sqrt(shares.sum() / np.pi)
    if subject not in ("end", "past") and radius > _SMALLEST_RADIUS_MM:
        record["presence"] = 1
        centre = np.average(places, axis=(0, 1), weights=shares[..., None].repeat(2, axis=-1))
        record["centre"], record["radius"] = centre, radius
        record["crop"], record["truth"] = _crops(study, cuts, screen, pixels[None], centre, radius)
    elif subject != "past" or shares.max() > 0.1:
        record["presence"] = 0.5
    return record


def volume_sample(seed: int) -> Array:
    """Return one record of type `VOLUME`."""
    rng = np.random.default_rng(seed)
    study = Study.draw(Sampler(rng, min(rng.uniform(*_DIFFICULTIES), 1)))
    gland = _Section.of(study, study.cuts(study.anatomy.gland.radii[0] * np.array([-0.2, 0.2])))
    step = WINDOW.slice_mm * gland.radius / _GLAND_MM * np.exp(rng.normal(0, 0.12))
    cuts = study.cuts(step * (np.arange(SLICES) - SLICES / 2 + rng.uniform(0, 1)))

    reach = gland.radius / _GLAND_MM * _CROP.side * _CROP.pixel_mm / 2
    low, high = _draw_bounds(rng, study.fan, gland)
    bounds = np.array(
        [np.maximum(low, gland.centre - reach), np.minimum(high, gland.centre + reach)]
    )
    screen = _Screen.of(bounds, gland.radius / _PIXELS_A_RADIUS)
    slices, _ = study.slices(screen.points, cuts)
    record = np.zeros((), VOLUME)
    record["crop"], record["truth"] = _crops(
        study, cuts, screen, slices, gland.centre, gland.radius
    )
    return record


@dataclass(frozen=True, eq=False)
class _Screen:
    """The `points` (rows, columns, 2) of a screen's pixels, which lie `pixel_mm` apart."""

    points: MmPoints
    pixel_mm: float

    @classmethod
    def of(cls, bounds: MmPoints, pixel_mm: float) -> "_Screen":
        extent = bounds[1] - bounds[0]
        pixel_mm = max(pixel_mm, extent.max() / _MOST_PIXELS)
        shape = tuple(np.ceil(extent / pixel_mm).astype(int))
        return cls((bounds[0] + pixel_mm * grid_points(shape)).astype(np.float32), pixel_mm)

    @property
    def bounds(self) -> MmPoints:
        return self.points[[0, -1], [0, -1]]

    def holds(self, points: MmPoints) -> Array:
        return ((points >= self.bounds[0]) & (points <= self.bounds[1])).all(axis=-1)

    def read(self, pixels: Image, corner: MmPoints, step: float, shape: tuple[int, int]) -> Image:
        """Resample the screen's `pixels` to a square grid."""
        origin = (corner - self.points[0, 0]) / self.pixel_mm
        return np.rint(resample(pixels, origin, np.eye(2) * step / self.pixel_mm, shape))


@dataclass(frozen=True, eq=False)
class _Section:
    """The `bounds` (2, 2) of the gland in a view, its `centre`, and the `radius` of its area."""

    bounds: MmPoints
    centre: MmPoints
    radius: float

    @classmethod
    def of(cls, study: Study, cuts: list[Cut]) -> "_Section":
        """Measure the widest of `cuts`, or the gland's middle if none of them meets it."""
        step = study.anatomy.gland.radii.max() / 10
        middle = cuts[0].axes @ (study.anatomy.centre - cuts[0].origin)
        points = middle + step * (grid_points((31, 31)) - 15)
        mask = max(study.masks(points, cuts), key=np.count_nonzero)
        if np.count_nonzero(mask) * step**2 < np.pi * _SMALLEST_RADIUS_MM**2:
            mask = np.linalg.norm(points - middle, axis=-1) < study.anatomy.gland.radii[1:].mean()
        inner = points[mask]
        bounds = np.array([inner.min(axis=0), inner.max(axis=0)])
        return cls(bounds, inner.mean(axis=0), step * np.sqrt(len(inner) / np.pi))


def _decoy(sampler: Sampler, subject: str, is_plain: bool) -> tuple[Fan, _Screen, Image]:
    """Draw a picture of something else."""
    rng = sampler.rng
    has_other_probe = subject in ("body", "heart") or rng.random() < 0.5
    fan = draw_other_view(rng) if has_other_probe else Study.draw(sampler).fan
    if subject == "heart" and rng.random() < _SECTOR_SHARE:
        fan = draw_sector(rng)
    bounds = fan.bounds
    if not is_plain and rng.random() < _CUT_SHARE:
        bounds += np.ptp(bounds, axis=0) * [[1], [-1]] * rng.uniform(-0.2, 0.25, (2, 2)).clip(0)
    screen = _Screen.of(bounds, pixel_mm=0.4)
    if subject == "no scan":
        shown = fan.holds(*fan.polar(screen.points)) | (rng.random() < 0.6)
        return fan, screen, shown * draw_no_scan(rng, shown.shape)
    anatomy = _DECOYS[subject](sampler, fan)
    pixels = Scanner(sampler, fan, screen.points).image(anatomy, Cut.transverse(0))
    return fan, screen, pixels if is_plain else Export(sampler, screen.pixel_mm)(pixels)


def _draw_position(rng: np.random.Generator, study: Study, subject: str) -> float:
    """Draw where along the probe a transverse frame lies, in mm."""
    half_length = study.anatomy.gland.radii[0]
    if subject == "past":
        return rng.choice([-1, 1]) * (1.05 * half_length + rng.uniform(*_PAST_MM))
    if subject == "near end":
        return rng.choice([-1, 1]) * half_length * rng.uniform(0.55, 0.88)
    if subject == "end":
        return rng.choice([-1, 1]) * half_length * rng.uniform(_FRAME_REACH, 1.1)
    return half_length * _FRAME_REACH * (rng.beta(1.5, 1.5) * 2 - 1)


def _draw_bounds(rng: np.random.Generator, fan: Fan, gland: _Section) -> MmPoints:
    """Draw the part of a fan that the screen shows. It seldom cuts the gland, and never by much."""
    low, high = fan.bounds
    if isinstance(fan, Strip):
        if rng.random() < _CUT_GLAND_SHARE:
            low[1] = max(low[1], gland.bounds[0, 1] - gland.radius * rng.uniform(-0.3, 0.3))
            high[1] = min(high[1], gland.bounds[1, 1] + gland.radius * rng.uniform(-0.3, 0.3))
    elif rng.random() < _CUT_SHARE:
        side = np.abs(gland.bounds[:, 1]).max() + rng.uniform(0, 1) ** 1.5 * 60
        near = -rng.uniform(2, 20)
        if rng.random() < _HIDDEN_PROBE_SHARE:
            near = min(rng.uniform(-3, 8), gland.bounds[0, 0])
        far = max(fan.depth * rng.uniform(0.7, 1), gland.bounds[1, 0] + rng.uniform(-2, 4))
        low, high = np.maximum(low, [near, -side]), np.minimum(high, [far, side])
    return np.array([low, high])


def _with_rings(rng: np.random.Generator, pixels: Image, fan: Fan, screen: _Screen) -> Image:
    """Draw rings inside the probe, as some scanners do."""
    if isinstance(fan, Strip) or rng.random() > _RINGED_SHARE:
        return pixels
    _, ranges = fan.polar(screen.points)
    radii = -fan.probe_radius * rng.uniform(0, 0.8, rng.integers(1, 4))
    on_ring = np.abs(ranges[..., None] - radii).min(axis=-1) < screen.pixel_mm * rng.uniform(0.4, 1)
    return np.where(on_ring, np.uint8(rng.integers(60, WHITE)), pixels)


def _describe(record: Array, fan: Fan, screen: _Screen, pixels: Image) -> None:
    """Fill in the overview of a screen, and its geometry."""
    pixel_mm = np.ptp(screen.bounds, axis=0).max() / (OVERVIEW_SIDE - 2)
    corner = screen.bounds.mean(axis=0) - pixel_mm * (OVERVIEW_SIDE - 1) / 2
    record["overview"] = screen.read(pixels, corner, pixel_mm, (OVERVIEW_SIDE, OVERVIEW_SIDE))
    record["corner"], record["pixel_mm"], record["screen"] = corner, pixel_mm, screen.bounds
    record["fan"] = fan.probe_radius, fan.depth, fan.opening
    record["is_linear"] = isinstance(fan, Strip)


def _crops(
    study: Study, cuts: list[Cut], screen: _Screen, slices: Image, centre: MmPoints, radius: float
) -> tuple[Image, Image]:
    """Return the refiner's pictures of a gland with this `centre` and `radius`, and their truth."""
    zoom = radius / _GLAND_MM
    corner = centre + zoom * (_CROP.grid[0, 0] - _CROP.middle)
    crops = [screen.read(pixels, corner, zoom * _CROP.pixel_mm, _CROP_SHAPE) for pixels in slices]
    answers = centre + zoom * (_CROP.answers - _CROP.middle)
    shares = inside(study.distances(answers, cuts), zoom * _CROP.answer_mm / 6)
    return np.array(crops), _CROP.as_truth(shares)
