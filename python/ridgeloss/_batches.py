"""Compressing a stream of batches."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ridgeloss._data import Data, compress
from ridgeloss._inputs.arguments import count_targets
from ridgeloss._inputs.labels import first_difference

if TYPE_CHECKING:
    from ridgeloss._dask import DaskData


@contextlib.contextmanager
def errors_in(place: str) -> Iterator[None]:
    """Say in an error which part of the data it is about."""
    try:
        yield
    except (ValueError, TypeError, OverflowError) as error:
        kind = next(k for k in (ValueError, TypeError, OverflowError) if isinstance(error, k))
        raise kind(f"{place}: {error}") from None


def compress_batches(
    batches: Iterable[Any],
    read: Callable[[Any], Data | DaskData],
    check_first: Callable[[Data], object],
) -> Data:
    """`check_first` sees the first batch, so that it can refuse before the rest is used up."""
    if not isinstance(batches, Iterable):
        raise TypeError(f"batches must be iterable, not {type(batches).__name__}")
    merged: list[tuple[int, Data]] = []  # (batches in it, their rows), the largest first
    column_names = None
    index = -1
    for batch in batches:  # not enumerate(), which would hold a batch while the next is made
        index += 1
        if _is_blank(batch):
            continue
        with errors_in(f"batch {index}"):
            part = read(batch).compressed()
            del batch
            if merged:
                _check_alike(part, merged[0][1], column_names)
        if column_names is None:
            column_names = part.column_names
        if not merged:
            check_first(part)

        # A factor is merged into one of at most its size squared. That holds only a handful at a
        # time, and no number is rounded once per batch.
        count = 1
        while merged and merged[-1][0] <= count**2:
            earlier, rows = merged.pop()
            with errors_in(f"batch {index}"):
                count, part = earlier + count, compress([rows, part])
        merged.append((count, part))

    if not merged:
        raise ValueError("batches has no rows")
    whole = compress([rows for _, rows in merged])
    return Data(whole.arrays, column_names).require_weight()


def _is_blank(batch: Any) -> bool:
    """Empty lists have no columns to compare."""
    return (
        isinstance(batch, tuple | list)
        and len(batch) in (2, 3)
        and isinstance(batch[0], tuple | list)
        and all(item is None or (hasattr(item, "__len__") and len(item) == 0) for item in batch)
    )


def _check_alike(part: Data, earlier: Data, column_names: Any) -> None:
    for name, count, expected in [
        ("X", part.shape[1], earlier.shape[1]),
        ("y_true", count_targets(part.y_shape), count_targets(earlier.y_shape)),
    ]:
        if count != expected:
            raise ValueError(f"{name} has {count} columns, but an earlier batch's has {expected}")
    if part.column_names is None or column_names is None:
        return
    if difference := first_difference(part.column_names, column_names):
        raise ValueError(
            f"X's column names differ from an earlier batch's: {difference}; "
            "select the same columns in the same order in every batch"
        )
