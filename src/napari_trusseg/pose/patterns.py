"""Representative boundary patterns (Vafaie, 3.1.2), one for each sector of the outline."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.pose.dictionary import learn_dictionary
from napari_trusseg.settings import PatternSettings

CONTRAST_FLOOR = 0.3
"""Added in quadrature to a patch's deviation, so that NCC is defined, and low, on flat ones."""

_MISS_MM = 6.0  # how far from the boundary the counter-examples lie: a poor pose's error
_MISSES = 3
_RIDGE = 0.1  # on a covariance whose diagonal is near 1


@dataclass(frozen=True, eq=False)
class Patterns:
    """What each sector's boundary looks like in a strip.

    Attributes
    ----------
    templates : (sector, ...) array
        The representative patterns, as the dictionary gives them.
    matched : (sector, ...) array
        What strips are correlated with: the same, whitened if the settings ask for it.
    gains, offsets : (sector,) arrays
        ``gain * ncc - offset`` is the log-odds that the sector's boundary is there.
    """

    templates: Array
    matched: Array
    gains: Array
    offsets: Array


def observe_boundary(
    cut: Callable[[Array], Array], vertices: Array, rng: np.random.Generator
) -> Array:
    """Return normalised templates (1 + misses, vertex, ...): on the boundary, then off it.

    `cut` takes points (n, ndim) to the templates (n, ...) that are centred on them.
    """
    misses = vertices + rng.normal(0, _MISS_MM, (_MISSES, *vertices.shape))
    pieces = normalised(cut(np.vstack([vertices, *misses])))
    return pieces.reshape(1 + _MISSES, len(vertices), *pieces.shape[1:])


def normalised(templates: Array) -> Array:
    """Give each of `templates` (n, ...) the mean and contrast that NCC gives it."""
    flat = templates.reshape(len(templates), -1)
    flat = flat - flat.mean(axis=1, keepdims=True)
    flat /= np.sqrt(np.einsum("ij,ij->i", flat, flat) / flat.shape[1] + CONTRAST_FLOOR**2)[:, None]
    return flat.reshape(templates.shape)


def learn_patterns(observations: Array, sector_of: Array, settings: PatternSettings) -> Patterns:
    """Learn from the stacked results of `observe_boundary`, in which NaN marks the unseen.

    `sector_of` (vertex,) says which pattern each vertex has.
    """
    shape = observations.shape[3:]
    size = int(np.prod(shape))

    def seen(templates: Array) -> Array:
        flat = templates.reshape(-1, size)
        return flat[~np.isnan(flat[:, 0])].astype(float)

    everywhere = np.cov(seen(observations[:, 1:]).T)
    learned = []
    for sector in range(sector_of.max() + 1):
        own = observations[:, :, sector_of == sector]
        hits, misses = seen(own[:, 0]), seen(own[:, 1:])
        if min(len(hits), len(misses)) < 2:  # an end that every training volume cuts off
            learned.append((np.zeros(shape), np.zeros(shape), 0.0, 0.0))
            continue
        dictionary, codes = learn_dictionary(hits, settings.atoms, settings.sparsity)
        # Weighting by the mean code also settles the sign of each atom, which is arbitrary.
        template = matched = codes.mean(axis=0) @ dictionary
        covariance = (np.cov(seen(own).T) + everywhere) / 2 + _RIDGE * np.eye(size)
        if settings.whiten:
            matched = np.linalg.solve(covariance, template - misses.mean(axis=0))
        matched = (matched - matched.mean()) / (matched.std() + 1e-12)

        on, off = hits.mean(axis=0) @ matched / size, misses.mean(axis=0) @ matched / size
        gain = max(on - off, 0) / (matched @ covariance @ matched / size**2 + 1e-12)
        learned.append(
            (template.reshape(shape), matched.reshape(shape), gain, gain * (on + off) / 2)
        )
    return Patterns(*(np.array(column) for column in zip(*learned, strict=True)))
