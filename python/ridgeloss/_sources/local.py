"""What all rows in this process have in common: the core reads them directly."""

import contextlib
from collections.abc import Iterator
from typing import Any

from ridgeloss import _core
from ridgeloss._errors import Column, bad_value, check_model
from ridgeloss._inputs.labels import Labels
from ridgeloss._records import Compression
from ridgeloss._typing import Array, Floats, PerColumn, Shape


class LocalRows:
    """Is the record `Rows`, so that a small call builds one object only."""

    __slots__ = ("X", "labels", "sample_weight", "shape", "y", "y_shape")
    compression: Compression | None = None

    def __init__(self, X: Any, y: Array, sample_weight: Array | None, labels: Labels) -> None:
        self.X = X
        self.y = y
        self.sample_weight = sample_weight
        self.labels = labels
        self.shape: Shape = X.shape
        self.y_shape: Shape = y.shape

    def evaluate(
        self,
        quantity: _core.Quantity,
        name: str,
        w: Array,
        intercept: PerColumn,
        alpha: PerColumn,
        penalty_factor: Array | None,
    ) -> _core.Evaluation:
        try:
            return quantity(self, w, intercept, alpha, penalty_factor)
        except _core.BadValue as error:
            check_model(name, w, intercept, alpha, penalty_factor)
            raise self.in_callers_terms(error) from None

    def minimize(
        self, alpha: PerColumn, fit_intercept: bool, penalty_factor: Array | None
    ) -> Floats:
        try:
            return _core.minimize(self, alpha, fit_intercept, penalty_factor)
        except _core.BadValue as error:
            raise self.in_callers_terms(error) from None

    @contextlib.contextmanager
    def callers_terms(self) -> Iterator[None]:
        """For calls that are long enough not to mind a context manager."""
        try:
            yield
        except _core.BadValue as error:
            raise self.in_callers_terms(error) from None

    def in_callers_terms(self, error: _core.BadValue) -> ValueError:
        """The core knows neither the columns' names, nor y's name and dimensions."""
        if error.argument == "X" and (names := self.labels.column_names) is not None:
            return bad_value(Column(names[error.column], "X"), [error.row], error.value)
        if error.argument == "y":
            return bad_value("y_true", (error.row, error.column)[: self.y.ndim], error.value)
        return ValueError(str(error))
