from pathlib import Path

import pytest
from PIL import Image

import napari_trusseg as ts


def test_the_function_writes_what_the_command_writes(trusseg, dataset):
    trusseg("segment dataset/images --out typed --format mask,csv --margin 3 --method mrf")
    margins = ts.Margins.parse("3")
    rows = ts.segment_folder(
        dataset / "images", "called", formats=["mask", "csv"], margins=margins, method="mrf"
    )
    typed, called = (
        {path.name: path.read_bytes() for path in Path(out).glob("*.csv")}
        for out in ("typed", "called")
    )
    assert typed == called
    assert [(row["method"], row["version"]) for row in rows] == [("mrf", ts.__version__)] * 6


def test_a_bad_file_is_a_failed_row_and_a_warning(dataset, tmp_path):
    (dataset / "images" / "phantom0101.nrrd").write_bytes(b"NRRD")
    with pytest.warns(ts.TrussegWarning, match="phantom0101"):
        rows = ts.segment_folder([dataset / "images"], tmp_path / "out")
    assert [row["status"] for row in rows] == ["ok", "failed", "ok", "ok", "ok", "ok"]


@pytest.mark.parametrize(
    "options",
    [{"formats": ["jpg"]}, {"method": "x"}, {"spacing": -1}, {"step": 0}, {"psa": -2}, {"jobs": 0}],
)
def test_a_wrong_option_is_refused_before_anything_is_written(dataset, tmp_path, options):
    with pytest.raises(ts.TrussegError):
        ts.segment_folder(dataset / "images", tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_rows_of_pictures_that_became_a_stack_say_so(tmp_path, volume):
    (tmp_path / "p1").mkdir()
    for number, pixels in enumerate(volume.scan.pixels[10:50:8]):
        Image.fromarray(pixels).save(tmp_path / "p1" / f"{number}.png")
    ts.segment_folder(tmp_path / "p1", tmp_path / "out")
    ts.segment_folder(tmp_path / "p1", tmp_path / "out", spacing=1, step=11)
    assert (tmp_path / "out" / "results.csv").read_text("utf-8").count("now a slice of a") == 5
