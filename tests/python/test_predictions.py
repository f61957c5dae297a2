"""`predict` and `column_variances`, on every container."""

from fractions import Fraction

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import ridgeloss
from reference import fractions
from ridgeloss import RidgeObjective, column_variances


def named(X):
    return {f"x{j}": x for j, x in enumerate(X.T)}


def with_split_entries(X):
    """Unsorted, and with each entry in two parts."""
    X = sp.csr_array(X)
    data = np.column_stack([X.data - X.data // 2, X.data // 2]).ravel()
    return sp.csr_array((data, X.indices.repeat(2), 2 * X.indptr), X.shape)


CONTAINERS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[::-1].copy()[::-1, ::2],
    "swapped": lambda X: X.astype(X.dtype.newbyteorder()),
    "CSR": sp.csr_array,
    "CSC": sp.csc_array,
    "pandas": lambda X: pd.DataFrame(named(X), copy=False),
    "Polars": lambda X: pl.DataFrame(named(X)),
    "Arrow": lambda X: pa.concat_tables(pa.table(named(part)) for part in np.array_split(X, 3)),
    "Dask": lambda X: da.from_array(X, ((0, 1, len(X) - 1), -1)),
    "Dask frame": lambda X: dd.from_pandas(pd.DataFrame(named(X)), npartitions=11),
}
each_container = pytest.mark.parametrize("spell", CONTAINERS.values(), ids=CONTAINERS)
SHAPES = [(2, 1), (37, 5), (3001, 67), (9, 5003)]


def objective_of(m, **options):
    return RidgeObjective(np.ones((1, m)), [0], 0, **options)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i1", "i8"])
@each_container
def test_agree_with_numpy(spell, dtype):
    rng = np.random.default_rng(0)
    for n, m in SHAPES[: 3 if spell is CONTAINERS["Dask frame"] else 4]:
        X = (rng.integers(-99, 99, (n, m)) * (rng.random((n, m)) < 0.6)).astype(dtype)
        theta, s, given = rng.normal(size=(m + 1, 7)), rng.integers(1, 4, n), spell(X)
        fitted = objective_of(m, fit_intercept=True)
        assert_allclose(fitted.predict(theta, given), X @ theta[:m] + theta[m], atol=1e-10)
        assert_allclose(objective_of(m).predict(theta[:m, 0], given), X @ theta[:m, 0], atol=1e-10)
        assert_allclose(column_variances(given), X.var(0, float), rtol=1e-12)
        if spell is not CONTAINERS["Dask frame"]:
            expected = X.repeat(s, axis=0).var(0, float)
            assert_allclose(column_variances(given, sample_weight=s), expected, rtol=1e-12)


@pytest.mark.parametrize("offset", [1.7e9, 1.7e15, 17 * 10**17])
@each_container
def test_offsets_cost_no_digits(spell, offset):
    rng, n = np.random.default_rng(0), 3000
    small = np.column_stack([rng.integers(0, 999, (n, 2)), np.arange(n) == 1, np.zeros(n, int)])
    X = small + offset
    assert_allclose(column_variances(spell(X)), small.var(0), rtol=1e-12)
    expected = (fractions(X) @ fractions(np.array([0.1, -0.1, 0, 0]))).astype(float)
    assert_allclose(objective_of(4).predict([0.1, -0.1, 0, 0], spell(X)), expected, atol=1e-11)


@pytest.mark.parametrize("spell", [*list(CONTAINERS.values())[:-1], with_split_entries])
def test_constants_outliers_and_uneven_weights(spell):
    rng, n = np.random.default_rng(0), 2000
    X = np.column_stack([np.full(n, 20.125), np.zeros(n), rng.integers(1, 9, (n, 2))])
    X[0, 2], X[5] = 2**40, 3e150
    s = 10 ** rng.uniform(-12, 0, n) * (np.arange(n) != 5)
    weights, exact = fractions(s), fractions(X)
    exact = exact - weights @ exact / weights.sum()
    expected = (weights @ exact**2 / weights.sum()).astype(float)
    assert_allclose(column_variances(spell(X), sample_weight=s), expected, rtol=1e-12)


@each_container
def test_the_error_of_a_variance_does_not_grow_with_n(spell):
    x = np.full((500_000, 1), 20.1)
    x[::10] = 20.3
    assert_allclose(column_variances(spell(x)), 0.09 * (20.3 - 20.1) ** 2, rtol=1e-13)


def test_the_range_of_float64():
    assert_allclose(column_variances([[0, 0], [2e-150, 2e150]]), [1e-300, 1e300])
    assert objective_of(2).predict([0.1, -0.1], [[2.0**600 + 2.0**550, 2.0**600]]) == float(
        Fraction(0.1) * 2**550
    )
    for X in ([[0], [1e200]], da.from_array([[0], [1e200]], 1)):
        with pytest.raises(OverflowError, match="a column's variance is beyond"):
            column_variances(X)
        with pytest.raises(OverflowError, match="a prediction is beyond"):
            objective_of(1).predict([1e200], X)


def test_the_objectives_own_rows():
    X, theta = np.arange(6).reshape(3, 2), np.array([[1, 0, 0], [0, 1, 0], [0, 0, 5]])
    for given in (X, da.from_array(X, 2)):
        objective = RidgeObjective(given, X, [1, 2], fit_intercept=True, sample_weight=[0, 1, 2])
        assert objective.predict(theta).tolist() == [[0, 1, 5], [2, 3, 5], [4, 5, 5]]
    assert objective.compress().predict([1, 1, 1], X).tolist() == [2, 6, 10]
    assert objective.predict(theta, X[:0]).shape == (0, 3)
    with pytest.raises(ValueError, match="no rows of its own to predict; pass X"):
        objective.compress().predict(theta)


def test_bad_input():
    X = pd.DataFrame({"a": [1.0, 2], "b": [3, 5]})
    objective = RidgeObjective(X, [0, 1], 0).compress()
    for call, message in [
        (lambda: objective.predict([1, 1], X[["b", "a"]]), "'b' at position 0 should be 'a'"),
        (lambda: objective.predict([1, 1], X.add_prefix("_")), "not the objective's in order"),
        (lambda: objective_of(2).predict(X.iloc[0, ::-1], X), "theta's labels are not X's"),
        (lambda: objective.predict([1, 1], X[["a"]]), "X has 1 columns, but the objective has 2"),
        (lambda: objective.predict([1, 1, 1], X), r"theta has shape \(3,\)"),
        (lambda: objective.predict([1, np.nan], X), r"theta\[1\] is NaN"),
        (lambda: objective.predict([0, 0], X.where(X < 5)), "column 'b' has a missing value"),
        (lambda: objective.predict([1, 1], [1, 2]), "X must be 2-D"),
        (lambda: column_variances(X.where(X < 5), sample_weight=[1, 0]), "column 'b' has a miss"),
        (lambda: column_variances(sp.csr_array([[np.inf]])), r"X\[0, 0\] is infinite"),
        (lambda: column_variances(X, sample_weight=X.a[::-1]), "in another order"),
        (lambda: column_variances(X, sample_weight=[1, -1]), r"sample_weight\[1\] is negative"),
        (lambda: column_variances(X, sample_weight=da.zeros(2, chunks=1)), "sums to zero"),
        (lambda: column_variances(X[:0]), "X has no rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("spell", [np.asarray, np.asfortranarray, sp.csr_array, sp.csc_array])
def test_the_same_bits_for_any_thread_count(spell):
    X, before = (
        spell(np.random.default_rng(0).normal(size=(20_000, 30))),
        ridgeloss.get_num_threads(),
    )
    found = set()
    try:
        for threads in (1, 3):
            ridgeloss.set_num_threads(threads)
            found.add(
                column_variances(X).tobytes() + objective_of(30).predict(np.ones(30), X).tobytes()
            )
    finally:
        ridgeloss.set_num_threads(before)
    assert len(found) == 1
