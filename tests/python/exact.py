"""Ridge regression in Arb's high precision, and what float64 can be asked to keep of it.

Nothing here uses ridgeloss. Inputs count with all their bits. Of Arb's balls only the midpoints
are used, with bits to spare for the tiny penalties that break ties.
"""

from functools import cached_property

import numpy as np
import scipy.linalg
from flint import arb, arb_mat, ctx, nmod_mat

ctx.prec = 2048
TINY = arb(2) ** -320  # stands for an alpha of 0, and for a penalty factor of 0
PRIME = 2**61 - 1
EPS = 2.0**-52
GREY = 100  # within this factor of its threshold, a combination may count as dependent or not


def precise(values):
    values = np.asarray(values)
    return np.array([arb(v) for v in values.ravel().tolist()], object).reshape(values.shape)


def matrix(A):
    return arb_mat(*A.shape, A.ravel().tolist())


def array(M):
    return np.array(M.entries(), object).reshape(M.nrows(), M.ncols())


def product(A, B):
    return array(matrix(A) * matrix(B))


def solve(A, B):
    return array(matrix(A).solve(matrix(B), algorithm="approx"))


def exact_rank(X):
    """Modulo a large prime, which is the rank itself but for a chance of about 2⁻⁵⁰."""
    ratios = (v.as_integer_ratio() for v in X.ravel().tolist())
    entries = [(a << (1 - b.bit_length()) % 61) % PRIME for a, b in ratios]  # as 2⁶¹ ≡ 1
    return nmod_mat(*X.shape, entries, PRIME).rank()


class Ridge:
    """Minimises Σ s(Xw − y)² + alpha Σ fw², then Σ fw², then Σ w², on the smaller side of X."""

    def __init__(self, X, Y, s, f):
        self.X, self.Y, self.s = X, Y, s
        self.f = np.where(f > 0, precise(f), TINY)
        self.is_wide = X.shape[0] < X.shape[1]
        self.left = (X / self.f).T if self.is_wide else X.T * s
        self.gram = product(X, self.left) if self.is_wide else product(self.left, X)

    def system(self, alpha):
        diagonal = 1 / self.s if self.is_wide else self.f
        return self.gram + np.diag(diagonal * (arb(alpha) if alpha else TINY))

    def weights(self, alpha):
        if self.is_wide:
            return product(self.left, solve(self.system(alpha), self.Y))
        return solve(self.system(alpha), product(self.left, self.Y))

    def hat_blocks(self, alpha, groups):
        """The diagonal blocks of the matrix that takes y to Xw."""
        if self.is_wide:
            hat = solve(self.system(alpha), self.gram).T
            return [hat[np.ix_(rows, rows)] for rows in groups]
        right = solve(self.system(alpha), self.left)
        return [product(self.X[rows], right[:, rows]) for rows in groups]


class Problem:
    """The rows that have weight. Penalties are relative to `total`, by default the rows' weight."""

    def __init__(self, X, y, s, fit_intercept, penalty_factor, total=None):
        self.X, self.Y, self.s = X[s > 0], y.reshape(len(y), -1)[s > 0], s[s > 0]
        self.X = self.X.astype(np.int64 if X.dtype.kind in "iu" else float)
        self.fit_intercept, self.m = fit_intercept, X.shape[1]
        self.f = np.ones(self.m) if penalty_factor is None else penalty_factor
        self.total = total or self.s.sum()
        self.fits = {}

        # In float64: the weighted, centred rows, and what the rule for dependence makes of them.
        self.A, self.B = self.centred(self.X), self.centred(self.Y)
        self.sizes = np.sqrt(self.s / self.total @ self.X.astype(float) ** 2)
        self.norms = np.linalg.norm(self.A, axis=0)
        floors = np.maximum(4 * EPS * self.sizes, 1e-13 * self.norms)
        self.floors = np.where(floors > 0, floors, 1)
        _, self.singular, Vt = np.linalg.svd(self.A / self.floors, full_matrices=False)
        self.rank = int((self.singular > GREY).sum())  # of the clearly independent part
        self.span = Vt[: self.rank].T * (self.norms > 0)[:, None]

    def centred(self, Z):
        if self.fit_intercept:
            Z = (Z - Z[self.s.argmax()]).astype(float)
            Z -= self.s @ Z / self.s.sum()
        return np.sqrt(self.s / self.total)[:, None] * Z

    def doubt_among(self, columns, singular):
        """The largest combination, in floors, that is neither clearly independent nor zero."""
        X, rank = self.X[:, columns], (singular > GREY).sum()
        if rank == min(len(X) - self.fit_intercept, X.shape[1]):
            return 0
        X = np.hstack([X, np.ones((len(X), int(self.fit_intercept)), X.dtype)])
        return 0 if exact_rank(X) == rank + self.fit_intercept else max(singular[rank], 1e-9)

    @cached_property
    def doubt(self):
        return self.doubt_among(slice(None), self.singular)

    @cached_property
    def hidden_doubt(self):
        """The same among the columns that are far cheaper to use than all the others.

        Where rows are few, the other columns hide such a combination from the singular values,
        and yet the exact minimiser leans on it.
        """
        if self.rank == self.m:
            return 0
        costs = np.sqrt(np.maximum(self.f, float(TINY))) / self.scales(0)
        order = np.argsort(costs)
        cuts = 1 + np.flatnonzero(costs[order][1:] > 1e3 * costs[order][:-1])
        subsets = [order[:cut] for cut in cuts] + np.split(order, cuts)[1:-1]
        subsets += self.short_combinations(costs)
        scaled = self.A / self.floors
        doubts = (self.doubt_among(j, scipy.linalg.svdvals(scaled[:, j])) for j in subsets)
        return max(doubts, default=0)

    def short_combinations(self, costs):
        """Fewer of the cheapest columns than rows, and one that they explain to its floor."""
        if not 1 < self.rank == len(self.X) - self.fit_intercept:
            return []
        units = self.scales(0) * costs
        R, order = scipy.linalg.qr(self.A / units, mode="r", pivoting=True)
        left = np.sqrt(np.cumsum(R[::-1] ** 2, axis=0))[::-1] * (units / self.floors)[order]
        left = left[: self.rank, self.rank :]
        count, j = np.unravel_index(np.where(left <= 1, left, -1).argmax(), left.shape)
        return [[*order[:count], order[self.rank + j]]] if left[count, j] <= 1 else []

    @property
    def largest_noise(self):
        """Relative to its column, among those that are not constant."""
        return (self.floors / self.scales(0))[self.norms > self.floors].max(initial=0)

    def scales(self, alpha):
        scales = np.sqrt(self.norms**2 + alpha * self.f)
        return np.where(scales > 0, scales, 1)

    def stacked(self, alpha):
        return np.vstack([self.A, np.diag(np.sqrt(alpha * self.f))])

    def is_held(self, alpha, margin):
        """Whether alpha holds any dependent combination's weight to a millionth of the others'."""
        used, scales = self.norms > 0, self.scales(alpha)
        if alpha == 0 or not used.any():
            return False
        least = scipy.linalg.svdvals((self.stacked(alpha) / scales)[:, used])[-1]
        return margin * (self.floors / scales)[used].max() < 1e-6 * least**2

    def is_determined(self, alpha):
        """Whether the answer is the exact minimiser of the numbers as given."""
        return not (self.doubt or self.hidden_doubt) or self.is_held(alpha, GREY)

    def condition(self, alpha):
        """With the penalties, in columns of unit norm, and without the dependent combinations."""
        if self.rank == 0:
            return 1
        scales = self.scales(alpha)
        basis = np.linalg.qr(self.span * (self.floors / scales)[:, None])[0]
        return np.linalg.cond(self.stacked(alpha) / scales @ basis)

    def has_doubtful_ties(self, alpha):
        """The noise of an offset can pass for the weakest direction."""
        return self.rank < self.m and self.largest_noise * self.condition(alpha) > 1

    def is_promised(self, alpha):
        return (
            self.is_determined(alpha)
            and self.condition(alpha) < 1e10
            and not self.has_doubtful_ties(alpha)
        )

    def distance(self, w, expected, alpha, target):
        """In columns of unit norm, relative to the larger of the weights and the centred y."""
        scales = self.scales(alpha)
        size = max(np.linalg.norm(scales * expected), np.linalg.norm(self.B[:, target]))
        return np.linalg.norm(scales * (w - expected)) / (size or 1)

    @cached_property
    def means(self):
        s = precise(self.s)[None] * int(self.fit_intercept) / precise(self.s).sum()
        return product(s, precise(self.X)), product(s, precise(self.Y))

    @cached_property
    def ridge(self):
        X, Y = precise(self.X) - self.means[0], precise(self.Y) - self.means[1]
        return Ridge(X, Y, precise(self.s) / arb(self.total), self.f)

    def weights(self, alpha):
        """The exact minimiser's w, rounded, with a column for each target."""
        if alpha not in self.fits:
            self.fits[alpha] = self.ridge.weights(alpha).astype(float)
        return self.fits[alpha]

    def loss(self, w, alpha, target):
        """Exactly, with the best intercept for w."""
        r = product(self.ridge.X, precise(w)[:, None])[:, 0] - self.ridge.Y[:, target]
        return float(self.ridge.s @ (r * r)) + alpha * self.f @ w**2

    def intercept(self, w, target):
        """The best one for w."""
        return float(self.means[1][0, target] - self.means[0][0] @ precise(w))

    def pivoted_qr(self, alpha, target):
        """LAPACK's w, on the columns that are clearly independent."""
        Q, R, order = scipy.linalg.qr(
            self.stacked(alpha) / self.floors, mode="economic", pivoting=True
        )
        rank, w = (abs(R.diagonal()) > GREY).sum(), np.zeros(self.m)
        if rank:
            rhs = Q[: len(self.B), :rank].T @ self.B[:, target]
            w[order[:rank]] = scipy.linalg.solve_triangular(R[:rank, :rank], rhs)
        return w / self.floors

    def factored_weights(self, alpha, rank, count):
        """What survives LAPACK's QR of the centred rows, in `count` random orders.

        Each factor is cut to `rank` and then solved exactly. Without an intercept it is that of
        [1 X y] all the same, since a compressed objective can still be given one.
        """
        rng, rows = np.random.default_rng(0), max(rank, 1)
        ones = np.sqrt(self.s)[:, None][:, : int(not self.fit_intercept)]
        for _ in range(count):
            R = np.linalg.qr(rng.permutation(np.hstack([ones, self.A, self.B])), "r")
            R = R[:, ones.shape[1] :]
            if rank < min(self.A.shape) or ones.size:
                U = np.linalg.svd(R[:, : self.m] / self.floors, full_matrices=False)[0]
                R = U[:, :rows].T @ R * (rank > 0)
            X, Y = np.hsplit(precise(R[:rows]), [self.m])
            yield Ridge(X, Y, precise(np.ones(rows)), self.f).weights(alpha).astype(float)

    def without(self, rows):
        """A training set, under the total penalty of the whole."""
        s = self.s.copy()
        s[rows] = 0
        return Problem(self.X, self.Y, s, self.fit_intercept, self.f, self.total)

    def refitted_residuals(self, alpha, groups):
        residuals = np.zeros(self.Y.shape)
        for rows in groups:
            rest = self.without(rows)
            X, Y = precise(self.X[rows]) - rest.means[0], precise(self.Y[rows]) - rest.means[1]
            residuals[rows] = Y - product(X, rest.ridge.weights(alpha))
        return residuals

    def downdated_residuals(self, alpha, groups):
        """By (I − H)e = r on each group. The tiny penalties keep I − H from being singular."""
        ridge, residuals = self.ridge, np.zeros(self.Y.shape)
        r = ridge.Y - product(ridge.X, ridge.weights(alpha))
        shares = ridge.s * int(self.fit_intercept) / ridge.s.sum()
        for rows, hat in zip(groups, ridge.hat_blocks(alpha, groups), strict=True):
            residuals[rows] = solve(precise(np.eye(len(rows))) - hat - shares[rows], r[rows])
        return residuals

    def held_out_residuals(self, alpha, groups):
        """Each row's y less its prediction by the exact minimiser without its group of rows."""
        is_cheap = max(map(len, groups)) <= 30
        return (self.downdated_residuals if is_cheap else self.refitted_residuals)(alpha, groups)
