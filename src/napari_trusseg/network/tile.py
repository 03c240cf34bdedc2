"""The one inner loop of every convolution: a tile of a matrix product, held in registers.

It is written in LLVM's portable vector operations, because numba vectorises loops but cannot keep
a block of sums in registers. LLVM maps them to AVX-512, AVX2, SSE or NEON.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

ROWS, LANES = 6, 16
"""The tile's size. Its sums fill 12 of AVX2's 16 registers."""


@intrinsic  # type: ignore[untyped-decorator]
def add_tile(_: Any, out: Any, a: Any, b: Any, count: Any) -> Any:
    """Do ``out[:ROWS, :LANES] += a[:ROWS, :count] @ b[:count, :LANES]``, with no bounds check.

    Each matrix is a tuple of a contiguous float32 array, the flat index of its first element and
    the step between its rows. `a` has the step between its columns too.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)
        zeros = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)

        def pointer(matrix: int, *indices: Any) -> Any:
            array, offset, *steps = cgutils.unpack_tuple(builder, arguments[matrix])
            for index, step in zip(indices, steps, strict=True):
                index = step.type(index) if isinstance(index, int) else index
                offset = builder.add(offset, builder.mul(index, step))
            data = context.make_array(signature.args[matrix][0])(context, builder, array).data
            return builder.gep(data, [offset])

        def lanes(matrix: int, row: Any) -> Any:
            return builder.bitcast(pointer(matrix, row), vector.as_pointer())

        sums = [
            cgutils.alloca_once_value(builder, builder.load(lanes(0, row), align=4))
            for row in range(ROWS)
        ]
        with cgutils.for_range(builder, arguments[3]) as loop:
            right = builder.load(lanes(2, loop.index), align=4)
            for row, total in enumerate(sums):
                value = builder.load(pointer(1, row, loop.index))
                first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
                left = builder.shuffle_vector(first, first, zeros)
                product = builder.fmul(left, right, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for row, total in enumerate(sums):
            builder.store(builder.load(total), lanes(0, row), align=4)

    return types.void(out, a, b, types.intp), generate
