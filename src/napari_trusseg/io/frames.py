"""Gathering a loop's frames as they are decoded, so that no frame is held twice."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from napari_trusseg.errors import TrussegError
from napari_trusseg.io.limits import check_size
from napari_trusseg.numerics.arrays import Image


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
