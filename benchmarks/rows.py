"""What is raced, and the ratios that each row aims for."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from cliff_races import cliff
from fit_races import (
    evaluations,
    fit,
    k_fold,
    leave_one_out,
    many_groups,
    path,
    sparse_batches,
    sparse_fit,
)
from loss_races import cancelling, dask, loss, predictions, table, variances
from timing import Outcome, Race

FASTEST = "fastest"
Targets = dict[str, float]  # by rival or yardstick


class Row(NamedTuple):
    group: str
    targets: Targets
    race: Callable[..., Iterator[Race]]
    arguments: tuple[Any, ...]
    options: dict[str, Any]

    @property
    def label(self) -> str:
        n, m, *rest = self.arguments
        options = (
            key if value is True else f"{key}={value}" for key, value in self.options.items()
        )
        return ", ".join([f"{n:,} × {m:,}", *rest, *options])

    def worst(self, outcome: Outcome) -> tuple[float, str]:
        """Return the least ratio over its target, and the rival of that target."""
        ratios = outcome.ratios | outcome.yardsticks | {FASTEST: outcome.ratios[outcome.fastest]}
        return min((ratios[k] / target, k) for k, target in self.targets.items() if k in ratios)


def row(group: str, targets: Targets, race: Any, /, *arguments: Any, **options: Any) -> Row:
    """Every row aims at least to be level with its fastest rival."""
    return Row(group, {FASTEST: 1} | targets, race, arguments, options)


def numpy(group: str, target: float, *arguments: Any, **options: Any) -> Row:
    return row(group, {"NumPy": target}, loss, *arguments, **options)


M = 1_000_000
WITH_AND_WITHOUT = ({}, {"gradient": True})
TALL_AND_WIDE = ((5000, 1000), (1000, 5000))
DEGENERATE = {FASTEST: 0.5}
CONTAINERS = [
    (442, 10, "C"),
    (4 * M, 5, "C"),
    (400_000, 100, "C"),
    (400_000, 100, "F"),
    (2000, 20_000, "C"),
    (M, 100, "C", "i1"),
    (M, 40, "F", "f4"),
    (M, 40, "pandas"),
    (M, 40, "Polars"),
    (500_000, 50_000, "csr text 40"),
    (500_000, 50_000, "csc text 40"),
]
LISTED = [
    numpy("tiny", 1.5, 4, 2),
    numpy("tiny", 2, 4, 2, objective=True),
    numpy("small", 1.3, 442, 10),
    numpy("small", 2, 442, 10, objective=True),
    numpy("small", 2, 442, 10, gradient=True),
    numpy("narrow", 2.5, 20_640, 8),
    numpy("narrow", 2.5, 10 * M, 4),
    numpy("narrow", 2.5, 3 * M + 1, 7, weighted=True),
    numpy("narrow", 2.5, 10 * M, 4, "F"),
    numpy("cached", 1, 4300, 150),
    numpy("cached", 1, 7, 100_003, weighted=True),
    numpy("cached", 1, 7, 100_003, k=37, gradient=True),
    *(row("cached", {}, loss, 300_000 // e, 2003, f"csr text {e}") for e in (15, 170)),
    numpy("large", 1, 400_000, 100),
    numpy("large", 1, 400_000, 100, "F"),
    numpy("large", 1, 2000, 20_000),
    numpy("large", 1, 2000, 20_000, "F"),
    numpy("large", 1, 200_000, 50, "gaps"),
    numpy("gradient", 3, 2 * M, 20, gradient=True),
    numpy("gradient", 1.8, 40_000, 1000, gradient=True),
    numpy("gradient", 1.8, 500_000, 90, "F", gradient=True),
    numpy("gradient", 1.8, 40_000, 1000, "F", gradient=True),
    *(
        row("dtype", {"NumPy": 5, "Numba": target}, loss, M, 40, "C", dtype, **options)
        for dtype, target in [("i1", 1.4), ("i2", 1.1), ("f4", 1)]
        for options in WITH_AND_WITHOUT
    ),
    numpy("dtype", 5, M, 40, "C", "f2"),
    numpy("dtype", 5, M, 40, "F", "i1"),
    numpy("dtype", 5, M, 40, "F", "f4"),
    numpy("dtype", 3, M, 40, "C", "i8"),
    numpy("columns", 1, 12, 8, k=900),
    numpy("columns", 4, 100_000, 10, k=64),
    numpy("columns", 4, 100_000, 100, k=8),
    numpy("columns", 2, 100_000, 100, k=256),
    numpy("columns", 2, 100_000, 33, k=20, targets=True, gradient=True),
    numpy("columns", 1, 20_000, 1000, k=256),
    *(
        row("sparse", {"SciPy": 1.8}, loss, n, m, f"{form} {kind}", **options)
        for n, m, kind, forms in [
            (4 * M, 200, "one-hot 4", ["csr"]),
            (2 * M, 3000, "one-hot 10", ["csr", "csc"]),
            (2 * M, 20_000, "text 6", ["csr"]),
            (500_000, 50_000, "text 40", ["csr", "csc"]),
            (40_000, 50_000, "text 500", ["csr"]),
            (M, 10_000, "uniform 20", ["csr", "csc"]),
            (200_000, 2**20, "uniform 100", ["csr", "csc"]),
        ]
        for form in forms
        for options in WITH_AND_WITHOUT
    ),
    *(
        row("table", {"NumPy": target}, table, n, m, library, **options)
        for target, n, m, options in [
            (3, M, 40, {}),
            (1, 442, 10, {}),
            (1, 1000, 5000, {}),
            (1, M, 40, {"chunked": True}),
        ]
        for library in ("pandas", "Polars", "PyArrow")
    ),
    *(
        row("cancelling", {FASTEST: target}, cancelling, *shape, **options)
        for target, shape in [
            (0.5, (400_000, 100)),
            (0.5, (2 * M, 20, "F")),
            (0.5, (M, 10_000, "csr uniform 20")),
            (0.5, (M, 10_000, "csc uniform 20")),
            (0.2, (2000, 50)),
        ]
        for options in WITH_AND_WITHOUT
    ),
    *(row("predict", {"loss and filling": 1}, predictions, *shape) for shape in CONTAINERS),
    *(row("variances", {"our loss": 0.5}, variances, *shape) for shape in CONTAINERS),
    row("Dask", {"dask.array": 2}, dask, 4 * M, 50, blocks=16),
    row("fit", {}, fit, 60, 3),
    row("fit", {"normal equations": 2, "intelex": 1.5}, fit, 2 * M, 20),
    row("fit", {"normal equations": 2, "intelex": 1.5}, fit, 400_000, 100),
    *(row("fit", {FASTEST: 1.5}, fit, *n_m) for n_m in [(40_000, 1000), (10_000, 3000)]),
    row("fit", {FASTEST: 1.5}, fit, 1000, 30_000),
    row("fit", {FASTEST: 1.3, "Ridge.fit": 10}, sparse_fit, 200_000, 10_000, "csr text 40"),
    row("fit", {FASTEST: 1.3, "Ridge.fit": 3}, sparse_fit, 20_000, 400_000, "csr text 100"),
    row("path", {}, path, 4000, 300, alphas=100),
    *(row("path", {FASTEST: 1.3}, path, *n_m, alphas=100) for n_m in TALL_AND_WIDE),
    row("compress", {FASTEST: 1.5}, evaluations, 2 * M, 20, count=1),
    row("compress", {}, evaluations, 100_000, 330, count=1),
    row("compress", {"dtpqrt": 1}, evaluations, 40_000, 1000, count=1),
    row("compress", {FASTEST: 1.5, "NumPy": 50}, evaluations, 400_000, 100, count=1000),
    row("compress", {}, sparse_batches, 100_000, 2000, "csr uniform 10", batches=10),
    row("5-fold", {FASTEST: 1.5}, k_fold, 200_000, 100),
    *(row("5-fold", {FASTEST: 2}, k_fold, *n_m) for n_m in TALL_AND_WIDE),
    row("5-fold", {FASTEST: 1.5}, k_fold, 400, 2000, targets=200),
    row("5-fold", {FASTEST: 1.2}, k_fold, 5000, 100, targets=500),
    row("leave-one-out", {FASTEST: 1.5}, leave_one_out, 200_000, 100),
    *(row("leave-one-out", {FASTEST: 1.3}, leave_one_out, *n_m) for n_m in TALL_AND_WIDE),
    row("leave-one-out", {FASTEST: 1.5}, leave_one_out, 5000, 100, targets=500),
    row("groups", {FASTEST: 1.5}, many_groups, 300, 1500, groups=100),
    row("groups", {FASTEST: 1.5}, many_groups, 5000, 100, groups=1000),
    row("cliff", {}, cliff, 2000, 800, "alternating alphas", targets=600),
    row("cliff", {}, cliff, 50_000, 10_000, "sparse path", alphas=100),
    row("cliff", DEGENERATE, cliff, 50_000, 3050, "one-hot at alpha 0"),
    row("cliff", DEGENERATE, cliff, 500, 10_000, "a repeated row"),
    row("cliff", DEGENERATE, cliff, 33_000, 40_001, "sparse with a timestamp"),
    *(
        row("cliff", DEGENERATE, cliff, *arguments, unpenalised=count)
        for arguments in [(1000, 5000, "dense"), (20_000, 8000, "sparse")]
        for count in (256, 257)
    ),
]

# Sizes between the listed ones, which nothing was tuned to.
SWEEP = [
    *(
        row("dense", {}, loss, size // m | 1, m, layout, **options)
        for size in (30_000, 700_000, 30 * M)
        for m in (1, 3, 13, 33, 130, 1100, 100_003)
        for layout in ("C", "F")
        for options in (
            {"weighted": True},
            {"gradient": True},
            {"k": 3},
            {"k": 37, "gradient": True},
        )
        if m < size and (layout == "C" or m > 1) and size // m * options.get("k", 1) < 100 * M
    ),
    *(
        row("dtype", {}, loss, size // m | 1, m, layout, dtype, **options)
        for size, m in [(500_000, 21), (30 * M, 7), (30 * M, 300)]
        for layout, dtype in [("C", "u1"), ("F", "u1"), ("C", "i2"), ("C", "i4"), ("C", "f4")]
        for options in WITH_AND_WITHOUT
    ),
    *(
        row("sparse", {}, loss, size // entries, m, f"{form} {kind} {entries}", **options)
        for size, m in [(300_000, 2003), (10 * M, 70_001)]
        for kind, entries in [("one-hot", 7), ("uniform", 5), ("text", 15), ("text", 170)]
        for form in ("csr", "csc")
        for options in WITH_AND_WITHOUT
    ),
]
