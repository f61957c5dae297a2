"""Leave-one-out on tall data. A row's held-out error is its residual over 1 - its leverage."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ridgeloss._inputs.labels import NO_LABELS
from ridgeloss._solvers.grid import Grid, mean_squares, without_noise
from ridgeloss._solvers.spectrum import Spectrum, spectra
from ridgeloss._solvers.tiles import TILE, Tiles
from ridgeloss._sources.compressed import CompressedRows, compress
from ridgeloss._sources.memory import MemoryRows
from ridgeloss._typing import Floats

_IN_CACHE = 2**18  # numbers in a tile


def errors(reduce: Callable[..., Any], grid: Grid) -> Floats:
    factor = without_noise(reduce(partial(_compress, grid), _merge)[0], grid)
    on_block = partial(_sum_squares, grid, list(spectra(factor, grid)))
    total: Floats = reduce(on_block, sum)
    return total


def _compress(grid: Grid, rows: MemoryRows) -> list[CompressedRows]:
    return [Tiles(rows).compress(0, rows.shape[0], grid.shifts)] if rows.shape[0] else []


def _merge(parts: list[list[CompressedRows]]) -> list[CompressedRows]:
    factors = [factor for part in parts for factor in part]
    return factors if len(factors) < 2 else [compress(factors, NO_LABELS)]


def _sum_squares(grid: Grid, all_spectra: list[Spectrum], rows: MemoryRows) -> Floats:
    m, tiles = rows.shape[1], Tiles(rows)
    k = all_spectra[0].coordinates.shape[1] if all_spectra else len(grid.shifts) - m
    total = np.zeros((len(grid.alphas), k))
    for spectrum in all_spectra:
        basis, own = spectrum.basis, grid._replace(alphas=grid.alphas[spectrum.which])
        shrinkage, coordinates = spectrum.shrinkage.T, np.asfortranarray(spectrum.coordinates)
        size = max(_IN_CACHE, 512 * m) if k == 1 else TILE
        for some in tiles.cut(size, more=len(own.alphas)):
            X, y = tiles.shifted(some, grid.shifts)
            numbers, weights = np.arange(some.start, some.stop), tiles.weights(some)
            shares = np.full(len(y), 1.0) if weights is None else weights.astype(float)
            shares /= grid.weight
            if not shares.all():  # such a row's squares may overflow
                X, y, numbers, shares = (values[shares > 0] for values in (X, y, numbers, shares))
            Z = basis[:m].T @ X.astype(float, copy=False).T  # a column for each row
            if grid.fit_intercept:
                Z += basis[m, :, None]

            freedom = spectrum.inverse.T @ np.square(Z)
            freedom *= -shares
            freedom += 1
            own.check_freedom(freedom.T, numbers)
            factors = shares / np.square(freedom, out=freedom)
            if k == 1:
                residuals = (shrinkage * coordinates.T) @ Z - y.T
                total[spectrum.which, 0] += np.einsum("ai,ai,ai->a", factors, residuals, residuals)
            elif len(y):  # each alpha's errors are a weighted loss of many models
                y = np.asfortranarray(y)
                for a, shrunk, factor in zip(spectrum.which, shrinkage, factors, strict=True):
                    weighted = MemoryRows(Z.T, y, factor, NO_LABELS)
                    total[a] += factor.sum() * mean_squares(weighted, coordinates * shrunk[:, None])
    return total
