"""SciPy's sparse formats. CSR and CSC are read in place, and each pass checks their structure."""

from typing import Any

import numpy as np

from ridgeloss._inputs.arrays import as_array
from ridgeloss._inputs.integers import EXACT, exact_numbers
from ridgeloss._records import Sparse
from ridgeloss._typing import Array


def read_sparse(name: str, matrix: Any) -> Sparse:
    if matrix.format not in ("csr", "csc") or (
        matrix.dtype == bool and _repeats_a_flag(name, matrix)
    ):
        matrix = to_csr(name, matrix)
    return Sparse(
        matrix.shape,
        matrix.format == "csr",
        as_array(name, matrix.data),
        as_indices(name, matrix.indices),
        as_indices(name, matrix.indptr),
    )


def _repeats_a_flag(name: str, matrix: Any) -> bool:
    """The core would add two True entries up to 2, but their own sum is True."""
    ends, size = as_indices(name, matrix.indptr), min(len(matrix.indices), len(matrix.data))
    lines = matrix.shape[matrix.format == "csc"]
    is_safe = (
        len(ends) == lines + 1
        and ends[0] == 0
        and ends[-1] <= size
        and (ends[1:] >= ends[:-1]).all()
    )
    return (
        bool(is_safe)
        and not matrix.has_canonical_format
        and _has_duplicates(_checked_copy(name, matrix))
    )


def to_csr(name: str, matrix: Any) -> Any:
    copy = _safe_copy(name, matrix)
    if copy.dtype.kind == "f":
        return copy.tocsr()
    entries = copy.tocoo()  # whose duplicates are left for the core to add
    order = np.argsort(entries.row, kind="stable")
    ends = np.searchsorted(entries.row[order], np.arange(copy.shape[0] + 1))
    return type(copy.tocsr())((entries.data[order], entries.col[order], ends), copy.shape)


def to_array(name: str, matrix: Any) -> Array:
    copy = _safe_copy(name, matrix)
    if copy.dtype.kind == "f":
        return as_array(name, copy.toarray())
    entries, sums = copy.tocoo(), np.zeros(copy.shape, object)
    np.add.at(sums, entries.coords, entries.data.astype(object))
    return exact_numbers(sums)


def _safe_copy(name: str, matrix: Any) -> Any:
    """Return a copy that SciPy can convert: of floats, unless those would round a sum of integers.

    Its conversions trust the structure, and add up duplicates in the matrix's own dtype, which is
    right only for bool.
    """
    copy = _checked_copy(name, matrix)
    if copy.dtype == bool:
        copy = copy.tocoo()
        copy.sum_duplicates()
    if copy.dtype.kind == "f" or np.abs(copy.data, dtype=np.float64).sum() < EXACT:
        copy.data = copy.data.astype(np.result_type(copy.dtype, np.float64), copy=False)
    return copy


def _checked_copy(name: str, matrix: Any) -> Any:
    as_array(name, np.empty(0, matrix.dtype))
    try:
        if matrix.format == "lil" and list(map(len, matrix.rows)) != list(map(len, matrix.data)):
            raise ValueError("its rows and data differ in length")
        copy = matrix.copy()  # the constructors of COO and DIA check their arguments
        if hasattr(copy, "check_format"):
            copy.check_format(full_check=True)
        elif copy.format in ("lil", "dok"):
            copy = copy.tocoo()
    except ValueError as error:
        raise ValueError(f"{name} is a malformed sparse matrix: {error}") from None
    return copy


def _has_duplicates(matrix: Any) -> bool:
    entries = matrix.tocoo()
    return bool(entries.tocsr().nnz < entries.nnz)


def as_indices(name: str, indices: Any) -> Array:
    array: Array = np.asarray(indices)
    dtype, flags = array.dtype, array.flags
    if dtype.kind not in "iu" or array.ndim != 1:
        raise ValueError(
            f"{name} is a malformed sparse matrix: its indices and indptr must be 1-D integers"
        )
    usable = dtype.itemsize >= 4 and dtype.isnative and flags.c_contiguous and flags.aligned
    return array if usable else array.astype(np.int64)
