"""Gradient descent by Adam, with each filter bank's step orthogonalised as in Muon."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import expit

from napari_trusseg.network.unet import Network
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.jit import kernel
from napari_trusseg.numerics.threads import in_parallel, one_blas_thread
from napari_trusseg.progress import Progress, Work

Examples = Callable[[np.random.Generator], tuple[Array, Array]]
"""Draws a few images (n, rows, columns, channel), and their true probabilities."""

_DRAWS = 2  # of examples in a step, one for each of two cores
_MOMENTUM = 0.9  # of the gradient's running mean
_SLOW_MOMENTUM = 0.99  # of its running square
_WARM_UP_STEPS = 20
_COOLING = 1.5  # the rate stays full for a third of the steps, and then falls evenly to zero
_WEIGHT_DECAY = 0.05
_STEPS_A_REPORT = 5
_QUINTIC = (3.4445, -4.775, 2.0315)  # applied a few times, it takes any singular value to about 1
_NEWTON_SCHULZ_STEPS = 4
_ADAMS_STEP = 0.2  # the usual size of an entry of Adam's step, which Muon's is scaled to


def fit(start: Network, examples: Examples, steps: int, rate: float) -> Work[Network]:
    """Train on from `start`, at a learning rate that rises to `rate` and then falls to zero."""
    weights = start.weights.copy()
    network = Network(start.layout, weights)
    mean, square, change = np.zeros((3, len(weights)), np.float32)
    filter_banks = [part for part in start.layout.parts_of(change) if part.ndim == 4]
    for step in range(steps):
        if step % _STEPS_A_REPORT == 0:
            yield Progress("Training the network", step / steps)
        draws = [np.random.default_rng([step, number]) for number in range(_DRAWS)]
        with one_blas_thread:
            gradients = in_parallel(partial(_gradient, network, examples), draws)
            _adam(np.add(*gradients), step, mean, square, change)
            for bank in filter_banks:
                _orthogonalise(bank.reshape(-1, bank.shape[-1]))
        present_rate = rate * min((step + 1) / _WARM_UP_STEPS, 1, _COOLING * (1 - step / steps))
        weights *= 1 - present_rate * _WEIGHT_DECAY
        weights -= present_rate * change
    return network


def _gradient(network: Network, examples: Examples, rng: np.random.Generator) -> Array:
    """Return the gradient of the cross-entropy."""
    images, truth = examples(rng)
    log_odds, gradient = network.differentiate(images)
    return gradient((expit(log_odds) - truth) / truth.size)


@kernel
def _adam(gradient: Array, step: int, mean: Array, square: Array, change: Array) -> None:
    """Update the gradient's running `mean` and `square`, and from them the next `change`."""
    fast = np.float32(1 - _MOMENTUM)
    slow = np.float32((1 - _SLOW_MOMENTUM) / (1 - _SLOW_MOMENTUM ** (step + 1)))
    for n in range(len(gradient)):
        value = gradient[n] + np.float32(1e-15)  # or an idle weight's sums decay into denormals
        mean[n] += fast * (value - mean[n])
        square[n] += slow * (value * value - square[n])
        change[n] = (mean[n] + fast * (value - mean[n])) / (np.sqrt(square[n]) + np.float32(1e-9))


def _orthogonalise(matrix: Array) -> None:
    """Bring a tall matrix's singular values near one value, in place, by Newton-Schulz steps."""
    gram = matrix.T @ matrix
    scale = np.linalg.norm(gram) + np.float32(1e-20)
    gram /= scale
    identity = np.eye(len(gram), dtype=np.float32)
    total = identity
    constant, linear, quadratic = _QUINTIC
    for _ in range(_NEWTON_SCHULZ_STEPS):
        factor = constant * identity + linear * gram + quadratic * (gram @ gram)
        total = total @ factor
        gram = factor @ gram @ factor
    matrix[:] = matrix @ (total * (_ADAMS_STEP * (len(matrix) / scale) ** 0.5))
