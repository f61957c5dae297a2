"""Races of fits that a small change can send down a far slower route."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import iterative_rivals as iterative
from algebra import by_cholesky
from fit_rivals import Rival, by_columns, by_rows, on_centred_copy
from inputs import make_regression, one_hot, rng, timestamps, with_first
from loss_races import Names
from problems import ALPHA, Problem, make_problem, ours
from timing import Race

TOLERANCE = 1e-8  # of iteration, which leaves it about six digits


def _race(problem: Problem, rivals: dict[str, Rival], neighbour: Problem | None = None) -> Race:
    """The neighbour is our own call without the change."""
    calls = {name: partial(rival, problem) for name, rival in rivals.items()}
    yardsticks = {"neighbour": ours(neighbour)} if neighbour else {}
    return Race(ours(problem), calls, yardsticks, tolerance=1e-5)


def _alternating_alphas(n: int, m: int, *, targets: int) -> Race:
    problem = Problem(*make_regression(n, m, targets=targets), np.resize([0.1, 1], (1, targets)))
    neighbour = replace(problem, alphas=np.sort(problem.alphas))
    return _race(problem, {"Cholesky": partial(by_columns, by_cholesky)}, neighbour)


def _one_hot(n: int, m: int) -> Race:
    levels = [(m - 50) * 2 // 3, (m - 50) // 3, 50]
    X = one_hot(rng, n, levels)
    y = X @ rng.normal(size=m) + rng.normal(size=n)
    rivals = {"plain CG": partial(iterative.with_shifts, TOLERANCE)}
    return _race(make_problem(X, y, 0.0), rivals, make_problem(X, y, 1e-10))


def _repeated_row(n: int, m: int) -> Race:
    X, y = make_regression(n, m)
    neighbour = make_problem(X.copy(), y, 1e-10)
    X[-1] = X[0]
    rival = partial(by_rows, by_cholesky)
    race = _race(replace(neighbour, X=X), {"Cholesky": rival}, neighbour)
    # The same minimiser, without the two targets' difference, which costs the rival digits.
    averaged = y.copy()
    averaged[[0, -1]] = (y[0] + y[-1]) / 2
    return replace(race, reference=rival(make_problem(X, averaged, 1e-10)), leniency=100)


def _dense(n: int, m: int, *, unpenalised: int) -> Race:
    problem = make_problem(*make_regression(n, m), ALPHA, free=unpenalised)
    return _race(problem, {"Cholesky": partial(by_rows, by_cholesky)})


def _sparse(n: int, m: int, *, unpenalised: int) -> Race:
    """The unpenalised columns come on top of the m, and are full."""
    X, y = make_regression(n, m, "csr uniform 10")
    X = with_first(rng.normal(size=(n, unpenalised)), X)
    rivals = {"CG": partial(iterative.on_columns, TOLERANCE)}
    return _race(make_problem(X, y, ALPHA, free=unpenalised), rivals)


def _timestamp(n: int, m: int) -> Race:
    X, y = make_regression(n, m - 1, "csr uniform 10")
    neighbour = make_problem(X, y, ALPHA)
    problem = replace(neighbour, X=with_first(timestamps(rng, n)[:, None], X))
    # The timestamp is nearly all of the first residual, so the others need a smaller share of it.
    rival = partial(on_centred_copy, partial(iterative.on_columns, TOLERANCE / 1e4))
    return _race(problem, {"CG": rival}, neighbour)


def _sparse_path(n: int, m: int, *, alphas: int) -> Race:
    problem = make_problem(*make_regression(n, m, "csr text 20"), np.logspace(-4, 2, alphas))
    return _race(problem, {"CG with shifts": partial(iterative.with_shifts, TOLERANCE)})


CLIFFS = {
    "alternating alphas": _alternating_alphas,
    "one-hot at alpha 0": _one_hot,
    "a repeated row": _repeated_row,
    "dense": _dense,
    "sparse": _sparse,
    "sparse with a timestamp": _timestamp,
    "sparse path": _sparse_path,
}


def cliff(_: Names, n: int, m: int, name: str, **options: int) -> Iterator[Race]:
    yield CLIFFS[name](n, m, **options)
