"""Held-out errors of folds: from a factor for each, or from a fit without each."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ridgeloss._inputs.folds import consecutive_cuts, group_rows
from ridgeloss._inputs.labels import NO_LABELS
from ridgeloss._solvers.grid import Grid, mean_squares, without_noise
from ridgeloss._solvers.spectrum import spectra
from ridgeloss._solvers.tiles import TILE, Tiles, weights_of
from ridgeloss._sources.compressed import CompressedRows, compress
from ridgeloss._sources.memory import MemoryRows
from ridgeloss._typing import Floats

Factors = dict[Any, CompressedRows]  # by the fold's label


def compress_folds(rows: MemoryRows, grid: Grid, folds: Any) -> Factors:
    tiles = Tiles(rows)
    if isinstance(folds, int):
        runs = pairwise(consecutive_cuts(rows.shape[0], folds))
        return {label: tiles.compress(*run, grid.shifts) for label, run in enumerate(runs)}

    factors: Factors = {}
    labels, codes = group_rows(folds)
    for some in tiles.cut(max(TILE, min(4 * len(labels), 32) * rows.shape[1] ** 2)):
        (X, y), weights = tiles.shifted(some, grid.shifts), tiles.weights(some)
        order = np.argsort(codes[some], kind="stable")
        for own in np.split(order, np.flatnonzero(np.diff(codes[some][order])) + 1):
            part = MemoryRows(X[own], y[own], None if weights is None else weights[own], NO_LABELS)
            label, factor = labels[codes[some][own[0]]], tiles.checked(part)
            factors[label] = _merge([factors[label], factor]) if label in factors else factor
    return factors


def merge_folds(parts: list[Factors]) -> Factors:
    by_label = defaultdict(list)
    for part in parts:
        for label, factor in part.items():
            by_label[label].append(factor)
    return {label: _merge(factors) for label, factors in by_label.items()}


def _merge(factors: list[CompressedRows]) -> CompressedRows:
    return factors[0] if len(factors) == 1 else compress(factors, NO_LABELS)


def errors_by_factors(by_label: Factors, grid: Grid) -> Floats:
    weighted = {label: f for label, f in by_label.items() if f.compression.total_weight > 0}
    _check_several(list(weighted))
    total = np.zeros((len(grid.alphas), len(grid.shifts) - len(grid.penalty_factor)))
    for held_out, others in _with_the_others(list(weighted.values()), []):
        rows, share = without_noise(others, grid), held_out.compression.total_weight / grid.weight
        if total.shape[1] == 1:
            theta = grid.fit(rows, rows.compression.total_weight, grid.alphas)
            total[:, 0] += share * mean_squares(held_out, theta, grid.fit_intercept)
            continue
        # Many targets share the products with one basis.
        X, ones = held_out.X, held_out.compression.intercept_column
        A = np.column_stack([X, ones]) if grid.fit_intercept else X
        for spectrum in spectra(rows, grid):
            Z, fit = map(np.asfortranarray, (A @ spectrum.basis, spectrum.coordinates))
            for a, shrinkage in zip(spectrum.which, spectrum.shrinkage.T, strict=True):
                shrunk = CompressedRows(Z * shrinkage, held_out.y, held_out.compression, NO_LABELS)
                total[a] += share * mean_squares(shrunk, fit)
    return total


def _with_the_others(
    folds: list[CompressedRows], outside: list[CompressedRows]
) -> Iterator[tuple[CompressedRows, CompressedRows]]:
    """Each fold, and all others merged. By halves, so that many folds take few merges."""
    if len(folds) <= 6:
        for i, fold in enumerate(folds):
            yield fold, _merge([*outside, *folds[:i], *folds[i + 1 :]])
        return
    first, second = folds[: len(folds) // 2], folds[len(folds) // 2 :]
    yield from _with_the_others(first, [_merge(outside + second)])
    yield from _with_the_others(second, [_merge(outside + first)])


def errors_by_refitting(rows: MemoryRows, grid: Grid, folds: Any) -> Floats:
    n, given = rows.shape[0], weights_of(rows)
    weights = np.ones(n) if given is None else given
    if isinstance(folds, int):
        labels = list(range(folds))
        codes = np.repeat(labels, np.diff(consecutive_cuts(n, folds)))
    else:
        labels, codes = group_rows(folds)
    weighted = np.unique(codes[weights > 0])
    _check_several([labels[code] for code in weighted])

    total = np.zeros((len(grid.alphas), rows.y.size // n))
    for code in weighted:
        training, held_out = (
            MemoryRows(rows.X, rows.y, weights * part, rows.labels)
            for part in (codes != code, codes == code)
        )
        weight, share = training.total_weight(), held_out.total_weight() / grid.weight
        if total.shape[1] == 1:
            total[:, 0] += share * mean_squares(
                held_out, grid.fit(training, weight, grid.alphas), grid.fit_intercept
            )
            continue
        for a, alpha in enumerate(grid.alphas.tolist()):
            total[a] += share * mean_squares(
                held_out, grid.fit(training, weight, alpha), grid.fit_intercept
            )
    return total


def _check_several(labels: list[Any]) -> None:
    if len(labels) == 1:
        raise ValueError(
            f"fold {labels[0]!r} has all the weight, so holding it out leaves nothing to fit"
        )
