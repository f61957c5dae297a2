"""scikit-learn's splits as `folds`: pairs of the rows to train on and the rows to test."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ridgeloss._inputs.libraries import is_dask
from ridgeloss._typing import Array

UNTESTED = -1


@dataclass(slots=True)
class Round:
    """Folds that one call of the core can take. Each is fitted by all rows outside it."""

    codes: Array  # for each row, its fold's place in `names`, or UNTESTED
    names: list[Any]  # labels, or the numbers of splits
    counts: Array | None = None  # how often each row counts, if not once
    is_split: bool = False

    def take(self, rows: Array | slice) -> Round:
        counts = None if self.counts is None else self.counts[rows]
        return Round(self.codes[rows], self.names, counts, self.is_split)


def are_splits(folds: Any) -> bool:
    if isinstance(folds, list | tuple | np.ndarray):
        return (
            np.iterable(folds)
            and len(folds) > 0
            and _is_pair(folds[0])
            and getattr(folds, "ndim", 2) > 1
        )
    is_stream = isinstance(folds, Iterable) and not hasattr(folds, "__len__") and not is_dask(folds)
    return is_stream or _is_splitter(folds)


def _is_splitter(folds: Any) -> bool:
    return hasattr(folds, "split") and hasattr(folds, "get_n_splits")


def _is_pair(split: Any) -> bool:
    return (
        isinstance(split, list | tuple | np.ndarray)
        and np.iterable(split)
        and len(split) == 2
        and all(np.iterable(side) and not isinstance(side, str | bytes) for side in split)
    )


def read_splits(folds: Any, rows: float) -> list[Round]:
    """Consecutive splits share a round while they are folds: they train on all other rows."""
    if math.isnan(rows):
        raise ValueError(
            "splits need known lengths; pass a column of labels, or make an array's lengths "
            "known with compute_chunk_sizes()"
        )
    n, rounds = int(rows), list[Round]()
    for number, split in enumerate(_ask(folds, n) if _is_splitter(folds) else folds):
        if not _is_pair(split):
            raise ValueError(f"split {number} of folds must be a pair of arrays, (train, test)")
        train, test = (
            _count(number, *side, n) for side in zip(("train", "test"), split, strict=True)
        )
        tested, counts = np.flatnonzero(test), train + test
        if (both := tested[train[tested] > 0]).size:
            raise ValueError(f"split {number} of folds has row {both[0]} on both sides")

        is_fold, last = bool((counts == 1).all()), rounds[-1] if rounds else None
        if not (is_fold and last and last.counts is None and (last.codes[tested] < 0).all()):
            own = None if is_fold else counts.astype(np.min_scalar_type(counts.max()))
            rounds.append(last := Round(np.full(n, UNTESTED, np.int8), [], own, is_split=True))
        if len(last.names) > np.iinfo(last.codes.dtype).max:
            last.codes = last.codes.astype(np.int64)
        last.codes[tested] = len(last.names)
        last.names.append(number)
    if not rounds:
        raise ValueError("folds has no splits; a generator gives its own only once")
    return rounds


def _ask(splitter: Any, n: int) -> Iterable[Any]:
    if isinstance(splitter, type):
        raise TypeError(f"folds is the class {splitter.__name__}; pass {splitter.__name__}(...)")
    try:
        yield from splitter.split(np.empty((n, 1)))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"folds is a {type(splitter).__name__} that could not split {n} rows ({error}); if it "
            "needs y or groups, pass cv.split(X, y, groups)"
        ) from error


def _count(number: int, side: str, given: Any, n: int) -> Array:
    """How often each row is on this side."""
    rows, place = np.asarray(given), f"the {side} set of split {number} of folds"
    if rows.dtype == bool:
        if rows.shape != (n,):
            raise ValueError(f"{place} is a mask of shape {rows.shape}, but X has {n} rows")
        return rows.astype(np.intp)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise ValueError(f"{place} must be 1-D row numbers or a boolean mask")
    if rows.size and not 0 <= rows.min() <= rows.max() < n:
        bad = rows.min() if rows.min() < 0 else rows.max()
        raise ValueError(f"{place} has row {bad}, but X's rows are 0 to {n - 1}")
    return np.bincount(rows.astype(np.intp, copy=False), minlength=n)
