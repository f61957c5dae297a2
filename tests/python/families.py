"""Seeded problems, of data as people bring it. `make_case(seed)` says everything about one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from ridgeloss import RidgeObjective


def ordinary(rng, n, m):
    return rng.normal(size=(n, m)) + rng.normal(size=m)


def small_integers(rng, n, m):
    return rng.integers(0, rng.choice([2, 6, 256]), (n, m))


def one_hot(rng, n, m, skew):
    """Up to three categorical variables, with every level kept."""
    blocks = []
    for levels in np.array_split(np.arange(m), min(m, rng.integers(1, 4))):
        shares = np.arange(1.0, len(levels) + 1) ** -skew
        blocks.append(rng.choice(levels, (n, 1), p=shares / shares.sum()) == levels)
    return np.hstack(blocks).astype(float)


def dummy_trap(rng, n, m):
    return np.hstack([one_hot(rng, n, m - m // 4, 0), ordinary(rng, n, m // 4)])


def rare_levels(rng, n, m):
    return np.hstack([one_hot(rng, n, m - m // 4, 2), ordinary(rng, n, m // 4)])


def repeated_rows(rng, n, m):
    distinct = rng.choice([n - 1, n // 2, max(2, n // 8)])
    return ordinary(rng, distinct, m)[rng.permutation(n) % distinct]


def repeated_columns(rng, n, m):
    distinct = rng.choice([m - 1, m // 2])
    units = rng.choice([[1, 1], [1, -2], [1, 2.54]])  # the last repeats only to within rounding
    return ordinary(rng, n, distinct)[:, rng.permutation(m) % distinct] * rng.choice(units, m)


def constant_columns(rng, n, m):
    X = ordinary(rng, n, m)
    for j in rng.choice(m, 1 + m // 5):
        X[:, j] = rng.choice([0, 0, 1, 20.1])
    return X


def constant_in_a_fold(rng, n, m):
    """Some columns vary in just one row, or in one run of rows."""
    X = ordinary(rng, n, m)
    for j in rng.choice(m, 1 + m // 5):
        start, length = rng.integers(n), rng.choice([1, 1 + n // 6])
        varies = (start <= np.arange(n)) & (np.arange(n) < start + length)
        X[:, j] = np.where(varies, rng.choice([1, 250_000]) * X[:, j], rng.choice([0, 1]))
    return X


def sorted_rows(rng, n, m):
    X = np.hstack([rng.lognormal(0, 3, (n, 1)), one_hot(rng, n, m // 2, 0)])
    X = np.hstack([X, ordinary(rng, n, m - X.shape[1])])
    return X[np.argsort(X[:, rng.integers(2)], kind="stable")]


def lags(rng, n, m):
    series = rng.normal(size=n + m - 1)
    for _ in range(rng.integers(1, 4)):
        series = series.cumsum()
    return np.lib.stride_tricks.sliding_window_view(series, m).copy()


def spectra(rng, n, m):
    peaks = np.exp(-(((np.linspace(0, 1, m) - rng.random((6, 1))) / 0.2) ** 2))
    return rng.random((n, 6)) @ peaks + 10.0 ** -rng.integers(2, 9) * rng.normal(size=(n, m))


def variable(rng, n):
    return (np.linspace(0, 1, n) if rng.random() < 0.5 else rng.random(n))[:, None]


def polynomial(rng, n, m):
    x = variable(rng, n)
    return (x if rng.random() < 0.7 else 2 * x - 1) ** (np.arange(m) + rng.integers(2))


def powers_of_the_year(rng, n, m):
    return rng.integers(1950, 2025, (n, 1)).astype(float) ** np.arange(1, min(m, 6) + 1)


def radial_bumps(rng, n, m):
    distances = variable(rng, n) - np.linspace(0, 1, m)
    return rng.choice([1, 1e4]) * np.exp(-rng.choice([1, 10, 50]) * distances**2)


def tanh_features(rng, n, m):
    return np.tanh(variable(rng, n) * rng.normal(0, rng.choice([1, 5]), m) + rng.normal(size=m))


def exponentials(rng, n, m):
    return np.exp(-variable(rng, n) * np.geomspace(0.1, rng.choice([3, 30]), m))


def fourier_features(rng, n, m):
    return np.cos(variable(rng, n) * rng.normal(0, rng.choice([3, 30]), m) + rng.uniform(0, 7, m))


def mostly_zero_amounts(rng, n, m):
    return rng.lognormal(5, 3, (n, m)).round(2) * (rng.random((n, m)) < rng.choice([0.03, 0.2]))


def timestamps(rng, n, m):
    start, span = rng.choice([(1.7e9, 1e3), (1.7e9, 3e7), (1.7e15, 1e6), (1.7e15, 3e13)])
    return np.hstack([start + span * variable(rng, n), ordinary(rng, n, m - 1)])


def integer_timestamps(rng, n, m):
    nanoseconds = 17 * 10**17 + rng.integers(0, rng.choice([10**7, 10**12, 10**16]), (n, 1))
    return np.hstack([nanoseconds, small_integers(rng, n, m - 1)])


def lagged_timestamps(rng, n, m):
    sent = 17 * 10**14 + rng.integers(0, rng.choice([10**9, 3 * 10**13]), (n, 1))
    received = sent + rng.integers(0, rng.choice([300, 10**4, 10**6]), (n, 1))
    X = np.hstack([sent, received, small_integers(rng, n, m - 2)])
    return X.astype(rng.choice(["int64", "float64"]))


def scales_far_apart(rng, n, m):
    return ordinary(rng, n, m) * 10.0 ** rng.uniform(-8, 8, m)


def low_rank(rng, n, m):
    """Exactly so if the factors are integers, and otherwise to within rounding."""
    rank, factors = rng.integers(1, min(n, m)), rng.choice([small_integers, ordinary])
    return factors(rng, n, rank) @ factors(rng, rank, m)


FAMILIES = [
    *(ordinary, small_integers, dummy_trap, rare_levels, repeated_rows, repeated_columns),
    *(constant_columns, constant_in_a_fold, sorted_rows, lags, spectra, polynomial),
    *(powers_of_the_year, radial_bumps, tanh_features, exponentials, fourier_features),
    *(mostly_zero_amounts, timestamps, integer_timestamps, lagged_timestamps),
    *(scales_far_apart, low_rank),
]

STORAGE = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "CSR": sp.csr_array,
    "CSC": sp.csc_array,
    "pandas": pd.DataFrame,
}


@dataclass(repr=False, eq=False)
class Case:
    X: np.ndarray
    y: np.ndarray  # (n,) or (n, k)
    alpha: object = 0.0  # a number, a path for one target, or one for each target
    fit_intercept: bool = False
    sample_weight: object = None
    penalty_factor: object = None
    storage: str = "C"
    folds: object = None
    seed: int = 0
    family: str = "given"
    notes: str = ""

    def __repr__(self):
        return (
            f"seed {self.seed}: {self.family} {self.X.shape} of {self.X.dtype} as {self.storage}, "
            f"y {self.y.shape}, fit_intercept={self.fit_intercept}{self.notes}"
        )

    @property
    def options(self):
        return {"fit_intercept": self.fit_intercept, "penalty_factor": self.penalty_factor}

    @property
    def weights(self):
        return np.ones(len(self.X)) if self.sample_weight is None else self.sample_weight

    def objective(self, *y_and_alpha):
        X, arguments = STORAGE[self.storage](self.X), y_and_alpha or (self.y, self.alpha)
        return RidgeObjective(X, *arguments, sample_weight=self.sample_weight, **self.options)

    def batches(self):
        """The rows cut unevenly, with a batch of one row and a batch of no weight."""
        rng, n = np.random.default_rng([self.seed, 1]), len(self.X)
        cuts = rng.integers(1, n, rng.choice([1, 3, 12]))
        batches = []
        for rows in np.split(np.arange(n), np.unique([*cuts, cuts[0] - 1])):
            weights = () if self.sample_weight is None else (self.sample_weight[rows],)
            batches.append((STORAGE[self.storage](self.X[rows]), self.y[rows], *weights))
        batches.insert(rng.integers(len(batches)), (3 * self.X[:2], self.y[:2], np.zeros(2)))
        return batches

    def labels(self):
        """The fold of each row."""
        n = len(self.X)
        if np.ndim(self.folds):
            return self.folds
        count = self.folds or n
        return np.repeat(np.arange(count), n // count + (np.arange(count) < n % count))


def draw_shape(rng):
    """Mostly small. The others have over 4,096 numbers, or an order above 50."""
    size = rng.choice(["small", "long", "large"], p=[0.78, 0.16, 0.06])
    shape = rng.choice(["tall", "square", "wide"], p=[0.55, 0.15, 0.3])
    order = int(rng.integers(*{"small": (2, 21), "long": (10, 29), "large": (51, 71)}[size]))
    if shape == "square" and size != "long":
        return max(4, order + int(rng.integers(-1, 3))), order
    length = order + int(rng.integers(3, 50)) + (4096 // order if size == "long" else 0)
    return (max(4, order), length) if shape == "wide" else (length, order)


def draw_targets(rng, X, k, noise):
    """A linear signal of size 1, or a curve in one column, with noise and perhaps an offset."""
    Z = (X - X[0]).astype(float)
    if Z[:, 0].any() and abs(Z[:, 1] - Z[:, 0]).max() < 1e-2 * abs(Z[:, 0]).max():
        Z[:, 1] -= Z[:, 0]  # of two columns so alike, it is the difference that matters
    Z /= np.where(Z.any(axis=0), abs(Z).max(axis=0), 1)
    if rng.random() < 0.3:
        signal = np.sin(Z[:, [1]] * rng.uniform(1, 6, k))
    else:
        signal = Z @ rng.normal(size=(Z.shape[1], k)) / np.sqrt(Z.shape[1])
    return signal + noise * rng.normal(size=signal.shape) + rng.choice([0, 0, 3])


def draw_weights(rng, n, kind):
    return {
        "no": None,
        "random": rng.uniform(0.1, 3, n),
        "some zero": rng.permutation(rng.integers(0, 3, n) + (np.arange(n) < 3)).astype(float),
        "very uneven": 10.0 ** rng.uniform(-rng.choice([6, 12, 27]), 0, n),
    }[kind]


def draw_factors(rng, X, kind):
    m = X.shape[1]
    return {
        "no": None,
        "variances as": (X - X[0]).var(axis=0),
        "some zero": rng.uniform(0.5, 2, m) * (rng.permutation(m) > rng.integers(1 + m // 3)),
    }[kind]


def draw_alpha(rng, k):
    choices = np.append([0] * 5, 10.0 ** np.array([-20, -14, -12, -10, -8, -6, -4, -3, -2, 0, 2]))
    if rng.random() < 0.6:
        return float(rng.choice(choices))
    if k > 1:
        return rng.choice(choices, k)
    path = np.logspace(rng.choice([-16, -10, -4]), 2, rng.choice([3, 5, 9, 20]))
    path[0] *= rng.integers(2)
    return path


def draw_folds(rng, weights, kind):
    n = len(weights)
    count = int(rng.integers(2, min(n, 5) + 1))
    folds = {
        "single rows": None,
        "consecutive": count,
        "shuffled": rng.permutation(n) % count,
        "small groups": rng.permutation(n) // 2 if n < 12 else rng.integers(n // 3, size=n),
    }[kind]
    labels = Case(weights, weights, folds=folds).labels()
    return folds if len(set(labels[weights > 0])) > 1 else None  # no fold may have all the weight


def make_case(seed):
    rng = np.random.default_rng(seed)
    family = FAMILIES[seed % len(FAMILIES)]
    X = family(rng, *draw_shape(rng))
    k, noise = rng.choice([1, 1, 1, 2, 5]), 10.0 ** -rng.choice([0, 1, 2, 4, 6, 8])
    Y = draw_targets(rng, X, k, noise)
    weights = rng.choice(["no", "random", "some zero", "very uneven"], p=[0.5, 0.2, 0.15, 0.15])
    factors = rng.choice(["no", "variances as", "some zero"], p=[0.6, 0.2, 0.2])
    folds = rng.choice(["single rows", "consecutive", "shuffled", "small groups"])
    case = Case(
        X,
        Y if k > 1 else Y[:, 0],
        draw_alpha(rng, k),
        fit_intercept=bool(rng.random() < 0.65),
        sample_weight=draw_weights(rng, len(X), weights),
        penalty_factor=draw_factors(rng, X, factors),
        storage=str(rng.choice(list(STORAGE), p=[0.35, 0.2, 0.15, 0.15, 0.15])),
        seed=seed,
        family=family.__name__,
        notes=f", {weights} weights, {factors} factors, noise {noise:g}, folds: {folds}",
    )
    case.folds = draw_folds(rng, case.weights, folds)
    narrow = np.dtype(rng.choice(["float64", "float32", "int32", "uint8"]))
    if abs(X).max() < 2**24 and np.array_equal(X.astype(narrow), X):
        case.X = X.astype(narrow)
    return case
