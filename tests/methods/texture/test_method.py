import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice


def test_driving_vertices_join_level_by_level_and_end_nearer_than_the_pose(volume):
    steps = list(ts.steps(volume.scan, method="texture"))
    result = steps[-1].result
    driving_counts = [step.driving for step in steps if step.name == "surface"]
    assert driving_counts == [42, 162, 642, 642]
    posed = result.initial.to_mask(volume.mask.shape)
    assert dice(result.mask, volume.mask) > dice(posed, volume.mask) + 0.01


def test_the_svms_alone_improve_on_the_pose(volume, volume_model):
    without_map = volume_model.settings.changed({"map_weight": 0})
    result = ts.segment(volume.scan, volume_model.with_settings(without_map), method="texture")
    posed = result.initial.to_mask(volume.mask.shape)
    assert dice(result.mask, volume.mask) > dice(posed, volume.mask) + 0.01
