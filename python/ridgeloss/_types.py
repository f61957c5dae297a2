"""The forms in which validated input reaches the core."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]  # of any real or bool dtype
Floats: TypeAlias = NDArray[np.float64]
PerColumn: TypeAlias = float | Array
Labels: TypeAlias = Sequence[Any] | None


class Sparse(NamedTuple):
    """CSR if `by_row`, else CSC."""

    shape: tuple[int, int]
    by_row: bool
    data: Array
    indices: Array
    indptr: Array


class Table(NamedTuple):
    """Separate columns.

    Without `positions`, the blocks are all columns of one batch of rows, then of the next. With
    them, a block is one column or several, of all rows, and its positions say which.
    """

    shape: tuple[int, int]
    blocks: list[Array]
    positions: list[Array] | None


Matrix: TypeAlias = Array | Sparse | Table

# X, y, the sample weights, and for compressed rows the intercept's column and the total weight.
Arrays: TypeAlias = tuple[Matrix, Array, Array | None, tuple[Array, float] | None]
