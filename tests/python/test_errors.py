import datetime
import re

import numpy as np
import pytest

from reference import SMALL_W, SMALL_X, SMALL_Y
from ridgeloss import RidgeObjective, ridge_loss

GOOD = {
    "X": SMALL_X,
    "w": SMALL_W,
    "y_true": SMALL_Y,
    "alpha": 0.5,
    "intercept": 0.0,
    "sample_weight": np.array([1.0, 1, 0]),
    "penalty_factor": np.array([1.0, 0]),
}
LAST = {
    "X": "X[2, 1]",
    "w": "w[1]",
    "y_true": "y_true[2]",
    "alpha": "alpha",
    "intercept": "intercept",
    "sample_weight": "sample_weight[2]",
    "penalty_factor": "penalty_factor[1]",
}


def refused(kind, message, **changes):
    """Both interfaces must refuse these arguments, with this message."""
    arguments = GOOD | changes
    with pytest.raises(kind, match=re.escape(message)):
        ridge_loss(**arguments)
    if {"w", "intercept", "decimals"}.isdisjoint(changes):
        del arguments["w"], arguments["intercept"]
        for use in (
            lambda o: o(SMALL_W),
            lambda o: o.hessp(SMALL_W, SMALL_W),
            RidgeObjective.compress,
        ):
            with pytest.raises(kind, match=re.escape(message)):
                use(RidgeObjective(**arguments))


def ending_in(name, value, dtype=float):
    spoiled = np.array(GOOD[name], dtype)
    spoiled.reshape(-1)[-1] = value
    return {name: spoiled}


@pytest.mark.parametrize("name", GOOD)
def test_bad_values_are_placed_even_under_a_zero_weight(name):
    refused(ValueError, f"{LAST[name]} is NaN", **ending_in(name, np.nan))
    refused(ValueError, f"{LAST[name]} is infinite", **ending_in(name, np.inf))
    refused(ValueError, f"{LAST[name]} is infinite", **ending_in(name, -np.inf))
    refused(ValueError, f"{LAST[name]} is missing", **ending_in(name, None, object))
    refused(ValueError, f"{name} has a number that float64", **ending_in(name, 10**400, object))
    masked = np.ma.masked_invalid(ending_in(name, np.nan)[name])
    refused(ValueError, f"{LAST[name]} is masked", **{name: masked})


@pytest.mark.parametrize("name", ["alpha", "sample_weight", "penalty_factor"])
def test_negative_values(name):
    refused(ValueError, f"{LAST[name]} is negative", **ending_in(name, -1e-9))


@pytest.mark.parametrize("name", GOOD)
def test_what_is_not_a_real_number(name):
    for dtype, what in [(complex, "complex"), (str, "text"), ("M8[s]", "dates"), ("m8[s]", "time")]:
        values = np.array(GOOD[name]).astype(int).astype(dtype)
        refused(TypeError, f"{name} must hold real numbers, not {what}", **{name: values})
    for item in ("1", 1j, datetime.date(2020, 1, 1), {1: 2}):
        message = f"{LAST[name]} is of type {type(item).__name__}"
        refused(TypeError, message, **ending_in(name, item, object))


def test_masks_inside_a_list():
    refused(ValueError, "X[1, 0] is masked", X=[[1, 2], np.ma.masked_equal([3, 4], 3), [5, 6]])
    refused(ValueError, "y_true[1] is masked", y_true=[0, np.ma.masked, 2])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": [1, 2, 3]}, "X must be 2-D, but has shape (3,); use X.reshape(-1, 1)"),
        ({"X": np.ones((3, 2, 1))}, "X must be 2-D, but has shape (3, 2, 1)"),
        ({"X": [[1, 2], [3], [5, 6]]}, "X is ragged"),
        ({"X": np.ones((0, 2)), "y_true": [], "sample_weight": None}, "X has no rows"),
        ({"y_true": [1, 2]}, "y_true has shape (2,), but X has shape (3, 2)"),
        ({"y_true": 1}, "y_true has shape (), but X has shape (3, 2)"),
        ({"y_true": [[0, 1, 2]]}, "did you mean y_true.T?"),
        ({"y_true": np.ones((3, 0))}, "y_true has shape (3, 0)"),
        ({"w": [1, 2, 3]}, "w has shape (3,), but X has shape (3, 2), so w must be (2,) or (2, k)"),
        ({"w": np.ones((5, 2))}, "did you mean w.T?"),
        ({"w": np.ones((2, 1, 1))}, "did you mean np.reshape(w, -1)?"),
        (
            {"w": SMALL_W, "y_true": np.ones((3, 2))},
            "w has shape (2,), but y_true has shape (3, 2)",
        ),
        ({"w": np.ones((2, 1)), "y_true": np.ones((3, 2))}, "so w must be (2, 2)"),
        ({"alpha": [1], "w": SMALL_W}, "alpha has shape (1,), but w has shape (2,)"),
        ({"alpha": [1], "w": np.ones((2, 2))}, "alpha must be a number or have shape (2,)"),
        ({"alpha": [[1]]}, "alpha must be a number or 1-D"),
        ({"intercept": [1, 2]}, "intercept has shape (2,), but w has shape (2,)"),
        ({"sample_weight": 1}, "sample_weight has shape ()"),
        ({"sample_weight": np.ones((3, 2))}, "sample_weight must be (3,) or (3, 1)"),
        ({"sample_weight": [0, 0, 0]}, "sample_weight sums to zero"),
        ({"penalty_factor": [1]}, "penalty_factor has shape (1,), but X has shape (3, 2)"),
        ({"w": [[1, 1], [np.nan, 1]]}, "w[1, 0] is NaN"),
        ({"w": np.ones((2, 2)), "alpha": [1, -1]}, "alpha[1] is negative"),
        ({"w": np.ones((2, 2)), "y_true": [[1, 1], [1, np.nan], [1, 1]]}, "y_true[1, 1] is NaN"),
    ],
)
def test_shapes(changes, message):
    refused(ValueError, message, **changes)


def test_decimals_must_be_an_integer():
    refused(TypeError, "decimals must be an integer, not float", decimals=2.0)


@pytest.mark.parametrize("order", "CF")
def test_a_bad_value_deep_in_a_threaded_pass(order):
    X = np.ones((100_000, 7), order=order)
    X[98_765, 4] = np.inf
    with pytest.raises(ValueError, match=r"^X\[98765, 4\] is infinite$"):
        ridge_loss(X, np.zeros(7), np.zeros(len(X)), 0)


def test_overflow():
    refused(OverflowError, "the loss is beyond", w=[1e200, 0])
    refused(OverflowError, "the sum of sample_weight", sample_weight=[1e308] * 3)
    with pytest.raises(OverflowError):
        ridge_loss([[0]], [1e200], [0], 1)
    with pytest.raises(OverflowError):
        ridge_loss([[1e300, -1e300]], [1e300, 1e300], [0], 0)  # infinity minus infinity
    steep = RidgeObjective([[1e300]], [1e100], 0)
    assert steep([0]) == 1e200
    with pytest.raises(OverflowError, match="gradient"):
        steep.value_and_grad([0])
    with pytest.raises(OverflowError, match="Hessian product"):
        steep.hessp([0], [1])
    with pytest.raises(OverflowError, match="norm of a column"):
        RidgeObjective(np.full((9, 1), 1e308), np.ones(9), 0).compress()
    with pytest.raises(OverflowError, match="minimiser"):
        RidgeObjective([[1e-300]], [1e300], 0).minimizer()


def test_a_theta_in_place_of_w():
    with pytest.raises(ValueError, match=r"pass theta\[:-1\] and intercept=theta\[-1\]"):
        ridge_loss([[1, 2]], [1, 2, 3], [0], 0)
