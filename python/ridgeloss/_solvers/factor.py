"""The exact minimiser of a compressed problem, by NumPy's LAPACK.

Columns may differ in scale by many orders of magnitude, as timestamps and flags do. Every step
therefore either works on unit-norm columns or is a QR factorisation, whose error in each column is
relative to that column. The one exception, the SVD for a path, is checked and refined.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.linalg import qr, svd

from ridgeloss._sources.compressed import CompressedRows
from ridgeloss._typing import Array, Floats

_DEPENDENT = 1e-13  # singular values of unit-norm columns below this share of the largest
_BAND_BITS = 8  # columns whose norms differ by less may share their rounding errors
_SVD_COST = 3  # in QR factorisations
_SVD_CONDITION = 1e10  # up to which each refinement gains at least five digits


def solve(
    rows: CompressedRows, alphas: Array, penalty_factor: Array | None, fit_intercept: bool
) -> Floats:
    """Return a column of theta for each target or each alpha, of which there are one or k."""
    A, y = rows.X, rows.y
    intercept_column, total_weight = rows.compression
    factors = np.ones(A.shape[1]) if penalty_factor is None else penalty_factor
    if fit_intercept:  # first, where the factor has it: a triangular A is solved without rotating
        A, factors = np.column_stack([intercept_column, A]), np.append(0.0, factors)
    y = y.reshape(len(y), -1)

    k = y.shape[1] if len(alphas) == 1 else len(alphas)
    # The problem is posed in square roots of the penalties, which overflow far later.
    dampings = np.broadcast_to(np.sqrt(alphas) * np.sqrt(total_weight), k)
    with np.errstate(all="ignore"):
        theta = _solve_in_steps(A, y, dampings, factors)
    if not np.isfinite(theta).all():
        raise OverflowError("the minimiser is beyond the range of float64")
    return np.roll(theta, -1, axis=0) if fit_intercept else theta


def _solve_in_steps(A: Array, y: Array, dampings: Array, factors: Array) -> Floats:
    # Unpenalised columns fit all that they can reach. The penalised ones solve for the rest.
    free = factors == 0
    roots = np.sqrt(np.where(free, 1.0, factors))
    A, y, reach = _staircase(A / roots, y, free)
    y = np.broadcast_to(y, (len(A), len(dampings)))

    theta = np.empty((len(factors), len(dampings)))
    theta[~free] = _ridge(A[reach:, ~free], y[reach:], dampings)
    rest = y[:reach] - A[:reach, ~free] @ theta[~free]
    theta[free] = _ridge(A[:reach, free], rest, np.zeros(len(dampings)))
    theta /= roots[:, None]
    return theta


def _staircase(A: Floats, y: Array, free: Array) -> tuple[Floats, Floats, int]:
    """Rotate the rows and drop the dependent directions, which leaves A of full row rank.

    Returns A, y, and the number of rows that the free columns reach. The columns are taken in
    bands, the free and then the large ones first, and each band is made exactly zero below the rows
    that it adds. Otherwise what rounding leaves of a large dependent column would pass for a
    feature that costs almost no penalty.
    """
    norms = _column_norms(A)
    if not np.isfinite(norms).all():
        raise OverflowError("a column over the root of its penalty_factor is beyond float64")
    unit, rows = A / norms, np.hstack([A, y])
    cutoff = cache(lambda: _DEPENDENT * np.linalg.norm(unit, 2))
    rank = _rank(unit, cutoff)
    all_independent = rank == len(norms)

    exponents = np.frexp(norms)[1]
    bands = (0 if all_independent else (exponents.max() - exponents) // _BAND_BITS) + 1000 * ~free
    done = reach = 0
    for band in np.unique(bands):
        columns, so_far = np.flatnonzero(bands == band), bands <= band
        if all_independent or done == rank or so_far.all():
            end = min(rank, int(np.count_nonzero(so_far)))
        else:
            end = _rank(unit[:, so_far], cutoff)
        end = min(max(end, done), done + len(columns), rank)
        if done < end and rows[end:, columns].any():
            rows[done:] = (
                _leading(rows[done:, columns] / norms[columns], end - done).T @ rows[done:]
            )
        rows[end:, columns] = 0
        done, reach = end, end if free[columns[0]] else reach
    return rows[:done, : len(norms)], rows[:done, len(norms) :], reach


def _rank(A: Floats, cutoff: Callable[[], float]) -> int:
    if not A.any():
        return 0
    # Most data is far from dependent, and a Cholesky factorisation that survives a shift beyond
    # its rounding errors proves that in a tenth of the time of an SVD.
    gram = A.T @ A if len(A) > A.shape[1] else A @ A.T
    shift = 4 * np.finfo(float).eps * sum(A.shape) * np.trace(gram)
    try:
        return len(np.linalg.cholesky(gram - shift * np.eye(len(gram))))
    except np.linalg.LinAlgError:
        return int(np.count_nonzero(svd(A, compute_uv=False) > cutoff()))


def _column_norms(A: Array) -> Floats:
    """Without overflow or underflow, and 1 for a column of zeros."""
    largest = np.abs(A).max(axis=0, initial=0)
    norms = largest * np.linalg.norm(A / largest, axis=0)
    return np.where(largest > 0, norms, 1.0)


def _leading(A: Floats, count: int) -> Array:
    """Return an orthogonal matrix whose first `count` columns span the most of A's."""
    if count == A.shape[1]:
        return qr(A, mode="complete")[0]
    return svd(A, full_matrices=len(A) > A.shape[1])[0]


def _ridge(A: Floats, y: Array, dampings: Array) -> Floats:
    """Minimise ``‖A u - y‖² + damping² ‖u‖²``, for the shortest u. A has full row rank."""
    u = np.zeros((A.shape[1], len(dampings)))
    if A.size == 0:
        return u
    if len(A) >= A.shape[1]:
        return _square_ridge(A, y, dampings)
    # The solution lies in the span of the rows. Large columns go first, to keep the small ones.
    order = np.argsort(-np.abs(A).max(axis=0), kind="stable")
    basis = qr(A[:, order].T)[0]
    # Not the QR's own R: the product has the basis's errors in it, so the solution offsets them.
    u[order] = basis @ _square_ridge(A[:, order] @ basis, y, dampings)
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
