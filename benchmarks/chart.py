"""Draw the README's chart from the saved results: some named rows, and all cases of the sweeps."""

import re
from collections import defaultdict

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

import results

HEADLINES = {
    "small 442 × 10, gradient": "loss and gradient, 442 × 10",
    "large 400,000 × 100": "loss, 400k × 100",
    "dtype 1,000,000 × 40, C, i1": "loss, int8, 1M × 40",
    "sparse 500,000 × 50,000, csr text 40": "loss, sparse text, 500k × 50k",
    "table 1,000,000 × 40, pandas": "loss, pandas table, 1M × 40",
    "fit 2,000,000 × 20": "fit, 2M × 20",
    "fit 10,000 × 3,000": "fit, 10k × 3,000",
    "5-fold 5,000 × 1,000": "5-fold, 20 alphas, 5,000 × 1,000",
}
LIMITS = 1 / 16, 32


def split(cell: str) -> tuple[str, float]:
    """A cell holds a ratio, perhaps after its rival's name."""
    name, ratio = re.findall(r"^(.*?) ?([\d.e+-]+)×", cell)[0]
    return name, float(ratio)


def draw_headlines(axes: Axes) -> None:
    named = {f"{row['work']} {row['input']}": row for row in results.read(results.NAMED)}
    places = np.arange(len(HEADLINES))
    for offset, column, colour in [(-0.2, "fastest rival", "C0"), (0.2, "usual call", "0.75")]:
        names, ratios = zip(*(split(named[key][column]) for key in HEADLINES), strict=True)
        ends = np.minimum(ratios, LIMITS[1])
        axes.barh(places + offset, ends - 1, 0.38, left=1, color=colour, label=f"the {column}")
        for place, name, ratio, end in zip(places + offset, names, ratios, ends, strict=True):
            text, at = f"{ratio:.1f}× {name}", (max(end, 1), place)
            axes.annotate(text, at, (4, 0), textcoords="offset points", va="center", size=8)
    axes.set_yticks(places, HEADLINES.values())
    axes.legend(loc="upper left", frameon=False)
    axes.set_title("Named rows", loc="left")


def draw_sweeps(axes: Axes) -> None:
    families = defaultdict(list)
    families["loss"] = [split(row["fastest rival"])[1] for row in results.read(results.LOSS_SWEEP)]
    for row in results.read(results.FIT_SWEEP):
        _, _, work, targets = row["case"].split(", ")
        kind = "cross-validation" if work in ("leave-one-out", "5-fold", "groups") else "fits"
        families[f"{kind}, {targets}"].append(split(row["ratio"])[1])
    labels, rng = sorted(families, reverse=True), np.random.default_rng(0)
    for place, label in enumerate(labels):
        ratios = np.clip(families[label], *LIMITS)
        heights = place + rng.uniform(-0.3, 0.3, len(ratios))
        axes.scatter(
            ratios, heights, 10, np.where(ratios < 1, "C1", "C0"), alpha=0.6, lw=0, clip_on=False
        )
        axes.vlines(np.median(ratios), place - 0.42, place + 0.42, color="k", linewidth=2)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_title("Every case of the sweeps beside its fastest rival, and the medians", loc="left")


def main() -> None:
    figure, both = plt.subplots(2, figsize=(8.4, 7), height_ratios=(3, 2), layout="constrained")
    draw_headlines(both[0])
    draw_sweeps(both[1])
    ticks = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20]
    for axes in both:
        axes.axvline(1, color="0.2", linewidth=1)
        axes.set(xscale="log", xlim=LIMITS)
        axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
        axes.minorticks_off()
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    both[1].set_xlabel("our speed over theirs; dots beyond the scale are drawn at its ends")
    figure.savefig(results.FILE.with_name("speed.png"))


if __name__ == "__main__":
    main()
