"""Twelve digits of the loss, against exact arithmetic. Repeated on each instruction set."""

from fractions import Fraction

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from pytest import approx  # noqa: PT013

import ridgeloss
from reference import exact_loss, fractions
from ridgeloss import RidgeObjective, ridge_loss

SPELLINGS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "table": lambda X: pd.concat([pd.Series(x, name=j) for j, x in enumerate(X.T)], axis=1),
    "CSR": sp.csr_array,
    "CSC": sp.csc_array,
    "Dask": lambda X: da.from_array(X, (len(X) // 2 + 1, -1)),
}
every_spelling = pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)


@every_spelling
def test_timestamps(spell):
    nanoseconds = np.array([[1_700_000_000_000_000_000, 1_700_000_000_000_000_100]])
    assert ridge_loss(spell(nanoseconds), [-1, 1], [100], 0, decimals=None) == 0
    microseconds = np.array([[1.7e15 + 1, 1.7e15]])
    assert ridge_loss(spell(microseconds), [0.1, -0.1], [0], 0) == 0.01


@every_spelling
@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_all_bits_of_the_target_count(spell, dtype):
    X = np.array([[2**62 + 1], [2**62 + 7]], dtype)
    y = np.array([2**62 + 4, 2**62 + 8], dtype)
    assert ridge_loss(spell(X), [1], y, 0) == 5
    assert RidgeObjective(spell(X), y, 0).value_and_grad([1])[0] == 5


def cancelling_problem(rng, size):
    """X, w, b, y and weights, with terms of about `size` and residuals of about 1."""
    n, m = rng.choice([1, 3, 40, 300]), rng.choice([2, 5, 23])
    kind = rng.choice(["offset", "columns", "close fit", "some rows"])
    X, w, b = rng.normal(size=(n, m)), rng.normal(size=m), 0.0
    if kind == "offset":
        X += size
        b = -size * w.sum()
    elif kind == "close fit":
        X *= size
    else:
        rows = rng.random(n) < (0.5 if kind == "some rows" else 1)
        X[:, [0, -1]] += (size * rng.uniform(1, 2, n) * rows)[:, None]
        w[-1] = -w[0]
    y = (fractions(X) @ fractions(w) + Fraction(b)).astype(float) + rng.normal(size=n)
    weights = [None, rng.random(n), 10 ** rng.uniform(-8, 8, n)][rng.integers(3)]
    return f"{kind}, {n} x {m}", X, w, b, y, weights


@pytest.mark.parametrize("digits", np.arange(0, 18.1, 0.5))
def test_twelve_digits_whatever_cancels(digits):
    rng = np.random.default_rng(int(2 * digits))
    for _ in range(4):
        case, X, w, b, y, weights = cancelling_problem(rng, 10**digits / 4)
        expected = approx(exact_loss(X, w, y, b, weights), rel=1e-12, abs=0)
        options = {"sample_weight": weights, "decimals": None}
        many = np.column_stack([*rng.normal(size=(rng.choice([1, 8]), len(w))), w])
        for name, spell in SPELLINGS.items():
            assert ridge_loss(spell(X), w, y, 0, intercept=b, **options) == expected, (case, name)
            losses = ridge_loss(spell(X), many, y, 0, intercept=b, **options)
            assert losses[-1] == expected, (case, name, "many models")


@every_spelling
@pytest.mark.parametrize("rows", [slice(None), slice(141_000, 143_500), slice(1, None, 16)])
def test_cancellation_in_part_of_many_rows(spell, rows):
    rng = np.random.default_rng(0)
    X, y = rng.integers(1, 100, (200_000, 3)), rng.normal(size=200_000)
    expected = np.mean((0.3 * (X[:, 0] - X[:, 2]) + 0.7 * X[:, 1] - y) ** 2)
    X[rows, ::2] += 1_700_000_000_000_000
    objective, results = RidgeObjective(spell(X.astype(float)), y, 0), set()
    for threads in (1, 2, 5):
        ridgeloss.set_num_threads(threads)
        value, gradient = objective.value_and_grad([0.3, 0.7, -0.3])
        results.add((value, objective([0.3, 0.7, -0.3]), gradient.tobytes()))
    ((with_gradient, alone, _),) = results
    assert with_gradient == alone == approx(expected, rel=1e-12)


@pytest.mark.parametrize("form", [sp.csr_array, sp.csc_array])
@pytest.mark.parametrize("m", [3000, 200_000])
def test_the_gradient_of_wide_sparse_data_that_cancels(form, m):
    X = form(([1.7e15 + 2, 1.7e15, 3], ([0, 0, 1], [5, m - 1, 7])), shape=(2, m))
    w, expected = np.zeros(m), np.zeros(m)
    w[[5, 7, -1]], expected[[5, 7, -1]] = [0.1, 1, -0.1], [0.2 * (1.7e15 + 2), 9, 0.2 * 1.7e15]
    assert RidgeObjective(X, [0, 0], 0).value_and_grad(w)[1] == approx(expected, rel=1e-15)


@pytest.mark.parametrize("form", [sp.csr_array, sp.csc_array])
@pytest.mark.parametrize("shape", [(70_000, 40), (40, 70_000)])
@pytest.mark.parametrize("k", [1, 9])
def test_the_gradient_of_a_close_fit_to_long_sparse_data(form, shape, k):
    rng = np.random.default_rng(0)
    X = rng.integers(1, 9, shape) * (rng.random(shape) < 0.2)
    w = rng.integers(2**52, 2**53, (shape[1], k)) * rng.choice([-1, 1], (shape[1], k)) // 16
    errors = rng.integers(-9, 9, (shape[0], k))
    value, gradient = RidgeObjective(form(X), X @ w - errors, 0).value_and_grad(w)
    assert value == approx(np.mean(errors**2, axis=0), rel=1e-12)
    np.testing.assert_allclose(gradient, 2 * X.T @ errors / shape[0], rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("spelling", ["rows", "columns", "CSR", "CSC"])
@pytest.mark.parametrize("m", [100, 3000, 40_000, 300_000])
@pytest.mark.parametrize("k", [1, 4])
def test_long_sums_of_like_terms(spelling, m, k):
    """Their rounding errors all go one way. Sparse ones hide among many empty rows."""
    X, n = SPELLINGS[spelling](np.full((3, m), 0.7)), 3
    if sp.issparse(X):
        X.resize(n := 20_000, m)
    tolerance = 2e-12 if (m, k) == (100, 4) else 1e-12  # as docs/accuracy.md says of short rows
    for factor in (0.1, 0.97, 1.3):
        total = Fraction(0.7) * Fraction(factor) * m
        for share in (0, *(1 + 2 / K for K in (10, 30, 100, 300, 1000, 3000))):
            y = float(total) * share * (np.arange(n) < 3)
            expected = float((total - Fraction(y[0])) ** 2 * 3 / n)
            losses = ridge_loss(X, np.full((m, k), factor), y, 0, decimals=None)
            assert losses == approx(expected, rel=tolerance, abs=0)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_cancellation_between_extreme_columns(scale):
    X, w = scale * np.array([[1 + 1e-9, 1]]), np.array([0.1, -0.1]) / scale
    expected = approx(exact_loss(X, w, [0]), rel=1e-12, abs=0)
    assert ridge_loss(X, w, [0], 0, decimals=None) == expected
