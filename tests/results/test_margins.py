import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.results.margins import expand
from napari_trusseg.results.sides import Anatomy


@pytest.mark.parametrize("spacing", [(0.7, 0.9), (0.9, 0.7), (0.7, 0.9, 0.8), (0.6, 0.7, 1.0)])
def test_a_margin_is_the_union_of_one_lopsided_ellipsoid_round_each_pixel(spacing):
    ndim = len(spacing)
    mask = np.random.default_rng(0).random((21,) * ndim) < 6 / 21**ndim
    posterior, *others = np.eye(ndim)
    directions = dict(zip(("left", "base"), others, strict=False))
    anatomy = Anatomy(posterior, directions, dict.fromkeys(directions, "given"))
    margins = ts.Margins(anterior=3.3, posterior=1.1, right=2.3, left=4.1, apex=1.7, base=3.7)
    down, up = np.array([[3.3, 2.3, 1.7], [1.1, 4.1, 3.7]])[:, :ndim]

    offsets = (np.argwhere(np.ones_like(mask))[:, None] - np.argwhere(mask)) * spacing
    distances = np.linalg.norm(offsets / np.where(offsets > 0, up, down), axis=-1).min(axis=1)
    assert np.array_equal(expand(mask, spacing, margins, anatomy).ravel(), distances <= 1)
    assert mask.any()
