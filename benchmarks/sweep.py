"""Race fits and cross-validation on every shape and kind of data, the furthest behind first."""

import argparse
import re
import statistics
import sys
from pathlib import Path

import results
import sweep_race
from sweep_cases import CASES
from sweep_race import Result, Settings
from timing import describe_machine, format_time

MEDIAN, ORDINARY, DEGENERATE = 1.5, 1, 0.5  # the target: the median ratio, and each kind's least
HEADER = """
| case | kind | input | our time | fastest rival | ratio | digits: ours, theirs | memory | notes |
|---|---|---|---|---|---|---|---|---|"""


def falls_short(result: Result) -> bool:
    return bool(result.failure) or result.ratio < (ORDINARY if result.is_ordinary else DEGENERATE)


def format_row(result: Result) -> str:
    ratio = "< " * (result.failure == "stopped") + f"{result.ratio:.3g}×"
    digits = "none" if result.digits is None else f"{result.digits:.0f}"
    cells = (
        result.label,
        "ordinary" if result.is_ordinary else "degenerate",
        "{:,} × {:,}".format(*result.shape),
        format_time(result.seconds),
        result.rival,
        f"**{ratio}**" if falls_short(result) else ratio,
        f"{digits}, {result.rival_digits:.0f}",
        f"{result.megabytes:.0f} MB",
        result.failure or ", ".join(f"{name} {r:.2f}×" for name, r in result.yardsticks.items()),
    )
    return f"| {' | '.join(cells)} |"


def summarise(races: list[Result]) -> str:
    median = statistics.median(result.ratio for result in races)
    short = [result.is_ordinary for result in races if falls_short(result)]
    return (
        f"{len(races)} cases: the median is {median:.2f}×, "
        f"{sum(result.ratio < 1 for result in races)} are behind, and "
        f"{sum(bool(result.failure) for result in races)} were stopped, refused or wrong. "
        f"{sum(short)} ordinary ones are below {ORDINARY}×, and {short.count(False)} degenerate "
        f"ones below {DEGENERATE}×. The target of none, with a median of {MEDIAN}×, is "
        f"{'met' if median >= MEDIAN and not short else 'missed'}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regex that picks the cases")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies rows and columns")
    parser.add_argument(
        "--limit", type=float, default=3.0, help="seconds until our call is stopped"
    )
    parser.add_argument("--cache", type=Path, help="keep references and choices of rivals here")
    parser.add_argument("--himalaya", action="store_true", help="time it too, on many targets")
    parser.add_argument("--save", action="store_true", help=f"write them to {results.FILE.name}")
    args = parser.parse_args()
    settings = Settings(*(getattr(args, name) for name in Settings._fields))
    cases = [case for case in CASES if re.search(args.pattern, case.label)]
    if not cases:
        parser.error(f"no case matches; they have labels such as {CASES[-1].label!r}")

    print(describe_machine(), flush=True)
    races = []
    for case in cases:
        races.append(sweep_race.run(case, settings))
        print(format_row(races[-1]), file=sys.stderr)  # progress

    races.sort(key=lambda race: race.ratio)
    text = "\n".join([HEADER, *map(format_row, races), "", summarise(races)])
    print(text)
    if args.save:
        results.write(results.FIT_SWEEP, text)


if __name__ == "__main__":
    main()
