"""Texture features from two banks of Gabor filters: Zhan and Shen (2003), section 2.1.

One bank lies in the axial plane, across the probe, and one in the coronal plane. `gabor_filter`
is the filter of Eq. 1 and 2, and `gabor_features` gives the feature vector of Eq. 3.

There are three departures from the paper:

- Eq. 1 makes each scale by stretching the filter. Here all scales share one set of taps, and read
  the level of the volume's pyramid that suits them.
- The paper makes the axial features invariant to rotation about the probe after filtering. Here
  the axial bank is turned to face the probe at each voxel, so nothing is interpolated between
  orientations.
- The mean of a voxel's real responses is subtracted from them, because the overall brightness
  differs between patients.
"""

import numpy as np

from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.numerics.threads import in_parallel
from napari_trusseg.probe.volume import VOXEL_MM, ProbeVolume

SIZES_MM = VOXEL_MM * np.array([0.5, 1, 2, 4, 8])
"""The distances between a filter's taps. The two scales of level n use entries n and n + 1."""

PLANES = ("axial", "coronal")
SCALES = 2  # S in the paper
ORIENTATIONS = 6  # K in the paper

# The real part hardly depends on the orientation, so the paper keeps it for orientation 0 only.
_RESPONSES = ("real", *(f"imaginary {k * 180 // ORIENTATIONS}°" for k in range(ORIENTATIONS)))
FEATURE_NAMES = [
    f"{plane}, scale {scale}, {response}"
    for plane in PLANES
    for scale in range(SCALES)
    for response in _RESPONSES
]
FEATURES = len(FEATURE_NAMES)

# The paper gives no values for Eq. 2. These keep W * sigma small, so that the real part smooths,
# with a gain of 0.75 at zero frequency, and the imaginary part finds edges.
_FREQUENCY = 0.1  # W, in cycles per tap
_SIGMA_ALONG = 1.2  # in taps, in the direction of the wave
_SIGMA_ACROSS = 1.7  # in taps, at right angles to it

# The offsets of the 7 x 7 taps from the filter's centre, and the same as (along, depth, lateral).
_TAPS = grid_points((7, 7)).reshape(-1, 2) - 3
_AXIAL_TAPS = np.insert(_TAPS, 0, values=0, axis=1)
_CORONAL_TAPS = np.insert(_TAPS, 1, values=0, axis=1)

_CHUNK = 2048  # voxels in each task of the threads


def gabor_filter(taps: Array, orientation: int) -> Array:
    """Return the complex filter of Eq. 1 and 2 at `taps` (n, 2). `orientation` is the paper's k."""
    angle = orientation * np.pi / ORIENTATIONS
    along = taps @ [np.cos(angle), np.sin(angle)]
    across = taps @ [-np.sin(angle), np.cos(angle)]
    envelope = -((along / _SIGMA_ALONG) ** 2 + (across / _SIGMA_ACROSS) ** 2) / 2
    wave = 2j * np.pi * _FREQUENCY * along
    return np.exp(envelope + wave) / (2 * np.pi * _SIGMA_ALONG * _SIGMA_ACROSS)


def _filter_bank() -> Array:
    """Return the filters (tap, response) of one plane and scale, in the order of `_RESPONSES`."""
    real = gabor_filter(_TAPS, orientation=0).real
    imaginary = [gabor_filter(_TAPS, orientation).imag for orientation in range(ORIENTATIONS)]
    return np.column_stack([real, *imaginary]).astype(np.float32)


_BANK = _filter_bank()


def gabor_features(volume: ProbeVolume, level: int, points: MmPoints) -> Array:
    """Return the feature vectors (n, 28) of Eq. 3 at `points` (n, 3), for one `level`.

    The columns are those of `FEATURE_NAMES`: 2 planes by 2 scales by 7 responses. Orientation 0
    runs along the beam in the axial plane, and along the probe in the coronal plane.
    """
    sizes_mm = [SIZES_MM[level + scale] for scale in range(SCALES)]

    def filter_chunk(chunk: MmPoints) -> Array:
        axial = [_responses(volume, chunk, _AXIAL_TAPS, mm, turned=True) for mm in sizes_mm]
        coronal = [_responses(volume, chunk, _CORONAL_TAPS, mm, turned=False) for mm in sizes_mm]
        return np.hstack([*axial, *coronal])

    chunks = np.array_split(points, 1 + len(points) // _CHUNK)
    features = np.vstack(in_parallel(filter_chunk, chunks))
    real_responses = features[:, :: len(_RESPONSES)]  # a view, so the next line changes `features`
    real_responses -= real_responses.mean(axis=1, keepdims=True)
    return features


def _responses(
    volume: ProbeVolume, points: MmPoints, taps: Array, size_mm: float, turned: bool
) -> Array:
    """Return the bank's responses (n, 7) at `points`, with `taps` (tap, 3) `size_mm` apart.

    A `turned` bank faces the probe at every point.
    """
    # Read the pyramid level whose voxels are as large as the distance between taps. Taps that are
    # closer than the finest voxels are interpolated between those.
    size_voxels = size_mm / VOXEL_MM
    pyramid_level = int(np.log2(max(size_voxels, 1)))
    offsets = taps * min(size_voxels, 1)
    return volume.patches(pyramid_level, points, offsets, turned) @ _BANK
