"""Names for the array types that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""Numbers of any type. The docstring of each function gives the shape."""

Mask = NDArray[np.bool_]


def read_only(array: Array) -> Array:
    """Return a view of `array` that cannot be written to. The array itself stays as it is."""
    view = array.view()
    view.flags.writeable = False
    return view
