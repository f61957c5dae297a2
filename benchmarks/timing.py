"""The method: check every result, alternate the contenders, and take medians of ratios."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Call = Callable[[], Any]

PAUSE = 0.15  # seconds, for the previous contender's spinning threads to go to sleep
SAMPLE = 0.03  # seconds of calls in one timing


@dataclass
class Race:
    """`rivals` return what `ours` does, and the first of them is the reference."""

    ours: Call
    rivals: dict[str, Call]
    yardsticks: dict[str, Call] = field(default_factory=dict)  # timed, but not the same result
    tolerance: float = 1e-9


def _flat(result: Any) -> np.ndarray:
    parts = result if isinstance(result, tuple) else (result,)
    return np.concatenate([np.ravel(np.asarray(part, dtype=float)) for part in parts])


def _sample(call: Call, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def run(race: Race, rounds: int) -> tuple[float, dict[str, float]]:
    """Return our time in seconds, and each other contender's time over ours."""
    reference = _flat(next(iter(race.rivals.values()))())
    calls = {"ours": race.ours, **race.rivals}
    for name, call in calls.items():
        error = np.abs(_flat(call()) - reference).max()
        # ridge_loss is timed with its default rounding to 4 decimals.
        if not error <= 5.1e-5 + race.tolerance * np.abs(reference).max():
            raise AssertionError(f"{name} is off by {error}")

    calls |= race.yardsticks
    once = {name: min(_sample(call, 1), _sample(call, 1)) for name, call in calls.items()}
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            count = max(1, int(SAMPLE / once[name]))
            time.sleep(PAUSE)
            if once[name] < SAMPLE:
                _sample(call, max(1, count // 2))  # wakes its threads and fills the caches
            times[name].append(_sample(call, count))
    ours = np.array(times.pop("ours"))
    return float(np.median(ours)), {k: float(np.median(t / ours)) for k, t in times.items()}
