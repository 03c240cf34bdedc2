import csv
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from distributed import LocalCluster
from PIL import Image

import napari_trusseg as ts
from napari_trusseg.cohort import tasks
from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.record import Review
from napari_trusseg.cohort.reopening import reopen
from napari_trusseg.cohort.saving import save_case

STORED = Path(__file__).parents[1] / "stored"


def rows_of(folder="out"):
    with open(f"{folder}/results.csv", encoding="utf-8") as file:
        return {row["stem"]: row for row in csv.DictReader(file)}


def contents(folder):
    return {p.name: p.read_bytes() for p in Path(folder).iterdir() if p.is_file()}


@pytest.fixture
def segmented(monkeypatch):
    """The names of the scans that a run had to segment."""
    names = []

    def counting(scan, *arguments, **options):
        names.append(scan.name)
        return ts.segment(scan, *arguments, **options)

    monkeypatch.setattr(tasks, "segment", counting)
    return names


def blank(*names):
    for name in map(Path, names):
        name.parent.mkdir(exist_ok=True)
        Image.new("L", (32, 32)).save(name)


def test_a_folder_that_gives_no_scan_fails_alone(trusseg, series):
    blank("good/a.png", "gap/1.png", "gap/2.png", "gap/4.png")
    Path("empty").mkdir()
    path = series("good/s", np.zeros((3, 16, 16), np.uint8), (5, 1, 1)) / "IM1"
    path.write_bytes(path.read_bytes().replace(b"20.25", b"20,25"))
    trusseg("segment good gap empty --stack --out out", status=1)
    statuses = {stem: row["status"] for stem, row in rows_of().items()}
    assert statuses == {"a": "review", "s": "failed", "gap": "failed", "empty": "failed"}


def test_the_reason_for_a_failure_is_whole_and_quotes_no_library(trusseg, series, monkeypatch):
    series(".", np.indices((3, 16, 16), np.uint8)[0], (5, 1, 1), heights=[0, 1.5, 1.5])
    trusseg("segment . --out out", status=1)
    assert (
        "have one position. Remove one, or export one volume at a time."
        in Path("out/results.csv").read_text()
    )
    blank("a.png")
    monkeypatch.setattr(tasks, "segment", lambda *_: int("Secret"))
    printed = trusseg("segment a.png --out out", status=1)
    assert "Secret" not in printed + Path("out/results.csv").read_text()


def test_a_scan_keeps_its_stem_as_the_cohort_grows(trusseg):
    blank("p1/us.png", "p2/us.png")
    for inputs in "p1", "p1 p2", "p2":
        trusseg(f"segment {inputs} --out out")
    assert list(rows_of()) == ["us", "p2_us"]


def test_a_folder_named_like_an_export_can_be_its_own_output(trusseg):
    blank("us_images/a.png", "us_images/b_mask.png")
    for _ in range(2):
        assert "like exports: b_mask.png\n" in trusseg("segment us_images --out us_images")
    assert list(rows_of("us_images")) == ["a"]


def test_a_table_with_one_changed_cell_is_kept(trusseg):
    blank("in/a.png", "in/space .png")
    trusseg("segment in --out out")
    assert "edited" not in trusseg("segment in --out out --format png")
    assert list(rows_of()) == ["a", "space"]
    table = Path("out/results.csv")
    table.write_bytes(edited := table.read_bytes().replace(b"a.png,review", b"a.png,exclude"))
    trusseg("segment in --out out")
    assert Path("out/results-edited.csv").read_bytes() == edited


def test_a_metaimage_with_new_pixels_under_the_same_header_is_another_scan(trusseg, segmented):
    for value in 0, 0, 1:
        sitk.WriteImage(sitk.Image(32, 32, sitk.sitkUInt8) + value, "a.mhd")
        trusseg("segment a.mhd --out out")
    assert len(segmented) == 2


def test_a_run_makes_again_only_what_is_missing(trusseg, dataset, segmented):
    trusseg("segment dataset/images --out whole --format mask,html")
    shutil.copytree("whole", "out")
    for name in "results.csv", "phantom0101_report.html", ".trusseg/phantom0103.json":
        Path("out", name).unlink()
    segmented.clear()
    assert "4 of 6 were already done" in trusseg(
        "segment dataset/images --out out --format mask,html"
    )
    assert segmented == ["phantom0101.nrrd", "phantom0103.nrrd"]
    assert contents("out") == contents("whole")


def test_a_changed_model_redoes_all_but_what_the_user_reviewed(trusseg, dataset, model):
    trusseg("segment dataset/images --out out")
    before, folder = contents("out"), Folder(Path("out"))
    record, findings = reopen(folder, folder.record("phantom0102"))
    fixed = findings.result.refit(findings.result.outline.vertices[[9]] + 6)
    save_case(folder, replace(record, review=Review.ACCEPTED), ts.Findings(fixed), keep=False)

    model.save("m.trusseg")
    printed = trusseg("segment dataset/images --out out --model m.trusseg --format png")
    assert "5 of 6 were redone with this model" in printed
    rows = rows_of()
    assert (rows["phantom0100"]["model"], rows["phantom0100"]["edited"]) == (
        model.fingerprint,
        "no",
    )
    assert (rows["phantom0102"]["review"], rows["phantom0102"]["edited"]) == ("accepted", "yes")
    np.testing.assert_array_equal(ts.read_mask("out/phantom0102_mask.nrrd"), fixed.mask)
    assert Path("out/phantom0102_overlay.png").exists()
    assert contents("out/replaced")["phantom0100_mask.nrrd"] == before["phantom0100_mask.nrrd"]


def test_inputs_with_one_stem_do_not_collide(trusseg, phantoms):
    names = {"a/scan.png": "a_scan_png", "a/scan.tif": "a_scan_tif", "b/Scan.png": "b_Scan"}
    for name, case in zip(names, phantoms, strict=False):
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(case.scan.pixels).save(name)
    trusseg("segment a b a/scan.png --out out")
    assert list(rows_of()) == list(names.values())
    for name, stem in names.items():
        expected = ts.segment(ts.read_scan(name)).mask
        np.testing.assert_array_equal(ts.read_mask(f"out/{stem}_mask.png"), expected)


def test_a_dicom_cohort_gets_every_format_and_only_dicom_names_the_patient(trusseg, series, volume):
    series("in/p1/study", volume.scan.pixels, volume.scan.spacing)
    Path("in/broken.dcm").write_bytes(b"Secret")
    Path("psa.csv").write_text("\ufeffScan;PSA\n;\nstudy;6,5\n", "utf-8")
    options = "--format mask,csv,stl,png,html,seg,rtstruct --margin 3,posterior=0 --psa psa.csv"
    options += " --spacing 1"
    printed = trusseg(f"segment in --out out {options}", status=1)
    rows = rows_of()
    assert {stem: row["status"] for stem, row in rows.items()} == {
        "broken": "failed",
        "study": "ok",
    }
    volume_ml = float(rows["study"]["volume_ml"])
    assert float(rows["study"]["psa_density"]) == pytest.approx(6.5 / volume_ml, rel=1e-4)
    assert float(rows["study"]["with_margin_ml"]) > 1.2 * volume_ml
    files = [path for path in Path("out").rglob("*") if path.is_file()]
    assert len([path for path in files if path.parent.name == "out"]) == 11
    naming = {path.name for path in files if b"secret" in path.read_bytes().lower()}
    assert naming == {"study_seg.dcm", "study_rtstruct.dcm"}
    assert "secret" not in printed.lower()
    assert "Prostate+margin" in trusseg("info out/study_rtstruct.dcm")
    assert "1.000" in trusseg("evaluate out/study_mask.nii.gz out/study_rtstruct.dcm")


def test_a_format_that_needs_the_sides_is_left_out_until_they_are_given(trusseg, volume):
    Path("slices").mkdir()
    for number, pixels in enumerate(volume.scan.pixels[::4]):
        Image.fromarray(pixels).save(f"slices/{number}.png")
    line = "segment slices --stack --spacing 1 --step 5.6 --out out --format mask,rtstruct"
    assert "--patient-left" in trusseg(line, status=1)
    assert float(rows_of()["slices"]["volume_ml"]) == pytest.approx(volume.mask.sum() * 1.4e-3, 0.1)
    trusseg(f"{line} --patient-left right --base-end last")
    derived = ts.read_scan("out/slices_images")
    np.testing.assert_array_equal(
        ts.read_mask("out/slices_rtstruct.dcm", scan=derived),
        ts.read_mask("out/slices_mask.nii.gz"),
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("scan,psa\nframe,6,5\n", "Row 2 has more cells"),
        ("scan,PSA,psa\nframe,6,9\n", "two columns named psa"),
    ],
)
def test_an_ambiguous_psa_table_is_refused(trusseg, png, text, cause):
    Path("psa.csv").write_text(text)
    assert cause in trusseg("segment frame.png --out out --psa psa.csv", status=1)


def test_a_psa_stays_with_the_folder_that_the_table_names(trusseg, png):
    for folder in "p1", "p2", "p3":
        Path(folder).mkdir()
        Path(folder, "us.png").write_bytes(Path("frame.png").read_bytes() + folder.encode())
    Path("psa.csv").write_text("scan,psa\np2/us.png,4\nC:\\scans\\P3\\us.png,7\n")
    assert "no PSA for" in trusseg("segment p1 p2 p3 --out out --psa psa.csv")
    records = sorted(Folder(Path("out")).records(), key=lambda record: record.stem)
    assert [record.recipe.details.psa for record in records] == [None, 4, 7]


def test_a_series_with_no_pixel_size_takes_a_typed_one_and_keeps_its_step(trusseg, series, volume):
    folder = series("p1", volume.scan.pixels, volume.scan.spacing, PixelSpacing=None)
    assert ts.read_scan(folder).spacing is None
    scan = ts.read_scan(folder, spacing=1)
    assert scan.spacing == (1.4, 1, 1)
    np.testing.assert_array_equal(scan.pixels, volume.scan.pixels)
    trusseg(
        "segment p1 --out out --spacing 1 --format rtstruct --patient-left right --base-end last"
    )
    assert Path("out/p1_rtstruct.dcm").exists()


def test_a_full_disk_leaves_earlier_results_whole(trusseg, png, monkeypatch):
    trusseg("segment frame.png --out out --format mask,html")
    before, area = contents("out"), rows_of()["frame"]["area_px"]

    def fill_the_disk(path, *_, **__):
        path.write_bytes(b"half")
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    assert "No space" in trusseg("segment frame.png --out out --method mrf --overwrite", status=1)
    (row,) = rows_of().values()
    assert (row["status"], row["area_px"]) == ("ok", area)
    assert row["message"].startswith("This row is from an earlier run. frame: Cannot write here")
    assert contents("out") == before | {"results.csv": Path("out/results.csv").read_bytes()}


def test_a_dask_cluster_writes_the_same_files(trusseg, dataset, model, segmented):
    model.save("m.trusseg")
    Path("dataset/images/bad.png").touch()
    line = "segment dataset/images --model m.trusseg"
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster:
        trusseg(f"{line} --out out --scheduler {cluster.scheduler_address}", status=1)
    assert segmented == []
    trusseg(f"{line} --out here", status=1)
    assert contents("out") == contents("here")


def test_review_progress_of_format_1_opens_whole(tmp_path):
    shutil.copytree(STORED / "review-1", tmp_path / "review")
    folder = Folder(tmp_path / "review" / "out")
    (record,) = folder.records()
    _, findings = reopen(folder, record)
    edits = findings.result.edits
    assert (record.review, len(edits.pins), len(edits.slices), edits.apex) == ("accepted", 2, 1, 9)
    assert findings.details == ts.Details(6.5, ts.Margins(left=3), ts.Sides("right", "first"))
    assert findings.structures["Urethra"].sum() == 12
    np.testing.assert_array_equal(
        findings.result.mask, ts.read_mask(folder.path / "scan_mask.nrrd")
    )
