"""The checks of values and weights, and the wording of what is bad and where."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ridgeloss._typing import Array, PerColumn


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


def bad_value(name: str | Column, index: Sequence[int], value: float) -> ValueError:
    cause = "NaN" if math.isnan(value) else "infinite" if math.isinf(value) else "negative"
    return ValueError(describe(name, index, cause))


def first_true(flags: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(np.argmax(flags), flags.shape)))


def check_values(name: str, values: Array | float, *, may_be_negative: bool = True) -> None:
    """Refuse bad values now. Where a pass over the data follows at once, the core does this."""
    values = np.asarray(values)
    if values.dtype.names:  # in two parts
        values = values["high"]
    good = np.isfinite(values) if may_be_negative else np.isfinite(values) & (values >= 0)
    # On a short array, that is a third of the time of all().
    if 0 in good.tobytes() if good.size < 1000 else not good.all():
        index = first_true(~good)
        raise bad_value(name, index, values[index]) from None


def check_model(
    name: str, w: Array, intercept: PerColumn, alpha: PerColumn, penalty_factor: Array | None
) -> None:
    """Refuse the bad values that are no row's fault. Errors call `w` by `name`."""
    check_values(name, w)
    check_values("alpha", alpha, may_be_negative=False)
    check_values("intercept", intercept)
    if penalty_factor is not None:
        check_values("penalty_factor", penalty_factor, may_be_negative=False)


def check_total_weight(total_weight: float, n_rows: float) -> float:
    """Return the weight of a whole data set, which unlike a part must weigh something."""
    if total_weight == 0:
        raise ValueError("sample_weight sums to zero" if n_rows else "X has no rows")
    if math.isinf(total_weight):
        raise OverflowError("the sum of sample_weight is beyond the range of float64")
    return total_weight


@contextlib.contextmanager
def errors_in(place: str) -> Iterator[None]:
    """Say in an error which part of the data it is about."""
    try:
        yield
    except (ValueError, TypeError, OverflowError) as error:
        kind = next(k for k in (ValueError, TypeError, OverflowError) if isinstance(error, k))
        raise kind(f"{place}: {error}") from None
