"""All the arithmetic on matrix rows: dot products and weighted sums, held in registers.

A row is named by its address, so that weights and scratch space mix freely. Up to three rows are
computed at once, so that each value loaded serves three products. The Python loops here run at
compile time and unroll.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

from w2v.engines.numba.compiling import inlined
from w2v.engines.numba.lanes import F32, I32, I64, broadcast, call, shuffle

_FEATURES = config.CPU_FEATURES or binding.get_host_cpu_features().flatten()
REGISTER_FLOATS = 16 if "+avx512f" in _FEATURES else 8
# For a block of so many rows: the registers of each that are summed at a time. AVX2 has 16
# registers, and AVX-512 has 32.
STRETCHES_BY_WIDTH = {8: {1: 13, 2: 6, 3: 4}, 16: {1: 8, 2: 8, 3: 8}}
STRETCHES = STRETCHES_BY_WIDTH[REGISTER_FLOATS]
DOTS = 4  # of each row, at a time
CACHE_LINE = 64

REGISTER = ir.VectorType(F32, REGISTER_FLOATS)
ZERO = ir.Constant(REGISTER, None)


@inlined
def block_size(rest: int) -> int:
    """How many of the remaining rows to take next. It leaves no row alone, which would be slow."""
    return 2 if rest == 4 else min(3, rest)


@contextmanager
def _repeat(b: ir.IRBuilder, count: ir.Value) -> Iterator[ir.Value]:
    """A loop that runs at least once, and so needs no test at its start."""
    before, body, after = b.block, b.append_basic_block(), b.append_basic_block()
    b.branch(body)
    b.position_at_end(body)
    index = b.phi(I64)
    yield index
    following = b.add(index, I64(1))
    index.add_incoming(I64(0), before)
    index.add_incoming(following, b.block)
    b.cbranch(b.icmp_signed("<", following, count), body, after)
    b.position_at_end(after)


def _each_size(b: ir.IRBuilder, size: ir.Value, largest: int) -> Iterator[int]:
    """A branch for each size, so that one compilation serves all. Larger ones take the largest."""
    last, done = b.append_basic_block(), b.append_basic_block()
    choice = b.switch(size, last)
    for constant in range(1, largest + 1):
        branch = b.append_basic_block() if constant < largest else last
        choice.add_case(I64(constant), branch)
        b.position_at_end(branch)
        yield constant
        b.branch(done)
    b.position_at_end(done)


class _Cells:
    """A Numba array, in the code being generated."""

    def __init__(self, context: Any, b: ir.IRBuilder, array_type: Any, array: ir.Value) -> None:
        self.context, self.b, self.type = context, b, array_type
        self.array = context.make_array(array_type)(context, b, array)

    def at(self, *indices: ir.Value) -> ir.Value:
        return cgutils.get_item_pointer(self.context, self.b, self.type, self.array, indices)

    def row(self, index: ir.Value) -> ir.Value:
        return _row(self.b, self.b.load(self.at(index)))

    def spread(self, *indices: ir.Value) -> ir.Value:
        return broadcast(self.b, self.b.load(self.at(*indices)), REGISTER_FLOATS)


def _operands(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> list[Any]:
    return [
        _Cells(context, b, kind, arg) if isinstance(kind, types.Array) else arg
        for kind, arg in zip(signature.args, args, strict=True)
    ]


def _from(b: ir.IRBuilder, first: ir.Value, count: int) -> list[ir.Value]:
    return [b.add(first, I64(offset)) for offset in range(count)]


def _row(b: ir.IRBuilder, address: ir.Value) -> ir.Value:
    return b.inttoptr(address, REGISTER.as_pointer())


def _places(b: ir.IRBuilder, row: ir.Value, start: ir.Value, length: int) -> list[ir.Value]:
    first = b.gep(row, [start])
    return [b.gep(first, [I64(offset)]) for offset in range(length)]


def _load(b: ir.IRBuilder, row: ir.Value, start: ir.Value, length: int = 1) -> list[ir.Value]:
    return [b.load(place, align=4) for place in _places(b, row, start, length)]


def _store(b: ir.IRBuilder, row: ir.Value, start: ir.Value, values: list[ir.Value]) -> None:
    for place, value in zip(_places(b, row, start, len(values)), values, strict=True):
        b.store(value, place, align=4)


def _add(b: ir.IRBuilder, row: ir.Value, start: ir.Value, factor: Any, values: list[Any]) -> None:
    for place, value in zip(_places(b, row, start, len(values)), values, strict=True):
        b.store(_multiply_add(b, factor, value, b.load(place, align=4)), place, align=4)


def _multiply_add(b: ir.IRBuilder, x: ir.Value, y: ir.Value, z: ir.Value) -> ir.Value:
    return call(b, f"llvm.fmuladd.v{REGISTER_FLOATS}f32", REGISTER, x, y, z)


def _divided_up(b: ir.IRBuilder, value: ir.Value, divisor: int) -> ir.Value:
    return b.udiv(b.add(value, I64(divisor - 1)), I64(divisor))


def _accumulators(b: ir.IRBuilder, rows: int, columns: int) -> list[list[ir.Value]]:
    return [[cgutils.alloca_once_value(b, ZERO) for _ in range(columns)] for _ in range(rows)]


def _accumulate(b: ir.IRBuilder, sums: list[list[ir.Value]], xs: list[Any], ys: list[Any]) -> None:
    """sums[i][j] += xs[i] * ys[j]"""
    for j, y in enumerate(ys):
        for i, x in enumerate(xs):
            b.store(_multiply_add(b, x, y, b.load(sums[i][j])), sums[i][j])


def _totals(b: ir.IRBuilder, vectors: list[ir.Value]) -> ir.Value:
    """The sums of four vectors. Shuffles across groups of four lanes are slow, so come last."""

    def fold(x: ir.Value, y: ir.Value, order: list[int], distance: int) -> ir.Value:
        return b.fadd(shuffle(b, x, y, order), shuffle(b, x, y, [i + distance for i in order]))

    def in_each_group(*lanes: int) -> list[int]:
        return [group + lane for group in range(0, REGISTER_FLOATS, 4) for lane in lanes]

    width = REGISTER_FLOATS
    order = in_each_group(0, width, 1, width + 1)
    pairs = [fold(vectors[at], vectors[at + 1], order, 2) for at in (0, 2)]
    total = fold(pairs[0], pairs[1], in_each_group(0, 1, width, width + 1), 2)
    while (width := width // 2) >= DOTS:
        total = fold(total, total, list(range(width)), width)
    return total


@intrinsic
def set_dots(
    _: Any, scores: Any, rows: Any, first: Any, size: Any, others: Any, count: Any, registers: Any
) -> Any:
    """scores[i, j] = rows[i] . others[j], for the block of i from `first`, and j below `count`.

    `count` is rounded up to a multiple of four.
    """

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        scores, rows, first, size, others, count, registers = _operands(context, b, signature, args)
        for block in _each_size(b, size, len(STRETCHES)):
            with _repeat(b, _divided_up(b, count, DOTS)) as group:
                places, j = _from(b, first, block), b.mul(group, I64(DOTS))
                sides = [rows.row(i) for i in places], [others.row(k) for k in _from(b, j, DOTS)]
                sums = _accumulators(b, block, DOTS)
                with _repeat(b, registers) as at:
                    _accumulate(
                        b, sums, *([_load(b, row, at)[0] for row in side] for side in sides)
                    )
                for i, own in zip(places, sums, strict=True):
                    totals = _totals(b, list(map(b.load, own)))
                    b.store(totals, b.bitcast(scores.at(i, j), totals.type.as_pointer()), align=4)

    n = types.intp
    return types.void(scores, rows, n, n, others, n, n), emit


def _stretches(b: ir.IRBuilder, registers: ir.Value, longest: int) -> Iterator[tuple[Any, int]]:
    """A loop over a row, in stretches that fit in registers: the start and the length of each."""
    with _repeat(b, _divided_up(b, registers, longest)) as number:
        start = b.mul(number, I64(longest))
        for length in _each_size(b, b.sub(registers, start), longest):
            yield start, length


def _weighted_sums(
    b: ir.IRBuilder, size: Any, factor: Any, rows: _Cells, count: Any, registers: Any
) -> Iterator[tuple[int, ir.Value, list[ir.Value]]]:
    """Each stretch of a block's sums of factor(i, j) * rows[j]: its i, its start and its values."""
    for block in _each_size(b, size, len(STRETCHES)):
        for start, length in _stretches(b, registers, STRETCHES[block]):
            sums = _accumulators(b, block, length)
            with _repeat(b, count) as j:
                factors = [factor(i, j) for i in range(block)]
                _accumulate(b, sums, factors, _load(b, rows.row(j), start, length))
            yield from ((i, start, list(map(b.load, own))) for i, own in enumerate(sums))


@intrinsic
def set_sums(
    _: Any, targets: Any, first: Any, size: Any, factors: Any, rows: Any, count: Any, registers: Any
) -> Any:
    """targets[i] = the sum of factors[i, j] * rows[j] over j below `count`, for a block of i."""

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        targets, first, size, factors, *summed = _operands(context, b, signature, args)
        own = _from(b, first, len(STRETCHES))
        stretches = _weighted_sums(b, size, lambda i, j: factors.spread(own[i], j), *summed)
        for i, start, sums in stretches:
            _store(b, targets.row(own[i]), start, sums)

    n = types.intp
    return types.void(targets, n, n, factors, rows, n, n), emit


@intrinsic
def add_sums(
    _: Any, targets: Any, rates: Any, first: Any, size: Any, factors: Any, rows: Any, count: Any,
    registers: Any,
) -> Any:  # fmt: skip
    """targets[i] += rates[i] * the sum of factors[j, i] * rows[j]. Targets may be the same row."""

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        targets, rates, first, size, factors, *summed = _operands(context, b, signature, args)
        own = _from(b, first, len(STRETCHES))
        stretches = _weighted_sums(b, size, lambda i, j: factors.spread(j, own[i]), *summed)
        for i, start, sums in stretches:
            _add(b, targets.row(own[i]), start, rates.spread(own[i]), sums)

    n = types.intp
    return types.void(targets, rates, n, n, factors, rows, n, n), emit


@intrinsic
def set_mean(_: Any, target: Any, rows: Any, count: Any, registers: Any) -> Any:
    """target = the mean of rows[:count], of which there is at least one."""

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        target, rows, count, registers = _operands(context, b, signature, args)
        share = broadcast(b, b.fdiv(F32(1), b.sitofp(count, F32)), REGISTER_FLOATS)
        for _, start, sums in _weighted_sums(b, I64(1), lambda *_: share, rows, count, registers):
            _store(b, _row(b, target), start, sums)

    return types.void(types.int64, rows, types.intp, types.intp), emit


@intrinsic
def add_to_each(
    _: Any, targets: Any, rates: Any, first: Any, count: Any, source: Any, registers: Any
) -> Any:
    """targets[i] += rates[i] * source, for `count` of i from `first`, and at least one."""

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        targets, rates, first, count, source, registers = _operands(context, b, signature, args)
        for start, length in _stretches(b, registers, STRETCHES[1]):
            values = _load(b, _row(b, source), start, length)
            with _repeat(b, count) as i:
                _add(b, targets.row(b.add(first, i)), start, rates.spread(b.add(first, i)), values)

    n = types.intp
    return types.void(targets, rates, n, n, types.int64, n), emit


@intrinsic
def clear(_: Any, target: Any, registers: Any) -> Any:
    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        with _repeat(b, args[1]) as at:
            _store(b, _row(b, args[0]), at, [ZERO])

    return types.void(types.int64, types.intp), emit


@intrinsic
def add_row(_: Any, target: Any, source: Any, factor: Any, registers: Any) -> Any:
    """target += factor * source"""

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        out, x, scale = _row(b, args[0]), _row(b, args[1]), broadcast(b, args[2], REGISTER_FLOATS)
        with _repeat(b, args[3]) as at:
            _add(b, out, at, scale, _load(b, x, at))

    return types.void(types.int64, types.int64, types.float32, types.intp), emit


@intrinsic
def add_product(_: Any, target: Any, left: Any, right: Any, factor: Any, registers: Any) -> Any:
    """target += factor * left * right, element by element."""

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        out, x, y = (_row(b, address) for address in args[:3])
        scale = broadcast(b, args[3], REGISTER_FLOATS)
        with _repeat(b, args[4]) as at:
            _add(b, out, at, scale, [b.fmul(*_load(b, x, at), *_load(b, y, at))])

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
        lines = _divided_up(b, args[1], CACHE_LINE // (4 * REGISTER_FLOATS))
        with _repeat(b, lines) as line:
            _prefetch_line(b, b.add(args[0], b.mul(line, I64(CACHE_LINE))), True)

    return types.void(types.int64, types.intp), emit
