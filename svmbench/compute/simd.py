"""Explicit vectors for compiled code.

numba's loop vectoriser cannot keep a tile of sums in registers, find an arg-max, or vectorise
exp. These few operations can. A vector spans several hardware registers, so that each operation
is several independent instructions; LLVM splits it to suit the processor.

All of it is for compiled code only. Offsets count elements from the start of a contiguous array,
and nothing checks bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from svmbench.arrays import Array
from svmbench.compute.jit import compiled
from svmbench.compute.processor import FEATURES

Vector: TypeAlias = Any

# Four vectors of sums and one operand must fit in the registers: 32 x 64 bytes, or 16 x 32.
VECTOR_BYTES, _REGISTER_BYTES = (256, 64) if "avx512f" in FEATURES else (64, 32)

_INT32 = ir.IntType(32)


class VectorType(types.Type):  # type: ignore[misc,unused-ignore]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(name=f"Vector({dtype} x {self.count})")


def _vector_model(manager: Any, kind: VectorType) -> Any:
    element = manager.lookup(kind.dtype).get_value_type()
    return models.PrimitiveModel(manager, kind, ir.VectorType(element, kind.count))


register_model(VectorType)(_vector_model)


def _operation(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *values)` callable from compiled code; `result` types its result."""

    def declare(emit: Callable[..., Any]) -> Any:
        type_callable(emit)(lambda context: result)
        lower_builtin(emit, types.VarArg(types.Any))(lambda _, ir_, __, args: emit(ir_, *args))
        return emit

    return declare


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(array.data, [context.cast(builder, args[1], signature.args[1], types.intp)])


def shuffle(builder: Any, vector: Any, lanes: Any, second: Any = None) -> Any:
    mask = ir.Constant(ir.VectorType(_INT32, len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, second or vector, mask)


def _constant(kind: Any, value: float) -> Any:
    return ir.Constant(kind, [value] * kind.count)


def _width(_: Any, array: Any) -> Any:
    """How many of this array's elements a vector holds."""
    count = VectorType(array.dtype).count
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


def _item(_: Any, array: Any, offset: Any) -> Any:
    """One element, without the test for a negative index."""
    return array.dtype(array, offset), lambda *args: args[1].load(_address(*args))


def _prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start fetching an element that will be read soon."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])

    return types.none(array, offset), emit


def _load(_: Any, array: Any, offset: Any) -> Any:
    kind = VectorType(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = context.get_value_type(kind).as_pointer()
        address = _address(context, builder, signature, args)
        return builder.load(builder.bitcast(address, pointer), align=1)

    return kind(array, offset), emit


def _store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        builder.store(args[2], builder.bitcast(address, args[2].type.as_pointer()), align=1)

    return (types.none(array, offset, vector), emit) if vector.dtype == array.dtype else None


def _splat(_: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, in the precision of the array or vector `like`."""
    kind = VectorType(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        empty = ir.Constant(context.get_value_type(kind), ir.Undefined)
        scalar = context.cast(builder, args[1], value, kind.dtype)
        return shuffle(builder, builder.insert_element(empty, scalar, _INT32(0)), [0] * kind.count)

    return kind(like, value), emit


def _square_side(_: Any, array: Any) -> Any:
    """The side of the square that `transpose_square` moves: one hardware register."""
    side = _REGISTER_BYTES * 8 // array.dtype.bitwidth
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, side)


def _transpose_square(
    _: Any, source: Any, starts: Any, column: Any, factor: Any, target: Any, offset: Any
) -> Any:
    """target[offset + k * width + i] = factor * source[starts[i] + column + k], in registers."""
    side, stride = _REGISTER_BYTES * 8 // source.dtype.bitwidth, VectorType(source.dtype).count

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def at(argument: int, index: Any) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, args[argument])
            return builder.gep(array.data, [index])

        kind, whole = ir.VectorType(args[3].type, side), args[2].type
        scale = builder.insert_element(ir.Constant(kind, ir.Undefined), args[3], _INT32(0))
        scale, rows = shuffle(builder, scale, [0] * side), []
        for i in range(side):
            address = at(0, builder.add(builder.load(at(1, whole(i))), args[2]))
            row = builder.load(builder.bitcast(address, kind.as_pointer()), align=1)
            rows.append(_instruction(builder, "mul", row, scale))
        # Interleaving the first half of the rows with the second, log2(side) times, transposes.
        zipped = [lane // 2 + lane % 2 * side for lane in range(2 * side)]
        for _ in range(side.bit_length() - 1):
            rows = [
                shuffle(builder, rows[i], lanes, rows[i + side // 2])
                for i in range(side // 2)
                for lanes in (zipped[:side], zipped[side:])
            ]
        for k, row in enumerate(rows):
            address = at(4, builder.add(args[5], whole(k * stride)))
            builder.store(row, builder.bitcast(address, kind.as_pointer()), align=1)

    return types.none(source, starts, types.intp, source.dtype, target, types.intp), emit


square_side: Any = intrinsic(_square_side)
transpose_square: Any = intrinsic(_transpose_square)
width: Any = intrinsic(_width)
item: Any = intrinsic(_item)
prefetch: Any = intrinsic(_prefetch)
load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
splat: Any = intrinsic(_splat)


@compiled
def aligned(memory: Array) -> Array:
    """The part of an array from its first whole cache line on."""
    return memory[(-np.intp(memory.ctypes.data) % 64) // memory.itemsize :]


def _instruction(builder: Any, name: str, a: Vector, b: Vector) -> Vector:
    return getattr(builder, name if isinstance(a.type.element, ir.IntType) else f"f{name}")(a, b)


def _arithmetic(symbol: Any, name: str) -> None:
    def result(a: Any, b: Any) -> Any:
        return a if isinstance(a, VectorType) and a == b else None

    type_callable(symbol)(lambda context: result)
    lower_builtin(symbol, VectorType, VectorType)(
        lambda _, builder, __, args: _instruction(builder, name, *args)
    )


_arithmetic(operator.add, "add")
_arithmetic(operator.sub, "sub")
_arithmetic(operator.mul, "mul")
_arithmetic(operator.truediv, "div")


@_operation(lambda a, b, c: a)
def fma(builder: Any, a: Vector, b: Vector, c: Vector) -> Vector:
    """a * b + c"""
    bits = 32 if isinstance(a.type.element, ir.FloatType) else 64
    signature = ir.FunctionType(a.type, [a.type] * 3)
    name = f"llvm.fmuladd.v{a.type.count}f{bits}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [a, b, c])


@_operation(lambda a, b, then, otherwise: then)
def where_greater(builder: Any, a: Vector, b: Vector, then: Vector, otherwise: Vector) -> Vector:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@_operation(lambda a, b: a)
def maximum(builder: Any, a: Vector, b: Vector) -> Vector:
    return where_greater(builder, a, b, a, b)


@_operation(lambda vector: vector.dtype)
def largest(builder: Any, vector: Vector) -> Any:
    """The largest lane."""
    while (half := vector.type.count // 2) >= 1:
        low, high = range(half), range(half, 2 * half)
        vector = maximum(builder, shuffle(builder, vector, low), shuffle(builder, vector, high))
    return builder.extract_element(vector, _INT32(0))


@_operation(lambda like: like)
def lane_numbers(builder: Any, like: Vector) -> Vector:
    """0, 1, 2, ..."""
    return ir.Constant(like.type, [float(lane) for lane in range(like.type.count)])


@_operation(lambda t: t)
def exp2(builder: Any, t: Vector) -> Vector:
    """2^t for t <= 0, to about two roundings; exactly 1 at 0.

    t = k + f with k whole and |f| <= 1/2. A polynomial gives 2^f, and k goes into the exponent
    bits. Results stop at 2^-80 (float32) or 2^-700, well before the slow denormal numbers.
    """
    single = isinstance(t.type.element, ir.FloatType)
    bits, mantissa, degree, floor = (32, 23, 5, -80.0) if single else (64, 52, 11, -700.0)
    integers = ir.VectorType(ir.IntType(bits), t.type.count)
    t = maximum(builder, t, _constant(t.type, floor))
    # Adding this pushes the fraction out of the mantissa, and leaves k in its lowest bits.
    rounder = _constant(t.type, 1.5 * 2.0**mantissa)
    rounded = builder.fadd(t, rounder)
    f = builder.fsub(t, builder.fsub(rounded, rounder))
    *lower, power = (_constant(t.type, value) for value in _exp2_coefficients(degree))
    for coefficient in reversed(lower):
        power = fma(builder, power, f, coefficient)
    exponent = builder.shl(builder.bitcast(rounded, integers), _constant(integers, mantissa))
    return builder.bitcast(builder.add(builder.bitcast(power, integers), exponent), t.type)


def _exp2_coefficients(degree: int) -> list[float]:
    """Taylor's series of (2^f - 1)/f, shortened in the Chebyshev basis of [-1/2, 1/2]."""
    series = np.polynomial.Polynomial([math.log(2) ** k / math.factorial(k) for k in range(1, 20)])
    short = series.convert(kind=np.polynomial.Chebyshev, domain=[-0.5, 0.5]).truncate(degree)
    return [1.0, *map(float, short.convert(kind=np.polynomial.Polynomial).coef)]
