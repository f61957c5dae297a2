"""The types of the public arguments, and of the arrays that they become."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, Never, Protocol

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]  # of any real or bool dtype
type Floats = NDArray[np.float64]
type PerColumn = float | Array  # one number, or one for each column of w
type Shape = tuple[Any, ...]  # of int, or NaN for a length that Dask does not know


class HasArray(Protocol):
    def __array__(self) -> Any: ...


class HasShape(Protocol):
    """A sparse matrix, a table or a Dask collection."""

    @property
    def shape(self) -> Any: ...


class Splitter(Protocol):
    def split(self, X: Any, /) -> Iterable[Any]: ...
    def get_n_splits(self) -> int: ...


type Real = float | Decimal | Fraction | np.floating[Any] | np.integer[Any] | np.bool_
type Container = HasArray | HasShape
type MatrixLike = Container | Sequence[Sequence[Real] | HasArray]
type ArrayLike = MatrixLike | Sequence[Real]
type PerColumnLike = Real | Container | Sequence[Real]
type FoldsLike = int | np.integer[Any] | Container | Iterable[Any] | Splitter | None

# Arguments whose type shows their number of dimensions.
type OneD = Sequence[Real] | np.ndarray[tuple[int], Any]
type TwoD = Sequence[Sequence[Real]] | np.ndarray[tuple[int, int], Any]
# Only an array of unknown shape fits this. It fits the other two as well, so this comes first.
type UnknownD = np.ndarray[tuple[Never], Any]
