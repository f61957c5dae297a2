"""Against libraries too large for the main suite. They are the `interop` dependency group."""

import copy
import pickle
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import statsmodels.api as sm
import torch
from glum import GeneralizedLinearRegressor
from statsmodels.regression.tests.results import glmnet_r_results

from reference import SMALL_W, SMALL_X, SMALL_Y, assert_close, random_problem
from ridgeloss import RidgeObjective, ridge_loss

P = random_problem(60, 4)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float16, torch.bfloat16, torch.int32])
def test_cpu_tensors(dtype):
    X, w, y = (torch.tensor(values).to(dtype) for values in (SMALL_X, SMALL_W, SMALL_Y))
    assert ridge_loss(X, w, y, torch.tensor(0.5)) == 5.6667


def test_a_tensor_is_read_in_place():
    X = torch.zeros(2, 3).T
    objective = RidgeObjective(X, np.zeros(3), 0)
    X += 1
    assert objective([1, 1]) == 4


def test_a_tensor_whose_storage_moves():
    X, ones = torch.ones(100_000, 50), np.ones(50)
    objectives = [RidgeObjective(X, zeros(100_000), 0) for zeros in (np.zeros, da.zeros)]
    objectives += [copy.copy(objectives[0]), objectives[0].with_alpha(0)]
    X.share_memory_()
    assert [objective(ones) for objective in objectives] == [2500] * 4
    X *= 2
    assert [objective(ones) for objective in objectives] == [10_000] * 4
    assert pickle.loads(pickle.dumps(objectives[0].compress()))(ones) == pytest.approx(10_000)


@pytest.mark.parametrize(
    "change", [torch.Tensor.t_, torch.Tensor.set_, torch.Tensor.requires_grad_]
)
def test_a_tensor_that_is_restructured_gives_the_old_result(change):
    X = torch.tensor([[1.0, 2], [3, 4]])
    objective = RidgeObjective(X, [0, 0], 0)
    change(X)
    assert objective([1, 0]) == 5


def test_tensors_that_are_refused():
    with pytest.raises(ValueError, match=r"w tracks gradients.*w\.detach\(\)"):
        ridge_loss(SMALL_X, torch.nn.Parameter(torch.ones(2)), SMALL_Y, 0)
    with pytest.raises(ValueError, match="X cannot be read as an array on the CPU"):
        ridge_loss(torch.ones(3, 2, device="meta"), SMALL_W, SMALL_Y, 0)


def test_glums_alpha():
    model = GeneralizedLinearRegressor(family="normal", alpha=3, l1_ratio=0, gradient_tol=1e-10)
    model.fit(P.X, P.y, sample_weight=P.sample_weight)
    ours = RidgeObjective(P.X, P.y, 3, fit_intercept=True, sample_weight=P.sample_weight)
    assert_close(ours.minimizer(), [*model.coef_, model.intercept_], 1e-8)


@pytest.mark.parametrize("weights", [None, P.sample_weight])
def test_statsmodels_alpha(weights):
    X = sm.add_constant(P.X)
    model = sm.OLS(P.y, X) if weights is None else sm.WLS(P.y, X, weights)
    ours = RidgeObjective(X, P.y, 3, sample_weight=weights)
    assert_close(ours.minimizer(), model.fit_regularized(alpha=3, L1_wt=0).params)


def test_glmnets_alpha():
    """statsmodels ships results from R, each as n, m, alpha, lambda and the coefficients."""
    data = np.loadtxt(Path(glmnet_r_results.__file__).with_name("lasso_data.csv"), delimiter=",")
    results = [r for name, r in vars(glmnet_r_results).items() if name.startswith("rslt_")]
    ridges = [r for r in results if r[2] == 0]
    assert ridges
    for n, m, _, strength, *coefficients in ridges:
        columns = data[: int(n), : int(m) + 1]
        columns = (columns - columns.mean(axis=0)) / columns.std(axis=0, ddof=1)
        X, y = columns[:, 1:], columns[:, 0]
        assert_close(RidgeObjective(X, y, strength / y.std()).minimizer(), coefficients, 1e-5)


def test_pytorchs_weight_decay():
    w = torch.zeros(4, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.SGD([w], lr=0.1, weight_decay=3)
    for _ in range(100):
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(torch.tensor(P.X) @ w, torch.tensor(P.y)).backward()
        optimiser.step()
    assert_close(RidgeObjective(P.X, P.y, 3 / 2).minimizer(), w.detach().numpy())
