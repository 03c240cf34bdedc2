"""The inner loop of every convolution: one tile of a matrix product, held in registers.

It is written in LLVM's portable vector operations, because numba vectorises loops but cannot keep
a block of sums in registers. LLVM maps them to AVX-512, AVX2, SSE or NEON.
"""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

ROWS = 6
"""The rows of a tile. With `LANES` columns, its sums fill 12 of AVX2's 16 registers."""

LANES = 16
"""The columns of a tile. Each row is one vector of this many float32 values."""

HAS_WIDE_TILES = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
"""Whether the registers hold two tiles side by side. The sums are the same either way."""

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT32 = ir.IntType(32)
_ALIGNMENT_BYTES = 4  # a vector may start at any float32 of an array
_FUSE = ["contract"]  # lets LLVM fuse a multiplication and an addition into one instruction


@intrinsic  # type: ignore[untyped-decorator]
def add_tile(_typing_context: Any, out: Any, a: Any, b: Any, count: Any) -> Any:
    """Do ``out[:ROWS, :LANES] += a[:ROWS, :count] @ b[:count, :LANES]``, with no bounds check.

    It can be called only from a kernel. `out` and `b` are tuples (array, offset, row step), and `a`
    is (array, offset, row step, column step). The array is contiguous float32, the offset is the
    flat index of the matrix's first element, and the steps count elements.
    """
    return types.void(out, a, b, types.intp), partial(_emit_tiles, 1)


@intrinsic  # type: ignore[untyped-decorator]
def add_wide_tile(_typing_context: Any, out: Any, a: Any, b: Any, count: Any) -> Any:
    """Do `add_tile` for ``2 * LANES`` columns, which reads `a` half as often."""
    return types.void(out, a, b, types.intp), partial(_emit_tiles, 2)


def _emit_tiles(tiles: int, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """Emit so many tiles side by side. The Python loops run at compile time, and so unroll."""
    out = _Matrix(context, builder, signature.args[0], arguments[0])
    a = _Matrix(context, builder, signature.args[1], arguments[1])
    b = _Matrix(context, builder, signature.args[2], arguments[2])
    count = arguments[3]

    # Each sum is a local variable, which LLVM keeps in registers.
    sums = {
        (row, tile): cgutils.alloca_once_value(builder, out.load_row(row, tile))
        for row in range(ROWS)
        for tile in range(tiles)
    }
    with cgutils.for_range(builder, count) as loop:
        b_rows = [b.load_row(loop.index, tile) for tile in range(tiles)]
        for row in range(ROWS):
            a_value = _broadcast(builder, a.load_element(row, loop.index))
            for tile, b_row in enumerate(b_rows):
                product = builder.fmul(a_value, b_row, flags=_FUSE)
                new_sum = builder.fadd(builder.load(sums[row, tile]), product, flags=_FUSE)
                builder.store(new_sum, sums[row, tile])
    for (row, tile), row_sum in sums.items():
        out.store_row(row, tile, builder.load(row_sum))


def _broadcast(builder: Any, value: Any) -> Any:
    """Emit a vector that holds `value` in every lane."""
    in_first_lane = builder.insert_element(_VECTOR(None), value, _INT32(0))
    all_from_first_lane = ir.Constant(ir.VectorType(_INT32, LANES), None)  # None means all zeros
    return builder.shuffle_vector(in_first_lane, in_first_lane, all_from_first_lane)


class _Matrix:
    """Emits loads and stores for one matrix of `add_tile`. An index is an int or an LLVM value."""

    def __init__(self, context: Any, builder: Any, tuple_type: Any, tuple_value: Any) -> None:
        self._builder = builder
        array, self._offset, *self._steps = cgutils.unpack_tuple(builder, tuple_value)
        array_type = tuple_type[0]
        self._data = context.make_array(array_type)(context, builder, array).data

    def load_element(self, row: Any, column: Any) -> Any:
        return self._builder.load(self._pointer(row, column))

    def load_row(self, row: Any, tile: int) -> Any:
        return self._builder.load(self._row_pointer(row, tile), align=_ALIGNMENT_BYTES)

    def store_row(self, row: Any, tile: int, vector: Any) -> None:
        self._builder.store(vector, self._row_pointer(row, tile), align=_ALIGNMENT_BYTES)

    def _row_pointer(self, row: Any, tile: int) -> Any:
        start = self._builder.gep(self._pointer(row), [_INT32(tile * LANES)])
        return self._builder.bitcast(start, _VECTOR.as_pointer())

    def _pointer(self, *indices: Any) -> Any:
        offset = self._offset
        for index, step in zip(indices, self._steps, strict=True):
            llvm_index = step.type(index) if isinstance(index, int) else index
            offset = self._builder.add(offset, self._builder.mul(llvm_index, step))
        return self._builder.gep(self._data, [offset])
