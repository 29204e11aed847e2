"""Generates vector code for the host: loops, and sums that stay in registers.

The Python loops here run at compile time, and so unroll.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils

from w2v.engines.numba.lanes import F32, I64, broadcast, call, shuffle

_FEATURES = config.CPU_FEATURES or binding.get_host_cpu_features().flatten()
REGISTER_FLOATS = 16 if "+avx512f" in _FEATURES else 8
# For a block of so many rows: the registers of each that are summed at a time. AVX2 has 16
# registers, and AVX-512 has 32.
STRIPS_BY_WIDTH = {8: {1: 13, 2: 6, 3: 4}, 16: {1: 8, 2: 8, 3: 8}}
STRIPS = STRIPS_BY_WIDTH[REGISTER_FLOATS]
DOTS = 4  # of each row, at a time

REGISTER = ir.VectorType(F32, REGISTER_FLOATS)
ZERO = ir.Constant(REGISTER, None)


@contextmanager
def repeat(b: ir.IRBuilder, count: ir.Value) -> Iterator[ir.Value]:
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


def each_size(b: ir.IRBuilder, size: ir.Value, largest: int) -> Iterator[int]:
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


class Cells:
    """A Numba array, in the code being generated."""

    def __init__(self, context: Any, b: ir.IRBuilder, array_type: Any, array: ir.Value) -> None:
        self.context, self.b, self.type = context, b, array_type
        self.array = context.make_array(array_type)(context, b, array)

    def at(self, *indices: ir.Value) -> ir.Value:
        return cgutils.get_item_pointer(self.context, self.b, self.type, self.array, indices)

    def row(self, index: ir.Value) -> ir.Value:
        return row_at(self.b, self.b.load(self.at(index)))

    def spread(self, *indices: ir.Value) -> ir.Value:
        return broadcast(self.b, self.b.load(self.at(*indices)), REGISTER_FLOATS)


def operands(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> list[Any]:
    return [
        Cells(context, b, kind, arg) if isinstance(kind, types.Array) else arg
        for kind, arg in zip(signature.args, args, strict=True)
    ]


def counting_from(b: ir.IRBuilder, first: ir.Value, count: int) -> list[ir.Value]:
    return [b.add(first, I64(offset)) for offset in range(count)]


def row_at(b: ir.IRBuilder, address: ir.Value) -> ir.Value:
    return b.inttoptr(address, REGISTER.as_pointer())


def _places(b: ir.IRBuilder, row: ir.Value, start: ir.Value, length: int) -> list[ir.Value]:
    first = b.gep(row, [start])
    return [b.gep(first, [I64(offset)]) for offset in range(length)]


def load_strip(b: ir.IRBuilder, row: ir.Value, start: ir.Value, length: int = 1) -> list[ir.Value]:
    return [b.load(place, align=4) for place in _places(b, row, start, length)]


def store_strip(b: ir.IRBuilder, row: ir.Value, start: ir.Value, values: list[ir.Value]) -> None:
    for place, value in zip(_places(b, row, start, len(values)), values, strict=True):
        b.store(value, place, align=4)


def add_to_strip(
    b: ir.IRBuilder, row: ir.Value, start: ir.Value, factor: Any, values: list[Any]
) -> None:
    for place, value in zip(_places(b, row, start, len(values)), values, strict=True):
        b.store(_multiply_add(b, factor, value, b.load(place, align=4)), place, align=4)


def _multiply_add(b: ir.IRBuilder, x: ir.Value, y: ir.Value, z: ir.Value) -> ir.Value:
    return call(b, f"llvm.fmuladd.v{REGISTER_FLOATS}f32", REGISTER, x, y, z)


def divided_up(b: ir.IRBuilder, value: ir.Value, divisor: int) -> ir.Value:
    return b.udiv(b.add(value, I64(divisor - 1)), I64(divisor))


def accumulators(b: ir.IRBuilder, rows: int, columns: int) -> list[list[ir.Value]]:
    return [[cgutils.alloca_once_value(b, ZERO) for _ in range(columns)] for _ in range(rows)]


def accumulate(b: ir.IRBuilder, sums: list[list[ir.Value]], xs: list[Any], ys: list[Any]) -> None:
    """sums[i][j] += xs[i] * ys[j]"""
    for j, y in enumerate(ys):
        for i, x in enumerate(xs):
            b.store(_multiply_add(b, x, y, b.load(sums[i][j])), sums[i][j])


def horizontal_sums(b: ir.IRBuilder, vectors: list[ir.Value]) -> ir.Value:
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


def each_strip(b: ir.IRBuilder, registers: ir.Value, longest: int) -> Iterator[tuple[Any, int]]:
    """A loop over a row, in strips that fit in registers: the start and the length of each."""
    with repeat(b, divided_up(b, registers, longest)) as number:
        start = b.mul(number, I64(longest))
        for length in each_size(b, b.sub(registers, start), longest):
            yield start, length
