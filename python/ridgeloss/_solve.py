"""The exact minimiser of a compressed problem, by NumPy's LAPACK.

Columns may differ in scale by many orders of magnitude, as timestamps and flags do. Every step
therefore either works on unit-norm columns or is a QR factorisation, whose error in each column is
relative to that column. The one exception, the SVD for a path, is checked and refined.
"""

import numpy as np
from numpy.linalg import qr, svd

from ridgeloss._data import Data
from ridgeloss._types import Array, Floats

_DEPENDENT = 1e-13  # singular values of unit-norm columns below this share of the largest
_SVD_COST = 3  # in QR factorisations
_SVD_CONDITION = 1e10  # up to which each refinement gains at least five digits


def solve(data: Data, alphas: Array, penalty_factor: Array | None, fit_intercept: bool) -> Floats:
    """Return a column of theta for each target or each alpha, of which there are one or k."""
    A, y, _, compression = data.arrays
    assert isinstance(A, np.ndarray)
    assert compression is not None
    intercept_column, total_weight = compression
    factors = np.ones(A.shape[1]) if penalty_factor is None else penalty_factor
    if fit_intercept:  # first, where the factor has it: a triangular A is solved without rotating
        A, factors = np.column_stack([intercept_column, A]), np.append(0.0, factors)
    y = y.reshape(len(y), -1)

    k = y.shape[1] if len(alphas) == 1 else len(alphas)
    # The problem is posed in square roots of the penalties, which overflow far later.
    dampings = np.broadcast_to(np.sqrt(alphas) * np.sqrt(total_weight), k)
    with np.errstate(all="ignore"):
        theta = _solve_independent(*_independent_rows(A, y), dampings, factors)
    if not np.isfinite(theta).all():
        raise OverflowError("the minimiser is beyond the range of float64")
    return np.roll(theta, -1, axis=0) if fit_intercept else theta


def _unit_columns(A: Array) -> Floats:
    scaled: Floats = A / _or_one(np.abs(A).max(axis=0, initial=0))  # so that squares are in range
    scaled /= _or_one(np.linalg.norm(scaled, axis=0))
    return scaled


def _or_one(scales: Array) -> Floats:
    return np.where(scales > 0, scales, 1.0)


def _rank(singular_values: Array) -> int:
    return int(np.count_nonzero(singular_values > _DEPENDENT * singular_values.max(initial=0)))


def _column_space(A: Array) -> tuple[Floats, int]:
    """Return an orthogonal matrix whose first columns span those of A, and how many those are."""
    unit = _unit_columns(A)
    Q, R = qr(unit, mode="complete") if len(A) > A.shape[1] else (np.eye(len(A)), unit)
    R = R[: min(A.shape)]
    rank = _rank(svd(R, compute_uv=False))
    if rank < len(R):
        Q[:, : len(R)] = Q[:, : len(R)] @ svd(R, full_matrices=False)[0]
    return Q, rank


def _independent_rows(A: Array, y: Array) -> tuple[Floats, Floats]:
    """Drop dependent directions, which leaves a matrix of full row rank."""
    Q, rank = _column_space(A)
    return Q[:, :rank].T @ A, Q[:, :rank].T @ y


def _solve_independent(A: Floats, y: Floats, dampings: Array, factors: Array) -> Floats:
    # Unpenalised columns fit all that they can reach. The penalised ones solve for the rest.
    free = factors == 0
    Q, rank = _column_space(A[:, free])
    A, y = Q.T @ A, np.broadcast_to(Q.T @ y, (len(A), len(dampings)))
    penalised, roots = A[:, ~free], np.sqrt(factors[~free])

    theta = np.empty((len(factors), len(dampings)))
    theta[~free] = _ridge(penalised[rank:] / roots, y[rank:], dampings) / roots[:, None]
    rest = y[:rank] - penalised[:rank] @ theta[~free]
    theta[free] = _ridge(A[:rank, free], rest, np.zeros(len(dampings)))
    return theta


def _ridge(A: Floats, y: Array, dampings: Array) -> Floats:
    """Minimise ``‖A u - y‖² + damping² ‖u‖²``, for the shortest u. A has full row rank."""
    u = np.zeros((A.shape[1], len(dampings)))
    if A.size == 0:
        return u
    if len(A) >= A.shape[1]:
        return _square_ridge(A, y, dampings)
    # The solution lies in the span of the rows. Large columns go first, to keep the small ones.
    order = np.argsort(-np.abs(A).max(axis=0), kind="stable")
    basis, R = qr(A[:, order].T)
    u[order] = basis @ _square_ridge(R.T, y, dampings)
    return u


def _square_ridge(A: Floats, y: Array, dampings: Array) -> Floats:
    u = np.empty((A.shape[1], len(dampings)))
    solved = np.zeros(len(dampings), dtype=bool)
    if len(set(dampings.tolist())) > _SVD_COST:
        u, solved = _by_svd(A, y, dampings)
    for damping in set(dampings[~solved].tolist()):
        same = dampings == damping
        u[:, same] = _by_qr(A, y[:, same], damping)
    return u


def _by_qr(A: Floats, y: Array, damping: float) -> Floats:
    p = A.shape[1]
    rows = np.hstack([A, y])
    if damping > 0:
        penalty = damping * np.eye(p, rows.shape[1])
        # A reflection keeps its small rows only if the large one is its pivot.
        leads = damping > np.abs(A).max(axis=0)
        rows = np.vstack([rows, penalty])
        pivots = np.flatnonzero(leads)
        rows[pivots], rows[len(A) + pivots] = rows[len(A) + pivots], rows[pivots]
    R = np.asarray(qr(rows, mode="r"))
    return np.linalg.solve(R[:p, :p], R[:p, p:]).astype(np.float64, copy=False)


def _by_svd(A: Floats, y: Array, dampings: Array) -> tuple[Floats, Array]:
    """Solve for all dampings at once, and say for which of them that was accurate."""
    U, s, Vt = svd(A, full_matrices=False)
    damped = np.hypot(s[:, None], dampings)
    u = Vt.T @ (s[:, None] / damped * (U.T @ y) / damped)
    for _ in range(2):
        slope = A.T @ (y - A @ u) - dampings * (dampings * u)
        u += Vt.T @ (Vt @ slope / damped / damped)
    in_range = (damped[0] < 1e100) & (damped[-1] > 1e-100) & np.isfinite(u).all(axis=0)
    return u, in_range & (s[0] < _SVD_CONDITION * damped[-1]) & (dampings > 0)
