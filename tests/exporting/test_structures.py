import numpy as np
import pytest
import SimpleITK as sitk
import slicerio

import napari_trusseg as ts

MARGINS = ts.Details(margins=ts.Margins.parse("3"))


@pytest.fixture(scope="module", params=["phantom", "volume"])
def findings(request):
    """A gland on a turned grid, with its margin, one structure inside it and one far from it."""
    scan = request.getfixturevalue(request.param).scan
    image = sitk.GetImageFromArray(scan.pixels)
    image.SetSpacing(scan.spacing[::-1])
    image.SetOrigin((5, -7, 11)[: scan.pixels.ndim])
    image.SetDirection(np.roll(np.eye(scan.pixels.ndim), 1, axis=0).ravel().tolist())
    result = ts.segment(image)
    inner = result.mask.copy()
    inner[..., ::2] = False
    corner = np.zeros_like(inner)
    corner[..., :2, :3] = True
    return ts.Findings(result, MARGINS, {"Empty": corner & inner, "A:=b": inner, "Far": corner})


def test_slicerio_reads_every_structure_whole_by_its_name(findings, tmp_path):
    (path,) = ts.export(findings, tmp_path, ["slicer"])
    segmentation = slicerio.read_segmentation(str(path))
    assert slicerio.segment_names(segmentation) == ["Prostate", "Prostate+margin", "A:=b", "Far"]
    assert len(segmentation["voxels"]) == 3
    for segment in segmentation["segments"]:
        mask = segmentation["voxels"][segment["layer"]] == segment["labelValue"]
        np.testing.assert_array_equal(mask.T.squeeze(), findings.structures[segment["name"]])
        ends = [end for indices in np.nonzero(mask) for end in (indices.min(), indices.max())]
        assert list(segment["extent"]) == ends
    ndim = findings.result.mask.ndim
    columns = [*reversed(range(ndim)), 3]
    np.testing.assert_allclose(segmentation["ijkToLPS"][:3, columns], findings.result.scan.affine)


def test_a_gland_alone_is_a_plain_volume_of_labels(findings, tmp_path):
    (path,) = ts.export(findings.result, tmp_path, ["slicer"])
    voxels = slicerio.read_segmentation(str(path))["voxels"]
    assert voxels.ndim == 3
    np.testing.assert_array_equal(voxels.T.squeeze(), findings.result.mask)


def test_a_segmentation_opens_again_by_any_name(findings, tmp_path):
    inner = findings.others["A:=b"]
    (path,) = ts.export(
        ts.Findings(findings.result, others={"Urètre": inner}), tmp_path, ["slicer"]
    )
    scan = findings.result.scan
    np.testing.assert_array_equal(ts.read_mask(path, "Urètre", scan), inner)
    np.testing.assert_array_equal(ts.read_mask(path, scan=scan), findings.result.mask)


def test_a_label_map_has_the_inner_structures_on_top_and_names_its_values(findings, tmp_path):
    table, path = ts.export(findings, tmp_path, ["labels"])
    rows = "value,name 0,Background 1,Prostate 2,Prostate+margin 4,A:=b 5,Far"
    assert table.read_text("utf-8").split() == rows.split()
    gland = findings.result.mask
    inner = findings.others["A:=b"]
    expected = {1: gland & ~inner, 2: findings.expanded & ~gland, 4: inner}
    for value, mask in expected.items():
        np.testing.assert_array_equal(ts.read_mask(path, value, findings.result.scan), mask)


def test_a_folder_with_both_formats_is_still_evaluated_by_its_masks(phantom, tmp_path):
    ts.write_cases(tmp_path, [phantom])
    ts.segment_folder(tmp_path / "images", tmp_path / "out", formats=["mask", "labels", "slicer"])
    study = ts.evaluate(tmp_path / "out", tmp_path / "labels")
    assert [row["scan"] for row in study.rows] == [phantom.name]
    assert not study.problems
