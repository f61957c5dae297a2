"""Fit hashed TF-IDF of real text, with an intercept: does its manual show that a class predicts?"""

import inspect

import numpy as np
import sklearn.utils.discovery
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from ridgeloss import RidgeObjective

# The text is scikit-learn's own documentation, a document for each estimator.
estimators = sklearn.utils.discovery.all_estimators()
documents = [inspect.getdoc(estimator) for _, estimator in estimators]
X = TfidfTransformer().fit_transform(HashingVectorizer(ngram_range=(1, 2)).transform(documents))
y = np.array([hasattr(estimator, "predict") for _, estimator in estimators])

objective = RidgeObjective(X, y, alpha=1e-5, fit_intercept=True)
theta = objective.minimizer()
gradient = objective.value_and_grad(theta)[1]
explained = 1 - objective.cross_validate([1e-5])[0] / y.var()
print(f"{X.shape[1]:,} features; the gradient is below 1e-12: {abs(gradient).max() < 1e-12}")
print(f"the held-out R^2 is above 0.5: {explained > 0.5}")
