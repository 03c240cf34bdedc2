"""What 0.3.0 stored opens whole."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.cohort.folder import Folder
from napari_trusseg.document.case_store import CaseStore, Keeper
from napari_trusseg.document.scan_document import ScanDocument
from napari_trusseg.document.training_store import TrainingStore

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def scan():
    return ts.read_scan(STORED / "review-2" / "scan.nrrd")


@pytest.fixture
def mask():
    return ts.read_mask(STORED / "review-2" / "out" / "scan_mask.nrrd")


def assert_is_whole(document, mask):
    np.testing.assert_array_equal(document.result.mask, mask)
    assert (len(document.edits.pins), [each.index for each in document.edits.slices]) == (1, [12])
    assert document.details == ts.Details(6.5, ts.Margins(left=3), ts.Sides("right", "first"))
    tube, wall = document.state.structures.values()
    assert (len(tube.points), tube.diameter_mm, wall.thickness_mm) == (2, 5, 3)
    assert len(document.findings.structures) == 4


def test_review_progress_of_format_2(tmp_path, mask):
    folder = Folder(shutil.copytree(STORED / "review-2", tmp_path / "review") / "out")
    (record,) = folder.records()
    assert record.review == "accepted"
    assert_is_whole(ScanDocument.of_case(folder, record), mask)


def test_a_case_of_format_1(scan, mask):
    store = CaseStore(STORED / "work-1" / "cases")
    document = Keeper(store).resume(store.earlier_work(scan), scan, ts.built_in_model())
    assert_is_whole(document, mask)
    assert (len(document.history.states), list(document.state.references)) == (6, ["Truth"])


def test_a_training_outline_of_format_1(scan, mask):
    store = TrainingStore(STORED / "work-1" / "outlines")
    (kept,) = store.outlines()
    case = store.case_of(kept, scan)
    assert (case.name, case.patient) == ("scan", "p1")
    np.testing.assert_array_equal(case.mask, mask)
