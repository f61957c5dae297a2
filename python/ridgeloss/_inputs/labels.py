"""The labels that arguments put on rows, features and targets, and the errors where they clash."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from numbers import Integral
from typing import Any

from ridgeloss._inputs.alignment import Mismatch, find_mismatch
from ridgeloss._inputs.libraries import has_index, is_table
from ridgeloss._inputs.tables import column_labels

Axis = Mapping[str, Any]  # the labels of each argument that has some, by its name


@dataclass(slots=True)
class Labels:
    """Each `with_` method checks one more argument against the rest, and returns new Labels."""

    rows: Axis
    features: Axis
    targets: Axis  # or candidates: the axis of w's columns

    @property
    def column_names(self) -> Sequence[Any] | None:
        return self.features.get("X")

    def with_rows(self, name: str, value: Any, *, is_block: bool = False) -> Labels:
        """Add an argument that has an entry for each row."""
        if not has_index(value):
            return self
        index = value.index
        for other, known in self.rows.items():
            if mismatch := find_mismatch(index, known, is_block=is_block):
                raise _row_error(name, other, mismatch)
        return Labels({**self.rows, name: index}, self.features, self.targets)

    def with_features(self, name: str, labels: Sequence[Any]) -> Labels:
        names = self.column_names
        # Text beside X's own text must be equal, even where the two have nothing in common.
        if names is not None and _has_text(labels) and _has_text(names):
            _check_axis(name, labels, {"X": names}, must_be_equal=True)
            others: Axis = {key: known for key, known in self.features.items() if key != "X"}
        else:
            others = self.features
        _check_axis(name, labels, others)
        return Labels(self.rows, {**self.features, name: labels}, self.targets)

    def with_targets(self, name: str, labels: Sequence[Any]) -> Labels:
        _check_axis(name, labels, self.targets)
        return Labels(self.rows, self.features, {**self.targets, name: labels})

    def with_parameters(self, name: str, value: Any, n_features: int) -> Labels:
        """Add an argument with a row for each feature, and maybe one more for the intercept."""
        labels = self
        if has_index(value):
            labels = labels.with_features(name, value.index.tolist()[:n_features])
        return labels.with_columns(name, value)

    def with_columns(self, name: str, value: Any) -> Labels:
        """Add an argument with a column for each target. A single column cannot be out of order."""
        if is_table(value) and len(names := column_labels(value)) > 1:
            return self.with_targets(name, names)
        return self

    def with_per_column(self, name: str, value: Any) -> Labels:
        """Add alpha or the intercept."""
        return self.with_targets(name, value.index.tolist()) if has_index(value) else self

    def with_other_rows(self, other: Labels) -> Labels:
        """Add the column names of an X that is not the objective's own."""
        if (names := other.column_names) is None:
            return self
        for name, known in self.features.items():
            ours, theirs = _comparable(names), _comparable(known)
            is_strict = name == "X" and _has_text(names) and _has_text(known)
            if ours != theirs and (is_strict or find_mismatch(ours, theirs)):
                raise ValueError(
                    "X's column names are not the objective's in order: "
                    f"{_first_difference(ours, theirs)}; select its columns in that order, or "
                    "pass X.to_numpy() to match by position"
                )
        return Labels({}, {**self.features, "X": names}, self.targets)

    def with_part(self, part: Labels, whose: str) -> Labels:
        """Add the names of more rows of the same data. Names that both have must be equal."""
        for known, added in ((self.features, part.features), (self.targets, part.targets)):
            for name in known.keys() & added.keys():
                if difference := _first_difference(added[name], known[name]):
                    raise ValueError(
                        f"{name}'s column names differ from {whose}: {difference}; "
                        "select the same columns in the same order in every batch"
                    )
        return Labels({}, {**part.features, **self.features}, {**part.targets, **self.targets})


NO_LABELS = Labels({}, {}, {})


def read_labels(
    X: Any, column_names: Sequence[Any] | None, y: Any, weights: Any, *, is_block: bool = False
) -> Labels:
    """Check the data's labels. An argument that cannot have any may be passed as None."""
    labels = NO_LABELS
    if column_names is not None:
        labels = Labels({"X": X.index} if has_index(X) else {}, {"X": column_names}, {})
    if y is not None:
        labels = labels.with_rows("y_true", y, is_block=is_block)
        if getattr(y, "ndim", 2) == 2:
            labels = labels.with_columns("y_true", y)
    if weights is not None:
        labels = labels.with_rows("sample_weight", weights, is_block=is_block)
    return labels


def plain_labels(labels: Iterable[Any]) -> list[str | int]:
    """Labels in a form that compares and pickles without their library."""
    return [label if type(label) is str else _plain(label) for label in labels]


def _comparable(labels: Iterable[Any]) -> list[str | int]:
    """A date is the same label as its midnight."""
    return [
        label.replace(" 00:00:00", "") if isinstance(label, str) else label
        for label in plain_labels(labels)
    ]


def _plain(label: Any) -> str | int:
    if isinstance(label, tuple):
        return str(tuple(map(_plain, label)))
    is_whole = isinstance(label, Integral) or (isinstance(label, float) and label.is_integer())
    return int(label) if is_whole else str(label)


def _first_difference(labels: Sequence[Any], expected: Sequence[Any]) -> str | None:
    pairs = zip_longest(_comparable(labels), _comparable(expected))
    for position, (label, other) in enumerate(pairs):
        if label != other:
            return f"{label!r} at position {position} should be {other!r}"
    return None


def _has_text(labels: Iterable[Any]) -> bool:
    return any(
        isinstance(label, str) or (isinstance(label, tuple) and _has_text(label))
        for label in labels
    )


def _check_axis(
    name: str, labels: Sequence[Any], others: Axis, *, must_be_equal: bool = False
) -> None:
    for other, known in others.items():
        ours, theirs = _comparable(labels), _comparable(known)
        if ours != theirs and (must_be_equal or find_mismatch(ours, theirs)):
            whose = f"{other}'s column names" if other in ("X", "y_true") else f"{other}'s labels"
            how = f"{name}.loc[X.columns]" if other == "X" else f"{name}.reindex(), in that order"
            raise ValueError(
                f"{name}'s labels are not {whose} in order: {_first_difference(ours, theirs)}; "
                f"align it with {how}, or pass {name}.to_numpy() to match by position"
            )


def _row_error(name: str, other: str, mismatch: Mismatch) -> ValueError:
    if mismatch is Mismatch.REORDERED:
        fault = f"has {other}'s index in another order; align it with {name}.loc[{other}.index]"
    else:
        fault = (
            f"shares only part of {other}'s index, or has it in other rows; align the two with "
            f'{other}.align({name}, join="inner", axis=0)'
        )
    return ValueError(f"{name} {fault}, or pass {name}.to_numpy() to match by position")
