"""Endless variations of a few outlined pictures, as other patients and scanners might give."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from napari_trusseg.methods.learned.pictures import Window
from napari_trusseg.network.fitting import Errors
from napari_trusseg.network.pictures import WHITE, relit, smooth_fields
from napari_trusseg.numerics.arrays import Array, Image, IndexPoints
from napari_trusseg.numerics.sampling import sample
from napari_trusseg.shapes.alignment import plane_rotation

Screening = Callable[[Image, np.random.Generator, int], Image]
"""Draws over pictures (n, side, side) as a scanner might, in 1 way or in one for each."""

_AT_ONCE = 4  # lone pictures in one draw
_THINNED_SHARE = 0.25  # of the runs, which get the sparse slices of a stepper

# The standard deviation of each change of shape, at a strength of 1.
_LOG_SIZE = 0.09
_LOG_PROPORTION = 0.05
_TILT_DEGREES = 6.0
_SHIFT_MM = 1.7
_BEND_MM = 2.0


@dataclass(frozen=True, eq=False)
class Augmenter:
    """Draws training examples: a few lone pictures, or a run of one volume's slices.

    Attributes
    ----------
    window : Window
    pictures, truths : sequences of (slice, rows, columns) arrays
        Those of each case, in the window with its margin. The truths are at its answers.
    strength : float
        A factor on every change.
    run : int
        The most slices in a run. With 0, each picture is drawn alone.
    screening : callable or None
    warping : float
        A further factor on the changes of shape.
    """

    window: Window
    pictures: Sequence[Image] | Image
    truths: Sequence[Image] | Image
    strength: float
    run: int = 0
    screening: Screening | None = None
    warping: float = 1.0

    def __call__(self, rng: np.random.Generator) -> tuple[Array, Errors]:
        """Return the input for some pictures, mirrored, warped and relit, and their loss."""
        pictures, truths = self._draw_run(rng) if self.run else self._draw_lone(rng)
        ways = 1 if self.run else len(pictures)
        warps = self._warps(rng, ways)
        at_answers = (warps[:, ::2, ::2] + warps[:, 1::2, 1::2] - 1) / 4
        images = np.array([sample(each, warps[n % ways]) for n, each in enumerate(pictures)])
        answers = np.array([sample(each, at_answers[n % ways]) for n, each in enumerate(truths)])

        images = relit(images, rng, self.strength, ways)
        if self.screening:
            images = self.screening(images, rng, ways)
        truth = answers[..., None] / WHITE
        return self.window.channels(images), lambda log_odds: (expit(log_odds) - truth) / truth.size

    def _draw_lone(self, rng: np.random.Generator) -> tuple[Image, Image]:
        cases = rng.integers(len(self.pictures), size=_AT_ONCE)
        chosen = [(case, rng.integers(len(self.pictures[case]))) for case in cases]
        pictures = np.array([self.pictures[case][number] for case, number in chosen])
        return pictures, np.array([self.truths[case][number] for case, number in chosen])

    def _draw_run(self, rng: np.random.Generator) -> tuple[Image, Image]:
        """Cut a run at random, so that where a stack ends says nothing of where the gland does."""
        case = int(rng.integers(len(self.pictures)))
        count = len(self.pictures[case])
        length = min(self.run, count)
        start = np.clip(rng.integers(-length // 6, count - length * 5 // 6 + 1), 0, count - length)
        numbers = np.arange(start, start + length)[:: rng.choice([-1, 1])]
        pictures = self.pictures[case][numbers].astype(np.float32)
        if rng.random() < _THINNED_SHARE:
            pictures = _thinned(pictures, int(rng.integers(2, 4)))
        return pictures, self.truths[case][numbers]

    def _warps(self, rng: np.random.Generator, count: int) -> IndexPoints:
        """Return where to read each pixel (count, side, side, 2) in a picture with its margin."""
        strength = self.strength * self.warping

        def normal(deviation: float, *shape: int) -> Array:
            return rng.normal(0, strength * deviation, (count, *shape))

        window = self.window
        pivot = window.middle if window.gland_mm else np.zeros(2)
        scales = np.exp(normal(_LOG_SIZE, 1, 1) + normal(_LOG_PROPORTION, 1, 2))
        scales[..., 1] *= rng.choice([-1, 1], (count, 1))
        linear = plane_rotation(normal(_TILT_DEGREES)) * scales
        places = ((window.grid - pivot).reshape(-1, 2) @ linear).reshape(count, *window.grid.shape)
        for axis in range(2):
            shift = normal(_SHIFT_MM, 1, 1) + pivot[axis] - window.with_margin.corner_mm[axis]
            bend = strength * _BEND_MM * smooth_fields(rng, count, window.side)
            places[..., axis] += bend + shift
        places /= window.pixel_mm
        return places


def _thinned(pictures: Image, stride: int) -> Image:
    """Keep one picture in every `stride`, and interpolate the others."""
    numbers = np.arange(len(pictures))
    before = numbers - numbers % stride
    after = np.minimum(before + stride, before[-1])
    shares = (numbers % stride / stride).astype(np.float32)[:, None, None]
    return (1 - shares) * pictures[before] + shares * pictures[after]
