"""What is timed. Each function sets up one race, and yields it while its resources are held."""

import io
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.sparse as sp
from sklearn.linear_model import Ridge, RidgeCV

import rivals
from ridgeloss import RidgeObjective, ridge_loss
from rivals import ALPHA, Task
from timing import Call, Race

Names = Collection[str]
rng = np.random.default_rng(0)


def make_matrix(n: int, m: int, layout: str = "C", dtype: str = "f8") -> Any:
    """`layout` is C or F, or csr or csc followed by the entries per row."""
    if layout in ("C", "F"):
        X = rng.random((n, m) if layout == "C" else (m, n))
        X -= 0.5
        X = X if dtype == "f8" else (X * 100).astype(dtype)
        return X if layout == "C" else X.T
    indptr = np.append(0, rng.poisson(int(layout[3:]), n).cumsum()).astype(np.int32)
    indices = rng.integers(0, m, indptr[-1], dtype=np.int32)
    X = sp.csr_array((rng.random(len(indices)).astype(dtype), indices, indptr), shape=(n, m))
    X.sum_duplicates()
    return X.asformat(layout[:3])


def _ours(task: Task, X: Any, objective: bool) -> Call:
    w, y, s, b = task.w, task.y, task.weights, task.intercept
    if objective or task.gradient:
        made = RidgeObjective(X, y, ALPHA, sample_weight=s)
        return (lambda: made.value_and_grad(w)) if task.gradient else lambda: made(w)
    if s is None:
        return lambda: ridge_loss(X, w, y, ALPHA)
    return lambda: ridge_loss(X, w, y, ALPHA, intercept=b, sample_weight=s)


def loss(
    others: Names,
    n: int,
    m: int,
    layout: str = "C",
    dtype: str = "f8",
    *,
    k: int | None = None,
    targets: bool = False,
    weighted: bool = False,
    gradient: bool = False,
    objective: bool = False,
) -> Iterator[Race]:
    X, w = make_matrix(n, m, layout, dtype), rng.normal(size=(m, k) if k else m)
    task = Task(X, w, rng.normal(size=(n, k) if targets else n), gradient=gradient)
    if weighted:
        task.weights, task.intercept = rng.random(n), 0.0 if gradient or objective else 0.5
    race = Race(
        _ours(task, X, objective), {"SciPy" if sp.issparse(X) else "NumPy": rivals.numpy(task)}
    )
    race.rivals |= {name: call for name in others if (call := rivals.OPTIONAL[name](task))}
    if not sp.issparse(X) and X.nbytes > 2**26 and not k:
        race.yardsticks["plain read"] = rivals.plain_read(task)
    if gradient:
        race.yardsticks["our value"] = _ours(replace(task, gradient=False), X, objective=True)
    yield race


def make_table(n: int, m: int, library: str, chunked: bool = False) -> Any:
    dtypes = ["f8", "f4", "i8", "i4"]
    columns = {f"x{j}": (rng.normal(size=n) * 100).astype(dtypes[j % 4]) for j in range(m)}
    if not chunked:
        return {"pandas": pd.DataFrame, "Polars": pl.DataFrame, "PyArrow": pa.table}[library](
            columns
        )
    text = io.BytesIO()
    pl.DataFrame(columns).write_csv(text)
    text.seek(0)
    from pyarrow import csv

    return {"pandas": pd.read_csv, "Polars": pl.read_csv, "PyArrow": csv.read_csv}[library](text)


def table(_: Names, n: int, m: int, library: str, *, chunked: bool = False) -> Iterator[Race]:
    X = make_table(n, m, library, chunked)
    task = Task(X, rng.normal(size=m), rng.normal(size=n))
    to_numpy = (lambda: np.asarray(X)) if library == "PyArrow" else X.to_numpy

    def convert_first() -> Any:
        r = to_numpy() @ task.w
        r -= task.y
        return r @ r / n + ALPHA * (task.w @ task.w)

    yield Race(_ours(task, X, objective=False), {"NumPy": convert_first})


def _regression(n: int, m: int) -> tuple[Any, Any]:
    X = make_matrix(n, m)
    return X, X @ rng.normal(size=m) + rng.normal(size=n)


def minimizer(others: Names, n: int, m: int) -> Iterator[Race]:
    X, y = _regression(n, m)

    def fit(estimator: Any) -> Call:
        def call() -> Any:
            model = estimator(alpha=ALPHA * n).fit(X, y)
            return np.append(model.coef_, model.intercept_)

        return call

    race = Race(
        lambda: RidgeObjective(X, y, ALPHA, fit_intercept=True).minimizer(),
        {"Ridge.fit": fit(Ridge)},
    )
    if "scikit-learn" in others:
        from sklearnex.linear_model import Ridge as IntelRidge

        race.rivals["intelex"] = fit(IntelRidge)
    yield race


def path(_: Names, n: int, m: int, *, alphas: int) -> Iterator[Race]:
    many = RidgeObjective(*_regression(n, m), np.logspace(-4, 2, alphas)).compress()
    last = many.with_alpha(100.0)
    yield Race(lambda: many.minimizer()[:, -1], {"one alpha": last.minimizer})


def compress(_: Names, n: int, m: int) -> Iterator[Race]:
    from scipy.linalg.lapack import dtpqrt

    X, y = _regression(n, m)
    w = rng.normal(size=m)

    def lapack() -> Any:
        R, rows = np.zeros((m + 2, m + 2), order="F"), 2000
        for i in range(0, n, rows):
            block = np.ones((min(rows, n - i), m + 2), order="F")
            block[:, 1:-1], block[:, -1] = X[i : i + rows], y[i : i + rows]
            R = dtpqrt(0, 32, R, block, overwrite_a=True, overwrite_b=True)[0]
        r = R[:, 1:-1] @ w - R[:, -1]
        return r @ r / n + ALPHA * (w @ w)

    yield Race(lambda: RidgeObjective(X, y, ALPHA).compress()(w), {"dtpqrt": lapack})


def evaluations(_: Names, n: int, m: int, *, count: int) -> Iterator[Race]:
    X, y = _regression(n, m)
    ws = rng.normal(size=(count, m))
    yield Race(
        lambda: list(map(RidgeObjective(X, y, ALPHA).compress(), ws)),
        {"NumPy": lambda: [rivals.numpy(Task(X, w, y))() for w in ws]},
    )


def cross_validation(_: Names, n: int, m: int) -> Iterator[Race]:
    X, y = _regression(n, m)
    alphas, size = np.logspace(-6, 0, 20), n // 5

    def ours() -> Any:
        cuts = [slice(i * size, (i + 1) * size) for i in range(5)]
        folds = [RidgeObjective(X[c], y[c], 0, fit_intercept=True).compress() for c in cuts]
        errors = 0
        for fold in folds:
            rest = [other for other in folds if other is not fold]
            errors += fold(
                RidgeObjective.from_batches(rest, alphas, fit_intercept=True).minimizer()
            )
        best = alphas[np.argmin(errors)] * 0.8  # RidgeCV refits with the same total penalty
        return RidgeObjective.from_batches(folds, best, fit_intercept=True).minimizer()[:-1]

    model = RidgeCV(alphas * 4 * size, cv=5, scoring="neg_mean_squared_error")
    yield Race(ours, {"RidgeCV": lambda: model.fit(X, y).coef_})


def dask(_: Names, n: int, m: int, *, blocks: int) -> Iterator[Race]:
    import dask
    import dask.array as da
    from distributed import Client

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(**options) as client:
        random = da.random.default_rng(0)
        X, y = random.random((n, m), chunks=(n // blocks, m)), random.random(n, chunks=n // blocks)
        X, y = client.persist([X, y])
        w, objective = rng.normal(size=m), RidgeObjective(X, y, ALPHA)

        def expression() -> Any:
            r = X @ w - y
            squares, sums = dask.compute(r @ r, r @ X)
            return squares / n + ALPHA * (w @ w), sums * (2 / n) + 2 * ALPHA * w

        yield Race(lambda: objective.value_and_grad(w), {"dask.array": expression})
