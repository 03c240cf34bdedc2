"""Representative boundary patterns (Vafaie, 3.1.2), one for each sector of the contour."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.arrays import Array
from napari_trusseg.pose.dictionary import learn_dictionary
from napari_trusseg.pose.strips import cut_templates
from napari_trusseg.probe.frame import ProbeFrame
from napari_trusseg.settings import PatternSettings
from napari_trusseg.shapes.sectors import sector_of_vertices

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
    templates : (sector, across, along) array
        The representative patterns, as the dictionary gives them.
    matched : (sector, across, along) array
        What strips are correlated with: the same, whitened if the settings ask for it.
    gains, offsets : (sector,) arrays
        ``gain * ncc - offset`` is the log-odds that the sector's boundary is there.
    """

    templates: Array
    matched: Array
    gains: Array
    offsets: Array


def observe_boundary(
    frame: ProbeFrame, vertices: Array, settings: PatternSettings, rng: np.random.Generator
) -> Array:
    """Cut normalised templates (1 + misses, vertex, across, along): on the boundary, then off."""
    misses = vertices + rng.normal(0, _MISS_MM, (_MISSES, *vertices.shape))
    pieces = cut_templates(frame, np.concatenate([vertices[None], misses]), settings)
    pieces -= pieces.mean(axis=(2, 3), keepdims=True)
    return pieces / np.hypot(pieces.std(axis=(2, 3), keepdims=True), CONTRAST_FLOOR)


def learn_patterns(observations: Array, settings: PatternSettings) -> Patterns:
    """Learn from the stacked results of `observe_boundary`, one for each case."""
    shape = observations.shape[-2:]
    size = int(np.prod(shape))
    everywhere = np.cov(observations[:, 1:].reshape(-1, size).T)
    sector_of = sector_of_vertices(settings.sectors)
    learned = []
    for sector in range(settings.sectors):
        own = observations[:, :, sector_of == sector].astype(float)
        hits, misses = own[:, 0].reshape(-1, size), own[:, 1:].reshape(-1, size)
        dictionary, codes = learn_dictionary(hits, settings.atoms, settings.sparsity)
        # Weighting by the mean code also settles the sign of each atom, which is arbitrary.
        template = matched = codes.mean(axis=0) @ dictionary
        covariance = (np.cov(own.reshape(-1, size).T) + everywhere) / 2 + _RIDGE * np.eye(size)
        if settings.whiten:
            matched = np.linalg.solve(covariance, template - misses.mean(axis=0))
        matched = (matched - matched.mean()) / (matched.std() + 1e-12)

        on, off = hits.mean(axis=0) @ matched / size, misses.mean(axis=0) @ matched / size
        gain = max(on - off, 0) / (matched @ covariance @ matched / size**2 + 1e-12)
        learned.append(
            (template.reshape(shape), matched.reshape(shape), gain, gain * (on + off) / 2)
        )
    return Patterns(*(np.array(column) for column in zip(*learned, strict=True)))
