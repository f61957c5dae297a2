"""Each method of cross-validation, on data that needs it: right, and without many refits."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import ridgeloss
from held_out import by_refitting, predict_by_refitting
from ridgeloss import RidgeObjective, _core

ALPHAS = np.append(0, np.logspace(-6, 1, 9))


def ordinary(rng, n, m):
    return rng.normal(size=(n, m)) + rng.normal(size=m)


def rare_levels(rng, n, m):
    """The dummy trap, where half the levels have one row."""
    levels = rng.permutation(np.append(np.arange(m - 3), rng.integers(0, m // 2, n - m + 3)))
    return np.column_stack([np.eye(m - 3)[levels], ordinary(rng, n, 3)])


def rare_amounts(rng, n, m):
    return rare_levels(rng, n, m) * np.append(np.full(m - 3, 250_000), [1, 1, 1])


def repeated_rows(rng, n, m):
    return rng.integers(0, 256, (n - 5, m))[np.arange(n) % (n - 5)].astype(float)


def low_rank(rng, n, m):
    return rng.integers(0, 9, (n, 4)) @ rng.integers(0, 9, (4, m)).astype(float)


def powers(rng, n, m):
    return rng.random((n, 1)) ** np.arange(1, m + 1)


def methods_of(objective, labels):
    settings = ALPHAS, objective.fit_intercept, None
    return _core.held_out_errors([objective._source], labels, settings, None)[2]


@pytest.mark.parametrize("spell", [np.asarray, np.asfortranarray, sp.csr_array])
@pytest.mark.parametrize("k", [1, 14])
@pytest.mark.parametrize(
    ("make", "n", "m", "groups", "method"),
    [
        (ordinary, 150, 30, 150, "primal hat"),
        (ordinary, 400, 60, 45, "primal hat"),
        (ordinary, 125, 110, 5, "primal hat"),
        (ordinary, 900, 55, 5, "training Gram"),
        (ordinary, 3000, 8, 40, "training Gram"),
        (ordinary, 61, 60, 61, "dual hat"),
        (ordinary, 90, 200, 4, "dual hat"),
        (repeated_rows, 60, 300, 60, "dual hat"),
        (low_rank, 50, 90, 25, "dual hat"),
        (rare_levels, 120, 40, 120, "lone group"),
        (rare_levels, 200, 60, 50, "lone group"),
        (rare_amounts, 120, 40, 120, "lone group"),
        (powers, 150, 9, 150, "primal hat"),
    ],
)
def test_a_method(make, n, m, groups, method, k, spell):
    rng = np.random.default_rng(0)
    X, y = make(rng, n, m), rng.normal(size=(n, k))
    labels = rng.permutation(np.append(np.arange(groups), rng.integers(0, groups, n - groups)))
    options = {"fit_intercept": True, "sample_weight": rng.uniform(1, 2, n)}
    objective = RidgeObjective(spell(X), y, 0, **options)

    methods = methods_of(objective, labels)
    assert method in methods
    assert methods.get("refit", 0) <= 5, methods
    errors, some = objective.cross_validate(ALPHAS, labels), [0, 1, -1]
    expected = by_refitting(X, y, ALPHAS[some], labels, **options)
    assert_allclose(errors[some], expected, rtol=1e-6)
    predictions = predict_by_refitting(X, y, 0.0, labels, **options)
    size = np.sqrt(expected[0].min())
    assert_allclose(objective.cross_val_predict(labels), predictions, rtol=0, atol=1e-6 * size)


def test_groups_that_are_whole_levels():
    rng = np.random.default_rng(0)
    levels = rng.permutation(300) % 70
    X, y = np.column_stack([np.eye(70)[levels], rng.normal(size=(300, 2))]), rng.normal(size=300)
    objective = RidgeObjective(X, y, 0, fit_intercept=True)
    assert methods_of(objective, levels)["lone group"] == 70
    expected = by_refitting(X, y, ALPHAS[:2], levels, fit_intercept=True)
    assert_allclose(objective.cross_validate(ALPHAS, levels)[:2], expected, rtol=1e-6)


def test_many_large_folds_of_ill_conditioned_data():
    rng, labels = np.random.default_rng(0), np.arange(60_000) % 30
    X, y = powers(rng, 60_000, 8), rng.normal(size=60_000)
    objective = RidgeObjective(X, y, 0, fit_intercept=True)
    assert any(method.endswith("on fewer rows") for method in methods_of(objective, labels))
    expected = by_refitting(X, y, ALPHAS[:2], labels, fit_intercept=True)
    assert_allclose(objective.cross_validate(ALPHAS, labels)[:2], expected, rtol=1e-6)


@pytest.mark.parametrize(("make", "n", "m"), [(ordinary, 400, 20), (low_rank, 60, 200)])
@pytest.mark.parametrize("noise", [0, 1e-8])
def test_a_close_fit_needs_no_refits(make, n, m, noise):
    rng = np.random.default_rng(0)
    X = make(rng, n, m)
    objective = RidgeObjective(X, X[:, 0] + noise * rng.normal(size=n), 0, fit_intercept=True)
    assert methods_of(objective, np.arange(n)).get("refit", 0) <= 5
    assert objective.cross_validate([0])[0] == pytest.approx(noise**2, rel=0.4, abs=1e-25)


@pytest.mark.parametrize(
    ("make", "n", "m", "groups"),
    [
        (ordinary, 6000, 70, 6000),
        (ordinary, 6000, 70, 5),
        (ordinary, 200, 900, 5),
        (rare_levels, 2000, 150, 500),
        (powers, 9000, 12, 4),
    ],
)
def test_the_same_bits_for_any_thread_count(make, n, m, groups):
    rng, before = np.random.default_rng(0), ridgeloss.get_num_threads()
    objective = RidgeObjective(make(rng, n, m), rng.normal(size=(n, 3)), 0, fit_intercept=True)
    labels, found = rng.permutation(n) % groups, set()
    try:
        for threads in (1, 2, 5):
            ridgeloss.set_num_threads(threads)
            errors, predictions = (
                objective.cross_validate(ALPHAS, labels),
                objective.cross_val_predict(labels),
            )
            found.add(errors.tobytes() + predictions.tobytes())
    finally:
        ridgeloss.set_num_threads(before)
    assert len(found) == 1
