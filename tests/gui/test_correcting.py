import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtGui import QKeySequence
from qtpy.QtWidgets import QPushButton
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.gui.views import case_bar
from napari_trusseg.measure.agreement import dice

RIGHT = Qt.MouseButton.RightButton


@pytest.fixture
def result(window, phantom):
    assert not window.button("Segment", "Pin").isEnabled()
    window.press("Segment", "Segment")
    window.press("Segment", "Pin")
    return ts.segment(phantom.scan)


def test_pins_are_clicked_dragged_moved_and_removed_and_each_step_is_undone(window, result):
    vertices = result.outline.vertices
    a, b, c = vertices[10] + [0, -12], vertices[44] + [0, 14], vertices[44] + [9, 16]
    gestures = [([a], {}, [a]), ([vertices[44], b], {}, [a, b]), ([b, c], {}, [a, c])]
    gestures.append(([a], {"button": RIGHT}, [c]))
    masks = [result.mask]
    for points, button, pins in gestures:
        window.mouse(*points, **button)
        np.testing.assert_allclose(window.layer("pins").data, pins)
        masks.append(window.layer("mask").data.copy())
        assert dice(masks[-1] > 0, result.refit(pins).mask) > 0.9999
    assert len(window.viewer.layers) == 4

    for expected in masks[-2::-1]:
        window.press("Segment", "Undo")
        np.testing.assert_array_equal(window.layer("mask").data, expected)
    assert not window.button("Segment", "Undo").isEnabled()
    for expected in masks[1:]:
        window.press("Segment", "Redo")
        np.testing.assert_array_equal(window.layer("mask").data, expected)


def test_naparis_own_point_tools_refit_and_a_new_run_keeps_the_pins(window, result, phantom):
    pin = result.outline.vertices[10] + [0, -12]
    window.mouse(pin + [0, 6])
    window.layer("pins").data = [pin]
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
    window.mouse(result.outline.vertices[10] + [0, -12])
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
    window.mouse(result.outline.vertices[10] + [0, -12])
    window.press("Deformation", "Reset")
    window.press("Deformation", "Run")
    others = window.session.corrections().findings.other_masks
    np.testing.assert_array_equal(others["Label 2"], mask.data == 2)


def test_a_mask_that_is_moved_and_moved_back_is_as_it_was(window, result):
    mask, corrections = window.layer("mask"), window.session.corrections()
    mask.translate = mask.scale * [0, 12]
    np.testing.assert_array_equal(corrections.result.mask, np.roll(result.mask, 12, axis=1))
    mask.translate = (0, 0)
    np.testing.assert_array_equal(corrections.result.mask, result.mask)


def test_the_contour_and_the_message_follow_a_stroke_and_leave_no_sliver(window, result):
    mask = window.layer("mask")
    mask.brush_size = 24
    mask.paint(result.outline.vertices[16], 1)
    area = mask.data.sum() * np.prod(result.scan.spacing)
    window.qtbot.waitUntil(lambda: f"{area:.0f} mm²" in window.said("Segment"))

    polygon, centre = window.layer("contour").data[0], result.outline.centroid
    window.layer("contour").data = [shrunk := centre + 0.8 * (polygon - centre)]
    expected = ts.Contour(shrunk).to_mask(result.mask.shape)
    assert np.count_nonzero(window.session.corrections().result.mask != expected) <= 2
    assert ndimage.label(window.session.corrections().result.mask)[1] == 1


def test_a_run_keeps_a_pin_placed_meanwhile_and_the_steps_to_redo(window, result):
    first, second = result.outline.vertices[[10, 40]] + [0, -9]
    window.press("Segment", "Segment", wait=False)
    window.mouse(first)
    window.qtbot.waitUntil(lambda: not window.docks["Segment"].job.busy)
    assert dice(window.layer("mask").data > 0, result.refit([first]).mask) > 0.9999
    window.mouse(second)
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


def test_a_refused_pin_leaves_the_screen_and_a_click_after_reset_does_nothing(window, result):
    window.mouse(result.outline.vertices[10])
    window.layer("pins").add([2000, 0])
    assert "far outside" in window.docks["Segment"].job.status.text()
    assert len(window.layer("pins").data) == 1
    window.press("Deformation", "Reset")
    window.show("Segment")
    window.mouse((50, 50))
    assert "Press Segment first" in window.said("Segment")
    assert len(window.work.document.edits.pins) == 1


def test_a_frame_is_redrawn_in_part_and_whole_and_still_takes_pins(window, result, circle):
    window.press("Segment", "Draw")
    vertices, normals = result.outline.vertices, result.outline.normals
    bulge = vertices[10:23] + 12 * np.sin(np.linspace(0, np.pi, 13))[:, None] * normals[10:23]
    window.mouse(*bulge)
    expected = ts.Contour(np.vstack([vertices[:10], bulge, vertices[23:]])).to_mask(
        result.mask.shape
    )
    assert dice(window.work.result.mask, expected) > 0.995 > dice(result.mask, expected)

    ring = circle(40, result.outline.centroid, count=8)
    for point in (*ring, ring[0]):
        window.mouse(point)
    assert window.work.result.mask.sum() == pytest.approx(np.pi * 40**2, rel=0.01)
    window.press("Segment", "Pin")
    inside = tuple(np.rint(ring[2]).astype(int) + [0, -7])
    assert window.work.result.mask[inside]
    window.mouse(ring[2] + [0, -9])
    assert not window.work.result.mask[inside]
    assert ndimage.label(window.work.result.mask)[1] == 1

    window.press("Segment", "Draw")
    window.mouse((5, 5), (15, 15), (30, 30))
    assert "Draw all the way round" in window.said("Segment")


def test_each_key_belongs_to_one_button_and_leaves_naparis_keys_alone(window):
    from napari.utils.shortcuts import default_shortcuts

    keys = []
    for dock in window.docks.values():
        buttons = [each for each in dock.findChildren(QPushButton) if each.text() in dock.KEYS]
        assert {each.text(): each.shortcut() for each in buttons} == {
            label: QKeySequence(key) for label, key in dock.KEYS.items()
        }
        keys += dock.KEYS.values()
    keys += case_bar.KEYS.values()
    taken = [str(key) for bound in default_shortcuts.values() for key in bound]
    assert len(set(keys)) == len(keys)
    assert set(keys) & set(taken) == {"Shift+A"}  # Accept, in place of one way to select points
