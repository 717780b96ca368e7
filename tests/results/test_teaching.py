import math

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.sparse import csr_array

import svmbench
from svmbench.learning.formulations import CSVC, EpsilonSVR, OneClass
from svmbench.learning.training import train

X = np.array([[3.0, 3.0], [4.0, 3.0], [1.0, 1.0]])


def textbook(y=(1, 1, -1), samples=X, C=math.inf):
    return svmbench.Problem.from_data(samples, y, svmbench.Linear(), C=C)


@pytest.fixture(scope="module")
def model():
    return svmbench.solve(textbook(), "smo").model


def test_points_of_the_worked_example(model):
    points = svmbench.point_table(model, csr_array(X))
    assert list(points["x1"]) == [3, 4, 1]
    assert list(points["alpha"]) == pytest.approx([0.25, 0, 0.25])
    assert list(points["functional_margin"]) == pytest.approx([1, 1.5, 1])
    assert list(points["geometric_margin"]) == pytest.approx(np.array([1, 1.5, 1]) * math.sqrt(2))
    assert list(points["kind"]) == ["on the margin", "not a support vector", "on the margin"]
    assert points[["slack", "kkt"]].to_numpy() == pytest.approx(0, abs=1e-9)


def test_steps_follow_the_update_rule_and_end_at_the_optimum():
    steps = svmbench.smo_steps(textbook())
    y, alpha = np.array([1, 1, -1]), np.zeros(3)
    for step in steps.itertuples():
        assert step.eta == pytest.approx(np.sum((X[step.i] - X[step.j]) ** 2))
        unclipped = alpha[step.j] + y[step.j] * (step.E1 - step.E2) / step.eta
        assert step.alpha2 == pytest.approx(np.clip(unclipped, step.L, step.H))
        alpha[[step.i, step.j]] = step.alpha1, step.alpha2
    assert alpha == pytest.approx([0.25, 0, 0.25], abs=1e-5)
    assert steps[["b", "dual"]].iloc[-1].tolist() == pytest.approx([-2, 0.25], abs=1e-4)


def test_steps_on_an_inseparable_problem_are_refused():
    with pytest.raises(svmbench.InputError, match="finite C"):
        svmbench.smo_steps(textbook((1, -1, 1), [[0.0], [1.0], [2.0]]))


def test_the_picture_draws_the_true_boundary_and_band(model):
    ax = svmbench.plot_boundary(model, X, ax=Figure().subplots())
    drawn = [line for line in ax.lines if " g = " in line.get_label()]
    values = [line.get_xydata().sum(axis=1) / 2 - 2 for line in drawn]
    assert np.concatenate([g - round(g[0]) for g in values]) == pytest.approx(0, abs=1e-5)
    assert [round(g[0]) for g in values] == [-1, 1, 0]
    ringed = [
        line.get_xydata().tolist() for line in ax.lines if "on the margin" in line.get_label()
    ]
    assert ringed == [[[1, 1]], [[3, 3]]]
    assert [text.get_text() for text in ax.texts] == ["0", "1", "2"]


def test_a_model_with_no_boundary_is_still_drawn():
    same = np.full((3, 2), 7.0)
    flat = svmbench.solve(textbook(samples=same, C=2), "smo").model
    ax = svmbench.plot_boundary(flat, same, ax=Figure().subplots())
    assert "misclassified" in [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize(("samples", "cause"), [(X[:2], "3 rows"), (X[:, :1], "two features")])
def test_the_picture_needs_the_training_points(model, samples, cause):
    with pytest.raises(svmbench.InputError, match=cause):
        svmbench.plot_boundary(model, samples)


def picture_of(formulation, X, y, C=10.0):
    gram = svmbench.make_gram(svmbench.Gaussian(gamma=0.5), np.asarray(X))
    model = train(gram, y, formulation, C, classes=len(set(y))).model
    ax = svmbench.plot_boundary(model, X, y, ax=Figure().subplots())
    return model, ax, [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_regression_is_drawn_in_its_tube_under_the_users_column_name():
    frame = pd.DataFrame({"dose": np.linspace(0, 6, 40)})
    y = np.sin(frame["dose"].to_numpy()) + (frame.index == 20)
    _, ax, legend = picture_of(EpsilonSVR(0.2), frame, y, C=1.0)
    assert ax.get_xlabel() == "dose"
    assert {"tube g ± 0.2", "on the tube", "outside the tube"} <= set(legend)
    (tube,) = ax.patches
    inside = np.vstack([line.get_xydata() for line in ax.lines if "not a" in line.get_label()])
    assert tube.get_path().contains_points(inside).all()
    assert not tube.get_path().contains_point((frame["dose"][20], y[20]))


def test_a_novelty_detector_shows_its_region():
    cloud = np.vstack([np.random.default_rng(0).normal(size=(40, 2)) / 3, [[4, 4]]])
    _, ax, legend = picture_of(OneClass(0.3), cloud, np.ones(41))
    assert {"region g > 0", "an outlier"} <= set(legend)
    assert list(ax.patches[0].get_path().contains_points([(0, 0), (4, 4)])) == [True, False]


def test_many_classes_show_their_regions():
    centres = np.array([[0, 0], [4, 0], [2, 3]])
    y = np.arange(30) % 3
    points = centres[y] + np.random.default_rng(0).normal(size=(30, 2)) / 4
    model, ax, legend = picture_of(CSVC(), points, y)
    assert legend[:3] == ["y = 0", "y = 1", "y = 2"]
    holds = [patch.get_path().contains_points(centres) for patch in ax.patches]
    assert np.array_equal(holds, np.eye(3))
    with pytest.raises(svmbench.InputError, match="needs y"):
        svmbench.plot_boundary(model, points)
