"""What all fits of a cross-validation share."""

from typing import NamedTuple

import numpy as np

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
