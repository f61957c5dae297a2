"""Paths, many targets and exact dependences, on data too large for every answer to be polished.

Most of these answers are never measured against the data: they are interpolated, or stand on the
word of a sample. So each is compared with a fit of its own, and some of those with exact ones.
"""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import ridgeloss
from exact import Problem
from reference import assert_close, conditioned
from ridgeloss import RidgeObjective
from test_routes import routes, solve_sparse, summaries, text

SHAPES = {"tall": (500, 45), "wide": (45, 500)}
KINDS = ["ordinary", "raw scales", "unpenalised", "repeats", "dummy trap", "sorted", "sparse"]


def one_hot(rng, n, levels):
    return np.hstack([np.eye(count)[rng.permutation(n) % count] for count in levels])


def make(shape, kind, targets):
    """X, Y and the options. The targets differ in scale, offset and noise."""
    rng, (n, m) = np.random.default_rng(0), SHAPES[shape]
    X, f = conditioned(rng, n, m, 300) * np.sqrt(n) + rng.normal(size=m), np.ones(m)
    if kind == "raw scales":
        X *= 10 ** rng.uniform(-3, 3, m)
        X[:, 7] = 1.7e9 + rng.integers(0, 10**7, n)
    if kind == "unpenalised":
        f = rng.uniform(0.5, 2, m) * (np.arange(m) >= 5)
    if kind == "repeats":
        X[:, 3], X[5] = X[:, 9], X[11]
        X[5, 3] = X[5, 9]
    if kind == "dummy trap":
        X[:, :9] = one_hot(rng, n, [2, 7])
    if kind == "sorted":
        X = X[X[:, 0].argsort()]
    if kind == "sparse":
        X *= rng.random(X.shape) < 0.25
    spreads = np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    Y = (X - X.mean(axis=0)) / spreads @ rng.normal(size=(m, targets))
    Y += rng.normal(size=Y.shape) * 10 ** rng.uniform(-4, 1, targets)
    Y[:, 1::7] += np.linspace(-30, 30, n)[:, None] ** 2
    Y = (Y + 10 ** rng.uniform(-2, 4, targets)) * 10 ** rng.uniform(-3, 3, targets)
    options = {"fit_intercept": True, "penalty_factor": f, "sample_weight": rng.uniform(0.5, 2, n)}
    return X, Y, options


def check_every_column(X, Y, alphas, options, stored):
    objective, found = RidgeObjective(stored, Y, alphas, **options), []
    for threads in (1, 3):
        ridgeloss.set_num_threads(threads)
        found.append(objective.minimizer())
    assert found[0].tolist() == found[1].tolist()

    exact = Problem(X, Y, options["sample_weight"], True, options["penalty_factor"])
    alphas = np.broadcast_to(alphas, found[0].shape[1])
    for c, alpha in enumerate(alphas):
        y, target = (Y, 0) if Y.ndim == 1 else (Y[:, c], c)
        alone = RidgeObjective(stored, y, alpha, **options)
        theta = alone.minimizer()
        assert exact.distance(found[0][:-1, c], theta[:-1], alpha, target) < 1e-12, (c, alpha)
        assert alone(found[0][:, c]) == pytest.approx(alone(theta), rel=1e-10)
    if len(exact.Y.T) < 4:  # for more, exact arithmetic takes seconds
        c = alphas.argmin()
        w = exact.weights(alphas[c])[:, 0]
        assert exact.distance(found[0][:-1, c], w, alphas[c], 0) < 1e-12
    return objective


@pytest.mark.parametrize("work", ["path", "targets", "alpha per target"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_column_keeps_its_digits(shape, kind, work):
    X, Y, options = make(shape, kind, 40)
    alphas = np.random.default_rng(0).permutation(np.logspace(-7, 1, 40))
    stored = sp.csr_array(X) if kind == "sparse" else X
    y, alpha = Y[:, 0] if work == "path" else Y, 1e-5 if work == "targets" else alphas
    objective = check_every_column(X, y, alpha, options, stored)
    assert all(route.endswith("Gram") for route in routes(objective)) or kind == "raw scales"


@pytest.mark.parametrize("shape", SHAPES)
def test_most_of_a_path_takes_no_pass_of_its_own(shape):
    X, Y, options = make(shape, "ordinary", 1)
    objective = RidgeObjective(X, Y[:, 0], np.logspace(-6, 1, 200), **options)
    assert sum(corrections > 1 for _, corrections in summaries(objective)) < 50


@pytest.mark.parametrize("shape", SHAPES)
def test_a_path_from_zero_with_equal_alphas(shape):
    X, Y, options = make(shape, "repeats", 1)
    alphas = np.tile(np.append(0, np.logspace(-14, 0, 15)), 2)
    check_every_column(X, Y[:, 0], alphas, options, X)


@pytest.mark.parametrize(
    ("shape", "kind", "route"),
    [
        ("tall", "dummy trap", "primal deflated Gram"),
        ("tall", "repeats", "primal deflated Gram"),
        ("wide", "repeats", "dual deflated Gram"),
    ],
)
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("alpha", [0, 1e-14])
def test_exact_dependences_need_no_qr(shape, kind, route, container, alpha):
    X, Y, options = make(shape, kind, 3)
    assert routes(check_every_column(X, Y, alpha, options, container(X))) == {route}


@pytest.mark.parametrize(
    ("n", "m", "route"), [(5000, 2500, "primal iteration"), (2500, 20_000, "dual iteration")]
)
def test_a_path_by_iteration(n, m, route):
    rng = np.random.default_rng(0)
    X, y, alphas = text(rng, n, m, 3), rng.normal(size=n), np.logspace(-1, -3, 30)
    objective = RidgeObjective(X, y, alphas, fit_intercept=True)
    theta = objective.minimizer()
    for c in (1, 13, 28):
        assert_close(theta[:, c], solve_sparse(X, y, alphas[c], np.ones(n), np.ones(m)), 1e-9)
    assert routes(objective) == {route}


@pytest.mark.parametrize("free", [256, 257])
def test_no_count_of_unpenalised_columns_changes_the_route(free):
    rng, (n, m) = np.random.default_rng(0), (300, 700)
    X, y, f = rng.normal(size=(n, m)), rng.normal(size=n), 1.0 * (np.arange(m) >= free)
    objective = RidgeObjective(X, y, 0.1, penalty_factor=f)
    stacked = np.vstack([X, np.diag(np.sqrt(0.1 * n * f))])
    expected = np.linalg.lstsq(stacked, np.append(y, np.zeros(m)), rcond=None)[0]
    assert_close(objective.minimizer(), expected, 1e-11)
    assert routes(objective) <= {"dual Gram", "dual float Gram"}


@pytest.mark.parametrize("spell", [np.ascontiguousarray, np.asfortranarray, pd.DataFrame])
@pytest.mark.parametrize("shape", [(3001, 140), (900, 7), (60, 2000)])
@pytest.mark.parametrize("offset", [1e3, 1.7e9, 1.7e15])
def test_many_targets_beside_an_offset_are_fitted_as_each_alone(spell, shape, offset):
    rng, (n, m) = np.random.default_rng(0), shape
    X = rng.normal(size=shape) + rng.normal(size=(n, 1))
    Y = X @ rng.normal(size=(m, 40)) / m + rng.normal(size=(n, 40))
    X[:, 2] = offset + X[:, 2] * offset**0.5
    options = {"fit_intercept": True, "sample_weight": rng.random(n)}
    together = RidgeObjective(spell(X), Y, 1e-3, **options).minimizer()
    scales = np.append(X.std(0), X[:, 2].std() / offset)
    for c in (0, 17, 39):
        alone = RidgeObjective(X, Y[:, c], 1e-3, **options).minimizer()
        np.testing.assert_allclose(scales * together[:, c], scales * alone, rtol=0, atol=1e-12)
