"""The few rows of a QR factor, which have the same loss as the rows that they came from."""

import math
from collections.abc import Sequence

import numpy as np

from ridgeloss import _core
from ridgeloss._errors import check_total_weight
from ridgeloss._inputs.labels import NO_LABELS, Labels
from ridgeloss._records import Compression
from ridgeloss._sources.local import LocalRows
from ridgeloss._typing import Array, Floats


class CompressedRows(LocalRows):
    __slots__ = ("compression",)
    X: Array
    compression: Compression

    def __init__(self, X: Array, y: Array, compression: Compression, labels: Labels) -> None:
        super().__init__(X, y, None, Labels({}, labels.features, labels.targets))
        self.compression = compression

    def compressed(self) -> CompressedRows:
        return self

    def predict(self, theta: Array) -> Floats:
        raise ValueError("a compressed objective has no rows of its own to predict; pass X")

    def total_weight(self) -> float:
        return check_total_weight(self.compression.total_weight, len(self.y))

    def scaled(self, factor: float) -> CompressedRows:
        """Return the same rows with each weight multiplied by `factor`."""
        before = self.compression.total_weight
        after = before * factor
        # Not the factor's own root: the rows must match the total even if that is subnormal.
        root = math.sqrt(after) / math.sqrt(before or 1)
        with np.errstate(all="ignore"):
            X, y, ones = (root * a for a in (self.X, self.y, self.compression.intercept_column))
        if not all(np.isfinite(a).all() for a in (X, y, ones)):
            raise OverflowError("the objective times its factor is beyond the range of float64")
        if (centring := self.compression.centring) is not None:
            centring = (centring.reshape(3, -1) * [[1], [1], [root]]).ravel()
        return CompressedRows(X, y, Compression(ones, after, centring), self.labels)


def compress(parts: Sequence[LocalRows], labels: Labels) -> CompressedRows:
    """Compress the rows of all parts together. They may weigh nothing."""
    return _from_core(_core.compress(list(parts)), parts[0], labels)


def compress_folds(rows: LocalRows, codes: Array) -> list[CompressedRows]:
    return [_from_core(found, rows, NO_LABELS) for found in _core.compress_folds(rows, codes)]


def _from_core(
    found: tuple[Floats, float, Floats], first: LocalRows, labels: Labels
) -> CompressedRows:
    factor, total_weight, centring = found
    X, y = factor[:, 1 : 1 + first.shape[1]], factor[:, 1 + first.shape[1] :]
    if len(first.y_shape) == 1:
        y = y[:, 0]
    return CompressedRows(X, y, Compression(factor[:, 0], total_weight, centring), labels)
