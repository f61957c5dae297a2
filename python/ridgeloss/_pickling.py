"""The stored form of an objective: plain arrays and numbers, under a format version.

Stored objectives must open in every later release, so every key is spelt out here. A key that a
reader can do without may be added. Any other change raises FORMAT and teaches `from_state` the
earlier ones.
"""

from typing import Any, NamedTuple

import numpy as np

from ridgeloss import _core
from ridgeloss._inputs.labels import Labels, plain_labels
from ridgeloss._inputs.sparse import as_indices
from ridgeloss._records import Compression, Matrix, Sparse, Table
from ridgeloss._settings import Alpha, PenaltyFactor
from ridgeloss._sources.compressed import CompressedRows
from ridgeloss._sources.local import LocalRows
from ridgeloss._sources.memory import MemoryRows
from ridgeloss._sources.pick import read_source
from ridgeloss._sources.protocol import Source

FORMAT = 1


class Contents(NamedTuple):
    source: Source
    alpha: Alpha
    fit_intercept: bool
    penalty_factor: PenaltyFactor
    attributes: dict[str, Any]  # those that a subclass or the caller added


def to_state(contents: Contents) -> dict[str, Any]:
    source = contents.source
    layout, X = _store_matrix(source.X) if isinstance(source, LocalRows) else ("dask", source.X)
    compression = centring = None
    if isinstance(source, CompressedRows):
        compression = source.compression.intercept_column, source.compression.total_weight
        centring = source.compression.centring
    return {
        "format": FORMAT,
        "layout": layout,
        "X": X,
        "y_true": source.y,
        "sample_weight": source.sample_weight,
        "compression": compression,
        "column_names": _plain(source.labels.column_names),
        "target_names": _plain(source.labels.targets.get("y_true")),
        "alpha": contents.alpha.values,
        "fit_intercept": contents.fit_intercept,
        "penalty_factor": contents.penalty_factor.values,
        # 0.1.0 wrote none of these.
        "alpha_labels": _plain(contents.alpha.labels),
        "penalty_factor_labels": _plain(contents.penalty_factor.labels),
        "attributes": contents.attributes,
        # Nor did 0.2.0 write this.
        "centring": centring,
    }


def from_state(state: dict[str, Any]) -> Contents:
    if state["format"] != FORMAT:
        raise ValueError(
            f"this RidgeObjective was pickled in format {state['format']}, but this version of "
            f"ridgeloss reads format {FORMAT}; upgrade ridgeloss"
        )
    return Contents(
        _load_source(state),
        Alpha(state["alpha"], state.get("alpha_labels")),
        state["fit_intercept"],
        PenaltyFactor(state["penalty_factor"], state.get("penalty_factor_labels")),
        state.get("attributes", {}),
    )


def _plain(labels: Any) -> list[str | int] | None:
    return None if labels is None else plain_labels(labels)


def _store_matrix(X: Matrix) -> tuple[str, Any]:
    _core.check_borrowed(X)
    if isinstance(X, Sparse):
        arrays = {"data": X.data, "indices": X.indices, "indptr": X.indptr}
        return "sparse", {"shape": X.shape, "by_row": X.by_row, **arrays}
    if isinstance(X, Table):
        return "table", {"shape": X.shape, "blocks": X.blocks, "positions": X.positions}
    return "dense", X


def _load_matrix(layout: str, X: Any) -> Any:
    """Out-of-band buffers may be unaligned, which values may be but indices may not."""
    if layout == "sparse":
        indices, indptr = as_indices("X", X["indices"]), as_indices("X", X["indptr"])
        return Sparse(X["shape"], X["by_row"], X["data"], indices, indptr)
    if layout == "table":
        positions = X["positions"] and [np.require(p, requirements="A") for p in X["positions"]]
        return Table(X["shape"], X["blocks"], positions)
    return X


def _load_source(state: dict[str, Any]) -> Source:
    X, y = _load_matrix(state["layout"], state["X"]), state["y_true"]
    features = {} if state["column_names"] is None else {"X": state["column_names"]}
    targets = {} if state["target_names"] is None else {"y_true": state["target_names"]}
    labels = Labels({}, features, targets)
    if state["layout"] == "dask":
        source = read_source(X, y, state["sample_weight"])
        if targets:  # a y from Polars or Arrow was stored without them
            source.labels = source.labels.with_targets("y_true", targets["y_true"])
        return source
    if state["compression"] is not None:
        ones, total_weight = state["compression"]
        if (centring := state.get("centring")) is not None:
            centring = np.array(centring, np.float64)  # aligned, and in this machine's byte order
        return CompressedRows(X, y, Compression(ones, total_weight, centring), labels)
    return MemoryRows(X, y, state["sample_weight"], labels)
