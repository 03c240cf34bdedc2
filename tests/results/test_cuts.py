from itertools import permutations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import napari_trusseg as ts
from napari_trusseg.results.cuts import cuts_of
from napari_trusseg.results.sections import Sections
from napari_trusseg.results.sides import Anatomy

SHAPE, SPACING = (17, 20, 23), (5.0, 0.4, 0.3)


@given(st.sampled_from(list(permutations(range(3)))), st.tuples(*[st.sampled_from([-1, 1])] * 3))
def test_each_plane_is_the_right_way_up_however_the_array_lies(order, signs):
    base, posterior, left = np.eye(3)[list(order)] * np.array(signs)[:, None]
    anatomy = Anatomy(posterior, {"left": left, "base": base}, {"left": "given"})
    scan = ts.Scan(np.arange(np.prod(SHAPE)).reshape(SHAPE), SPACING)
    cuts = cuts_of(scan, anatomy)
    assert [cut.labels for cut in cuts] == [
        ("A", "P", "R", "L"),
        ("A", "P", "Base?", "Apex?"),
        ("Base?", "Apex?", "R", "L"),
    ]
    point = np.array([7, 8, 9])
    for cut, down, right in zip(
        cuts, (posterior, posterior, -base), (left, -base, left), strict=True
    ):
        index, place = cut.index_of(point), cut.to_picture(point)
        np.testing.assert_array_equal(cut.to_scan(place + [1, 2], index), point + down + 2 * right)
        assert cut.picture(scan.pixels, index)[tuple(place.astype(int))] == scan.pixels[7, 8, 9]
        assert cut.pixel.tolist() == [abs(down @ SPACING), abs(right @ SPACING)]


def test_an_unknown_step_gives_no_scale_along_the_probe():
    scan = ts.Scan(np.zeros((17, 40, 40)), spacing=(0.5, 0.5))
    assert [cut.is_in_mm for cut in cuts_of(scan, None)] == [True, False, False]


def test_the_line_that_is_drawn_is_the_masks_edge_also_where_it_was_painted(volume):
    result = ts.segment(volume.scan)
    painted = result.mask.copy()
    painted[30, 5:15, 5:15] = True
    cut = cuts_of(volume.scan, None)[0]
    sections = Sections(result.with_mask(painted))
    assert sections.lines(cut, 30)[0][..., 1].min() < 5
    for index in 29, 31:
        rows = np.flatnonzero(result.mask[index].any(axis=1))
        lines, _ = sections.lines(cut, index)
        assert rows[0] - 1.2 < lines[..., 1].min() <= rows[0]
        assert (lines[..., 0] == index).all()
