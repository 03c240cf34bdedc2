"""The probe frame: one working grid, with the probe on top, in which everything is learned.

Points in it are (depth, lateral) in mm from the probe's face. Depth grows towards anterior.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from napari_trusseg.data.scan import Scan
from napari_trusseg.numerics.arrays import Array, Image, IndexPoints, Mask, MmPoints
from napari_trusseg.numerics.sampling import Raster, grid_points, resample, sample_lines
from napari_trusseg.probe.geometry import basis_of
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.probe.view import View
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.regions import box_of

PIXEL_MM = 0.5
"""Finer than any boundary that ultrasound shows, and coarse enough to average speckle."""

SHAPE = (211, 241)
CORNER_MM = np.array([-20.0, -60.0])
"""The grid reaches from 20 mm behind the probe's face to 85 mm ahead, and 60 mm to each side."""

GRID_MM = CORNER_MM + PIXEL_MM * grid_points(SHAPE)

_PIXEL_CORNERS_MM = PIXEL_MM * (grid_points((2, 2)).reshape(4, 2) - 0.5)
_SMALLEST_VIEW_MM2 = 100.0
_LINEAR_RADIUS_MM = 1000.0  # so great that the beams are parallel


@dataclass(frozen=True, eq=False)
class Ball:
    """A gland's `centre` (ndim,), and the `radius` of a disc as large as its widest section."""

    centre: MmPoints
    radius: float


@dataclass(frozen=True, eq=False)
class ProbeAxes:
    """Millimetres from the probe's face, and how they map to a scan.

    Attributes
    ----------
    face, steps : (ndim,) and (ndim, ndim) arrays
        ``face + mm @ steps`` is the index in the scan of the point `mm`.
    probe_radius : float
        In mm. The probe's centre lies that far behind its face.
    """

    face: Array
    steps: Array
    probe_radius: float

    def to_scan(self, points: MmPoints) -> IndexPoints:
        """Convert points (..., ndim) in mm to the scan's index coordinates."""
        return self.face + points @ self.steps

    def from_scan(self, points: IndexPoints) -> MmPoints:
        """Convert the scan's index coordinates (..., ndim) to mm."""
        return (points - self.face) @ self._steps_back

    @cached_property
    def _steps_back(self) -> Array:
        return np.linalg.inv(self.steps)

    def spans(self, points: MmPoints) -> Mask:
        """Tell which of `points` (..., ndim) lie between the first slice and the last."""
        return np.ones(points.shape[:-1], bool)

    def beams(self, points: MmPoints) -> Array:
        """Return the direction (n, 2), as (depth, lateral), from the probe to each of `points`."""
        outward = points[:, -2:] + [self.probe_radius, 0]
        lengths = np.hypot(*outward.T)
        return outward / np.maximum(lengths, 1e-9)[:, None]


@dataclass(frozen=True, eq=False)
class Workspace(ProbeAxes, ABC):
    """A frame or a volume in the probe frame. Code that serves both asks only this of either.

    A frame counts as a volume of one slice, which has no extent along the probe.
    """

    @property
    @abstractmethod
    def transverse(self) -> "ProbeFrame":
        """The frame itself, or the mean of a volume's middle slices."""

    @property
    @abstractmethod
    def half_length(self) -> float:
        """How far the slices extend each way along the probe, in mm."""

    @abstractmethod
    def seen(self, points: MmPoints) -> Mask:
        """Tell which of `points` (..., ndim) the scan shows."""

    @abstractmethod
    def pictures(self, plane: MmPoints, along: Array) -> Image:
        """Read the scan on a square grid `plane`, at even positions `along` the probe.

        The result is (slice, row, column). Black is 0.
        """

    @abstractmethod
    def pictures_of(self, image: Image, plane: MmPoints, along: Array) -> Image:
        """Read any `image` that has the scan's shape, such as a mask, where `pictures` reads."""

    @abstractmethod
    def raster_of(self, pictures: Image, corner: MmPoints, step: float, along: Array) -> Raster:
        """Place `pictures` whose first pixel is at `corner` (2,), and make their voxels cubes."""

    @abstractmethod
    def clear_blank_slices(self, mask: Mask) -> None:
        """Empty a mask of the scan's shape, in place, beyond the slices that show anything."""

    def cut_share(self, mask: Mask) -> float:
        """Return the largest section of a mask at an edge of the scan, over its widest that way.

        A frame's sections are chords. Their share is squared, to compare with that of areas.
        """
        shares = [0.0]
        for axis, ends in enumerate(self.edges(mask.shape)):
            sections = np.moveaxis(mask, axis, 0)
            cut = max(np.count_nonzero(sections[end]) for end in ends)
            if cut:
                in_box = np.moveaxis(mask[box_of(mask)], axis, 0)
                shares.append(cut / max(map(np.count_nonzero, in_box)))
        return max(float(max(shares)) ** (2 / (mask.ndim - 1)), self.unswept_share(mask))

    def unswept_share(self, mask: Mask) -> float:
        """Return the same share for where a sweep ends, which lies inside its volume's edges."""
        return 0.0

    def edges(self, shape: tuple[int, ...]) -> list[tuple[int, int]]:
        """Return the first and the last index that show anything, along each axis of the scan."""
        return [(0, size - 1) for size in shape]

    def positions(self, step: float) -> Array:
        """Return positions `step` mm apart along the probe, from end to end of the scan."""
        half = round(self.half_length / step)
        return step * np.arange(-half, half + 1)


@dataclass(frozen=True, eq=False)
class ProbeFrame(Workspace):
    """A frame on the working grid.

    Attributes
    ----------
    in_view : SHAPE mask
        The field of view.
    original : array
        The scan's pixels.
    source : array
        The same for the networks, perhaps without the strokes that are drawn over them.
    black : float
        The least of those.
    array_ends : (float, float) or None
        The lateral mm between which a linear array shows anything.
    """

    in_view: Mask
    original: Image
    source: Image
    black: float
    array_ends: tuple[float, float] | None = None

    @cached_property
    def pixels(self) -> Image:
        """Grey values on the grid, with mean 0 and deviation 1 in view, and black outside it."""
        pixels = self.read(self.original, GRID_MM, self.black)
        seen = pixels[self.in_view]
        return (np.where(self.in_view, pixels, seen.min()) - seen.mean()) / (seen.std() or 1)

    def darkest_at(self, points: MmPoints) -> Array:
        """Return the `source`'s darkest value just round each of `points` (n, 2). Black is 0."""
        corners = self.to_scan(points).T[:, None] + (_PIXEL_CORNERS_MM @ self.steps).T[..., None]
        rows, columns = np.rint(corners).astype(int)
        nearest = np.ravel_multi_index((rows, columns), self.source.shape, mode="clip")
        return self.source.flat[nearest].min(axis=0) - self.black

    @property
    def transverse(self) -> "ProbeFrame":
        """The frame itself."""
        return self

    @property
    def half_length(self) -> float:
        """A frame has no extent along the probe."""
        return 0.0

    def seen(self, points: MmPoints) -> Mask:
        """Tell which of `points` (..., 2) the scan shows."""
        return sample_mm(self._in_view_image, points) > 0.5

    @cached_property
    def _in_view_image(self) -> Image:
        return self.in_view.astype(np.float32)

    def pictures(self, plane: MmPoints, along: Array) -> Image:
        """Read the scan on `plane`."""
        return self.read(self.source, plane, self.black)[None]

    def pictures_of(self, image: Image, plane: MmPoints, along: Array) -> Image:
        """Read an image of the scan's shape on `plane`."""
        return self.read(image, plane)[None]

    def read(self, image: Image, plane: MmPoints, black: float = 0) -> Image:
        """Read ``image - black`` on a square grid. It has the scan's shape, or is a stack."""
        steps = (plane[1, 0, 0] - plane[0, 0, 0]) * self.steps
        return resample(image, self.to_scan(plane[0, 0]), steps, plane.shape[:2], black)

    def raster_of(self, pictures: Image, corner: MmPoints, step: float, along: Array) -> Raster:
        """Place the one picture."""
        return Raster(pictures[0], corner, step)

    def clear_blank_slices(self, mask: Mask) -> None:
        """Empty a mask, in place, beyond the ends of a linear array, as if cropped there."""
        if self.array_ends and mask.any():
            box = box_of(mask)
            rows, columns = np.ogrid[box]
            by_row, by_column = self._steps_back[:, 1]
            lateral = (rows - self.face[0]) * by_row + (columns - self.face[1]) * by_column
            first, last = self.array_ends
            mask[box] &= (first <= lateral) & (lateral <= last)

    def mirrored(self) -> "ProbeFrame":
        """Swap left and right."""
        return replace(
            self,
            steps=self.steps * [[1], [-1]],
            in_view=self.in_view[:, ::-1].copy(),
            array_ends=self.array_ends and (-self.array_ends[1], -self.array_ends[0]),
        )


def sample_mm(image: Image, points: MmPoints) -> Array:
    """Interpolate an image on the working grid at `points` (..., 2)."""
    return Raster(image, CORNER_MM, PIXEL_MM).at(points)


def lines_mm(image: Image, starts: MmPoints, directions: Array, distances: Array) -> Array:
    """Do `sample_lines` on the working grid, in mm."""
    return sample_lines(image, (starts - CORNER_MM) / PIXEL_MM, directions, distances / PIXEL_MM)


def mask_of(vertices: MmPoints) -> Mask:
    """Fill a polygon (n, 2) on the working grid."""
    return Contour((vertices - CORNER_MM) / PIXEL_MM).to_mask(SHAPE)


def make_probe_frame(
    scan: Scan, view: View, mm_per_row: float, source: Image | None = None
) -> ProbeFrame:
    """Resample a frame whose rows are, or are taken to be, `mm_per_row` apart.

    The networks read `source`, which by default is the scan's own pixels.
    """
    probe = view.probe
    face = probe.face(scan.aspect)
    pixels_per_mm = 1 / (mm_per_row * scan.aspect)
    steps = basis_of(probe.axis) * pixels_per_mm

    fan = (view.fan - face) @ np.linalg.inv(steps)
    in_view = mask_of(fan)
    if np.count_nonzero(in_view) * PIXEL_MM**2 < _SMALLEST_VIEW_MM2:
        raise BlankImageError("The view ahead of the probe is too small to hold one.")
    black = float(scan.pixels.min())
    radius = _LINEAR_RADIUS_MM if probe.is_linear else probe.radius * mm_per_row
    source = scan.pixels if source is None else source
    ends = (fan[:, 1].min() - PIXEL_MM / 2, fan[:, 1].max() + PIXEL_MM / 2)
    array_ends = ends if probe.is_linear else None
    return ProbeFrame(face, steps, radius, in_view, scan.pixels, source, black, array_ends)
