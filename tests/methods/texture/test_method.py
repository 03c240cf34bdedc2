import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice


def test_driving_vertices_join_level_by_level_and_end_nearer_than_the_pose(volume):
    steps = list(ts.steps(volume.scan, method="texture"))
    result = steps[-1].result
    assert [s.driving for s in steps if s.name == "surface"] == [42, 162, 642, 642]
    posed = result.initial.to_mask(volume.mask.shape)
    assert dice(result.mask, volume.mask) > dice(posed, volume.mask) + 0.01


def test_the_svms_alone_improve_on_the_pose(volume, volume_model):
    alone = volume_model.with_settings(volume_model.settings.changed({"map_weight": 0}))
    result = ts.segment(volume.scan, alone, "texture")
    posed = result.initial.to_mask(volume.mask.shape)
    assert dice(result.mask, volume.mask) > dice(posed, volume.mask) + 0.01
