"""The `folds` of a cross-validation: a count, a label for each row, or splits."""

import math
import operator
from typing import Any

import numpy as np

from ridgeloss._inputs.integers import may_be_rounded
from ridgeloss._inputs.labels import Labels
from ridgeloss._inputs.libraries import has_index, is_a, is_dask, is_table
from ridgeloss._inputs.splits import Round, are_splits, read_splits
from ridgeloss._typing import Array, Shape


def read_folds(folds: Any, shape: Shape, labels: Labels, is_lazy: bool) -> Any:
    """Return None for leave-one-out, or a list of rounds.

    Labels for rows that are lazy stay as they are, to be cut into blocks beside them.
    """
    n = shape[0]
    if folds is None:
        return None
    if are_splits(folds):
        return read_splits(folds, n)
    if is_dask(folds):
        if folds.ndim != 1:
            raise ValueError(f"folds must be 1-D, but has {folds.ndim} dimensions")
        if is_lazy:
            return folds
        folds = folds.compute()
    if (
        isinstance(folds, bool | np.bool_ | str)
        or not hasattr(folds, "__len__")
        or getattr(folds, "ndim", 1) == 0
    ):
        count = _read_count(folds, n)
        if count == n:
            return None
        sizes = n // count + (np.arange(count) < n % count)  # as scikit-learn's KFold
        codes = np.arange(count, dtype=np.min_scalar_type(-count))
        return [Round(np.repeat(codes, sizes), list(range(count)))]
    labels.with_rows("folds", folds)
    values = _as_labels(folds)
    if values.ndim != 1 or len(values) < n or len(values) > n:
        raise ValueError(
            f"folds has shape {values.shape}, but X has shape {shape}, so folds must be ({n},)"
        )
    if is_lazy:
        return folds if has_index(folds) else values
    return [group_rows(values)]


def _read_count(folds: Any, n: float) -> int:
    if isinstance(folds, bool | np.bool_) or not hasattr(folds, "__index__"):
        raise TypeError(
            "folds must be None, an integer, a label for each row or splits, "
            f"not {type(folds).__name__}"
        )
    count = operator.index(folds)
    if math.isnan(n):
        raise ValueError(
            "an integer folds needs known lengths; pass a column of labels, or make an array's "
            "lengths known with compute_chunk_sizes()"
        )
    if not 2 <= count <= n:
        raise ValueError(f"folds must be from 2 to X's {n} rows, not {count}")
    return count


def _as_labels(folds: Any) -> Array:
    values, is_null = _with_nulls(folds)
    if values.shape[1:] == (1,):
        values = values[:, 0]
    if values.dtype.kind in "OT":
        values = values.astype(object, copy=False)
        is_null = is_null | np.array([_is_null(label) for label in values.flat], bool)
    else:
        is_null = is_null | (values != values).ravel()
    if is_null.any():
        raise ValueError(f"folds[{np.argmax(is_null)}] is missing; every row needs a fold")
    return values


def _with_nulls(folds: Any) -> tuple[Array, Array]:
    """Return the labels with none merged, and the nulls that only their library can see."""
    if is_table(folds) and not has_index(folds) and folds.shape[1] == 1:
        folds = folds.to_series() if is_a(folds, "polars.DataFrame") else folds.column(0)
    is_null: Any = False
    if is_a(folds, "pyarrow.Array", "pyarrow.ChunkedArray"):
        if hasattr(folds.type, "index_type"):  # a dictionary, whose values may be null too
            folds = folds.cast(folds.type.value_type)
        is_null = folds.is_null()
    elif is_a(folds, "polars.Series"):
        is_null = folds.is_null()
        folds = folds.to_list() if str(folds.dtype).endswith("Int128") else folds
    elif is_a(folds, "numpy.MaskedArray"):
        is_null = np.ma.getmaskarray(folds)
    elif hasattr(folds, "isna") and not is_a(folds, "pandas.MultiIndex"):
        is_null = folds.isna()
    try:
        values: Array = np.asarray(folds)
    except ValueError:
        raise ValueError("folds must hold one label for each row, or (train, test) pairs") from None
    # NumPy would turn a mixture into text, where 1 is "1", and long integers into floats.
    if isinstance(folds, list | tuple) and (
        values.dtype.kind in "US" or (values.dtype.kind == "f" and may_be_rounded(values))
    ):
        values = np.array(folds, object)
    return values, np.asarray(is_null).ravel()


def _is_null(label: Any) -> bool:
    if isinstance(label, tuple):
        return any(map(_is_null, label))
    return label is None or type(label).__name__ == "NAType" or bool(label != label)


def group_rows(folds: Any) -> Round:
    values = _as_labels(folds)
    if values.dtype != object:
        distinct = np.unique(values)
        codes = np.searchsorted(distinct, values).astype(np.min_scalar_type(-len(distinct) - 1))
        return Round(codes, distinct.tolist())
    places: dict[Any, int] = {}
    codes = np.fromiter((places.setdefault(v, len(places)) for v in values), np.intp, len(values))
    return Round(codes, list(places))
