"""The probe frame of a volume. Points are (along, depth, lateral) in mm.

Depth and lateral are those of a frame. Along the probe, 0 is the middle of the slices that show
anything, and either way may lead to the base.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.numerics.sampling import Raster, grid_points, resample, sample_patches
from napari_trusseg.numerics.threads import in_parallel
from napari_trusseg.probe.frame import ProbeAxes, ProbeFrame, make_probe_frame
from napari_trusseg.probe.stack import Stack
from napari_trusseg.probe.view import Scale

VOXEL_MM = 0.75
LEVELS = 4
"""The pyramid's voxels are 0.75, 1.5, 3 and 6 mm."""

_CORNER_MM = np.array([-15.0, -48.0])
_SLICE_SHAPE = (129, 129)  # to 81 mm ahead; one more than a power of 2, so every level is centred
_STEPPER_MM, _MOST_STEPS = 5.0, 20  # a short uncalibrated stack is taken for a stepper's
_PLAUSIBLE_LENGTH_MM = (20.0, 300.0)
_USUAL_LENGTH_MM = (55.0, 120.0)


@dataclass(frozen=True, eq=False)
class ProbeStack(ProbeAxes):
    """A volume's slices, and where they lie in the probe frame.

    Attributes
    ----------
    stack : Stack
    middle : ProbeFrame
        The mean of the middle slices, whose field of view is that of all.
    reach : float
        How far the slices extend each way along the probe.
    """

    stack: Stack
    middle: ProbeFrame
    reach: float

    @property
    def slice_axis(self) -> int:
        """The scan's array axis along which the probe lies."""
        return self.stack.view.probe.slice_axis

    def spans(self, points: Array) -> Mask:
        """Tell which of `points` (..., 3) lie between the first slice and the last."""
        return np.abs(points[..., 0]) <= self.reach

    def seen(self, points: Array) -> Mask:
        """Tell which of `points` (..., 3) the scan shows."""
        return self.middle.seen(points[..., 1:]) & self.spans(points)

    def resampled(self, along: Array, plane: Array, mask: Mask | None = None) -> Array:
        """Read the scan, or a `mask` of it, on the grid `plane` at evenly spaced places `along`.

        Black is 0. Blank slices are bridged, and the first and last ones extended.
        """
        stack, per_mm = self.stack, self.steps[0, self.slice_axis]
        slices, black = stack.slices, float(stack.mean.pixels.min())
        if mask is not None:
            slices, black = np.moveaxis(mask, self.slice_axis, 0), 0.0
        origin, steps = (
            self.middle.to_scan(plane[0, 0]),
            (plane[1, 0, 0] - plane[0, 0, 0]) * self.middle.steps,
        )
        width = max((along[1] - along[0]) * per_mm, 1)
        numbers = np.arange(len(stack.lit))

        def read(position: float) -> Array:
            """Interpolate between sparse slices, and average dense ones."""
            weights = (1 - np.abs(numbers - position) / width).astype(np.float32)
            near = weights > 0
            shares = weights[near] / weights[near].sum()
            mean = np.einsum("n,nij->ij", shares, slices[stack.lit[near]].astype(np.float32))
            return resample(mean, origin, steps, plane.shape, black)

        positions = np.interp(self.face[self.slice_axis] + along * per_mm, stack.lit, numbers)
        return np.stack(in_parallel(read, positions))


@dataclass(frozen=True, eq=False)
class ProbeVolume(ProbeStack):
    """A volume on the working grid. Its `pyramid` has standardised grey values, fine to coarse."""

    pyramid: tuple[Raster, ...]

    def patches(self, level: int, points: Array, offsets: Array, turned: bool = True) -> Array:
        """Read (n, m) values of a level at `offsets` (m, 3), in its voxels, from `points` (n, 3).

        A `turned` patch has its second axis along the beam, whatever the angle from the probe.
        """
        raster = self.pyramid[level]
        turns = self.beams(points) if turned else np.tile([1.0, 0.0], (len(points), 1))
        return sample_patches(raster.pixels, (points - raster.corner) / raster.step, turns, offsets)

    def mirrored(self, axis: int) -> "ProbeVolume":
        """Reverse the slices, for `axis` 0, or swap left and right, for 2."""
        pyramid = tuple(
            Raster(np.flip(r.pixels, axis).copy(), r.corner, r.step) for r in self.pyramid
        )
        steps = self.steps * np.where(np.arange(3) == axis, -1, 1)[:, None]
        middle = self.middle.mirrored() if axis else self.middle
        return replace(self, steps=steps, middle=middle, pyramid=pyramid)


def make_probe_stack(stack: Stack, scale: Scale) -> ProbeStack:
    """Place a stack in the probe frame."""
    mm_per_row, axis = scale.mm_per_row(stack.mean, stack.view), stack.view.probe.slice_axis
    middle, step = make_probe_frame(stack.mean, stack.view, mm_per_row), _step(stack, mm_per_row)
    face = np.insert(middle.face, axis, (stack.first + stack.last) / 2)
    steps = np.vstack([np.eye(3)[axis] / step, np.insert(middle.steps, axis, 0, axis=1)])
    reach = (stack.last - stack.first + 1) * step / 2
    return ProbeStack(face, steps, middle.probe_radius, stack, middle, reach)


def make_probe_volume(frame: ProbeStack) -> ProbeVolume:
    """Resample a stack to the working grid."""
    plane = _CORNER_MM + VOXEL_MM * grid_points(_SLICE_SHAPE)
    half = 2 ** (LEVELS - 1) * int(np.ceil(frame.reach / VOXEL_MM / 2 ** (LEVELS - 1)))
    voxels = frame.resampled(np.arange(-half, half + 1) * VOXEL_MM, plane)

    in_view = frame.middle.seen(plane)
    seen = voxels[:, in_view]
    voxels = (np.where(in_view, voxels, np.percentile(seen[::4], 1)) - seen.mean()) / (
        seen.std() or 1
    )
    pyramid, corner = [], np.array([-half * VOXEL_MM, *_CORNER_MM])
    for level in range(LEVELS):
        pyramid.append(Raster(voxels.astype(np.float32), corner, VOXEL_MM * 2**level))
        for axis in range(3):
            voxels = ndimage.gaussian_filter1d(voxels, 1, axis, mode="nearest", radius=2)
            voxels = voxels.take(np.arange(0, voxels.shape[axis], 2), axis)
    return ProbeVolume(**vars(frame), pyramid=tuple(pyramid))


def _step(stack: Stack, mm_per_row: float) -> float:
    """Return the distance between slices in the probe frame's mm."""
    count = stack.last - stack.first + 1
    if stack.step is None or stack.mean.spacing is None:
        return (
            _STEPPER_MM
            if count <= _MOST_STEPS
            else float(np.clip(count * mm_per_row, *_USUAL_LENGTH_MM)) / count
        )
    if not _PLAUSIBLE_LENGTH_MM[0] <= count * stack.step <= _PLAUSIBLE_LENGTH_MM[1]:
        raise TrussegError(
            f"At {stack.step:g} mm a slice the scan would be {count * stack.step:.0f} mm long, "
            "which fits no prostate. Check the spacing between slices."
        )
    return stack.step * mm_per_row / stack.mean.spacing[0]
