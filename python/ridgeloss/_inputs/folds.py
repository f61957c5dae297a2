"""The `folds` of a cross-validation: a count, or a label for each row."""

import math
import operator
from typing import Any

import numpy as np

from ridgeloss._inputs.labels import Labels
from ridgeloss._inputs.libraries import has_index, is_a, is_dask
from ridgeloss._typing import Array, Shape


def read_folds(folds: Any, shape: Shape, labels: Labels, is_lazy: bool) -> Any:
    """Return a count for rows in memory, or else labels that can be cut into blocks."""
    n = shape[0]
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
        if not is_lazy:
            return count
        codes = np.arange(count, dtype=np.min_scalar_type(count))
        return np.repeat(codes, np.diff(consecutive_cuts(n, count)))

    labels.with_rows("folds", folds)
    values = _as_labels(folds)
    if values.ndim != 1 or len(values) < n or len(values) > n:
        raise ValueError(
            f"folds has shape {values.shape}, but X has shape {shape}, so folds must be ({n},)"
        )
    return folds if has_index(folds) else values


def _read_count(folds: Any, n: float) -> int:
    if isinstance(folds, bool | np.bool_) or not hasattr(folds, "__index__"):
        raise TypeError(
            f"folds must be None, an integer or a label for each row, not {type(folds).__name__}"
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


def consecutive_cuts(n: int, count: int) -> list[int]:
    """As scikit-learn's KFold: the first runs are the longer ones."""
    return [i * (n // count) + min(i, n % count) for i in range(count + 1)]


def _as_labels(folds: Any) -> Array:
    try:
        values: Array = np.asarray(folds)
    except ValueError:
        raise ValueError(
            "folds must hold one label for each row, not lists such as the indices of splits"
        ) from None
    # NumPy would turn a mixture into text, where 1 is "1" and NaN is "nan".
    if isinstance(folds, list | tuple) and values.dtype.kind in "US" and values.ndim == 1:
        values = np.array(folds, object)
    if values.shape[1:] == (1,):
        values = values[:, 0]
    if has_index(folds):
        is_null = np.asarray(folds.isna())
    elif values.dtype == object:
        is_null = np.array([_is_null(label) for label in values.ravel()], bool)
    else:
        is_null = values != values
    if is_a(folds, "numpy.MaskedArray"):
        is_null = is_null.ravel() | np.ma.getmaskarray(folds).ravel()
    if is_null.any():
        raise ValueError(f"folds[{np.argmax(is_null)}] is missing; every row needs a fold")
    return values


def _is_null(label: Any) -> bool:
    return label is None or type(label).__name__ == "NAType" or bool(label != label)


def group_rows(folds: Any) -> tuple[list[Any], Array]:
    """Return the distinct labels, and each row's place among them."""
    values = _as_labels(folds)
    if values.dtype != object:
        distinct = np.unique(values)
        codes = np.searchsorted(distinct, values)
        return distinct.tolist(), codes.astype(np.min_scalar_type(len(distinct)))
    places: dict[Any, int] = {}
    codes = np.fromiter((places.setdefault(v, len(places)) for v in values), np.intp, len(values))
    return list(places), codes
