"""The planes, the gallery and the list of cases."""

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QMessageBox

import napari_trusseg as ts
from napari_trusseg.gui.plugin.window import PLUGIN
from napari_trusseg.gui.session.desk import Page
from napari_trusseg.gui.session.result_layers import Extra


def colour_at(pane, point):
    (viewport,) = pane.viewports()
    return QColor(pane.grab().toImage().pixel(*viewport.to_screen(point).astype(int).tolist()))


def test_one_crosshair_links_the_planes_and_each_takes_a_pin(volume_window):
    window = volume_window
    panes, centre = window.views.planes.panes, window.work.cursor
    window.mouse(centre + [3, -4, 0], pane=1)
    assert [pane.viewports()[0].index for pane in panes] == (centre + [3, -4, 0])[
        [0, 2, 1]
    ].tolist()
    inside = colour_at(panes[0], window.work.cursor + [0, 5, 5])
    assert inside.red() == inside.green() == inside.blue() > 0

    window.press("Segment", "Pin")
    pins = centre + [[0, 0, 26], [0, -19, 0], [15, 0, 0]]
    for number, pin in enumerate(pins):
        window.work.move_to(centre)
        window.mouse(pin, pane=number)
    np.testing.assert_allclose(window.work.result.edits.pins, pins)
    assert colour_at(panes[2], pins[2]) == QColor("white")

    window.press("Segment", "Most doubtful")
    np.testing.assert_allclose(window.work.cursor, window.work.result.doubtful_places[0], atol=0.5)


def test_accepted_slices_stay_while_others_are_drawn_and_ends_are_set(volume_window, circle):
    window = volume_window
    before, centre = window.work.result.mask, window.work.cursor
    for _ in range(2):
        window.press("Segment", "Accept slice")
    accepted = [int(centre[0]), int(centre[0]) - 1]
    window.press("Segment", "Draw")
    ring = circle(12.3, centre[1:])  # which passes through no pixel's centre
    window.mouse(*np.insert(ring, 0, centre[0] + 2, axis=1))
    window.mouse(*np.insert(circle(9, centre[:2]), 2, centre[2], axis=1), pane=1)
    after = window.work.result.mask
    np.testing.assert_array_equal(after[accepted], before[accepted])
    np.testing.assert_array_equal(after[accepted[0] + 2], ts.Contour(ring).to_mask(after.shape[1:]))

    window.work.move_to(centre - [6, 0, 0])
    window.press("Segment", "Apex here")
    assert np.flatnonzero(window.work.result.mask.any(axis=(1, 2)))[0] == centre[0] - 6


def test_the_gallery_has_every_slice_of_a_stepper_study_and_takes_pins(window):
    window.session.open(ts.simulate(1, (14, 96, 112), spacing=(5, 0.8, 0.8)).scan)
    window.press("Segment", "Segment")
    window.session.desk.show(Page.GALLERY)
    gallery = window.views.gallery
    assert sorted(each.index for each in gallery.viewports()) == list(range(14))
    window.press("Segment", "Pin")
    pin = window.work.cursor + [1, 0, 20]
    window.mouse(pin, pane=gallery)
    np.testing.assert_allclose(window.work.result.edits.pins, [pin])


def test_cases_keep_their_own_slices_and_sliders(volume_window, phantom):
    window, dims = volume_window, volume_window.viewer.dims
    first = window.work
    first.move_to([25, 30, 40])
    window.session.open(ts.Scan(np.ones((9, 40, 40)), (5, 1, 1), name="short"))
    window.session.open(phantom.scan)
    window.views.bar.pages.setCurrentIndex(list(Page).index(Page.LAYERS))
    assert dims.nsteps[0] == 1
    window.click(window.views.bar, "Previous case")
    window.qtbot.waitUntil(lambda: dims.nsteps[0] == 9)
    window.click(window.views.bar, "Previous case")
    window.qtbot.waitUntil(lambda: (dims.nsteps[0], dims.current_step[0]) == (60, 25))
    assert not window.views.bar.previous.isEnabled()
    dims.set_current_step(0, 31)
    assert first.cursor.tolist() == [31, 30, 40]

    assert window.layer("mask").opacity == 0
    window.session.use_extra(Extra.CALIPERS, True)
    assert len(window.layer("+ calipers").data) == 3
    window.click(window.views.bar, "Close this case")
    assert window.names() == ["short", "phantom0000 [1]"]


def test_nothing_in_the_dock_moves_as_text_appears(window):
    def places():
        window.qtbot.wait(30)
        return [window.button("Segment", label).geometry() for label in ("Pin", "Cancel")]

    before = places()
    window.press("Segment", "Segment")
    window.docks["Segment"].job.say("A very long message. " * 40, error=True)
    window.docks["Segment"].readout.message.say("Another. " * 90)
    assert places() == before


def test_work_is_offered_again_from_a_new_place_and_can_be_forgotten(
    window, dataset, tmp_path, monkeypatch
):
    path = dataset / "images" / "phantom0100.nrrd"
    window.drop(path)
    window.press("Segment", "Segment")
    automatic = window.work.result
    window.press("Segment", "Pin")
    window.mouse(automatic.outline.vertices[16] + [0, 9])
    pinned = window.work.result.mask
    window.viewer.layers.clear()

    window.viewer.open(path.rename(tmp_path / "moved.nrrd"), plugin=PLUGIN)
    window.qtbot.waitUntil(window.views.bar.resume.isVisible)
    window.click(window.views.bar, "Resume")
    np.testing.assert_array_equal(window.layer("mask").data, pinned)
    window.press("Segment", "Undo")
    np.testing.assert_array_equal(window.layer("mask").data, automatic.mask)
    window.click(window.views.bar, "Close this case")

    recent = window.views.cases.recent
    assert recent.topLevelItemCount() == 1
    recent.setCurrentItem(recent.topLevelItem(0))
    window.click(window.views.cases, "Resume")
    window.press("Segment", "Redo")
    np.testing.assert_array_equal(window.layer("mask").data, pinned)

    window.session.desk.show(Page.CASES)
    recent.setCurrentItem(recent.topLevelItem(0))
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
    window.click(window.views.cases, "Forget...")
    window.qtbot.wait(200)
    assert list(window.session.store.folder.iterdir()) == []


def test_naparis_canvas_comes_back_for_a_layer_and_when_the_docks_are_gone(viewer, qtbot, phantom):
    image = viewer.add_image(phantom.scan.pixels)
    holder, dock = viewer.window.add_plugin_dock_widget(PLUGIN, "Segment")
    canvas = viewer.window._qt_viewer
    qtbot.waitUntil(canvas.isHidden)
    viewer.add_points()
    assert canvas.isVisible()
    viewer.layers.selection.active = image
    dock.session.desk.show(Page.PLANES)
    viewer.window.remove_dock_widget(holder)
    dock.deleteLater()
    qtbot.waitUntil(canvas.isVisible)


@pytest.mark.parametrize("button", [Qt.MouseButton.RightButton, Qt.MouseButton.MiddleButton])
def test_a_drag_with_another_button_changes_the_view_and_not_the_outline(window, button):
    window.press("Segment", "Segment")
    window.press("Segment", "Pin")
    pane, image = window.views.planes.panes[0], window.session.image
    before = tuple(image.contrast_limits), tuple(pane.viewports()[0].centre)
    window.mouse((100, 100), (120, 140), button=button)
    assert (tuple(image.contrast_limits), tuple(pane.viewports()[0].centre)) != before
    assert not window.work.document.edits.are_made
