import tempfile
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import napari_trusseg as ts
from napari_trusseg.io.table import read_table, write_table

PIXELS = np.arange(20 * 24).reshape(20, 24) % 251
MASK = PIXELS > 200


def make(folder, images, labels=None):
    for part, names, pixels in ("images", images, PIXELS), ("labels", labels or images, MASK):
        (folder / part).mkdir()
        for name in names:
            Image.fromarray(pixels.astype(np.uint8)).save(folder / part / name)


@given(
    st.lists(st.text("aB1_ ./=é,\"'", max_size=6), min_size=1, max_size=3),
    st.sampled_from([np.uint8, np.uint16, np.int16, np.float32, np.float64]),
    st.sampled_from([None, (0.2, 0.35)]),
)
def test_cases_come_back_from_a_dataset(names, dtype, spacing):
    scans = [ts.Scan((PIXELS + number).astype(dtype), spacing) for number in range(len(names))]
    cases = [ts.Case(scan, MASK, name, "=p") for scan, name in zip(scans, names, strict=True)]
    with tempfile.TemporaryDirectory() as folder:
        ts.write_cases(folder, cases)
        opened = sorted(ts.read_cases(folder), key=lambda case: case.scan.pixels[0, 0])
    for before, after in zip(cases, opened, strict=True):
        np.testing.assert_array_equal(after.scan.pixels, before.scan.pixels)
        np.testing.assert_array_equal(after.mask, MASK)
        assert (after.scan.spacing, after.patient) == (spacing, "=p")


def test_saving_over_a_dataset_takes_consent_and_keeps_the_old_one(dataset, phantoms):
    with pytest.raises(ts.TrussegError, match="already holds a dataset"):
        ts.write_cases(dataset, phantoms[:2])
    ts.write_cases(dataset, phantoms[:2], overwrite=True)
    assert (len(ts.read_cases(dataset)), len(ts.read_cases(dataset / "replaced"))) == (2, 6)


def test_pairing_ignores_endings_letter_case_and_clutter(tmp_path):
    make(tmp_path, ["p1_1_0000.png", "P1_2.tif"], ["p1_1.png", "p1_2_mask.PNG"])
    for clutter in "._p1_1.png", "Thumbs.db":
        (tmp_path / "images" / clutter).write_text("not a picture")
    assert sorted(case.name for case in ts.read_cases(tmp_path)) == ["P1_2", "p1_1"]


@pytest.mark.parametrize(
    ("images", "labels", "cause"),
    [
        (["a.png", "b.png"], ["a.png"], r"b\.png: No file in .*labels"),
        (["a.png"], ["a.png", "c.png"], r"c\.png: No file in .*images"),
        (["a.png", "a.tif"], ["a.png"], r"a\.png is the same case"),
    ],
)
def test_files_that_do_not_pair_are_named(tmp_path, images, labels, cause):
    make(tmp_path, images, labels)
    with pytest.raises(ts.TrussegError, match=cause):
        ts.read_cases(tmp_path)


@pytest.mark.parametrize(
    ("mask", "cause"),
    [(np.ones((30, 30)), "30 x 30 but its image is 20 x 24"), (np.zeros((20, 24)), "empty")],
)
def test_a_bad_mask_is_named(tmp_path, mask, cause):
    make(tmp_path, ["a.png"])
    Image.fromarray(mask.astype(np.uint8)).save(tmp_path / "labels" / "a.png")
    with pytest.raises(ts.TrussegError, match=rf"labels.a\.png: The mask is {cause}"):
        ts.read_cases(tmp_path)


@pytest.mark.parametrize(
    ("setter", "value", "cause"),
    [("SetDirection", (1, 0, 0, -1), "outside"), ("SetSpacing", (0.9, 0.9), "spacing of")],
)
def test_a_mask_on_another_grid_is_refused(dataset, setter, value, cause):
    mask = sitk.ReadImage(path := dataset / "labels" / "phantom0100.nrrd")
    getattr(mask, setter)(value)
    sitk.WriteImage(mask, path)
    with pytest.raises(ts.TrussegError, match=rf"phantom0100\.nrrd: .*{cause}"):
        ts.read_cases(dataset)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("scan,patient\na,Zoë\nb,7\n", "utf-8"),
        ("Patient;Scan;Note\r\n\r\nZoë;a.png;x, y\r\n;;\r\n7;images\\b.png;\r\n", "utf-8-sig"),
        ("My study\n\nSCAN\tPATIENT\n A \t Zoë\nb\t7\nc\t8", "utf-8"),
    ],
)
def test_patients_csv_works_as_spreadsheets_save_it(tmp_path, text, encoding):
    make(tmp_path, ["a.png", "b.png"])
    (tmp_path / "patients.csv").write_bytes(text.encode(encoding))
    assert [case.patient for case in ts.read_cases(tmp_path)] == ["Zoë", "7"]


def test_patients_stay_apart_in_a_table_that_is_not_utf_8(tmp_path):
    make(tmp_path, ["a.png", "b.png", "c.png"])
    (tmp_path / "patients.csv").write_text("scan;patient\na;Zoë\nb;Zoé\nc;Zoë", "cp1252")
    a, b, c = (case.patient for case in ts.read_cases(tmp_path))
    assert a == c != b


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,1\nb,2", "needs a header"),
        ("scan,patient\na,1", "No patient is given for b"),
        ("scan,patient\na,1\nb,2\na,2", "a is listed under two patients"),
    ],
)
def test_an_ambiguous_patients_csv_names_the_cause(tmp_path, text, cause):
    make(tmp_path, ["a.png", "b.png"])
    (tmp_path / "patients.csv").write_text(text)
    with pytest.raises(ts.TrussegError, match=rf"patients\.csv: .*{cause}"):
        ts.read_cases(tmp_path)


def test_text_that_looks_like_a_formula_stays_text(tmp_path):
    write_table(path := tmp_path / "t.csv", [{"scan": "=1+1.png", "distance": -0.5}])
    assert path.read_text().splitlines()[1] == "'=1+1.png,-0.5"
    assert read_table(path, ["scan"]) == [{"scan": "=1+1.png", "distance": "-0.5"}]


def test_a_dataset_of_format_1_opens():
    cases = ts.read_cases(Path(__file__).parents[1] / "stored" / "dataset-1")
    assert [(c.name, c.patient, c.scan.spacing is None) for c in cases] == [
        ("calibrated", "p1", False),
        ("uncalibrated", "p1", True),
    ]


def test_nnunets_layout_is_a_dataset(dataset, phantoms):
    (dataset / "labels").rename(dataset / "labelsTr")
    for image in list((dataset / "images").rename(dataset / "imagesTr").iterdir()):
        image.rename(image.with_stem(f"{image.stem}_0000"))
    assert [case.name for case in ts.read_cases(dataset)] == [case.name for case in phantoms]
