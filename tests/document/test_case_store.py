import os
from dataclasses import replace

import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.document import changes
from napari_trusseg.document.case_store import CaseStore, Keeper
from napari_trusseg.document.history import REDO, UNDO
from napari_trusseg.document.scan_document import ScanDocument
from napari_trusseg.io.masks import write_pixels


@pytest.fixture
def store(tmp_path):
    return CaseStore(tmp_path / "cases")


def segmented(scan):
    document = ScanDocument(scan)
    document.take(ts.segment(scan))
    return document


def pin(document, vertex):
    point = document.result.outline.vertices[vertex] + 3
    document.go_to(changes.with_pins(document.state, [*document.edits.pins, point]))


def resumed(store, scan, keeper=None):
    keeper = keeper or Keeper(store)
    return keeper.resume(store.earlier_work(scan), scan, ts.built_in_model())


def test_every_kind_of_work_comes_back_with_its_history_and_stays_editable(store, volume):
    document, keeper = segmented(volume.scan), Keeper(store)
    square = np.pad(np.ones((6, 6), bool), ((9, 65), (9, 81)))
    drawn = ts.Structure(slices=(ts.FixedSlice(0, 5, square), ts.FixedSlice(0, 9, square)))
    steps = [
        lambda s: replace(s, edits=ts.Edits(outline=volume.mask)),
        lambda s: changes.with_pins(s, document.result.outline.vertices[:1] + 2),
        lambda s: changes.accepted(s, document.mask, 0, 30),
        lambda s: changes.with_structure(s, "Tube", ts.Tube([(9, 40, 48), (40, 44, 48)], 5.0)),
        lambda s: changes.with_structure(s, "Wall", ts.RectalWall(3.0, colour="red")),
        lambda s: changes.with_structure(s, "Drawn", drawn),
        lambda s: changes.with_reference(s, "Theirs", volume.mask),
    ]
    seen = [document.findings.structures]
    for step in steps:
        document.go_to(step(document.state))
        keeper.save(document)
        seen.append(document.findings.structures)
    document.step(UNDO)
    document.details = ts.Details(psa=4.5, gland_name="Prostate ")
    keeper.save(document)

    again = resumed(store, replace(volume.scan, name="elsewhere"))
    assert again.details == document.details
    assert [each.index for each in again.state.structures["Drawn"].slices] == [5, 9]
    assert again.findings.colours["Wall"] == "#ff0000"
    assert again.history.states[1].edits.outline is again.edits.outline
    again.details = ts.Details()
    again.step(REDO)
    np.testing.assert_array_equal(again.state.references["Theirs"], volume.mask)
    for expected in seen[:0:-1]:
        np.testing.assert_equal(again.findings.structures, expected)
        again.step(UNDO)
    np.testing.assert_equal(again.findings.structures, seen[0])


def test_the_store_has_no_pixels_and_no_identity(store, dicom, phantom):
    document = segmented(ts.read_scan(dicom("IM1", phantom.scan.pixels)))
    document.details = ts.Details(patient_id="SECRET-TYPED", operator="SECRET-NAME")
    pin(document, 3)
    Keeper(store).save(document)
    for file in store.folder.glob("*/*.npz"):
        with np.load(file) as arrays:
            assert max(array.size for array in arrays.values()) <= phantom.mask.size / 8
            assert not any(
                b"SECRET" in array.tobytes().replace(b"\0", b"") for array in arrays.values()
            )
    (index,) = store.folder.glob("*/*.json")
    assert "secret" not in index.read_text().lower()
    assert "1.2.3" not in index.read_text()
    assert os.name == "nt" or store.folder.stat().st_mode & 0o77 == 0


@pytest.mark.parametrize("finished", range(3))
def test_a_kill_between_any_two_writes_leaves_the_step_before(
    store, phantom, monkeypatch, finished
):
    document, keeper = segmented(phantom.scan), Keeper(store)
    pin(document, 3)
    keeper.save(document)
    before, writes, rename = document.mask, iter(range(finished)), os.replace
    pin(document, 30)
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", lambda *paths: (next(writes), rename(*paths)))
        with pytest.raises((StopIteration, RuntimeError)):
            keeper.save(document)
    np.testing.assert_array_equal(resumed(store, phantom.scan).mask, before)


def test_two_windows_on_one_case_keep_both_their_work(store, phantom):
    first, keeper = segmented(phantom.scan), Keeper(store)
    pin(first, 3)
    keeper.save(first)
    second = resumed(store, phantom.scan, other := Keeper(store))
    for document, own, vertex in (second, other, 20), (first, keeper, 40):
        pin(document, vertex)
        own.save(document)
    kept = [Keeper(store).resume(each, phantom.scan, lambda _: None) for each in store.recent()]
    np.testing.assert_equal([each.mask for each in kept], [first.mask, second.mask])


def test_starting_afresh_neither_replaces_earlier_work_nor_hides_it(store, phantom):
    worked = segmented(phantom.scan)
    pin(worked, 3)
    Keeper(store).save(worked)
    for _ in range(2):
        Keeper(store).save(segmented(phantom.scan))
    calibrated = segmented(phantom.scan)
    calibrated.scan = ts.Scan(phantom.scan.pixels, 0.3)
    Keeper(store).save(calibrated)
    assert len(store.recent()) == 2
    np.testing.assert_array_equal(resumed(store, phantom.scan).mask, worked.mask)


def test_a_damaged_entry_hides_no_other(store, phantoms):
    for case in phantoms[:2]:
        Keeper(store).save(segmented(case.scan))
    next(store.folder.glob("*/case.json")).write_text("{")
    assert len(store.recent()) == 1


@pytest.mark.parametrize(
    "reject", [lambda g: g.with_step(None), lambda g: g.with_pixel_size(None, None)]
)
def test_a_length_that_was_made_unknown_does_not_come_back(store, volume, tmp_path, reject):
    write_pixels(tmp_path / "a.nrrd", volume.scan.pixels, volume.scan)
    scan = ts.read_scan(tmp_path / "a.nrrd")
    document = segmented(replace(scan, geometry=reject(scan.geometry)))
    pin(document, 5)
    Keeper(store).save(document)
    assert store.recent()[0].scan.read().geometry == document.scan.geometry

    filing = document.filing_in(tmp_path / "out")
    filing.export(document.findings, None, ["mask"])
    assert ScanDocument.of_case(filing.folder, filing.record).result.measures.volume_ml is None
