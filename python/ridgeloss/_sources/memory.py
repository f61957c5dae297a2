"""Rows that the caller holds in this process's memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from ridgeloss import _core
from ridgeloss._errors import check_total_weight
from ridgeloss._inputs.arguments import (
    NO_TARGETS,
    check_row_shapes,
    own_floats,
    own_targets,
    read_array,
    read_matrix,
)
from ridgeloss._inputs.arrays import REAL_KINDS
from ridgeloss._inputs.borrowing import snapshot, watch
from ridgeloss._inputs.integers import nearest
from ridgeloss._inputs.labels import NO_LABELS, read_labels
from ridgeloss._inputs.libraries import has_index
from ridgeloss._records import Matrix, Moments
from ridgeloss._sources.compressed import CompressedRows, compress
from ridgeloss._sources.local import LocalRows
from ridgeloss._typing import Array, Floats


class MemoryRows(LocalRows):
    __slots__ = ("frame",)
    frame: Any  # an objective's snapshot of a pandas X, which only has to stay alive

    def compressed(self) -> CompressedRows:
        with self.callers_terms():
            return compress([self], self.labels)

    def predict(self, theta: Array) -> Floats:
        with self.callers_terms():
            return _core.predict(self, theta)

    def moments(self) -> Moments:
        with self.callers_terms():
            return Moments(*_core.column_moments(self))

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
    if y_true is NO_TARGETS:
        y_true, is_ready = np.broadcast_to(0.0, matrix.shape[:1]), True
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
        return float(nearest(weights).sum(dtype=np.float64))
