import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_trusseg as ts
from napari_trusseg.data.geometry import Geometry, SpacingSource, header_lengths
from napari_trusseg.data.given import Given

SHAPE = (20, 64, 64)
MM = st.sampled_from([0.2, 0.5, 1.0, 2.0, 5.0])
HEADERS = st.tuples(*[st.none() | MM] * 3)
STATEMENTS = st.builds(
    Given, st.none() | MM | st.tuples(MM, MM) | st.tuples(MM, MM, MM), st.none() | MM
)


def of_header(*values):
    return Geometry.of_axes(header_lengths(values, SpacingSource.FILE), SHAPE)


def is_ok(geometry):
    return geometry.spacing is not None and not geometry.doubts


@given(HEADERS)
def test_a_header_with_a_one_or_a_gap_gives_no_trusted_spacing(values):
    assert is_ok(of_header(*values)) == (not {None, 1.0} & set(values))


@given(HEADERS, st.tuples(MM, MM, MM))
def test_three_lengths_beat_any_header_and_the_result_says_so(values, stated):
    header = of_header(*values)
    geometry = Given(stated).applied_to(header)
    assert (geometry.spacing, geometry.doubts, geometry.source) == (stated, (), "given")
    differs = any(own.mm not in (None, mm) for own, mm in zip(header.lengths, stated, strict=True))
    assert bool(geometry.notes) == differs


@given(HEADERS, MM | st.tuples(MM, MM))
def test_a_pixel_size_never_becomes_or_confirms_a_step(values, size):
    header = of_header(*values)
    step = Given(size).applied_to(header).step
    assert step.mm == header.step.mm
    assert header.step.is_trusted or not step.is_trusted


@given(HEADERS, STATEMENTS)
def test_what_was_stated_can_be_stated_again(values, stated):
    header = of_header(*values)
    geometry = stated.applied_to(header)
    again = Given.of(geometry).applied_to(header)
    assert (again.spacing, again.kind) == (geometry.spacing, geometry.kind)
    assert is_ok(geometry) or not is_ok(again)


@given(STATEMENTS, STATEMENTS)
def test_a_later_statement_is_as_if_made_after_the_earlier(first, second):
    header = of_header(1, 1, 1)
    merged = first.updated(second).applied_to(header)
    in_turn = second.applied_to(first.applied_to(header))
    assert (merged.pixel_size, merged.step.mm is None) == (in_turn.pixel_size, not in_turn.step.mm)


def test_one_length_that_overrides_cubic_voxels_leaves_the_step_in_doubt():
    assert Given(0.6).applied_to(of_header(0.5, 0.5, 0.5)).doubts
    assert not Given(0.5).applied_to(of_header(0.5, 0.5, 0.5)).doubts


def test_filling_in_changes_only_what_is_missing_or_in_doubt():
    stated = Given(0.4, 3, force=False)
    assert stated.applied_to(of_header(2, 0.5, 0.5)).spacing == (2, 0.5, 0.5)
    assert stated.applied_to(of_header(1, 0.5, 0.5)).spacing == (3, 0.5, 0.5)
    assert stated.applied_to(of_header(1, 1, 1)).spacing == (3, 0.4, 0.4)


def test_the_step_is_that_of_the_axis_whose_length_was_lost():
    assert Given(step=4).applied_to(of_header(0.5, 0.5, 1)).spacing == (0.5, 0.5, 4)


@pytest.mark.parametrize(
    ("spacing", "status", "has_ml"),
    [((1.4, 1, 1), "ok", True), (1, "review", True), ((1, 1), "ok", False), (None, "ok", False)],
)
def test_only_a_stated_step_gives_ok_millilitres(volume, spacing, status, has_ml):
    result = ts.segment(ts.Scan(volume.scan.pixels, spacing))
    assert (result.status, result.measures.volume_ml is not None) == (status, has_ml)
    assert (result.confidence < 0.5) == (status == "review")


def test_a_blank_scan_still_says_that_its_spacing_is_in_doubt():
    assert "step" in ts.segment(ts.Scan(np.zeros(SHAPE), 0.5)).message


@pytest.mark.parametrize("rounded", [0.9999943, 1.0004])
def test_a_one_that_was_rounded_is_still_a_converters(rounded):
    assert of_header(rounded, 0.5, 0.5).doubts
