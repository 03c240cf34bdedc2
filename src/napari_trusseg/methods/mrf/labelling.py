"""Markov random field labelling (Vafaie, 3.2.3).

The thesis names neither potentials nor an optimiser. Here a pair of the eight neighbours costs
-1 if its labels agree and +1 if not, and iterated conditional modes finds a local optimum.
"""

import numpy as np

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.jit import as_input, kernel

GLAND, OTHER = -1, 1
"""Labels. A site labelled 0 takes no part."""


def relabel(labels: Array, log_odds: Array, temperature: float) -> Array:
    """Give each site its more probable label (Eq. 3.23), until none changes.

    `log_odds` is the evidence of each site for `OTHER` over `GLAND`.
    """
    padded = np.pad(labels.astype(np.int8, order="C"), 1)
    _iterate_conditional_modes(padded, as_input(log_odds, np.float64), 2 / temperature)
    return padded[1:-1, 1:-1]


@kernel
def _iterate_conditional_modes(padded: Array, log_odds: Array, coupling: float) -> None:
    """Sweep in place. Each change lowers the energy, so the sweeps end."""
    changed = True
    while changed:
        changed = False
        for i in range(log_odds.shape[0]):
            for j in range(log_odds.shape[1]):
                own = padded[i + 1, j + 1]
                if own == 0:
                    continue
                neighbours = -own
                for row in range(i, i + 3):
                    for column in range(j, j + 3):
                        neighbours += padded[row, column]
                if own * (log_odds[i, j] + coupling * neighbours) < 0:
                    padded[i + 1, j + 1] = -own
                    changed = True
