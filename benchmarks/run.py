"""Time ridgeloss beside its rivals, and print a Markdown table of ratios."""

import argparse
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_info

import races
import ridgeloss
import rivals
import timing
from races import loss, table


class Row(NamedTuple):
    group: str
    target: float  # over the first rival
    race: Callable[..., Iterator[timing.Race]]
    arguments: tuple[Any, ...]
    options: dict[str, Any]

    @property
    def label(self) -> str:
        n, m, *rest = self.arguments
        options = (
            key if value is True else f"{key}={value}" for key, value in self.options.items()
        )
        return ", ".join([f"{n:,} × {m:,}", *rest, *options])


def row(group: str, target: float, race: Any, *arguments: Any, **options: Any) -> Row:
    return Row(group, target, race, arguments, options)


M = 1_000_000
TARGETS = [
    row("tiny", 1.5, loss, 4, 2),
    row("tiny", 2, loss, 4, 2, objective=True),
    row("small", 1.3, loss, 442, 10),
    row("small", 2, loss, 442, 10, objective=True),
    row("small", 2, loss, 442, 10, gradient=True),
    row("narrow", 2.5, loss, 20_640, 8),
    row("narrow", 2.5, loss, 10 * M, 4),
    row("narrow", 2.5, loss, 3 * M + 1, 7, weighted=True),
    row("narrow", 2.5, loss, 10 * M, 4, "F"),
    row("large", 1, loss, 400_000, 100),
    row("large", 1, loss, 400_000, 100, "F"),
    row("large", 1, loss, 2000, 20_000),
    row("large", 1, loss, 2000, 20_000, "F"),
    row("gradient", 3, loss, 2 * M, 20, gradient=True),
    row("gradient", 1.8, loss, 40_000, 1000, gradient=True),
    row("gradient", 1.8, loss, 400_000, 100, "F", gradient=True),
    row("gradient", 1.8, loss, 40_000, 1000, "F", gradient=True),
    *(row("dtype", 5, loss, M, 40, "C", dtype) for dtype in ("i1", "f2", "f4")),
    row("dtype", 5, loss, M, 40, "F", "f4"),
    row("dtype", 3, loss, M, 40, "C", "i8"),
    row("columns", 4, loss, 100_000, 10, k=64),
    row("columns", 4, loss, 100_000, 100, k=8),
    row("columns", 2, loss, 100_000, 100, k=256),
    row("columns", 2, loss, 100_000, 33, k=20, targets=True, gradient=True),
    row("columns", 1, loss, 20_000, 1000, k=256),
    *(
        row(
            "sparse", 2.5 if name == "csr" and options else 2, loss, n, m, name + entries, **options
        )
        for n, m, entries in [(M, 10_000, "20"), (200_000, 2**20, "100")]
        for name in ("csr", "csc")
        for options in ({}, {"gradient": True})
    ),
    *(
        row("table", target, table, n, m, library, **options)
        for target, n, m, options in [
            (3, M, 40, {}),
            (1, 442, 10, {}),
            (1, 1000, 5000, {}),
            (1, M, 40, {"chunked": True}),
        ]
        for library in ("pandas", "Polars", "PyArrow")
    ),
    row("minimizer", 4, races.minimizer, 2 * M, 20),
    row("minimizer", 2, races.minimizer, 400_000, 100),
    row("path", 0.5, races.path, 4000, 300, alphas=100),
    row("compress", 1, races.compress, 40_000, 1000),
    row("evaluations", 50, races.evaluations, 400_000, 100, count=1000),
    row("cross-validation", 50, races.cross_validation, 400_000, 100),
    row("Dask", 2, races.dask, 4 * M, 50, blocks=16),
]

# Sizes that nothing was tuned to. No row should be behind any rival.
SWEEP = [
    row("sweep", 1, loss, size // m | 1, m, layout, **options)
    for size in (30_000, 700_000, 30 * M)
    for m in (1, 3, 13, 33, 130, 1100, 100_003)
    for layout in ("C", "F")
    for options in ({"weighted": True}, {"gradient": True}, {"k": 3}, {"k": 37, "gradient": True})
    if m < size and (layout == "C" or m > 1) and size // m * options.get("k", 1) < 100 * M
]


def format_time(seconds: float) -> str:
    scale, unit = (
        (1e6, "µs") if seconds < 0.999e-3 else (1e3, "ms") if seconds < 0.999 else (1, "s")
    )
    return f"{seconds * scale:.3g} {unit}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regex that picks the rows")
    parser.add_argument("--sweep", action="store_true", help="run the untuned sizes instead")
    parser.add_argument("--rivals", nargs="*", choices=rivals.OPTIONAL, default=[*rivals.OPTIONAL])
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--json", type=Path, help="also save the results here, for chart.py")
    args = parser.parse_args()

    ridgeloss.show_config()
    print(
        "BLAS kernels    ", *{i["architecture"] for i in threadpool_info() if "architecture" in i}
    )
    print("\n| work | input | our time | against | target | others |\n|---|---|---|---|---|---|")
    results = []
    for r in SWEEP if args.sweep else TARGETS:
        if not re.search(args.pattern, f"{r.group} {r.label}"):
            continue
        for race in r.race(args.rivals, *r.arguments, **r.options):
            seconds, ratios = timing.run(race, args.rounds)
        first, *others = (f"{name} {ratio:.2f}×" for name, ratio in ratios.items())
        target = f"{r.target}×" + " **missed**" * (next(iter(ratios.values())) < r.target)
        cells = r.group, r.label, format_time(seconds), first, target, ", ".join(others)
        print(f"| {' | '.join(cells)} |", flush=True)
        results.append({"group": r.group, "label": r.label, "seconds": seconds, "ratios": ratios})
    if args.json:
        args.json.write_text(json.dumps(results))


if __name__ == "__main__":
    main()
