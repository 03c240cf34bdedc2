"""Teaching the finder a scanner on which it misses the gland."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from napari_trusseg.network.fitting import Errors, Schedule, fit
from napari_trusseg.network.pictures import relit
from napari_trusseg.network.unet import Network
from napari_trusseg.numerics.arrays import Array, Image, Mask
from napari_trusseg.numerics.sampling import blur, resample
from napari_trusseg.probe import sights
from napari_trusseg.probe.finder import Finder
from napari_trusseg.probe.looks import Square
from napari_trusseg.probe.strokes import without_strokes
from napari_trusseg.progress import Work
from napari_trusseg.shapes.alignment import plane_rotation

_SCHEDULE = Schedule(steps=120, rate=0.0006)
_WITH_GLAND = 4  # pictures in one draw. The last is turned, as the first look turns them.
_WITHOUT_GLAND = 3  # more, or the finder would learn that every picture shows one
_CLOUD_PIXELS = (0.5, 8)  # the range of the sigma of their texture
_SURE_ENOUGH = 0.95  # the presence that it is taught, where it is less sure
_DOUBTED = 0.3  # the most that it is taught for those with none
_KEPT_SIDE = 2 * sights.SIDE  # pixels of a kept picture, which has room to be shifted and turned
_KEPT_ROOM = 1.5  # its width, over that of the finder's square

# The standard deviation of each change.
_LOG_SIZE = 0.12
_TILT_DEGREES = 5.0
_SHIFT_PIXELS = 3.0

_WEIGHTS = np.full(sights.OUTPUTS, 0.1, np.float32)
_WEIGHTS[[sights.GLAND, sights.VIEW, sights.PRESENT]] = 3, 0.7, 0.2


@dataclass(frozen=True, eq=False)
class Outlined:
    """A `picture` of the finder's square and what lies round it, and the share of `gland` in it."""

    picture: Image
    gland: Image

    @classmethod
    def of(cls, pixels: Image, mask: Mask, square: Square) -> "Outlined":
        """Read a frame and its mask round the `square` that the finder chose in it."""
        steps = square.steps * _KEPT_ROOM * sights.SIDE / _KEPT_SIDE
        origin = square.centre - (_KEPT_SIDE - 1) / 2 * steps.sum(axis=0)
        shape = (_KEPT_SIDE, _KEPT_SIDE)
        picture = resample(without_strokes(pixels), origin, steps, shape, float(pixels.min()))
        return cls(picture, resample(mask, origin, steps, shape))


def teach(finder: Finder, frames: Sequence[Outlined]) -> Work[Finder]:
    """Train on where the gland is in some `frames`. The finder's other answers stay as they are."""
    network = yield from fit(finder.network, _Lessons(finder.network, frames), _SCHEDULE)
    return Finder(network)


@dataclass(frozen=True, eq=False)
class _Lessons:
    before: Network
    frames: Sequence[Outlined]

    def __call__(self, rng: np.random.Generator) -> tuple[Array, Errors]:
        turns = [0] * (_WITH_GLAND - 1) + [int(rng.integers(1, 4))]
        frames = (self.frames[int(rng.integers(len(self.frames)))] for _ in turns)
        shown = [_warped(frame, turn, rng) for frame, turn in zip(frames, turns, strict=True)]
        pictures, glands = map(np.array, zip(*shown, strict=True))
        clouds = [_clouded(picture, rng) for picture in pictures[-_WITHOUT_GLAND:]]
        pictures = np.vstack([pictures, clouds])
        inputs = sights.channels(relit(pictures, rng, strength=1, ways=len(pictures)))

        truths = self.before.predict(inputs)
        truths[..., sights.ODDS] = expit(truths[..., sights.ODDS])
        with_gland, without_gland = truths[:_WITH_GLAND], truths[_WITH_GLAND:]
        with_gland[..., sights.GLAND] = glands
        with_gland[..., sights.VIEW] = np.maximum(with_gland[..., sights.VIEW], glands)
        with_gland[..., sights.PRESENT] = np.maximum(with_gland[..., sights.PRESENT], _SURE_ENOUGH)
        without_gland[..., sights.PRESENT] = np.minimum(
            without_gland[..., sights.PRESENT], _DOUBTED
        )
        return inputs, sights.Lesson(truths, _WEIGHTS).errors


def _clouded(picture: Image, rng: np.random.Generator) -> Image:
    """Return clouds and dark hollows, in a picture's field of view or in a piece of it."""
    noise = rng.standard_normal((2, *picture.shape), np.float32)
    grain, clouds = (blur(each, rng.uniform(*_CLOUD_PIXELS)) for each in noise)
    texture = np.exp(0.3 * grain / grain.std() + rng.uniform(0.2, 1.2) * clouds / clouds.std())
    in_view = np.roll(picture > picture.max() / 20, rng.integers(-20, 21, 2), axis=(0, 1))
    return np.minimum(texture, 3) * in_view


def _warped(frame: Outlined, quarters: int, rng: np.random.Generator) -> tuple[Image, Image]:
    """Return a picture for the finder, and the share of gland at each of its places."""
    size = np.exp(rng.normal(0, _LOG_SIZE)) * _KEPT_SIDE / (_KEPT_ROOM * sights.SIDE)
    turn = plane_rotation(90 * quarters + rng.normal(0, _TILT_DEGREES))
    steps = size * turn * [1, rng.choice([-1, 1])]
    middle = (sights.SIDE - 1) / 2 + rng.normal(0, _SHIFT_PIXELS, 2)
    origin = (_KEPT_SIDE - 1) / 2 - middle @ steps
    picture = resample(frame.picture, origin, steps, (sights.SIDE, sights.SIDE))
    first_place = origin + sights.PLACES[0, 0] @ steps
    return picture, resample(
        frame.gland, first_place, sights.BLOCK * steps, sights.PLACES.shape[:2]
    )
