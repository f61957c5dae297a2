"""Compressing a stream of batches."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ridgeloss._data import Data, compress
from ridgeloss._inputs.arguments import count_targets
from ridgeloss._inputs.labels import first_difference
from ridgeloss._inputs.libraries import is_dask
from ridgeloss._types import Labels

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
    column_names = target_names = None
    index = -1
    for batch in batches:  # not enumerate(), which would hold a batch while the next is made
        index += 1
        if _is_empty(batch):
            continue
        with errors_in(f"batch {index}"):
            part = read(batch).compressed()
            del batch
            if merged:
                _check_widths(part, merged[0][1])
            column_names = _same_names("X", part.column_names, column_names)
            target_names = _same_names("y_true", part.target_names, target_names)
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
    return Data(whole.arrays, column_names, target_names).require_weight()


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


def _check_widths(part: Data, earlier: Data) -> None:
    for name, count, expected in [
        ("X", part.shape[1], earlier.shape[1]),
        ("y_true", count_targets(part.y_shape), count_targets(earlier.y_shape)),
    ]:
        if count != expected:
            raise ValueError(f"{name} has {count} columns, but an earlier batch's has {expected}")


def _same_names(name: str, labels: Labels, earlier: Labels) -> Labels:
    """Return the names that later batches must have, if any are known."""
    if labels is None or earlier is None:
        return earlier if labels is None else labels
    if difference := first_difference(labels, earlier):
        raise ValueError(
            f"{name}'s column names differ from an earlier batch's: {difference}; "
            "select the same columns in the same order in every batch"
        )
    return earlier
