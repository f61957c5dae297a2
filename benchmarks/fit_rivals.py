"""Fits by hand, as an expert writes them with a factorisation. All have an intercept."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from algebra import Solution, Solver, Unpenalised, centred_gram, columns_gram, solve_definite, split
from problems import Problem, centre, dense

Rival = Callable[[Problem], np.ndarray]


def normal_equations(X: Any, y: Any, alpha: float) -> Any:
    """One dense fit, without the microseconds that the general forms below spend on options."""
    (gram, mean), centred = centred_gram(X), y - y.mean()
    gram.flat[:: len(gram) + 1] += alpha * len(y)
    if len(X) >= len(mean):
        w = solve_definite(gram, centred @ X)
    else:
        dual = solve_definite(gram, centred)
        w = dual @ X - dual.sum() * mean
    return np.append(w, y.mean() - mean @ w)


def by_columns(solve: Solver, problem: Problem) -> np.ndarray:
    """From the columns' Gram matrix."""
    X, Y = problem.X, problem.Y
    x_mean, y_mean = (np.ones(len(Y)) @ A / len(Y) for A in (X, Y))
    cross = X.T @ Y - np.outer(len(Y) * x_mean, y_mean)
    W = solve(columns_gram(X, x_mean), cross, problem.penalties, problem.free).times()
    return np.vstack([W, np.tile(y_mean, len(problem.alphas)) - x_mean @ W])


def by_rows(solve: Solver, problem: Problem) -> np.ndarray:
    """From the rows' Gram matrix."""
    columns, X = split(problem.X, problem.free)
    free = Unpenalised(columns)
    kernel = free.remove_from_kernel(dense(X @ X.T))
    dual = solve(kernel, free.remove(problem.Y), problem.penalties, 0).times()
    return free.theta(X, problem.Y, X.T @ free.remove(dual))


def projected_svd(free: Unpenalised, X: Any) -> tuple[Any, Any, Any]:
    """Return U, s and V. LAPACK is faster on the tall form."""
    A = free.remove(dense(X))
    is_tall = len(A) >= A.shape[1]
    left, values, right = np.linalg.svd(A if is_tall else A.T, full_matrices=False)
    return (left, values, right.T) if is_tall else (right.T, values, left)


def by_svd(problem: Problem) -> np.ndarray:
    columns, X = split(problem.X, problem.free)
    free = Unpenalised(columns)
    U, values, V = projected_svd(free, X)
    s = values[:, None, None]
    coordinates = s / (s * s + problem.penalties) * (U.T @ free.remove(problem.Y))[:, None]
    return free.theta(X, problem.Y, Solution(V, coordinates).times())


def on_centred_copy(rival: Rival, problem: Problem) -> np.ndarray:
    """For columns whose mean dwarfs their spread."""
    X, shift = centre(problem.X)
    result = rival(replace(problem, X=X))
    if not problem.held_out:
        result[-1] -= shift @ result[:-1]
    return result


def summed_grams(batches: Iterable[tuple[Any, Any]], alpha: float) -> Any:
    """A fit from batches of sparse rows."""
    gram = cross = x_sum = y_sum = n = 0
    for X, y in batches:
        gram += (X.T @ X).toarray()
        cross, x_sum = cross + y @ X, x_sum + np.ones(len(y)) @ X
        y_sum, n = y_sum + y.sum(), n + len(y)
    gram -= np.outer(x_sum / n, x_sum)
    gram.flat[:: len(gram) + 1] += alpha * n
    w = solve_definite(gram, cross - x_sum * y_sum / n)
    return np.append(w, (y_sum - x_sum @ w) / n)


def gram_losses(X: Any, y: Any, alpha: float, ws: Any) -> Any:
    """The loss of each row of `ws` in turn, without an intercept."""
    gram, b, squares = X.T @ X / len(y), 2 * y @ X / len(y), y @ y / len(y)
    gram.flat[:: len(gram) + 1] += alpha
    return [w @ (gram @ w - b) + squares for w in ws]
