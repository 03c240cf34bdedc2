import re
import shlex
from dataclasses import asdict
from pathlib import Path

import pytest

import napari_trusseg as ts
from napari_trusseg.cli import main

DOCS = Path(__file__).parents[1] / "docs"


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(
        r"```python\n(.*?)```", (DOCS / "python.md").read_text("utf-8"), re.S
    ):
        exec(example, names)
    assert ts.compare(ts.read_mask("mask.nii.gz"), names["cases"][0].mask).dice > 0.9


@pytest.mark.parametrize("page", ["index", "training", "measuring", "dicom", "cohorts"])
def test_the_commands_of_the_tutorial_and_the_how_to_pages_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = re.findall(r"^trusseg (.*)", (DOCS / f"{page}.md").read_text("utf-8"), re.M)
    assert len(lines) >= 2
    for line in lines:
        with pytest.raises(SystemExit, match=r"^0$"):
            main(shlex.split(line))


def test_every_setting_is_documented():
    page = "".join(
        (DOCS / name).read_text("utf-8") for name in ("frames.md", "volumes.md", "learned.md")
    )
    names = [name for group in asdict(ts.Settings()).values() for name in group]
    assert [name for name in names if f"`{name}`" not in page] == []
