"""The loss as a function of the parameters alone, for optimisers and searches."""

from collections.abc import Iterable, Sequence
from typing import Any, Self, overload

import numpy as np
from numpy import ndarray

from ridgeloss import _core
from ridgeloss._errors import check_values
from ridgeloss._inputs.arguments import (
    NO_TARGETS,
    Shapes,
    check_per_column,
    count_targets,
    own_floats,
    read_parameters,
    read_per_column,
)
from ridgeloss._inputs.labels import Labels
from ridgeloss._pickling import Contents, from_state, to_state
from ridgeloss._settings import (
    Alpha,
    Inherited,
    Omitted,
    PenaltyFactor,
    read_alpha,
    read_factor,
    read_fit_intercept,
)
from ridgeloss._sources.batches import compress_batches, shrink
from ridgeloss._sources.compressed import CompressedRows
from ridgeloss._sources.local import LocalRows
from ridgeloss._sources.pick import read_source
from ridgeloss._sources.protocol import Evaluation, Source
from ridgeloss._typing import (
    ArrayLike,
    Floats,
    FoldsLike,
    MatrixLike,
    OneD,
    PerColumnLike,
    TwoD,
    UnknownD,
)
from ridgeloss._validation.held_out import held_out_errors, held_out_predictions
from ridgeloss._validation.rounds import Settings

_FLOAT64 = np.dtype(np.float64)
_OWN_ATTRIBUTES = (
    "_source",
    "_alpha",
    "_fit_intercept",
    "_penalty_factor",
    "_labels",
    "_plain_shape",
)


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
        X: MatrixLike,
        y_true: ArrayLike,
        alpha: PerColumnLike,
        *,
        fit_intercept: bool = False,
        sample_weight: ArrayLike | None = None,
        penalty_factor: ArrayLike | None = None,
    ) -> None:
        source = read_source(X, y_true, sample_weight, to_keep=True)
        self._set(
            source,
            read_alpha(alpha),
            read_fit_intercept(fit_intercept),
            read_factor(penalty_factor, source),
        )

    @classmethod
    def from_batches(
        cls,
        batches: Iterable[RidgeObjective | Sequence[Any]],
        alpha: PerColumnLike,
        *,
        fit_intercept: bool | Omitted = Omitted.FROM_BATCHES,
        penalty_factor: ArrayLike | Omitted | None = Omitted.FROM_BATCHES,
    ) -> Self:
        """Return a compressed objective of the rows of all batches, which are read one at a time.

        A batch is ``(X, y_true)``, ``(X, y_true, sample_weight)``, an objective, or
        ``(objective, factor)``, which multiplies that objective's weights by the factor.

        An omitted `fit_intercept` or `penalty_factor` is that of the objectives among the batches,
        which must agree. Without any objective, they are False and None.
        """
        # What can be refused is, before the batches are used up.
        strength, inherited = read_alpha(alpha), Inherited()
        named = None if isinstance(fit_intercept, Omitted) else read_fit_intercept(fit_intercept)

        def take(objective: RidgeObjective) -> CompressedRows:
            if named is None:
                inherited.add_fit_intercept(objective._fit_intercept)
            if isinstance(penalty_factor, Omitted):
                inherited.add_penalty_factor(objective._penalty_factor)
            return objective._source.compressed()

        def compress_one(batch: Any) -> LocalRows:
            match batch:
                case RidgeObjective():
                    return take(batch)
                case [RidgeObjective() as objective, factor]:
                    factor = _read_batch_factor(factor)
                    return take(objective).scaled(factor)
                case [X, y_true, *weights] if len(weights) < 2 and isinstance(batch, Sequence):
                    return shrink(read_source(X, y_true, weights[0] if weights else None))
            raise TypeError(
                "expected (X, y_true), (X, y_true, sample_weight), a RidgeObjective or "
                f"(RidgeObjective, factor), not a {type(batch).__name__}"
            )

        def build(rows: Any) -> Any:
            if isinstance(penalty_factor, Omitted):
                factor = inherited.penalty_factor or PenaltyFactor()
            else:
                factor = read_factor(penalty_factor, rows)
            return cls.__new__(cls)._set(
                rows, strength, bool(named or inherited.fit_intercept), factor
            )

        whole: Self = build(_weighed(compress_batches(batches, compress_one, check_first=build)))
        return whole

    @property
    def alpha(self) -> float | Floats:
        """The strength of the penalty: a float, or a read-only array with one for each column."""
        alpha = self._alpha.values
        return np.broadcast_to(alpha, alpha.shape) if isinstance(alpha, ndarray) else alpha

    @property
    def fit_intercept(self) -> bool:
        """Whether theta ends with an intercept."""
        return self._fit_intercept

    @property
    def n_features(self) -> int:
        """The number of X's columns."""
        return int(self._source.shape[1])

    @property
    def n_parameters(self) -> int:
        """The length of theta: the number of features, plus one if there is an intercept."""
        return self.n_features + self._fit_intercept

    @property
    def total_weight(self) -> float:
        """The sum of the sample weights, or without any the number of rows. Dask may compute it."""
        return self._source.total_weight()

    @property
    def is_compressed(self) -> bool:
        """Whether it holds a factor in place of the rows."""
        return isinstance(self._source, CompressedRows)

    @overload
    def __call__(self, theta: UnknownD) -> Any: ...
    @overload
    def __call__(self, theta: OneD) -> float: ...
    @overload
    def __call__(self, theta: TwoD) -> Floats: ...
    @overload
    def __call__(self, theta: ArrayLike) -> float | Floats: ...
    def __call__(self, theta: ArrayLike) -> float | Floats:
        """Return the loss: a float, or an array of shape (k,) if theta is 2-D."""
        loss: float | Floats = self._evaluate(_core.loss, "theta", theta, self._labels).loss
        return loss

    @overload
    def value_and_grad(self, theta: UnknownD) -> tuple[Any, Floats]: ...
    @overload
    def value_and_grad(self, theta: OneD) -> tuple[float, Floats]: ...
    @overload
    def value_and_grad(self, theta: TwoD) -> tuple[Floats, Floats]: ...
    @overload
    def value_and_grad(self, theta: ArrayLike) -> tuple[float | Floats, Floats]: ...
    def value_and_grad(self, theta: ArrayLike) -> tuple[float | Floats, Floats]:
        """Return the loss and its gradient, which has theta's shape, from one pass over X."""
        result = self._evaluate(_core.loss_and_gradient, "theta", theta, self._labels)
        return result.loss, result.gradient

    def hessp(self, theta: ArrayLike, v: ArrayLike) -> Floats:
        """Return the Hessian times v, column by column. It is the same at every theta."""
        point, labels = (
            read_parameters("theta", theta, self._source, self._fit_intercept),
            self._labels,
        )
        if point is not theta:
            labels = labels.with_parameters("theta", theta, self.n_features)
        check_values("theta", point)
        product: Floats = self._evaluate(_core.hessian_product, "v", v, labels).gradient
        if product.shape != point.shape:
            raise ValueError(f"v has shape {product.shape}, but theta has shape {point.shape}")
        return product

    def with_alpha(self, alpha: PerColumnLike) -> Self:
        """Return the objective of the same data under another alpha, with no pass and no copy."""
        return self._with(self._source, read_alpha(alpha))

    def compress(self) -> Self:
        """Return the same function, at a cost that no longer depends on the number of rows.

        It holds at most m + 2 rows of a triangular factor, and no reference to X.
        """
        return self._with(_weighed(self._source.compressed()), self._alpha)

    def minimizer(self) -> Floats:
        """Return the theta of least loss: (p,), or (p, k) for k targets or k alphas.

        Where many share the least loss, this is the one of least penalty, and then the shortest.
        Each call reads X again. For several, `compress` first, or give several alphas at once.
        """
        factor = self._penalty_factor.values
        return self._as_models(
            self._source.minimize(self._alpha.values, self._fit_intercept, factor)
        )

    def predict(self, theta: ArrayLike, X: MatrixLike | None = None) -> Floats:
        """Return Xw + b: (n,) for a theta of shape (p,), or (n, k) for (p, k).

        X is any container that the objective's own may be, and is read where it lies. Without it,
        these are the predictions for the objective's own rows.
        """
        source, labels = self._source, self._labels
        if X is not None:
            source = read_source(X, NO_TARGETS, None)
            if (given := source.shape[1]) != (m := self.n_features):
                raise ValueError(f"X has {given} columns, but the objective has {m} features")
            labels = labels.with_other_rows(source.labels)
        point = read_parameters(
            "theta", theta, Shapes(source.shape, source.shape[:1]), self._fit_intercept
        )
        if point is not theta:
            Labels({}, labels.features, {}).with_parameters("theta", theta, self.n_features)
        check_values("theta", point)
        predictions = source.predict(point)
        return predictions if point.ndim == 2 else predictions[:, 0]

    def cross_validate(
        self, alphas: PerColumnLike, folds: FoldsLike = None, *, progress: bool = False
    ) -> Floats:
        """Return the held-out weighted mean squared error of each alpha, for each target.

        Every fit keeps the total penalty of the whole data, so the best alpha goes straight into
        `with_alpha`. The objective's own alpha plays no part.

        Parameters
        ----------
        alphas : array-like of shape (A,)
        folds : None, int, array-like of shape (n,), or splits
            None is exact leave-one-out. An integer is that many runs of consecutive rows. Of
            labels, rows with the same one are held out together. Splits are scikit-learn's: a
            splitter, or (train, test) pairs of row numbers or masks.
        progress : bool
            Whether to show a bar, which needs tqdm.

        Returns
        -------
        float64 array of shape (A,), or (A, k) for k targets
        """
        grid = np.atleast_1d(own_floats("alphas", np.asarray(read_per_column("alphas", alphas))))
        settings = Settings(grid, self._fit_intercept, self._penalty_factor.values)
        errors = held_out_errors(self._source, folds, settings, progress)
        k = count_targets(self._source.y_shape)
        return errors.reshape(len(grid), k) if k > 1 else errors

    def cross_val_predict(self, folds: FoldsLike = None, *, progress: bool = False) -> Floats:
        """Return each row's prediction by the fit without its fold, at the objective's own alpha.

        The arguments are those of `cross_validate`, but the test sets must hold each row once.
        The shape is (n,), or (n, k) where `minimizer` has k columns.
        """
        settings = Settings(self._alpha.values, self._fit_intercept, self._penalty_factor.values)
        return self._as_models(held_out_predictions(self._source, folds, settings, progress))

    def __repr__(self) -> str:
        n, m = self._source.shape
        fields = ["compressed" if self.is_compressed else f"n_samples={n}", f"n_features={m}"]
        if (k := count_targets(self._source.y_shape)) > 1:
            fields.append(f"n_targets={k}")
        alpha = self._alpha.values
        text = np.array2string(alpha, threshold=6) if isinstance(alpha, ndarray) else alpha
        fields += [f"alpha={text}", f"fit_intercept={self._fit_intercept}"]
        return f"{type(self).__name__}({', '.join(fields)})"

    def __copy__(self) -> Self:
        # Not through the stored form, whose bare arrays would go on borrowing X unwatched.
        return self._with(self._source, self._alpha)

    def __getstate__(self) -> dict[str, Any]:
        settings = self._alpha, self._fit_intercept, self._penalty_factor
        return to_state(Contents(self._source, *settings, self._added_attributes()))

    def __setstate__(self, state: dict[str, Any]) -> None:
        stored = from_state(state)
        self._set(stored.source, stored.alpha, stored.fit_intercept, stored.penalty_factor)
        self._add_attributes(stored.attributes)

    def _set(
        self, source: Source, alpha: Alpha, fit_intercept: bool, penalty_factor: PenaltyFactor
    ) -> Self:
        if count_targets(source.y_shape) > 1:
            check_per_column("alpha", alpha.values, "y_true", source.y_shape)
        labels = source.labels
        if alpha.labels is not None:
            labels = labels.with_targets("alpha", alpha.labels)
        if penalty_factor.labels is not None:
            labels = labels.with_features("penalty_factor", penalty_factor.labels)
        self._source, self._labels = source, labels
        self._alpha, self._fit_intercept, self._penalty_factor = (
            alpha,
            fit_intercept,
            penalty_factor,
        )
        # A float64 theta of this shape needs no other check, which saves a third of a tiny call.
        is_one = type(alpha.values) is float and count_targets(source.y_shape) == 1
        self._plain_shape = (source.shape[1] + fit_intercept,) if is_one else None
        return self

    def _with(self, source: Source, alpha: Alpha) -> Self:
        other = type(self).__new__(type(self))
        other._add_attributes(self._added_attributes())
        return other._set(source, alpha, self._fit_intercept, self._penalty_factor)

    def _as_models(self, columns: Floats) -> Floats:
        """A single model has no axis of its own."""
        is_many = count_targets(self._source.y_shape) > 1 or isinstance(self._alpha.values, ndarray)
        return columns if is_many else columns[:, 0]

    def _added_attributes(self) -> dict[str, Any]:
        """Those of a subclass, in its dictionary or its slots."""
        state: Any = object.__getstate__(self)
        attributes = state[0] | state[1] if isinstance(state, tuple) else state
        return {name: value for name, value in attributes.items() if name not in _OWN_ATTRIBUTES}

    def _add_attributes(self, attributes: dict[str, Any]) -> None:
        for name, value in attributes.items():
            object.__setattr__(self, name, value)

    def _evaluate(
        self, quantity: _core.Quantity, name: str, value: Any, labels: Labels
    ) -> Evaluation:
        source, alpha, fit_intercept = self._source, self._alpha.values, self._fit_intercept
        theta = value
        if not (
            type(value) is ndarray and value.dtype is _FLOAT64 and value.shape == self._plain_shape
        ):
            theta = read_parameters(name, value, source, fit_intercept)
            check_per_column("alpha", alpha, name, theta.shape)
            if theta is not value:
                labels.with_parameters(name, value, source.shape[1])
        factor = self._penalty_factor.values
        return source.evaluate(quantity, name, theta, 0.0, alpha, factor)


def _weighed(rows: CompressedRows) -> CompressedRows:
    rows.total_weight()  # refuses rows that weigh nothing
    return rows


def _read_batch_factor(value: Any) -> float:
    factor = read_per_column("factor", value)
    if isinstance(factor, ndarray):
        raise ValueError(f"factor must be a number, but has shape {factor.shape}")
    check_values("factor", factor, may_be_negative=False)
    return factor
