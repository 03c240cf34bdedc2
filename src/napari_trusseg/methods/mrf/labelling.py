"""Markov random field (MRF) labelling: Vafaie (2012), section 3.2.3, Eq. 3.21 to 3.23.

Each site takes the label with the higher posterior probability (Eq. 3.23). The likelihood comes
from the Gaussian mixture. The prior is a Gibbs distribution (Eq. 3.21), which favours the label
that most of the eight neighbours have.

The thesis gives neither the clique potentials of Eq. 3.22 nor an optimiser. Here a pair of
neighbours has the potential -1 if its labels agree and +1 if they differ, and iterated
conditional modes (ICM) finds a local optimum.
"""

import numpy as np

from napari_trusseg.numerics.arrays import Image
from napari_trusseg.numerics.jit import as_input, kernel

GLAND = -1
"""The label of the prostate."""

OTHER = 1
"""The label of all other tissue. A pixel that is labelled 0 takes no part in the field."""


def relabel(labels: Image, log_odds: Image, temperature: float) -> Image:
    """Give each site its more probable label (Eq. 3.23), until no label changes.

    `log_odds` is the log of each site's likelihood for `OTHER` over that for `GLAND`, and
    `temperature` is T of Eq. 3.21.
    """
    # A border of zeros gives every site eight neighbours.
    padded = np.pad(labels.astype(np.int8, order="C"), 1)
    # Changing a label changes the potential of each of its pairs by 2.
    coupling = 2 / temperature
    _iterate_conditional_modes(padded, as_input(log_odds, np.float64), coupling)
    return padded[1:-1, 1:-1]


@kernel
def _iterate_conditional_modes(padded: Image, log_odds: Image, coupling: float) -> None:
    """Sweep over the `padded` labels in place. Each change lowers the energy, so the sweeps end."""
    changed = True
    while changed:
        changed = False
        for i in range(log_odds.shape[0]):
            for j in range(log_odds.shape[1]):
                label = padded[i + 1, j + 1]
                if label == 0:
                    continue
                neighbour_sum = -label  # cancels the site itself, which the loops include
                for row in range(i, i + 3):
                    for column in range(j, j + 3):
                        neighbour_sum += padded[row, column]
                posterior_log_odds = log_odds[i, j] + coupling * neighbour_sum
                if label * posterior_log_odds < 0:
                    padded[i + 1, j + 1] = -label
                    changed = True
