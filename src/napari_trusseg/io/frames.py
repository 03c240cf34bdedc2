"""Reading a loop in parts, so that its frames are never held twice."""

import gzip
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from napari_trusseg.errors import TrussegError
from napari_trusseg.io.limits import check_size
from napari_trusseg.numerics.arrays import Image

_PART_BYTES = 2**18


class PartwiseGzip(gzip.GzipFile):
    """Fills a buffer part by part. `GzipFile` would unpack all of it, and then copy that."""

    def readinto(self, buffer: Any) -> int:
        """Fill `buffer`, and return how many bytes there were for it."""
        view = memoryview(buffer).cast("B")
        filled = 0
        while part := self.read(min(_PART_BYTES, len(view) - filled)):
            view[filled : filled + len(part)] = part
            filled += len(part)
        return filled


def gathered(frames: Iterator[Image], most: int) -> Image:
    """Return the first `most` of `frames` as one array, or as many as there are."""
    first = next(frames)
    check_size((most, *first.shape))
    loop = np.empty((most, *first.shape), first.dtype)
    loop[0] = first
    count = 1
    for frame in islice(frames, most - 1):
        if frame.shape != first.shape:
            raise TrussegError("The images differ in size, so they are no stack.")
        loop[count] = frame
        count += 1
    return loop[:count]
