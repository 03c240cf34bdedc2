"""Gradient descent by Adam, with each filter bank's step orthogonalised as in Muon."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import expit

from napari_trusseg.network.unet import Network, parts_of
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.jit import kernel
from napari_trusseg.numerics.threads import in_parallel, one_blas_thread
from napari_trusseg.progress import Progress, Work

Examples = Callable[[np.random.Generator], tuple[Array, Array]]
"""Draws a few images (n, rows, columns, channel), and their true probabilities."""

_DRAWS = 2  # of examples, in a step
_MOMENTUM, _SLOW_MOMENTUM = 0.9, 0.99
_WARM_UP = 20  # steps
_DECAY = 0.05
_QUINTIC = (3.4445, -4.775, 2.0315)  # applied a few times, it takes any singular value to about 1


def fit(start: Network, examples: Examples, steps: int, rate: float) -> Work[Network]:
    """Train on from `start`, at a learning rate that falls from `rate` to zero."""
    network = Network(weights := start.weights.copy())
    mean, square, change = np.zeros((3, len(weights)), np.float32)
    filters = [part for part in parts_of(change) if part.ndim == 4]
    for step in range(steps):
        if step % 5 == 0:
            yield Progress("Training the network", step / steps)
        draws = [np.random.default_rng([step, number]) for number in range(_DRAWS)]
        with one_blas_thread:
            gradient = np.add(*in_parallel(partial(_gradient, network, examples), draws))
            _adam(gradient, step, mean, square, change)
            for bank in filters:
                _orthogonalise(bank.reshape(-1, bank.shape[-1]))
        now = rate * min((step + 1) / _WARM_UP, 1, 1.5 * (1 - step / steps))
        weights *= 1 - now * _DECAY
        weights -= now * change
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
    total = eye = np.eye(len(gram), dtype=np.float32)
    for _ in range(4):
        factor = _QUINTIC[0] * eye + _QUINTIC[1] * gram + _QUINTIC[2] * (gram @ gram)
        total, gram = total @ factor, factor @ gram @ factor
    matrix[:] = matrix @ (total * (0.2 * (len(matrix) / scale) ** 0.5))  # as large as Adam's step
