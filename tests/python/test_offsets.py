"""An offset that the intercept cancels costs no digits, wherever the rows are."""

import pickle

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from reference import assert_close, exact_loss
from ridgeloss import RidgeObjective


def in_batches(X, y, alpha, size=7, **options):
    batches = ((X[i : i + size], y[i : i + size]) for i in range(0, len(y), size))
    return RidgeObjective.from_batches(batches, alpha, **options)


def compressed(X, y, alpha, **options):
    return RidgeObjective(X, y, alpha, **options).compress()


FORMS = {
    "compressed": compressed,
    "sparse": lambda X, *rest, **options: compressed(sp.csr_array(X), *rest, **options),
    "batches": in_batches,
    "single rows": lambda *given, **options: in_batches(*given, size=1, **options),
    "pickled": lambda *given, **options: pickle.loads(pickle.dumps(in_batches(*given, **options))),
    "Dask": lambda X, *rest, **options: RidgeObjective(da.from_array(X, 30), *rest, **options),
}
forms = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@forms
@pytest.mark.parametrize("offset", [1.7e9, 1.7e15, np.int64(17 * 10**15)])
def test_the_slope_of_a_timestamp(form, offset):
    k = np.arange(100) * (1 if offset < 2**53 else 1001)
    slope, _ = form((offset + k)[:, None], k, 0.01, fit_intercept=True).minimizer()
    assert_allclose(slope, k.var() / (k.var() + 0.01), rtol=1e-13)


@forms
def test_the_loss_and_its_gradient_beside_offsets(form):
    rng = np.random.default_rng(0)
    X, y = 1.7e12 + rng.normal(size=(200, 2)), 3.1e12 + rng.normal(size=200)
    theta = np.array([0.3, 0.2, 3.1e12 - 0.5 * 1.7e12])
    loss, gradient = form(X, y, 0, fit_intercept=True).value_and_grad(theta)
    assert_allclose(loss, exact_loss(X, theta[:2], y, theta[2]), rtol=1e-12)
    expected = RidgeObjective(X, y, 0, fit_intercept=True).value_and_grad(theta)[1]
    assert_allclose(gradient, expected, rtol=1e-12)


@forms
def test_rounding_noise_is_no_feature(form):
    x = np.arange(60.0)
    X = np.column_stack([x, np.where(x % 3, 0.3, 0.1 + 0.2), np.full(60, 1.7e15)])
    assert form(X, np.sin(x), 0, fit_intercept=True).minimizer()[1:3].tolist() == [0, 0]


def test_many_merges_with_forgetting():
    rng, count = np.random.default_rng(0), 2000
    t = 1.7e9 + np.arange(2 * count) / 1000
    X = np.column_stack([t, t, np.full(len(t), 20.1), rng.normal(size=len(t))])
    y = 3 * (t - t[0]) + rng.normal(size=len(t))
    running = RidgeObjective(X[:2], y[:2], 0, fit_intercept=True)
    for i in range(2, len(t), 2):
        running = RidgeObjective.from_batches([(running, 0.99), (X[i : i + 2], y[i : i + 2])], 0)
    weights = 0.99 ** np.arange(count)[::-1].repeat(2)
    expected = RidgeObjective(X, y, 0, fit_intercept=True, sample_weight=weights).minimizer()
    assert_allclose(running.minimizer(), expected, rtol=1e-11)


def test_the_hessian_product_cancels_as_the_gradient_does():
    objective, v = RidgeObjective([[1.7e15 + 1, 1.7e15]], [0], 0), [0.1, -0.1]
    assert_allclose(objective.hessp(v, v), [3.4e14, 3.4e14], rtol=1e-14)


@pytest.mark.parametrize("spell", [np.asarray, sp.csr_array, sp.csc_array])
@pytest.mark.parametrize("noise", [1, 1e-7])
@pytest.mark.parametrize(
    "kind", ["plain", "dummy trap", "empty", "tiny", "timestamp", "near copy", "tenths"]
)
def test_long_data_whose_factor_comes_from_its_gram_matrix(spell, noise, kind):
    rng, n, m = np.random.default_rng(0), 20_000, 40
    X = rng.normal(size=(n, m)) * (rng.random((n, m)) < 0.02)
    if kind == "dummy trap":
        X[:, :4] = np.eye(4)[rng.integers(0, 4, n)]
    elif kind in ("empty", "tiny"):
        X[:, 3] = 0
        X[100, 3] = 1e-200 if kind == "tiny" else 0
    elif kind == "timestamp":
        X[:, 3] = 1.7e15 + rng.integers(0, 1000, n)
    elif kind == "near copy":
        X[:, 3] = X[:, 2] + 1e-4 * X[:, 3]
    elif kind == "tenths":  # whose sums all round the same way
        X[:, 3] = 0.1 * (rng.random(n) < 0.4)
    y = (X - X[0]) @ rng.normal(size=m) + noise * rng.normal(size=n)
    whole = RidgeObjective(X, y, 0, fit_intercept=True)
    theta, scales = whole.minimizer(), np.ptp(X, axis=0)
    for small in (
        compressed(spell(X), y, 0, fit_intercept=True),
        in_batches(spell(X), y, 0, size=150, fit_intercept=True),
    ):
        tolerance = 1e-10 if kind == "near copy" else 1e-12
        assert_close(small.minimizer()[:-1] * scales, theta[:-1] * scales, tolerance)
        assert_allclose(small(theta), whole(theta), rtol=1e-10 / noise)


def test_small_sparse_batches_are_copied_and_checked():
    X, y = sp.csr_array(np.eye(40)[:4]), np.arange(4.0)

    def reusing_their_memory():
        yield X, y
        X.data *= 2
        yield X, y

    theta = RidgeObjective.from_batches(reusing_their_memory(), 0).minimizer()
    assert_close(theta[:4], 0.6 * y)
    bad = X.copy()
    bad.data[2] = np.nan
    with pytest.raises(ValueError, match=r"batch 1: X\[2, 2\] is NaN"):
        RidgeObjective.from_batches([(X, y), (bad, y, np.zeros(4)), (X, y)], 0)
