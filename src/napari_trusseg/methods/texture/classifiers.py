"""One Gaussian-kernel SVM for each patch of the surface and each level (Zhan and Shen, 2.2)."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import expit

from napari_trusseg.methods.texture.gabor import FEATURES, SIZES_MM, gabor_features
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.numerics.threads import in_parallel
from napari_trusseg.probe.volume import ProbeVolume
from napari_trusseg.progress import Progress, Work
from napari_trusseg.settings import TextureSettings
from napari_trusseg.shapes.surface import Surface, patch_of_vertices

LEVELS = len(SIZES_MM) - 1

_BAND = 3.5  # voxels from the boundary to the far side of a band of samples
_SAMPLES = 1200  # for each SVM
_SCATTER_MM = 1.5  # along the surface, so that samples fill the space between vertices
_CHANCE, _TRUSTED = 0.55, 0.9  # accuracies on held-out patients that count for 0 and for 1
_CHUNK = 512  # voxels, whose kernel values then stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Classifiers:
    """The SVMs, as plain arrays.

    Attributes
    ----------
    means, scales : (level, feature) arrays
        ``(features - mean) * scale`` is the space in which the kernel is ``exp(-distance ** 2)``.
    vectors, weights : (n, feature) and (n,) arrays
        The support vectors of all SVMs, and their signed coefficients.
    ends : (level, patch) array
        Where each SVM's rows end. They start where the one before ends.
    intercepts, reliability : (level, patch) arrays
        Reliability, from 0 to 1, is how well a patch did on patients that it had not seen.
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
        """The patch of each vertex."""
        return patch_of_vertices(self.ends.shape[1])

    def probability(self, level: int, patches: Array, features: Array) -> Array:
        """Return the chance that each voxel is prostate, by the SVM of its patch (Eq. 4)."""
        points = ((features - self.means[level]) * self.scales[level]).astype(np.float32)
        starts = np.append(0, self.ends)[:-1].reshape(self.ends.shape)
        margins = self.intercepts[level, patches]

        def add_margins(patch: int) -> None:
            own = slice(starts[level, patch], self.ends[level, patch])
            vectors = self.vectors[own].astype(np.float32)
            voxels = np.flatnonzero(patches == patch)
            for chunk in np.array_split(voxels, 1 + len(voxels) // _CHUNK):
                margins[chunk] += _gaussian_kernel(points[chunk], vectors) @ self.weights[own]

        in_parallel(add_margins, range(self.ends.shape[1]))
        return expit(margins)

    def is_valid(self) -> bool:
        """Tell whether the arrays fit each other."""
        return (
            self.means.shape == self.scales.shape == (LEVELS, FEATURES)
            and self.ends.shape == self.intercepts.shape == self.reliability.shape
            and self.ends.shape[:-1] == (LEVELS,)
            and self.ends.dtype.kind == "i"
            and self.vectors.shape == (*self.weights.shape, FEATURES) == (self.ends.max(), FEATURES)
        )


@dataclass(frozen=True, eq=False)
class Samples:
    """Training voxels: `features` (n, feature), and each one's level, patch, patient and class."""

    features: Array
    levels: Array
    patches: Array
    patients: Array
    inside: Mask


def observe_texture(
    volume: ProbeVolume,
    vertices: Array,
    observed: Mask,
    patient: int,
    share: float,
    settings: TextureSettings,
    rng: np.random.Generator,
) -> Samples:
    """Draw a `share` of the samples from the bands either side of one boundary (Fig. 2)."""
    count, patch_of = (
        int(share * _SAMPLES * settings.patches) + 1,
        patch_of_vertices(settings.patches),
    )
    levels = np.arange(LEVELS).repeat(count)
    chosen, inside = (
        rng.choice(np.flatnonzero(observed), len(levels)),
        rng.random(len(levels)) < 0.5,
    )
    normals, scatter = (
        Surface(vertices).normals[chosen],
        rng.normal(0, _SCATTER_MM, (len(levels), 3)),
    )
    depths = rng.uniform(settings.gap, settings.gap + _BAND, len(levels)) * SIZES_MM[levels]
    heights = np.where(inside, -depths, depths) - (scatter * normals).sum(axis=1)
    points = vertices[chosen] + scatter + normals * heights[:, None]

    kept = np.abs(points[:, 0]) <= volume.reach
    features = [
        gabor_features(volume, level, points[kept & (levels == level)]) for level in range(LEVELS)
    ]
    patients = np.full(kept.sum(), patient)
    return Samples(
        np.vstack(features), levels[kept], patch_of[chosen[kept]], patients, inside[kept]
    )


def learn_classifiers(observations: list[Samples], settings: TextureSettings) -> Work[Classifiers]:
    """Train every SVM, and measure its reliability by training on half the patients at a time."""
    features, levels, patches, patients, inside = (
        np.concatenate(column)
        for column in zip(*(vars(o).values() for o in observations), strict=True)
    )
    means = np.array([features[levels == level].mean(axis=0) for level in range(LEVELS)])
    deviations = np.array([features[levels == level].std(axis=0) for level in range(LEVELS)])
    scales = 1 / ((deviations + 1e-6) * settings.kernel_width * np.sqrt(FEATURES))
    points = ((features - means[levels]) * scales[levels]).astype(np.float16).astype(np.float32)
    halves = (np.unique(patients, return_inverse=True)[1] % 2).astype(bool)

    fits: list[tuple[Array, Array, float]] = []
    shape, accuracies = (LEVELS, settings.patches), []
    for level, patch in product(*map(range, shape)):
        yield Progress("Training the SVMs", len(fits) / np.prod(shape))
        own = np.flatnonzero((levels == level) & (patches == patch))
        kernel, truth, half = _gaussian_kernel(points[own], points[own]), inside[own], halves[own]
        support, weights, intercept = _fit(kernel, truth, np.ones(len(own), bool), settings.cost)
        fits.append((points[own[support]], weights, intercept))
        right = 0
        for taught in half, ~half:
            support, weights, intercept = _fit(kernel, truth, taught, settings.cost)
            right += ((kernel[:, support] @ weights + intercept > 0) == truth)[~taught].sum()
        accuracies.append(right / max(len(own), 1) * (len(fits[-1][1]) > 0))

    vectors, all_weights, intercepts = zip(*fits, strict=True)
    return Classifiers(
        means,
        scales,
        np.vstack(vectors).astype(np.float16),
        np.concatenate(all_weights).astype(np.float32),
        np.cumsum([*map(len, vectors)]).reshape(shape),
        np.reshape(intercepts, shape),
        np.interp(accuracies, [_CHANCE, _TRUSTED], [0, 1]).reshape(shape),
    )


def _fit(kernel: Array, truth: Mask, taught: Mask, cost: float) -> tuple[Array, Array, float]:
    """Return the indices of the support vectors, their weights and the intercept."""
    from sklearn.svm import SVC  # slow to import, and only training needs it

    rows = np.flatnonzero(taught)
    if len(np.unique(truth[rows])) < 2:  # an end that every volume cuts off
        return rows[:0], np.empty(0), 0.0
    svm = SVC(C=cost, kernel="precomputed", class_weight="balanced")
    svm.fit(kernel[np.ix_(rows, rows)], truth[rows])
    return rows[svm.support_], svm.dual_coef_[0], float(svm.intercept_[0])


def _gaussian_kernel(first: Array, second: Array) -> Array:
    """Expand the squared distances, so that one matrix product gives them all."""
    ours, theirs = (np.einsum("nf,nf->n", points, points) for points in (first, second))
    left = np.column_stack([2 * first, -ours, np.ones_like(ours)])
    exponent = left @ np.column_stack([second, np.ones_like(theirs), -theirs]).T
    return np.exp(exponent, out=exponent)
