import ast
import re
import shlex
import sys
from dataclasses import asdict, replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.cli import main

DOCS = Path(__file__).parents[1] / "docs"
PACKAGE = Path(ts.__file__).parent


def run_examples(page):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S):
        exec(example, names)
    return names


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_examples("python.md")
    assert ts.compare(ts.read_mask("mask.nii.gz"), names["cases"][0].mask).dice > 0.9
    for table, column in ("results", "area_mm2"), ("metrics", "dice"), ("folds", "dice"):
        assert names[table][column].dtype == float


@pytest.mark.parametrize("page", ["index", "training", "measuring", "dicom", "cohorts"])
def test_the_commands_of_the_tutorial_and_the_how_to_pages_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = re.findall(r"^trusseg (.*)", (DOCS / f"{page}.md").read_text("utf-8"), re.M)
    assert len(lines) >= 2
    for line in lines:
        with pytest.raises(SystemExit, match=r"^0$"):
            main(shlex.split(line))


@pytest.mark.parametrize(
    ("page", "file"), [("loops", "loop_seg.dcm"), ("live", "live_report.html")]
)
def test_the_examples_of_loops_and_streams_run(page, file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(f"{page}.md")
    assert (tmp_path / "out" / file).exists()


def test_the_example_of_a_sweep_runs():
    assert run_examples("sweeps.md")["result"].status == "ok"


def test_the_examples_of_two_views_and_of_structures_run(trusseg, tmp_path):
    for line in re.findall(r"^trusseg (.*)", (DOCS / "two-views.md").read_text("utf-8"), re.M):
        trusseg(line)
    for page in "two-views.md", "measuring.md":
        run_examples(page)
    assert len(list(tmp_path.glob("*/*_report.pdf"))) == 2


def test_every_setting_is_documented():
    page = "".join(
        (DOCS / name).read_text("utf-8") for name in ("mrf.md", "texture.md", "learned.md")
    )
    names = [name for group in asdict(ts.Settings()).values() for name in group]
    assert [name for name in names if f"`{name}`" not in page] == []


def test_the_how_to_page_makes_a_method_of_a_predictor(tmp_path, monkeypatch, volume):
    predictor = Mock()
    predictor.predict_single_npy_array.return_value = None, np.float32([~volume.mask, volume.mask])
    inference = Mock(nnUNetPredictor=lambda **_: predictor)
    monkeypatch.setitem(sys.modules, "torch", Mock())
    monkeypatch.setitem(sys.modules, "nnunetv2.inference.predict_from_raw_data", inference)
    ts.write_cases(tmp_path, [replace(volume, name="scan")])
    monkeypatch.chdir(tmp_path / "images")

    names = run_examples("own-method.md")
    assert names["result"].method == "nnunet"
    assert ts.compare(names["result"].mask, volume.mask).dice > 0.96


@pytest.mark.parametrize(
    "page", ["architecture", "contributing", "learned", "mrf", "texture", "simulator"]
)
def test_every_module_that_a_page_names_exists(page):
    named = re.findall(r"`(\w[\w/]*(?:\.py|/))`", (DOCS / f"{page}.md").read_text("utf-8"))
    paths = (name.rstrip("/") for name in named if not name.startswith(("tests", "src", "run.py")))
    assert [path for path in paths if not any(PACKAGE.rglob(path))] == []


def test_the_reference_has_every_public_name_once():
    listed = re.findall(r"^::: napari_trusseg\.(\w+)$", (DOCS / "api.md").read_text("utf-8"), re.M)
    assert sorted(listed) == sorted(ts.__all__)


def texts_in(module):
    """Yield a module's strings but its docstrings, with … for each field of an f-string."""
    nodes = list(ast.walk(ast.parse(module.read_text("utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            yield "".join(p.value if isinstance(p, ast.Constant) else "…" for p in node.values)
        elif isinstance(node, ast.Constant) and node not in docstrings:
            yield str(node.value)


def test_every_message_that_has_a_remedy_is_in_the_source():
    page = (DOCS / "messages.md").read_text("utf-8")
    cells = re.findall(r"^\| (?!Message)(.*?) \|", page, re.M)
    source = "\n".join(text for module in PACKAGE.rglob("*.py") for text in texts_in(module))
    assert len(cells) > 30
    assert [cell for cell in cells if cell.strip('"') not in source] == []
