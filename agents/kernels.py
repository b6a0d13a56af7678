"""How this package's kernels are compiled, and the priority queue that they share.

Kernels allocate nothing: they work in arrays of records that their callers pass in. Without reference counts they
compile and run several times faster.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

Records = NDArray[Any]
Record = Any
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    return cast(Function, njit(cache=True, **_OPTIONS)(function))


def inner(function: Function) -> Function:
    """Compile a function that only kernels call; it is cached as part of them."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return cast(Function, njit(**options)(function))


def record(*, ints: str = "", longs: str = "", floats: str = "") -> np.dtype[Any]:
    """Return the type of a record with these fields: 32-bit integers, 64-bit integers and floats."""
    kinds = {"f8": floats, "i8": longs, "i4": ints}
    return np.dtype([(name, kind) for kind, names in kinds.items() for name in names.split()], align=True)


_ENTRY = record(longs="value", floats="key")


def new_heap(size: int) -> Records:
    """Return an empty binary heap. Its entries start at index 1; entry 0 counts them."""
    return np.zeros(size + 1, _ENTRY)


@inner
def is_empty(heap: Records) -> bool:
    return bool(heap[0].value == 0)


@inner
def push(heap: Records, key: float, item: int) -> None:
    heap[0].value += 1
    at = heap[0].value
    while at > 1 and key < heap[at >> 1].key:
        heap[at] = heap[at >> 1]
        at >>= 1
    heap[at].key, heap[at].value = key, item


@inner
def pop(heap: Records) -> tuple[float, int]:
    """Remove the entry with the least key, and return its key and item."""
    least = heap[1].key, heap[1].value
    last = heap[0].value
    heap[0].value -= 1
    at, child = 1, 2
    while child < last:
        child += heap[child + 1].key < heap[child].key
        if child == last or heap[last].key <= heap[child].key:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child
    heap[at] = heap[last]
    return least
