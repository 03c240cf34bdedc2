"""Tissue classification by kernel SVMs (KSVMs): Zhan and Shen (2003), section 2.2, Eq. 4.

The surface is divided into patches, which the paper calls subsurfaces. Each patch has a support
vector machine (SVM) with a Gaussian kernel, which tells prostate from other tissue by a voxel's
Gabor features. `observe_texture` draws the training samples (Fig. 2), `learn_classifiers` trains
the SVMs, and `Classifiers.probability` applies them (Eq. 4).

There are two departures from the paper:

- Each level of the coarse-to-fine hierarchy has its own set of SVMs.
- Each SVM is tested on held-out patients, so that the search can discount an unreliable one.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from napari_trusseg.methods.texture.gabor import FEATURES, SIZES_MM, gabor_features
from napari_trusseg.numerics.arrays import Array, Mask, MmPoints
from napari_trusseg.numerics.threads import in_parallel
from napari_trusseg.probe.volume import ProbeVolume
from napari_trusseg.progress import Progress, Work
from napari_trusseg.settings import TextureSettings
from napari_trusseg.shapes.surface import Surface, patch_of_vertices

LEVELS = len(SIZES_MM) - 1
"""The number of levels in the hierarchy. Each one uses two neighbouring sizes of filter."""

_SAMPLES_PER_SVM = 1200  # on average, from all training volumes together
_BAND_VOXELS = 3.5  # the thickness of each band of samples, in voxels of its level
_SCATTER_MM = 1.5  # the samples' spread along the surface, which fills the space between vertices

# Reliability rises linearly from 0 to 1 between these accuracies on held-out patients.
_USELESS_ACCURACY = 0.55
_TRUSTED_ACCURACY = 0.9

_CHUNK = 512  # voxels at a time, so that their kernel values stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Classifiers:
    """The SVMs of all levels and patches, as plain arrays.

    Attributes
    ----------
    means, scales : (level, feature) arrays
        Features are scaled to ``(features - mean) * scale``. Between scaled features, the
        kernel is ``exp(-distance ** 2)``.
    vectors : (n, feature) array
        The scaled support vectors of all SVMs, one SVM after another.
    weights : (n,) array
        The signed coefficient of each support vector, which is alpha times y in Eq. 4.
    ends : (level, patch) array
        The row of `vectors` at which each SVM ends, and at which the next one starts.
    intercepts : (level, patch) array
        The constant b of Eq. 4.
    reliability : (level, patch) array
        How well each SVM classified patients that it was not trained on, from 0 to 1.
    """

    means: Array
    scales: Array
    vectors: Array
    weights: Array
    ends: Array
    intercepts: Array
    reliability: Array

    @property
    def patch_of(self) -> Array:
        """The patch (vertex,) that each vertex belongs to."""
        return patch_of_vertices(self.ends.shape[1])

    def probability(self, level: int, patches: Array, features: Array) -> Array:
        """Return the probability (voxel,) that each voxel is prostate (Eq. 4).

        A voxel's row of `features` (voxel, feature) goes to the SVM that `patches` (voxel,) names.
        """
        scaled = ((features - self.means[level]) * self.scales[level]).astype(np.float32)
        starts = np.append(0, self.ends)[:-1].reshape(self.ends.shape)
        decisions = self.intercepts[level, patches]

        def add_kernel_sums(patch: int) -> None:
            rows = slice(starts[level, patch], self.ends[level, patch])
            vectors = self.vectors[rows].astype(np.float32)
            voxels = np.flatnonzero(patches == patch)
            for chunk in np.array_split(voxels, 1 + len(voxels) // _CHUNK):
                decisions[chunk] += _gaussian_kernel(scaled[chunk], vectors) @ self.weights[rows]

        in_parallel(add_kernel_sums, range(self.ends.shape[1]))
        return expit(decisions)

    def is_valid(self) -> bool:
        """Tell whether the shapes of the arrays agree with each other."""
        return (
            self.means.shape == self.scales.shape == (LEVELS, FEATURES)
            and self.ends.shape == self.intercepts.shape == self.reliability.shape
            and self.ends.shape[:-1] == (LEVELS,)
            and self.ends.dtype.kind == "i"
            and self.weights.shape == (self.ends.max(),)
            and self.vectors.shape == (self.ends.max(), FEATURES)
        )


@dataclass(frozen=True, eq=False)
class Samples:
    """Training voxels for the SVMs.

    Attributes
    ----------
    features : (n, feature) array
        The Gabor features.
    levels, patches, patients : (n,) arrays
        The numbers of each sample's level, patch and patient.
    inside : (n,) mask
        True for prostate, which is the label +1 in the paper.
    """

    features: Array
    levels: Array
    patches: Array
    patients: Array
    inside: Mask


class _Svm(NamedTuple):
    """One trained SVM. `support` holds the indices of the samples that are support vectors."""

    support: Array
    weights: Array
    intercept: float


def observe_texture(
    volume: ProbeVolume,
    vertices: MmPoints,
    observed: Mask,
    patient: int,
    share: float,
    settings: TextureSettings,
    rng: np.random.Generator,
) -> Samples:
    """Draw training samples from the two bands on either side of a true surface (Fig. 2).

    Only the vertices that are `observed` (vertex,) give samples. `share` is the part of all
    training samples that this volume supplies.
    """
    samples_per_level = int(share * _SAMPLES_PER_SVM * settings.patches) + 1
    levels = np.arange(LEVELS).repeat(samples_per_level)
    count = len(levels)
    chosen_vertices = rng.choice(np.flatnonzero(observed), count)
    inside = rng.random(count) < 0.5
    scatter = rng.normal(0, _SCATTER_MM, (count, 3))
    # The bands leave a gap at the boundary, where both tissues have much the same texture.
    distances = rng.uniform(settings.gap, settings.gap + _BAND_VOXELS, count) * SIZES_MM[levels]

    # Subtracting the scatter's component along the normal leaves it parallel to the surface.
    normals = Surface(vertices).normals[chosen_vertices]
    along_normal = np.where(inside, -distances, distances) - (scatter * normals).sum(axis=1)
    points = vertices[chosen_vertices] + scatter + normals * along_normal[:, None]

    in_scan = np.abs(points[:, 0]) <= volume.reach
    features = [
        gabor_features(volume, level, points[in_scan & (levels == level)])
        for level in range(LEVELS)
    ]
    return Samples(
        features=np.vstack(features),
        levels=levels[in_scan],
        patches=patch_of_vertices(settings.patches)[chosen_vertices[in_scan]],
        patients=np.full(in_scan.sum(), patient),
        inside=inside[in_scan],
    )


def learn_classifiers(observations: list[Samples], settings: TextureSettings) -> Work[Classifiers]:
    """Train the SVM of every level and patch, and measure how reliable each one is."""
    samples = _concatenate(observations)
    means, scales = _feature_scaling(samples, settings.kernel_width)
    scaled = (samples.features - means[samples.levels]) * scales[samples.levels]
    # The model stores its support vectors in half precision, so it is trained on the same values.
    scaled = scaled.astype(np.float16).astype(np.float32)
    _, patient_numbers = np.unique(samples.patients, return_inverse=True)
    in_second_fold = patient_numbers % 2 == 1

    shape = (LEVELS, settings.patches)
    svms: list[_Svm] = []
    vectors = []
    accuracies = []
    for level, patch in np.ndindex(shape):
        yield Progress("Training the SVMs", len(svms) / np.prod(shape))
        rows = np.flatnonzero((samples.levels == level) & (samples.patches == patch))
        kernel = _gaussian_kernel(scaled[rows], scaled[rows])
        inside = samples.inside[rows]
        svm = _fit_svm(kernel, inside, training=np.ones(len(rows), bool), cost=settings.cost)
        svms.append(svm)
        vectors.append(scaled[rows[svm.support]])
        if len(svm.support) > 0:
            accuracy = _held_out_accuracy(kernel, inside, in_second_fold[rows], settings.cost)
        else:
            accuracy = 0.0
        accuracies.append(accuracy)

    reliability = np.interp(accuracies, [_USELESS_ACCURACY, _TRUSTED_ACCURACY], [0, 1])
    return Classifiers(
        means=means,
        scales=scales,
        vectors=np.vstack(vectors).astype(np.float16),
        weights=np.concatenate([svm.weights for svm in svms]).astype(np.float32),
        ends=np.cumsum([len(svm.support) for svm in svms]).reshape(shape),
        intercepts=np.reshape([svm.intercept for svm in svms], shape),
        reliability=reliability.reshape(shape),
    )


def _concatenate(observations: list[Samples]) -> Samples:
    """Join the samples of several volumes."""
    return Samples(
        features=np.concatenate([samples.features for samples in observations]),
        levels=np.concatenate([samples.levels for samples in observations]),
        patches=np.concatenate([samples.patches for samples in observations]),
        patients=np.concatenate([samples.patients for samples in observations]),
        inside=np.concatenate([samples.inside for samples in observations]),
    )


def _feature_scaling(samples: Samples, kernel_width: float) -> tuple[Array, Array]:
    """Return the means and scales (level, feature) that standardise the features of each level.

    The scales also hold the kernel's width, so that the kernel itself needs no parameter.
    """
    by_level = [samples.features[samples.levels == level] for level in range(LEVELS)]
    means = np.array([features.mean(axis=0) for features in by_level])
    deviations = np.array([features.std(axis=0) for features in by_level])
    scales = 1 / ((deviations + 1e-6) * kernel_width * np.sqrt(FEATURES))
    return means, scales


def _held_out_accuracy(kernel: Array, inside: Mask, in_second_fold: Mask, cost: float) -> float:
    """Return the share of samples that two-fold cross-validation classifies correctly."""
    correct = 0
    for training in (in_second_fold, ~in_second_fold):
        svm = _fit_svm(kernel, inside, training, cost)
        predicted = kernel[:, svm.support] @ svm.weights + svm.intercept > 0
        correct += (predicted == inside)[~training].sum()
    return correct / len(inside)


def _fit_svm(kernel: Array, inside: Mask, training: Mask, cost: float) -> _Svm:
    """Train one SVM on the `training` samples (n,), given the `kernel` (n, n) of all samples."""
    from sklearn.svm import SVC  # slow to import, and only training needs it

    rows = np.flatnonzero(training)
    if len(np.unique(inside[rows])) < 2:
        # A patch lacks samples if every training volume cuts off that end of the gland. An SVM
        # with no support vectors gives the probability 0.5 everywhere.
        return _Svm(support=rows[:0], weights=np.empty(0), intercept=0.0)
    svc = SVC(C=cost, kernel="precomputed", class_weight="balanced")
    svc.fit(kernel[np.ix_(rows, rows)], inside[rows])
    return _Svm(rows[svc.support_], svc.dual_coef_[0], float(svc.intercept_[0]))


def _gaussian_kernel(first: Array, second: Array) -> Array:
    """Return ``exp(-|a - b|^2)`` (n, m) for each row a of `first` and each row b of `second`.

    The exponent is ``2 a.b - |a|^2 - |b|^2``. With two more columns on each side, one matrix
    product gives it for all pairs.
    """
    first_squares = np.einsum("nf,nf->n", first, first)
    second_squares = np.einsum("nf,nf->n", second, second)
    left = np.column_stack([2 * first, -first_squares, np.ones_like(first_squares)])
    right = np.column_stack([second, np.ones_like(second_squares), -second_squares])
    exponent = left @ right.T
    return np.exp(exponent, out=exponent)
