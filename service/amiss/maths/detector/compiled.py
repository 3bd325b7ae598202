"""How the detector's functions are compiled, and how its state is declared."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, TypeVar, get_args

import numpy as np
from numba.extending import register_jitable

# NaN marks what is missing, so the compiler may not assume it away. Sums keep their order, so a replay is exact.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "fastmath": {"arcp", "contract", "nsz"}}

Float32 = Annotated[float, "<f4"]
Int32 = Annotated[int, "<i4"]
Int8 = Annotated[int, "i1"]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_PLAIN_TYPES = {float: "<f8", int: "<i8", bool: "?"}


class Struct:
    """The type of one row of a structured array, whose members are read and written by attribute.

    A subclass is never instantiated. Its annotations serve mypy, and give NumPy the `dtype`. An array member is
    declared as `Annotated[np.ndarray, dtype, shape]`. Zero bytes must be a valid, fresh value.

    >>> class Total(Struct):
    ...     count: Int32
    ...     sums: Annotated[np.ndarray, "<f8", 2]
    >>> total = Total.new()
    >>> total.sums[1] += 5
    >>> total.sums
    array([0., 5.])
    """

    dtype: ClassVar[np.dtype]

    def __init_subclass__(cls) -> None:
        members = [(name, *_layout_of(kind)) for name, kind in cls.__annotations__.items()]
        if hidden := [name for name, *_ in members if hasattr(np.record, name)]:
            raise TypeError(f"NumPy's own attribute would hide {cls.__name__}.{hidden[0]}")
        packed = np.dtype(members, align=True)
        # NumPy does not align a record inside another, so each takes whole words.
        spec: Any = {"names": packed.names, "formats": [packed[name] for name, *_ in members]}
        cls.dtype = np.dtype((np.record, np.dtype(spec | {"itemsize": -(-packed.itemsize // 8) * 8}, align=True)))

    @classmethod
    def new(cls) -> Any:
        return np.zeros(1, cls.dtype)[0]


def _layout_of(kind: Any) -> tuple:
    return get_args(kind)[1:] or (_PLAIN_TYPES.get(kind) or kind.dtype,)


def compiled(function: _Function) -> _Function:
    """Compiled code that calls the function gets it compiled. Python, as in a test, gets it as it is."""
    return register_jitable(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(function)


def inlined(function: _Function) -> _Function:
    """As `compiled`, but copied into each caller, so that a loop with constant bounds there is vectorised."""
    return register_jitable(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **OPTIONS)(function)


@inlined
def indices(first: int, end: int) -> range:
    """Only a loop whose indices are known not to be negative is vectorised."""
    return range(max(first, 0), end)


@register_jitable(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS | {"fastmath": True})
def dot(left: np.ndarray, right: np.ndarray) -> float:
    """For arrays without NaN. The order of this sum is left to the compiler, which makes it several times faster."""
    total = left.dtype.type(0)
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@compiled
def clip(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


@compiled
def side_index(side: float) -> int:
    """Arrays of two hold the upper side first."""
    return 0 if side > 0 else 1
