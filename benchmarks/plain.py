"""The stages of `mrf` and `texture`, written plainly on SciPy, scikit-image and scikit-learn.

They take the place of the package's kernels in the same pipeline. So they keep its working grid,
its band and its shell, and give nearly its outlines. Like most such code, they use one thread.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from unittest.mock import patch

import numba
import numpy as np
from scipy import ndimage, signal
from scipy.spatial import KDTree
from scipy.special import expit
from skimage.draw import polygon2mask
from sklearn.mixture import GaussianMixture
from sklearn.svm import SVC

from napari_trusseg.methods.mrf import band, labelling, matching, mixture
from napari_trusseg.methods.texture import classifiers, shell
from napari_trusseg.numerics import sampling
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.pose import search
from napari_trusseg.shapes.contour import Contour

PLAIN: dict[Callable, Callable] = {}


def in_place_of(original: Callable) -> Callable[[Callable], Callable]:
    """Register the plain version of a function."""
    return lambda plain: PLAIN.setdefault(original, plain)


@contextmanager
def plainly() -> Iterator[None]:
    """Use the plain versions, under every name that the package has for the originals."""
    owners = [m for name, m in sys.modules.items() if name.startswith("napari_trusseg.")]
    with ExitStack() as patches:
        patches.enter_context(patch.object(numba.config, "NUMBA_NUM_THREADS", 1))
        for owner in (*owners, Contour, sampling.Raster, classifiers.Classifiers):
            for name, value in list(vars(owner).items()):
                if callable(value) and value in list(PLAIN):
                    patches.enter_context(patch.object(owner, name, PLAIN[value]))
        yield


def _sample(image: Array, points: Array, mode: str = "grid-constant") -> Array:
    places = np.moveaxis(points, -1, 0)
    return ndimage.map_coordinates(np.asarray(image, np.float32), places, order=1, mode=mode)


@in_place_of(sampling.Raster.at)
def _at(raster: sampling.Raster, points: Array, is_extended: bool = False) -> Array:
    places = (points - raster.corner) / raster.step
    return _sample(raster.pixels, places, "nearest" if is_extended else "grid-constant")


@in_place_of(sampling.sample_lines)
def _lines(image: Array, starts: Array, directions: Array, distances: Array) -> Array:
    return _sample(image, starts[..., None, :] + directions[..., None, :] * distances[:, None])


@in_place_of(sampling.blur)
def _blur(images: Array, sigma: float) -> Array:
    return ndimage.gaussian_filter(images.astype(np.float32), sigma, mode="nearest", axes=(-2, -1))


@in_place_of(sampling.resample)
def _resample(image: Array, origin: Array, steps: Array, shape: tuple, black: float = 0) -> Array:
    if image.ndim == 3:
        return np.stack([_resample(each, origin, steps, shape, black) for each in image])
    sigmas = np.sqrt((np.abs(steps).max(axis=0).clip(1) ** 2 - 1) / 12)  # those of a block's mean
    smooth = ndimage.gaussian_filter(image.astype(np.float32) - black, sigmas)
    return ndimage.affine_transform(
        smooth, steps.T, origin, shape[:2], order=1, mode="grid-constant"
    )


@in_place_of(sampling.sample_patches)
def _patches(volume: Array, centres: Array, turns: Array, offsets: Array) -> Array:
    (along, deep, wide), cos, sin = offsets.T, turns[:, :1], turns[:, 1:]
    turned = np.broadcast_arrays(along, cos * deep - sin * wide, sin * deep + cos * wide)
    return _sample(volume, centres[:, None] + np.stack(turned, axis=-1), "nearest")


@in_place_of(Contour.to_mask)
def _fill(contour: Contour, shape: tuple) -> Array:
    return polygon2mask(shape, contour.vertices)


@in_place_of(matching.correlate)
def _ncc(strips: Array, patterns: Array) -> Array:
    ones, floor = np.ones_like(patterns[0]), matching.CONTRAST_FLOOR
    units = [(p - p.mean()) / (np.linalg.norm(p - p.mean()) + 1e-12) for p in patterns]
    responses = []
    for strip in strips:
        total, squares = (signal.correlate2d(s, ones, "valid")[0] for s in (strip, strip**2))
        norms = np.sqrt(squares - total**2 / ones.size + ones.size * floor**2)
        responses.append([signal.correlate2d(strip, unit, "valid")[0] / norms for unit in units])
    return np.swapaxes(responses, 0, 1)


@in_place_of(search._sliding_sums)
def _inner_products(evidence: Array, lines: Array, starts: Array, sums: Array) -> None:
    shifts = lines[:, None] + np.arange(sums.shape[2])
    for outline, total in zip(starts, sums, strict=True):
        total += evidence[outline[:, None, None] + shifts].sum(axis=0)


@in_place_of(band._project_on_edges)
def _project(corners: Array, _reach: float, positions: Array, squares: Array) -> None:
    along = np.arange(0, len(corners), 1 / 16)
    distances, nearest = KDTree(Contour(corners).at(along)).query(
        sampling.grid_points(squares.shape)
    )
    squares[:], positions[:] = distances**2, along[nearest]


@in_place_of(mixture._expectation_maximisation)
def _em(counts: Array, tied: bool) -> tuple[Array, Array, Array]:
    values = np.repeat(np.arange(len(counts)), counts.astype(int))[:, None]
    fit = GaussianMixture(2, covariance_type="tied" if tied else "full", random_state=0).fit(values)
    weights = np.full(2, 0.5) if tied else fit.weights_
    return weights, fit.means_.ravel(), np.broadcast_to(fit.covariances_.ravel(), 2)


@in_place_of(labelling.relabel)
def _icm(labels: Array, log_odds: Array, temperature: float) -> Array:
    labels, before, ring = labels.astype(np.int8), None, [[1, 1, 1], [1, 0, 1], [1, 1, 1]]
    while not np.array_equal(labels, before):
        before = labels.copy()
        for row, column in np.ndindex(2, 2):  # sites of one colour are no neighbours
            pull = log_odds + 2 / temperature * ndimage.convolve(labels, ring, mode="constant")
            labels[row::2, column::2] *= np.where(labels * pull < 0, -1, 1)[row::2, column::2]
    return labels


@in_place_of(shell._find_nearest_vertices)
def _claim(centres: Array, normals: Array, reach: float, radius: float, nearest: Array) -> None:
    voxels = sampling.grid_points(nearest.shape)
    distances, vertex = KDTree(centres).query(voxels)
    heights = ((voxels - centres[vertex]) * normals[vertex]).sum(axis=-1)
    nearest[:] = np.where((distances < radius) & (np.abs(heights) <= reach), vertex, -1)


@in_place_of(classifiers.Classifiers.probability)
def _svms(svms: classifiers.Classifiers, level: int, patches: Array, features: Array) -> Array:
    points, margins = (features - svms.means[level]) * svms.scales[level], np.zeros(len(patches))
    for number in np.unique(patches):
        margins[patches == number] = _svc(svms, level, number).decision_function(
            points[patches == number]
        )
    return expit(margins)


@cache
def _svc(svms: classifiers.Classifiers, level: int, number: int) -> SVC:
    """Fit scikit-learn's own SVM to the stored support vectors, in the run that warms up."""
    index = np.ravel_multi_index((level, number), svms.ends.shape)
    own = slice(*np.append(0, svms.ends)[index : index + 2])
    vectors, weights = svms.vectors[own], svms.weights[own]
    return SVC(gamma=1).fit(vectors, weights > 0, sample_weight=np.abs(weights))
