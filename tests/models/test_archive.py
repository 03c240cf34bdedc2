import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.data.geometry import Kind
from napari_trusseg.measure.agreement import dice
from napari_trusseg.methods.learned.pictures import Window
from napari_trusseg.models import archive
from napari_trusseg.network.unet import Layout, Network


@pytest.fixture
def saved(tmp_path, model):
    model.with_score(0.91).save(tmp_path / "site.trusseg")
    return tmp_path / "site.trusseg"


def members_of(path):
    with zipfile.ZipFile(path) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def rewrite(path, name, content):
    members = members_of(path) | {name: content}
    with zipfile.ZipFile(path, "w") as rewritten:
        for member, data in members.items():
            if data is not None:
                rewritten.writestr(member, data)


def rewrite_card(path, change):
    card = json.loads(members_of(path)["card.json"])
    change(card)
    rewrite(path, "card.json", json.dumps(card))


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


def test_a_model_of_format_3_opens_and_segments(phantom):
    model = ts.Model.load(Path(__file__).parents[1] / "stored" / "model-3.trusseg")
    assert model.fingerprint == "ebf1013102d9"
    assert dice(ts.segment(phantom.scan, model).mask, phantom.mask) > 0.9


def test_a_released_model_keeps_its_fingerprint_when_it_is_saved_again(tmp_path):
    model = ts.Model.load(Path(__file__).parents[1] / "stored" / "model-2.trusseg")
    model.with_score(0.5).save(tmp_path / "again.trusseg")
    again = ts.Model.load(tmp_path / "again.trusseg")
    assert again.fingerprint == model.fingerprint == "2b91eaca3be8"
    assert again.weights_hash == model.weights_hash


def test_a_setting_that_a_later_release_adds_changes_no_fingerprint(saved, model):
    def as_if_older(card):
        del card["settings"]["deformation"]["temperature"]

    rewrite_card(saved, as_if_older)
    loaded = ts.Model.load(saved)
    assert (loaded.fingerprint, loaded.settings) == (model.fingerprint, model.settings)
    assert model.with_settings(model.settings.changed({"temperature": 2})).fingerprint != (
        model.fingerprint
    )


def test_a_network_of_another_layout_and_window_is_saved_and_segments(tmp_path, model, phantom):
    network = Network.random(Layout(inputs=8, widths=(16, 16)))
    window = Window(corner_mm=(-10.0, -35.5), side=72, pixel_mm=1.0, slice_mm=2, gland_mm=None)
    part = replace(model.network_for("frame"), network=network, window=window)
    ts.Model.of(model.card, {("learned", Kind.FRAME): part}).save(tmp_path / "small.trusseg")

    loaded = ts.Model.load(tmp_path / "small.trusseg")
    assert loaded.network_for("frame").network.layout == network.layout
    (step,) = (step for step in ts.steps(phantom.scan, loaded) if step.name == "tissue map")
    assert step.tissue.probability.pixels.shape == (36, 36)


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("layout", {"widths": [16, 32, 48, 63]}),
        ("layout", {"widths": []}),
        ("window", {"side": 90}),
        ("layout", {"dilations": [1]}),
        ("window", {"pixel_mm": 0}),
        ("finder", {"outputs": 9}),
    ],
)
def test_a_description_that_would_overrun_the_kernels_is_refused(saved, key, change):
    rewrite_card(saved, lambda card: card["parts"][0]["description"][key].update(change))
    with pytest.raises(ts.TrussegError, match="damaged"):
        ts.Model.load(saved)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("card.json", b"{", "damaged"),
        ("card.json", b"[]", "damaged"),
        ("card.json", json.dumps({"format": 1}), "damaged"),
        ("card.json", json.dumps({"format": 99}), "newer format"),
        ("learned_frames/network/weights.npy", npy(np.zeros(9, np.float32)), "do not fit"),
        ("mrf_frames/shapes/mean.npy", None, "damaged"),
        ("mrf_frames/shapes/mean.npy", npy(np.zeros((3, 2))), "do not fit"),
        ("mrf_frames/shapes/mean.npy", npy(np.full((64, 2), np.nan)), "not finite"),
        ("mrf_frames/shapes/mean.npy", npy(np.array([{}])), "damaged"),
        ("mrf_frames/shapes/mean.npy", npy(np.zeros(3)).replace(b"}", b"("), "damaged"),
    ],
    ids=range(10),
)
def test_a_damaged_member_is_refused_by_name(saved, name, content, cause):
    rewrite(saved, name, content)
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
