"""Fits and held-out errors by hand, in an expert's ten lines. All have an intercept."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse.linalg import LinearOperator, cg

Product = Callable[[Any, Any], Any]


def _solver(gram: Any, penalty: float) -> Callable[[Any], Any]:
    gram.flat[:: len(gram) + 1] += penalty
    if len(gram) < 100:  # SciPy's wrappers would take longer than the solve
        return lambda b: np.linalg.solve(gram, b)
    # NumPy's LAPACK, since its threads still spin and SciPy's has a pool of its own.
    factor = np.linalg.cholesky(gram)
    return lambda b: cho_solve((factor.T, False), b, check_finite=False)


def _centred_gram(X: Any) -> tuple[Any, Any]:
    """The Gram matrix of the smaller side, without a centred copy of X, and X's mean."""
    n, m = X.shape
    mean = np.ones(n) @ X / n
    if n >= m:
        return X.T @ X - n * np.outer(mean, mean), mean
    shift = X @ mean
    return X @ X.T - shift - shift[:, None] + mean @ mean, mean


def normal_equations(X: Any, y: Any, alpha: float) -> Any:
    gram, mean = _centred_gram(X)
    solve, centred = _solver(gram, alpha * len(y)), y - y.mean()
    if len(X) >= len(mean):
        w = solve(centred @ X)
    else:
        dual = solve(centred)
        w = dual @ X - dual.sum() * mean
    return np.append(w, y.mean() - mean @ w)


def refined_fit(X: Any, y: Any, alpha: float) -> Any:
    """The reference: the normal equations, corrected with a gradient in long double."""
    n, m = X.shape
    gram, mean = _centred_gram(X)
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


def conjugate_gradients(X: Any, y: Any, alpha: float, product: Product, tolerance: float) -> Any:
    """With Jacobi's preconditioner, until the gradient is `tolerance` of the one at zero."""
    (n, m), transposed = X.shape, X.T
    mean = product(transposed, np.ones(n)) / n
    diagonal = np.bincount(X.indices, X.data**2, m) - n * mean**2 + alpha * n

    def hessian(v: Any) -> Any:
        r = product(X, v)
        r -= r.mean()
        return product(transposed, r) + alpha * n * v

    jacobi = LinearOperator((m, m), lambda v: v / diagonal, dtype=float)
    b = product(transposed, y - y.mean())
    w = cg(LinearOperator((m, m), hessian, dtype=float), b, rtol=tolerance, M=jacobi)[0]
    return np.append(w, y.mean() - mean @ w)


def gram_losses(X: Any, y: Any, alpha: float, ws: Any) -> Any:
    """The loss of each row of `ws` in turn, without an intercept."""
    gram, b, squares = X.T @ X / len(y), 2 * y @ X / len(y), y @ y / len(y)
    gram.flat[:: len(gram) + 1] += alpha
    return [w @ (gram @ w - b) + squares for w in ws]


def cuts(n: int, folds: int) -> list[slice]:
    """For an n that they divide."""
    return [slice(*pair) for pair in pairwise(range(0, n + 1, n // folds))]


def _path(gram: Any, cross: Any, penalties: Any) -> Any:
    """The weights for every penalty and target, as (m, A, k)."""
    values, vectors = np.linalg.eigh(gram)
    scaled = (vectors.T @ cross)[:, None] / (values[:, None] + penalties)[:, :, None]
    return np.tensordot(vectors, scaled, 1)


def path(X: Any, y: Any, alphas: Any) -> Any:
    cross = (y - y.mean()) @ X
    return _path(_centred_gram(X)[0], cross[:, None], alphas * len(y))[:, :, 0]


def k_fold(X: Any, y: Any, alphas: Any, folds: int) -> Any:
    """From a Gram matrix per fold, which also gives the held-out errors."""
    n, m = X.shape
    Y, parts = y.reshape(n, -1), []
    for rows in cuts(n, folds):
        A, B, ones = X[rows], Y[rows], np.ones(n // folds)
        parts.append((A.T @ A, A.T @ B, ones @ A, ones @ B, np.einsum("ij,ij->j", B, B)))
    whole, errors, kept = [sum(part) for part in zip(*parts, strict=True)], 0, n - n // folds
    for gram, cross, x_sum, y_sum, squares in parts:
        x_mean, y_mean = (whole[2] - x_sum) / kept, (whole[3] - y_sum) / kept
        W = _path(
            whole[0] - gram - kept * np.outer(x_mean, x_mean),
            whole[1] - cross - kept * np.outer(x_mean, y_mean),
            alphas * n,
        )
        b = y_mean - np.tensordot(x_mean, W, 1)
        fitted = (gram @ W.reshape(m, -1)).reshape(W.shape) - 2 * cross[:, None]
        errors += np.einsum("jak,jak->ak", W, fitted) + squares
        errors += b * (2 * np.tensordot(x_sum, W, 1) + n // folds * b - 2 * y_sum)
    return (errors / n).reshape(len(alphas), *y.shape[1:])


def k_fold_cvmatrix(X: Any, y: Any, alphas: Any, folds: int) -> Any:
    from cvmatrix.cvmatrix import CVMatrix

    (n, m), Y, errors = X.shape, y.reshape(len(y), -1), 0
    matrices = CVMatrix(scale_X=False, scale_Y=False, copy=False)
    matrices.fit(X, Y)
    for rows in cuts(n, folds):
        (gram, cross), (x_mean, _, y_mean, _) = matrices.training_XTX_XTY(np.arange(n)[rows])
        W = _path(gram, cross, alphas * n)
        r = (X[rows] @ W.reshape(m, -1)).reshape(-1, *W.shape[1:])
        r += y_mean - np.tensordot(x_mean[0], W, 1)
        r -= Y[rows, None]
        errors += np.einsum("iak,iak->ak", r, r)
    return (errors / n).reshape(len(alphas), *y.shape[1:])


def leave_one_out(X: Any, y: Any, alphas: Any) -> Any:
    """From one eigendecomposition."""
    n, (gram, mean) = len(X), _centred_gram(X)
    values, vectors = np.linalg.eigh(gram)
    Z, Y = X @ vectors, (y - y.mean(axis=0)).reshape(n, -1)
    Z -= mean @ vectors
    inverses, cross = 1 / (values[:, None] + alphas * n), Z.T @ Y
    W = inverses[:, :, None] * cross[:, None]
    errors = 0
    for begin in range(0, n, 1024):  # so that the residuals stay small
        A, B = Z[begin : begin + 1024], Y[begin : begin + 1024]
        r = np.tensordot(A, W, 1)
        r -= B[:, None]
        r /= (1 - 1 / n - (A * A) @ inverses)[:, :, None]
        errors += np.einsum("iak,iak->ak", r, r)
    return (errors / n).reshape(len(alphas), *y.shape[1:])
