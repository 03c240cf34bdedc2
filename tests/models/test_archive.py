import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice
from napari_trusseg.models import archive


@pytest.fixture
def saved(tmp_path, model):
    model.with_score(0.91).save(tmp_path / "site.trusseg")
    return tmp_path / "site.trusseg"


def members_of(path):
    with zipfile.ZipFile(path) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_a_loaded_model_gives_the_same_outline(saved, model, phantom):
    loaded = ts.Model.load(saved)
    assert loaded.card == model.with_score(0.91).card
    before, after = (ts.segment(phantom.scan, each).outline for each in (model, loaded))
    np.testing.assert_array_equal(after.vertices, before.vertices)


def test_a_loaded_volume_model_gives_the_same_surface(tmp_path, volume_model, volume):
    volume_model.save(tmp_path / "site.trusseg")
    models = volume_model, ts.Model.load(tmp_path / "site.trusseg")
    before, after = (ts.segment(volume.scan, each).outline for each in models)
    np.testing.assert_allclose(after.vertices, before.vertices, atol=1e-6)


def test_a_model_holds_no_name(saved):
    assert b"phantom" not in b"".join(members_of(saved).values())


def test_a_model_of_format_1_opens_and_segments(volume):
    stored = Path(__file__).parents[1] / "stored"
    model, case = ts.Model.load(stored / "model-1.trusseg"), ts.read_cases(stored / "dataset-1")[0]
    assert (model.card.cases, model.card.dice, model.settings.deformation.temperature) == (
        8,
        0.9,
        1,
    )
    assert dice(ts.segment(case.scan, model).mask, case.mask) > 0.9
    assert dice(ts.segment(volume.scan, model).mask, volume.mask) > 0.9


def test_a_model_of_format_2_opens_and_segments():
    stored = Path(__file__).parents[1] / "stored"
    model, case = ts.Model.load(stored / "model-2.trusseg"), ts.read_cases(stored / "dataset-1")[0]
    assert list(model.methods_for("frame")) == ["learned", "mrf"]
    assert model.settings.learned.starts == 3
    assert dice(ts.segment(case.scan, model).mask, case.mask) > 0.9


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("card.json", b"{", "damaged"),
        ("card.json", b"[]", "damaged"),
        ("card.json", json.dumps({"format": 1}), "damaged"),
        ("card.json", json.dumps({"format": 99}), "newer format"),
        ("learned_frames/network/weights.npy", npy(np.zeros(9, np.float32)), "do not fit"),
        ("mrf/shapes/mean.npy", None, "damaged"),
        ("mrf/shapes/mean.npy", npy(np.zeros((3, 2))), "do not fit"),
        ("mrf/shapes/mean.npy", npy(np.full((64, 2), np.nan)), "not finite"),
        ("mrf/shapes/mean.npy", npy(np.array([{}])), "damaged"),
    ],
    ids=range(9),
)
def test_a_damaged_member_is_refused_by_name(saved, name, content, cause):
    members = members_of(saved) | {name: content}
    with zipfile.ZipFile(saved, "w") as rewritten:
        for member, data in members.items():
            if data is not None:
                rewritten.writestr(member, data)
    with pytest.raises(ts.TrussegError, match=rf"site\.trusseg: .*{cause}"):
        ts.Model.load(saved)


@pytest.mark.parametrize("harm", [lambda b: b[:-99], lambda b: b[:999] + bytes(9) + b[1008:]])
def test_a_cut_or_corrupted_file_is_refused(saved, harm):
    saved.write_bytes(harm(saved.read_bytes()))
    with pytest.raises(ts.TrussegError, match="damaged"):
        ts.Model.load(saved)


def test_a_model_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(archive, "LARGEST_BYTES", 1000)
    with pytest.raises(ts.TrussegError, match="limit"):
        ts.Model.load(saved)
