"""Rows that Dask holds. Each block is reduced where it lies, and the results merge in a tree."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import dask

from ridgeloss import _core
from ridgeloss._batches import errors_in
from ridgeloss._data import Data, compress, no_weight, own_copy, read_data
from ridgeloss._inputs.arguments import Shape, check_row_shapes, read_array
from ridgeloss._inputs.labels import check_row_labels, first_difference
from ridgeloss._inputs.libraries import has_index, is_a, is_dask, is_sparse, is_table
from ridgeloss._inputs.sparse import safe_copy
from ridgeloss._inputs.tables import column_labels
from ridgeloss._inputs.values import check_values
from ridgeloss._types import Array, PerColumn

_Result = TypeVar("_Result")
_Partial = tuple[Any, Any, float, int]  # loss, gradient, weight, rows
_NAMES = ("X", "y_true", "sample_weight")
_FAN_IN = 8
_delayed: Any = dask.delayed  # type: ignore[attr-defined]


class DaskData:
    """Has the methods of `Data`, for arguments of which at least one is a Dask collection."""

    def __init__(self, X: Any, y_true: Any, sample_weight: Any) -> None:
        self.arguments = [
            _sliceable(name, value) if name != "sample_weight" or value is not None else None
            for name, value in zip(_NAMES, (X, y_true, sample_weight), strict=True)
        ]
        X, y, weights = self.arguments
        check_row_labels("y_true", y_true, X)
        check_row_labels("sample_weight", sample_weight, X)
        self.shape, self.y_shape = _shape("X", X), _shape("y_true", y)
        check_row_shapes(
            self.shape, self.y_shape, None if weights is None else _shape("sample_weight", weights)
        )
        self.column_names = _labels(X)

        lengths = _block_lengths(next(value for value in self.arguments if is_dask(value)))
        self._places = [
            f"block {i}" if math.isnan(start + lengths[i]) else f"block {i} (from row {start})"
            for i, start in enumerate(accumulate(lengths[:-1], initial=0))
        ]
        self._blocks = [
            [None] * len(lengths) if value is None else _row_blocks(name, value, lengths)
            for name, value in zip(_NAMES, self.arguments, strict=True)
        ]

    def evaluate(
        self,
        name: str,
        w: Array,
        alpha: PerColumn,
        intercept: PerColumn | None,
        penalty_factor: Array | None,
        wanted: int,
    ) -> tuple[Any, Any, float]:
        # These are no block's fault.
        check_values(name, w)
        check_values("alpha", alpha, may_be_negative=False)
        check_values("intercept", 0.0 if intercept is None else intercept)
        if penalty_factor is not None:
            check_values("penalty_factor", penalty_factor, may_be_negative=False)

        model = (name, w, alpha, intercept, penalty_factor, wanted)
        loss, gradient, weight, n_rows = self._reduce(_evaluate_block, _average, model)
        if loss is None and gradient is None:  # no block weighs anything
            raise no_weight(n_rows)
        return loss, gradient, weight

    def compressed(self) -> Data:
        if not math.isnan(self.shape[0]):
            _core.check_compressible(*self.shape)
        return self._reduce(Data.compressed, compress)

    def checked_copy(self) -> DaskData:
        """Dask's own arguments stay lazy, so each pass checks their values."""
        X, y, weights = self.arguments
        if self.shape[0] == 0:
            raise no_weight(0)
        return DaskData(X, _own("y_true", y), _own("sample_weight", weights))

    def _reduce(
        self,
        on_block: Callable[..., _Result],
        merge: Callable[[list[_Result]], _Result],
        *arguments: Any,
    ) -> _Result:
        shared = _delayed(_Job(on_block, arguments, self), traverse=False)
        run, merge_task = _delayed(_Job.run, pure=False), _delayed(merge, pure=False)
        tasks = [run(shared, *block) for block in zip(self._places, *self._blocks, strict=True)]
        while len(tasks) > 1:
            tasks = [merge_task(tasks[i : i + _FAN_IN]) for i in range(0, len(tasks), _FAN_IN)]
        result: _Result = tasks[0].compute()
        return result


class _Job:
    """What to do with each block. It is sent to each worker once."""

    def __init__(self, on_block: Callable[..., Any], arguments: Any, whole: DaskData) -> None:
        self.on_block, self.arguments = on_block, arguments
        self.column_names = whole.column_names

    def run(self, place: str, X: Any, y: Any, weights: Any) -> Any:
        with errors_in(place):
            for name, block in (("y_true", y), ("sample_weight", weights)):
                if block is not None and block.shape[0] != X.shape[0]:
                    raise ValueError(
                        f"X has {X.shape[0]} rows here, but {name} has {block.shape[0]}; {_ALIKE}"
                    )
            data = read_data(X, y, weights)
            if data.column_names is not None and self.column_names is not None:
                difference = first_difference(data.column_names, self.column_names)
                if difference:
                    raise ValueError(f"X's column names differ from the whole's: {difference}")
            return self.on_block(data, *self.arguments)


_ALIKE = (
    "where lengths are unknown, all arguments must be partitioned alike: take them from one "
    "DataFrame, or make an array's lengths known with compute_chunk_sizes()"
)


def _evaluate_block(data: Data, model: Any) -> _Partial:
    try:
        return (*data.evaluate(*model), data.shape[0])
    except _core.NoWeight:
        return None, None, 0.0, data.shape[0]


def _average(parts: list[_Partial]) -> _Partial:
    """Each part includes the whole penalty, so their weighted mean does too."""
    weight, n_rows = sum(part[2] for part in parts), sum(part[3] for part in parts)
    if math.isinf(weight):
        raise OverflowError("the sum of sample_weight is beyond the range of float64")

    def mean(field: int) -> Any:
        present: list[Any] = [part for part in parts if part[field] is not None]
        terms = [part[field] * (part[2] / (weight or 1)) for part in present]
        return sum(terms) if terms else None

    return mean(0), mean(1), weight, n_rows


def _is_frame(value: Any) -> bool:
    """Its lengths are unknown until it is computed."""
    return is_a(value, "dask.DataFrame", "dask.Series")


def _sliceable(name: str, value: Any) -> Any:
    if is_dask(value):
        read_array(name, value._meta)  # an empty example, which shows a wrong dtype at once
        return value
    if has_index(value) or (name == "X" and is_table(value)):
        return value
    if name == "X" and is_sparse(value):
        return safe_copy(name, value).tocsr()
    return read_array(name, value)


def _labels(value: Any) -> Sequence[Any] | None:
    example = value._meta if is_dask(value) else value
    return column_labels(example) if is_table(example) else None


def _own(name: str, value: Any) -> Any:
    """Check and copy an argument that is in memory. A pandas one keeps its labels."""
    if value is None or is_dask(value):
        return value
    is_weight = name == "sample_weight"
    copy = own_copy(name, read_array(name, value), may_be_negative=not is_weight)
    if is_weight and not copy.any():
        raise no_weight(len(copy))
    return value.copy() if has_index(value) else copy


def _shape(name: str, value: Any) -> Shape:
    if _is_frame(value):
        return (math.nan, len(value.columns)) if value.ndim == 2 else (math.nan,)
    shape: Shape = value.shape
    if any(map(math.isnan, shape[1:])):
        raise ValueError(f"{name} has an unknown number of columns; call compute_chunk_sizes()")
    return shape


def _block_lengths(value: Any) -> tuple[Any, ...]:
    return tuple([math.nan] * value.npartitions if _is_frame(value) else value.chunks[0])


def _row_blocks(name: str, value: Any, lengths: tuple[Any, ...]) -> list[Any]:
    """Cut an argument into blocks of whole rows, of the given lengths where those are known."""
    known = not math.isnan(sum(lengths))
    if not is_dask(value):
        if not known and len(lengths) > 1:
            raise ValueError(f"{name} is in memory, and cannot be cut to match; {_ALIKE}")
        rows = getattr(value, "iloc", value)
        cuts = pairwise(accumulate(lengths, initial=0)) if known else [(None, None)]
        return [_delayed(rows[begin:end], traverse=False) for begin, end in cuts]

    if _is_frame(value):
        # Optimised apart, columns of one frame would be shuffled or repartitioned apart too.
        blocks = value.to_delayed(optimize_graph=False)
    else:
        chunks: dict[int, Any] = dict.fromkeys(range(1, value.ndim), -1)
        if known and not math.isnan(value.shape[0]):
            chunks[0] = lengths
        blocks = value.rechunk(chunks).to_delayed().ravel().tolist()
    if len(blocks) != len(lengths):
        raise ValueError(f"{name} has {len(blocks)} partitions, not {len(lengths)}; {_ALIKE}")
    return list(blocks)
