"""Saying which value is bad, and where."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ridgeloss._types import Array


class Column(NamedTuple):
    """Stands in for an argument's name where the values are one column of it."""

    label: Any
    of: str

    def __str__(self) -> str:
        label = str(self.label) if isinstance(self.label, str | np.generic) else self.label
        text = f"column {label!r}" if isinstance(self.label, str) else f"column {label}"
        return text if self.of == "X" else f"{self.of}'s {text}"


def describe(name: str | Column, index: Sequence[int], cause: str) -> str:
    """Return, for example, "X[3, 1] is NaN" or "column 'age' has a missing value in row 7"."""
    if isinstance(name, str):
        return f"{name}[{', '.join(map(str, index))}] is {cause}" if index else f"{name} is {cause}"
    value = {"NaN": "a missing value", "missing": "a missing value"}.get(cause)
    return f"{name} has {value or f'a value that is {cause}'} in row {index[0]}"


def cause_of(value: float) -> str:
    return "NaN" if math.isnan(value) else "infinite" if math.isinf(value) else "negative"


def first_true(flags: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(np.argmax(flags), flags.shape)))


def check_values(name: str, values: Array | float, *, may_be_negative: bool = True) -> None:
    """Refuse bad values now. Where a pass over the data follows at once, the core does this."""
    values = np.asarray(values)
    good = np.isfinite(values) if may_be_negative else np.isfinite(values) & (values >= 0)
    if 0 in good.tobytes():  # a third of the time of all() on a short array
        index = first_true(~good)
        raise ValueError(describe(name, index, cause_of(values[index]))) from None
