"""A small U-Net. Each level halves the resolution, so the coarsest filters see the whole image."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from napari_trusseg.network.operations import (
    Convolution,
    add_enlarged,
    filter_gradient,
    keep_active,
    mix,
    pool,
)
from napari_trusseg.network.tile import LANES, ROWS
from napari_trusseg.numerics.arrays import Array, read_only
from napari_trusseg.numerics.threads import equal_parts, in_parallel

Backward = Callable[[Array], Array]
"""Takes the gradient of a loss at the prediction to its gradient at the weights."""

_IMAGES_A_PART = 4  # at most, so that their feature maps fit one core's cache
_MEAN_OF_FOUR = 0.25  # turns the sum of a 2 x 2 block into its mean
_OUTPUT_GAIN = 0.1  # deviation of the first weights of the output layer


@dataclass(frozen=True)
class Layout:
    """The design of a network.

    Attributes
    ----------
    inputs : int
        Channels.
    widths : tuple of int
        The channels at each level, from fine to coarse.
    outputs : int
        Values for each pixel.
    dilations : tuple of int
        If there are any, the images are slices of one volume. After each level, on the way down
        and then up, a slice takes in how it differs from those that lie so far to either side.
        A lone slice differs from none, so it passes as if there were no dilations.
    """

    inputs: int
    widths: tuple[int, ...]
    outputs: int = 1
    dilations: tuple[int, ...] = ()

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Layout":
        """Undo `dataclasses.asdict`."""
        return cls(
            int(stored["inputs"]),
            tuple(map(int, stored["widths"])),
            int(stored["outputs"]),
            tuple(map(int, stored["dilations"])),
        )

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        """Those of each convolution's filters and bias, then the output's, then each mixing's."""
        shapes: list[tuple[int, ...]] = []
        for inputs, outputs in self._convolutions():
            shapes += [(3, 3, inputs, outputs), (outputs,)]
        shapes += [(self.widths[0], self.outputs), (self.outputs,)]
        if self.dilations:
            shapes += [(2, width, width) for width in (*self.widths, *self.widths[-2::-1])]
        return shapes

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
        has_channels = self.inputs > 0 and self.inputs % 2 == 0 and self.outputs > 0
        mixes_every_level = len(self.dilations) in (0, 2 * len(self.widths) - 1)
        return len(self.widths) > 0 and are_whole and has_channels and mixes_every_level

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
    """Maps images to some values a pixel. `weights` is flat float32, in the `layout`'s order.

    The weights must not change once it has run, because it keeps what it derives from them.
    """

    layout: Layout
    weights: Array

    @classmethod
    def random(cls, layout: Layout) -> "Network":
        """Return an untrained network, whose filters keep the size of their input (He et al.)."""
        rng = np.random.default_rng(0)
        weights = np.zeros(layout.ends[-1], np.float32)
        for part in layout.parts_of(weights):
            if part.ndim == 4:
                part[:] = rng.normal(0, np.sqrt(2 / np.prod(part.shape[:3])), part.shape)
            elif part.ndim == 2:
                part[:] = rng.normal(0, _OUTPUT_GAIN, part.shape)
        return cls(layout, weights)

    def mixing(self, dilations: tuple[int, ...]) -> "Network":
        """Return a network for slices that answers as this one does, until it is trained."""
        layout = replace(self.layout, dilations=dilations)
        return Network(layout, np.pad(self.weights, (0, layout.ends[-1] - len(self.weights))))

    def towards(self, other: "Network", share: float) -> "Network":
        """Move `share` of the way to `other`. That makes sense if this was trained on from it."""
        return Network(self.layout, self.weights + share * (other.weights - self.weights))

    def is_valid(self) -> bool:
        """Tell whether the weights are those of the layout. The kernels rely on it."""
        if not self.layout.suits_kernels():
            return False
        return self.weights.shape == (self.layout.ends[-1],) and self.weights.dtype == np.float32

    def predict(self, images: Array) -> Array:
        """Return (n, rows, columns, output) for `images` (n, rows, columns, channel)."""
        parts = equal_parts(len(images), _IMAGES_A_PART)
        if self.layout.dilations:
            return self._forward(images, [_Pass(self, part, remembers=False) for part in parts])

        def alone(part: slice) -> Array:
            return self._forward(images[part], [_Pass(self, slice(None), remembers=False)])

        return np.concatenate(in_parallel(alone, parts))

    def differentiate(self, images: Array) -> tuple[Array, Backward]:
        """Return the prediction, and the function that back-propagates from it."""
        tape = _Pass(self, slice(None), remembers=True)
        return self._forward(images, [tape]), tape.backward

    def _forward(self, images: Array, passes: list["_Pass"]) -> Array:
        """Run `passes` that share out the images. They meet after each stage, to mix slices."""
        count, rows, columns, channels = images.shape
        unit = self.layout.side_unit
        if channels != self.layout.inputs or rows % unit or columns % unit:
            raise ValueError(f"Images of shape {images.shape} would overrun the kernels' rows.")
        widths = self.layout.widths
        stages = [(_Pass.enter, 0)]
        stages += [(_Pass.descend, level) for level in range(1, len(widths))]
        stages += [(_Pass.ascend, level) for level in reversed(range(len(widths) - 1))]
        maps = images
        for stage, level in stages:
            shape = (count, rows // 2**level + 2, columns // 2**level + 2, widths[level])
            maps = _run_stage(stage, passes, maps, shape)
        return _run_stage(_Pass.leave, passes, maps, (count, rows, columns, self.layout.outputs))

    @cached_property
    def layers(self) -> "_Layers":
        """Views of the weights, by layer."""
        return _Layers(self.parts, self.layout)

    @cached_property
    def parts(self) -> list[Array]:
        """Views of the weights, in the layout's shapes."""
        return self.layout.parts_of(self.weights)


class _Pass:
    """One run of a `part` of the images through a network.

    Each stage takes the maps of all the images, and returns those of the part. A pass that
    `remembers` each layer's maps can run backwards.
    """

    def __init__(self, network: Network, part: slice, remembers: bool) -> None:
        self._layout = network.layout
        self._weights = network.layers
        self.part = part
        self._remembers = remembers
        self._maps: list[Array] = []
        self._skips: list[Array] = []
        self._convolved = 0
        self._mixed = 0

    def enter(self, maps: Array) -> Array:
        """Take the images to the finest level's features."""
        return self._convolve(_bordered(maps[self.part]), layers=2)

    def descend(self, maps: Array) -> Array:
        """Go to the next coarser level."""
        self._skips.append(self._mix(maps))
        return self._convolve(pool(self._skips[-1], _MEAN_OF_FOUR), layers=2)

    def ascend(self, maps: Array) -> Array:
        """Go back to the next finer level."""
        return add_enlarged(self._skips.pop(), self._convolve(self._mix(maps), layers=2), 1.0)

    def leave(self, maps: Array) -> Array:
        """Take the finest level's features to the prediction."""
        features = self._convolve(self._mix(maps), layers=1)
        self._remember(features)
        matrix, offset = self._weights.output
        outputs = (_by_pixel(features) @ matrix).reshape(*features.shape[:3], -1)
        return outputs[:, 1:-1, 1:-1] + offset

    def backward(self, errors: Array) -> Array:
        """Take the gradient of a loss at the prediction to its gradient at the weights."""
        gradient = np.zeros(self._layout.ends[-1], np.float32)
        gradients = _Layers(self._layout.parts_of(gradient), self._layout)
        features = self._maps.pop()
        of_outputs = _by_pixel(_bordered(errors))
        of_matrix, of_offset = gradients.output
        of_matrix[:] = _by_pixel(features).T @ of_outputs
        of_offset[:] = of_outputs.sum(axis=0)
        errors = np.dot(of_outputs, self._weights.output[0].T).reshape(features.shape)

        errors = self._convolve_back(errors, gradients, layers=1)
        of_skips = []
        for _ in self._layout.widths[1:]:
            of_skips.append(self._mix_back(errors, gradients))
            errors = self._convolve_back(pool(of_skips[-1], 1.0), gradients, layers=2)
        errors = self._convolve_back(self._mix_back(errors, gradients), gradients, layers=2)
        while of_skips:
            errors = add_enlarged(of_skips.pop(), errors, _MEAN_OF_FOUR)
            errors = self._convolve_back(self._mix_back(errors, gradients), gradients, layers=2)
        return gradient

    def _remember(self, *maps: Array) -> None:
        if self._remembers:
            self._maps += maps

    def _convolve(self, maps: Array, layers: int) -> Array:
        """Apply the next convolutions, each with its rectifier."""
        for _ in range(layers):
            outputs = self._weights.ready[self._convolved](maps, rectify=True)
            self._convolved += 1
            self._remember(maps, outputs)
            maps = outputs
        return maps

    def _convolve_back(self, errors: Array, gradients: "_Layers", layers: int) -> Array:
        """Take the `errors` of the latest outputs back to the inputs of so many convolutions."""
        for _ in range(layers):
            self._convolved -= 1
            of_filters, of_bias = gradients.convolutions[self._convolved]
            errors, of_bias[:] = keep_active(errors, self._maps.pop())
            of_filters[:] = filter_gradient(self._maps.pop(), errors)
            if self._convolved:  # the errors of the image itself are not needed
                filters, _ = self._weights.convolutions[self._convolved]
                transposed = Convolution(filters[::-1, ::-1].swapaxes(2, 3))
                errors = transposed(errors, rectify=False)
        return errors

    def _mix(self, maps: Array) -> Array:
        """Apply the next mixing, if the layout has any."""
        if not self._layout.dilations:
            return maps[self.part]
        sources, taps = self._mixing(len(maps))
        self._mixed += 1
        self._remember(maps)
        return mix(maps, sources[:, self.part].copy(), taps)

    def _mix_back(self, errors: Array, gradients: "_Layers") -> Array:
        """Take the `errors` of the latest mixing's outputs back to its inputs."""
        if not self._layout.dilations:
            return errors
        self._mixed -= 1
        maps = self._maps.pop()
        sources, taps = self._mixing(len(maps))
        of_taps = np.zeros_like(taps)
        of_maps = np.zeros_like(maps)
        for (tap, number), source in np.ndenumerate(sources):
            of_slice = _by_pixel(errors[number])
            of_taps[tap] += _by_pixel(maps[source]).T @ of_slice
            _by_pixel(of_maps[source])[:] += of_slice @ taps[tap].T
        gradients.mixings[self._mixed][:] = of_taps[1:] - of_taps[0]
        return of_maps

    def _mixing(self, count: int) -> tuple[Array, Array]:
        """Return the sources and the taps of a slice itself, and of its two neighbours."""
        dilation = self._layout.dilations[self._mixed]
        return _neighbours(count, dilation), self._weights.taps[self._mixed]


def _run_stage(
    stage: Callable[[_Pass, Array], Array], passes: list[_Pass], maps: Array, shape: tuple[int, ...]
) -> Array:
    """Take all the images through a stage whose maps have this `shape`."""
    if len(passes) == 1:
        return stage(passes[0], maps)
    result = np.empty(shape, np.float32)

    def run(one: _Pass) -> None:
        result[one.part] = stage(one, maps)

    in_parallel(run, passes)
    return result


@cache
def _neighbours(count: int, dilation: int) -> Array:
    """Return (3, count) each slice's number, and those of the slices before and after it."""
    return read_only(np.add.outer([0, -dilation, dilation], np.arange(count)).clip(0, count - 1))


class _Layers:
    """The `parts` of flat weights, or of their gradient, by layer."""

    def __init__(self, parts: list[Array], layout: Layout) -> None:
        first_mixing = len(parts) - len(layout.dilations)
        pairs = list(zip(parts[:first_mixing:2], parts[1:first_mixing:2], strict=True))
        *self.convolutions, self.output = pairs
        self.mixings = parts[first_mixing:]

    @cached_property
    def ready(self) -> list[Convolution]:
        return [Convolution(filters, bias) for filters, bias in self.convolutions]

    @cached_property
    def taps(self) -> list[Array]:
        """Each mixing's taps of a slice itself, and of its two neighbours."""
        return [
            np.array([np.eye(len(before), dtype=np.float32) - before - after, before, after])
            for before, after in self.mixings
        ]


def _by_pixel(maps: Array) -> Array:
    return maps.reshape(-1, maps.shape[-1])


def _bordered(maps: Array) -> Array:
    count, rows, columns, channels = maps.shape
    bordered = np.zeros((count, rows + 2, columns + 2, channels), np.float32)
    bordered[:, 1:-1, 1:-1] = maps
    return bordered
