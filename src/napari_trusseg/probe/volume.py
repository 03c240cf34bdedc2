"""The probe frame of a volume. Points are (along, depth, lateral) in mm.

Depth and lateral are those of a frame. Along the probe, 0 is the middle of the slices that show
anything, and either way may lead to the base.
"""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy import ndimage

from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Image, Mask, MmPoints
from napari_trusseg.numerics.sampling import (
    Raster,
    grid_points,
    interpolation_matrix,
    means_of_slices,
    sample_patches,
)
from napari_trusseg.numerics.threads import equal_parts, in_parallel
from napari_trusseg.probe.frame import ProbeFrame, Workspace, make_probe_frame
from napari_trusseg.probe.stack import Stack
from napari_trusseg.probe.strokes import without_strokes

VOXEL_MM = 0.75
LEVELS = 4
"""The pyramid's voxels are 0.75, 1.5, 3 and 6 mm."""

_CORNER_MM = np.array([-15.0, -48.0])
_SLICE_SHAPE = (129, 129)  # to 81 mm ahead; one more than a power of 2, so every level is centred
_PICTURES_A_PART = 6  # with fewer, the cores wait for one another's Python
_STEPPER_MM = 5.0  # the step that a short uncalibrated stack is taken to have
_MOST_STEPS = 20  # slices in such a stack
_USUAL_LENGTH_MM = (55.0, 120.0)  # the range in which a longer one is taken to lie
_PLAUSIBLE_LENGTH_MM = (20.0, 300.0)


@dataclass(frozen=True, eq=False)
class ProbeStack(Workspace):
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

    @property
    def transverse(self) -> ProbeFrame:
        """The mean of the middle slices."""
        return self.middle

    @property
    def half_length(self) -> float:
        """How far the slices extend each way along the probe, in mm."""
        return self.reach

    def spans(self, points: MmPoints) -> Mask:
        """Tell which of `points` (..., 3) lie between the first slice and the last."""
        return np.abs(points[..., 0]) <= self.reach

    def seen(self, points: MmPoints) -> Mask:
        """Tell which of `points` (..., 3) the scan shows."""
        return self.middle.seen(points[..., 1:]) & self.spans(points)

    def pictures(self, plane: MmPoints, along: Array) -> Image:
        """Read the scan on `plane`, at even positions `along` the probe."""
        return self.resampled(along, plane, is_plain=True)

    def pictures_of(self, image: Image, plane: MmPoints, along: Array) -> Image:
        """Read an image of the scan's shape where `pictures` reads the scan."""
        return self.resampled(along, plane, image)

    def raster_of(self, pictures: Image, corner: MmPoints, step: float, along: Array) -> Raster:
        """Stack the pictures along the probe, and interpolate between them."""
        count = int(np.ceil((along[-1] - along[0]) / step - 1e-6)) + 1
        places = np.interp(along[0] + step * np.arange(count), along, np.arange(len(along)))
        weights = interpolation_matrix(places, len(along))
        return Raster(np.tensordot(weights, pictures, 1), np.array([along[0], *corner]), step)

    def clear_blank_slices(self, mask: Mask) -> None:
        """Empty a mask, in place, before the first slice that shows anything and after the last."""
        slices = np.moveaxis(mask, self.slice_axis, 0)
        slices[: self.stack.first] = False
        slices[self.stack.last + 1 :] = False

    def unswept_share(self, mask: Mask) -> float:
        """Ask the limits of the sweep, if the volume was made of one."""
        return self.stack.limits.cut_share(mask) if self.stack.limits else 0.0

    def edges(self, shape: tuple[int, ...]) -> list[tuple[int, int]]:
        """Leave out the blank slices."""
        edges = super().edges(shape)
        edges[self.slice_axis] = (self.stack.first, self.stack.last)
        return edges

    def resampled(
        self, along: Array, plane: MmPoints, image: Image | None = None, is_plain: bool = False
    ) -> Image:
        """Read the scan, or an `image` of its shape, on the grid `plane` at even places `along`.

        Black is 0. Blank slices are bridged, and the first and last ones extended. With `is_plain`,
        strokes that are drawn over the scan are rubbed out.
        """
        stack = self.stack
        slices = stack.slices if image is None else np.moveaxis(image, self.slice_axis, 0)
        black = self.middle.black if image is None else 0.0
        slices_per_mm = self.steps[0, self.slice_axis]
        width = max(np.ptp(along[:2]) * slices_per_mm, 1)
        numbers = np.arange(len(stack.lit))
        places = np.interp(self.face[self.slice_axis] + along * slices_per_mm, stack.lit, numbers)
        # These interpolate between sparse slices, and average dense ones.
        weights = np.maximum(1 - np.abs(numbers - places[:, None]) / width, 0)

        def read(part: slice) -> Image:
            means = means_of_slices(slices, stack.lit, weights[part])
            if is_plain:
                for mean in means:
                    mean[:] = without_strokes(mean)
            return self.middle.read(means, plane, black)

        return np.concatenate(in_parallel(read, equal_parts(len(along), _PICTURES_A_PART)))


@dataclass(frozen=True, eq=False)
class ProbeVolume(ProbeStack):
    """A volume on the working grid. Its `pyramid` has standardised grey values, fine to coarse."""

    pyramid: tuple[Raster, ...]

    def patches(self, level: int, points: MmPoints, offsets: Array, turned: bool = True) -> Array:
        """Read (n, m) values of a level at `offsets` (m, 3), in its voxels, from `points` (n, 3).

        A `turned` patch has its second axis along the beam, whatever the angle from the probe.
        """
        raster = self.pyramid[level]
        turns = self.beams(points) if turned else np.tile([1.0, 0.0], (len(points), 1))
        return sample_patches(raster.pixels, (points - raster.corner) / raster.step, turns, offsets)

    def mirrored(self, axis: int) -> "ProbeVolume":
        """Reverse the slices, for `axis` 0, or swap left and right, for 2."""
        pyramid = tuple(
            replace(level, pixels=np.flip(level.pixels, axis).copy()) for level in self.pyramid
        )
        steps = self.steps * np.where(np.arange(3) == axis, -1, 1)[:, None]
        middle = self.middle.mirrored() if axis else self.middle
        return replace(self, steps=steps, middle=middle, pyramid=pyramid)


def make_probe_stack(stack: Stack, mm_per_row: float) -> ProbeStack:
    """Place a stack whose rows are, or are taken to be, `mm_per_row` apart in the probe frame."""
    axis = stack.view.probe.slice_axis
    middle = make_probe_frame(stack.mean, stack.view, mm_per_row)
    step = _step(stack, mm_per_row)
    return ProbeStack(
        face=np.insert(middle.face, axis, (stack.first + stack.last) / 2),
        steps=np.vstack([np.eye(3)[axis] / step, np.insert(middle.steps, axis, 0, axis=1)]),
        probe_radius=middle.probe_radius,
        stack=stack,
        middle=middle,
        reach=(stack.last - stack.first + 1) * step / 2,
    )


def make_probe_volume(frame: ProbeStack) -> ProbeVolume:
    """Resample a stack to the working grid, and halve that to each coarser level."""
    plane = _CORNER_MM + VOXEL_MM * grid_points(_SLICE_SHAPE)
    coarsest = 2 ** (LEVELS - 1)
    half = coarsest * int(np.ceil(frame.reach / VOXEL_MM / coarsest))
    voxels = frame.resampled(np.arange(-half, half + 1) * VOXEL_MM, plane)

    in_view = frame.middle.seen(plane)
    seen = voxels[:, in_view]
    black = np.percentile(seen[::4], 1)
    voxels = (np.where(in_view, voxels, black) - seen.mean()) / (seen.std() or 1)

    pyramid = []
    corner = np.array([-half * VOXEL_MM, *_CORNER_MM])
    for level in range(LEVELS):
        pyramid.append(Raster(voxels.astype(np.float32), corner, VOXEL_MM * 2**level))
        for axis in range(3):
            voxels = ndimage.gaussian_filter1d(voxels, 1, axis, mode="nearest", radius=2)
            voxels = voxels.take(np.arange(0, voxels.shape[axis], 2), axis)
    placing = {field.name: getattr(frame, field.name) for field in fields(frame)}
    return ProbeVolume(**placing, pyramid=tuple(pyramid))


def _step(stack: Stack, mm_per_row: float) -> float:
    """Return the distance between slices in the probe frame's mm."""
    count = stack.last - stack.first + 1
    if stack.step is None or stack.mean.spacing is None:
        if count <= _MOST_STEPS:
            return _STEPPER_MM
        return float(np.clip(count * mm_per_row, *_USUAL_LENGTH_MM)) / count

    shortest, longest = _PLAUSIBLE_LENGTH_MM
    if not shortest <= count * stack.step <= longest:
        raise TrussegError(
            f"At {stack.step:g} mm a slice the scan would be {count * stack.step:.0f} mm long, "
            "which fits no prostate. Check the spacing between slices."
        )
    return stack.step * mm_per_row / stack.mean.spacing[0]
