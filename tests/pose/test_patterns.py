import numpy as np
import pytest
from skimage.feature import match_template
from sklearn.linear_model import orthogonal_mp

import napari_trusseg as ts
from napari_trusseg.methods.mrf.matching import correlate, threshold_peaks
from napari_trusseg.methods.mrf.strips import cut_strips, cut_templates
from napari_trusseg.pose.dictionary import learn_dictionary, sparse_codes
from napari_trusseg.pose.patterns import learn_patterns
from napari_trusseg.shapes.sectors import sector_of_vertices


def test_one_atom_is_the_leading_singular_vector():
    templates = np.random.default_rng(0).normal(size=(40, 9)) + np.arange(9)
    (atom,), _ = learn_dictionary(templates, atoms=1, sparsity=1)
    assert abs(atom @ np.linalg.svd(templates)[2][0]) == pytest.approx(1)


def test_sparse_codes_match_scikit_learn():
    rng = np.random.default_rng(0)
    templates = rng.normal(size=(25, 12))
    dictionary = rng.normal(size=(6, 12))
    dictionary /= np.linalg.norm(dictionary, axis=1, keepdims=True)
    expected = orthogonal_mp(dictionary.T, templates.T, n_nonzero_coefs=3).T
    np.testing.assert_allclose(sparse_codes(templates, dictionary, 3), expected, atol=1e-6)


def test_the_atoms_behind_sparse_templates_are_recovered():
    rng = np.random.default_rng(1)
    atoms = rng.normal(size=(3, 20))
    templates = atoms[rng.integers(3, size=200)] * rng.uniform(1, 2, (200, 1))
    dictionary, codes = learn_dictionary(templates, atoms=3, sparsity=1)
    assert (np.count_nonzero(codes, axis=1) == 1).all()
    np.testing.assert_allclose(codes @ dictionary, templates, atol=1e-4)


def test_a_single_atom_gets_the_sign_of_its_sectors_boundary():
    rise = np.tile(np.sign(np.arange(-3, 4)), (3, 1))
    observations = np.random.default_rng(0).normal(0, 0.3, (5, 4, 64, 3, 7))
    observations[:, 0] += np.where(sector_of_vertices(2) == 0, -1, 1)[:, None, None] * rise
    patterns = learn_patterns(observations, sector_of_vertices(2), ts.PUBLISHED.patterns)
    lower, upper = patterns.templates
    np.testing.assert_allclose([lower, upper], [-rise, rise], atol=0.1)


def test_correlation_matches_scikit_image():
    rng = np.random.default_rng(0)
    strips = rng.random((3, 5, 40))
    patterns = rng.random((2, 5, 7))
    expected = [[match_template(strip, pattern)[0] for strip in strips] for pattern in patterns]
    np.testing.assert_allclose(correlate(strips, patterns, floor=0), expected, atol=1e-4)


@pytest.mark.parametrize("grey", [0, 7.3])
def test_a_flat_strip_correlates_with_nothing(grey):
    pattern = np.random.default_rng(0).random((1, 5, 7))
    assert not correlate(np.full((1, 5, 20), grey), pattern, floor=0).any()


def test_the_threshold_runs_from_each_strips_mean_to_its_peak():
    response = np.array([[0, 0, 0.5, 0.95, 1], [0, 0, 0, 0.1, 0], [0, 0, 0, 0, 0]])
    assert threshold_peaks(response, 0.9).sum(axis=1).tolist() == [2, 1, 0]
    assert threshold_peaks(response, 0).sum(axis=1).tolist() == [3, 1, 0]


def test_a_template_is_found_where_it_was_cut(phantom):
    frame = next(ts.steps(phantom.scan)).frame
    settings = ts.Settings()
    strips = cut_strips(frame, settings.patterns, settings.pose)
    radius = frame.probe_radius + 30
    point = radius * np.array([np.cos(np.radians(20)), np.sin(np.radians(20))])
    point[0] -= frame.probe_radius
    response = correlate(strips.pixels, cut_templates(frame, settings.patterns, point[None]), 0)
    assert strips.put_back(response, point[None]).item() == pytest.approx(1, abs=1e-3)
    assert np.ptp(strips.degrees) == pytest.approx(150, abs=12)
