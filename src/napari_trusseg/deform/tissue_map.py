"""The network's answer for a whole frame or volume, as evidence for the pose and the boundary."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage
from scipy.special import expit

from napari_trusseg.methods.learned.pictures import ANSWER_MM, ANSWER_STEP, network_input
from napari_trusseg.network.unet import Network
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import Raster, sample
from napari_trusseg.numerics.threads import in_parallel

_AT_ONCE = 4  # pictures; their feature maps fit the processor's cache
_ALONG_MM = 2.0  # smoothing from slice to slice
_FAINTEST_EDGE = 0.003  # fall in probability a mm
_USUAL_EDGE = 0.03


@dataclass(frozen=True, eq=False)
class TissueMap:
    """The `log_odds` of prostate. Near the boundary they are about its distance in mm."""

    log_odds: Raster

    @property
    def probability(self) -> Raster:
        """The probability of prostate."""
        return Raster(expit(self.log_odds.pixels), self.log_odds.corner, ANSWER_STEP)

    @property
    def edges(self) -> Raster:
        """The log-odds of a boundary that faces any way."""
        slopes = np.linalg.norm(np.gradient(self.probability.pixels, ANSWER_STEP), axis=0)
        return Raster(_edge_odds(slopes), self.log_odds.corner, ANSWER_STEP)

    def probability_at(self, points: Array) -> Array:
        """Interpolate at `points` (..., ndim). Past its edges the map goes on unchanged."""
        pixels = self.log_odds.pixels
        places = (points - self.log_odds.corner) / ANSWER_STEP
        return expit(sample(pixels, places.clip(0, np.subtract(pixels.shape, 1))))

    def at(self, vertices: Array, points: Array) -> Array:
        """Return the log-odds of the boundary along lines of outward `points` (n, k, ndim).

        A place is prostate if the boundary lies beyond it. So the boundary is as likely as the
        probability falls, even where the network is too unsure ever to pass a half.
        """
        apart = np.linalg.norm(points[0, 1] - points[0, 0])
        return _edge_odds(self.probability_at(points) @ _fall(points.shape[1]) / apart)


def map_tissue(network: Network, pictures: Array, mirror: bool = True) -> TissueMap:
    """Run the network on a frame's picture or a volume's, and with `mirror` both ways round."""
    slices = pictures.reshape(-1, *pictures.shape[-2:])
    both = np.vstack([slices, slices[..., ::-1]]) if mirror else slices
    parts = np.array_split(both, -(-len(both) // _AT_ONCE))
    log_odds = np.vstack(in_parallel(lambda part: network.predict(network_input(part)), parts))
    if mirror:
        log_odds = (log_odds[: len(slices)] + log_odds[len(slices) :, :, ::-1]) / 2
    if pictures.ndim == 2:
        return TissueMap(Raster(log_odds[0], ANSWER_MM[0, 0], ANSWER_STEP))
    log_odds = ndimage.gaussian_filter1d(log_odds, _ALONG_MM / ANSWER_STEP, 0, mode="nearest")
    corner = np.array([-(len(slices) // 2) * ANSWER_STEP, *ANSWER_MM[0, 0]])
    return TissueMap(Raster(log_odds, corner, ANSWER_STEP))


@cache
def _fall(count: int) -> Array:
    """Return the matrix that takes minus the gradient of `count` values. It is the faster way."""
    return np.asarray(np.gradient(-np.eye(count), axis=1))


def _edge_odds(fall: Array) -> Array:
    return np.log((np.maximum(fall, 0) + _FAINTEST_EDGE) / _USUAL_EDGE)
