"""No copy that the wrapper makes may round an integer."""

import pickle
from decimal import Decimal

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from ridgeloss import RidgeObjective, column_variances, ridge_loss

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


MIXED = {
    "list": lambda long: [[long, 0.5], [long, 0.5]],
    "0-D arrays": lambda long: [[np.array(long), 0.5]] * 2,
    "decimals": lambda long: [[Decimal(long), Decimal("0.5")]] * 2,
    "pandas": lambda long: pd.DataFrame({"p": [long] * 2, "q": [0.5] * 2}),
    "objects": lambda long: pd.DataFrame([[long, 0.5]] * 2, dtype=object),
    "sparse columns": lambda long: pd.DataFrame(
        {
            "p": pd.arrays.SparseArray([long] * 2),
            "q": pd.arrays.SparseArray([0.5] * 2, fill_value=0),
        }
    ),
    "chunked": lambda long: pa.concat_tables([pa.table({"p": [long], "q": [0.5]})] * 2),
}


@pytest.mark.parametrize("step", [1, -1, 1023])
@pytest.mark.parametrize("round_number", [2**62, -(2**62), 2**53 + 2**40])
@pytest.mark.parametrize("spell", MIXED.values(), ids=MIXED)
def test_integers_among_floats(spell, round_number, step):
    """Each loss is that of the last few bits. The platform's long double plays no part."""
    mixed, ones = spell(round_number + step), np.ones((2, 1))
    assert ridge_loss(mixed, [1, 2], [float(round_number)] * 2, 0) == (step + 1) ** 2
    w = [[float(round_number), 0.5]]
    for X in (ones, da.from_array(ones, 1)):
        objective = pickle.loads(pickle.dumps(RidgeObjective(X, mixed, 0)))
        assert objective(w).tolist() == ridge_loss(X, w, mixed, 0).tolist() == [step**2, 0]
    assert ridge_loss([[1, 0]], mixed, w, 0).tolist() == [step**2, 0]


def test_every_call_takes_integers_among_floats():
    rng = np.random.default_rng(0)
    small, other, y = rng.integers(0, 10**7, 40), rng.normal(size=40), rng.normal(size=40)
    X = [[LONG + int(i), x] for i, x in zip(small, other.tolist(), strict=True)]
    options = {"fit_intercept": True, "sample_weight": [LONG, 2.0**61] * 20}
    ours = RidgeObjective(X, y, 0.1, **options)
    plain = RidgeObjective(np.column_stack([small, other]), y, 0.1, **options)
    for call in (
        lambda objective: objective.minimizer()[:2],
        lambda objective: objective.compress().minimizer()[:2],
        lambda objective: objective.cross_validate([0, 1]),
        lambda objective: objective.cross_val_predict(4),
    ):
        assert_allclose(call(ours), call(plain), rtol=1e-8)
    assert_allclose(column_variances(X), [small.var(), other.var()], rtol=1e-12)
    assert ridge_loss([[1, 1]], [[1, 0], [0, 0]], [0], [LONG, 0.5], intercept=[0.5, 0])[0] == 2**62
    with pytest.raises(ValueError, match=r"w\[1\] is NaN"):
        ridge_loss([[1, 1]], [LONG, np.nan], [0], 0)


@pytest.mark.parametrize("entry", [LONG, 2**53 - 1])
def test_duplicates_neither_round_nor_wrap(entry):
    thrice, near = sp.coo_array(([entry] * 3, ([0] * 3, [0] * 3))), float(3 * entry)
    loss = (3 * entry - int(near)) ** 2
    assert ridge_loss(thrice, [1], [near], 0) == ridge_loss([[1]], [near], thrice, 0) == loss > 0
    assert ridge_loss(thrice, [1], da.from_array([near]), 0) == loss
