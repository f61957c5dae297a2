"""What all fits of a cross-validation share."""

from typing import NamedTuple

import numpy as np

from ridgeloss import _core
from ridgeloss._inputs.labels import NO_LABELS
from ridgeloss._sources.compressed import CompressedRows
from ridgeloss._sources.local import LocalRows
from ridgeloss._typing import Array, Floats

LEAST_FREEDOM = 1e-10  # of 1 - leverage


class Grid(NamedTuple):
    alphas: Floats
    weight: float  # of all rows
    fit_intercept: bool
    penalty_factor: Array
    shifts: Floats  # taken from the columns of [X y] before they are factored

    def fit(self, rows: LocalRows, weight: float, alphas: Floats | float) -> Floats:
        """Minimise over rows of this weight, under the total penalty of the whole data."""
        return rows.minimize(
            alphas * (self.weight / weight), self.fit_intercept, self.penalty_factor
        )

    def check_freedom(self, freedom: Floats, row_numbers: Array) -> None:
        """`freedom` is 1 - leverage of some weighted rows, for each alpha."""
        if freedom.size and freedom.min() < LEAST_FREEDOM:
            i, a = np.argwhere(freedom < LEAST_FREEDOM)[0]
            raise ValueError(
                f"row {row_numbers[i]} alone determines a parameter at alpha = {self.alphas[a]:g}, "
                "so it cannot be left out; use a larger alpha, penalise its columns, or pass folds"
            )


def without_noise(rows: CompressedRows, grid: Grid) -> CompressedRows:
    """Clear the columns that only their rounding keeps from being constant, which a shift hides."""
    shifts = grid.shifts[: rows.shape[1]]
    noise = 2.0**-50 * abs(shifts) * np.sqrt(rows.compression.total_weight)
    if not shifts.any():
        return rows
    is_signal = abs(rows.X).max(axis=0) > noise
    return CompressedRows(rows.X * is_signal, rows.y, rows.compression, NO_LABELS)


def mean_squares(rows: LocalRows, theta: Floats, has_intercept: bool = False) -> Floats:
    loss: Floats = rows.evaluate(_core.loss, "theta", theta, has_intercept, 0.0, 0.0, None).loss
    return loss
