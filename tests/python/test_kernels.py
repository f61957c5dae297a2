"""Every path through the kernels. test_instruction_sets.py repeats this file on each set."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import ridgeloss
from reference import DTYPES, layouts, random_problem
from ridgeloss import RidgeObjective, ridge_loss

with_and_without_options = pytest.mark.parametrize(
    "options", [False, True], ids=["plain", "options"]
)


@pytest.mark.parametrize("m", [*range(19), 31, 32, 33, 41, 67])
@with_and_without_options
def test_every_small_shape(m, options):
    for n in [*range(1, 20), 31, 32, 33, 67]:
        problem = random_problem(n, m, options=options)
        problem.X = problem.X.astype(np.float32).astype(np.float64)
        for order in "CF":
            problem.check(problem.X.astype(np.float64, order))
            problem.check(problem.X.astype(np.float32, order))


@pytest.mark.parametrize("k", [*range(1, 15), 17, 65, 300])
@pytest.mark.parametrize("targets", [False, True], ids=["one target", "k targets"])
def test_every_small_number_of_columns(k, targets):
    for n, m in [(1, 1), (5, 0), (7, 3), (33, 9), (70, 17), (300, 150)]:
        problem = random_problem(n, m, k, targets=targets)
        problem.X = problem.X.astype(np.float32).astype(np.float64)
        spellings = [np.asarray, np.asfortranarray, np.float32, sp.csr_array, sp.csc_array]
        for spelling in spellings:
            problem.check(spelling(problem.X).reshape(n, m))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(("n", "m", "k"), [(301, 5, None), (37, 600, None), (150, 21, 11)])
def test_dtypes_and_layouts(dtype, n, m, k):
    problem = random_problem(n, m, k)
    problem.X = (abs(problem.X) if dtype.kind == "u" else problem.X).clip(-3, 3) * 40
    problem.X = (problem.X > 0) if dtype.kind == "b" else problem.X.astype(dtype)
    for X in layouts(problem.X):
        problem.check(X)
        problem.check(objective=problem.objective(X).compress())


@pytest.mark.parametrize("dtype", [d for d in DTYPES if d.kind in "iu"], ids=str)
def test_extreme_integers(dtype):
    values = np.tile(np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype), 20)
    assert ridge_loss(values[:, None], [1], values, 0, decimals=None) == 0
    rounded_by = int(float(values[1])) - int(values[1])  # 1 for the largest of 64 bits
    loss = ridge_loss(values[:, None], [1], values.astype(float), 0, decimals=None)
    assert loss == rounded_by**2 / 2


def test_every_float16():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    finite = values[np.isfinite(values)]
    assert ridge_loss(finite[:, None], [1], finite.astype(float), 0, decimals=None) == 0
    for bad, cause in [(np.inf, "infinite"), (-np.inf, "infinite"), (np.nan, "NaN")]:
        with pytest.raises(ValueError, match=cause):
            ridge_loss(np.full((40, 1), bad, np.float16), [1], np.zeros(40), 0)


def test_any_nonzero_byte_is_true():
    X = np.arange(256, dtype=np.uint8).view(bool)[:, None]
    assert ridge_loss(X, [1], np.arange(256) > 0, 0, decimals=None) == 0


@pytest.mark.parametrize(
    ("n", "m", "k"),
    [
        (70_001, 3, None),
        (9001, 130, None),
        (45, 20_011, None),
        (5003, 33, 3),
        (1001, 300, 20),
        (9, 40_001, 2),
        (150, 3001, 20),
        (3001, 401, None),
    ],
)
@pytest.mark.parametrize("spelling", [np.asarray, np.asfortranarray, sp.csr_array, sp.csc_array])
def test_same_bits_for_any_thread_count(n, m, k, spelling):
    problem = random_problem(n, m, k, density=0.6)
    X = spelling(problem.X)
    problem.check(X)
    objective, theta = problem.objective(X), problem.theta
    results = []
    for threads in (1, 2, 7):
        ridgeloss.set_num_threads(threads)
        results.append(
            [
                *objective.value_and_grad(theta),
                objective.hessp(theta, theta),
                *objective.compress().value_and_grad(theta),
            ]
        )
    for first, *others in zip(*results, strict=True):
        for other in others:
            assert_array_equal(other, first)


@pytest.mark.parametrize("m", [0, 1, 6, 7, 8, 15, 47, 48, 100, 300])
@with_and_without_options
def test_compression_of_every_shape(m, options):
    for n in (1, m + 1, m + 2, m + 3, 255, 257, 2500):
        for k in (None, 7):
            problem = random_problem(n, m, k, targets=True, options=options)
            problem.check(objective=problem.objective().compress())


def test_a_negative_weight_is_found_in_any_lane():
    for i in range(70):
        weights = np.ones(70)
        weights[i] = -1e-300
        with pytest.raises(ValueError, match=rf"sample_weight\[{i}\] is negative"):
            ridge_loss(np.ones((70, 1)), [1], np.ones(70), 0, sample_weight=weights)


def test_a_broadcast_matrix():
    X = np.broadcast_to([1.0, 2.0], (5000, 2))
    value, gradient = RidgeObjective(X, np.zeros(5000), 0).value_and_grad([1, 1])
    assert (value, *gradient) == (9, 6, 12)
