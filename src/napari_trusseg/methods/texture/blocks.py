"""The boundary map of a volume, on which the initial pose is searched for.

Zhan and Shen (2003) do not say how they first place their surface. This module carries the
template matching of Vafaie (2012), section 3.1.3, over to three dimensions. A boundary pattern is
a small block of voxels, which is turned to lie along the beam, as a strip is in a frame.
"""

import numpy as np

from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.numerics.threads import in_parallel
from napari_trusseg.pose.boundary_map import UNSEEN, BoundaryMap
from napari_trusseg.pose.patterns import Patterns, normalised
from napari_trusseg.probe.volume import ProbeVolume
from napari_trusseg.shapes.surface import patch_of_vertices

SECTORS = 12
"""The number of parts of the surface that have a boundary pattern of their own."""

BLOCK_SHAPE = (5, 5, 9)
"""The number of samples in a block: along the probe, across the beam and along the beam."""

_PYRAMID_LEVEL = 1  # the level from which blocks are read, which has voxels of 1.5 mm
_SAMPLE_STEPS = np.array([2.0, 1.6, 1.0])  # in voxels of that level, for each axis of a block

# The grid of the boundary map. A slice of it reaches from 8 mm behind the probe's face to 74 mm
# ahead, and 44 mm to each side.
_MAP_STEP_MM = 2.0
_MAP_CORNER_MM = np.array([-8.0, -44.0])
_MAP_SLICE_SHAPE = (42, 45)

_CHUNK = 1024  # blocks that are matched at a time, so that they stay in the processor's cache


def cut_blocks(volume: ProbeVolume, points: MmPoints) -> Array:
    """Cut the blocks (n, *BLOCK_SHAPE) that are centred on `points` (n, 3).

    A block whose centre lies beyond the first or the last slice is filled with NaN.
    """
    offsets = (grid_points(BLOCK_SHAPE) - np.array(BLOCK_SHAPE) // 2) * _SAMPLE_STEPS
    # `patches` takes the offset along the beam second, and a block has that axis last.
    offsets = offsets.reshape(-1, 3)[:, [0, 2, 1]]
    blocks = volume.patches(_PYRAMID_LEVEL, points, offsets)
    blocks[np.abs(points[:, 0]) > volume.reach] = np.nan
    return blocks.reshape(-1, *BLOCK_SHAPE)


def match_blocks(volume: ProbeVolume, patterns: Patterns) -> BoundaryMap:
    """Correlate every sector's pattern with the block at each point of the map's grid."""
    # The map has one slice beyond each end of the scan, which holds the value UNSEEN.
    half_slices = int(volume.reach / _MAP_STEP_MM) + 1
    corner = np.array([-half_slices * _MAP_STEP_MM, *_MAP_CORNER_MM])
    points = corner + _MAP_STEP_MM * grid_points((2 * half_slices + 1, *_MAP_SLICE_SHAPE))
    seen = volume.seen(points)

    # The log-odds are gain * NCC - offset, and NCC is the mean product of a block and a pattern.
    flat_patterns = patterns.matched.reshape(SECTORS, -1)
    block_size = flat_patterns.shape[1]
    weights = (flat_patterns.T * patterns.gains / block_size).astype(np.float32)

    def ncc_times_gain(chunk: MmPoints) -> Array:
        blocks = cut_blocks(volume, chunk).reshape(-1, block_size)
        return normalised(blocks) @ weights

    chunks = np.array_split(points[seen], 1 + seen.sum() // _CHUNK)
    log_odds = np.vstack(in_parallel(ncc_times_gain, chunks)) - patterns.offsets
    planes = np.full((SECTORS, *seen.shape), UNSEEN, np.float32)
    planes[:, seen] = log_odds.T
    return BoundaryMap(planes, patch_of_vertices(SECTORS), corner, _MAP_STEP_MM)
