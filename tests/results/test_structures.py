from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_trusseg as ts


@pytest.fixture(scope="module")
def result(volume):
    return ts.segment(volume.scan)


@given(st.floats(4, 12), st.floats(30, 50), st.floats(35, 60))
def test_a_straight_tube_has_a_cylinders_volume_and_ends_on_its_slices(result, mm, row, column):
    tube = ts.Tube([(40, row, column), (11, row, column), (25, row, column)], mm).mask_on(result)
    assert np.flatnonzero(tube.any(axis=(1, 2))).tolist() == list(range(11, 41))
    rows, columns = np.ogrid[:80, :96]
    distances = np.hypot(rows - row, columns - column) / (mm / 2)
    assert tube[11:41, distances < 0.99].all()
    assert not tube[:, distances > 1.001].any()


def test_a_second_point_on_a_slice_replaces_the_first(result):
    tube = ts.Tube([(10, 40, 40), (30, 40, 40)]).through(np.array([30, 44, 40]), result)
    assert tube.points.tolist() == [[10, 40, 40], [30, 44, 40]]


@pytest.mark.parametrize("side", ["top", "bottom", "left"])
def test_the_rectal_wall_lies_between_the_probe_and_the_gland(side):
    case = ts.simulate(2, (40, 96, 96), side=side, spacing=(2, 0.9, 0.9))
    result = ts.segment(case.scan)
    wall = ts.RectalWall().mask_on(result)
    middle = round(np.argwhere(result.mask)[:, 0].mean())
    wall_mm, gland_mm = (
        0.9 * np.linalg.norm(np.argwhere(mask[middle]) - result.view.probe.centre, axis=1)
        for mask in (wall, result.mask)
    )
    assert 1.5 < np.ptp(wall_mm) <= 4
    assert 0 < gland_mm.min() - wall_mm.max() < 3
    assert wall[result.mask.any(axis=(1, 2))].any(axis=(1, 2)).all()


def test_a_margin_that_spares_the_rectum_loses_only_what_is_behind_the_gland(result):
    details = ts.Details(margins=ts.Margins.parse("10"))
    whole = ts.Findings(result, details).expanded
    spared = ts.Findings(result, replace(details, spare_rectum=True)).expanded
    wall = ts.RectalWall().mask_on(result)
    assert (whole & wall).any()
    assert not (spared & wall).any()
    assert spared[result.mask].all()
    centre = np.argwhere(result.mask).mean(axis=0).astype(int)
    np.testing.assert_array_equal(spared[:, : centre[1]], whole[:, : centre[1]])
    line = centre[0], slice(None), round(result.view.probe.centre[1])
    assert np.flatnonzero(spared[line])[-1] < np.flatnonzero(wall[line])[0]


def test_the_users_own_rectum_is_what_is_spared(result):
    own = np.zeros_like(result.mask)
    own[:, np.argwhere(result.mask)[:, 1].max() + 5 :] = True
    details = ts.Details(margins=ts.Margins.parse("10"), spare_rectum=True)
    spared = ts.Findings(result, details, {"Rectum_ant": own}).expanded
    assert not (spared & own).any()
    assert spared.sum() > ts.Findings(result, details).expanded.sum()


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda r: ts.Findings(r, others={"prostate ": r.mask}), "Another structure is called"),
        (lambda r: ts.Details(gland_name="a\\b"), "no backslash"),
        (lambda r: ts.Tube([(1, 2, 3)], diameter_mm=0), "diameter lies from"),
        (lambda r: ts.Tube([(1, 2, 300)]).mask_on(r), "outside the scan"),
        (lambda r: ts.Structure(colour='"><b>'), "A colour is"),
        (
            lambda r: ts.Tube([]).mask_on(replace(r, scan=ts.Scan(r.scan.pixels))),
            "needs the spacing",
        ),
    ],
)
def test_what_cannot_be_a_structure_is_refused(result, make, reason):
    with pytest.raises(ts.TrussegError, match=reason):
        make(result)
