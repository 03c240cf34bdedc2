import numpy as np
import pytest
from scipy import stats

import napari_trusseg as ts
from napari_trusseg.validation.volumes import intraclass_correlation


def test_the_icc_is_that_of_shrout_and_fleiss():
    table_2 = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert intraclass_correlation(np.array(table_2)) == pytest.approx(0.29, abs=0.005)


def write_boxes(folder, lengths, spacing=(2, 0.5, 0.5)):
    """Write boxes of 0.2 mL a slice."""
    folder.mkdir()
    scan = ts.Scan(np.zeros((30, 40, 40), np.uint8), spacing)
    for number, length in enumerate(lengths):
        mask = np.zeros(scan.pixels.shape, bool)
        mask[2 : 2 + length, 10:30, 10:30] = True
        ts.write_mask(folder / f"p{number}.nii.gz", mask, scan)
    return folder


def test_a_study_has_each_cases_row_and_the_volumes_bias(tmp_path):
    predictions = write_boxes(tmp_path / "ours", [11, 17, 23])
    study = ts.evaluate(predictions, write_boxes(tmp_path / "true", [10, 15, 20]))
    volumes = [(row["volume_ml"], row["true_volume_ml"]) for row in study.rows]
    np.testing.assert_allclose(volumes, [(2.2, 2), (3.4, 3), (4.6, 4)])
    assert study.summary == pytest.approx(
        {
            "cases": 3,
            "dice_mean": np.mean([20 / 21, 30 / 32, 40 / 43]),
            "dice_worst": 40 / 43,
            "volume_bias_ml": 0.4,
            "volume_lower_limit_ml": 0.4 - 1.96 * 0.2,
            "volume_upper_limit_ml": 0.4 + 1.96 * 0.2,
            "volume_icc": 2.4 / (2.44 + 2 * 0.22 / 3),
        }
    )


def test_frames_have_no_millilitres(dataset):
    summary = ts.evaluate(dataset / "labels", dataset / "labels").summary
    assert (summary["dice_mean"], summary["volume_bias_ml"], summary["volume_icc"]) == (
        1,
        None,
        None,
    )


def test_every_case_that_is_left_out_is_named(tmp_path):
    predictions = write_boxes(tmp_path / "ours", [10, 10])
    (predictions / "p1.nii.gz").write_bytes(b"broken")
    with pytest.warns(ts.TrussegWarning) as warned:
        study = ts.evaluate(predictions, write_boxes(tmp_path / "true", [10, 10, 10]))
    assert (list(study.comparisons), study.unpredicted) == (["p0"], ("p2",))
    assert ["p1" in str(warned[0].message), "p2" in str(warned[1].message)] == [True, True]


def test_a_study_of_nothing_is_an_error(tmp_path, dataset):
    with pytest.raises(ts.TrussegError, match="matching name"):
        ts.evaluate(write_boxes(tmp_path / "ours", [10]), dataset / "labels")


def row_of(rows, metric):
    (row,) = (row for row in rows if row["metric"] == metric)
    return row


def test_the_volumes_intervals_are_scipys(tmp_path):
    true = np.arange(8, 24)
    ours = true + np.random.default_rng(0).integers(-3, 5, len(true))
    study = ts.evaluate(write_boxes(tmp_path / "ours", ours), write_boxes(tmp_path / "true", true))

    def lower_limit(ours, true):
        return 0.2 * (np.mean(ours - true) - 1.96 * np.std(ours - true, ddof=1))

    theirs = stats.bootstrap(
        [ours, true], lower_limit, paired=True, method="percentile", random_state=0
    )
    row = study.volume_agreement[1]
    assert row["value"] == pytest.approx(lower_limit(ours, true))
    assert (row["low"], row["high"]) == pytest.approx(theirs.confidence_interval, abs=0.05)


def test_patients_come_from_the_datasets_table_or_else_from_the_names(tmp_path):
    labels = write_boxes(tmp_path / "labels", [10, 12, 14])
    (labels / "p2.nii.gz").rename(labels / "p1_2.nii.gz")
    assert ts.evaluate(labels, labels).patients == {"p0": "p0", "p1": "p1", "p1_2": "p1"}

    (tmp_path / "patients.csv").write_text("scan,patient\np0,a\np1,a\np1_2,a")
    assert row_of(ts.evaluate(labels, labels).statistics, "dice")["patients"] == 1

    (tmp_path / "patients.csv").write_text("scan,patient\np0,a")
    with pytest.warns(ts.TrussegWarning, match="No patient is given"):
        assert ts.evaluate(labels, labels).patients["p0"] == "p0"


def test_two_sets_are_compared_in_the_cases_that_both_have(tmp_path):
    labels = write_boxes(tmp_path / "true", [10, 10, 10])
    ours = write_boxes(tmp_path / "ours", [20, 11, 12])
    other = write_boxes(tmp_path / "other", [10, 14, 17])
    (other / "p0.nii.gz").unlink()
    (other / "p1.nii.gz").rename(other / "P1_mask.nii.gz")
    with pytest.warns(ts.TrussegWarning, match="other predictions.*p0"):
        study = ts.evaluate(ours, labels, against=other)
    row = row_of(study.differences, "volume_ml")
    assert (row["cases"], row["mean"], row["minimum"]) == pytest.approx((2, -0.8, -1))


def test_two_sets_with_no_case_in_common_are_an_error(tmp_path):
    labels = write_boxes(tmp_path / "true", [10, 10])
    other = write_boxes(tmp_path / "other", [10, 10])
    (other / "p0.nii.gz").unlink()
    with pytest.raises(ts.TrussegError, match="both sets"):
        ts.evaluate(write_boxes(tmp_path / "ours", [10]), labels, against=other)


@pytest.mark.parametrize("reviewed", ["ours", "true"])
def test_an_excluded_case_is_left_out_and_named(tmp_path, reviewed):
    folders = [write_boxes(tmp_path / name, [10, 10]) for name in ("ours", "true")]
    table = "scan,review,stem\nx.dcm,accepted,p0\ny.dcm,excluded,p1"
    (tmp_path / reviewed / "results.csv").write_text(table)
    with pytest.warns(ts.TrussegWarning, match="excluded: p1"):
        study = ts.evaluate(*folders)
    assert (list(study.comparisons), study.excluded, study.unpredicted) == (["p0"], ("p1",), ())


def test_an_empty_prediction_counts_in_dice_and_not_in_the_distances(tmp_path):
    labels = write_boxes(tmp_path / "true", [10, 10])
    rows = ts.evaluate(write_boxes(tmp_path / "ours", [10, 0]), labels).statistics
    assert (row_of(rows, "dice")["mean"], row_of(rows, "hd95")["cases"]) == (0.5, 1)


def test_millimetres_and_pixels_are_never_averaged_together(tmp_path):
    labels = write_boxes(tmp_path / "true", [10])
    ts.write_mask(labels / "frame.png", np.eye(32, dtype=bool), ts.Scan(np.zeros((32, 32))))
    rows = ts.evaluate(labels, labels).statistics
    counts = {row["unit"]: row["cases"] for row in rows if row["metric"] == "hd95"}
    assert counts == {"mm": 1, "px": 1}


def test_two_spacings_for_one_grid_give_no_volume_until_the_true_one_is_given(tmp_path):
    fine = write_boxes(tmp_path / "fine", [10])
    coarse = write_boxes(tmp_path / "coarse", [10], spacing=(3, 0.8, 0.8))
    for pair in (fine, coarse), (coarse, fine):
        with pytest.raises(ts.TrussegError, match="true spacing"):
            ts.evaluate(*pair)
        (row,) = ts.evaluate(*pair, spacing=0.5, step=2).rows
        assert (row["dice"], row["true_volume_ml"]) == (1, pytest.approx(2))


def test_a_dicom_frames_own_seg_is_scored_in_mm(tmp_path, dicom, phantom):
    path = dicom("site/images/a.dcm", phantom.scan.pixels, PixelSpacing=[0.5, 0.5])
    ts.segment_folder(path, tmp_path / "out", formats=["mask", "seg"])
    (tmp_path / "site" / "labels").mkdir()
    (tmp_path / "out" / "a_seg.dcm").rename(tmp_path / "site" / "labels" / "a.dcm")
    (row,) = ts.evaluate(tmp_path / "out", tmp_path / "site" / "labels").rows
    assert (row["dice"], row["unit"]) == (1, "mm")
