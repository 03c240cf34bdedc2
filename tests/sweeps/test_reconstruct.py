import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation

import napari_trusseg as ts
from napari_trusseg.numerics.sampling import grid_points

DEGREES = np.linspace(-30, 60, 31)


@pytest.fixture(scope="module")
def loop(ball):
    return ball.loop(DEGREES)


@settings(max_examples=8)
@given(st.floats(-170, 0), st.floats(45, 170), st.booleans(), st.sampled_from([0.2, 0.4, 0.7]))
def test_a_ball_keeps_its_place_and_its_size(ball, first, last, is_reversed, voxel):
    ends = (last, first) if is_reversed else (first, last)
    loop = ball.loop(np.linspace(*ends, int(last - first) // 3))
    ball.assert_in(ts.reconstruct(loop, ends, ball.probe_radius, voxel=voxel))


def test_each_frame_may_have_its_own_angle_in_any_order_and_across_360(ball):
    degrees = np.random.default_rng(0).permutation(np.geomspace(30, 130, 50) - 60)
    ball.assert_in(ts.reconstruct(ball.loop(degrees), degrees % 360, ball.probe_radius))


def test_the_kernel_interpolates_as_scipy_does():
    frames = np.random.default_rng(0).uniform(-5, 5, (9, 40, 30))
    volume = ts.reconstruct(ts.Scan(frames, 0.5, "cine"), (-40, 40), 6)
    points = grid_points(volume.pixels.shape) @ volume.affine[:, :3].T + volume.affine[:, 3]
    x, y, z = np.moveaxis(points, -1, 0)
    indices = [39 - (np.hypot(x, y) - 6) / 0.5, z / 0.5]
    in_frames = [ndimage.map_coordinates(each, indices, order=1, cval=np.nan) for each in frames]
    slopes = np.gradient(np.pad(np.eye(9), [(1, 1), (0, 0)], "edge"), axis=0)[1:-1]
    spline = CubicHermiteSpline(np.linspace(-40, 40, 9), np.eye(9), slopes / 10, extrapolate=False)
    weights = spline(np.degrees(np.arctan2(x, -y)))
    expected = np.einsum("n...,...n", in_frames, weights).clip(frames.min(), frames.max())
    is_swept = np.isfinite(expected)
    np.testing.assert_allclose(volume.pixels[is_swept], expected[is_swept], atol=1e-4)
    np.testing.assert_allclose(volume.pixels[volume.header.missed], frames.min())
    assert not (volume.header.missed & is_swept).any()


def test_detail_finer_than_a_voxel_is_averaged():
    stripes = np.tile(np.uint8([0, 200]), (13, 200, 100))
    volume = ts.reconstruct(ts.Scan(stripes, 0.1, "cine"), (-60, 60), 5)
    assert set(np.unique(volume.pixels)) == {0, 100}


@settings(max_examples=6)
@given(st.integers(0, 1000), st.booleans())
def test_poses_place_a_ball_in_any_coordinates_and_any_order(ball, seed, is_rigid):
    rng = np.random.default_rng(seed)
    poses = ball.poses(rng.permutation(DEGREES))
    poses[:, :3, 3] += rng.normal(0, 0.3, (len(poses), 3))
    frames = ball.frames(poses)
    moved = np.eye(4)
    moved[:3] = np.column_stack([Rotation.random(None, rng).as_matrix(), rng.normal(0, 99, 3)])
    if is_rigid:
        poses[:, :, :2] /= ball.spacing[::-1]
    loop = ts.Scan(frames, ball.spacing if is_rigid else None, "cine")
    volume = ts.reconstruct(loop, poses=moved @ poses)
    ball.assert_in(volume, moved)
    assert np.linalg.det(np.reshape(volume.grid.direction, (3, 3))) == pytest.approx(1)
    assert volume.affine[:, 0] == pytest.approx(0.4 * moved[:3, 2])  # slices lie across the axis


def test_a_probe_that_is_pulled_back_gives_slices_like_its_frames(ball):
    poses = np.tile(np.diag([*ball.spacing[::-1], 1, 1]), (30, 1, 1))
    poses[:, :3, 3] = [(-10, -40, z) for z in range(30)]
    volume = ts.reconstruct(ts.Scan(ball.frames(poses), kind="cine"), poses=poses)
    ball.assert_in(volume)
    np.testing.assert_allclose(volume.grid.direction, np.eye(3).ravel())


def test_a_frame_with_no_pose_is_left_out_and_bridged(ball, loop):
    frames, poses = loop.pixels.copy(), ball.poses(DEGREES)
    frames[16] = 255
    poses[16] = np.nan
    volume = ts.reconstruct(ts.Scan(frames, kind="cine"), poses=poses)
    ball.assert_in(volume)
    assert "left out: 1" in " ".join(volume.notes)
    assert volume.doubts == ()


def test_a_wide_gap_between_frames_is_a_doubt(ball):
    degrees = np.delete(DEGREES, range(10, 20))
    loop = ball.loop(degrees)
    by_angles = ts.reconstruct(loop, degrees, ball.probe_radius)
    by_poses = ts.reconstruct(loop, poses=ball.poses(degrees))
    assert "up to 14 mm apart" in by_angles.doubts[0] == by_poses.doubts[0]


def test_a_doubt_of_the_pixel_size_stays_with_the_volume(dicom, loop):
    path = dicom("loop.dcm", loop.pixels[:, :40, :40], PixelSpacing=[1, 0.5])
    assert "exactly 1 mm" in ts.reconstruct(path, (-30, 60), 8).doubts[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Nothing says where"),
        ({"degrees": (-60, 60)}, "needs both"),
        ({"degrees": (-1, 1), "probe_radius": 9}, "in degrees"),
        ({"degrees": (0, 400), "probe_radius": 9}, "span 400"),
        ({"degrees": (0, 5, 90), "probe_radius": 9}, "3 angles for 31 frames"),
        ({"degrees": (0, np.nan), "probe_radius": 9}, "finite"),
        ({"degrees": 120, "probe_radius": 9}, "first and its last"),
        ({"degrees": (-60, 60), "probe_radius": -1}, "radius lies"),
        ({"degrees": (-60, 60), "probe_radius": np.nan}, "radius lies"),
        ({"degrees": (-60, 60), "probe_radius": 9, "voxel": 0.05}, "would span"),
        ({"poses": np.eye(4)}, "for each of 31"),
        ({"poses": np.zeros((31, 4, 4))}, "right angles"),
        ({"poses": np.full((31, 4, 4), np.nan)}, "this has 0"),
        ({"poses": [np.eye(4)] * 31}, "would span"),
        ({"poses": [np.diag([0.5, 0.5, 1, 1])] * 31}, "Leave the spacing out"),
    ],
)
def test_what_cannot_be_right_is_refused(loop, options, message):
    with pytest.raises(ts.TrussegError, match=message):
        ts.reconstruct(loop, **options)


def test_without_a_pixel_size_there_is_no_volume(ball, loop):
    uncalibrated = ts.Scan(loop.pixels, kind="cine")
    rigid = ball.poses(DEGREES) / [*ball.spacing[::-1], 1, 1]
    for options in {"degrees": DEGREES, "probe_radius": 8}, {"poses": rigid}:
        with pytest.raises(ts.TrussegError, match="Give the spacing"):
            ts.reconstruct(uncalibrated, **options)


def test_frames_that_outnumber_their_rows_keep_their_pixel_size(ball):
    frames = ball.frames(ball.poses(np.linspace(-30, 60, 230)))
    ball.assert_in(ts.reconstruct(ts.Scan(frames, ball.spacing), (-30, 60), ball.probe_radius))


def test_a_reconstruction_takes_no_other_voxel_size(ball, loop):
    geometry = ts.reconstruct(loop, DEGREES, ball.probe_radius).geometry
    with pytest.raises(ts.TrussegError, match="reconstruct it again"):
        geometry.with_spacing(0.5)


@pytest.mark.parametrize("step", [None, 5])
def test_dicom_images_that_are_not_parallel_are_read_as_a_sweep(ball, loop, placed_series, step):
    folder = placed_series(loop, ball.poses(DEGREES))
    volume = ts.read_scan(folder, step=step)
    ball.assert_in(volume)
    assert ts.reconstruct(volume) is volume
    ball.assert_in(ts.reconstruct(folder, voxel=0.6))
