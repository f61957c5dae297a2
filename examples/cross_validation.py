"""Choose alpha by 5-fold cross-validation, reading X once. Draws cross_validation.png."""

import matplotlib.pyplot as plt
import numpy as np

from ridgeloss import RidgeObjective

rng = np.random.default_rng(0)
X = rng.normal(size=(1000, 200))
y = X @ rng.normal(scale=0.1, size=200) + rng.normal(scale=2, size=1000)
alphas = np.logspace(-3, 2, 30)

folds = [
    RidgeObjective(X_fold, y_fold, alphas, fit_intercept=True).compress()
    for X_fold, y_fold in zip(np.split(X, 5), np.split(y, 5), strict=True)
]
errors = []
for held_out in folds:
    rest = [fold for fold in folds if fold is not held_out]
    path = RidgeObjective.from_batches(rest, alphas, fit_intercept=True).minimizer()
    errors.append(held_out.with_alpha(0)(path))  # the mean squared error of each column
mean = np.mean(errors, axis=0)
best = alphas[mean.argmin()]
print(f"best alpha {best:.2f}, mean squared error {mean.min():.2f}")

figure, axes = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
axes.semilogx(alphas, np.transpose(errors), color="0.8", label=["each fold"] + [None] * 4)
axes.semilogx(alphas, mean, linewidth=2, label="mean")
axes.plot(best, mean.min(), "o", label=f"best: alpha = {best:.2f}")
axes.set(xlabel="alpha", ylabel="held-out mean squared error")
axes.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
figure.savefig("cross_validation.png")
