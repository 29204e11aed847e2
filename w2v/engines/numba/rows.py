"""All the arithmetic on matrix rows: dot products and weighted sums, held in registers.

A row is named by its address, so that weights and scratch space mix freely. The Python loops
here run at compile time and unroll.
"""

from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

from w2v.engines.numba.lanes import F32, I32, I64, LANES, broadcast, call, lanes, shuffle

_FEATURES = config.CPU_FEATURES or binding.get_host_cpu_features().flatten()
REGISTER_FLOATS = 16 if "+avx512f" in _FEATURES else 8
ACCUMULATORS = 13  # of AVX2's 16 registers; enough for a row of 100 floats at once
CACHE_LINE = 64

REGISTER = ir.VectorType(F32, REGISTER_FLOATS)
ZERO = ir.Constant(REGISTER, None)


def _row(b: ir.IRBuilder, address: ir.Value) -> ir.Value:
    return b.inttoptr(address, REGISTER.as_pointer())


def _load(b: ir.IRBuilder, row: ir.Value, at: ir.Value) -> ir.Value:
    return b.load(b.gep(row, [at]), align=4)


def _multiply_add(b: ir.IRBuilder, x: ir.Value, y: ir.Value, z: ir.Value) -> ir.Value:
    return call(b, f"llvm.fmuladd.v{REGISTER_FLOATS}f32", REGISTER, x, y, z)


def _accumulate(b: ir.IRBuilder, accumulator: ir.Value, x: ir.Value, y: ir.Value) -> None:
    b.store(_multiply_add(b, x, y, b.load(accumulator)), accumulator)


def _totals(b: ir.IRBuilder, vectors: list[ir.Value]) -> ir.Value:
    """Lane i is the sum of vectors[i]. Shuffles across 128-bit halves are slow, so come last."""

    def fold(x: ir.Value, y: ir.Value, order: list[int], distance: int) -> ir.Value:
        return b.fadd(shuffle(b, x, y, order), shuffle(b, x, y, [i + distance for i in order]))

    if REGISTER_FLOATS > LANES:
        vectors = [fold(x, x, list(range(LANES)), LANES) for x in vectors]
    within, across = [0, 2, 8, 10, 4, 6, 12, 14], [0, 1, 2, 3, 8, 9, 10, 11]
    for order, distance in ((within, 1), (within, 1), (across, 4)):
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [fold(x, y, order, distance) for x, y in pairs]
    return vectors[0]


@intrinsic
def dots(_: Any, row: Any, others: Any, first: Any, registers: Any) -> Any:
    """The dot products of `row` with the eight rows others[first : first + 8]."""

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        addresses = b.gep(context.make_array(others)(context, b, args[1]).data, [args[2]])
        rows = [_row(b, b.load(b.gep(addresses, [I64(j)]))) for j in range(LANES)]
        sums = [cgutils.alloca_once_value(b, ZERO) for _ in rows]
        with cgutils.for_range(b, args[3]) as loop:
            x = _load(b, _row(b, args[0]), loop.index)
            for other, accumulator in zip(rows, sums, strict=True):
                _accumulate(b, accumulator, x, _load(b, other, loop.index))
        return _totals(b, [b.load(accumulator) for accumulator in sums])

    return lanes(types.int64, others, types.intp, types.intp), emit


def _weighted_sum(onto_target: bool) -> Any:
    @intrinsic
    def weighted(_: Any, target: Any, rows: Any, factors: Any, count: Any, registers: Any) -> Any:
        def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
            addresses = context.make_array(rows)(context, b, args[1]).data
            scalars = context.make_array(factors)(context, b, args[2])
            stride = b.extract_value(scalars.strides, 0)

            def emit_stretch(start: ir.Value, size: int) -> None:
                out, places = b.gep(_row(b, args[0]), [start]), [I64(k) for k in range(size)]
                first = [_load(b, out, at) if onto_target else ZERO for at in places]
                sums = [cgutils.alloca_once_value(b, value) for value in first]
                with cgutils.for_range(b, args[3]) as loop:
                    row = b.gep(_row(b, b.load(b.gep(addresses, [loop.index]))), [start])
                    scalar = cgutils.pointer_add(b, scalars.data, b.mul(loop.index, stride))
                    factor = broadcast(b, b.load(scalar), REGISTER_FLOATS)
                    for at, accumulator in zip(places, sums, strict=True):
                        _accumulate(b, accumulator, factor, _load(b, row, at))
                for at, accumulator in zip(places, sums, strict=True):
                    b.store(b.load(accumulator), b.gep(out, [at]), align=4)

            # One unrolled body for each length of stretch lets one compilation serve every dim.
            with cgutils.for_range_slice(b, I64(0), args[4], I64(ACCUMULATORS)) as (start, _):
                full, done = b.append_basic_block(), b.append_basic_block()
                choice = b.switch(b.sub(args[4], start), full)
                for size in range(1, ACCUMULATORS + 1):
                    block = b.append_basic_block() if size < ACCUMULATORS else full
                    choice.add_case(I64(size), block)
                    b.position_at_end(block)
                    emit_stretch(start, size)
                    b.branch(done)
                b.position_at_end(done)

        return types.void(types.int64, rows, factors, types.intp, types.intp), emit

    return weighted


# (target, rows, factors, count, registers): the sum of factors[i] * rows[i] for i < count.
set_weighted, add_weighted = _weighted_sum(onto_target=False), _weighted_sum(onto_target=True)


@intrinsic
def add_product(_: Any, target: Any, left: Any, right: Any, factor: Any, registers: Any) -> Any:
    """target += factor * left * right, element by element."""

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        out, x, y = (_row(b, address) for address in args[:3])
        scale = broadcast(b, args[3], REGISTER_FLOATS)
        with cgutils.for_range(b, args[4]) as loop:
            product = b.fmul(_load(b, x, loop.index), _load(b, y, loop.index))
            total = _multiply_add(b, scale, product, _load(b, out, loop.index))
            b.store(total, b.gep(out, [loop.index]), align=4)

    return types.void(types.int64, types.int64, types.int64, types.float32, types.intp), emit


@intrinsic
def prefetch(_: Any, row: Any, registers: Any) -> Any:
    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        end = b.add(args[0], b.mul(args[1], I64(4 * REGISTER_FLOATS)))
        start = b.and_(args[0], I64(-CACHE_LINE))
        with cgutils.for_range_slice(b, start, end, I64(CACHE_LINE)) as (address, _):
            line = b.inttoptr(address, cgutils.voidptr_t)
            call(b, "llvm.prefetch.p0", ir.VoidType(), line, I32(0), I32(2), I32(1))  # into L2

    return types.void(types.int64, types.intp), emit
