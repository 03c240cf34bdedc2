"""A method that is not in the package gets all that ours get."""

import csv
import subprocess
import sys
import time

import numpy as np
import pytest
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice


def register(probability):
    @ts.register_method
    class Outside(ts.ProbabilityMethod):
        name = "outside"

        def predict(self, scan):
            return probability


@pytest.mark.parametrize("kind", ["phantom", "volume"])
def test_a_probability_map_becomes_a_result_with_pins_and_a_verdict(request, kind):
    case = request.getfixturevalue(kind)
    claimed = np.roll(case.mask, 7, axis=-1)  # so that the built-in network would not agree
    register(ndimage.gaussian_filter(claimed.astype(float), 1.5))
    result = ts.segment(case.scan, method="outside")
    assert dice(result.mask, claimed) > 0.96 > dice(result.mask, case.mask) + 0.03
    assert (result.method, result.status) == ("outside", "ok")

    pin = result.outline.vertices[5] + 3
    pinned = result.refit([pin])
    assert np.linalg.norm(pinned.outline.vertices - pin, axis=1).min() < 1e-6
    assert dice(pinned.mask, claimed) > 0.93


def test_a_vague_map_is_for_review(phantom):
    register(0.55 * ndimage.gaussian_filter(phantom.mask.astype(float), 12))
    result = ts.segment(phantom.scan, method="outside")
    assert (result.status, result.mask.any()) == ("review", True)


def test_an_empty_map_finds_nothing(phantom):
    register(np.zeros(phantom.mask.shape))
    result = ts.segment(phantom.scan, method="outside")
    assert (result.status, result.mask.any()) == ("review", False)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (np.transpose, r"shape \(320, 240\)"),
        (lambda mask: 255 * mask, "from 0 to 255"),
        (lambda mask: mask * np.nan, "from nan"),
    ],
)
def test_a_map_of_the_wrong_shape_or_range_is_refused(phantom, change, cause):
    register(change(phantom.mask))
    with pytest.raises(ts.TrussegError, match=f"The method outside: .*{cause}"):
        ts.segment(phantom.scan, method="outside")


def test_a_method_is_made_once_and_its_failure_is_its_own(dataset, tmp_path):
    made = []

    @ts.register_method
    class Failing(ts.ProbabilityMethod):
        name = "failing"

        def __init__(self):
            time.sleep(0.2)
            made.append(self)

        def predict(self, scan):
            raise FileNotFoundError(2, "No such file")

    with pytest.warns(ts.TrussegWarning, match="failing failed with FileNotFoundError"):
        ts.segment_folder(dataset / "images", tmp_path / "out", method="failing", jobs=2)
    assert len(made) == 1


@pytest.mark.parametrize("attributes", [{}, {"name": "mine", "kinds": "volume"}])
def test_a_class_with_no_name_or_wrong_kinds_is_refused(attributes):
    with pytest.raises(ts.TrussegError):
        ts.register_method(type("Mine", (ts.ProbabilityMethod,), attributes))


def test_our_own_names_cannot_be_taken():
    with pytest.raises(ts.TrussegError, match="package's own"):
        ts.register_method(type("Mine", (ts.ProbabilityMethod,), {"name": "learned"}))


def test_an_installed_package_adds_a_method_to_the_command(tmp_path, dataset):
    (tmp_path / "theirs.py").write_text(
        "import napari_trusseg as ts\n"
        "class Theirs(ts.ProbabilityMethod):\n"
        "    name = 'theirs'\n"
        "    def predict(self, scan):\n"
        "        return ts.read_mask('dataset/labels/' + scan.name)\n"
    )
    (about := tmp_path / "theirs-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (about / "entry_points.txt").write_text(
        "[napari_trusseg.methods]\nbroken = gone:Gone\ntheirs = theirs:Theirs\n"
    )
    line = "-m napari_trusseg segment dataset/images --out out --method theirs"
    printed = subprocess.check_output([sys.executable, *line.split()], cwd=tmp_path, text=True)
    assert "broken of another package cannot be loaded" in printed
    with open(tmp_path / "out" / "results.csv", encoding="utf-8") as file:
        assert {row["method"] for row in csv.DictReader(file)} == {"theirs"}
    assert ts.evaluate(tmp_path / "out", dataset / "labels").summary["dice_worst"] > 0.97
