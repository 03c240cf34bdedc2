"""Names for the array types that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""Numbers of any type. The docstring of each function gives the shape."""

Mask = NDArray[np.bool_]
