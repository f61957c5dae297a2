"""Time ridgeloss beside its rivals, and print every row, the furthest from its target first."""

import argparse
import os
import re
import statistics
import sys
from importlib.metadata import files

import loss_rivals
import results
import timing
from rows import LISTED, SWEEP, Row
from timing import Outcome, describe_machine, format_time

OPTIONAL = [*loss_rivals.OPTIONAL, "intelex", "cvmatrix", "himalaya"]
HEADER = """
| work | input | our time | fastest rival | usual call | of target | others |
|---|---|---|---|---|---|---|"""


def format_row(row: Row, outcome: Outcome) -> str:
    def digits(name: str) -> str:
        return f" ({outcome.digits[name]:.0f} digits)" if name in outcome.digits else ""

    ratios = outcome.ratios | outcome.yardsticks
    texts = {name: f"{name} {ratio:.2f}×{digits(name)}" for name, ratio in ratios.items()}
    leading = outcome.fastest, next(iter(ratios))
    share, rival = row.worst(outcome)
    reached = f"**{share:.0%}**" if share < 0.995 else f"{share:.0%}"
    cells = (
        row.group,
        row.label,
        format_time(outcome.seconds) + digits("ours"),
        *(texts[name] for name in leading),
        f"{reached} of {row.targets[rival]}× {rival}",
        ", ".join(text for name, text in texts.items() if name not in leading),
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regex that picks the rows")
    parser.add_argument("--sweep", action="store_true", help="run the untuned sizes instead")
    parser.add_argument("--rivals", nargs="*", choices=OPTIONAL, default=OPTIONAL)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--save", action="store_true", help=f"write them to {results.FILE.name}")
    args = parser.parse_args()

    if "MKL" in args.rivals:  # sparse_dot_mkl does not look where pip puts it
        library = next(file for file in files("mkl") if file.name.startswith("libmkl_rt."))
        os.environ["MKL_RT"] = str(library.locate())

    print(describe_machine(), flush=True)
    races: list[tuple[Row, Outcome]] = []
    for row in SWEEP if args.sweep else LISTED:
        if re.search(args.pattern, f"{row.group} {row.label}"):
            for race in row.race(args.rivals, *row.arguments, **row.options):
                races.append((row, timing.run(race, args.rounds)))
            print(format_row(*races[-1]), file=sys.stderr)  # progress

    races.sort(key=lambda race: race[0].worst(race[1]))
    ratios = [outcome.ratios[outcome.fastest] for _, outcome in races]
    summary = (
        f"{len(races)} rows: the median is {statistics.median(ratios):.2f}× the fastest rival, and "
        f"{sum(ratio < 0.9 for ratio in ratios)} are more than a tenth behind it."
    )
    text = "\n".join([HEADER, *(format_row(*race) for race in races), "", summary])
    print(text)
    if args.save:
        results.write(results.LOSS_SWEEP if args.sweep else results.NAMED, text)


if __name__ == "__main__":
    main()
