"""Gradient descent by Adam, with each filter bank's step orthogonalised as in Muon."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from napari_trusseg.network.unet import Network
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.jit import kernel
from napari_trusseg.numerics.threads import in_parallel, one_blas_thread
from napari_trusseg.progress import Progress, Work

Errors = Callable[[Array], Array]
"""Takes a network's prediction to the gradient of the loss there."""

Examples = Callable[[np.random.Generator], tuple[Array, Errors]]
"""Draws a few images (n, rows, columns, channel), and what scores the prediction for them."""

_MOMENTUM = 0.9  # of the gradient's running mean
_SLOW_MOMENTUM = 0.99  # of its running square
_WARM_UP_STEPS = 20
_COOLING = 1.5  # the rate stays full for a third of the steps, and then falls evenly to zero
_WEIGHT_DECAY = 0.05
_STEPS_A_REPORT = 5
_QUINTIC = (3.4445, -4.775, 2.0315)  # applied a few times, it takes any singular value to about 1
_NEWTON_SCHULZ_STEPS = 4
_ADAMS_STEP = 0.2  # the usual size of an entry of Adam's step, which Muon's is scaled to


@dataclass(frozen=True)
class Schedule:
    """So many `steps`, at a learning rate that rises to `rate` and then falls to zero.

    A step takes so many `draws` of examples, which share the cores.
    """

    steps: int
    rate: float
    draws: int = 2

    def rate_at(self, step: int) -> float:
        """Return the learning rate of one step."""
        return self.rate * min((step + 1) / _WARM_UP_STEPS, 1, _COOLING * (1 - step / self.steps))


@dataclass(eq=False)
class Descent:
    """All the state of a training, so that it can be saved and taken up again.

    Attributes
    ----------
    network : Network
    moments : (2, weight) array
        The gradient's running mean and square.
    step : int
        How many are done.
    """

    network: Network
    moments: Array
    step: int = 0

    @classmethod
    def starting_from(cls, start: Network) -> "Descent":
        """Begin with a network."""
        moments = np.zeros((2, len(start.weights)), np.float32)
        return cls(start, moments)

    def advance(self, examples: Examples, schedule: Schedule) -> None:
        """Take one step. Its examples depend only on its number."""
        weights = self.network.weights
        change = np.empty_like(weights)
        draws = [np.random.default_rng([self.step, number]) for number in range(schedule.draws)]
        with one_blas_thread:
            gradient, *others = in_parallel(partial(_gradient, self.network, examples), draws)
            for other in others:
                gradient += other
            _adam(gradient, self.step, self.moments[0], self.moments[1], change)
            banks = [part for part in self.network.layout.parts_of(change) if part.ndim == 4]
            in_parallel(_orthogonalise, [bank.reshape(-1, bank.shape[-1]) for bank in banks])
        rate = schedule.rate_at(self.step)
        weights = weights * (1 - rate * _WEIGHT_DECAY)
        weights -= rate * change
        self.network = Network(self.network.layout, weights)
        self.step += 1


def fit(start: Network, examples: Examples, schedule: Schedule) -> Work[Network]:
    """Train on from `start`."""
    descent = Descent.starting_from(start)
    for step in range(schedule.steps):
        if step % _STEPS_A_REPORT == 0:
            yield Progress("Training the network", step / schedule.steps)
        descent.advance(examples, schedule)
    return descent.network


def _gradient(network: Network, examples: Examples, rng: np.random.Generator) -> Array:
    images, errors = examples(rng)
    prediction, gradient = network.differentiate(images)
    return gradient(errors(prediction))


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
