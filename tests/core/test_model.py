import numpy as np
import pytest
from scipy import sparse

from svmbench import Gaussian, InputError, Limits, Linear, Polynomial, Precomputed, Problem, solve
from svmbench.learning.points import Kind
from tests.core.plain import kernel_matrix, noisy_data


def test_worked_example():
    problem = Problem.from_data([[3, 3], [4, 3], [1, 1]], [1, 1, -1], Linear(), np.inf)
    model = solve(problem).model
    assert [*model.w, model.b] == pytest.approx([0.5, 0.5, -2])
    assert model.alpha == pytest.approx([0.25, 0, 0.25])
    assert model.functional_margins == pytest.approx([1, 1.5, 1])
    assert model.geometric_margins == pytest.approx(np.array([1, 1.5, 1]) * 2**0.5)
    assert list(model.predict([[0, 0], [5, 5]])) == [-1, 1]


def test_every_kind_of_point():
    # The light points pull equally both ways, so the heavy ones at -1 and 1 fix g(x) = x.
    side = np.array([3, 1, 0.5, 0, -0.5])
    X, y = np.append(side, -side)[:, None], np.repeat([1, -1], 5)
    problem = Problem.from_data(X, y, Linear(), 1, [1, 10, 0.1, 0.1, 0.1] * 2)
    model = solve(problem, limits=Limits(1e-10)).model
    assert list(model.kinds) == [kind.value for kind in Kind] * 2
    assert model.slacks == pytest.approx([0, 0, 0.5, 1, 1.5] * 2, abs=1e-8)
    assert model.kkt_residuals.max() < 1e-8


@pytest.mark.parametrize("kernel", [Linear(), Polynomial(2, 0.01, 1.0), Gaussian(0.3)], ids=str)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_the_model_is_in_the_users_coordinates(kernel, layout):
    X, y = noisy_data()
    X, new = X + 20, noisy_data(7, seed=1)[0] + 20
    model = solve(Problem.from_data(layout(X), y, kernel)).model

    def g(Z):
        return kernel_matrix(kernel, Z, X[model.support]) @ model.coef + model.b

    assert model.decision_function(layout(new)) == pytest.approx(g(new), abs=1e-8)
    assert model.functional_margins == pytest.approx(y * g(X), abs=1e-8)
    assert model.train_accuracy == np.mean(np.sign(g(X)) == y)
    with pytest.raises(InputError, match="3"):
        model.predict(new[:, :2])


def test_a_precomputed_model_takes_kernel_values():
    (X, y), new, kernel = noisy_data(), noisy_data(7, seed=1)[0], Gaussian(0.3)
    direct = solve(Problem.from_data(X, y, kernel), limits=Limits(1e-10)).model
    problem = Problem.from_data(kernel_matrix(kernel, X, X), y, Precomputed())
    values = solve(problem, limits=Limits(1e-10)).model.decision_function(
        kernel_matrix(kernel, new, X)
    )
    assert values == pytest.approx(direct.decision_function(new), abs=1e-4)
