"""What an objective gives after X's container has changed."""

import contextlib
import copy
import gc
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from reference import SMALL_W, SMALL_X, SMALL_Y, assert_close
from ridgeloss import RidgeObjective, ridge_loss

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


def test_a_write_to_the_frame_that_x_was_taken_from():
    frame = pd.DataFrame({"a": [1.0, 2, 3], "y": [1.0, 2, 3]})
    objective = RidgeObjective(frame.drop(columns="y"), frame.y, 0)
    frame.loc[0, "a"] = 100
    assert objective([1]) == 0


@pytest.mark.parametrize("derive", [lambda o: o, copy.copy, lambda o: o.with_alpha(0)])
def test_a_column_replaced_and_another_written(derive):
    frame = pd.DataFrame({"a": [1.0, 2, 3], "b": [1.0, 1, 1]})
    objective = derive(RidgeObjective(frame, np.zeros(3), 0))
    frame["b"] *= 10
    frame.loc[0, "a"] = 5
    assert_close(objective([1, 1]), 29 / 3)


def test_a_frame_sorted_or_widened():
    frame = pd.DataFrame(SMALL_X, columns=["a", "b"]).assign(y=SMALL_Y)
    objective = RidgeObjective(frame[["a", "b"]], frame.y, 0.5)
    frame.sort_values("a", ascending=False, inplace=True)
    frame.insert(0, "c", 7)
    assert_close(objective(SMALL_W), 17 / 3)


def test_a_null_in_a_nullable_column():
    column = pd.array([1, 2, 3], "Int64")
    frame = pd.DataFrame({"a": column}, copy=False)
    objective = RidgeObjective(frame, [1, 2, 3], 0)
    frame.loc[0, "a"] = None  # on a copy
    assert objective([1]) == 0
    column[1] = None  # in the memory that is borrowed
    for use in (lambda o: o([1]), RidgeObjective.minimizer, pickle.dumps):
        with pytest.raises(ValueError, match="column 'a' has a missing value in row 1"):
            use(objective)


@pytest.mark.parametrize("mask", [np.ma.nomask, False])
def test_a_new_mask(mask):
    X = np.ma.array(SMALL_X, mask=mask, copy=True)
    objective = RidgeObjective(X, SMALL_Y, 0.5)
    X[2, 1] = np.ma.masked
    with pytest.raises(ValueError, match=r"X\[2, 1\] is masked"):
        objective(SMALL_W)


def test_sparse_values_replaced_and_indices_sorted():
    X = sp.csr_array([[1.0, 2], [3, 4]])[:, [1, 0]]
    objective = RidgeObjective(X, [0, 0], 0)
    X.data = X.data.astype("f4")
    assert objective([1, 0]) == 10
    X.max()
    with pytest.raises(ValueError, match="replaced after the objective was made"):
        objective([1, 0])


def test_scipy_may_tidy_a_matrix():
    X = sp.csr_array(([5.0, 1, 2, 0], [1, 0, 0, 2], [0, 4]))
    objective = RidgeObjective(X, [0], 0)
    for tidy in (X.check_format, X.max, X.eliminate_zeros):
        tidy()
        assert objective([1, -1, 1]) == 4, tidy.__name__


@pytest.mark.parametrize("spell", [lambda a: a[::2], lambda a: pd.DataFrame(a[::2], copy=False)])
def test_the_owner_of_a_view_lets_go_of_its_memory(spell):
    owner = np.ones((100_000, 10))
    objective = RidgeObjective(spell(owner), np.zeros(50_000), 0)
    owner.resize((2, 2), refcheck=False)
    for use in (lambda o: o(np.ones(10)), RidgeObjective.compress, pickle.dumps):
        with pytest.raises(ValueError, match="resized in place"):
            use(objective)


def set_item(key, value):
    return lambda X: X.__setitem__(key, value)


def set_attribute(name, change):
    return lambda X: setattr(X, name, change(getattr(X, name)))


def unsorted(make, index_type):
    def spell(values):
        X = make(values[::-1, ::-1])[[3, 2, 1, 0]][:, [2, 1, 0]]
        X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
        return X

    return spell


def frame_of(dtypes):
    return lambda values: pd.DataFrame(values, columns=list("abc")).astype(dtypes)


PANDAS_EDITS = [
    lambda X: X.loc.__setitem__((0, "a"), 50),
    lambda X: X.loc.__setitem__((2, "b"), None),
    lambda X: X.iloc.__setitem__(1, 7),
    lambda X: X.__setitem__("b", X["b"] * 10),
    lambda X: X.sort_values("a", ascending=False, inplace=True),
    lambda X: X.insert(0, f"before {X.columns[0]}", 1.0),
    lambda X: X.drop(columns="c", inplace=True, errors="ignore"),
    set_attribute("index", lambda index: index[::-1]),
]
SPARSE_EDITS = [
    lambda X: X.sort_indices(),
    lambda X: X.max(),
    lambda X: X.eliminate_zeros(),
    lambda X: X.resize((3, 3)),
    lambda X: X.data.__imul__(2),
    set_item(([0, 1], [0, 1]), 9),
    set_attribute("data", lambda data: data * 3),
    set_attribute("indices", np.copy),
]
POLARS_EDITS = [
    set_item((0, "a"), 50),
    set_item((2, "b"), None),
    lambda X: X.extend(X.clone()),
    lambda X: X.replace_column(0, X["a"] * 2),
    lambda X: X.shrink_to_fit(in_place=True),
]
MASKED_EDITS = [set_item((0, 0), 50), set_item((2, 1), np.ma.masked), lambda X: X.sort(axis=0)]
CONTAINERS = {
    "pandas": (frame_of(float), PANDAS_EDITS),
    "pandas, mixed": (frame_of({"a": int, "b": "Float64", "c": object}), PANDAS_EDITS),
    "pandas, Arrow": (frame_of({"b": "double[pyarrow]"}), PANDAS_EDITS),
    "csr": (unsorted(sp.csr_array, "i4"), SPARSE_EDITS),
    "csc": (unsorted(sp.csc_array, "i4"), SPARSE_EDITS),
    "csr, converted indices": (unsorted(sp.csr_array, "i2"), SPARSE_EDITS[4:5] + SPARSE_EDITS[6:]),
    "polars": (lambda v: pl.DataFrame(v.tolist(), list("abc"), orient="row"), POLARS_EDITS),
    "arrow": (lambda v: pa.table(list(v.T.copy()), list("abc")), [lambda X: X.combine_chunks()]),
    "masked": (np.ma.array, MASKED_EDITS),
}
VALUES = np.array([[0.0, 2, 3], [4, 5, 0], [7, 0, 9], [1, 11, 12]])


def loss_of(X):
    """Of the container as it is now, or None if it no longer has one."""
    with contextlib.suppress(ValueError):
        return ridge_loss(X, [1, 10, 100], np.arange(4), 0, decimals=None)
    return None


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@seeded
@given(st.sampled_from(list(CONTAINERS)), st.data())
def test_edits_give_a_state_that_x_has_had_or_a_refusal(name, data):
    spell, edits = CONTAINERS[name]
    X = spell(VALUES.copy())
    objective, states = RidgeObjective(X, np.arange(4), 0), [loss_of(X)]
    for edit in data.draw(st.lists(st.sampled_from(range(len(edits))), min_size=1, max_size=4)):
        edits[edit](X)
        gc.collect(0)
        states.append(loss_of(X))
        if name.startswith(("pandas", "polars", "arrow")):  # these copy on write
            assert objective([1, 10, 100]) == states[0]
            continue
        with contextlib.suppress(ValueError):
            assert objective([1, 10, 100]) in (states[0], states[-1])


@seeded
@given(st.sampled_from([int, float, str, pd.Timestamp]), st.data())
def test_reordered_labels_give_the_right_value_or_a_refusal(kind, data):
    def labels(count):
        numbers = st.lists(st.integers(0, 9), min_size=count, max_size=count, unique=True)
        return [kind(number) for number in data.draw(numbers)]

    rows, features, targets = labels(4), labels(3), labels(2)
    arguments = {
        "X": pd.DataFrame(VALUES, rows, features),
        "y_true": pd.DataFrame(VALUES[:, :2] ** 2, rows, targets),
        "w": pd.DataFrame(VALUES[1:, 1:], features, targets),
        "sample_weight": pd.Series([1, 2, 3, 4], rows),
        "penalty_factor": pd.Series([1, 2, 3], features),
        "alpha": pd.Series([1, 2], targets),
        "intercept": pd.Series([3, 4], targets),
    }
    expected = ridge_loss(**{name: value.to_numpy() for name, value in arguments.items()})
    name = data.draw(st.sampled_from(list(arguments)))
    value = arguments[name]
    axis = data.draw(st.integers(0, value.ndim - 1))
    order = data.draw(st.permutations(range(value.shape[axis])))
    arguments[name] = value.take(order, axis=axis)
    if order == sorted(order):
        assert_close(ridge_loss(**arguments), expected)
    else:
        with pytest.raises(ValueError, match="align it with"):
            ridge_loss(**arguments)
