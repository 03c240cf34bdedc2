import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.validation.cross_validation import split


def ball(radius, ndim=2, size=101):
    return np.linalg.norm(np.indices((size,) * ndim) - size // 2, axis=0) <= radius


def test_overlaps_of_two_rectangles():
    truth, predicted = np.zeros((2, 10, 10), bool)
    truth[:4, :5], predicted[:4, 2:10] = True, True  # 12 shared, 20 extra, 8 missed
    scores = ts.compare(predicted, truth)
    assert scores.dice == pytest.approx(24 / 52)
    assert scores.jaccard == pytest.approx(12 / 40)
    assert scores.sensitivity == pytest.approx(12 / 20)
    assert scores.accuracy == pytest.approx(72 / 100)


def test_a_mask_agrees_with_itself():
    scores = ts.compare(ball(20), ball(20))
    assert (scores.dice, scores.mean_signed_distance, scores.hausdorff) == (1, 0, 0)


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize(("radius", "sign"), [(26, 1), (14, -1)])
def test_concentric_balls_lie_their_difference_apart(ndim, radius, sign):
    scores = ts.compare(ball(radius, ndim, 61), ball(20, ndim, 61), (0.5,) * ndim)
    assert scores.unit == "mm"
    assert scores.mean_signed_distance == pytest.approx(3 * sign, abs=0.2)
    for distance in scores.mean_absolute_distance, scores.maximum_distance, scores.hd95:
        assert distance == pytest.approx(3, abs=0.4)


def test_a_shift_cancels_in_the_signed_mean_only():
    scores = ts.compare(np.roll(ball(40), 4, axis=1), ball(40))
    assert scores.unit == "px"
    assert scores.mean_signed_distance == pytest.approx(0, abs=0.3)
    assert scores.mean_absolute_distance == pytest.approx(4 * 2 / np.pi, abs=0.3)
    assert scores.hausdorff == 4


def test_a_missed_speck_shows_in_hausdorff_alone():
    truth = ball(20)
    truth[50, 90] = True
    scores = ts.compare(ball(20), truth)
    assert (scores.maximum_distance, scores.hd95, scores.hausdorff) == (0, 0, 20)


def test_distances_follow_the_spacing_of_their_own_axis():
    assert ts.compare(np.roll(ball(20), 3, axis=0), ball(20), (2, 0.1)).hausdorff == pytest.approx(
        6
    )


def test_an_empty_prediction_scores_0_and_has_no_distances():
    scores = ts.compare(~ball(999), ball(20))
    assert (scores.dice, scores.hausdorff) == (0, None)


def test_overlap_and_volume_errors_and_the_surface_distance_of_a_larger_ball():
    scores = ts.compare(ball(22, 3, 51), ball(20, 3, 51))
    assert scores.volume_error == pytest.approx(1.1**3 - 1, abs=0.01)
    assert scores.overlap_error == pytest.approx(1 - 1.1**-3, abs=0.01)
    assert scores.mean_surface_distance == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("axis", [0, 2])
def test_an_overshoot_at_one_end_counts_against_that_third_alone(axis):
    truth, predicted = np.zeros((2, 20, 8, 8), bool)
    truth[3:12, 2:6, 2:6], predicted[3:15, 2:6, 2:6] = True, True
    thirds = ts.compare_thirds(*(np.moveaxis(m, 0, axis) for m in (predicted, truth)), axis=axis)
    assert [each.volume_error for each in thirds.values()] == [0, 0, 1]
    assert [each.hausdorff for each in thirds.values()] == [0, 0, 3]


def named(*names):
    return [ts.Case(ts.Scan(np.zeros((16, 16))), np.ones((16, 16)), name) for name in names]


def test_patient_i_is_held_out_whole_in_fold_i_mod_folds():
    folds = split(named("p4_1", "p1_1", "p2_1", "p1_2", "p3_1"), 3)
    held_out = [[case.name for case in held] for _, held in folds]
    assert held_out == [["p1_1", "p1_2", "p4_1"], ["p2_1"], ["p3_1"]]
    assert [case.name for case in folds[0][0]] == ["p2_1", "p3_1"]


def test_too_few_patients_for_the_folds():
    with pytest.raises(ts.TrussegError, match="3 folds need 3 patients, and there are 2"):
        split(named("p1_1", "p1_2", "p2_1"), 3)
