from dataclasses import replace

import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.document.history import REDO, UNDO
from napari_trusseg.document.scan_document import ScanDocument


@pytest.fixture
def automatic(phantom):
    return ts.segment(phantom.scan)


@pytest.fixture
def document(automatic):
    document = ScanDocument(automatic.scan)
    document.take(automatic)
    return document


def pin(document, vertex=16):
    point = document.result.outline.vertices[vertex] + [0, 9]
    document.change(lambda edits: replace(edits, pins=[*edits.pins, point]))


def dab(mask):
    dabbed = mask.copy()
    dabbed[:4, :4] = True
    return dabbed


def test_each_edit_is_one_step_to_undo_and_to_redo(document):
    masks = [document.mask]
    pin(document)
    masks.append(document.mask)
    document.paint(document.mask, dab(document.mask))
    masks.append(document.mask)
    assert len({mask.tobytes() for mask in masks}) == 3

    for way, expected in (UNDO, 1), (UNDO, 0), (REDO, 1), (REDO, 2):
        document.step(way)
        np.testing.assert_array_equal(document.mask, masks[expected])
    with pytest.raises(ts.TrussegError, match="nothing to redo"):
        document.step(REDO)


def test_a_new_edit_forgets_what_was_undone(document):
    pin(document)
    document.step(UNDO)
    pin(document, 40)
    with pytest.raises(ts.TrussegError, match="nothing to redo"):
        document.step(REDO)
    assert len(document.edits.pins) == 1


def test_a_refused_edit_and_a_preview_change_nothing(document, automatic):
    with pytest.raises(ts.TrussegError, match="far outside"):
        document.change(lambda edits: replace(edits, pins=[[9000, 0]]))
    document.preview(ts.Edits(automatic.outline.vertices[:1] + 5))
    np.testing.assert_array_equal(document.mask, automatic.mask)
    with pytest.raises(ts.TrussegError, match="nothing to undo"):
        document.step(UNDO)


def test_painting_another_picture_of_the_gland_keeps_what_that_picture_lacks(document, automatic):
    document.paint(automatic.mask, dab(automatic.mask))
    moved = np.roll(automatic.mask, 6, axis=1)
    document.paint(automatic.mask, moved)
    np.testing.assert_array_equal(document.mask, dab(moved))


def test_edits_wait_for_the_next_run(document, phantom):
    pin(document)
    pins = document.edits.pins
    document.drop()
    with pytest.raises(ts.TrussegError, match="no outline yet"):
        _ = document.result
    document.take(ts.segment(phantom.scan, method="mrf"))
    expected = ts.segment(phantom.scan, method="mrf", pins=pins)
    np.testing.assert_array_equal(document.mask, expected.mask)


def test_a_new_calibration_keeps_the_mask_and_gives_no_old_measure(document, automatic):
    document.scan = ts.Scan(automatic.scan.pixels, 0.3)
    np.testing.assert_array_equal(document.mask, automatic.mask)
    with pytest.raises(ts.TrussegError, match="geometry has changed"):
        _ = document.findings


def test_other_pixels_void_the_result_and_take_back_its_edits(document, phantom):
    pin(document)
    document.scan = ts.Scan(phantom.scan.pixels[::-1], phantom.scan.spacing)
    with pytest.raises(ts.TrussegError, match="pixels have changed"):
        _ = document.mask
    document.take(ts.segment(document.scan))
    assert not document.result.edits.are_made
    document.step(UNDO)
    assert len(document.result.edits.pins) == 1


def test_a_stroke_that_is_taken_back_holds_no_pixel_against_a_pin(document, automatic):
    document.paint(automatic.mask, np.roll(automatic.mask, 12, axis=1))
    document.paint(document.mask, automatic.mask)
    assert not document.edits.has_painting
    pin(document)
    np.testing.assert_array_equal(document.mask, automatic.refit(document.edits.pins).mask)


def test_a_volumes_ends_wait_while_it_is_taken_for_a_loop(volume):
    pixels = volume.scan.pixels[10:50:5]
    stack, loop = ts.Scan(pixels, (7, 1, 1)), ts.Scan(pixels, 1, "cine")
    document = ScanDocument(stack)
    document.take(ts.segment(stack))
    document.change(lambda edits: replace(edits, apex=2))
    document.scan = loop
    document.take(ts.segment(loop))
    document.change(lambda edits: replace(edits, pins=[[4, 40, 30]]))
    document.scan = stack
    document.take(ts.segment(stack))
    assert (document.result.edits.apex, len(document.result.edits.pins)) == (2, 1)
