"""The linear algebra that the rivals share.

It keeps to NumPy's BLAS, since SciPy's has a pool of its own, and each slows the other down.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_solve

from problems import dense


class Solution(NamedTuple):
    """The solutions for every penalty and target, left in the basis in which they were found."""

    basis: np.ndarray | None
    coordinates: np.ndarray  # (order, A, k)

    def times(self, *left: np.ndarray) -> np.ndarray:
        """Return the solutions as (order, A·k), or a matrix's product with them."""
        flat = self.coordinates.reshape(len(self.coordinates), -1)
        chain = [*left, flat] if self.basis is None else [*left, self.basis, flat]
        return np.linalg.multi_dot(chain) if len(chain) > 1 else flat

    def quadratic(self, gram: np.ndarray, cross: np.ndarray) -> np.ndarray:
        """Return wᵀ·gram·w − 2·crossᵀw, as (A, k)."""
        basis, W = self
        if basis is not None and W[0].size > 2 * len(W):
            gram, cross = basis.T @ gram @ basis, basis.T @ cross
        else:
            W = self.times().reshape(W.shape)
        fitted = np.tensordot(gram, W, 1)
        fitted -= 2 * cross[:, None]
        return np.einsum("jak,jak->ak", W, fitted)


# Of a Gram matrix, the right-hand sides, `Problem.penalties` and `Problem.free`.
Solver = Callable[[np.ndarray, np.ndarray, np.ndarray, int], Solution]


def centred_gram(X: Any) -> tuple[Any, Any]:
    """The Gram matrix of the smaller side, without a centred copy of X, and X's mean."""
    n, m = X.shape
    mean = np.ones(n) @ X / n
    if n >= m:
        return columns_gram(X, mean), mean
    shift = X @ mean
    return X @ X.T - shift - shift[:, None] + mean @ mean, mean


def columns_gram(X: Any, mean: np.ndarray) -> np.ndarray:
    gram = X.T @ X if isinstance(X, np.ndarray) else (X.T @ X).toarray().T
    gram -= np.outer(X.shape[0] * mean, mean)
    return gram


def solve_definite(matrix: np.ndarray, B: np.ndarray) -> np.ndarray:
    if len(matrix) < 100:  # SciPy's wrappers would take longer than the solve
        return np.linalg.solve(matrix, B)
    factor = np.linalg.cholesky(matrix.T)  # in LAPACK's order, which is copied faster
    if B.size == len(B):  # SciPy starts no threads for a vector
        return cho_solve((factor.T, False), B, check_finite=False)
    # NumPy has no triangular solve. This one is all matrix products.
    W, cuts = B.copy(), [slice(i, i + 64) for i in range(0, len(B), 64)]
    inverses = [np.linalg.inv(factor[cut, cut]) for cut in cuts]
    for cut, inverse in zip(cuts, inverses, strict=True):
        W[cut] = inverse @ (W[cut] - factor[cut, : cut.start] @ W[: cut.start])
    for cut, inverse in zip(cuts[::-1], inverses[::-1], strict=True):
        W[cut] = inverse.T @ (W[cut] - factor[cut.stop :, cut].T @ W[cut.stop :])
    return W


def by_cholesky(gram: np.ndarray, B: np.ndarray, penalties: np.ndarray, free: int) -> Solution:
    """One factor for each distinct penalty."""
    W, diagonal = np.empty((len(B), len(penalties), B.shape[1])), gram.diagonal().copy()
    penalised = np.arange(free, len(B))
    for a, row in enumerate(penalties):
        for penalty in np.unique(row):
            targets = slice(None) if len(row) == 1 else row == penalty
            gram[penalised, penalised] = diagonal[free:] + penalty
            W[:, a, targets] = solve_definite(gram, B[:, targets])
    np.fill_diagonal(gram, diagonal)
    return Solution(None, W)


def diagonalise(gram: np.ndarray, penalties: np.ndarray, free: int) -> tuple[Any, Any]:
    """Return V and d, such that each penalised matrix's inverse is V·diag(d[:, a, k])·Vᵀ."""
    if not free:
        values, vectors = np.linalg.eigh(gram.T)
        return vectors, 1 / (values[:, None, None] + penalties)
    root = np.linalg.inv(np.linalg.cholesky(gram[:free, :free]))
    coupling = root @ gram[:free, free:]
    vectors, inverses = diagonalise(gram[free:, free:] - coupling.T @ coupling, penalties, 0)
    basis = np.block([[root.T, -root.T @ coupling @ vectors], [np.zeros_like(coupling.T), vectors]])
    return basis, np.concatenate([np.ones((free, *penalties.shape)), inverses])


def by_eigh(gram: np.ndarray, B: np.ndarray, penalties: np.ndarray, free: int) -> Solution:
    """One eigendecomposition for all penalties."""
    basis, inverses = diagonalise(gram, penalties, free)
    return Solution(basis, inverses * (basis.T @ B)[:, None])


def split(X: Any, free: int) -> tuple[np.ndarray, Any]:
    """Return the unpenalised columns, and the others."""
    return (dense(X[:, :free]), X[:, free:]) if free else (np.empty((X.shape[0], 0)), X)


class Unpenalised:
    """Some columns and a constant, with the orthonormal basis Q that projects them out."""

    def __init__(self, columns: np.ndarray) -> None:
        self._shift = np.append(columns.mean(axis=0), 0)
        Z = self._design(columns)
        self._root = np.linalg.inv(np.linalg.cholesky(Z.T @ Z)).T
        self.Q = Z @ self._root

    def _design(self, columns: np.ndarray) -> np.ndarray:
        return np.column_stack([columns, np.ones(len(columns))]) - self._shift

    def extend(self, columns: np.ndarray) -> np.ndarray:
        """Return what Q is at other rows."""
        return self._design(columns) @ self._root

    def remove(self, A: np.ndarray) -> np.ndarray:
        return A - (self.Q @ (self.Q.T @ A) if len(self._root) > 1 else A.mean(axis=0))

    def remove_from_kernel(self, kernel: np.ndarray) -> np.ndarray:
        """Project both sides. Q's own directions get a typical eigenvalue, to keep it definite."""
        Q = self.Q
        half = kernel @ Q
        half -= Q @ (Q.T @ half + kernel.diagonal().mean() * np.eye(Q.shape[1])) / 2
        return kernel - np.hstack([Q, half]) @ np.hstack([half, Q]).T

    def theta(self, X: Any, Y: np.ndarray, W: np.ndarray) -> np.ndarray:
        """Complete the weights W, (m, A·k), of the other columns X."""
        targets = np.tile(self.Q.T @ Y, W.shape[1] // Y.shape[1])
        own = self._root @ (targets - (self.Q.T @ X) @ W)
        return np.vstack([own[:-1], W, own[-1] - self._shift @ own])
