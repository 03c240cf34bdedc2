"""How alike two frames are, and how the tissue moved or was enlarged between them."""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy import ndimage

from napari_trusseg.data.scan import Scan
from napari_trusseg.numerics.arrays import Array, Image, IndexPoints
from napari_trusseg.numerics.sampling import blur, grid_points, resample, sample
from napari_trusseg.shapes.alignment import plane_rotation

_SIDE = 64  # pixels of a patch; each averages several grains of speckle
_MIDDLE = (_SIDE - 1) / 2
_OFFSETS = grid_points((_SIDE, _SIDE)) - _MIDDLE
_GLAND_REACH = 1.5  # of the patch round a gland, in its longest radius
_BLACK_STRIDE = 8  # black is read from every so many pixels
_FAINTEST_ECHO = 0.03  # share of a patch's brightest
_FINE_PIXELS, _COARSE_PIXELS = 1.0, 4.0  # the band that holds anatomy, but not speckle or gain
_ALIGNMENTS = 3

_LOG_ZOOMS = np.linspace(-np.log(2), np.log(2), 29)  # 5% apart
_PADDED = (96, 96)  # so that a shift of up to half a patch does not wrap round


@dataclass(frozen=True, eq=False)
class Motion:
    """A rigid motion, ``shift + points @ linear``, and the frames' `likeness` once it is undone.

    The likeness is a correlation. It is about 1 for frames that show the same thing.
    """

    linear: Array
    shift: IndexPoints
    likeness: float

    def apply(self, points: IndexPoints) -> IndexPoints:
        """Move `points` (n, 2) from the earlier frame to the later one."""
        return self.shift + points @ self.linear


@dataclass(frozen=True, eq=False)
class Patch:
    """A small square picture of the anatomy in a part of a frame.

    Attributes
    ----------
    centre, step : (2,) arrays
        Its middle, and the size of its pixels, in the frame's indices.
    detail : (side, side) array
        Has a norm of 1, or is all 0. The fan's edge and the scanner's text are left out, because
        they stay where they are whatever the probe does.
    """

    centre: IndexPoints
    step: Array
    detail: Image

    @classmethod
    def within(cls, frame: Scan, corners: IndexPoints) -> "Patch":
        """Take the square that holds two opposite `corners` (2, 2)."""
        side = (np.ptp(corners, axis=0) * frame.aspect).max()
        return cls._read(frame, corners.mean(axis=0), side / _SIDE / frame.aspect)

    @classmethod
    def around(cls, frame: Scan, outline: IndexPoints) -> "Patch":
        """Take a gland's `outline` (n, 2) and its surroundings."""
        corners = np.array([outline.min(axis=0), outline.max(axis=0)])
        centre = corners.mean(axis=0)
        return cls.within(frame, centre + _GLAND_REACH * (corners - centre))

    @classmethod
    def _read(cls, frame: Scan, centre: IndexPoints, step: Array) -> "Patch":
        black = float(frame.pixels[::_BLACK_STRIDE, ::_BLACK_STRIDE].min())
        origin = centre - _MIDDLE * step
        grey = resample(frame.pixels, origin, np.diag(step), (_SIDE, _SIDE), black)
        return cls(centre, step, _detail_of(grey))

    @property
    def is_blank(self) -> bool:
        """Whether it shows no anatomy."""
        return not self.detail.any()

    def in_frame(self, frame: Scan, expected: Motion | None = None) -> "Patch":
        """Take the same place in another frame, or where an `expected` motion brings it."""
        centre = expected.apply(self.centre) if expected else self.centre
        return self._read(frame, centre, self.step)

    def likeness(self, later: "Patch") -> float:
        """Correlate it with a `later` patch of the same place, as they lie."""
        return float(np.vdot(self.detail, later.detail))

    def motion_to(self, later: "Patch") -> Motion:
        """Align it with a `later` patch of about the same tissue, by Lucas and Kanade's method."""
        down, across = np.gradient(self.detail)
        turning = np.radians(across * _OFFSETS[..., 0] - down * _OFFSETS[..., 1])
        slopes = np.stack([down, across, turning]).reshape(3, -1)
        solving = np.linalg.pinv(slopes @ slopes.T) @ slopes

        pose = np.zeros(3)  # a shift in the patch's pixels, and a turn in degrees
        aligned = later.detail
        for _ in range(_ALIGNMENTS):
            pose += solving @ (self.detail - aligned).ravel()
            rotation = plane_rotation(pose[2]).T
            aligned = _normalised(sample(later.detail, _MIDDLE + pose[:2] + _OFFSETS @ rotation))
        linear = rotation * self.step / self.step[:, None]
        shift = later.centre + pose[:2] * self.step - self.centre @ linear
        return Motion(linear, shift, float(np.vdot(self.detail, aligned)))

    def zoom_to(self, later: "Patch") -> tuple[float, float, float]:
        """Find by how much a `later` patch of the same place is enlarged, about any centre.

        Returns that zoom, the likeness with it, and the likeness with a shift alone.
        """
        zoomed = [
            _normalised(sample(self.detail, _MIDDLE + _OFFSETS / zoom))
            for zoom in np.exp(_LOG_ZOOMS)
        ]
        spectra = (
            scipy.fft.rfft2(np.array(zoomed), _PADDED)
            * scipy.fft.rfft2(later.detail, _PADDED).conj()
        )
        likenesses = scipy.fft.irfft2(spectra, _PADDED).max(axis=(1, 2))
        best = int(likenesses.argmax())
        log_zoom = _LOG_ZOOMS[best]
        if 0 < best < len(likenesses) - 1:  # the peak of a parabola through three
            before, peak, after = likenesses[best - 1 : best + 2]
            spacing = _LOG_ZOOMS[1] - _LOG_ZOOMS[0]
            log_zoom += spacing * (after - before) / (2 * (2 * peak - before - after))
        unzoomed = likenesses[len(likenesses) // 2]
        return float(np.exp(log_zoom)), float(likenesses[best]), float(unzoomed)


def _detail_of(grey: Image) -> Image:
    """Filter a picture by a difference of Gaussians, each over the echo alone."""
    echo = ndimage.minimum_filter(grey, 3) > _FAINTEST_ECHO * grey.max()
    weighted = np.stack([np.sqrt(np.maximum(grey, 0)) * echo, echo])
    fine, fine_echo = blur(weighted, _FINE_PIXELS)
    coarse, coarse_echo = blur(weighted, _COARSE_PIXELS)
    return _normalised(echo * (fine - fine_echo * coarse / (coarse_echo + 1e-6)))


def _normalised(detail: Image) -> Image:
    return detail / (np.linalg.norm(detail) + np.float32(1e-12))
