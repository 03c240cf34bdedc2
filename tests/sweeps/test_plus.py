import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

import napari_trusseg as ts

CONFIGURATION = """<PlusConfiguration>
  <CoordinateDefinitions><Transform From="Image" To="Probe" Matrix="{}"/></CoordinateDefinitions>
  <VolumeReconstruction ClipRectangleOrigin="12 6" ClipRectangleSize="160 110"/>
</PlusConfiguration>"""


def text(matrix):
    return " ".join(map(str, matrix.ravel()))


def write_sequence(folder, ball, suffix=".mha", orientation="MFA", sweep=None):
    """Write frames in a white border, with two that are invalid, seen by a tracker that moves."""
    poses = ball.poses(sweep.degrees if sweep else np.linspace(-30, 60, 46))
    frames = sweep.scan.pixels if sweep else ball.frames(poses)
    frames = np.pad(frames, [(0, 0), (6, 3), (12, 5)], constant_values=255)
    frames[[20, 26]] = 255
    to_probe = np.diag([*ball.spacing[::-1], 1, 1])
    to_clipped = np.eye(4)
    to_clipped[:2, 3] = -12, -6
    (folder / "plus.xml").write_text(CONFIGURATION.format(text(to_probe @ to_clipped)))

    image = sitk.GetImageFromArray(frames if orientation == "MFA" else frames[:, ::-1, ::-1])
    image["UltrasoundImageOrientation"] = orientation
    rng = np.random.default_rng(0)
    for number, pose in enumerate(poses):
        to_tracker = np.eye(4)
        to_tracker[:3] = np.column_stack([Rotation.random(None, rng).as_matrix(), rng.random(3)])
        fields = {
            "ProbeToTrackerTransform": text(to_tracker @ pose @ np.linalg.inv(to_probe)),
            "ReferenceToTrackerTransform": text(to_tracker),
            "ReferenceToTrackerTransformStatus": "INVALID" if number == 20 else "OK",
            "StylusToTrackerTransform": text(np.eye(4)),
            "StylusToTrackerTransformStatus": "INVALID",
            "ImageStatus": "INVALID" if number == 26 else "OK",
        }
        for name, value in fields.items():
            image[f"Seq_Frame{number:04d}_{name}"] = value
    sitk.WriteImage(image, folder / f"loop{suffix}")
    return folder / f"loop{suffix}"


@pytest.mark.parametrize(("suffix", "orientation"), [(".mha", "MFA"), (".nrrd", "UNA")])
def test_a_sequence_is_placed_in_its_reference(tmp_path, ball, suffix, orientation):
    loop = ts.read_scan(write_sequence(tmp_path, ball, suffix, orientation))
    volume = ts.reconstruct(loop, calibration=tmp_path / "plus.xml")
    ball.assert_in(volume)
    assert "left out: 2" in " ".join(volume.notes)
    assert (loop.kind, volume.spacing_source) == ("cine", "tracked poses")


def test_the_commands_take_a_calibration_and_ask_for_one(tmp_path, ball, trusseg):
    sweep = ts.simulate_sweep(3, (51, *ball.shape))
    write_sequence(tmp_path, type(ball)(sweep.probe_radius, sweep.scan.spacing), sweep=sweep)
    assert "pass --calibration" in trusseg("info loop.mha")
    assert "(--calibration)" in trusseg("info loop.mha --sweep tracked", status=1)
    assert "1 ok" in trusseg("segment loop.mha --out out --calibration plus.xml")
    (tmp_path / "plus.xml").unlink()
    with pytest.warns(ts.TrussegWarning, match="already done"):
        (row,) = ts.segment_folder("loop.mha", "out")
    assert row["volume_ml"] == pytest.approx(sweep.volume_ml, rel=0.05)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<Plus", "not XML"),
        ("<html/>", "no PLUS configuration"),
        (CONFIGURATION.format("1 0 0"), "16 numbers"),
        (CONFIGURATION.format(text(np.eye(4))).replace("12 6", "900 6"), "outside the frames"),
    ],
)
def test_a_wrong_calibration_is_refused(tmp_path, ball, content, message):
    path = write_sequence(tmp_path, ball)
    (tmp_path / "plus.xml").write_text(content)
    with pytest.raises(ts.TrussegError, match=message):
        ts.reconstruct(path, calibration=tmp_path / "plus.xml")


@pytest.mark.parametrize("suffix", [".mha", ".nrrd"])
def test_the_wires_lie_within_a_voxel_of_those_of_plus(real_data, benchmark, suffix):
    theirs = ts.read_scan(real_data / benchmark.PLUS_VOLUME)
    loop = (real_data / benchmark.PLUS_LOOP).with_suffix(suffix)
    ours = ts.reconstruct(loop, calibration=real_data / benchmark.PLUS_CALIBRATION, onto=theirs)
    assert benchmark.wire_offsets(ours.pixels, theirs.pixels).max() < 1
    assert np.corrcoef(ours.pixels.ravel(), theirs.pixels.ravel())[0, 1] > 0.95
