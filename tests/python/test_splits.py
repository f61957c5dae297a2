import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import model_selection as selection
from sklearn.linear_model import Ridge

from ridgeloss import RidgeObjective
from ridgeloss._inputs.splits import read_splits

N = 240
RNG = np.random.default_rng(0)
X, Y, WEIGHTS = RNG.normal(size=(N, 3)), RNG.normal(size=(N, 2)), RNG.integers(0, 4, N) / 2
ROWS = np.arange(N)
SPLITS = {
    "time series": selection.TimeSeriesSplit(4, max_train_size=70, gap=3),
    "repeated": selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
    "shuffle": selection.ShuffleSplit(3, train_size=0.5, test_size=0.2, random_state=0),
    "each row": selection.LeaveOneOut(),
    "masks": [(ROWS % 3 > 0, ROWS % 3 == 0), (ROWS < 50, ROWS > 100)],
    "bootstrap": [(RNG.integers(0, 150, 200), RNG.integers(150, N, 70).tolist()), (ROWS, [])],
    "one array": np.array([[ROWS[:120], ROWS[120:]], [ROWS[120:], ROWS[:120]]]),
}
SPELLINGS = {"memory": np.asarray, "Dask": lambda X: da.from_array(X, (100, -1))}


def pairs_of(folds):
    pairs = folds.split(X) if hasattr(folds, "split") else folds
    return [(ROWS[train], ROWS[test]) for train, test in pairs]


def predictions(train, test, alpha):
    return Ridge(alpha * WEIGHTS.sum()).fit(X[train], Y[train], WEIGHTS[train]).predict(X[test])


def objective(spell=np.asarray):
    return RidgeObjective(spell(X), Y, 0.1, fit_intercept=True, sample_weight=WEIGHTS)


def test_known_values():
    series = RidgeObjective(np.arange(1, 7)[:, None], [1, 3, 2, 6, 4, 9], 0, fit_intercept=True)
    errors = series.cross_validate([0, 0.5], selection.TimeSeriesSplit(2))
    assert_allclose(errors, [4.365, 5.25466358], rtol=1e-8)


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
@pytest.mark.parametrize("folds", SPLITS.values(), ids=SPLITS)
def test_errors_are_pooled_by_weight(folds, spell):
    pairs = [pair for pair in pairs_of(folds) if len(pair[1])]
    total = sum(
        WEIGHTS[test] @ (Y[test] - predictions(train, test, 0.1)) ** 2 for train, test in pairs
    )
    expected = total / sum(WEIGHTS[test].sum() for _, test in pairs)
    for given in (folds, iter(pairs)):
        assert_allclose(objective(spell).cross_validate([0.1], given)[0], expected, rtol=1e-10)


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_predictions_with_a_gap_around_each_fold(spell):
    pairs = [(ROWS[abs(ROWS - test.mean()) > 50], test) for test in np.split(ROWS, 3)]
    expected = np.vstack([predictions(*pair, 0.1) for pair in pairs])
    assert_allclose(objective(spell).cross_val_predict(pairs), expected, atol=1e-10)


@pytest.mark.parametrize(("name", "rounds"), [("repeated", 2), ("each row", 1), ("time series", 4)])
def test_splits_that_are_folds_share_their_work(name, rounds):
    assert len(read_splits(SPLITS[name], N)) == rounds


def test_labels_that_are_pairs_stay_labels():
    labels = pd.Series([((i % 2,), (i % 3,)) for i in ROWS])
    assert_allclose(
        objective().cross_validate([1], labels), objective().cross_validate([1], ROWS % 6)
    )


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
@pytest.mark.parametrize(
    ("folds", "message"),
    [
        ([([1], [2]), ([1], [N])], "test set of split 1 of folds has row 240, but .* 0 to 239"),
        ([([-1, 1], [2])], "train set of split 0 of folds has row -1"),
        ([([1], [2]), ([1, 2], [2])], "split 1 of folds has row 2 on both sides"),
        ([([1], [2]), (WEIGHTS == 0, WEIGHTS > 0)], "split 1 .* training set of no weight"),
        ([([1], [2]), ([], [2])], "split 1 .* training set of no weight"),
        ([(WEIGHTS > 0, WEIGHTS == 0)], "test no weight at all"),
        ([([1.0], [2])], "must be 1-D row numbers or a boolean mask"),
        ([([True], [2])], r"mask of shape \(1,\), but X has 240 rows"),
        ([([1], [2]), 3], "split 1 of folds must be a pair"),
        (iter([]), "folds has no splits"),
        (selection.GroupKFold(2), r"GroupKFold .* pass cv.split\(X, y, groups\)"),
        (selection.StratifiedKFold(2), r"pass cv.split\(X, y, groups\)"),
    ],
)
def test_bad_splits(folds, message, spell):
    assert WEIGHTS[1:3].all()
    with pytest.raises(ValueError, match=message):
        objective(spell).cross_validate([1], folds)


@pytest.mark.parametrize(("name", "times"), [("time series", 0), ("repeated", 2)])
def test_predictions_need_each_row_once(name, times):
    with pytest.raises(ValueError, match=f"hold each row once, but row 0 is in {times} of them"):
        objective().cross_val_predict(SPLITS[name])


def test_dask_needs_known_lengths():
    frame = dd.from_pandas(pd.DataFrame(X), npartitions=2)
    with pytest.raises(ValueError, match="splits need known lengths"):
        RidgeObjective(frame[[0, 1]], frame[2], 0).cross_validate([1], selection.KFold(2))


def test_a_splitters_class_is_refused():
    with pytest.raises(TypeError, match=r"folds is the class KFold; pass KFold\(...\)"):
        RidgeObjective([[1], [2]], [1, 2], 0).cross_validate([1], selection.KFold)
