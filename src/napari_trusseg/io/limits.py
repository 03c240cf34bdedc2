"""The largest scans that are read. Headers are checked before any pixel is."""

import math
from pathlib import Path

from napari_trusseg.errors import TrussegError

LONGEST_SIDE = 8192  # pixels, or frames
MOST_PIXELS = 2**30
LARGEST_OUTLINE_BYTES = 256 * 2**20
_MOST_BYTES_A_PIXEL = 4

TOO_LARGE = (
    f"The image is too large: the limits are {LONGEST_SIDE} pixels a side and "
    f"{MOST_PIXELS:,} in all."
)


def check_size(sizes: tuple[int, ...]) -> None:
    """Refuse an image of these `sizes` if it is past a limit."""
    if max(sizes) > LONGEST_SIDE or math.prod(sizes) > MOST_PIXELS:
        raise TrussegError(TOO_LARGE)


def check_unpacked_size(size: int) -> None:
    """Refuse a member of a zip that is larger than any image within the limits."""
    if size > _MOST_BYTES_A_PIXEL * MOST_PIXELS:
        raise TrussegError(TOO_LARGE)


def check_outline_size(path: Path) -> None:
    """Refuse a file of contours or triangles, whose header gives no size, if it is too large."""
    if path.stat().st_size > LARGEST_OUTLINE_BYTES:
        raise TrussegError(f"The file is over {LARGEST_OUTLINE_BYTES >> 20} MB, the limit.")
