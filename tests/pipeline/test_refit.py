from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice
from napari_trusseg.validation.pinning import pin_worst_misses


@pytest.fixture(scope="module")
def result(phantom):
    return ts.segment(phantom.scan)


@pytest.fixture(scope="module")
def solid(volume):
    return ts.segment(volume.scan)


@pytest.fixture(scope="module")
def results(result, solid):
    """A function, since Hypothesis would print every array of a result."""
    return lambda is_volume: solid if is_volume else result


def ends_of(mask):
    return np.flatnonzero(mask.any(axis=(1, 2)))[[0, -1]].tolist()


@given(st.integers(0, 10**6), st.integers(1, 12), st.booleans())
@example(683, 11, False)  # two pins, 4 mm apart, have the same nearest vertex
def test_an_outline_passes_through_each_pin_that_has_no_rival(results, seed, count, is_volume):
    rng, before = np.random.default_rng(seed), results(is_volume)
    pins = rng.choice(before.outline.vertices, count, replace=False)
    pins += rng.normal(0, 3, pins.shape)
    after = before.refit(pins)
    misses = cdist(pins, after.outline.vertices)
    alone = np.sort(cdist(pins, np.vstack([pins, pins + 99])), axis=1)[:, 1] > 8
    assume(alone.any())
    assert misses.min(axis=1)[alone].max() < 1e-6
    assert dice(after.mask, before.mask) > 0.8


def test_a_pin_on_the_outline_changes_nothing_and_settles_its_doubt(result):
    after = result.refit(result.outline.vertices[[20]])
    np.testing.assert_allclose(after.outline.vertices, result.outline.vertices, atol=0.05)
    assert after.uncertainty[20] < 0.01 < result.uncertainty[20]


def test_a_pin_carries_its_neighbours_and_leaves_the_far_side(result):
    outline = result.outline
    moved = result.refit(outline.vertices[[16]] + 12 * outline.normals[[16]]).outline.vertices
    distances = np.hypot(*(moved - outline.vertices).T)
    assert distances[[15, 17]].min() > 8
    assert distances[40:56].max() < 2.5


def test_pins_at_the_start_or_afterwards_give_the_same_and_none_gives_the_first(result, phantom):
    pins = result.outline.vertices[[10, 40]] + [[3, -7], [-8, 2]]
    np.testing.assert_array_equal(ts.segment(phantom.scan, pins=pins).mask, result.refit(pins).mask)
    np.testing.assert_array_equal(result.refit(pins).refit([]).mask, result.mask)


@pytest.mark.parametrize(
    ("kind", "method"),
    [("phantom", "learned"), ("phantom", "mrf"), ("volume", "learned"), ("volume", "texture")],
)
def test_a_few_pins_and_the_image_between_them_rescue_a_wrong_pose(request, kind, method):
    case = request.getfixturevalue(kind)
    aside = np.array([0, -14, 30])[-case.mask.ndim :] / case.scan.spacing
    start = ts.segment(case.scan).outline.vertices + aside
    lost = ts.segment(case.scan, method=method, start=start)
    assert dice(lost.mask, case.mask) < 0.7
    assert lost.status == "review"
    assert dice(pin_worst_misses(lost, case.mask, case.mask.ndim + 1).mask, case.mask) > 0.9


@pytest.mark.parametrize("axis", range(3))
def test_a_drawn_slice_is_kept_exactly_and_the_slices_beside_it_follow(solid, axis):
    slices = np.moveaxis(solid.mask, axis, 0)
    index = int(slices.sum(axis=(1, 2)).argmax())
    drawn = ndimage.binary_dilation(slices[index], iterations=3)
    after = np.moveaxis(
        solid.edited(ts.Edits(slices=(ts.FixedSlice(axis, index, drawn),))).mask, axis, 0
    )
    np.testing.assert_array_equal(after[index], drawn)
    assert dice(after[index + 1], drawn) > 0.96 > dice(slices[index + 1], drawn)


@pytest.mark.parametrize("change", [(3, -4), (-3, 3)])
def test_the_gland_ends_on_the_slices_that_were_set_in_either_order(solid, change):
    first, last = np.add(ends_of(solid.mask), change).tolist()
    assert ends_of(solid.edited(ts.Edits(apex=first, base=last)).mask) == [first, last]
    assert ends_of(solid.edited(ts.Edits(apex=last)).mask)[1] == last


@pytest.mark.parametrize("cut", [2, 6, 11])
def test_the_surface_itself_tapers_to_an_end_and_no_fixed_slice_passes_it(solid, cut):
    end = ends_of(solid.mask)[0] + cut
    sagittal = ts.FixedSlice(2, 48, solid.mask[:, :, 48])
    assert ends_of(solid.edited(ts.Edits(slices=(sagittal,), apex=end)).mask)[0] == end
    after = solid.edited(ts.Edits(apex=end))
    assert after.outline.vertices[:, 0].min() == pytest.approx(end - 0.9, abs=0.3)
    assert 0 < after.mask[end].sum() < 0.7 * solid.mask[end].sum()


def test_a_slice_fixed_as_empty_ends_the_gland_and_leaves_no_island(solid):
    index = ends_of(solid.mask)[0] + 3
    after = solid.edited(ts.Edits(slices=(ts.FixedSlice(0, index, np.zeros((80, 96))),)))
    assert ends_of(after.mask)[0] == index + 1


def test_pins_closer_than_the_vertices_do_no_harm(result, phantom):
    for pins in (
        ts.Contour.from_mask(phantom.mask).vertices[:40:2],
        result.outline.vertices[[10] * 20],
    ):
        assert dice(result.refit(pins).mask, phantom.mask) > dice(result.mask, phantom.mask) - 0.002


def test_painting_may_be_integers_and_an_erased_mask_is_not_ok(result, phantom):
    painted = result.edited(result.edits.with_painting(result.mask, phantom.mask.astype(np.uint8)))
    np.testing.assert_array_equal(painted.mask, phantom.mask)
    assert (
        result.edited(result.edits.with_painting(result.mask, 0 * result.mask)).status == "review"
    )


def test_painting_outlasts_refits_and_counts_in_the_measures(result):
    painted = result.mask.copy()
    painted[5:9, 5:9], painted[tuple(result.outline.centroid.astype(int))] = True, False
    edited = result.edited(result.edits.with_painting(result.mask, painted))
    after = edited.refit(result.outline.vertices[[3]] + 4)
    np.testing.assert_array_equal(
        after.mask[painted != result.mask], painted[painted != result.mask]
    )
    assert edited.measures.area_px == result.measures.area_px + 15


def test_the_most_doubtful_place_is_where_the_boundary_is_hidden(phantom):
    rows, columns = np.indices(phantom.mask.shape)
    spot = ts.Contour.from_mask(phantom.mask).corresponding(8).vertices[1]
    hidden = np.hypot(rows - spot[0], columns - spot[1]) * phantom.scan.spacing[0] < 14
    pixels = np.where(hidden, np.median(phantom.scan.pixels[phantom.mask]), phantom.scan.pixels)
    result = ts.segment(replace(phantom.scan, pixels=pixels))
    assert hidden[tuple(result.doubtful_places[0].astype(int))]


def test_an_outline_through_saturated_white_is_marked(phantom):
    glare = np.linspace(0, 1, len(phantom.mask))[:, None] ** 2 * 6 + 1
    result = ts.segment(replace(phantom.scan, pixels=(phantom.scan.pixels * glare).clip(0, 255)))
    assert "saturated" in result.message


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        (ts.Edits(pins=np.zeros((65, 3))), "0 to 64 points"),
        (ts.Edits(pins=[[1e9, 0, 0]]), "far outside"),
        (ts.Edits(apex=60), "from 0 to 59"),
        (ts.Edits(apex=9.5), "whole numbers"),
        (ts.Edits(pins=[[1, 2, 3], [4]]), "finite array indices"),
        (ts.Edits(apex=9, base=9), "two slices"),
        (ts.Edits(painted=[[-1, 0, 0]]), "outside the scan"),
        (ts.Edits(slices=(ts.FixedSlice(0, 60, np.ones((80, 96))),)), "no slice 60"),
        (ts.Edits(slices=(ts.FixedSlice(1, 6, np.ones((80, 96))),)), "60 x 96"),
    ],
)
def test_edits_that_do_not_fit_are_explained(solid, edits, cause):
    with pytest.raises(ts.TrussegError, match=cause):
        solid.edited(edits)
