import base64
import csv
import io
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor

import napari_trusseg as ts
from napari_trusseg import colours


def pictures_in(page):
    encoded = re.findall(r'image/png;base64,(.*?)"', page.read_text("utf-8"))
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(each)))) for each in encoded]


def has_colour(picture, colour):
    return (picture == ImageColor.getrgb(colour)).all(axis=-1).any()


def grey_of(picture):
    return np.where(np.ptp(picture, axis=-1) == 0, picture[..., 0], 0)


@pytest.fixture
def site(tmp_path, phantoms):
    """A dataset of two frames, and predictions of which the second is the worse."""
    site = tmp_path / "secret"
    cases = [replace(phantoms[n], name=f"p{n}", patient=f"Doe {n}") for n in range(2)]
    ts.write_cases(site, cases)
    for case, shift in zip(cases, (3, 12), strict=True):
        ts.write_mask(site / "ours" / f"{case.name}.nrrd", np.roll(case.mask, shift), case.scan)
    return site


def test_the_worst_case_comes_first_over_its_scan_or_else_on_black(site, tmp_path):
    study = ts.evaluate(site / "ours", site / "labels")
    page = study.write_report(tmp_path / "with")
    assert re.findall(r"<figcaption>(\w+)", page.read_text("utf-8")) == ["p1", "p0"]
    shutil.rmtree(site / "images")
    over_scan, on_black = pictures_in(page)[0], pictures_in(study.write_report(tmp_path / "no"))[0]
    assert grey_of(over_scan).mean() > 10
    assert not grey_of(on_black).any()
    for picture in (over_scan, on_black):
        assert has_colour(picture, colours.TRUTH)
        assert has_colour(picture, colours.CONTOUR)


def test_a_prediction_that_covers_a_caption_does_not_reveal_it(tmp_path):
    phantom = ts.simulate(0, (240, 320), side="bottom", opening=100)
    pixels = phantom.scan.pixels.copy()
    pixels[-14:-4, 4:40] = pixels.max()
    scan = replace(phantom.scan, pixels=pixels)
    ts.write_cases(tmp_path, [ts.Case(scan, phantom.mask, "p0")])
    covering = phantom.mask.copy()
    covering[-30:, :60] = True
    ts.write_mask(tmp_path / "ours" / "p0.nrrd", covering, scan)
    (picture,) = pictures_in(
        ts.evaluate(tmp_path / "ours", tmp_path / "labels").write_report(tmp_path)
    )
    assert grey_of(picture).any()
    assert not grey_of(picture)[-25:, :70].any()


def test_a_scan_that_cannot_be_read_does_not_stop_the_report(site, tmp_path):
    (site / "images" / "p1.nrrd").write_bytes(b"broken")
    with pytest.warns(ts.TrussegWarning, match="without its scan"):
        page = ts.evaluate(site / "ours", site / "labels").write_report(tmp_path / "out")
    assert [grey_of(picture).any() for picture in pictures_in(page)] == [False, True]


def test_a_report_names_a_failed_case_and_no_patient_or_folder(site, tmp_path):
    (site / "ours" / "p0.nrrd").write_bytes(b"broken")
    with pytest.warns(ts.TrussegWarning, match="secret"):
        page = ts.evaluate(site / "ours", site / "labels").write_report(tmp_path / "out")
    text = "".join(path.read_text("utf-8") for path in page.parent.iterdir())
    text = re.sub(r'base64,.*?"', "", text)
    assert "could not be scored: p0" in text
    assert not re.search("secret|Doe", text)


def test_names_stay_text(site, tmp_path):
    study = ts.evaluate(site / "ours", site / "labels", against=site / "labels")
    page = study.write_report(tmp_path / "out", names=["=<b>", r"$\nothing$"])
    assert "<b>" not in page.read_text("utf-8")
    assert r">$\nothing$<" in page.with_name("report_dice.svg").read_text("utf-8")
    assert "\n'=<b>," in page.with_name("report_cases.csv").read_text("utf-8")
    with pytest.raises(ts.TrussegError, match="different one"):
        study.write_report(tmp_path / "out", names=["same", "same"])


def test_a_report_is_replaced_only_when_asked_and_then_wholly(site, tmp_path):
    out = tmp_path / "out"
    for _ in range(2):  # the same files again are no change
        ts.evaluate(site / "ours", site / "labels", against=site / "labels").write_report(out)
    alone = ts.evaluate(site / "ours", site / "labels")
    with pytest.raises(ts.TrussegError, match="overwrite"):
        alone.write_report(out)
    assert (out / "report_differences.csv").exists()
    alone.write_report(out, overwrite=True)
    assert not list(out.glob("*differences*"))


def test_the_command_takes_a_page_and_a_dataset(trusseg, site):
    shutil.move(site / "labels", "reader")
    line = "evaluate secret/ours reader --dataset secret --report out/mine.html"
    trusseg(line)
    assert grey_of(pictures_in(Path("out/mine.html"))[0]).any()
    assert Path("out/mine_statistics.csv").exists()
    assert "exists already" in trusseg(line, status=1)


def test_cross_validation_writes_the_report_of_its_scores(trusseg, dataset):
    trusseg("cross-validate dataset --method mrf --folds 2 --out out")
    scores, cases = (
        [row["dice"] for row in csv.DictReader(Path("out", name).read_text().splitlines())]
        for name in ("scores.csv", "report_cases.csv")
    )
    assert cases == scores
    assert len(pictures_in(Path("out/report.html"))) == 6


def test_one_empty_prediction_of_a_volume_has_a_report(tmp_path, volume):
    ts.write_mask(tmp_path / "true.nrrd", volume.mask, volume.scan)
    ts.write_mask(tmp_path / "ours.nrrd", np.zeros_like(volume.mask), volume.scan)
    truth = tmp_path / "true.nrrd"
    study = ts.evaluate(tmp_path / "ours.nrrd", truth, against=truth)
    (picture,) = pictures_in(study.write_report(tmp_path / "out"))
    assert has_colour(picture, colours.MARGIN)
    assert not has_colour(picture, colours.CONTOUR)
    assert (study.differences[0]["mean"], study.differences[0]["p_value"]) == (-1, None)


def test_a_doubt_about_the_spacing_is_in_the_report(tmp_path, volume):
    ts.write_mask(tmp_path / "p.nrrd", volume.mask, ts.Scan(volume.scan.pixels, spacing=0.5))
    with pytest.warns(ts.TrussegWarning):
        study = ts.evaluate(tmp_path / "p.nrrd", tmp_path / "p.nrrd")
    assert "For 1 of the cases: " in study.write_report(tmp_path / "out").read_text("utf-8")
