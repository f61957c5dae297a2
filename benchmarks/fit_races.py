"""Races of fitting, compression and cross-validation, on correlated columns."""

import operator
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg.lapack import dtpqrt
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import cross_val_predict

import fit_rivals as by_hand
from inputs import make_regression, rng
from loss_races import Names
from ridgeloss import RidgeObjective
from timing import Race

ALPHA = 1e-3
ALPHAS = np.logspace(-6, 0, 20)


def _ours(X: Any, y: Any) -> Any:
    return RidgeObjective(X, y, ALPHA, fit_intercept=True).minimizer()


def _held_out(X: Any, y: Any, folds: int | None) -> Any:
    return RidgeObjective(X, y, 0, fit_intercept=True).cross_validate(ALPHAS, folds)


def _estimator(make: Any, X: Any, y: Any, **options: Any) -> Any:
    model = make(alpha=ALPHA * len(y), **options).fit(X, y)
    return np.append(model.coef_, model.intercept_)


def fit(others: Names, n: int, m: int) -> Iterator[Race]:
    X, y = make_regression(n, m)
    rivals = {
        "Ridge.fit": partial(_estimator, Ridge, X, y),
        "normal equations": partial(by_hand.normal_equations, X, y, ALPHA),
    }
    if "intelex" in others and n >= m:  # it hands wide data back to scikit-learn
        from sklearnex.linear_model import Ridge as IntelRidge

        rivals["intelex"] = partial(_estimator, IntelRidge, X, y)
    reference = by_hand.refined_fit(X, y, ALPHA)
    yield Race(partial(_ours, X, y), rivals, reference=reference, tolerance=1e-7)


def sparse_fit(others: Names, n: int, m: int, layout: str) -> Iterator[Race]:
    """The rivals stop at the gradient that we reach, relative to the one at zero; Ridge sooner."""
    X, y = make_regression(n, m, layout)
    objective = RidgeObjective(X, y, ALPHA, fit_intercept=True)
    start, end = (
        np.linalg.norm(objective.value_and_grad(theta)[1])
        for theta in (np.append(np.zeros(m), y.mean()), objective.minimizer())
    )
    tolerance = max(end / start, 1e-14)
    solve = partial(by_hand.conjugate_gradients, X, y, ALPHA)
    rivals = {
        "Ridge.fit": partial(_estimator, Ridge, X, y, tol=1e-10),
        "CG on SciPy": partial(solve, operator.matmul, tolerance),
    }
    if "MKL" in others:
        from sparse_dot_mkl import dot_product_mkl

        rivals["CG on MKL"] = partial(solve, dot_product_mkl, tolerance)
    reference = solve(operator.matmul, 1e-15)
    yield Race(partial(_ours, X, y), rivals, reference=reference, tolerance=1e-6)


def path(_: Names, n: int, m: int, *, alphas: int) -> Iterator[Race]:
    X, y = make_regression(n, m)
    grid = np.logspace(-4, 2, alphas)
    many = RidgeObjective(X, y, grid, fit_intercept=True)
    model = Ridge(grid * n)
    rivals = {
        "Ridge.fit": lambda: model.fit(X, np.tile(y[:, None], alphas)).coef_.T,
        "eigendecomposition": partial(by_hand.path, X, y, grid),
    }
    yield Race(lambda: many.minimizer()[:-1], rivals, tolerance=1e-8)


def evaluations(_: Names, n: int, m: int, *, count: int) -> Iterator[Race]:
    """Losses one after another, as an optimiser asks. A count of 1 times the compression."""
    X, y = make_regression(n, m)
    ws = rng.normal(size=(count, m))

    def direct() -> Any:
        return [(r := X @ w - y) @ r / n + ALPHA * (w @ w) for w in ws]

    def lapack() -> Any:
        R, rows = np.zeros((m + 1, m + 1), order="F"), 2000
        for i in range(0, n, rows):
            block = np.empty((min(rows, n - i), m + 1), order="F")
            block[:, :-1], block[:, -1] = X[i : i + rows], y[i : i + rows]
            R = dtpqrt(0, min(32, m), R, block, overwrite_a=True, overwrite_b=True)[0]
        return [(r := R @ np.append(w, -1)) @ r / n + ALPHA * (w @ w) for w in ws]

    rivals = {"NumPy": direct} if count > 1 else {"dtpqrt": lapack}
    rivals["Gram matrix"] = partial(by_hand.gram_losses, X, y, ALPHA, ws)
    yield Race(lambda: list(map(RidgeObjective(X, y, ALPHA).compress(), ws)), rivals)


def k_fold(others: Names, n: int, m: int, *, targets: int = 0) -> Iterator[Race]:
    X, y = make_regression(n, m, targets=targets)

    def scikit_learn() -> Any:
        """What RidgeCV(cv=5) runs, but it keeps only the best score."""
        predictions = (cross_val_predict(Ridge(a * n), X, y, cv=5) for a in ALPHAS)
        return np.array([np.mean((p - y) ** 2, axis=0) for p in predictions])

    rivals = {"RidgeCV": scikit_learn, "Gram matrices": partial(by_hand.k_fold, X, y, ALPHAS, 5)}
    if "cvmatrix" in others:
        rivals["cvmatrix"] = partial(by_hand.k_fold_cvmatrix, X, y, ALPHAS, 5)
    yield Race(partial(_held_out, X, y, 5), rivals, tolerance=1e-8)


def leave_one_out(_: Names, n: int, m: int, *, targets: int = 0) -> Iterator[Race]:
    X, y = make_regression(n, m, targets=targets)
    model = RidgeCV(ALPHAS * n, store_cv_results=True)

    rivals = {
        "RidgeCV": lambda: model.fit(X, y).cv_results_.mean(axis=0).T,
        "eigendecomposition": partial(by_hand.leave_one_out, X, y, ALPHAS),
    }
    yield Race(partial(_held_out, X, y, None), rivals, tolerance=1e-7)
