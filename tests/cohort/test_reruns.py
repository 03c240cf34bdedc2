"""Running again, running twice at once, and being killed."""

import csv
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import napari_trusseg as ts
from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.record import Review
from napari_trusseg.cohort.reopening import reopen
from napari_trusseg.cohort.saved_outline import Remaker, read_saved_outline, write_saved_outline
from napari_trusseg.cohort.saving import save_case
from napari_trusseg.cohort.stems import claim_stems
from napari_trusseg.cohort.table import add_rows, failed_row
from napari_trusseg.io.files import scratch_in
from napari_trusseg.io.sources import Source

STORED = Path(__file__).parents[1] / "stored"
KILLED_AT_A_RENAME = """
import os, sys
from napari_trusseg.cli import main
rename = os.replace
def replace(source, target):
    if str(source).endswith("_images"):
        os._exit(9)
    rename(source, target)
os.replace = replace
main(sys.argv[1:])
"""


def rows_of(folder="out"):
    with open(f"{folder}/results.csv", encoding="utf-8") as file:
        return {row["stem"]: row for row in csv.DictReader(file)}


def save(name, pixels):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(name)


@pytest.fixture
def stack(trusseg, volume):
    for number, pixels in enumerate(volume.scan.pixels[::4]):
        save(f"stack/{number}.png", pixels)
    trusseg("segment stack --out out --spacing 1 --step 5.6 --psa 6 --margin 4")
    return rows_of()["stack"]


def accept(stem, change=lambda result: result):
    folder = Folder(Path("out"))
    record, findings = reopen(folder, folder.record(stem))
    findings = replace(findings, result=change(findings.result))
    save_case(folder, replace(record, review=Review.ACCEPTED), findings, keep=False)
    return findings.result


def test_every_file_in_a_tree_gets_a_row_or_a_word(trusseg, phantom, series):
    for name in "in/a.png", "in/b.BMP", "in/deep/er/c.tif":
        save(name, phantom.scan.pixels)
    slices = series("s", np.zeros((3, 16, 16), np.uint8), (5, 2, 2))
    shutil.make_archive("in/deep/d", "zip", slices)
    for name in "in/clip.wmv", "in/deep/notes.txt", "in/a.seg.nrrd":
        Path(name).write_text("no scan")
    printed = trusseg("segment in --out in/out")
    assert sorted(rows_of("in/out")) == ["a", "b", "c", "d"]
    assert "can be read: a.seg.nrrd, clip.wmv, deep/notes.txt\n" in printed
    assert "4 of 4 were already done" in trusseg("segment in --out in/out")
    folder = Folder(Path("in/out"))
    assert reopen(folder, folder.record("d"))[1].result.scan.spacing == (5, 2, 2)


def test_a_pixel_size_alone_gives_a_stack_no_millilitres(trusseg, stack):
    trusseg("segment stack --stack --spacing 1 --out bare")
    row = rows_of("bare")["stack"]
    assert (row["volume_ml"], row["spacing_source"]) == ("", "given, step unknown")


def test_a_rerun_keeps_all_that_it_is_not_told_anew(trusseg, stack):
    trusseg("segment stack --out out --format html")
    assert rows_of() == {"stack": stack}
    trusseg("segment stack --out out --psa 3")
    assert float(rows_of()["stack"]["psa_density"]) == pytest.approx(
        float(stack["psa_density"]) / 2, 1e-4
    )
    assert rows_of()["stack"]["with_margin_ml"] == stack["with_margin_ml"]


def test_a_reviewed_case_takes_a_new_step_and_loses_its_margin_but_not_its_outline(trusseg, stack):
    fixed = accept("stack", lambda result: result.edited(ts.Edits(apex=10)))
    trusseg("segment stack --out out --step 2.8 --margin 0")
    row = rows_of()["stack"]
    assert float(row["volume_ml"]) == pytest.approx(fixed.measures.volume_ml / 2)
    assert (row["review"], row["with_margin_ml"]) == ("accepted", "")
    assert not Path("out/stack_margin_mask.nii.gz").exists()
    np.testing.assert_array_equal(ts.read_mask("out/stack_mask.nii.gz"), fixed.mask)


def test_a_reviewed_case_outlasts_a_new_scan_in_its_place_and_its_row_says_so(
    trusseg, png, phantom
):
    trusseg("segment frame.png --out out")
    kept = accept("frame")
    save("frame.png", phantom.scan.pixels[::-1])
    assert "was reviewed, and was kept" in trusseg("segment frame.png --out out", status=1)
    assert (rows_of()["frame"]["status"], rows_of()["frame"]["area_px"]) == ("failed", "")
    np.testing.assert_array_equal(ts.read_mask("out/frame_mask.png"), kept.mask)


def test_the_row_of_a_scan_that_has_gone_says_so(trusseg, phantom):
    save("in/a.png", phantom.scan.pixels)
    trusseg("segment in --out out")
    Path("in/a.png").rename("in/b.png")
    assert "No longer found, though they have rows: a.png" in trusseg("segment in --out out")
    assert rows_of()["a"]["message"].startswith("The scan is no longer where it was")


def test_another_folders_scan_of_the_same_name_displaces_nothing(trusseg, phantom):
    save("p1/us.png", phantom.scan.pixels)
    save("p2/us.png", phantom.scan.pixels[::-1])
    trusseg("segment p1 --out out")
    shutil.move("p1", "moved")
    trusseg("segment p2 --out out")
    trusseg("segment moved --out out")
    assert list(rows_of()) == ["us", "p2_us"]


def test_a_cell_that_is_no_psa_affects_its_own_row_alone(trusseg, volume):
    ts.write_cases("set", [ts.Case(volume.scan, volume.mask, name) for name in "abcd"])
    Path("psa.csv").write_text("scan;psa\na;6,5\nb;NA\nc;<0.1\nd;1.200\nelse;?\n", "utf-16")
    printed = trusseg("segment set/images --out out --psa psa.csv")
    assert [bool(row["psa_density"]) for row in rows_of().values()] == [True, False, False, False]
    assert printed.count("gets no PSA density") == 3


def test_a_case_opens_as_it_was_saved_when_its_model_is_gone(trusseg, png, model):
    model.save("m.trusseg")
    trusseg("segment frame.png --out out --model m.trusseg --method mrf")
    row, folder = rows_of()["frame"], Folder(Path("out"))
    assert (row["method"], row["model"]) == ("mrf", model.fingerprint)
    folder.hidden(f"{model.fingerprint}.trusseg").unlink()
    _, findings = reopen(folder, folder.record("frame"))
    saved = findings.result
    np.testing.assert_array_equal(saved.mask, ts.read_mask("out/frame_mask.png"))
    assert findings.row().items() <= folder.record("frame").row.items()
    assert f"method mrf and model {model.fingerprint}, and not edited" in findings.provenance

    pinned = saved.refit(saved.outline.vertices[:1] + 3)
    assert pinned.model == ts.built_in_model().fingerprint
    np.testing.assert_array_equal(pinned.edited(ts.Edits()).mask, saved.mask)


def test_a_loop_opens_with_the_measures_and_verdicts_of_its_frames(tmp_path, volume):
    pixels = volume.scan.pixels[26:34:2].copy()
    pixels[1] = 0
    result = ts.segment(ts.Scan(pixels, 0.9, "cine"))
    write_saved_outline(tmp_path / "loop.npz", ts.Findings(result))
    saved, _ = read_saved_outline(tmp_path / "loop.npz", Remaker(result.scan, None, None, None), "")
    assert saved.frames == result.frames


def test_format_1_keeps_the_cubic_voxels_that_one_length_gave(tmp_path):
    shutil.copytree(STORED / "review-1", tmp_path / "review")
    folder = Folder(tmp_path / "review" / "out")
    stored = json.loads(folder.hidden("scan.json").read_text())
    stored["recipe"]["given"] |= {"spacing": [2.0], "force": True}
    stored["row"]["volume_ml"] = 8e-3 * stored["row"]["volume_voxels"]
    folder.hidden("scan.json").write_text(json.dumps(stored))
    _, findings = reopen(folder, folder.record("scan"))
    assert findings.measures.volume_ml == pytest.approx(stored["row"]["volume_ml"])


def test_runs_at_once_lose_no_row_and_share_no_stem(tmp_path):
    folder = Folder(tmp_path / "out")

    def run(number):
        (path := tmp_path / f"p{number}" / "us.png").parent.mkdir()
        path.touch()
        (stem,) = claim_stems([Source.of_file(path)], folder)
        return add_rows(folder, [failed_row("us.png", stem, "", "")])

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(run, range(24))) == [None] * 24
    assert len(rows_of(folder.path)) == 24


def test_a_killed_run_is_finished_by_the_next_and_leaves_no_images(trusseg, volume):
    ts.write_cases("set", [volume])
    line = "segment set/images --format mask,rtstruct --patient-left right --base-end last --out"
    trusseg(f"{line} whole")
    killed = [sys.executable, "-c", KILLED_AT_A_RENAME, *f"{line} out".split()]
    assert subprocess.run(killed).returncode == 9
    assert list(Path("out").glob(".trusseg-*/**/*.dcm"))
    trusseg(f"{line} out")
    assert sorted(p.name for p in Path("out").iterdir()) == sorted(
        p.name for p in Path("whole").iterdir()
    )
    assert rows_of() == rows_of("whole")


def test_a_scratch_folder_that_is_in_use_is_not_swept(tmp_path):
    with scratch_in(tmp_path) as first, scratch_in(tmp_path):
        assert first.is_dir()
    assert list(tmp_path.iterdir()) == []
