"""Each route to the minimiser is taken where it should be, and is right there."""

import flint
import numpy as np
import pytest
import scipy.sparse as sp

import ridgeloss
from exact import Problem
from reference import assert_close, conditioned
from ridgeloss import RidgeObjective, _core


def summaries(objective):
    """The route and the number of corrections, for each column of theta."""
    factors = objective._penalty_factor.values
    return _core.routes(objective._source, objective.alpha, objective.fit_intercept, factors)


def routes(objective):
    return {route for route, _ in summaries(objective)}


@pytest.mark.parametrize(
    ("n", "m", "condition", "route", "most_corrections"),
    [
        (350, 60, 10, "primal Gram", 2),
        (350, 260, 10, "primal float Gram", 3),
        (350, 260, 1e4, "primal Gram", 3),
        (350, 60, 1e8, "primal QR", 4),
        (60, 400, 10, "dual Gram", 2),
        (260, 350, 10, "dual float Gram", 4),
        (260, 350, 1e4, "dual Gram", 3),
        (60, 400, 1e8, "dual QR", 4),
    ],
)
def test_dense_data(n, m, condition, route, most_corrections, monkeypatch):
    monkeypatch.setattr(flint.ctx, "prec", 256)  # ample without ties to break, and far quicker
    rng = np.random.default_rng(0)
    X, y = conditioned(rng, n, m, condition) + 0.01 * rng.normal(size=m), rng.normal(size=n)
    alpha = 1e-3 / condition**2 / n
    options = {"fit_intercept": True, "sample_weight": rng.uniform(0.5, 2, n)}
    objective, found = RidgeObjective(X, y, alpha, **options), []
    for threads in (1, 3):
        ridgeloss.set_num_threads(threads)
        found.append(objective.minimizer())
    assert found[0].tolist() == found[1].tolist()
    exact = Problem(X, y, options["sample_weight"], True, None)
    assert exact.distance(found[0][:-1], exact.weights(alpha)[:, 0], alpha, 0) < 1e-12
    [(taken, corrections)] = summaries(objective)
    assert (taken, corrections <= most_corrections) == (route, True), corrections


@pytest.mark.parametrize(("n", "m"), [(200, 40), (40, 200)])
def test_singular_values_that_fall_off_into_rounding(n, m):
    x = np.linspace(0, 1, n)
    X, y = np.exp(-10 * (x[:, None] - np.linspace(0, 1, m)) ** 2), np.sin(20 * x)
    objective, exact = RidgeObjective(X, y, 0), Problem(X, y, np.ones(n), False, None)
    assert routes(objective) == {"regularised QR"}
    assert objective(objective.minimizer()) <= objective(exact.pivoted_qr(0, 0))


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
    ("n", "m", "length", "alpha", "route"),
    [
        (3000, 200, 8, 1e-3, "primal sparse Gram"),
        (200, 3000, 30, 1e-6, "dual sparse Gram"),
        (6000, 2500, 3, 1e-3, "primal iteration"),
        (2500, 60_000, 5, 1e-4, "dual iteration"),
        pytest.param(3000, 1200, 3, 1e-9, "primal sparse Gram", id="iteration hands over"),
        pytest.param(1200, 1300, 3, 1e-9, "dual sparse Gram", id="dual iteration hands over"),
        pytest.param(25, 2**20, 40, 0.1, "dual sparse Gram", id="few columns in use"),
    ],
)
@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize("free", [0, 2])
def test_sparse_text(n, m, length, alpha, route, form, free):
    rng = np.random.default_rng(0)
    X, y, s = text(rng, n, m, length), rng.normal(size=n), rng.uniform(0.5, 2, n)
    f = rng.uniform(0.5, 2, m) * (np.arange(m) >= free)
    used = np.unique(X.indices)
    expected = np.zeros(m + 1)
    expected[np.append(used, m)] = solve_sparse(X[:, used], y, alpha, s, f[used])
    options = {"fit_intercept": True, "sample_weight": s, "penalty_factor": f}
    objective = RidgeObjective(X if form == "csr" else X.tocsc(), np.c_[y, 2 * y], alpha, **options)
    assert_close(objective.minimizer(), np.c_[expected, 2 * expected], 1e-9)
    assert routes(objective) == {route}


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
    objective = RidgeObjective(X, y, 1 / n)
    assert_close(objective.minimizer(), expected, 1e-9)
    assert routes(objective) == {"dual iteration"}


@pytest.mark.parametrize(("n", "m"), [(6000, 2500), (4000, 20_000)])
def test_iteration_beside_a_timestamp(n, m):
    rng = np.random.default_rng(0)
    X, t, y = text(rng, n, m, 3), rng.integers(0, 10**9, (n, 1)).astype(float), rng.normal(size=n)
    expected = solve_sparse(sp.hstack([X, t]), y, 1e-3, np.ones(n), np.ones(m + 1))
    late = sp.hstack([X, t + 1.7e15], format="csr")
    objective = RidgeObjective(late, y, 1e-3, fit_intercept=True)
    scales = np.append(np.ones(m), 1e9)
    assert_close(objective.minimizer()[:-1] * scales, expected[:-1] * scales, 1e-9)
    assert routes(objective) == {"primal iteration"}
