from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_digits

from reference import DTYPES, SMALL_W, SMALL_X, SMALL_Y, Problem, layouts, random_problem
from ridgeloss import ridge_loss


@pytest.mark.parametrize(
    ("X", "w", "y", "alpha", "expected"),
    [
        ([[1, 1], [2, 1], [3, 1], [4, 1]], [0.2, 2], [2, 3, 4, 5], 0.1, 2.204),
        ([[1, 2], [3, 4]], [0.5, 0.5], [1, 2], 0.5, 1.5),
        (np.eye(3), [1, 2, 3], [1, 2, 3], 0.01, 0.14),
        pytest.param([[1], [3]], [1], [[1], [3]], 0, 0, id="no broadcasting"),
        pytest.param(np.uint8([[3]]), np.uint8([1]), np.uint8([23]), 0, 400, id="no wrapping"),
        pytest.param(np.float16([[300]]), np.float16([1]), np.float16([0]), 0, 9e4, id="float16"),
        pytest.param(np.empty((2, 0)), [], [1, 3], 1, 5, id="no features"),
    ],
)
def test_known_values(X, w, y, alpha, expected):
    loss = ridge_loss(X, w, y, alpha)
    assert type(loss) is float
    assert loss == expected


def test_options():
    assert ridge_loss([[-1], [1]], [0], [10, 10], 1, intercept=10) == 0
    assert ridge_loss(SMALL_X, SMALL_W, SMALL_Y, 0.5, sample_weight=[1, 1, 2]) == 6.75
    assert ridge_loss(SMALL_X, SMALL_W, SMALL_Y, 0.5, sample_weight=[[10], [10], [20]]) == 6.75
    assert ridge_loss(SMALL_X, SMALL_W, SMALL_Y, 0.5, penalty_factor=[0, 4]) == 6.6667


@pytest.mark.parametrize(("value", "rounded"), [(0.03125, 0.0312), (0.00025, 0.0003)])
def test_rounding_is_pythons(value, rounded):
    assert ridge_loss([[0]], [1], [0], value) == rounded
    assert ridge_loss([[0]], [[1, 1]], [0], value).tolist() == [rounded, rounded]
    assert ridge_loss([[0]], [1], [0], value, decimals=None) == value


@pytest.mark.parametrize("decimals", [-2, 0, 1, 4, 11, 22, 23, 400])
def test_rounding_near_halves_and_at_every_magnitude(decimals):
    rng = np.random.default_rng(0)
    halves = (np.floor(10 ** rng.uniform(0, 17, 300)) + 0.5) * 10.0 ** -min(decimals, 300)
    near = [np.nextafter(halves, limit) for limit in (0, np.inf)]
    values = np.concatenate([halves, *near, 10 ** rng.uniform(-30, 30, 500), [0, 1e308]])
    expected = [round(value, decimals) for value in values.tolist()]
    ones = np.ones((1, len(values)))
    assert ridge_loss([[0]], ones, [0], values, decimals=decimals).tolist() == expected
    assert [ridge_loss([[0]], [1], [0], v, decimals=decimals) for v in values] == expected


@pytest.mark.parametrize(("decimals", "expected"), [(0, 6), (np.int8(2), 5.67), (-1, 10)])
def test_decimals(decimals, expected):
    assert ridge_loss(SMALL_X, SMALL_W, SMALL_Y, 0.5, decimals=decimals) == expected


class HasArray:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


@pytest.mark.parametrize(
    "spell",
    [
        np.ndarray.tolist,
        tuple,
        HasArray,
        np.ma.array,
        lambda a: a.astype(object),
        np.vectorize(Fraction, otypes=[object]),
        np.vectorize(Decimal, otypes=[object]),
    ],
)
def test_containers(spell):
    ones = {"sample_weight": spell(np.ones(3)), "penalty_factor": spell(np.ones(2))}
    assert ridge_loss(spell(SMALL_X), spell(SMALL_W), spell(SMALL_Y), 0.5, **ones) == 5.6667


@pytest.mark.parametrize("alpha", [1, True, np.float32(1), np.array(1), Fraction(1), Decimal(1)])
def test_scalars(alpha):
    assert ridge_loss(SMALL_X, SMALL_W, SMALL_Y, alpha, intercept=alpha) == 3.6667


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_matrix_and_memory_map(tmp_path):
    np.save(tmp_path / "X.npy", SMALL_X)
    assert ridge_loss(np.load(tmp_path / "X.npy", mmap_mode="r"), SMALL_W, SMALL_Y, 0.5) == 5.6667
    assert ridge_loss(np.matrix(SMALL_X), SMALL_W, np.matrix(SMALL_Y).T, 0.5) == 5.6667


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_other_arguments_in_every_dtype_and_layout(dtype):
    rng = np.random.default_rng(0)
    X, values = rng.normal(size=(300, 300)), rng.integers(0, 5, (300, 3)).astype(dtype)

    def losses(a):
        options = {"sample_weight": a[:, 0], "penalty_factor": a[:, 1], "intercept": a[2]}
        return ridge_loss(X, a, a, a[3], decimals=None, **options).tolist()

    for spelled in layouts(values):
        assert losses(spelled) == losses(values.astype(float))


@pytest.mark.parametrize(("n", "m", "k"), [(4, 3, 3), (4, 3, 4), (3, 3, 3), (4, 3, 1)])
@pytest.mark.parametrize("targets", [False, True])
def test_square_cases_have_one_loss_per_column(n, m, k, targets):
    p = random_problem(n, m, k, options=False, targets=targets)
    losses = ridge_loss(p.X, p.theta, p.y, 0.3)
    assert losses.dtype == np.float64
    ys = p.y.T if targets else [p.y] * k
    assert losses.tolist() == [
        ridge_loss(p.X, w, y, 0.3) for w, y in zip(p.theta.T, ys, strict=True)
    ]


def test_no_columns_give_no_losses():
    assert ridge_loss(SMALL_X, np.empty((2, 0)), SMALL_Y, 0.5).shape == (0,)


@pytest.mark.parametrize("load", [load_diabetes, load_digits])
def test_real_data(load):
    X, y = load(return_X_y=True)
    Problem(X, y, np.linspace(-1, 1, X.shape[1]), 0.1).check()
