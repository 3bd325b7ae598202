"""A fleet's states are too many for the processor's caches, so the loop asks for the next key's ahead of time."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from amiss.maths.detector.compiled import compiled
from amiss.maths.detector.state import Field, Key

_LINE_BYTES = 64


def _offset(dtype: Any, *names: str) -> int:
    return dtype.fields[names[0]][1] + _offset(dtype[names[0]], *names[1:]) if names else 0


_KEY_BYTES, _FIELD_BYTES = _offset(Key.dtype, "clock", "arrivals"), _offset(Field.dtype, "peaks", "pending")
_BASELINE, _HISTORY = _offset(Field.dtype, "baseline"), _offset(Field.dtype, "history")


@compiled
def prefetch_key(keys: np.ndarray, matrices: np.ndarray, row: int) -> None:
    _prefetch(keys, row * keys.strides[0], _KEY_BYTES)
    _prefetch(matrices, row * matrices.strides[0], min(matrices.strides[0], 1024))


@compiled
def prefetch_field(fields: np.ndarray, row: int, j: int) -> None:
    start = row * fields.strides[0] + j * fields.strides[1]
    _prefetch(fields, start, _FIELD_BYTES)
    _prefetch(fields, start + _BASELINE, 2 * _LINE_BYTES)
    _prefetch(fields, start + _HISTORY, 2 * _LINE_BYTES)


@compiled
def _prefetch(array: np.ndarray, start: int, size: int) -> None:
    """`start` and `size` count bytes."""
    for offset in range(start, start + size + _LINE_BYTES - 1, _LINE_BYTES):
        _touch(array.ctypes.data + np.uint64(offset))


def _touch(address: Any) -> None:
    """Without the compiler, it does nothing."""


@overload(_touch)
def _compiled_touch(address):  # type: ignore[no-untyped-def]  # Numba compares it with the lambda's signature.
    return lambda address: _prefetch_line(address)


@intrinsic
def _prefetch_line(_: Any, address: Any) -> Any:
    def write_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        for_writing, keep_near, is_data = map(cgutils.int32_t, (1, 3, 1))
        builder.call(function, [builder.inttoptr(arguments[0], cgutils.voidptr_t), for_writing, keep_near, is_data])

    return types.void(address), write_code
