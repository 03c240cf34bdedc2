import numpy as np
import pytest
import trimesh

import napari_trusseg as ts
from napari_trusseg.shapes.surface import DIRECTIONS, fill_mesh


@pytest.mark.parametrize("axis", range(3))
def test_flat_ends_that_lie_on_slices_give_whole_slices(axis):
    cylinder = trimesh.creation.cylinder(radius=13.3, height=5, sections=47)
    vertices = np.roll(cylinder.vertices + [20.1, 19.7, 4.5], axis + 1, axis=1)
    mask = np.moveaxis(fill_mesh(vertices, cylinder.faces, (40, 40, 40)), axis, 0)
    slices = mask[mask.any(axis=(1, 2))]
    assert len(slices) == 5
    assert (slices == slices[0]).all()


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e300])
@pytest.mark.parametrize(("kind", "ndim"), [(ts.Contour, 2), (ts.Surface, 3)])
def test_a_vertex_that_is_no_index_is_refused(kind, ndim, value):
    vertices = 10 + 5 * DIRECTIONS[:, :ndim]
    vertices[3, 1] = value
    with pytest.raises(ts.TrussegError, match="finite"):
        kind(vertices).to_mask((20,) * ndim)
