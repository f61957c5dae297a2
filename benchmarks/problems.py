"""A fit or a cross-validation, as we and the rivals are both given it. All have an intercept."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from ridgeloss import RidgeObjective
from timing import Call

ALPHA = 1e-3
ALPHAS = np.logspace(-6, 0, 20)


@dataclass(frozen=True)
class Problem:
    """A fit's result is theta, as (m + 1, A·k). That of a cross-validation is (A, k)."""

    X: Any
    Y: np.ndarray  # (n, k)
    alphas: np.ndarray  # (A, 1), each for every target; or (1, k), one for each
    free: int = 0  # how many of the first columns are unpenalised
    held_out: bool = False
    folds: Any = None  # as `cross_validate` takes them; labels count from 0

    @property
    def penalties(self) -> np.ndarray:
        """The alphas of the sum of squares, where ours are those of its mean."""
        return self.alphas * len(self.Y)

    @property
    def factor(self) -> np.ndarray:
        return (np.arange(self.X.shape[1]) >= self.free).astype(float)

    def fold_rows(self) -> list[Any]:
        """Index the rows of each fold. A number of folds must divide n."""
        n = len(self.Y)
        if isinstance(self.folds, int):
            return [slice(*pair) for pair in pairwise(range(0, n + 1, n // self.folds))]
        return np.split(np.argsort(self.folds), np.bincount(self.folds).cumsum()[:-1])

    def blocks(self) -> list[np.ndarray]:
        """The rows of all folds of one size, as (folds, size), for each size."""
        rows = np.arange(len(self.Y))
        if self.folds is None:
            return [rows[:, None]]
        if isinstance(self.folds, int):
            return [rows.reshape(self.folds, -1)]
        order = np.argsort(self.folds)
        sizes = np.bincount(self.folds)[self.folds[order]]
        return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes)]


def make_problem(X: Any, y: Any, alphas: Any, **options: Any) -> Problem:
    """With each of the alphas for every target."""
    return Problem(X, y.reshape(len(y), -1), np.reshape(alphas, (-1, 1)), **options)


def dense(X: Any) -> np.ndarray:
    return X.toarray() if sp.issparse(X) else X


def column_squares(X: Any) -> np.ndarray:
    if sp.issparse(X):
        return np.bincount(X.indices, X.data**2, X.shape[1])
    return np.einsum("ij,ij->j", X, X)


def centre(X: Any) -> tuple[Any, np.ndarray]:
    """Return a copy less its means, and those. Of CSR, only full columns move."""
    n, m = X.shape
    shift = np.ones(n) @ X / n
    if not sp.issparse(X):
        return X - shift, shift
    shift *= np.bincount(X.indices, minlength=m) == n
    return sp.csr_array((X.data - shift[X.indices], X.indices, X.indptr), X.shape), shift


def ours(problem: Problem) -> Call:
    """One call of the public API. A path of several targets repeats them for each alpha."""
    X, Y, alphas = problem.X, problem.Y, problem.alphas
    options = {"fit_intercept": True, "penalty_factor": problem.factor if problem.free else None}
    count, k = len(alphas), Y.shape[1]
    y = Y[:, 0] if k == 1 else Y
    if problem.held_out:
        grid, folds = alphas[:, 0], problem.folds
        return lambda: (
            RidgeObjective(X, y, 0, **options).cross_validate(grid, folds).reshape(count, k)
        )
    if count > 1 and k > 1:
        y = np.tile(Y, count)
    alpha = alphas.item() if alphas.size == 1 else np.broadcast_to(alphas, (count, k)).ravel()
    return lambda: RidgeObjective(X, y, alpha, **options).minimizer().reshape(-1, count * k)
