"""The size of a gland."""

import re
import unicodedata
from dataclasses import dataclass, replace

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Mask

MOST_PSA = 100_000.0


@dataclass(frozen=True)
class Measures:
    """Sizes of a mask. One that does not apply, or lacks calibration, is None.

    `volume_ml` is planimetric: each slice's area times the step. `psa_density` is in ng/mL a mL.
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

    @classmethod
    def of_diameters(
        cls, width: float | None = None, height: float | None = None, length: float | None = None
    ) -> "Measures":
        """Apply the ellipsoid (pi / 6) and bullet (pi / 4.8) formulas to diameters in mm."""
        measures = cls(width_mm=width, height_mm=height, length_mm=length)
        if not (width and height and length):
            return measures
        product = np.pi * width * height * length / 1000
        return replace(measures, ellipsoid_ml=product / 6, bullet_ml=product / 4.8)

    def with_psa(self, psa: float | None) -> "Measures":
        """Add the density of a `psa` in ng/mL, over the planimetric or else ellipsoid volume."""
        volume = self.volume_ml or self.ellipsoid_ml
        return replace(self, psa_density=check_psa(psa) / volume if psa and volume else None)

    def in_words(self) -> dict[str, str]:
        """Return each measure that applies, with its unit, under its title."""
        known = {name: value for name, value in vars(self).items() if value is not None}
        return {title: form.format(known[name]) for name, title, form in _WORDS if name in known}

    def __str__(self) -> str:
        words = self.in_words()
        return next((f"{t.lower()} {words[t]}" for t in ("Volume", "Area") if t in words), "")


_WORDS = (  # a later row replaces an earlier one of the same title
    ("area_px", "Area", "{} pixels"),
    ("area_mm2", "Area", "{:.0f} mm²"),
    ("volume_voxels", "Volume", "{} voxels"),
    ("volume_ml", "Volume", "{:.1f} mL"),
    ("width_mm", "Width", "{:.1f} mm"),
    ("height_mm", "Height", "{:.1f} mm"),
    ("length_mm", "Length", "{:.1f} mm"),
    ("ellipsoid_ml", "Ellipsoid (π/6)", "{:.1f} mL"),
    ("bullet_ml", "Bullet (π/4.8)", "{:.1f} mL"),
    ("psa_density", "PSA density", "{:.3f} ng/mL²"),
)


def check_psa(psa: float) -> float:
    """Refuse a PSA that cannot be one."""
    if not 0 < psa <= MOST_PSA:
        raise TrussegError(f"A PSA lies above 0 and up to {MOST_PSA:.0f} ng/mL, unlike {psa:g}.")
    return psa


def parse_psa(text: str) -> float:
    """Read a PSA as people type it, with a decimal point or comma, and perhaps its unit."""
    plain = unicodedata.normalize("NFKC", text).strip()  # which turns full-width digits into ours
    number = re.sub(r"\s*(ng/ml|[uµμ]g/l)$", "", plain, flags=re.IGNORECASE)
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", number):
        raise TrussegError(f"The comma in the PSA {text} may mark thousands. Use a point, or none.")
    try:
        return check_psa(float(number.replace(",", ".")))
    except ValueError:
        raise TrussegError(f"A PSA is a number of ng/mL, such as 6.5, and not {text}.") from None


def length_mm(ends: Array, scan: Scan) -> float | None:
    """Return the distance between two array indices (2, ndim), if the scan is calibrated."""
    if scan.spacing is None:
        return None
    return float(np.linalg.norm((ends[1] - ends[0])[-len(scan.spacing) :] * scan.spacing))


def measure(mask: Mask, scan: Scan, calipers: dict[str, Array]) -> Measures:
    """Count a mask's pixels, and read its calipers. A cine loop's frames add up to nothing."""
    count = int(np.count_nonzero(mask))
    if count == 0 or scan.kind is Kind.CINE:
        return Measures()
    size = count * float(np.prod(scan.spacing)) if scan.spacing else None
    across = Measures.of_diameters(**{name: length_mm(e, scan) for name, e in calipers.items()})
    if scan.kind is Kind.FRAME:
        return replace(across, area_px=count, area_mm2=size)
    return replace(across, volume_voxels=count, volume_ml=size and size / 1000)
