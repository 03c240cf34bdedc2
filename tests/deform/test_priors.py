import numpy as np
import pytest

from napari_trusseg.deform.loop import Proposal, converge, deform
from napari_trusseg.deform.priors import ShapePrior
from napari_trusseg.shapes.alignment import Pose, plane_rotation
from napari_trusseg.shapes.distribution import ShapeModel


def prior_round(start):
    return ShapePrior.around(start, ShapeModel(start, np.zeros((1, *start.shape))))


def proposal_of(targets, certainty):
    normals = targets / np.linalg.norm(targets, axis=1, keepdims=True)
    return Proposal(np.arange(len(targets)), targets, normals, np.ones(len(targets)) * certainty)


@pytest.mark.parametrize("ndim", [2, 3])
def test_the_loop_settles_on_a_larger_circle_or_sphere(ndim):
    directions = np.random.default_rng(0).normal(size=(80, ndim))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    prior = prior_round(20 * directions)
    proposal = proposal_of(23 * directions, certainty=3)
    history = list(deform(prior.start, lambda _: proposal, prior.refit, iterations=50))
    assert len(history) == 2
    _, vertices = history[-1]
    np.testing.assert_allclose(np.linalg.norm(vertices, axis=1), 23, atol=0.4)


@pytest.mark.parametrize("iterations", [0, 1, 3])
def test_converge_returns_the_vertices_after_the_last_iteration(circle, iterations):
    def propose_twice_the_size(vertices):
        return proposal_of(2 * vertices, certainty=1)

    last = converge(circle(1), propose_twice_the_size, lambda found: found.targets, iterations)
    np.testing.assert_allclose(last, circle(2**iterations))


def test_a_target_with_no_certainty_has_no_effect(circle):
    targets = circle(20)
    targets[5] *= 3
    certainty = np.ones(64)
    certainty[5] = 0
    refitted = prior_round(circle(20)).refit(proposal_of(targets, certainty))
    np.testing.assert_allclose(refitted, circle(20), atol=1e-9)


def test_the_affine_refit_is_exact_for_a_posed_shape(circle):
    start = circle(1) * [15, 25]
    targets = Pose(np.array([1.2, 0.9]), plane_rotation(12), np.array([3, -2])).apply(start)
    refitted = prior_round(start).refit_affine(proposal_of(targets, certainty=1))
    np.testing.assert_allclose(refitted, targets, atol=1e-6)
