from dataclasses import replace

import numpy as np
import pydicom
import pytest
import trimesh
from PIL import Image
from scipy import stats

import napari_trusseg as ts
from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.reopening import reopen
from napari_trusseg.cohort.saving import autosave
from napari_trusseg.document.filing import Filing
from napari_trusseg.exporting.formats import FORMATS


@pytest.fixture(scope="module")
def sweep():
    return ts.simulate_sweep(3, (51, 96, 128))


@pytest.fixture(scope="module")
def result(sweep):
    return ts.segment(ts.reconstruct(sweep.scan, (-75, 75), sweep.probe_radius, voxel=0.8))


@pytest.fixture
def loop_file(dicom, sweep):
    """A loop whose header says how its frames lie, which is not how the volume's slices do."""
    return dicom(
        "loop.dcm",
        sweep.scan.pixels,
        PixelSpacing=list(sweep.scan.spacing),
        PatientOrientation=["L", "P"],
        ImagePositionPatient=[0, 0, 0],
        ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
        FrameOfReferenceUID="1.2.3.9",
    )


def test_a_simulated_sweep_has_its_true_volume(sweep, result):
    assert result.status == "ok"
    assert result.measures.volume_ml == pytest.approx(sweep.volume_ml, rel=0.05)
    assert ts.compare(result.mask, sweep.mask_in(result.scan)).dice > 0.96


def test_a_sweep_of_a_real_volume_is_outlined_as_that_volume_is(real_data, benchmark):
    (case,) = ts.read_cases(real_data / "brachy-3d")
    direct = ts.segment(case.scan)
    volume, back = benchmark.swept(case.scan, direct.view.probe, np.arange(-75, 76, 3))
    swept = ts.segment(volume)
    assert swept.measures.volume_ml == pytest.approx(direct.measures.volume_ml, rel=0.05)
    dices = [ts.compare(mask, case.mask).dice for mask in (back(swept.mask), direct.mask)]
    assert dices[0] > dices[1] - 0.02


def test_a_sweep_that_misses_part_of_the_gland_says_so(sweep, result):
    loop = replace(sweep.scan, pixels=sweep.scan.pixels[:37])
    part = ts.segment(ts.reconstruct(loop, sweep.degrees[:37], sweep.probe_radius, voxel=0.8))
    assert 0.85 < part.measures.volume_ml / result.measures.volume_ml < 0.98
    assert part.status == "review"
    assert "sweep misses part of the gland" in part.message
    assert "lower bound" not in result.message


def test_every_export_has_the_volumes_geometry(tmp_path, sweep, loop_file):
    volume = ts.reconstruct(loop_file, (-75, 75), sweep.probe_radius, voxel=1.2)
    result = ts.segment(volume)
    with pytest.raises(ts.TrussegError, match="--patient-left"):
        ts.export(result, tmp_path / "unsided", ["rtstruct"])
    details = ts.Details(sides=ts.Sides(left="right", base="last"))
    ts.export(ts.Findings(result, details), tmp_path / "out", list(FORMATS))

    for name in "mask.nii.gz", "seg.dcm", "rtstruct.dcm", "surface.stl", "slicer.seg.nrrd":
        back = ts.read_mask(tmp_path / "out" / f"loop_{name}", scan=volume)
        assert ts.compare(back, result.mask).dice > 0.98, name
    written = ts.read_scan(tmp_path / "out" / "loop_blanked.nii.gz")
    np.testing.assert_allclose(written.affine, volume.affine, atol=1e-4)
    np.testing.assert_array_equal(written.pixels[result.mask], volume.pixels[result.mask])
    surface = trimesh.load(tmp_path / "out" / "loop_surface.stl")
    assert surface.volume / 1000 == pytest.approx(result.measures.volume_ml, rel=0.02)
    assert pydicom.dcmread(tmp_path / "out" / "loop_seg.dcm").PatientID == "SECRET-17"


@pytest.mark.parametrize("way", [1, -1])
def test_dicom_positions_give_an_export_the_patients_sides(
    tmp_path, sweep, ball, placed_series, way
):
    poses = type(ball)(sweep.probe_radius, sweep.scan.spacing).poses(sweep.degrees)
    poses[:, 2] *= way  # the base is at the last column, or at the first
    result = ts.segment(ts.reconstruct(placed_series(sweep.scan, poses), voxel=1.2))
    ts.export(result, tmp_path / "out", ["seg"], stem="a")
    derived = ts.read_scan(tmp_path / "out" / "a_images")
    exported = ts.read_mask(tmp_path / "out" / "a_seg.dcm", scan=derived)

    def skewness(mask, scan):
        """Tell a gland from its mirror images, wherever it lies."""
        return stats.skew(np.argwhere(mask) @ scan.affine[:, :3].T)

    expected = skewness(result.mask, result.scan)
    assert np.abs(expected).min() > 1e-3
    np.testing.assert_allclose(skewness(exported, derived), expected, atol=1e-4)


def test_the_command_records_the_sweep_and_keeps_a_reviewed_outline(tmp_path, sweep, trusseg):
    (tmp_path / "pictures").mkdir()
    for number, pixels in enumerate(sweep.scan.pixels):
        Image.fromarray(pixels).save(tmp_path / "pictures" / f"{number}.png")
    command = f"segment pictures --out out --probe-radius {sweep.probe_radius} --sweep"
    assert "Give the spacing" in trusseg(f"{command} -75,75", status=1)
    assert "1 ok" in trusseg(f"{command} -75,75 --spacing {sweep.scan.spacing[0]}")

    folder = Folder(tmp_path / "out")
    record, findings = reopen(folder, folder.record("pictures"))
    expected = ts.reconstruct(sweep.scan, (-75, 75), sweep.probe_radius)
    np.testing.assert_array_equal(findings.result.scan.pixels, expected.pixels)
    assert record.row["volume_ml"] == pytest.approx(sweep.volume_ml, rel=0.05)

    autosave(folder, record, findings)
    assert "other options for the sweep" in trusseg(f"{command} 75,-75", status=1)


def test_a_document_of_a_sweep_reopens_from_its_loop(tmp_path, sweep, loop_file):
    loop = ts.read_scan(loop_file, spacing=0.6)
    result = ts.segment(ts.reconstruct(loop, sweep.degrees, 10, voxel=1.2))
    pin = result.outline.vertices[0] + [0, -2, 0]
    pinned = result.refit([pin])
    filing = Filing(Folder(tmp_path / "out"))
    filing.export(ts.Findings(pinned), None, ["mask"])
    _, reopened = reopen(filing.folder, filing.folder.record(filing.record.stem))
    np.testing.assert_array_equal(reopened.result.scan.pixels, result.scan.pixels)
    assert reopened.result.measures.volume_ml == pinned.measures.volume_ml


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sweep -60,60", "needs both"),
        ("--probe-radius 9", "needs both"),
        ("--sweep left,right --probe-radius 9", "such as -60,60"),
        ("--sweep -60,60 --probe-radius 9 --step 5", "has no step"),
    ],
)
def test_wrong_options_stop_the_command_at_once(trusseg, options, message):
    assert message in " ".join(trusseg(f"segment . --out out {options}", status=1).split())
