"""`Lanes`: eight float32 values in one register, as a Numba type with arithmetic."""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from w2v.engines.numba.compiling import FAST, OPTIONS

LANES = 8
I32, I64, F32 = ir.IntType(32), ir.IntType(64), ir.FloatType()
VECTOR, INTEGERS = ir.VectorType(F32, LANES), ir.VectorType(I32, LANES)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: Lanes) -> None:
        super().__init__(manager, lanes_type, VECTOR)


lanes = Lanes()


def shuffle(b: ir.IRBuilder, left: ir.Value, right: ir.Value, order: list[int]) -> ir.Value:
    return b.shuffle_vector(left, right, ir.Constant(ir.VectorType(I32, len(order)), order))


def broadcast(b: ir.IRBuilder, value: ir.Value, count: int = LANES) -> ir.Value:
    first = b.insert_element(ir.Constant(ir.VectorType(F32, count), None), value, I32(0))
    return shuffle(b, first, first, [0] * count)


def call(b: ir.IRBuilder, name: str, result: ir.Type, *args: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return b.call(cgutils.get_or_insert_function(b.module, signature, name), args)


def _address(context: Any, b: ir.IRBuilder, array_type: Any, array: Any, at: Any) -> ir.Value:
    data = context.make_array(array_type)(context, b, array).data
    return b.bitcast(b.gep(data, [at]), VECTOR.as_pointer())


@intrinsic
def load(_: Any, row: Any, at: Any) -> Any:
    """row[at : at + 8]"""

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return b.load(_address(context, b, row, *args), align=4)

    return lanes(row, types.intp), emit


@intrinsic
def store(_: Any, row: Any, at: Any, value: Any) -> Any:
    """row[at : at + 8] = value"""

    def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> None:
        b.store(args[2], _address(context, b, row, *args[:2]), align=4)

    return types.void(row, types.intp, lanes), emit


@intrinsic
def lane_numbers(_: Any) -> Any:
    return lanes(), lambda *_: ir.Constant(VECTOR, [float(lane) for lane in range(LANES)])


def _operation(build: Callable[..., ir.Value], result: Any = lanes) -> Callable[..., Any]:
    """Type an operation whose operands are lanes, or numbers that stand for eight copies."""

    def typed(*operands: Any) -> Any:
        def emit(context: Any, b: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
            vectors = [
                arg if kind == lanes else broadcast(b, context.cast(b, arg, kind, types.float32))
                for arg, kind in zip(args, operands, strict=True)
            ]
            return build(b, *vectors)

        return result(*operands), emit

    return typed


def _unary(build: Callable[..., ir.Value], result: Any = lanes) -> Any:
    return intrinsic(lambda _, x: _operation(build, result)(x))


def _binary(build: Callable[..., ir.Value]) -> Any:
    return intrinsic(lambda _, x, y: _operation(build)(x, y))


def _arithmetic(symbol: Any, instruction: str) -> None:
    apply = _binary(lambda b, x, y: getattr(b, instruction)(x, y, flags=FAST))

    @overload(symbol, jit_options={"forceinline": True, **OPTIONS})
    def _(x, y):  # type: ignore[no-untyped-def]  # Numba wants the lambda's very signature
        return (lambda x, y: apply(x, y)) if lanes in (x, y) else None


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")


def _larger(b: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return b.select(b.fcmp_ordered(">", y, x), y, x)  # a NaN in x stays


def _fold(combine: Callable[..., ir.Value]) -> Any:
    def build(b: ir.IRBuilder, x: ir.Value) -> ir.Value:
        for distance in (4, 2, 1):
            x = combine(b, x, shuffle(b, x, x, [lane ^ distance for lane in range(LANES)]))
        return b.extract_element(x, I32(0))

    return _unary(build, types.float32)


def _constant(value: float) -> ir.Value:
    return ir.Constant(VECTOR, [float(value)] * LANES)


def _polynomial(b: ir.IRBuilder, x: ir.Value, coefficients: list[float]) -> ir.Value:
    result = _constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = b.fadd(b.fmul(result, x, flags=FAST), _constant(coefficient), flags=FAST)
    return result


def _exp(b: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """For x <= 0: 2^n goes into the exponent bits and a Taylor series gives the rest.

    The floor keeps later products clear of subnormal numbers, which are very slow.
    """
    power = b.fmul(_larger(b, x, _constant(-30)), _constant(math.log2(math.e)))
    whole = call(b, f"llvm.rint.v{LANES}f32", VECTOR, power)
    series = [math.log(2) ** n / math.factorial(n) for n in range(6)]
    biased = b.add(b.fptosi(whole, INTEGERS), ir.Constant(INTEGERS, [127] * LANES))
    scale = b.bitcast(b.shl(biased, ir.Constant(INTEGERS, [23] * LANES)), VECTOR)
    return b.fmul(_polynomial(b, b.fsub(power, whole), series), scale)


def _log1p(b: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """For x in [0, 1]: the series of 2 atanh(x / (2 + x))."""
    t = b.fdiv(x, b.fadd(x, _constant(2)), flags=FAST)
    return b.fmul(t, _polynomial(b, b.fmul(t, t), [2, 2 / 3, 2 / 5, 2 / 7]))


filled = _unary(lambda b, x: x)
magnitude = _unary(lambda b, x: call(b, f"llvm.fabs.v{LANES}f32", VECTOR, x))
exp, log1p = _unary(_exp), _unary(_log1p)
maximum = _binary(_larger)
above = _binary(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), _constant(1), _constant(0)))
total, largest = _fold(lambda b, x, y: b.fadd(x, y)), _fold(_larger)
