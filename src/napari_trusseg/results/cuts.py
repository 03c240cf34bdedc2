"""The planes in which a scan is shown, each the right way up and in true proportions.

A volume is shown as radiologists expect: the probe below, the patient's left on the right, and the
base on the left or on top. A frame or a loop stays as its scanner showed it.
"""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.numerics.arrays import Array, IndexPoints
from napari_trusseg.results.sides import Anatomy

_NAMES = {"left": ("L", "R"), "base": ("Base", "Apex")}  # of a direction and its opposite
_SCALE_BARS_MM = (1, 2, 5, 10, 20, 50, 100)
_LONGEST_BAR = 0.3  # share of the picture's width
_GUESSED_LENGTH = 0.8  # of a stack whose step is unknown, as a share of its slices' height


@dataclass(frozen=True, eq=False)
class Cut:
    """One way to slice a scan of this `shape`, and to lay each slice out as a picture.

    Attributes
    ----------
    name : str
    shape : tuple of int
    steps : (2, ndim) array
        The steps in the scan's array of one down the picture, and of one to its right.
    pixel : (2,) array
        The height and the width of the picture's pixels.
    is_in_mm : bool
        Whether those are true lengths.
    labels : tuple of str
        What lies at the picture's top, bottom, left and right. A guess ends in a question mark.
    """

    name: str
    shape: tuple[int, ...]
    steps: Array
    pixel: Array
    is_in_mm: bool
    labels: tuple[str, ...]

    @property
    def axes(self) -> Array:
        """The array axes (2,) that run down the picture and across it."""
        return np.abs(self.steps).argmax(axis=1)

    @property
    def axis(self) -> int | None:
        """The array axis that is cut across. A frame has none."""
        return next((axis for axis in range(len(self.shape)) if axis not in self.axes), None)

    @property
    def count(self) -> int:
        """The number of slices."""
        return 1 if self.axis is None else self.shape[self.axis]

    @property
    def picture_shape(self) -> tuple[int, int]:
        """The picture's rows and columns."""
        down, across = self.axes
        return self.shape[down], self.shape[across]

    def index_of(self, point: IndexPoints) -> int:
        """Return the slice that holds a point."""
        return 0 if self.axis is None else int(np.clip(round(point[self.axis]), 0, self.count - 1))

    def picture(self, array: Array, index: int) -> Array:
        """View one slice of an array that has the scan's shape."""
        return self.upright(slice_of(array, self.axis, index))

    def upright(self, section: Array) -> Array:
        """Turn a slice from the array's order of axes to the picture's."""
        down, across = self.axes
        down_sign, across_sign = self.steps.sum(axis=1).astype(int)
        return (section if down < across else section.T)[::down_sign, ::across_sign]

    def to_picture(self, points: IndexPoints) -> IndexPoints:
        """Convert the scan's indices (..., ndim) to the picture's (..., 2)."""
        return (points - self._origin) @ self.steps.T

    def to_scan(self, points: IndexPoints, index: int) -> IndexPoints:
        """Convert the indices (..., 2) in the picture of one slice to the scan's (..., ndim)."""
        in_scan = self._origin + points @ self.steps
        if self.axis is not None:
            in_scan[..., self.axis] = index
        return in_scan

    @property
    def _origin(self) -> IndexPoints:
        return np.where(self.steps.sum(axis=0) < 0, np.subtract(self.shape, 1.0), 0)


def cuts_of(scan: Scan, anatomy: Anatomy | None) -> list[Cut]:
    """Return a volume's transverse, sagittal and coronal cut, or the one of a frame or a loop."""
    shape = scan.pixels.shape
    unit = np.eye(len(shape))
    if scan.kind is not Kind.VOLUME:
        ways = {"": (unit[-2], unit[-1])}
    else:
        if anatomy:
            posterior = anatomy.posterior
            left, base = anatomy.directions["left"], anatomy.directions["base"]
        else:
            posterior, left = np.delete(unit, scan.geometry.step_axis, axis=0)
            base = unit[scan.geometry.step_axis]
        ways = {
            "Transverse": (posterior, left),
            "Sagittal": (posterior, -base),
            "Coronal": (-base, left),
        }

    lengths, is_known = _lengths_of(scan)
    cuts = []
    for name, (down, across) in ways.items():
        steps = np.array([down, across])
        axes = np.abs(steps).argmax(axis=1)
        labels = tuple(_label(way, anatomy) for way in (-down, down, -across, across))
        cuts.append(Cut(name, shape, steps, lengths[axes], bool(is_known[axes].all()), labels))
    return cuts


def slice_of(array: Array, axis: int | None, index: int) -> Array:
    """View one slice across `axis`, or with None the whole of a frame."""
    return array if axis is None else np.moveaxis(array, axis, 0)[index]


def scale_bar_mm(width_mm: float) -> int:
    """Choose the length of the scale bar for a picture of this width."""
    return max((mm for mm in _SCALE_BARS_MM if mm <= _LONGEST_BAR * width_mm), default=1)


def _lengths_of(scan: Scan) -> tuple[Array, Array]:
    """Return a length for each array axis, and which of them are true mm."""
    geometry = scan.geometry
    pixel = np.array(geometry.pixel_size or (1, geometry.aspect))
    is_known = np.full(2, geometry.pixel_size is not None)
    if scan.kind is Kind.FRAME:
        return pixel, is_known
    if scan.is_metric:
        return np.array(scan.spacing), np.full(3, True)
    axis = geometry.step_axis if scan.kind is Kind.VOLUME else 0
    shape = scan.pixels.shape
    step = max(_GUESSED_LENGTH * np.delete(shape, axis)[0] / shape[axis], 1) * pixel[0]
    return np.insert(pixel.astype(float), axis, step), np.insert(is_known, axis, False)


def _label(way: Array, anatomy: Anatomy | None) -> str:
    if anatomy is None:
        return ""
    if cosine := way @ anatomy.posterior:
        return "P" if cosine > 0 else "A"
    for name, direction in anatomy.directions.items():
        if cosine := way @ direction:
            towards, away = _NAMES[name]
            label = towards if cosine > 0 else away
            return label if name in anatomy.sources else f"{label}?"
    return ""
