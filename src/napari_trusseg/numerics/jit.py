"""The decorators for numba kernels, and the conversion of their arguments."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache
from numpy.typing import DTypeLike

from napari_trusseg.numerics.arrays import Array, read_only

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function` on its first call, and cache the machine code where that is possible.

    Kernels release the GIL, so that the GUI responds while a worker runs them. None of them uses
    ``parallel=True``: on numba's ``workqueue`` layer that aborts the process as soon as a second
    thread, such as napari's own, enters a parallel region.

    A kernel fills arrays that its wrapper made, and cannot make or return one. numba then counts
    no references, which can take most of a loop's time. It also compiles sooner: each NumPy
    function in a kernel adds a tenth of a second to the first run, and ``a[:] = b`` adds seconds.
    """
    compiled: Any = _compiled(function, _nrt=False)
    with suppress(RuntimeError):  # numba found no writable cache folder
        compiled._cache = _LightCache(function)
    return cast("Callable[P, R]", compiled)


def allocating_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Make a `kernel` that may make and return arrays."""
    return _compiled(function)


def _compiled(function: Callable[P, R], **more: bool) -> Callable[P, R]:
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc"}, **more}
    try:
        compiled = njit(cache=True, no_cfunc_wrapper=True, **options)(function)
    except RuntimeError:  # numba found no writable cache folder
        compiled = njit(**options)(function)
    return cast("Callable[P, R]", compiled)


class _LightCache(FunctionCache):
    """Loads machine code without first importing numba's compiler, which takes 0.1 s.

    That import also starts numba's allocator, so this suits only kernels that never allocate.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        return super().load_overload(signature, context.subtarget(refresh=lambda: None))


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function` into each kernel that calls it.

    numba checks only a kernel's own file for changes. After editing an inlined function, delete the
    cache of the kernels in other files that call it.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast("Callable[P, R]", njit(forceinline=True, error_model="numpy", **options)(function))


def as_input(array: Array, dtype: DTypeLike) -> Array:
    """Return `array` as a writeable, C-ordered array of `dtype`, copying it only if needed.

    numba would compile a kernel again for each other layout, and for read-only arrays.
    """
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.writeable else array.copy()


def as_pixels(image: Array) -> Array:
    """Return a scan's `image` as a read-only, C-ordered array of bytes, or else of float32.

    Most are that already, and a copy would take as long as the kernel that reads it.
    """
    return read_only(np.ascontiguousarray(image, None if image.dtype == np.uint8 else np.float32))
