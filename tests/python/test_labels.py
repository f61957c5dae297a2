"""The label rule, on each axis."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import train_test_split

from reference import SMALL_W, SMALL_X, SMALL_Y
from ridgeloss import RidgeObjective, ridge_loss

INDEXES = {
    "integers": pd.RangeIndex(40),
    "uneven": pd.Index(np.arange(40) ** 2),
    "floats": pd.Index(np.arange(40) / 10),
    "text": pd.Index([f"row {i}" for i in range(40)]),
    "repeated": pd.Index(np.arange(40) // 3 + 5),
    "days": pd.date_range("2020-03-10", periods=40, tz="Europe/Paris"),
    "business days": pd.bdate_range("2020", periods=40),
    "months": pd.date_range("2020", periods=40, freq="ME"),
    "periods": pd.period_range("2020", periods=40, freq="M"),
    "spans": pd.timedelta_range(0, periods=40, freq="h"),
    "two levels": pd.MultiIndex.from_product([["a"], range(40)]),
}
EVEN = [name for name in INDEXES if name not in ("uneven", "text", "repeated")]


def lagged(name):
    series = pd.Series(np.arange(40.0), INDEXES[name])
    return series.to_frame().iloc[:-1], series.iloc[1:]


def test_rows_dropped_apart():
    frame = pd.DataFrame({"x": [1, np.nan, 3, 4, 5], "y": [2, 4, 6, np.nan, 10]})
    X, y = frame[["x"]].dropna(), frame.y.dropna()
    with pytest.raises(ValueError, match=r'X\.align\(y_true, join="inner", axis=0\)'):
        RidgeObjective(X, y, 0)
    assert RidgeObjective(*X.align(y, join="inner", axis=0), 0)([2]) == 0


@pytest.mark.parametrize("name", INDEXES)
def test_a_lag_passes(name):
    X, y = lagged(name)
    assert ridge_loss(X, [1], y, 0) == ridge_loss(y.to_frame(), [1], X[0], 0) == 1


@pytest.mark.parametrize("name", EVEN)
def test_a_lag_passes_after_shuffling(name):
    X, _, y, _ = train_test_split(*lagged(name), random_state=0)
    assert ridge_loss(X, [1], y, 0) == ridge_loss(X.reset_index(drop=True), [1], y, 0) == 1


@pytest.mark.parametrize("name", INDEXES)
def test_other_overlaps_are_refused(name):
    series = pd.Series(np.arange(40.0), INDEXES[name])
    X, y = (series.iloc[np.delete(np.arange(40), row)] for row in (3, 30))
    with pytest.raises(ValueError, match="y_true shares only part of X's index"):
        ridge_loss(X.to_frame(), [1], y, 0)


def test_one_label_at_both_ends_is_no_lag():
    with pytest.raises(ValueError, match="shares only part"):
        ridge_loss(pd.DataFrame(SMALL_X, list("abc")), SMALL_W, pd.Series(SMALL_Y, list("cbd")), 0)


def test_rows_with_nothing_in_common_pass():
    X, y = pd.DataFrame(SMALL_X, list("abc")), pd.Series(SMALL_Y, [7, 3, 9])
    assert ridge_loss(X, SMALL_W, y, 0.5) == 5.6667


def test_y_and_the_weights_without_labels_on_x():
    y, weights = pd.Series([1, 2], ["a", "b"]), pd.Series([1, 3], ["b", "a"])
    with pytest.raises(ValueError, match="sample_weight has y_true's index in another order"):
        ridge_loss([[1], [2]], [1], y, 0, sample_weight=weights)


def test_an_index_with_a_null():
    X = pd.DataFrame(SMALL_X, pd.Index([1, None, 3], dtype="Int64"))
    y = pd.Series(SMALL_Y, X.index.copy(deep=True))
    assert ridge_loss(X, SMALL_W, y, 0.5) == 5.6667
    with pytest.raises(ValueError, match="y_true has X's index in another order"):
        ridge_loss(X, SMALL_W, y[::-1], 0)


@pytest.mark.parametrize(
    "names", [[2019, 2020], [0, 1], [0.5, 1.5], pd.date_range("2020", periods=2), [(1, 2), (1, 3)]]
)
def test_features_of_any_type(names):
    X, w = pd.DataFrame(SMALL_X, columns=names), pd.Series(SMALL_W, names)
    objective = pickle.loads(pickle.dumps(RidgeObjective(X, SMALL_Y, 0.5)))
    assert ridge_loss(X, w, SMALL_Y, 0.5) == round(objective(w), 4) == 5.6667
    for call in (lambda v: ridge_loss(X, v, SMALL_Y, 0), objective):
        with pytest.raises(ValueError, match="labels are not X's column names in order"):
            call(w.iloc[::-1])


def test_features_that_x_does_not_name():
    w, factor = pd.Series(SMALL_W, ["a", "b"]), pd.Series([1, 2], ["b", "a"])
    with pytest.raises(ValueError, match="penalty_factor's labels are not w's labels"):
        ridge_loss(SMALL_X, w, SMALL_Y, 1, penalty_factor=factor)
    objective = RidgeObjective(SMALL_X, SMALL_Y, 1, penalty_factor=factor)
    for form in (
        pickle.loads(pickle.dumps(objective)),
        RidgeObjective.from_batches([objective], 1),
    ):
        with pytest.raises(ValueError, match="theta's labels are not penalty_factor's labels"):
            form(w)
    with pytest.raises(ValueError, match="v's labels are not theta's labels"):
        RidgeObjective(SMALL_X, SMALL_Y, 1).hessp(w, factor)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_targets(table):
    y, swapped = table({"p": SMALL_X[:, 0], "q": SMALL_X[:, 1]}), pd.Series([0, 0], ["q", "p"])
    w = table({"p": [1, 0], "q": [0, 1]})
    good = {"X": SMALL_X, "w": w, "y_true": y, "alpha": swapped[::-1]}
    assert ridge_loss(**good).tolist() == [0, 0]
    for name, value in [("w", w[["q", "p"]]), ("alpha", swapped), ("intercept", swapped)]:
        with pytest.raises(ValueError, match=f"{name}'s labels are not y_true's column names"):
            ridge_loss(**good | {name: value})
    objective = pickle.loads(pickle.dumps(RidgeObjective(SMALL_X, y, 0).compress()))
    for call in (lambda: objective(w[["q", "p"]]), lambda: objective.with_alpha(swapped)):
        with pytest.raises(ValueError, match="labels are not y_true's column names"):
            call()


def test_candidates_of_one_target():
    objective = RidgeObjective(SMALL_X, SMALL_Y, pd.Series({"weak": 0.1, "strong": 9}))
    with pytest.raises(ValueError, match="theta's labels are not alpha's labels"):
        pickle.loads(pickle.dumps(objective))(pd.DataFrame({"strong": SMALL_W, "weak": SMALL_W}))


DAYS = pd.date_range("2020", periods=6)
DATE_SPELLINGS = {
    "datetime64": lambda days: days,
    "seconds": lambda days: days.as_unit("s"),
    "date": lambda days: pd.Index(days.date),
    "objects": lambda days: days.astype(object),
    "Arrow date": lambda days: pd.Index(days.date, dtype=pd.ArrowDtype(pa.date32())),
    "Arrow timestamp": lambda days: days.astype(pd.ArrowDtype(pa.timestamp("us"))),
    "categories": pd.CategoricalIndex,
    "a time zone": lambda days: days.tz_localize("Asia/Tokyo"),
}


@pytest.mark.parametrize("ours", DATE_SPELLINGS.values(), ids=DATE_SPELLINGS)
@pytest.mark.parametrize("theirs", DATE_SPELLINGS.values(), ids=DATE_SPELLINGS)
def test_dates_in_any_spelling(ours, theirs):
    X, y = pd.DataFrame(np.ones(6), ours(DAYS)), pd.Series(1.0, theirs(DAYS))
    assert ridge_loss(X, [1], y, 0) == 0
    with pytest.raises(ValueError, match="in another order"):
        ridge_loss(X, [1], y[::-1], 0)
    now, later = (
        pd.MultiIndex.from_product([["a", "b"], d]) for d in (ours(DAYS[:-1]), theirs(DAYS[1:]))
    )
    assert ridge_loss(pd.DataFrame(np.ones(10), now), [1], pd.Series(1.0, later), 0) == 0


def test_dates_as_features():
    X, w = pd.DataFrame(np.ones((1, 6)), columns=DAYS), pd.Series(0.0, DAYS.date)
    assert ridge_loss(X, w, [0], 0) == 0
    with pytest.raises(ValueError, match="labels are not X's column names"):
        ridge_loss(X, w[::-1], [0], 0)


@pytest.mark.parametrize("names", [("day", "shop"), (None, None)])
def test_levels_in_another_order(names):
    wide = pd.DataFrame(np.arange(12.0).reshape(6, 2), DAYS, ["a", "b"])
    X = wide.rename_axis(index=names[0], columns=names[1]).stack(future_stack=True).to_frame()
    assert ridge_loss(X, [1], X[0].swaplevel(), 0) == 0
    with pytest.raises(ValueError, match="in another order"):
        ridge_loss(X, [1], X[0].swaplevel().sort_index(), 0)
