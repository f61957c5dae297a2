"""The minimiser against exact arithmetic, on data that takes each route and each hand-over."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import ridgeloss
from reference import DTYPES, assert_close, eliminate, fractions, layouts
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


def conditioned(rng, n, m, condition):
    rank = min(n, m)
    U, V = (np.linalg.qr(rng.normal(size=(size, rank)))[0] for size in (n, m))
    return U * np.geomspace(1, 1 / condition, rank) @ V.T


def refined_fit(X, y, alpha, fit_intercept=False, sample_weight=None, penalty_factor=None):
    """For sizes beyond fractions: LAPACK's solution, corrected with an exact gradient."""
    X = X.toarray() if sp.issparse(X) else np.asarray(X, float)
    n, m = X.shape
    s = np.ones(n) if sample_weight is None else sample_weight
    penalties = alpha * s.sum() * (np.ones(m) if penalty_factor is None else penalty_factor)
    if fit_intercept:
        X, penalties = np.column_stack([X, np.ones(n)]), np.append(penalties, 0)
    R = np.linalg.qr(np.vstack([np.sqrt(s)[:, None] * X, np.diag(np.sqrt(penalties))]), "r")
    theta = np.zeros(X.shape[1])

    def split(a):
        high = a.astype(np.float32).astype(float)
        middle = (a - high).astype(np.float32).astype(float)
        return high, middle, a - high - middle

    def exact_product(A, v):  # of parts so short that each product is exact
        terms = np.hstack([a * b for a in split(A) for b in split(v)])
        return np.array([math.fsum(row) for row in terms.tolist()])

    for _ in range(3):
        r = s * exact_product(np.column_stack([X, y]), np.append(-theta, 1))
        slope = X.T @ r - penalties * theta
        theta += np.linalg.solve(R, np.linalg.solve(R.T, slope))
    return theta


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


@pytest.mark.parametrize(("n", "m"), [(700, 270), (270, 400)])
@pytest.mark.parametrize("condition", [10, 1e4])
def test_floats_are_corrected_or_hand_over(n, m, condition):
    rng = np.random.default_rng(0)
    X, y = conditioned(rng, n, m, condition) + 0.01 * rng.normal(size=m), rng.normal(size=n)
    alpha, options = 1e-3 / condition**2, {"fit_intercept": True, "sample_weight": rng.random(n)}
    objective, found = RidgeObjective(X, y, alpha, **options), []
    for threads in (1, 3):
        ridgeloss.set_num_threads(threads)
        found.append(objective.minimizer())
    assert found[0].tolist() == found[1].tolist()
    expected = refined_fit(X, y, alpha, **options)
    assert error_of(found[0], expected, X, y, alpha, **options) < 1e-15 * condition**2 + 1e-12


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


def text(rng, n, m, length):
    """Rows of uneven length over columns of skewed frequency, unsorted and with duplicates."""
    indptr = np.append(0, rng.geometric(1 / length, n).cumsum())
    indices = (m ** rng.random(indptr[-1])).astype(int) - 1
    return sp.csr_array((rng.random(len(indices)), indices, indptr), shape=(n, m))


def solve_sparse(X, y, alpha, sample_weight, penalty_factor):
    """With an intercept, by a direct solve of the augmented system, refined."""
    n, m = X.shape
    A = sp.hstack([X, np.ones((n, 1))])
    penalties = np.append(alpha * sample_weight.sum() * penalty_factor, 0)
    system = sp.block_array(
        [[sp.diags_array(1 / sample_weight), A], [A.T, -sp.diags_array(penalties)]], format="csc"
    )
    solve = sp.linalg.splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve
    rhs, z = np.append(y, np.zeros(m + 1)), np.zeros(n + m + 1)
    for _ in range(3):
        z += solve(rhs - system @ z)
    return z[n:]


@pytest.mark.parametrize(
    ("n", "m", "length", "alpha"),
    [
        pytest.param(3000, 200, 8, 1e-3, id="sparse Gram matrix of the columns"),
        pytest.param(200, 3000, 30, 1e-6, id="sparse Gram matrix of the rows"),
        pytest.param(6000, 2500, 3, 1e-3, id="iteration on the columns"),
        pytest.param(2500, 60_000, 5, 1e-4, id="iteration on the rows"),
        pytest.param(3000, 1200, 3, 1e-9, id="iteration hands over to a factor"),
        pytest.param(1200, 1300, 3, 1e-9, id="iteration on the rows hands over"),
        pytest.param(25, 2**20, 40, 0.1, id="few columns in use"),
    ],
)
@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize("free", [0, 2])
def test_sparse_text(n, m, length, alpha, form, free):
    rng = np.random.default_rng(0)
    X, y, s = text(rng, n, m, length), rng.normal(size=n), rng.uniform(0.5, 2, n)
    f = rng.uniform(0.5, 2, m) * (np.arange(m) >= free)
    used = np.unique(X.indices)
    expected = np.zeros(m + 1)
    expected[np.append(used, m)] = solve_sparse(X[:, used], y, alpha, s, f[used])
    options = {"fit_intercept": True, "sample_weight": s, "penalty_factor": f}
    objective = RidgeObjective(X if form == "csr" else X.tocsc(), np.c_[y, 2 * y], alpha, **options)
    assert_close(objective.minimizer(), np.c_[expected, 2 * expected], 1e-9)


@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize(("count", "scale"), [(30, 1), (2, 300)], ids=["many", "large"])
def test_iteration_on_the_rows_beside_full_columns(form, count, scale):
    """A factor would be past the limit, so the iteration has to finish."""
    rng, n = np.random.default_rng(0), 33_000
    full, light, y = scale * rng.random((n, count)), rng.uniform(0.1, 3, n), rng.normal(size=n)
    X = sp.hstack([full, sp.diags_array(light)], format=form)
    roots = 1 / np.sqrt(light**2 + 1)  # the light columns only reweight the rows
    stacked = np.vstack([full * roots[:, None], np.eye(count)])
    w = np.linalg.lstsq(stacked, np.append(y * roots, np.zeros(count)), rcond=None)[0]
    expected = np.append(w, light * roots**2 * (y - full @ w))
    assert_close(RidgeObjective(X, y, 1 / n).minimizer(), expected, 1e-9)


def test_iteration_beside_a_timestamp():
    rng = np.random.default_rng(0)
    n, m = 6000, 2500
    X, t, y = text(rng, n, m, 3), rng.integers(0, 10**9, (n, 1)).astype(float), rng.normal(size=n)
    expected = solve_sparse(sp.hstack([X, t]), y, 1e-3, np.ones(n), np.ones(m + 1))
    late = sp.hstack([X, t + 1.7e15], format="csr")
    theta = RidgeObjective(late, y, 1e-3, fit_intercept=True).minimizer()
    scales = np.append(np.ones(m), 1e9)
    assert_close(theta[:-1] * scales, expected[:-1] * scales, 1e-9)


@pytest.mark.parametrize("shape", [(50, 3), (3, 50)])
@pytest.mark.parametrize("spell", [np.asarray, sp.csr_array, sp.csc_array])
def test_a_bad_value_is_named(shape, spell):
    X = np.zeros(shape)
    X[0, 0], X[2, 1] = 1, np.nan
    with pytest.raises(ValueError, match=r"X\[2, 1\] is NaN"):
        RidgeObjective(spell(X), np.ones(shape[0]), 1, fit_intercept=True).minimizer()
