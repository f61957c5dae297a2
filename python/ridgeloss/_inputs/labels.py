"""Arguments are matched by position. These checks refuse labels that show this to be a mistake."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from numbers import Integral
from typing import Any

import numpy as np

from ridgeloss._inputs.libraries import has_index


def plain_labels(labels: Iterable[Any]) -> list[str | int]:
    """Labels in a form that compares and pickles without their library."""
    return [label if type(label) is str else _plain(label) for label in labels]


def _plain(label: Any) -> str | int:
    if isinstance(label, tuple):
        return str(tuple(map(_plain, label)))
    is_whole = isinstance(label, Integral) or (isinstance(label, float) and label.is_integer())
    return int(label) if is_whole else str(label)


def first_difference(labels: Sequence[Any], expected: Sequence[Any]) -> str | None:
    pairs = zip_longest(plain_labels(labels), plain_labels(expected))
    for position, (label, other) in enumerate(pairs):
        if label != other:
            return f"{label!r} at position {position} should be {other!r}"
    return None


def _index_of(value: Any) -> Any:
    return value.index if has_index(value) else None


def _has_text(labels: Iterable[Any]) -> bool:
    return any(
        isinstance(label, str) or (isinstance(label, tuple) and _has_text(label))
        for label in labels
    )


def check_feature_labels(name: str, value: Any, column_names: Sequence[Any]) -> None:
    """Check the labels of an argument with a row per column of X, and maybe the intercept last."""
    index = _index_of(value)
    if index is None:
        return
    labels = index.tolist()[: len(column_names)]
    if len(labels) < len(column_names) or not (_has_text(labels) and _has_text(column_names)):
        return
    if difference := first_difference(labels, column_names):
        raise ValueError(
            f"{name}'s labels are not X's column names in order: {difference}; align it with "
            f"{name}.loc[X.columns], or pass {name}.to_numpy() to match by position"
        )


def check_row_labels(name: str, value: Any, X: Any) -> None:
    index, expected = _index_of(value), _index_of(X)
    if index is None or expected is None or index.equals(expected):
        return
    if _same_labels(index, expected):
        raise ValueError(
            f"{name} has X's index in another order; align it with {name}.loc[X.index], "
            f"or pass {name}.to_numpy() to match by position"
        )


def _same_labels(index: Any, other: Any) -> bool:
    if index.nlevels != other.nlevels:
        return False
    # Sums tell most integer indexes apart, a hundred times faster than counting does.
    is_integer = index.dtype.kind == other.dtype.kind == "i"
    if is_integer and index.to_numpy().sum() != other.to_numpy().sum():
        return False
    codes, distinct = index.append(other).factorize(use_na_sentinel=False)
    ours, theirs = codes[: len(index)], codes[len(index) :]
    if len(distinct) > len(index) or (ours == theirs).all():
        return False
    return bool((np.sort(ours) == np.sort(theirs)).all())
