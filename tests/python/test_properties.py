"""Any input gives the right result or a documented error."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from reference import DTYPES, fractions, layouts, random_problem
from ridgeloss import ridge_loss

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=250)
CONTAINERS = [sp.csr_array, sp.csc_array, sp.coo_array, pd.DataFrame, np.ndarray.tolist]


@seeded
@given(
    n=st.integers(1, 1200),
    m=st.integers(1, 70),
    k=st.none() | st.integers(1, 20),
    options=st.booleans(),
    targets=st.booleans(),
    dtype=st.sampled_from(DTYPES),
    data=st.data(),
)
def test_any_spelling_matches_the_reference(n, m, k, options, targets, dtype, data):
    problem = random_problem(n, m, k, options=options, targets=targets, density=0.7)
    problem.X = abs(10 * problem.X).astype(dtype)
    spellings = list(layouts(problem.X))
    if dtype.char not in "eg":
        spellings += [spell(problem.X) for spell in CONTAINERS]
        spellings.append(pl.DataFrame(problem.X, orient="row"))
    X = spellings[data.draw(st.integers(0, len(spellings) - 1))]
    problem.check(X)
    problem.check(objective=problem.objective(X).compress())


@seeded
@given(st.data(), st.integers(1, 4), st.integers(0, 3))
def test_extreme_magnitudes(data, n, m):
    def draw(shape, low=-1):
        power = st.sampled_from([0, 0, 0, 0, -300, -150, -20, 20, 150, 300])
        numbers = st.builds(lambda a, e: a * 10.0**e, st.integers(9 * low, 9), power)
        return data.draw(arrays(float, shape, elements=numbers, fill=st.nothing()))

    X, w, y, s, f, alpha = draw((n, m)), draw(m), draw(n), draw(n, 0), draw(m, 0), draw(1, 0)
    s[0] = s[0] or 1
    assume(all(a == 0 or 1e-300 < a < 1e300 for a in fractions(alpha)[0] * fractions(f)))
    share, penalty = (
        fractions(s) / fractions(s).sum(),
        fractions(alpha)[0] * (fractions(f) @ fractions(w) ** 2),
    )
    expected = share @ (fractions(X) @ fractions(w) - fractions(y)) ** 2 + penalty
    sizes = abs(fractions(X)) @ abs(fractions(w)) + abs(fractions(y))
    try:
        loss = ridge_loss(X, w, y, alpha[0], sample_weight=s, penalty_factor=f, decimals=None)
    except OverflowError:
        # Only if a residual, the weighted sum of squares or the loss is out of range.
        largest = max(sizes.max(), fractions(s) @ sizes**2, share @ sizes**2 + penalty)
        assert largest > sys.float_info.max / 4
    else:
        error = abs(fractions([loss])[0] - expected)
        assert error <= (share @ sizes**2 + penalty) / 10**14 + fractions([1e-280])[0]


@seeded
@given(st.data(), st.sampled_from([sp.csr_array, sp.csc_array]), st.sampled_from([None, 3]))
def test_corrupt_sparse_structure(data, make, k):
    problem = random_problem(9, 5, k, density=0.5)
    X = make(problem.X)
    objective = problem.objective(X)
    for _ in range(data.draw(st.integers(1, 3))):
        array = data.draw(st.sampled_from([X.indices, X.indptr]))
        value = data.draw(st.integers(-1, 30) | st.sampled_from([-(2**31), 2**31 - 1]))
        array[data.draw(st.integers(0, len(array) - 1))] = value

    used = X.indices[: max(X.indptr[-1], 0)]
    limit = 5 if make is sp.csr_array else 9
    ordered = X.indptr[0] == 0 and (X.indptr[:-1] <= X.indptr[1:]).all()
    valid = ordered and X.indptr[-1] <= len(X.data) and ((used >= 0) & (used < limit)).all()
    for form in (lambda: objective, objective.compress):
        if valid:
            problem.X = X.toarray()
            problem.check(objective=form())
        else:
            with pytest.raises(ValueError, match="malformed"):
                form().value_and_grad(problem.theta)


def test_a_tiny_weight_is_not_lost_beside_a_huge_one():
    with pytest.raises(OverflowError):  # the sum is 1e450, and no scale holds both weights
        ridge_loss([[0], [0]], [0], [0, 1e300], 0, sample_weight=[1e300, 1e-150])
