"""Bringing two pandas indexes to one form, so that equal labels compare equal."""

import sys
from typing import Any

_DATES = ("date", "datetime", "datetime64")
_SPANS = ("timedelta", "timedelta64")


def in_one_form(a: Any, b: Any) -> tuple[Any, Any]:
    """They have as many levels. Those are put in the same order, and get NumPy's own types."""
    ours, theirs = (
        [_plain(i.get_level_values(level)) for level in range(i.nlevels)] for i in (a, b)
    )
    order = _matching(a.names, b.names)
    if order is None and a.nlevels > 1:
        order = _matching(*([frozenset(level.unique()) for level in i] for i in (ours, theirs)))
    pairs = map(
        _on_one_clock, ours, [theirs[level] for level in order or range(b.nlevels)], strict=True
    )
    first, second = map(_index_of, zip(*pairs, strict=True))
    return first, second


def _matching(ours: list[Any], theirs: list[Any]) -> list[int] | None:
    """The place of each of ours among theirs, if these tell the levels apart."""
    if len(set(ours)) == len(ours) and set(ours) == set(theirs):
        return [list(theirs).index(key) for key in ours]
    return None


def _index_of(levels: tuple[Any, ...]) -> Any:
    return levels[0] if len(levels) == 1 else sys.modules["pandas"].MultiIndex.from_arrays(levels)


def _plain(level: Any) -> Any:
    pandas = sys.modules["pandas"]
    if isinstance(level.dtype, pandas.CategoricalDtype) and not level.hasnans:
        level = level.astype(level.categories.dtype)
    if level.dtype == object:
        kind = level.inferred_type
    elif isinstance(level.dtype, pandas.ArrowDtype):
        kind = {"M": "datetime", "m": "timedelta"}.get(level.dtype.kind)
    else:
        return level
    try:
        if kind in _DATES + _SPANS:
            return (pandas.DatetimeIndex if kind in _DATES else pandas.TimedeltaIndex)(level)
    except ValueError, TypeError, OverflowError:  # mixed time zones, or beyond pandas' range
        return level
    return level.infer_objects()


def _on_one_clock(a: Any, b: Any) -> tuple[Any, Any]:
    """A date without a time zone is one in the other's."""
    if hasattr(a, "tz") and hasattr(b, "tz") and (a.tz is None) != (b.tz is None):
        return a.tz_localize(None), b.tz_localize(None)
    return a, b
