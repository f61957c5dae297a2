"""pandas, Polars and PyArrow tables, as views of their columns.

Asking a library for its columns one by one takes longer than the loss of a small or wide table.
So pandas is read by its blocks, and the others through the Arrow stream interface.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from ridgeloss import _core
from ridgeloss._errors import Column
from ridgeloss._inputs.arrays import REAL_KINDS, as_array, not_numbers
from ridgeloss._inputs.integers import assignable, exact_dtype
from ridgeloss._inputs.libraries import is_a
from ridgeloss._records import Matrix, Sparse, Table
from ridgeloss._typing import Array

_SHORTEST_CHUNK = 512  # rows; shorter chunks take less time to copy than to list


def read_table(name: str, table: Any) -> tuple[Matrix, Sequence[Any]]:
    """Return the table's values and its column names."""
    if is_a(table, "pandas.DataFrame"):
        return _read_pandas(name, table), table.columns
    is_polars = is_a(table, "polars.DataFrame")
    labels = column_labels(table)
    blocks: list[Array] = []
    for batch in _polars_batches(table) if is_polars else [table]:
        views = _core.arrow_columns(batch.__arrow_c_stream__(None))
        if views is None:  # there is a column to convert or to refuse
            columns = table.get_columns() if is_polars else _arrow_columns(name, table)
            blocks = [_as_column(name, *pair) for pair in zip(labels, columns, strict=True)]
            break
        blocks += views
    return Table((len(table), len(labels)), blocks, None), labels


def column_labels(table: Any) -> Sequence[Any]:
    is_arrow = is_a(table, "pyarrow.Table", "pyarrow.RecordBatch")
    labels: Sequence[Any] = table.column_names if is_arrow else table.columns
    return labels


def stack_columns(table: Matrix) -> Array:
    """Copy what `read_table` gave into one array, for the arguments other than X."""
    if isinstance(table, np.ndarray):
        return table
    if isinstance(table, Sparse):
        stacked = np.zeros(table.shape, table.data.dtype, order="F")
        columns = np.repeat(np.arange(table.shape[1]), np.diff(table.indptr))
        stacked[table.indices, columns] = table.data
        return stacked
    if len(table.blocks) == 1 and table.shape[1] == 1:
        return table.blocks[0].reshape(-1, 1)
    stacked = np.empty(table.shape, exact_dtype(table.blocks), order="F")
    blocks = [assignable(block, stacked.dtype) for block in table.blocks]
    if table.positions is None:
        for j, column in enumerate(stacked.T if blocks else ()):
            np.concatenate(blocks[j :: table.shape[1]], out=column, casting="unsafe")
    else:
        for block, positions in zip(blocks, table.positions, strict=True):
            stacked[:, positions] = block.reshape(len(stacked), len(positions))
    return stacked


def _read_pandas(name: str, frame: Any) -> Matrix:
    blocks: list[Array] = []
    positions: list[Array] = []
    sparse: dict[int, Any] = {}
    for block in frame._mgr.blocks:
        values, places = block.values, block.mgr_locs.as_array
        if type(values) is np.ndarray and values.dtype.kind in REAL_KINDS:
            blocks.append(values.T)
            positions.append(places)
            continue
        if _omits_zeros(values):
            sparse[places[0]] = values
            continue
        for i, column in enumerate(values if values.ndim == 2 else [values]):
            blocks.append(_as_column(name, frame.columns[places[i]], column))
            positions.append(places[i : i + 1])
    if sparse:
        return _with_sparse_columns(Table(frame.shape, blocks, positions), sparse)
    if len(blocks) == 1 and blocks[0].ndim == 2 and _in_order(positions[0]):
        return blocks[0]
    return Table(frame.shape, blocks, positions)


def _omits_zeros(column: Any) -> bool:
    if not is_a(column, "pandas.SparseArray") or column.sp_values.dtype.kind not in REAL_KINDS:
        return False
    return isinstance(column.fill_value, int | float | np.generic) and bool(column.fill_value == 0)


def _with_sparse_columns(dense: Table, sparse: dict[int, Any]) -> Matrix:
    """Make the whole table CSC, unless filling in its sparse columns would copy fewer bytes."""
    n, m = dense.shape
    positions = dense.positions or []
    entries = sum(column.npoints for column in sparse.values()) + n * (m - len(sparse))
    if len(sparse) < m and 12 * entries > n * sum(c.sp_values.itemsize for c in sparse.values()):
        filled = [np.asarray(column) for column in sparse.values()]
        return Table((n, m), dense.blocks + filled, positions + [np.array([j]) for j in sparse])

    index_type = np.int32 if entries < 2**31 else np.int64
    every_row = np.arange(n if dense.blocks else 0, dtype=index_type)
    values = {j: column.sp_values for j, column in sparse.items()}
    for block, places in zip(dense.blocks, positions, strict=True):
        values.update(zip(places, block.reshape(n, len(places)).T, strict=True))
    data = [values[j] for j in range(m)]
    dtype = exact_dtype(data)
    rows = [sparse[j].sp_index.indices if j in sparse else every_row for j in range(m)]
    return Sparse(
        shape=(n, m),
        by_row=False,
        data=np.concatenate([assignable(d, dtype) for d in data], dtype=dtype, casting="unsafe"),
        indices=np.concatenate(rows, dtype=index_type),
        indptr=np.cumsum([0, *map(len, rows)], dtype=index_type),
    )


def _in_order(positions: Array) -> bool:
    return positions.tobytes() == np.arange(len(positions), dtype=positions.dtype).tobytes()


def _polars_batches(frame: Any) -> list[Any]:
    """Polars joins a frame's chunks when it exports it, in place. A slice per chunk avoids that."""
    count = frame.n_chunks() if frame.width else 1
    if count == 1 or frame.height < count * _SHORTEST_CHUNK:
        return [frame.clone()]
    lengths = frame.to_series().chunk_lengths()
    return list(map(frame.slice, accumulate(lengths, initial=0), lengths, strict=False))


def _arrow_columns(name: str, table: Any) -> Any:
    # PyArrow gives a column of an extension type that no one registered as its bare storage.
    for field in table.schema:
        if extension := (field.metadata or {}).get(b"ARROW:extension:name"):
            raise not_numbers(Column(field.name, name), f"extension<{extension.decode()}>")
    return table.columns


def _as_column(name: str, label: Any, values: Any) -> Array:
    column = Column(label, name)
    array = as_array(column, values)
    if array.ndim != 1:
        raise TypeError(f"{column} must hold one number per row, not {array.shape[1]}")
    return array
