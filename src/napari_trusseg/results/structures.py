"""The structures beside the gland. Each is kept as the user made it, so that it stays editable."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from PIL import ImageColor

from napari_trusseg.data.edits import Edits, FixedSlice, as_points
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask
from napari_trusseg.results.rectum import anterior_wall
from napari_trusseg.results.result import Result
from napari_trusseg.shapes.tubes import fill_tube

URETHRA_MM = 6.0
"""The diameter of a tube by default, which is about that of an 18 French catheter."""

WALL_MM = 4.0
"""The thickness of a rectal wall by default."""

SIZES_MM = (0.5, 40.0)
"""The range of those two."""

_MOST_TUBE_POINTS = 256
_OWN_SLICE = 0.5  # a point of a tube replaces one that is nearer than this, in slices


@dataclass(frozen=True, eq=False, kw_only=True)
class Structure:
    """An organ or a region other than the gland, for `Findings`.

    Parameters
    ----------
    slices : tuple of FixedSlice, optional
        Slices of a volume that were drawn. If there is no `mask`, those between are interpolated.
    mask : array of bool, optional
        The whole structure, on the scan's grid. A drawn slice replaces its own slice of it.
    colour : str, optional
        Such as ``"#009e73"``. By default it is the next of a palette.

    See Also
    --------
    Tube, RectalWall : Structures that follow from a few numbers.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> import numpy as np
    >>> result = ts.segment(ts.simulate(0, (24, 96, 96)).scan)
    >>> square = np.pad(np.ones((6, 6), bool), 45)
    >>> drawn = ts.Structure(slices=(ts.FixedSlice(0, 3, square), ts.FixedSlice(0, 7, square)))
    >>> int(drawn.mask_on(result).sum())
    180
    """

    slices: tuple[FixedSlice, ...] = ()
    mask: Mask | None = None
    colour: str = ""

    def __post_init__(self) -> None:
        if not self.colour:
            return
        try:
            red, green, blue = ImageColor.getrgb(self.colour)[:3]
        except ValueError:
            raise TrussegError(f"A colour is such as #009e73, and not {self.colour}.") from None
        vars(self).update(colour=f"#{red:02x}{green:02x}{blue:02x}")

    @property
    def is_proposed(self) -> bool:
        """Whether the product, and not the user, said where it lies."""
        return False

    def mask_on(self, result: Result) -> Mask:
        """Fill the structure on the grid of a result's scan.

        Parameters
        ----------
        result : Result

        Returns
        -------
        array of bool

        Raises
        ------
        TrussegError
            If it does not fit the scan, or needs lengths that the scan lacks.
        """
        scan = result.scan
        drawn = Edits(slices=self.slices).checked(scan)
        mask = self._body(result)
        if mask is None:
            mask = drawn.between_slices(scan.pixels.shape)
        drawn.fix_slices(mask)
        return mask

    def _body(self, result: Result) -> Mask | None:
        """Return a new mask of all but the drawn slices, or None if there are only those."""
        if self.mask is None:
            return None
        if np.shape(self.mask) != result.mask.shape:
            raise TrussegError("The mask does not have the scan's shape.")
        return np.asarray(self.mask) != 0


@dataclass(frozen=True, eq=False)
class Tube(Structure):
    """A tube of even width along a smooth course, such as the urethra round a catheter.

    In a volume it ends on the transverse slices of its first and its last point.

    Parameters
    ----------
    points : (n, ndim) array
        Places on its centre line, as array indices, in any order.
    diameter_mm : float, optional
    slices, colour : optional
        As for `Structure`.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> result = ts.segment(ts.simulate(0, (24, 96, 96)).scan)
    >>> urethra = ts.Tube([(4, 40, 48), (12, 46, 48), (20, 42, 48)])
    >>> list(ts.Findings(result, others={"Urethra": urethra}).structures)
    ['Prostate', 'Urethra']
    """

    points: IndexPoints
    diameter_mm: float = URETHRA_MM

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_size(self.diameter_mm, "diameter")

    def through(self, point: IndexPoints, result: Result) -> Self:
        """Return a copy with one more point, in place of any other on its transverse slice.

        Parameters
        ----------
        point : (ndim,) array
        result : Result
            Says which way the probe lies.

        Returns
        -------
        Tube
        """
        points = np.reshape(self.points, (-1, len(point)))
        if len(point) == 3:
            axis = result.slice_axis
            points = points[np.abs(points[:, axis] - point[axis]) >= _OWN_SLICE]
        return replace(self, points=np.vstack([points, point]))

    def _body(self, result: Result) -> Mask:
        shape = result.mask.shape
        points = as_points(self.points, "tube's course", len(shape), 0, _MOST_TUBE_POINTS)
        if ((points < -1) | (points > shape)).any():
            raise TrussegError("A point of the tube lies outside the scan. Give array indices.")
        mask = np.zeros(shape, bool)
        radii = self.diameter_mm / 2 / _spacing_of(result.scan)
        if len(points):
            along = result.slice_axis if len(shape) == 3 else int(np.ptp(points, axis=0).argmax())
            fill_tube(mask, points, radii, along)
        return mask


@dataclass(frozen=True, eq=False)
class RectalWall(Structure):
    """The anterior wall of the rectum, proposed as an arc between the probe and the gland.

    It follows every correction of the gland.

    Parameters
    ----------
    thickness_mm : float, optional
        It is thinner where there is less room.
    slices, colour : optional
        As for `Structure`.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> result = ts.segment(ts.simulate(0, (192, 256)).scan)
    >>> wall = ts.RectalWall().mask_on(result)
    >>> bool(wall.any()), bool((wall & result.mask).any())
    (True, False)
    """

    thickness_mm: float = WALL_MM

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_size(self.thickness_mm, "thickness")

    @property
    def is_proposed(self) -> bool:
        """It always is."""
        return True

    def _body(self, result: Result) -> Mask:
        return anterior_wall(result, _spacing_of(result.scan), self.thickness_mm)


def _spacing_of(scan: Scan) -> Array:
    if scan.kind is Kind.CINE:
        raise TrussegError("A cine loop has no structures in mm. Take a frame out of it.")
    if scan.spacing is None:
        raise TrussegError("A structure in mm needs the spacing, and a stack's step.")
    return np.array(scan.spacing)


def _check_size(mm: float, what: str) -> None:
    least, most = SIZES_MM
    if not least <= mm <= most:
        raise TrussegError(f"The {what} lies from {least:g} to {most:g} mm.")
