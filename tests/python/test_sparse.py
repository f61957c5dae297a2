import numpy as np
import pytest
import scipy.sparse as sp

from reference import DTYPES, SMALL_W, SMALL_X, SMALL_Y, Problem, random_problem
from ridgeloss import RidgeObjective, ridge_loss

COMPRESSED = [sp.csr_array, sp.csc_array]


@pytest.mark.parametrize("name", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
@pytest.mark.parametrize("kind", ["array", "matrix"])
def test_every_format(name, kind):
    problem = random_problem(30, 12, density=0.3)
    problem.check(getattr(sp, f"{name}_{kind}")(problem.X))


@pytest.mark.parametrize("make", COMPRESSED)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("index_type", ["i4", "i8", "u4", "i2", ">i4"])
def test_value_and_index_types(make, dtype, index_type):
    problem = random_problem(200, 30, density=0.5)
    problem.X = abs(10 * problem.X).astype(dtype)
    X = make(problem.X.astype(float))
    X.data = X.data.astype(dtype)
    X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
    problem.check(X)


@pytest.mark.parametrize("make", COMPRESSED)
@pytest.mark.parametrize("k", [None, 5])
def test_unsorted_duplicate_entries_in_lines_of_any_length(make, k):
    rng = np.random.default_rng(0)
    lengths = rng.choice([0, 0, 0, 1, 2, 31, 32, 33, 65, 2047, 2048, 5000], 600)
    indptr = np.append(0, lengths.cumsum())
    parts = rng.normal(size=indptr[-1]), rng.integers(0, 600, indptr[-1]), indptr
    X = make(parts, shape=(600, 600), copy=True)
    problem = random_problem(600, 600, k)
    problem.X = X.copy().toarray()
    problem.check(X)
    problem.check(objective=problem.objective(X).compress())
    assert all(map(np.array_equal, (X.data, X.indices, X.indptr), parts, strict=True))


def test_duplicates_add_up_in_float64():
    assert ridge_loss(sp.csr_array(([5, 1, 2], [1, 0, 0], [0, 3])), [1, -1], [0], 0) == 4
    assert ridge_loss(sp.coo_array((np.int8([100, 100]), ([0, 0], [0, 0]))), [1], [0], 0) == 200**2


@pytest.mark.parametrize("make", COMPRESSED)
def test_no_entries(make):
    Problem(np.zeros((3, 2)), SMALL_Y, SMALL_W, 0.5).check(make((3, 2)))


@pytest.mark.parametrize("make", COMPRESSED)
@pytest.mark.parametrize("shape", [(140_000, 3), (3, 140_000)])
def test_many_columns_where_they_cannot_be_interleaved(make, shape):
    problem = random_problem(*shape, 9, targets=True, density=0.2)
    problem.check(make(problem.X))


def test_other_arguments_may_be_sparse():
    assert ridge_loss(
        SMALL_X, sp.csr_array(SMALL_W[:, None]), sp.csc_array(SMALL_Y[:, None]), 0.5
    ) == [5.6667]


USES = [
    lambda o: o(np.ones(o.n_parameters)),
    lambda o: o.value_and_grad(np.ones((o.n_parameters, 3))),
    lambda o: o.hessp(np.ones(o.n_parameters), np.ones(o.n_parameters)),
    RidgeObjective.compress,
]


@pytest.mark.parametrize("make", COMPRESSED)
@pytest.mark.parametrize(
    ("array", "position", "value", "message"),
    [
        ("indices", 3, 10**9, r"indices\[3\] is 1000000000 in (row|column) 1"),
        ("indices", 3, -1, r"indices\[3\] is -1"),
        ("indices", 5, 3, r"indices\[5\] is 3"),
        ("indptr", 0, 1, r"indptr\[0\] is 1, not 0"),
        ("indptr", 1, -5, r"indptr\[1\] is -5"),
        ("indptr", 2, 1, r"indptr\[2\] is 1"),
        ("indptr", -1, 7, r"indptr\[.\] is 7"),
        ("data", 5, np.nan, r"X\[2, 1\] is NaN"),
    ],
)
def test_faults_made_after_construction(make, array, position, value, message):
    X = make(SMALL_X)
    objective = RidgeObjective(X, SMALL_Y, 0.5)
    getattr(X, array)[position] = value
    for use in USES:
        with pytest.raises(ValueError, match=message):
            use(objective)


@pytest.mark.parametrize("make", COMPRESSED)
@pytest.mark.parametrize("array", ["data", "indices", "indptr"])
def test_arrays_of_the_wrong_length(make, array):
    X = make(SMALL_X)
    setattr(X, array, getattr(X, array)[:-1])
    with pytest.raises(ValueError, match=r"X's (data|indptr) has"):
        ridge_loss(X, SMALL_W, SMALL_Y, 0)


def test_other_malformed_formats_are_not_given_to_scipy():
    coo, bsr, lil = sp.coo_array(SMALL_X), sp.bsr_array(SMALL_X), sp.lil_array(SMALL_X)
    coo.row[0] = bsr.indices[0] = lil.rows[0][1] = 10**9
    uneven = sp.lil_array(SMALL_X)
    uneven.data[0] += [1.0] * 100_000
    for X in (coo, bsr, lil, uneven):
        with pytest.raises(ValueError, match="X is a malformed sparse matrix"):
            ridge_loss(X, SMALL_W, SMALL_Y, 0)


@pytest.mark.parametrize("make", COMPRESSED)
def test_a_fault_in_one_of_many_threaded_blocks(make):
    X = make(np.ones((3000, 200)))
    X.indices[400_000] = 5000
    for use in USES:
        with pytest.raises(ValueError, match=r"indices\[400000\] is 5000"):
            use(RidgeObjective(X, np.ones(3000), 0))


def test_complex_and_one_dimensional():
    with pytest.raises(TypeError, match="complex"):
        ridge_loss(sp.coo_array(SMALL_X * 1j), SMALL_W, SMALL_Y, 0)
    with pytest.raises(ValueError, match="X must be 2-D"):
        ridge_loss(sp.coo_array(SMALL_Y), SMALL_W, SMALL_Y, 0)


def test_a_repeated_flag_counts_once():
    flags, places = np.ones(3, bool), np.array([1, 0, 1])
    coo, csr = sp.coo_array((flags, ([0, 0, 0], places))), sp.csr_array((flags, places, [0, 3]))
    for X in (coo, csr, sp.csc_array((flags, [0, 0, 0], [0, 1, 3]))):
        assert X.toarray().tolist() == [[True, True]]
        assert ridge_loss(X, [0, 1], [0], 0) == RidgeObjective(X, [0], 0)([0, 1]) == 1
        assert X.nnz == 3
    assert ridge_loss([[1], [1]], [0], coo.T, 0) == 1
