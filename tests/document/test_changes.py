"""A gesture does what the user meant, or is refused."""

from dataclasses import replace

import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.document import changes
from napari_trusseg.document.history import State
from napari_trusseg.document.importing import Offered, Role, read_outlines
from napari_trusseg.document.scan_document import ScanDocument
from napari_trusseg.document.scene import Scene


def test_an_end_never_turns_the_patient_round(volume):
    findings = ts.Findings(ts.segment(volume.scan), ts.Details(sides=ts.Sides(base="first")))
    near_base = int(np.flatnonzero(volume.mask.any(axis=(1, 2)))[2])
    assert changes.with_end(State(), findings, "base", near_base).edits.base == near_base
    with pytest.raises(ts.TrussegError, match="apex is towards the other end"):
        changes.with_end(State(), findings, "apex", near_base)


def test_slices_drawn_where_no_gland_was_found_are_interpolated():
    nothing = ts.segment(ts.Scan(np.zeros((24, 96, 96), np.uint8), (1, 0.5, 0.5)))
    square = np.pad(np.ones((20, 20), bool), 38)
    slices = ts.FixedSlice(0, 6, square), ts.FixedSlice(0, 12, square)
    assert nothing.edited(ts.Edits(slices=slices)).mask.sum() == 7 * square.sum()


def test_anothers_outline_outlasts_a_new_calibration(phantom):
    document = ScanDocument(phantom.scan)
    document.restore(ts.from_mask(phantom.scan, phantom.mask))
    document.scan = replace(phantom.scan, geometry=phantom.scan.geometry.with_spacing(0.27))
    document.take(ts.segment(document.scan))
    np.testing.assert_array_equal(document.result.mask, phantom.mask)


def test_an_outline_with_no_boundary_is_refused(phantom):
    whole = np.ones_like(phantom.mask)
    with pytest.raises(ts.TrussegError, match="fills the whole scan"):
        ts.from_mask(phantom.scan, whole)
    with pytest.raises(ts.TrussegError, match="fills the whole scan"):
        ts.segment(phantom.scan).edited(ts.Edits(outline=whole))


def test_a_loop_is_given_no_gland(volume, tmp_path):
    loop = replace(volume.scan, geometry=volume.scan.geometry.as_cine())
    with pytest.raises(ts.TrussegError, match="only be compared"):
        read_outlines(tmp_path / "a.nrrd", {Offered("a", None, True): Role.GLAND}, loop)


def test_a_structure_that_no_longer_fits_is_still_listed(phantom):
    document = ScanDocument(phantom.scan)
    document.take(ts.segment(phantom.scan))
    document.go_to(changes.with_structure(document.state, "Wall", ts.RectalWall()))
    document.scan = ts.Scan(phantom.scan.pixels)
    document.take(ts.segment(document.scan))
    scene = Scene.of(document)
    assert [each.name for each in scene.outlined] == ["Wall"]
    assert "needs the spacing" in scene.problem
