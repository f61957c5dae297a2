"""No copy that the wrapper makes may round an integer. The stored form shows what the core gets."""

from decimal import Decimal

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp

from ridgeloss import RidgeObjective

LONG = 2**62 + 1
COLUMNS = {
    "array": np.array,
    "list": list,
    "objects": lambda v: np.array(v, object),
    "nullable": lambda v: pd.Series(v, dtype="Int64"),
    "pandas-arrow": lambda v: pd.Series(v, dtype="int64[pyarrow]"),
    "pandas-sparse": lambda v: pd.DataFrame({"y": pd.arrays.SparseArray(v)}),
    "chunked": lambda v: pa.table({"y": pa.chunked_array([v[:1], v[1:]])}),
    "Int128": lambda v: pl.Series(v, dtype=pl.Int128),
    "coo": lambda v: sp.coo_array(np.array(v)[:, None]),
    "lil": lambda v: sp.lil_array(np.array(v)[:, None]),
}
needs_long_double = pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="it is float64")


def kept_targets(y, X=((1,), (1,))):
    return RidgeObjective(X, y, 0).__getstate__()["y_true"]


@pytest.mark.parametrize("spell", COLUMNS.values(), ids=COLUMNS)
@pytest.mark.parametrize("X", [np.ones((2, 1)), da.ones((2, 1), chunks=1)], ids=["memory", "dask"])
def test_targets(spell, X):
    assert [int(v) for v in np.ravel(kept_targets(spell([LONG, -1]), X))] == [LONG, -1]


def test_unsigned_beside_signed():
    y = pl.DataFrame({"p": np.uint64([2**64 - 1, 0]), "q": [1, 2]})
    assert kept_targets(y).tolist() == [[2**64 - 1, 1], [0, 2]]


def test_short_integers_become_float64():
    assert kept_targets(np.array([2**53, 1])).dtype == np.float64


@needs_long_double
@pytest.mark.parametrize(
    "y",
    [
        [LONG, 0.5],
        [np.array(LONG), 0.5],
        [Decimal(LONG), Decimal("0.5")],
        pd.DataFrame({"p": [LONG] * 2, "q": [0.5] * 2}),
    ],
    ids=["list", "0-D arrays", "decimals", "table"],
)
def test_integers_among_floats(y):
    first, second = kept_targets(y).ravel()[:2]
    assert (int(first), second) == (LONG, 0.5)


@needs_long_double
def test_duplicates_neither_round_nor_wrap():
    X = sp.coo_array(([LONG] * 3, ([0] * 3, [0] * 3)))
    assert int(RidgeObjective(X, [0], 0).__getstate__()["X"]["data"][0]) == 3 * LONG
