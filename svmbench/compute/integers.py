"""Dot products of small integers, packed into 32-bit words, in vector instructions.

An int32 word holds two int16, and a uint32 word four bytes. Sums wrap around at 2^32, so they are
exact wherever the final one fits.
"""

import platform
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from svmbench.compute.processor import FEATURES
from svmbench.compute.simd import VECTOR_BYTES, VectorType, fma, shuffle

#: Whether one instruction multiplies and adds four pairs of bytes, or two of int16, in each lane.
HAS_VNNI = "avx512vnni" in FEATURES or "avxvnni" in FEATURES
#: Every x86 processor multiplies two pairs of int16 in a lane, which beats float32.
HAS_PAIRS = platform.machine().lower() in ("x86_64", "amd64")

_VNNI_LANES = 16 if "avx512vnni" in FEATURES and VECTOR_BYTES > 64 else 8


def _multiply_add(_: Any, a: Any, b: Any, sums: Any) -> Any:
    """sums + a b, lane by lane. For words, a b is a dot product; of bytes, `a` has the unsigned."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if isinstance(a.dtype, types.Float):
            return fma(builder, *args)
        if HAS_VNNI:
            return _by_register(builder, "vpdpwssd" if a.dtype.signed else "vpdpbusd", *args)
        return builder.add(args[2], _pair_sums(builder, args[0], args[1]))

    is_known = a.dtype != types.uint32 or HAS_VNNI
    return (sums(a, b, sums), emit) if a == b == sums and is_known else None


def _by_register(builder: Any, instruction: str, a: Any, b: Any, sums: Any) -> Any:
    kind = ir.VectorType(sums.type.element, _VNNI_LANES)
    name = f"llvm.x86.avx512.{instruction}.{32 * _VNNI_LANES}"
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(kind, [kind] * 3), name
    )
    parts = [
        builder.call(
            function, [shuffle(builder, v, range(low, low + kind.count)) for v in (sums, a, b)]
        )
        for low in range(0, sums.type.count, kind.count)
    ]
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [shuffle(builder, parts[i], both, parts[i + 1]) for i in range(0, len(parts), 2)]
    return parts[0]


def _pair_sums(builder: Any, a: Any, b: Any) -> Any:
    """In the form that LLVM knows for one instruction, where the processor has it."""
    count = 2 * a.type.count
    halves, wide = ir.VectorType(ir.IntType(16), count), ir.VectorType(a.type.element, count)
    products = builder.mul(*(builder.sext(builder.bitcast(v, halves), wide) for v in (a, b)))
    return builder.add(*(shuffle(builder, products, range(k, count, 2)) for k in (0, 1)))


def _load_as(_: Any, words: Any, offset: Any, like: Any) -> Any:
    """Signed 32-bit sums from `offset` on, as a vector in the precision of the array `like`."""
    kind = VectorType(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(words)(context, builder, args[0]).data
        pointer = ir.VectorType(data.type.pointee, kind.count).as_pointer()
        sums = builder.load(builder.bitcast(builder.gep(data, [args[1]]), pointer), align=1)
        return builder.sitofp(sums, context.get_value_type(kind))

    return kind(words, types.intp, like), emit


multiply_add: Any = intrinsic(_multiply_add)
load_as: Any = intrinsic(_load_as)
