"""What a segmentation returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from numpy.typing import ArrayLike

from napari_trusseg.arrays import Array, Mask
from napari_trusseg.measure.size import Measures, measure
from napari_trusseg.probe.view import View
from napari_trusseg.scan import Scan
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.verdict import Verdict


@dataclass(frozen=True, eq=False)
class Result:
    """An outline of the prostate, on the grid of its scan.

    Attributes
    ----------
    mask : bool array
        Has the shape of ``scan.pixels``. It is empty if the image showed nothing.
    outline : Contour
        Its `vertices` are array index coordinates.
    history : tuple of (n, 2) arrays
        The initial contour, then the contour after each iteration, in the same coordinates.
    view : View or None
        The probe and the field of view, if they were found.
    """

    scan: Scan
    mask: Mask
    outline: Contour
    history: tuple[Array, ...]
    view: View | None
    verdict: Verdict
    _refit: Callable[[ArrayLike], "Result"] = field(repr=False)

    @property
    def confidence(self) -> float:
        """From 0 to 1."""
        return self.verdict.confidence

    @property
    def status(self) -> Literal["ok", "review"]:
        """Whether the outline needs a look before it is used."""
        return "review" if self.verdict.doubts else "ok"

    @property
    def message(self) -> str:
        """The reasons for a review, and anything else to know."""
        return " ".join([*self.verdict.doubts, *self.verdict.notes])

    @property
    def measures(self) -> Measures:
        """The size of the mask."""
        return measure(self.mask, self.scan)

    def __str__(self) -> str:
        sizes = self.measures
        area = f"{sizes.area_mm2:.0f} mm²" if sizes.area_mm2 else f"{sizes.area_px or 0} pixels"
        return (
            f"{self.status}, confidence {self.confidence:.2f}, area {area}. {self.message}".strip()
        )

    def refit(self, pins: ArrayLike) -> "Result":
        """Deform again, through all `pins` (n, 2): boundary points in array index coordinates."""
        return self._refit(pins)
