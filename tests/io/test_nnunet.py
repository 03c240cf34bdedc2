import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

import napari_trusseg as ts


def test_a_dataset_has_nnunets_layout_and_opens_again(phantoms, tmp_path):
    cases = [replace(case, name="p.png", patient="one") for case in phantoms[:2]]
    ts.write_nnunet(tmp_path, cases)
    description = json.loads((tmp_path / "dataset.json").read_text())
    assert description["numTraining"] == 2
    image = sitk.ReadImage(tmp_path / "imagesTr" / f"p_0000{description['file_ending']}")
    labels = sitk.ReadImage(tmp_path / "labelsTr" / f"p{description['file_ending']}")
    assert image.GetSpacing() == labels.GetSpacing() == pytest.approx(cases[0].scan.spacing)
    expected = cases[0].mask * description["labels"]["prostate"]
    np.testing.assert_array_equal(sitk.GetArrayFromImage(labels), expected)
    opened = {case.name: case.patient for case in ts.read_cases(tmp_path)}
    assert opened == {"p": "one", "p (2)": "one"}


def test_slices_that_were_left_out_are_not_taught_as_background(volume, tmp_path):
    sparse = volume.mask.copy()
    sparse[1::2] = False
    ts.write_nnunet(tmp_path, [ts.Case(volume.scan, sparse)])
    (case,) = ts.read_cases(tmp_path)
    assert ts.compare(case.mask, volume.mask).dice > 0.95


def test_cases_that_nnunet_cannot_learn_together_are_refused(phantom, volume, tmp_path):
    bare = ts.Case(ts.Scan(phantom.scan.pixels), phantom.mask, "bare")
    refused = {"no cases": [], "only frames": [phantom, volume], "bare has no": [phantom, bare]}
    for message, cases in refused.items():
        with pytest.raises(ts.TrussegError, match=message):
            ts.write_nnunet(tmp_path / "set", cases)
    assert not (tmp_path / "set").exists()


def test_a_spacing_in_doubt_gives_a_warning(volume, tmp_path):
    with pytest.warns(ts.TrussegWarning, match="resamples"):
        ts.write_nnunet(tmp_path, [ts.Case(ts.Scan(volume.scan.pixels, 0.5), volume.mask)])


def test_a_folder_in_use_is_left_alone(phantom, tmp_path):
    (tmp_path / "dataset.json").write_text("mine")
    with pytest.raises(ts.TrussegError, match="not empty"):
        ts.write_nnunet(tmp_path, [phantom])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
