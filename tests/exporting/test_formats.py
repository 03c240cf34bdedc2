import base64
import csv
import io
import re
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy.spatial.transform import Rotation

import napari_trusseg as ts
from napari_trusseg.exporting.blanking import safe_region
from napari_trusseg.exporting.overlay import draw_overlay
from napari_trusseg.shapes.surface import fill_mesh
from napari_trusseg.shapes.tracing import trace_slices, trace_surface


@given(arrays(bool, (3, 5, 6)).filter(np.any), st.sampled_from([1.0, 6.0]))
def test_traced_contours_and_meshes_enclose_just_the_masks_pixels(mask, step):
    filled = np.zeros_like(mask)
    for index, ring in trace_slices(mask):
        assert len(ring) >= 3
        filled[index] ^= ts.Contour(ring).to_mask(mask.shape[1:])
    np.testing.assert_array_equal(filled, mask)
    vertices, faces = trace_surface(mask, np.array([step, 1, 1]))
    np.testing.assert_array_equal(fill_mesh(vertices, faces, mask.shape), mask)


@pytest.mark.parametrize(("name", "mirror"), [("a.nii.gz", 1), ("a.nrrd", -1), ("a.mha", 1)])
def test_exports_agree_on_an_oblique_flipped_grid(volume, tmp_path, name, mirror):
    image = sitk.GetImageFromArray(volume.scan.pixels)
    image.SetSpacing(volume.scan.spacing[::-1])
    image.SetOrigin((12, -70, 33))
    image.SetDirection((Rotation.from_rotvec([0.3, 1, -0.4]).as_matrix() * [1, mirror, 1]).ravel())
    sitk.WriteImage(image, tmp_path / name)
    result = ts.segment(ts.read_scan(tmp_path / name))
    _, mask, table, stl = ts.export(result, tmp_path / "out", ["mask", "csv", "stl"])

    assert sitk.ReadImage(mask).IsSameImageGeometryAs(image, 1e-4, 1e-4)
    mesh, centre = trimesh.load_mesh(stl), np.argwhere(result.mask).mean(axis=0)[::-1]
    assert mesh.is_watertight
    assert mesh.volume == pytest.approx(1000 * result.measures.volume_ml, rel=0.01)
    np.testing.assert_allclose(
        mesh.center_mass, image.TransformContinuousIndexToPhysicalPoint(centre), atol=0.1
    )
    assert b"SPACE=LPS" in stl.read_bytes()[:80]
    point = next(csv.DictReader(table.read_text().splitlines()))
    index = [float(point[axis]) for axis in ("column", "row", "slice")]
    np.testing.assert_allclose(
        [float(point[f"{axis}_lps_mm"]) for axis in "xyz"],
        image.TransformContinuousIndexToPhysicalPoint(index),
        atol=1e-3,
    )


def test_a_surface_in_ras_is_turned_and_an_open_or_distant_one_refused(tmp_path):
    scan, path = ts.Scan(np.zeros((20, 30, 40)), 1.0), tmp_path / "a.stl"
    box = trimesh.creation.box(bounds=[(-9.5, -5.5, 2.5), (-1.5, -2.5, 4.5)])
    path.write_bytes(b"SPACE=RAS".ljust(80) + box.export(file_type="stl")[80:])
    assert np.argwhere(ts.read_mask(path, scan=scan))[[0, -1]].tolist() == [[3, 3, 2], [4, 5, 9]]
    box.export(path)
    with pytest.raises(ts.TrussegError, match="outside the scan"):
        ts.read_mask(path, scan=scan)
    trimesh.Trimesh(box.vertices, box.faces[1:]).export(path)
    with pytest.raises(ts.TrussegError, match="not closed"):
        ts.read_mask(path, scan=scan)


def test_a_report_keeps_a_name_as_text_and_blanks_the_scanners_text(phantom, tmp_path):
    result = ts.segment(replace(phantom.scan, name="<script>$x.png"))
    corners = np.where(safe_region(result), phantom.scan.pixels, 255)
    result = replace(result, scan=replace(result.scan, pixels=corners))
    (path,) = ts.export(result, tmp_path, ["html"], stem="a")
    page = path.read_text("utf-8")
    assert "<script>" not in page
    assert "&lt;script&gt;$x.png" in page
    assert f"{result.measures.area_mm2:.0f} mm²" in page
    picture = np.asarray(
        Image.open(io.BytesIO(base64.b64decode(re.search('base64,(.*)"', page)[1])))
    )
    inner = picture[40:-40, 40:-40]
    assert inner.any()
    assert not inner[-12:, :12].any()


def test_an_export_is_whole_or_absent_and_replaces_only_when_asked(phantom, tmp_path):
    result = ts.segment(phantom.scan)
    with pytest.raises(ts.TrussegError, match="needs a volume"):
        ts.export(result, tmp_path, ["mask", "stl"])
    assert list(tmp_path.iterdir()) == []
    (path,) = ts.export(result, tmp_path)
    with pytest.raises(ts.TrussegError, match="was kept"):
        ts.export(result.with_mask(phantom.mask), tmp_path, ["png", "mask"])
    assert list(tmp_path.iterdir()) == [path]
    ts.export(result.with_mask(phantom.mask), tmp_path, overwrite=True)
    np.testing.assert_array_equal(ts.read_mask(path), phantom.mask)


def test_lettering_is_blanked_even_where_the_field_of_view_takes_it_in(phantom):
    result, (rows, columns) = ts.segment(phantom.scan), phantom.mask.shape
    screen = np.array([(0, 0), (0, columns), (rows, columns), (rows, 0)])
    too_wide = replace(result, view=replace(result.view, fan=screen))
    picture = np.asarray(draw_overlay(too_wide))
    assert phantom.scan.pixels[:20].any()
    assert not picture[: len(picture) // 12].any()
    unsure = np.asarray(draw_overlay(replace(result, view=replace(result.view, probe_score=0.1))))
    assert len(np.unique(unsure.reshape(-1, 3), axis=0)) == 2
