"""Draw the README's chart from the output of `run.py --json`."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

HEADLINES = {
    ("tiny", "4 × 2"): "tiny call, 4 × 2",
    ("narrow", "10,000,000 × 4"): "narrow, 10M × 4",
    ("large", "400,000 × 100"): "large, 400k × 100 (memory-bound)",
    ("gradient", "2,000,000 × 20, gradient"): "with gradient, 2M × 20",
    ("dtype", "1,000,000 × 40, C, i1"): "int8, 1M × 40",
    ("columns", "100,000 × 10, k=64"): "64 candidates, 100k × 10",
    ("sparse", "1,000,000 × 10,000, csr20"): "CSR, 20M entries",
    ("table", "1,000,000 × 40, pandas"): "mixed pandas table, 1M × 40",
    ("minimizer", "2,000,000 × 20"): "exact minimiser, 2M × 20",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("image", type=Path)
    args = parser.parse_args()
    ratios = {(r["group"], r["label"]): r["ratios"] for r in json.loads(args.results.read_text())}
    firsts = [next(iter(ratios[key].items())) for key in HEADLINES]

    figure, axes = plt.subplots(figsize=(8, 3.6), layout="constrained")
    bars = axes.barh(list(HEADLINES.values()), [ratio for _, ratio in firsts])
    axes.bar_label(bars, [f"{ratio:.1f}× {rival}" for rival, ratio in firsts], padding=4)
    axes.axvline(1, color="0.2", linewidth=1, linestyle="--")
    axes.invert_yaxis()
    axes.margins(x=0.28)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("speed relative to the named library (dashed: level)")
    figure.savefig(args.image)


if __name__ == "__main__":
    main()
