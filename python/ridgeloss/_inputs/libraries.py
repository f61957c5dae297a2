"""Recognising other libraries' objects without importing the libraries."""

from functools import lru_cache


@lru_cache(maxsize=256)
def _lineage(kind: type) -> frozenset[str]:
    return frozenset(
        f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in kind.__mro__
    )


def is_a(value: object, *classes: str) -> bool:
    """Like isinstance, for classes named as "package.Class"."""
    kind: type = type(value)
    return not _lineage(kind).isdisjoint(classes)


def is_sparse(value: object) -> bool:
    return is_a(value, "scipy.sparray", "scipy.spmatrix")


def is_table(value: object) -> bool:
    return is_a(
        value, "pandas.DataFrame", "polars.DataFrame", "pyarrow.Table", "pyarrow.RecordBatch"
    )


def has_index(value: object) -> bool:
    return is_a(value, "pandas.Series", "pandas.DataFrame")


def is_dask(value: object) -> bool:
    return is_a(value, "dask.Array", "dask.DataFrame", "dask.Series")
