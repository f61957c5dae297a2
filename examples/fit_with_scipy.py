"""Fit the diabetes data with SciPy's optimisers, and compare with the exact minimiser."""

import numpy as np
from scipy.optimize import minimize
from sklearn.datasets import load_diabetes

from ridgeloss import RidgeObjective

X, y = load_diabetes(return_X_y=True)
objective = RidgeObjective(X, y, alpha=0.01, fit_intercept=True)
start = np.zeros(objective.n_parameters)

first_order = minimize(objective.value_and_grad, start, jac=True, method="L-BFGS-B")
newton = minimize(
    objective.value_and_grad, start, jac=True, hessp=objective.hessp, method="trust-ncg"
)

print(f"L-BFGS-B   {first_order.fun:.2f}")
print(f"trust-ncg  {newton.fun:.2f}")
print(f"exact      {objective(objective.minimizer()):.2f}")
