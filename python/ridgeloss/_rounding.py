"""Python's `round`, several times faster.

`round` goes through decimal text. Scaling to an integer and back gives the same float, provided
that the scale is exact and the scaled value's own rounding error cannot carry it across a half.
"""

import numpy as np

from ridgeloss._types import Floats

_EXACT_SCALES = {decimals: float(10**decimals) for decimals in range(23)}
_LARGEST = 1e12  # below which a scaled value is off by at most 1e-4
_CLEAR_OF_HALF = 0.499


def round_loss(loss: float, decimals: int) -> float:
    scale = _EXACT_SCALES.get(decimals)
    if scale is not None and (scaled := loss * scale) < _LARGEST:
        nearest = round(scaled)
        if -_CLEAR_OF_HALF < scaled - nearest < _CLEAR_OF_HALF:
            return nearest / scale
    return round(loss, decimals)


def round_losses(losses: Floats, decimals: int) -> Floats:
    scale = _EXACT_SCALES.get(decimals)
    if scale is None or len(losses) < 32:
        return np.array([round_loss(loss, decimals) for loss in losses.tolist()], dtype=np.float64)
    scaled = np.minimum(losses, _LARGEST) * scale
    nearest = np.rint(scaled)
    rounded: Floats = nearest / scale
    for i in np.flatnonzero((scaled >= _LARGEST) | (abs(scaled - nearest) >= _CLEAR_OF_HALF)):
        rounded[i] = round(float(losses[i]), decimals)
    return rounded
