"""Choosing how to find the held-out errors.

| data | leave-one-out | folds |
|---|---|---|
| tall | one factor, and a pass for the leverages | a factor for each fold |
| wide | the inverse of the rows' Gram matrix | a fit for each fold, which has no weight in it |
"""

from functools import partial
from typing import Any, Protocol

import numpy as np

from ridgeloss._core import check_compressible
from ridgeloss._errors import check_total_weight
from ridgeloss._inputs.folds import read_folds
from ridgeloss._records import Sparse
from ridgeloss._solvers import k_fold, leave_one_out, wide
from ridgeloss._solvers.grid import Grid
from ridgeloss._solvers.tiles import Survey, gather, survey
from ridgeloss._sources.memory import MemoryRows
from ridgeloss._sources.protocol import Source
from ridgeloss._typing import Array, Floats

_MOST_SPARSE_FEATURES = 1000  # beyond which a dense factor for each fold costs more than its fit


class _Blocked(Source, Protocol):
    def reduce(self, on_block: Any, merge: Any, **per_row: Any) -> Any: ...


def cross_validate(
    source: Any, alphas: Floats, folds: Any, fit_intercept: bool, penalty_factor: Array | None
) -> Floats:
    """Return the mean squared errors as (alphas, targets)."""
    if not hasattr(source, "reduce"):
        raise ValueError(
            "a compressed objective has no rows to hold out; call cross_validate before compress()"
        )
    folds = (
        None
        if folds is None
        else read_folds(folds, source.shape, source.labels, not isinstance(source, MemoryRows))
    )
    found: Survey = source.reduce(survey, lambda parts: sum(parts[1:], parts[0]))
    check_total_weight(found.weight, found.n_rows)
    factors = np.ones(source.shape[1]) if penalty_factor is None else penalty_factor
    grid = Grid(alphas, found.weight, fit_intercept, factors, found.shifts * fit_intercept)

    with np.errstate(all="ignore"):
        if folds is None:
            errors = _leave_one_out(source, grid, found)
        else:
            errors = _k_fold(source, grid, folds)
    if not np.isfinite(errors).all():
        raise OverflowError("the held-out error is beyond the range of float64")
    return errors


def _leave_one_out(source: _Blocked, grid: Grid, found: Survey) -> Floats:
    m = source.shape[1]
    try:
        check_compressible(found.n_weighted, min(m, found.n_weighted - 1))
    except ValueError:
        raise ValueError(
            f"leave-one-out needs a factor of order {min(m, found.n_weighted)}, which would hold "
            "more than 2^30 numbers; pass folds=5, say"
        ) from None
    if found.n_weighted == 1:
        raise ValueError("one row has all the weight, so holding it out leaves nothing to fit")
    if found.n_weighted > m + grid.fit_intercept:
        return leave_one_out.errors(source.reduce, grid)
    if not isinstance(source, MemoryRows):
        check_compressible(found.n_rows, m)
    return wide.errors(source if isinstance(source, MemoryRows) else gather(source.reduce), grid)


def _k_fold(source: _Blocked, grid: Grid, folds: Any) -> Floats:
    if isinstance(source, MemoryRows):
        n, m = source.shape
        if n <= m or (isinstance(source.X, Sparse) and m > _MOST_SPARSE_FEATURES):
            return k_fold.errors_by_refitting(source, grid, folds)
    per_row = {} if isinstance(folds, int) else {"folds": folds}
    on_block = partial(k_fold.compress_folds, grid=grid, **({} if per_row else {"folds": folds}))
    return k_fold.errors_by_factors(source.reduce(on_block, k_fold.merge_folds, **per_row), grid)
