"""Choosing the dtype of a copy. The core counts all 64 bits of an integer, so no copy may round."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from ridgeloss._typing import Array

_EXACT = 2**53  # float64 holds every integer up to this


def may_be_rounded(floats: Array) -> bool:
    """Whether some of these may have been integers too long for float64. Quick, and errs to yes."""
    return bool(np.vdot(floats, floats) >= float(_EXACT) ** 2)


def exact_dtype(arrays: Sequence[Array]) -> np.dtype[Any]:
    """Return float64 if it holds all these numbers, else the plainest dtype that does."""
    if all(map(_fits_float64, arrays)):
        return np.dtype(np.float64)
    if any(array.dtype.kind == "f" for array in arrays):
        return np.dtype(np.longdouble)
    ends = [int(end) for array in arrays if array.size for end in (array.min(), array.max())]
    return _integer_dtype(min(ends), max(ends))


def exact_numbers(objects: Array) -> Array:
    """Convert an array of Python's real numbers."""
    floats = objects.astype(np.float64)
    is_long = np.isfinite(floats) & (abs(floats) >= _EXACT)
    integers = [int(number) for number in objects[is_long]]
    if integers == floats[is_long].tolist():
        return floats
    dtype: np.dtype[Any] = np.dtype(np.longdouble)
    if all(isinstance(number, Integral) for number in objects.flat):
        dtype = _integer_dtype(min(map(int, objects.flat)), max(map(int, objects.flat)))
    exact = np.where(is_long, 0, floats).astype(dtype)
    exact[is_long] = [dtype.type(number) for number in integers]
    return exact


def _fits_float64(array: Array) -> bool:
    if array.dtype.kind == "f" and array.itemsize > 8:
        with np.errstate(over="ignore"):
            return bool((array == array.astype(np.float64)).all())
    if array.dtype.kind == "f" or array.itemsize < 8 or not array.size:
        return True
    return int(array.min()) >= -_EXACT and int(array.max()) <= _EXACT


def _integer_dtype(least: int, most: int) -> np.dtype[Any]:
    if least >= -(2**63) and most < 2**63:
        return np.dtype(np.int64)
    return np.dtype(np.uint64 if least >= 0 and most < 2**64 else np.longdouble)
