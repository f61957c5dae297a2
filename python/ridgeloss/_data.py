"""Validated rows, and the calls that the core makes on them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy import ndarray

from ridgeloss import _core
from ridgeloss._inputs.arguments import Shape, check_row_shapes, read_array, read_matrix
from ridgeloss._inputs.arrays import REAL_KINDS
from ridgeloss._inputs.labels import check_row_labels
from ridgeloss._inputs.libraries import is_dask, is_table
from ridgeloss._inputs.tables import column_labels
from ridgeloss._inputs.values import Column, cause_of, check_values, describe
from ridgeloss._types import Array, Arrays, Floats, Labels, PerColumn

if TYPE_CHECKING:
    from ridgeloss._dask import DaskData


class Data:
    """Rows in this process's memory."""

    __slots__ = ("arrays", "column_names", "shape", "target_names", "y_shape")

    def __init__(
        self, arrays: Arrays, column_names: Labels = None, target_names: Labels = None
    ) -> None:
        self.arrays = arrays
        self.column_names = column_names
        self.target_names = target_names  # of several targets
        self.shape: Shape = arrays[0].shape
        self.y_shape: Shape = arrays[1].shape

    def evaluate(
        self,
        name: str,
        w: Array,
        alpha: PerColumn,
        intercept: PerColumn | None,
        penalty_factor: Array | None,
        wanted: int,
    ) -> tuple[Any, Any, float]:
        """As `_core.evaluate`. Errors call `w` by `name`."""
        try:
            return _core.evaluate(self.arrays, w, alpha, intercept, penalty_factor, wanted)
        except _core.BadValue as error:
            check_values(name, w)
            self._reword(error)

    def compressed(self) -> Data:
        if self.arrays[3] is not None:
            return self
        try:
            return compress([self])
        except _core.BadValue as error:
            self._reword(error)

    def checked_copy(self) -> Data:
        """The same X, with targets and weights that are its own and known to be good."""
        X, y, weights, _ = self.arrays
        y = own_copy("y_true", y)
        if weights is not None:
            weights = own_copy("sample_weight", weights, may_be_negative=False)
        return Data((X, y, weights, None), self.column_names, self.target_names).require_weight()

    def require_weight(self) -> Data:
        _, y, weights, compression = self.arrays
        weight = compression[1] if compression else len(y) if weights is None else weights.any()
        if not weight:
            raise no_weight(len(y))
        return self

    def _reword(self, error: _core.BadValue) -> NoReturn:
        message, argument, row, column, value = error.args
        if argument == "X" and self.column_names is not None:
            message = describe(Column(self.column_names[column], "X"), [row], cause_of(value))
        elif argument == "y":
            message = describe("y_true", (row, column)[: len(self.y_shape)], cause_of(value))
        raise ValueError(message) from None


def read_data(X: Any, y_true: Any, sample_weight: Any) -> Data | DaskData:
    if type(X) is type(y_true) is ndarray and (
        sample_weight is None or type(sample_weight) is ndarray
    ):
        if X.dtype.kind not in REAL_KINDS:
            X = read_array("X", X)
        matrix, column_names = X, None
    elif is_dask(X) or is_dask(y_true) or is_dask(sample_weight):
        from ridgeloss._dask import DaskData

        return DaskData(X, y_true, sample_weight)
    else:
        matrix, column_names = read_matrix(X)
    y = read_array("y_true", y_true)
    weights = None if sample_weight is None else read_array("sample_weight", sample_weight)
    data = Data((matrix, y, weights, None), column_names)
    check_row_shapes(data.shape, data.y_shape, None if weights is None else weights.shape)
    if y.ndim == 2 and y.shape[1] > 1 and is_table(y_true):
        data.target_names = column_labels(y_true)
    if column_names is not None:
        check_row_labels("y_true", y_true, X)
        check_row_labels("sample_weight", sample_weight, X)
    return data


def compress(parts: Sequence[Data]) -> Data:
    """Compress the rows of all parts together. The first lends its column names."""
    factor, total_weight = _core.compress([part.arrays for part in parts])
    first = parts[0]
    X, y = factor[:, 1 : 1 + first.shape[1]], factor[:, 1 + first.shape[1] :]
    if len(first.y_shape) == 1:
        y = y[:, 0]
    return Data((X, y, None, (factor[:, 0], total_weight)), first.column_names, first.target_names)


def own_copy(name: str, values: Array, *, may_be_negative: bool = True) -> Floats:
    with np.errstate(over="ignore"):  # a long double can be too large, which is reported below
        copy = np.array(values, dtype=np.float64, order="F")
    check_values(name, copy, may_be_negative=may_be_negative)
    return copy


def no_weight(n_rows: int) -> ValueError:
    return ValueError("sample_weight sums to zero" if n_rows else "X has no rows")
