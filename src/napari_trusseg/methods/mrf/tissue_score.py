"""A learned tissue score, which stands in for the grey value that the thesis labels.

On real scans the gland is not the dark class: gain falls with depth, and what lies beyond it is
often darker. So each sector has a logistic regression that tells inside from outside, from the
profile along the contour's normal through a pixel and from its distance to the contour.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import expit

from napari_trusseg.methods.mrf.band import Band
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import blur, sample
from napari_trusseg.probe.frame import PIXEL_MM, ProbeFrame, lines_mm, mask_of, sample_mm
from napari_trusseg.probe.geometry import across
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.sectors import sector_shares

_SECTORS = 8
_TAPS = np.array([-16, -10, -6, -3, 0, 3, 6, 10, 16])  # along the normal, in working pixels
_SIDEWAYS_MM = np.array([-2.0, 0.0, 2.0])  # profiles averaged against speckle
_CHANNELS = 3
WEIGHTS_SHAPE = (_SECTORS, _CHANNELS * len(_TAPS) + 2)

_DISTANCE_UNIT_MM = 3.0  # brings that feature to the size of the others
_MISPLACEMENTS = 4
_MISPLACED_MM = 4.0  # training contours are as wrong as a poor pose
_TRAINING_REACH = 14  # working pixels
_RIDGE = 0.002


@dataclass(frozen=True, eq=False)
class TissueModel:
    """The regression's `weights` (sector, feature)."""

    weights: Array

    def score(self, frame: ProbeFrame, vertices: Array, band: Band) -> Array:
        """Return the probability (site,) that each site of the band lies outside the gland."""
        reach = int(np.abs(band.distances).max(initial=0) / PIXEL_MM) + 1
        weights = sector_shares(_SECTORS) @ self.weights
        _, features = _features(_channels(frame), vertices, reach)
        unrolled = np.einsum("vof,vf->vo", features, weights)
        places = np.column_stack([band.positions, band.distances / PIXEL_MM + reach])
        return expit(sample(np.vstack([unrolled, unrolled[:1]]), places))


def observe_tissue(frame: ProbeFrame, vertices: Array, rng: np.random.Generator) -> Array:
    """Sample (n, vertex, feature + 1) around misplaced contours. The last column is the truth."""
    channels, outside = _channels(frame), ~mask_of(vertices)
    samples = []
    for _ in range(_MISPLACEMENTS):
        error = ndimage.gaussian_filter1d(rng.normal(size=vertices.shape), 6, axis=0, mode="wrap")
        error *= _MISPLACED_MM * np.sqrt(2 * np.sqrt(np.pi) * 6)  # undoes the blur's damping
        points, features = _features(channels, vertices + error, _TRAINING_REACH)
        sampled = np.dstack([features, sample_mm(outside, points)]).astype(np.float32)
        samples.append(sampled.swapaxes(0, 1)[::4])
    return np.concatenate(samples)


def learn_tissue(observations: Array) -> TissueModel:
    """Learn from the concatenated results of `observe_tissue`."""
    weights = []
    for shares in sector_shares(_SECTORS).T:
        own = observations[:, shares > 0].reshape(-1, observations.shape[-1]).astype(float)
        importance = np.tile(shares[shares > 0], len(observations))
        weights.append(_logistic_regression(own[:, :-1], own[:, -1], importance / importance.sum()))
    return TissueModel(np.array(weights))


def _channels(frame: ProbeFrame) -> Array:
    """Return (3, *SHAPE): brightness, roughness and nearness to the edge of the view."""
    dy, dx = np.gradient(blur(frame.pixels, 0.5 / PIXEL_MM))
    roughness = blur(np.sqrt(dy**2 + dx**2), 1.5 / PIXEL_MM)
    brightness = blur(frame.pixels, 0.75 / PIXEL_MM)
    view = blur(frame.in_view, 1 / PIXEL_MM)
    return np.stack([brightness, np.log(roughness + 0.03), view])


def _features(channels: Array, vertices: Array, reach: int) -> tuple[Array, Array]:
    """Return points (vertex, offset, 2) up to `reach` pixels along each normal, and features."""
    normals = Contour(ndimage.gaussian_filter1d(vertices, 1.5, axis=0, mode="wrap")).normals
    margin = _TAPS[-1]
    offsets = np.arange(-reach - margin, reach + margin + 1) * PIXEL_MM
    points = vertices[:, None] + normals[:, None] * offsets[:, None]
    starts = vertices + across(normals) * _SIDEWAYS_MM[:, None, None]
    inner = np.arange(margin, len(offsets) - margin)
    taps = [
        lines_mm(channel, starts, normals, offsets).mean(axis=0)[:, inner[:, None] + _TAPS]
        for channel in channels
    ]
    ones = np.ones((len(vertices), len(inner)))
    return points[:, inner], np.dstack([*taps, ones * offsets[inner] / _DISTANCE_UNIT_MM, ones])


def _logistic_regression(features: Array, truth: Array, importance: Array) -> Array:
    """Take Newton steps. The truth is a share of a pixel, which library classifiers refuse."""
    weights = np.zeros(features.shape[1])
    for _ in range(6):
        chance = expit(features @ weights)
        curvature = (features.T * (importance * chance * (1 - chance))) @ features
        slope = features.T @ (importance * (truth - chance)) - _RIDGE * weights
        weights += np.linalg.solve(curvature + _RIDGE * np.eye(len(weights)), slope)
    return weights
