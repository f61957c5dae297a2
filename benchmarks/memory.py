"""Measure the memory that a call needs beyond its inputs. Linux only."""

import ctypes
import multiprocessing
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from inputs import make_matrix, rng
from ridgeloss import RidgeObjective, column_variances, ridge_loss


def _status(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def watch_peak() -> Callable[[], float]:
    """Return what gives the rise of the peak resident memory from now on, in MB."""
    ctypes.CDLL(None).malloc_trim(0)  # or a call could reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _status("VmRSS")
    return lambda: _status("VmHWM") - before


def measure(work: str, n: int, m: int, layout: str, dtype: str, k: int) -> float:
    """Run in a new process. Return the rise of its peak resident memory in MB."""
    X = make_matrix(n, m, layout, dtype)
    w, y = np.ones((m, k) if k > 1 else m), rng.normal(size=n)
    objective, fitted = RidgeObjective(X, y, 0.1), RidgeObjective(X, y, 1e-3, fit_intercept=True)
    close = RidgeObjective(X, X @ w, 0) if work == "cancelling" else objective
    calls: dict[str, Any] = {
        "value": lambda: ridge_loss(X, w, y, 0.1),
        "gradient": lambda: objective.value_and_grad(w),
        "cancelling": lambda: close.value_and_grad(w),
        "predict": lambda: objective.predict(w),
        "variances": lambda: column_variances(X),
        "compress": objective.compress,
        "fit": fitted.minimizer,
        "leave-one-out": lambda: fitted.cross_validate([0.01, 0.1, 1]),
        "5-fold": lambda: fitted.cross_validate([0.01, 0.1, 1], 5),
        "10 batches": lambda: RidgeObjective.from_batches(((X + i, y) for i in range(10)), 0),
        "100 batches": lambda: RidgeObjective.from_batches(((X + i, y) for i in range(100)), 0),
    }
    rise = watch_peak()
    calls[work]()
    return rise()


CASES = [
    ("value", 10**7, 4, "C", "f8", 1),
    ("value", 10**8, 4, "C", "f8", 1),
    ("gradient", 10**6, 40, "C", "i1", 1),
    ("gradient", 400_000, 100, "F", "f8", 256),
    ("gradient", 20_000, 1000, "C", "f8", 256),
    ("gradient", 10**6, 40, "pandas", "mixed", 1),
    ("gradient", 10**6, 40, "Polars", "mixed", 1),
    ("gradient", 10**6, 10_000, "csr uniform 20", "f8", 1),
    ("gradient", 10**6, 10_000, "csc uniform 20", "f8", 64),
    ("cancelling", 10**7, 4, "C", "f8", 1),
    *(
        (work, 10**6, m, layout, dtype, 1)
        for work in ("predict", "variances")
        for m, layout, dtype in [
            (100, "C", "i1"),
            (40, "pandas", "mixed"),
            (10_000, "csr uniform 20", "f8"),
            (10_000, "csc uniform 20", "f8"),
        ]
    ),
    ("fit", 200_000, 100, "C", "f8", 1),
    ("fit", 2 * 10**6, 100, "C", "f8", 1),
    ("fit", 10_000, 3000, "C", "f8", 1),
    ("fit", 800, 50_000, "C", "i1", 1),
    ("fit", 200_000, 10_000, "csr text 40", "f8", 1),
    ("fit", 20_000, 400_000, "csr text 100", "f8", 1),
    ("fit", 25, 2**20, "csr text 100", "f8", 1),
    ("leave-one-out", 200_000, 100, "C", "f8", 1),
    ("leave-one-out", 2 * 10**6, 100, "C", "f8", 1),
    ("5-fold", 2 * 10**6, 100, "C", "f8", 1),
    ("compress", 400_000, 100, "C", "f8", 1),
    ("compress", 40_000, 1000, "C", "f8", 1),
    ("10 batches", 20_000, 100, "C", "f8", 1),
    ("100 batches", 20_000, 100, "C", "f8", 1),
]

if __name__ == "__main__":
    print("| work | input | extra memory |\n|---|---|---|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for case in CASES:
            work, n, m, layout, dtype, k = case
            label = f"{n:,} × {m:,}, {layout}, {dtype}" + f", k={k}" * (k > 1)
            print(f"| {work} | {label} | {pool.apply(measure, case):.1f} MB |", flush=True)
