"""Compressing a stream of batches."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ridgeloss import _core
from ridgeloss._errors import errors_in
from ridgeloss._inputs.arguments import count_targets, own_floats, own_targets
from ridgeloss._inputs.labels import NO_LABELS, Labels
from ridgeloss._inputs.libraries import is_dask
from ridgeloss._records import Sparse
from ridgeloss._sources.compressed import CompressedRows, compress
from ridgeloss._sources.local import LocalRows
from ridgeloss._sources.memory import MemoryRows
from ridgeloss._sources.protocol import Source


def shrink(rows: Source) -> LocalRows:
    """Return the rows' factor, or a checked copy of sparse rows that take less room than it.

    Such rows are compressed together later, since a factor costs m³ however few they are.
    """
    if not (isinstance(rows, MemoryRows) and isinstance(rows.X, Sparse) and _share(rows) < 1):
        return rows.compressed()
    X, weights = rows.X, rows.sample_weight
    copy = MemoryRows(
        replace(X, data=X.data.copy(), indices=X.indices.copy(), indptr=X.indptr.copy()),
        own_targets(rows.y),
        None if weights is None else own_floats("sample_weight", weights),
        Labels({}, rows.labels.features, rows.labels.targets),
    )
    # Any pass checks X, while an error can still name its batch.
    with contextlib.suppress(_core.NoWeight):
        copy.evaluate(_core.hessian_product, "w", np.zeros(X.shape[1]), 0.0, 0.0, None)
    return copy


def _share(rows: LocalRows) -> float:
    """The room that sparse rows take, over that of a factor. An entry takes two numbers."""
    size = 2 * (len(rows.X.data) + len(rows.y)) + rows.y.size + len(rows.X.indptr)
    return float(size / (rows.shape[1] + 1) ** 2)


def compress_batches(
    batches: Iterable[Any],
    shrink_one: Callable[[Any], LocalRows],
    check_first: Callable[[LocalRows], object],
) -> CompressedRows:
    """`check_first` sees the first batch, so that it can refuse before the rest is used up."""
    if not isinstance(batches, Iterable):
        raise TypeError(f"batches must be iterable, not {type(batches).__name__}")
    merger, labels = _Merger(), NO_LABELS
    index, n_rows, widths = -1, 0, None
    for batch in batches:  # not enumerate(), which would hold a batch while the next is made
        index += 1
        if _is_empty(batch):
            continue
        with errors_in(f"batch {index}"):
            part = shrink_one(batch)
            del batch
            if widths is not None:
                _check_widths(_widths(part), widths)
            n_rows += part.shape[0]
            _core.check_compressible(n_rows, part.shape[1])
            labels = labels.with_part(part.labels, "an earlier batch's")
        if widths is None:
            check_first(part)
            widths = _widths(part)
        with errors_in(f"batch {index}"):
            merger.add(part)

    if widths is None:
        raise ValueError("batches has no rows")
    return merger.finish(labels)


class _Merger:
    def __init__(self) -> None:
        self._factors: list[tuple[int, CompressedRows]] = []  # with their counts, the largest first
        self._sparse: list[LocalRows] = []
        self._share = 0.0

    def add(self, part: LocalRows) -> None:
        if not isinstance(part, CompressedRows):
            self._sparse.append(part)
            self._share += _share(part)
            if self._share < 1:
                return
            part, self._sparse, self._share = compress(self._sparse, NO_LABELS), [], 0.0
        # A factor is merged into one of at most its count squared. That holds only a handful at a
        # time, and no number is rounded once per batch.
        count = 1
        while self._factors and self._factors[-1][0] <= count**2:
            earlier, rows = self._factors.pop()
            count, part = earlier + count, compress([rows, part], NO_LABELS)
        self._factors.append((count, part))

    def finish(self, labels: Labels) -> CompressedRows:
        return compress([*(rows for _, rows in self._factors), *self._sparse], labels)


def _is_empty(batch: Any) -> bool:
    """Such a batch is skipped unread, since an empty list or frame has no columns to compare."""

    def has_no_rows(item: Any) -> bool:
        if isinstance(item, tuple | list):
            return not item
        return not is_dask(item) and getattr(item, "shape", ())[:1] == (0,)

    return (
        isinstance(batch, tuple | list)
        and len(batch) in (2, 3)
        and has_no_rows(batch[0])
        and all(item is None or has_no_rows(item) for item in batch)
    )


def _widths(rows: LocalRows) -> dict[str, int]:
    return {"X": rows.shape[1], "y_true": count_targets(rows.y_shape)}


def _check_widths(widths: dict[str, int], earlier: dict[str, int]) -> None:
    for name, count in widths.items():
        if count != earlier[name]:
            raise ValueError(
                f"{name} has {count} columns, but an earlier batch's has {earlier[name]}"
            )
