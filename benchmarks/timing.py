"""The method: check every result, alternate the contenders, and take medians of ratios."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info

import ridgeloss
from ridgeloss import _core

Call = Callable[[], Any]

SAMPLE = 0.03  # seconds of calls in one timing
FAR_BEHIND = 3  # a rival that takes this many times as long as the fastest gets three rounds
SLOW = 0.5  # seconds, beyond which such a rival gets one


@dataclass
class Race:
    """`rivals` return what `ours` does. The first is the call that most people would write."""

    ours: Call
    rivals: dict[str, Call]
    yardsticks: dict[str, Call] = field(default_factory=dict)  # timed, but not rivals
    reference: Any = None  # more accurate than the contenders; if None, the first rival's result
    tolerance: float = 1e-11  # of each part of the result, relative to its largest number
    leniency: float = 1.0  # multiplies that for the rivals
    rounding: float = 0.0  # what `ours` may add to its error by rounding to decimals


@dataclass
class Outcome:
    seconds: float  # ours
    ratios: dict[str, float]  # each rival's time over ours
    yardsticks: dict[str, float]
    digits: dict[str, float]  # of each contender, where the race has a reference

    @property
    def fastest(self) -> str:
        return min(self.ratios, key=self.ratios.__getitem__)


def format_time(seconds: float) -> str:
    scale, unit = (
        (1e6, "µs") if seconds < 0.999e-3 else (1e3, "ms") if seconds < 0.999 else (1, "s")
    )
    return f"{seconds * scale:.3g} {unit}"


def describe_machine() -> str:
    kernels = {info["architecture"] for info in threadpool_info() if "architecture" in info}
    return (
        f"{ridgeloss.get_num_threads()} threads with {_core.instruction_set}, {_core.compiler}, "
        f"NumPy {np.__version__} with the BLAS kernels of {' and '.join(sorted(kernels))}"
    )


def run(race: Race, rounds: int) -> Outcome:
    results = {name: call() for name, call in race.rivals.items()}
    reference = next(iter(results.values())) if race.reference is None else race.reference
    digits = {}
    for name, result in {"ours": race.ours(), **results}.items():
        error = _error(result, reference, race.rounding if name == "ours" else 0.0)
        if not error <= race.tolerance * (1 if name == "ours" else race.leniency):
            raise AssertionError(f"{name} is off by {error:.1e} of the result")
        if race.reference is not None:
            digits[name] = correct_digits(error)
    return replace(compare(race, rounds), digits=digits)


def correct_digits(error: float) -> float:
    return -math.log10(max(error, 1e-16)) if error < 1 else 0.0


def compare(race: Race, rounds: int) -> Outcome:
    """Time contenders whose results have been checked."""
    times = _alternate({"ours": race.ours} | race.rivals | race.yardsticks, race.rivals, rounds)

    def ratios(names: dict[str, Call]) -> dict[str, float]:
        pairs = {name: zip(times[name], times["ours"], strict=False) for name in names}
        return {name: float(np.median([t / ours for t, ours in pairs[name]])) for name in names}

    seconds_ours = float(np.median(times["ours"]))
    return Outcome(seconds_ours, ratios(race.rivals), ratios(race.yardsticks), {})


def _error(result: Any, reference: Any, rounding: float) -> float:
    """A loss and its gradient are each judged by their own size."""
    if isinstance(reference, tuple):
        pairs = zip(result, reference, strict=True)
        return float(np.max([_error(part, expected, rounding) for part, expected in pairs]))
    difference = np.abs(np.asarray(result, dtype=float) - reference).max()
    return float(np.maximum(difference - rounding, 0) / np.abs(reference).max())


def _alternate(
    calls: dict[str, Call], rivals: dict[str, Call], rounds: int
) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in calls}
    for round_ in range(rounds):
        for name, call in calls.items():
            if round_ > 0 and name in rivals:
                own, best = min(times[name]), min(min(times[rival]) for rival in rivals)
                if own > FAR_BEHIND * best and round_ >= (1 if own > SLOW else 3):
                    continue
            _wait_until_idle()
            # The first calls wake the contender's threads and fill the caches.
            seconds = _sample(call, SAMPLE / 2)
            times[name].append(seconds if seconds > 10 * SAMPLE else _sample(call, SAMPLE))
    return times


def _sample(call: Call, duration: float) -> float:
    """Return the seconds per call, over growing batches, until `duration` has passed."""
    start, count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < duration:
        batch = count // 2 + 1
        for _ in range(batch):
            call()
        count += batch
    return elapsed / count


def _wait_until_idle() -> None:
    """OpenBLAS's and OpenMP's threads spin after a call, on the cores that the next one needs."""
    for _ in range(50):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.001:
            return
