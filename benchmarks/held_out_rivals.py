"""Held-out errors by hand, as an expert writes them. All have an intercept."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from algebra import Solver, Unpenalised, by_eigh, columns_gram, diagonalise, split
from fit_rivals import Rival, projected_svd
from problems import Problem, column_squares, dense


def _squares(predictions: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """Sum the squared errors of predictions (rows, A·k), which are overwritten."""
    r = predictions.reshape(len(Y), -1, Y.shape[1])
    r -= Y[:, None]
    return np.einsum("iak,iak->ak", r, r)


def _splits(problem: Problem) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows that each fold keeps, and its own."""
    every = np.arange(len(problem.Y))
    for rows in problem.fold_rows():
        yield np.delete(every, rows), every[rows]


def downdated(solve: Solver, problem: Problem) -> np.ndarray:
    """From the columns' Gram matrix of each fold, which also gives a tall fold's errors."""
    (n, m), errors = problem.X.shape, 0
    folds = [(problem.X[rows], problem.Y[rows]) for rows in problem.fold_rows()]
    parts = [(dense(A.T @ A), A.T @ B, *(np.ones(len(B)) @ C for C in (A, B))) for A, B in folds]
    whole = [sum(part) for part in zip(*parts, strict=True)]
    for (A, B), (gram, cross, x_sum, y_sum) in zip(folds, parts, strict=True):
        size, kept = len(B), n - len(B)
        x_mean, y_mean = (whole[2] - x_sum) / kept, (whole[3] - y_sum) / kept
        solution = solve(
            whole[0] - gram - np.outer(kept * x_mean, x_mean),
            whole[1] - cross - np.outer(kept * x_mean, y_mean),
            problem.penalties,
            problem.free,
        )
        if size < m:
            errors += _squares(solution.times(dense(A) - x_mean), B - y_mean)
            continue
        half = np.outer(x_sum - size / 2 * x_mean, x_mean)
        cross = cross - np.outer(x_sum, y_mean) - np.outer(x_mean, y_sum - size * y_mean)
        errors += solution.quadratic(gram - half - half.T, cross)
        errors += column_squares(B) - y_mean * (2 * y_sum - size * y_mean)
    return errors / n


def sliced(solve: Solver, problem: Problem) -> np.ndarray:
    """From slices of the rows' Gram matrix."""
    (columns, X), Y, errors = split(problem.X, problem.free), problem.Y, 0
    whole = dense(X @ X.T)
    for kept, rows in _splits(problem):
        free, kernel = Unpenalised(columns[kept]), whole[kept].take(kept, axis=1)
        Q, targets = free.extend(columns[rows]), Y[kept]
        between = free.remove((whole[rows].take(kept, axis=1) - Q @ (free.Q.T @ kernel)).T).T
        dual = solve(free.remove_from_kernel(kernel), free.remove(targets), problem.penalties, 0)
        errors += _squares(dual.times(between), Y[rows] - Q @ (free.Q.T @ targets))
    return errors / len(Y)


def refitted(fit: Rival, problem: Problem) -> np.ndarray:
    """From a fit for each fold."""
    X, Y, errors = problem.X, problem.Y, 0
    for kept, rows in _splits(problem):
        penalties = problem.penalties / len(kept)
        theta = fit(replace(problem, X=X[kept], Y=Y[kept], alphas=penalties, held_out=False))
        errors += _squares(X[rows] @ theta[:-1] + theta[-1], Y[rows])
    return errors / len(Y)


def by_cvmatrix(problem: Problem) -> np.ndarray:
    from cvmatrix.cvmatrix import CVMatrix

    X, Y, errors = problem.X, problem.Y, 0
    matrices = CVMatrix(scale_X=False, scale_Y=False, copy=False)
    matrices.fit(X, Y)
    for rows in problem.fold_rows():
        (gram, cross), (x_mean, _, y_mean, _) = matrices.training_XTX_XTY(np.arange(len(Y))[rows])
        W = by_eigh(gram, cross, problem.penalties, 0).times()
        predictions = X[rows] @ W
        predictions -= x_mean @ W
        errors += _squares(predictions, Y[rows] - y_mean)
    return errors / len(Y)


def by_himalaya(problem: Problem) -> Any:
    """It keeps only each target's best score, and fits again, so it cannot be checked."""
    from himalaya.kernel_ridge import KernelRidgeCV
    from himalaya.ridge import RidgeCV

    n, m = problem.X.shape
    make = RidgeCV if n >= m else KernelRidgeCV
    model = make(problem.penalties[:, 0], fit_intercept=True, cv=list(_splits(problem)))
    return model.fit(dense(problem.X), problem.Y).cv_scores_


def blocks_by_columns(problem: Problem) -> np.ndarray:
    """The block formula, from one eigendecomposition of the columns' Gram matrix."""
    X, n = problem.X, len(problem.Y)
    mean = np.ones(n) @ X / n
    basis, inverses = diagonalise(columns_gram(X, mean), problem.penalties, problem.free)
    Z = X @ basis
    Z -= mean @ basis
    return block_formula(problem, Z, -inverses[:, :, 0], from_identity=True)


def blocks_by_rows(problem: Problem) -> np.ndarray:
    """The same, of the rows' Gram matrix."""
    columns, X = split(problem.X, problem.free)
    free = Unpenalised(columns)
    basis, inverses = diagonalise(free.remove_from_kernel(dense(X @ X.T)), problem.penalties, 0)
    return block_formula(problem, free.remove(basis), inverses[:, :, 0], from_identity=False)


def blocks_by_svd(problem: Problem) -> np.ndarray:
    columns, X = split(problem.X, problem.free)
    free = Unpenalised(columns)
    U, values, _ = projected_svd(free, X)
    inverses = 1 / (values[:, None] ** 2 + problem.penalties.T)
    if len(U) == len(values):
        return block_formula(problem, free.remove(U), inverses, from_identity=False)
    shares = np.vstack(
        [np.ones((problem.free, inverses.shape[1])), values[:, None] ** 2 * inverses]
    )
    return block_formula(problem, np.hstack([free.Q[:, :-1], U]), -shares, from_identity=True)


def block_formula(problem: Problem, U: Any, d: Any, *, from_identity: bool) -> np.ndarray:
    """Solve each fold's residuals with its own block of the matrix that makes them from Y.

    For alpha a, that matrix is a multiple of U·diag(d[:, a])·Uᵀ or, `from_identity`, this added to
    the matrix that centres.
    """
    Y = problem.Y - problem.Y.mean(axis=0)
    (n, k), (order, count), errors = Y.shape, d.shape, 0
    W = (d[:, :, None] * (U.T @ Y)[:, None]).reshape(order, -1)
    for block in problem.blocks():
        size = block.shape[1]
        step = max(512 // size, 1)  # so that the residuals stay small
        for begin in range(0, len(block), step):
            folds = block[begin : begin + step]
            rows = slice(begin, begin + step) if problem.folds is None else folds.ravel()
            A = U[rows]
            r = (A @ W).reshape(-1, count, k)
            own = _diagonal_blocks(A.reshape(-1, size, order), d)
            if from_identity:
                r += Y[rows, None]
                own += np.eye(size) - 1 / n
            r = r.reshape(-1, size, count, k).swapaxes(1, 2)
            if size == 1:
                r /= own
            else:
                r = np.linalg.solve(own, r) if k < size else np.linalg.inv(own) @ r
            errors += np.einsum("faik,faik->ak", r, r)
    return errors / n


def _diagonal_blocks(A: np.ndarray, d: np.ndarray) -> np.ndarray:
    """Return each fold's A·diag(d[:, a])·Aᵀ, as (folds, alphas, size, size)."""
    folds, size, order = A.shape
    if size > d.shape[1]:
        return np.stack([(A * column) @ A.swapaxes(1, 2) for column in d.T], axis=1)
    blocks = np.empty((folds, d.shape[1], size, size))
    for i in range(size):
        pairs = (A[:, i, None] * A[:, i:]).reshape(-1, order) @ d
        blocks[:, :, i, i:] = blocks[:, :, i:, i] = pairs.reshape(folds, size - i, -1).swapaxes(
            1, 2
        )
    return blocks
