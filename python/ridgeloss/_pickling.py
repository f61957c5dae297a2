"""The stored form of an objective: plain arrays and numbers, under a format version.

Stored objectives must open in every later release. A change to this form raises FORMAT and
teaches `from_state` the earlier ones.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ridgeloss._data import Data, read_data
from ridgeloss._inputs.labels import plain_labels
from ridgeloss._types import Array, Labels, PerColumn, Sparse, Table

if TYPE_CHECKING:
    from ridgeloss._dask import DaskData

FORMAT = 1
_LAYOUTS: dict[str, Any] = {"sparse": Sparse, "table": Table}


def to_state(
    data: Data | DaskData, alpha: PerColumn, fit_intercept: bool, penalty_factor: Array | None
) -> dict[str, Any]:
    X: Any
    y: Any
    if isinstance(data, Data):
        X, y, weights, compression = data.arrays
        layout = next((name for name, kind in _LAYOUTS.items() if isinstance(X, kind)), "dense")
    else:
        (X, y, weights), compression, layout = data.arguments, None, "dask"
    return {
        "format": FORMAT,
        "layout": layout,
        "X": X._asdict() if layout in _LAYOUTS else X,
        "y_true": y,
        "sample_weight": weights,
        "compression": compression,
        "column_names": _plain(data.column_names),
        "target_names": _plain(data.target_names) if isinstance(data, Data) else None,
        "alpha": alpha,
        "fit_intercept": fit_intercept,
        "penalty_factor": penalty_factor,
    }


def _plain(labels: Labels) -> Labels:
    return None if labels is None else plain_labels(labels)


def from_state(state: dict[str, Any]) -> tuple[Data | DaskData, PerColumn, bool, Array | None]:
    if state["format"] != FORMAT:
        raise ValueError(
            f"this RidgeObjective was pickled in format {state['format']}, but this version of "
            f"ridgeloss reads format {FORMAT}; upgrade ridgeloss"
        )
    layout, X, y, weights = (state[key] for key in ("layout", "X", "y_true", "sample_weight"))
    if layout == "dask":
        data = read_data(X, y, weights)
    else:
        matrix = X if layout == "dense" else _LAYOUTS[layout](**X)
        data = Data(
            (matrix, y, weights, state["compression"]), state["column_names"], state["target_names"]
        )
    return data, state["alpha"], state["fit_intercept"], state["penalty_factor"]
