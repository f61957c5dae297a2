"""Race fits and cross-validation on every shape and kind of data, the furthest behind first."""

import argparse
import json
import re
import statistics
import sys
from dataclasses import asdict
from pathlib import Path

import sweep_race
from sweep_cases import CASES
from sweep_race import Result, Settings
from timing import format_time, show_machine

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


def summarise(results: list[Result]) -> str:
    median = statistics.median(result.ratio for result in results)
    short = [result.is_ordinary for result in results if falls_short(result)]
    return (
        f"{len(results)} cases: the median is {median:.2f}×, "
        f"{sum(result.ratio < 1 for result in results)} are behind, and "
        f"{sum(bool(result.failure) for result in results)} were stopped, refused or wrong. "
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
    parser.add_argument("--json", type=Path, help="also save the results here")
    args = parser.parse_args()
    settings = Settings(*(getattr(args, name) for name in Settings._fields))
    cases = [case for case in CASES if re.search(args.pattern, case.label)]
    if not cases:
        parser.error(f"no case matches; they have labels such as {CASES[-1].label!r}")

    show_machine()
    results = []
    for case in cases:
        results.append(sweep_race.run(case, settings))
        print(format_row(results[-1]), file=sys.stderr)  # progress

    results.sort(key=lambda result: result.ratio)
    print(HEADER, *map(format_row, results), "", summarise(results), sep="\n")
    if args.json:
        args.json.write_text(json.dumps([asdict(result) for result in results]))


if __name__ == "__main__":
    main()
