"""Held-out results by their definition: a fit for each fold."""

import numpy as np

from ridgeloss import RidgeObjective, ridge_loss


def by_refitting(X, y, alphas, labels, sample_weight=None, **options):
    y = y.reshape(len(y), -1)
    s = np.ones(len(y)) if sample_weight is None else sample_weight
    errors, m = np.zeros((len(alphas), y.shape[1])), X.shape[1]
    for label in np.unique(labels[s > 0]):
        out = labels == label
        for a, alpha in enumerate(alphas):
            own = alpha * s.sum() / s[~out].sum()
            fit = RidgeObjective(X[~out], y[~out], own, sample_weight=s[~out], **options)
            theta = fit.minimizer().reshape(fit.n_parameters, -1)
            b = theta[m] if fit.fit_intercept else 0
            scores = ridge_loss(
                X[out], theta[:m], y[out], 0, intercept=b, sample_weight=s[out], decimals=None
            )
            errors[a] += scores * s[out].sum() / s.sum()
    return errors if y.shape[1] > 1 else errors[:, 0]


def predict_by_refitting(X, y, alpha, labels, sample_weight=None, **options):
    s = np.ones(len(y)) if sample_weight is None else sample_weight
    parts, m = {}, X.shape[1]
    for label in np.unique(labels):
        kept = labels != label
        own = np.asarray(alpha) * s.sum() / s[kept].sum()
        fit = RidgeObjective(X[kept], y[kept], own, sample_weight=s[kept], **options)
        theta = fit.minimizer()
        parts[label] = iter(X[~kept] @ theta[:m] + (theta[m] if fit.fit_intercept else 0))
    return np.array([next(parts[label]) for label in labels])
