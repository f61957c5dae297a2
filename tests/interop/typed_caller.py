"""A user's program, for the type checker. An ignore that is not needed is an error too."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

from ridgeloss import RidgeObjective, ridge_loss

Floats = NDArray[np.float64]
X, y, candidates = np.ones((3, 2)), [0, 1, 2], np.zeros((2, 4))

assert_type(ridge_loss(X, [1, -1], y, 0.5), float)
assert_type(ridge_loss([[1, 2]], np.zeros(2), (1.5,), np.float32(1), decimals=None), float)
assert_type(ridge_loss(X, [[1, 0], [0, 1]], y, [0.5, 2]), Floats)
assert_type(ridge_loss(X, candidates, y, 1, sample_weight=np.ones(3)), Floats)

objective = RidgeObjective(X, y, 0.5, fit_intercept=True)
assert_type(objective(np.zeros(3)), float)
assert_type(objective([[1], [2], [3]]), Floats)
assert_type(objective.value_and_grad([1, 2, 3]), tuple[float, Floats])
assert_type(objective.hessp([1, 2, 3], objective.minimizer()), Floats)
assert_type(objective.alpha, float | Floats)
assert_type((objective.n_features, objective.total_weight), tuple[int, float])
assert_type(objective.is_compressed, bool)


def of_any_shape(w: Floats) -> None:
    assert_type(ridge_loss(X, w, y, 0.5), Any)


class Mine(RidgeObjective):
    pass


assert_type(Mine.from_batches([(X, y), objective, (objective, 0.9)], 1).with_alpha(2), Mine)


def mistakes(w: list[float]) -> None:
    ridge_loss("X", w, y, 0.5)  # type: ignore[arg-type]
    ridge_loss(X, w, y, "0.5")  # type: ignore[arg-type]
    RidgeObjective("X", y, 0.5)  # type: ignore[arg-type]
    objective.with_alpha("0.5")  # type: ignore[arg-type]
    objective.alpha = 1.0  # type: ignore[misc]
