"""Rows that the caller holds in this process's memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from ridgeloss import _core
from ridgeloss._errors import check_total_weight
from ridgeloss._inputs.arguments import (
    check_row_shapes,
    own_floats,
    own_targets,
    read_array,
    read_matrix,
)
from ridgeloss._inputs.arrays import REAL_KINDS
from ridgeloss._inputs.borrowing import snapshot, watch
from ridgeloss._inputs.labels import NO_LABELS, read_labels
from ridgeloss._inputs.libraries import has_index
from ridgeloss._records import Matrix
from ridgeloss._sources.compressed import CompressedRows, compress
from ridgeloss._sources.local import LocalRows
from ridgeloss._typing import Array


class MemoryRows(LocalRows):
    __slots__ = ("frame",)
    frame: Any  # an objective's snapshot of a pandas X, which only has to stay alive

    def compressed(self) -> CompressedRows:
        try:
            return compress([self], self.labels)
        except _core.BadValue as error:
            raise self.in_callers_terms(error) from None

    def total_weight(self) -> float:
        return check_total_weight(sum_weights(self.sample_weight, len(self.y)), len(self.y))


class WatchedRows(MemoryRows):
    """Rows whose container must be consulted in each call. Whatever reads X thereby does so."""

    __slots__ = ("_current",)

    def __init__(self, rows: MemoryRows, current: Callable[[], Matrix]) -> None:
        self.y, self.sample_weight, self.labels = rows.y, rows.sample_weight, rows.labels
        self.shape, self.y_shape = rows.shape, rows.y_shape
        self._current = current

    @property
    def X(self) -> Matrix:
        return self._current()


def read_rows(X: Any, y_true: Any, sample_weight: Any, is_block: bool = False) -> MemoryRows:
    """Return views of the arguments, for use in one call."""
    if type(X) is ndarray and X.dtype.kind in REAL_KINDS:
        matrix: Matrix = X
        column_names = None
    else:
        matrix, column_names = read_matrix(X)
    is_ready = type(y_true) is ndarray and y_true.dtype.kind in REAL_KINDS
    y = y_true if is_ready else read_array("y_true", y_true)
    weights = None if sample_weight is None else read_array("sample_weight", sample_weight)
    rows = MemoryRows(matrix, y, weights, NO_LABELS)
    check_row_shapes(rows.shape, rows.y_shape, None if weights is None else weights.shape)
    if column_names is not None or not is_ready or weights is not sample_weight:
        rows.labels = read_labels(
            X, column_names, None if is_ready else y_true, sample_weight, is_block=is_block
        )
    return rows


def keep_rows(X: Any, y_true: Any, sample_weight: Any) -> MemoryRows:
    """Return rows for many calls: X is borrowed, and the others are checked and copied."""
    X = snapshot(X)
    rows = read_rows(X, y_true, sample_weight)
    rows.y = own_targets(rows.y)
    if rows.sample_weight is not None:
        rows.sample_weight = own_floats("sample_weight", rows.sample_weight)
    rows.total_weight()
    watched = watch(X, rows.X)
    if callable(watched):
        rows = WatchedRows(rows, watched)
    else:
        rows.X = watched
    rows.frame = X if has_index(X) else None
    return rows


def sum_weights(weights: Array | None, n_rows: int) -> float:
    if weights is None:
        return float(n_rows)
    with np.errstate(over="ignore"):  # check_total_weight reports it
        return float(weights.sum(dtype=np.float64))
