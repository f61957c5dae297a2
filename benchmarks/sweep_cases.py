"""The sweep's cases: every shape, with every kind of data, work and number of targets."""

import zlib
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator
from scipy.fft import dct

from inputs import make_sparse, one_hot, timestamps, with_first
from problems import ALPHA, ALPHAS, Problem, centre, column_squares

# The middle of each shape's sizes, for fits and for cross-validation.
SHAPES = {
    "tall": ((14_000, 260), (7000, 220)),
    "square": ((900, 780), (520, 450)),
    "wide": ((480, 3300), (420, 2600)),
    "one-hot": ((25_000, 700), (7000, 380)),
    "tall text": ((11_000, 700), (5000, 400)),
    "wide text": ((620, 6000), (480, 5000)),
}
ITERATED = {"tall text": (50_000, 9000), "wide text": (9000, 60_000)}  # one fit of one target
DATA = ("ordinary", "repeats", "dummy trap", "raw scales", "unpenalised")
FITS = ("fit", "path", "alpha per target")
WORK = (*FITS, "leave-one-out", "5-fold", "groups")
MANY = 200


class Case(NamedTuple):
    shape: str
    data: str
    work: str
    targets: int

    @property
    def label(self) -> str:
        targets = f"{self.targets} target" + "s" * (self.targets > 1)
        return f"{self.shape}, {self.data}, {self.work}, {targets}"

    @property
    def is_ordinary(self) -> bool:
        return self.data == "ordinary"

    def make(self, scale: float) -> Problem:
        """The label alone seeds it, sizes included. `scale` multiplies both of them."""
        rng = np.random.default_rng(zlib.crc32(self.label.encode()))
        size = SHAPES[self.shape][self.work not in FITS]
        if (self.work, self.targets) == ("fit", 1):
            size = ITERATED.get(self.shape, (1.5 * size[0], 1.5 * size[1]))
        factors = scale * 1.35 ** rng.uniform(-1, 1, 1 if self.shape == "square" else 2)
        n, m = np.maximum(factors * size, 30).astype(int).tolist()
        make = _sparse if self.shape in ("one-hot", *ITERATED) else _dense
        X = make(rng, n, m, self)
        free = int(rng.integers(2, 12)) if self.data == "unpenalised" else 0
        if free and sp.issparse(X):
            X = with_first(rng.normal(size=(n, free)), X)
        Y = _targets(rng, X, self.targets)
        if self.work in FITS:
            return Problem(X, Y, self._alphas(rng), free)
        folds = {
            "leave-one-out": None,
            "5-fold": rng.permutation(n) % 5,
            "groups": np.unique(rng.integers(0, n // 4, n), return_inverse=True)[1],
        }
        return Problem(X, Y, ALPHAS[:, None], free, held_out=True, folds=folds[self.work])

    def _alphas(self, rng: Generator) -> np.ndarray:
        if self.work == "path":
            return np.logspace(-5, 1, 100 if self.targets == 1 else 6)[:, None]
        return np.array([[ALPHA]]) if self.work == "fit" else rng.choice(ALPHAS, (1, self.targets))


CASES = [
    case
    for case in map(Case._make, product(SHAPES, DATA, WORK, (1, MANY)))
    if (case.work, case.targets) != ("alpha per target", 1)
]


def _dense(rng: Generator, n: int, m: int, case: Case) -> np.ndarray:
    X = _decaying(rng, n, m)
    if case.data == "repeats":
        return np.ascontiguousarray(_repeat(rng, np.floor(20 * np.exp(X / 2))))
    if case.data == "dummy trap":
        dummies = one_hot(rng, n, [2, 7, m // 8]).toarray()
        X[:, -dummies.shape[1] :] = dummies
    if case.data == "raw scales":
        X *= 10 ** rng.uniform(-3, 3, m)
        X[:, m // 2] = timestamps(rng, n)
    return X


def _sparse(rng: Generator, n: int, m: int, case: Case) -> Any:
    if case.shape == "one-hot":
        levels = [max(int(m * share), 2) for share in (0.6, 0.25, 0.1, 0.04, 0.01)]
        X = one_hot(rng, n, levels, drop_first=case.data != "dummy trap")
    else:
        X = make_sparse(n, m, f"csr text {15 if n > m else 60}", rng=rng)
        X.data /= np.repeat(np.sqrt((X * X).sum(axis=1)), np.diff(X.indptr))
        if case.data == "dummy trap":
            X = with_first(one_hot(rng, n, [2, 7, 24]), X)
    if case.data == "repeats":
        X.data = rng.geometric(0.2, X.nnz).astype(float)
        return _repeat(rng, X).sorted_indices()
    if case.data == "raw scales":
        amounts = rng.lognormal(size=(n, 3)) * [1e-3, 30, 1e4]
        return with_first(np.column_stack([timestamps(rng, n), amounts]), X)
    return X


def _decaying(rng: Generator, n: int, m: int) -> np.ndarray:
    """Columns off centre, of about unit variance, with singular values that decay like 1/j."""
    order = min(n, m)
    A = dct(rng.normal(size=(max(n, m), order)) / np.arange(1, order + 1), norm="ortho")
    A = A.take(rng.permutation(order), axis=1) / A.std()
    return np.ascontiguousarray(A if n >= m else A.T) + rng.normal(size=m)


def _repeat(rng: Generator, X: Any) -> Any:
    """Make about one row in 50 a copy of another, and one column."""
    rows, columns = (np.arange(size) for size in X.shape)
    for index in (rows, columns):
        pairs = rng.choice(len(index), (2, 1 + len(index) // 50), replace=False)
        index[pairs[0]] = pairs[1]
    return X[rows][:, columns]


def _targets(rng: Generator, X: Any, k: int) -> np.ndarray:
    """Every column has a say, whatever its scale, and a fifth of the variance is noise."""
    centred = centre(X)[0]
    norms = np.sqrt(column_squares(centred))
    Y = centred @ (rng.normal(size=(len(norms), k)) / np.where(norms, norms, 1)[:, None])
    return Y / Y.std(axis=0) + rng.normal(1, 0.5, Y.shape)
