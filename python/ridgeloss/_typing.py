"""The types of the public arguments, and of the arrays that they become."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, Never, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]  # of any real or bool dtype
Floats: TypeAlias = NDArray[np.float64]
PerColumn: TypeAlias = float | Array  # one number, or one for each column of w
Shape: TypeAlias = tuple[Any, ...]  # of int, or NaN for a length that Dask does not know


class HasArray(Protocol):
    def __array__(self) -> Any: ...


class HasShape(Protocol):
    """A sparse matrix, a table or a Dask collection."""

    @property
    def shape(self) -> Any: ...


class Splitter(Protocol):
    def split(self, X: Any, /) -> Iterable[Any]: ...
    def get_n_splits(self) -> int: ...


Real: TypeAlias = float | Decimal | Fraction | np.floating[Any] | np.integer[Any] | np.bool_
Container: TypeAlias = HasArray | HasShape
MatrixLike: TypeAlias = Container | Sequence[Sequence[Real] | HasArray]
ArrayLike: TypeAlias = MatrixLike | Sequence[Real]
PerColumnLike: TypeAlias = Real | Container | Sequence[Real]
FoldsLike: TypeAlias = int | np.integer[Any] | Container | Iterable[Any] | Splitter | None

# Arguments whose type shows their number of dimensions.
OneD: TypeAlias = Sequence[Real] | np.ndarray[tuple[int], Any]
TwoD: TypeAlias = Sequence[Sequence[Real]] | np.ndarray[tuple[int, int], Any]
# Only an array of unknown shape fits this. It fits the other two as well, so this comes first.
UnknownD: TypeAlias = np.ndarray[tuple[Never], Any]
