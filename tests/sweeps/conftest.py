import importlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.numerics.sampling import grid_points


@dataclass
class Ball:
    """A bright ball beside the z axis, and frames of it that are turned about that axis."""

    probe_radius: float = 8.0
    spacing: tuple = (0.3, 0.25)

    centre = np.array([9.0, -24.0, 14.0])
    radius = 7.0
    shape = (110, 160)

    def poses(self, degrees):
        """Return the matrices from (column, row, 0, 1) to mm."""
        poses = np.tile(np.eye(4), (len(degrees), 1, 1))
        turns = np.radians(degrees)
        outward = np.stack([np.sin(turns), -np.cos(turns), 0 * turns], axis=1)
        poses[:, :3, 0] = [0, 0, self.spacing[1]]
        poses[:, :3, 1] = -self.spacing[0] * outward
        poses[:, :3, 2] = np.cross([0, 0, 1], -outward)
        poses[:, :3, 3] = (self.probe_radius + (self.shape[0] - 1) * self.spacing[0]) * outward
        return poses

    def frames(self, poses):
        pixels = grid_points(self.shape)[..., ::-1]
        distances = [
            np.linalg.norm(pixels @ pose[:3, :2].T + pose[:3, 3] - self.centre, axis=-1)
            for pose in poses
        ]
        return np.rint(200 * np.clip((self.radius - np.array(distances)) / 2 + 0.5, 0, 1)).astype(
            np.uint8
        )

    def loop(self, degrees):
        return ts.Scan(self.frames(self.poses(degrees)), self.spacing, "cine")

    def assert_in(self, volume, moved=None):
        """Check its place in mm, and its size."""
        centre = self.centre if moved is None else moved[:3] @ [*self.centre, 1]
        inside = np.argwhere(volume.pixels > 100)
        np.testing.assert_allclose(volume.affine @ [*inside.mean(axis=0), 1], centre, atol=0.08)
        size = len(inside) * np.prod(volume.spacing)
        assert size == pytest.approx(4 / 3 * np.pi * self.radius**3, rel=0.025)


@pytest.fixture(scope="session")
def ball():
    return Ball()


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("sweeps")


@pytest.fixture
def placed_series(dicom):
    """Write a loop as DICOM images that have these poses and shuffled names. Return the folder."""

    def write(loop, poses):
        names = np.random.default_rng(0).permutation(len(poses))
        for name, pixels, pose in zip(names, loop.pixels, poses, strict=True):
            axes = (pose[:3, :2] / loop.spacing[::-1]).T.ravel()
            placed = {
                "ImagePositionPatient": pose[:3, 3].round(5).tolist(),
                "ImageOrientationPatient": axes.round(6).tolist(),
                "PixelSpacing": list(loop.spacing),
            }
            path = dicom(f"series/{name}", pixels, **placed)
        return path.parent

    return write
