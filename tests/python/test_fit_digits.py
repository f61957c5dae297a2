"""The minimiser against exact arithmetic, on data that takes each route and each hand-over."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from reference import DTYPES, assert_close, conditioned, eliminate, fractions, layouts
from ridgeloss import RidgeObjective


def exact_fit(X, y, alpha, fit_intercept=False, sample_weight=None, penalty_factor=None):
    """Ties are broken by penalties that are too small to matter otherwise."""
    n, m = X.shape
    A, s = fractions(X), fractions(np.ones(n) if sample_weight is None else sample_weight)
    f = fractions(np.ones(m) if penalty_factor is None else penalty_factor)
    penalties = (Fraction(alpha) or Fraction(1, 2**300)) * f + Fraction(1, 2**600) * (f == 0)
    if fit_intercept:
        A, penalties = np.column_stack([A, fractions(np.ones(n))]), np.append(penalties, 0)
    weighted = A.T * (s / s.sum())
    return eliminate(weighted @ A + np.diag(penalties), weighted @ fractions(y)).astype(float)


def error_of(theta, expected, X, y, alpha, fit_intercept=False, sample_weight=None, **_):
    """In the scaling of unit-norm columns, relative to the larger of the weights and y."""
    X, y = np.asarray(X, float), np.asarray(y, float)
    s = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight)
    s = s / s.sum()
    if fit_intercept:
        X, y = X - X[0], y - y[0]
        X, y = X - s @ X, y - s @ y
    norms, m = np.sqrt(s @ X**2 + alpha), X.shape[1]
    size = max(np.linalg.norm(norms * expected[:m]), np.sqrt(s @ y**2))
    return np.linalg.norm(norms * (theta - expected)[:m]) / size


def test_a_timestamp_is_a_feature():
    k = np.arange(100.0)
    theta = RidgeObjective((1.7e15 + 10 * k)[:, None], k, 0.01, fit_intercept=True).minimizer()
    assert_allclose(theta, [0.099999988, -1.6999998e14], rtol=1e-7)


def test_the_difference_of_two_timestamps_is_a_feature():
    t, lag = 1.7e15 + 1e9 * np.arange(8), np.array([30, 10, 40, 10, 50, 90, 20, 60.0])
    X, y = np.column_stack([t, t + lag]), lag / 10
    alone = RidgeObjective(X, y, 0.001, fit_intercept=True)
    theta = alone.minimizer()
    assert_allclose(theta[:2], [-0.09999961, 0.09999961], rtol=1e-7)
    unrelated = np.random.default_rng(0).normal(size=(8, 50))
    X = np.column_stack([X, unrelated])
    crowded = RidgeObjective(X, y, 0.001, fit_intercept=True)
    assert crowded(crowded.minimizer()) <= alone(theta) * (1 + 1e-3)


def test_one_row_with_nearly_all_the_weight():
    X, y = [[1], [2], [3], [4]], [1, 3, 5, 7]
    objective = RidgeObjective(X, y, 0, fit_intercept=True, sample_weight=[1, 1, 1, 1e27])
    assert_close(objective.minimizer(), [2, -1], 1e-13)


def test_the_intercept_takes_no_part_in_a_tie():
    X, y = np.array([[0, 1], [1, 1], [2, 1], [3, 1]]), [100, 101, 102, 103]
    objective = RidgeObjective(X, y, 0.1, fit_intercept=True, penalty_factor=X.var(0))
    assert_close(objective.minimizer(), [1 / 1.1, 0, 101.5 - 1.5 / 1.1], 1e-14)


@pytest.mark.parametrize("spell", [np.asarray, sp.csr_array])
def test_rounding_noise_is_no_feature(spell):
    X = np.column_stack([np.arange(6), [0.3, 0.1 + 0.2, 0.3, 0.3, 0.1 + 0.2, 0.3]])
    theta = RidgeObjective(spell(X), [0, 5, 2, 3, 9, 5], [0, 1e-30], fit_intercept=True).minimizer()
    assert theta[1].tolist() == [0, 0]


@pytest.mark.parametrize("condition", [1, 1e2, 1e4, 1e6, 1e8, 3e9, 1e12])
@pytest.mark.parametrize(("n", "m"), [(30, 6), (8, 7), (5, 11)])
def test_every_condition(condition, n, m):
    rng = np.random.default_rng([n, int(np.log10(condition))])
    for alpha in (0, condition**-2.0, 0.1):
        for is_general in (False, True):
            X, y, options = conditioned(rng, n, m, condition), rng.normal(size=n), {}
            if is_general:
                X += rng.normal(size=m)
                options = {
                    "fit_intercept": True,
                    "sample_weight": rng.uniform(0.5, 2, n),
                    "penalty_factor": rng.uniform(0.5, 2, m) * (np.arange(m) != 1),
                }
            expected = exact_fit(X, y, alpha, **options)
            for spell in (np.asarray, sp.csc_array):
                objective = RidgeObjective(spell(X), y, alpha, **options)
                theta, case = objective.minimizer(), (alpha, is_general, spell.__name__)
                if condition < 1e10:
                    assert error_of(theta, expected, X, y, alpha, **options) < 1e-12, case
                else:  # rounding theta costs this much
                    rounding = (1e-15 * (abs(X) @ abs(expected[:m])).max()) ** 2
                    assert objective(theta) <= objective(expected) * (1 + 1e-9) + rounding, case


@pytest.mark.parametrize("seed", range(24))
def test_dependent_columns_and_rows(seed):
    rng = np.random.default_rng(seed)
    n, m, rank = rng.choice([4, 7, 20]), rng.choice([5, 9]), rng.integers(1, 5)
    X = rng.integers(-9, 9, (n, rank)) @ rng.integers(-3, 3, (rank, m))
    X = X * 2.0 ** rng.integers(-3, 4, m)
    y = rng.normal(size=n)
    options = {
        "fit_intercept": bool(seed % 2),
        "sample_weight": rng.integers(0, 3, n) + (np.arange(n) < 2),
        "penalty_factor": rng.choice([0, 1, 1, 1, 4], m),
    }
    alphas = [0, 1e-25, 1e-12, 1e-5, 1]
    for spell in (np.asarray, sp.csr_array):
        path = RidgeObjective(spell(X), y, alphas, **options).minimizer()
        for theta, alpha in zip(path.T, alphas, strict=True):
            expected = exact_fit(X, y, alpha, **options)
            assert error_of(theta, expected, X, y, 0, **options) < 1e-12, alpha
            assert_close(theta, expected, 1e-11)


@pytest.mark.parametrize("condition", [1e4, 1e7, 1e9])
@pytest.mark.parametrize("n", [20, 4])
def test_dependent_columns_of_an_ill_conditioned_basis(condition, n):
    rng = np.random.default_rng(0)
    basis = np.round(conditioned(rng, n, 3, condition) * 2**44) / 2**44
    X, y = (
        basis @ np.array([[1, 0, 0, 1, 2], [0, 1, 0, 1, 0], [0, 0, 1, -1, 1]]),
        rng.normal(size=n),
    )
    for alpha in (0, condition**-2):
        theta = RidgeObjective(X, y, alpha).minimizer()
        assert error_of(theta, exact_fit(X, y, alpha), X, y, alpha) < 1e-12, alpha


@pytest.mark.parametrize(("n", "m"), [(40, 3), (4, 9)])
@pytest.mark.parametrize("spell", [np.asarray, pd.DataFrame, sp.csr_array])
def test_all_bits_of_integers_count(n, m, spell):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 10**6, (n, m)) + 1_700_000_000_000_000_000
    y = rng.integers(0, 10**6, n) + 1_600_000_000_000_000_000
    theta = RidgeObjective(spell(X), y, 1, fit_intercept=True).minimizer()
    assert_close(theta[:-1], exact_fit(X, y, 1, True)[:-1], 1e-12)


@pytest.mark.parametrize(("n", "m"), [(30, 4), (4, 9)])
@pytest.mark.parametrize(("of_x", "of_y"), [(-170, -170), (170, 170), (-150, 100), (200, -50)])
@pytest.mark.parametrize("spell", [np.asarray, sp.csr_array])
def test_extreme_scales(n, m, of_x, of_y, spell):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n, m)), rng.normal(size=n)
    expected = exact_fit(X, y, 0, True) * np.append([10.0 ** (of_y - of_x)] * m, 10.0**of_y)
    objective = RidgeObjective(spell(X * 10.0**of_x), y * 10.0**of_y, 0, fit_intercept=True)
    assert_allclose(objective.minimizer(), expected, rtol=1e-11)


@pytest.mark.parametrize(("n", "m"), [(30, 80), (80, 30)])
@pytest.mark.parametrize(("of_x", "apart"), [(1e120, 1e100), (1e20, 1e150)])
def test_targets_of_very_different_sizes(n, m, of_x, apart):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n, m)), rng.normal(size=n)
    w = RidgeObjective(X, y, 0.1).minimizer()
    theta = RidgeObjective(of_x * X, np.c_[y * apart, y / apart], 0.1 * of_x**2).minimizer()
    assert_close(theta * of_x * [1 / apart, apart], np.c_[w, w], 1e-12)


def test_a_tiny_column_that_the_first_rows_do_not_show():
    X, y = np.zeros((500, 2)), np.zeros(500)
    X[:, 0], X[[50, 60], 1], y[[50, 60]] = np.arange(500) % 3, [1e-200, -1e-200], [1, -1]
    theta = RidgeObjective(X, y, 0).minimizer()
    assert_allclose(theta, [0, 1e200], rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(("n", "m", "k"), [(600, 53, 1), (53, 300, 2), (300, 7, 60)])
def test_every_dtype_and_layout(dtype, n, m, k):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 2 if dtype.kind == "b" else 100, (n, m)), rng.normal(size=(n, k))
    options = {"fit_intercept": True, "sample_weight": rng.random(n)}
    expected = RidgeObjective(X.astype(float), y, 0.1, **options).minimizer()
    objective = RidgeObjective(X.astype(float), y, 0.1, **options)
    assert abs(objective.value_and_grad(expected)[1]).max() < 1e-11
    for spelled in layouts(X.astype(dtype)):
        assert_close(RidgeObjective(spelled, y, 0.1, **options).minimizer(), expected, 1e-11)


@pytest.mark.parametrize("shape", [(50, 3), (3, 50)])
@pytest.mark.parametrize("spell", [np.asarray, sp.csr_array, sp.csc_array])
def test_a_bad_value_is_named(shape, spell):
    X = np.zeros(shape)
    X[0, 0], X[2, 1] = 1, np.nan
    with pytest.raises(ValueError, match=r"X\[2, 1\] is NaN"):
        RidgeObjective(spell(X), np.ones(shape[0]), 1, fit_intercept=True).minimizer()


def test_smooth_features_have_a_minimiser():
    x = np.linspace(0, 1, 200)
    powers = RidgeObjective(np.vander(x, 24), np.sin(6 * x), 1e-11).minimizer()
    assert_allclose(abs(powers).max(), 40.6725, rtol=1e-6)
    X = 1e4 * np.exp(-10 * (x[:, None] - x[::4]) ** 2)
    bumps = RidgeObjective(X, np.sin(6 * x), 0.01, fit_intercept=True).minimizer()
    assert_allclose([abs(bumps[:-1]).max(), bumps[-1]], [0.00196558, 0.400229], rtol=2e-6)


def test_twenty_powers_of_fifty_points():
    x = np.linspace(0, 1, 50)
    X, y = x[:, None] ** np.arange(1, 21), np.sin(6 * x) + 0.1 * np.cos(1000 * x)
    objective = RidgeObjective(X, y, 1e-10, fit_intercept=True)
    assert_allclose(objective(objective.minimizer()), 0.00480745731, rtol=1e-9)


def test_rows_that_weigh_as_little_as_rounding():
    X, y = [*np.eye(3), [0.3, 0.7, 0.1], [0.3, 0.7, 0.1]], [1, 2, 3, 1.9, 2.1]
    objective = RidgeObjective(X, y, 0, sample_weight=[1e-27] * 3 + [1, 1])
    assert_allclose(objective(objective.minimizer()), 0.01, rtol=1e-12)
