"""The variances that standardise X."""

from typing import Any

import numpy as np

from ridgeloss._inputs.arguments import NO_TARGETS
from ridgeloss._sources.pick import read_source
from ridgeloss._typing import ArrayLike, Floats, MatrixLike


def column_variances(X: MatrixLike, *, sample_weight: ArrayLike | None = None) -> Floats:
    """Return the weighted variance of each column, with the sum of the weights for its divisor.

    X is read where it lies. The result has 12 digits whatever a column's offset, and is exactly 0
    for a constant one. As `penalty_factor`, it standardises the features.

    Examples
    --------
    >>> column_variances([[1, 20.1], [3, 20.1]])
    array([1., 0.])
    """
    source: Any = read_source(X, NO_TARGETS, sample_weight)
    with np.errstate(over="ignore", invalid="ignore"):
        variances: Floats = source.moments().deviations ** 2
    if not np.isfinite(variances).all():
        raise OverflowError("a column's variance is beyond the range of float64")
    return variances
