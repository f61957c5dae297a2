"""Taking some rows of a source: as they lie where that is possible, and else as a dense copy."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from ridgeloss import _core
from ridgeloss._errors import check_values
from ridgeloss._inputs.arguments import own_targets
from ridgeloss._inputs.integers import exact_dtype
from ridgeloss._inputs.labels import NO_LABELS
from ridgeloss._inputs.tables import stack_columns
from ridgeloss._records import Matrix, Sparse, Table
from ridgeloss._sources.compressed import CompressedRows, compress
from ridgeloss._sources.memory import MemoryRows, sum_weights
from ridgeloss._typing import Array, Floats

TILE = 2**21  # numbers that are copied at once
_LARGE_OFFSET = 256  # in spreads. Beyond it, a factor of the unshifted column would lose digits.


@dataclass
class Survey:
    """What has to be known of all rows before any is factored."""

    n_rows: int
    n_weighted: int
    weight: float
    shifts: Floats  # for each column of [X y]: one of its values if it has a large offset, else 0

    def __add__(self, other: Survey) -> Survey:
        return Survey(
            self.n_rows + other.n_rows,
            self.n_weighted + other.n_weighted,
            self.weight + other.weight,
            self.shifts if self.n_weighted else other.shifts,
        )


def weights_of(rows: MemoryRows) -> Array | None:
    return None if rows.sample_weight is None else rows.sample_weight.reshape(-1)


def survey(rows: MemoryRows) -> Survey:
    n, m = rows.shape
    weights = weights_of(rows)
    if weights is not None and not 0 <= weights.min(initial=0) <= weights.max(initial=0) < np.inf:
        check_values("sample_weight", weights, may_be_negative=False)
    count = n if weights is None else int(np.count_nonzero(weights))
    shifts = np.zeros(m + (rows.y.size // n if n else 0))
    if count > 0 and not isinstance(rows.X, Sparse):
        first = 0 if weights is None else int(np.argmax(weights > 0))
        some = slice(first, first + 32)
        sample = np.column_stack([Tiles(rows).dense(some), rows.y[some]]).astype(float)
        sample = sample if weights is None else sample[weights[some] > 0]
        with np.errstate(all="ignore"):
            is_offset = abs(sample[0]) > _LARGE_OFFSET * np.ptp(sample, axis=0)
        shifts = np.where(is_offset, sample[0], 0.0)
    elif count > 0:
        shifts = _sparse_shifts(rows, count, len(shifts))
    return Survey(n, count, sum_weights(weights, n), shifts)


def _sparse_shifts(rows: MemoryRows, n_weighted: int, size: int) -> Floats:
    """Only a column with an entry in nearly every row can have a large offset."""
    X, m, shifts = as_scipy(rows), rows.shape[1], np.zeros(size)
    counts = (
        np.bincount(X.indices[: X.indptr[-1]], minlength=m)
        if X.format == "csr"
        else np.diff(X.indptr)
    )
    full = np.flatnonzero(counts >= n_weighted)
    dense = MemoryRows(X[:, full].toarray(), rows.y, rows.sample_weight, NO_LABELS)
    shifts[np.append(full, np.arange(m, size))] = survey(dense).shifts
    return shifts


def check_rows(rows: MemoryRows) -> None:
    """Refuse a bad value or structure by its place among all rows, which a tile does not know."""
    zeros = np.zeros((rows.shape[1], *rows.y_shape[1:]))
    unweighted = MemoryRows(rows.X, rows.y, None, rows.labels)
    if rows.shape[0] > 0:
        unweighted.evaluate(_core.loss, "w", zeros, False, 0.0, 0.0, None)


def as_scipy(rows: MemoryRows) -> Any:
    """A sparse X, without a copy. SciPy trusts the structure, so that is checked first."""
    import scipy.sparse

    X = rows.X
    check_rows(rows)
    make = scipy.sparse.csr_array if X.by_row else scipy.sparse.csc_array
    dtype = _exact_float(X.data)  # duplicates add up in it
    return make((X.data.astype(dtype, copy=False), X.indices, X.indptr), shape=X.shape)


class Tiles:
    def __init__(self, rows: MemoryRows) -> None:
        self.rows, self._X = rows, rows.X
        self._csr = as_scipy(rows).tocsr() if isinstance(self._X, Sparse) else None

    def cut(
        self, numbers: int, begin: int = 0, end: int | None = None, more: int = 1
    ) -> Iterator[slice]:
        """Runs of rows that hold about this many numbers, with `more` beside each row's own."""
        n, m = self.rows.shape
        end = n if end is None else end
        step = max(numbers // (m + self.rows.y.size // max(n, 1) + more), 16)
        return (slice(first, min(first + step, end)) for first in range(begin, end, step))

    def view(self, some: slice) -> Matrix:
        """Consecutive rows of X, where they lie unless X is sparse."""
        X, (begin, end, _) = self._X, some.indices(self.rows.shape[0])
        if self._csr is not None:
            part = self._csr[some]
            return Sparse(part.shape, True, part.data, part.indices, part.indptr)
        if not isinstance(X, Table):
            return np.asarray(X[some])
        m = X.shape[1]
        if X.positions is not None or m == 0:
            return Table((end - begin, m), [block[some] for block in X.blocks], X.positions)
        batches = [X.blocks[i : i + m] for i in range(0, len(X.blocks), m)]
        starts = accumulate((len(batch[0]) for batch in batches), initial=0)
        blocks = [
            column[max(begin - start, 0) : end - start]
            for start, batch in zip(starts, batches, strict=False)
            if start < end and start + len(batch[0]) > begin
            for column in batch
        ]
        return Table((end - begin, m), blocks, None)

    def dense(self, some: slice) -> Array:
        return stack_columns(self.view(some)) if self._csr is None else self._csr[some].toarray()

    def shifted(self, some: slice, shifts: Floats) -> tuple[Array, Array]:
        """X and a 2-D y of some rows, less their shifts."""
        X, y = self.dense(some), self.rows.y[some]
        return subtract(X, shifts[: X.shape[1]]), subtract(
            y.reshape(len(y), -1), shifts[X.shape[1] :]
        )

    def weights(self, some: slice | Array) -> Array | None:
        weights = weights_of(self.rows)
        return None if weights is None else weights[some]

    def compress(self, begin: int, end: int, shifts: Floats) -> CompressedRows:
        """The factor of a run of rows, less their shifts."""
        if not shifts.any():
            some = slice(begin, end)
            y = self.rows.y[some].reshape(end - begin, -1)
            return self.checked(MemoryRows(self.view(some), y, self.weights(some), NO_LABELS))
        whole: list[CompressedRows] = []
        for some in self.cut(max(TILE, 8 * len(shifts) ** 2), begin, end):
            part = self.checked(
                MemoryRows(*self.shifted(some, shifts), self.weights(some), NO_LABELS)
            )
            whole = [compress([*whole, part], NO_LABELS) if whole else part]
        return whole[0]

    def checked(self, part: MemoryRows) -> CompressedRows:
        try:
            return part.compressed()
        except ValueError:
            check_rows(self.rows)
            raise


def _exact_float(values: Array) -> type[np.floating[Any]]:
    return np.float64 if exact_dtype([values]) == np.float64 else np.longdouble


def subtract(values: Array, shifts: Floats) -> Array:
    """64-bit integers are not rounded first."""
    if not shifts.any():
        return values
    exact = _exact_float(values)
    return np.subtract(values, shifts, dtype=exact).astype(float, copy=False)


def gather(reduce: Callable[..., Any]) -> MemoryRows:
    """All rows of a source, in this process."""

    def on_block(rows: MemoryRows) -> list[tuple[Array, Array, Any]]:
        check_rows(rows)
        weights = np.ones(len(rows.y)) if rows.sample_weight is None else weights_of(rows)
        return [(Tiles(rows).dense(slice(None)), own_targets(rows.y), weights)]

    blocks = reduce(on_block, lambda parts: [block for part in parts for block in part])
    X, y, weights = map(np.concatenate, zip(*blocks, strict=True))
    return MemoryRows(X, y, weights, NO_LABELS)
