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

SLICE = range(4 * len(FAMILIES))


@lru_cache(maxsize=1)
def reference(case):
    return Problem(case.X, case.y, case.weights, **case.options)


def sample(case, count):
    """Which of so many columns or alphas to check: the first, and up to two others."""
    others = np.random.default_rng(case.seed).permutation(np.arange(1, count))
    return [0, *sorted(others[:2])]


def check_weights(exact, w, alpha, target, tolerance, is_factored):
    """Returns the w that was expected, or one like it where no digits are promised."""
    is_determined = exact.is_determined(alpha)
    if is_determined:
        expected, others = exact.weights(alpha)[:, target], []
    else:
        expected, *others = (W[:, target] for W in exact.factored_weights(alpha))
    if exact.condition(alpha) >= 1e10 or (not is_determined and exact.doubt > 1 / GREY):
        return expected

    def distance(other):
        return exact.distance(other, expected, alpha, target)

    error = distance(w)
    if not is_determined:
        # What is dependent is rounding noise, and the ways to drop it differ by as much.
        noise = exact.doubt * (exact.floors / exact.scales(0))[exact.norms > 0].max()
        tolerance += 100 * max(1, noise / EPS) * max(EPS, *map(distance, others))
        kept = distance(exact.weights(alpha)[:, target])
        tolerance += 2 * kept if kept < 1e-4 else 0  # alpha may be thought to hold it
    elif is_factored and error > tolerance:
        tolerance = 10 * max(distance(W[:, target]) for W in exact.factored_weights(alpha))
    assert error <= tolerance, (
        f"w is off by {error:.1e}, not {tolerance:.1e}, at condition {exact.condition(alpha):.0e}"
    )
    return expected


def check_loss(exact, w, expected, alpha, target, tolerance, is_factored):
    """No worse than QR's, but for the rounding of w and for what the rule may drop."""
    rival = exact.pivoted_qr(alpha, target)
    loss, bar = (exact.loss(v, alpha, target) for v in (w, rival))
    ours, *theirs = (EPS * exact.norms @ abs(v) for v in (w, rival, expected))
    rounding = min(ours, 100 * max(theirs) + np.sqrt(bar))  # a wild w is no excuse for itself
    slack = 1e-9
    if is_factored:
        rounding *= 10
        slack += (10 * EPS * min(exact.condition(alpha), 1e13)) ** 2
    dropped = min(exact.doubt, 2) * np.linalg.norm(exact.floors * rival)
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


def check_held_out(case):
    exact, alphas, groups = reference(case), np.atleast_1d(case.alpha), groups_of(case)
    errors = case.objective().cross_validate(alphas, case.folds)
    assert errors.shape == alphas.shape + case.y.shape[1:]
    assert np.isfinite(errors).all()
    training = [exact.without(rows) for rows in groups]
    shares = exact.s / exact.total
    for i in sample(case, len(alphas))[:2]:
        alpha = float(alphas[i])
        if all(rest.is_determined(alpha) and rest.condition(alpha) < 1e10 for rest in training):
            expected = shares @ exact.held_out_residuals(alpha, groups) ** 2
            is_promised = expected > 1e-18 * shares @ exact.Y**2
            error = (abs(errors[i] - expected)[is_promised] / expected[is_promised]).max(initial=0)
            assert error <= 1e-6, f"the held-out error is off by {error:.1e} at alpha {alpha:g}"


CHECKS = [check_fit]


def seeds_of(config):
    option = config.getoption("--seeds")
    return range(*map(int, option.split(":"))) if option else SLICE


def pytest_generate_tests(metafunc):
    if metafunc.function is test_sweep:
        runs = [
            pytest.param(seed, check, id=f"{seed}-{check.__name__.removeprefix('check_')}")
            for seed in seeds_of(metafunc.config)
            for check in CHECKS
        ]
        metafunc.parametrize(("seed", "check"), runs)


def run(check, case):
    try:
        check(case)
    except Exception as error:
        error.add_note(repr(case))
        raise


def test_sweep(seed, check):
    run(check, make_case(seed))
