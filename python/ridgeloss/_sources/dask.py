"""Rows that Dask holds. Each block is reduced where it lies, and the results merge in a tree."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ridgeloss import _core
from ridgeloss._errors import check_model, check_total_weight, errors_in
from ridgeloss._inputs.arguments import (
    NO_TARGETS,
    check_row_shapes,
    own_floats,
    own_targets,
    read_array,
)
from ridgeloss._inputs.borrowing import snapshot
from ridgeloss._inputs.labels import Labels, read_labels
from ridgeloss._inputs.libraries import has_index, is_a, is_dask, is_sparse, is_table
from ridgeloss._inputs.sparse import to_csr
from ridgeloss._inputs.tables import column_labels
from ridgeloss._records import Moments
from ridgeloss._sources.compressed import CompressedRows, compress
from ridgeloss._sources.dask_blocks import Blocks, check_block, delayed, example, shape_of
from ridgeloss._sources.memory import MemoryRows, read_rows, sum_weights
from ridgeloss._typing import Array, Floats, PerColumn

_FAN_IN = 8


class _Mean(NamedTuple):
    """The evaluation of some rows. What was not asked for, or weighs nothing, is None."""

    loss: Any
    gradient: Any
    total_weight: float
    n_rows: int


class DaskRows:
    """The source for arguments of which at least one is a Dask collection."""

    def __init__(self, X: Any, y_true: Any, sample_weight: Any, to_keep: bool) -> None:
        self.X = _sliceable("X", snapshot(X) if to_keep else X)
        has_y = y_true is not NO_TARGETS
        self.y: Any = _sliceable("y_true", y_true) if has_y else NO_TARGETS
        self.sample_weight = weights = (
            None if sample_weight is None else _sliceable("sample_weight", sample_weight)
        )
        self.shape = shape_of("X", self.X)
        self.y_shape = shape_of("y_true", self.y) if has_y else self.shape[:1]
        weight_shape = None if weights is None else shape_of("sample_weight", weights)
        check_row_shapes(self.shape, self.y_shape, weight_shape)

        # A collection's example has no rows, so its index passes here. Each block checks its own.
        table = example(self.X)
        names = column_labels(table) if is_table(table) else None
        self.labels = read_labels(
            table, names, example(y_true) if has_y else None, example(sample_weight)
        )
        if to_keep:
            self._own_what_is_in_memory()
        self._blocks = Blocks(self._arguments())

    def evaluate(
        self,
        quantity: _core.Quantity,
        name: str,
        w: Array,
        intercept: PerColumn,
        alpha: PerColumn,
        penalty_factor: Array | None,
    ) -> _Mean:
        check_model(name, w, intercept, alpha, penalty_factor)
        request = (quantity, name, w, intercept, alpha, penalty_factor)
        mean = self.reduce(partial(_evaluate_block, request), _average)
        check_total_weight(mean.total_weight, mean.n_rows)
        return mean

    def compressed(self) -> CompressedRows:
        if not math.isnan(self.shape[0]):
            _core.check_compressible(*self.shape)
        merge = partial(compress, labels=self._names())
        whole: CompressedRows = self.reduce(MemoryRows.compressed, merge)
        return whole

    def minimize(
        self, alpha: PerColumn, fit_intercept: bool, penalty_factor: Array | None
    ) -> Floats:
        rows = self.compressed()
        rows.total_weight()  # refuses rows that weigh nothing
        return rows.minimize(alpha, fit_intercept, penalty_factor)

    def predict(self, theta: Array) -> Floats:
        return np.concatenate(self.map(partial(MemoryRows.predict, theta=theta)))

    def moments(self) -> Moments:
        n_rows, whole = self.reduce(_measure_block, _merge_moments)
        check_total_weight(whole.weight, n_rows)
        return whole

    def total_weight(self) -> float:
        weights, n = self.sample_weight, self.shape[0]
        if weights is None and not math.isnan(n):
            return check_total_weight(float(n), n)
        if weights is not None and not is_dask(weights):
            return _weigh(weights)
        whole = self.reduce(_weigh_block, _average)
        return check_total_weight(whole.total_weight, whole.n_rows)

    def reduce[Result](
        self,
        on_block: Callable[..., Result],
        merge: Callable[[list[Result]], Result],
        per_block: Sequence[Any] = (),
        **per_row: Any,
    ) -> Result:
        """Merge `on_block(rows, **per_row)` of all blocks, in their order.

        `per_row` are more collections, arrays or Series with an entry for each row. They are cut
        and checked as y is. If there is `per_block`, each block gets its entry as `own`.
        """
        blocks = Blocks(self._arguments() | per_row) if per_row else self._blocks
        job = delayed(_Job(on_block, self._names(), blocks.shuffled_apart), traverse=False)
        run, merge_task = delayed(_Job.run, pure=False), delayed(merge, pure=False)
        extras = [delayed({"own": own}, traverse=False) for own in per_block] or [{}] * len(
            blocks.places
        )
        tasks = [
            run(job, place, extra, **block)
            for place, extra, block in zip(blocks.places, extras, blocks.cut(), strict=True)
        ]
        while len(tasks) > 1:
            tasks = [merge_task(tasks[i : i + _FAN_IN]) for i in range(0, len(tasks), _FAN_IN)]
        result: Result = tasks[0].compute()
        return result

    def map[Result](self, on_block: Callable[..., Result], **more: Any) -> list[Result]:
        """The same, with the results in a list."""
        return self.reduce(partial(_in_list, on_block), _join, **more)

    def _arguments(self) -> dict[str, Any]:
        given = {"X": self.X, "y_true": self.y, "sample_weight": self.sample_weight}
        return {name: a for name, a in given.items() if a is not None and a is not NO_TARGETS}

    def _names(self) -> Labels:
        """The labels without those of the rows, which need not travel."""
        return Labels({}, self.labels.features, self.labels.targets)

    def _own_what_is_in_memory(self) -> None:
        """Collections stay lazy, so each pass checks their values. pandas keeps its labels."""
        y, weights = self.y, self.sample_weight
        if self.shape[0] == 0:
            check_total_weight(0, 0)
        if not is_dask(y):
            copy = own_targets(read_array("y_true", y))
            self.y = y.copy() if has_index(y) else copy
        if weights is not None and not is_dask(weights):
            _weigh(weights)
            self.sample_weight = weights.copy()


class _Job:
    """What to do with each block. It is sent to each worker once."""

    def __init__(
        self, on_block: Callable[..., Any], names: Labels, shuffled_apart: list[tuple[str, str]]
    ) -> None:
        self.on_block, self.names, self.shuffled_apart = on_block, names, shuffled_apart

    def run(self, place: str, extra: dict[str, Any], **block: Any) -> Any:
        with errors_in(place):
            check_block(block, self.shuffled_apart)
            X, y, weights = (
                block.pop("X"),
                block.pop("y_true", NO_TARGETS),
                block.pop("sample_weight", None),
            )
            rows = read_rows(X, y, weights, is_block=True)
            for name, value in block.items():
                rows.labels.with_rows(name, value, is_block=True)
            rows.labels = self.names.with_part(rows.labels, "the whole's")
            return self.on_block(rows, **block, **extra)


def _in_list(on_block: Callable[..., Any], rows: MemoryRows, **block: Any) -> list[Any]:
    return [on_block(rows, **block)]


def _join(lists: list[list[Any]]) -> list[Any]:
    return list(chain.from_iterable(lists))


def _measure_block(rows: MemoryRows) -> tuple[int, Moments]:
    try:
        return rows.shape[0], rows.moments()
    except _core.NoWeight:
        return rows.shape[0], Moments(0.0, *np.zeros((3, rows.shape[1])))


def _merge_moments(blocks: list[tuple[int, Moments]]) -> tuple[int, Moments]:
    """As Chan, Golub and LeVeque merge variances, about the means of the heaviest part."""
    n_rows, parts = sum(n for n, _ in blocks), [part for _, part in blocks if part.weight > 0]
    if not parts:
        return n_rows, blocks[0][1]
    base, weight = max(parts, key=lambda part: part.weight), sum(part.weight for part in parts)
    shares = np.array([[part.weight / weight] for part in parts])
    steps = np.array([(p.means - base.means) + (p.mean_lows - base.mean_lows) for p in parts])
    step = (shares * steps).sum(axis=0)
    distances = np.hypot([part.deviations for part in parts], steps - step)
    deviations = np.hypot.reduce(np.sqrt(shares) * distances, axis=0)
    return n_rows, Moments(weight, base.means, base.mean_lows + step, deviations)


def _evaluate_block(request: tuple[Any, ...], rows: MemoryRows) -> _Mean:
    try:
        result = rows.evaluate(*request)
    except _core.NoWeight:
        return _Mean(None, None, 0.0, rows.shape[0])
    return _Mean(result.loss, result.gradient, result.total_weight, rows.shape[0])


def _weigh_block(rows: MemoryRows) -> _Mean:
    weights, n = rows.sample_weight, rows.shape[0]
    checked = None if weights is None else own_floats("sample_weight", weights)
    return _Mean(None, None, sum_weights(checked, n), n)


def _weigh(weights: Any) -> float:
    checked = own_floats("sample_weight", read_array("sample_weight", weights))
    return check_total_weight(sum_weights(checked, len(checked)), len(checked))


def _average(parts: list[_Mean]) -> _Mean:
    """Each part includes the whole penalty, so their weighted mean does too."""
    weight = sum(part.total_weight for part in parts)
    shares = [part.total_weight / (weight or 1) for part in parts]

    def mean(values: list[Any]) -> Any:
        terms = [v * share for v, share in zip(values, shares, strict=True) if v is not None]
        return sum(terms) if terms else None

    return _Mean(
        loss=mean([part.loss for part in parts]),
        gradient=mean([part.gradient for part in parts]),
        total_weight=weight,
        n_rows=sum(part.n_rows for part in parts),
    )


def _sliceable(name: str, value: Any) -> Any:
    if is_dask(value):
        read_array(name, example(value))  # shows a wrong dtype at once
        return value
    if has_index(value) or (name == "X" and is_table(value)):
        return value
    if name == "X" and is_sparse(value):
        return to_csr(name, value)
    array = read_array(name, value)
    # A view of these would miss a new mask, or outlive their storage.
    return value if name == "X" and is_a(value, "numpy.MaskedArray", "torch.Tensor") else array
