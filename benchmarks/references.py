"""Answers that owe nothing to ridgeloss and are more accurate than the rivals', and digits."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cho_factor, cho_solve

from algebra import by_cholesky, centred_gram, columns_gram, solve_definite
from held_out_rivals import refitted
from iterative_rivals import jacobi_cg
from ladders import MAX_ORDER, has_few_folds
from problems import Problem, centre, column_squares, dense
from timing import correct_digits

SAMPLE = 4  # alphas, and targets, that get a reference
SETTLED = 1e-8  # the last correction of a reference, at most


def _sample(problem: Problem) -> tuple[Problem, Any, Any]:
    """Return some of the alphas, the extremes among them, with some targets; and their places."""

    def spread(values: np.ndarray) -> np.ndarray:
        ranks = np.unique(np.linspace(0, len(values) - 1, SAMPLE).astype(int))
        return np.argsort(values, kind="stable")[ranks]

    grid = np.broadcast_to(problem.alphas, (len(problem.alphas), problem.Y.shape[1]))
    rows, targets = spread(grid[:, 0]), spread(grid[0])
    alphas = problem.alphas[rows] if problem.alphas.shape[1] == 1 else problem.alphas[:, targets]
    return replace(problem, Y=problem.Y[:, targets], alphas=alphas), rows, targets


def reference(problem: Problem) -> np.ndarray:
    """The result for a sample of the alphas and targets."""
    sample = _sample(problem)[0]
    if not problem.held_out:
        return _corrected_fit(sample)
    return refitted(_corrected_fit, sample) if has_few_folds(sample) else _by_qr(sample)


def make_judge(problem: Problem, expected: np.ndarray) -> Callable[[np.ndarray], float]:
    """Return what counts the digits of a result's worst column, given the `reference`."""
    sample, rows, targets = _sample(problem)
    if problem.held_out:
        return lambda errors: correct_digits(np.abs(errors[rows][:, targets] / expected - 1).max())
    columns = (rows[:, None] * problem.Y.shape[1] + targets).ravel()
    size = _norm(sample, expected)
    return lambda theta: correct_digits(size(theta[:, columns] - expected))


def _columns(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """The target and the penalty of each column of theta."""
    count, k = len(problem.alphas), problem.Y.shape[1]
    return np.tile(problem.Y, count), np.broadcast_to(problem.penalties, (count, k)).ravel()


def _spreads(X: Any) -> np.ndarray:
    """The sum of squares of each centred column."""
    X = centre(X)[0]
    return column_squares(X) - X.sum(axis=0) ** 2 / X.shape[0]


def _norm(problem: Problem, theta: np.ndarray) -> Callable[[np.ndarray], float]:
    """The relative size of a change to theta, as docs/accuracy.md measures it.

    The intercept counts by what the change does to the mean prediction.
    """
    (Y, penalties), n = _columns(problem), len(problem.Y)
    scales = _spreads(problem.X)[:, None] + np.outer(problem.factor, penalties)
    sizes = np.maximum((scales * theta[:-1] ** 2).sum(axis=0), _spreads(Y))
    mean = np.append(np.ones(n) @ problem.X / n, 1)
    return lambda change: np.sqrt(
        (((scales * change[:-1] ** 2).sum(axis=0) + n * (mean @ change) ** 2) / sizes).max()
    )


def _halves(A: Any) -> tuple[Any, Any]:
    """Split off the leading 17 bits of each column, whose products add up without rounding."""
    rounder = 1.5 * 2.0 ** (35 + np.frexp(dense(abs(A).max(axis=0)))[1])
    if not sp.issparse(A):
        return (high := A + rounder - rounder), A - high
    high = A.copy()
    high.data = A.data + rounder[A.indices] - rounder[A.indices]
    return high, A - high


def _corrected_fit(problem: Problem) -> np.ndarray:
    """Newton's steps until they stop shrinking, with gradients of 70 bits from the centred data."""
    (X, shift), (Y, penalties) = centre(problem.X), _columns(problem)
    (n, m), mean, y_mean = X.shape, X.mean(axis=0), Y.mean(axis=0)
    invert = _iterated if min(n, m) > MAX_ORDER else _of_columns if n >= m else _of_rows
    solve = invert(replace(problem, X=X), mean, penalties)
    W, scales, last = np.zeros((m, len(penalties))), np.sqrt(_spreads(X))[:, None], np.inf
    high, low = _halves(X)
    for _ in range(12):
        r = Y - y_mean - X @ W
        r -= r.mean(axis=0)
        leading, rest = _halves(r)
        slope = high.T @ leading + (high.T @ rest + low.T @ r)
        step = solve(slope - np.outer(problem.factor, penalties) * W)
        W += step
        previous, last = last, np.sqrt(column_squares(scales * step) / _spreads(Y)).max()
        if last < 1e-10 or previous / 4 < last <= SETTLED:
            return np.vstack([W, y_mean - (mean + shift) @ W])
    raise ArithmeticError(f"the reference still moves by {last:.0e}")


def _of_columns(problem: Problem, mean: Any, penalties: Any) -> Callable[[Any], Any]:
    solve = partial(by_cholesky, columns_gram(problem.X, mean))
    return lambda G: solve(G, penalties[None], problem.free).times()


def _iterated(problem: Problem, mean: Any, penalties: Any) -> Callable[[Any], Any]:
    """For one column of theta."""
    X, ridge = problem.X, penalties * problem.factor
    diagonal = _spreads(X) + ridge

    def hessian(v: Any) -> Any:
        return (X @ v - mean @ v) @ X + ridge * v

    return lambda G: jacobi_cg(hessian, diagonal, G[:, 0], 1e-7)[:, None]


def _heavy(problem: Problem) -> np.ndarray:
    """Mark the columns that are unpenalised, or would drown the others in the rows' products."""
    spreads = _spreads(problem.X)
    typical = np.sort(spreads)[-min(problem.X.shape) // 4]
    return (problem.factor == 0) | (spreads > 1000 * typical)


def _of_rows(problem: Problem, mean: Any, penalties: Any) -> Callable[[Any], Any]:
    """Woodbury's identity for the light columns, and a Schur complement for the heavy ones."""
    heavy, n = _heavy(problem), len(problem.Y)
    H, L = np.column_stack([dense(problem.X[:, heavy]), np.ones(n)]), problem.X[:, ~heavy]
    kernel, ridge = dense(L @ L.T), np.diag(np.append(problem.factor[heavy], 0))

    def solve(G: Any) -> Any:
        steps = np.empty_like(G)
        for penalty in np.unique(penalties):
            own = penalties == penalty
            g, count = G[~heavy][:, own], own.sum()
            solved = solve_definite(kernel + penalty * np.eye(n), np.hstack([L @ g, H]))
            dual, spread = solved[:, :count], solved[:, count:]
            slope = np.vstack([G[heavy][:, own], np.zeros(count)]) - H.T @ dual
            b = cho_solve(cho_factor(penalty * (H.T @ spread + ridge)), slope)
            steps[np.ix_(heavy, own)] = b[:-1]
            steps[np.ix_(~heavy, own)] = g / penalty - L.T @ (dual / penalty + spread @ b)
        return steps

    return solve


def _by_qr(problem: Problem) -> np.ndarray:
    """The block formula, from Householder's QR of the centred columns over the penalties' roots."""
    X, Y, factor = centre(dense(problem.X))[0], centre(problem.Y)[0], problem.factor
    n, errors = len(Y), []
    if n < X.shape[1]:  # the light columns act only through their rows' products
        heavy = _heavy(problem)
        X = np.hstack([X[:, heavy], np.linalg.qr(X[:, ~heavy].T, mode="r").T])
        factor = np.append(factor[heavy], np.ones(X.shape[1] - heavy.sum()))
    m = X.shape[1]
    for penalty in problem.penalties[:, 0]:
        A = np.block([[X, np.ones((n, 1))], [np.diag(np.sqrt(penalty * factor)), np.zeros((m, 1))]])
        if n < 2 * m:  # leverages are near 1, so take what they leave from the rest of Q
            Q, sign = np.linalg.qr(A, mode="complete")[0][:n, m + 1 :], 0
        else:
            Q, sign = np.linalg.qr(A)[0][:n], 1
        r, total = sign * Y - Q @ (Q.T @ Y), 0
        for rows in problem.blocks():
            own = sign * np.eye(rows.shape[1]) - Q[rows] @ Q[rows].swapaxes(1, 2)
            total += (np.linalg.solve(own, r[rows]) ** 2).sum(axis=(0, 1))
        errors.append(total / n)
    return np.array(errors)


def refined_fit(X: Any, y: Any, alpha: float) -> Any:
    """All the digits of one dense fit: the normal equations, and gradients in long double."""
    n, m = X.shape
    gram, mean = centred_gram(X)
    gram.flat[:: len(gram) + 1] += alpha * n
    factor, theta = cho_factor(gram), np.zeros(m + 1, np.longdouble)
    for _ in range(3):
        slope, total = -alpha * n * theta[:-1], 0.0
        for rows in np.array_split(np.arange(n), 1 + n * m // 10**6):
            block = X[rows].astype(np.longdouble)
            r = y[rows] - np.einsum("ij,j", block, theta[:-1]) - theta[-1]
            slope, total = slope + np.einsum("ij,i", block, r), total + r.sum()
        g = (slope - total * mean).astype(float)
        if n >= m:
            step = cho_solve(factor, g)
        else:  # by Woodbury's identity
            dual = cho_solve(factor, X @ g - mean @ g)
            step = (g - dual @ X + dual.sum() * mean) / (alpha * n)
        theta += np.append(step, total / n - mean @ step)
    return theta.astype(float)
