"""The iterative least squares dictionary learning algorithm, ILS-DLA (Vafaie, 3.1.2)."""

import numpy as np

from napari_trusseg.numerics.arrays import Array

_ITERATIONS = 20
_TOLERANCE = 1e-3
_RIDGE = 1e-8  # keeps the equations solvable when an atom goes unused or two coincide


def learn_dictionary(templates: Array, atoms: int, sparsity: int) -> tuple[Array, Array]:
    """Describe `templates` (n, pixel) as sparse sums of a few atoms (Eq. 3.1).

    The thesis's Eq. 3.2 drops the sparsity. It is the case ``sparsity >= atoms`` here.

    Returns
    -------
    dictionary : (atom, pixel) array
        Rows of unit length. A single atom is the templates' leading singular vector.
    codes : (n, atom) array
        ``codes @ dictionary`` approximates `templates`.
    """
    atoms = min(atoms, *templates.shape)
    dictionary = np.linalg.eigh(templates.T @ templates)[1].T[::-1][:atoms]
    for _ in range(_ITERATIONS):
        codes = sparse_codes(templates, dictionary, sparsity)
        ridge = _RIDGE * np.eye(atoms)
        updated = np.linalg.solve(codes.T @ codes + ridge, codes.T @ templates + ridge @ dictionary)
        updated /= np.linalg.norm(updated, axis=1, keepdims=True)  # Eq. 3.3, then unit length
        previous, dictionary = dictionary, updated
        if np.abs(dictionary - previous).max() < _TOLERANCE:
            break
    return dictionary, sparse_codes(templates, dictionary, sparsity)


def sparse_codes(templates: Array, dictionary: Array, sparsity: int) -> Array:
    """Solve Eq. 3.2 on at most `sparsity` atoms a template, by orthogonal matching pursuit.

    All templates advance together, where scikit-learn's version loops over them in Python.
    """
    gram = dictionary @ dictionary.T + _RIDGE * np.eye(len(dictionary))
    projections = templates @ dictionary.T
    codes = np.zeros_like(projections)
    chosen = np.empty((len(templates), 0), dtype=int)
    for _ in range(min(sparsity, len(dictionary))):
        gain = np.abs(projections - codes @ gram)
        np.put_along_axis(gain, chosen, -1, axis=1)
        chosen = np.column_stack([chosen, gain.argmax(axis=1)])
        wanted = np.take_along_axis(projections, chosen, axis=1)[..., None]
        solved = np.linalg.solve(gram[chosen[:, :, None], chosen[:, None]], wanted)
        np.put_along_axis(codes, chosen, solved[..., 0], axis=1)
    return codes
