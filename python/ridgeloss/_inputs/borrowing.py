"""How an objective keeps X between calls.

Writes to the memory of X's values show. A change to the container's structure does not: it leaves
the old result, or is refused where the old data is gone.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ridgeloss._errors import Column, describe, first_true
from ridgeloss._inputs.arrays import as_array, refuse_masked
from ridgeloss._inputs.libraries import is_a, is_sparse
from ridgeloss._records import Matrix, Sparse
from ridgeloss._typing import Array


def snapshot(X: Any) -> Any:
    """Return a container of our own around the same memory, where X's library has such a thing."""
    if type(X) is np.ndarray:
        return X.view()
    if is_a(X, "pandas.DataFrame"):
        return X.copy(deep=False)  # while this lives, copy-on-write knows that the memory is shared
    if is_a(X, "polars.DataFrame", "polars.Series"):
        return X.clone()
    if is_a(X, "torch.Tensor") and not X.requires_grad:
        return X.detach()
    return X


def watch(X: Any, matrix: Matrix) -> Matrix | Callable[[], Matrix]:
    """Given a snapshot and what was read from it, return what is safe to read in later calls.

    That is a matrix, or a function that each call must ask for one.
    """
    if is_a(X, "torch.Tensor") and str(X.dtype) != "torch.bfloat16":  # which was converted
        return partial(as_array, "X", X)  # its storage can move, as share_memory_() makes it
    if is_a(X, "numpy.MaskedArray"):
        return partial(_unless_masked, matrix, X)
    if is_a(X, "pandas.DataFrame") and (masks := _null_masks(X)):
        return partial(_unless_null, matrix, masks)
    if is_sparse(X) and isinstance(matrix, Sparse) and X.format in ("csr", "csc"):
        if _has_arrays_of(X, matrix):
            return partial(_unless_restructured, matrix, X)
        # One array was converted, and SciPy may yet reorder the others in place.
        data, indices, indptr = matrix.data.copy(), matrix.indices.copy(), matrix.indptr.copy()
        return replace(matrix, data=data, indices=indices, indptr=indptr)
    return matrix


def _unless_masked(matrix: Matrix, X: Any) -> Matrix:
    refuse_masked("X", X)
    return matrix


def _null_masks(frame: Any) -> list[tuple[Column, Array]]:
    return [
        (Column(frame.columns[block.mgr_locs.as_array[0]], "X"), block.values._mask)
        for block in frame._mgr.blocks
        if is_a(block.values, "pandas.BaseMaskedArray")
    ]


def _unless_null(matrix: Matrix, masks: list[tuple[Column, Array]]) -> Matrix:
    for column, mask in masks:
        if np.count_nonzero(mask):
            raise ValueError(describe(column, first_true(mask), "missing"))
    return matrix


def _has_arrays_of(X: Any, matrix: Sparse) -> bool:
    return X.data is matrix.data and X.indices is matrix.indices and X.indptr is matrix.indptr


def _unless_restructured(matrix: Sparse, X: Any) -> Matrix:
    """SciPy replaces some of a matrix's arrays and rewrites others, which leaves ours unrelated.

    Even max() replaces them, though with equal ones, so a replacement alone proves nothing.
    """
    if X.shape == matrix.shape and (
        _has_arrays_of(X, matrix)
        or (
            _starts_with(matrix.indptr, X.indptr)
            and _starts_with(matrix.indices, X.indices)
            and _starts_with(matrix.data, X.data)
        )
    ):
        return matrix
    raise ValueError(
        "X's sparse structure or arrays were replaced after the objective was made; make a new "
        "objective, or give it X.copy()"
    )


def _starts_with(ours: Array, theirs: Any) -> bool:
    ours, theirs = ours[: len(theirs)], np.asarray(theirs)
    return ours.__array_interface__ == theirs.__array_interface__ or np.array_equal(ours, theirs)
