"""The loss as a function of the parameters alone, for optimisers and searches."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from ridgeloss import _pickling
from ridgeloss._batches import compress_batches
from ridgeloss._core import GRADIENT, LOSS
from ridgeloss._data import Data, own_copy, read_data
from ridgeloss._inputs.arguments import (
    check_per_column,
    count_targets,
    read_penalty_factor,
    read_per_column,
    read_weights,
)
from ridgeloss._inputs.values import check_values
from ridgeloss._solve import solve
from ridgeloss._types import Array, Floats, PerColumn

if TYPE_CHECKING:
    from ridgeloss._dask import DaskData

_BOTH = LOSS | GRADIENT


class RidgeObjective:
    """The loss of `ridge_loss` as a function of theta, validated once and never rounded.

    theta is w, followed by the intercept if `fit_intercept`. It has shape (p,), or (p, k) for one
    loss per column.

    Parameters
    ----------
    X, y_true, alpha, sample_weight, penalty_factor
        As for `ridge_loss`. X is borrowed, and each call reads it afresh; the others are copied.
    fit_intercept : bool
        Whether theta ends with an intercept, which is never penalised.

    Examples
    --------
    >>> objective = RidgeObjective([[1, 2], [3, 4]], [1, 2], 0.5)
    >>> objective.value_and_grad([0.5, 0.5])
    (1.5, array([5.5, 7.5]))
    """

    __module__ = "ridgeloss"  # the name that pickles record

    def __init__(
        self,
        X: Any,
        y_true: Any,
        alpha: Any,
        *,
        fit_intercept: bool = False,
        sample_weight: Any = None,
        penalty_factor: Any = None,
    ) -> None:
        data = read_data(X, y_true, sample_weight).checked_copy()
        self._set(data, alpha, fit_intercept, penalty_factor)

    @classmethod
    def from_batches(
        cls,
        batches: Iterable[Any],
        alpha: Any,
        *,
        fit_intercept: bool = False,
        penalty_factor: Any = None,
    ) -> RidgeObjective:
        """Return a compressed objective of the rows of all batches, which are read one at a time.

        A batch is ``(X, y_true)``, ``(X, y_true, sample_weight)``, or an objective, of which only
        the data counts.
        """
        # What can be refused is, before the batches are used up.
        alpha, fit_intercept = _read_alpha(alpha), _read_fit_intercept(fit_intercept)

        def read_batch(batch: Any) -> Data | DaskData:
            if isinstance(batch, RidgeObjective):
                return batch._data
            if isinstance(batch, tuple | list) and len(batch) in (2, 3):
                return read_data(batch[0], batch[1], batch[2] if len(batch) == 3 else None)
            raise TypeError(
                "expected (X, y_true), (X, y_true, sample_weight) or a RidgeObjective, "
                f"not a {type(batch).__name__}"
            )

        def build(data: Data) -> RidgeObjective:
            return cls.__new__(cls)._set(data, alpha, fit_intercept, penalty_factor)

        return build(compress_batches(batches, read_batch, check_first=build))

    @property
    def n_parameters(self) -> int:
        """The length of theta: the number of features, plus one if there is an intercept."""
        return int(self._data.shape[1]) + self._fit_intercept

    @property
    def fit_intercept(self) -> bool:
        """Whether theta ends with an intercept."""
        return self._fit_intercept

    def __call__(self, theta: Any) -> Any:
        """Return the loss: a float, or an array of shape (k,) if theta is 2-D."""
        return self._evaluate("theta", theta, LOSS)[0]

    def value_and_grad(self, theta: Any) -> tuple[Any, Floats]:
        """Return the loss and its gradient, which has theta's shape, from one pass over X."""
        return self._evaluate("theta", theta, _BOTH)[:2]

    def hessp(self, theta: Any, v: Any) -> Floats:
        """Return the Hessian times v, column by column. It is the same at every theta."""
        theta = read_weights("theta", theta, self._data, self._fit_intercept)
        check_values("theta", theta)
        product: Floats = self._evaluate("v", v, GRADIENT)[1]
        if product.shape != theta.shape:
            raise ValueError(f"v has shape {product.shape}, but theta has shape {theta.shape}")
        return product

    def with_alpha(self, alpha: Any) -> RidgeObjective:
        """Return the objective of the same data under another alpha, with no pass and no copy."""
        return self._with(self._data, alpha)

    def compress(self) -> RidgeObjective:
        """Return the same function, at a cost that no longer depends on the number of rows.

        It holds at most m + 2 rows of a QR factor, and no reference to X.
        """
        return self._with(self._data.compressed().require_weight(), self._alpha)

    def minimizer(self) -> Floats:
        """Return the theta of least loss: (p,), or (p, k) for k targets or k alphas.

        Where many share the least loss, this is the limit for alpha → 0, and the shortest if a tie
        remains. Each call compresses the data; call `compress` first to do that once.
        """
        data = self._data.compressed().require_weight()
        theta = solve(data, np.atleast_1d(self._alpha), self._penalty_factor, self._fit_intercept)
        is_many = count_targets(data.y_shape) > 1 or isinstance(self._alpha, ndarray)
        return theta if is_many else theta[:, 0]

    def __repr__(self) -> str:
        n, m = self._data.shape
        is_compressed = isinstance(self._data, Data) and self._data.arrays[3] is not None
        fields = ["compressed" if is_compressed else f"n_samples={n}", f"n_features={m}"]
        if (k := count_targets(self._data.y_shape)) > 1:
            fields.append(f"n_targets={k}")
        alpha = self._alpha
        text = np.array2string(alpha, threshold=6) if isinstance(alpha, ndarray) else alpha
        fields += [f"alpha={text}", f"fit_intercept={self._fit_intercept}"]
        return f"{type(self).__name__}({', '.join(fields)})"

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.to_state(
            self._data, self._alpha, self._fit_intercept, self._penalty_factor
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(*_pickling.from_state(state))

    def _set(
        self, data: Data | DaskData, alpha: Any, fit_intercept: Any, penalty_factor: Any
    ) -> RidgeObjective:
        self._data = data
        self._alpha = _read_alpha(alpha)
        if count_targets(data.y_shape) > 1:
            check_per_column("alpha", self._alpha, "y_true", data.y_shape)
        self._fit_intercept = _read_fit_intercept(fit_intercept)
        self._penalty_factor: Array | None = None
        if penalty_factor is not None:
            factor = read_penalty_factor(penalty_factor, data)
            self._penalty_factor = own_copy("penalty_factor", factor, may_be_negative=False)
        return self

    def _with(self, data: Data | DaskData, alpha: Any) -> RidgeObjective:
        other = type(self).__new__(type(self))
        return other._set(data, alpha, self._fit_intercept, self._penalty_factor)

    def _evaluate(self, name: str, theta: Any, wanted: int) -> tuple[Any, Any, float]:
        data, alpha, fit_intercept = self._data, self._alpha, self._fit_intercept
        theta = read_weights(name, theta, data, fit_intercept)
        if type(alpha) is not float:
            check_per_column("alpha", alpha, name, theta.shape)
        intercept = None if fit_intercept else 0.0
        return data.evaluate(name, theta, alpha, intercept, self._penalty_factor, wanted)


def _read_alpha(value: Any) -> PerColumn:
    alpha = read_per_column("alpha", value)
    copy = own_copy("alpha", np.asarray(alpha), may_be_negative=False)
    return copy if copy.ndim else alpha


def _read_fit_intercept(value: Any) -> bool:
    if not isinstance(value, int | np.bool_) or value not in (0, 1):
        raise TypeError(f"fit_intercept must be True or False, not {value!r}")
    return bool(value)
