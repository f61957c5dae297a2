"""What the library is compared with: the formula in plain NumPy, and in exact fractions."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from numpy.testing import assert_allclose

from ridgeloss import RidgeObjective, ridge_loss

# A small problem whose values are known by hand: the loss is 17/3 at SMALL_W, with alpha = 0.5.
SMALL_X = np.array([[1.0, 2], [3, 4], [5, 6]])
SMALL_W = np.array([1.0, -1])
SMALL_Y = np.array([0.0, 1, 2])

DTYPES = [np.dtype(code) for code in "?bhiqBHIQefdg"]


@dataclass
class Problem:
    X: np.ndarray
    y: np.ndarray
    theta: np.ndarray
    alpha: object
    fit_intercept: bool = False
    sample_weight: object = None
    penalty_factor: object = None

    @property
    def options(self):
        return {"sample_weight": self.sample_weight, "penalty_factor": self.penalty_factor}

    def objective(self, X=None):
        X = self.X if X is None else X
        return RidgeObjective(
            X, self.y, self.alpha, fit_intercept=self.fit_intercept, **self.options
        )

    def terms(self):
        """The design matrix, the targets, the weights' shares and each parameter's penalty."""
        n, m = self.X.shape
        A = self.X.astype(float)
        s = np.ones(n) if self.sample_weight is None else np.asarray(self.sample_weight, float)
        f = np.ones(m) if self.penalty_factor is None else np.asarray(self.penalty_factor, float)
        if self.fit_intercept:
            A, f = np.column_stack([A, np.ones(n)]), np.append(f, 0)
        y = np.asarray(self.y, float).reshape(n, -1)
        return A, y, (s / s.sum()).reshape(n, 1), f[:, None] * self.alpha

    def value_and_grad(self):
        A, y, share, penalty = self.terms()
        theta = self.theta if self.theta.ndim == 2 else self.theta[:, None]
        r = A @ theta - y
        value = (share * r**2).sum(axis=0) + (penalty * theta**2).sum(axis=0)
        gradient = 2 * (A.T @ (share * r) + penalty * theta)
        return (value, gradient) if self.theta.ndim == 2 else (value[0], gradient[:, 0])

    def check(self, X=None, objective=None):
        """Check every entry point, on X in another spelling if one is given."""
        try:
            self._check(X, objective)
        except AssertionError as error:
            error.add_note(self._describe(self.X if X is None else X, objective))
            raise

    def _describe(self, X, objective):
        memory = f", {X.dtype.str}, strides {X.strides}" if isinstance(X, np.ndarray) else ""
        given = [name for name, value in self.options.items() if value is not None]
        return (
            f"the case: X {self.X.shape} as {objective or type(X).__name__}{memory}; "
            f"y {np.shape(self.y)}; theta {self.theta.shape}; "
            f"fit_intercept={self.fit_intercept}; options {given}"
        )

    def _check(self, X, objective):
        value, gradient = self.value_and_grad()
        if objective is None:
            m = self.X.shape[1]
            loss = ridge_loss(
                self.X if X is None else X,
                self.theta[:m],
                self.y,
                self.alpha,
                intercept=self.theta[m] if self.fit_intercept else 0,
                decimals=None,
                **self.options,
            )
            assert_close(loss, value)
            objective = self.objective(X)
        actual_value, actual_gradient = objective.value_and_grad(self.theta)
        assert_close(actual_value, value)
        assert_close(actual_gradient, gradient)
        assert np.array_equal(objective(self.theta), actual_value)
        product = replace(self, y=np.zeros(len(self.X))).value_and_grad()[1]
        assert_close(objective.hessp(self.theta, self.theta), product)


def random_problem(n, m, k=None, *, options=True, targets=False, density=1.0, seed=0):
    """`options` adds an intercept, weights and factors; `targets` gives y one column per model."""
    rng = np.random.default_rng([n, m, seed])
    columns = () if k is None else (k,)
    X = rng.normal(size=(n, m))
    if density < 1:
        X *= rng.random((n, m)) < density
    y = rng.normal(size=(n, *columns) if targets else n)
    theta = rng.normal(size=(m + options, *columns))
    if not options:
        return Problem(X, y, theta, 0.3)
    return Problem(X, y, theta, rng.random(k), True, rng.random(n) + 0.1, rng.random(m))


def assert_close(actual, expected, tolerance=1e-11):
    assert np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max(initial=0))


def fractions(values):
    values = np.asarray(values)
    return np.array([Fraction(v) for v in values.ravel().tolist()], object).reshape(values.shape)


def eliminate(matrix, rhs):
    system = np.column_stack([matrix, rhs])
    for j in range(len(system)):
        pivot = next(i for i in range(j, len(system)) if system[i, j] != 0)
        system[[j, pivot]] = system[[pivot, j]]
        system[j] /= system[j, j]
        for i in range(len(system)):
            if i != j and system[i, j] != 0:
                system[i] -= system[i, j] * system[j]
    return system[:, -1]


def exact_loss(X, w, y, b=0.0, weights=None):
    residual = fractions(X) @ fractions(w) + Fraction(b) - fractions(y)
    s = fractions(np.ones(len(y)) if weights is None else weights)
    return float(s @ residual**2 / s.sum())


def cancellation(X, w, y):
    """K: the loss can be expected to keep 15 - log10(K) digits."""
    return np.linalg.norm(abs(X) @ abs(w) + abs(y)) / np.sqrt(exact_loss(X, w, y) * len(y))


def exact_minimizer(A, y, penalties):
    """Solves (A'A / n + diag(penalties)) theta = A'y / n by elimination."""
    A, y = fractions(A), fractions(y)
    system = A.T @ A + np.diag(fractions(penalties)) * len(y)
    return eliminate(system, A.T @ y).astype(float)


def ill_conditioned(kind, n=600):
    """X, w and y, where the residual is a small difference of large terms."""
    rng = np.random.default_rng(1)
    t = rng.random(n)
    X = {
        "timestamps": np.column_stack([1.7e9 + 1e5 * t, rng.normal(size=n), np.ones(n)]),
        "collinear": t[:, None] + 1e-8 * rng.normal(size=(n, 4)),
        "polynomial": np.vander(-3 - 6 * t, 10),
    }[kind]
    w = rng.normal(size=X.shape[1])
    return X, w, X @ w + 1e-7 * np.abs(X @ w).mean() * rng.normal(size=n)


def layouts(X):
    """The same values in every arrangement of memory."""
    n, m = X.shape
    yield np.ascontiguousarray(X)
    yield np.asfortranarray(X)
    yield np.ascontiguousarray(X[::-1])[::-1]
    yield np.asfortranarray(X[::-1, ::-1])[::-1, ::-1]
    yield X.astype(X.dtype.newbyteorder())
    yield np.repeat(X, 2, axis=1)[:, ::2]
    for order in "CF":
        padded = np.full((n + 3, m + 3), np.nan if X.dtype.kind == "f" else 1, X.dtype, order)
        padded[1:-2, 1:-2] = X
        yield padded[1:-2, 1:-2]
    misaligned = np.ndarray(X.shape, X.dtype, bytearray(X.nbytes + 1), offset=1)
    misaligned[...] = X
    yield misaligned


def conditioned(rng, n, m, condition):
    rank = min(n, m)
    U, V = (np.linalg.qr(rng.normal(size=(size, rank)))[0] for size in (n, m))
    return U * np.geomspace(1, 1 / condition, rank) @ V.T
