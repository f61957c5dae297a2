"""All that the public functions ask of their rows."""

from typing import Any, Protocol

from ridgeloss import _core
from ridgeloss._inputs.arguments import Shaped
from ridgeloss._inputs.labels import Labels
from ridgeloss._sources.compressed import CompressedRows
from ridgeloss._typing import Array, Floats, PerColumn


class Evaluation(Protocol):
    """As `_core.Evaluation`."""

    @property
    def loss(self) -> Any: ...
    @property
    def gradient(self) -> Any: ...


class Source(Shaped, Protocol):
    labels: Labels
    # In whatever form the source keeps them.
    X: Any
    y: Any
    sample_weight: Any

    def evaluate(
        self,
        quantity: _core.Quantity,
        name: str,
        w: Array,
        intercept: PerColumn,
        alpha: PerColumn,
        penalty_factor: Array | None,
    ) -> Evaluation:
        """Call the quantity on the rows. Errors call `w` by `name`."""

    def minimize(
        self, alpha: PerColumn, fit_intercept: bool, penalty_factor: Array | None
    ) -> Floats:
        """As `_core.minimize`."""

    def predict(self, theta: Array) -> Floats:
        """As `_core.predict`."""

    def compressed(self) -> CompressedRows:
        """The result may weigh nothing, as a batch may."""

    def total_weight(self) -> float:
        """Refuses rows that weigh nothing."""
