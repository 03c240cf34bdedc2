from copy import deepcopy
from dataclasses import replace

import numpy as np
from qtpy.QtWidgets import QInputDialog, QLabel, QMessageBox
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice


def test_a_polygon_points_and_paint_each_give_the_outline(window, phantom):
    vertices = ts.Contour.from_mask(phantom.mask).corresponding(16).vertices
    ring = phantom.mask & ~ndimage.binary_erosion(phantom.mask, iterations=3)
    ways = {
        "Polygon": ("add_polygon", lambda layer: layer.add_polygons(vertices)),
        "Points": ("add", lambda layer: layer.add(np.random.default_rng(0).permutation(vertices))),
        "Paint": ("paint", lambda layer: layer.data_setitem(np.nonzero(ring), 1)),
    }
    for way, (mode, draw) in ways.items():
        window.press("Training", way)
        layer = window.viewer.layers.selection.active
        assert layer.mode == mode
        assert "the outline of" not in window.press("Training", "Add outline")
        draw(layer)
        assert "the outline of phantom0000" in window.press("Training", "Add outline")
        (case,) = window.session.training.cases
        assert dice(case.mask, phantom.mask) > 0.97, way
        assert case.scan.spacing == phantom.scan.spacing
    assert window.layer("spline").nshapes == 1


def test_the_users_own_layers_count_in_world_coordinates(window, phantom):
    step = phantom.scan.spacing[0]
    window.viewer.add_shapes(
        ts.Contour.from_mask(phantom.mask).vertices[::9] * step, shape_type="polygon", units="mm"
    )
    window.press("Training", "Add outline")
    assert dice(window.session.training.cases.pop().mask, phantom.mask) > 0.98
    window.viewer.add_labels(
        phantom.mask[::2, ::2].astype(np.uint8), scale=(2 * step,) * 2, units="mm"
    )
    window.press("Training", "Add outline")
    assert dice(window.session.training.cases.pop().mask, phantom.mask) > 0.97


def test_an_open_stroke_is_no_outline(window, phantom):
    window.press("Training", "Paint")
    ring = phantom.mask & ~ndimage.binary_erosion(phantom.mask, iterations=3)
    ring[:, 190:] = False
    window.viewer.layers.selection.active.data_setitem(np.nonzero(ring), 1)
    assert "not one closed region" in window.press("Training", "Add outline")


def test_open_train_save_and_load(window, dataset, tmp_path, model):
    window.session.use_settings(model.settings)
    assert not window.button("Training", "Train").isEnabled()
    window.choose(dataset)
    assert window.press("Training", "Open...") == "Added 6 cases."
    window.press("Training", "Train")
    assert window.session.choice.model.fingerprint == model.fingerprint

    view = window.docks["Training"].model_view
    assert len(view.patterns.axes.images) == len(
        model.methods_for("frame")["mrf"].patterns.templates
    )
    assert len(view.sliders) == len(model.methods_for("frame")["mrf"].poses.shapes.modes)
    view.sliders[0].setValue(20)
    assert "+2.0 SD" in [label.text() for label in view.findChildren(QLabel)]
    drawn = view.shape.axes.patches[1].get_xy()[:-1, ::-1]
    np.testing.assert_allclose(
        drawn,
        model.methods_for("frame")["mrf"].poses.shapes.mean
        + 2 * model.methods_for("frame")["mrf"].poses.shapes.modes[0],
    )

    panel = window.docks["Deformation"].settings.panels["deformation"].fields
    panel.temperature.value = 2
    window.choose(tmp_path / "site")
    window.press("Training", "Save model...")
    panel.temperature.value = 3
    window.choose(tmp_path / "site.trusseg")
    window.press("Training", "Load model...")
    assert panel.temperature.value == 2


def test_adapting_and_cross_validating_show_a_wrong_outline_first(window, phantoms, quick):
    session, scores = window.session, window.docks["Training"].scores
    session.use_settings(quick.changed({"training_steps": 5}))
    wrong = replace(phantoms[1], mask=np.roll(phantoms[1].mask, 18, axis=1))
    for case in phantoms[0], wrong, phantoms[2]:
        session.add_case(case)
    window.press("Training", "Adapt")
    assert session.choice.trained.card.base == ts.built_in_model().fingerprint

    window.press("Training", "Cross-validate")
    assert f"Mean Dice {session.choice.model.card.dice:.3f}" in scores.summary.text()
    assert wrong.name in scores.worst.item(0).text()
    scores.worst.itemActivated.emit(scores.worst.item(0))
    window.qtbot.waitUntil(lambda: not window.docks["Training"].job.busy)
    np.testing.assert_array_equal(window.layer("your outline").data, wrong.mask)
    assert dice(window.layer("mask").data > 0, phantoms[1].mask) > 0.9

    listed = window.viewer.layers.selection.active = window.layer("your outline")
    listed.data = phantoms[1].mask.astype(np.uint8)
    assert "Replaced" in window.press("Segment", "Add to training")
    np.testing.assert_array_equal(session.training.cases[1].mask, phantoms[1].mask)


def test_bad_files_lose_neither_the_cases_nor_the_model(window, dataset, model):
    window.session.use_model(model)
    window.choose(dataset)
    window.press("Training", "Open...")
    (broken := dataset / "images" / "phantom0103.nrrd").write_bytes(b"NRRD")
    assert "phantom0103.nrrd: The file is truncated" in window.press("Training", "Open...")
    window.choose(broken)
    assert "damaged" in window.press("Training", "Load model...")
    assert (len(window.session.training.cases), window.session.choice.trained) == (6, model)


def test_the_list_is_saved_over_a_dataset_only_with_consent(window, dataset, monkeypatch):
    window.choose(dataset)
    window.press("Training", "Open...")
    window.docks["Training"].cases.items.setCurrentRow(0)
    window.press("Training", "Remove")
    for answer, count in (QMessageBox.StandardButton.No, 6), (QMessageBox.StandardButton.Yes, 5):
        monkeypatch.setattr(QMessageBox, "question", lambda *_, answer=answer: answer)
        window.press("Training", "Save...")
        assert len(ts.read_cases(dataset)) == count


def test_an_outline_never_joins_another_scan(window, phantom):
    window.press("Segment", "Segment")
    data, options, _ = window.layer("mask").as_layer_data_tuple()
    window.viewer.add_image(
        phantom.scan.pixels[::-1], name="other", scale=options["scale"], units="mm"
    )
    copy = window.viewer.add_labels(data, **deepcopy(options))
    assert window.press("Training", "Add outline") == "Added the outline of phantom0000."
    window.viewer.layers.remove("phantom0000")
    window.viewer.layers.selection.active = copy
    assert not window.button("Training", "Add outline").isEnabled()


def test_a_guide_is_no_outline(window):
    window.press("Pose", "Run")
    window.viewer.layers.selection.active = window.layer("field of view")
    assert "Draw an outline" in window.press("Training", "Add outline")


def test_outlines_come_back_another_day_and_a_papers_method_is_selected(window, dataset, quick):
    for case in ts.read_cases(dataset)[:3]:
        window.session.add_case(case)
    window.session.training.cases.clear()  # as after a restart
    window.session.cases_changed.emit()
    assert "From earlier: 3" in window.docks["Training"].cases.summary.text()
    assert window.press("Training", "Restore earlier") == "Added 3 cases."
    window.docks["Training"].trained.setCurrentText("mrf (Vafaie 2012)")
    window.press("Training", "Train")
    assert window.docks["Segment"].method.currentText() == "mrf (Vafaie 2012)"
    assert window.session.choice.trained.card.cases == 3


def test_the_users_models_are_listed_named_and_adapted_from(
    window, model, volume_model, monkeypatch
):
    dock = window.docks["Training"]
    window.session.use_model(model)
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("clinic", True))
    window.press("Training", "Rename...")
    assert window.session.model_name == "clinic"
    assert "in use" in window.press("Training", "Delete...")

    window.session.use_model(volume_model)
    assert dock.base_name.text() == "Adapt starts from the built-in model."
    dock.models.items.setCurrentRow(1)
    assert dock.models.items.currentItem().text() == "clinic: 6 cases of 6 patients"
    window.press("Training", "Use")
    assert window.session.choice.trained.fingerprint == model.fingerprint
    assert dock.base_name.text() == "Adapt starts from clinic."
