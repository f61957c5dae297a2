"""Cross-validation of rows that Dask holds, by factors that stand in for most of them.

Rows that every split treats alike are an atom; with labels, those are the folds. Each atom is
compressed, and the core takes the factors as it would take the rows. For leave-one-out, each block
meets a factor of all the others. Where factors would be no smaller, the rows are gathered.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from itertools import accumulate, chain
from typing import Any

import numpy as np
from dask.callbacks import Callback

from ridgeloss import _core
from ridgeloss._errors import check_total_weight
from ridgeloss._inputs.folds import group_rows
from ridgeloss._inputs.labels import NO_LABELS
from ridgeloss._inputs.splits import UNTESTED, Round
from ridgeloss._sources.compressed import CompressedRows, compress, compress_folds
from ridgeloss._sources.dask import DaskRows
from ridgeloss._sources.local import LocalRows
from ridgeloss._sources.memory import MemoryRows
from ridgeloss._typing import Array, Floats
from ridgeloss._validation.progress import Report, part_of
from ridgeloss._validation.rounds import Settings, mean_errors, pool, predictions

_STEPS = 3  # the survey, the factors, and the fits


def hold_out(
    source: DaskRows, folds: Any, settings: Settings, report: Report, *, predicts: bool
) -> Any:
    """Return what `predictions` or `mean_errors` would for the rows in memory."""
    find = predictions if predicts else mean_errors
    rounds = folds if isinstance(folds, list) else None
    labels: dict[str, Any] = {} if folds is None else {"folds": _atoms(rounds) if rounds else folds}

    def read(step: int, on_block: Callable[..., Any], **more: Any) -> list[Any]:
        with _following(part_of(report, step, _STEPS)):
            return source.map(on_block, **labels, **more)

    sizes = read(0, _survey)
    names = list(dict.fromkeys(chain.from_iterable(sizes)))
    n, m = sum(size.total() for size in sizes), source.shape[1]
    check_total_weight(n, n)
    places = {name: place for place, name in enumerate(names)}

    if n <= 2 * (m + 2) * (len(sizes) if folds is None else len(names)):
        _core.check_compressible(n, m)
        parts, atoms = zip(*read(1, partial(_gather, places)), strict=True)
        if rounds is None and folds is not None:
            rounds = [Round(np.concatenate(atoms), names)]
        return find(
            [part for part in parts if len(part.y)], rounds, settings, part_of(report, 2, _STEPS)
        )

    if folds is None:
        factors = read(1, MemoryRows.compressed)
        check_total_weight(sum(factor.compression.total_weight for factor in factors), n)
        found = read(
            2, partial(_leave_one_out, settings, predicts), per_block=_all_but_each(factors)
        )
        found = [result for result in found if result is not None]
        return np.concatenate(found) if predicts else pool(found)

    with _following(part_of(report, 1, _STEPS)):
        by_atom = source.reduce(partial(_compress_atoms, places), _merge_atoms, **labels)
    factors = [by_atom[atom] for atom in range(len(names))]
    if rounds is None:
        rounds = [Round(np.arange(len(names)), names)]
    else:  # of one row of each atom, whose name is its place in the sorted atoms
        examples = np.unique(labels["folds"], return_index=True)[1][names]
        rounds = [each.take(examples) for each in rounds]
    if not predicts:
        return mean_errors(
            list(factors), _for_rows(rounds, factors), settings, part_of(report, 2, _STEPS)
        )
    found = read(2, partial(_predict, places, factors, rounds, settings))
    return np.concatenate([result for result in found if result is not None])


def _following(report: Report) -> Any:
    """Dask's local schedulers report their tasks. A cluster has its dashboard."""

    def note(key: Any, result: Any, graph: Any, state: dict[str, Any], worker: Any) -> None:
        done, left = (
            len(state["finished"]),
            sum(len(state[k]) for k in ("ready", "waiting", "running")),
        )
        if report:
            report(done / (done + left))

    return Callback(posttask=note) if report else nullcontext()  # type: ignore[no-untyped-call]


def _atoms(rounds: list[Round]) -> Array:
    atoms = np.zeros(len(rounds[0].codes), np.intp)
    for each in rounds:
        for values in (each.codes, each.counts):
            if values is not None:
                keys = atoms * (int(values.max()) + 2) + values + 1
                atoms = np.unique(keys, return_inverse=True)[1]
    return atoms


def _for_rows(rounds: list[Round], factors: list[CompressedRows], *more: Array) -> list[Round]:
    """From a code for each atom to one for each row of the factors, and for rows of these atoms."""
    atoms = np.repeat(np.arange(len(factors)), [len(factor.y) for factor in factors])
    return [each.take(np.concatenate([atoms, *more])) for each in rounds]


def _merge(factors: list[CompressedRows]) -> list[CompressedRows]:
    return [compress(factors, NO_LABELS)] if len(factors) > 1 else factors


def _all_but_each(factors: list[CompressedRows]) -> list[list[CompressedRows]]:
    def before(order: list[CompressedRows]) -> list[list[CompressedRows]]:
        start: list[CompressedRows] = []
        return list(
            accumulate(order[:-1], lambda known, more: _merge([*known, more]), initial=start)
        )

    return [
        _merge(a + b) for a, b in zip(before(factors), before(factors[::-1])[::-1], strict=True)
    ]


def _merge_atoms(blocks: list[dict[int, CompressedRows]]) -> dict[int, CompressedRows]:
    by_atom = defaultdict(list)
    for atom, factor in chain.from_iterable(block.items() for block in blocks):
        by_atom[atom].append(factor)
    return {atom: _merge(factors)[0] for atom, factors in by_atom.items()}


# What is done with each block.


def _survey(rows: MemoryRows, folds: Any = None) -> Counter[Any]:
    with rows.callers_terms():
        _core.check_values(rows)
    if folds is None:
        return Counter({None: len(rows.y)})
    own = group_rows(folds)
    return Counter(dict(zip(own.names, np.bincount(own.codes).tolist(), strict=True)))


def _atoms_of(places: dict[Any, int], folds: Any) -> Array:
    own = group_rows(folds)
    atoms: Array = np.array([places[name] for name in own.names], np.intp)[own.codes]
    return atoms


def _gather(places: dict[Any, int], rows: MemoryRows, folds: Any = None) -> tuple[LocalRows, Any]:
    bare = LocalRows(rows.X, rows.y, rows.sample_weight, NO_LABELS)
    return bare, None if folds is None else _atoms_of(places, folds)


def _compress_atoms(
    places: dict[Any, int], rows: MemoryRows, folds: Any
) -> dict[int, CompressedRows]:
    own = group_rows(folds)
    factors = compress_folds(rows, own.codes) if own.names else []
    return {places[name]: factor for name, factor in zip(own.names, factors, strict=True)}


def _leave_one_out(
    settings: Settings, predicts: bool, rows: MemoryRows, own: list[CompressedRows]
) -> Any:
    n, parts = len(rows.y), [rows, *own]
    if n == 0:
        return None
    codes = np.concatenate([np.arange(n), *(np.full(len(factor.y), UNTESTED) for factor in own)])
    if predicts:
        return _core.held_out_predictions(list(parts), codes, settings, None)[:n]
    return _core.held_out_errors(list(parts), codes, settings, None)[:2]


def _predict(
    places: dict[Any, int],
    factors: list[CompressedRows],
    rounds: list[Round],
    settings: Settings,
    rows: MemoryRows,
    folds: Any,
) -> Floats | None:
    """The block's rows are in the factors already, so here they weigh nothing."""
    if (n := len(rows.y)) == 0:
        return None
    weightless = LocalRows(rows.X, rows.y, np.zeros(n), NO_LABELS)
    own = _for_rows(rounds, factors, _atoms_of(places, folds))
    return predictions([*factors, weightless], own, settings, None)[-n:]
