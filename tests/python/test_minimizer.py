import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
from numpy.testing import assert_allclose

import ridgeloss
from reference import (
    SMALL_X,
    SMALL_Y,
    assert_close,
    exact_minimizer,
    ill_conditioned,
    random_problem,
)
from ridgeloss import RidgeObjective

PATH = np.logspace(-8, 8, 9)


@pytest.mark.parametrize(("n", "m"), [(200, 7), (9, 8), (8, 8), (5, 40), (1, 3), (4, 0), (900, 70)])
@pytest.mark.parametrize(("k", "targets"), [(None, False), (1, False), (6, False), (6, True)])
@pytest.mark.parametrize("options", [False, True])
def test_solves_the_normal_equations(n, m, k, targets, options):
    problem = random_problem(n, m, k, targets=targets, options=options)
    if options and n > 1:
        problem.penalty_factor[:2] = 0
    A, y, share, penalty = problem.terms()
    columns = max(y.shape[1], penalty.shape[1])
    y, penalty = np.broadcast_to(y, (n, columns)), np.broadcast_to(penalty, (len(penalty), columns))
    systems = zip(penalty.T, (A.T @ (share * y)).T, strict=True)
    expected = np.array([np.linalg.solve(A.T @ (share * A) + np.diag(d), b) for d, b in systems]).T
    is_one = k is None or not (targets or options)
    assert_close(problem.objective().minimizer(), expected[:, 0] if is_one else expected, 1e-9)


def test_dependent_columns_give_the_limit():
    X, y = [[1, 10], [2, 20], [3, 30]], [1, 2, 3]
    assert_close(RidgeObjective(X, y, 0).minimizer(), [1 / 101, 10 / 101])
    assert_close(RidgeObjective(X, y, 0, penalty_factor=[1, 100]).minimizer(), [0.5, 0.05])
    assert_close(RidgeObjective(X, y, 0, penalty_factor=[0, 1]).minimizer(), [1, 0])
    assert_close(RidgeObjective(X, y, 5, penalty_factor=[0, 0]).minimizer(), [1 / 101, 10 / 101])
    assert RidgeObjective(np.zeros((9, 2)), np.ones(9), 0).minimizer().tolist() == [0, 0]


def test_a_path_does_not_jump_on_one_hot_columns():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 3, 200_000)
    X = np.column_stack([np.eye(3)[group], np.full(len(group), 0.1), np.zeros(len(group))])
    y = group + rng.normal(size=len(group))
    means = np.array([y[group == g].mean() for g in range(3)])
    path = RidgeObjective(X, y, [0, 1e-40, 1e-30, 1e-20, 1e-14], fit_intercept=True).minimizer()
    for theta in path.T:
        assert_close(theta, [*(means - means.mean()), 0, 0, means.mean()], 1e-10)


@pytest.mark.parametrize("size", [1, 1.7e9, 1.7e12, 1.7e18])
@pytest.mark.parametrize("kind", ["constant", "twice", "difference"])
def test_large_dependent_columns_lend_no_noise_to_the_others(kind, size):
    rng = np.random.default_rng(0)
    z, noise = rng.normal(size=(2, 50))
    start, duration = 2.0 ** np.round(np.log2(size)) * rng.integers(2**20, 2**21, (2, 50)) / 2**20
    duration /= 2**20
    columns = {
        "constant": [np.full(50, size)],
        "twice": [start, start],
        "difference": [start, start + duration, duration],
    }
    X, y = np.column_stack([*columns[kind], z]), 2 * z + 1 + noise
    objective = RidgeObjective(X, y, 0.1, fit_intercept=True)
    A, penalties = np.column_stack([X, np.ones(50)]), [0.1] * X.shape[1] + [0]
    expected = exact_minimizer(A, y, penalties)
    assert_close(objective.minimizer(), expected, 1e-8)
    assert_close(objective(objective.minimizer()), objective(expected), 1e-8)


@pytest.mark.parametrize("second_weight", [0, 1])
@pytest.mark.parametrize("alpha", [0, 1e-3])
def test_repeated_rows_of_wide_data_beside_two_close_timestamps(second_weight, alpha):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(30, 40)), rng.normal(size=30)
        X[:, 0] = 1.7e15 + rng.integers(0, 10**9, 30)
        X[:, 1] = X[:, 0] + rng.integers(0, 300, 30)
        once = RidgeObjective(X, y, alpha, fit_intercept=True)
        weights = np.repeat([1, second_weight], 30)
        twice = RidgeObjective([*X, *X], [*y, *y], alpha, fit_intercept=True, sample_weight=weights)
        assert_allclose(twice.minimizer()[:-1], once.minimizer()[:-1], rtol=1e-6)


def test_wide_data_gives_the_shortest_solution():
    p = random_problem(20, 30_000, options=False)
    p.X[7] = p.X[3]
    assert_close(RidgeObjective(p.X, p.y, 0).minimizer(), np.linalg.pinv(p.X, 1e-10) @ p.y)


@pytest.mark.parametrize("kind", ["timestamps", "collinear", "polynomial"])
def test_within_a_digit_of_lapacks_qr(kind):
    X, _, y = ill_conditioned(kind)
    expected = exact_minimizer(X, y, np.zeros(X.shape[1]))
    lapack = []
    for seed in range(5):  # its error is partly luck
        rows = np.random.default_rng(seed).permutation(len(y))
        Q, R = np.linalg.qr(X[rows])
        lapack.append(abs(scipy.linalg.solve_triangular(R, Q.T @ y[rows]) / expected - 1).max())
    assert_allclose(RidgeObjective(X, y, 0).minimizer(), expected, rtol=10 * np.median(lapack))


@pytest.mark.parametrize("spread", [0, 6, 18])
@pytest.mark.parametrize("n", [60, 12])
def test_a_path_on_columns_of_very_different_scales(spread, n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 28)) * rng.permutation(np.logspace(0, spread, 28))
    y = rng.normal(size=n)
    path = RidgeObjective(X, y, PATH).minimizer()
    for c in (0, 4, 8):
        assert_allclose(path[:, c], exact_minimizer(X, y, np.full(28, PATH[c])), rtol=1e-9)


def test_a_huge_alpha_leaves_small_weights_accurate():
    assert_allclose(
        RidgeObjective(SMALL_X, SMALL_Y, 1e40).minimizer(), SMALL_X.T @ SMALL_Y / 3e40, rtol=1e-13
    )


def test_a_factor_that_threads_share():
    problem = random_problem(1500, 1030)
    values = []
    for threads in (1, 3):
        ridgeloss.set_num_threads(threads)
        compressed = problem.objective().compress()
        problem.check(objective=compressed)
        values.append(compressed.value_and_grad(problem.theta)[1].tolist())
    assert values[0] == values[1]


def test_a_factor_past_the_limit_is_refused():
    n = 40_000
    objective = RidgeObjective(sp.eye_array(n, format="csr"), np.ones(n), 0)
    with pytest.raises(ValueError, match=r"more than 2\^30; keep all rows in memory in one X"):
        objective.compress()
    with pytest.raises(ValueError, match=r"more than 2\^30.*use alpha > 0"):
        objective.minimizer()
    assert_close(objective.with_alpha(1 / n).minimizer(), np.full(n, 0.5), 1e-10)
