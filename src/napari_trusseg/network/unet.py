"""A small U-Net. Each level halves the resolution, so the coarsest filters see the whole image."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from napari_trusseg.network.operations import (
    add_enlarged,
    convolve,
    filter_gradient,
    keep_active,
    pool,
)
from napari_trusseg.network.tile import LANES, ROWS
from napari_trusseg.numerics.arrays import Array

Backward = Callable[[Array], Array]
"""Takes the gradient of a loss at the prediction to its gradient at the weights."""

_MEAN_OF_FOUR = 0.25  # turns the sum of a 2 x 2 block into its mean
_OUTPUT_GAIN = 0.1  # deviation of the first weights of the output layer


@dataclass(frozen=True)
class Layout:
    """The channels of a network's `inputs`, and its `widths` at each level from fine to coarse."""

    inputs: int
    widths: tuple[int, ...]

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        """Those of each convolution's filters and bias in the order of use, then the output's."""
        shapes: list[tuple[int, ...]] = []
        for inputs, outputs in self._convolutions():
            shapes += [(3, 3, inputs, outputs), (outputs,)]
        return [*shapes, (self.widths[0],), (1,)]

    @cached_property
    def ends(self) -> Array:
        """Where each of those ends in the flat weights."""
        return np.cumsum([np.prod(shape) for shape in self.shapes])

    @property
    def side_unit(self) -> int:
        """What an image's sides are multiples of, so that the coarsest level holds whole tiles."""
        return ROWS * 2 ** (len(self.widths) - 1)

    def suits_kernels(self) -> bool:
        """Tell whether the kernels, which check no bounds, can run this layout."""
        are_whole = all(width > 0 and width % LANES == 0 for width in self.widths)
        return self.inputs > 0 and len(self.widths) > 0 and are_whole

    def parts_of(self, weights: Array) -> list[Array]:
        """View flat `weights` in the `shapes`."""
        parts = np.split(weights, self.ends[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def _convolutions(self) -> Iterator[tuple[int, int]]:
        """Yield the inputs and outputs of each convolution, on the way down and then up."""
        for before, width in pairwise((self.inputs, *self.widths)):
            yield before, width
            yield width, width
        for width, finer in pairwise(self.widths[::-1]):
            yield width, width
            yield width, finer
        yield self.widths[0], self.widths[0]


@dataclass(frozen=True, eq=False)
class Network:
    """Maps images to one value a pixel. `weights` is flat float32, in the order of the `layout`."""

    layout: Layout
    weights: Array

    @classmethod
    def random(cls, layout: Layout) -> "Network":
        """Return an untrained network, whose filters keep the size of their input (He et al.)."""
        rng = np.random.default_rng(0)
        weights = np.zeros(layout.ends[-1], np.float32)
        for part in layout.parts_of(weights)[::2]:
            gain = np.sqrt(2 / np.prod(part.shape[:3])) if part.ndim > 1 else _OUTPUT_GAIN
            part[:] = rng.normal(0, gain, part.shape)
        return cls(layout, weights)

    def towards(self, other: "Network", share: float) -> "Network":
        """Move `share` of the way to `other`. That makes sense if this was trained on from it."""
        return Network(self.layout, self.weights + share * (other.weights - self.weights))

    def is_valid(self) -> bool:
        """Tell whether the weights are those of the layout. The kernels rely on it."""
        if not self.layout.suits_kernels():
            return False
        return self.weights.shape == (self.layout.ends[-1],) and self.weights.dtype == np.float32

    def predict(self, images: Array) -> Array:
        """Return (n, rows, columns) for `images` (n, rows, columns, channel)."""
        prediction, _ = self.differentiate(images)
        return prediction

    def differentiate(self, images: Array) -> tuple[Array, Backward]:
        """Return the prediction, and the function that back-propagates from it."""
        _, rows, columns, channels = images.shape
        unit = self.layout.side_unit
        if channels != self.layout.inputs or rows % unit or columns % unit:
            raise ValueError(f"Images of shape {images.shape} would overrun the kernels' rows.")
        *convolutions, mix, offset = self.layout.parts_of(self.weights)
        tape = _Tape(list(zip(convolutions[::2], convolutions[1::2], strict=True)))
        coarser_levels = len(self.layout.widths) - 1

        skips = [tape.forward(_bordered(images), layers=2)]
        for _ in range(coarser_levels):
            skips.append(tape.forward(pool(skips[-1], _MEAN_OF_FOUR), layers=2))
        maps = skips.pop()
        for skip in reversed(skips):
            maps = add_enlarged(skip, tape.forward(maps, layers=2), 1.0)
        features = tape.forward(maps, layers=1)[:, 1:-1, 1:-1]

        def gradient(errors: Array) -> Array:
            of_output = [np.einsum("nij,nijc->c", errors, features), errors.sum()]
            of_skips = [tape.backward(_bordered(errors[..., None] * mix), layers=1)]
            for _ in range(coarser_levels):
                of_skips.append(tape.backward(pool(of_skips[-1], 1.0), layers=2))
            errors = tape.backward(of_skips.pop(), layers=2)
            for of_skip in reversed(of_skips):
                errors = tape.backward(add_enlarged(of_skip, errors, _MEAN_OF_FOUR), layers=2)
            return np.concatenate([part.ravel() for part in (*tape.gradients[::-1], *of_output)])

        return np.einsum("nijc,c->nij", features, mix) + offset, gradient


class _Tape:
    """Runs convolutions in order and remembers their maps, so that it can run them backwards."""

    def __init__(self, convolutions: list[tuple[Array, Array]]) -> None:
        self._convolutions = convolutions
        self._maps: list[tuple[Array, Array]] = []
        self.gradients: list[Array] = []
        """Of each bias and each bank of filters, from the last to the first."""

    def forward(self, maps: Array, layers: int) -> Array:
        """Apply the next convolutions, each with its rectifier."""
        for _ in range(layers):
            filters, bias = self._convolutions[len(self._maps)]
            outputs = convolve(maps, filters, bias, rectify=True)
            self._maps.append((maps, outputs))
            maps = outputs
        return maps

    def backward(self, errors: Array, layers: int) -> Array:
        """Take the `errors` of the latest outputs back to the inputs of so many convolutions."""
        for _ in range(layers):
            inputs, outputs = self._maps.pop()
            errors, of_bias = keep_active(errors, outputs)
            self.gradients += [of_bias, filter_gradient(inputs, errors)]
            if self._maps:  # the errors of the image itself are not needed
                filters, _ = self._convolutions[len(self._maps)]
                transposed = filters[::-1, ::-1].swapaxes(2, 3).copy()
                no_bias = np.zeros_like(transposed[0, 0, 0])
                errors = convolve(errors, transposed, no_bias, rectify=False)
        return errors


def _bordered(maps: Array) -> Array:
    count, rows, columns, channels = maps.shape
    bordered = np.zeros((count, rows + 2, columns + 2, channels), np.float32)
    bordered[:, 1:-1, 1:-1] = maps
    return bordered
