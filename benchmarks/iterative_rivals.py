"""Sparse fits of one target by conjugate gradients.

Each runs until its residual is `tolerance` of the one at zero.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from algebra import Unpenalised, split
from problems import Problem, column_squares

Product = Callable[[Any, Any], Any]
Operator = Callable[[np.ndarray], np.ndarray]

STEPS = 5000


def jacobi_cg(apply: Operator, diagonal: np.ndarray, b: np.ndarray, tolerance: float) -> Any:
    matrix, jacobi = (
        LinearOperator((len(b), len(b)), f, dtype=float) for f in (apply, lambda v: v / diagonal)
    )
    return cg(matrix, b, rtol=tolerance, M=jacobi, maxiter=STEPS)[0]


def on_columns(tolerance: float, problem: Problem, product: Product = operator.matmul) -> Any:
    """One alpha, with Jacobi's preconditioner."""
    columns, X = split(problem.X, problem.free)
    free, n, penalty, transposed = Unpenalised(columns), len(columns), problem.penalties.item(), X.T
    mean = product(transposed, np.ones(n)) / n

    def hessian(v: Any) -> Any:
        r = product(X, v)
        r -= free.Q @ (r @ free.Q) if problem.free else r.mean()
        return product(transposed, r) + penalty * v

    b = product(transposed, free.remove(problem.Y[:, 0]))
    w = jacobi_cg(hessian, column_squares(X) - n * mean**2 + penalty, b, tolerance)
    return free.theta(X, problem.Y, w[:, None])


def with_shifts(tolerance: float, problem: Problem) -> np.ndarray:
    """Every alpha from one Krylov space, of the smaller side. At 0 it finds the shortest w."""
    columns, X = split(problem.X, problem.free)
    free, transposed, penalties = Unpenalised(columns), X.T, problem.penalties[:, 0]
    y = free.remove(problem.Y[:, 0])
    if X.shape[0] >= X.shape[1]:
        W = _shifted(lambda v: transposed @ free.remove(X @ v), y @ X, penalties, tolerance)
    else:
        W = transposed @ _shifted(
            lambda v: free.remove(X @ (transposed @ v)), y, penalties, tolerance
        )
    return free.theta(X, problem.Y, W)


def _shifted(apply: Operator, b: np.ndarray, penalties: np.ndarray, tolerance: float) -> Any:
    """The penalties ascend, so the last end first. A residual is `zeta` times the first one's."""
    shifts, r, squares = penalties - penalties[0], b.copy(), b @ b
    W, P = np.zeros((len(shifts), len(b))), np.tile(b, (len(shifts), 1))
    zeta, ratio, carry, goal = (
        np.ones(len(shifts)),
        np.ones(len(shifts)),
        0.0,
        tolerance**2 * squares,
    )
    for _ in range(STEPS):
        active = np.count_nonzero(zeta**2 * squares > goal)
        if not active:
            break
        zeta, ratio, shifts, P = zeta[:active], ratio[:active], shifts[:active], P[:active]
        q = apply(P[0]) + penalties[0] * P[0]
        step = squares / (P[0] @ q)
        ratio = 1 / (1 + step * (shifts + carry * (1 - ratio)))
        zeta = zeta * ratio
        W[:active] += (step * ratio)[:, None] * P
        r -= step * q
        previous, squares = squares, r @ r
        P *= (squares / previous * ratio**2)[:, None]
        P += zeta[:, None] * r
        carry = squares / previous / step
    return W.T
