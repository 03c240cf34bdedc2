import numpy as np
import pytest
from scipy import stats

from napari_trusseg.validation.statistics import describe, signed_rank_p
from napari_trusseg.validation.volumes import volume_summary

VALUES = np.random.default_rng(1).gamma(4, size=60)
PATIENTS = [f"p{number:02}" for number in range(60)]


def test_the_spread_is_scipys():
    ours = describe(VALUES, PATIENTS)
    theirs = stats.describe(VALUES)
    assert (ours["mean"], ours["sd"] ** 2) == pytest.approx((theirs.mean, theirs.variance))
    assert (ours["minimum"], ours["maximum"]) == theirs.minmax
    assert ours["median"] == pytest.approx(stats.scoreatpercentile(VALUES, 50))


@pytest.mark.parametrize("name", ["mean", "median"])
def test_an_interval_is_scipys_percentile_bootstrap(name):
    ours = describe(VALUES, PATIENTS)
    theirs = stats.bootstrap([VALUES], getattr(np, name), method="percentile", random_state=1)
    low, high = theirs.confidence_interval
    ends = ours[f"{name}_low"], ours[f"{name}_high"]
    assert ends == pytest.approx((low, high), abs=0.05 * (high - low))


def test_copies_of_a_patients_scan_do_not_narrow_an_interval():
    once = describe(VALUES, PATIENTS)
    copied = describe(np.tile(VALUES, 5), PATIENTS * 5)
    assert (copied["cases"], copied["patients"]) == (300, 60)
    for end in ("mean_low", "mean_high", "median_low", "median_high"):
        assert copied[end] == pytest.approx(once[end])


def test_one_patient_has_no_interval_and_no_p():
    assert describe(VALUES, ["p"] * 60)["mean_low"] is None
    assert signed_rank_p(VALUES, ["p"] * 60) is None


def test_p_is_that_of_darwins_maize_however_many_scans_a_patient_has():
    # The worked example in SciPy's manual: a rank sum of 24, and an exact p of 0.041.
    heights = np.array([6, 8, 14, 16, 23, 24, 28, 29, 41, -48, 49, 56, 60, -67, 75])
    scans = np.concatenate([heights + 5, heights - 5])
    assert signed_rank_p(scans, PATIENTS[:15] * 2) == pytest.approx(0.041, abs=0.0005)


def test_the_limits_are_those_of_bland_and_altmans_peak_flows():
    wright = [494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427]
    mini = [512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451]
    summary = volume_summary(np.array(wright), np.array(mini))
    bias, sd = -2.1, 38.8  # in their paper of 1986
    assert summary["volume_bias_ml"] == pytest.approx(bias, abs=0.05)
    assert summary["volume_lower_limit_ml"] == pytest.approx(bias - 1.96 * sd, abs=0.15)
    assert summary["volume_upper_limit_ml"] == pytest.approx(bias + 1.96 * sd, abs=0.15)
