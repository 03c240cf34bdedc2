import numpy as np
import pytest
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import QApplication, QInputDialog

import napari_trusseg as ts
from napari_trusseg.gui.images.scans import scan_of
from napari_trusseg.gui.plugin.window import PLUGIN
from napari_trusseg.gui.plugin.writers import write_rtstruct


def shows(window, text, label="table"):
    dock = window.show("Measure")
    window.qtbot.waitUntil(lambda: text in getattr(dock, label).text(), timeout=20_000)


def test_measures_follow_painting_and_pins(window, phantom):
    shows(window, "Press Segment")
    window.press("Segment", "Segment")
    result = ts.segment(phantom.scan)
    shows(window, f"Area: {result.measures.area_mm2:.0f} mm²")
    np.testing.assert_allclose(window.layer("calipers").data[0, 0], result.calipers["width"][0])

    mask = window.layer("mask")
    mask.brush_size = 30
    mask.paint(result.outline.vertices[16], 1)
    shows(window, f"Area: {mask.data.sum() * np.prod(phantom.scan.spacing):.0f} mm²")
    window.press("Segment", "Undo")
    pinned = result.refit(result.outline.vertices[[48]] - [0, 12])
    window.press("Segment", "Pin")
    window.layer("pins").add(pinned.edits.pins)
    shows(window, f"Width: {pinned.measures.width_mm:.1f} mm")

    left = window.show("Measure").details.choices["left"]
    keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    turn = QWheelEvent(QPointF(), QPointF(), QPoint(), QPoint(0, -120), *keys, False)
    QApplication.sendEvent(left, turn)
    assert left.currentData() is None
    left.setCurrentIndex(left.findData(result.view.probe.side))
    shows(window, "left cannot be")


def test_a_dicom_folder_goes_to_an_rtstruct_with_a_margin_and_a_urethra(
    window, series, volume, tmp_path
):
    folder = series("p1", volume.scan.pixels, volume.scan.spacing)
    window.viewer.layers.clear()
    window.viewer.open(folder, plugin=PLUGIN)
    window.press("Segment", "Segment")
    dock = window.show("Measure")
    dock.details.psa.setText("6,5")
    dock.details.psa.editingFinished.emit()
    dock.details.widths["left"].setValue(4)
    shows(window, f"PSA density: {6.5 / ts.segment(volume.scan).measures.volume_ml:.3f}")
    assert set(window.layer("sides").text.values) == {"L", "base"}

    window.press("Measure", "Draw")
    window.layer("structure: Urethra").data[[28, 33], 40:44, 46:50] = 1
    dock.formats["rtstruct"].setChecked(True)
    window.choose(tmp_path / "out")
    assert "p1_rtstruct.dcm" in window.press("Measure", "Export...")
    mask = window.layer("mask")
    write_rtstruct(str(tmp_path / "saved.dcm"), *mask.as_layer_data_tuple()[:2])
    for path in tmp_path / "out" / "p1_rtstruct.dcm", tmp_path / "saved.dcm":
        read = {n: ts.read_mask(path, n, ts.read_scan(folder)) for n in (1, 2, "Urethra")}
        np.testing.assert_array_equal(read[1], mask.data)
        np.testing.assert_array_equal(read[2], window.layer("margin").data)
        assert read["Urethra"].sum() == 6 * 16
    (stl,) = mask.save(str(tmp_path / "saved.stl"), plugin=PLUGIN)
    np.testing.assert_array_equal(ts.read_mask(stl, scan=ts.read_scan(folder)), mask.data)


def test_a_ruler_calibrates_and_a_typed_step_makes_a_loop_a_volume(
    window, dicom, volume, monkeypatch
):
    window.viewer.layers.clear()
    (image,) = window.viewer.open(dicom("IM1", volume.scan.pixels[:9]), plugin=PLUGIN)
    assert (scan_of(image).kind, scan_of(image).spacing) == ("cine", None)
    monkeypatch.setattr(QInputDialog, "getDouble", lambda *_: (20.0, True))
    window.press("Segment", "Ruler")
    window.layer("ruler").add_lines([[(4, 10, 10), (4, 40, 50)]])
    window.qtbot.waitUntil(lambda: scan_of(image).spacing == pytest.approx((0.4, 0.4)))
    window.docks["Segment"].calibration.slice_step.setValue(5)
    assert (scan_of(image).kind, scan_of(image).spacing) == ("volume", pytest.approx((5, 0.4, 0.4)))


def test_own_calipers_on_two_frames_give_the_formulas(window):
    for spacing, lines in (
        (0.5, {"width": (0, 100), "height": (60, 0)}),
        (0.2, {"length": (120, 160)}),
    ):
        window.session.open(ts.Scan(np.zeros((200, 200)), spacing, name="frame"))
        for name, end in lines.items():
            window.press("Measure", name.capitalize())
            window.layer(name).add_lines([[(0, 0), end]])
    shows(window, "Ellipsoid (π/6): 31.4 mL\nBullet (π/4.8): 39.3 mL", "by_hand")


@pytest.mark.parametrize(("choice", "shapes"), [(0, [(3, 240, 320)]), (1, [(240, 320)] * 3)])
def test_a_folder_of_pictures_asks_what_it_is(
    viewer, phantom, tmp_path, monkeypatch, choice, shapes
):
    for number in range(3):
        ts.write_mask(tmp_path / f"{number}.png", phantom.mask, phantom.scan)
    monkeypatch.setattr(QInputDialog, "getItem", lambda *asked: (asked[3][choice], True))
    assert [layer.data.shape for layer in viewer.open(tmp_path, plugin=PLUGIN)] == shapes
