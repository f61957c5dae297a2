"""Choose alpha for the diabetes data with its pairwise products. Draws cross_validation.png."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import PolynomialFeatures

from ridgeloss import RidgeObjective, column_variances

X, y = load_diabetes(return_X_y=True)
X = PolynomialFeatures(include_bias=False).fit_transform(X)
alphas = np.logspace(-4, 1, 26)

# These penalty factors standardise the features.
objective = RidgeObjective(X, y, 0, fit_intercept=True, penalty_factor=column_variances(X))
errors = objective.cross_validate(alphas)
best = alphas[errors.argmin()]
print(f"best alpha {best:.2f}, mean squared error {errors.min():.0f}")

figure, axes = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
axes.semilogx(alphas, errors, linewidth=2, label="leave-one-out")
axes.semilogx(alphas, objective.cross_validate(alphas, folds=5), label="5 folds")
axes.plot(best, errors.min(), "o", label=f"best: alpha = {best:.2f}")
axes.set(xlabel="alpha", ylabel="held-out mean squared error")
axes.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
figure.savefig("cross_validation.png")
