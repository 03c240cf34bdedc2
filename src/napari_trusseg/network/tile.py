"""The inner loop of every convolution: a matrix product, in tiles that are held in registers.

It is written in LLVM's portable vector operations, because numba vectorises loops but cannot keep
a block of sums in registers. LLVM maps them to AVX-512, AVX2, SSE or NEON.
"""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from napari_trusseg.numerics.jit import inlined

ROWS = 6
"""The rows of a tile. With `LANES` columns, its sums fill 12 of AVX2's 16 registers."""

LANES = 16
"""The columns of a tile. Each row is one vector of this many float32 values."""

# Whether the registers hold two tiles at once. The sums are the same either way.
_HOLDS_TWO_TILES = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT32 = ir.IntType(32)
_ALIGNMENT_BYTES = 4  # a vector may start at any float32 of an array
_FUSE = ["contract"]  # lets LLVM fuse a multiplication and an addition into one instruction


@inlined
def multiply(out: Any, start: Any, a: Any, b: Any, shape: Any, floor: np.float32) -> None:
    """Do ``out = maximum(start + a @ b, floor)`` in a kernel, with no bounds check.

    `out`, `start` and `b` are tuples (array, offset, row step). The array is contiguous float32,
    the offset is the flat index of the matrix's first element, and the step counts elements.

    `a` is (array, offsets, row step, column step). It is made of blocks side by side, one at each
    of the `offsets`. `shape` holds the rows of `a`, the columns of one block, and the columns of
    `b`. The first is a multiple of `ROWS`, and the last of `LANES`.
    """
    rows, depth, columns = shape
    product = (out, start, a, b, depth, floor)
    column = 0
    while _HOLDS_TWO_TILES and column + 2 * LANES <= columns:
        for row in range(0, rows, ROWS):
            _wide_tile(product, row, column)
        column += 2 * LANES
    while column < columns:
        row = 0
        while _HOLDS_TWO_TILES and row + 2 * ROWS <= rows:
            _tall_tile(product, row, column)
            row += 2 * ROWS
        while row < rows:
            _tile(product, row, column)
            row += ROWS
        column += LANES


def _tile_of(rows: int, vectors: int) -> Any:
    """Make the function that computes a tile of this size, given its first row and column."""

    def signature(_typing_context: Any, product: Any, row: Any, column: Any) -> Any:
        return types.void(product, types.intp, types.intp), partial(_emit_tile, rows, vectors)

    return intrinsic(signature)


def _emit_tile(
    rows: int, vectors: int, context: Any, builder: Any, signature: Any, arguments: Any
) -> None:
    """Emit one tile. The Python loops run at compile time, and so unroll."""
    product, first_row, first_column = arguments
    *matrices, depth, floor = cgutils.unpack_tuple(builder, product)
    read = partial(_Matrix.of, context, builder)
    (out,), (start,), blocks, (b,) = map(read, signature.args[0], matrices)
    out = out.at(first_row, first_column)
    start = start.at(first_row, first_column)
    b = b.at(0, first_column)

    # Each sum is a local variable, which LLVM keeps in registers.
    sums = {
        (row, vector): cgutils.alloca_once_value(builder, start.at(row, vector * LANES).vector())
        for row in range(rows)
        for vector in range(vectors)
    }
    for block in blocks:
        a = block.at(first_row, 0)
        with cgutils.for_range(builder, depth) as loop:
            b_row = [b.at(loop.index, vector * LANES).vector() for vector in range(vectors)]
            for row in range(rows):
                a_value = _broadcast(builder, a.at(row, loop.index).element())
                for vector, b_values in enumerate(b_row):
                    term = builder.fmul(a_value, b_values, flags=_FUSE)
                    new_sum = builder.fadd(builder.load(sums[row, vector]), term, flags=_FUSE)
                    builder.store(new_sum, sums[row, vector])
        b = b.at(depth, 0)

    floors = _broadcast(builder, floor)
    for (row, vector), variable in sums.items():
        total = builder.load(variable)
        is_below = builder.fcmp_ordered("<", total, floors)
        out.at(row, vector * LANES).store(builder.select(is_below, floors, total))


def _broadcast(builder: Any, value: Any) -> Any:
    """Emit a vector that holds `value` in every lane."""
    in_first_lane = builder.insert_element(_VECTOR(None), value, _INT32(0))
    all_from_first_lane = ir.Constant(ir.VectorType(_INT32, LANES), None)  # None means all zeros
    return builder.shuffle_vector(in_first_lane, in_first_lane, all_from_first_lane)


class _Matrix:
    """Emits loads and stores at the first element of a matrix."""

    def __init__(self, builder: Any, pointer: Any, row_step: Any, column_step: Any = None) -> None:
        self._builder = builder
        self._pointer = pointer
        self._steps = row_step, column_step or row_step.type(1)

    @classmethod
    def of(cls, context: Any, builder: Any, tuple_type: Any, tuple_value: Any) -> list["_Matrix"]:
        """Return the blocks of one of `multiply`'s matrices. All but `a` have one."""
        array, offset, *steps = cgutils.unpack_tuple(builder, tuple_value)
        data = context.make_array(tuple_type[0])(context, builder, array).data
        has_blocks = isinstance(tuple_type[1], types.BaseTuple)
        offsets = cgutils.unpack_tuple(builder, offset) if has_blocks else [offset]
        return [cls(builder, builder.gep(data, [each]), *steps) for each in offsets]

    def at(self, *indices: Any) -> "_Matrix":
        """Return the part that starts at a row and a column, each an int or an LLVM value."""
        pointer = self._pointer
        for index, step in zip(indices, self._steps, strict=True):
            llvm_index = step.type(index) if isinstance(index, int) else index
            pointer = self._builder.gep(pointer, [self._builder.mul(llvm_index, step)])
        return _Matrix(self._builder, pointer, *self._steps)

    def element(self) -> Any:
        return self._builder.load(self._pointer)

    def vector(self) -> Any:
        return self._builder.load(self._vector_pointer(), align=_ALIGNMENT_BYTES)

    def store(self, vector: Any) -> None:
        self._builder.store(vector, self._vector_pointer(), align=_ALIGNMENT_BYTES)

    def _vector_pointer(self) -> Any:
        return self._builder.bitcast(self._pointer, _VECTOR.as_pointer())


_tile = _tile_of(ROWS, vectors=1)
_wide_tile = _tile_of(ROWS, vectors=2)
_tall_tile = _tile_of(2 * ROWS, vectors=1)
