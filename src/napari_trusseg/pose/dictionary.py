"""The iterative least squares dictionary learning algorithm, ILS-DLA (Vafaie, 3.1.2)."""

import numpy as np

from napari_trusseg.numerics.arrays import Array

_MAX_ITERATIONS = 20
_TOLERANCE = 1e-3  # Learning has converged when no entry of an atom changes by more than this.
_RIDGE = 1e-8  # This keeps the equations solvable when an atom is unused or two atoms coincide.


def learn_dictionary(templates: Array, atoms: int, sparsity: int) -> tuple[Array, Array]:
    """Describe `templates` (n, pixel) as sums of at most `sparsity` out of `atoms` (Eq. 3.1).

    The thesis's Eq. 3.2 drops the sparsity. It is the case ``sparsity >= atoms`` here.

    Returns
    -------
    dictionary : (atom, pixel) array
        Rows of unit length. A single atom is the templates' leading singular vector.
    codes : (n, atom) array
        ``codes @ dictionary`` approximates `templates`.
    """
    atoms = min(atoms, *templates.shape)
    # Start from the leading singular vectors. NumPy sorts the eigenvectors from the smallest.
    _, eigenvectors = np.linalg.eigh(templates.T @ templates)
    dictionary = eigenvectors.T[::-1][:atoms]

    ridge = _RIDGE * np.eye(atoms)
    for _ in range(_MAX_ITERATIONS):
        previous = dictionary
        codes = sparse_codes(templates, previous, sparsity)
        # Eq. 3.3 gives the dictionary that fits the templates best with these codes.
        dictionary = np.linalg.solve(
            codes.T @ codes + ridge, codes.T @ templates + ridge @ previous
        )
        dictionary /= np.linalg.norm(dictionary, axis=1, keepdims=True)
        if np.abs(dictionary - previous).max() < _TOLERANCE:
            break
    return dictionary, sparse_codes(templates, dictionary, sparsity)


def sparse_codes(templates: Array, dictionary: Array, sparsity: int) -> Array:
    """Return the codes (n, atom) of Eq. 3.1, with at most `sparsity` atoms per template.

    This is orthogonal matching pursuit. It handles all the templates at once, whereas
    scikit-learn's version loops over them in Python.
    """
    gram = dictionary @ dictionary.T + _RIDGE * np.eye(len(dictionary))
    projections = templates @ dictionary.T
    codes = np.zeros_like(projections)
    chosen = np.empty((len(templates), 0), dtype=int)
    for _ in range(min(sparsity, len(dictionary))):
        # Each template gains the unused atom that correlates best with its residual.
        correlations = np.abs(projections - codes @ gram)
        np.put_along_axis(correlations, chosen, values=-1, axis=1)
        chosen = np.column_stack([chosen, correlations.argmax(axis=1)])

        # Its code is then fitted again, by least squares on all of its chosen atoms.
        chosen_gram = gram[chosen[:, :, None], chosen[:, None]]
        chosen_projections = np.take_along_axis(projections, chosen, axis=1)
        coefficients = np.linalg.solve(chosen_gram, chosen_projections[..., None])
        np.put_along_axis(codes, chosen, values=coefficients[..., 0], axis=1)
    return codes
