"""Boundary patterns in a volume: small blocks, turned along the beam as strips are."""

import numpy as np

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.numerics.threads import in_parallel
from napari_trusseg.pose.boundary_map import UNSEEN, BoundaryMap
from napari_trusseg.pose.patterns import Patterns, normalised
from napari_trusseg.probe.volume import ProbeVolume
from napari_trusseg.shapes.surface import patch_of_vertices

SECTORS = 12
BLOCK_SHAPE = (5, 5, 9)
"""Samples along the probe, across the beam and along the beam."""

_LEVEL = 1
_SPREAD = np.array([2.0, 1.6, 1.0])  # voxels of that level between samples
_STEP_MM = 2.0
_CORNER_MM = np.array([-8.0, -44.0])
_SLICE_SHAPE = (42, 45)
_CHUNK = 1024  # blocks at a time, which then stay in the processor's cache


def cut_blocks(volume: ProbeVolume, points: Array) -> Array:
    """Cut the blocks (n, *BLOCK_SHAPE) that are centred on `points` (n, 3). Unseen ones are NaN."""
    offsets = (grid_points(BLOCK_SHAPE) - np.array(BLOCK_SHAPE) // 2) * _SPREAD
    blocks = volume.patches(_LEVEL, points, offsets.reshape(-1, 3)[:, [0, 2, 1]])
    blocks[np.abs(points[:, 0]) > volume.reach] = np.nan
    return blocks.reshape(-1, *BLOCK_SHAPE)


def match_blocks(volume: ProbeVolume, patterns: Patterns) -> BoundaryMap:
    """Correlate every sector's pattern with the block at each point of a 2 mm grid."""
    half = int(volume.reach / _STEP_MM) + 1  # the outermost slabs are unseen
    corner = np.array([-half * _STEP_MM, *_CORNER_MM])
    points = corner + _STEP_MM * grid_points((2 * half + 1, *_SLICE_SHAPE))
    seen, matched = volume.seen(points), patterns.matched.reshape(SECTORS, -1)
    weights = (matched.T * patterns.gains / matched.shape[1]).astype(np.float32)
    chunks = np.array_split(points[seen], 1 + seen.sum() // _CHUNK)
    log_odds = in_parallel(
        lambda chunk: normalised(cut_blocks(volume, chunk).reshape(-1, len(weights))) @ weights,
        chunks,
    )
    planes = np.full((SECTORS, *seen.shape), UNSEEN, np.float32)
    planes[:, seen] = (np.vstack(log_odds) - patterns.offsets).T
    return BoundaryMap(planes, patch_of_vertices(SECTORS), corner, _STEP_MM)
