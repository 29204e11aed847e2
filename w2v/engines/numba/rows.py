"""All the arithmetic on matrix rows: dot products and weighted sums, held in registers.

A row is named by its address, so that weights and scratch space mix freely. Up to three rows are
computed at once, so that each value loaded serves three products.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from w2v.engines.numba.compiling import inlined
from w2v.engines.numba.lanes import F32, I32, I64, broadcast, call
from w2v.engines.numba.registers import (
    DOTS,
    REGISTER_FLOATS,
    STRIPS,
    ZERO,
    Cells,
    accumulate,
    accumulators,
    add_to_strip,
    counting_from,
    divided_up,
    each_size,
    each_strip,
    horizontal_sums,
    load_strip,
    operands,
    repeat,
    row_at,
    store_strip,
)

CACHE_LINE = 64


@inlined
def block_size(rest: int) -> int:
    """How many of the remaining rows to take next. It leaves no row alone, which would be slow."""
    return 2 if rest == 4 else min(3, rest)


@intrinsic
def set_dots(
    _: Any, scores: Any, rows: Any, first: Any, size: Any, others: Any, count: Any, registers: Any
) -> Any:
    """scores[i, j] = rows[i] . others[j], for the block of i from `first`, and j below `count`.

    `count` is rounded up to a multiple of four.
    """

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        scores, rows, first, size, others, count, registers = operands(context, b, signature, args)
        for block in each_size(b, size, len(STRIPS)):
            with repeat(b, divided_up(b, count, DOTS)) as group:
                places, j = counting_from(b, first, block), b.mul(group, I64(DOTS))
                sides = (
                    [rows.row(i) for i in places],
                    [others.row(k) for k in counting_from(b, j, DOTS)],
                )
                sums = accumulators(b, block, DOTS)
                with repeat(b, registers) as at:
                    xs, ys = ([load_strip(b, row, at)[0] for row in side] for side in sides)
                    accumulate(b, sums, xs, ys)
                for i, own in zip(places, sums, strict=True):
                    totals = horizontal_sums(b, list(map(b.load, own)))
                    b.store(totals, b.bitcast(scores.at(i, j), totals.type.as_pointer()), align=4)

    n = types.intp
    return types.void(scores, rows, n, n, others, n, n), emit


def _weighted_sums(
    b: ir.IRBuilder, size: Any, factor: Any, rows: Cells, count: Any, registers: Any
) -> Iterator[tuple[int, ir.Value, list[ir.Value]]]:
    """Each strip of a block's sums of factor(i, j) * rows[j]: its i, its start and its values."""
    for block in each_size(b, size, len(STRIPS)):
        for start, length in each_strip(b, registers, STRIPS[block]):
            sums = accumulators(b, block, length)
            with repeat(b, count) as j:
                factors = [factor(i, j) for i in range(block)]
                accumulate(b, sums, factors, load_strip(b, rows.row(j), start, length))
            yield from ((i, start, list(map(b.load, own))) for i, own in enumerate(sums))


@intrinsic
def set_sums(
    _: Any, targets: Any, first: Any, size: Any, factors: Any, rows: Any, count: Any, registers: Any
) -> Any:
    """targets[i] = the sum of factors[i, j] * rows[j] over j below `count`, for a block of i."""

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        targets, first, size, factors, *summed = operands(context, b, signature, args)
        own = counting_from(b, first, len(STRIPS))
        strips = _weighted_sums(b, size, lambda i, j: factors.spread(own[i], j), *summed)
        for i, start, sums in strips:
            store_strip(b, targets.row(own[i]), start, sums)

    n = types.intp
    return types.void(targets, n, n, factors, rows, n, n), emit


@intrinsic
def add_sums(
    _: Any, targets: Any, rates: Any, first: Any, size: Any, factors: Any, rows: Any, count: Any,
    registers: Any,
) -> Any:  # fmt: skip
    """targets[i] += rates[i] * the sum of factors[j, i] * rows[j]. Targets may be the same row."""

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        targets, rates, first, size, factors, *summed = operands(context, b, signature, args)
        own = counting_from(b, first, len(STRIPS))
        strips = _weighted_sums(b, size, lambda i, j: factors.spread(j, own[i]), *summed)
        for i, start, sums in strips:
            add_to_strip(b, targets.row(own[i]), start, rates.spread(own[i]), sums)

    n = types.intp
    return types.void(targets, rates, n, n, factors, rows, n, n), emit


@intrinsic
def set_mean(_: Any, target: Any, rows: Any, count: Any, registers: Any) -> Any:
    """target = the mean of rows[:count], of which there is at least one."""

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        target, rows, count, registers = operands(context, b, signature, args)
        share = broadcast(b, b.fdiv(F32(1), b.sitofp(count, F32)), REGISTER_FLOATS)
        for _, start, sums in _weighted_sums(b, I64(1), lambda *_: share, rows, count, registers):
            store_strip(b, row_at(b, target), start, sums)

    return types.void(types.int64, rows, types.intp, types.intp), emit


@intrinsic
def add_to_each(
    _: Any, targets: Any, rates: Any, first: Any, count: Any, source: Any, registers: Any
) -> Any:
    """targets[i] += rates[i] * source, for `count` of i from `first`, and at least one."""

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        targets, rates, first, count, source, registers = operands(context, b, signature, args)
        for start, length in each_strip(b, registers, STRIPS[1]):
            values = load_strip(b, row_at(b, source), start, length)
            with repeat(b, count) as i:
                add_to_strip(
                    b, targets.row(b.add(first, i)), start, rates.spread(b.add(first, i)), values
                )

    n = types.intp
    return types.void(targets, rates, n, n, types.int64, n), emit


@intrinsic
def clear(_: Any, target: Any, registers: Any) -> Any:
    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        with repeat(b, args[1]) as at:
            store_strip(b, row_at(b, args[0]), at, [ZERO])

    return types.void(types.int64, types.intp), emit


@intrinsic
def add_row(_: Any, target: Any, source: Any, factor: Any, registers: Any) -> Any:
    """target += factor * source"""

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        out, x, scale = (
            row_at(b, args[0]),
            row_at(b, args[1]),
            broadcast(b, args[2], REGISTER_FLOATS),
        )
        with repeat(b, args[3]) as at:
            add_to_strip(b, out, at, scale, load_strip(b, x, at))

    return types.void(types.int64, types.int64, types.float32, types.intp), emit


@intrinsic
def add_product(_: Any, target: Any, left: Any, right: Any, factor: Any, registers: Any) -> Any:
    """target += factor * left * right, element by element."""

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        out, x, y = (row_at(b, address) for address in args[:3])
        scale = broadcast(b, args[3], REGISTER_FLOATS)
        with repeat(b, args[4]) as at:
            add_to_strip(b, out, at, scale, [b.fmul(*load_strip(b, x, at), *load_strip(b, y, at))])

    return types.void(types.int64, types.int64, types.int64, types.float32, types.intp), emit


def _prefetch_line(b: ir.IRBuilder, address: ir.Value, to_write: bool) -> None:
    line = b.inttoptr(address, cgutils.voidptr_t)
    call(b, "llvm.prefetch.p0", ir.VoidType(), line, I32(int(to_write)), I32(3), I32(1))


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Asks for one line of a table that no thread writes."""
    return types.void(types.int64), lambda context, b, _, args: _prefetch_line(b, args[0], False)


@intrinsic
def prefetch_row(_: Any, row: Any, registers: Any) -> Any:
    """Asks for the right to write too. Otherwise each update would wait for the other cores."""

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        lines = divided_up(b, args[1], CACHE_LINE // (4 * REGISTER_FLOATS))
        with repeat(b, lines) as line:
            _prefetch_line(b, b.add(args[0], b.mul(line, I64(CACHE_LINE))), True)

    return types.void(types.int64, types.intp), emit
