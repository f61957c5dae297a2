"""Taking rounds of folds through the core, for rows that are in this process."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ridgeloss import _core
from ridgeloss._errors import check_total_weight
from ridgeloss._inputs.integers import nearest
from ridgeloss._inputs.splits import Round
from ridgeloss._records import Rows
from ridgeloss._sources.compressed import CompressedRows
from ridgeloss._sources.local import LocalRows
from ridgeloss._typing import Array, Floats, PerColumn
from ridgeloss._validation.progress import Report, part_of


class Settings(NamedTuple):
    alpha: PerColumn
    fit_intercept: bool
    penalty_factor: Array | None


class _Call(NamedTuple):
    parts: list[Rows]
    codes: Array
    settings: Settings
    progress: Report


def mean_errors(
    parts: list[LocalRows], rounds: list[Round] | None, settings: Settings, report: Report
) -> tuple[Floats, float]:
    """Return the errors of all rounds, pooled, and the weight that they test.

    The rounds have a code for each row of all parts. None is leave-one-out.
    """
    return pool(
        [_core.held_out_errors(*call)[:2] for call in _calls(parts, rounds, settings, report)]
    )


def pool(found: list[tuple[Floats, float]]) -> tuple[Floats, float]:
    total = sum(weight for _, weight in found)
    return np.sum([errors * (weight / (total or 1)) for errors, weight in found], axis=0), total


def predictions(
    parts: list[LocalRows], rounds: list[Round] | None, settings: Settings, report: Report
) -> Floats:
    """Each round gives those of the rows that it tests, and zeros for the others."""
    calls = _calls(parts, rounds, settings, report)
    found = _core.held_out_predictions(*next(calls))
    for call in calls:
        found += _core.held_out_predictions(*call)
    return found


def check_each_row_once(rounds: list[Round]) -> None:
    counts = sum(
        (r.codes >= 0) * (1 if r.counts is None else r.counts.astype(np.intp)) for r in rounds
    )
    if (wrong := np.flatnonzero(np.asarray(counts) != 1)).size:
        raise ValueError(
            "cross_val_predict needs test sets that hold each row once, but row "
            f"{wrong[0]} is in {np.asarray(counts)[wrong[0]]} of them"
        )


def _calls(
    parts: list[LocalRows], rounds: list[Round] | None, settings: Settings, report: Report
) -> Iterator[_Call]:
    if rounds is None:
        yield _Call(list(parts), np.empty(0, np.int64), settings, report)
        return
    weights = np.concatenate([_row_weights(part) for part in parts])
    total = check_total_weight(float(weights.sum()), len(weights))
    for each in rounds:
        _check_training_sets(each, weights > 0)
    for index, each in enumerate(rounds):
        own, alpha = parts, settings.alpha
        if each.counts is not None:
            cuts = np.cumsum([len(part.y) for part in parts[:-1]], dtype=np.intp)
            own = list(map(_counted, parts, np.split(each.counts, cuts), strict=True))
            alpha = alpha * (total / float((weights * each.counts).sum()))  # the same total penalty
        yield _Call(
            list(own),
            each.codes,
            settings._replace(alpha=alpha),
            part_of(report, index, len(rounds)),
        )


def _row_weights(part: LocalRows) -> Floats:
    n = len(part.y)
    if part.compression is not None:
        return np.full(n, part.compression.total_weight / n)
    return (
        np.ones(n) if (given := part.sample_weight) is None else np.asarray(nearest(given), float)
    )


def _counted(part: LocalRows, counts: Array) -> LocalRows:
    if isinstance(part, CompressedRows):
        return part.scaled(float(counts[0]))
    return LocalRows(part.X, part.y, _row_weights(part) * counts, part.labels)


def _check_training_sets(each: Round, has_weight: Array) -> None:
    codes = each.codes[has_weight if each.counts is None else has_weight & (each.counts > 0)]
    if codes.size and (codes[0] < 0 or (codes != codes[0]).any()):
        return
    name = each.names[codes[0] if codes.size else 0]
    raise ValueError(
        f"split {name} of folds has a training set of no weight"
        if each.is_split
        else f"fold {name!r} has all the weight, so holding it out leaves nothing to fit"
    )
