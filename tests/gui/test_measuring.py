import csv
from dataclasses import replace

import numpy as np
import pydicom
import pytest
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import QApplication, QInputDialog

import napari_trusseg as ts
from napari_trusseg.document.importing import Role
from napari_trusseg.gui.images.scans import scan_of
from napari_trusseg.gui.plugin.window import PLUGIN
from napari_trusseg.gui.plugin.writers import write_rtstruct


def shows(window, text):
    dock = window.show("Measure")
    window.qtbot.waitUntil(lambda: text in dock.table.text(), timeout=20_000)


def listed(window):
    window.qtbot.waitUntil(lambda: window.work.is_settled)
    items = window.show("Measure").structures.items
    rows = map(items.topLevelItem, range(items.topLevelItemCount()))
    return {row.text(0): row for row in rows}


def type_into(window, field, text):
    field.selectAll()
    window.qtbot.keyClicks(field, text)
    window.qtbot.keyClick(field, Qt.Key.Key_Return)


def test_measures_follow_painting_pins_and_a_dragged_caliper(window, phantom):
    shows(window, "Press Segment")
    window.press("Segment", "Segment")
    result = ts.segment(phantom.scan)
    shows(window, f"Area {result.measures.area_mm2:.0f} mm²")

    mask = window.layer("mask")
    mask.brush_size = 30
    mask.paint(result.outline.vertices[16], 1)
    shows(window, f"Area {mask.data.sum() * np.prod(phantom.scan.spacing):.0f} mm²")
    window.press("Segment", "Undo")
    pinned = result.refit(result.outline.vertices[[48]] - [0, 12])
    window.press("Segment", "Pin")
    window.mouse(*pinned.edits.pins)
    shows(window, f"W {pinned.measures.width_mm:.1f} mm")

    window.press("Segment", "Look")
    window.show("Measure")
    end = pinned.calipers["width"][1]
    window.mouse(end, end + [0, 10])
    shows(window, f"W {pinned.measures.width_mm + 10 * phantom.scan.spacing[1]:.1f} mm")

    margin = window.docks["Measure"].margins.all_sides
    keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    turn = QWheelEvent(QPointF(), QPointF(), QPoint(), QPoint(0, 120), *keys, False)
    QApplication.sendEvent(margin, turn)
    assert margin.value() == 0


def test_a_dicom_folder_goes_to_an_rtstruct_with_every_structure(window, series, volume, tmp_path):
    folder = series("p1", volume.scan.pixels, volume.scan.spacing)
    window.drop(folder)
    window.press("Segment", "Segment")
    dock = window.show("Measure")
    type_into(window, dock.psa, "6,5")
    type_into(window, dock.margins.all_sides, "2,5")
    shows(window, f"PSA density {6.5 / ts.segment(volume.scan).measures.volume_ml:.3f}")

    window.press("Measure", "Urethra")
    course = window.work.cursor + [[-10, -3, 0], [0, 2, 0], [10, -2, 0]]
    for point in course:
        window.mouse(point, pane=1)
    window.press("Measure", "Rectal wall")
    listed(window)["Prostate"].setText(0, "CTV")
    window.qtbot.waitUntil(lambda: window.work.scene.details.gland_name == "CTV")
    assert "p1_rtstruct.dcm" in window.export(tmp_path / "out", "rtstruct", dock="Measure")

    result = window.work.result
    others = {"Urethra": ts.Tube(course), "Rectal wall": ts.RectalWall()}
    details = ts.Details(margins=ts.Margins.parse("2.5"), gland_name="CTV")
    expected = ts.Findings(result, details, others).structures
    assert set(listed(window)) == set(expected)
    mask = window.layer("mask")
    write_rtstruct(str(tmp_path / "saved.dcm"), *mask.as_layer_data_tuple()[:2])
    for path in tmp_path / "out" / "p1_rtstruct.dcm", tmp_path / "saved.dcm":
        for name, structure in expected.items():
            read = ts.read_mask(path, name, ts.read_scan(folder))
            assert ts.compare(read, structure).dice > 0.99, name
    assert "SECRET" not in (tmp_path / "out" / "p1_report.html").read_text("utf-8")
    (stl,) = mask.save(str(tmp_path / "saved.stl"), plugin=PLUGIN)
    np.testing.assert_array_equal(ts.read_mask(stl, scan=ts.read_scan(folder)), mask.data)


def test_an_rtstruct_waits_for_the_sides_and_takes_the_typed_id(volume_window, tmp_path):
    window = volume_window
    window.press("Segment", "Export...")
    dialog = window.dialog()
    dialog.folder.setText(str(tmp_path))
    dialog.formats["rtstruct"].setChecked(True)
    dialog.patient_id.setText("A-17")
    assert not dialog.export.isEnabled()
    assert "patient's sides" in dialog.problem.text()
    assert "--" not in dialog.problem.text()
    window.click(dialog, "Swap L, R")
    window.click(dialog, "Confirm sides")
    assert window.work.document.details.sides == ts.Sides("left", "last")
    window.click(dialog, "Export")
    window.wait("Segment")
    assert pydicom.dcmread(tmp_path / "phantom0000_rtstruct.dcm").PatientID == "A-17"


def test_a_structure_is_filled_in_as_it_is_drawn_and_a_slice_is_released(volume_window, circle):
    window = volume_window
    window.press("Measure", "Other")
    for index in 20, 30:
        window.mouse(*np.insert(circle(6, (20, 30)), 0, index, axis=1))
    (drawn,) = window.work.scene.outlined
    assert np.flatnonzero(drawn.mask.any(axis=(1, 2))).tolist() == list(range(20, 31))
    assert listed(window)["Structure"].text(1) == f"{drawn.mask.sum() * 1.4 / 1000:.1f} mL"
    window.mouse((30, 20, 30), button=Qt.MouseButton.RightButton)
    assert window.work.findings.other_masks["Structure"].any(axis=(1, 2)).sum() == 1
    window.press("Measure", "Remove")
    assert list(listed(window)) == ["Prostate"]


def test_a_saved_preset_gives_another_case_its_margins(window, phantoms, monkeypatch):
    window.press("Segment", "Segment")
    margins = window.show("Measure").margins
    margins.all_sides.setValue(4)
    margins.widths["anterior"].setValue(1)
    margins.spare.click()
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("ours", True))
    window.press("Measure", "Save preset...")
    window.session.open(phantoms[0].scan)
    window.press("Segment", "Segment")
    assert window.show("Measure").margins.widths["left"].value() == 0
    margins.presets.textActivated.emit("ours")
    details = window.work.document.details
    assert (details.margins, details.spare_rectum) == (ts.Margins.parse("4,anterior=1"), True)


def test_a_dropped_outline_is_edited_or_compared_with(window, phantom, tmp_path):
    ts.write_mask(path := tmp_path / "theirs.nrrd", phantom.mask, phantom.scan)
    window.click(window.drop(path), "OK")
    np.testing.assert_array_equal(window.layer("mask").data, phantom.mask)

    dialog = window.drop(path, on=window.viewer.window._qt_viewer)
    assert [role.currentText() for role in dialog.roles.values()] == [Role.REFERENCE]
    window.click(dialog, "OK")
    assert listed(window)["theirs (ref.)"].text(1).startswith("Dice 1.000")
    window.press("Segment", "Clear")
    dice = ts.compare(ts.segment(phantom.scan).mask, phantom.mask).dice
    window.qtbot.waitUntil(lambda: f"{dice:.3f}" in listed(window)["theirs (ref.)"].text(1))
    assert list(window.work.findings.structures) == ["Prostate"]

    ts.write_mask(
        path := tmp_path / "other.png", np.ones((20, 20), bool), ts.Scan(np.ones((20, 20)))
    )
    window.click(dialog := window.drop(path), "OK")
    assert "20 x 20" in dialog.problem.text()
    dialog.reject()


def test_a_ruler_calibrates_and_a_typed_step_makes_a_loop_a_volume(
    window, dicom, volume, monkeypatch
):
    window.viewer.layers.clear()
    (image,) = window.viewer.open(dicom("IM1", volume.scan.pixels[:9]), plugin=PLUGIN)
    assert (scan_of(image).kind, scan_of(image).spacing) == ("cine", None)
    monkeypatch.setattr(QInputDialog, "getDouble", lambda *_: (20.0, True))
    window.press("Segment", "Ruler")
    window.mouse((4, 10, 10), (4, 40, 50))
    assert scan_of(image).spacing == pytest.approx((0.4, 0.4))
    window.docks["Segment"].calibration.slice_step.setValue(5)
    assert (scan_of(image).kind, scan_of(image).spacing) == ("volume", pytest.approx((5, 0.4, 0.4)))
    (sagittal,) = window.views.planes.panes[1].viewports()
    assert sagittal.scale[1] / sagittal.scale[0] == pytest.approx(5 / 0.4)


@pytest.mark.parametrize("is_split", [False, True])
def test_two_frames_give_a_volume_whose_calipers_can_be_dragged(window, tmp_path, is_split):
    planes = ["sagittal", "transverse"]
    scans = [ts.simulate(0, (192, 256), spacing=0.4, plane=plane).scan for plane in planes]
    window.viewer.layers.clear()
    for scan in [ts.Scan(np.hstack([s.pixels for s in scans]), 0.4)] if is_split else scans:
        window.session.open(scan)
    window.press("Two views", "Measure")
    views = window.docks["Two views"].views()
    expected = ts.TwoViews(*(ts.segment(scan) for scan in scans[::-1])).measures
    assert views.measures.ellipsoid_ml == pytest.approx(expected.ellipsoid_ml, rel=0.08)

    end = views.sagittal.calipers["length"][1]
    window.mouse(end, end - [0, 10], pane=window.views.pair.panes[1])
    volume = views.measures.ellipsoid_ml * (1 - 4 / views.measures.length_mm)
    assert f"{volume:.1f} mL" in window.said("Two views")
    for _ in range(2):
        window.export(tmp_path, dock="Two views")
    with open(tmp_path / "results.csv", encoding="utf-8") as file:
        volumes = [float(row["ellipsoid_ml"]) for row in csv.DictReader(file)]
    assert volumes == pytest.approx([volume] * 2, abs=0.01)

    window.session.open(replace(scans[0], name="next patient"))
    chosen = [box.currentText() for box in window.docks["Two views"].frames]
    assert chosen == ["next patient", "the same: a split screen"]


@pytest.mark.parametrize(("choice", "shapes"), [(0, [(3, 240, 320)]), (1, [(240, 320)] * 3)])
def test_a_folder_of_pictures_asks_what_it_is(
    viewer, phantom, tmp_path, monkeypatch, choice, shapes
):
    for number in range(3):
        ts.write_mask(tmp_path / f"{number}.png", phantom.mask, phantom.scan)
    monkeypatch.setattr(QInputDialog, "getItem", lambda *asked: (asked[3][choice], True))
    assert [layer.data.shape for layer in viewer.open(tmp_path, plugin=PLUGIN)] == shapes


def test_two_views_wait_until_each_frames_earlier_work_is_resumed(window):
    session = window.session
    scans = [ts.simulate(1, (240, 320), plane=p).scan for p in ("transverse", "sagittal")]

    def open_both():
        for board in session.boards:
            session.close(board)
        window.viewer.layers.clear()
        for scan in scans:
            session.open(scan)

    open_both()
    window.press("Two views", "Measure")
    dock = window.docks["Two views"]
    end = dock.views().transverse.calipers["width"][1]
    window.mouse(end, end - [0, 10], pane=window.views.pair.panes[0])
    end = dock.views().sagittal.calipers["length"][1]
    window.mouse(end, end - [0, 10], pane=window.views.pair.panes[1])
    corrected = dock.views().measures.ellipsoid_ml

    open_both()
    for _ in scans:
        window.press("Two views", "Measure")
        assert "Press Resume" in window.said("Two views")
        window.click(window.views.bar, "Resume")
    window.press("Two views", "Measure")
    assert dock.views().measures.ellipsoid_ml == pytest.approx(corrected)
