"""`reconstruct`, which makes a volume of a sweep in memory or in a file."""

from os import PathLike
from pathlib import Path

from numpy.typing import ArrayLike

from napari_trusseg.data.given import Given
from napari_trusseg.data.scan import Scan
from napari_trusseg.data.sweep import VOXEL_MM, Sweep, checked_degrees
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.images.objects import ImageSource
from napari_trusseg.io.placing import written_grid
from napari_trusseg.io.plus import read_calibration
from napari_trusseg.io.scans import read_given
from napari_trusseg.sweeps.volume import volume_of

TRACKED = "tracked"
"""Stands in place of a sweep's angles where its files give each frame's pose."""


def reconstruct(
    loop: Scan | ImageSource,
    degrees: ArrayLike | None = None,
    probe_radius: float | None = None,
    *,
    poses: ArrayLike | None = None,
    calibration: str | PathLike[str] | None = None,
    voxel: float = VOXEL_MM,
    onto: Scan | None = None,
) -> Scan:
    """Make a volume of the frames of a rotational or a tracked sweep.

    With neither `degrees` nor `poses`, the loop's file must place its frames, as DICOM positions
    and PLUS sequences do.

    Parameters
    ----------
    loop : Scan, path, SimpleITK image or nibabel image
        Its first array axis runs through the frames. It needs a pixel size, unless the poses
        hold one.
    degrees : (2,) or (frames,) array, optional
        The angles of the first and the last frame, between which the others lie evenly, or the
        angle of each. The frames are sagittal, with the probe's face along their last row. Seen
        from the end of the probe that is at their first column, the angles grow clockwise.
    probe_radius : float, optional
        The mm from that row to the axis of rotation. It goes with `degrees`.
    poses : (frames, 4, 4) array, optional
        For each frame, the matrix from a pixel's (column, row, 0, 1) to mm. Matrices that only
        turn and move take a column and a row in mm. A frame whose matrix has a NaN is left out.
    calibration : path, optional
        The PLUS configuration file that has a sequence's calibration and clip rectangle.
    voxel : float, optional
        The side of a voxel in mm.
    onto : Scan, optional
        A volume in the poses' coordinates, whose grid the result then has.

    Returns
    -------
    Scan
        A volume, which is interpolated between the frames, and black beyond them. With
        `degrees`, its slices are transverse, with the probe at the bottom. They follow the frames'
        columns, and the angles grow to the right.

    Raises
    ------
    TrussegError
        If the frames' places or the pixel size are unknown, or cannot be right.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> import numpy as np
    >>> loop = ts.Scan(np.ones((41, 100, 120), np.uint8), spacing=0.5, kind="cine")
    >>> volume = ts.reconstruct(loop, degrees=(-60, 60), probe_radius=10)
    >>> print(volume.kind, volume.pixels.shape, volume.spacing)
    volume (149, 149, 258) (0.4, 0.4, 0.4)
    """
    sweep = _sweep_of(degrees, probe_radius, calibration, voxel)
    if not isinstance(loop, Scan):
        loop = read_given(loop, Given(cine=True))
    if onto is not None and len(onto.spacing or ()) != 3:
        raise TrussegError("A sweep goes only onto a volume that has a spacing.")
    was_made_on_reading = loop.geometry.swept and loop.geometry.swept.sweep == sweep
    if was_made_on_reading and poses is None and onto is None:
        return loop
    with naming(loop.name):
        return volume_of(loop, sweep, poses, written_grid(onto) if onto else None)


def stated_sweep(
    sweep: ArrayLike | None, probe_radius: float | None, calibration: str | PathLike[str] | None
) -> Sweep | None:
    """Check the options of `segment_folder` that make a sweep of a loop, if any is given."""
    if sweep is None and probe_radius is None and calibration is None:
        return None
    is_tracked = isinstance(sweep, str) and sweep == TRACKED
    return _sweep_of(None if is_tracked else sweep, probe_radius, calibration)


def _sweep_of(
    degrees: ArrayLike | None,
    probe_radius: float | None,
    calibration: str | PathLike[str] | None,
    voxel: float = VOXEL_MM,
) -> Sweep:
    return Sweep(
        degrees=None if degrees is None else checked_degrees(degrees),
        probe_radius=None if probe_radius is None else float(probe_radius),
        calibration=None if calibration is None else read_calibration(Path(calibration)),
        voxel=float(voxel),
    )
