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

from reference import B_W, B_X, B_Y, assert_close, random_problem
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


@pytest.mark.parametrize("spell", [list, pd.Series])
def test_weights_in_memory_are_checked_by_the_constructor(spell):
    with pytest.raises(ValueError, match="sample_weight sums to zero"):
        RidgeObjective(da.from_array(B_X, 2), B_Y, 0, sample_weight=spell([0, 0, 0]))


def test_a_wrong_dtype_is_refused_without_computing():
    with pytest.raises(TypeError, match="X must hold real numbers, not complex"):
        RidgeObjective(da.ones((3, 2), dtype=complex), B_Y, 0)


def test_an_objective_is_lazy_and_copies_what_is_in_memory():
    def refuse(*args, **kwargs):
        raise AssertionError("computed")

    y = B_Y.copy()
    with dask.config.set(scheduler=refuse):
        objective = RidgeObjective(da.from_array(B_X, 2), y, 0).with_alpha(0.5)
        assert "n_features=2" in repr(RidgeObjective(*as_frame(random_problem(9, 2), 2)[:2], 0))
        with pytest.raises(ValueError, match="too large to compress"):
            RidgeObjective(da.ones((40_000, 40_000), chunks=-1), da.ones(40_000), 1).compress()
    y[:] = 9
    assert_close(objective(B_W), 17 / 3)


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
            ridge_loss(X, B_W, other, 0)
    with pytest.raises(ValueError, match="w's labels"):
        ridge_loss(X, pd.Series(B_W, ["x1", "x0"]), y, 0)


def test_labels_are_checked_for_arguments_in_memory():
    frame = pd.DataFrame(B_X, columns=["a", "b"])
    weights = da.ones(3, chunks=2)
    with pytest.raises(ValueError, match="y_true has X's index in another order"):
        ridge_loss(frame, B_W, pd.Series(B_Y)[::-1], 0, sample_weight=weights)
    with pytest.raises(ValueError, match="y_true has X's index in another order"):
        RidgeObjective(dd.from_pandas(frame, npartitions=1), pd.Series(B_Y)[::-1], 0)(B_W)


def test_errors_have_their_place():
    p = random_problem(100, 2)
    p.X[95, 1] = np.nan
    objective = RidgeObjective(da.from_array(p.X, 30), p.y, 0)
    for use in (lambda: objective(B_W), objective.compress):
        with pytest.raises(ValueError, match=r"block 3 \(from row 90\): X\[5, 1\] is NaN"):
            use()
    with pytest.raises(ValueError, match="block 3: column 'x1' has a missing value in row 20"):
        ridge_loss(as_frame(p, 4)[0], B_W, as_frame(p, 4)[1], 0)
    with pytest.raises(ValueError, match=r"^theta\[0\] is NaN"):
        objective([np.nan, 1])
    weightless = RidgeObjective(B_X, B_Y, 0, sample_weight=da.zeros(3, chunks=1))
    for use in (lambda: weightless(B_W), weightless.compress, weightless.minimizer):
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
