"""Simulated rotational sweeps: a linear array's sagittal frames, turned about the probe's axis."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from napari_trusseg.data.geometry import checked_spacing
from napari_trusseg.data.scan import Scan
from napari_trusseg.data.sweep import Sweep, checked_degrees
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.phantom.fans import Cut, Strip
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.scans import CLEAR, check_arguments
from napari_trusseg.phantom.study import Study

_OPENING_DEGREES = 130  # of the fan that the pelvis is drawn for, which the gland about fills
_VIEW_RADII = 3.2  # the length of a frame, in the gland's radii along the probe
_BEYOND_GLAND_MM = 15.0  # how much deeper than the gland a frame reaches
_FINEST_PIXEL_MM = 0.02
_COARSEST_PIXEL_MM = 2.0
_COUNTING_MM = 0.5  # the side of the voxels that the true volume is counted in
_COUNTING_RADII = 1.5  # how far from the gland's centre they reach, in its largest radius


@dataclass(frozen=True, eq=False, repr=False)
class SweepPhantom:
    """A simulated sweep, whose true gland is known. `simulate_sweep` returns it.

    Attributes
    ----------
    scan : Scan
        The calibrated 8-bit loop, with the probe's face along each frame's last row.
    degrees : tuple of float
        The angle of each frame.
    probe_radius : float
        The mm from the last row to the axis of rotation.
    """

    scan: Scan
    degrees: tuple[float, ...]
    probe_radius: float
    _study: Study = field(repr=False)

    @cached_property
    def volume_ml(self) -> float:
        """That of the whole gland, however much of it the sweep shows."""
        anatomy = self._study.anatomy
        reach = _COUNTING_RADII * anatomy.gland.radii.max()
        offsets = np.arange(-reach, reach, _COUNTING_MM)
        plane = anatomy.centre[1:] - reach + _COUNTING_MM * grid_points((len(offsets),) * 2)
        cuts = self._study.cuts(anatomy.centre[0] + offsets)
        return float(np.count_nonzero(self._study.masks(plane, cuts)) * _COUNTING_MM**3 / 1000)

    def mask_in(self, volume: Scan) -> Mask:
        """Return the true gland in a volume that was made of this sweep.

        Parameters
        ----------
        volume : Scan
            What `reconstruct` gives for the loop, its `degrees` and its `probe_radius`.

        Returns
        -------
        (slice, row, column) array of bool
        """
        affine = volume.affine
        in_slice = grid_points(volume.pixels.shape[1:]) @ affine[:2, 1:3].T + affine[:2, 3]
        x, y = np.moveaxis(in_slice, -1, 0)
        z = affine[2, 0] * np.arange(len(volume.pixels)) + affine[2, 3]
        assert self.scan.spacing
        middle = self.scan.spacing[1] * (self.scan.pixels.shape[2] - 1) / 2
        plane = np.stack([-y - self.probe_radius, x], axis=-1)
        return self._study.masks(plane, self._study.cuts(z - middle))


def simulate_sweep(
    seed: int = 0,
    shape: tuple[int, int, int] = (151, 240, 320),
    degrees: ArrayLike = (-75, 75),
    spacing: float | None = None,
    difficulty: float = CLEAR,
) -> SweepPhantom:
    """Simulate a rotational sweep whose true gland is known.

    The same arguments always give the same sweep. The base lies towards the frames' last column.

    Parameters
    ----------
    seed : int, optional
        Selects the patient and the scanner's settings. It must be 0 or more.
    shape : tuple of int, optional
        (frames, rows, columns). The rows and the columns must each number from 64 to 4096.
    degrees : (2,) or (frames,) array, optional
        The angles of the first and the last frame, or of each. The gland lies about 0.
    spacing : float, optional
        The pixel size in mm. By default the whole gland fits a frame.
    difficulty : float, optional
        From 0 to 1, as for `simulate`.

    Returns
    -------
    SweepPhantom

    Raises
    ------
    TrussegError
        If an argument is out of range.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> sweep = ts.simulate_sweep(seed=3, shape=(31, 96, 128))
    >>> volume = ts.reconstruct(sweep.scan, sweep.degrees, sweep.probe_radius)
    >>> print(sweep.scan.kind, volume.kind, sweep.mask_in(volume).shape == volume.pixels.shape)
    cine volume True
    """
    if len(shape) != 3:
        raise TrussegError("A sweep's shape is its frames, its rows and its columns.")
    check_arguments(seed, shape, None, None, difficulty)
    count, rows, columns = shape
    study = Study.draw(Sampler(np.random.default_rng(seed), difficulty), _OPENING_DEGREES)
    radius = study.fan.probe_radius
    angles = Sweep(checked_degrees(degrees), radius).angles(count)
    pixel_mm = _fitting_pixel(study, rows, columns) if spacing is None else _checked(spacing)

    # The strip is a pixel larger than the frame, so that no edge of the frame is black.
    strip = Strip.of_length(radius, rows * pixel_mm, columns * pixel_mm)
    cuts = [Cut.sagittal(0, angle, radius, way=1) for angle in angles]
    pixels, _ = replace(study, fan=strip).slices(_frame_points(rows, columns, pixel_mm), cuts)
    loop = Scan(pixels, pixel_mm, "cine", name=f"sweep{seed:04d}")
    return SweepPhantom(loop, angles, radius, study)


def _checked(spacing: float) -> float:
    pixel_mm, *others = checked_spacing(spacing)
    if others or not _FINEST_PIXEL_MM <= pixel_mm <= _COARSEST_PIXEL_MM:
        raise TrussegError(
            f"A sweep's spacing is one length, from {_FINEST_PIXEL_MM} to {_COARSEST_PIXEL_MM} mm."
        )
    return pixel_mm


def _fitting_pixel(study: Study, rows: int, columns: int) -> float:
    along_radius, depth_radius, _ = study.anatomy.gland.radii
    depth_mm = study.anatomy.centre[1] + depth_radius + _BEYOND_GLAND_MM
    length_mm = _VIEW_RADII * along_radius
    return round(float(max(depth_mm / rows, length_mm / columns)), 4)


def _frame_points(rows: int, columns: int, pixel_mm: float) -> Array:
    """Return each pixel's (depth, along) from the middle of the probe's face."""
    from_face = grid_points((rows, columns)) - [rows - 1, (columns - 1) / 2]
    return from_face * [-pixel_mm, pixel_mm]
