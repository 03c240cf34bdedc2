import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.special import expit

from napari_trusseg.network import operations
from napari_trusseg.network.fitting import Schedule, _orthogonalise, fit
from napari_trusseg.network.unet import Layout, Network
from napari_trusseg.progress import finish

LAYOUT = Layout(inputs=8, widths=(16, 32, 48, 64))


def maps(rng, count, rows, columns, channels):
    inner = rng.standard_normal((count, rows, columns, channels), np.float32)
    return np.pad(inner, [(0, 0), (1, 1), (1, 1), (0, 0)])


@given(
    st.integers(1, 3), st.integers(1, 4), st.integers(1, 3), st.integers(1, 5), st.integers(1, 3)
)
def test_convolution_and_its_gradient_are_scipys(count, row_pairs, tiles, pairs, vectors):
    rng, inputs, outputs = np.random.default_rng(row_pairs), 2 * pairs, 16 * vectors
    image, errors = (maps(rng, count, 2 * row_pairs, 6 * tiles, c) for c in (inputs, outputs))
    filters = rng.standard_normal((3, 3, inputs, outputs), np.float32)
    bias = rng.standard_normal(outputs, np.float32)
    found = operations.Convolution(filters, bias)(image, rectify=False)
    planes = (ndimage.correlate(image[..., c], filters[None, :, :, c, -1]) for c in range(inputs))
    expected = sum(planes)[:, 1:-1, 1:-1] + bias[-1]
    np.testing.assert_allclose(found[..., -1], np.pad(expected, [(0,), (1,), (1,)]), atol=1e-4)

    unbiased = operations.Convolution(filters)(image, rectify=False)
    gradient = operations.filter_gradient(image, errors)
    assert np.vdot(gradient, filters) == pytest.approx(np.vdot(unbiased, errors), abs=0.05)


@pytest.mark.parametrize("layout", [LAYOUT, Layout(8, (32, 16), outputs=3, dilations=(1, 2, 1))])
def test_each_layers_gradient_predicts_the_change_in_the_output(layout):
    rng, network = np.random.default_rng(0), Network.random(layout)
    network.weights[:] += rng.normal(0, 0.01, len(network.weights))  # mixings start at zero
    images = rng.standard_normal((3, 48, 48, layout.inputs), np.float32)
    errors = rng.standard_normal((3, 48, 48, layout.outputs), np.float32)
    gradient = network.differentiate(images)[1](errors)
    for number, part in enumerate(layout.parts_of(gradient)):
        step = np.zeros_like(gradient)
        layout.parts_of(step)[number][:] = 2e-3 * part / np.linalg.norm(part)
        after, before = (
            Network(layout, network.weights + s).predict(images) for s in (step, -step)
        )
        assert np.vdot(after - before, errors) / 2 == pytest.approx(gradient @ step, rel=0.1)


def test_orthogonalising_evens_out_the_singular_values():
    matrix = np.float32(np.random.default_rng(0).normal(size=(144, 16)) * np.geomspace(1, 20, 16))
    _orthogonalise(matrix)
    assert np.linalg.cond(matrix) < 2


def rule(images):
    return images[..., :1] > images[..., 1:2]


def examples_of(answer, count=1, side=48):
    def examples(rng):
        images = rng.standard_normal((count, side, side, LAYOUT.inputs), np.float32)
        return images, lambda log_odds: (expit(log_odds) - answer(images)) / log_odds.size

    return examples


def test_a_network_learns_a_simple_rule():
    images, _ = examples_of(rule)(np.random.default_rng(1000))
    network = finish(fit(Network.random(LAYOUT), examples_of(rule), Schedule(150, 0.02)))
    assert np.mean((network.predict(images) > 0) == rule(images)) > 0.9


def test_only_a_network_that_mixes_slices_learns_from_the_next_slice():
    def next_slices_rule(images):
        return rule(np.roll(images, -1, axis=0))

    examples = examples_of(next_slices_rule, count=6, side=12)
    images, _ = examples(np.random.default_rng(1000))
    flat = Network.random(Layout(8, (16,)))
    accuracies = []
    for start in flat, flat.mixing((1,)):
        network = finish(fit(start, examples, Schedule(300, 0.02)))
        accuracies.append(np.mean(((network.predict(images) > 0) == next_slices_rule(images))[:-1]))
    assert accuracies[0] < 0.6 < 0.85 < accuracies[1]


def test_slices_that_are_shared_between_cores_give_what_one_pass_gives():
    rng, network = (
        np.random.default_rng(0),
        Network.random(Layout(8, (16, 32), dilations=(1, 5, 2))),
    )
    network.weights[:] += rng.normal(0, 0.01, len(network.weights))
    images = rng.standard_normal((11, 12, 24, 8), np.float32)
    in_one_pass, _ = network.differentiate(images)
    np.testing.assert_allclose(network.predict(images), in_one_pass, atol=1e-5)


def test_mixing_leaves_a_lone_slice_as_it_is():
    flat = Network.random(Layout(8, (16, 32)))
    mixing = flat.mixing((1, 2, 1))
    mixing.weights[len(flat.weights) :] = np.linspace(
        -1, 1, len(mixing.weights) - len(flat.weights)
    )
    images = np.random.default_rng(0).standard_normal((2, 12, 12, 8), np.float32)
    np.testing.assert_allclose(mixing.predict(images[:1]), flat.predict(images[:1]), atol=1e-3)
    assert not np.allclose(mixing.predict(images), flat.predict(images), atol=1e-2)


def test_training_and_segmenting_do_not_depend_on_the_thread_count():
    code = """
import zlib, napari_trusseg as ts
case = ts.simulate(1, (14, 80, 80), spacing=(5, 1, 1))
base = ts.built_in_model()
model = ts.train([case], base.settings.changed({"training_steps": 3}), base)
vertices = ts.segment(case.scan, model).outline.vertices
print(zlib.crc32(model.network_for("volume").network.weights), vertices.sum().round(6))
print(zlib.crc32(ts.segment(case.scan).refit(vertices[[3, 30]] + 3).outline.vertices.copy()))
frames = [ts.simulate(seed, (192, 256)) for seed in range(100, 106)]
print(ts.train(frames, model.settings).fingerprint)
"""
    names = "NUMBA_NUM_THREADS", "OMP_NUM_THREADS"
    one, three = (
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | dict.fromkeys(names, n)
        )
        for n in "13"
    )
    assert one == three


@pytest.mark.parametrize("shape", [(1, 64, 64, 8), (1, 48, 48, 4)])
def test_images_that_would_overrun_the_kernels_are_refused(shape):
    with pytest.raises(ValueError, match="overrun"):
        Network.random(LAYOUT).predict(np.zeros(shape, np.float32))
