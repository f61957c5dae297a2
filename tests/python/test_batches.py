import pickle
import weakref
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp

from reference import SMALL_W, SMALL_X, SMALL_Y, assert_close, random_problem
from ridgeloss import RidgeObjective

from_batches = RidgeObjective.from_batches


def test_batches_count_by_their_rows():
    assert_close(
        from_batches([(SMALL_X[:2], SMALL_Y[:2]), (SMALL_X[2:], SMALL_Y[2:])], 0.5)(SMALL_W), 17 / 3
    )


@pytest.mark.parametrize("count", [1, 2, 7, 400])
@pytest.mark.parametrize(("n", "m", "k"), [(3000, 5, None), (500, 20, 3), (30, 50, None)])
def test_the_cuts_do_not_matter(count, n, m, k):
    p = random_problem(n, m, k, targets=True)
    p.sample_weight[: n // 3] = 0
    cuts = [0, *np.sort(np.random.default_rng(0).integers(0, n, count - 1)), n]
    spellings = [np.asarray, sp.csr_array, pd.DataFrame, sp.csc_array]
    batches = (
        (spellings[i % 4](p.X[a:b]), p.y[a:b], p.sample_weight[a:b])
        for i, (a, b) in enumerate(pairwise(cuts))
    )
    objective = from_batches(batches, p.alpha, fit_intercept=True, penalty_factor=p.penalty_factor)
    p.check(objective=objective)
    assert_close(objective.minimizer(), p.objective().minimizer(), 1e-9)


def test_named_settings_override_the_objectives():
    p = random_problem(100, 4)
    first, second = (
        RidgeObjective(
            p.X[rows], p.y[rows], 9, sample_weight=p.sample_weight[rows], penalty_factor=[5] * 4
        )
        for rows in (slice(30), slice(30, None))
    )
    batches = [first.compress(), ([], []), second]
    p.check(
        objective=from_batches(
            batches, p.alpha, fit_intercept=True, penalty_factor=p.penalty_factor
        )
    )


def test_empty_batches_of_any_width_are_skipped():
    empty = [
        (pd.DataFrame(), pd.Series(dtype=float)),
        (np.array([]), np.array([])),
        (SMALL_X[:0], []),
    ]
    assert_close(from_batches([*empty, (SMALL_X, SMALL_X), *empty], 0).minimizer(), np.eye(2))


def test_target_names_must_agree():
    targets = pd.DataFrame(SMALL_X, columns=["p", "q"])
    first = pickle.loads(pickle.dumps(RidgeObjective(SMALL_X, targets, 0).compress()))
    with pytest.raises(ValueError, match="batch 1: y_true's column names differ"):
        from_batches([first, (SMALL_X, targets[["q", "p"]])], 0)


def test_one_batch_is_in_memory_at_a_time():
    made = []

    def make():
        assert all(earlier() is None for earlier in made)
        X = np.ones((10, 2))
        made.append(weakref.ref(X))
        return X, np.ones(10)

    assert_close(from_batches((make() for _ in range(5)), 0)([1, 1]), 1.0)
    assert len(made) == 5


@pytest.mark.parametrize(
    ("last", "kind", "message"),
    [
        (([[1, np.nan]], [1]), ValueError, r"batch 2: X\[0, 1\] is NaN"),
        (([[1, 2]], [np.inf]), ValueError, r"batch 2: y_true\[0\] is infinite"),
        (([[1, 2]], [1], [-1]), ValueError, r"batch 2: sample_weight\[0\] is negative"),
        ((np.full((9, 2), np.nan), np.ones(9), np.zeros(9)), ValueError, r"batch 2: X\[0, 0\]"),
        (([[1, 2, 3]], [1]), ValueError, "batch 2: X has 3 columns, but an earlier batch's has 2"),
        (([[1, 2]], [[1, 2]]), ValueError, "batch 2: y_true has 2 columns"),
        (
            (pd.DataFrame(SMALL_X, columns=["b", "a"]), SMALL_Y),
            ValueError,
            "batch 2: X's column names",
        ),
        (([["a", "b"]], [1]), TypeError, "batch 2: X must hold real numbers"),
        (SMALL_X, TypeError, r"batch 2: expected \(X, y_true\)"),
    ],
)
def test_an_error_names_its_batch(last, kind, message):
    with pytest.raises(kind, match=message):
        from_batches([(SMALL_X, SMALL_Y), (pl.DataFrame(SMALL_X, ["a", "b"]), SMALL_Y), last], 0)


@pytest.mark.parametrize(
    ("batches", "message"),
    [
        ([], "no rows"),
        ([(SMALL_X[:0], SMALL_Y[:0])], "no rows"),
        ([(SMALL_X, SMALL_Y, [0, 0, 0])], "sums to zero"),
    ],
)
def test_the_whole_must_weigh_something(batches, message):
    with pytest.raises(ValueError, match=message):
        from_batches(batches, 0)


@pytest.mark.parametrize(("arguments", "left"), [({"alpha": -1}, 3), ({"penalty_factor": [1]}, 2)])
def test_bad_options_do_not_use_up_the_batches(arguments, left):
    batches = iter([(SMALL_X, SMALL_Y)] * 3)
    with pytest.raises(ValueError, match=next(iter(arguments))):
        from_batches(batches, **{"alpha": 0} | arguments)
    assert len(list(batches)) == left


LINE = [[1], [2], [3], [4]], [51, 52, 53, 54]


def test_omitted_settings_come_from_the_objectives():
    part = RidgeObjective(*LINE, 0.1, fit_intercept=True, penalty_factor=[0])
    for batches in ([part], [LINE, part.compress()], [(part, 0.5), part]):
        assert_close(from_batches(batches, 0.1).minimizer(), [1, 50])
    plain = from_batches([part], 0.1, fit_intercept=False, penalty_factor=None)
    assert_close(plain.minimizer(), [530 / 30.4])


@pytest.mark.parametrize(("name", "value"), [("fit_intercept", True), ("penalty_factor", [2])])
def test_objectives_must_agree_unless_the_setting_is_named(name, value):
    other = RidgeObjective(*LINE, 0.1, **{name: value})
    batches = [RidgeObjective(*LINE, 0.1), other]
    with pytest.raises(ValueError, match=f"batch 1: its {name} differs.*pass {name}"):
        from_batches(batches, 0.1)
    assert_close(from_batches(batches, 0.1, **{name: value}).minimizer(), other.minimizer())


def test_factors_of_one_agree_with_none():
    batches = [RidgeObjective(*LINE, 0, penalty_factor=factor) for factor in (None, [1], None)]
    assert_close(from_batches(batches, 0.1).minimizer(), [530 / 30.4])


@pytest.mark.parametrize("factor", [0, 1e-320, 0.3, 7])
def test_a_factor_scales_an_objectives_weights(factor):
    p = random_problem(100, 4)
    options = {"fit_intercept": True, "penalty_factor": p.penalty_factor}
    old = RidgeObjective(p.X[:60], p.y[:60], 0, sample_weight=p.sample_weight[:60], **options)
    merged = from_batches([(old, factor), (p.X[60:], p.y[60:], p.sample_weight[60:])], p.alpha)
    p.sample_weight[:60] *= factor
    p.check(objective=merged)
    assert_close(merged.total_weight, p.sample_weight.sum())


def test_forgetting_does_not_overflow():
    running = RidgeObjective([[1]], [0], 0)
    for _ in range(1100):  # weights that doubled instead would pass 2¹⁰²⁴
        running = from_batches([(running, 0.5), ([[1]], [3])], 0)
    assert_close([running.total_weight, *running.minimizer()], [2, 3])


@pytest.mark.parametrize(
    ("factor", "kind", "message"),
    [
        (-1, ValueError, "batch 0: factor is negative"),
        (np.nan, ValueError, "batch 0: factor is NaN"),
        (np.inf, ValueError, "batch 0: factor is infinite"),
        ([1, 2], ValueError, "batch 0: factor must be a number"),
        ("1", TypeError, "batch 0: factor must hold real numbers"),
        (1e308, OverflowError, "batch 0: the objective times its factor"),
        (0, ValueError, "sums to zero"),
    ],
)
def test_bad_factors(factor, kind, message):
    with pytest.raises(kind, match=message):
        from_batches([(RidgeObjective(*LINE, 0), factor)], 0)
