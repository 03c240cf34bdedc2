"""The docks never show, save or replace the wrong thing."""

import csv
from dataclasses import replace

import dask.array
import numpy as np
import pytest
import SimpleITK as sitk
from qtpy.QtCore import Qt

import napari_trusseg as ts
from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.reopening import reopen
from napari_trusseg.gui.images.scans import scan_of
from napari_trusseg.gui.plugin.window import PLUGIN
from napari_trusseg.gui.session.session import Session


def rows_of(out):
    with open(out / "results.csv", encoding="utf-8") as file:
        return {row["stem"]: row for row in csv.DictReader(file)}


def open_anew(window, path):
    window.viewer.layers.clear()
    (image,) = window.viewer.open(path, plugin=PLUGIN)
    return image


def pin(window):
    window.press("Segment", "Pin")
    outline = window.session.corrections().result.outline
    window.mouse(outline.vertices[16] + 9 * outline.normals[16])
    return window.layer("mask").data.copy()


def test_exporting_a_reopened_scan_keeps_its_corrected_case(window, dataset, tmp_path):
    path, out = dataset / "images" / "phantom0100.nrrd", tmp_path / "out"
    open_anew(window, path)
    window.press("Segment", "Segment")
    window.export(out)
    assert rows_of(out)["phantom0100"]["review"] == ""
    corrected = pin(window)
    window.export(out)

    open_anew(window, path)
    window.press("Segment", "Segment")
    assert "as phantom0100, which was kept" in window.export(out)
    reviews = {stem: row["review"] for stem, row in rows_of(out).items()}
    assert reviews == {"phantom0100": "corrected", "phantom0100-2": ""}
    np.testing.assert_array_equal(ts.read_mask(out / "phantom0100_mask.nrrd"), corrected)


def test_an_export_records_the_model_and_method_that_made_it(window, dataset, tmp_path, model):
    open_anew(window, dataset / "images" / "phantom0100.nrrd")
    window.session.use_model(model)
    window.session.use_method("mrf")
    window.press("Segment", "Segment")
    window.session.use_model(ts.built_in_model())
    window.session.use_method("learned")
    window.export(tmp_path / "out")
    folder = Folder(tmp_path / "out")
    (record,) = folder.records()
    assert (record.recipe.model, record.recipe.method) == (model.fingerprint, "mrf")
    assert folder.has_model(model.fingerprint)
    assert not reopen(folder, record)[1].result.edits.are_made


def test_a_dock_shows_the_result_of_the_scan_that_it_names(window, phantoms):
    first, readout = window.session.image, window.docks["Segment"].readout
    window.press("Segment", "Segment")
    told = readout.text()
    window.press("Pose", "Run")
    window.session.open(phantoms[0].scan)
    assert (readout.text(), window.docks["Pose"].parameters.text()) == ("Press Segment.", "")

    window.press("Segment", "Segment", wait=False)
    window.viewer.layers.selection.active = first
    window.wait("Segment")
    assert window.docks["Segment"].job.status.text().startswith("phantom0100: Result")
    assert not [each for each in window.viewer.layers if each.visible and "0100" in each.name]
    assert readout.text() == told


@pytest.mark.parametrize("in_place", [False, True])
def test_other_pixels_in_the_layer_void_its_result_and_its_pins(window, phantom, in_place):
    window.press("Segment", "Segment")
    pin(window)
    image, mirrored = window.session.image, phantom.scan.pixels[::-1].copy()
    if in_place:
        image.data[:] = mirrored
    else:
        image.data = mirrored
    assert "pixels have changed" in window.press("Segment", "Export...")
    window.press("Segment", "Segment")
    expected = ts.segment(ts.Scan(mirrored, phantom.scan.spacing)).mask
    np.testing.assert_array_equal(window.layer("mask").data, expected)


def test_a_lazy_layer_is_read_once(viewer, volume):
    reads = []
    lazy = dask.array.from_array(volume.scan.pixels, (1, -1, -1))
    layer = viewer.add_image(lazy.map_blocks(lambda block: reads.append(1) or block), cache=False)
    scan_of(layer)
    reads.clear()
    np.testing.assert_array_equal(scan_of(layer).pixels, volume.scan.pixels)
    assert reads == []


def test_a_layers_affine_counts_and_its_time_axis_is_no_length(viewer, volume):
    pixels = volume.scan.pixels
    placed = viewer.add_image(pixels, scale=(2, 1, 1), affine=np.diag([2, 0.7, 0.6, 1]), units="mm")
    assert scan_of(placed).spacing == pytest.approx((4, 0.7, 0.6))
    viewer.layers.clear()
    timed = viewer.add_image(pixels, scale=(0.04, 0.5, 0.5), units=("s", "mm", "mm"))
    assert (scan_of(timed).kind, scan_of(timed).spacing) == ("cine", (0.5, 0.5))


@pytest.fixture
def converted(tmp_path, volume):
    """A volume with a place of its own, and a converter's 1 mm for its pixels."""
    image = sitk.GetImageFromArray(volume.scan.pixels)
    image.SetSpacing((1, 1, 1.4))
    image.SetOrigin((-30, -40, 12))
    sitk.WriteImage(image, tmp_path / "a.nrrd")
    return tmp_path / "a.nrrd"


def test_a_converters_one_is_for_review_until_it_is_confirmed(window, converted):
    image = open_anew(window, converted)
    assert window.press("Segment", "Segment").startswith("review")
    assert window.press("Segment", "Confirm").endswith("Press Segment.")
    assert window.press("Segment", "Segment").startswith("ok")
    image.scale = (2.8, 1, 1)
    assert scan_of(image).spacing == (2.8, 1, 1)


@pytest.mark.parametrize("enlarged", [1, 2])
def test_the_users_own_labels_are_saved_on_their_scans_grid(viewer, converted, volume, enlarged):
    (image,) = viewer.open(converted, plugin=PLUGIN)
    values = 3 * volume.mask.astype(np.uint8)
    scale = image.scale / [1, enlarged, 1]
    labels = viewer.add_labels(values.repeat(enlarged, axis=1), scale=scale, units="mm")
    (path,) = labels.save(str(converted.with_name("drawn.nrrd")), plugin=PLUGIN)
    saved = ts.read_scan(path)
    np.testing.assert_array_equal(saved.pixels, values)
    assert saved.grid == scan_of(image).grid


def test_adapting_after_a_restart_starts_from_the_built_in_model(window, model):
    window.session.use_model(model)
    restarted = Session(window.viewer.layers, window.viewer.dims)
    assert restarted.choice.trained.fingerprint == model.fingerprint
    assert restarted.choice.base is ts.built_in_model()


def test_a_size_that_is_being_typed_goes_to_its_own_scan(window, phantoms):
    boards = [window.session.open(ts.Scan(each.scan.pixels)) for each in phantoms[:2]]
    field = window.docks["Segment"].calibration.pixel_size
    window.main.activateWindow()
    field.setFocus()
    window.qtbot.waitUntil(field.hasFocus)
    field.selectAll()
    window.qtbot.keyClicks(field, "0.3")
    window.views.bar.previous.click()
    field.clearFocus()
    assert [scan_of(board.image).spacing for board in boards] == [None, (0.3, 0.3)]


def test_resumed_work_is_refitted_with_the_settings_that_made_it(window, phantom):
    session = window.session
    usual = session.choice.settings
    session.use_settings(usual.changed({"temperature": 2}))
    made_by = session.choice.model.fingerprint
    window.press("Segment", "Segment")
    pin(window)
    session.close(window.work.board)
    session.use_settings(usual)
    session.open(phantom.scan)
    window.click(window.views.bar, "Resume")
    assert window.work.document.model.fingerprint == made_by != session.choice.model.fingerprint


def test_undo_and_escape_work_after_a_click_in_a_dock(window):
    window.press("Segment", "Segment")
    pin(window)
    button = window.button("Segment", "Pin")
    window.main.activateWindow()
    button.setFocus()
    window.qtbot.waitUntil(button.hasFocus)
    window.qtbot.keyClick(button, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    window.qtbot.keyClick(button, Qt.Key.Key_Escape)
    assert (len(window.work.result.edits.pins), window.session.desk.tool) == (0, "Look")


def test_a_mask_alone_leaves_no_patient_id_in_its_folder(window, tmp_path):
    window.press("Segment", "Segment")
    window.press("Segment", "Export...")
    dialog = window.dialog()
    dialog.folder.setText(str(tmp_path))
    dialog.patient_id.setText("MRN-4711")
    dialog.formats["html"].setChecked(False)
    window.click(dialog, "Export")
    window.wait("Segment")
    (record,) = tmp_path.rglob("[!.]*.json")
    assert "MRN-4711" not in record.read_text()


def test_resumed_work_replaces_its_own_export(window, phantom, tmp_path):
    window.press("Segment", "Segment")
    pin(window)
    window.export(tmp_path)
    window.session.close(window.work.board)
    window.session.open(phantom.scan)
    window.click(window.views.bar, "Resume")
    window.work.change(lambda edits: replace(edits, pins=edits.pins + 2))
    window.export(tmp_path)
    (mask,) = tmp_path.glob("*_mask.*")
    np.testing.assert_array_equal(ts.read_mask(mask), window.work.result.mask)


def test_resumed_work_offers_the_patient_id_of_its_export(window, phantom, tmp_path):
    window.press("Segment", "Segment")
    pin(window)
    window.work.use_details(ts.Details(patient_id="MRN-4711", operator="Ann"))
    window.export(tmp_path)
    window.session.close(window.work.board)
    window.session.open(phantom.scan)
    window.click(window.views.bar, "Resume")
    window.press("Segment", "Export...")
    dialog = window.dialog()
    assert (dialog.patient_id.text(), dialog.operator.text()) == ("MRN-4711", "Ann")
    stored = window.session.store.folder.rglob("*.json")
    assert not any("MRN-4711" in file.read_text() for file in stored)
