import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_trusseg.shapes.slices import fill_between_slices

SHIFTS = st.integers(-14, 14)


def disc(row, column, radius):
    rows, columns = np.indices((48, 48))
    return np.hypot(rows - row, columns - column) <= radius


@given(SHIFTS, SHIFTS, st.sampled_from([0.5, 1, 3, 6]), st.integers(0, 2))
def test_a_tube_that_moves_sideways_keeps_its_size_and_its_course(down, across, radius, axis):
    drawn = np.zeros((41, 48, 48), bool)
    drawn[0] = disc(24, 24, radius)
    drawn[40] = disc(24 + down, 24 + across, radius)
    filled = np.moveaxis(fill_between_slices(np.moveaxis(drawn, 0, axis)), axis, 0)
    assert set(filled.sum(axis=(1, 2))) == {drawn[0].sum()}
    middle = np.argwhere(filled[20]).mean(axis=0)
    np.testing.assert_allclose(middle, (24 + down / 2, 24 + across / 2), atol=0.51)


@pytest.mark.parametrize(("strays", "is_joined"), [(False, False), (True, True)])
def test_an_island_is_not_bridged_to_a_complete_mask(strays, is_joined):
    mask = np.zeros((30, 48, 48), bool)
    mask[5:20] = disc(24, 24, 15)
    mask[25, 22:26, 22:26] = True
    assert fill_between_slices(mask, strays)[22].any() == is_joined
