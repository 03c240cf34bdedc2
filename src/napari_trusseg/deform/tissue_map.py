"""A map of where the gland probably is, as evidence for the pose and the boundary."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import binary_erosion
from scipy.special import expit

from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.numerics.sampling import Raster, gradient_matrix
from napari_trusseg.probe.frame import Ball
from napari_trusseg.shapes.regions import largest_region, pixels_of

BLUR_MM = 1.5
"""A mask that is blurred by this has log-odds of about the distance to its boundary in mm."""

_UNSURE = 1.0  # log-odds
_FAINTEST_EDGE = 0.003  # fall in probability a mm, which keeps the log-odds finite on flat ground
_USUAL_EDGE = 0.03  # the fall at which a boundary is as likely as not


@dataclass(frozen=True, eq=False)
class TissueMap:
    """The `log_odds` of prostate. Near the boundary they are about its distance in mm.

    A map `is_exact` if an outline should follow it closely, at the apex and the base too. Its
    `vagueness` is how unsure its maker says that it is, and grows with the error to expect.
    """

    log_odds: Raster
    is_exact: bool = True
    vagueness: float = 0.0

    @cached_property
    def probability(self) -> Raster:
        """The probability of prostate."""
        return replace(self.log_odds, pixels=expit(self.log_odds.pixels))

    @property
    def edges(self) -> Raster:
        """The log-odds of a boundary that faces any way."""
        gradient = np.gradient(self.probability.pixels, self.log_odds.step)
        return replace(self.log_odds, pixels=_edge_odds(np.linalg.norm(gradient, axis=0)))

    @cached_property
    def boundary(self) -> MmPoints:
        """The places (n, ndim) where the gland is neither likely nor unlikely."""
        raster = self.log_odds
        is_gland = raster.pixels > 0
        is_near = (np.abs(raster.pixels) < _UNSURE) | (is_gland & ~binary_erosion(is_gland))
        return raster.corner + raster.step * np.argwhere(is_near)

    def log_odds_at(self, points: MmPoints) -> Array:
        """Interpolate at `points` (..., ndim). Past its edges the map goes on unchanged."""
        return self.log_odds.at(points, is_extended=True)

    def probability_at(self, points: MmPoints) -> Array:
        """Do `log_odds_at`, and return probabilities."""
        return expit(self.log_odds_at(points))

    def ball(self) -> Ball | None:
        """Return the place and the size of the likeliest region, if any is more likely than not."""
        raster = self.log_odds
        if raster.pixels.max() <= 0:
            return None
        region = largest_region(raster.pixels > 0)
        widest = region.sum(axis=(-2, -1)).max()
        centre = raster.corner + raster.step * pixels_of(region).mean(axis=0)
        return Ball(centre, float(raster.step * np.sqrt(widest / np.pi)))

    def at(self, vertices: Array, points: MmPoints) -> Array:
        """Return the log-odds of the boundary along lines of outward `points` (n, k, ndim).

        The boundary is most likely where the probability drops most steeply. That finds it even
        where the map is too unsure ever to pass a half.
        """
        apart = np.linalg.norm(points[0, 1] - points[0, 0])
        return _edge_odds(self.probability_at(points) @ gradient_matrix(points.shape[1]) / -apart)


def _edge_odds(fall: Array) -> Array:
    return np.log((np.maximum(fall, 0) + _FAINTEST_EDGE) / _USUAL_EDGE)
