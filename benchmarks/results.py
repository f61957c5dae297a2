"""The file of full results, with a section for each benchmark.

As a program, it writes its input to the section that its argument names.
"""

import re
import sys
from datetime import date
from pathlib import Path

import ridgeloss
from timing import describe_machine

FILE = Path(__file__).parents[1] / "docs/benchmark-results.md"
NAMED, LOSS_SWEEP, FIT_SWEEP = "Named rows", "The sweep of the loss", "The sweep of fits"
PREFACE = """# Benchmark results

The benchmarks write this file. [Benchmarks](benchmarks.md) has the method, and explains the labels.
"""


def _sections() -> dict[str, str]:
    _, *parts = re.split(r"^## (.*)\n", FILE.read_text("utf-8"), flags=re.MULTILINE)
    return dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))


def write(title: str, text: str) -> None:
    origin = f"Version {ridgeloss.__version__}, {date.today()}: {describe_machine()}."
    sections = _sections() | {title: f"{origin}\n\n{text.strip()}"}
    parts = (f"\n## {title}\n\n{text}\n" for title, text in sections.items())
    FILE.write_text(PREFACE + "".join(parts), "utf-8")


def read(title: str) -> list[dict[str, str]]:
    """Return the rows of a section's table, with their cells by heading."""
    lines = [line for line in _sections()[title].splitlines() if line.startswith("| ")]
    headings, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(headings, row, strict=True)) for row in rows]


if __name__ == "__main__":
    write(sys.argv[1], sys.stdin.read())
