"""The label rule: whether two arguments' labels for one axis show that position is the wrong match.

These pass: equal labels; labels with none in common; a plain 0, 1, 2, … beside anything but a
reordering of itself; and, for rows, a lag. Any other overlap is a mistake.
"""

from collections.abc import Iterator
from enum import Enum
from typing import Any

import numpy as np

from ridgeloss._inputs.indexes import in_one_form
from ridgeloss._inputs.libraries import is_a
from ridgeloss._typing import Array


class Mismatch(Enum):
    REORDERED = "the same labels in another order"
    OVERLAPPING = "some of the same labels, in other places"


def find_mismatch(a: Any, b: Any, *, is_block: bool = False) -> Mismatch | None:
    """Compare two pandas indexes of rows, or two lists of plain labels of another axis.

    In a block of a longer whole, a plain index may count from any start.
    """
    are_rows = not isinstance(a, list)
    if len(a) != len(b) or (_are_alike(a, b) and a.equals(b) if are_rows else a == b):
        return None
    if are_rows:
        if a.nlevels != b.nlevels:
            return None
        a, b = in_one_form(a, b)
        if a.equals(b) or _values_lag(a, b):
            return None
    has_plain = _is_plain(a, is_block) or _is_plain(b, is_block)
    # Sums tell most integer indexes apart, a hundred times faster than counting does.
    if has_plain and _are_integers(a) and _are_integers(b) and _sum(a) != _sum(b):
        return None

    ours, theirs = _codes(a, b)
    if (ours == theirs).all():
        return None
    our_counts, their_counts = (np.bincount(c, minlength=2 * len(a)) for c in (ours, theirs))
    if (our_counts == their_counts).all():
        return Mismatch.REORDERED
    n_common = int(np.count_nonzero(our_counts * their_counts))
    if has_plain or n_common == 0:
        return None
    if are_rows and (_leads(ours, theirs, n_common) or _leads(theirs, ours, n_common)):
        return None
    return Mismatch.OVERLAPPING


def _are_alike(a: Any, b: Any) -> bool:
    """Whether pandas can compare two indexes without converting one."""
    types = ([level.dtype for level in getattr(index, "levels", [index])] for index in (a, b))
    return a is b or next(types) == next(types)


def _codes(a: Any, b: Any) -> tuple[Array, Array]:
    """Number the distinct labels from 0. Nulls are one label."""
    if isinstance(a, list):
        numbers: dict[Any, int] = {}
        codes = np.array([numbers.setdefault(label, len(numbers)) for label in a + b])
    else:
        codes = a.append(b).factorize(use_na_sentinel=False)[0]
    return codes[: len(a)], codes[len(a) :]


def _are_integers(labels: Any) -> bool:
    if isinstance(labels, list):
        return all(type(label) is int for label in labels)
    return labels.dtype.kind in "iu" and not labels.hasnans


def _sum(integers: Any) -> int:
    return int(np.asarray(integers).sum()) % 2**64


def _is_plain(labels: Any, from_any_start: bool) -> bool:
    if not len(labels) or not _are_integers(labels) or not (from_any_start or labels[0] == 0):
        return False
    return bool(
        int(labels[-1]) - int(labels[0]) == len(labels) - 1 and (np.diff(labels) == 1).all()
    )


def _leads(a: Array, b: Array, n_common: int) -> bool:
    """Whether a's end is b's start, in a stretch that holds every label that they share."""
    # Only stretches with the same sum and the same first label need to be compared.
    backwards = a[::-1]
    for length in (
        np.flatnonzero((backwards.cumsum() == b.cumsum()) & (backwards == b[0]))[::-1] + 1
    ):
        if (a[-length:] == b[:length]).all():
            return bool(np.count_nonzero(np.bincount(b[:length])) == n_common)
    return False


def _values_lag(a: Any, b: Any) -> bool:
    """Whether, on each level, one step leads from all of a's labels to b's."""
    levels = ((a.get_level_values(i), b.get_level_values(i)) for i in range(a.nlevels))
    return all(p.equals(q) or any(map(_is_constant, _steps(p, q))) for p, q in levels)


def _steps(a: Any, b: Any) -> Iterator[Array]:
    """The steps from a's labels to b's, in each unit in which a lag may be counted."""
    if a.hasnans or b.hasnans:
        return
    kinds = {a.dtype.kind, b.dtype.kind}
    if kinds <= set("iu"):
        yield np.asarray(b).astype(np.int64, copy=False) - np.asarray(a).astype(
            np.int64, copy=False
        )
    elif kinds <= set("iuf"):
        ends = np.array([a, b], float)
        if np.isfinite(ends).all():
            steps, rounding = ends[1] - ends[0], 4 * np.spacing(abs(ends).max())
            yield np.where(abs(steps - steps[0]) <= rounding, steps[0], steps)
    elif is_a(a, "pandas.PeriodIndex") and a.dtype == b.dtype:
        yield b.asi8 - a.asi8
    elif is_a(a, "pandas.TimedeltaIndex") and is_a(b, "pandas.TimedeltaIndex"):
        yield np.asarray(b - a)
    elif is_a(a, "pandas.DatetimeIndex") and is_a(b, "pandas.DatetimeIndex"):
        if a.tz and b.tz:
            yield np.asarray(b - a)
        start, end = a.tz_localize(None).values, b.tz_localize(None).values
        yield end - start  # by the local clock
        start, end = start.astype("M8[D]"), end.astype("M8[D]")
        if np.is_busday([start, end]).all():
            yield np.busday_count(start, end)
        if ((a.day == b.day) | (a.is_month_end & b.is_month_end)).all():
            yield end.astype("M8[M]") - start.astype("M8[M]")


def _is_constant(steps: Array) -> bool:
    return bool(steps[0]) and bool((steps == steps[0]).all())
