"""Each argument, from any container and in the shapes that the others allow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy import ndarray

from ridgeloss import _core
from ridgeloss._errors import check_values
from ridgeloss._inputs.arrays import REAL_KINDS, as_array
from ridgeloss._inputs.integers import assignable, exact_dtype, nearest
from ridgeloss._inputs.libraries import is_sparse, is_table
from ridgeloss._inputs.sparse import read_sparse, to_array
from ridgeloss._inputs.tables import read_table, stack_columns
from ridgeloss._records import Matrix
from ridgeloss._typing import Array, Floats, PerColumn, Shape


class Shaped(Protocol):
    """What the other arguments must fit."""

    shape: Shape
    y_shape: Shape


@dataclass(slots=True)
class Shapes:
    shape: Shape
    y_shape: Shape


NO_TARGETS = object()  # in place of y_true, where only X counts


def read_array(name: str, value: Any) -> Array:
    if type(value) is ndarray:
        return value if value.dtype.kind in REAL_KINDS else as_array(name, value)
    if is_table(value):
        return stack_columns(read_table(name, value)[0])
    return to_array(name, value) if is_sparse(value) else as_array(name, value)


def read_matrix(X: Any) -> tuple[Matrix, Sequence[Any] | None]:
    """Return X, and its column names if it has them."""
    if is_table(X):
        return read_table("X", X)
    if is_sparse(X):
        if X.ndim != 2:  # before SciPy is asked to convert it
            raise _not_a_matrix(X.shape)
        return read_sparse("X", X), None
    return as_array("X", X), None


def _not_a_matrix(shape: Shape) -> ValueError:
    hint = "; use X.reshape(-1, 1) for one feature or X.reshape(1, -1) for one sample"
    return ValueError(f"X must be 2-D, but has shape {shape}{hint if len(shape) == 1 else ''}")


def check_row_shapes(shape: Shape, y_shape: Shape, weight_shape: Shape | None) -> None:
    if len(shape) != 2:
        raise _not_a_matrix(shape)
    n = shape[0]
    # Written with < and > so that an unknown length passes.
    if not 0 < len(y_shape) < 3 or y_shape[0] < n or y_shape[0] > n or y_shape[-1] == 0 < n:
        raise _misfit("y_true", y_shape, f"X has shape {shape}", n, "k")
    if weight_shape is not None and (
        not weight_shape or weight_shape[0] < n or weight_shape[0] > n
        or weight_shape[1:] not in ((), (1,))
    ):  # fmt: skip
        raise _misfit("sample_weight", weight_shape, f"X has shape {shape}", n, "1")


def count_targets(y_shape: Shape) -> int:
    return 1 if len(y_shape) == 1 else int(y_shape[1])


def read_parameters(name: str, value: Any, data: Shaped, with_intercept: bool = False) -> Array:
    """Read w or theta: one column for each loss."""
    is_ready = type(value) is ndarray and value.dtype.kind in REAL_KINDS
    w: Array = value if is_ready else read_array(name, value)
    shape, y_shape = w.shape, data.y_shape
    rows = data.shape[1] + with_intercept
    if not 0 < len(shape) < 3 or shape[0] != rows:
        reason = f"X has shape {data.shape}{' and there is an intercept' * with_intercept}"
        error = _misfit(name, shape, reason, rows, "k")
        if name == "w" and shape[:1] == (rows + 1,):
            hint = "pass theta[:-1] and intercept=theta[-1]"
            raise ValueError(f"{error}; for a theta that ends with its intercept, {hint}")
        raise error
    if len(y_shape) == 2 and y_shape[1] != 1 and shape[1:] != y_shape[1:]:
        raise ValueError(
            f"{name} has shape {shape}, but y_true has shape {y_shape}, "
            f"so {name} must be {(rows, y_shape[1])}: one column for each target"
        )
    return w


def read_penalty_factor(value: Any, data: Shaped) -> Array:
    factor = nearest(read_array("penalty_factor", value))
    if factor.shape != data.shape[1:]:
        raise _misfit("penalty_factor", factor.shape, f"X has shape {data.shape}", data.shape[1])
    return factor


def read_per_column(name: str, value: Any) -> PerColumn:
    """Read alpha or the intercept: one number, or one for each column."""
    if isinstance(value, float) or (type(value) is int and abs(value) < 2**1023):
        return float(value)
    array = nearest(read_array(name, value))
    if array.ndim > 1:
        raise ValueError(f"{name} must be a number or 1-D, but has shape {array.shape}")
    return array if array.ndim else float(array)


def check_per_column(name: str, value: PerColumn, other: str, shape: Shape) -> PerColumn:
    if isinstance(value, ndarray) and value.shape != shape[1:]:
        allowed = f"a number or have shape {shape[1:]}" if shape[1:] else "a number"
        raise ValueError(
            f"{name} has shape {value.shape}, but {other} has shape {shape}, "
            f"so {name} must be {allowed}"
        )
    return value


def own_floats(name: str, values: Array, *, may_be_negative: bool = False) -> Floats:
    """Return a checked copy, for an objective to keep."""
    with np.errstate(over="ignore"):  # a long double can be too large, which is reported below
        copy = np.array(nearest(values), dtype=np.float64, order="F")
    check_values(name, copy, may_be_negative=may_be_negative)
    return copy


def own_targets(y: Array) -> Array:
    """As `own_floats`, but no bit of an integer is lost."""
    if y.ndim == 1:
        floats = own_floats("y_true", y, may_be_negative=True)
    else:  # NumPy takes five times as long to transpose
        floats, is_finite = _core.copy_by_columns(y)
        if not is_finite:
            check_values("y_true", floats)
    dtype = exact_dtype([y])
    return floats if dtype == floats.dtype else np.array(assignable(y, dtype), dtype, order="F")


def _misfit(name: str, shape: Shape, reason: str, rows: Any, columns: str = "") -> ValueError:
    """The error for an argument that must be (rows,) or, if `columns` are named, 2-D."""
    allowed = f"({rows},) or ({rows}, {columns})" if columns else f"({rows},)"
    hint = ""
    if columns and len(shape) == 2 and shape[1] == rows and (columns == "k" or shape[0] == 1):
        hint = f"; did you mean {name}.T?"
    elif math.prod(shape) == rows:
        hint = f"; did you mean np.reshape({name}, -1)?"
    return ValueError(f"{name} has shape {shape}, but {reason}, so {name} must be {allowed}{hint}")
