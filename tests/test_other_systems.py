"""What breaks on Windows and macOS, played on any system."""

import codecs
import csv
import errno
import locale
import ntpath
import os
import runpy
import sys
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.cohort import folder, stems
from napari_trusseg.cohort.record import location_of
from napari_trusseg.cohort.table import add_rows, failed_row
from napari_trusseg.io.images import itk
from napari_trusseg.io.sources import Source
from napari_trusseg.io.table import read_table, write_table

ROOT = Path(__file__).parents[1]
SCAN = ts.Scan(np.zeros((4, 16, 16), np.uint8), spacing=(2, 0.5, 0.5))
MASK = np.pad(np.ones((2, 8, 8), bool), ((1, 1), (4, 4), (4, 4)))


@pytest.fixture
def open_in_excel(monkeypatch):
    """The names in this set can be neither moved nor replaced, as on Windows."""
    names = set()

    def refusing(move):
        def moved(source, target):
            if names & {Path(source).name, Path(target).name}:
                raise PermissionError(errno.EACCES, "Denied", str(source), None, str(target))
            move(source, target)

        return moved

    monkeypatch.setattr(os, "replace", refusing(os.replace))
    monkeypatch.setattr(os, "rename", refusing(os.rename))
    return names


def cells(path, column):
    return {row["stem"]: row[column] for row in read_table(Path(path), ("stem",))}


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha"])
def test_a_mask_is_written_and_read_outside_ascii(tmp_path, suffix):
    path = tmp_path / "Jürgen 前列腺" / f"Şükrü{suffix}"
    ts.write_mask(path, MASK, SCAN)
    np.testing.assert_array_equal(ts.read_mask(path), MASK)


def test_windows_is_told_that_the_names_from_simpleitk_are_utf_8(monkeypatch):
    changes = []
    windows_locale = SimpleNamespace(
        LC_CTYPE=locale.LC_CTYPE, setlocale=lambda *a: changes.append(a)
    )
    monkeypatch.setattr(itk, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(itk, "locale", windows_locale)
    assert itk.name_for_itk(Path("plain.mha")) == "plain.mha"
    assert changes == []
    assert itk.name_for_itk(Path("Jürgen.mha")) == "Jürgen.mha"
    assert changes == [(locale.LC_CTYPE, ".UTF-8")]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_a_group_may_use_all_that_is_written(trusseg, phantom):
    before = os.umask(0o002)
    try:
        ts.write_cases("set", [phantom])
        trusseg("segment set/images --format mask,csv,seg --patient-left right --out out")
    finally:
        os.umask(before)
    written = [path for path in Path().rglob("*") if path.name != ".lock"]
    assert any(path.name.endswith("_images") for path in written)
    assert [path for path in written if path.stat().st_mode & 0o060 != 0o060] == []


@pytest.mark.parametrize(
    ("folders", "parts"),
    [
        ([r"C:\scans\a", r"c:\Scans\b\c"], [("a",), ("b", "c")]),
        ([r"C:\scans", r"D:\scans"], [("C", "scans"), ("D", "scans")]),
        (["C:\\", r"\\server\share\a"], [("C",), ("server", "share", "a")]),
    ],
)
def test_namesakes_are_told_apart_on_any_drives(folders, parts):
    assert stems._own_parts([PureWindowsPath(each) for each in folders]) == parts


def test_a_scan_that_is_linked_to_another_drive_keeps_its_whole_path(tmp_path, monkeypatch):
    def relpath(path, start):
        return ntpath.relpath(r"D:\scans\a.png", r"C:\out")

    monkeypatch.setattr(folder, "os", SimpleNamespace(path=SimpleNamespace(relpath=relpath)))
    paths = folder.Folder(tmp_path / "out").paths_to(Source.of_file(tmp_path / "a.png"))
    assert paths == ((tmp_path / "a.png").resolve().as_posix(),)


def test_a_scan_on_a_network_drive_is_located_there():
    paths = ("//server/share/scan/1.dcm", "//server/share/scan/2.dcm")
    assert location_of(paths, "scan") == "//server/share/scan|scan"


def test_rows_wait_while_the_table_is_open(tmp_path, open_in_excel):
    out = folder.Folder(tmp_path)

    def add(stem, message):
        return add_rows(out, [failed_row(f"{stem}.png", stem, message, "")])

    add("a", "first")
    open_in_excel.add("results.csv")
    for stem in "a", "Zoë", "c":
        with pytest.raises(ts.TrussegError, match=r"results\.csv is open.*Nothing is lost"):
            add(stem, "=waited")
    assert cells(out.table, "message") == {"a": "first"}

    open_in_excel.clear()
    assert add("c", "later") is None
    assert cells(out.table, "message") == {"a": "=waited", "Zoë": "=waited", "c": "later"}
    assert not out.hidden(".waiting-rows").exists()


@pytest.mark.usefixtures("png")
def test_a_run_names_the_file_that_is_open_and_the_next_one_finishes(trusseg, open_in_excel):
    line = "segment frame.png --format mask,csv --out out"
    trusseg(f"{line} --spacing 0.3")
    area = float(cells("out/results.csv", "area_mm2")["frame"])
    for name in "frame_contour.csv", "results.csv":
        open_in_excel.add(name)
        assert f"{name} is open in another program" in trusseg(f"{line} --spacing 0.25", status=1)
        open_in_excel.clear()
    trusseg(f"{line} --spacing 0.25")
    assert float(cells("out/results.csv", "area_mm2")["frame"]) < 0.8 * area
    assert Path("out/frame_mask.png").exists()


@pytest.mark.usefixtures("png")
def test_no_file_is_replaced_while_one_of_them_is_open(trusseg, open_in_excel, phantom):
    line = "segment frame.png --format mask,csv --out out --overwrite"
    trusseg(f"{line} --spacing 0.3")
    before = {path: path.read_bytes() for path in Path("out").glob("frame*")}
    open_in_excel.add("frame_slices.csv")
    trusseg(f"{line} --spacing 0.25", status=1)
    with pytest.raises(ts.TrussegError, match=r"frame_slices\.csv is open"):
        ts.export(ts.segment(phantom.scan), "out", ["mask", "csv"], "frame", overwrite=True)
    assert {path: path.read_bytes() for path in Path("out").glob("frame*")} == before


def test_a_table_that_excel_keeps_from_being_read_is_named(tmp_path, monkeypatch):
    write_table(tmp_path / "psa.csv", [{"scan": "a"}])

    def refuse(path):
        raise PermissionError(errno.EACCES, "Denied", str(path))

    monkeypatch.setattr(Path, "read_bytes", refuse)
    with pytest.raises(ts.TrussegError, match=r"psa\.csv is open in another program"):
        read_table(tmp_path / "psa.csv", ("scan",))


@pytest.mark.parametrize("name", ["plain", "Zoë 前列腺"])
def test_excel_reads_a_table_in_the_right_encoding(tmp_path, name):
    write_table(tmp_path / "a.csv", [{"scan": name}])
    content = (tmp_path / "a.csv").read_bytes()
    as_excel = content.decode("utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "cp1252")
    assert as_excel.splitlines() == ["scan", name]


def test_a_table_in_ascii_needs_no_encoding_to_be_named(tmp_path):
    write_table(tmp_path / "a.csv", [{"scan": "plain"}])
    with open(tmp_path / "a.csv") as file:
        assert list(csv.DictReader(file)) == [{"scan": "plain"}]


def test_the_linters_need_no_link():
    """A clone without symlinks has a line of text in the place of each."""
    linters = runpy.run_path(str(ROOT / "run.py"))["LINTERS"]
    (manifest,) = [ROOT / word for line in linters for word in line if word.endswith(".yaml")]
    assert not manifest.is_symlink()
    assert "contributions:" in manifest.read_text("utf-8")
