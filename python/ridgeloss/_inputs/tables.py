"""pandas, Polars and PyArrow tables, as views of their columns.

Asking a library for its columns one by one takes longer than the loss of a small or wide table.
So pandas is read by its blocks, and the others through the Arrow stream interface.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from ridgeloss import _core
from ridgeloss._inputs.arrays import REAL_KINDS, as_array
from ridgeloss._inputs.libraries import is_a
from ridgeloss._inputs.values import Column
from ridgeloss._types import Array, Table

_SHORTEST_CHUNK = 512  # rows; shorter chunks take less time to copy than to list


def read_table(name: str, table: Any) -> tuple[Array | Table, Sequence[Any]]:
    """Return the table's values and its column names."""
    if is_a(table, "pandas.DataFrame"):
        return _read_pandas(name, table), table.columns
    is_polars = is_a(table, "polars.DataFrame")
    labels = column_labels(table)
    blocks: list[Array] = []
    for batch in _polars_batches(table) if is_polars else [table]:
        views = _core.arrow_columns(batch.__arrow_c_stream__())
        if views is None:  # there is a column to convert or to refuse
            columns = table.get_columns() if is_polars else table.columns
            blocks = [_as_column(name, *pair) for pair in zip(labels, columns, strict=True)]
            break
        blocks += views
    return Table(table.shape, blocks, None), labels


def column_labels(table: Any) -> Sequence[Any]:
    is_arrow = is_a(table, "pyarrow.Table", "pyarrow.RecordBatch")
    labels: Sequence[Any] = table.column_names if is_arrow else table.columns
    return labels


def stack_columns(table: Array | Table) -> Array:
    """Copy a table into one array, for the arguments other than X."""
    if not isinstance(table, Table):
        return table
    if len(table.blocks) == 1 and table.shape[1] == 1:
        return table.blocks[0].reshape(-1, 1)
    stacked = np.empty(table.shape, order="F")
    if table.positions is None:
        for j, column in enumerate(stacked.T if table.blocks else ()):
            np.concatenate(table.blocks[j :: table.shape[1]], out=column)
    else:
        for block, positions in zip(table.blocks, table.positions, strict=True):
            stacked[:, positions] = block.reshape(len(stacked), len(positions))
    return stacked


def _read_pandas(name: str, frame: Any) -> Array | Table:
    blocks: list[Array] = []
    positions: list[Array] = []
    for block in frame._mgr.blocks:
        values, places = block.values, block.mgr_locs.as_array
        if type(values) is np.ndarray and values.dtype.kind in REAL_KINDS:
            blocks.append(values.T)
            positions.append(places)
            continue
        for i, column in enumerate(values if values.ndim == 2 else [values]):
            blocks.append(_as_column(name, frame.columns[places[i]], column))
            positions.append(places[i : i + 1])
    if len(blocks) == 1 and blocks[0].ndim == 2 and _in_order(positions[0]):
        return blocks[0]
    return Table(frame.shape, blocks, positions)


def _in_order(positions: Array) -> bool:
    return positions.tobytes() == np.arange(len(positions), dtype=positions.dtype).tobytes()


def _polars_batches(frame: Any) -> list[Any]:
    """Polars joins a frame's chunks when it exports it, in place. A slice per chunk avoids that."""
    count = frame.n_chunks() if frame.width else 1
    if count == 1 or frame.height < count * _SHORTEST_CHUNK:
        return [frame.clone()]
    lengths = frame.to_series().chunk_lengths()
    return list(map(frame.slice, accumulate(lengths, initial=0), lengths))


def _as_column(name: str, label: Any, values: Any) -> Array:
    column = Column(label, name)
    array = as_array(column, values)
    if array.ndim != 1:
        raise TypeError(f"{column} must hold one number per row, not {array.shape[1]}")
    return array
