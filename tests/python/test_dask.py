import os
import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster

from reference import SMALL_W, SMALL_X, SMALL_Y, assert_close, random_problem
from ridgeloss import RidgeObjective, ridge_loss


def check(p, X, y, weights):
    options = {"sample_weight": weights, "penalty_factor": p.penalty_factor}
    loss = ridge_loss(X, p.theta[:-1], y, p.alpha, intercept=p.theta[-1], decimals=None, **options)
    assert_close(loss, p.value_and_grad()[0])
    assert type(loss) is (float if p.theta.ndim == 1 else np.ndarray)
    objective = RidgeObjective(X, y, p.alpha, fit_intercept=True, **options)
    p.check(objective=objective)
    p.check(objective=objective.compress())
    return objective


def as_frame(p, partitions):
    frame = pd.DataFrame(p.X).add_prefix("x").assign(y=p.y, s=p.sample_weight)
    frame = dd.from_pandas(frame, npartitions=partitions)
    return frame.drop(columns=["y", "s"]), frame["y"], frame["s"]


@pytest.mark.parametrize("chunks", [(-1, -1), (7, -1), (64, 2), ((0, 1, 0, 199), (1, 4))])
@pytest.mark.parametrize("k", [None, 3])
def test_any_chunking(chunks, k):
    p = random_problem(200, 5, k, targets=True)
    p.sample_weight[:70] = 0
    y, weights = da.from_array(p.y, 33), da.from_array(p.sample_weight, 90)
    objective = check(p, da.from_array(p.X, chunks), y, weights)
    assert_close(objective.minimizer(), p.objective().minimizer())
    p.check(objective=pickle.loads(pickle.dumps(objective)))


def test_some_arguments_in_memory():
    p = random_problem(100, 4)
    check(p, da.from_array(p.X, 30), p.y.tolist(), pd.Series(p.sample_weight))
    for X in (p.X, pd.DataFrame(p.X), sp.coo_array(p.X)):
        check(p, X, da.from_array(p.y, 30), p.sample_weight)


def test_unknown_lengths():
    p = random_problem(100, 4)
    X, y, weights = as_frame(p, 6)
    check(p, X, y, weights)
    check(p, X.to_dask_array(), y.to_dask_array(lengths=True), weights)


@pytest.mark.parametrize("how", ["set_index", "shuffle", "merge", "parquet"])
def test_columns_of_one_frame_stay_aligned(how, tmp_path):
    rows = pd.DataFrame({"a": np.arange(1000.0), "key": np.arange(1000) % 37}).eval("y = a")
    frame = dd.from_pandas(rows, npartitions=5)
    if how == "merge":
        keys = dd.from_pandas(pd.DataFrame({"key": range(37)}), npartitions=5)
        frame = frame.merge(keys, on="key")
    elif how == "parquet":
        frame.to_parquet(tmp_path)
        frame = dd.read_parquet(tmp_path)
    else:
        frame = getattr(frame, how)("key")
    assert [ridge_loss(frame[["a"]], [1], frame["y"], 0) for _ in range(3)] == [0, 0, 0]


def test_a_source_that_x_and_y_share_is_loaded_once():
    loads = []

    def load(block):
        loads.append(block)
        return np.random.default_rng(len(loads)).permutation(block)

    rows = np.repeat(np.arange(100.0)[:, None], 2, axis=1)
    both = da.from_array(rows, (25, 2)).map_blocks(load, meta=rows[:0])
    assert ridge_loss(both[:, :1], [1], both[:, 1], 0) == 0
    assert len(loads) == 4


def shuffled(how):
    rows = pd.DataFrame({"a": np.arange(200.0), "key": np.arange(200) % 37}).eval("y = a")
    frame = dd.from_pandas(rows, npartitions=3)
    if how == "set_index":
        return frame.set_index("key")
    keys = dd.from_pandas(pd.DataFrame({"key": range(37)}), npartitions=3)
    return frame.merge(keys, on="key", broadcast=False)


TAKEN_APART = {
    "X persisted": lambda f: (f[["a"]].persist(), f.y),
    "y persisted": lambda f: (f[["a"]], f.y.persist()),
    "X as values": lambda f: (f[["a"]].values, f.y),
    "both as values": lambda f: (f[["a"]].values, f.y.values),
    "y in memory": lambda f: (f[["a"]].to_dask_array(lengths=True), f.y.compute().to_numpy()),
}


def check_runs_of_a_shuffle(how, take):
    with pytest.raises(ValueError, match=r"same run of a shuffle.*persist\(\) that whole"):
        ridge_loss((pair := take(shuffled(how)))[0], [1], pair[1], 0)
    X, y = take(shuffled(how).persist())
    assert ridge_loss(X, [1], y, 0) == 0


@pytest.mark.parametrize("how", ["set_index", "merge"])
@pytest.mark.parametrize("take", TAKEN_APART.values(), ids=TAKEN_APART)
def test_different_runs_of_a_shuffle_are_refused_and_the_advice_works(how, take):
    check_runs_of_a_shuffle(how, take)


def test_a_unique_key_shows_that_separate_shuffles_agree():
    rows = pd.DataFrame({"id": np.random.default_rng(0).permutation(90)}).eval("a = 2.0 * id")
    X, y = (
        dd.from_pandas(frame, npartitions=3).set_index("id", divisions=[0, 30, 60, 89])
        for frame in (rows, rows[::-1].reset_index(drop=True))
    )
    assert ridge_loss(X, [1], y.a, 0) == 0


def test_an_arrays_own_shuffle_has_a_fixed_order():
    order, values = np.random.default_rng(0).permutation(50), np.arange(50.0)
    assert ridge_loss(da.from_array(values[:, None], 10)[order], [1], values[order], 0) == 0


def test_a_plain_index_is_plain_in_every_block():
    y = pd.Series(np.arange(40.0), np.random.default_rng(0).permutation(50)[:40])
    X = y.to_frame().reset_index(drop=True)
    assert ridge_loss(X, [1], y, 0, sample_weight=da.ones(40, chunks=10)) == 0


def test_x_in_memory_is_borrowed_as_without_dask():
    frame, masked = pd.DataFrame(SMALL_X.copy()), np.ma.array(SMALL_X, copy=True)
    of_frame, of_masked = (
        RidgeObjective(X, da.from_array(SMALL_Y, 2), 0.5) for X in (frame, masked)
    )
    frame.sort_index(ascending=False, inplace=True)
    assert_close(pickle.loads(pickle.dumps(of_frame))(SMALL_W), 17 / 3)
    masked[1, 0] = np.ma.masked
    with pytest.raises(ValueError, match=r"X\[1, 0\] is masked"):
        of_masked(SMALL_W)


def test_total_weight():
    p = random_problem(100, 2)
    X, y, weights = as_frame(p, 4)
    assert RidgeObjective(X, y, 0).total_weight == 100
    assert RidgeObjective(da.from_array(p.X, 30), p.y, 0).total_weight == 100
    for lazy in (RidgeObjective(X, y, 0, sample_weight=weights), p.objective(da.from_array(p.X))):
        assert_close(lazy.total_weight, p.sample_weight.sum())


def test_one_more_argument_is_cut_with_the_rows():
    source = RidgeObjective(da.from_array(SMALL_X, 2), SMALL_Y, 0)._source
    pairs = source.reduce(
        lambda rows, tag: list(zip(rows.y, tag, strict=True)),
        lambda parts: [pair for part in parts for pair in part],
        tag=np.array(["p", "q", "r"]),
    )
    assert pairs == [(0, "p"), (1, "q"), (2, "r")]


@pytest.mark.parametrize("spell", [list, pd.Series])
def test_weights_in_memory_are_checked_by_the_constructor(spell):
    with pytest.raises(ValueError, match="sample_weight sums to zero"):
        RidgeObjective(da.from_array(SMALL_X, 2), SMALL_Y, 0, sample_weight=spell([0, 0, 0]))


def test_a_wrong_dtype_is_refused_without_computing():
    with pytest.raises(TypeError, match="X must hold real numbers, not complex"):
        RidgeObjective(da.ones((3, 2), dtype=complex), SMALL_Y, 0)


def test_an_objective_is_lazy_and_copies_what_is_in_memory():
    def refuse(*args, **kwargs):
        raise AssertionError("computed")

    y = SMALL_Y.copy()
    with dask.config.set(scheduler=refuse):
        objective = RidgeObjective(da.from_array(SMALL_X, 2), y, 0).with_alpha(0.5)
        assert "n_features=2" in repr(RidgeObjective(*as_frame(random_problem(9, 2), 2)[:2], 0))
        with pytest.raises(ValueError, match="too large to compress"):
            RidgeObjective(da.ones((40_000, 40_000), chunks=-1), da.ones(40_000), 1).compress()
    y[:] = 9
    assert_close(objective(SMALL_W), 17 / 3)


def test_partitions_must_be_alike():
    p = random_problem(100, 2)
    X, y, _ = as_frame(p, 4)
    for other, message in [
        (as_frame(p, 3)[1], "y_true has 3 partitions, not 4"),
        (p.y, "y_true is in memory"),
        (da.from_array(p.y, ((25, 25, 1, 49),)), "block [23]: X has 25 rows here, but y_true has"),
        (y.map_partitions(lambda part: part[::-1]), "block .: y_true has X's index in another"),
    ]:
        with pytest.raises(ValueError, match=message):
            ridge_loss(X, SMALL_W, other, 0)
    with pytest.raises(ValueError, match="w's labels"):
        ridge_loss(X, pd.Series(SMALL_W, ["x1", "x0"]), y, 0)


def test_labels_are_checked_for_arguments_in_memory():
    frame = pd.DataFrame(SMALL_X, columns=["a", "b"])
    weights = da.ones(3, chunks=2)
    with pytest.raises(ValueError, match="y_true has X's index in another order"):
        ridge_loss(frame, SMALL_W, pd.Series(SMALL_Y)[::-1], 0, sample_weight=weights)
    with pytest.raises(ValueError, match="y_true has X's index in another order"):
        RidgeObjective(dd.from_pandas(frame, npartitions=1), pd.Series(SMALL_Y)[::-1], 0)(SMALL_W)


def test_errors_have_their_place():
    p = random_problem(100, 2)
    p.X[95, 1] = np.nan
    objective = RidgeObjective(da.from_array(p.X, 30), p.y, 0)
    for use in (lambda: objective(SMALL_W), objective.compress):
        with pytest.raises(ValueError, match=r"block 3 \(from row 90\): X\[5, 1\] is NaN"):
            use()
    with pytest.raises(ValueError, match="block 3: column 'x1' has a missing value in row 20"):
        ridge_loss(as_frame(p, 4)[0], SMALL_W, as_frame(p, 4)[1], 0)
    with pytest.raises(ValueError, match=r"^theta\[0\] is NaN"):
        objective([np.nan, 1])
    weightless = RidgeObjective(SMALL_X, SMALL_Y, 0, sample_weight=da.zeros(3, chunks=1))
    for use in (lambda: weightless(SMALL_W), weightless.compress, weightless.minimizer):
        with pytest.raises(ValueError, match="sample_weight sums to zero"):
            use()


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def test_on_worker_processes(client):
    p = random_problem(2000, 6)
    check(p, *dask.persist(*(da.from_array(a, 150) for a in (p.X, p.y, p.sample_weight))))
    check(p, *as_frame(p, 3))


@pytest.mark.parametrize("folds", [None, 3, np.arange(600) % 7], ids=["rows", "runs", "labels"])
@pytest.mark.parametrize("m", [6, 700])
def test_cross_validation_on_worker_processes(client, m, folds):
    p = random_problem(600, m)
    arrays = [p.X, p.y, p.sample_weight]
    found = []
    for X, y, weights in (arrays, [da.from_array(a, 250) for a in arrays]):
        objective = RidgeObjective(X, y, 0.1, fit_intercept=True, sample_weight=weights)
        found.append(
            [objective.cross_validate([0.1, 1], folds), objective.cross_val_predict(folds)]
        )
    for in_memory, on_cluster in zip(*found, strict=True):
        np.testing.assert_allclose(on_cluster, in_memory, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("how", ["set_index", "merge"])
def test_shuffles_on_worker_processes(client, how):
    frame = shuffled(how)
    assert ridge_loss(frame[["a"]], [1], frame.y, 0) == 0
    check_runs_of_a_shuffle(how, TAKEN_APART["both as values"])


@pytest.mark.parametrize("compressed", [False, True])
def test_a_worker_is_lost_in_mid_run(client, tmp_path, compressed):
    marker = tmp_path / "died"

    def die_once(block, block_id=None):
        if block_id == (7, 0) and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    client.wait_for_workers(2, timeout=60)
    p = random_problem(2000, 6)
    objective = p.objective(da.from_array(p.X, 100).map_blocks(die_once, meta=p.X[:0]))
    objective = objective.compress() if compressed else objective
    assert_close(objective.value_and_grad(p.theta)[1], p.value_and_grad()[1])
    assert marker.exists()


def test_query_planning_is_right_or_refused(run_python):
    code = """
        import dask
        dask.config.set({"array.query-planning": True})
        import dask.array as da
        import ridgeloss
        try:
            print(ridgeloss.ridge_loss(da.ones((6, 2), chunks=2), [1, 1], [0] * 6, 0) == 4)
        except ValueError as error:
            print("X was made with Dask's array.query-planning on" in str(error))
    """
    assert run_python(code) == "True"
