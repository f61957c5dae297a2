import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import differential_evolution, minimize
from sklearn.datasets import load_diabetes
from sklearn.linear_model import ElasticNet, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from reference import SMALL_W, SMALL_X, SMALL_Y, assert_close, random_problem
from ridgeloss import RidgeObjective


def test_known_values():
    objective = RidgeObjective(SMALL_X, SMALL_Y, 0.5)
    value, gradient = objective.value_and_grad(SMALL_W)
    assert type(value) is float
    assert_allclose([value, *gradient], [17 / 3, -41 / 3, -59 / 3], rtol=1e-15)
    assert_allclose(objective.hessp(SMALL_W, np.int8([1, 0])), [73 / 3, 88 / 3], rtol=1e-15)


@pytest.mark.parametrize("options", [False, True])
def test_derivatives_match_finite_differences(options):
    problem = random_problem(50, 6, options=options)
    objective, theta = problem.objective(), problem.theta
    # Central differences of a quadratic are exact for any step.
    for j, step in enumerate(np.eye(len(theta))):
        above, below = (
            objective.value_and_grad(theta + step),
            objective.value_and_grad(theta - step),
        )
        assert_close(objective.value_and_grad(theta)[1][j], (above[0] - below[0]) / 2)
        assert_close(objective.hessp(theta, step), (above[1] - below[1]) / 2)


def test_the_hessian_product_does_not_need_a_finite_loss():
    assert RidgeObjective([[1]], [0], 0).hessp([0], [1e200]).tolist() == [2e200]


def test_only_x_is_borrowed():
    X, y, weights, factor, alpha = (
        SMALL_X.copy(),
        SMALL_Y.copy(),
        np.array([1.0, 1, 2]),
        np.ones(2),
        np.array([0.5]),
    )
    objective = RidgeObjective(X, y, alpha, sample_weight=weights, penalty_factor=factor)
    other, compressed, theta = objective.with_alpha(0), objective.compress(), SMALL_W[:, None]
    for array in (y, weights, factor, alpha):
        array[:] = 7
    assert (objective(theta), other(theta)) == (6.75, 5.75)
    X[:] = 0
    assert (objective(theta), other(theta)) == (3.25, 2.25)
    assert_close(compressed(theta), [6.75])


def test_x_changed_in_place_is_caught():
    X = SMALL_X.copy()
    objective = RidgeObjective(X, SMALL_Y, 0.5)
    X[1, 0] = np.nan
    with pytest.raises(ValueError, match=r"X\[1, 0\] is NaN"):
        objective(SMALL_W)
    X.resize((1, 2), refcheck=False)
    with pytest.raises(ValueError, match="X has 1 rows"):
        objective(SMALL_W)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda o: o(SMALL_W), r"theta has shape \(2,\), but X has shape \(3, 2\) and there is an"),
        (lambda o: o(np.ones((5, 3))), "did you mean theta.T"),
        (lambda o: o([1, np.nan, 1]), r"theta\[1\] is NaN"),
        (lambda o: o.value_and_grad([[1], [1], [np.inf]]), r"theta\[2, 0\] is infinite"),
        (lambda o: o.hessp([np.nan, 1, 1], [1, 1, 1]), r"theta\[0\] is NaN"),
        (lambda o: o.hessp([1, 1, 1], [1, 1, np.nan]), r"v\[2\] is NaN"),
        (lambda o: o.hessp([1, 1, 1], np.ones((3, 1))), r"v has shape \(3, 1\), but theta has"),
        (lambda o: o.with_alpha(-1), "alpha is negative"),
        (lambda o: o.with_alpha([1, 2])([1, 1, 1]), r"alpha has shape \(2,\), but theta has"),
    ],
)
def test_bad_parameters_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(RidgeObjective(SMALL_X, SMALL_Y, 0.5, fit_intercept=True))


def test_the_constructor_refuses_at_once():
    with pytest.raises(ValueError, match=r"y_true\[0\] is NaN"):
        RidgeObjective(SMALL_X, [np.nan, 1, 2], 0)
    with pytest.raises(ValueError, match="sums to zero"):
        RidgeObjective(SMALL_X, SMALL_Y, 0, sample_weight=[0, 0, 0])
    with pytest.raises(ValueError, match=r"alpha has shape \(3,\), but y_true has shape \(3, 2\)"):
        RidgeObjective(SMALL_X, SMALL_X, [1, 2, 3])
    with pytest.raises(TypeError, match="fit_intercept must be True or False"):
        RidgeObjective(SMALL_X, SMALL_Y, 0, fit_intercept="no")


def test_description():
    objective = RidgeObjective(SMALL_X, SMALL_X, 0.5, fit_intercept=True)
    assert (objective.n_parameters, objective.fit_intercept) == (3, True)
    rest = "n_features=2, n_targets=2, alpha=0.5, fit_intercept=True)"
    assert repr(objective) == f"RidgeObjective(n_samples=3, {rest}"
    assert repr(objective.compress()) == f"RidgeObjective(compressed, {rest}"


def test_properties_are_read_only():
    objective = RidgeObjective(SMALL_X, SMALL_Y, 0.5, sample_weight=[1, 1, 2])
    for form, is_compressed in [(objective, False), (objective.compress(), True)]:
        expected = {
            "alpha": 0.5,
            "n_features": 2,
            "total_weight": 4,
            "is_compressed": is_compressed,
        }
        for name, value in expected.items():
            assert getattr(form, name) == value, name
            with pytest.raises(AttributeError):
                setattr(form, name, value)
    assert RidgeObjective(SMALL_X, SMALL_Y, 0).total_weight == 3
    with pytest.raises(ValueError, match="read-only"):
        objective.with_alpha([1, 2]).alpha[0] = -1


@pytest.fixture(scope="module")
def diabetes():
    X, y = load_diabetes(return_X_y=True)
    model = Ridge(alpha=0.01 * len(y)).fit(X, y)
    return RidgeObjective(X, y, 0.01, fit_intercept=True), np.append(model.coef_, model.intercept_)


@pytest.mark.parametrize("method", ["L-BFGS-B", "trust-ncg", "trust-constr"])
def test_scipy_minimize_reaches_scikit_learn(diabetes, method):
    objective, expected = diabetes
    extra = {"tol": 1e-15} if method == "L-BFGS-B" else {"hessp": objective.hessp, "tol": 1e-7}
    result = minimize(objective.value_and_grad, np.zeros(11), jac=True, method=method, **extra)
    assert_close(result.x, expected, 1e-5)


def test_differential_evolution_reaches_scikit_learn(diabetes):
    objective, expected = diabetes
    options = {"vectorized": True, "updating": "deferred", "tol": 1e-10, "seed": 0}
    assert_close(differential_evolution(objective, [(-500, 500)] * 11, **options).x, expected, 1e-3)


def test_scikit_learns_alphas():
    p = random_problem(60, 4)
    objective = RidgeObjective(p.X, p.y, 0, fit_intercept=True, sample_weight=p.sample_weight)
    for model, alpha in [
        (Ridge(alpha=3), 3 / p.sample_weight.sum()),
        (ElasticNet(alpha=3, l1_ratio=0, tol=1e-12), 3),
    ]:
        model.fit(p.X, p.y, sample_weight=p.sample_weight)
        assert_close(
            objective.with_alpha(alpha).minimizer(), [*model.coef_, model.intercept_], 1e-6
        )


def test_the_alpha_of_standardised_features():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    pipeline = make_pipeline(StandardScaler(), Ridge(alpha=30)).fit(X, y)
    ours = RidgeObjective(X, y, 30 / len(y), fit_intercept=True, penalty_factor=X.var(0))
    theta = ours.minimizer()
    assert_close(X @ theta[:-1] + theta[-1], pipeline.predict(X))
