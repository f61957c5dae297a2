"""Anything array-like, as a NumPy array of real numbers. What already is one is not copied."""

import numbers
import operator
import re
from typing import Any

import numpy as np

from ridgeloss._errors import Column, describe, first_true
from ridgeloss._inputs.integers import DOUBLED, exact_numbers, may_be_rounded
from ridgeloss._inputs.libraries import is_a
from ridgeloss._typing import Array

REAL_KINDS = "fiub"
_OTHER_KINDS = {
    "c": "complex numbers",
    "M": "dates",
    "m": "time spans",
    "S": "text",
    "T": "text",
    "U": "text",
}
# The table libraries' types that convert to numbers, or to objects that are then looked at.
_NUMBER_TYPE = re.compile(r"u?int\d|double|float|halffloat|bool|decimal|null|object")


def as_integer(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None


def as_array(name: str | Column, value: Any) -> Array:
    array = value if type(value) is np.ndarray else _convert(name, value)
    kind = array.dtype.kind
    if kind in REAL_KINDS or array.dtype == DOUBLED:
        return array
    if kind == "O":
        return _from_objects(name, array)
    if np.can_cast(array.dtype, np.float32):  # bfloat16 and its kin, from ml_dtypes
        return array.astype(np.float32)
    raise not_numbers(name, f"{_OTHER_KINDS.get(kind, 'records')} ({array.dtype})")


def not_numbers(name: str | Column, what: object) -> TypeError:
    return TypeError(f"{name} must hold real numbers, not {what}")


def _convert(name: str | Column, value: Any) -> Array:
    if isinstance(value, list | tuple):
        return _from_list(name, value)
    if is_a(value, "pandas.Series") and isinstance(value.dtype, np.dtype):
        return np.asarray(value.values)  # many times faster than converting the Series
    _refuse_hidden_meaning(name, value)
    if is_a(value, "torch.Tensor") and str(value.dtype) == "torch.bfloat16":
        value = value.float()  # NumPy has no such type
    elif is_a(value, "polars.Series") and str(value.dtype).endswith("Int128"):  # nor these
        floats: Array = value.cast(float).to_numpy()
        return np.array(value.to_list(), object) if may_be_rounded(floats) else floats
    return _ask_numpy(name, value)


def _ask_numpy(name: str | Column, value: Any) -> Array:
    try:
        return np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        ragged = isinstance(value, list | tuple) and isinstance(error, ValueError)
        cause = "is ragged" if ragged else "cannot be read as an array on the CPU"
        raise ValueError(f"{name} {cause}: {error}") from None


def _from_list(name: str | Column, items: Any) -> Array:
    # np.asarray drops the masks of a list's items, and rounds its integers if it also has a float.
    one_of_each_type = dict(zip(map(type, items), items, strict=True)).values()
    has_masks = any(is_a(item, "numpy.MaskedArray") for item in one_of_each_type)
    if has_masks and len({np.shape(item) for item in items}) == 1:
        refuse_masked(name, np.ma.stack(items))
    array = _ask_numpy(name, items)
    if array.dtype.char == "d" and may_be_rounded(array):
        return exact_numbers(np.array(items, object))
    return array


def refuse_masked(name: str | Column, array: Any) -> None:
    if array.dtype.names is None and np.ma.is_masked(array):
        raise ValueError(describe(name, first_true(np.ma.getmaskarray(array)), "masked"))


def _refuse_hidden_meaning(name: str | Column, value: Any) -> None:
    """Refuse what np.asarray would turn into numbers that mean something else."""
    if is_a(value, "pandas.Series", "pandas.Index", "pandas.ExtensionArray"):
        if value.dtype.kind not in REAL_KINDS and not _NUMBER_TYPE.match(str(value.dtype)):
            raise not_numbers(name, value.dtype)
    elif is_a(value, "pyarrow.Array", "pyarrow.ChunkedArray"):
        if not _NUMBER_TYPE.match(str(value.type)):
            raise not_numbers(name, value.type)
    elif is_a(value, "polars.Series"):
        if not _NUMBER_TYPE.match(str(value.dtype).lower().removeprefix("array(")):
            raise not_numbers(name, value.dtype)
        if value.dtype.is_nested() and value.null_count():  # a null row can keep its old numbers
            raise ValueError(describe(name, [value.is_null().arg_max()], "missing"))
    elif is_a(value, "polars.LazyFrame"):
        raise TypeError(f"{name} is a LazyFrame; collect() it, or stream it with from_batches")
    elif is_a(value, "numpy.MaskedArray"):
        refuse_masked(name, value)
    elif is_a(value, "torch.Tensor") and value.requires_grad:
        raise ValueError(f"{name} tracks gradients, which would be lost; pass {name}.detach()")


def _is_real(kind: type) -> bool:
    if issubclass(kind, np.timedelta64):  # registered as an integer
        return False
    # Decimal is a Number, but neither Real nor Complex.
    is_decimal = issubclass(kind, numbers.Number) and not issubclass(kind, numbers.Complex)
    return is_decimal or issubclass(kind, numbers.Real | np.bool_)


def _from_objects(name: str | Column, objects: Array) -> Array:
    others = {kind for kind in set(map(type, objects.flat)) if not _is_real(kind)}
    if not others:
        try:
            return exact_numbers(objects)
        except (OverflowError, ValueError) as error:
            raise ValueError(f"{name} has a number that float64 cannot hold: {error}") from None

    index, item = next((i, item) for i, item in np.ndenumerate(objects) if type(item) in others)
    if item is None or type(item).__name__ in ("NAType", "MaskedConstant"):
        raise ValueError(describe(name, index, "missing"))
    cause = f"of type {type(item).__name__}, not a real number"
    if isinstance(item, list | tuple | np.ndarray):
        raise ValueError(f"{name} is ragged or nested: {describe(name, index, cause)}")
    raise TypeError(describe(name, index, cause))
