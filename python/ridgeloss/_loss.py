"""The loss as one function call."""

from typing import Any, SupportsIndex, overload

from numpy import ndarray

from ridgeloss import _core
from ridgeloss._core import round_losses
from ridgeloss._inputs.arguments import (
    check_per_column,
    read_parameters,
    read_penalty_factor,
    read_per_column,
)
from ridgeloss._inputs.arrays import as_integer
from ridgeloss._sources.pick import read_source
from ridgeloss._typing import ArrayLike, Floats, MatrixLike, OneD, PerColumnLike, TwoD, UnknownD


@overload
def ridge_loss(
    X: MatrixLike,
    w: UnknownD,
    y_true: ArrayLike,
    alpha: PerColumnLike,
    *,
    intercept: PerColumnLike = 0.0,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    decimals: SupportsIndex | None = 4,
) -> Any: ...
@overload
def ridge_loss(
    X: MatrixLike,
    w: OneD,
    y_true: ArrayLike,
    alpha: PerColumnLike,
    *,
    intercept: PerColumnLike = 0.0,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    decimals: SupportsIndex | None = 4,
) -> float: ...
@overload
def ridge_loss(
    X: MatrixLike,
    w: TwoD,
    y_true: ArrayLike,
    alpha: PerColumnLike,
    *,
    intercept: PerColumnLike = 0.0,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    decimals: SupportsIndex | None = 4,
) -> Floats: ...
@overload
def ridge_loss(
    X: MatrixLike,
    w: ArrayLike,
    y_true: ArrayLike,
    alpha: PerColumnLike,
    *,
    intercept: PerColumnLike = 0.0,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    decimals: SupportsIndex | None = 4,
) -> float | Floats: ...
def ridge_loss(
    X: MatrixLike,
    w: ArrayLike,
    y_true: ArrayLike,
    alpha: PerColumnLike,
    *,
    intercept: PerColumnLike = 0.0,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    decimals: SupportsIndex | None = 4,
) -> float | Floats:
    """Return the ridge regression loss, ``‖Xw - y‖²/n + alpha ‖w‖²``.

    In full, with sample weights s, intercept b and penalty factors f::

        Σᵢ sᵢ (xᵢ·w + b - yᵢ)² / Σᵢ sᵢ  +  alpha Σⱼ fⱼ wⱼ²

    Parameters
    ----------
    X : array-like, sparse matrix, table or Dask collection of shape (n, m)
        Read where it lies. Arithmetic is in float64 whatever its dtype.
    w : array-like of shape (m,) or (m, k)
        One loss is computed for each column.
    y_true : array-like of shape (n,), (n, 1) or (n, k)
        One target, or one for each column of `w`.
    alpha : float, or array-like of shape (k,)
        The strength of the penalty, at least 0.
    intercept : float, or array-like of shape (k,)
        Never penalised.
    sample_weight : array-like of shape (n,) or (n, 1), optional
        At least 0, and not all 0. Only their ratios matter.
    penalty_factor : array-like of shape (m,), optional
        At least 0. They are not renormalised.
    decimals : int or None
        The result is rounded as by Python's `round`; None does not round. Give an optimiser a
        `RidgeObjective` instead, which never does.

    Returns
    -------
    float, or a float64 array of shape (k,) if `w` is 2-D

    Raises
    ------
    ValueError
        For shapes or labels that do not fit, and for missing, infinite or negative values.
    TypeError
        For anything but real numbers.
    OverflowError
        If the loss is beyond the range of float64.

    Examples
    --------
    >>> ridge_loss([[1, 1], [2, 1], [3, 1], [4, 1]], [0.2, 2], [2, 3, 4, 5], 0.1)
    2.204
    """
    source = read_source(X, y_true, sample_weight)
    labels = source.labels
    parameters = read_parameters("w", w, source)
    if type(w) is not ndarray:
        labels = labels.with_parameters("w", w, source.shape[1])
    if type(alpha) is not float:
        given, alpha = alpha, read_per_column("alpha", alpha)
        if type(alpha) is not float:
            check_per_column("alpha", alpha, "w", parameters.shape)
            labels = labels.with_per_column("alpha", given)
    if type(intercept) is not float:
        given, intercept = intercept, read_per_column("intercept", intercept)
        if type(intercept) is not float:
            check_per_column("intercept", intercept, "w", parameters.shape)
            labels = labels.with_per_column("intercept", given)
    factor = None
    if penalty_factor is not None:
        factor = read_penalty_factor(penalty_factor, source)
        if factor is not penalty_factor:
            labels.with_parameters("penalty_factor", penalty_factor, source.shape[1])
    if type(decimals) is not int and decimals is not None:
        decimals = as_integer("decimals", decimals)

    loss: float | Floats = source.evaluate(
        _core.loss, "w", parameters, intercept, alpha, factor
    ).loss
    return loss if decimals is None else round_losses(loss, decimals)
