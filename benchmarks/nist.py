"""Print the accuracy table, given a folder of NIST's linear regression files (Filip.dat, ...)."""

import argparse
import math
import re
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from ridgeloss import RidgeObjective, ridge_loss


def read(path: Path) -> tuple[Any, Any, bool]:
    """Return X, y and whether the model has an intercept."""
    text = path.read_text()
    first, last = map(int, re.findall(r"Data\s+\(lines (\d+) to (\d+)\)", text)[0])
    y, *columns = np.loadtxt(text.splitlines()[first - 1 : last], ndmin=2).T
    parameters = {int(i) for i in re.findall(r"^\s+B(\d+)\s", text, re.MULTILINE)}
    if len(columns) == 1:
        columns = [columns[0] ** power for power in sorted(parameters - {0})]
    return np.column_stack(columns), y, 0 in parameters


def exact(values: Any) -> Any:
    return np.vectorize(Fraction, otypes=[object])(values)


def exact_solution(A: Any, y: Any) -> Any:
    system = exact(A).T @ exact(np.column_stack([A, y]))
    for j in range(len(system)):
        system[j] /= system[j, j]
        for i in set(range(len(system))) - {j}:
            system[i] -= system[i, j] * system[j]
    return system[:, -1]


def digits(values: Any, expected: Any) -> str:
    """Of the worst of them."""
    pairs = zip(exact(np.atleast_1d(values)), np.atleast_1d(expected), strict=True)
    error = max(abs(value - right) / abs(right) if right else abs(value) for value, right in pairs)
    return f"{max(0, -math.log10(max(error, 1e-16))):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    print("| set | loss | NumPy's | minimiser | compressed | LAPACK's QR |\n" + "|---" * 6 + "|")
    for path in sorted(parser.parse_args().folder.glob("*.dat")):
        X, y, has_intercept = read(path)
        A = np.column_stack([X, np.ones(len(y))]) if has_intercept else X
        right = exact_solution(A, y)
        theta = right.astype(float)
        residuals = exact(A) @ exact(theta) - exact(y)
        loss = residuals @ residuals / len(y)

        objective, (Q, R) = RidgeObjective(X, y, 0, fit_intercept=has_intercept), np.linalg.qr(A)
        cells = [
            digits(ridge_loss(A, theta, y, 0, decimals=None), loss),
            digits(np.mean((A @ theta - y) ** 2), loss),
            digits(objective.minimizer(), right),
            digits(objective.compress().minimizer(), right),
            digits(solve_triangular(R, Q.T @ y), right),
        ]
        print(f"| {path.stem} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
