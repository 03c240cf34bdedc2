import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from skimage.filters import gabor_kernel
from sklearn.svm import SVC

from napari_trusseg.methods.texture.classifiers import Samples, learn_classifiers
from napari_trusseg.methods.texture.external_energy import external_energy
from napari_trusseg.methods.texture.gabor import gabor_features, gabor_filter
from napari_trusseg.methods.texture.internal_energy import internal_energy
from napari_trusseg.methods.texture.shell import shell_around
from napari_trusseg.numerics.sampling import Raster, grid_points
from napari_trusseg.probe.volume import ProbeVolume
from napari_trusseg.progress import finish
from napari_trusseg.settings import TextureSettings
from napari_trusseg.shapes.surface import DIRECTIONS

CORNER = np.array([-30.0, -10, -40])
POINTS = CORNER + grid_points((61, 81, 81))


def volume_of(voxels):
    return ProbeVolume(np.zeros(3), np.eye(3), 10, None, None, 30, (Raster(voxels, CORNER, 1),) * 2)


@pytest.mark.parametrize("orientation", range(6))
def test_the_filters_match_scikit_image(orientation):
    expected = gabor_kernel(0.1, orientation * np.pi / 6, sigma_x=1.2, sigma_y=1.7)
    taps = (grid_points(expected.shape) - np.array(expected.shape) // 2)[..., ::-1]
    np.testing.assert_allclose(gabor_filter(taps, orientation), expected, atol=1e-12)


def test_axial_features_are_the_same_at_any_angle_round_the_probe():
    rings = np.sin(np.hypot(POINTS[..., 1] + 10, POINTS[..., 2]) / 3)
    angles = np.radians([0, 17, 45, -60])
    points = np.column_stack([0 * angles, 36 * np.cos(angles) - 10, 36 * np.sin(angles)])
    features = gabor_features(volume_of(rings), 1, points)
    assert features.shape == (4, 28)
    np.testing.assert_allclose(features[:, 1:7], features[[0] * 4, 1:7], atol=0.005)
    assert abs(features[0, 1]) > 0.1


def test_only_the_coronal_bank_sees_an_edge_across_the_probe():
    (features,) = gabor_features(volume_of(np.tanh(POINTS[..., 0])), 1, np.array([[0.0, 30, 0]]))
    assert np.abs(features[:14]).max() < 1e-5
    assert features[15] > 0.3


def samples(informative):
    rng, count = np.random.default_rng(0), 4 * 6 * 120
    features, inside = rng.normal(size=(count, 28)), rng.random(count) < 0.5
    features[:, :7] += informative * inside[:, None]
    numbers = np.arange(count)
    return Samples(features, numbers % 4, numbers // 4 % 6, numbers // 24 % 2, inside)


def test_the_stored_svms_match_scikit_learn():
    data = samples(1)
    learned = finish(learn_classifiers([data], TextureSettings(patches=6)))
    own = (data.levels == 1) & (data.patches == 4)
    points = (data.features[own] - learned.means[1]) * learned.scales[1]
    svm = SVC(gamma=1, class_weight="balanced").fit(points, data.inside[own])
    found = learned.probability(1, np.full(own.sum(), 4), data.features[own])
    np.testing.assert_allclose(found, expit(svm.decision_function(points)), atol=0.002)


def test_a_patch_that_cannot_tell_the_tissues_apart_is_not_relied_on():
    blind, sharp = (
        finish(learn_classifiers([samples(x)], TextureSettings(patches=6))) for x in (0, 2)
    )
    assert blind.reliability.mean() < 0.1
    assert sharp.reliability.min() > 0.9


def test_both_external_terms_vanish_on_the_boundary_alone():
    excess = Raster(-np.tanh(2 * (POINTS[..., 1] - 30)) / 2, CORNER, 1)
    places = np.array([[[0, 30 + offset, 0] for offset in (-2, -1, 0, 1, 2)]], dtype=float)
    terms = external_energy(excess, places, np.array([[0, 1.0, 0]]), 4)
    for (term,) in terms.t_sum, terms.t_dist:
        assert term[2] == pytest.approx(0, abs=1e-8)
        assert term[0] > term[1] > 1e-3 < term[3] < term[4]
    assert terms.contrast[0, 2] == pytest.approx(1, abs=0.05)
    assert external_energy(excess, places, np.array([[0, -1.0, 0]]), 4).contrast[0, 2] < 0


@given(st.integers(0, 1000))
def test_the_internal_energy_ignores_affine_maps_and_resists_a_spike(seed):
    rng, indices = np.random.default_rng(seed), np.arange(0, 642, 50)
    vertices = DIRECTIONS @ (np.eye(3) * 20 + rng.normal(0, 3, (3, 3)))
    places = vertices[indices, None] * np.array([[1], [1.1]]) + 5
    kept, spiked = internal_energy(vertices + 5, DIRECTIONS, indices, places).T
    assert kept.max() < 1e-12
    assert spiked.min() > 0.1


def test_the_shell_holds_the_voxels_near_the_surface():
    shell = shell_around(volume_of(POINTS[..., 0]), DIRECTIONS * 20 + [0, 30, 0], 3, 1)
    assert np.abs(np.linalg.norm(shell.points - [0, 30, 0], axis=1) - 20).max() < 3.3
    assert shell.sites.sum() == pytest.approx(4 / 3 * np.pi * (23**3 - 17**3), rel=0.02)
