import datetime
import gc
import io
import pickle
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest

from reference import DTYPES, SMALL_W, SMALL_X, SMALL_Y, Problem, assert_close, random_problem
from ridgeloss import RidgeObjective, ridge_loss

LIBRARIES = {
    "pandas": pa.Table.to_pandas,
    "pandas-split": lambda t: t.to_pandas(split_blocks=True),
    "pandas-nullable": lambda t: t.to_pandas().convert_dtypes(),
    "pandas-arrow": lambda t: t.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda t: pl.from_arrow(t, rechunk=False),
    "pyarrow": lambda t: t,
    "pyarrow-batch": lambda t: t.combine_chunks().to_batches()[0],
}
every_library = pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)


def mixed(n, k=None):
    """A problem, and its X as a table with two columns of each dtype."""
    dtypes = [dtype for dtype in DTYPES if dtype.char not in "eg"] * 2
    problem = random_problem(n, len(dtypes), k)
    columns = [abs(9 * x).round().astype(t) for x, t in zip(problem.X.T, dtypes, strict=True)]
    problem.X = np.column_stack(columns).astype(float)
    return problem, pa.table({f"c{j}": column for j, column in enumerate(columns)})


@every_library
@pytest.mark.parametrize(("n", "k"), [(1, None), (9001, None), (3000, 3), (700, 13)])
def test_mixed_dtypes(convert, n, k):
    problem, table = mixed(n, k)
    problem.check(convert(table))
    problem.check(objective=problem.objective(convert(table)).compress())


@every_library
@pytest.mark.parametrize("cuts", [(3, 3, 4, 1500, 2999), (1001, 2002)])
@pytest.mark.parametrize("k", [None, 13])
def test_chunked_columns(convert, cuts, k):
    problem, table = mixed(3000, k)
    ends = zip((0, *cuts), (*cuts, 3000), strict=True)
    chunked = pa.concat_tables([table[begin:end] for begin, end in ends])
    chunked = chunked.set_column(2, "c2", table["c2"])  # cut otherwise than the rest
    problem.check(convert(chunked))
    problem.check(objective=problem.objective(convert(chunked)).compress())


@pytest.mark.parametrize("rows", [10, 2000])
def test_a_chunked_polars_frame_is_left_as_it_is(rows):
    frame = pl.concat([pl.DataFrame({"a": np.ones(rows)})] * 3, rechunk=False)
    assert ridge_loss(frame, [2], np.zeros(3 * rows), 0) == 4
    assert frame.n_chunks() == 3


@pytest.mark.parametrize("read_csv", [pd.read_csv, pl.read_csv, pyarrow.csv.read_csv])
def test_read_csv(read_csv):
    problem, table = mixed(40_000)
    text = io.BytesIO()
    pyarrow.csv.write_csv(table, text)
    problem.check(read_csv(io.BytesIO(text.getvalue())))


@every_library
def test_other_arguments_as_tables_and_columns(convert):
    X = convert(pa.table({"a": [1, 3, 5], "b": [2.0, 4, 6]}))
    other = convert(pa.table({"y": [0, 1, 2], "s": [1.0, 1, 2]}))
    assert ridge_loss(X, SMALL_W, other["y"], 0.5, sample_weight=other["s"]) == 6.75
    assert ridge_loss(X, SMALL_W, convert(pa.table({"y": [0, 1, 2]})), 0.5) == 5.6667
    assert ridge_loss(X, np.eye(2), other, 0).tolist() == [4.6667, 8.6667]


def test_decimals_objects_and_float16():
    decimals = pa.table({"a": [Decimal(1), Decimal(3), Decimal(5)], "b": [2, 4, 6]})
    halves = pa.table({"a": np.float16(SMALL_X[:, 0]), "b": SMALL_X[:, 1]})
    frames = [LIBRARIES[name](decimals) for name in ("pandas", "pandas-arrow", "polars")]
    for X in (decimals, halves, *frames, pd.DataFrame(SMALL_X, dtype=object)):
        assert ridge_loss(X, SMALL_W, SMALL_Y, 0.5) == 5.6667


def test_polars_own_types():
    wide = pl.DataFrame({"a": [1, 3, 5], "b": [2, 4, 6]}).cast({"a": pl.Int128})
    assert (
        ridge_loss(wide, SMALL_W, SMALL_Y, 0.5)
        == ridge_loss(pl.Series(SMALL_X), SMALL_W, SMALL_Y, 0.5)
        == 5.6667
    )
    periods = pl.Series("day", [1, 2, 3]).ext.to(pl.Extension("example.period", pl.Int64))
    with pytest.raises(TypeError, match="column 'day' must hold real numbers"):
        ridge_loss(periods.to_frame(), [1], SMALL_Y, 0)
    with pytest.raises(TypeError, match="X is a LazyFrame; collect"):
        ridge_loss(wide.lazy(), SMALL_W, SMALL_Y, 0)


def test_pandas_selections():
    frame = pd.DataFrame(np.arange(40.0).reshape(10, 4) ** 2, columns=list("abcd"))
    selections = frame[["c", "a"]], frame.iloc[::-2, ::-1], frame[["a", "a"]], frame.T, frame[[]]
    for X in (*selections, frame.astype({"b": "Sparse[float]"})):
        Problem(X.to_numpy(float), np.ones(len(X)), np.arange(X.shape[1]) + 1.0, 0.5).check(X)


@every_library
def test_an_objective_keeps_its_table_alive(convert):
    problem, table = mixed(5000)
    objective = problem.objective(convert(pickle.loads(pickle.dumps(table))))
    del table
    gc.collect()
    problem.check(objective=objective)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_read_where_they_lie(make):
    columns = {"a": np.zeros(4), "b": np.zeros(4, np.int32)}
    X = make(columns, copy=False) if make is pd.DataFrame else make(columns)
    objective = RidgeObjective(X, np.zeros(4), 0)
    columns["a"][:], columns["b"][:] = 1, 2
    assert objective([1, 1]) == 9


@every_library
@pytest.mark.parametrize(
    "values", [[1, None, 3], [1.5, None, 3], [1.5, np.nan, 3], [True, None, False]]
)
def test_a_missing_value_is_named(convert, values):
    X = convert(pa.table({"id": [1, 2, 3], "age": values}))
    with pytest.raises(ValueError, match=r"^column 'age' has a missing value in row 1$"):
        ridge_loss(X, SMALL_W, SMALL_Y, 0)
    with pytest.raises(ValueError, match=r"y_true\[1\] is (NaN|missing)"):
        ridge_loss(SMALL_X, SMALL_W, X["age"], 0)


@every_library
@pytest.mark.parametrize(
    "values",
    [
        pa.array(["1", "2", "3"]),
        pa.array([datetime.date(2020, 1, 1)] * 3),
        pa.array([1, 2, 3], pa.timestamp("s", tz="UTC")),
        pa.array([1, 2, 3], pa.duration("s")),
        pa.array(["1", "2", "1"]).dictionary_encode(),
    ],
    ids=lambda values: str(values.type),
)
def test_a_column_that_is_not_numbers_is_named(convert, values):
    X = convert(pa.table({"id": [1, 2, 3], "when": values}))
    with pytest.raises(TypeError, match="column 'when'"):
        ridge_loss(X, SMALL_W, SMALL_Y, 0)
    with pytest.raises(TypeError, match="y_true"):
        ridge_loss(SMALL_X, SMALL_W, X["when"], 0)


def test_numbers_that_stand_for_something_else():
    for values in (pd.Categorical([1, 2, 1]), pd.period_range("2020-01", periods=3, freq="M")):
        frame = pd.DataFrame({"id": [1, 2, 3], "code": values})
        for X in (frame, pa.Table.from_pandas(frame)):
            with pytest.raises(TypeError, match="column 'code' must hold real numbers"):
                ridge_loss(X, SMALL_W, SMALL_Y, 0)


def test_an_extension_type_that_no_one_registered():
    field = pa.field("day", pa.int64(), metadata={"ARROW:extension:name": "example.period"})
    table = pa.table([[1, 2, 3]], schema=pa.schema([field]))
    for X in (table, table.to_batches()[0]):
        with pytest.raises(TypeError, match=r"column 'day' must hold real .*example\.period"):
            ridge_loss(X, [1], SMALL_Y, 0)
    with pytest.raises(TypeError, match="y_true's column 'day' must hold real numbers"):
        ridge_loss(SMALL_X, SMALL_W, table, 0)


@pytest.mark.parametrize("n_dense", [0, 2])
def test_sparse_columns_stay_sparse(n_dense):
    n, m = 50_000, 2000
    codes = np.arange(n) % m
    X = pd.get_dummies(codes, sparse=True)
    for j in range(n_dense):
        X.insert(0, f"dense{j}", 1.0)
    tracemalloc.start()
    loss = ridge_loss(X, np.arange(-n_dense, m), codes - sum(range(n_dense + 1)), 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert loss == 0
    assert peak < 10e6


@pytest.mark.parametrize("density", [0.02, 1])
@pytest.mark.parametrize("fill", [0, 1, np.nan])
def test_sparse_columns_of_any_fill_among_dense_ones(density, fill):
    problem = random_problem(200, 12, density=density)
    X = pd.DataFrame(problem.X).astype(pd.SparseDtype(float, 0))
    X[3], X[7] = problem.X[:, 3], pd.arrays.SparseArray(problem.X[:, 7], fill_value=fill)
    problem.check(X)
    assert not ridge_loss(problem.X, np.eye(12), X, 0).any()
    X[5] = pd.arrays.SparseArray(np.where(np.arange(200) == 9, np.nan, 0), fill_value=0)
    with pytest.raises(ValueError, match="column 5 has a missing value in row 9"):
        problem.check(X)


FRAME = pd.DataFrame(SMALL_X, columns=["a", "b"], index=[10, 20, 30])


@every_library
def test_feature_labels(convert):
    X = convert(pa.table({"b": SMALL_X[:, 1], "a": SMALL_X[:, 0]}))
    w = pd.Series(SMALL_W, ["a", "b"])
    with pytest.raises(ValueError, match=r"w's labels .* 'a' at position 0 should be 'b'; align"):
        ridge_loss(X, w, SMALL_Y, 0.5)
    with pytest.raises(ValueError, match="penalty_factor's labels"):
        RidgeObjective(X, SMALL_Y, 0.5, penalty_factor=abs(w))
    assert ridge_loss(X, w[["b", "a"]], SMALL_Y, 0.5) == 5.6667
    assert ridge_loss(X, pd.Series([-1, 1]), SMALL_Y, 0.5) == 5.6667


def test_an_objective_keeps_the_names():
    objective = RidgeObjective(FRAME, SMALL_Y, 0.5, fit_intercept=True)
    for form in (objective, objective.with_alpha(0.5).compress()):
        form = pickle.loads(pickle.dumps(form))
        assert_close(form(pd.Series([1, -1, 0], ["a", "b", "anything"])), 17 / 3)
        with pytest.raises(ValueError, match="theta's labels"):
            form(pd.DataFrame({"candidate": [0, 1, -1]}, ["intercept", "a", "b"]))


@pytest.mark.parametrize("name", ["y_true", "sample_weight"])
@pytest.mark.parametrize(
    "index",
    [[10, 20, 30], ["x", "y", "z"], [1, 1, 2], [[1, 1, 2], ["x", "y", "x"]], [1, "x", None]],
)
def test_a_shuffled_index(name, index):
    X = FRAME.set_axis(index)
    arguments = {"X": X, "w": SMALL_W, "alpha": 0.5, "y_true": pd.Series(SMALL_Y, X.index)}
    arguments["sample_weight"] = pd.Series(1, X.index.copy(deep=True))
    assert ridge_loss(**arguments) == 5.6667
    assert ridge_loss(**arguments | {name: arguments[name].reset_index(drop=True)}) == 5.6667
    with pytest.raises(ValueError, match=f"{name} has X's index in another order; align"):
        ridge_loss(**arguments | {name: arguments[name][::-1]})


def test_importing_imports_no_other_library(run_python):
    code = """
        import sys, ridgeloss
        ridgeloss.RidgeObjective([[1]], [1], 0).minimizer()
        print({"scipy", "pandas", "polars", "pyarrow", "dask", "torch"} & set(sys.modules))
    """
    assert run_python(code) == "set()"


def test_a_null_row_of_a_polars_array():
    rows = pl.DataFrame({"x": pl.Series(np.ones((3, 2))), "keep": [True, False, True]})
    X = rows.select(pl.when("keep").then("x")).to_series()
    with pytest.raises(ValueError, match=r"X\[1\] is missing"):
        ridge_loss(X, [1, 1], [0, 0, 0], 0)
