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
POINTS = CORNER + grid_points((61, 81, 81))  # (along, depth, lateral) of voxels of 1 mm
PROBE_RADIUS = 10
SIX_PATCHES = TextureSettings(patches=6)


def volume_of(voxels):
    """Make a volume whose two pyramid levels both hold `voxels`, which lie at POINTS."""
    raster = Raster(voxels, CORNER, step=1)
    return ProbeVolume(
        face=np.zeros(3),
        steps=np.eye(3),
        probe_radius=PROBE_RADIUS,
        stack=None,
        middle=None,
        reach=30,
        pyramid=(raster, raster),
    )


@pytest.mark.parametrize("orientation", range(6))
def test_the_filters_match_scikit_image(orientation):
    expected = gabor_kernel(frequency=0.1, theta=orientation * np.pi / 6, sigma_x=1.2, sigma_y=1.7)
    offsets = grid_points(expected.shape) - np.array(expected.shape) // 2
    taps = offsets[..., ::-1]  # scikit-image's x is the column
    np.testing.assert_allclose(gabor_filter(taps, orientation), expected, atol=1e-12)


def test_axial_features_are_the_same_at_any_angle_around_the_probe():
    rings = np.sin(np.hypot(POINTS[..., 1] + PROBE_RADIUS, POINTS[..., 2]) / 3)
    angles = np.radians([0, 17, 45, -60])
    depth = 36 * np.cos(angles) - PROBE_RADIUS
    lateral = 36 * np.sin(angles)
    points = np.column_stack([np.zeros(4), depth, lateral])

    features = gabor_features(volume_of(rings), level=1, points=points)
    assert features.shape == (4, 28)
    axial_imaginary = features[:, 1:7]
    np.testing.assert_allclose(axial_imaginary - axial_imaginary[0], 0, atol=0.005)
    assert abs(axial_imaginary[0, 0]) > 0.1


def test_only_the_coronal_bank_sees_an_edge_across_the_probe():
    edge = volume_of(np.tanh(POINTS[..., 0]))
    (features,) = gabor_features(edge, level=1, points=np.array([[0.0, 30, 0]]))
    axial, coronal = np.split(features, 2)
    assert np.abs(axial).max() < 1e-5
    assert coronal[1] > 0.3  # the imaginary response along the probe


def random_samples(separation):
    """Draw 120 samples for each of 4 levels and 6 patches, from 2 patients.

    The tissues differ in 7 features, by `separation` standard deviations.
    """
    rng = np.random.default_rng(0)
    count = 4 * 6 * 120
    features = rng.normal(size=(count, 28))
    inside = rng.random(count) < 0.5
    features[inside, :7] += separation
    numbers = np.arange(count)
    return Samples(
        features,
        levels=numbers % 4,
        patches=numbers // 4 % 6,
        patients=numbers // 24 % 2,
        inside=inside,
    )


def test_the_stored_svms_match_scikit_learn():
    samples = random_samples(separation=1)
    learned = finish(learn_classifiers([samples], SIX_PATCHES))
    level = 1
    rows = (samples.levels == level) & (samples.patches == 4)
    found = learned.probability(level, samples.patches[rows], samples.features[rows])

    scaled = (samples.features[rows] - learned.means[level]) * learned.scales[level]
    reference = SVC(gamma=1, class_weight="balanced").fit(scaled, samples.inside[rows])
    np.testing.assert_allclose(found, expit(reference.decision_function(scaled)), atol=0.002)


def test_a_patch_that_cannot_tell_the_tissues_apart_is_not_relied_on():
    alike = finish(learn_classifiers([random_samples(separation=0)], SIX_PATCHES))
    distinct = finish(learn_classifiers([random_samples(separation=2)], SIX_PATCHES))
    assert alike.reliability.mean() < 0.1
    assert distinct.reliability.min() > 0.9


def energy_across_a_flat_boundary(normal):
    """Evaluate five places 1 mm apart. The middle one is at 30 mm, where the gland ends."""
    excess = Raster(-np.tanh(2 * (POINTS[..., 1] - 30)) / 2, CORNER, step=1)
    places = np.array([[[0, depth, 0] for depth in (28, 29, 30, 31, 32)]], dtype=float)
    return external_energy(excess, places, np.array([normal], dtype=float), radius=4)


def test_both_external_terms_vanish_only_on_the_boundary():
    terms = energy_across_a_flat_boundary(normal=(0, 1, 0))
    for term in (terms.t_sum[0], terms.t_dist[0]):
        assert term[2] == pytest.approx(0, abs=1e-8)
        assert term[0] > term[1] > 1e-3
        assert term[4] > term[3] > 1e-3


def test_the_contrast_is_negative_if_the_gland_lies_outside():
    outward = energy_across_a_flat_boundary(normal=(0, 1, 0))
    inward = energy_across_a_flat_boundary(normal=(0, -1, 0))
    assert outward.contrast[0, 2] == pytest.approx(1, abs=0.05)
    assert inward.contrast[0, 2] < 0


@given(st.integers(0, 1000))
def test_the_internal_energy_ignores_affine_maps_and_resists_a_spike(seed):
    rng = np.random.default_rng(seed)
    linear_map = np.eye(3) * 20 + rng.normal(0, 3, size=(3, 3))
    shift = 5
    centred = DIRECTIONS @ linear_map
    indices = np.arange(0, 642, 50)
    # Each vertex is tried where it is, and 10% farther from the centre.
    places = centred[indices, None] * np.array([[1], [1.1]]) + shift
    kept, spiked = internal_energy(centred + shift, DIRECTIONS, indices, places).T
    assert kept.max() < 1e-12
    assert spiked.min() > 0.1


def test_the_shell_holds_the_voxels_near_the_surface():
    centre = np.array([0, 30, 0])
    sphere = centre + 20 * DIRECTIONS
    shell = shell_around(volume_of(POINTS[..., 0]), sphere, reach=3, step=1)
    radii = np.linalg.norm(shell.points - centre, axis=1)
    assert np.abs(radii - 20).max() < 3.3
    assert shell.sites.sum() == pytest.approx(4 / 3 * np.pi * (23**3 - 17**3), rel=0.02)
