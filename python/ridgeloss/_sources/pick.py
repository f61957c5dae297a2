"""Choosing the source for a caller's arguments."""

from typing import Any

from numpy import ndarray

from ridgeloss._inputs.libraries import is_dask
from ridgeloss._sources.memory import keep_rows, read_rows
from ridgeloss._sources.protocol import Source


def read_source(X: Any, y_true: Any, sample_weight: Any, to_keep: bool = False) -> Source:
    """A source `to_keep` outlives the call: it borrows X safely, and has copies of the others."""
    if (
        (type(X) is not ndarray and is_dask(X))
        or (type(y_true) is not ndarray and is_dask(y_true))
        or (
            sample_weight is not None
            and type(sample_weight) is not ndarray
            and is_dask(sample_weight)
        )
    ):
        from ridgeloss._sources.dask import DaskRows  # only now, since it imports Dask

        return DaskRows(X, y_true, sample_weight, to_keep)
    return keep_rows(X, y_true, sample_weight) if to_keep else read_rows(X, y_true, sample_weight)
