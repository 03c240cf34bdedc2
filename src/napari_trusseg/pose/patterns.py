"""Representative boundary patterns (Vafaie, 3.1.2), one for each sector of the outline.

A template is a small piece of the image. Positive templates are centred on the true boundary, and
negative ones lie beside it. Patterns are found by normalised cross-correlation (NCC).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.pose.dictionary import learn_dictionary
from napari_trusseg.settings import PatternSettings

CONTRAST_FLOOR = 0.3
"""Added in quadrature to a patch's standard deviation, so that a flat patch has a low NCC."""

# Standard deviation of a negative template's offset from the boundary. It is about the error of a
# poor pose.
_NEGATIVE_OFFSET_MM = 6.0
_NEGATIVES_PER_VERTEX = 3
_MIN_TEMPLATES = 2  # A sector needs this many templates of each kind to learn a pattern.
_RIDGE = 0.1  # This regularises the covariance of the pixels, whose diagonal is near 1.


@dataclass(frozen=True, eq=False)
class Patterns:
    """What each sector's boundary looks like in a strip.

    Attributes
    ----------
    templates : (sector, ...) array
        The representative patterns, as the dictionary gives them.
    matched : (sector, ...) array
        The matched filters that the strips are correlated with. They are the same patterns,
        standardised, and whitened if the settings ask for it.
    gains, offsets : (sector,) arrays
        ``gain * ncc - offset`` is the log-odds that the sector's boundary is at a place.
    """

    templates: Array
    matched: Array
    gains: Array
    offsets: Array


def observe_boundary(
    cut: Callable[[MmPoints], Array], vertices: MmPoints, rng: np.random.Generator
) -> Array:
    """Return normalised templates (1 + negatives, vertex, ...) for one training outline.

    Each vertex has one positive template, followed by its negative ones. `cut` takes points
    (n, ndim) and returns the templates (n, ...) that are centred on them.
    """
    offsets = rng.normal(scale=_NEGATIVE_OFFSET_MM, size=(_NEGATIVES_PER_VERTEX, *vertices.shape))
    centres = np.vstack([vertices, *(vertices + offsets)])
    templates = normalised(cut(centres))
    return templates.reshape(1 + _NEGATIVES_PER_VERTEX, len(vertices), *templates.shape[1:])


def normalised(templates: Array) -> Array:
    """Remove the mean of each of `templates` (n, ...) and divide by its contrast, as NCC does."""
    flat = templates.reshape(len(templates), -1)
    flat = flat - flat.mean(axis=1, keepdims=True)
    variances = np.einsum("ij,ij->i", flat, flat) / flat.shape[1]
    flat /= np.sqrt(variances + CONTRAST_FLOOR**2)[:, None]
    return flat.reshape(templates.shape)


def learn_patterns(observations: Array, sector_of: Array, settings: PatternSettings) -> Patterns:
    """Learn the pattern of each sector.

    `observations` (case, 1 + negatives, vertex, ...) stacks the results of `observe_boundary`.
    A template that the scan does not show is NaN. `sector_of` (vertex,) gives each vertex's sector.
    """
    shape = observations.shape[3:]
    size = int(np.prod(shape))
    sectors = sector_of.max() + 1
    templates = np.zeros((sectors, *shape))
    filters = np.zeros((sectors, *shape))
    gains = np.zeros(sectors)
    offsets = np.zeros(sectors)

    background_covariance = np.cov(_visible_rows(observations[:, 1:], size).T)
    for sector in range(sectors):
        in_sector = observations[:, :, sector_of == sector]
        positives = _visible_rows(in_sector[:, 0], size)
        negatives = _visible_rows(in_sector[:, 1:], size)
        if min(len(positives), len(negatives)) < _MIN_TEMPLATES:
            continue  # Every training volume cuts off this end, so its pattern stays zero.

        dictionary, codes = learn_dictionary(positives, settings.atoms, settings.sparsity)
        # The sign of each atom is arbitrary. Weighting by the mean code also settles that sign.
        template = codes.mean(axis=0) @ dictionary

        sector_covariance = np.cov(_visible_rows(in_sector, size).T)
        covariance = (sector_covariance + background_covariance) / 2 + _RIDGE * np.eye(size)
        if settings.whiten:
            matched = np.linalg.solve(covariance, template - negatives.mean(axis=0))
        else:
            matched = template
        matched = (matched - matched.mean()) / (matched.std() + 1e-12)

        templates[sector] = template.reshape(shape)
        filters[sector] = matched.reshape(shape)
        gains[sector], offsets[sector] = _calibrate(matched, positives, negatives, covariance)
    return Patterns(templates=templates, matched=filters, gains=gains, offsets=offsets)


def _visible_rows(templates: Array, size: int) -> Array:
    """Flatten `templates` to rows (n, size), and leave out those that the scan does not show."""
    rows = templates.reshape(-1, size)
    return rows[~np.isnan(rows[:, 0])].astype(float)


def _calibrate(
    matched: Array, positives: Array, negatives: Array, covariance: Array
) -> tuple[float, float]:
    """Return the gain and the offset that turn the NCC with `matched` (pixel,) into log-odds.

    The NCC on the boundary and the NCC beside it are modelled as Gaussians of equal variance.
    """
    size = len(matched)
    on_boundary = positives.mean(axis=0) @ matched / size
    off_boundary = negatives.mean(axis=0) @ matched / size
    variance = matched @ covariance @ matched / size**2
    gain = max(on_boundary - off_boundary, 0) / (variance + 1e-12)
    return gain, gain * (on_boundary + off_boundary) / 2
