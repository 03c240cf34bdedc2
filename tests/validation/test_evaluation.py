import numpy as np
import pytest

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
