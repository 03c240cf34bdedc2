import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pydicom
import pypdf
import pytest

import napari_trusseg as ts
from napari_trusseg.exporting.report import Report

SIDES = ts.Sides("right", "last")


@pytest.fixture(scope="module")
def result(volume):
    return ts.segment(volume.scan)


def test_the_slice_areas_start_at_the_base_and_add_up_to_the_volume():
    result = ts.segment(ts.simulate(1, (14, 96, 112), spacing=(5, 0.8, 0.8)).scan)
    areas = np.trim_zeros(result.mask.sum(axis=(1, 2))) * 0.64
    for base, expected in ("first", areas), ("last", areas[::-1]):
        table = Report.of(ts.Findings(result, ts.Details(sides=ts.Sides(base=base)))).tables[-1]
        assert list(table.rows)[:2] == ["0.0 mm", "5.0 mm"]
        assert list(table.rows.values()) == [f"{area:.0f} mm²" for area in expected]
    assert areas.sum() * 5 / 1000 == pytest.approx(result.measures.volume_ml)


def test_names_appear_only_when_typed_and_stay_text(series, volume, tmp_path):
    result = ts.segment(series("p1", volume.scan.pixels, volume.scan.spacing))
    (page,) = ts.export(result, tmp_path / "plain", ["html"])
    assert not re.search(
        "(?i)secret|patient id|operator", page.read_text("utf-8").split("base64")[0]
    )
    details = ts.Details(patient_id="<i>$a$", operator="O'Neil & Zoë")
    findings = ts.Findings(result, details, {"<b>": result.mask})
    (page,) = ts.export(findings, tmp_path / "named", ["html"])
    text = page.read_text("utf-8")
    for shown in "&lt;i&gt;$a$", "O&#x27;Neil &amp; Zoë", "&lt;b&gt;", "Signature":
        assert shown in text
    with pytest.raises(ts.TrussegError, match="another patient ID"):
        ts.export(findings, tmp_path / "named", ["rtstruct"])


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")
def test_the_fullest_pdf_is_one_page_with_all_its_text_above_the_signature(result, tmp_path):
    others = {f"{number:02} {'W' * 60}": result.mask for number in range(24)}
    details = ts.Details(6.5, ts.Margins.parse("3"), patient_id="$A$-17")
    findings = ts.Findings(result, details, others)
    (path,) = ts.export(findings, tmp_path, ["pdf"])
    assert ts.export(findings, tmp_path, ["pdf"]) == [path]  # the same bytes replace nothing
    text = subprocess.check_output(["pdftotext", "-layout", path, "-"], text=True)
    assert text.count("\f") == 1
    places = [text.index(words) for words in ("$A$-17", "23 WWW", "not a medical", "Signature")]
    assert places == sorted(places)


@pytest.mark.parametrize(("step", "spacing"), [(1.4, 4.2), (0.8, 5)])
def test_an_rtstruct_has_the_plane_spacing_from_the_base_on(tmp_path, step, spacing):
    result = ts.segment(ts.simulate(0, (round(80 / step), 80, 96), spacing=(step, 1, 1)).scan)
    findings = ts.Findings(result, ts.Details(sides=SIDES, plane_spacing=spacing))
    images, path, seg = ts.export(findings, tmp_path, ["rtstruct", "seg"])
    contours = pydicom.dcmread(path).ROIContourSequence[0].ContourSequence
    heights = np.unique([contour.ContourData[2] for contour in contours])
    np.testing.assert_allclose(np.diff(heights), spacing, atol=1e-3)
    assert heights[-1] == pytest.approx(step * np.flatnonzero(result.mask.any(axis=(1, 2)))[-1])

    derived = ts.read_scan(images)
    assert derived.spacing == pytest.approx((spacing, 1, 1))
    for file in path, seg:
        voxels = ts.read_mask(file, scan=derived).sum()
        assert voxels * spacing / 1000 == pytest.approx(result.measures.volume_ml, rel=0.06)
        assert ts.compare(ts.read_mask(file, scan=result.scan), result.mask).dice > 0.92


def test_planes_are_not_made_up_between_coarse_slices(result, tmp_path):
    details = ts.Details(sides=SIDES, plane_spacing=2)
    with pytest.raises(ts.TrussegError, match="whole multiple"):
        ts.export(ts.Findings(result, details), tmp_path, ["rtstruct"])


def test_two_typed_patients_never_share_a_study(result, tmp_path):
    details = ts.Details(sides=SIDES, gland_name="CTV", margin_name="PTV", operator="Zoë")
    files = []
    for patient in "AB":
        own = replace(details, patient_id=patient, margins=ts.Margins.parse("3"))
        files.append(
            pydicom.dcmread(
                ts.export(ts.Findings(result, own), tmp_path / patient, ["rtstruct"])[1]
            )
        )
    assert files[0].StudyInstanceUID != files[1].StudyInstanceUID
    assert [roi.ROIName for roi in files[0].StructureSetROISequence] == ["CTV", "PTV"]
    assert (files[1].PatientID, files[1].OperatorsName) == ("B", "Zoë")


def test_a_pdf_keeps_names_in_other_scripts(result, tmp_path):
    names = "山田たろう 张伟 김민준 Иванов Müller"
    (path,) = ts.export(ts.Findings(result, ts.Details(operator=names)), tmp_path, ["pdf"])
    assert names in pypdf.PdfReader(path).pages[0].extract_text()
