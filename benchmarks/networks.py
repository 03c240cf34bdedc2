"""Time the built-in networks against the same weights in onnxruntime, on the same inputs.

Usage: python benchmarks/networks.py     (needs onnx and onnxruntime)
"""

from collections.abc import Iterator
from functools import partial
from itertools import count, product
from unittest.mock import patch

import numba
import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from real_sets import row
from speed import ratio, scans, spread, timed

import napari_trusseg as ts
from napari_trusseg.network.unet import Network
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.threads import one_blas_thread

OPSET, IR_VERSION = 17, 8
REPEATS = 30


class Graph:
    """A `network` as ONNX, for images of one `shape` (n, channel, rows, columns)."""

    def __init__(self, network: Network, shape: tuple[int, ...]) -> None:
        self._nodes: list = []
        self._constants: list = []
        self._names = (f"value{number}" for number in count())
        self._count = shape[0]
        self._parts = iter(network.parts)
        dilations = network.layout.dilations
        mixings = network.parts[len(network.parts) - len(dilations) :]
        self._mixings = zip(dilations, mixings, strict=True)

        skips = [self._mix(self._convolve("images", layers=2))]
        for _ in network.layout.widths[1:]:
            pooled = self._node("AveragePool", skips[-1], kernel_shape=[2, 2], strides=[2, 2])
            skips.append(self._mix(self._convolve(pooled, layers=2)))
        maps = skips.pop()
        while skips:
            doubling = np.float32([1, 1, 2, 2])
            maps = self._node("Resize", self._convolve(maps, layers=2), "", doubling)
            maps = self._mix(self._node("Add", skips.pop(), maps))
        features = self._convolve(maps, layers=1)
        output = self._node(
            "Conv", features, next(self._parts).T[..., None, None], next(self._parts)
        )

        given = helper.make_tensor_value_info("images", TensorProto.FLOAT, shape)
        answered = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "U-Net", [given], [answered], self._constants)
        opsets = [helper.make_opsetid("", OPSET)]
        self.model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)

    def _node(self, operator: str, *inputs: str | Array, **attributes: object) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = next(self._names)
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, array: Array) -> str:
        self._constants.append(numpy_helper.from_array(array.copy(), next(self._names)))
        return self._constants[-1].name

    def _convolve(self, maps: str, layers: int) -> str:
        for _ in range(layers):
            filters, bias = next(self._parts).transpose(3, 2, 0, 1), next(self._parts)
            maps = self._node("Relu", self._node("Conv", maps, filters, bias, pads=[1] * 4))
        return maps

    def _mix(self, maps: str) -> str:
        dilation, taps = next(self._mixings, (0, None))
        if taps is None:
            return maps
        own = np.eye(taps.shape[1], dtype=np.float32) - taps.sum(axis=0)
        mixed = self._node("Conv", maps, own.T[..., None, None])
        for way, tap in zip((-1, 1), taps, strict=True):
            neighbours = (np.arange(self._count) + way * dilation).clip(0, self._count - 1)
            moved = self._node(
                "Conv", self._node("Gather", maps, neighbours), tap.T[..., None, None]
            )
            mixed = self._node("Add", mixed, moved)
        return mixed


def largest_calls(kind: str) -> Iterator[tuple[str, Network, Array]]:
    """Yield the finder and the refiner, each with the most images that a scan gives it at once."""
    with patch.object(Network, "predict", autospec=True, side_effect=Network.predict) as predict:
        ts.segment(scans(kind)[0])
    calls = [call.args for call in predict.call_args_list]
    for title, (network, _) in ("finder", calls[0]), ("refiner", calls[-1]):
        yield title, network, max((images for each, images in calls if each is network), key=len)


def compared(network: Network, images: Array, threads: int) -> list[str]:
    """Return both times with so many threads each, their ratio, and how far the answers differ."""
    with patch.object(numba.config, "NUMBA_NUM_THREADS", threads), one_blas_thread:
        ours = timed([partial(network.predict, images)], REPEATS)
        answer = network.predict(images)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    given = {"images": np.ascontiguousarray(images.transpose(0, 3, 1, 2))}
    model = Graph(network, given["images"].shape).model.SerializeToString()
    run = partial(onnxruntime.InferenceSession(model, options).run, None, given)
    theirs = timed([run], REPEATS)
    difference = np.abs(run()[0].transpose(0, 2, 3, 1) - answer).max()
    return [spread(ours), spread(theirs), ratio(theirs, ours), f"{difference:.0e}"]


def main() -> None:
    """Print the table."""
    titles = ["Images", "Threads", "Ours", "onnxruntime", "Times faster", "Largest difference"]
    row("Network", titles)
    for kind in "frame", "volume":
        for (title, network, images), threads in product(largest_calls(kind), (1, 2)):
            if len(images) < threads:  # two passes of one image run side by side instead
                continue
            cells = [str(images.shape), str(threads), *compared(network, images, threads)]
            row(f"A {kind}'s {title}", cells)


if __name__ == "__main__":
    main()
