import csv

import numpy as np
import pytest
from PIL import Image

import napari_trusseg as ts
from napari_trusseg.pipeline.pairing import split_screen


@pytest.fixture(scope="module")
def frames():
    return [ts.simulate(0, (192, 256), spacing=0.4, plane=p) for p in ("transverse", "sagittal")]


@pytest.fixture(scope="module")
def results(frames):
    return [ts.segment(frame.scan) for frame in frames]


@pytest.fixture
def pictures(frames, tmp_path):
    for name, frame in zip("ts", frames, strict=True):
        Image.fromarray(frame.scan.pixels).save(tmp_path / f"{name}.png")
    Image.fromarray(np.vstack([frame.scan.pixels for frame in frames])).save(tmp_path / "both.png")


def test_each_diameter_comes_from_its_own_plane(frames, results):
    measures = ts.two_view(*results)
    across, along = (frame.mask for frame in frames)
    true_mm = 0.4 * np.array([across.sum(1).max(), across.sum(0).max(), along.sum(1).max()])
    found_mm = measures.width_mm, measures.height_mm, measures.length_mm
    assert found_mm == pytest.approx(true_mm, rel=0.1)
    assert measures.ellipsoid_ml == pytest.approx(np.prod(found_mm) * np.pi / 6000)


def test_swapped_frames_and_other_patients_are_refused(results, dicom):
    with pytest.raises(ts.TrussegError, match="Swap the two"):
        ts.two_view(*results[::-1])
    files = [dicom(f"IM{n}", r.scan.pixels, PatientID=str(n)) for n, r in enumerate(results)]
    with pytest.raises(ts.TrussegError, match="different patient IDs"):
        ts.two_view(*map(ts.segment, files))


def test_no_calibration_gives_no_volume_and_a_wrong_one_is_for_review(frames, results):
    pixels = frames[1].scan.pixels
    with pytest.warns(ts.TrussegWarning, match="no volume"):
        assert ts.two_view(results[0], ts.segment(ts.Scan(pixels))).ellipsoid_ml is None
    views = ts.TwoViews(results[0], ts.segment(ts.Scan(pixels, 0.65)))
    assert (views.status, views.confidence < 0.5) == ("review", True)
    assert "both pixel sizes" in views.message


@pytest.mark.parametrize("files", ["t.png s.png", "both.png"])
def test_the_command_files_a_row_masks_and_a_report(trusseg, pictures, results, tmp_path, files):
    assert "--spacing" in trusseg(f"two-view {files} --out out", status=1)
    trusseg(f"two-view {files} --spacing 0.4 --psa 6 --out out")
    with open("out/results.csv", encoding="utf-8") as file:
        (row,) = csv.DictReader(file)
    assert float(row["ellipsoid_ml"]) == pytest.approx(ts.two_view(*results).ellipsoid_ml, rel=0.08)
    assert float(row["psa_density"]) == pytest.approx(6 / float(row["ellipsoid_ml"]), rel=1e-3)
    assert len(list((tmp_path / "out").glob(f"{row['stem']}_*_mask.png"))) == 2
    page = (tmp_path / "out" / f"{row['stem']}_report.html").read_text("utf-8")
    assert f"{float(row['ellipsoid_ml']):.1f} mL" in page


def test_the_command_refuses_frames_in_the_wrong_order(trusseg, pictures):
    assert "transverse first" in trusseg("two-view s.png t.png --spacing 0.4 --out out", status=1)


def test_a_single_frame_is_never_taken_for_a_split_screen(phantoms):
    for case in phantoms:
        with pytest.raises(ts.TrussegError, match="no two views"):
            split_screen(case.scan, ts.built_in_model())


def test_a_linear_view_gives_the_same_length_with_and_without_a_black_surround(real_data):
    cut = ts.read_scan(real_data / "brachy-3d" / "images" / "p01.nrrd").pixels[:, :, 82].T
    lengths = [
        ts.segment(ts.Scan(pixels, 0.5), plane="sagittal").measures.length_mm
        for pixels in (cut, cut[:, cut.any(axis=0)])
    ]
    assert lengths[0] == pytest.approx(lengths[1], abs=0.5)


@pytest.mark.parametrize("plane", ["transverse", "sagittal"])
def test_two_frames_of_one_plane_are_for_review(frames, plane):
    scan = frames[plane == "sagittal"].scan
    mirrored = ts.Scan(scan.pixels[:, ::-1], scan.spacing)
    views = ts.TwoViews(
        ts.segment(scan, plane="transverse"), ts.segment(mirrored, plane="sagittal")
    )
    assert views.status == "review"
    assert f"looks {plane}" in views.message
