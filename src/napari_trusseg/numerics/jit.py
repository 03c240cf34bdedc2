"""The decorator for every numba kernel."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import DTypeLike

from napari_trusseg.numerics.arrays import Array

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function` on its first call, and cache the machine code where that is possible.

    Kernels release the GIL, so that a window stays alive while a worker runs them. None uses
    ``parallel=True``: on numba's ``workqueue`` layer that aborts the process as soon as a second
    thread, such as napari's own, enters a parallel region.
    """
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc"}}
    try:
        compiled = njit(cache=True, **options)(function)
    except RuntimeError:  # numba found no writable cache folder
        compiled = njit(**options)(function)
    return cast("Callable[P, R]", compiled)


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Make `function` part of each kernel that calls it. numba's cache does not track its file."""
    return cast("Callable[P, R]", njit(forceinline=True, error_model="numpy")(function))


def as_input(array: Array, dtype: DTypeLike) -> Array:
    """Give a kernel its one type of array. Another layout, or a read-only one, compiles anew."""
    array = np.asarray(array, dtype, "C")
    return array if array.flags.writeable else array.copy()
