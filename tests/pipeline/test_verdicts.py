import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice


@pytest.fixture(scope="module")
def hard_results():
    cases = [ts.simulate(seed, (192, 256), difficulty=1) for seed in range(60)]
    return [(ts.segment(case.scan), case.mask) for case in cases]


def test_confidence_is_lower_where_the_outline_is_worse(hard_results):
    scores = np.array([(dice(r.mask, mask), r.confidence) for r, mask in hard_results if r.found])
    overlaps, confidences = scores.T
    assert overlaps[confidences >= 0.5].mean() > overlaps[confidences < 0.5].mean() + 0.04


def test_pins_that_change_nothing_do_not_raise_the_confidence(hard_results):
    doubtful = [result for result, _ in hard_results if result.found and result.confidence < 0.5]
    assert len(doubtful) >= 3
    for result in doubtful:
        pinned = result.refit(result.outline.vertices[::8])
        assert pinned.confidence <= result.confidence + 0.01
        assert pinned.status == "review"


def test_pins_that_mend_a_doubtful_outline_raise_the_confidence(hard_results):
    gains = []
    for result, mask in hard_results:
        if result.found and result.confidence < 0.5:
            truth = ts.Contour.from_mask(mask).corresponding(8).vertices
            gains.append(result.refit(truth).confidence - result.confidence)
    assert np.median(gains) > 0.05


def test_a_pin_far_from_any_boundary_lowers_the_confidence(phantom):
    result = ts.segment(phantom.scan)
    vertex = result.outline.vertices[20]
    astray = result.refit([vertex + 0.8 * (vertex - result.outline.centroid)])
    assert (result.status, astray.status) == ("ok", "review")
    assert "pin" in astray.message


def test_the_interval_holds_the_true_volume_and_is_in_the_row(volume):
    result = ts.segment(volume.scan)
    measures, row = result.measures, ts.Findings(result).row()
    true_ml = volume.mask.sum() * np.prod(volume.scan.spacing) / 1000
    assert (
        0.7 * true_ml < measures.volume_low_ml < true_ml < measures.volume_high_ml < 1.4 * true_ml
    )
    assert row["volume_low_ml"] < row["volume_ml"] < row["volume_high_ml"]
    assert "90% interval" in str(result)


def test_a_scan_that_stops_half_way_through_the_gland_is_for_review(volume):
    middle = int(np.flatnonzero(volume.mask.any(axis=(1, 2))).mean())
    whole = ts.segment(volume.scan)
    half = ts.segment(ts.Scan(volume.scan.pixels[:middle], volume.scan.spacing))
    assert (whole.status, half.status) == ("ok", "review")
    assert "cuts" in half.message
    assert half.measures.volume_high_ml > 1.5 * half.measures.volume_ml


def test_a_frame_that_shows_half_of_the_gland_is_for_review(phantom):
    middle = round(np.argwhere(phantom.mask)[:, 1].mean()) + 10
    assert ts.segment(ts.Scan(phantom.scan.pixels[:, :middle])).status == "review"
