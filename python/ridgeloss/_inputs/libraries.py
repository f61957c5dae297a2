"""Recognising other libraries' objects without importing the libraries."""

import sys


def is_instance(value: object, module: str, *classes: str) -> bool:
    """No object can be of a class whose module has not been imported."""
    loaded = sys.modules.get(module)
    if loaded is not None:
        for name in classes:
            if isinstance(value, getattr(loaded, name, ())):
                return True
    return False


def is_sparse(value: object) -> bool:
    return is_instance(value, "scipy.sparse", "sparray", "spmatrix")


def is_table(value: object) -> bool:
    return (
        is_instance(value, "pandas", "DataFrame")
        or is_instance(value, "polars", "DataFrame")
        or is_instance(value, "pyarrow", "Table", "RecordBatch")
    )


def is_dask(value: object) -> bool:
    return is_instance(value, "dask.array", "Array") or is_instance(
        value, "dask.dataframe", "DataFrame", "Series"
    )
