"""From an objective's source and `folds` to the held-out errors or predictions."""

from typing import Any

from ridgeloss._inputs.folds import read_folds
from ridgeloss._sources.compressed import CompressedRows
from ridgeloss._sources.memory import MemoryRows
from ridgeloss._typing import Floats
from ridgeloss._validation.progress import progress_bar
from ridgeloss._validation.rounds import Settings, check_each_row_once, mean_errors, predictions


def held_out_errors(source: Any, folds: Any, grid: Settings, progress: bool) -> Floats:
    """Return the mean squared errors, alpha after alpha."""
    found: tuple[Floats, float] = _hold_out("cross_validate", source, folds, grid, progress)
    errors, weight = found
    if weight == 0:
        raise ValueError("the splits of folds test no weight at all")
    return errors


def held_out_predictions(source: Any, folds: Any, settings: Settings, progress: bool) -> Floats:
    found: Floats = _hold_out("cross_val_predict", source, folds, settings, progress)
    return found


def _hold_out(name: str, source: Any, folds: Any, settings: Settings, progress: bool) -> Any:
    if isinstance(source, CompressedRows):
        raise ValueError(
            f"a compressed objective has no rows to hold out; call {name} before compress()"
        )
    is_lazy, predicts = not isinstance(source, MemoryRows), name == "cross_val_predict"
    folds = read_folds(folds, source.shape, source.labels, is_lazy)
    if predicts and isinstance(folds, list):
        check_each_row_once(folds)
    with progress_bar(name, progress) as report:
        if is_lazy:
            from ridgeloss._validation.dask import hold_out

            return hold_out(source, folds, settings, report, predicts=predicts)
        with source.callers_terms():
            return (predictions if predicts else mean_errors)([source], folds, settings, report)
