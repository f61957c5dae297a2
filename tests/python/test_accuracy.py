"""Against exact arithmetic, where rounding errors have room to grow."""

import numpy as np
import pytest
import scipy.sparse as sp
from pytest import approx  # noqa: PT013

from reference import SMALL_W, SMALL_X, SMALL_Y, cancellation, exact_loss, ill_conditioned
from ridgeloss import RidgeObjective, ridge_loss


@pytest.mark.parametrize("kind", ["timestamps", "collinear", "polynomial"])
@pytest.mark.parametrize("spelling", [np.asarray, np.asfortranarray, sp.csr_array, sp.csc_array])
def test_ill_conditioned_data_keeps_its_digits(kind, spelling):
    X, w, y = ill_conditioned(kind)
    expected, bound = exact_loss(X, w, y), 1e-15 * cancellation(X, w, y)
    assert 1e-10 < bound < 1e-6
    objective = RidgeObjective(spelling(X), y, 0)
    assert objective(w) == approx(expected, rel=bound, abs=0)
    assert objective.compress()(w) == approx(expected, rel=100 * bound, abs=0)


@pytest.mark.parametrize("spelling", [np.asarray, np.asfortranarray, sp.csr_array, sp.csc_array])
def test_error_does_not_grow_with_n(spelling):
    n = 3_000_001
    X, y = spelling(np.full((n, 2), 0.1)), np.zeros(n)
    objective = RidgeObjective(X, y, 0, sample_weight=np.full(n, 0.3))
    value, gradient = objective.value_and_grad([1, 0])
    assert value == approx(0.1**2, rel=2e-15, abs=0)
    assert gradient == approx([2 * 0.1**2] * 2, rel=1e-12, abs=0)
    assert objective.compress()([1, 0]) == approx(0.1**2, rel=1e-13, abs=0)


def test_float32_sums_do_not_drift():
    X, y = np.zeros((10**6, 1), np.float32), np.full((10**6, 2), 3.5, np.float32)
    assert ridge_loss(X, np.zeros((1, 2), np.float32), y, 0).tolist() == [12.25, 12.25]


@pytest.mark.parametrize("m", [130, 170, 250, 400])
def test_compression_of_many_repeated_columns(m):
    rng = np.random.default_rng(0)
    for n in (m + 60, m + 150, 700):
        y = np.arange(n) % 7
        for column in (rng.normal(size=n), rng.integers(0, 2, n), np.ones(n)):
            objective = RidgeObjective(np.tile(column[:, None], m), y, 0)
            assert objective.compress()(np.zeros(m)) == approx(np.mean(y**2), rel=1e-13)


def test_compression_of_a_subnormal_column():
    X = 5e-324 * np.array([[1], [2], [0], [3], [1]])
    assert RidgeObjective(X, [1, 5, 2, 7, 3], 0).compress()([0]) == approx(17.6, rel=1e-14)


def test_compression_survives_an_offset():
    X, y = np.tile([[1e9], [1e9 + 2]], (50_000, 1)), np.full(100_000, 1e9 + 1)
    assert RidgeObjective(X, y, 0).compress()([1]) == approx(1, abs=1e-5)


@pytest.mark.parametrize("scale", [1, 10, 2.0**-1070, 1e-200, 1e200, 1e307])
def test_only_the_ratios_of_the_weights_matter(scale):
    X, y = np.tile(SMALL_X, (2, 1)), np.tile(SMALL_Y, 2)
    objective = RidgeObjective(X, y, 0.5, sample_weight=np.tile([1, 1, 2], 2) * scale)
    for form in (objective, objective.compress()):
        value, gradient = form.value_and_grad(SMALL_W)
        assert [value, *gradient] == approx([6.75, -17.5, -24], rel=1e-13)
        assert form.value_and_grad(form.minimizer())[1] == approx([0, 0], abs=1e-13)


@pytest.mark.parametrize("scale", [1e-300, 1e-170, 1e170, 1e300])
def test_extreme_columns_with_opposite_weights(scale):
    assert ridge_loss([[scale]], [1 / scale], [0], 0) == 1
    objective = RidgeObjective(np.full((600, 1), scale), np.ones(600), 0)
    assert objective.compress()([3 / scale]) == approx(4, rel=1e-13)
    assert objective.minimizer() == approx([1 / scale], rel=1e-13, abs=0)


def test_a_zero_factor_or_weight_is_applied_before_the_square():
    assert ridge_loss([[1e-170]], [1e170], [0], 1, penalty_factor=[0]) == 1
    assert ridge_loss([[1], [1e200]], [1], [0, 0], 0, sample_weight=[1, 0]) == 1
    assert ridge_loss([[0]], [1e170], [0], 1e-300) == approx(1e40)
