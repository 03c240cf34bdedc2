"""The network: filters at 2, 4, 8 and 16 mm, down and up again, so that it sees the whole image."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from napari_trusseg.network.operations import (
    add_enlarged,
    convolve,
    filter_gradient,
    keep_active,
    pool,
)
from napari_trusseg.network.tile import ROWS
from napari_trusseg.numerics.arrays import Array

INPUTS = 8
WIDTHS = (16, 32, 48, 64)
"""The channels at each level, from fine to coarse."""


def _layout() -> Iterator[tuple[int, int]]:
    """Yield the inputs and outputs of each convolution, in the order in which they run."""
    for before, width in pairwise((INPUTS, *WIDTHS)):
        yield from ((before, width), (width, width))
    for width, finer in pairwise(WIDTHS[::-1]):
        yield from ((width, width), (width, finer))
    yield WIDTHS[0], WIDTHS[0]


_SHAPES = [*(s for i, o in _layout() for s in ((3, 3, i, o), (o,))), (WIDTHS[0],), (1,)]
_ENDS = np.cumsum([np.prod(shape) for shape in _SHAPES])

Backward = Callable[[Array], Array]


def parts_of(weights: Array) -> list[Array]:
    """View flat `weights` as each convolution's filters and bias, and then the output's."""
    return [part.reshape(s) for part, s in zip(np.split(weights, _ENDS[:-1]), _SHAPES, strict=True)]


@dataclass(frozen=True, eq=False)
class Network:
    """Maps images of `INPUTS` channels to one value a pixel. `weights` is flat float32."""

    weights: Array

    @classmethod
    def random(cls) -> "Network":
        """Return an untrained network, whose filters keep the size of their input."""
        weights, rng = np.zeros(_ENDS[-1], np.float32), np.random.default_rng(0)
        for part in parts_of(weights)[::2]:
            gain = np.sqrt(2 / np.prod(part.shape[:3])) if part.ndim > 1 else 0.1
            part[:] = rng.normal(0, gain, part.shape)
        return cls(weights)

    def towards(self, other: "Network", share: float) -> "Network":
        """Move `share` of the way to `other`. That makes sense if this was trained on from it."""
        return Network(self.weights + share * (other.weights - self.weights))

    def is_valid(self) -> bool:
        """Tell whether the weights are those of this architecture. The kernels rely on it."""
        return self.weights.shape == (_ENDS[-1],) and self.weights.dtype == np.float32

    def predict(self, images: Array) -> Array:
        """Return (n, rows, columns) for `images` (n, rows, columns, INPUTS), a multiple of 48."""
        return self.differentiate(images)[0]

    def differentiate(self, images: Array) -> tuple[Array, Backward]:
        """Return the prediction, and a function from a loss's gradient there to the weights'."""
        unit = ROWS * 2 ** (len(WIDTHS) - 1)  # the coarsest level must still hold whole tiles
        if images.shape[3:] != (INPUTS,) or images.shape[1] % unit or images.shape[2] % unit:
            raise ValueError(f"Images of shape {images.shape} would overrun the kernels' rows.")
        *parts, mix, offset = parts_of(self.weights)
        layers = list(zip(parts[::2], parts[1::2], strict=True))
        tape: list[tuple[Array, Array]] = []

        def forward(maps: Array, count: int) -> Array:
            for _ in range(count):
                tape.append((maps, maps := convolve(maps, *layers[len(tape)], True)))
            return maps

        skips = [forward(_bordered(images), 2)]
        for _ in WIDTHS[1:]:
            skips.append(forward(pool(skips[-1], 0.25), 2))
        maps = skips.pop()
        for skip in skips[::-1]:
            maps = add_enlarged(skip, forward(maps, 2), 1.0)
        features = forward(maps, 1)[:, 1:-1, 1:-1]

        def gradient(errors: Array) -> Array:
            found = [errors.sum(), np.einsum("nij,nijc->c", errors, features)]

            def back(errors: Array, count: int) -> Array:
                for _ in range(count):
                    inputs, outputs = tape.pop()
                    errors, of_bias = keep_active(errors, outputs)
                    found.extend((of_bias, filter_gradient(inputs, errors)))
                    if tape:
                        turned = layers[len(tape)][0][::-1, ::-1].swapaxes(2, 3).copy()
                        errors = convolve(errors, turned, np.zeros_like(turned[0, 0, 0]), False)
                return errors

            of_skips = [back(_bordered(errors[..., None] * mix), 1)]
            for _ in skips:
                of_skips.append(back(pool(of_skips[-1], 1.0), 2))
            errors = back(of_skips.pop(), 2)
            for of_skip in of_skips[::-1]:
                errors = back(add_enlarged(of_skip, errors, 0.25), 2)
            return np.concatenate([part.ravel() for part in found[::-1]])

        return np.einsum("nijc,c->nij", features, mix) + offset, gradient


def _bordered(maps: Array) -> Array:
    count, rows, columns, channels = maps.shape
    bordered = np.zeros((count, rows + 2, columns + 2, channels), np.float32)
    bordered[:, 1:-1, 1:-1] = maps
    return bordered
