"""Two banks of Gabor filters, in the axial and coronal planes (Zhan and Shen, 2.1).

The filters of both scales have the same taps, each on the level of the pyramid that suits it. The
axial bank is turned at each voxel to face the probe, which makes it invariant to rotation about
the probe exactly, with no interpolation between orientations.
"""

import numpy as np

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.numerics.threads import in_parallel
from napari_trusseg.probe.volume import VOXEL_MM, ProbeVolume

SIZES_MM = VOXEL_MM * np.array([0.5, 1, 2, 4, 8])
"""The distance between taps at each level. A level's second scale is the next one's first."""

PLANES = ("axial", "coronal")
SCALES, ORIENTATIONS = 2, 6
_PARTS = ("real", *(f"imaginary {k * 180 // ORIENTATIONS}°" for k in range(ORIENTATIONS)))
FEATURE_NAMES = [
    f"{plane}, scale {s}, {part}" for plane in PLANES for s in range(SCALES) for part in _PARTS
]
FEATURES = len(FEATURE_NAMES)

# The paper gives no sizes. These are in taps, and keep W * sigma small, so that the real part
# smooths, with a gain of 0.75 at zero frequency, and the imaginary part finds edges.
_FREQUENCY = 0.1
_SIGMA_ALONG, _SIGMA_ACROSS = 1.2, 1.7
_TAPS = grid_points((7, 7)).reshape(-1, 2) - 3
_CHUNK = 2048


def gabor_filter(taps: Array, orientation: int) -> Array:
    """Return the complex filter of Eq. 1 and 2 at `taps` (n, 2)."""
    angle = orientation * np.pi / ORIENTATIONS
    along, across = taps @ [np.cos(angle), np.sin(angle)], taps @ [-np.sin(angle), np.cos(angle)]
    exponent = -((along / _SIGMA_ALONG) ** 2 + (across / _SIGMA_ACROSS) ** 2) / 2
    wave = 2j * np.pi * _FREQUENCY * along
    return np.exp(exponent + wave) / (2 * np.pi * _SIGMA_ALONG * _SIGMA_ACROSS)


_BANK = np.column_stack(
    [gabor_filter(_TAPS, 0).real, *(gabor_filter(_TAPS, k).imag for k in range(ORIENTATIONS))]
).astype(np.float32)


def gabor_features(volume: ProbeVolume, level: int, points: Array) -> Array:
    """Return the 28 features (n, plane x scale x 7) of `points` (n, 3), as in Eq. 3.

    Of each seven, the first is the real response, and the rest are imaginary. Orientation 0
    runs along the beam in the axial plane, and along the probe in the coronal one. The real
    responses are taken about their mean, since brightness as such differs between patients.
    """
    axial, coronal = np.insert(_TAPS, 0, 0, axis=1), np.insert(_TAPS, 1, 0, axis=1)
    sizes = [SIZES_MM[level + scale] / VOXEL_MM for scale in range(SCALES)]

    def respond(chunk: Array) -> Array:
        patches = (
            volume.patches(int(np.log2(max(size, 1))), chunk, taps * min(size, 1), taps is axial)
            for taps in (axial, coronal)
            for size in sizes
        )
        return np.hstack([each @ _BANK for each in patches])

    features = np.vstack(in_parallel(respond, np.array_split(points, 1 + len(points) // _CHUNK)))
    real = features[:, :: len(_PARTS)]
    real -= real.mean(axis=1, keepdims=True)
    return features
