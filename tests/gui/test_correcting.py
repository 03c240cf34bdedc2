from types import SimpleNamespace

import numpy as np
import pytest
from napari.layers import Layer
from qtpy.QtCore import Qt
from qtpy.QtGui import QKeySequence
from qtpy.QtWidgets import QPushButton
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.gui.images.scans import layer_data
from napari_trusseg.measure.agreement import dice


def mouse(window, *points, button=1):
    """Press at the first of the image's `points`, and release at the last."""
    layer, image = window.viewer.layers.selection.active, window.session.image
    event = SimpleNamespace(button=button, dims_displayed=window.viewer.dims.displayed)
    gesture = layer.mouse_drag_callbacks[-1](layer, event)
    kinds = ["mouse_press", *["mouse_move"] * (len(points) - 1), "mouse_release"]
    for kind, point in zip(kinds, [*points, points[-1]], strict=True):
        event.type, event.position = kind, image.data_to_world(point)
        event.pos = 3 * np.array(point)
        next(gesture, None)


@pytest.fixture
def result(window, phantom):
    assert "Press Segment first" in window.press("Segment", "Pin")
    window.press("Segment", "Segment")
    window.press("Segment", "Pin")
    return ts.segment(phantom.scan)


def test_pins_are_clicked_dragged_moved_and_removed_and_each_step_is_undone(window, result):
    vertices = result.outline.vertices
    a, b, c = vertices[10] + [0, -12], vertices[44] + [0, 14], vertices[44] + [9, 16]
    gestures = [([a], 1, [a]), ([vertices[44], b], 1, [a, b]), ([b, c], 1, [a, c]), ([a], 2, [c])]
    masks = [result.mask]
    for points, button, pins in gestures:
        mouse(window, *points, button=button)
        np.testing.assert_allclose(window.layer("pins").data, pins)
        masks.append(window.layer("mask").data.copy())
        assert dice(masks[-1] > 0, result.refit(pins).mask) > 0.9999
    mouse(window, (5, 5), (30, 30))  # pans
    assert len(window.viewer.layers) == 5

    for expected in masks[-2::-1]:
        window.press("Segment", "Undo")
        np.testing.assert_array_equal(window.layer("mask").data, expected)
    assert "nothing to undo" in window.press("Segment", "Undo")
    for expected in masks[1:]:
        window.press("Segment", "Redo")
        np.testing.assert_array_equal(window.layer("mask").data, expected)


def test_naparis_own_point_tools_refit_and_a_new_run_keeps_the_pins(window, result, phantom):
    pin = result.outline.vertices[10] + [0, -12]
    window.layer("pins").add(pin)
    np.testing.assert_array_equal(window.layer("mask").data, result.refit([pin]).mask)
    window.session.use_method("mrf")
    window.press("Segment", "Segment")
    expected = ts.segment(phantom.scan, method="mrf", pins=[pin]).mask
    np.testing.assert_array_equal(window.layer("mask").data, expected)
    window.press("Segment", "Clear")
    assert len(window.layer("pins").data) == 0


def test_a_refit_keeps_the_painting_and_one_press_makes_it_a_case(window, result):
    mask, centre = window.layer("mask"), tuple(result.outline.centroid.astype(int))
    mask.paint((20, 20), 1)
    mask.paint(centre, 0)
    mask.paint((20, 200), 2)
    mouse(window, result.outline.vertices[10] + [0, -12])
    assert window.layer("mask") is mask
    assert (mask.data[20, 20], mask.data[centre], mask.data[20, 200]) == (1, 0, 2)

    mask.selected_label = 2
    assert "Added" in window.press("Segment", "Add to training")
    np.testing.assert_array_equal(window.session.training.cases[0].mask, mask.data == 1)
    assert window.docks["Training"].cases.items.count() == 1

    corrected = mask.data.copy()
    window.press("Segment", "Segment")
    np.testing.assert_array_equal(window.layer("mask").data, corrected)


def test_other_labels_outlast_a_reset(window, result):
    (mask := window.layer("mask")).paint((20, 200), 2)
    mouse(window, result.outline.vertices[10] + [0, -12])
    window.press("Deformation", "Reset")
    window.press("Deformation", "Run")
    others = window.session.corrections().findings.others
    np.testing.assert_array_equal(others["Label 2"], mask.data == 2)


def test_a_mask_that_is_moved_and_moved_back_is_as_it_was(window, result):
    mask, corrections = window.layer("mask"), window.session.corrections()
    mask.translate = mask.scale * [0, 12]
    np.testing.assert_array_equal(corrections.result.mask, np.roll(result.mask, 12, axis=1))
    mask.translate = (0, 0)
    np.testing.assert_array_equal(corrections.result.mask, result.mask)


def test_the_contour_and_the_message_follow_a_stroke_and_leave_no_sliver(window, result):
    mask, status = window.layer("mask"), window.docks["Segment"].job.status
    mask.brush_size = 24
    mask.paint(result.outline.vertices[16], 1)
    area = mask.data.sum() * np.prod(result.scan.spacing)
    window.qtbot.waitUntil(lambda: f"{area:.0f} mm²" in status.text())

    polygon, centre = window.layer("contour").data[0], result.outline.centroid
    window.layer("contour").data = [shrunk := centre + 0.8 * (polygon - centre)]
    expected = ts.Contour(shrunk).to_mask(result.mask.shape)
    assert np.count_nonzero(window.session.corrections().result.mask != expected) <= 2
    assert ndimage.label(window.session.corrections().result.mask)[1] == 1


def test_a_run_keeps_a_pin_placed_meanwhile_and_the_steps_to_redo(window, result):
    first, second = result.outline.vertices[[10, 40]] + [0, -9]
    window.press("Segment", "Segment", wait=False)
    mouse(window, first)
    window.qtbot.waitUntil(lambda: not window.docks["Segment"].job.busy)
    assert dice(window.layer("mask").data > 0, result.refit([first]).mask) > 0.9999
    mouse(window, second)
    for label in "Undo", "Segment", "Redo":
        window.press("Segment", label)
    assert len(window.layer("pins").data) == 2


def test_painting_and_a_reshaped_contour_both_count_and_are_undone_in_turn(window, result):
    window.layer("mask").paint((20, 20), 1)
    painted = window.layer("mask").data > 0
    window.layer("contour").data = [window.layer("contour").data[0] + 5]
    window.press("Segment", "Add to training")
    expected = np.roll(result.mask, (5, 5), axis=(0, 1)) | (painted & ~result.mask)
    assert dice(window.session.training.cases[0].mask, expected) > 0.999
    for mask in painted, result.mask:
        window.press("Segment", "Undo")
        np.testing.assert_array_equal(window.layer("mask").data, mask)


def test_napari_itself_hands_a_real_click_to_the_pin_tool(window, result):
    canvas = window.viewer.window._qt_viewer.canvas.native
    window.qtbot.wait(100)
    pin = result.outline.vertices[10] + [0, -12]
    window.viewer.scene.camera.center = window.session.image.data_to_world(pin)
    window.qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=canvas.rect().center())
    np.testing.assert_allclose(window.layer("pins").data, [pin], atol=2)


def test_a_refused_pin_leaves_the_screen_and_a_click_after_reset_does_nothing(window, result):
    window.layer("pins").add([2000, 0])
    assert "far outside" in window.docks["Segment"].job.status.text()
    assert len(window.layer("pins").data) == 0
    window.press("Deformation", "Reset")
    mouse(window, (50, 50))
    assert len(window.layer("pins").data) == 0


def test_a_volume_is_pinned_in_any_direction_and_its_slices_and_ends_are_fixed(window, volume):
    window.viewer.layers.clear()
    image, dims = (
        window.viewer.add_layer(Layer.create(*layer_data(volume.scan))),
        window.viewer.dims,
    )
    window.press("Segment", "Segment")
    corrections = window.session.corrections()
    centre = np.argwhere(volume.mask).mean(axis=0).round()

    window.press("Segment", "Most doubtful")
    assert corrections.position == pytest.approx(corrections.result.doubtful_places[0, 0], abs=0.51)
    first = np.flatnonzero(volume.mask.any(axis=(1, 2)))[0] + 4
    dims.point = image.data_to_world([first, 0, 0])
    window.press("Segment", "Apex here")
    assert np.flatnonzero(window.layer("mask").data.any(axis=(1, 2)))[0] == first

    dims.order = (2, 0, 1)
    dims.point = image.data_to_world(centre)
    assert not window.layer("uncertainty").data[:, 1, 2].any()
    assert "transverse slice" in window.press("Segment", "Base here")
    window.press("Segment", "Pin")
    mouse(window, centre + [0, -10, 0])
    np.testing.assert_allclose(corrections.document.edits.pins, [centre + [0, -10, 0]])

    window.press("Segment", "Draw slice")
    square = centre + [[-9, -14, 0], [-9, 14, 0], [12, 14, 0], [12, -14, 0]] + [0.5, 0.5, 0]
    window.viewer.layers.selection.active.add_polygons(square)
    window.press("Segment", "Fix slice")
    assert window.layer("mask").data[:, :, int(centre[2])].sum() == 21 * 28


def test_each_key_belongs_to_one_button_and_leaves_naparis_keys_alone(window):
    from napari.utils.shortcuts import default_shortcuts

    keys = []
    for dock in window.docks.values():
        buttons = [each for each in dock.findChildren(QPushButton) if each.text() in dock.KEYS]
        assert {each.text(): each.shortcut() for each in buttons} == {
            label: QKeySequence(key) for label, key in dock.KEYS.items()
        }
        keys += dock.KEYS.values()
    taken = [str(key) for bound in default_shortcuts.values() for key in bound]
    assert len(set(keys)) == len(keys)
    assert set(keys) & set(taken) == {"Shift+A"}  # Accept, in place of one way to select points
