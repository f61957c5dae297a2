"""Race one of the sweep's cases against the fastest rival that keeps six digits."""

import math
import signal
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import timing
from fit_rivals import Rival
from held_out_rivals import by_himalaya
from ladders import ladders, last_resorts
from memory import watch_peak
from problems import Problem, ours
from references import make_judge, reference
from sweep_cases import Case
from timing import Race

DIGITS = 6
CLOSE = 2  # a rival is raced if its first call takes at most this many times the fastest's
HOPELESS = 10  # times the rival's, beyond which a slow call of ours is not repeated

Judge = Callable[[np.ndarray], float]


class Settings(NamedTuple):
    rounds: int
    scale: float
    limit: float  # seconds for a call of ours
    cache: Path | None
    himalaya: bool


class Trial(NamedTuple):
    seconds: float
    digits: float


@dataclass
class Result:
    label: str
    is_ordinary: bool
    shape: tuple[int, int]
    rival: str
    rival_digits: float
    seconds: float = 0.0
    ratio: float = 0.0  # 0 for a refusal or a wrong answer; an upper bound if it was stopped
    digits: float | None = None
    megabytes: float | None = None
    failure: str = ""
    yardsticks: dict[str, float] = field(default_factory=dict)


class Stopped(BaseException):
    """Not an Exception, so that no fallback catches it."""


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    def stop(*_: Any) -> None:
        raise Stopped

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _try(rival: Rival, problem: Problem, judge: Judge, limit: float) -> Trial:
    start = time.perf_counter()
    try:
        with _time_limit(limit), np.errstate(all="ignore"):
            result = rival(problem)
            return Trial(time.perf_counter() - start, judge(result))
    except np.linalg.LinAlgError, Stopped:
        return Trial(time.perf_counter() - start, -math.inf)


def _choose(problem: Problem, judge: Judge, names: list[str] | None) -> dict[str, Trial]:
    """Try the named rivals, or else each ladder up to its first form that keeps the digits.

    Return those worth racing. Where none keeps the digits, that is the one that keeps most.
    """
    trials: dict[str, Trial] = {}
    best = math.inf
    for ladder in [*ladders(problem)[::-1], None]:
        if ladder is None and best < math.inf:
            break
        for name, rival in (ladder or last_resorts(problem)).items():
            if names is not None and name not in names:
                continue
            trial = trials[name] = _try(rival, problem, judge, min(2 * CLOSE * best + 0.05, 60))
            if trial.digits >= DIGITS:
                best = min(best, trial.seconds)
            if trial.digits >= DIGITS or trial.seconds > CLOSE * best:
                break
    if best == math.inf:
        return dict([max(trials.items(), key=lambda item: item[1].digits)])
    return {n: t for n, t in trials.items() if t.digits >= DIGITS and t.seconds <= CLOSE * best}


def _prepare(case: Case, problem: Problem, settings: Settings) -> tuple[Judge, dict[str, Trial]]:
    """The cache holds the reference and the rivals' names, until any benchmark changes."""
    file = None
    if settings.cache:
        sources = b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))
        file = settings.cache / f"{case.label}, {settings.scale}, {zlib.crc32(sources):x}.npz"
        if file.exists():
            with np.load(file) as saved:
                judge = make_judge(problem, saved["expected"])
                return judge, _choose(problem, judge, list(saved["names"]))
    expected = reference(problem)
    judge = make_judge(problem, expected)
    trials = _choose(problem, judge, None)
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        np.savez(file, expected=expected, names=list(trials))
    return judge, trials


def run(case: Case, settings: Settings) -> Result:
    problem = case.make(settings.scale)
    judge, trials = _prepare(case, problem, settings)
    name, first = min(trials.items(), key=lambda item: item[1].seconds)
    result = Result(case.label, case.is_ordinary, problem.X.shape, name, first.digits)

    call, limit = ours(problem), max(settings.limit, 3 * first.seconds)
    rise = watch_peak()
    start = time.perf_counter()
    try:
        with _time_limit(limit):
            answer = call()
    except Stopped:
        result.failure = "stopped"
    except (ValueError, ArithmeticError, MemoryError, RuntimeError) as error:
        result.failure = f"refused: {type(error).__name__}: {str(error)[:60]}"
    result.seconds = time.perf_counter() - start
    result.megabytes = rise()
    if not result.failure:
        result.digits = judge(answer)
        if result.digits < DIGITS or not np.isfinite(answer).all():
            result.failure = "wrong"
    if result.failure in ("", "stopped"):
        result.ratio = first.seconds / result.seconds
    if result.failure or (result.ratio < 1 / HOPELESS and result.seconds > timing.SLOW):
        return result

    forms = last_resorts(problem) | {k: v for ladder in ladders(problem) for k, v in ladder.items()}
    race = Race(call, {name: partial(forms[name], problem) for name in trials})
    if settings.himalaya and case.work == "5-fold" and case.targets > 1 and not problem.free:
        race.yardsticks["himalaya"] = partial(by_himalaya, problem)
    outcome = timing.compare(race, settings.rounds)
    result.rival, result.rival_digits = outcome.fastest, trials[outcome.fastest].digits
    result.seconds, result.ratio = outcome.seconds, outcome.ratios[outcome.fastest]
    result.yardsticks = outcome.yardsticks
    return result
