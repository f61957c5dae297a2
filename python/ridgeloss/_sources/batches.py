"""Compressing a stream of batches."""

from collections.abc import Callable, Iterable
from typing import Any

from ridgeloss import _core
from ridgeloss._errors import errors_in
from ridgeloss._inputs.arguments import count_targets
from ridgeloss._inputs.labels import NO_LABELS
from ridgeloss._inputs.libraries import is_dask
from ridgeloss._sources.compressed import CompressedRows, compress


def compress_batches(
    batches: Iterable[Any],
    compress_one: Callable[[Any], CompressedRows],
    check_first: Callable[[CompressedRows], object],
) -> CompressedRows:
    """`check_first` sees the first batch, so that it can refuse before the rest is used up."""
    if not isinstance(batches, Iterable):
        raise TypeError(f"batches must be iterable, not {type(batches).__name__}")
    merged: list[tuple[int, CompressedRows]] = []  # (batches in it, their rows), the largest first
    labels = NO_LABELS
    index, n_rows = -1, 0
    for batch in batches:  # not enumerate(), which would hold a batch while the next is made
        index += 1
        if _is_empty(batch):
            continue
        with errors_in(f"batch {index}"):
            part = compress_one(batch)
            del batch
            if merged:
                _check_widths(part, merged[0][1])
            n_rows += part.shape[0]
            _core.check_compressible(n_rows, part.shape[1])
            labels = labels.with_part(part.labels, "an earlier batch's")
        if not merged:
            check_first(part)

        # A factor is merged into one of at most its size squared. That holds only a handful at a
        # time, and no number is rounded once per batch.
        count = 1
        while merged and merged[-1][0] <= count**2:
            earlier, rows = merged.pop()
            with errors_in(f"batch {index}"):
                count, part = earlier + count, compress([rows, part], labels)
        merged.append((count, part))

    if not merged:
        raise ValueError("batches has no rows")
    return compress([rows for _, rows in merged], labels)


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


def _check_widths(part: CompressedRows, earlier: CompressedRows) -> None:
    for name, count, expected in [
        ("X", part.shape[1], earlier.shape[1]),
        ("y_true", count_targets(part.y_shape), count_targets(earlier.y_shape)),
    ]:
        if count != expected:
            raise ValueError(f"{name} has {count} columns, but an earlier batch's has {expected}")
