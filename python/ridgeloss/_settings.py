"""What an objective has besides its rows."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from ridgeloss._inputs.arguments import own_floats, read_penalty_factor, read_per_column
from ridgeloss._inputs.labels import NO_LABELS
from ridgeloss._sources.protocol import Source
from ridgeloss._typing import Floats, PerColumn


@dataclass(slots=True)
class Alpha:
    values: PerColumn
    labels: list[Any] | None


@dataclass(slots=True)
class PenaltyFactor:
    values: Floats | None = None
    labels: list[Any] | None = None


def read_alpha(value: Any) -> Alpha:
    alpha = read_per_column("alpha", value)
    copy = own_floats("alpha", np.asarray(alpha))
    labels = NO_LABELS.with_per_column("alpha", value).targets.get("alpha") if copy.ndim else None
    return Alpha(copy if copy.ndim else alpha, labels)


def read_fit_intercept(value: Any) -> bool:
    if not isinstance(value, int | np.bool_) or value not in (0, 1):
        raise TypeError(f"fit_intercept must be True or False, not {value!r}")
    return bool(value)


def read_factor(value: Any, source: Source) -> PenaltyFactor:
    if value is None:
        return PenaltyFactor()
    values = own_floats("penalty_factor", read_penalty_factor(value, source))
    labels = NO_LABELS.with_parameters("penalty_factor", value, len(values))
    return PenaltyFactor(values, labels.features.get("penalty_factor"))


class Omitted(Enum):
    """The default of a setting for which None and False are choices."""

    FROM_BATCHES = "from the objectives among the batches"

    def __repr__(self) -> str:
        return f"<{self.value}>"


@dataclass
class Inherited:
    """The settings of the objectives among the batches so far. None until there is one."""

    fit_intercept: bool | None = None
    penalty_factor: PenaltyFactor | None = None

    def add_fit_intercept(self, value: bool) -> None:
        if self.fit_intercept not in (None, value):
            raise _disagreement("fit_intercept")
        self.fit_intercept = value

    def add_penalty_factor(self, factor: PenaltyFactor) -> None:
        known = self.penalty_factor or factor
        ours, theirs = (1.0 if f.values is None else f.values for f in (known, factor))
        if len({np.shape(ours), np.shape(theirs)} - {()}) > 1 or np.any(ours != theirs):
            raise _disagreement("penalty_factor")
        if known.labels and factor.labels:
            earlier = NO_LABELS.with_features("an earlier objective", known.labels)
            earlier.with_features("penalty_factor", factor.labels)
        self.penalty_factor = known if known.labels else factor


def _disagreement(name: str) -> ValueError:
    return ValueError(
        f"its {name} differs from an earlier objective's; pass {name} to from_batches to choose one"
    )
