import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from sklearn.mixture import GaussianMixture

from napari_trusseg.methods.mrf.band import band_around
from napari_trusseg.methods.mrf.labelling import relabel
from napari_trusseg.methods.mrf.mixture import fit_mixture
from napari_trusseg.methods.mrf.windows import WindowSearch
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.probe.frame import GRID_MM, SHAPE, mask_of


def two_classes(scale=1.0):
    rng = np.random.default_rng(0)
    return scale * np.concatenate([rng.normal(60, 10, 3000), rng.normal(130, 25, 7000)])


@pytest.mark.parametrize("scale", [1, 1e-3, 250])
def test_em_on_the_histogram_matches_em_on_the_pixels(scale):
    reference = GaussianMixture(2, tol=1e-8, max_iter=500, random_state=0).fit(
        two_classes()[:, None]
    )
    order = np.argsort(reference.means_.ravel())
    mixture = fit_mixture(two_classes(scale))
    np.testing.assert_allclose(mixture.weights, reference.weights_[order], atol=0.003)
    np.testing.assert_allclose(mixture.means / scale, reference.means_.ravel()[order], atol=0.2)
    deviations = np.sqrt(reference.covariances_.ravel()[order])
    np.testing.assert_allclose(mixture.deviations / scale, deviations, atol=0.2)


def test_the_threshold_is_where_the_densities_cross():
    mixture = fit_mixture(two_classes())
    gland, other = mixture.log_densities(np.array([mixture.threshold]))
    assert gland == pytest.approx(other, abs=1e-3)
    assert mixture.log_odds(np.array([-500.0])) < 0


def test_tied_classes_meet_half_way():
    mixture = fit_mixture(two_classes(), tied=True)
    assert mixture.threshold == pytest.approx(mixture.means.mean())


def test_a_constant_image_has_a_finite_threshold():
    assert np.isfinite(fit_mixture(np.full(100, 3.0)).threshold)


def test_a_speck_is_removed_unless_the_field_is_hot():
    labels = -np.ones((5, 5), int)
    labels[2, 2] = 1
    assert relabel(labels, 5.0 * labels, temperature=0.75)[2, 2] == -1
    assert relabel(labels, 5.0 * labels, temperature=10)[2, 2] == 1


@given(st.integers(0, 1000))
def test_no_label_would_change_at_the_end_and_unlabelled_sites_stay_so(seed):
    rng = np.random.default_rng(seed)
    log_odds, start = rng.normal(0, 6, (12, 15)), rng.integers(-1, 2, (12, 15))
    labels = relabel(start, log_odds, 0.75).astype(int)
    neighbours = ndimage.convolve(labels, np.ones((3, 3), int), mode="constant") - labels
    assert (labels * (log_odds + 2 / 0.75 * neighbours) >= 0).all()
    np.testing.assert_array_equal(labels == 0, start == 0)


def test_the_band_round_a_circle_knows_each_sites_distance_and_direction(circle):
    band = band_around(circle(20, (30, 0)), 6)
    depth, lateral = (GRID_MM[band.sites] - [30, 0]).T
    np.testing.assert_allclose(band.distances, np.hypot(depth, lateral) - 20, atol=0.03)
    turns = np.exp(2j * np.pi * band.positions / 64)
    assert np.abs(np.angle(turns / (-depth + 1j * lateral))).max() < 0.02
    assert band.sites.sum() / 4 == pytest.approx(np.pi * (26**2 - 14**2), rel=0.01)


def search_over(labels):
    return WindowSearch(
        labels,
        BoundaryMap(np.zeros((1, 9, 9)), np.zeros(64, int), np.zeros(2), 1),
        0,
        np.arange(0, 64, 4),
        20,
        3,
    )


def test_windows_find_the_step_in_the_labels(circle):
    labels = np.where(mask_of(circle(23, (30, 0))), -1, 1)
    proposal = search_over(labels).propose(circle(20, (30, 0)))
    np.testing.assert_allclose(np.hypot(*(proposal.targets - [30, 0]).T), 23, atol=0.5)
    assert proposal.certainty.min() > 0.9


def test_a_window_of_one_label_abstains(circle):
    proposal = search_over(np.ones(SHAPE)).propose(circle(20, (30, 0)))
    np.testing.assert_allclose(proposal.certainty, 0, atol=1e-6)
    np.testing.assert_allclose(proposal.targets, circle(20, (30, 0))[::4])
