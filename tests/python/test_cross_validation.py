from fractions import Fraction

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import KFold, cross_val_predict

from held_out import by_refitting, predict_by_refitting
from reference import eliminate, fractions
from ridgeloss import RidgeObjective

SPELLINGS = {
    "array": np.asarray,
    "float32 columns": lambda X: np.asfortranarray(X, np.float32),
    "CSR": sp.csr_array,
    "CSC": sp.csc_array,
    "pandas": lambda X: pd.DataFrame(X).astype({1: "f4"}),
    "chunked Arrow": lambda X: pa.concat_tables(
        pa.table({str(j): x for j, x in enumerate(part.T)}) for part in np.array_split(X, 3)
    ),
    "Dask": lambda X: da.from_array(X, (7, -1)),
}


def every_kind_of_folds(n):
    """The argument, and the labels that it means."""
    consecutive = np.concatenate(
        [[i] * len(test) for i, (_, test) in enumerate(KFold(4).split(range(n)))]
    )
    shuffled = np.random.default_rng(0).permutation(n) % 9
    return [(None, np.arange(n)), (4, consecutive), (shuffled, shuffled)]


def test_known_values():
    objective = RidgeObjective([[1], [2], [3], [4]], [1, 3, 2, 6], 9, fit_intercept=True)
    assert_allclose(objective.cross_validate([0, 0.5]), [4.002267574, 4.627777778], rtol=1e-9)
    assert_allclose(objective.cross_validate([0, 0.5], folds=2), [21, 2.6], rtol=1e-12)


def test_known_predictions():
    objective = RidgeObjective([[1], [2], [3], [4]], [1, 3, 2, 6], 0.5, fit_intercept=True)
    assert_allclose(objective.cross_val_predict(), [13 / 6, 2.3, 4.1, 2.5], rtol=1e-12)
    assert_allclose(objective.cross_val_predict(2), [2, 2.8, 2.6, 3], rtol=1e-12)


def test_a_row_that_alone_determines_a_parameter():
    X = [[1, 0], [2, 0], [3, 0], [4, 0], [5, 250_000]]
    errors = RidgeObjective(X, [1, 3, 2, 6, 4], 0, fit_intercept=True).cross_validate([0, 0.2])
    assert_allclose(errors, [4.45181406, 4.18078143], rtol=1e-8)


def test_residuals_far_below_y():
    x = np.linspace(0, 1, 200)
    X, y = (
        x[:, None] ** np.arange(1, 15),
        np.sin(3 * x) + 1e-8 * np.random.default_rng(0).normal(size=200),
    )
    one, two = (RidgeObjective(X, t, 0, fit_intercept=True) for t in (y, np.column_stack([y, y])))
    assert_allclose(one.cross_validate([0]), 1.035e-16, rtol=1e-3)
    folds = np.arange(200) % 5
    assert_allclose(two.cross_validate([0], folds)[0], one.cross_validate([0], folds)[0], rtol=1e-6)


@pytest.mark.parametrize("others", [0, 300], ids=["tall", "wide"])
@pytest.mark.parametrize("folds", [None, 5])
def test_a_lag_between_timestamps_in_any_order(others, folds):
    rng, n = np.random.default_rng(0), 200
    t, lag = 1.7e15 + np.sort(rng.integers(0, 3 * 10**13, n)), rng.integers(0, 300, n)
    X = np.column_stack([t, t + lag, 1e-3 * rng.normal(size=(n, others))])
    y, labels = lag / 30 + 0.1 * rng.normal(size=n), np.arange(n) % (folds or n)
    expected = by_refitting(X - X[0], y, [1e-3], labels, fit_intercept=True)
    assert 0.008 < expected[0] < 0.013
    for order in (np.arange(n), rng.permutation(n)):
        objective = RidgeObjective(X[order], y[order], 0, fit_intercept=True)
        assert_allclose(objective.cross_validate([1e-3], labels[order]), expected, rtol=1e-3)


@pytest.mark.parametrize("spell", [np.asarray, sp.csc_array, SPELLINGS["Dask"]])
@pytest.mark.parametrize("folds", [None, 3])
def test_integers_beyond_a_double(spell, folds):
    rng = np.random.default_rng(0)
    small = rng.integers(0, 10**6, (140, 1))
    y = small[:, 0] + rng.normal(size=140)
    near, far = (
        RidgeObjective(X, y, 0, fit_intercept=True) for X in (small, spell(small + 17 * 10**17))
    )
    assert_allclose(far.cross_validate([0], folds), near.cross_validate([0], folds), rtol=1e-6)
    assert_allclose(far.cross_val_predict(folds), near.cross_val_predict(folds), rtol=0, atol=1e-6)


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
@pytest.mark.parametrize(("n", "m"), [(30, 4), (14, 25)])
@pytest.mark.parametrize("options", ["none", "all", "a free column"])
@pytest.mark.parametrize("targets", [(), (3,)], ids=["one target", "as many as alphas"])
def test_agrees_with_refitting(spell, n, m, options, targets):
    rng, alphas = np.random.default_rng(0), [0.3, 0, 1e-3]
    X, y = rng.normal(size=(n, m)).astype("f4").astype(float), rng.normal(size=(n, *targets))
    settings = {}
    if options != "none":
        settings = {
            "fit_intercept": True,
            "sample_weight": rng.random(n) * (np.arange(n) % 5 > 0),
            "penalty_factor": rng.uniform(0.5, 2, m) * (np.arange(m) >= (options != "all")),
        }
    objective = RidgeObjective(spell(X), y, 5, **settings)
    for folds, labels in every_kind_of_folds(n):
        expected = by_refitting(X, y, alphas, labels, **settings)
        assert_allclose(
            objective.cross_validate(alphas, folds), expected, rtol=1e-9, err_msg=str(folds)
        )
        expected = predict_by_refitting(X, y, alphas, labels, **settings)
        assert_allclose(objective.with_alpha(alphas).cross_val_predict(folds), expected, atol=1e-8)


@pytest.mark.parametrize(("n", "m"), [(60, 5), (20, 40)])
def test_agrees_with_scikit_learn(n, m):
    rng, alphas = np.random.default_rng(0), np.array([0.01, 1, 30])
    X, y, s = rng.normal(size=(n, m)), rng.normal(size=(n, 3)), rng.uniform(1, 2, n)
    model = RidgeCV(alphas * s.sum(), store_cv_results=True).fit(X, y, sample_weight=s)
    ours = RidgeObjective(X, y, 0, fit_intercept=True, sample_weight=s).cross_validate(alphas)
    assert_allclose(ours, model.cv_results_.mean(axis=0).T * n / s.sum(), rtol=1e-9)
    pooled = [np.mean((cross_val_predict(Ridge(a * n), X, y, cv=7) - y) ** 2, 0) for a in alphas]
    assert_allclose(RidgeObjective(X, y, 0, fit_intercept=True).cross_validate(alphas, 7), pooled)


@pytest.mark.parametrize(("n", "m"), [(40, 5), (12, 20)])
@pytest.mark.parametrize(
    "kind", ["microseconds", "int64", "one-hot", "same rows", "rounding", "scales"]
)
@pytest.mark.parametrize("spell", [np.asarray, sp.csr_array, pd.DataFrame])
@pytest.mark.parametrize("k", [1, 2])
def test_hard_columns(n, m, kind, spell, k):
    rng, alphas = np.random.default_rng(0), [0, 1e-9, 1e-3, 10]
    X, y = rng.normal(size=(n, m)), rng.normal(size=(n, k))
    if kind == "microseconds":
        X[:, 0] = 1.7e15 + rng.integers(0, 10**9, n)
    elif kind == "int64":
        X = (100 * X).astype(np.int64)
        X[:, 0] = 1_700_000_000_000_000_000 + rng.integers(0, 10**9, n)
    elif kind == "one-hot":
        X[:, :3] = np.eye(3)[np.arange(n) % 3]
    elif kind == "same rows":
        X[3] = X[1]
    elif kind == "rounding":
        X[:, 0] = rng.choice([0.3, 0.1 + 0.2], n)
    else:
        X[:, :2] *= [1e9, 1e5]
    objective = RidgeObjective(spell(X), y, 0, fit_intercept=True)
    for folds, labels in every_kind_of_folds(n):
        expected = by_refitting(X, y, alphas, labels, fit_intercept=True)
        assert_allclose(
            objective.cross_validate(alphas, folds), expected, rtol=1e-6, err_msg=str(folds)
        )


@pytest.mark.parametrize(
    "kind", ["graded", "steeply graded", "offset", "heavy rows", "close rows", "tiny", "huge"]
)
@pytest.mark.parametrize("spell", [np.asarray, sp.csc_array])
def test_wide_rows_whose_gram_matrix_hides_signal(kind, spell):
    rng, n, alphas = np.random.default_rng(0), 10, [0, 1e-6, 1]
    X, y, s = rng.normal(size=(n, 12)), rng.normal(size=(n, 2)), np.ones(n)
    if kind == "heavy rows":
        s[:2] = 1e13
    elif kind == "close rows":
        X[1] = X[0] + 1e-7 * X[1]
    elif kind == "offset":
        X += 1e6
    else:
        graded = np.logspace(0, 8, 12)
        X *= {"graded": graded, "steeply graded": graded**2, "tiny": 1e-160, "huge": 1e160}[kind]

    def exact(alpha):
        errors = []
        for i in range(n):
            A, b, weights = (fractions(np.delete(a, i, 0)) for a in (X, y, s))
            gram = A @ A.T + np.diag(Fraction(alpha * s.sum()) / weights)
            predictions = [fractions(X[i]) @ A.T @ eliminate(gram, target) for target in b.T]
            errors.append((predictions - fractions(y[i])).astype(float))
        return s @ np.square(errors) / s.sum()

    actual = RidgeObjective(spell(X), y, 0, sample_weight=s).cross_validate(alphas)
    assert_allclose(actual, [exact(alpha) for alpha in alphas], rtol=1e-7)


@pytest.mark.parametrize("k", [1, 2])
@pytest.mark.parametrize("folds", [None, 4])
def test_a_huge_row_of_no_weight(k, folds):
    rng = np.random.default_rng(0)
    X, y, s = rng.normal(size=(40, 3)), rng.normal(size=(40, k)), np.arange(40) != 3
    expected = RidgeObjective(X, y, 0, sample_weight=s).cross_validate([1], folds)
    X[3] = y[3] = 1e200
    assert_allclose(RidgeObjective(X, y, 0, sample_weight=s).cross_validate([1], folds), expected)


def test_many_tiles_and_many_folds():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60_000, 40)), rng.normal(size=60_000)
    labels, alphas = rng.integers(0, 3, 60_000), [0.01, 1]
    X[:, 0] = 1.7e9 + np.arange(60_000)
    objective = RidgeObjective(X, y, 0, fit_intercept=True)
    expected = by_refitting(X, y, alphas, labels, fit_intercept=True)
    assert_allclose(objective.cross_validate(alphas, labels), expected, rtol=1e-10)
    few = RidgeObjective(X[:200], y[:200], 0, fit_intercept=True)
    assert_allclose(few.cross_validate(alphas, 200), few.cross_validate(alphas), rtol=1e-9)


def test_large_sparse_data_gets_its_folds_by_iteration():
    n = 40_000  # a factor would be refused
    X = sp.eye_array(n, format="csr")[np.arange(2 * n) % n]
    objective = RidgeObjective(X, np.ones(2 * n), 0)
    assert_allclose(objective.cross_validate([1 / (2 * n)], 2), [0.25], rtol=1e-9)
    with pytest.raises(
        ValueError, match=r"leave-one-out needs .* more than 2\^30 numbers; pass folds"
    ):
        objective.cross_validate([1])


X_SMALL, Y_SMALL = np.arange(12.0).reshape(6, 2) ** 2, np.array([1.0, 3, 2, 6, 4, 9])
GROUPS = ["a", "b", "c", "a", "b", "c"]


@pytest.mark.parametrize(
    "spell",
    [
        tuple,
        np.array,
        pd.Series,
        pd.Categorical,
        pl.Series,
        pa.array,
        lambda groups: [{"a": 1, "b": "1", "c": 2.5}[g] for g in groups],
        lambda groups: pd.to_datetime([f"2020-01-0{ord(g) - 96}" for g in groups]),
        lambda groups: da.from_array(np.array(groups), 4),
        lambda groups: [{"a": 2**63 + 1, "b": 2**63 + 2, "c": 5}[g] for g in groups],
        lambda groups: [{"a": 2**53 + 1, "b": 2**53, "c": 0.5}[g] for g in groups],
        lambda groups: pl.Series([2**100 + ord(g) for g in groups], dtype=pl.Int128),
        lambda groups: pa.table({"group": pa.array(groups).dictionary_encode()}),
        lambda groups: pd.MultiIndex.from_arrays([groups, groups]),
    ],
)
@pytest.mark.parametrize("spell_x", [np.asarray, lambda X: da.from_array(X, (4, -1))])
def test_labels_of_any_container(spell, spell_x):
    expected = by_refitting(X_SMALL, Y_SMALL, [1], np.array(GROUPS))
    assert_allclose(
        RidgeObjective(spell_x(X_SMALL), Y_SMALL, 0).cross_validate([1], spell(GROUPS)), expected
    )


HOLED = ["a", "b", None, "a", "b", "c"]
WITH_A_NULL = [
    pa.array(HOLED).dictionary_encode(),
    pa.chunked_array([pa.array(HOLED).dictionary_encode(null_encoding="encode")]),
    pa.table({"group": pa.array(HOLED).dictionary_encode()}),
    pl.Series(HOLED, dtype=pl.Categorical),
    pl.DataFrame({"group": [1, 2, None, 1, 2, 3]}, {"group": pl.Int128}),
    pd.MultiIndex.from_arrays([GROUPS, HOLED]),
    pd.Series(list(zip(GROUPS, HOLED, strict=True))),
    pd.CategoricalIndex(HOLED),
    np.ma.masked_equal([1, 2, 0, 1, 2, 3], 0),
]
if hasattr(np.dtypes, "StringDType"):
    WITH_A_NULL.append(
        np.array([g or np.nan for g in HOLED], np.dtypes.StringDType(na_object=np.nan))
    )


@pytest.mark.parametrize("folds", WITH_A_NULL, ids=lambda folds: type(folds).__name__)
def test_a_null_label_in_any_container(folds):
    with pytest.raises(ValueError, match=r"folds\[2\] is missing"):
        RidgeObjective(X_SMALL, Y_SMALL, 0).cross_validate([1], folds)


def test_a_dask_frame():
    rows = pd.DataFrame(X_SMALL, columns=["p", "q"]).assign(y=Y_SMALL, group=GROUPS)
    frame = dd.from_pandas(rows, npartitions=2)
    lazy, plain = RidgeObjective(frame[["p", "q"]], frame.y, 0), RidgeObjective(X_SMALL, Y_SMALL, 0)
    assert_allclose(lazy.cross_validate([1], frame.group), plain.cross_validate([1], GROUPS))
    assert_allclose(lazy.cross_validate([1]), plain.cross_validate([1]))
    with pytest.raises(ValueError, match="an integer folds needs known lengths"):
        lazy.cross_validate([1], 2)


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        (([1], 1), ValueError, "folds must be from 2 to X's 6 rows, not 1"),
        (([1], 7), ValueError, "folds must be from 2 to X's 6 rows, not 7"),
        (([1], 2.0), TypeError, "folds must be None, an integer, a label for each row or"),
        (([1], [[0, 1], [2]]), ValueError, "folds must hold one label for each"),
        (([1], [0, 1]), ValueError, r"folds has shape \(2,\), but X has shape \(6, 2\)"),
        (([1], [0, 1, None, 0, 1, 0]), ValueError, r"folds\[2\] is missing"),
        (([1], ["a", "b", "a", np.nan, "a", "b"]), ValueError, r"folds\[3\] is missing"),
        (([1], pa.array([0, 1, 0, 1, None, 1])), ValueError, r"folds\[4\] is missing"),
        (([1], ["a"] * 6), ValueError, "fold 'a' has all the weight"),
        (([1], pd.Series(GROUPS)[::-1]), ValueError, "folds has X's index in another order"),
        (([1, -1],), ValueError, r"alphas\[1\] is negative"),
        (([[1]],), ValueError, "alphas must be a number or 1-D"),
    ],
)
def test_bad_arguments(arguments, kind, message):
    with pytest.raises(kind, match=message):
        RidgeObjective(pd.DataFrame(X_SMALL), Y_SMALL, 0).cross_validate(*arguments)


def test_what_cannot_be_held_out():
    with pytest.raises(ValueError, match="a compressed objective has no rows to hold out"):
        RidgeObjective(X_SMALL, Y_SMALL, 0).compress().cross_validate([1])
    half = RidgeObjective(X_SMALL, Y_SMALL, 0, sample_weight=[0, 0, 0, 1, 1, 1])
    with pytest.raises(ValueError, match="fold 1 has all the weight"):
        half.cross_validate([1], 2)
    with pytest.raises(ValueError, match="one row has all the weight"):
        RidgeObjective(X_SMALL, Y_SMALL, 0, sample_weight=np.eye(6)[2]).cross_validate([1])
    with pytest.raises(ValueError, match="call cross_val_predict before compress"):
        RidgeObjective(X_SMALL, Y_SMALL, 0).compress().cross_val_predict()


@pytest.mark.parametrize("folds", [None, 2, GROUPS])
@pytest.mark.parametrize("m", [2, 9])
@pytest.mark.parametrize("spell", [np.asarray, sp.csc_array])
def test_a_bad_value_has_its_place_among_all_rows(folds, m, spell):
    X = np.random.default_rng(0).normal(size=(6, m))
    X[4, 1] = np.nan
    with pytest.raises(ValueError, match=r"X\[4, 1\] is NaN"):
        RidgeObjective(spell(X), Y_SMALL, 0).cross_validate([1], folds)


def test_no_features_and_no_alphas():
    objective = RidgeObjective(np.empty((3, 0)), [0, 0, 3], 0, fit_intercept=True)
    for folds in (None, 3):
        assert_allclose(objective.cross_validate([1], folds), [4.5])
        assert objective.cross_validate([], folds).shape == (0,)


def test_an_alpha_for_each_of_many_targets():
    rng = np.random.default_rng(0)
    X, y, alphas = (
        rng.normal(size=(30, 5)),
        rng.normal(size=(30, 70)),
        rng.choice(np.logspace(-3, 1, 50), 70),
    )
    actual = RidgeObjective(X, y, alphas).cross_val_predict(3)
    assert_allclose(actual, predict_by_refitting(X, y, alphas, np.arange(30) // 10), atol=1e-10)


@pytest.mark.parametrize("m", [3, 40])
@pytest.mark.parametrize("spell", [np.asarray, sp.csr_array, pd.DataFrame])
def test_dask_blocks_that_are_worth_a_factor(m, spell):
    rng, n, alphas = np.random.default_rng(0), 1500, [0, 0.1]
    X, y = rng.normal(size=(n, m)) * (rng.random((n, m)) < 0.5), rng.normal(size=(n, 2))
    X[:, 0], X[:, 1], X[:, 2] = 1.7e9 + np.arange(n), np.arange(n) == 7, 20.1
    options = {
        "fit_intercept": True,
        "sample_weight": rng.integers(0, 3, n) * (np.arange(n) < 1200),
    }
    lazy = RidgeObjective(spell(X), da.from_array(y, (400, -1)), alphas, **options)
    plain = RidgeObjective(X, y, alphas, **options)
    for folds in (
        None,
        5,
        rng.choice(["a", "b", "c"], n),
        np.arange(n) // 3,
        KFold(3, shuffle=True, random_state=0),
    ):
        assert_allclose(
            lazy.cross_validate(alphas, folds), plain.cross_validate(alphas, folds), rtol=1e-9
        )
        assert_allclose(lazy.cross_val_predict(folds), plain.cross_val_predict(folds), atol=1e-8)


@pytest.mark.parametrize("spell", [np.asarray, lambda X: da.from_array(X, (2000, -1))])
def test_progress(spell, capsys):
    rng = np.random.default_rng(0)
    objective = RidgeObjective(spell(rng.normal(size=(6000, 9))), rng.normal(size=6000), 1)
    quiet = objective.cross_validate([1], 3), objective.cross_val_predict()
    assert capsys.readouterr().err == ""
    assert (objective.cross_validate([1], 3, progress=True) == quiet[0]).all()
    assert (objective.cross_val_predict(progress=True) == quiet[1]).all()
    shown = capsys.readouterr().err
    assert "cross_validate: 100%" in shown
    assert "cross_val_predict: 100%" in shown


def test_the_bar_moves_within_a_fold(monkeypatch):
    shares = []

    def update(bar, step):
        bar.n += step
        shares.append(bar.n)
        if len(set(shares)) > 3:
            raise KeyboardInterrupt

    monkeypatch.setattr("tqdm.auto.tqdm.update", update)
    endless = RidgeObjective(np.broadcast_to(1.0, (10**6, 2000)), np.ones(10**6), 1)
    with pytest.raises(KeyboardInterrupt):
        endless.cross_validate([1], 2, progress=True)
    assert shares == sorted(shares)
    assert 0 < shares[-1] < 0.5
