"""The forms in which validated input reaches the core. The bindings read their fields by name."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

from ridgeloss._typing import Array, Floats


@dataclass(slots=True)
class Sparse:
    """CSR if `by_row`, else CSC."""

    is_sparse: ClassVar[bool] = True
    shape: tuple[int, int]
    by_row: bool
    data: Array
    indices: Array
    indptr: Array


@dataclass(slots=True)
class Table:
    """Separate columns.

    Without `positions`, the blocks are all columns of one batch of rows, then of the next. With
    them, a block is one column or several, of all rows, and its positions say which.
    """

    is_sparse: ClassVar[bool] = False
    shape: tuple[int, int]
    blocks: list[Array]
    positions: list[Array] | None


type Matrix = Array | Sparse | Table


class Compression(NamedTuple):
    """What the rows of a factor carry besides X and y."""

    intercept_column: Array  # takes the place of the column of ones
    total_weight: float  # of the original rows
    # For the columns of [X y], one after the other: the means, their low parts, and the norms of
    # their noise. A factor from before 0.3.0 has none.
    centring: Array | None


class Moments(NamedTuple):
    """Of X's columns."""

    weight: float
    means: Floats
    mean_lows: Floats  # what the means have rounded off
    deviations: Floats


class Rows(Protocol):
    """What each function of the core reads. It asks for X once in a call."""

    @property
    def X(self) -> Matrix: ...
    @property
    def y(self) -> Array: ...
    @property
    def sample_weight(self) -> Array | None: ...
    @property
    def compression(self) -> Compression | None: ...
