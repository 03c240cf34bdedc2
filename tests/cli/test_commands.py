import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice


def rows_of(path):
    with open(path, encoding="utf-8") as file:
        return {row["scan"]: row for row in csv.DictReader(file)}


def test_the_demo_writes_files_where_there_is_no_display(trusseg, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    for variable in "DISPLAY", "WAYLAND_DISPLAY":
        monkeypatch.delenv(variable, raising=False)
    assert "trusseg-demo" in trusseg("demo")
    assert ts.read_mask("trusseg-demo/demo_mask.png").any()
    assert "no display" in trusseg("gui", status=1)


def test_simulate_train_segment_and_evaluate(trusseg):
    trusseg("simulate --out set --count 4 --rows 192 --columns 256")
    assert "4 cases of 4 patients" in trusseg(
        "train set --out m.trusseg --score --set atoms=4 --set training_steps=5"
    )
    assert "cross-validated Dice 0.9" in trusseg("info m.trusseg")
    assert ts.Model.load("m.trusseg").settings.patterns.atoms == 4

    trusseg("segment set/images --out out --model m.trusseg --jobs 2 --format mask,csv,png")
    trusseg("evaluate out set/labels --out scores.csv")
    results, scores = rows_of("out/results.csv"), rows_of("scores.csv")
    for case in ts.read_cases("set"):
        mask = ts.read_mask(f"out/{case.name}_mask.nrrd")
        area = mask.sum() * np.prod(case.scan.spacing)
        assert float(results[case.scan.name]["area_mm2"]) == pytest.approx(area, rel=1e-5)
        assert float(scores[case.name]["dice"]) == pytest.approx(dice(mask, case.mask), abs=1e-5)
        contour = np.loadtxt(f"out/{case.name}_contour.csv", delimiter=",", skiprows=1)
        assert dice(ts.Contour(contour).to_mask(mask.shape), mask) > 0.999


def test_cross_validate_prints_the_baseline_and_writes_a_table_and_overlays(trusseg, dataset):
    printed = trusseg("cross-validate dataset --method mrf")
    rows = rows_of("cross-validation/scores.csv").values()
    assert [row["fold"] for row in rows] == list("012012")
    for stage, column in (
        ("baseline", "blind_dice"),
        ("alone", "pose_dice"),
        ("deformation", "dice"),
    ):
        assert f"{stage} {np.mean([float(row[column]) for row in rows]):.3f}" in " ".join(
            printed.split()
        )
    assert len(list(Path("cross-validation").glob("*_overlay.png"))) == 6


def test_the_built_in_model_is_adapted_and_scored_with_pins(trusseg, dataset):
    options = "dataset --base built-in --set training_steps=5"
    assert f"adapted from model {ts.built_in_model().fingerprint}" in trusseg(
        f"train {options} --out m.trusseg"
    )
    assert "Method learned: from calibrated volumes" in trusseg("info m.trusseg")
    assert "Marked for review: 0 of 0 under" in trusseg(f"cross-validate {options} --pins 3")
    rows = rows_of("cross-validation/scores.csv").values()
    plain, pinned = (np.mean([float(row[key]) for row in rows]) for key in ("dice", "pinned_dice"))
    assert 0.94 < plain < pinned


def test_an_area_in_mm_needs_a_spacing(trusseg, png, phantom):
    trusseg("segment frame.png --out plain")
    trusseg(f"segment frame.png --out given --spacing {phantom.scan.spacing[0]}")
    plain, given = (rows_of(f"{out}/results.csv")["frame.png"] for out in ("plain", "given"))
    assert (plain["area_mm2"], plain["volume_ml"], plain["status"]) == ("", "", "ok")
    assert float(given["area_mm2"]) == pytest.approx(
        ts.segment(phantom.scan).measures.area_mm2, 1e-5
    )


def test_a_given_spacing_replaces_a_files_own_unless_it_is_only_to_fill_in(trusseg, dataset):
    line = "info dataset/images/phantom0100.nrrd --spacing 0.7"
    assert "(file header)" in trusseg(f"{line} --fill-spacing")
    forced = trusseg(line)
    assert forced == trusseg(f"{line} --force-spacing")
    assert "0.7 x 0.7 mm (given)\nYour pixel size of 0.7 x 0.7 mm was used" in forced
    assert "Probe: at the" in forced


def test_bad_files_fail_alone(trusseg, png):
    Path("secret").mkdir()
    Path("secret/[red]empty.png").touch()
    volume = ts.Scan(np.ones((6, 20, 20)))
    ts.write_mask("volume.nrrd", volume.pixels, volume)
    printed = trusseg(
        "segment secret volume.nrrd frame.png missing.png --out out --method mrf", status=1
    )
    rows = rows_of("out/results.csv")
    assert [row["status"] for row in rows.values()] == ["failed", "failed", "ok", "failed"]
    assert "[red]empty.png: The file is empty" in printed
    assert "volume.nrrd: This is a volume" in rows["volume.nrrd"]["message"]
    assert "secret" not in Path("out/results.csv").read_text()


def test_a_corrected_mask_is_replaced_only_when_asked(trusseg, png, phantom):
    trusseg("segment frame.png --out out")
    trusseg("segment frame.png --out out")
    ts.write_mask("out/frame_mask.png", phantom.mask, phantom.scan)
    assert "--overwrite" in trusseg("segment frame.png --out out", status=1)
    np.testing.assert_array_equal(ts.read_mask("out/frame_mask.png"), phantom.mask)
    trusseg("segment frame.png --out out --overwrite")
    assert not np.array_equal(ts.read_mask("out/frame_mask.png"), phantom.mask)


def test_a_second_run_adds_to_the_table(trusseg, png, dataset):
    trusseg("segment frame.png --out out")
    first = rows_of("out/results.csv")
    trusseg("segment dataset/images/phantom0100.nrrd --out out")
    assert rows_of("out/results.csv").keys() == {"frame.png", "phantom0100.nrrd"}
    assert rows_of("out/results.csv")["frame.png"] == first["frame.png"]


def test_an_overlay_leaves_out_the_scanners_text(trusseg, png, phantom):
    trusseg("segment frame.png --out out --format png")
    overlay = np.asarray(Image.open("out/frame_overlay.png"))
    assert phantom.scan.pixels[:20].any()
    assert not overlay[: 20 * len(overlay) // 240].any()
    assert overlay.any()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("segment frame.png --out out --model frame.png", "frame.png: The model is damaged"),
        ("segment frame.png --out out --method magic", "no method 'magic'"),
        ("segment frame.png --out out --format obj", "no format 'obj'"),
        ("segment frame.png --out out --spacing 0,8", "--spacing 0,8"),
        ("segment frame.png --out out --set atoms=1", "Train again"),
        ("segment frame.png --out out --margin 2,5", "such as 3"),
        ("segment frame.png --out out --margin 2", "needs the spacing"),
        ("segment frame.png --out out --psa high", "such as 6.5"),
        ("segment frame.png --out out --patient-left up", "left is at the image"),
        ("segment frame.png --out frame.png", "frame.png: Cannot write"),
        ("train dataset --out m.trusseg --base frame.png", "frame.png: The model is damaged"),
        ("cross-validate dataset --base built-in --method mrf", "mrf does not adapt"),
        ("train nowhere --out m.trusseg", "nowhere: No such folder"),
        ("train dataset --out frame.png", "exists already"),
        ("cross-validate dataset --folds 7", "dataset: Too few cases"),
        ("evaluate frame.png dataset/labels/phantom0100.nrrd", "several values"),
        ("simulate --out dataset", "exists already"),
    ],
)
def test_a_mistake_gets_a_message_that_names_its_cause(trusseg, png, dataset, line, cause):
    assert cause in trusseg(line, status=1)


def test_a_scans_files_and_its_row_always_belong_together(trusseg, png, phantom):
    trusseg("segment frame.png --out out")
    Image.fromarray(phantom.scan.pixels[::-1]).save("frame.png")
    assert "the scan had changed" in trusseg("segment frame.png --out out --format png")
    assert dice(ts.read_mask("out/replaced/frame_mask.png"), phantom.mask) > 0.9
    assert dice(ts.read_mask("out/frame_mask.png"), phantom.mask[::-1]) > 0.9


def test_a_table_with_the_users_notes_is_kept(trusseg, png):
    trusseg("segment frame.png --out out")
    noted = b"Checked by M\xfcller\r\n" + Path("out/results.csv").read_bytes()
    Path("out/results.csv").write_bytes(noted)
    assert "results-edited.csv" in trusseg("segment frame.png --out out")
    assert Path("out/results-edited.csv").read_bytes() == noted
    assert "results-edited" not in trusseg("segment frame.png --out out")


def test_a_folders_own_masks_are_not_segmented(trusseg, png):
    for _ in range(2):
        trusseg("segment . --out .")
    assert list(rows_of("results.csv")) == ["frame.png"]


def test_volumes_go_through_every_command(trusseg):
    trusseg("simulate --out set --count 3 --slices 14 --rows 80 --columns 80 --spacing 5,1,1")
    assert "along axis 0" in trusseg("info set/images/phantom0000.nrrd")
    assert "middle third" in trusseg("cross-validate set --method texture")
    trusseg("train set --out m.trusseg --set training_steps=5")
    assert "Method texture" in trusseg("info m.trusseg")
    trusseg("segment set/images --out out --model m.trusseg --format mask,csv,png")
    trusseg("evaluate out set/labels --out scores.csv")
    results, scores = rows_of("out/results.csv"), rows_of("scores.csv")
    for case in ts.read_cases("set"):
        row = results[case.scan.name]
        assert float(row["volume_ml"]) == pytest.approx(case.mask.sum() * 5 / 1000, rel=0.1)
        assert row["area_mm2"] == ""
        assert float(scores[case.name]["middle_third_dice"]) > 0.9


def test_a_cine_loop_gets_masks_and_no_volume(trusseg, phantom):
    pages = [Image.fromarray(phantom.scan.pixels)] * 3
    pages[0].save("loop.tif", save_all=True, append_images=pages[1:])
    trusseg(
        f"segment loop.tif --cine --out out --format mask,png --spacing {phantom.scan.spacing[0]}"
    )
    assert dice(ts.read_mask("out/loop_mask.nii.gz")[2], phantom.mask) > 0.94
    assert rows_of("out/results.csv")["loop.tif"]["volume_ml"] == ""


def test_info_describes_a_calibrated_loop(trusseg, dicom, phantom):
    dicom("loop", np.stack([phantom.scan.pixels] * 2), PixelSpacing=[0.3, 0.3])
    assert "along axis 0, at the bottom" in trusseg("info loop")


def test_a_mask_agrees_with_itself_and_slices_are_filled_only_on_request(trusseg, volume):
    speckled = volume.mask.copy()
    speckled[-1, 40:44, 40:44] = True
    ts.write_mask("speckled.nii.gz", speckled, volume.scan)
    trusseg("evaluate speckled.nii.gz speckled.nii.gz --fill --out same.csv")
    assert rows_of("same.csv")["speckled"]["dice"] == "1"

    ts.write_mask("whole.nrrd", volume.mask, volume.scan)
    ts.write_mask("sparse.nrrd", volume.mask & (np.arange(60) % 3 == 0)[:, None, None], volume.scan)
    assert "See --fill" in trusseg("evaluate whole.nrrd sparse.nrrd --out as-is.csv")
    trusseg("evaluate whole.nrrd sparse.nrrd --fill --out filled.csv")
    assert (
        float(rows_of("as-is.csv")["whole"]["dice"])
        < 0.6
        < 0.96
        < float(rows_of("filled.csv")["whole"]["dice"])
    )


def test_a_score_from_a_users_base_is_not_recorded(trusseg, dataset, model):
    model.save("site.trusseg")
    assert "not recorded" in trusseg("train dataset --base site.trusseg --score --out m.trusseg")
    assert ts.Model.load("m.trusseg").card.dice is None


def test_output_survives_a_console_that_lacks_its_letters(png, tmp_path):
    command = [sys.executable, "-m", "napari_trusseg", "segment", "frame.png", "--out", "Łódź"]
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, cwd=tmp_path, env=ascii_only, capture_output=True, check=True)
    assert rb"\u0141" in done.stdout
