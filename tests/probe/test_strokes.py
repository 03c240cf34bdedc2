import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice
from napari_trusseg.probe.strokes import without_strokes


@pytest.fixture(scope="module")
def large():
    return ts.simulate(3, (700, 900), difficulty=0.6)


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_rings_are_rubbed_out_and_the_tissue_is_left(large, dtype):
    pixels = (0.6 * large.scan.pixels).astype(dtype)
    rows, columns = np.indices(pixels.shape)
    rings = (np.hypot(rows - 350, columns - 450) % 40 < 2.5) & large.mask
    rubbed = without_strokes(np.where(rings, 255, pixels).astype(dtype))
    assert np.abs(rubbed[rings].astype(float) - pixels[rings]).mean() < 15
    assert np.isclose(rubbed, pixels, atol=1e-3)[large.mask & ~rings].mean() > 0.999


def test_a_fine_grid_over_the_whole_screen_hardly_moves_the_outline(large):
    rows, columns = np.indices(large.mask.shape)
    gridded = np.where((rows % 25 < 2) | (columns % 25 < 2), 255, large.scan.pixels).astype(
        np.uint8
    )
    plain, marked = (ts.segment(ts.Scan(each)).mask for each in (large.scan.pixels, gridded))
    assert dice(plain, marked) > 0.96
