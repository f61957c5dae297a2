"""Races of the calls that read X once. Each is yielded while its resources are held."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.sparsefuncs import mean_variance_axis

import loss_rivals as rivals
from inputs import make_matrix, make_table, rng
from loss_rivals import ALPHA, Task
from ridgeloss import RidgeObjective, column_variances, ridge_loss
from timing import Call, Race

Names = Collection[str]
ROUNDING = 5e-5  # ridge_loss is timed as it is called, with its default of 4 decimals


def _ours(task: Task, objective: bool) -> Call:
    X, w, y, s, b = task.X, task.w, task.y, task.weights, task.intercept
    if objective:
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
    objective |= gradient
    if weighted:
        task.weights, task.intercept = rng.random(n), 0.0 if objective else 0.5
    plain = {"SciPy" if sp.issparse(X) else "NumPy": rivals.numpy(task)}
    race = Race(_ours(task, objective), plain, rounding=0.0 if objective else ROUNDING)
    for name, make in rivals.OPTIONAL.items():
        if name in others and (call := make(task)):
            race.rivals[name] = call
    if "Numba" in others and (call := rivals.numba_serial(task)):
        race.yardsticks["unchecked serial loop"] = call
    if layout in ("C", "F") and X.nbytes > 2**25 and not k:
        race.yardsticks["plain read"] = rivals.plain_read(task)
    if gradient:
        race.yardsticks["our value"] = _ours(replace(task, gradient=False), objective=True)
    yield race


def cancelling(
    _: Names, n: int, m: int, layout: str = "C", *, gradient: bool = False
) -> Iterator[Race]:
    """A fit so close that nine digits cancel, beside our own time for an ordinary y."""
    X, w, noise = make_matrix(n, m, layout), rng.normal(size=m), rng.normal(size=n)
    close, ordinary = (Task(X, w, X @ w + size * noise, gradient=gradient) for size in (1e-9, 1))
    yield Race(_ours(close, True), {"ordinary": _ours(ordinary, True)}, tolerance=math.inf)


def table(_: Names, n: int, m: int, library: str, *, chunked: bool = False) -> Iterator[Race]:
    X = make_table(n, m, library, chunked)
    task = Task(X, rng.normal(size=m), rng.normal(size=n))
    to_numpy, rows, columns = {
        "pandas": (
            lambda table: table.to_numpy(),
            lambda begin, end: X.iloc[begin:end],
            lambda: (column.values for _, column in X.items()),
        ),
        "Polars": (
            lambda table: table.to_numpy(),
            lambda begin, end: X[begin:end],
            lambda: (column.to_numpy() for column in X.get_columns()),
        ),
        "PyArrow": (
            np.asarray,
            lambda begin, end: X[begin:end],
            lambda: (column.to_numpy() for column in X.columns),
        ),
    }[library]

    def convert_first() -> Any:
        r = to_numpy(X) @ task.w
        r -= task.y
        return r @ r / n + ALPHA * (task.w @ task.w)

    race = Race(_ours(task, objective=False), {"NumPy": convert_first}, rounding=ROUNDING)
    calls = {
        "NumPy blocks": rivals.numpy_blocks(task, lambda *ends: to_numpy(rows(*ends))),
        "axpy": rivals.axpy(task, columns),
    }
    race.rivals |= {name: call for name, call in calls.items() if call}
    yield race


def predictions(_: Names, n: int, m: int, layout: str, dtype: str = "f8") -> Iterator[Race]:
    X, w = make_matrix(n, m, layout, dtype), rng.normal(size=m)
    objective = RidgeObjective(X, rng.normal(size=n), ALPHA)
    product = {"SciPy": lambda: X @ w} if sp.issparse(X) else {"NumPy": lambda: np.asarray(X) @ w}
    limit = {"loss and filling": lambda: (objective(w), np.ones(n))}
    yield Race(lambda: objective.predict(w), product, limit)


def variances(_: Names, n: int, m: int, layout: str, dtype: str = "f8") -> Iterator[Race]:
    X, w, y = make_matrix(n, m, layout, dtype), rng.normal(size=m), rng.normal(size=n)
    if sp.issparse(X):
        usual = {"scikit-learn": lambda: mean_variance_axis(X, axis=0)[1]}
    else:
        usual = {"NumPy": lambda: np.asarray(X).var(axis=0, dtype=float)}
    limit = {"our loss": lambda: ridge_loss(X, w, y, ALPHA)}
    yield Race(lambda: column_variances(X), usual, limit, tolerance=1e-9)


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
        task = Task(X, w, y, gradient=True)

        def expression() -> Any:
            r = X @ w - y
            return rivals.finish(task, *dask.compute(r @ r, r @ X), n)

        def on_block(A: Any, b: Any, w: Any) -> Any:
            r = A @ w - b
            return r @ r, r @ A

        pairs = list(zip(X.to_delayed().ravel(), y.to_delayed(), strict=True))

        def by_block() -> Any:
            parts = dask.compute(*(dask.delayed(on_block)(A, b, w) for A, b in pairs))
            return rivals.finish(task, *map(sum, zip(*parts, strict=True)), n)

        others = {"dask.array": expression, "a task per block": by_block}
        yield Race(lambda: objective.value_and_grad(w), others)
