from collections.abc import Callable
from typing import Any, Protocol

from ridgeloss._records import Matrix, Rows
from ridgeloss._typing import Array, Floats, PerColumn

version: str
compiler: str
instruction_set: str

class BadValue(ValueError):
    argument: str
    row: int
    column: int
    value: float

class NoWeight(ValueError): ...

class Evaluation:
    """What was not asked for is None. A Hessian product is the gradient for a target of zero."""

    loss: Any
    gradient: Any
    total_weight: float

class Quantity(Protocol):
    def __call__(
        self,
        rows: Rows,
        w: Array,
        intercept: PerColumn,
        alpha: PerColumn,
        penalty_factor: Array | None,
        /,
    ) -> Evaluation:
        """If w has a row more than X has columns, that takes the place of `intercept`."""

loss: Quantity
loss_and_gradient: Quantity
hessian_product: Quantity

def minimize(
    rows: Rows, alpha: PerColumn, fit_intercept: bool, penalty_factor: Array | None, /
) -> Floats:
    """Return a column of theta for each alpha, or else for each target."""

def routes(
    rows: Rows, alpha: PerColumn, fit_intercept: bool, penalty_factor: Array | None, /
) -> list[tuple[str, int]]:
    """For tests: the route that finished each column of `minimize`, and its corrections."""

def predict(rows: Rows, theta: Array, /) -> Floats:
    """Return a column for each of theta's, which may end with an intercept."""

def column_moments(rows: Rows, /) -> tuple[float, Floats, Floats, Floats]:
    """Return the total weight, the means, their low parts and the standard deviations."""

def compress(parts: list[Rows], /) -> tuple[Floats, float, Floats]:
    """Return the rows of [intercept column, X, y], their total weight and their centring."""

def compress_folds(rows: Rows, codes: Array, /) -> list[tuple[Floats, float, Floats]]:
    """As `compress`, for the rows of each code from 0 up."""

def held_out_errors(
    parts: list[Rows],
    codes: Array,
    settings: tuple[PerColumn, bool, Array | None],
    progress: Callable[[float], object] | None,
    /,
) -> tuple[Floats, float, dict[str, int]]:
    """Return the mean squared errors, alpha after alpha, and the weight of the tested rows.

    Last, for tests, is how many pairs of an alpha and a fold each method has found.

    `codes` has a fold for each row, or -1 if it is never tested. If it is empty, each row is a
    fold. The settings are alpha, fit_intercept and penalty_factor.
    """

def held_out_predictions(
    parts: list[Rows],
    codes: Array,
    settings: tuple[PerColumn, bool, Array | None],
    progress: Callable[[float], object] | None,
    /,
) -> Floats:
    """Return a column for each of `minimize`'s, with zeros for the rows that are not tested."""

def check_values(rows: Rows, /) -> None: ...
def copy_by_columns(values: Array, /) -> tuple[Floats, bool]:
    """Return a column-major copy of a 2-D array, and False if it may not be finite."""

def check_borrowed(X: Matrix, /) -> None:
    """Refuse, as each pass does, a view of an array that has since let go of its memory."""

def check_compressible(rows: int, cols: int, /) -> None: ...
def round_losses[Losses: float | Floats](losses: Losses, decimals: int, /) -> Losses: ...
def arrow_columns(capsule: object, /) -> list[Array] | None: ...
def get_num_threads() -> int: ...
def set_num_threads(n: int, /) -> None: ...
