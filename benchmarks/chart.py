"""Draw the README's chart from the output of `run.py --json`."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

HEADLINES = {
    "small 442 × 10, gradient": "loss and gradient, 442 × 10",
    "gradient 2,000,000 × 20, gradient": "loss and gradient, 2M × 20",
    "large 400,000 × 100": "loss, 400k × 100 (memory-bound)",
    "dtype 1,000,000 × 40, C, i1": "loss, int8, 1M × 40",
    "sparse 500,000 × 50,000, csr text 40": "loss, sparse text, 500k × 50k",
    "table 1,000,000 × 40, pandas": "loss, mixed pandas table, 1M × 40",
    "fit 2,000,000 × 20": "fit, 2M × 20",
    "fit 10,000 × 3,000": "fit, 10k × 3,000",
    "fit 200,000 × 10,000, csr text 40": "fit, sparse text, 200k × 10k",
    "leave-one-out 200,000 × 100": "leave-one-out, 20 alphas, 200k × 100",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("image", type=Path)
    args = parser.parse_args()
    results = json.loads(args.results.read_text())
    races = [list(results[key]["ratios"].items()) for key in HEADLINES]

    figure, axes = plt.subplots(figsize=(8.4, 5.6), layout="constrained")
    places = np.arange(len(races))
    for offset, label, colour, pairs in [
        (-0.2, "the fastest rival", "C0", [min(race, key=lambda pair: pair[1]) for race in races]),
        (0.2, "the usual call", "0.75", [race[0] for race in races]),
    ]:
        ratios = np.array([ratio for _, ratio in pairs])
        bars = axes.barh(places + offset, ratios - 1, 0.38, left=1, color=colour, label=label)
        for bar, (name, ratio) in zip(bars, pairs, strict=True):
            end = max(ratio, 1), bar.get_center()[1]
            axes.annotate(
                f"{ratio:.1f}× {name}", end, (4, 0), textcoords="offset points", va="center", size=9
            )
    axes.axvline(1, color="0.2", linewidth=1)
    axes.set_xscale("log")
    axes.set_xticks(ticks := [1, 2, 5, 10, 20], [f"{tick}×" for tick in ticks])
    axes.set_yticks(places, HEADLINES.values())
    axes.set(xlim=(0.7, 3 * max(race[0][1] for race in races)), xlabel="our speed over theirs")
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(ncols=2, loc="lower left", bbox_to_anchor=(0, 1), frameon=False)
    figure.savefig(args.image)


if __name__ == "__main__":
    main()
