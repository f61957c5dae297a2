"""The promises of docs/accuracy.md, on seeded data, against high precision.

A slice runs by default. `pytest tests/python/test_sweep.py --seeds 3000` runs the first 3,000
seeds, and `--seeds 17:18` runs seed 17 alone.
"""

from functools import lru_cache

import numpy as np
import pytest

from exact import EPS, GREY, Problem
from families import FAMILIES, Case, make_case
from ridgeloss import RidgeObjective

UNEVEN_TIES = [434, 1660]  # between columns, or rows, of unlike size
NEAR_THE_ESTIMATES = [444, 595, 929, 979, 1135, 2501, 2822, 3020]  # of held-out errors
BARELY_DEPENDENT = [1974, 2749, 2856, 4147]
SLICE = [*range(4 * len(FAMILIES)), *UNEVEN_TIES, *NEAR_THE_ESTIMATES, *BARELY_DEPENDENT]


@lru_cache(maxsize=1)
def reference(case):
    return Problem(case.X, case.y, case.weights, **case.options)


def sample(case, count):
    """Which of so many columns or alphas to check: the first, and up to two others."""
    others = np.random.default_rng(case.seed).permutation(np.arange(1, count))
    return [0, *sorted(others[:2])]


def check_weights(exact, w, alpha, target, tolerance, is_factored):
    """Returns the w that was expected, or one like it where no digits are promised."""

    def factored(rank, count):
        return (W[:, target] for W in exact.factored_weights(alpha, rank, count))

    def distance(other):
        return exact.distance(other, expected, alpha, target)

    is_determined, condition = exact.is_determined(alpha), exact.condition(alpha)
    rivals = factored(exact.rank, 3)
    expected = exact.weights(alpha)[:, target] if is_determined else next(rivals)
    is_grey = not is_determined and (exact.doubt > 1 / GREY or exact.hidden_doubt)
    if condition >= 1e10 or is_grey or exact.has_doubtful_ties(alpha):
        return expected

    error = distance(w)
    if not is_determined:
        # What is dependent is rounding noise, and the ways to drop it differ by as much.
        noise = exact.doubt * (exact.floors / exact.scales(0))[exact.norms > 0].max(initial=0)
        tolerance += 100 * max(1, noise / EPS) * max(EPS, *map(distance, rivals))
        kept = distance(exact.weights(alpha)[:, target])
        tolerance += 2 * kept if kept < 1e-4 else 0  # alpha may be thought to hold it
    if is_factored and error > tolerance:
        rank = min(exact.A.shape) if exact.is_held(alpha, 1 / GREY) else exact.rank
        tolerance = max(tolerance, 10 * max(map(distance, factored(rank, 8))))
        if rank < min(exact.A.shape) and 0 in exact.f and alpha * exact.f.max() > 0:
            # Only the free columns need their cut where alpha holds the factor's noise in the rest.
            held = EPS * (exact.norms[exact.f > 0] ** 2 / (alpha * exact.f[exact.f > 0])).max()
            tolerance += held if held < 1e-6 else 0
    assert error <= tolerance, f"w is off by {error:.1e} > {tolerance:.1e}; {condition=:.0e}"
    return expected


def check_loss(exact, w, expected, alpha, target, tolerance, is_factored):
    """No worse than QR's, but for the rounding of w and for what the rule may drop."""
    rival = exact.pivoted_qr(alpha, target)
    loss, bar = (exact.loss(v, alpha, target) for v in (w, rival))
    ours, *theirs = (EPS * exact.sizes @ abs(v) for v in (w, rival, expected))
    rounding = min(ours, 100 * max(theirs) + np.sqrt(bar))  # a wild w is no excuse for itself
    slack = 1e-9
    if is_factored:
        rounding *= 10
        slack += (10 * EPS * min(exact.condition(alpha), 1e13)) ** 2
    # Two bases drop parts of the dependent columns that differ by up to the root of their number.
    doubt = max(min(max(exact.doubt, exact.hidden_doubt) * np.sqrt(exact.m), 2), exact.hidden_doubt)
    dropped = doubt * max(np.linalg.norm(exact.floors * v) for v in (rival, expected))
    digits = tolerance * np.linalg.norm(exact.B[:, target])
    limit = (np.sqrt(bar * (1 + slack) + rounding**2) + dropped + digits) ** 2
    assert loss <= limit, f"the loss is {loss:.9e}, QR's {bar:.9e}, and the limit {limit:.9e}"


def check_intercept(exact, w, b, alpha, target, tolerance):
    """The mean prediction is right, but for the rounding of theta."""
    size = np.linalg.norm(exact.scales(alpha) * w) + np.linalg.norm(exact.B[:, target])
    limit = tolerance * size + 4 * EPS * (exact.sizes @ abs(w) + abs(b))
    error = abs(b - exact.intercept(w, target))
    assert error <= limit, f"the intercept is off by {error:.1e}, not {limit:.1e}"


def check_theta(case, theta, is_factored):
    exact = reference(case)
    assert np.isfinite(theta).all()
    theta = theta.reshape(exact.m + case.fit_intercept, -1)
    assert theta.shape[1] == max(np.size(case.alpha), exact.Y.shape[1])
    for column in sample(case, theta.shape[1]):
        alpha = float(np.broadcast_to(case.alpha, theta.shape[1])[column])
        w, target = theta[: exact.m, column], column if case.y.ndim == 2 else 0
        may_iterate = case.storage in ("CSR", "CSC") and alpha > 0 and not is_factored
        tolerance = 1e-10 if may_iterate else 1e-12
        try:
            expected = check_weights(exact, w, alpha, target, tolerance, is_factored)
            check_loss(exact, w, expected, alpha, target, tolerance, is_factored)
            if case.fit_intercept:
                check_intercept(exact, w, theta[-1, column], alpha, target, tolerance)
        except AssertionError as error:
            error.add_note(f"column {column}, alpha {alpha:g}, rank {exact.rank}")
            raise


def check_fit(case):
    check_theta(case, case.objective().minimizer(), is_factored=False)


def check_compressed(case):
    check_theta(case, case.objective().compress().minimizer(), is_factored=True)


def check_batches(case):
    objective = RidgeObjective.from_batches(case.batches(), case.alpha, **case.options)
    check_theta(case, objective.minimizer(), is_factored=True)


def groups_of(case):
    labels = case.labels()[case.weights > 0]
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


@lru_cache(maxsize=1)
def training_sets(case):
    return [reference(case).without(rows) for rows in groups_of(case)]


def check_held_out(case):
    exact, alphas, groups = reference(case), np.atleast_1d(case.alpha), groups_of(case)
    errors = case.objective().cross_validate(alphas, case.folds)
    assert errors.shape == alphas.shape + case.y.shape[1:]
    assert np.isfinite(errors).all()
    path = case.objective(case.y.reshape(len(case.y), -1)[:, 0], alphas)
    predictions = path.cross_val_predict(case.folds)[case.weights > 0]
    training, shares = training_sets(case), exact.s / exact.total
    for i in sample(case, len(alphas))[:2]:
        alpha = float(alphas[i])
        if all(rest.is_promised(alpha) for rest in training):
            residuals = exact.held_out_residuals(alpha, groups)
            expected = shares @ residuals**2
            is_promised = expected > 1e-18 * shares @ exact.Y**2
            error = (abs(errors[i] - expected)[is_promised] / expected[is_promised]).max(initial=0)
            assert error <= 1e-6, f"the held-out error is off by {error:.1e} at alpha {alpha:g}"
            wanted = exact.Y[:, 0] - residuals[:, 0]
            slack = 1e-6 * np.sqrt(expected[0]) + 4 * EPS * abs(wanted)
            error = (abs(predictions[:, i] - wanted) / slack).max() if is_promised[0] else 0
            assert error <= 1, f"a prediction is off by {error:.1e} of its slack at alpha {alpha:g}"


CHECKS = [check_fit, check_compressed, check_batches, check_held_out]


def seeds_of(config):
    option = config.getoption("--seeds")
    return range(*map(int, option.split(":"))) if option else SLICE


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", seeds_of(metafunc.config))


def run(check, case):
    try:
        check(case)
    except Exception as error:
        error.add_note(f"{check.__name__} of {case}")
        raise


def test_sweep(seed):
    case = make_case(seed)
    for check in CHECKS:
        run(check, case)


@pytest.mark.parametrize("shape", [(12, 4), (6, 9)])
@pytest.mark.parametrize("alpha", [0, 0.1])
def test_the_reference_downdates_as_it_refits(shape, alpha):
    rng, (n, m) = np.random.default_rng(0), shape
    X = np.column_stack([rng.normal(size=shape), np.arange(n) == 0, np.ones(n)])
    exact = Problem(X, rng.normal(size=n), rng.random(n), True, np.arange(m + 2.0))
    groups = np.split(np.arange(n), [1, 2, 4])
    expected = exact.refitted_residuals(alpha, groups)
    assert exact.downdated_residuals(alpha, groups) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(
    ("degree", "parameter", "change", "complaint"),
    [(3, 0, 1e-10, "w is off"), (3, -1, 1e-9, "the intercept"), (24, 0, 1e-8, "the loss")],
)
def test_a_slightly_wrong_theta_is_noticed(degree, parameter, change, complaint):
    x = np.linspace(0, 1, 50)
    case = Case(x[:, None] ** np.arange(1, degree + 1), np.sin(6 * x), fit_intercept=True)
    w = reference(case).pivoted_qr(0, 0)
    theta = np.append(w, reference(case).intercept(w, 0))
    check_theta(case, theta, is_factored=False)
    theta[parameter] += change
    with pytest.raises(AssertionError, match=complaint):
        check_theta(case, theta, is_factored=False)
