import pickle
import weakref
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp

from reference import B_W, B_X, B_Y, assert_close, random_problem
from ridgeloss import RidgeObjective

from_batches = RidgeObjective.from_batches


def test_batches_count_by_their_rows():
    assert_close(from_batches([(B_X[:2], B_Y[:2]), (B_X[2:], B_Y[2:])], 0.5)(B_W), 17 / 3)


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


def test_of_an_objective_only_the_data_counts():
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
    empty = [(pd.DataFrame(), pd.Series(dtype=float)), (np.array([]), np.array([])), (B_X[:0], [])]
    assert_close(from_batches([*empty, (B_X, B_X), *empty], 0).minimizer(), np.eye(2))


def test_target_names_must_agree():
    targets = pd.DataFrame(B_X, columns=["p", "q"])
    first = pickle.loads(pickle.dumps(RidgeObjective(B_X, targets, 0).compress()))
    with pytest.raises(ValueError, match="batch 1: y_true's column names differ"):
        from_batches([first, (B_X, targets[["q", "p"]])], 0)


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
        ((pd.DataFrame(B_X, columns=["b", "a"]), B_Y), ValueError, "batch 2: X's column names"),
        (([["a", "b"]], [1]), TypeError, "batch 2: X must hold real numbers"),
        (B_X, TypeError, r"batch 2: expected \(X, y_true\)"),
    ],
)
def test_an_error_names_its_batch(last, kind, message):
    with pytest.raises(kind, match=message):
        from_batches([(B_X, B_Y), (pl.DataFrame(B_X, ["a", "b"]), B_Y), last], 0)


@pytest.mark.parametrize(
    ("batches", "message"),
    [([], "no rows"), ([(B_X[:0], B_Y[:0])], "no rows"), ([(B_X, B_Y, [0, 0, 0])], "sums to zero")],
)
def test_the_whole_must_weigh_something(batches, message):
    with pytest.raises(ValueError, match=message):
        from_batches(batches, 0)


@pytest.mark.parametrize(("arguments", "left"), [({"alpha": -1}, 3), ({"penalty_factor": [1]}, 2)])
def test_bad_options_do_not_use_up_the_batches(arguments, left):
    batches = iter([(B_X, B_Y)] * 3)
    with pytest.raises(ValueError, match=next(iter(arguments))):
        from_batches(batches, **{"alpha": 0} | arguments)
    assert len(list(batches)) == left
