"""Sixteen complex numbers as one value in a kernel, so that each operation is a SIMD instruction.

Numba vectorises only loops that it can prove simple, and an FFT's are not. This type states the
vectors outright. LLVM splits them to fit any processor's registers.

A value holds the 16 real parts and then the 16 imaginary parts. In a float32 array, value `k` takes
the 32 floats from `32 k` on. Nothing here checks an array's bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_PART, _VALUE = (ir.VectorType(ir.FloatType(), count * LANES) for count in (1, 2))
_FUSED = ("contract",)
"""This flag lets LLVM fuse a product and a sum into one instruction."""


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("ComplexLanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VALUE))


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(picks))(picks))


def _spread(builder: Any, real: Any, imaginary: Any) -> Any:
    """Make a value with these two floats in every lane."""
    pair = ir.VectorType(ir.FloatType(), 2)(ir.Undefined)
    for place, part in enumerate((real, imaginary)):
        pair = builder.insert_element(pair, part, ir.IntType(32)(place))
    return _shuffle(builder, pair, pair, [0] * LANES + [1] * LANES)


def _point_at(context: Any, builder: Any, kind: Any, array: Any, index: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, array: Any, index: Any) -> Any:
    """Read value number `index` of a float32 array."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        first = builder.mul(given[1], given[1].type(2 * LANES))
        return builder.load(_point_at(context, builder, array, given[0], first, _VALUE), align=4)

    return _LANES(array, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write value number `index` of a float32 array."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        first = builder.mul(given[1], given[1].type(2 * LANES))
        place = _point_at(context, builder, array, given[0], first, _VALUE)
        builder.store(given[2], place, align=4)

    return types.void(array, types.intp, _LANES), emit


@intrinsic  # type: ignore[untyped-decorator]
def scale_parts(_: Any, value: Any, real: Any, imaginary: Any) -> Any:
    """Multiply the real parts by one number, and the imaginary parts by another."""

    def emit(_context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.fmul(given[0], _spread(builder, *given[1:]), flags=_FUSED)

    return _LANES(_LANES, types.float32, types.float32), emit


@intrinsic  # type: ignore[untyped-decorator]
def swap_parts(_: Any, value: Any) -> Any:
    """Exchange the real and the imaginary parts."""

    def emit(_context: Any, builder: Any, _: Any, given: Any) -> Any:
        return _shuffle(builder, given[0], given[0], [*range(LANES, 2 * LANES), *range(LANES)])

    return _LANES(_LANES), emit


@intrinsic  # type: ignore[untyped-decorator]
def transpose(_: Any, source: Any, source_rows: Any, target: Any, target_rows: Any) -> Any:
    """Transpose a block of 16 by 16 floats from one array into another.

    Each side's rows are given as the first one's index, the step to the next, and the number of the
    last row that exists. That row also stands in for any that follow it.
    """

    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        def point_at_rows(kind: Any, array: Any, rows: Any) -> list[Any]:
            first, step, last = (builder.extract_value(rows, field) for field in range(3))
            numbers = [last.type(row) for row in range(LANES)]
            numbers = [builder.select(builder.icmp_signed("<", n, last), n, last) for n in numbers]
            starts = [builder.add(first, builder.mul(number, step)) for number in numbers]
            return [_point_at(context, builder, kind, array, start, _PART) for start in starts]

        rows = [builder.load(place, align=4) for place in point_at_rows(source, *given[:2])]
        # Four perfect shuffles of 256 items, each a rotation of the index by one bit, transpose it.
        picks = [lane // 2 + lane % 2 * LANES for lane in range(2 * LANES)]
        for _ in range(4):
            pairs = zip(rows[: LANES // 2], rows[LANES // 2 :], strict=True)
            halves = (picks[:LANES], picks[LANES:])
            rows = [_shuffle(builder, *pair, half) for pair in pairs for half in halves]
        # The stand-ins are written first, so that the last row ends with its own values.
        for row, place in reversed([*zip(rows, point_at_rows(target, *given[2:]), strict=True)]):
            builder.store(row, place, align=4)

    rows_type = types.UniTuple(types.intp, 3)
    return types.void(source, rows_type, target, rows_type), emit


def _define_operator(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic  # type: ignore[untyped-decorator]
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(_context: Any, builder: Any, _: Any, given: Any) -> Any:
            return getattr(builder, instruction)(*given, flags=_FUSED)

        return _LANES(_LANES, _LANES), emit

    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
