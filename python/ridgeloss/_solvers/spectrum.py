"""The fits of a factor's rows under every alpha at once, from one eigendecomposition.

In the right basis the Hessian is diagonal for all alphas, so each fit only shrinks the coordinates.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ridgeloss._inputs.labels import NO_LABELS
from ridgeloss._solvers.grid import Grid
from ridgeloss._sources.compressed import CompressedRows
from ridgeloss._typing import Array, Floats

_MOST_CONDITION = 1e6  # of a Hessian whose own eigenvalues are accurate enough
_SPAN = 1e3  # of the alphas that share one fit's basis; it multiplies that fit's errors


class Spectrum(NamedTuple):
    """For weights that sum to 1 over the whole data, and the alphas at `which`."""

    which: Array
    basis: Floats  # (p, r)
    coordinates: Floats  # (r, targets), so that theta = basis @ (shrinkage[:, a, None] * these)
    shrinkage: Floats  # (r, alphas)
    inverse: Floats  # (r, alphas): the Hessian's inverse is basis @ diag(this) @ basis.T


def spectra(rows: CompressedRows, grid: Grid) -> Iterator[Spectrum]:
    root = np.sqrt(grid.weight)
    X, ones = rows.X / root, rows.compression.intercept_column / root
    y = rows.y.reshape(len(X), -1) / root
    rest = np.argsort(grid.alphas)
    if grid.penalty_factor.all() and (direct := _of_hessian(X, ones, y, grid)):
        yield direct
        rest = rest[~np.isin(rest, direct.which)]
    while len(rest):
        alphas = grid.alphas[rest]
        count = np.count_nonzero(alphas <= _SPAN * alphas[0])
        yield _of_one_fit(rows, y, rest[:count], grid)
        rest = rest[count:]


def _of_hessian(X: Floats, ones: Floats, y: Floats, grid: Grid) -> Spectrum | None:
    """For the alphas under which the Hessian is well conditioned as it is."""
    roots, weight = np.sqrt(grid.penalty_factor), ones @ ones
    means = ones @ X / weight * grid.fit_intercept
    y_means = ones @ y / weight * grid.fit_intercept
    A = (X - np.outer(ones, means)) / roots
    hessian = A.T @ A
    if not hessian.size or not 1e-200 < hessian.trace() < 1e200:
        return None
    values, vectors = np.linalg.eigh(hessian)
    floor = values[-1] / _MOST_CONDITION + 1e-20 * weight * np.max((means / roots) ** 2)
    which = np.flatnonzero(values[0] + grid.alphas > floor)
    if not len(which):
        return None
    basis, coordinates = vectors / roots[:, None], vectors.T @ (A.T @ (y - np.outer(ones, y_means)))
    inverse = 1 / (values[:, None] + grid.alphas[which])
    if grid.fit_intercept:
        basis = np.block([[basis, np.zeros((len(basis), 1))], [-means @ basis, 1.0]])
        coordinates = np.vstack([coordinates, y_means * weight])
        inverse = np.vstack([inverse, np.full(len(which), 1 / weight)])
    return Spectrum(which, basis, coordinates, inverse, inverse)


def _of_one_fit(rows: CompressedRows, y: Floats, which: Array, grid: Grid) -> Spectrum:
    """For any scales, free columns and dependences, which the minimiser takes care of.

    It fits the identity under the least alpha. The fitted values are that alpha's hat matrix, whose
    eigenvalues lie between 0 and 1 however ill-conditioned the Hessian is.
    """
    alphas, (ones, weight, _), root = grid.alphas[which], rows.compression, np.sqrt(grid.weight)
    identity = CompressedRows(rows.X, root * np.eye(len(y)), rows.compression, NO_LABELS)
    fits = grid.fit(identity, weight, float(alphas[0]))
    A = np.column_stack([rows.X, ones]) if grid.fit_intercept else rows.X
    hat = A @ fits / root
    values, vectors = np.linalg.eigh(hat + hat.T)
    kept = values > (1 if alphas[0] == 0 else 1e-13)
    h, vectors = np.minimum(values[kept, None] / 2, 1), vectors[:, kept]
    shrinkage = 1 / (h + (1 - h) * (alphas / alphas[0] if alphas[0] else np.ones(len(alphas))))
    return Spectrum(which, fits @ vectors, vectors.T @ y, shrinkage, shrinkage / h)
