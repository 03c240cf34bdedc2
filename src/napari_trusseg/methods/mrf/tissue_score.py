"""A learned tissue score, which by default replaces the grey value in sections 3.2.2 and 3.2.3.

This step is not in Vafaie (2012). The thesis takes the gland to be the darker of two classes. On
real scans it is not: the gain falls with depth, and the tissue beyond the gland is often darker.

So each sector of the contour has a logistic regression that tells inside from outside. Its
features for a pixel are the image's profile along the contour's normal through that pixel, and
the pixel's distance from the contour.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import expit

from napari_trusseg.methods.mrf.band import Band
from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.numerics.sampling import blur, sample
from napari_trusseg.probe.frame import PIXEL_MM, ProbeFrame, lines_mm, mask_of, sample_mm
from napari_trusseg.probe.geometry import across
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.sectors import sector_shares

_SECTORS = 8  # regressions around the contour; a vertex blends the two that are nearest

# Where a pixel's profile is read, in working pixels from that pixel along the normal.
_TAPS = np.array([-16, -10, -6, -3, 0, 3, 6, 10, 16])
_SIDEWAYS_MM = np.array([-2.0, 0.0, 2.0])  # parallel profiles that are averaged to reduce speckle
_NORMAL_SMOOTHING = 1.5  # in vertices; the sigma that smooths a contour before normals are taken
_DISTANCE_UNIT_MM = 3.0  # makes the distance about as large as the other features

# The images from which profiles are read, and the sigma of the Gaussian that smooths each one.
_CHANNELS = 3
_BRIGHTNESS_BLUR_MM = 0.75
_GRADIENT_BLUR_MM = 0.5  # before the gradient is taken
_ROUGHNESS_BLUR_MM = 1.5  # after it is taken
_VIEW_BLUR_MM = 1.0
_ROUGHNESS_FLOOR = 0.03  # in standardised grey per pixel; keeps the log finite on a flat region

WEIGHTS_SHAPE = (_SECTORS, _CHANNELS * len(_TAPS) + 2)
"""Each sector has a weight for every tap of every channel, one for the distance, and a bias."""

# Training samples lie around contours that are about as wrong as a poor pose.
_MISPLACED_CONTOURS = 4  # for each frame
_MISPLACEMENT_MM = 4.0  # the standard deviation of each coordinate's error
_MISPLACEMENT_SMOOTHING = 6  # in vertices; the sigma that smooths the error along the contour
_TRAINING_REACH = 14  # in working pixels; samples lie up to this far from the contour
_TRAINING_STRIDE = 4  # in working pixels; the distance between samples on one normal

_RIDGE = 0.002  # the L2 penalty on the weights, against a loss that is a mean over samples
_NEWTON_STEPS = 6


@dataclass(frozen=True, eq=False)
class TissueModel:
    """The `weights` (sector, feature) of the logistic regressions."""

    weights: Array

    def score(self, frame: ProbeFrame, vertices: MmPoints, band: Band) -> Array:
        """Return the probability (site,) that each site of the `band` lies outside the gland."""
        reach = int(np.abs(band.distances).max(initial=0) / PIXEL_MM) + 1
        vertex_weights = sector_shares(_SECTORS) @ self.weights
        _, features = _features(_channels(frame), vertices, reach)
        log_odds = np.einsum("vof,vf->vo", features, vertex_weights)

        # The log-odds are known at (vertex, offset along its normal), and are interpolated from
        # there at each site. Repeating the first vertex closes the contour.
        closed = np.vstack([log_odds, log_odds[:1]])
        sites = np.column_stack([band.positions, band.distances / PIXEL_MM + reach])
        return expit(sample(closed, sites))


def observe_tissue(frame: ProbeFrame, vertices: MmPoints, rng: np.random.Generator) -> Array:
    """Draw training samples (n, vertex, feature + 1) around misplaced copies of a true contour.

    The last column is the target: the share of the sample that lies outside the gland.
    """
    channels = _channels(frame)
    outside = ~mask_of(vertices)
    samples = []
    for _ in range(_MISPLACED_CONTOURS):
        points, features = _features(channels, _misplaced(vertices, rng), _TRAINING_REACH)
        targets = sample_mm(outside, points)
        labelled = np.dstack([features, targets]).astype(np.float32)
        samples.append(labelled.swapaxes(0, 1)[::_TRAINING_STRIDE])
    return np.concatenate(samples)


def learn_tissue(observations: Array) -> TissueModel:
    """Fit each sector's regression to the concatenated results of `observe_tissue`."""
    weights = []
    for vertex_shares in sector_shares(_SECTORS).T:
        in_sector = vertex_shares > 0
        samples = observations[:, in_sector].reshape(-1, observations.shape[-1]).astype(float)
        features = samples[:, :-1]
        targets = samples[:, -1]
        shares = np.tile(vertex_shares[in_sector], len(observations))
        weights.append(_logistic_regression(features, targets, shares / shares.sum()))
    return TissueModel(np.array(weights))


def _misplaced(vertices: MmPoints, rng: np.random.Generator) -> MmPoints:
    """Add a smooth random error to a contour (vertex, 2)."""
    noise = rng.normal(size=vertices.shape)
    error = ndimage.gaussian_filter1d(noise, _MISPLACEMENT_SMOOTHING, axis=0, mode="wrap")
    # The smoothing has divided the standard deviation of the noise by this factor.
    damping = np.sqrt(2 * np.sqrt(np.pi) * _MISPLACEMENT_SMOOTHING)
    error *= _MISPLACEMENT_MM * damping
    return vertices + error


def _channels(frame: ProbeFrame) -> Array:
    """Return three images (3, *SHAPE): brightness, log roughness and the blurred field of view."""
    brightness = blur(frame.pixels, _BRIGHTNESS_BLUR_MM / PIXEL_MM)
    dy, dx = np.gradient(blur(frame.pixels, _GRADIENT_BLUR_MM / PIXEL_MM))
    roughness = blur(np.sqrt(dy**2 + dx**2), _ROUGHNESS_BLUR_MM / PIXEL_MM)
    view = blur(frame.in_view, _VIEW_BLUR_MM / PIXEL_MM)
    return np.stack([brightness, np.log(roughness + _ROUGHNESS_FLOOR), view])


def _features(channels: Array, vertices: MmPoints, reach: int) -> tuple[MmPoints, Array]:
    """Describe the points that lie on the contour's normals, up to `reach` pixels each way.

    Returns the points (vertex, offset, 2) and their features (vertex, offset, feature).
    """
    smoothed = ndimage.gaussian_filter1d(vertices, _NORMAL_SMOOTHING, axis=0, mode="wrap")
    normals = Contour(smoothed).normals

    # The profiles go on past `reach`, so that the outermost points have all their taps.
    overhang = _TAPS[-1]
    offsets_mm = np.arange(-reach - overhang, reach + overhang + 1) * PIXEL_MM
    within_reach = np.arange(overhang, len(offsets_mm) - overhang)
    line_starts = vertices + across(normals) * _SIDEWAYS_MM[:, None, None]
    taps = []
    for channel in channels:
        profiles = lines_mm(channel, line_starts, normals, offsets_mm).mean(axis=0)
        taps.append(profiles[:, within_reach[:, None] + _TAPS])

    bias = np.ones((len(vertices), len(within_reach)))
    distances = bias * offsets_mm[within_reach] / _DISTANCE_UNIT_MM
    points = vertices[:, None] + normals[:, None] * offsets_mm[:, None]
    return points[:, within_reach], np.dstack([*taps, distances, bias])


def _logistic_regression(features: Array, targets: Array, sample_weights: Array) -> Array:
    """Fit weights (feature,) to `features` (n, feature) and `targets` (n,), by Newton's method.

    A target may be any fraction from 0 to 1, which scikit-learn's classifiers do not accept.
    """
    weights = np.zeros(features.shape[1])
    for _ in range(_NEWTON_STEPS):
        probability = expit(features @ weights)
        hessian = (features.T * (sample_weights * probability * (1 - probability))) @ features
        gradient = features.T @ (sample_weights * (targets - probability)) - _RIDGE * weights
        weights += np.linalg.solve(hessian + _RIDGE * np.eye(len(weights)), gradient)
    return weights
