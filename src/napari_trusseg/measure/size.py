"""The size of a gland, and the density of prostate-specific antigen (PSA) that follows from it."""

import re
import unicodedata
from dataclasses import asdict, dataclass, replace

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import IndexPoints, Mask

MOST_PSA = 100_000.0
"""The highest PSA that is accepted, in ng/mL."""

_MM3_PER_ML = 1000
# Each formula gives the volume as pi times the product of the three diameters, over its divisor.
_ELLIPSOID_DIVISOR = 6
_BULLET_DIVISOR = 4.8

_PSA_UNIT = re.compile(r"\s*(ng/ml|[uµμ]g/l)$", re.IGNORECASE)  # the two units are equal
_THOUSANDS_COMMA = re.compile(r"[1-9]\d{0,2},\d{3}")  # such as 1,250, which may mean 1.25 or 1250


@dataclass(frozen=True)
class Measures:
    """The size of a gland.

    A measure is None if it does not apply, such as the volume of a single frame, or if it needs a
    calibration that the scan lacks.

    Attributes
    ----------
    area_px : int or None
        The number of pixels in a frame's mask.
    area_mm2 : float or None
        The area of a frame's mask.
    volume_voxels : int or None
        The number of voxels in a volume's mask.
    volume_ml : float or None
        The planimetric volume: the sum of the slices' areas, times the distance between slices.
    width_mm : float or None
        The longest chord from side to side.
    height_mm : float or None
        The longest chord from front to back.
    length_mm : float or None
        The longest chord along the probe.
    ellipsoid_ml : float or None
        The volume by the ellipsoid formula: width times height times length, times pi / 6.
    bullet_ml : float or None
        The volume by the bullet formula: the same product, times pi / 4.8.
    psa_density : float or None
        The PSA in ng/mL over the volume in mL. `with_psa` sets it.
    volume_low_ml, volume_high_ml : float or None
        A 90% interval for the volume that a careful reader would outline.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> measures = ts.Measures.of_diameters(width=50, height=30, length=40)
    >>> round(measures.ellipsoid_ml, 1)
    31.4
    >>> round(measures.with_psa(6.3).psa_density, 2)
    0.2
    """

    area_px: int | None = None
    area_mm2: float | None = None
    volume_voxels: int | None = None
    volume_ml: float | None = None
    width_mm: float | None = None
    height_mm: float | None = None
    length_mm: float | None = None
    ellipsoid_ml: float | None = None
    bullet_ml: float | None = None
    psa_density: float | None = None
    volume_low_ml: float | None = None
    volume_high_ml: float | None = None

    @classmethod
    def of_diameters(
        cls, width: float | None = None, height: float | None = None, length: float | None = None
    ) -> "Measures":
        """Estimate the volume from three diameters, by the ellipsoid and the bullet formula.

        Parameters
        ----------
        width, height, length : float, optional
            The diameters in mm: from side to side, from front to back, and along the probe.

        Returns
        -------
        Measures
            The diameters, and the two volumes if all three diameters are given.
        """
        measures = cls(width_mm=width, height_mm=height, length_mm=length)
        if not (width and height and length):
            return measures
        product_ml = np.pi * width * height * length / _MM3_PER_ML
        return replace(
            measures,
            ellipsoid_ml=product_ml / _ELLIPSOID_DIVISOR,
            bullet_ml=product_ml / _BULLET_DIVISOR,
        )

    def with_psa(self, psa: float | None) -> "Measures":
        """Return a copy that has the PSA density.

        The density uses the planimetric volume if there is one, and otherwise the ellipsoid volume.

        Parameters
        ----------
        psa : float or None
            The patient's PSA in ng/mL.

        Returns
        -------
        Measures
            Its `psa_density` is None if there is no volume, or if `psa` is None or 0.

        Raises
        ------
        TrussegError
            If there is a volume, and `psa` is negative or above 100,000 ng/mL.
        """
        volume_ml = self.volume_ml or self.ellipsoid_ml
        if not (psa and volume_ml):
            return replace(self, psa_density=None)
        return replace(self, psa_density=check_psa(psa) / volume_ml)

    def in_words(self) -> dict[str, str]:
        """Format the measures for display.

        Returns
        -------
        dict of str to str
            The title of each measure that is not None, and its value with its unit, such as
            ``{"Width": "50.0 mm"}``.
        """
        words = {}
        for name, title, template in _DISPLAY_FORMATS:
            value = getattr(self, name)
            if value is not None:
                words[title] = template.format(value, **asdict(self))
        return words

    def __str__(self) -> str:
        words = self.in_words()
        if "Volume" in words:
            return f"volume {words['Volume']}"
        if "Area" in words:
            return f"area {words['Area']}"
        return ""


# A later row replaces an earlier one of the same title, so pixels are shown only if mm are unknown.
_DISPLAY_FORMATS = (
    ("area_px", "Area", "{} pixels"),
    ("area_mm2", "Area", "{:.0f} mm²"),
    ("volume_voxels", "Volume", "{} voxels"),
    ("volume_ml", "Volume", "{:.1f} mL"),
    ("volume_low_ml", "90% interval", "{:.1f} to {volume_high_ml:.1f} mL"),
    ("width_mm", "Width", "{:.1f} mm"),
    ("height_mm", "Height", "{:.1f} mm"),
    ("length_mm", "Length", "{:.1f} mm"),
    ("ellipsoid_ml", "Ellipsoid (π/6)", "{:.1f} mL"),
    ("bullet_ml", "Bullet (π/4.8)", "{:.1f} mL"),
    ("psa_density", "PSA density", "{:.3f} ng/mL²"),
)


def check_psa(psa: float) -> float:
    """Return `psa` in ng/mL, or raise a `TrussegError` if it is out of range."""
    if not 0 < psa <= MOST_PSA:
        raise TrussegError(f"A PSA lies above 0 and up to {MOST_PSA:.0f} ng/mL, unlike {psa:g}.")
    return psa


def parse_psa(text: str) -> float:
    """Read a PSA as people type it, with a decimal point or comma, and perhaps its unit."""
    plain = unicodedata.normalize("NFKC", text).strip()  # turns full-width digits into ASCII
    number = _PSA_UNIT.sub("", plain)
    if _THOUSANDS_COMMA.fullmatch(number):
        raise TrussegError(f"The comma in the PSA {text} may mark thousands. Use a point, or none.")
    try:
        return check_psa(float(number.replace(",", ".")))
    except ValueError:
        raise TrussegError(f"A PSA is a number of ng/mL, such as 6.5, and not {text}.") from None


def length_mm(ends: IndexPoints, scan: Scan) -> float | None:
    """Return the distance in mm between two `ends` (2, ndim), or None without calibration."""
    if scan.spacing is None:
        return None
    # In a cine loop the first index is the frame's number, which has no spacing.
    offset = (ends[1] - ends[0])[-len(scan.spacing) :]
    return float(np.linalg.norm(offset * scan.spacing))


def millilitres(voxels: int, spacing: tuple[float, ...] | None) -> float | None:
    """Return the volume of so many voxels, if their spacing is known."""
    return voxels * float(np.prod(spacing)) / _MM3_PER_ML if spacing else None


def size_in_words(mask: Mask, scan: Scan) -> str:
    """Give a mask's volume, or its area in a frame. An empty one has none."""
    return next(iter(measure(mask, scan, calipers={}).in_words().values()), "")


def measure(mask: Mask, scan: Scan, calipers: dict[str, IndexPoints]) -> Measures:
    """Measure a mask and its calipers. An empty mask and a whole cine loop have no measures."""
    count = int(np.count_nonzero(mask))
    if count == 0 or scan.kind is Kind.CINE:
        return Measures()
    diameters_mm = {name: length_mm(ends, scan) for name, ends in calipers.items()}
    measures = Measures.of_diameters(**diameters_mm)
    if scan.kind is Kind.FRAME:
        area_mm2 = count * float(np.prod(scan.spacing)) if scan.spacing else None
        return replace(measures, area_px=count, area_mm2=area_mm2)
    volume_ml = millilitres(count, scan.spacing)
    return replace(measures, volume_voxels=count, volume_ml=volume_ml)
