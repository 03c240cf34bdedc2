"""The largest scans that are read. Headers are checked before any pixel is."""

import math

from napari_trusseg.errors import TrussegError

LONGEST_SIDE = 8192
MOST_PIXELS = 2**30


def check_size(sizes: tuple[int, ...]) -> None:
    """Refuse an image of these `sizes` if it is past a limit."""
    if max(sizes) > LONGEST_SIDE or math.prod(sizes) > MOST_PIXELS:
        raise TrussegError(
            f"The image is too large: the limits are {LONGEST_SIDE} pixels a side and "
            f"{MOST_PIXELS:,} in all."
        )
