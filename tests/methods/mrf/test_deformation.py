import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from sklearn.mixture import GaussianMixture

from napari_trusseg.methods.mrf.band import band_around
from napari_trusseg.methods.mrf.labelling import GLAND, OTHER, relabel
from napari_trusseg.methods.mrf.mixture import fit_mixture
from napari_trusseg.methods.mrf.windows import WindowSearch
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.probe.frame import GRID_MM, PIXEL_MM, SHAPE, mask_of

CENTRE = (30, 0)  # of the test circles, as (depth, lateral) in mm


def two_classes(scale=1.0):
    """Draw grey values from a narrow dark class and a wide bright one."""
    rng = np.random.default_rng(0)
    dark = rng.normal(60, 10, size=3000)
    bright = rng.normal(130, 25, size=7000)
    return scale * np.concatenate([dark, bright])


@pytest.mark.parametrize("scale", [1, 1e-3, 250])
def test_em_on_the_histogram_matches_em_on_the_pixels(scale):
    reference = GaussianMixture(n_components=2, tol=1e-8, max_iter=500, random_state=0)
    reference.fit(two_classes()[:, None])
    order = np.argsort(reference.means_.ravel())
    means = reference.means_.ravel()[order]
    deviations = np.sqrt(reference.covariances_.ravel()[order])

    mixture = fit_mixture(two_classes(scale))
    np.testing.assert_allclose(mixture.weights, reference.weights_[order], atol=0.003)
    np.testing.assert_allclose(mixture.means / scale, means, atol=0.2)
    np.testing.assert_allclose(mixture.deviations / scale, deviations, atol=0.2)


def test_the_threshold_is_where_the_densities_cross():
    mixture = fit_mixture(two_classes())
    gland, other = mixture.log_densities(np.array([mixture.threshold]))
    assert gland == pytest.approx(other, abs=1e-3)


def test_a_very_dark_value_is_gland_although_the_bright_class_is_wider():
    mixture = fit_mixture(two_classes())
    assert mixture.log_odds(np.array([-500.0])) < 0


def test_tied_classes_meet_half_way():
    mixture = fit_mixture(two_classes(), tied=True)
    assert mixture.threshold == pytest.approx(mixture.means.mean())


def test_a_constant_image_has_a_finite_threshold():
    assert np.isfinite(fit_mixture(np.full(100, 3.0)).threshold)


def test_a_speck_is_removed_unless_the_temperature_is_high():
    labels = np.full((5, 5), GLAND)
    labels[2, 2] = OTHER
    log_odds = 5.0 * labels
    assert relabel(labels, log_odds, temperature=0.75)[2, 2] == GLAND
    assert relabel(labels, log_odds, temperature=10)[2, 2] == OTHER


@given(st.integers(0, 1000))
def test_no_label_would_change_at_the_end_and_unlabelled_sites_stay_so(seed):
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(0, 6, size=(12, 15))
    start = rng.integers(-1, 2, size=(12, 15))
    temperature = 0.75
    labels = relabel(start, log_odds, temperature).astype(int)

    neighbour_sums = ndimage.convolve(labels, np.ones((3, 3), int), mode="constant") - labels
    posterior_log_odds = log_odds + 2 / temperature * neighbour_sums
    assert (labels * posterior_log_odds >= 0).all()
    np.testing.assert_array_equal(labels == 0, start == 0)


def test_the_band_around_a_circle_gives_each_sites_distance_and_position(circle):
    band = band_around(circle(20, CENTRE), reach=6)
    depth, lateral = (GRID_MM[band.sites] - CENTRE).T
    np.testing.assert_allclose(band.distances, np.hypot(depth, lateral) - 20, atol=0.03)

    # Directions are complex numbers here, so that their angles are compared modulo a whole turn.
    # Vertex 0 of the 64 faces the probe.
    found_directions = np.exp(2j * np.pi * band.positions / 64)
    true_directions = -depth + 1j * lateral
    assert np.abs(np.angle(found_directions / true_directions)).max() < 0.02

    area_mm2 = band.sites.sum() * PIXEL_MM**2
    assert area_mm2 == pytest.approx(np.pi * (26**2 - 14**2), rel=0.01)


def search_over(labels):
    """Search the labels alone, with a window at every fourth vertex."""
    empty_map = BoundaryMap(
        planes=np.zeros((1, 9, 9)), sector_of=np.zeros(64, int), corner=np.zeros(2), step=1
    )
    indices = np.arange(0, 64, 4)
    return WindowSearch(labels, empty_map, pattern_weight=0, indices=indices, length=20, width=3)


def test_windows_find_the_step_in_the_labels(circle):
    labels = np.where(mask_of(circle(23, CENTRE)), GLAND, OTHER)
    proposal = search_over(labels).propose(circle(20, CENTRE))
    radii = np.linalg.norm(proposal.targets - CENTRE, axis=1)
    np.testing.assert_allclose(radii, 23, atol=0.5)
    assert proposal.certainty.min() > 0.9


def test_a_window_of_one_label_proposes_no_move_and_has_no_certainty(circle):
    proposal = search_over(np.full(SHAPE, OTHER)).propose(circle(20, CENTRE))
    np.testing.assert_allclose(proposal.certainty, 0, atol=1e-6)
    np.testing.assert_allclose(proposal.targets, circle(20, CENTRE)[::4])
