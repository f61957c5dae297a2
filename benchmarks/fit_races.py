"""Races of fitting, compression and cross-validation, on correlated columns."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg.lapack import dtpqrt
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import cross_val_predict

import fit_rivals as by_hand
import iterative_rivals as iterative
from held_out_rivals import by_cvmatrix, by_himalaya
from inputs import make_regression, rng
from ladders import ladders
from loss_races import Names
from problems import ALPHA, ALPHAS, Problem, make_problem, ours
from references import refined_fit
from ridgeloss import RidgeObjective
from timing import Call, Race


def _ours(X: Any, y: Any) -> Any:
    return RidgeObjective(X, y, ALPHA, fit_intercept=True).minimizer()


def _estimator(make: Any, X: Any, y: Any, **options: Any) -> Any:
    model = make(alpha=ALPHA * len(y), **options).fit(X, y)
    return np.append(model.coef_, model.intercept_)


def _by_hand(problem: Problem) -> dict[str, Call]:
    """The fastest form of each method, which keeps its digits on these data."""
    firsts = (next(iter(ladder.items())) for ladder in ladders(problem))
    return {name: partial(rival, problem) for name, rival in firsts}


def fit(others: Names, n: int, m: int) -> Iterator[Race]:
    X, y = make_regression(n, m)
    rivals = {
        "Ridge.fit": partial(_estimator, Ridge, X, y),
        "normal equations": partial(by_hand.normal_equations, X, y, ALPHA),
    }
    if "intelex" in others and n >= m:  # it hands wide data back to scikit-learn
        from sklearnex.linear_model import Ridge as IntelRidge

        rivals["intelex"] = partial(_estimator, IntelRidge, X, y)
    reference = refined_fit(X, y, ALPHA)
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
    problem = make_problem(X, y, ALPHA)

    def solve(tolerance: float, **options: Any) -> Any:
        return iterative.on_columns(tolerance, problem, **options)[:, 0]

    rivals = {
        "Ridge.fit": partial(_estimator, Ridge, X, y, tol=1e-10),
        "CG on SciPy": partial(solve, tolerance),
    }
    if "MKL" in others:
        from sparse_dot_mkl import dot_product_mkl

        rivals["CG on MKL"] = partial(solve, tolerance, product=dot_product_mkl)
    reference = solve(1e-15)
    yield Race(partial(_ours, X, y), rivals, reference=reference, tolerance=1e-6)


def path(_: Names, n: int, m: int, *, alphas: int) -> Iterator[Race]:
    problem = make_problem(*make_regression(n, m), np.logspace(-4, 2, alphas))

    def scikit_learn() -> Any:
        model = Ridge(problem.penalties[:, 0]).fit(problem.X, np.tile(problem.Y, alphas))
        return np.vstack([model.coef_.T, model.intercept_])

    yield Race(ours(problem), {"Ridge.fit": scikit_learn} | _by_hand(problem), tolerance=1e-8)


def sparse_batches(_: Names, n: int, m: int, layout: str, *, batches: int) -> Iterator[Race]:
    X, y = make_regression(n, m, layout)
    parts = [(X[rows], y[rows]) for rows in np.array_split(np.arange(n), batches)]
    compress = partial(RidgeObjective.from_batches, parts, ALPHA, fit_intercept=True)
    rivals = {"Gram matrix": partial(by_hand.summed_grams, parts, ALPHA)}
    yield Race(lambda: compress().minimizer(), rivals, tolerance=1e-8)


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
    problem = make_problem(X, y, ALPHAS, held_out=True, folds=5)

    def scikit_learn() -> Any:
        """What RidgeCV(cv=5) runs, but it keeps only the best score."""
        predictions = (cross_val_predict(Ridge(a * n), X, y, cv=5) for a in ALPHAS)
        return np.vstack([np.mean((p - y) ** 2, axis=0) for p in predictions])

    race = Race(ours(problem), {"RidgeCV": scikit_learn} | _by_hand(problem), tolerance=1e-8)
    if "cvmatrix" in others and n >= m:
        race.rivals["cvmatrix"] = partial(by_cvmatrix, problem)
    if "himalaya" in others and targets:
        race.yardsticks["himalaya"] = partial(by_himalaya, problem)
    yield race


def many_groups(_: Names, n: int, m: int, *, groups: int) -> Iterator[Race]:
    folds = rng.permutation(n) % groups
    problem = make_problem(*make_regression(n, m), ALPHAS, held_out=True, folds=folds)
    yield Race(ours(problem), _by_hand(problem), tolerance=1e-7)


def leave_one_out(_: Names, n: int, m: int, *, targets: int = 0) -> Iterator[Race]:
    X, y = make_regression(n, m, targets=targets)
    problem = make_problem(X, y, ALPHAS, held_out=True)
    model = RidgeCV(ALPHAS * n, store_cv_results=True)

    def scikit_learn() -> Any:
        return model.fit(X, y).cv_results_.mean(axis=0).T.reshape(len(ALPHAS), -1)

    yield Race(ours(problem), {"RidgeCV": scikit_learn} | _by_hand(problem), tolerance=1e-7)
