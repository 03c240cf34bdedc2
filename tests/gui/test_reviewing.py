import csv
import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtGui import QCloseEvent
from qtpy.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QComboBox,
    QFileDialog,
    QInputDialog,
    QLineEdit,
    QSlider,
)

import napari_trusseg as ts
from napari_trusseg.cli import main
from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.reopening import reopen
from napari_trusseg.gui.controls import preferences


@pytest.fixture
def out(dataset, tmp_path, window):
    with pytest.raises(SystemExit):
        main(["segment", str(dataset / "images"), "--out", str(tmp_path / "out")])
    window.viewer.layers.clear()
    window.choose(tmp_path / "out")
    window.press("Review", "Open folder...")
    return tmp_path / "out"


def rows_of(out):
    with open(out / "results.csv", encoding="utf-8") as file:
        return sorted(csv.DictReader(file), key=lambda row: float(row["confidence"]))


def test_a_fix_is_saved_at_once_exported_on_accepting_and_trained_on(window, out):
    stem = rows_of(out)[0]["stem"]
    assert window.session.image.name == stem
    window.press("Review", "Fix")
    window.mouse(window.session.corrections().result.outline.vertices[16] + [0, 7])
    fixed, folder = window.layer("mask").data.copy(), Folder(out)
    window.qtbot.waitUntil(lambda: folder.record(stem).review == "corrected")
    np.testing.assert_array_equal(reopen(folder, folder.record(stem))[1].result.mask, fixed)

    table = out / "results.csv"
    table.write_bytes(typed := table.read_bytes().replace(b"file header", b"my note"))
    window.press("Review", "Accept")
    assert (out / "results-edited.csv").read_bytes() == typed
    assert window.session.image.name != stem
    np.testing.assert_array_equal(ts.read_mask(out / f"{stem}_mask.nrrd"), fixed)
    (row,) = (row for row in rows_of(out) if row["review"])
    assert (row["stem"], row["review"], row["edited"]) == (stem, "accepted", "yes")
    window.press("Review", "Add accepted to training")
    (case,) = window.session.training.cases
    np.testing.assert_array_equal(case.mask, fixed)


def test_ten_cases_in_a_row_leave_no_layer_and_no_scan_behind(window, out):
    names, scans = len(window.names()), []
    for _ in range(10):
        scans.append(weakref.ref(window.session.corrections().result.scan.pixels))
        window.press("Review", "Next")
    assert len(window.names()) == names
    window.qtbot.wait(300)
    gc.collect()
    assert sum(scan() is not None for scan in scans) == 0


def test_a_scan_that_has_gone_is_named_and_the_review_goes_on(window, out, dataset):
    second = rows_of(out)[1]["scan"]
    (dataset / "images" / second).unlink()
    assert f"{second}: The scan has moved" in window.press("Review", "Next")
    assert window.press("Review", "Next").startswith("Result")


def test_a_trained_model_is_there_the_next_day_though_it_was_not_saved(window, model, tmp_path):
    window.session.use_model(model)
    assert preferences.last_model()[0].fingerprint == model.fingerprint
    window.session.use_model(model, tmp_path / "gone.trusseg")
    assert preferences.last_model() == (
        ts.built_in_model(),
        "built-in, from phantoms, as gone.trusseg can no longer be opened",
    )


def test_every_control_has_a_tooltip(window):
    bare = [
        (name, control)
        for name, dock in window.docks.items()
        for kind in (QAbstractButton, QAbstractSpinBox, QComboBox, QLineEdit, QSlider)
        for control in dock.findChildren(kind)
        if not (control.toolTip() or control.parent().toolTip() or "Scroll" in control.objectName())
    ]
    assert bare == []


def test_deleting_the_mask_layer_loses_no_painting(window, out):
    folder, stem = Folder(out), window.session.image.name
    mask = window.layer("mask")
    mask.paint((20, 20), 1)
    mask.paint((20, 200), 2)
    painted = mask.data.copy()
    window.qtbot.waitUntil(lambda: folder.record(stem).review == "corrected")
    np.testing.assert_array_equal(
        reopen(folder, folder.record(stem))[1].other_masks["Label 2"], painted == 2
    )
    window.viewer.layers.remove(mask)
    window.press("Review", "Accept")
    np.testing.assert_array_equal(ts.read_mask(out / f"{stem}_mask.nrrd"), painted == 1)


def test_going_on_with_the_brush_in_hand_opens_the_next_case(window, out):
    mask = window.viewer.layers.selection.active = window.layer("mask")
    mask.mode = "paint"
    window.qtbot.wait(50)
    assert window.press("Review", "Next").startswith("Result")
    assert mask.mode == "pan_zoom"


def type_into(window, field, text):
    window.qtbot.keyClicks(field, text)
    window.qtbot.keyClick(field, Qt.Key.Key_Return)
    window.qtbot.waitUntil(lambda: not window.docks["Review"].job.busy, timeout=60_000)


def test_a_reader_comments_excludes_and_goes_back(window, out, monkeypatch):
    dock = window.show("Review")
    type_into(window, dock.reader, "R2")
    first = window.session.image.name
    window.layer("mask").paint((20, 20), 1)
    type_into(window, dock.comment, "shadow")
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("after TURP", True))
    window.press("Review", "Exclude...")
    assert (window.session.image.name != first, dock.comment.text()) == (True, "")
    assert "1 excluded" in dock.summary.text()

    row = rows_of(out / "readers" / "r2")[0]
    columns = ("stem", "review", "reader", "review_edits", "review_comment", "excluded_because")
    assert [row[each] for each in columns] == [first, "excluded", "R2", "1", "shadow", "after TURP"]
    assert float(row["review_seconds"]) > 0
    assert {row["review"] for row in rows_of(out)} == {""}
    window.press("Review", "Previous")
    assert (window.session.image.name, dock.comment.text()) == (first, "shadow")


def test_a_folder_is_segmented_and_redone_with_a_new_model(window, dataset, model, monkeypatch):
    out = dataset.parent / "out"
    answers = iter([dataset / "images", out])
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(next(answers)))
    assert "6 ok, 0 to review, 0 failed" in window.press("Review", "Segment folder...")
    accepted = window.session.image.name
    window.press("Review", "Accept")
    window.session.use_model(model)
    assert "5 of 6 were redone" in window.press("Review", "Segment again")
    kept = [row["stem"] for row in rows_of(out) if row["model"] != model.fingerprint]
    assert kept == [accepted]


def test_the_readers_field_always_names_whose_folder_is_open(window, out):
    dock = window.show("Review")
    type_into(window, dock.reader, "ann")
    type_into(window, dock.reader, "/")
    assert (dock.reader.text(), dock.queue.folder.path.name) == ("ann", "ann")

    window.qtbot.keyClicks(dock.reader, "a")
    window.qtbot.keyClick(dock.reader, Qt.Key.Key_Return)
    window.press("Review", "Cancel")
    assert dock.reader.text() == "anna"
    assert not window.button("Review", "Previous").isEnabled()

    window.choose(out / "readers" / "ann")
    window.press("Review", "Open folder...")
    assert (dock.reader.text(), dock.queue.folder.path) == ("ann", out / "readers" / "ann")


def test_the_row_that_is_lit_is_the_case_that_is_accepted(window, out):
    cases, stem = window.show("Review").cases, rows_of(out)[2]["stem"]
    cases.scrollToItem(cases.item(2))
    place = cases.visualItemRect(cases.item(2)).center()
    window.qtbot.mouseClick(cases.viewport(), Qt.MouseButton.LeftButton, pos=place)
    window.qtbot.waitUntil(lambda: window.session.image.name == stem)
    assert cases.currentRow() == 2
    window.press("Review", "Accept")
    assert [row["stem"] for row in rows_of(out) if row["review"]] == [stem]
    assert window.session.image.name in cases.currentItem().text()


def test_closing_the_window_writes_the_case_in_hand(window, out):
    stem = window.session.image.name
    window.press("Review", "Fix")
    window.mouse(window.work.result.outline.vertices[16] + [0, 7])
    window.session.eventFilter(window.main, QCloseEvent())
    np.testing.assert_array_equal(ts.read_mask(out / f"{stem}_mask.nrrd"), window.work.result.mask)


def test_a_dropped_folder_of_results_is_not_opened_as_scans(window, out):
    before = window.names()
    assert window.drop(out) is None
    assert "folder of results" in window.said("Review")
    assert window.names() == before


def test_a_series_opens_beside_its_own_results(window, series, volume, monkeypatch):
    def choose_series(parent, title, question, choices, *_):
        return next(choice for choice in choices if "images of" in choice), True

    monkeypatch.setattr(QInputDialog, "getItem", choose_series)
    folder = series("scan", volume.scan.pixels, volume.scan.spacing)
    ts.segment_folder(folder, folder)
    window.drop(folder)
    assert window.session.image.data.shape == volume.scan.pixels.shape


def test_opening_a_case_leaves_its_row_under_the_pointer(window, out):
    cases = window.show("Review").cases
    cases.setFixedHeight(3 * cases.sizeHintForRow(0))
    row = cases.count() - 3
    cases.scrollToItem(cases.item(row), cases.ScrollHint.PositionAtTop)
    place = cases.visualItemRect(cases.item(row)).center()
    window.qtbot.mouseClick(cases.viewport(), Qt.MouseButton.LeftButton, pos=place)
    window.qtbot.waitUntil(lambda: window.session.image.name == rows_of(out)[row]["stem"])
    window.wait("Review")
    assert cases.indexAt(place).row() == row
    cases.setCurrentRow(0)
    window.qtbot.waitUntil(lambda: cases.indexAt(place).row() == 0)


def test_each_case_is_alone_and_whole_after_one_of_its_name_or_of_another_kind(
    window, phantom, volume, tmp_path
):
    scans = {"a": phantom.scan, "b": ts.simulate(7, (192, 256)).scan, "c": volume.scan}
    for folder, scan in scans.items():
        ts.write_cases(tmp_path / folder, [ts.Case(replace(scan, name="scan"), scan.pixels > 99)])
    (tmp_path / "c/images/scan.nrrd").rename(tmp_path / "c/images/stack.nrrd")
    ts.segment_folder([tmp_path / folder / "images" for folder in scans], tmp_path / "out")
    window.viewer.layers.clear()
    window.choose(tmp_path / "out")
    window.press("Review", "Open folder...")
    for _ in range(4):
        image = window.session.image
        assert image.name == ("stack" if image.ndim == 3 else "scan")
        assert window.session.scans == [image]
        assert all(layer.visible and layer.ndim == image.ndim for layer in window.viewer.layers)
        assert window.viewer.dims.ndim == image.ndim
        window.press("Review", "Next")
