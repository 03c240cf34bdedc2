import importlib
from pathlib import Path

import pytest

import napari_trusseg as ts

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
PEERS = {"peer": ["torch"], "networks": ["onnx", "onnxruntime"]}


@pytest.mark.parametrize("path", sorted(BENCHMARKS.glob("*.py")), ids=lambda path: path.stem)
def test_a_benchmark_finds_all_that_it_uses_of_the_package(path, monkeypatch):
    for peer in PEERS.get(path.stem, ()):
        pytest.importorskip(peer)
    monkeypatch.syspath_prepend(BENCHMARKS)
    assert importlib.import_module(path.stem).__file__ == str(path)


def test_the_plain_versions_give_the_kernels_outline(phantom, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    shipped = ts.segment(phantom.scan, method="mrf")
    with importlib.import_module("plain").plainly():
        plain = ts.segment(phantom.scan, method="mrf")
    assert ts.compare(plain.mask, shipped.mask).dice > 0.98
    assert not (plain.outline.vertices == shipped.outline.vertices).all()
