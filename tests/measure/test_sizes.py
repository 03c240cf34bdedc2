from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.measure.calipers import place_calipers
from napari_trusseg.measure.size import measure, parse_psa
from napari_trusseg.probe.geometry import across

SHARES = st.tuples(*[st.floats(0, 1)] * 3)


def calipers_of(mask, probe):
    return place_calipers(mask, ts.View(probe, 1, np.empty((0, 2)), 50), np.ones(2))


@given(st.floats(-45, 45), st.floats(0.6, 1.5))
def test_a_tilted_frames_calipers_turn_with_its_probe(tilt, pixel_width):
    probe, aspect = ts.Probe((0, 0), 9, "top", tilt=tilt), np.array([1, pixel_width])
    offsets = (np.moveaxis(np.indices((160, 240)), 0, -1) - [80, 120]) * aspect
    mask = np.hypot(offsets @ probe.axis / 35, offsets @ across(probe.axis) / 60) < 1
    calipers = place_calipers(mask, ts.View(probe, 1, np.empty((0, 2)), 50), aspect)
    lengths = [np.linalg.norm(np.diff(calipers[n], axis=0) * aspect) for n in ("height", "width")]
    assert lengths == pytest.approx([70, 120], abs=2)


@pytest.mark.parametrize(("step", "error"), [(0.8, 0.01), (5, 0.06)])
@given(SHARES, SHARES)
def test_an_ellipsoid_measures_its_exact_volume_in_both_ways(step, error, sizes, offset):
    spacing, radii = (step, 0.8, 0.8), np.add((17, 14, 20), np.multiply(sizes, 10))
    shape = np.ceil(2 * radii / spacing).astype(int) + 4
    mm = (np.moveaxis(np.indices(shape), 0, -1) - shape // 2 + offset) * spacing
    mask = np.linalg.norm(mm / radii, axis=-1) < 1
    calipers = calipers_of(mask, ts.Probe((0, 0), 9, "bottom"))
    found, exact = measure(mask, ts.Scan(mask, spacing), calipers), np.pi * radii.prod() / 750
    assert found.volume_ml == pytest.approx(exact, rel=error)
    assert found.ellipsoid_ml == pytest.approx(exact, rel=error)
    assert found.bullet_ml == pytest.approx(1.25 * found.ellipsoid_ml)
    assert (found.height_mm, found.width_mm) == pytest.approx(2 * radii[1:], rel=0.02)


def test_calipers_follow_the_probe_and_end_on_the_masks_edges():
    mask = np.zeros((30, 40, 50), bool)
    mask[5:15, 10:30, 8:38] = True
    calipers = calipers_of(mask, ts.Probe((0, 0), 9, "left", slice_axis=2))
    np.testing.assert_allclose(calipers["width"][:, 0], [4.5, 14.5])
    np.testing.assert_allclose(calipers["height"][:, 1], [9.5, 29.5])
    np.testing.assert_allclose(calipers["length"][:, 2], [7.5, 37.5])


def test_typed_diameters_give_the_formulas_and_the_psa_density():
    found = ts.Measures.of_diameters(50, 30, 40).with_psa(6.2832)
    assert (found.ellipsoid_ml, found.bullet_ml, found.psa_density) == pytest.approx(
        (31.416, 39.270, 0.2), rel=1e-4
    )


def test_a_psa_is_read_as_people_type_it():
    assert {parse_psa(text) for text in ("6.5", " 6,5", "6.50 ng/mL", "6,5 µg/l")} == {6.5}
    for text in "<0.1", "nan", "-1", "1,250":
        with pytest.raises(ts.TrussegError, match="PSA"):
            parse_psa(text)


def reach(mask):
    """The first and last index on each axis."""
    return np.array([(side.start, side.stop - 1) for side in ndimage.find_objects(mask * 1)[0]])


@pytest.mark.parametrize(
    ("turn", "back", "sides"),
    [
        (lambda a: a, lambda a: a, ts.Sides("right", "last")),
        (lambda a: a[::-1, :, ::-1], lambda a: a[::-1, :, ::-1], ts.Sides("left", "first")),
        (lambda a: a[:, ::-1], lambda a: a[:, ::-1], ts.Sides("right", "last")),
        (lambda a: a.swapaxes(1, 2), lambda a: a.swapaxes(1, 2), ts.Sides("bottom", "last")),
    ],
)
def test_no_margin_is_mirrored(volume, turn, back, sides):
    """As it is simulated, the probe is at the bottom. Left is then taken to be at the right."""
    gland = np.zeros_like(volume.mask)
    gland[25:35, 30:40, 40:50] = gland[25:28, 30:33, 50:60] = True
    result = ts.segment(ts.Scan(turn(volume.scan.pixels), volume.scan.spacing)).with_mask(
        turn(gland)
    )
    margins = ts.Margins(left=6, right=1, anterior=4, posterior=0, base=7, apex=2.8)
    expanded = back(ts.Findings(result, ts.Details(margins=margins, sides=sides)).expanded)
    assert (reach(expanded) - reach(gland)).tolist() == [[-2, 5], [-4, 0], [-1, 6]]


def test_an_even_margin_is_a_distance_and_a_one_sided_one_needs_the_sides(volume):
    result = ts.segment(volume.scan)
    even = ts.Findings(result, ts.Details(margins=ts.Margins.parse("3.5"))).expanded
    distances = ndimage.distance_transform_edt(~result.mask, volume.scan.spacing)
    np.testing.assert_array_equal(even, distances <= 3.5)
    one_sided = ts.Details(margins=ts.Margins.parse("3, Base=5"))
    with pytest.raises(ts.TrussegError, match="--base-end"):
        ts.Findings(result, one_sided).row()
    first, last = reach(result.mask)[0].tolist()
    ended = ts.Findings(result.edited(ts.Edits(base=first, apex=last)), one_sided)
    assert reach(ended.expanded)[0].tolist() == [first - 3, last + 2]


@pytest.mark.parametrize(
    ("axes", "left", "base"),
    [((1, 0, 0, 0, 1, 0), 1, 1), ((-1, 0, 0, 0, 1, 0), -1, -1), ((1, 0, 0, 0, -1, 0), 0, 0)],
)
def test_a_dicom_header_gives_the_sides_if_it_agrees_with_the_probe(
    series, volume, axes, left, base
):
    scan = ts.read_scan(series("s", volume.scan.pixels, volume.scan.spacing, axes))
    anatomy = ts.Findings(ts.segment(scan)).anatomy
    known = {name: anatomy.directions[name].tolist() for name in anatomy.sources}
    assert known == ({"left": [0, 0, left], "base": [base, 0, 0]} if left else {})


def ellipsoid_findings(step, shift, margins, volume):
    """An ellipsoid of 44 x 32 x 48 mm, in pixels of 0.5 mm."""
    count = round(80 / step)
    places = np.meshgrid(
        (np.arange(count) - count / 2 + shift) * step,
        *[np.arange(-36, 36, 0.5)] * 2,
        indexing="ij",
        sparse=True,
    )
    mask = sum((mm / radius) ** 2 for mm, radius in zip(places, (22, 16, 24), strict=True)) < 1
    view = ts.segment(volume.scan).view
    blank = ts.segment(ts.Scan(np.zeros(mask.shape, np.uint8), (step, 0.5, 0.5)))
    details = ts.Details(margins=ts.Margins.parse(margins), sides=ts.Sides("right", "last"))
    return ts.Findings(replace(blank.with_mask(mask), view=view), details)


@pytest.mark.parametrize("margins", ["2", "4", "3,posterior=0,base=6"])
@pytest.mark.parametrize(("step", "shift"), [(2.5, 0), (5, 0), (5, 0.3), (5, 0.5)])
def test_a_margin_has_the_same_volume_at_any_step(volume, step, shift, margins):
    fine, coarse = (ellipsoid_findings(mm, shift, margins, volume) for mm in (0.5, step))
    assert coarse.with_margins.volume_ml == pytest.approx(fine.with_margins.volume_ml, rel=0.02)


def test_a_margin_that_reaches_no_further_slice_says_so(volume):
    assert "margin of 1 mm does not reach" in ellipsoid_findings(5, 0, "1", volume).message
    assert "does not reach" not in ellipsoid_findings(5, 0, "4", volume).message
