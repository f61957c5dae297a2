"""Choosing the dtype of a copy. The core counts all 64 bits of an integer, so no copy may round."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from ridgeloss._typing import Array

EXACT = 2**53  # float64 holds every integer up to this
# For long integers among floats. A long double would not do: on Windows and Apple's chips, it is
# float64. The high part is the nearest float64, and the low part what that leaves.
DOUBLED = np.dtype([("high", np.float64), ("low", np.float64)])


def may_be_rounded(floats: Array) -> bool:
    """Whether some of these may have been integers too long for float64. Quick, and errs to yes."""
    return bool(np.vdot(floats, floats) >= float(EXACT) ** 2)


def nearest(array: Array) -> Array:
    """Return numbers that NumPy can compute with."""
    return array["high"] if array.dtype.names else array


def exact_dtype(arrays: Sequence[Array]) -> np.dtype[Any]:
    """Return float64 if it holds all these numbers, else the plainest dtype that does."""
    if all(map(_fits_float64, arrays)):
        return np.dtype(np.float64)
    if any(array.dtype.kind not in "iub" for array in arrays):
        return DOUBLED
    ends = [int(end) for array in arrays if array.size for end in (array.min(), array.max())]
    return _integer_dtype(min(ends), max(ends))


def assignable(array: Array, dtype: np.dtype[Any]) -> Array:
    """Return the numbers in a form that NumPy can write to their `exact_dtype`."""
    if dtype != DOUBLED or array.dtype == DOUBLED:
        return array
    pairs = np.zeros(array.shape, DOUBLED)
    with np.errstate(over="ignore", invalid="ignore"):  # the high part shows it
        pairs["high"] = array
        if array.dtype.kind == "f":
            pairs["low"] = array - pairs["high"]
        elif array.itemsize == 8:  # in two halves, each of which float64 holds
            bottom = array & array.dtype.type(0xFFFFFFFF)
            pairs["low"] = (array - bottom) - pairs["high"] + bottom
    return pairs


def exact_numbers(objects: Array) -> Array:
    """Convert an array of Python's real numbers."""
    floats = objects.astype(np.float64)
    is_long = np.isfinite(floats) & (abs(floats) >= EXACT)
    integers = [int(number) for number in objects[is_long]]
    if integers == floats[is_long].tolist():
        return floats
    dtype = DOUBLED
    if all(isinstance(number, Integral) for number in objects.flat):
        dtype = _integer_dtype(min(map(int, objects.flat)), max(map(int, objects.flat)))
    if dtype == DOUBLED:
        exact = assignable(floats, dtype)
        exact["low"][is_long] = [float(number - int(float(number))) for number in integers]
    else:
        exact = np.where(is_long, 0, floats).astype(dtype)
        exact[is_long] = np.array(integers, dtype)
    return exact


def _fits_float64(array: Array) -> bool:
    if array.dtype == DOUBLED:
        return False
    if array.dtype.kind == "f" and array.itemsize > 8:
        with np.errstate(over="ignore"):
            return bool((array == array.astype(np.float64)).all())
    if array.dtype.kind == "f" or array.itemsize < 8 or not array.size:
        return True
    return int(array.min()) >= -EXACT and int(array.max()) <= EXACT


def _integer_dtype(least: int, most: int) -> np.dtype[Any]:
    if least >= -(2**63) and most < 2**63:
        return np.dtype(np.int64)
    return np.dtype(np.uint64) if least >= 0 and most < 2**64 else DOUBLED
