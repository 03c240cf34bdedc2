"""A document's work reaches an output folder, and never replaces any other work."""

import csv
from dataclasses import replace

import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.readers import handing_out, reader_folder
from napari_trusseg.cohort.record import Review, ReviewLog
from napari_trusseg.cohort.run import Tally
from napari_trusseg.cohort.table import add_rows, earlier_rows
from napari_trusseg.document.review_queue import ReviewQueue
from napari_trusseg.document.scan_document import ScanDocument
from napari_trusseg.document.sitting import LONGEST_PAUSE_S, Sitting
from napari_trusseg.io.files import in_use
from napari_trusseg.progress import finish

STEM = "phantom0100"


@pytest.fixture
def path(dataset):
    return dataset / "images" / f"{STEM}.nrrd"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def segmented(path, **options):
    document = ScanDocument(ts.read_scan(path))
    model = options.pop("model", ts.built_in_model())
    document.take(ts.segment(document.scan, model, **options), model)
    return document


def reopened(out, stem=STEM):
    return ScanDocument.of_case(Folder(out), Folder(out).record(stem))


def pin(document, vertex=16):
    point = document.result.outline.vertices[vertex] + [0, 9]
    document.change(lambda edits: replace(edits, pins=[point]))


def export(document, out):
    return " ".join(document.filing_in(out).export(document.findings, document.model, ["mask"]))


def autosave(document, out):
    return " ".join(document.filing_in(out).autosave(document.findings, document.model))


def accept(document, out):
    return " ".join(document.filing_in(out).write_files(document.model, Review.ACCEPTED))


def rows_of(out):
    with open(out / "results.csv", encoding="utf-8") as file:
        return {row["stem"]: row for row in csv.DictReader(file)}


def reviews(out):
    return {stem: row["review"] for stem, row in rows_of(out).items()}


def assert_has_mask(out, stem, document):
    np.testing.assert_array_equal(ts.read_mask(out / f"{stem}_mask.nrrd"), document.mask)


def test_a_document_replaces_its_own_case_and_no_others_corrections(path, out):
    first = segmented(path)
    export(first, out)
    pin(first)
    export(first, out)
    assert reviews(out) == {STEM: "corrected"}

    assert f"as {STEM}, which was kept" in export(segmented(path), out)
    assert reviews(out) == {STEM: "corrected", f"{STEM}-2": ""}
    assert_has_mask(out, STEM, first)


def test_a_run_finds_an_export_already_done(path, out, recwarn):
    export(segmented(path), out)
    ts.segment_folder(path, out)
    assert [str(each.message) for each in recwarn] == ["1 of 1 were already done."]


def test_an_export_records_its_model_and_method_and_reopens_unedited(path, out, model):
    export(segmented(path, model=model, method="mrf"), out)
    recipe = Folder(out).record(STEM).recipe
    assert (recipe.model, recipe.method) == (model.fingerprint, "mrf")
    assert Folder(out).has_model(model.fingerprint)
    result = reopened(out).result
    assert (result.model, result.method, result.edits.are_made) == (model.fingerprint, "mrf", False)


def test_a_result_from_the_users_own_probe_outlasts_a_run(path, out, recwarn):
    probe = segmented(path).result.view.probe
    guided = segmented(path, probe=replace(probe, centre=tuple(np.add(probe.centre, 6))))
    export(guided, out)
    ts.segment_folder(path, out)
    assert_has_mask(out, STEM, guided)
    assert reopened(out).result.provenance.is_guided
    assert_has_mask(out / "automatic", STEM, segmented(path))


def test_a_pin_on_a_reopened_case_refits_from_the_users_own_start(path, out):
    start = segmented(path).result.outline.vertices + [0, 45]
    guided = segmented(path, method="mrf", start=start)
    export(guided, out)
    pinned = reopened(out).result.refit(guided.result.outline.vertices[:1])
    assert ts.compare(pinned.mask, guided.mask).dice > 0.98
    assert ts.compare(segmented(path, method="mrf").mask, guided.mask).dice < 0.9


def test_an_autosave_is_safe_at_once_and_the_row_says_that_it_is_behind(path, out):
    ts.segment_folder(path, out)
    document = reopened(out)
    accept(document, out)
    pin(document)
    autosave(document, out)
    np.testing.assert_array_equal(reopened(out).mask, document.mask)
    row = rows_of(out)[STEM]
    assert (row["review"], "corrected after" in row["message"]) == ("corrected", True)

    accept(document, out)
    row = rows_of(out)[STEM]
    assert (row["review"], row["message"], row["area_px"]) == (
        "accepted",
        "",
        str(document.mask.sum()),
    )


@pytest.mark.parametrize("save", [export, autosave])
def test_two_windows_on_one_case_both_keep_their_work(path, out, save):
    ts.segment_folder(path, out)
    first, second = reopened(out), reopened(out)
    pin(first, 16)
    pin(second, 48)
    autosave(first, out)
    accept(first, out)
    assert "was kept" in save(second, out)
    assert reviews(out) == {STEM: "accepted", f"{STEM}-2": "corrected"}
    assert_has_mask(out, STEM, first)
    assert_has_mask(out, f"{STEM}-2", second)


def test_accepting_after_a_run_with_another_spacing_mixes_no_measures(path, out, recwarn):
    ts.segment_folder(path, out)
    document = reopened(out)
    ts.segment_folder(path, out, spacing=0.4)
    assert "changed from elsewhere" in accept(document, out)
    rows = rows_of(out)
    assert float(rows[STEM]["area_mm2"]) == pytest.approx(int(rows[STEM]["area_px"]) * 0.16, 1e-3)
    accepted = reopened(out, f"{STEM}-2").findings.measures
    assert accepted == document.findings.measures


def test_a_run_that_only_adds_a_format_does_not_disturb_an_open_case(path, out, recwarn):
    ts.segment_folder(path, out)
    document = reopened(out)
    pin(document)
    autosave(document, out)
    ts.segment_folder(path, out, formats=["png"])
    pin(document, 48)
    assert autosave(document, out) == accept(document, out) == ""
    assert set(Folder(out).record(STEM).files) == {f"{STEM}_mask.nrrd", f"{STEM}_overlay.png"}


def test_an_outline_is_not_tied_to_a_file_that_holds_other_pixels_by_now(path, out):
    document = segmented(path)
    pin(document)
    path.write_bytes(path.with_stem("phantom0101").read_bytes())
    export(document, out)
    assert Folder(out).record(STEM).sources == ()


def test_the_queue_goes_round_the_undecided_cases_from_the_least_confident(dataset, out):
    rows = ts.segment_folder(dataset / "images", out)
    queue = ReviewQueue(out)
    assert [each.confidence for each in queue.records] == sorted(r["confidence"] for r in rows)

    document = ScanDocument.of_case(queue.folder, queue.records[0])
    accept(document, out)
    queue.update(document.filing_in(out).record)
    queue.place = len(rows) - 1
    assert queue.next_undecided() == 1


@pytest.mark.parametrize("is_from_a_run", [True, False])
def test_the_automatic_mask_is_kept_while_the_review_lasts(path, out, is_from_a_run, recwarn):
    if is_from_a_run:
        ts.segment_folder(path, out)
    document = reopened(out) if is_from_a_run else segmented(path)
    automatic = document.mask
    pin(document)
    export(document, out)
    document = reopened(out)
    pin(document, 48)
    autosave(document, out)
    accept(document, out)
    kept = out / "automatic" / f"{STEM}_mask.nrrd"
    np.testing.assert_array_equal(ts.read_mask(kept), automatic)
    assert_has_mask(out, STEM, document)

    ts.segment_folder(path, out, overwrite=True)
    assert not kept.exists()


def test_a_sitting_adds_its_time_and_edits_but_no_long_pause(path):
    document = segmented(path)
    pin(document)
    sitting = Sitting(document, ReviewLog(seconds=5, edits=1), iter([100, 103, 9000]).__next__)
    pin(document, 48)
    assert sitting.log() == ReviewLog(seconds=8, edits=2)
    assert sitting.log() == ReviewLog(seconds=8 + LONGEST_PAUSE_S, edits=2)


def test_a_comment_outlasts_a_run_with_another_method(path, out, recwarn):
    ts.segment_folder(path, out)
    reopened(out).filing_in(out).save_log(ReviewLog(comment="=calcified"))
    assert rows_of(out)[STEM]["review_comment"] == "'=calcified"
    (row,) = ts.segment_folder(path, out, method="mrf")
    assert (row["method"], row["review"], row["review_comment"]) == ("mrf", "", "=calcified")


def test_each_reader_starts_from_the_automatic_outline_and_keeps_their_own(path, out):
    shared = segmented(path)
    automatic = shared.mask
    pin(shared)
    export(shared, out)
    folders = [reader_folder(Folder(out), name).path for name in ("First", "Second")]
    for name, folder, vertex in ("First", folders[0], 30), ("Second", folders[1], 48):
        assert finish(handing_out(Folder(out), name)) == []
        document = reopened(folder)
        np.testing.assert_array_equal(document.mask, automatic)
        pin(document, vertex)
        autosave(document, folder)
        accept(document, folder)
        finish(handing_out(Folder(out), name.upper()))
        assert_has_mask(folder, STEM, document)
        assert rows_of(folder)[STEM]["reader"] == name
    assert_has_mask(out, STEM, shared)
    assert 0.9 < ts.evaluate(*folders).summary["dice_mean"] < 1


def test_work_on_a_case_whose_mask_file_was_edited_meanwhile_gets_a_new_stem(path, out):
    ts.segment_folder(path, out)
    document = reopened(out)
    theirs = np.roll(document.mask, 5, axis=0)
    pin(document)
    autosave(document, out)
    ts.write_mask(out / f"{STEM}_mask.nrrd", theirs, document.scan)
    assert f"saved as {STEM}-2" in accept(document, out)
    assert_has_mask(out, f"{STEM}-2", document)
    np.testing.assert_array_equal(reopened(out).mask, theirs)


def test_another_windows_acceptance_outlasts_going_on_and_a_new_export(path, out):
    first = segmented(path)
    pin(first)
    export(first, out)
    idle, accepting = reopened(out), reopened(out)
    accept(accepting, out)
    idle.filing_in(out).write_files(None, Review.CORRECTED)
    first.take(ts.segment(first.scan, method="mrf"))
    export(first, out)
    assert reviews(out) == {STEM: "accepted", f"{STEM}-2": "corrected"}
    assert_has_mask(out, STEM, accepting)


def test_an_excluded_case_outlasts_a_pin_and_a_run_and_is_not_scored(dataset, out, recwarn):
    ts.segment_folder(dataset / "images", out)
    reopened(out).filing_in(out).write_files(None, Review.EXCLUDED)
    document = reopened(out)
    pin(document)
    autosave(document, out)
    document.filing_in(out).write_files(None, Review.CORRECTED)
    ts.segment_folder(dataset / "images", out, method="mrf")
    study = ts.evaluate(out, dataset / "labels")
    assert (list(study.excluded), len(study.rows)) == ([STEM], 5)


def test_a_readers_unread_and_unwritten_cases_are_not_scored(dataset, out):
    ts.segment_folder(dataset / "images", out)
    finish(handing_out(Folder(out), "bob"))
    own = out / "readers" / "bob"
    accept(reopened(own), own)
    unwritten = reopened(own, "phantom0101")
    pin(unwritten)
    autosave(unwritten, own)
    with pytest.warns(ts.TrussegWarning) as warned:
        study = ts.evaluate(own, dataset / "labels")
    assert list(study.comparisons) == [STEM]
    assert sum("bob has not read it" in str(each.message) for each in warned) == 4


def test_a_new_spacing_reaches_the_automatic_mask_and_the_readers(path, out, recwarn):
    ts.segment_folder(path, out)
    accept(reopened(out), out)
    finish(handing_out(Folder(out), "ann"))
    (row,) = ts.segment_folder(path, out, spacing=0.4)
    finish(handing_out(Folder(out), "ann"))
    assert ts.read_scan(out / "automatic" / f"{STEM}_mask.nrrd").spacing == (0.4, 0.4)
    area = float(rows_of(out / "readers" / "ann")[STEM]["area_mm2"])
    assert area == pytest.approx(row["area_mm2"], rel=1e-3)


def test_an_export_keeps_a_case_that_has_anothers_outline(path, dataset, out, trusseg):
    trusseg(f"segment {path} --outlines {dataset / 'labels'} --out {out}")
    export(segmented(path), out)
    methods = {stem: row["method"] for stem, row in rows_of(out).items()}
    assert methods == {STEM: "given", f"{STEM}-2": "learned"}


@pytest.mark.parametrize("change", ["none", "another window's pin", "a mask edited elsewhere"])
def test_a_case_that_was_read_ahead_opens_as_it_is_now(dataset, out, change, monkeypatch):
    ts.segment_folder(dataset / "images", out)
    queue = ReviewQueue(out)
    queue.read_ahead()
    stem = queue.records[0].stem
    expected = queue._ahead[stem].result().mask
    if change == "none":
        monkeypatch.delattr(ScanDocument, "of_case")
    elif change == "another window's pin":
        other = reopened(out, stem)
        pin(other)
        other.filing_in(out).autosave(other.findings, None)
        expected = other.mask
    else:
        expected = np.roll(expected, 3, axis=1)
        ts.write_mask(out / f"{stem}_mask.nrrd", expected, reopened(out, stem).scan)
    np.testing.assert_array_equal(queue.open(0).mask, expected)


def test_a_review_goes_on_while_the_table_is_open_elsewhere(path, out, monkeypatch):
    def held(folder, content):
        raise in_use(folder.table)

    ts.segment_folder(path, out)
    document = reopened(out)
    pin(document)
    filing = document.filing_in(out)
    with monkeypatch.context() as excel:
        excel.setattr("napari_trusseg.cohort.table._replace_table", held)
        assert "Excel" in filing.autosave(document.findings, None)[0]
        assert "Excel" in filing.write_files(None, Review.ACCEPTED)[0]
    assert Folder(out).record(STEM).review is Review.ACCEPTED
    add_rows(Folder(out), [])
    assert earlier_rows(Folder(out).table)[STEM]["review"] == "accepted"


def test_a_scan_that_changes_after_it_was_read_ahead_is_refused(path, out):
    ts.segment_folder(path, out)
    queue = ReviewQueue(out)
    queue.read_ahead()
    assert queue._ahead[STEM].result()
    path.write_bytes(path.with_stem("phantom0101").read_bytes())
    with pytest.raises(ts.TrussegError, match="moved or changed"):
        queue.open(0)


def test_an_exclusion_is_in_the_report_and_in_the_count_of_a_later_run(path, out):
    ts.segment_folder(path, out, formats=["html"])
    filing = reopened(out).filing_in(out)
    filing.save_log(ReviewLog(excluded_because="<b>Blurred"))
    filing.write_files(None, Review.EXCLUDED)
    page = (out / f"{STEM}_report.html").read_text("utf-8")
    assert "EXCLUDED in review: &lt;b&gt;Blurred." in page
    ts.segment_folder(path, out, formats=["html"], listener=(tally := Tally()))
    assert str(tally) == "0 ok, 0 to review, 0 failed, 1 excluded"
