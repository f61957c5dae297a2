from typing import Any

from ridgeloss._types import Array, Arrays, Floats, PerColumn

version: str
compiler: str
instruction_set: str
LOSS: int
GRADIENT: int

class BadValue(ValueError):
    """Its args are (message, argument, row, column, value)."""

class NoWeight(ValueError): ...

def evaluate(
    arrays: Arrays,
    w: Array,
    alpha: PerColumn,
    intercept: PerColumn | None,
    penalty_factor: Array | None,
    wanted: int,
    /,
) -> tuple[Any, Any, float]:
    """Return (loss, gradient, total weight), with None for what is not wanted.

    An intercept of None is the last row of w. GRADIENT without LOSS is the Hessian product.
    """

def compress(parts: list[Arrays], /) -> tuple[Floats, float]:
    """Return the rows of [intercept column, X, y], and their total weight."""

def check_compressible(rows: int, cols: int, /) -> None: ...
def round_losses(losses: Any, decimals: int, /) -> Any: ...
def arrow_columns(capsule: object, /) -> list[Array] | None: ...
def get_num_threads() -> int: ...
def set_num_threads(n: int, /) -> None: ...
