"""Leave-one-out on wide data, from the Gram matrix K of the rows.

With N the inverse of K + alpha, row i's held-out error is (N y)[i] / N[i, i]. That holds at alpha 0
too, where every residual and every 1 - leverage is zero. The intercept, the unpenalised columns
and those that dwarf the rest stay out of K, and are projected out of N.

K squares the condition of the rows. The alphas for which that costs too many digits take K's
eigenvectors from a QR factor of the rows, and if that does not do either, a fit without each row.
"""

from typing import Any

import numpy as np

from ridgeloss._records import Sparse, Table
from ridgeloss._solvers.grid import Grid
from ridgeloss._solvers.k_fold import errors_by_refitting
from ridgeloss._solvers.tiles import TILE, as_scipy, check_rows, subtract, weights_of
from ridgeloss._sources.memory import MemoryRows
from ridgeloss._typing import Array, Floats

_DWARFS = 1e5  # times the squares of all smaller columns together
_MOST_GROWTH = 1e8  # of rounding errors


class _Columns:
    """The weighted rows of X, with weights that sum to 1, over the roots of the penalty factors."""

    def __init__(self, rows: MemoryRows, grid: Grid) -> None:
        weights = weights_of(rows)
        weights = np.ones(rows.shape[0]) if weights is None else weights
        self.kept = np.flatnonzero(weights)
        self.roots = np.sqrt(weights[self.kept] / grid.weight)
        self.grid, self.X = grid, rows.X
        self.scales = 1 / np.sqrt(np.where(grid.penalty_factor > 0, grid.penalty_factor, 1))
        self.sparse = as_scipy(rows)[self.kept].tocsc() if isinstance(self.X, Sparse) else None
        if self.sparse is not None:
            self.sparse.sum_duplicates()
        self._listed = _list_columns(self.X) if isinstance(self.X, Table) else []

    def centre(self, values: Array, shifts: Floats) -> Floats:
        values = subtract(values, shifts).astype(float, copy=False)
        if self.grid.fit_intercept:
            values = values - values[np.argmax(self.roots)]
            values -= self.roots**2 @ values
        centred: Floats = values * self.roots[:, None]
        return centred

    def dense(self, which: Array) -> Floats:
        if self.sparse is not None:
            values = self.sparse[:, which].toarray()
        elif self._listed:
            columns = [np.concatenate(self._listed[j])[self.kept] for j in which]
            exact = [
                subtract(c, self.grid.shifts[j, None]) for c, j in zip(columns, which, strict=True)
            ]
            values = np.array(exact, float).reshape(len(which), len(self.kept)).T
        else:
            values = self.X.take(which, axis=1)
            values = values if len(values) == len(self.kept) else values[self.kept]
        shifts = self.grid.shifts[which]
        centred = self.centre(values, shifts * (not self._listed))
        if shifts.any():  # what rounding could have made of a constant is one
            centred *= np.einsum("ij,ij->j", centred, centred) >= (2.0**-50 * shifts) ** 2
        centred *= self.scales[which]
        return centred

    def pieces(self, which: Array) -> list[Array]:
        step = max(TILE // len(self.kept), len(self.kept))
        return [which[first : first + step] for first in range(0, len(which), step)]

    def gram(self, which: Array) -> tuple[Floats, Floats]:
        """Also each column's squares. A sparse one is centred only if it has a large offset."""
        gram, squares = np.zeros((len(self.kept),) * 2), np.zeros(len(self.scales))
        if self.sparse is not None:
            has_offset = self.grid.shifts[which] != 0
            plain, which = which[~has_offset], which[has_offset]
            A = self.sparse[:, plain].astype(float).multiply(self.scales[plain]).tocsr()
            gram = (A @ A.T).toarray() * self.roots * self.roots[:, None]
            squares[plain] = self.roots**2 @ A**2
        for piece in self.pieces(which):
            A = self.dense(piece)
            gram += A @ A.T
            squares[piece] = np.einsum("ij,ij->j", A, A)
        return gram, squares

    def factor(self, which: Array, more: Floats) -> Floats:
        """A square R whose RᵀR is the Gram matrix, with that of `more` columns."""
        R: Any = np.vstack([more.T, np.zeros((len(more) - more.shape[1], len(more)))])
        for piece in self.pieces(which):
            R = np.linalg.qr(np.vstack([self.dense(piece).T, R]), mode="r")
        square: Floats = R
        return square


def _list_columns(table: Table) -> list[list[Array]]:
    """Each column's batches."""
    n, m = table.shape
    if table.positions is None:
        return [table.blocks[j::m] for j in range(m)]
    columns: list[Any] = [None] * m
    for block, positions in zip(table.blocks, table.positions, strict=True):
        for column, j in zip(block.reshape(n, -1).T, positions, strict=True):
            columns[j] = [column]
    return columns


def _dwarfing(squares: Floats, most: int) -> Array:
    """The largest columns, down to the last gap that would hide the others in K."""
    order = np.argsort(-squares)
    below = np.cumsum(squares[order][::-1])[::-1][1:]
    gaps = np.flatnonzero((squares[order[:-1]] > _DWARFS * below)[:most] & (below[:most] > 0))
    return order[: gaps[-1] + 1] if len(gaps) else order[:0]


class _Inverse:
    """N for any alpha, from K's eigenvalues and eigenvectors."""

    def __init__(self, values: Floats, vectors: Floats, free: Floats, large: Floats) -> None:
        self.values, self.vectors, self.squared = values, vectors, np.square(vectors)
        self.border = vectors.T @ np.column_stack([free, large])
        # The large columns' own penalties are rows below them.
        self.penalties = np.eye(large.shape[1], self.border.shape[1], free.shape[1])

    def errors(self, rotated: Floats, alpha: float, is_from_gram: bool) -> Floats | float:
        """Of `vectors.T @ y`. NaN where rounding may have spoiled them."""
        least, largest = self.values.min() + alpha, self.values.max()
        if not least > 1e-30 * largest:
            return np.nan
        roots = 1 / np.sqrt(self.values + alpha)[:, None]
        Q = _span(np.vstack([roots * self.border, self.penalties]))[: len(roots)]
        scaled = roots * rotated
        numerators = self.vectors @ (roots * (scaled - Q @ (Q.T @ scaled)))
        before = self.squared @ roots[:, 0] ** 2
        diagonal = before - np.square(self.vectors @ (roots * Q)).sum(axis=1)
        growth = (largest if is_from_gram else np.sqrt(largest / before.min())) / least
        if not (diagonal * _MOST_GROWTH > before * (1 + growth)).all():
            return np.nan
        squares: Floats = np.square(numerators / diagonal[:, None]).sum(axis=0)
        return squares


def errors(rows: MemoryRows, grid: Grid) -> Floats:
    check_rows(rows)
    columns, m = _Columns(rows, grid), rows.shape[1]
    n, is_free = len(columns.kept), grid.penalty_factor == 0
    y = columns.centre(rows.y.reshape(rows.shape[0], -1)[columns.kept], grid.shifts[m:])
    free = columns.dense(np.flatnonzero(is_free))
    free = _span(np.column_stack([columns.roots, free]) if grid.fit_intercept else free)
    freedom = 1 - np.square(free).sum(axis=1, keepdims=True)
    grid.check_freedom(np.tile(freedom, len(grid.alphas)), columns.kept)

    gram, squares = columns.gram(np.flatnonzero(~is_free))
    large = _dwarfing(squares, n // 2)
    rest = np.setdiff1d(np.flatnonzero(squares), large)
    if len(large):
        gram = columns.gram(rest)[0]
    trace, total = squares[rest].sum(), np.full((len(grid.alphas), y.shape[1]), np.nan)
    # Adding the free columns changes nothing once they are projected out, and keeps K regular.
    filler = np.sqrt(trace / n) * free
    is_in_range, kept_out = trace > 1e-200 and squares.sum() < 1e200, columns.dense(large)
    for is_from_gram in (True, False):
        pending = _unsolved(total)
        if not is_in_range or not len(pending):
            break
        if is_from_gram:
            values, vectors = np.linalg.eigh(gram + filler @ filler.T)
        else:
            vectors, sizes, _ = np.linalg.svd(columns.factor(rest, filler).T)
            values = sizes**2
        inverse, rotated = _Inverse(values, vectors, free, kept_out), vectors.T @ y
        for a in pending:
            total[a] = inverse.errors(rotated, grid.alphas[a], is_from_gram)
    if len(pending := _unsolved(total)):
        own = grid._replace(alphas=grid.alphas[pending])
        total[pending] = errors_by_refitting(rows, own, rows.shape[0])
    return total


def _unsolved(total: Floats) -> Array:
    return np.flatnonzero(~np.isfinite(total).all(axis=1))


def _span(columns: Floats) -> Floats:
    """An orthonormal basis."""
    norms = abs(columns).max(axis=0)
    if not norms.any():
        return columns[:, :0]
    basis, sizes, _ = np.linalg.svd(columns[:, norms > 0] / norms[norms > 0], full_matrices=False)
    kept: Floats = basis[:, sizes > 1e-13]
    return kept
