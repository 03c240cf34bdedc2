"""Names for the array types that pass between modules.

Mixing up coordinate systems is the likeliest mistake in this code, so a signature says which one
its points are in. The docstring of each function gives the shape.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""Numbers that are none of the below, or points that may be in any one coordinate system."""

Image = NDArray[Any]
"""One value for each pixel of a frame, a stack or a working grid."""

Mask = NDArray[np.bool_]
"""True or false for each pixel, or for each of some points."""

IndexPoints = NDArray[Any]
"""Points (..., ndim) as array indices, in which a pixel's centre is a whole number."""

MmPoints = NDArray[Any]
"""Points (..., ndim) in the probe frame's mm: (depth, lateral), or (along, depth, lateral)."""


def read_only(array: Array) -> Array:
    """Return a view of `array` that cannot be written to. The array itself stays as it is."""
    view = array.view()
    view.flags.writeable = False
    return view


def as_stack(images: Array) -> Array:
    """View a 2D image as a stack of one. A stack stays as it is."""
    return images[None] if images.ndim == 2 else images
